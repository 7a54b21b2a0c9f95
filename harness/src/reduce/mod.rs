//! Shrinks a case while the same failure stays.
//!
//! `start` makes a `draft` of the case, and `calibrate` finds the `checks` that it passes. `search`
//! then tries `edits` on it. The `oracle` gives each a `trial`, many at once in a `batch`, and
//! keeps the best in the `folder`.

mod batch;
mod calibrate;
mod case_file;
mod checks;
mod draft;
mod edits;
mod folder;
mod oracle;
mod probes;
mod search;
mod start;
mod symptom;
mod trial;
mod workshop;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use draft::{File, Size};
pub use folder::claim;
pub use workshop::Probe;

use crate::error::{Error, Result};
use crate::matrix::{Engine, Suspect};
use calibrate::Calibrated;
use folder::Folder;
use oracle::{Compilers, Screen};
use workshop::Workshop;

pub const NO_PROJECTS: &str = "`reduce` cannot shrink a project that has its own build; give it the sources of one program, or a case file with `sources`";

/// What is happening, for a reporter to show.
#[derive(Debug)]
pub enum Progress<'a> {
    Note(&'a str),
    /// So many candidates in all.
    Tried(usize),
    /// The folder now holds a draft of this size.
    Saved(Size),
}

pub type Listener<'a> = &'a mut (dyn FnMut(Progress) + Send);

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum End {
    /// No edit is left that keeps the failure.
    Finished,
    OutOfTime,
    Interrupted,
}

pub struct Reduction {
    pub end: End,
    pub before: Size,
    pub after: Size,
    pub trials: usize,
    pub took: Duration,
    pub case_file: PathBuf,
    pub files: Vec<File>,
    pub is_program: bool,
    pub bad: Probe,
    pub good: Option<Probe>,
    /// How the result fails.
    pub reason: String,
}

/// Writes the result to `folder`, and each better draft on the way.
pub fn reduce(
    engine: &Engine,
    suspect: &Suspect,
    folder: &Path,
    limit: Option<Duration>,
    listener: Listener,
) -> Result<Reduction> {
    if suspect.case.project().is_some() {
        return Err(Error::Input(NO_PROJECTS.to_owned()));
    }
    let (started, folder) = (Instant::now(), Folder::claim(folder, &suspect.case)?);
    engine.in_pool(move || {
        let workshop = Workshop::new(engine)?;
        let Calibrated { draft, checks, proof, notes } = calibrate::calibrate(suspect, &workshop)?;
        notes.iter().for_each(|note| listener(Progress::Note(note)));
        let mut compilers = Compilers {
            screen: Screen { checks, workshop, is_unbatchable: false.into() },
            folder,
            listener,
            deadline: limit.map(|limit| started + limit),
            best: (draft.clone(), proof),
            trials: 0,
            confirmed: (Instant::now(), started.elapsed()),
        };
        compilers.save()?;
        let before = draft.size();
        let end = match search::search(draft, &mut compilers) {
            Ok(true) => End::Finished,
            Ok(false) => End::OutOfTime,
            Err(Error::Interrupted) => End::Interrupted,
            Err(error) => return Err(error),
        };
        let Compilers {
            screen: Screen { mut checks, .. },
            folder,
            best: (draft, proof),
            trials,
            ..
        } = compilers;
        checks.bad.setting.profile = draft.profile.clone();
        Ok(Reduction {
            end,
            before,
            after: draft.size(),
            trials,
            took: started.elapsed(),
            case_file: folder.case_file(&draft.case),
            is_program: draft.case.kernel().is_none(),
            files: draft.files,
            bad: checks.bad,
            good: checks.good,
            reason: proof.reason,
        })
    })
}
