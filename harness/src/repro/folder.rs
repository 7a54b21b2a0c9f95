//! Writes a bundle, and replaces nothing but what an earlier run wrote and nobody has changed.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Component, Path, PathBuf};

use crate::digest::Digest;
use crate::error::{Context, Error, Result};
use crate::files;

/// Lists what was written, with digests.
const MANIFEST: &str = ".warpdiff-repro.json";

/// Paths within the bundle, with their contents.
pub type Files = Vec<(PathBuf, Vec<u8>)>;

fn refuse<T>(path: &Path, why: &str) -> Result<T> {
    Err(Error::Input(format!("{} {why}; give `-o` another folder", path.display())))
}

/// Checks that `folder` can take a bundle, and returns the files of the one that it holds.
pub fn claim(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut entries = match folder.read_dir() {
        Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.bad_input(folder)?,
    };
    if entries.next().is_none() {
        return Ok(Vec::new());
    }
    let is_inside = |path: &PathBuf| path.components().all(|it| matches!(it, Component::Normal(_)));
    let listed = fs::read(folder.join(MANIFEST))
        .ok()
        .and_then(|text| serde_json::from_slice::<BTreeMap<PathBuf, String>>(&text).ok());
    let Some(listed) = listed.filter(|listed| listed.keys().all(is_inside)) else {
        return refuse(folder, "is not empty, and `warpdiff repro` did not write it");
    };
    let mut ours = Vec::new();
    for (name, digest) in listed {
        let path = folder.join(name);
        match fs::read(&path) {
            Ok(bytes) if Digest::of_bytes(&bytes).to_string() == digest => ours.push(path),
            Ok(_) => return refuse(&path, "has been changed since it was written"),
            Err(_) => {}
        }
    }
    Ok(ours)
}

pub fn write(folder: &Path, contents: &Files) -> Result<()> {
    let ours = claim(folder)?;
    let mut paths = contents.iter().map(|(name, _)| folder.join(name));
    if let Some(path) = paths.find(|path| path.symlink_metadata().is_ok() && !ours.contains(path)) {
        return refuse(&path, "is in the way");
    }
    for path in ours {
        fs::remove_file(&path).cannot("remove", &path)?;
    }
    // The list goes first, so that a run which is stopped leaves a folder that the next can use.
    let listed: BTreeMap<_, _> =
        contents.iter().map(|(name, bytes)| (name, Digest::of_bytes(bytes).to_string())).collect();
    let manifest = serde_json::to_vec_pretty(&listed).cannot("write", folder)?;
    files::write_atomically(&folder.join(MANIFEST), &manifest)?;
    contents.iter().try_for_each(|(name, bytes)| files::write_atomically(&folder.join(name), bytes))
}
