//! `#include` lines that name their header, and where the compiler looks for it.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::bytes::Regex;

pub struct Include {
    pub name: String,
    is_quoted: bool,
}

impl Include {
    /// Those in a text, whatever comment or condition they are in.
    pub fn all_in(text: &[u8]) -> impl Iterator<Item = Include> {
        static INCLUDE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"(?-u)#[ \t]*include[ \t]*(["<])([^">\n]+)"#).expect("a valid pattern")
        });
        INCLUDE.captures_iter(text).map(|found| Include {
            name: String::from_utf8_lossy(&found[2]).into_owned(),
            is_quoted: &found[1] == b"\"",
        })
    }

    /// That of `-include`, which acts as if it were in a file in the compiler's folder.
    pub fn forced(name: &str) -> Include {
        Include { name: name.to_owned(), is_quoted: true }
    }

    /// The header's path as the compiler would spell it, for a line in a file in `beside`. That and
    /// the folders to `search` are relative to `root`.
    pub fn find(&self, root: &Path, beside: &Path, search: &[&str]) -> Option<PathBuf> {
        let folders =
            self.is_quoted.then_some(beside).into_iter().chain(search.iter().map(Path::new));
        folders.map(|folder| folder.join(&self.name)).find(|path| root.join(path).is_file())
    }
}
