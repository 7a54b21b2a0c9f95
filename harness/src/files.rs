//! The few operations on files and paths that several modules need.

use std::fs::{self, File, Permissions};
use std::io::Write;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};

use include_dir::{Dir, DirEntry};
use serde::Serialize;
use tempfile::TempDir;

use crate::digest::Digest;
use crate::error::{Context, Error, Result};

/// Replaces `path` in one step, so that a reader sees the old contents or the new.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let folder = folder_of(path);
    fs::create_dir_all(folder).cannot("create", folder)?;
    let mut file = tempfile::Builder::new()
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(folder)
        .cannot("write", path)?;
    file.write_all(bytes).cannot("write", path)?;
    file.persist(path).cannot("write", path)?;
    Ok(())
}

/// Reads a text file. A byte-order mark and a checkout's line ends are no part of what it says.
pub fn read_text(path: &Path) -> Result<String> {
    let text = String::from_utf8(fs::read(path).bad_input(path)?).map_err(|error| {
        let before = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = 1 + before.iter().filter(|byte| **byte == b'\n').count();
        format!("line {line} is not UTF-8; save the file as UTF-8")
    });
    Ok(text.bad_input(path)?.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}

/// Writes in place, not by renaming, since the path may be a pipe or `/dev/stdout`.
pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    let text = serde_json::to_string_pretty(value).cannot("write", path)? + "\n";
    fs::write(path, text).cannot("write", path)
}

pub fn has_ending(path: &Path, endings: &[&str]) -> bool {
    path.extension().is_some_and(|ending| endings.iter().any(|known| ending == *known))
}

/// Whether `path`, joined to a folder, leads nowhere else.
pub fn stays_inside(path: &Path) -> bool {
    path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

/// `./a` and `a` are one file, but not equal paths.
pub fn without_dots(path: &Path) -> PathBuf {
    path.components().filter(|part| *part != Component::CurDir).collect()
}

/// The folder that holds `path`, which is `.` for a bare name.
pub fn folder_of(path: &Path) -> &Path {
    let parent = path.parent().filter(|parent| !parent.as_os_str().is_empty());
    parent.unwrap_or(Path::new("."))
}

/// Creates `folder` if need be and locks it until the result is dropped.
pub fn lock_folder(folder: &Path) -> Result<Lock> {
    fs::create_dir_all(folder).cannot("create", folder)?;
    // A lock file, not the folder itself: NFS only locks what is open for writing.
    let path = folder.join(".lock");
    loop {
        let file = File::create(&path).cannot("lock", folder)?;
        file.lock().cannot("lock", folder)?;
        // The last holder removed the file that it had, and that may be the one we waited on.
        let locked = file.metadata().cannot("lock", folder)?.ino();
        if path.metadata().is_ok_and(|current| current.ino() == locked) {
            return Ok(Lock { path, _file: file });
        }
    }
}

/// Leaves no file behind, since it is taken in users' checkouts.
pub struct Lock {
    path: PathBuf,
    _file: File,
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

/// A new temporary folder that goes when the result is dropped.
pub fn scratch() -> Result<TempDir> {
    let base = unsplit(std::env::temp_dir(), ",", "TMPDIR")?;
    TempDir::with_prefix_in("warpdiff-", &base).cannot("create a folder in", &base)
}

/// Refuses a folder whose path nvcc would take for a list. It then fails as if the code were wrong.
fn unsplit(folder: PathBuf, separators: &str, variable: &str) -> Result<PathBuf> {
    match folder.to_string_lossy().chars().find(|c| separators.contains(*c)) {
        Some(c) => Err(Error::Machine(format!(
            "nvcc would split {} at its `{c}`; set {variable} to another folder",
            folder.display()
        ))),
        None => Ok(folder),
    }
}

/// Stops the run if a tool that wrote in `folder`, and said `log`, may have met a full disk. ptxas
/// then cuts its output short and exits 0, and cicc crashes, so neither result may be believed.
pub fn check_room(folder: &Path, log: &str) -> Result<()> {
    // A tool that fails removes its temporary files, so the disk is no longer quite full.
    const MARGIN: u64 = 32 << 20;
    let is_short = rustix::fs::statvfs(folder).is_ok_and(|disk| {
        (disk.f_blocks > 0 && disk.f_bavail.saturating_mul(disk.f_frsize) < MARGIN)
            || (disk.f_files > 0 && disk.f_favail < 64)
    });
    // Compilers echo the user's source indented.
    let complains = |line: &str| {
        let signs = ["No space left on device", "Disk quota exceeded"];
        !line.starts_with(' ') && signs.iter().any(|sign| line.ends_with(sign))
    };
    if is_short || log.lines().any(complains) { Err(full_disk(folder)) } else { Ok(()) }
}

pub fn full_disk(folder: &Path) -> Error {
    Error::Machine(format!("the disk that holds {} is full", folder_of(folder).display()))
}

pub fn current_dir() -> Result<PathBuf> {
    std::env::current_dir().cannot("read", Path::new("the current folder"))
}

/// Where installed toolchains live.
pub fn home() -> Result<PathBuf> {
    unsplit(own_folder("WARPDIFF_HOME", dirs::data_dir())?, ",:", "WARPDIFF_HOME")
}

/// Where everything that can be made again lives.
pub fn cache() -> Result<PathBuf> {
    own_folder("WARPDIFF_CACHE", dirs::cache_dir())
}

fn own_folder(variable: &str, base: Option<PathBuf>) -> Result<PathBuf> {
    match std::env::var_os(variable).filter(|value| !value.is_empty()) {
        Some(folder) => Ok(current_dir()?.join(folder)),
        None => base
            .map(|base| base.join("warpdiff"))
            .ok_or_else(|| Error::Machine(format!("there is no home folder: set {variable}"))),
    }
}

/// The list of folders in `variable`, with `first` put before them.
pub fn search_path(first: impl IntoIterator<Item = PathBuf>, variable: &str) -> Result<PathBuf> {
    let old = std::env::var_os(variable).filter(|list| !list.is_empty());
    let list =
        std::env::join_paths(first.into_iter().chain(old.iter().flat_map(std::env::split_paths)));
    list.map(PathBuf::from).cannot("set", Path::new(variable))
}

/// `path` as short as it can be written from the current folder.
pub fn shown(path: &Path) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    path.strip_prefix(here).unwrap_or(path).display().to_string()
}

/// Writes folders that the binary carries under `base`, in a folder named by their contents, unless
/// they are there and whole. Returns that folder.
pub fn unpack(folders: &[(&str, &Dir)], base: &Path) -> Result<PathBuf> {
    let mut contents = Vec::new();
    for (name, folder) in folders {
        let mut entries: Vec<&DirEntry> = folder.entries().iter().collect();
        while let Some(entry) = entries.pop() {
            entries.extend(entry.children());
            contents.extend(
                entry.as_file().map(|file| (Path::new(name).join(file.path()), file.contents())),
            );
        }
    }
    let digests: Vec<_> =
        contents.iter().map(|(path, bytes)| (path, Digest::of_bytes(bytes))).collect();
    let root = base.join(Digest::of(&digests).short());
    contents.iter().try_for_each(|(path, bytes)| keep(&root.join(path), bytes))?;
    Ok(root)
}

/// Writes a file unless it has these very contents.
pub fn keep(path: &Path, bytes: &[u8]) -> Result<()> {
    let is_whole = fs::read(path).is_ok_and(|kept| kept == bytes);
    if is_whole { Ok(()) } else { write_atomically(path, bytes) }
}
