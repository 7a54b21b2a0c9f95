//! Gives each cell of a case its verdict. Everything here is pure.

mod baseline;
mod compare;
mod finding;
mod noise;
mod pair;
mod records;
mod twins;
mod single;

use std::sync::Arc;

pub use finding::{Finding, Reference};
pub use pair::{between_groups, output};
pub use records::{Key, Record, Records, Site, Stored};
pub use single::held_to;

use crate::build::Failure;
use crate::execute::{Executor, Outcome, Outputs};
use crate::plan::{Baseline, Cell};
use crate::suite::{Case, KnownBug, Release, Stage, Verdict};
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

    fn apply_expected_verdict(&self, evidence: &Evidence, plain: Judgement) -> Judgement {
        let Some(expected) = self.case.verdict.filter(|verdict| verdict.is_failing()) else {
            return plain;
        };
        let comes_from_building =
            matches!(expected, Verdict::CompileError | Verdict::CompilerCrash);
        // A compiler that hangs, or code that does not load, is not the kernel's time-out or fault.
        let was_launched = evidence
            .runs
            .first()
            .is_some_and(|run| !matches!(run, Err(Failure { stage: Some(_), .. })));
        match plain.verdict {
            verdict if verdict == expected && (comes_from_building || was_launched) => {
                Judgement::new(Verdict::Pass, Some(format!("`{expected}`, as the case expects")))
            }
            Verdict::Built if !comes_from_building => plain,
            Verdict::Skipped | Verdict::Inconclusive => plain,
            verdict if verdict.is_symptom() => Judgement { proposal: Proposal::Refused, ..plain },
            _ => Judgement::new(
                Verdict::Mismatch,
                Some(format!("the case expects `{expected}`, which did not happen")),
            ),
        }
    }

    /// The known bugs that could show in this cell.
    fn known_bugs<'a>(&'a self, evidence: &'a Evidence) -> impl Iterator<Item = &'a KnownBug> {
        let Evidence { cell, site, .. } = evidence;
        self.case.known_bugs.iter().filter(move |bug| {
            let is_after_ptx = matches!(bug.stage, Stage::Ptxas | Stage::Nvlink);
            let while_building =
                matches!(bug.symptom, Verdict::CompileError | Verdict::CompilerCrash);
            let could_show = match site.executor {
                Executor::Gpu => true,
                Executor::Ptx => while_building || !is_after_ptx,
                Executor::None => while_building,
            };
            let release = if is_after_ptx { evidence.assembler } else { cell.release };
            let is_hang = bug.symptom == Verdict::Timeout && evidence.build.is_err();
            let was_assembled = !(cell.jit && is_after_ptx) || site.executor == Executor::Gpu;
            (could_show || is_hang)
                && was_assembled
                && bug.covers(release, &cell.profile, cell.level, cell.arch)
        })
    }

    fn apply_known_bugs(
        &self,
        evidence: &Evidence,
        plain: Judgement,
        stage: Option<Stage>,
    ) -> Judgement {
        let reason = plain.reason.as_deref().unwrap_or_default();
        let link =
            |bug: &KnownBug| bug.link.as_ref().map(|link| format!(": {link}")).unwrap_or_default();
        let excuses = |bug: &&KnownBug| {
            bug.symptom == plain.verdict
                && stage.is_none_or(|stage| stage == bug.stage)
                && bug.matches.as_ref().is_none_or(|pattern| pattern.0.is_match(reason))
        };
        if let Some(bug) = self.known_bugs(evidence).find(excuses) {
            let reason = Some(format!("{reason}\nknown {} bug{}", bug.stage, link(bug)));
            return Judgement {
                verdict: Verdict::KnownBug,
                known_bug: Some(BugLink {
                    stage: bug.stage,
                    symptom: bug.symptom,
                    link: bug.link.clone(),
                }),
                reason,
                proposal: Proposal::Refused,
                ..plain
            };
        }
        // A race that stays away for one run has not been fixed.
        let absent = self.known_bugs(evidence).find(|bug| bug.symptom != Verdict::Nondeterministic);
        match absent.filter(|_| plain.verdict.is_passing() || plain.verdict == Verdict::New) {
            Some(bug) => {
                let reason = format!(
                    "the known `{}` did not happen; narrow its `known_bug`{}",
                    bug.symptom,
                    link(bug)
                );
                Judgement {
                    verdict: Verdict::Fixed,
                    reason: Some(reason),
                    proposal: Proposal::Refused,
                    ..plain
                }
            }
            None => plain,
        }
    }
}

#[cfg(test)]
mod tests;
