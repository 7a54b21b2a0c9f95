//! What earlier runs built, one file for each step.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Blob;
use super::depends::{Dependencies, Disk};
use super::trim::Allowance;
use crate::digest::Digest;
use crate::error::Result;
use crate::files;

/// What a step that succeeded made and said.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Made {
    pub bytes: Blob,
    pub log: String,
    /// The processor time that it took.
    pub seconds: f64,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    dependencies: Dependencies,
    state: Digest,
    made: Made,
}

pub(super) struct Cache {
    allowance: Allowance,
    pub disk: Disk,
}

impl Cache {
    pub fn open() -> Result<Cache> {
        Ok(Cache { allowance: Allowance::read()?, disk: Disk::new(crate::generate::folder()?) })
    }

    fn path(&self, key: Digest) -> PathBuf {
        let name = key.to_string();
        self.allowance.folder.join(&name[..2]).join(&name[2..])
    }

    /// An entry that is damaged, or whose headers have changed, is no entry.
    pub fn get(&self, key: Digest) -> Option<Made> {
        let path = self.path(key);
        let file = std::fs::read(&path).ok()?;
        Allowance::touch(&path);
        let (checksum, body) = file.split_at_checked(blake3::OUT_LEN)?;
        let intact = Digest::of_bytes(body).as_bytes() == checksum;
        let entry: Entry = ciborium::from_reader(intact.then_some(body)?).ok()?;
        (self.disk.state(&entry.dependencies)? == entry.state).then_some(entry.made)
    }

    pub fn put(&self, key: Digest, dependencies: Dependencies, made: &Made) -> Result<()> {
        let Some(state) = self.disk.state(&dependencies) else { return Ok(()) };
        let mut body = Vec::new();
        let entry = Entry { dependencies, state, made: made.clone() };
        ciborium::into_writer(&entry, &mut body).expect("paths come from UTF-8 text");
        files::write_atomically(
            &self.path(key),
            &[Digest::of_bytes(&body).as_bytes(), &body].concat(),
        )?;
        self.allowance.charge(key, body.len());
        Ok(())
    }
}
