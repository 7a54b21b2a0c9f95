//! The files that a compile read, and whether they still say the same.

use std::collections::{BTreeSet, HashSet};
use std::ffi::{OsStr, OsString};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::lookups::Lookups;
use crate::digest::Digest;
use crate::files;
use crate::memo::Memo;
use crate::suite::Flags;

/// Variables that hold folders to search for headers.
pub(super) const INCLUDE_VARIABLES: [&str; 3] = ["CPATH", "CPLUS_INCLUDE_PATH", "C_INCLUDE_PATH"];

#[derive(Debug, Default, PartialEq, Eq, Hash, Clone, Serialize, Deserialize)]
pub(super) struct Dependencies {
    files: Vec<PathBuf>,
    /// The user's folders that were searched. A header that appears in one can hide another.
    folders: BTreeSet<PathBuf>,
    /// Places of which it matters only whether a header is there.
    probed: BTreeSet<PathBuf>,
}

impl Dependencies {
    fn watch(&mut self, lookups: &Lookups) {
        // A header may also be installed among the toolkit's or the system's.
        let above = self.files.iter().flat_map(|path| path.ancestors().skip(1));
        let is_root = |folder: &&Path| folder.ends_with("include") || folder.ends_with("cccl");
        let own = above.filter(is_root).chain([Path::new("/usr/local/include")]);
        let roots: BTreeSet<_> = own.chain(self.folders.iter().map(PathBuf::as_path)).collect();
        self.probed = joined(&roots, &lookups.probed);
        self.folders.extend(joined(&self.folders, &lookups.climbs));
    }
}

fn joined(folders: &BTreeSet<impl AsRef<Path>>, names: &BTreeSet<String>) -> BTreeSet<PathBuf> {
    folders.iter().flat_map(|folder| names.iter().map(|name| folder.as_ref().join(name))).collect()
}

/// Reads each file and folder once.
pub(super) struct Disk {
    started: SystemTime,
    /// Files under it are named by their contents.
    generated: PathBuf,
    contents: Memo<PathBuf, Option<Digest>>,
    presence: Memo<PathBuf, bool>,
    listings: Memo<PathBuf, Arc<Vec<OsString>>>,
    states: Memo<Dependencies, Option<Digest>>,
}

impl Disk {
    pub fn new(generated: PathBuf) -> Disk {
        let (contents, presence, listings, states) = Default::default();
        Disk { started: SystemTime::now(), generated, contents, presence, listings, states }
    }

    /// The dependencies in a Makefile rule, from a compile in `folder`. None if a file changed after
    /// this process began, since the compiler may have seen either text, or if they cannot be whole.
    pub fn settled(
        &self,
        rule: &str,
        folder: &Path,
        flags: &Flags,
        toolkit: &Path,
    ) -> Option<Dependencies> {
        let mut found = Dependencies::default();
        found.folders.extend(flags.include_folders().iter().map(|path| folder.join(path)));
        for list in INCLUDE_VARIABLES.iter().filter_map(std::env::var_os) {
            found.folders.extend(std::env::split_paths(&list).map(|path| folder.join(path)));
        }
        let mut lookups = Lookups::of_flags(flags)?;
        for path in prerequisites(rule).into_iter().map(|name| folder.join(name)) {
            let file = path.metadata().ok()?;
            let changed = SystemTime::UNIX_EPOCH
                + Duration::new(file.ctime() as u64, file.ctime_nsec() as u32);
            if changed >= self.started
                && !path.starts_with(&self.generated)
                && !path.starts_with(toolkit)
            {
                return None;
            }
            let is_system = [toolkit, Path::new("/usr/include"), Path::new("/usr/lib")]
                .iter()
                .any(|root| path.starts_with(root));
            if !is_system {
                found.folders.insert(files::folder_of(&path).to_owned());
                let text = String::from_utf8_lossy(&std::fs::read(&path).ok()?).into_owned();
                // The assembler reads that file, and no rule names it.
                if text.contains(".incbin") {
                    return None;
                }
                lookups.add(&text)?;
            }
            found.files.push(path);
        }
        found.watch(&lookups);
        // A forced header is looked for in the compiler's own folder first.
        found.probed.extend(flags.forced_headers().iter().map(|name| folder.join(name)));
        (!found.files.is_empty()).then_some(found)
    }

    /// Changes if compiling again could read anything else. None if a file is gone.
    pub fn state(&self, dependencies: &Dependencies) -> Option<Digest> {
        self.states.get(dependencies.clone(), || {
            let mut bytes = Vec::new();
            for path in &dependencies.files {
                let digest = self.contents.get(path.clone(), || {
                    std::fs::read(path).ok().map(|text| Digest::of_bytes(&text))
                });
                bytes.extend_from_slice(digest?.as_bytes());
            }
            let is_there = |path: &PathBuf| self.presence.get(path.clone(), || path.is_file());
            bytes.extend(dependencies.probed.iter().map(|path| u8::from(is_there(path))));
            let names = dependencies.files.iter().flat_map(|path| path.iter()).collect();
            for folder in &dependencies.folders {
                self.add_namesakes(folder, &names, 0, &mut bytes);
            }
            Some(Digest::of_bytes(&bytes))
        })
    }

    /// Lists what under `folder` is spelled only with `names`, and so could answer an `#include`.
    fn add_namesakes(
        &self,
        folder: &Path,
        names: &HashSet<&OsStr>,
        depth: usize,
        out: &mut Vec<u8>,
    ) {
        // Deeper than any include path, and an end to folders that link to themselves.
        const MAX_DEPTH: usize = 8;
        let listing = self.listings.get(folder.to_owned(), || {
            let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
            Arc::new(
                entries
                    .map(|entry| entry.file_name())
                    .collect::<BTreeSet<_>>()
                    .into_iter()
                    .collect(),
            )
        });
        for name in
            listing.iter().filter(|name| depth < MAX_DEPTH && names.contains(name.as_os_str()))
        {
            let path = folder.join(name);
            out.extend_from_slice(path.as_os_str().as_encoded_bytes());
            out.push(0);
            self.add_namesakes(&path, names, depth + 1, out);
        }
    }
}

fn prerequisites(rule: &str) -> Vec<String> {
    let list = rule.split_once(": ").map_or("", |(_, list)| list);
    let list = list.replace("\\\n", " ").replace("\\ ", "\0").replace("\\#", "#");
    list.split_ascii_whitespace().map(|name| name.replace('\0', " ")).collect()
}
