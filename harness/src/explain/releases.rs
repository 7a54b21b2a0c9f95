//! Which releases show a difference.

use std::collections::BTreeMap;

use super::bisect::bisect;
use super::contrast::Contrast;
use super::lab::Lab;
use super::{Cause, Finding, stage};
use crate::error::{Error, Result};
use crate::execute::Executor;
use crate::matrix::{CellResult, Document, Event, Listener, Setting};
use crate::plan::Slot;
use crate::suite::{Release, Stage, Verdict};
use crate::toolchain::{self, Toolchain};

/// How to learn about releases that the matrix lacks.
#[derive(Default)]
pub struct Reach {
    /// Cells of the same case from earlier runs.
    pub earlier: Vec<CellResult>,
    /// Whether a release may be installed to be tried.
    pub install: bool,
}

/// Whether each release shows it.
type Known = BTreeMap<Release, bool>;

pub(super) fn settle(
    lab: &Lab,
    contrast: &Contrast,
    document: &Document,
    reach: &Reach,
    finding: &mut Finding,
    listener: Listener,
) -> Result<()> {
    let bad = &contrast.bad;
    let mut known = seen_already(contrast, document, &reach.earlier, finding);
    if finding.cause != Cause::FloatFlag && contrast.verdict != Verdict::Nondeterministic {
        narrow(lab, contrast, document, reach, &mut known, finding, listener)?;
    }
    let with = |state| {
        known.iter().filter(|(_, shows)| **shows == state).map(|(release, _)| *release).collect()
    };
    (finding.bad, finding.good) = (with(true), with(false));

    let is_from_source = lab.case.kernel().is_some() && !lab.case.is_ptx();
    let nearest = finding.good.iter().find(|good| **good > bad.release).or(finding.good.last());
    if let Some(&good) = nearest
        .filter(|_| is_from_source && matches!(finding.cause, Cause::Miscompile | Cause::Unknown))
    {
        let shows = contrast.shows(lab, stage::crossed(bad, good))?;
        let is_run = contrast.cells[0].executor == Executor::Gpu;
        finding.evidence.extend(shows.filter(|_| is_run).map(|shows| {
            format!(
                "the PTX of {} through the ptxas of {good} {}",
                bad.release,
                if shows { "shows it too" } else { "does not show it" }
            )
        }));
    }
    Ok(())
}

/// What the matrix and earlier runs say.
fn seen_already(
    contrast: &Contrast,
    document: &Document,
    earlier: &[CellResult],
    finding: &mut Finding,
) -> Known {
    let bad = &contrast.bad;
    let is_alike = |cell: &&CellResult| {
        (&cell.variant, &cell.profile, cell.arch) == (&bad.variant, &bad.profile.name, bad.arch)
    };
    let is_good = |cell: &CellResult| match contrast.verdict.is_symptom() {
        // A result file does not say which cells were built, but most show it.
        true if contrast.is_of_building() => {
            cell.built || cell.ran || cell.code.is_some() || cell.verdict == Verdict::Built
        }
        true => matches!(cell.verdict, Verdict::Pass | Verdict::WithinTolerance),
        false => cell.group == contrast.good_group,
    };
    let mut known: Known = document
        .cells
        .iter()
        .filter(is_alike)
        .filter(|cell| is_good(cell))
        .map(|cell| (cell.toolchain, false))
        .collect();
    known.extend(contrast.cells.iter().map(|cell| (cell.toolchain, true)));

    // Letters mean nothing from one run to the next, so only failures can be matched.
    let mut recalled = Vec::new();
    for cell in earlier.iter().filter(is_alike).filter(|_| finding.failing) {
        let verdict = cell.symptom().unwrap_or(cell.verdict);
        let could_show = cell.executor == Executor::Gpu
            || contrast.is_of_building()
            || finding.stage == Some(Stage::Cicc);
        let is_new = !document.cells.iter().any(|other| other.toolchain == cell.toolchain)
            && !known.contains_key(&cell.toolchain);
        if is_new && (verdict == contrast.verdict || (could_show && is_good(cell))) {
            known.insert(cell.toolchain, verdict == contrast.verdict);
            recalled.push(cell.toolchain.to_string());
        }
    }
    finding.evidence.extend(
        (!recalled.is_empty())
            .then(|| format!("known from an earlier run: {}", recalled.join(", "))),
    );
    known
}

/// Bisects each gap between a release that shows it and one that does not.
fn narrow(
    lab: &Lab,
    contrast: &Contrast,
    document: &Document,
    reach: &Reach,
    known: &mut Known,
    finding: &mut Finding,
    listener: Listener,
) -> Result<()> {
    let ends: Vec<(Release, bool)> =
        known.iter().map(|(release, shows)| (*release, *shows)).collect();
    for pair in ends.windows(2).filter(|pair| pair[0].1 != pair[1].1) {
        let (older, (newer, changed_to)) = (pair[0].0, pair[1]);
        let is_open = |series: &Release| {
            older.series() < *series
                && *series < newer.series()
                && !document.cells.iter().any(|cell| series.includes(cell.toolchain))
        };
        let between: Vec<Release> =
            Release::series_up_to(&[older, newer]).filter(is_open).collect();
        let range = bisect(between.len(), |place| {
            let Some(release) = obtain(lab, between[place], reach, listener)? else {
                return Ok::<_, Error>(None);
            };
            let shows = shows_on(lab, contrast, release)?;
            known.extend(shows.map(|shows| (release, shows)));
            Ok(shows.map(|shows| shows == changed_to))
        })?;
        let untried: Vec<String> =
            between[*range.start()..*range.end()].iter().map(Release::to_string).collect();
        if !untried.is_empty() {
            let hint = if reach.install || lab.nvcc_paths().is_empty() {
                ""
            } else {
                "; `--install` fetches what is missing"
            };
            finding.evidence.push(format!(
                "where it changes, these could not be tried: {}{hint}",
                untried.join(", ")
            ));
        }
    }
    Ok(())
}

/// None unless every run agrees.
fn shows_on(lab: &Lab, contrast: &Contrast, release: Release) -> Result<Option<bool>> {
    let moved = |setting: &Setting| Setting { release, ..setting.clone() };
    let mut there = contrast.clone();
    if contrast.other_release().is_none() {
        there.good = contrast.good.as_ref().map(moved);
    }
    let setting = moved(&contrast.bad);
    let is_steady = contrast.is_of_building() || there.is_steady(lab, &setting)?;
    Ok(there.shows(lab, &setting)?.filter(|_| is_steady))
}

/// Gives the lab a toolchain of this series, if one can be had.
fn obtain(
    lab: &Lab,
    series: Release,
    reach: &Reach,
    listener: Listener,
) -> Result<Option<Release>> {
    let is_for_pack = lab.nvcc_paths().is_empty();
    if is_for_pack {
        return Ok(None);
    }
    let mut found =
        Toolchain::find_all()?.into_iter().rfind(|toolchain| series.includes(toolchain.release));
    if found.is_none() && reach.install {
        found = match toolchain::install(Some(series), || {
            listener(Event::Installing(&series.to_string()))
        }) {
            Err(Error::Interrupted) => return Err(Error::Interrupted),
            installed => {
                installed.inspect_err(|error| listener(Event::Note(&error.to_string()))).ok()
            }
        };
    }
    let release = found.as_ref().map(|toolchain| toolchain.release);
    lab.slots.lock().unwrap().extend(
        found.map(|toolchain| Slot { release: toolchain.release, toolchain: Ok(toolchain) }),
    );
    Ok(release)
}
