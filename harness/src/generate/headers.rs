//! Puts the user's own headers into the source that includes them.
//!
//! This is not the preprocessor, which would expand CUDA's headers and the macros that tell one
//! build from another. Conditions stay as they are written.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::digest::Digest;
use crate::error::{Context, Result};
use crate::suite::{Flags, Include};
use crate::text::{COMMENT_OR_STRING, pattern};

static DIRECTIVE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\s*#\s*(\w+)\s*(\w*)"));

/// A place in the result, at which the caller may add lines of its own.
pub enum Mark<'a> {
    HeaderStart(&'a Path),
    HeaderEnd(&'a Path),
    /// What follows is this line of this file.
    Line(usize, &'a Path),
}

/// Where headers are, and how to copy them.
pub struct Headers<'a> {
    /// Sources and flags are relative to it.
    pub folder: &'a Path,
    pub flags: &'a Flags,
    /// A header is copied for each condition that includes it, so the result needs a bound.
    pub max_bytes: usize,
    pub mark: &'a dyn Fn(Mark) -> String,
}

impl Headers<'_> {
    /// The `forced` headers and then `source`, as one text. None if that is over `max_bytes`.
    pub fn inline(&self, forced: &[&str], source: &Path) -> Result<Option<String>> {
        // What a toolkit or the system provides is there for every reader.
        let is_own = |folder: &&str| {
            !folder.starts_with("/usr/include") && !self.folder.join(folder).join("crt").is_dir()
        };
        let search = self.flags.include_folders().into_iter().filter(is_own).collect();
        let (open, settled, text) = Default::default();
        let mut inliner = Inliner { headers: self, search, open, settled, text };
        for header in forced {
            match inliner.find(Include::forced(header), Path::new("")) {
                Some(path) => inliner.add(&path, true)?,
                None => inliner.text += &format!("#include <{header}>\n"),
            }
        }
        inliner.add(source, true)?;
        Ok((!inliner.is_full()).then_some(inliner.text))
    }
}

struct Inliner<'a> {
    headers: &'a Headers<'a>,
    search: Vec<&'a str>,
    /// The files that are being read.
    open: Vec<PathBuf>,
    /// Guarded headers that were included under no condition, and so are empty from now on.
    settled: HashSet<PathBuf>,
    text: String,
}

impl Inliner<'_> {
    fn is_full(&self) -> bool {
        self.text.len() > self.headers.max_bytes
    }

    fn mark(&mut self, mark: Mark) {
        self.text += &(self.headers.mark)(mark);
    }

    fn find(&self, include: Include, beside: &Path) -> Option<PathBuf> {
        include.find(self.headers.folder, beside, &self.search)
    }

    /// `is_certain` is whether no condition stands between the source and this file.
    fn add(&mut self, path: &Path, is_certain: bool) -> Result<()> {
        let real = self.headers.folder.join(path).canonicalize().bad_input(path)?;
        let is_done = self.open.contains(&real) || self.settled.contains(&real);
        // The compiler goes no deeper, so a header past this is under a false condition.
        if self.is_full() || is_done || self.open.len() > 200 {
            return Ok(());
        }
        let text = String::from_utf8_lossy(&std::fs::read(&real).bad_input(path)?).into_owned();
        let text = text.trim_start_matches('\u{feff}');
        let bare = without_comments(text);
        let (is_once, has_guard) = guards(&bare);
        if is_certain && (is_once || has_guard) {
            self.settled.insert(real.clone());
        }
        let is_header = !self.open.is_empty();
        if is_header {
            self.mark(Mark::HeaderStart(path));
        }
        // The host build reads all of a case's sources as one, so a guard must stay.
        if is_once {
            let guard = format!("ONCE_{}", Digest::of_bytes(text.as_bytes()).short());
            self.text += &format!("#ifndef {guard}\n#define {guard}\n");
        }
        self.mark(Mark::Line(1, path));
        self.open.push(real);
        let mut conditions = -i32::from(has_guard);
        let bare_lines = bare.lines().chain(std::iter::repeat(""));
        for (index, (line, bare)) in text.lines().zip(bare_lines).enumerate() {
            let found = DIRECTIVE.captures(bare);
            let part =
                |at| found.as_ref().and_then(|found| found.get(at)).map_or("", |it| it.as_str());
            conditions += i32::from(part(1).starts_with("if")) - i32::from(part(1) == "endif");
            let header = || self.find(Include::all_in(bare.as_bytes()).next()?, path.parent()?);
            match (part(1), part(2)) {
                ("pragma", "once") => self.text += "\n",
                ("include", "") if let Some(header) = header() => {
                    self.add(&header, is_certain && conditions <= 0)?;
                    self.mark(Mark::Line(index + 2, path));
                }
                _ => self.text += &format!("{line}\n"),
            }
        }
        self.open.pop();
        self.text += if is_once { "#endif\n" } else { "" };
        if is_header {
            self.mark(Mark::HeaderEnd(path));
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

/// The code alone, on the same lines.
pub fn without_comments(text: &str) -> String {
    static PROSE: LazyLock<Regex> = LazyLock::new(|| pattern(COMMENT_OR_STRING));
    let bare = PROSE.replace_all(text, |found: &Captures| match &found[0] {
        comment if comment.starts_with('/') => "\n".repeat(comment.matches('\n').count()),
        string => string.to_owned(),
    });
    bare.into_owned()
}
