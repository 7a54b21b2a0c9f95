//! The folder that `-o` names. Nothing in it is replaced but what an earlier run of the same command
//! wrote and nobody has changed.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::digest::Digest;
use crate::error::{Context, Error, Result};
use crate::files::{stays_inside, without_dots, write_atomically};

/// Paths within a folder, with their contents.
pub type Files = Vec<(PathBuf, Vec<u8>)>;

/// What was written, with digests. A file that is being replaced has both its old and its new one.
type Manifest = BTreeMap<PathBuf, Vec<String>>;

pub struct OutputFolder {
    path: PathBuf,
    command: &'static str,
}

pub fn refuse<T>(path: &Path, why: &str) -> Result<T> {
    Err(Error::Input(format!("{} {why}; give `-o` another folder", path.display())))
}

/// A name for source number `index` among others in one folder, which no compiler takes for a flag.
pub fn free_name(index: usize, name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    if is_taken(name) || name.starts_with('-') {
        format!("{index}_{name}")
    } else {
        name.to_owned()
    }
}

fn digest(bytes: &[u8]) -> String {
    Digest::of_bytes(bytes).to_string()
}

impl OutputFolder {
    /// Checks that `command` may write there, and writes nothing yet.
    pub fn claim(path: &Path, command: &'static str) -> Result<OutputFolder> {
        let folder = OutputFolder { path: path.to_owned(), command };
        folder.own_files().map(|_| folder)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Replaces each file in one step and in order, and then removes those that are left over.
    pub fn write(&self, files: &Files) -> Result<()> {
        let old = self.own_files()?;
        let new: Manifest =
            files.iter().map(|(name, bytes)| (without_dots(name), vec![digest(bytes)])).collect();
        let mut added =
            new.keys().filter(|name| !old.contains_key(*name)).map(|name| self.path.join(name));
        if let Some(path) = added.find(|path| path.symlink_metadata().is_ok()) {
            return refuse(&path, "is in the way");
        }
        // The list goes first, so that a run which is stopped leaves a folder that the next can use.
        let mut both = old.clone();
        for (name, digests) in &new {
            both.entry(name.clone()).or_default().extend_from_slice(digests);
        }
        self.list(&both)?;
        for (name, bytes) in files {
            write_atomically(&self.path.join(name), bytes)?;
        }
        for name in old.keys().filter(|name| !new.contains_key(*name)) {
            let path = self.path.join(name);
            fs::remove_file(&path).cannot("remove", &path)?;
            // This stops at the first folder that holds more, as the manifest's does.
            let _ = path.ancestors().skip(1).try_for_each(fs::remove_dir);
        }
        self.list(&new)
    }

    fn manifest(&self) -> PathBuf {
        self.path.join(format!(".warpdiff-{}.json", self.command))
    }

    fn list(&self, manifest: &Manifest) -> Result<()> {
        let text = serde_json::to_vec_pretty(manifest).cannot("write", &self.path)?;
        write_atomically(&self.manifest(), &text)
    }

    /// The files that are still there from the last write.
    fn own_files(&self) -> Result<Manifest> {
        let mut own = Manifest::new();
        if !self.path.exists() || self.path.read_dir().bad_input(&self.path)?.next().is_none() {
            return Ok(own);
        }
        let listed = fs::read(self.manifest())
            .ok()
            .and_then(|text| serde_json::from_slice::<Manifest>(&text).ok());
        let Some(listed) = listed.filter(|listed| listed.keys().all(|path| stays_inside(path)))
        else {
            return refuse(
                &self.path,
                &format!("is not empty, and `{}` did not write it", self.command),
            );
        };
        for (name, digests) in listed {
            let path = self.path.join(&name);
            let Ok(found) = fs::read(&path).map(|bytes| digest(&bytes)) else { continue };
            if !digests.contains(&found) {
                return refuse(&path, "has been changed since it was written");
            }
            own.insert(without_dots(&name), vec![found]);
        }
        Ok(own)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_its_own_unchanged_files_are_replaced() {
        let root = tempfile::tempdir().unwrap();
        let at = |name| root.path().join(name);
        let folder = OutputFolder::claim(root.path(), "reduce").unwrap();
        let write = |names: &[&str], text: &str| {
            let files = names.iter().map(|name| (name.into(), text.into())).collect();
            folder.write(&files).map_err(|error| error.to_string())
        };
        write(&["a", "data/deep/b"], "first").unwrap();
        fs::write(at("notes"), "mine").unwrap();
        write(&["a"], "second").unwrap();
        write(&["./a", "a"], "second").unwrap();
        write(&["a"], "second").unwrap();
        assert!(at("a").exists(), "`./a` is not a file that was left over");
        assert!(!at("data").exists() && at("notes").exists());
        assert!(OutputFolder::claim(root.path(), "repro").is_err());

        assert!(write(&["a", "notes"], "third").unwrap_err().contains("is in the way"));
        fs::write(at("a"), "first").unwrap();
        assert!(write(&["a"], "third").unwrap_err().contains("has been changed"));
    }
}
