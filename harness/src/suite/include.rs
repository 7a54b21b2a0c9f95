//! `#include` lines, and where the compiler looks for their headers.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::bytes::Regex;

pub struct Include {
    pub name: String,
    is_quoted: bool,
}

impl Include {
    fn new(opening: &[u8], name: &[u8]) -> Include {
        Include { name: String::from_utf8_lossy(name).into_owned(), is_quoted: opening == b"\"" }
    }

    /// Those in a text, whatever comment or condition they are in.
    pub fn all_in(text: &[u8]) -> impl Iterator<Item = Include> {
        static INCLUDE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"(?-u)#[ \t]*include[ \t]*(["<])([^">\n]+)"#).expect("a valid pattern")
        });
        INCLUDE.captures_iter(text).map(|found| Include::new(&found[1], &found[2]))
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

/// `#include NAME`, and the macros that are defined as a header's name, in whichever order they come.
#[derive(Default)]
pub(super) struct MacroIncludes {
    /// Each name with the folder of the file that asks.
    asked: Vec<(Vec<u8>, PathBuf)>,
    defined: Vec<(Vec<u8>, Include)>,
}

impl MacroIncludes {
    pub fn add(&mut self, text: &[u8], beside: &Path) {
        static LINE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(
                r#"(?-u)#[ \t]*(?:include[ \t]+(\w+)|define[ \t]+(\w+)[ \t]+(["<])([^">\n]+))"#,
            )
            .expect("a valid pattern")
        });
        for found in LINE.captures_iter(text) {
            match found.get(1) {
                Some(name) => self.asked.push((name.as_bytes().to_vec(), beside.to_owned())),
                None => self.defined.push((found[2].to_vec(), Include::new(&found[3], &found[4]))),
            }
        }
    }

    /// Every header that may be meant, with the folder of the file that asks.
    pub fn all(&self) -> impl Iterator<Item = (&Include, &Path)> {
        self.asked.iter().flat_map(|(asked, beside)| {
            let meant = self.defined.iter().filter(move |(name, _)| name == asked);
            meant.map(move |(_, include)| (include, beside.as_path()))
        })
    }
}
