//! The digests of a project's own files, which tell whether it has been edited.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use ignore::WalkBuilder;
use regex::bytes::Regex;
use serde::{Deserialize, Serialize};

use super::tree::{INTERMEDIATE, is_elf, left_out};
use crate::digest::Digest;
use crate::error::{Context, Result};
use crate::files::has_ending;
use crate::suite::{Program, Reading};

/// Documents, logs, an editor's swap files, and what warpdiff itself writes.
const IDLE: [&str; 7] = ["md", "html", "log", "swp", "pack", "snap", "new"];

/// Each file's digest, by that of the name which it would have as an output. A pack shows no names.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Inventory(BTreeMap<String, Digest>);

fn key(name: &str) -> String {
    Digest::of_bytes(name.as_bytes()).short()
}

/// Whether it is one of warpdiff's results, as JSON or JUnit.
fn is_result(path: &Path) -> bool {
    static START: LazyLock<Regex> = LazyLock::new(|| {
        let second_key = r#""(warpdiff|seed.*\s*"shard|from.*\s*"to|case.*\s*"findings)":"#;
        let json = format!(r#"\A\{{\s*"format": 1,\s*{second_key}"#);
        Regex::new(&format!(r#"{json}|<testsuites name="warpdiff""#)).expect("a valid pattern")
    });
    let mut start = Vec::new();
    has_ending(path, &["json", "xml"])
        && File::open(path).and_then(|file| file.take(512).read_to_end(&mut start)).is_ok()
        && START.is_match(&start)
}

fn walk(folder: &Path, heeds_git: bool) -> Result<impl Iterator<Item = PathBuf>> {
    let is_left_out = left_out()?;
    let mut walk = WalkBuilder::new(folder);
    walk.standard_filters(false).parents(true).git_ignore(heeds_git).follow_links(true);
    walk.filter_entry(move |entry| {
        let (name, path) = (entry.file_name(), entry.path());
        let is_hidden_folder = name.as_encoded_bytes().starts_with(b".") && path.is_dir();
        !(is_hidden_folder || name == "site-packages" || is_left_out(path))
    });
    // What cannot be walked is a link that dangles or loops: the copy has read all else.
    Ok(walk.build().flatten().map(ignore::DirEntry::into_path))
}

impl Inventory {
    /// Any file may be an input, so all count but those that differ between checkouts of one commit.
    pub(super) fn of(folder: &Path, how: &Program) -> Result<Inventory> {
        let is_skipped = |path: &Path| {
            let rule = how.files.iter().find(|(glob, _)| glob.matches(path));
            rule.is_some_and(|(_, reading)| *reading == Reading::Skip)
        };
        let within = |path: &Path| path.strip_prefix(folder).expect("walked from there").to_owned();
        let counts = |path: &PathBuf| {
            !(has_ending(path, &IDLE)
                || has_ending(path, &INTERMEDIATE)
                || is_skipped(&within(path)))
                && path.is_file()
                && !(is_elf(path) || is_result(path))
        };
        let counted = |heeds_git| -> Result<Vec<PathBuf>> {
            Ok(walk(folder, heeds_git)?.filter(counts).collect())
        };
        let mut found = counted(true)?;
        // Git ignores the whole project, so it does not tell sources from leftovers.
        if found.is_empty() {
            found = counted(false)?;
        }
        let data = how.project.iter().flat_map(|project| &project.data);
        let named = data.flat_map(|path| walkdir::WalkDir::new(folder.join(path))).flatten();
        let entry = |path: PathBuf| {
            let name = Path::new(".").join(within(&path)).display().to_string();
            Ok((key(&name), Digest::of_file(&path).bad_input(&path)?))
        };
        let named = named.map(|it| it.into_path()).filter(|path| path.is_file());
        found.into_iter().chain(named).map(entry).collect::<Result<_>>().map(Inventory)
    }

    /// Of all the files but a run's `outputs`, which its author may have left there.
    pub fn digest<'a>(&self, outputs: impl Iterator<Item = &'a String>) -> Digest {
        let mut files = self.0.clone();
        outputs.for_each(|name| _ = files.remove(&key(name)));
        Digest::of(&files)
    }
}
