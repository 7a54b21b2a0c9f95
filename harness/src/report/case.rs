//! One case: a line if every cell agrees, and else a grid in which equal letters are equal bits.

use std::collections::HashSet;

use console::{Alignment, pad_str};

use super::{count, distinct, harmless, one_line, operand, paint};
use crate::judge::Reference;
use crate::matrix::{CaseResult, CellResult};
use crate::suite::Verdict;

/// More reasons than this repeat one another, and `--json` has them all.
const MAX_REASONS: usize = 8;

/// `accept` is the command that accepts proposals, without the case's name, if there is one.
pub fn case_text(case: &CaseResult, cells: &[CellResult], accept: Option<&str>) -> String {
    let worst = cells
        .iter()
        .map(|cell| cell.verdict)
        .max_by_key(|verdict| (verdict.is_failing(), verdict.is_passing()));
    let worst = worst.unwrap_or(Verdict::Skipped);
    let label = match worst {
        _ if cells
            .iter()
            .all(|cell| !cell.verdict.is_failing() || cell.verdict == Verdict::New)
            && worst.is_failing() =>
        {
            "NEW "
        }
        _ if worst.is_failing() => "FAIL",
        _ if worst.is_passing() => "ok  ",
        _ => "skip",
    };
    let title = format!(
        "{} {}   {}",
        paint(if label == "ok  " { Verdict::Pass } else { worst }, label),
        one_line(&case.name),
        one_line(&case.about)
    );
    let mut lines = Vec::new();
    if distinct(cells.iter().filter(|cell| cell.verdict != Verdict::Skipped).map(signed_mark)).len()
        > 1
    {
        lines.extend(grid(cells));
    }
    lines.extend(reasons(case, cells).iter().map(|line| harmless(line)));
    lines.extend(advice(case, cells, accept).iter().map(|line| harmless(line)));
    lines.iter().fold(title.trim_end().to_owned(), |text, line| {
        text + "\n  " + &line.trim_end().replace('\n', "\n    ")
    })
}

/// A cell's letter, or a word for why it has none.
fn mark(cell: &CellResult) -> String {
    match (cell.verdict, &cell.group) {
        (Verdict::Nondeterministic, _) => "varies",
        (_, Some(letter)) => letter,
        (Verdict::CompilerCrash, _) => "crash",
        (Verdict::CompileError, _) => "error",
        (Verdict::KnownBug, _) => "known",
        (Verdict::Skipped, _) => "-",
        (Verdict::Pass, _) => "ok",
        (verdict, _) => return verdict.to_string(),
    }
    .to_owned()
}

/// The mark, with a sign on a letter that does not pass, for where there is no colour.
fn signed_mark(cell: &CellResult) -> String {
    let sign = match cell.verdict {
        _ if cell.group.as_ref() != Some(&mark(cell)) => "",
        Verdict::Mismatch | Verdict::Fixed => "!",
        Verdict::Inconclusive => "?",
        Verdict::KnownBug => "*",
        _ => "",
    };
    mark(cell) + sign
}

pub(super) fn grid(cells: &[CellResult]) -> Vec<String> {
    let has_several_archs = distinct(cells.iter().map(|cell| cell.arch)).len() > 1;
    let has_several_variants = distinct(cells.iter().map(|cell| &cell.variant)).len() > 1;
    // Only a merged result has the same cell twice.
    let names = cells.iter().map(|cell| (cell.toolchain, cell.arch, &cell.variant, &cell.profile));
    let has_several_sites = HashSet::<_>::from_iter(names).len() < cells.len();
    let row_of = |cell: &CellResult| {
        let arch = has_several_archs.then(|| cell.arch.to_string());
        let variant = has_several_variants.then(|| one_line(&cell.variant));
        let site = || cell.gpu.as_deref().map_or(cell.executor.to_string(), one_line);
        [cell.toolchain.to_string()]
            .into_iter()
            .chain(arch)
            .chain(has_several_sites.then(site))
            .chain(variant)
            .collect::<Vec<_>>()
            .join(" ")
    };
    let rows = distinct(cells.iter().map(row_of));
    let margin = rows.iter().map(String::len).max().unwrap_or(0);
    let mut lines: Vec<String> = [""]
        .into_iter()
        .chain(rows.iter().map(String::as_str))
        .map(|row| format!("{row:margin$}"))
        .collect();
    for profile in distinct(cells.iter().map(|cell| &cell.profile)) {
        let column = || cells.iter().filter(|cell| cell.profile == *profile);
        let width = column().map(|cell| signed_mark(cell).len()).fold(profile.len(), usize::max);
        let entry = |row: &String| {
            column()
                .find(|cell| row_of(cell) == *row)
                .map(|cell| paint(cell.verdict, signed_mark(cell)).to_string())
        };
        let entries = [one_line(profile)]
            .into_iter()
            .chain(rows.iter().map(|row| entry(row).unwrap_or_default()));
        for (line, entry) in lines.iter_mut().zip(entries) {
            *line += &format!("  {}", pad_str(&entry, width, Alignment::Center, None));
        }
    }
    lines
}

/// Why each kind of cell did not simply pass, and the size of every difference.
fn reasons(case: &CaseResult, cells: &[CellResult]) -> Vec<String> {
    let mut sorted: Vec<&CellResult> = cells.iter().filter(|cell| cell.reason.is_some()).collect();
    sorted
        .sort_by_key(|cell| (!cell.verdict.is_failing(), cell.group.is_none(), cell.group.clone()));
    // Cells of one letter are held to different baselines and snapshots, with much the same result.
    let kind = |cell: &CellResult| match &cell.group {
        Some(_) if cell.verdict == Verdict::New => (cell.verdict, String::new()),
        Some(_) if cell.reason.as_ref().is_some_and(|reason| reason.starts_with("differs")) => {
            (cell.verdict, mark(cell))
        }
        Some(_) if cell.verdict == Verdict::Nondeterministic => (cell.verdict, String::new()),
        _ => (cell.verdict, cell.reason.clone().unwrap_or_default()),
    };
    let (mut told, mut errors, mut measured) = (Vec::new(), Vec::new(), Vec::new());
    for this in distinct(sorted.iter().map(|cell| kind(cell))) {
        let alike: Vec<&&CellResult> = sorted.iter().filter(|cell| kind(cell) == this).collect();
        let (first, number) = (alike[0], count(alike.len(), "cell"));
        let reason = first.reason.as_deref().unwrap_or_default();
        told.push(match (first.verdict, &first.group) {
            (Verdict::Pass, _) => continue,
            (Verdict::WithinTolerance, _) => {
                errors.extend(tolerated(first));
                continue;
            }
            (Verdict::New, _) => {
                format!("new ({number}): there is neither `expect` nor a snapshot")
            }
            (Verdict::Mismatch | Verdict::KnownBug | Verdict::Inconclusive, Some(letter))
                if reason.starts_with("differs") =>
            {
                measured.push(letter);
                format!("{letter} {reason}")
            }
            (verdict, _) => format!("{verdict} ({number}): {reason}"),
        });
    }
    if told.len() > MAX_REASONS {
        let more = told.split_off(MAX_REASONS).len();
        told.push(format!("and {more} more, which `--json` lists"));
    }
    let varies = |letter: &String| {
        cells
            .iter()
            .filter(|cell| cell.group.as_ref() == Some(letter))
            .all(|cell| cell.verdict == Verdict::Nondeterministic)
    };
    for group in case
        .groups
        .iter()
        .filter(|group| !measured.contains(&&group.letter) && !varies(&group.letter))
    {
        let sizes: Vec<String> =
            group.differences.iter().take(4).map(|finding| finding.summary()).collect();
        told.extend((!sizes.is_empty()).then(|| format!("{} {}", group.letter, sizes.join("\n"))));
    }
    [told, errors].concat()
}

/// How far a passing cell is from the right answer and the snapshot. Its group tells how far it is from other cells.
fn tolerated(cell: &CellResult) -> Option<String> {
    let references = distinct(cell.differences.iter().map(|finding| &finding.against));
    let told = references
        .into_iter()
        .filter(|against| !matches!(against, Reference::Baseline(_)))
        .map(|against| {
            let sizes = cell.differences.iter().filter(|finding| finding.against == *against).map(
                |finding| {
                    format!(
                        "{} in `{}`",
                        finding
                            .difference
                            .measures()
                            .next()
                            .unwrap_or("an unmeasured amount".to_owned()),
                        finding.output
                    )
                },
            );
            format!("off {against} by up to {}", sizes.collect::<Vec<_>>().join(", "))
        });
    let told = told.collect::<Vec<_>>().join("; ");
    (!told.is_empty()).then(|| format!("{} is {told}", mark(cell)))
}

fn advice(case: &CaseResult, cells: &[CellResult], accept: Option<&str>) -> Vec<String> {
    let mut lines = Vec::new();
    let failing = cells.iter().find(|cell| cell.verdict.is_symptom());
    lines.extend(failing.and_then(|cell| {
        Some(format!("to build {} {}: {}", cell.toolchain, cell.profile, cell.command.as_ref()?))
    }));
    lines.extend(case.remarks.iter().cloned());
    if cells.iter().any(|cell| cell.verdict == Verdict::Nondeterministic) {
        lines.push("next: if numbers may vary from run to run, measure by how much with `--repeat 5` (or `repeat = 5`)".to_owned());
    }
    lines.extend(case.refusal.as_ref().map(|why| format!("no snapshot is proposed: {why}")));
    if let Some(accept) = accept.filter(|_| case.proposal.is_some()) {
        lines.push(format!("next: to record these values, {accept} {}", operand(&case.name)));
    }
    lines
}
