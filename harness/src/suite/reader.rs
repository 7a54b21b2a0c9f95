//! Reads TOML so that every complaint points at its place in the file.

use std::fmt::Display;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use strum::IntoEnumIterator;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::error::{Context, Error, Result};
use crate::files;

/// Parsing takes many times a file's size in memory.
const MAX_BYTES: u64 = 64 << 20;

pub struct File {
    pub path: PathBuf,
    pub text: String,
}

impl File {
    pub fn open(path: &Path) -> Result<File> {
        if path.metadata().bad_input(path)?.len() > MAX_BYTES {
            let mib = MAX_BYTES >> 20;
            return Err(format!("it is over the limit of {mib} MiB; put values in `.npy` files"))
                .bad_input(path);
        }
        Ok(File { path: path.to_owned(), text: files::read_text(path)? })
    }

    /// Parses the file, whose top level may hold only `keys`, and hands it to `read`.
    pub fn read<T>(&self, keys: &[&str], read: impl FnOnce(&Table) -> Result<T>) -> Result<T> {
        let root = DeTable::parse(&self.text)
            .map_err(|error| self.error(error.span().unwrap_or(0..0), error.message()))?;
        let root = Spanned::new(0..0, DeValue::Table(root.into_inner()));
        read(&Node { file: self, value: &root }.table(keys)?)
    }

    fn error(&self, span: Range<usize>, message: impl Display) -> Error {
        let path = files::shown(&self.path);
        let first_line =
            self.text[span.clone()].find('\n').map_or(span.end, |len| span.start + len);
        let mark = AnnotationKind::Primary.span(span.start..first_line);
        let snippet = Snippet::source(&self.text).path(&path).annotation(mark);
        let report = [Level::ERROR.no_name().primary_title(message.to_string()).element(snippet)];
        Error::Input(Renderer::plain().render(&report))
    }
}

/// A value and where it stands.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    file: &'a File,
    value: &'a Spanned<DeValue<'a>>,
}

impl<'a> Node<'a> {
    pub fn error(self, message: impl Display) -> Error {
        self.file.error(self.value.span(), message)
    }

    /// Points a failed check at this value.
    pub fn check<T>(self, result: Result<T, impl Display>) -> Result<T> {
        result.map_err(|message| self.error(message))
    }

    fn expected(self, what: &str) -> Error {
        self.error(format!("expected {what}, found {}", self.value.get_ref().type_str()))
    }

    pub fn is_table(self) -> bool {
        self.value.get_ref().is_table()
    }

    pub fn is_string(self) -> bool {
        self.value.get_ref().is_str()
    }

    pub fn string(self) -> Result<String> {
        self.value.get_ref().as_str().map(str::to_owned).ok_or_else(|| self.expected("a string"))
    }

    pub fn boolean(self) -> Result<bool> {
        self.value.get_ref().as_bool().ok_or_else(|| self.expected("`true` or `false`"))
    }

    /// A string's contents, or a number as it is spelled, so that its reader decides on precision.
    pub fn literal(self) -> Result<&'a str> {
        match self.value.get_ref() {
            DeValue::String(text) => Ok(text),
            DeValue::Array(_) | DeValue::Table(_) => Err(self.expected("a single value")),
            _ => Ok(&self.file.text[self.value.span()]),
        }
    }

    pub fn parsed<T: FromStr<Err: Display>>(self) -> Result<T> {
        self.check(self.literal()?.parse())
    }

    /// One of an enum's names.
    pub fn one_of<T: IntoEnumIterator + Display>(self) -> Result<T> {
        let word = self.literal()?;
        T::iter().find(|choice| choice.to_string() == word).ok_or_else(|| {
            let names: Vec<String> = T::iter().map(|choice| choice.to_string()).collect();
            self.error(unknown("value", word, names.iter().map(String::as_str)))
        })
    }

    pub fn integer<T: TryFrom<i128>>(self) -> Result<T> {
        let integer =
            self.value.get_ref().as_integer().ok_or_else(|| self.expected("a whole number"))?;
        let value = i128::from_str_radix(integer.as_str(), integer.radix()).ok();
        value
            .and_then(|value| value.try_into().ok())
            .ok_or_else(|| self.error("this number is out of range"))
    }

    pub fn amount(self) -> Result<f64> {
        self.check(amount(&self.literal()?.replace('_', "")))
    }

    pub fn seconds(self) -> Result<Duration> {
        self.check(seconds(&self.literal()?.replace('_', "")))
    }

    /// The elements of a list. A single value stands for a list of one.
    pub fn items(self) -> Vec<Node<'a>> {
        match self.value.get_ref().as_array() {
            Some(items) => items.iter().map(|value| Node { value, ..self }).collect(),
            None => vec![self],
        }
    }

    /// A table's keys and values, in the order of the file.
    pub fn entries(self) -> Result<Vec<(&'a str, Node<'a>)>> {
        let table = self.value.get_ref().as_table().ok_or_else(|| self.expected("a table"))?;
        let mut entries: Vec<_> = table.iter().collect();
        entries.sort_by_key(|(key, _)| key.span().start);
        Ok(entries
            .into_iter()
            .map(|(key, value)| (&**key.get_ref(), Node { value, ..self }))
            .collect())
    }

    /// A table that may hold only `keys`.
    pub fn table(self, keys: &[&str]) -> Result<Table<'a>> {
        let table = self.value.get_ref().as_table().ok_or_else(|| self.expected("a table"))?;
        match table.keys().find(|key| !keys.contains(&&**key.get_ref())) {
            Some(key) => Err(self
                .file
                .error(key.span(), unknown("key", key.get_ref(), keys.iter().copied()))),
            None => Ok(Table { node: self, entries: self.entries()? }),
        }
    }

    /// The path of something that exists, as it is written, and joined to this file's folder.
    pub fn path(self) -> Result<(PathBuf, PathBuf)> {
        let written = PathBuf::from(self.string()?);
        let path = files::folder_of(&self.file.path).join(&written);
        self.check(path.metadata().map_err(|cause| format!("{}: {cause}", files::shown(&path))))?;
        Ok((written, path))
    }
}

pub struct Table<'a> {
    pub node: Node<'a>,
    entries: Vec<(&'a str, Node<'a>)>,
}

impl<'a> Table<'a> {
    pub fn get(&self, key: &str) -> Option<Node<'a>> {
        self.entries.iter().find(|(name, _)| *name == key).map(|(_, node)| *node)
    }

    pub fn need(&self, key: &str) -> Result<Node<'a>> {
        self.get(key).ok_or_else(|| self.node.error(format!("missing key `{key}`")))
    }

    pub fn optional<T>(
        &self,
        key: &str,
        read: impl FnOnce(Node<'a>) -> Result<T>,
    ) -> Result<Option<T>> {
        self.get(key).map(read).transpose()
    }

    pub fn flag(&self, key: &str) -> Result<bool> {
        Ok(self.optional(key, Node::boolean)?.unwrap_or(false))
    }

    pub fn list<T>(&self, key: &str, read: impl FnMut(Node<'a>) -> Result<T>) -> Result<Vec<T>> {
        self.get(key).map_or(Vec::new(), Node::items).into_iter().map(read).collect()
    }

    /// The entries of the table under `key`, whatever their names.
    pub fn named(&self, key: &str) -> Result<Vec<(&'a str, Node<'a>)>> {
        Ok(self.optional(key, Node::entries)?.unwrap_or_default())
    }

    /// Fails, giving `why`, if any of `keys` is present.
    pub fn forbid(&self, keys: &[&str], why: &str) -> Result<()> {
        match self.entries.iter().find(|(key, _)| keys.contains(key)) {
            Some((key, node)) => Err(node.error(format!("`{key}` {why}"))),
            None => Ok(()),
        }
    }
}

/// Reads a finite number that is not negative.
pub fn amount(text: &str) -> Result<f64, String> {
    let number = text.parse().ok().filter(|number: &f64| number.is_finite() && *number >= 0.0);
    number.ok_or_else(|| "expected a number that is not negative".to_owned())
}

/// Reads how often to run a baseline. Fewer than three runs say too little of a spread.
pub fn repeats(text: &str) -> Result<usize, String> {
    text.parse()
        .ok()
        .filter(|count| (3..=1000).contains(count))
        .ok_or_else(|| "expected a number of runs from 3 to 1000".to_owned())
}

/// Reads a time-out.
pub fn seconds(text: &str) -> Result<Duration, String> {
    const WEEK: f64 = 7.0 * 24.0 * 3600.0;
    let seconds = text.parse().ok().filter(|seconds: &f64| *seconds > 0.0 && *seconds <= WEEK);
    seconds
        .map(Duration::from_secs_f64)
        .ok_or_else(|| "expected seconds, above 0 and at most a week".to_owned())
}

/// The complaint about a word that is not among `known`.
pub fn unknown<'a>(what: &str, word: &str, known: impl Iterator<Item = &'a str> + Clone) -> String {
    let list = || format!("; expected one of: {}", known.clone().collect::<Vec<_>>().join(", "));
    format!("unknown {what} `{word}`{}", did_you_mean(word, known.clone()).unwrap_or_else(list))
}

pub fn did_you_mean<'a>(word: &str, known: impl Iterator<Item = &'a str>) -> Option<String> {
    let likeness = |name: &str| strsim::jaro_winkler(&word.to_lowercase(), &name.to_lowercase());
    let nearest = known.max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    nearest.filter(|name| likeness(name) > 0.75).map(|name| format!("; did you mean `{name}`?"))
}
