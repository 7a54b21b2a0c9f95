//! The folder that holds the best draft so far.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Component, Path, PathBuf};

use super::case_file;
use super::checks::Proof;
use super::draft::Draft;
use crate::error::{Context, Result};
use crate::files::write_atomically;
use crate::suite::{Case, Kind};

/// Lists the files that a reduction wrote, which are the only ones that a later one removes.
const MANIFEST: &str = ".warpdiff-reduce";

pub struct Folder {
    path: PathBuf,
}

/// Refuses a folder that holds anything and is not an earlier result.
pub fn check_free(path: &Path) -> Result<()> {
    let is_taken = path.exists() && path.read_dir().bad_input(path)?.next().is_some();
    if is_taken && !path.join(MANIFEST).is_file() {
        return Err(
            "this folder is not empty, and `reduce` did not write it; choose another with `-o`",
        )
        .bad_input(path);
    }
    Ok(())
}

impl Folder {
    /// Writes nothing yet.
    pub fn claim(path: &Path, original: &Case) -> Result<Folder> {
        check_free(path)?;
        let real = |path: &Path| path.canonicalize().ok();
        let sources = original.sources.iter().map(|source| original.folder.join(source));
        let mut places = sources.chain([original.folder.clone()]).filter_map(|place| real(&place));
        if real(path).is_some_and(|folder| places.any(|place| place.starts_with(&folder))) {
            return Err("this folder holds the case itself; choose another with `-o`")
                .bad_input(path);
        }
        Ok(Folder { path: path.to_owned() })
    }

    pub fn case_file(&self, case: &Case) -> PathBuf {
        self.path.join(format!("{}.toml", case.name))
    }

    /// Replaces each file in one step, the case file last.
    pub fn write(&self, draft: &Draft, proof: &Proof) -> Result<()> {
        let (case, arrays) = case_file::write(draft, proof);
        let sources =
            draft.files.iter().map(|file| (Path::new(&file.name), Some(file.text.as_bytes())));
        let mut files: BTreeMap<&Path, Option<&[u8]>> = sources.collect();
        files.extend(arrays.iter().map(|(name, bytes)| (Path::new(name), Some(&bytes[..]))));
        if let Kind::Program(program) = &draft.case.kind {
            files.extend(
                program.data.iter().map(|at| (&*at.path, at.contents.as_ref().map(|all| &all[..]))),
            );
        }
        let case_name = PathBuf::from(format!("{}.toml", draft.case.name));
        let names: Vec<&Path> = files.keys().copied().chain([&*case_name]).collect();

        let manifest = self.path.join(MANIFEST);
        let earlier = fs::read_to_string(&manifest).unwrap_or_default();
        let is_inside =
            |path: &&Path| path.components().all(|at| matches!(at, Component::Normal(_)));
        let earlier = earlier.lines().map(Path::new).filter(is_inside);
        let stale: Vec<&Path> = earlier.filter(|path| !names.contains(path)).collect();
        let list = |paths: &[&Path]| {
            let text: String = paths.iter().map(|path| format!("{}\n", path.display())).collect();
            write_atomically(&manifest, text.as_bytes())
        };
        list(&[&stale[..], &names].concat())?;
        for (name, contents) in files.into_iter().chain([(&*case_name, Some(case.as_bytes()))]) {
            let path = self.path.join(name);
            match contents {
                Some(bytes) => write_atomically(&path, bytes)?,
                None => fs::create_dir_all(&path).cannot("create", &path)?,
            }
        }
        for path in stale.iter().rev().map(|name| self.path.join(name)) {
            let _ = fs::remove_file(&path).or_else(|_| fs::remove_dir(&path));
        }
        list(&names)
    }
}
