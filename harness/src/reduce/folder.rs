//! The folder that holds the best draft so far.

use std::path::{Path, PathBuf};

use super::case_file;
use super::checks::Proof;
use super::draft::Draft;
use crate::error::Result;
use crate::output::{OutputFolder, refuse};
use crate::suite::Case;

pub struct Folder(OutputFolder);

/// Checks that `path` can take a result.
pub fn claim(path: &Path) -> Result<OutputFolder> {
    OutputFolder::claim(path, "reduce")
}

impl Folder {
    /// Refuses a folder in which a result would replace the case that it came from.
    pub fn claim(path: &Path, original: &Case) -> Result<Folder> {
        let output = claim(path)?;
        let real = |path: &Path| path.canonicalize().ok();
        let sources = original.sources.iter().map(|source| original.folder.join(source));
        let mut places = sources.chain([original.folder.clone()]).filter_map(|place| real(&place));
        if real(path).is_some_and(|folder| places.any(|place| place.starts_with(&folder))) {
            return refuse(path, "holds the case itself");
        }
        Ok(Folder(output))
    }

    pub fn case_file(&self, case: &Case) -> PathBuf {
        self.0.path().join(case.file_name())
    }

    /// The case file goes last, so that it never names a file that is not there yet.
    pub fn write(&self, draft: &Draft, proof: &Proof) -> Result<()> {
        let (text, beside) = case_file::write(draft, proof);
        let sources = draft
            .files
            .iter()
            .map(|file| (PathBuf::from(&file.name), file.text.as_bytes().to_vec()));
        let case = (draft.case.file_name(), text.into_bytes());
        self.0.write(&sources.chain(beside).chain([case]).collect())
    }
}
