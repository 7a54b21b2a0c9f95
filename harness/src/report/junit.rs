//! A report as JUnit XML, with a test for each cell.

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::harmless;
use super::outline::{Outline, outcome};
use super::upgrade::drift_text;
use crate::exit::Exit;
use crate::math::Entry;
use crate::matrix::{CellResult, Change, Pair};
use crate::suite::Verdict;

/// There is a suite for each release, or one for the move if that was asked about.
pub fn junit_report(outline: &Outline) -> String {
    let document = outline.document;
    let mut suites: Vec<(String, Vec<TestCase>)> = Vec::new();
    match outline.upgrade.as_ref().filter(|_| outline.is_about_move) {
        Some(upgrade) => {
            let name = format!("nvcc {} to {}", upgrade.from, upgrade.to);
            suites.push((name, upgrade.pairs.iter().map(of_pair).collect()));
        }
        None => suites.extend(document.releases().into_iter().map(|release| {
            let cells = document.cells.iter().filter(|cell| cell.toolchain == release);
            (format!("nvcc {release}"), cells.map(of_cell).collect())
        })),
    }
    let functions: Vec<TestCase> = outline.functions().map(of_function).collect();
    suites.extend((!functions.is_empty()).then(|| ("maths functions".to_owned(), functions)));
    // A report of skips alone would show as a success.
    let nothing = (outline.exit_status() == Exit::Cannot && outline.gaps.is_empty())
        .then_some("no cell was judged");
    let gaps = outline.gaps.iter().map(String::as_str).chain(nothing).map(|gap| {
        let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
        status.set_message(harmless(gap));
        TestCase::new("the results are complete", status)
    });
    suites.extend(
        Some(("warpdiff".to_owned(), Vec::from_iter(gaps))).filter(|(_, tests)| !tests.is_empty()),
    );

    let (mut report, facts) = (Report::new("warpdiff"), outline.facts().join("\n"));
    for (name, tests) in suites {
        let mut suite = TestSuite::new(name);
        suite.add_test_cases(tests);
        suite.system_out = outline.has_cases.then(|| facts.as_str().into());
        report.add_test_suite(suite);
    }
    report.to_string().expect("memory takes any text")
}

fn status_of(verdict: Verdict) -> TestCaseStatus {
    match verdict {
        _ if verdict.is_failing() => TestCaseStatus::non_success(NonSuccessKind::Failure),
        _ if verdict.is_passing() && verdict != Verdict::Built => TestCaseStatus::success(),
        _ => TestCaseStatus::skipped(),
    }
}

fn of_cell(cell: &CellResult) -> TestCase {
    test(cell, status_of(cell.verdict), cell.reason.clone().unwrap_or_default())
}

fn of_function(entry: &Entry) -> TestCase {
    let Entry { toolchain, profile, arch, executor, verdict, reason, .. } = entry;
    let mut status = status_of(*verdict);
    status
        .set_type(verdict.to_string())
        .set_message(harmless(reason.as_deref().unwrap_or_default()));
    let mut test =
        TestCase::new(harmless(&format!("{toolchain} {profile} {arch} ({executor})")), status);
    test.set_classname(harmless(&entry.function));
    test
}

fn of_pair(pair: &Pair) -> TestCase {
    let (status, told) = (
        match &pair.change {
            change if change.is_finding() => TestCaseStatus::non_success(NonSuccessKind::Failure),
            Change::NotCompared(_) | Change::StillFailing => TestCaseStatus::skipped(),
            _ => TestCaseStatus::success(),
        },
        pair.cell().reason.clone().unwrap_or_default(),
    );
    let told = match &pair.change {
        Change::NotCompared(why) => format!("not compared: {why}"),
        Change::StillFailing => format!("it fails on both releases\n{told}"),
        Change::Drift | Change::Disagreement => format!("the releases differ {}", drift_text(pair)),
        _ => told,
    };
    test(pair.cell(), status, told)
}

fn test(cell: &CellResult, mut status: TestCaseStatus, told: String) -> TestCase {
    let CellResult { toolchain, profile, variant, arch, executor, .. } = cell;
    let site = cell.gpu.clone().unwrap_or(executor.to_string());
    let summary = [outcome(cell)].into_iter().chain(told.lines().next().map(str::to_owned));
    status
        .set_type(cell.verdict.to_string())
        .set_message(harmless(&summary.collect::<Vec<_>>().join(": ")));
    let command = cell.command.iter().map(|command| format!("\nto build it: {command}"));
    status.set_description(harmless(&(told.clone() + &command.collect::<String>())));
    let is_success = matches!(status, TestCaseStatus::Success { .. });
    let mut test = TestCase::new(
        harmless(&format!("{toolchain} {profile} {variant} {arch} ({site})")),
        status,
    );
    test.set_classname(harmless(&cell.case));
    if is_success && !told.is_empty() {
        test.set_system_out(harmless(&format!("{}: {told}", outcome(cell))));
    }
    test
}
