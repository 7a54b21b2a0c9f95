//! Holds one cell's outputs to `expect`, the snapshot and the baseline.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::baseline::Standing;
use super::{Evidence, Finding, Judge, Judgement, Key, Proposal, Record, Reference, Stored};
use crate::execute::{Executor, Output, Outputs};
use crate::plan::Cell;
use crate::suite::{Case, STDOUT, Verdict};
use crate::value::{Allowance, Difference, FloatMode, Grade, Tolerance, Value};

/// An output that a run does not have: an input that it left alone, or nothing printed.
fn absent(case: &Case, name: &str) -> Option<Output> {
    let input = case.input(name).map(|input| Value::Array(input.clone()));
    input.or((name == STDOUT).then(|| Value::Text(String::new()))).map(Output::new)
}

fn output(case: &Case, outputs: &Outputs, name: &str) -> Option<Output> {
    outputs.get(name).cloned().or_else(|| absent(case, name))
}

fn missing(got: Option<String>, want: Option<String>) -> Difference {
    Difference::of_whole(got.unwrap_or("nothing".to_owned()), want.unwrap_or("nothing".to_owned()))
}

/// Compares two outputs, either of which may be missing or inexact.
fn compare(
    got: Option<Output>,
    want: Option<Output>,
    tolerance: Option<Tolerance>,
) -> Option<Difference> {
    match (got, want) {
        (Some(got), Some(want))
            if got.digest == want.digest && got.value.shape() == want.value.shape() =>
        {
            None
        }
        (Some(got), Some(want)) => {
            let inexact = |index| got.is_inexact(index) || want.is_inexact(index);
            got.value.compare(&want.value, &Allowance { tolerance, inexact: &inexact })
        }
        (None, None) => None,
        (got, want) => {
            Some(missing(got.map(|got| got.value.shape()), want.map(|want| want.value.shape())))
        }
    }
}

/// Every difference between two runs' outputs.
fn between(
    case: &Case,
    got: &Outputs,
    want: &Outputs,
    against: Reference,
    tolerance: impl Fn(&str) -> Option<Tolerance>,
) -> Vec<Finding> {
    let names: BTreeSet<&String> = got.keys().chain(want.keys()).collect();
    let differing = names.into_iter().filter_map(|name| {
        let difference =
            compare(output(case, got, name), output(case, want, name), tolerance(name))?;
        Some(Finding { output: name.clone(), against: against.clone(), difference })
    });
    differing.collect()
}

/// How two runs of one cell differ by more than they may.
pub(super) fn between_runs(
    case: &Case,
    cell: &Cell,
    got: &Outputs,
    want: &Outputs,
) -> Vec<Finding> {
    let tolerance = |name: &str| {
        if case.noisy { case.tolerance(name, cell.float_mode) } else { Some(Tolerance::EXACT) }
    };
    let mut findings = between(case, got, want, Reference::AnotherRun, tolerance);
    findings.retain(|finding| finding.difference.grade == Grade::Wrong);
    findings
}

/// How far the outputs of one group of cells are from those of the group called `name`.
pub fn between_groups(case: &Case, got: &Outputs, want: &Outputs, name: String) -> Vec<Finding> {
    between(case, got, want, Reference::Group(name), |_| None)
}

pub(super) struct Comparison<'a> {
    judge: &'a Judge<'a>,
    case: &'a Case,
    index: usize,
    evidence: &'a Evidence,
    outputs: &'a Outputs,
    sound: &'a [bool],
}

impl<'a> Comparison<'a> {
    pub fn new(
        judge: &'a Judge<'a>,
        index: usize,
        outputs: &'a Outputs,
        sound: &'a [bool],
    ) -> Comparison<'a> {
        Comparison { judge, case: judge.case, index, evidence: &judge.cells[index], outputs, sound }
    }

    fn own(&self, name: &str) -> Option<Output> {
        output(self.case, self.outputs, name)
    }

    fn tolerance(&self, name: &str) -> Option<Tolerance> {
        self.case.tolerance(name, self.evidence.cell.float_mode)
    }

    /// An answer that is written out is exact unless the case says otherwise. One that is computed on
    /// the CPU cannot be expected to be.
    fn tolerance_of_answer(&self, name: &str) -> Option<Tolerance> {
        self.tolerance(name).or(self.computed_by(name).is_none().then_some(Tolerance::EXACT))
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
        let is_recorded_here = held.as_ref().is_some_and(|(_, from, _)| from.site == key.site);
        // A digest and samples can prove a value the same, but not that all of it is close.
        let is_settled = |name: &str| {
            let stored = held.as_ref().map(|(_, _, record)| record.get(name));
            let is_partly_seen = |stored: &Stored| {
                stored.is_sampled() && self.own(name).is_some_and(|own| !stored.is_of(&own))
            };
            self.case.expect.contains_key(name)
                || stored.is_some_and(|stored| !stored.is_some_and(is_partly_seen))
        };

        let standing = self.judge.standing(self.index, self.sound, false);
        let from_baseline = self.against_baseline(standing);
        let is_disputed = from_baseline.iter().any(|finding| finding.difference.discrete);
        let mut findings = self.against_expect();
        let contradicts_expect = worst(&findings) > Some(Grade::Tolerated);
        let contradicts_snapshot =
            held.as_ref().is_some_and(|(findings, ..)| worst(findings) == Some(Grade::Wrong));
        findings.extend(held.iter().flat_map(|(findings, ..)| findings.clone()));
        findings.extend(from_baseline.into_iter().filter(|finding| !is_settled(&finding.output)));
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.difference.grade));

        let is_open = self.outputs.keys().any(|name| !is_settled(name));
        let is_new = self.judge.snapshot.is_some() && held.is_none() && is_open;
        let (verdict, reason) = self.verdict(&findings, is_open.then_some(standing), is_new);
        let is_overruled = key.site.executor == Executor::Ptx
            && held.as_ref().is_some_and(|(_, from, _)| from.site.executor == Executor::Gpu);
        let proposal = match verdict {
            _ if is_disputed => Proposal::Disputed,
            _ if is_overruled || self.judge.snapshot.is_none() => Proposal::Silent,
            _ if contradicts_expect || verdict == Verdict::Inconclusive => Proposal::Refused,
            _ => {
                let record = self
                    .outputs
                    .iter()
                    .map(|(name, output)| (name.clone(), Stored::of(output)))
                    .collect();
                let wanted = contradicts_snapshot
                    || (!is_recorded_here
                        && self.outputs.iter().any(|(name, output)| !self.is_pinned(name, output)));
                Proposal::Values { record: Arc::new(record), wanted }
            }
        };
        let baseline = if let Standing::HeldTo(other) = standing { Some(other) } else { None };
        Judgement { verdict, reason, findings, baseline, proposal, known_bug: None }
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
            Some(Grade::Doubtful) => inconclusive(&format!(
                "{}\nhardware may compute this differently",
                told(Grade::Doubtful)
            )),
            _ if self.case.verdict.is_some_and(Verdict::is_failing) => (Verdict::Pass, None),
            _ if standing == Some(Standing::Orphan) => {
                inconclusive("its baseline gave nothing to compare with")
            }
            _ if is_new => (Verdict::New, Some("has neither `expect` nor a snapshot".to_owned())),
            _ if standing == Some(Standing::Root) && is_alone() => {
                inconclusive("no other cell gave anything to compare with")
            }
            _ if self.outputs.is_empty() && self.case.verdict.is_none() => inconclusive(
                "the launches changed no buffer and printed nothing; if they only assert, write `verdict = \"pass\"`",
            ),
            Some(Grade::Tolerated) => (Verdict::WithinTolerance, Some(told(Grade::Tolerated))),
            None => (Verdict::Pass, None),
        }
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
                    &Allowance { tolerance, inexact: &|index| got.is_inexact(index) },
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
                (Some(got), Some(stored)) => {
                    // Which recorded values were inexact is not kept.
                    let inexact = |index| {
                        got.is_inexact(index)
                            || (from.site.executor == Executor::Ptx && got.value.may_hold_floats())
                    };
                    stored.compare(
                        &got,
                        &Allowance { tolerance: self.tolerance(name), inexact: &inexact },
                    )?
                }
                (None, None) => return None,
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
        let findings = self.against_cell(standing);
        if !self.case.integers_follow_float_mode {
            return findings;
        }
        // Integers then answer only to cells of the same float mode.
        let mode = self.evidence.cell.float_mode;
        let is_same_mode = matches!(standing, Standing::HeldTo(other) if self.judge.cells[other].cell.float_mode == mode);
        let (discrete, mut findings): (Vec<_>, Vec<_>) =
            findings.into_iter().partition(|finding| finding.difference.discrete && !is_same_mode);
        let peers = self.against_cell(self.judge.standing(self.index, self.sound, true));
        for mut finding in discrete {
            (finding.difference.grade, finding.difference.discrete) = (Grade::Tolerated, false);
            findings.extend(
                peers
                    .iter()
                    .filter(|peer| peer.output == finding.output)
                    .cloned()
                    .chain([finding.clone()]),
            );
        }
        // Contraction may differ from one level to the next, so a person can accept these.
        for finding in &mut findings {
            finding.difference.discrete &= mode == FloatMode::Strict;
        }
        findings
    }

    fn against_cell(&self, standing: Standing) -> Vec<Finding> {
        let Standing::HeldTo(other) = standing else { return Vec::new() };
        let other = &self.judge.cells[other];
        let theirs = other.outputs().expect("a sound cell has outputs");
        let against = Reference::Baseline(other.key().describe_beside(&self.evidence.key()));
        let mut findings =
            between(self.case, self.outputs, theirs, against, |name| self.tolerance(name));
        findings.retain(|finding| !self.case.expect.contains_key(&finding.output));
        findings
    }
}
