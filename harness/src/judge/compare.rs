//! Holds one cell's outputs to `expect`, the snapshot and the baseline.

use std::collections::BTreeSet;

use super::baseline::Standing;
use super::noise::Noise;
use super::pair::{absent, between, missing, output};
use super::twins::{Standard, Twins};
use super::{Evidence, Finding, Judge, Judgement, Key, Proposal, Record, Reference, Stored};
use crate::execute::{Executor, Output, Outputs};
use crate::suite::{Case, Verdict};
use crate::value::{Allowance, FloatMode, Grade, Sampling, Tolerance, Value};

pub(super) struct Comparison<'a> {
    judge: &'a Judge<'a>,
    case: &'a Case,
    index: usize,
    evidence: &'a Evidence,
    outputs: &'a Outputs,
    sound: &'a [bool],
    noise: &'a Noise,
    twins: &'a Twins,
}

impl<'a> Comparison<'a> {
    pub fn new(
        judge: &'a Judge<'a>,
        index: usize,
        outputs: &'a Outputs,
        sound: &'a [bool],
        noise: &'a Noise,
        twins: &'a Twins,
    ) -> Comparison<'a> {
        Comparison {
            judge,
            case: judge.case,
            index,
            evidence: &judge.cells[index],
            outputs,
            sound,
            noise,
            twins,
        }
    }

    fn own(&self, name: &str) -> Option<Output> {
        output(self.case, self.outputs, name)
    }

    fn tolerance(&self, name: &str) -> Option<Tolerance> {
        self.case.tolerance_or_default(name, self.evidence.cell.float_mode)
    }

    fn allowance(&self, name: &str) -> Allowance<'a> {
        Allowance {
            spread: self.noise.get(name).map(|spread| (spread, Sampling::ALL)),
            ..Allowance::of(self.tolerance(name))
        }
    }

    fn tolerance_of_answer(&self, name: &str) -> Option<Tolerance> {
        self.case.tolerance_of_answer(name, self.evidence.cell.float_mode)
    }

    fn computed_by(&self, name: &str) -> Option<String> {
        self.case
            .reference
            .clone()
            .filter(|_| self.case.computed.iter().any(|output| output == name))
    }

    pub fn judge(&self) -> Judgement {
        let key = self.evidence.key();
        let candidates = self.judge.snapshot.map_or(Vec::new(), |records| records.nearest(&key));
        let worst =
            |findings: &[Finding]| findings.iter().map(|finding| finding.difference.grade).max();
        let held = candidates
            .iter()
            .map(|(from, record)| (self.against_snapshot(from, record), *from, *record));
        let held = held.min_by_key(|(findings, ..)| worst(findings));
        let (from_snapshot, from, record) = held
            .map_or((Vec::new(), None, None), |(findings, from, record)| {
                (findings, Some(from), Some(record))
            });
        // Samples, and values that hardware may change, can leave a difference to the baseline.
        let is_settled = |name: &str| {
            let is_unsure = from_snapshot.iter().any(|Finding { output, difference, .. }| {
                output == name && (difference.sampled || difference.grade == Grade::Doubtful)
            });
            self.case.expect.contains_key(name)
                || record
                    .is_some_and(|record| !is_unsure && record.get(name) != Some(&Stored::Open))
        };

        let standing = self.judge.standing(self.index, self.sound, false);
        let mut from_baseline = self.against_baseline(standing);
        let divergence = self.is_plain().then(|| from_baseline.clone());
        // Integers must agree everywhere, whatever has been recorded.
        let is_disputed = from_baseline.iter().any(|finding| finding.difference.discrete);
        from_baseline.retain(|finding| finding.difference.discrete || !is_settled(&finding.output));
        let from_answer = self.once(Standard::Expect, || self.against_expect());
        let contradicts_expect = worst(&from_answer) > Some(Grade::Tolerated);
        let contradicts_snapshot = worst(&from_snapshot) == Some(Grade::Wrong);
        let mut findings = [from_answer, from_snapshot.clone(), from_baseline].concat();
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.difference.grade));

        let is_open = self.outputs.keys().any(|name| !is_settled(name));
        let is_new = self.judge.snapshot.is_some() && from.is_none() && is_open;
        // A stand-in can show that cells disagree, but not that they are right.
        let backing = if self.judge.has_baseline(self.index, self.sound) {
            standing
        } else {
            Standing::Orphan
        };
        let (verdict, reason) = self.verdict(&findings, is_open.then_some(backing), is_new);
        let is_overruled = key.site.executor == Executor::Ptx
            && from.is_some_and(|from| from.site.executor == Executor::Gpu);
        let proposal = match verdict {
            _ if self.judge.snapshot.is_none() => Proposal::Silent,
            _ if is_disputed => Proposal::Disputed,
            _ if is_overruled && contradicts_snapshot && !contradicts_expect => Proposal::Overruled,
            _ if is_overruled => Proposal::Silent,
            _ if contradicts_expect || verdict == Verdict::Inconclusive => Proposal::Refused,
            _ => self.offer(contradicts_snapshot, from.is_some_and(|from| from.site == key.site)),
        };
        let baseline = if let Standing::HeldTo(other) = standing { Some(other) } else { None };
        Judgement { verdict, reason, findings, baseline, divergence, proposal, known_bug: None }
    }

    /// Whether the case says nothing of how this cell may differ from its baseline.
    fn is_plain(&self) -> bool {
        let outputs = self.judge.cells.iter().filter_map(Evidence::outputs).flatten();
        self.case.expect.is_empty()
            && !self.case.integers_follow_float_mode
            && self.noise.is_empty()
            && outputs.into_iter().all(|(name, _)| self.tolerance(name).is_none())
    }

    fn once(&self, standard: Standard, compare: impl FnOnce() -> Vec<Finding>) -> Vec<Finding> {
        self.twins.findings(self.index, self.evidence.cell.float_mode, standard, compare)
    }

    fn offer(&self, contradicts_snapshot: bool, is_recorded_here: bool) -> Proposal {
        let record = || {
            self.outputs.iter().map(|(name, output)| (name.clone(), Stored::of(output))).collect()
        };
        let may_drift = self.outputs.iter().any(|(name, output)| !self.is_pinned(name, output));
        Proposal::Values {
            record: self.twins.record(self.index, record),
            wanted: contradicts_snapshot || (may_drift && !is_recorded_here),
        }
    }

    /// `standing` is given if some output has nothing but the baseline to judge it.
    fn verdict(
        &self,
        findings: &[Finding],
        standing: Option<Standing>,
        is_new: bool,
    ) -> (Verdict, Option<String>) {
        let told = |grade| {
            let graded = findings.iter().filter(|finding| finding.difference.grade == grade);
            let mut seen = BTreeSet::new();
            let lines: Vec<String> = graded
                .filter(|finding| seen.insert(&finding.output))
                .take(4)
                .map(|finding| finding.describe(self.case))
                .collect();
            lines.join("\n")
        };
        let holds =
            |other| self.judge.standing(other, self.sound, false) == Standing::HeldTo(self.index);
        let is_alone = || {
            !(0..self.sound.len())
                .any(|other| self.judge.cells[other].outputs().is_some() && holds(other))
        };
        let inconclusive = |why: &str| (Verdict::Inconclusive, Some(why.to_owned()));
        match findings.first().map(|finding| finding.difference.grade) {
            Some(Grade::Wrong) => (Verdict::Mismatch, Some(told(Grade::Wrong))),
            Some(Grade::Doubtful) => inconclusive(&told(Grade::Doubtful)),
            _ if self.case.verdict.is_some_and(Verdict::is_failing) => (Verdict::Pass, None),
            _ if standing == Some(Standing::Orphan) => inconclusive(
                "an output has only the baseline to judge it, and that was not selected or gave nothing",
            ),
            _ if is_new && (!self.is_idle() || self.case.is_self_checking()) => {
                (Verdict::New, Some("has neither `expect` nor a snapshot".to_owned()))
            }
            _ if standing == Some(Standing::Root) && is_alone() => {
                inconclusive("no other cell gave anything to compare with")
            }
            _ if self.is_idle() && !self.case.is_self_checking() => inconclusive(
                "the launches changed no buffer and printed nothing; if they only assert, write `verdict = \"pass\"`",
            ),
            Some(Grade::Tolerated) => (Verdict::WithinTolerance, Some(told(Grade::Tolerated))),
            None => (Verdict::Pass, None),
        }
    }

    /// Whether every output is an input as it was given, which no answer says that it should be.
    fn is_idle(&self) -> bool {
        self.outputs.iter().all(|(name, output)| {
            let is_same = |input| matches!(&*output.value, Value::Array(array) if array == input);
            !self.case.expect.contains_key(name) && self.case.input(name).is_some_and(is_same)
        })
    }

    /// Whether `expect` leaves the output no room to drift, so that a snapshot would add nothing.
    fn is_pinned(&self, name: &str, output: &Output) -> bool {
        let is_exact = self.tolerance_of_answer(name) == Some(Tolerance::EXACT);
        self.case.expect.contains_key(name)
            && (is_exact || !output.value.may_hold_floats() || self.case.noisy)
    }

    fn against_expect(&self) -> Vec<Finding> {
        let differing = self.case.expect.iter().filter_map(|(name, want)| {
            let tolerance = self.tolerance_of_answer(name);
            let difference = match self.own(name) {
                Some(got) => got.value.compare(
                    want,
                    &Allowance {
                        inexact: &|index| got.is_inexact(index),
                        ..Allowance::of(tolerance)
                    },
                )?,
                None => missing(None, Some(want.shape())),
            };
            Some(Finding {
                output: name.clone(),
                against: self.computed_by(name).map_or(Reference::Expect, Reference::Computed),
                difference,
            })
        });
        differing.collect()
    }

    fn against_snapshot(&self, from: &Key, record: &Record) -> Vec<Finding> {
        let key = self.evidence.key();
        let is_bit_for_bit = from.site == key.site && !self.case.noisy;
        let against = Reference::Snapshot((*from != key).then(|| from.describe_beside(&key)));
        let names: BTreeSet<&String> = self.outputs.keys().chain(record.keys()).collect();
        let differing = names.into_iter().filter_map(|name| {
            let fallback = || absent(self.case, name).map(|output| Stored::of(&output));
            let mut difference = match (self.own(name), record.get(name).cloned().or_else(fallback))
            {
                (Some(got), Some(stored)) if is_bit_for_bit => {
                    stored.compare(&got, &Allowance::EXACT)?
                }
                // `expect` judges it here, and a record of the case's older shape gives no distance.
                (Some(got), stored)
                    if !is_bit_for_bit
                        && self.case.expect.contains_key(name)
                        && stored.as_ref().is_none_or(|it| it.shape() != got.value.shape()) =>
                {
                    return None;
                }
                (Some(got), Some(stored)) => {
                    let inexact = |index| got.is_inexact(index);
                    stored
                        .compare(&got, &Allowance { inexact: &inexact, ..self.allowance(name) })?
                }
                (got, stored) => {
                    missing(got.map(|got| got.value.shape()), stored.map(|stored| stored.shape()))
                }
            };
            // Two values can each be within the tolerance of `expect` and not of each other.
            if !is_bit_for_bit && self.case.expect.contains_key(name) {
                difference.grade = Grade::Tolerated;
            }
            Some(Finding { output: name.clone(), against: against.clone(), difference })
        });
        differing.collect()
    }

    /// The differences from the baseline in outputs that have no `expect`.
    fn against_baseline(&self, standing: Standing) -> Vec<Finding> {
        let mode = self.evidence.cell.float_mode;
        let follows = self.case.integers_follow_float_mode;
        let is_other_mode = matches!(standing, Standing::HeldTo(other) if self.judge.cells[other].cell.float_mode != mode);
        let mut findings = self.against_cell(standing, follows && is_other_mode);
        if follows && is_other_mode {
            // Integers then answer only to cells of the same float mode.
            let peers = self.against_cell(self.judge.standing(self.index, self.sound, true), false);
            findings.extend(peers.into_iter().filter(|finding| finding.difference.discrete));
        }
        // Contraction may differ from one level to the next, so a person can accept these.
        for finding in findings.iter_mut().filter(|_| follows) {
            finding.difference.discrete &= mode == FloatMode::Strict;
        }
        findings
    }

    fn against_cell(&self, standing: Standing, only_floats: bool) -> Vec<Finding> {
        let Standing::HeldTo(index) = standing else { return Vec::new() };
        let other = &self.judge.cells[index];
        let theirs = other.outputs().expect("a sound cell has outputs");
        let against = Reference::Baseline(other.key().describe_beside(&self.evidence.key()));
        let allowance = |name: &str| Allowance { only_floats, ..self.allowance(name) };
        let mut findings = self.once(Standard::Cell { index, only_floats }, || {
            between(self.case, self.outputs, theirs, against.clone(), allowance)
        });
        findings.iter_mut().for_each(|finding| finding.against = against.clone());
        findings.retain(|finding| !self.case.expect.contains_key(&finding.output));
        findings
    }
}
