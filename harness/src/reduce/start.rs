//! Turns a case into first drafts, which depend on none of the user's sources staying as they are.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use regex::{Captures, Regex};

use super::draft::{Draft, File};
use crate::digest::Digest;
use crate::error::{Context, Result};
use crate::matrix::Setting;
use crate::suite::{Case, Contents, Flags, Kind};
use crate::value::{FloatMode, Tolerance, Tolerances};
use crate::{files, generate};

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

/// The case with the user's headers copied into its sources, so that they shrink too. Conditional
/// includes can defeat that, so a second draft follows that leaves the headers where they are.
pub fn drafts(original: &Case, bad: &Setting) -> Result<Vec<Draft>> {
    let is_function = original.variant(&bad.variant).is_some();
    let sources = if is_function {
        generate::sources(original, &bad.variant)?
    } else {
        original.sources.clone()
    };
    let (prebuilt, paths): (Vec<PathBuf>, Vec<PathBuf>) = sources
        .iter()
        .map(|source| original.folder.join(source))
        .partition(|path| path.extension().is_some_and(|ending| ending == "o" || ending == "a"));
    let mut case = bare(original);
    case.sources = prebuilt.iter().map(|path| path.display().to_string()).collect();

    let flags = Flags::new(&case.flags);
    let search: Vec<&Path> = flags.include_folders().into_iter().map(Path::new).collect();
    let (mut whole, mut plain, mut nearby) = (Vec::<File>::new(), Vec::new(), Vec::new());
    for (index, path) in paths.iter().enumerate() {
        let own = path.file_name().unwrap_or_default().to_string_lossy();
        let name = if is_function { format!("{}.cu", case.name) } else { own.into_owned() };
        let is_taken = whole.iter().any(|file| file.name == name) || name.starts_with('-');
        let name = if is_taken { format!("{index}_{name}") } else { name };
        let mut headers = Headers { search: &search, once: HashSet::new(), open: Vec::new() };
        whole.push(File { name: name.clone(), text: headers.expand(path)?.into() });
        plain.push(File { name, text: read(path)?.into() });
        nearby.push(format!("-I{}", files::folder_of(path).display()));
    }
    nearby.dedup();
    let beside = Case { flags: [nearby, case.flags.clone()].concat(), ..case.clone() };
    let draft = |files, case| Draft { files, case: Arc::new(case), profile: bad.profile.clone() };
    let fallback = (plain != whole).then(|| draft(plain, beside));
    Ok([draft(whole, case)].into_iter().chain(fallback).collect())
}

/// The case without what an edit would outdate. A passing build gives the answers instead.
fn bare(original: &Case) -> Case {
    let mut case = Case {
        flags: original.flags.iter().map(|word| anchored(word, &original.folder)).collect(),
        expect: Default::default(),
        reference: None,
        computed: Vec::new(),
        codegen: Vec::new(),
        repeat: 1,
        ..original.clone()
    };
    let Kind::Kernel(kernel) = &mut case.kind else { return case };
    kernel.function = None;
    for buffer in &mut kernel.buffers {
        // Otherwise no store could ever go.
        buffer.partial = matches!(buffer.contents, Contents::Poison { .. });
        let name = &buffer.name;
        let is_written = original.expect.contains_key(name) && !original.computed.contains(name);
        let [strict, contracted, fast] =
            [FloatMode::Strict, FloatMode::Contracted, FloatMode::Fast].map(
                |mode| match is_written {
                    true => original.tolerance(name, mode).or(Some(Tolerance::EXACT)),
                    false => original.tolerance_or_default(name, mode),
                },
            );
        buffer.tolerances = Tolerances { strict, contracted, fast };
    }
    case
}

/// A word of the flags, with a path in it made to hold from any folder.
fn anchored(word: &str, folder: &Path) -> String {
    static PATH: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^(-[IL]=?|--?[\w-]*(?:include|isystem|path)=|)([^-].*)$"));
    match PATH.captures(word).filter(|found| folder.join(&found[2]).exists()) {
        Some(found) => format!("{}{}", &found[1], folder.join(&found[2]).display()),
        None => word.to_owned(),
    }
}

fn read(path: &Path) -> Result<String> {
    Ok(String::from_utf8_lossy(&std::fs::read(path).bad_input(path)?).into_owned())
}

/// Copies the headers of one source into it.
struct Headers<'a> {
    search: &'a [&'a Path],
    /// Those that have a guard and are copied already.
    once: HashSet<PathBuf>,
    open: Vec<PathBuf>,
}

impl Headers<'_> {
    fn expand(&mut self, path: &Path) -> Result<String> {
        static INCLUDE: LazyLock<Regex> =
            LazyLock::new(|| pattern(r#"(?m)^[ \t]*#[ \t]*include[ \t]*(["<])([^">\n]+)[">]"#));
        static ONCE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^\s*#\s*pragma\s+once"));
        static GUARD: LazyLock<Regex> = LazyLock::new(|| {
            pattern(r"\A(\s|//.*|(?s:/\*.*?\*/))*#\s*ifndef\s+\w+\s*#\s*define\s")
        });
        let path = path.canonicalize().bad_input(path)?;
        if self.once.contains(&path) || self.open.contains(&path) {
            return Ok(String::new());
        }
        let mut text = read(&path)?;
        // The host build reads all of a case's sources as one, so the guard must stay.
        if ONCE.is_match(&text) {
            let guard = format!("ONCE_{}", Digest::of(&text).short());
            text = format!("#ifndef {guard}\n#define {guard}\n{}\n#endif", ONCE.replace(&text, ""));
        }
        self.once.extend(GUARD.is_match(&text).then(|| path.clone()));
        self.open.push(path.clone());
        let mut trouble = Ok(());
        let expanded = INCLUDE.replace_all(&text, |found: &Captures| {
            let own = (&found[1] == "\"").then(|| files::folder_of(&path));
            let folders = own.into_iter().chain(self.search.iter().copied());
            match folders.map(|folder| folder.join(&found[2])).find(|header| header.is_file()) {
                Some(header) => {
                    self.expand(&header).map_err(|error| trouble = Err(error)).unwrap_or_default()
                        + "\n"
                }
                None => found[0].to_owned(),
            }
        });
        self.open.pop();
        trouble.map(|()| expanded.into_owned())
    }
}
