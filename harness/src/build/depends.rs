//! The files that a compile read, and whether they still say the same.

use std::collections::{BTreeSet, HashSet};
use std::ffi::{OsStr, OsString};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::digest::Digest;
use crate::files;
use crate::memo::Memo;

#[derive(Debug, Default, PartialEq, Eq, Hash, Clone, Serialize, Deserialize)]
pub(super) struct Dependencies {
    files: Vec<PathBuf>,
    /// The user's folders that were searched. A header that appears in one can hide another.
    folders: BTreeSet<PathBuf>,
    /// Headers that `__has_include` asked about, which need not exist.
    probed: Vec<PathBuf>,
}

/// Reads each file and folder once.
pub(super) struct Disk {
    started: SystemTime,
    /// Files under it are named by their contents.
    generated: PathBuf,
    contents: Memo<PathBuf, Option<Digest>>,
    listings: Memo<PathBuf, Arc<Vec<OsString>>>,
    states: Memo<Dependencies, Option<Digest>>,
}

impl Disk {
    pub fn new(generated: PathBuf) -> Disk {
        let (contents, listings, states) = Default::default();
        Disk { started: SystemTime::now(), generated, contents, listings, states }
    }

    /// The dependencies in a Makefile rule, from a compile in `folder` that searched `include` too.
    /// None if a file changed after this process began, since the compiler may have seen either text,
    /// or if the rule cannot be whole.
    pub fn settled(
        &self,
        rule: &str,
        folder: &Path,
        include: &[PathBuf],
        toolkit: &Path,
    ) -> Option<Dependencies> {
        static PROBE: LazyLock<regex::Regex> =
            LazyLock::new(|| crate::text::pattern(r#"__has_include\w*\s*\(\s*["<]([^">]+)"#));
        let mut found = Dependencies {
            folders: include.iter().map(|path| folder.join(path)).collect(),
            ..Default::default()
        };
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
                found
                    .probed
                    .extend(PROBE.captures_iter(&text).map(|probe| PathBuf::from(&probe[1])));
            }
            found.files.push(path);
        }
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
            let paths = || dependencies.files.iter().chain(&dependencies.probed);
            let names: HashSet<&OsStr> = paths().flat_map(|path| path.iter()).collect();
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
