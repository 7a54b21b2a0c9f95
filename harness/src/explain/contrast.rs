//! One difference to be explained: a build that shows it, and one that does not.

use std::cmp::Reverse;

use super::lab::{Lab, Probe, Trial};
use super::profiles::name;
use crate::error::Result;
use crate::execute::digest_of;
use crate::judge::{Evidence, held_to};
use crate::matrix::{CellResult, Document, Setting};
use crate::suite::Verdict;

/// How many times a build must give the same before that is relied on.
const RUNS: usize = 3;

#[derive(Clone)]
pub(super) struct Contrast {
    pub bad: Setting,
    /// None if every cell fails.
    pub good: Option<Setting>,
    /// The letter of the good cell's bits.
    pub good_group: Option<String>,
    /// A passing one for a difference within the tolerance.
    pub verdict: Verdict,
    /// Those that show it, with the one that `bad` is first.
    pub cells: Vec<CellResult>,
    how: String,
}

impl Contrast {
    /// One for each kind of failure and for each set of bits but the first, failures first.
    pub fn all(lab: &Lab, document: &Document) -> Vec<Contrast> {
        let cells = &document.cells;
        let differs = |cell: &&CellResult| {
            cell.verdict.is_symptom()
                || (!lab.case.noisy && cell.group.as_ref().is_some_and(|letter| letter != "A"))
        };
        // The cell that asks least of floats, on the newest release, with the flags that everyone uses.
        let mut odd: Vec<&CellResult> = cells.iter().filter(differs).collect();
        odd.sort_by_key(|cell| {
            (
                !cell.verdict.is_symptom(),
                cell.float_mode,
                Reverse(cell.toolchain),
                cell.profile != "release",
                cell.profile == "debug",
            )
        });
        let kind = |cell: &CellResult| match cell.verdict {
            verdict if verdict.is_symptom() && verdict != Verdict::Mismatch => {
                (Some(verdict), None, cell.ran)
            }
            // A cell that passes only because its baseline has the same bits belongs with that.
            _ => (None, cell.group.clone(), cell.ran),
        };
        let mut classes: Vec<Vec<CellResult>> = Vec::new();
        for cell in odd {
            match classes.iter_mut().find(|class| kind(&class[0]) == kind(cell)) {
                Some(class) => class.push(cell.clone()),
                None => classes.push(vec![cell.clone()]),
            }
        }
        let contrast = |class: Vec<CellResult>| {
            let bad = &class[0];
            let good = counterpart(bad, cells);
            if good.is_none() && !bad.verdict.is_symptom() {
                return None;
            }
            let how = match (&bad.reason, good) {
                (Some(reason), _) if !bad.verdict.is_passing() => reason.clone(),
                (_, good) => {
                    format!("differs from {} within the tolerance", name(&lab.setting_of(good?)))
                }
            };
            let good_group = good.and_then(|good| good.group.clone());
            let (bad, good, verdict) =
                (lab.setting_of(bad), good.map(|good| lab.setting_of(good)), bad.verdict);
            Some(Contrast { bad, good, good_group, verdict, how, cells: class })
        };
        classes.into_iter().filter_map(contrast).collect()
    }

    pub fn describe(&self) -> String {
        format!("{}: {}", name(&self.bad), self.how)
    }

    pub fn is_of_building(&self) -> bool {
        !self.cells[0].ran
    }

    /// The good setting, if it is of another release than the bad one.
    pub fn other_release(&self) -> Option<&Setting> {
        self.good.as_ref().filter(|good| good.release != self.bad.release)
    }

    /// Whether a probe shows this difference. None if it could not be built, run or judged.
    pub fn shows(&self, lab: &Lab, probe: impl Into<Probe>) -> Result<Option<bool>> {
        if !self.is_of_building() {
            return self.is_in(lab, &*lab.run(probe)?);
        }
        Ok(match lab.build(&probe.into())?.failure() {
            None => Some(false),
            Some(failure) => (failure.verdict == self.verdict).then_some(true),
        })
    }

    pub fn is_in(&self, lab: &Lab, trial: &Trial) -> Result<Option<bool>> {
        let Some(outputs) = trial.evidence.outputs() else {
            let is_same = trial.build.product.is_ok()
                && trial.failure().is_some_and(|failure| failure.verdict == self.verdict);
            return Ok(is_same.then_some(true));
        };
        let good =
            self.good.as_ref().map(|good| lab.run_at_least(good, lab.case.repeat)).transpose()?;
        let good = good.as_ref().map(|good| &good.evidence).filter(|good| good.outputs().is_some());
        if good
            .and_then(Evidence::outputs)
            .is_some_and(|theirs| digest_of(theirs) == digest_of(outputs))
        {
            return Ok(Some(false));
        }
        if !self.verdict.is_symptom() {
            return Ok(good.map(|_| true));
        }
        Ok(match held_to(&lab.case, good, &trial.evidence).verdict {
            verdict if verdict.is_passing() => Some(false),
            verdict => (verdict == self.verdict).then_some(true),
        })
    }

    /// Whether a setting gives the same on every run.
    pub fn is_steady(&self, lab: &Lab, setting: &Setting) -> Result<bool> {
        let trial = lab.run_at_least(setting, RUNS)?;
        let runs = &trial.evidence.runs;
        if lab.case.noisy {
            let alone = |run: &_| Trial {
                build: trial.build.clone(),
                evidence: Evidence { runs: vec![Clone::clone(run)], ..trial.evidence.clone() },
            };
            let answers: Vec<_> =
                runs.iter().map(|run| self.is_in(lab, &alone(run))).collect::<Result<_>>()?;
            return Ok(answers.array_windows().all(|[a, b]| a == b));
        }
        let results: Vec<_> = runs
            .iter()
            .map(|run| run.as_ref().map(digest_of).map_err(|failure| failure.verdict))
            .collect();
        Ok(results.array_windows().all(|[a, b]| a == b))
    }

    pub fn repeats(&self, lab: &Lab, evidence: &mut Vec<String>) -> Result<bool> {
        let mut is_steady = self.verdict != Verdict::Nondeterministic;
        for setting in [&self.bad].into_iter().chain(&self.good) {
            is_steady = is_steady && self.is_steady(lab, setting)?;
        }
        // A codegen check, say, fails a cell whose values are right.
        let is_there = is_steady && self.shows(lab, &self.bad)? != Some(false);
        let runs = lab.run(&self.bad)?.evidence.runs.len();
        evidence.extend(match (is_there, runs) {
            (false, _) => Some("it does not repeat".to_owned()),
            (true, ..=1) => None,
            (true, runs) => Some(format!("it repeats in {runs} runs of {runs}")),
        });
        Ok(is_there)
    }
}

/// The cell to hold `bad` against: one of its own release if that will do, and the plainest of those.
fn counterpart<'a>(bad: &CellResult, cells: &'a [CellResult]) -> Option<&'a CellResult> {
    let is_fit = |cell: &&CellResult| match bad.verdict.is_symptom() {
        true => cell.is_free_of(bad),
        // Of two results that both pass, the stricter or the older is the reference.
        false => {
            cell.verdict.is_passing()
                && cell.group.is_some()
                && cell.group != bad.group
                && (cell.float_mode, cell.toolchain) <= (bad.float_mode, bad.toolchain)
                && (cell.toolchain == bad.toolchain || cell.profile == bad.profile)
        }
    };
    cells.iter().filter(is_fit).min_by_key(|cell| {
        let is_same_release = cell.toolchain == bad.toolchain;
        let likeness = if is_same_release {
            (cell.float_mode != crate::value::FloatMode::Strict, cell.profile != "debug")
        } else {
            (cell.profile != bad.profile, false)
        };
        (
            cell.arch != bad.arch,
            !is_same_release,
            likeness,
            cell.variant != bad.variant,
            cell.toolchain > bad.toolchain,
            Reverse(cell.toolchain),
        )
    })
}
