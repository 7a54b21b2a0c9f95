//! A digest of everything that a case's author wrote, which tells whether it has been edited.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::include::MacroIncludes;
use super::{Flags, Include, is_prebuilt};
use crate::digest::Digest;
use crate::error::{Context, Result};
use crate::files::folder_of;

/// Digests the case file, the sources, the headers that they name, and `data`. With it comes the
/// shallow fingerprint, of the case file and the sources alone, if that differs.
///
/// It must not depend on the toolchain, so no preprocessor runs: a header counts whatever condition
/// it is under, as does each that a macro is defined as. One whose name is put together does not.
pub(super) fn of(
    definition: &str,
    folder: &Path,
    sources: &[String],
    flags: &[String],
    data: Vec<Digest>,
) -> Result<(Digest, Option<Digest>)> {
    let flags = Flags::new(flags);
    // Headers outside the author's tree differ from one machine to the next.
    let mut search = flags.include_folders();
    search.retain(|folder| Path::new(folder).is_relative());
    let mut seen = HashSet::new();
    let mut find = |include: &Include, beside: &Path| {
        let path = include.find(folder, beside, &search).filter(|_| !include.name.starts_with('/'));
        path.filter(|path| seen.insert(folder.join(path).canonicalize().ok()))
    };

    let mut paths: Vec<PathBuf> = sources.iter().map(PathBuf::from).collect();
    let forced = flags.forced_headers().into_iter().map(Include::forced);
    paths.extend(forced.filter_map(|include| find(&include, Path::new(""))));
    let mut by_macro = MacroIncludes::default();
    flags.defines().for_each(|line| by_macro.add(line.as_bytes(), folder));
    let mut parts = vec![Digest::of_bytes(definition.as_bytes())];
    let mut as_saved = parts.clone();
    while let Some(spelled) = paths.get(parts.len() - 1).cloned() {
        let (path, is_source) = (folder.join(&spelled), parts.len() <= sources.len());
        if is_prebuilt(&path) {
            parts.push(Digest::of_file(&path).bad_input(&path)?);
            as_saved.extend(parts.last().filter(|_| is_source));
            continue;
        }
        let text = std::fs::read(&path).bad_input(&path)?;
        let beside = folder_of(&spelled);
        paths.extend(Include::all_in(&text).filter_map(|include| find(&include, beside)));
        by_macro.add(&text, beside);
        paths.extend(by_macro.all().filter_map(|(include, beside)| find(include, beside)));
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
