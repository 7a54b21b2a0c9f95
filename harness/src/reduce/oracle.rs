//! Answers the search with real compilers, and saves each draft that it confirms.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rayon::prelude::*;

use super::checks::{Checks, Proof};
use super::draft::Draft;
use super::edits::{Phase, Sight};
use super::folder::Folder;
use super::search::Oracle;
use super::trial::{Depth, Trial};
use super::workshop::Workshop;
use super::{Listener, Progress, batch};
use crate::error::Result;
use crate::value::Place;

/// About as much source as takes the compilers twice as long as the headers do.
const BATCH_BYTES: usize = 40_000;
const MOST_MEMBERS: usize = 96;
/// The search works this many times as long as a confirmation takes before it asks for the next.
const WORK_PER_CONFIRMATION: u32 = 5;

pub struct Compilers<'a> {
    pub screen: Screen<'a>,
    pub folder: Folder,
    pub listener: Listener<'a>,
    pub deadline: Option<Instant>,
    /// The last draft that was confirmed.
    pub best: (Draft, Proof),
    pub trials: usize,
    /// When the last confirmation ended, and how long it took.
    pub confirmed: (Instant, Duration),
}

pub struct Screen<'a> {
    pub checks: Checks,
    pub workshop: Workshop<'a>,
    /// Whether the source has been seen to lose its failure, or not to compile, in a batch.
    pub is_unbatchable: AtomicBool,
}

impl Compilers<'_> {
    pub fn save(&mut self) -> Result<()> {
        self.folder.write(&self.best.0, &self.best.1)?;
        (self.listener)(Progress::Saved(self.best.0.size()));
        Ok(())
    }
}

impl Oracle for Compilers<'_> {
    fn width(&self, draft: &Draft, phase: Phase) -> usize {
        let bytes: usize = draft.files.iter().map(|file| file.text.len()).sum();
        match phase {
            Phase::Source if self.screen.takes_batches(draft) => {
                lanes() * (BATCH_BYTES / bytes.max(1)).clamp(2, MOST_MEMBERS)
            }
            _ => rayon::current_num_threads(),
        }
    }

    fn screen(&mut self, base: &Draft, candidates: &[Draft]) -> Result<Vec<bool>> {
        self.screen.workshop.engine.check_interrupt()?;
        self.screen.workshop.tidy()?;
        let verdicts = self.screen.all(base, candidates)?;
        self.trials += candidates.len();
        (self.listener)(Progress::Tried(self.trials));
        Ok(verdicts)
    }

    fn confirm(&mut self, draft: &Draft) -> Result<bool> {
        let started = Instant::now();
        let trial =
            Trial::new(&self.screen.checks, &self.screen.workshop, &[draft], Depth::Confirm)?;
        trial.build_all()?;
        let proof = trial.examine(0)?;
        self.confirmed = (Instant::now(), started.elapsed());
        let Ok(proof) = proof else { return Ok(false) };
        self.best = (draft.clone(), proof);
        // What kept it out of batches may have gone.
        *self.screen.is_unbatchable.get_mut() = false;
        self.save().map(|()| true)
    }

    fn wants_to_confirm(&self) -> bool {
        self.confirmed.0.elapsed() > WORK_PER_CONFIRMATION * self.confirmed.1
    }

    fn is_out_of_time(&self) -> bool {
        self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    fn sight(&self, draft: &Draft) -> Sight<'_> {
        let (best, proof) = &self.best;
        let wrong = proof.wrong.iter().find_map(|(name, place)| match place {
            Place::Index(index) if Arc::ptr_eq(&best.case, &draft.case) => Some((&**name, *index)),
            _ => None,
        });
        Sight { bounds: self.screen.checks.sees_bounds(), wrong }
    }
}

/// How many batches are built at once. Each keeps two compilers busy.
fn lanes() -> usize {
    rayon::current_num_threads().div_ceil(2)
}

impl Screen<'_> {
    /// A compiler that crashes or hangs takes a whole batch with it, and says nothing of who did it.
    fn takes_batches(&self, base: &Draft) -> bool {
        !self.checks.fails_to_build()
            && !self.is_unbatchable.load(Ordering::Relaxed)
            && batch::admits(base, base)
    }

    fn all(&self, base: &Draft, candidates: &[Draft]) -> Result<Vec<bool>> {
        let (batched, single): (Vec<_>, Vec<_>) = (candidates.iter().enumerate())
            .partition(|(_, draft)| self.takes_batches(base) && batch::admits(base, draft));
        let groups = batched.chunks(batched.len().div_ceil(lanes()).max(1)).chain(single.chunks(1));
        let groups: Vec<_> = groups.collect();
        let passed = groups.into_par_iter().with_max_len(1).map(|group| self.group(base, group));
        let passed = passed.collect::<Result<Vec<_>>>()?.concat();
        Ok((0..candidates.len()).map(|index| passed.contains(&index)).collect())
    }

    /// The numbers of the candidates that pass.
    fn group(&self, base: &Draft, group: &[(usize, &Draft)]) -> Result<Vec<usize>> {
        if group.len() < 2 || !self.takes_batches(base) {
            let alone = |&(number, draft): &(usize, &Draft)| {
                let trial = self.trial(&[draft])?;
                // With cores to spare, there is no call to wait for each build in turn.
                if !self.checks.fails_to_build() {
                    trial.build_all()?;
                }
                Ok(trial.examine(0)?.is_ok().then_some(number))
            };
            return group.par_iter().map(alone).filter_map(Result::transpose).collect();
        }
        // `base` is known to fail, so it shows whether a batch can be believed.
        let members: Vec<&Draft> = [base].into_iter().chain(group.iter().map(|at| at.1)).collect();
        let trial = self.trial(&members)?;
        let failures = trial.build_all()?;
        let logs: Vec<&str> = failures.iter().map(|failure| failure.message.as_str()).collect();
        let blamed = batch::blame(&logs.join("\n"));
        let is_sound = match (failures.is_empty(), blamed.is_empty()) {
            (true, _) => trial.examine(0)?.is_ok(),
            (false, true) => self.trial(&[base, base])?.build_all()?.is_empty(),
            (false, false) => !blamed.contains(&0),
        };
        if !is_sound {
            self.is_unbatchable.store(true, Ordering::Relaxed);
            self.group(base, group)
        } else if failures.is_empty() {
            let examine = |(at, &(number, _)): (usize, &(usize, &Draft))| {
                Ok(trial.examine(at + 1)?.is_ok().then_some(number))
            };
            group.par_iter().enumerate().map(examine).filter_map(Result::transpose).collect()
        } else if blamed.is_empty() {
            let (left, right) = group.split_at(group.len() / 2);
            Ok([self.group(base, left)?, self.group(base, right)?].concat())
        } else {
            let innocent = (1..).zip(group).filter(|(member, _)| !blamed.contains(member));
            self.group(base, &innocent.map(|(_, candidate)| *candidate).collect::<Vec<_>>())
        }
    }

    fn trial(&self, members: &[&Draft]) -> Result<Trial<'_>> {
        Trial::new(&self.checks, &self.workshop, members, Depth::Screen)
    }
}
