//! Compares the outputs of two runs.

use std::collections::BTreeSet;

use super::noise::Noise;
use super::twins::are_same;
use super::{Evidence, Finding, Judgement, Reference};
use crate::execute::{Output, Outputs};
use crate::plan::Cell;
use crate::suite::{Case, STDOUT};
use crate::value::{Allowance, Difference, Grade, Sampling, Value};

/// An output that a run does not have: an input that it left alone, or nothing printed.
pub(super) fn absent(case: &Case, name: &str) -> Option<Output> {
    let input = case.input(name).map(|input| Value::Array(input.clone()));
    input.or((name == STDOUT).then(|| Value::Text(String::new()))).map(Output::new)
}

pub fn output(case: &Case, outputs: &Outputs, name: &str) -> Option<Output> {
    outputs.get(name).cloned().or_else(|| absent(case, name))
}

pub(super) fn missing(got: Option<String>, want: Option<String>) -> Difference {
    Difference::of_whole(got.unwrap_or("nothing".to_owned()), want.unwrap_or("nothing".to_owned()))
}

/// Compares two outputs, either of which may be missing or inexact.
fn compare(got: Option<Output>, want: Option<Output>, allowance: Allowance) -> Option<Difference> {
    match (got, want) {
        (Some(got), Some(want))
            if got.digest == want.digest && got.value.shape() == want.value.shape() =>
        {
            None
        }
        (Some(got), Some(want)) => {
            let inexact = |index| got.is_inexact(index) || want.is_inexact(index);
            got.value.compare(&want.value, &Allowance { inexact: &inexact, ..allowance })
        }
        (got, want) => {
            Some(missing(got.map(|got| got.value.shape()), want.map(|want| want.value.shape())))
        }
    }
}

/// Every difference between two runs' outputs.
pub(super) fn between<'a>(
    case: &Case,
    got: &Outputs,
    want: &Outputs,
    against: Reference,
    allowance: impl Fn(&str) -> Allowance<'a>,
) -> Vec<Finding> {
    let names: BTreeSet<&String> = got.keys().chain(want.keys()).collect();
    let differing = names.into_iter().filter_map(|name| {
        let difference =
            compare(output(case, got, name), output(case, want, name), allowance(name))?;
        Some(Finding { output: name.clone(), against: against.clone(), difference })
    });
    differing.collect()
}

/// How two runs of one cell differ by more than they may.
pub(super) fn between_runs(
    case: &Case,
    cell: &Cell,
    noise: &Noise,
    got: &Outputs,
    want: &Outputs,
) -> Vec<Finding> {
    let allowance = |name: &str| {
        if case.noisy {
            Allowance {
                spread: noise.get(name).map(|spread| (spread, Sampling::ALL)),
                ..Allowance::of(case.tolerance(name, cell.float_mode))
            }
        } else {
            Allowance::EXACT
        }
    };
    let mut findings = between(case, got, want, Reference::AnotherRun, allowance);
    findings.retain(|finding| finding.difference.grade == Grade::Wrong);
    findings
}

/// How far the outputs of one group of cells are from those of the group called `name`. Most often
/// the judge has found that already.
pub fn between_groups(
    case: &Case,
    [got, want]: [&Outputs; 2],
    name: String,
    (cells, judgements): (&[Evidence], &[Judgement]),
) -> Vec<Finding> {
    let has =
        |index: usize, outputs| cells[index].outputs().is_some_and(|own| are_same(own, outputs));
    let known = judgements.iter().enumerate().find_map(|(index, judgement)| {
        (has(index, got) && has(judgement.baseline?, want)).then(|| judgement.divergence.clone())?
    });
    if let Some(mut findings) = known {
        findings.iter_mut().for_each(|finding| finding.against = Reference::Group(name.clone()));
        return findings;
    }
    between(case, got, want, Reference::Group(name), |_| Allowance::of(None))
}
