//! How nvcc reads flags out of a variable or an options file. Neither way is a shell's.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::{Flag, Flags};
use crate::error::{Context, Result};
use crate::text::pattern;

/// Deeper than any build nests options files, and an end to one that names itself.
const MAX_DEPTH: usize = 16;
const OPTIONS_FILE: [&str; 2] = ["-optf", "--options-file"];

impl Flags {
    /// The words in a variable such as `NVCC_APPEND_FLAGS`. Double quotes hold a word together, and
    /// stay in it, as backslashes do. Single quotes mean nothing.
    pub fn words_in(text: &str) -> Vec<String> {
        static WORD: LazyLock<Regex> =
            LazyLock::new(|| pattern(r#"(?s)(?:\\.|"(?:\\.|[^"\\])*"|\S)+"#));
        WORD.find_iter(text).map(|word| word.as_str().to_owned()).collect()
    }

    /// `words` with the contents of each of nvcc's options files in its place.
    pub fn with_files_read(words: Vec<String>) -> Result<Vec<String>> {
        expand(words, |words| Flags::new(words).0, Path::new(""), 0)
    }

    /// The same for a compile in `folder`, and for the options files of ptxas and nvlink too. One
    /// that cannot be read stays named, for the compiler to refuse.
    pub fn with_files_in(self, folder: &Path) -> Flags {
        if !self.0.iter().flat_map(|flag| &flag.words).any(|word| names_options_file(word)) {
            return self;
        }
        let own = expand(self.words(), |words| Flags::new(words).0, folder, 0);
        ["Xptxas", "Xnvlink"].into_iter().fold(own.map_or(self, Flags::new), |flags, stage| {
            flags.with_files_of(stage, folder).unwrap_or(flags)
        })
    }

    /// None if the stage is given no file, or one that flags cannot stand for.
    fn with_files_of(&self, stage: &str, folder: &Path) -> Option<Flags> {
        // nvcc joins the items with spaces, for a shell to part them.
        let items = self.0.iter().filter(|flag| flag.name == stage).flat_map(Flag::list);
        let words = shlex::split(&Vec::from_iter(items).join(" "))?;
        words.iter().find(|word| names_options_file(word))?;
        let words = expand(words, stage_options, folder, 0).ok()?;
        let items: Vec<String> = words.iter().map(|word| as_item(word)).collect::<Option<_>>()?;
        // A list loses its quotes when a profile takes the level out, so quoted items stand alone.
        let lists = items.chunk_by(|left, right| !left.contains('"') && !right.contains('"'));
        let handed_on = lists.map(|list| format!("-{stage}={}", list.join(",")));
        Some(Flags::new(self.select(|flag| flag.name != stage).into_iter().chain(handed_on)))
    }
}

/// Whether a word of a command has nvcc, or a tool that it runs, read options from a file.
pub fn names_options_file(word: &str) -> bool {
    let mut items = word.split([',', '=', ' ', '\t', '"', '\'']);
    items.any(|item| item.starts_with('@') || OPTIONS_FILE.contains(&item))
}

/// ptxas and nvlink name options files as nvcc does, but their other options are not nvcc's.
fn stage_options(words: Vec<String>) -> Vec<Flag> {
    let mut words = words.into_iter();
    let option = || {
        let word = words.next()?;
        let value = OPTIONS_FILE.contains(&word.as_str()).then(|| words.next()).flatten();
        Flags::new([word].into_iter().chain(value)).0.pop()
    };
    std::iter::from_fn(option).collect()
}

/// A word as it must be written to pass through nvcc's list and its shell, if it can.
fn as_item(word: &str) -> Option<String> {
    let is_plain = word.chars().all(|char| char.is_ascii_alphanumeric() || "-_=./".contains(char));
    let item = if is_plain { word.to_owned() } else { format!("\"{word}\"") };
    (!word.contains(['$', '`', '"', '\\'])).then_some(item)
}

/// Names are relative to `folder`, and not to the file that holds them.
fn expand(
    words: Vec<String>,
    options: fn(Vec<String>) -> Vec<Flag>,
    folder: &Path,
    depth: usize,
) -> Result<Vec<String>> {
    let mut expanded = Vec::new();
    for flag in options(words) {
        if flag.name != "optf" {
            expanded.extend(flag.words);
            continue;
        }
        for path in flag.value.split(',').map(|name| folder.join(name.trim_matches('"'))) {
            if depth == MAX_DEPTH {
                return Err("options files are nested too deeply").bad_input(&path);
            }
            let text = std::fs::read_to_string(&path).bad_input(&path)?;
            let words = Flags::words_in(&text).iter().map(|word| unquoted(word)).collect();
            expanded.extend(expand(words, options, folder, depth + 1)?);
        }
    }
    Ok(expanded)
}

/// A file's word loses one level of backslashes, and then the quotes that have none.
fn unquoted(word: &str) -> String {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?s)\\(.)"));
    static QUOTE: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(\\.)|""#));
    QUOTE.replace_all(&ESCAPE.replace_all(word, "$1"), "$1").into_owned()
}
