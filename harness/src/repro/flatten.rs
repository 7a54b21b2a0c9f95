//! Puts the user's own headers into the source that includes them.
//!
//! This is not the preprocessor, which would expand CUDA's headers and the macros that tell one
//! build from another. Conditions stay as they are written.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::privacy::Privacy;
use super::{literal, pattern};
use crate::digest::Digest;
use crate::error::{Context, Error, Result};
use crate::files;
use crate::suite::{Case, Flags};

/// Character literals are here so that `'"'` starts no string.
pub static COMMENT_OR_STRING: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"//.*|(?s:/\*.*?\*/)|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)'"#));
static DIRECTIVE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"^\s*#\s*(\w+)\s*(?:(["<])([^">]+)[">]|(\w+))?"#));
const MAX_BYTES: usize = 16 << 20;

/// A source that needs none of the user's other files.
pub struct Part {
    /// The original's name, without its folder.
    pub name: String,
    pub text: String,
}

impl Part {
    pub fn is_cuda(&self) -> bool {
        self.name.ends_with(".cu")
    }

    pub fn is_ptx(&self) -> bool {
        self.name.ends_with(".ptx")
    }
}

pub fn flatten(
    case: &Case,
    sources: &[String],
    flags: &Flags,
    privacy: &Privacy,
) -> Result<Vec<Part>> {
    // What a toolkit or the system provides is there for the reader too.
    let is_own = |folder: &&str| {
        !folder.starts_with("/usr/include") && !case.folder.join(folder).join("crt").is_dir()
    };
    let search: Vec<&str> = flags.include_folders().into_iter().filter(is_own).collect();
    let mut parts = Vec::new();
    for source in sources {
        let mut inliner = Inliner {
            folder: &case.folder,
            search: &search,
            privacy,
            open: Vec::new(),
            settled: HashSet::new(),
            text: String::new(),
        };
        let forced = flags.forced_headers().into_iter().filter(|_| !source.ends_with(".ptx"));
        for header in forced {
            match inliner.find(header, Some(Path::new(""))) {
                Some(path) => inliner.add(&path, true)?,
                None => inliner.text += &format!("#include <{header}>\n"),
            }
        }
        inliner.add(Path::new(source), true)?;
        let name = Path::new(source).file_name().unwrap_or_default().to_string_lossy();
        let text = inliner.text;
        // `#line` would send a reader to files that are not there, so it stays only where it counts.
        let is_idle = source.ends_with(".ptx") || !pattern("__(FILE|LINE)__").is_match(&text);
        let text = match is_idle {
            true => pattern(r#"(?m)^#line \d+ ".*"\n"#).replace_all(&text, "").into_owned(),
            false => text,
        };
        parts.push(Part { name: privacy.message(&name), text: privacy.code(&text) });
    }
    Ok(parts)
}

struct Inliner<'a> {
    folder: &'a Path,
    search: &'a [&'a str],
    privacy: &'a Privacy,
    /// The files that are being read.
    open: Vec<PathBuf>,
    /// Guarded headers that were included under no condition, and so are empty from now on.
    settled: HashSet<PathBuf>,
    text: String,
}

impl Inliner<'_> {
    /// A header's path as the compiler would spell it.
    fn find(&self, name: &str, beside: Option<&Path>) -> Option<PathBuf> {
        let folders = beside.into_iter().chain(self.search.iter().map(Path::new));
        folders.map(|folder| folder.join(name)).find(|path| self.folder.join(path).is_file())
    }

    /// `is_certain` is whether no condition stands between the source and this file.
    fn add(&mut self, path: &Path, is_certain: bool) -> Result<()> {
        let real = self.folder.join(path).canonicalize().bad_input(path)?;
        if self.open.contains(&real) || self.settled.contains(&real) {
            return Ok(());
        }
        let text = String::from_utf8_lossy(&std::fs::read(&real).bad_input(path)?).into_owned();
        let text = text.trim_start_matches('\u{feff}');
        let bare = COMMENT_OR_STRING.replace_all(text, |found: &Captures| match &found[0] {
            comment if comment.starts_with('/') => "\n".repeat(comment.matches('\n').count()),
            string => string.to_owned(),
        });
        let (is_once, has_guard) = guards(&bare);
        if is_certain && (is_once || has_guard) {
            self.settled.insert(real.clone());
        }
        let name = literal::string(self.privacy.message(&path.to_string_lossy()).as_bytes());
        let shown = self.privacy.message(&path.file_name().unwrap_or_default().to_string_lossy());
        let shown = literal::comment(&shown);
        let is_header = !self.open.is_empty();
        if is_header {
            self.text += &format!("// ---- {shown}\n");
        }
        if is_once {
            let guard = format!("REPRO_ONCE_{}", Digest::of_bytes(text.as_bytes()).short());
            self.text += &format!("#ifndef {guard}\n#define {guard}\n");
        }
        self.text += &format!("#line 1 {name}\n");
        self.open.push(real);
        let mut conditions = -i32::from(has_guard);
        let bare_lines = bare.lines().chain(std::iter::repeat(""));
        for (index, (line, bare)) in text.lines().zip(bare_lines).enumerate() {
            let found = DIRECTIVE.captures(bare);
            let part =
                |at| found.as_ref().and_then(|found| found.get(at)).map_or("", |it| it.as_str());
            conditions += i32::from(part(1).starts_with("if")) - i32::from(part(1) == "endif");
            let beside = path.parent().filter(|_| part(2) == "\"");
            match (part(1), part(4)) {
                ("pragma", "once") => self.text += "\n",
                ("include", "") if let Some(header) = self.find(part(3), beside) => {
                    self.add(&header, is_certain && conditions <= 0)?;
                    self.text += &format!("#line {} {name}\n", index + 2);
                }
                _ => self.text += &format!("{line}\n"),
            }
        }
        self.open.pop();
        self.text += if is_once { "#endif\n" } else { "" };
        if is_header {
            self.text += &format!("// ---- end of {shown}\n");
        }
        if self.text.len() > MAX_BYTES {
            return Err(Error::Input(format!(
                "with its headers, {} is over {} MiB; `warpdiff reduce` can shrink it",
                files::shown(path),
                MAX_BYTES >> 20
            )));
        }
        Ok(())
    }
}

/// Whether text without comments has `#pragma once`, and whether it is all inside an include guard.
fn guards(bare: &str) -> (bool, bool) {
    static ONCE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^\s*#\s*pragma\s+once\b"));
    static GUARD: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^\s*#\s*ifndef\s+(\w+)\s*#\s*define\s+(\w+)"));
    let mut depth = 0;
    let mut lines = bare.lines().filter(|line| !line.trim().is_empty());
    let closes = lines.any(|line| {
        let word = DIRECTIVE.captures(line).map_or(String::new(), |found| found[1].to_owned());
        depth += i32::from(word.starts_with("if")) - i32::from(word == "endif");
        depth == 0
    });
    let opens = GUARD.captures(bare).is_some_and(|found| found[1] == found[2]);
    (ONCE.is_match(bare), opens && closes && lines.next().is_none())
}
