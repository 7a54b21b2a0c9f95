//! Gives each cell of a case its verdict. Everything here is pure.

mod baseline;
mod compare;
mod declared;
mod finding;
mod noise;
mod pair;
mod records;
mod single;
mod twins;

use std::sync::Arc;

pub use finding::{Finding, Reference};
pub use pair::{between_groups, output};
pub use records::{Key, Record, Records, Site, Stored};
pub use single::held_to;

use crate::build::Failure;
use crate::execute::{Outcome, Outputs};
use crate::plan::{Baseline, Cell};
use crate::suite::{Case, Release, Stage, Verdict};
use compare::Comparison;

/// All that is known of one cell.
#[derive(Debug, Clone)]
pub struct Evidence {
    pub cell: Cell,
    pub site: Site,
    /// The model of the GPU that it was given to.
    pub gpu: Option<String>,
    /// The release whose ptxas made the machine code: the driver's, for a `jit` cell.
    pub assembler: Release,
    pub build: Result<(), Failure>,
    /// A codegen check that it fails, or that could not be made.
    pub flaw: Option<Failure>,
    /// None if it was only built, and several if it was run again.
    pub runs: Vec<Outcome>,
}

#[derive(Debug, Clone)]
pub struct Judgement {
    pub verdict: Verdict,
    /// Why, for every verdict but a plain pass.
    pub reason: Option<String>,
    pub findings: Vec<Finding>,
    /// The index of the cell that this one was held to.
    pub baseline: Option<usize>,
    /// How it differs from that cell, if the default tolerance alone graded all its outputs.
    pub divergence: Option<Vec<Finding>>,
    pub proposal: Proposal,
    /// The entry that excuses it.
    pub known_bug: Option<BugLink>,
}

#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct BugLink {
    pub stage: Stage,
    pub symptom: Verdict,
    pub link: Option<String>,
}

/// What a cell means for the snapshot.
#[derive(Debug, Clone)]
pub enum Proposal {
    /// Nothing: it did not run, or its executor may not record here.
    Silent,
    /// Its values may be recorded. `wanted` is whether the snapshot lacks or contradicts them.
    Values { record: Arc<Record>, wanted: bool },
    /// Its values contradict a GPU's, which only a GPU may replace.
    Overruled,
    /// Its values must not be recorded.
    Refused,
    /// Integers disagree and nothing says which are right, so no cell's values may be recorded.
    Disputed,
}

pub struct Judge<'a> {
    pub case: &'a Case,
    /// None outside a suite.
    pub snapshot: Option<&'a Records>,
    pub baseline: &'a Baseline,
    pub cells: &'a [Evidence],
}

impl Evidence {
    /// A cell that built and has not run.
    pub fn new(cell: &Cell, site: Site) -> Evidence {
        Evidence {
            cell: cell.clone(),
            site,
            gpu: None,
            assembler: cell.release,
            build: Ok(()),
            flaw: None,
            runs: Vec::new(),
        }
    }

    /// The outputs of its first run.
    pub fn outputs(&self) -> Option<&Outputs> {
        self.runs.first()?.as_ref().ok()
    }

    pub fn key(&self) -> Key {
        Key {
            site: self.site,
            release: self.cell.release,
            variant: self.cell.variant.clone(),
            profile: self.cell.profile.clone(),
        }
    }
}

impl Judgement {
    fn new(verdict: Verdict, reason: Option<String>) -> Judgement {
        let proposal = if verdict.is_failing() { Proposal::Refused } else { Proposal::Silent };
        Judgement {
            verdict,
            reason,
            findings: Vec::new(),
            baseline: None,
            divergence: None,
            proposal,
            known_bug: None,
        }
    }
}

/// A failed codegen check fails a cell that nothing else does, and one that was not made stops a pass.
fn apply_flaw(evidence: &Evidence, plain: Judgement) -> Judgement {
    let overrules = |flaw: &&Failure| {
        if flaw.verdict.is_failing() {
            !plain.verdict.is_symptom()
        } else {
            plain.verdict.is_passing()
        }
    };
    match evidence.flaw.as_ref().filter(overrules) {
        Some(flaw) => Judgement {
            verdict: flaw.verdict,
            reason: Some(flaw.message.clone()),
            known_bug: None,
            ..plain
        },
        None => plain,
    }
}

impl Judge<'_> {
    pub fn judge(&self) -> Vec<Judgement> {
        let noise = self.noise();
        let instabilities: Vec<_> =
            self.cells.iter().map(|evidence| self.instability(evidence, &noise)).collect();
        let is_sound = |index: usize| {
            let evidence = &self.cells[index];
            let is_known_wrong =
                self.known_bugs(evidence).any(|bug| bug.symptom == Verdict::Mismatch);
            evidence.outputs().is_some() && instabilities[index].is_none() && !is_known_wrong
        };
        let sound: Vec<bool> = (0..self.cells.len()).map(is_sound).collect();
        let twins = twins::Twins::of(self.cells);
        let judge = |(index, instability): (usize, Option<Judgement>)| {
            let evidence = &self.cells[index];
            let failure = evidence
                .build
                .as_ref()
                .err()
                .or(evidence.runs.first().and_then(|run| run.as_ref().err()));
            let plain = match (instability, failure, evidence.outputs()) {
                (Some(judgement), ..) => judgement,
                (_, Some(failure), _) => {
                    Judgement::new(failure.verdict, Some(failure.message.clone()))
                }
                (_, _, Some(outputs)) => {
                    Comparison::new(self, index, outputs, &sound, &noise, &twins).judge()
                }
                (_, _, None) => Judgement::new(Verdict::Built, None),
            };
            let judgement = self.apply_expected_verdict(evidence, plain);
            // Last, since nothing excuses code that has stopped testing what it should.
            apply_flaw(
                evidence,
                self.apply_known_bugs(
                    evidence,
                    judgement,
                    failure.and_then(|failure| failure.stage),
                ),
            )
        };
        instabilities.iter().cloned().enumerate().map(judge).collect()
    }

    /// The verdict for a cell whose runs disagree.
    fn instability(&self, evidence: &Evidence, noise: &noise::Noise) -> Option<Judgement> {
        let (first, others) = evidence.runs.split_first()?;
        let tell = |run: &Outcome| {
            run.as_ref()
                .map_or_else(|failure| failure.message.clone(), |_| "it finished".to_owned())
        };
        others.iter().find_map(|other| match (first, other) {
            (Ok(first), Ok(other)) => {
                let findings = pair::between_runs(self.case, &evidence.cell, noise, other, first);
                let reason = findings.first()?.describe(self.case);
                Some(Judgement {
                    findings,
                    ..Judgement::new(Verdict::Nondeterministic, Some(reason))
                })
            }
            // The machine could not run it again, which says nothing of the code.
            (_, Err(other)) if other.verdict == Verdict::Skipped => None,
            (Err(first), Err(other)) if first.verdict == other.verdict => None,
            _ => {
                let reason = format!("on one run {}\non another {}", tell(first), tell(other));
                Some(Judgement::new(Verdict::Nondeterministic, Some(reason)))
            }
        })
    }
}

#[cfg(test)]
mod tests;
