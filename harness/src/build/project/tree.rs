//! Private copies of a project's folder.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use object::LittleEndian;
use object::elf::{DT_NEEDED, FileHeader64};
use object::read::elf::FileHeader;
use walkdir::{DirEntry, WalkDir};

use crate::digest::Digest;
use crate::error::{Context, Error, Result};
use crate::files;
use crate::suite::DataFile;

const MAX_BYTES: u64 = 8 << 30;
const MAX_ENTRIES: usize = 500_000;
/// A pack is held in memory, with a copy of the tree for each cell.
const MAX_PACKED_BYTES: u64 = 1 << 30;
/// What builds make on the way to a program.
const INTERMEDIATE: [&str; 6] = ["o", "obj", "a", "d", "rlib", "rmeta"];

/// One cell's folder, which goes when this is dropped. It is in the cache, where a cluster's other
/// nodes can see it, and has the same path on every run, since cache keys hold paths.
#[derive(Debug)]
pub struct Private {
    pub(super) root: PathBuf,
    _lock: File,
}

impl Private {
    pub fn claim(id: Digest) -> Result<Private> {
        let base = files::cache()?.join("trees");
        fs::create_dir_all(&base).cannot("create", &base)?;
        let base = base.canonicalize().cannot("find", &base)?;
        for copy in 0.. {
            let root = base.join(format!("{}-{copy}", id.short()));
            let lock = File::create(root.with_extension("lock")).cannot("lock", &root)?;
            match lock.try_lock() {
                Err(fs::TryLockError::WouldBlock) => continue,
                locked => locked.cannot("lock", &root)?,
            }
            if root.exists() {
                fs::remove_dir_all(&root).cannot("remove", &root)?;
            }
            fs::create_dir(&root).cannot("create", &root)?;
            return Ok(Private { root, _lock: lock });
        }
        unreachable!("some copy is free")
    }

    pub fn part(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    pub fn tree(&self) -> PathBuf {
        self.part("tree")
    }

    /// Text with the copy's path made `.`, as the user would have seen it.
    pub fn conceal(&self, text: &str) -> String {
        text.replace(&*self.tree().to_string_lossy(), ".")
    }
}

impl Drop for Private {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.root);
    }
}

fn has_ending(path: &Path, endings: &[&str]) -> bool {
    path.extension().is_some_and(|ending| endings.iter().any(|known| ending == *known))
}

fn is_elf(path: &Path) -> bool {
    let mut magic = [0; 4];
    File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok()
        && magic == *b"\x7fELF"
}

/// Copies the user's tree for a clean build.
pub(super) fn copy_sources(from: &Path, to: &Path) -> Result<()> {
    let own = [files::cache()?, files::home()?].map(|folder| folder.canonicalize().ok());
    // CMake's and Cargo's folders remember the compiler, and the path of the user's own tree.
    let is_left_out = |entry: &DirEntry| {
        let is_build_folder =
            ["CMakeCache.txt", "CACHEDIR.TAG"].iter().any(|mark| entry.path().join(mark).exists());
        [".git", "CMakeCache.txt", "CMakeFiles"].iter().any(|name| entry.file_name() == *name)
            || (is_build_folder && !entry.path_is_symlink())
            || own.iter().flatten().any(|folder| folder == entry.path())
    };
    copy_tree(from, to, |entry| !is_left_out(entry))?;
    // What an earlier build made may be a prebuilt library too, so it stays; but it is made to look
    // so old that any rule for it runs again.
    for entry in WalkDir::new(to).into_iter().flatten().filter(|entry| entry.file_type().is_file())
    {
        let path = entry.path();
        if has_ending(path, &INTERMEDIATE) || has_ending(path, &["ptx", "fatbin"]) || is_elf(path) {
            let long_ago = SystemTime::UNIX_EPOCH + Duration::from_secs(0);
            File::open(path).and_then(|file| file.set_modified(long_ago)).cannot("date", path)?;
        }
    }
    Ok(())
}

/// Copies what `keep` admits, with its dates and modes. No link in the copy leads back into `from`.
pub fn copy_tree(from: &Path, to: &Path, keep: impl Fn(&DirEntry) -> bool) -> Result<()> {
    let (mut entries, mut bytes) = (Vec::new(), 0);
    for entry in
        WalkDir::new(from).into_iter().filter_entry(|entry| entry.depth() == 0 || keep(entry))
    {
        let entry = entry.bad_input(from)?;
        let metadata = entry.metadata().bad_input(entry.path())?;
        bytes += metadata.len();
        entries.push((entry, metadata));
        if bytes > MAX_BYTES || entries.len() > MAX_ENTRIES {
            let limit = format!("{} GiB and {MAX_ENTRIES} files", MAX_BYTES >> 30);
            return Err(Error::Input(format!(
                "{} is over the limit of {limit} for a copy; keep large data outside it",
                from.display()
            )));
        }
    }
    for (entry, metadata) in entries {
        crate::process::check_interrupt()?;
        let relocated =
            |path: &Path| path.strip_prefix(from).map_or(path.to_owned(), |within| to.join(within));
        let place = relocated(entry.path());
        let copy = || match entry.file_type() {
            kind if kind.is_dir() => fs::create_dir_all(&place),
            kind if kind.is_symlink() => {
                let target =
                    entry.path().canonicalize().or_else(|_| fs::read_link(entry.path()))?;
                symlink(relocated(&target), &place)
            }
            kind if kind.is_file() => fs::copy(entry.path(), &place)
                .and_then(|_| File::open(&place)?.set_modified(metadata.modified()?)),
            _ => Ok(()),
        };
        copy().cannot("copy", entry.path())?;
    }
    Ok(())
}

/// A built tree's executables and data, and the shared libraries that it needs from elsewhere.
pub(super) fn gather(tree: &Path) -> Result<(Vec<DataFile>, BTreeSet<String>)> {
    let is_wanted = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        !(name.starts_with('.') || name == "CMakeFiles" || has_ending(entry.path(), &INTERMEDIATE))
    };
    let (mut files, mut needs, mut bytes) = (Vec::new(), BTreeSet::new(), 0);
    for entry in
        WalkDir::new(tree).min_depth(1).sort_by_file_name().into_iter().filter_entry(is_wanted)
    {
        let entry = entry.cannot("read", tree)?;
        // A link out of the tree is not the project's to send.
        let Some(metadata) = entry
            .path()
            .canonicalize()
            .ok()
            .filter(|real| real.starts_with(tree))
            .and_then(|real| real.metadata().ok())
        else {
            continue;
        };
        bytes += metadata.len();
        if bytes > MAX_PACKED_BYTES {
            return Err(Error::Input(format!(
                "the built project is over the limit of {} GiB for a pack",
                MAX_PACKED_BYTES >> 30
            )));
        }
        let contents = metadata
            .is_file()
            .then(|| fs::read(entry.path()))
            .transpose()
            .cannot("read", entry.path())?;
        needs.extend(
            contents.as_deref().and_then(|bytes| needed_libraries(bytes).ok()).unwrap_or_default(),
        );
        let path = entry.path().strip_prefix(tree).expect("walked from there").to_owned();
        files.push(DataFile {
            path,
            contents: contents.map(Into::into),
            executable: metadata.permissions().mode() & 0o100 != 0,
        });
    }
    needs.retain(|name: &String| !files.iter().any(|file| file.path.ends_with(name)));
    Ok((files, needs))
}

fn needed_libraries(elf: &[u8]) -> object::Result<Vec<String>> {
    let sections = FileHeader64::<LittleEndian>::parse(elf)?.sections(LittleEndian, elf)?;
    let table = sections.dynamic_table(LittleEndian, elf)?;
    let names =
        table.iter().filter(|entry| entry.tag == DT_NEEDED).map(|entry| table.string(entry));
    names.map(|name| Ok(String::from_utf8_lossy(name?).into_owned())).collect()
}
