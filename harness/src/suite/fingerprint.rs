//! A digest of everything that a case's author wrote, which tells whether it has been edited.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{Flags, is_prebuilt};
use crate::digest::Digest;
use crate::error::{Context, Result};
use crate::files::folder_of;

/// Digests the case file, the sources, the headers that they name, and `data`. With it comes the
/// shallow fingerprint, of the case file and the sources alone, if that differs.
///
/// It must not depend on the toolchain, so no preprocessor runs: a header counts whatever condition
/// it is under, and one that a macro names does not.
pub(super) fn of(
    definition: &str,
    folder: &Path,
    sources: &[String],
    flags: &[String],
    data: Vec<Digest>,
) -> Result<(Digest, Option<Digest>)> {
    static INCLUDE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?-u)#[ \t]*include[ \t]*(["<])([^">\n]+)"#).expect("a valid pattern")
    });
    let flags = Flags::new(flags);
    // Headers outside the author's tree differ from one machine to the next.
    let search = flags.include_folders().into_iter().map(Path::new).filter(|it| it.is_relative());
    let search: Vec<PathBuf> = search.map(|path| folder.join(path)).collect();
    let mut seen = HashSet::new();
    let mut find = |name: &str, beside: Option<&Path>| {
        let folders = beside.into_iter().chain(search.iter().map(PathBuf::as_path));
        let mut paths = folders.filter(|_| !name.starts_with('/')).map(|folder| folder.join(name));
        paths.find(|path| path.is_file()).filter(|path| seen.insert(path.canonicalize().ok()))
    };

    let mut paths: Vec<PathBuf> = sources.iter().map(|source| folder.join(source)).collect();
    paths.extend(flags.forced_headers().iter().filter_map(|name| find(name, Some(folder))));
    let mut parts = vec![Digest::of_bytes(definition.as_bytes())];
    let mut as_saved = parts.clone();
    while let Some(path) = paths.get(parts.len() - 1).cloned() {
        let is_source = parts.len() <= sources.len();
        if is_prebuilt(&path) {
            parts.push(Digest::of_file(&path).bad_input(&path)?);
            as_saved.extend(parts.last().filter(|_| is_source));
            continue;
        }
        let text = std::fs::read(&path).bad_input(&path)?;
        for found in INCLUDE.captures_iter(&text) {
            let beside = (&found[1] == b"\"").then(|| folder_of(&path));
            paths.extend(find(&String::from_utf8_lossy(&found[2]), beside));
        }
        as_saved.extend(is_source.then(|| Digest::of_bytes(&text)));
        parts.push(of_text(text));
    }
    let whole = Digest::of(&[parts, data].concat());
    Ok((whole, Some(Digest::of(&as_saved)).filter(|shallow| *shallow != whole)))
}

/// The same for every checkout of a file, whatever its line ends.
pub(super) fn of_text(mut text: Vec<u8>) -> Digest {
    text.retain(|byte| *byte != b'\r');
    Digest::of_bytes(text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text))
}
