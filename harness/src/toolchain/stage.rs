//! Folders in which toolchains are put together or taken apart, out of sight.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::install::folder;
use crate::error::{Context, Result};
use crate::files::{self, Lock};

/// Locked by the process that a stage belongs to.
const OWNER: &str = "owner";

/// It goes when dropped or, if its process is killed, at the next [`sweep`].
pub(super) struct Stage {
    folder: TempDir,
    _owner: File,
}

impl Stage {
    pub fn new() -> Result<Stage> {
        // No sweep may come between the folder and its lock.
        let _lock = files::lock_folder(&staging()?)?;
        let stages = staging()?.join("stages");
        let create = || {
            fs::create_dir_all(&stages)?;
            let folder = tempfile::tempdir_in(&stages)?;
            let owner = File::create(folder.path().join(OWNER))?;
            owner.lock().map(|()| Stage { folder, _owner: owner })
        };
        create().cannot("create a folder in", &stages)
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

fn staging() -> Result<PathBuf> {
    Ok(folder()?.join(".staging"))
}

/// Waits for any other install that goes by `name`.
pub(super) fn take_turn(name: &str) -> Result<Lock> {
    files::lock_folder(&staging()?.join(name))
}

/// Removes the stages of processes that were killed. One that a client's child still writes to may
/// stay for the next sweep.
pub(super) fn sweep() -> Result<()> {
    let _lock = files::lock_folder(&staging()?)?;
    let mut walk =
        walkdir::WalkDir::new(staging()?).min_depth(2).max_depth(2).into_iter().flatten();
    while let Some(stage) = walk.find(|entry| entry.file_type().is_dir()) {
        // On a full disk there may be no room to create the file, so a missing one means no owner.
        let owner = File::options().write(true).open(stage.path().join(OWNER));
        if !owner.is_ok_and(|owner| owner.try_lock().is_err()) {
            let _ = fs::remove_dir_all(stage.path());
        }
    }
    Ok(())
}
