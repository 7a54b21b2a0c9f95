//! What a pack takes of a built project.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use object::LittleEndian;
use object::elf::{DT_NEEDED, FileHeader64};
use object::read::elf::FileHeader;
use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, WalkDir};

use super::tree::{INTERMEDIATE, is_elf};
use crate::digest::Digest;
use crate::error::{Context, Error, Result};
use crate::files::has_ending;
use crate::suite::{DataFile, Project, mentioned};

/// A pack is held in memory, with a copy of the tree for each cell.
const MAX_BYTES: u64 = 1 << 30;
const SOURCES: [&str; 8] = ["cu", "cuh", "cpp", "cc", "cxx", "c", "h", "hpp"];

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Packed {
    pub files: Vec<DataFile>,
    /// Those of them that are the user's own, and not made by the build.
    pub given: BTreeSet<PathBuf>,
    /// The shared libraries that its executables need and that it does not hold.
    pub needs: BTreeSet<String>,
}

impl Packed {
    /// A pack leaves the machine, so of the files in `origin` it takes only those that something names.
    pub(super) fn gather(tree: &Path, origin: &Path, project: &Project) -> Result<Packed> {
        let within = |entry: &DirEntry| {
            entry.path().strip_prefix(tree).expect("walked from there").to_owned()
        };
        let is_wanted = |entry: &DirEntry| {
            let name = entry.file_name().to_string_lossy();
            let is_idle = name.starts_with('.')
                || name == "CMakeFiles"
                || has_ending(entry.path(), &INTERMEDIATE);
            !is_idle || project.data.iter().any(|path| path.starts_with(within(entry)))
        };
        let walk = WalkDir::new(tree).min_depth(1).sort_by_file_name().into_iter();
        let entries: Vec<DirEntry> =
            walk.filter_entry(is_wanted).collect::<Result<_, _>>().cannot("read", tree)?;

        let spaced = project.run.replace([';', '<', '>', '|', '&', '(', ')'], " ");
        let sources = entries
            .iter()
            .filter(|entry| entry.file_type().is_file() && has_ending(entry.path(), &SOURCES));
        let mut named = mentioned(
            tree,
            &shlex::split(&spaced).unwrap_or_default(),
            sources.map(|entry| entry.path().to_owned()),
        )?;
        named.extend(project.data.iter().cloned());

        let (mut packed, mut bytes) = (Packed::default(), 0);
        for entry in &entries {
            // A link out of the tree is not the project's to send.
            let real = entry.path().canonicalize().ok().filter(|real| real.starts_with(tree));
            let Some((real, Ok(metadata))) = real.as_ref().map(|real| (real, real.metadata()))
            else {
                continue;
            };
            let path = within(entry);
            // A program that the build has made again can be the very same as the user's.
            let is_remade =
                is_elf(real) && metadata.modified().ok() != Some(SystemTime::UNIX_EPOCH);
            let original = origin.join(real.strip_prefix(tree).expect("checked above"));
            let is_given = metadata.is_file() && !is_remade && is_copy(real, &original);
            if is_given && !is_library(&path) && !named.iter().any(|name| path.starts_with(name)) {
                continue;
            }
            bytes += metadata.len();
            if bytes > MAX_BYTES {
                let limit = MAX_BYTES >> 30;
                return Err(Error::Input(format!(
                    "the built project is over the limit of {limit} GiB for a pack"
                )));
            }
            let contents = metadata
                .is_file()
                .then(|| fs::read(entry.path()))
                .transpose()
                .cannot("read", entry.path())?;
            packed.needs.extend(
                contents
                    .as_deref()
                    .and_then(|bytes| needed_libraries(bytes).ok())
                    .unwrap_or_default(),
            );
            packed.given.extend(is_given.then(|| path.clone()));
            let executable = metadata.permissions().mode() & 0o100 != 0;
            packed.files.push(DataFile { path, contents: contents.map(Into::into), executable });
        }
        packed.needs.retain(|name| !packed.files.iter().any(|file| file.path.ends_with(name)));
        Ok(packed)
    }

    /// The folders that hold its shared libraries, which its programs look for where they were built.
    pub fn library_folders(&self) -> BTreeSet<&Path> {
        let libraries = self.files.iter().filter(|file| is_library(&file.path));
        libraries.filter_map(|file| file.path.parent()).collect()
    }
}

fn is_copy(path: &Path, original: &Path) -> bool {
    let stamp =
        |path: &Path| path.metadata().and_then(|file| Ok((file.len(), file.modified()?))).ok();
    stamp(path) == stamp(original)
        || Digest::of_file(original).is_ok_and(|digest| Digest::of_file(path).ok() == Some(digest))
}

fn is_library(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.').ends_with(".so")
}

fn needed_libraries(elf: &[u8]) -> object::Result<Vec<String>> {
    let sections = FileHeader64::<LittleEndian>::parse(elf)?.sections(LittleEndian, elf)?;
    let table = sections.dynamic_table(LittleEndian, elf)?;
    let names =
        table.iter().filter(|entry| entry.tag == DT_NEEDED).map(|entry| table.string(entry));
    names.map(|name| Ok(String::from_utf8_lossy(name?).into_owned())).collect()
}
