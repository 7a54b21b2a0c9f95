//! What a report says, in sentences and tables of plain text. Each format only lays it out.

use super::math::Moved;
use super::summary::{coverage, tally};
use super::upgrade::{answer, sections};
use super::{count, distinct, harmless};
use crate::exit::Exit;
use crate::math;
use crate::matrix::{CellResult, Document, Upgrade};
use crate::suite::{Release, Verdict};
use crate::text::join;

pub struct Outline<'a> {
    pub document: &'a Document,
    /// False if there are only results of `math`.
    pub has_cases: bool,
    pub math: &'a [math::Document],
    pub upgrade: Option<Upgrade<'a>>,
    /// Whether the user asked about the move, so that the other releases are beside the point.
    pub is_about_move: bool,
    /// Why the results may not be all of the work.
    pub gaps: Vec<String>,
    /// What else joining them showed.
    pub notes: Vec<String>,
}

pub(super) struct Section<'a> {
    pub title: String,
    pub remark: Option<String>,
    /// Those that follow the case and its cells.
    pub columns: Vec<String>,
    pub rows: Vec<Row<'a>>,
    /// Whether a reader must see it, and need not open it.
    pub is_urgent: bool,
}

/// Cells of one case of which the same is said.
pub(super) struct Row<'a> {
    pub cells: Vec<&'a CellResult>,
    pub fields: Vec<String>,
}

impl<'a> Outline<'a> {
    pub(super) fn title(&self) -> String {
        match &self.upgrade {
            Some(Upgrade { from, to, .. }) => format!("Can I move from nvcc {from} to {to}?"),
            None => "warpdiff results".to_owned(),
        }
    }

    /// A word or two, and the sentences that follow them.
    pub(super) fn answer(&self) -> (&'static str, String) {
        let cells = &self.document.cells;
        let failing = cells.iter().filter(|cell| cell.verdict.is_failing()).count();
        let right = cells.iter().filter(|cell| cell.is_right()).count();
        let of_all = format!("of {}", count(cells.len(), "cell"));
        let functions = self.functions().filter(|entry| entry.verdict.is_failing()).count();
        if let Some((upgrade, maths)) = self.upgrade.as_ref().zip(self.moved()) {
            let is_whole = self.gaps.is_empty() && maths.not_compared == 0;
            let (word, sentence) = answer(upgrade, is_whole, maths.failing > 0);
            return (word, maths.text().iter().fold(sentence, |all, more| all + " " + more));
        }
        let (word, sentence) = match (failing + functions, right) {
            (1.., _) => ("Failed.", format!("{failing} {of_all} failed.")),
            (_, 0) => ("Not known.", format!("None {of_all} ran and passed.")),
            _ => ("Nothing failed.", format!("{right} {of_all} ran and passed.")),
        };
        let builds = count(functions, "failing build");
        let maths = (functions > 0).then(|| format!(" The maths functions have {builds}."));
        (word, sentence + &maths.unwrap_or_default())
    }

    fn moved(&self) -> Option<Moved> {
        self.upgrade.as_ref().map(|upgrade| Moved::of(self.math, upgrade.from, upgrade.to))
    }

    /// Whether the report is about this release: any, or the one that the user would move to.
    pub(super) fn concerns(&self, release: Release) -> bool {
        self.upgrade.as_ref().is_none_or(|upgrade| !self.is_about_move || upgrade.to == release)
    }

    pub(super) fn functions(&self) -> impl Iterator<Item = &math::Entry> {
        let entries = self.math.iter().flat_map(|document| &document.functions);
        entries.filter(|entry| self.concerns(entry.toolchain))
    }

    /// The totals, which executor ran how many cells, and what is missing.
    pub(super) fn facts(&self) -> Vec<String> {
        let Document { cases, cells, .. } = self.document;
        let totals = format!(
            "{}, {}, {}: {}",
            count(cases.len(), "case"),
            count(self.document.releases().len(), "release"),
            count(cells.len(), "cell"),
            console::strip_ansi_codes(&tally(cells.iter().map(|cell| cell.verdict)))
        );
        let gaps = self.gaps.iter().map(|gap| format!("incomplete: {gap}"));
        let notes = self.notes.iter().map(|note| format!("note: {note}"));
        let lines = [totals].into_iter().chain(coverage(self.document)).chain(gaps).chain(notes);
        lines.map(|line| harmless(&line)).collect()
    }

    pub(super) fn sections(&self) -> Vec<Section<'a>> {
        let of_run = |title: &str, is_urgent, test: fn(&CellResult) -> bool| {
            let cells = self.document.cells.iter().filter(|cell| test(cell) && !self.is_about_move);
            let mut rows = rows(cells.map(|cell| (cell, outcome(cell), vec![])));
            for row in &mut rows {
                let releases = distinct(row.cells.iter().map(|cell| cell.toolchain.to_string()));
                row.fields = vec![join(releases), outcome(row.cells[0]), reason(row.cells[0])];
            }
            Section {
                is_urgent,
                ..Section::new(title, &["Releases", "Verdict", "First reason"], rows)
            }
        };
        let mut all = self.upgrade.as_ref().map(sections).unwrap_or_default();
        all.extend([
            of_run("Failures on any release", true, |cell| cell.verdict.is_failing()),
            of_run("Known bugs on any release", false, |cell| cell.verdict == Verdict::KnownBug),
            of_run("Not judged on any release", false, |cell| !cell.verdict.is_judged()),
        ]);
        all.retain(|section| !section.rows.is_empty() || section.remark.is_some());
        all
    }

    pub fn exit_status(&self) -> Exit {
        let upgrade = self.upgrade.as_ref().filter(|_| self.is_about_move);
        let of_cases = upgrade.map_or(self.document.exit_status(), Upgrade::exit_status);
        let is_idle = !self.gaps.is_empty()
            || self.has_cases && of_cases == Exit::Cannot
            || self.math.iter().any(|document| document.exit_status() == Exit::Cannot);
        let maths_fails = match self.moved().filter(|_| self.is_about_move) {
            Some(maths) => maths.failing > 0,
            None => self.functions().any(|entry| entry.verdict.is_failing()),
        };
        Exit::of(of_cases == Exit::Findings || maths_fails, !is_idle)
    }

    /// The move alone, for a terminal.
    pub fn move_text(&self) -> String {
        const ROWS: usize = 12;
        let Some(upgrade) = &self.upgrade else {
            return self.gaps.iter().map(|gap| harmless(gap) + "\n").collect();
        };
        let (word, sentence) = self.answer();
        let mut lines = vec![self.title(), format!("{word} {sentence}")];
        lines.extend(self.facts());
        for section in sections(upgrade) {
            let most = if section.is_urgent { usize::MAX } else { ROWS };
            lines.push(format!("\n{}", section.heading()));
            lines.extend(section.remark.iter().map(|remark| format!("  {remark}")));
            for row in section.rows.iter().take(most) {
                let fields =
                    section.columns.iter().zip(&row.fields).filter(|(_, field)| !field.is_empty());
                let told =
                    fields.map(|(column, field)| format!("{}: {field}", column.to_lowercase()));
                let told = told.collect::<Vec<_>>().join("; ");
                let [case, place] = row.names();
                lines.push(format!("  {case} ({place})\n    {}", told.replace('\n', "\n    ")));
            }
            let more = section.rows.len().saturating_sub(most);
            lines.extend(
                (more > 0).then(|| format!("  and {more} more, which the HTML report lists")),
            );
        }
        harmless(&lines.join("\n")) + "\n"
    }
}

impl<'a> Section<'a> {
    pub fn new(title: &str, columns: &[&str], rows: Vec<Row<'a>>) -> Section<'a> {
        let columns = columns.iter().map(|column| column.to_string()).collect();
        Section { title: title.to_owned(), remark: None, columns, rows, is_urgent: false }
    }

    pub fn heading(&self) -> String {
        let cases = distinct(self.rows.iter().map(|row| &row.cells[0].case)).len();
        match self.rows.iter().map(|row| row.cells.len()).sum() {
            0 => self.title.clone(),
            cells => {
                format!("{}: {} of {}", self.title, count(cells, "cell"), count(cases, "case"))
            }
        }
    }
}

impl Row<'_> {
    /// Its case, and its cells' profiles and whatever else tells them from the case's others.
    pub fn names(&self) -> [String; 2] {
        let list = |name: fn(&CellResult) -> String| {
            join(distinct(self.cells.iter().map(|cell| name(cell))))
        };
        let variants =
            Some(list(|cell| cell.variant.clone())).filter(|list| list != crate::suite::BASE);
        let parts = [
            Some(list(|cell| cell.profile.clone())),
            variants,
            Some(list(|cell| cell.arch.to_string())),
        ];
        [self.cells[0].case.clone(), parts.into_iter().flatten().collect::<Vec<_>>().join("; ")]
    }
}

/// Gathers the cells of a case that have the same key. Each row has the fields of its first.
pub(super) fn rows<'a, K: PartialEq>(
    entries: impl IntoIterator<Item = (&'a CellResult, K, Vec<String>)>,
) -> Vec<Row<'a>> {
    let mut rows: Vec<(K, Row)> = Vec::new();
    for (cell, key, fields) in entries {
        let mut of_case =
            rows.iter_mut().rev().take_while(|(_, row)| row.cells[0].case == cell.case);
        match of_case.find(|(other, _)| *other == key) {
            Some((_, row)) => row.cells.push(cell),
            None => rows.push((key, Row { cells: vec![cell], fields })),
        }
    }
    rows.into_iter().map(|(_, row)| row).collect()
}

/// A cell's verdict, and for a known bug its symptom.
pub(super) fn outcome(cell: &CellResult) -> String {
    match &cell.known_bug {
        Some(bug) => format!("{} (known {} bug)", bug.symptom, bug.stage),
        None => cell.verdict.to_string(),
    }
}

/// As much of a cell's reason as suits a table.
pub(super) fn reason(cell: &CellResult) -> String {
    let lines = cell.reason.iter().flat_map(|reason| reason.lines()).take(3);
    lines.map(|line| console::truncate_str(line, 240, "…")).collect::<Vec<_>>().join("\n")
}
