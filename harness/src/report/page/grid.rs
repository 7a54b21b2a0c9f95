//! Every cell as a square: a row for each case, a column for each release, and in that a place for each profile.

use std::collections::HashSet;

use maud::{Markup, html};

use super::Numbers;
use crate::matrix::{CaseResult, CellResult, Change};
use crate::report::distinct;
use crate::report::outline::Outline;
use crate::suite::{Release, Verdict};

const KINDS: [(&str, &str); 5] = [
    ("pass", "pass"),
    ("near", "within tolerance"),
    ("known", "known bug"),
    ("fail", "failing"),
    ("idle", "not judged, or only built"),
];

struct Axes<'a> {
    releases: Vec<Release>,
    profiles: Vec<&'a String>,
    /// The cells that the move changes.
    changed: HashSet<*const CellResult>,
    numbers: &'a Numbers,
}

pub(super) fn grid(outline: &Outline, numbers: &Numbers) -> Markup {
    let document = outline.document;
    let pairs = outline.upgrade.iter().flat_map(|upgrade| &upgrade.pairs);
    let changed = pairs.filter(|pair| !matches!(pair.change, Change::Same | Change::StillFailing));
    let axes = Axes {
        releases: document.releases(),
        profiles: distinct(document.cells.iter().map(|cell| &cell.profile)),
        changed: changed
            .flat_map(|pair| [pair.old, pair.new])
            .flatten()
            .map(std::ptr::from_ref)
            .collect(),
        numbers,
    };
    let mut cases = document.by_case();
    cases.sort_by_key(|(case, cells)| {
        let lacks = |wanted| cells.iter().all(|cell| kind(cell) != wanted);
        (lacks("fail"), lacks("known"), case.groups.len() < 2)
    });
    html! {
        h2 { "Every cell" }
        form #filters {
            p {
                input #search type="search" placeholder="Case or description" aria-label="Case or description";
                select #kind aria-label="Which cases" {
                    option value="" { "All cases" }
                    option value="fail" { "With a failure" }
                    option value="known" { "With a known bug" }
                    option value="odd" { "With results that differ" }
                    option value="idle" { "With cells not judged" }
                    @if let Some(upgrade) = &outline.upgrade {
                        option value="moved" { "Changed or not compared, " (upgrade.from) " to " (upgrade.to) }
                    }
                }
                output #shown {}
            }
            p { span { "Releases" } @for release in &axes.releases { label { input.release type="checkbox" checked; (release) } } }
            p { span { "Profiles, left to right" } @for name in &axes.profiles { label { input.profile type="checkbox" checked; (name) } } }
        }
        p.legend {
            @for (kind, meaning) in KINDS { i class=(kind) {} (meaning) }
            ". Within a case, equal letters are equal bits. Click a square for its values, command and code."
        }
        div #wide { table #grid {
            thead { tr { th { "Case" } @for release in &axes.releases { th { (release) } } } }
            @for (case, cells) in &cases { (axes.case(case, cells)) }
        } }
    }
}

fn kind(cell: &CellResult) -> &'static str {
    match cell.verdict {
        Verdict::Pass => "pass",
        Verdict::WithinTolerance => "near",
        Verdict::KnownBug => "known",
        verdict if verdict.is_failing() => "fail",
        _ => "idle",
    }
}

impl Axes<'_> {
    fn case(&self, case: &CaseResult, cells: &[&CellResult]) -> Markup {
        let line_of = |cell: &CellResult| {
            [
                cell.variant.clone(),
                cell.arch.to_string(),
                cell.gpu.clone().unwrap_or(cell.executor.to_string()),
            ]
        };
        let lines = distinct(cells.iter().map(|cell| line_of(cell)));
        let varies = |part: &usize| lines.iter().any(|line| line[*part] != lines[0][*part]);
        html! {
            tbody data-text={ (case.name) " " (case.about) } {
                @for line in &lines {
                    @let own: Vec<_> = cells.iter().filter(|cell| line_of(cell) == *line).collect();
                    tr {
                        th title=(case.about) {
                            (case.name)
                            @for part in (0..3).filter(varies) { " " small { (line[part]) } }
                        }
                        @for release in &self.releases {
                            td { @for profile in &self.profiles {
                                @match own.iter().find(|cell| cell.toolchain == *release && cell.profile == **profile) {
                                    Some(cell) => (self.square(case, cell)),
                                    None => a {},
                                }
                            } }
                        }
                    }
                }
            }
        }
    }

    fn square(&self, case: &CaseResult, cell: &CellResult) -> Markup {
        let mark = match (&cell.group, cell.symptom()) {
            (Some(letter), _) if case.groups.len() > 1 => letter,
            (_, Some(_)) => "×",
            _ => "",
        };
        let is_odd = cell.group.as_ref().is_some_and(|letter| letter != "A");
        let is_moved = self.changed.contains(&std::ptr::from_ref(cell));
        html! { a.(kind(cell)).odd[is_odd].moved[is_moved] href=(self.numbers.link(cell)) { (mark) } }
    }
}
