//! Says why a case's cells disagree, with the evidence. Where that does not decide, it says so.

mod bisect;
mod contrast;
mod float;
mod front_end;
mod lab;
mod library;
mod pack;
mod profiles;
mod releases;
mod remedy;
mod signs;
mod source;
mod stage;
mod witness;

use std::collections::BTreeSet;

use serde::Serialize;

pub use lab::Lab;
pub use pack::pack_probes;
pub use releases::Reach;
pub use source::SourceCheck;

use crate::error::Result;
use crate::execute::{Check, Executor};
use crate::matrix::{CellResult, Document, Listener};
use crate::suite::{Release, Stage};
use contrast::Contrast;

#[derive(Debug, Serialize)]
pub struct Explanation {
    pub format: u32,
    pub case: String,
    /// Failures first.
    pub findings: Vec<Finding>,
    pub checks: Vec<SourceCheck>,
    /// What could not have shown here.
    pub limits: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Cause {
    Miscompile,
    CompilerCrash,
    FloatFlag,
    MathLibrary,
    SourceBug,
    Unknown,
}

#[derive(Debug, Clone, Serialize)]
pub struct Finding {
    pub cause: Cause,
    pub stage: Option<Stage>,
    /// The cause, in a sentence.
    pub summary: String,
    /// False for a difference that is within the tolerance.
    pub failing: bool,
    pub bad: Vec<Release>,
    pub good: Vec<Release>,
    /// The fewest nvcc flags that show it.
    pub flags: Vec<String>,
    pub evidence: Vec<String>,
    /// Each was tried.
    pub workarounds: Vec<String>,
    /// The files whose build makes the difference.
    pub files: Vec<String>,
    /// Those that it accounts for.
    #[serde(skip)]
    cells: Vec<CellResult>,
}

impl Explanation {
    /// The finding that accounts for a cell of the matrix.
    pub fn of(&self, cell: &CellResult) -> Option<&Finding> {
        let place = |cell: &CellResult| {
            (cell.toolchain, cell.arch, cell.variant.clone(), cell.profile.clone())
        };
        let has_it =
            |finding: &&Finding| finding.cells.iter().any(|other| place(other) == place(cell));
        let bug = || self.findings.first().filter(|finding| finding.cause == Cause::SourceBug);
        self.findings.iter().find(has_it).or_else(bug)
    }
}

impl Finding {
    fn new(cause: Cause, stage: Option<Stage>, summary: impl Into<String>) -> Finding {
        let (summary, none) = (summary.into(), Vec::new);
        Finding {
            cause,
            stage,
            summary,
            failing: true,
            bad: Vec::new(),
            good: Vec::new(),
            flags: none(),
            evidence: none(),
            workarounds: none(),
            files: none(),
            cells: Vec::new(),
        }
    }

    fn unknown(stage: Option<Stage>, summary: impl Into<String>) -> Finding {
        Finding::new(Cause::Unknown, stage, summary)
    }

    fn is_like(&self, other: &Finding) -> bool {
        (self.cause, self.stage, &self.summary) == (other.cause, other.stage, &other.summary)
    }
}

/// `document` holds the matrix of the lab's case.
pub fn explain(
    lab: &Lab,
    document: &Document,
    reach: &Reach,
    listener: Listener,
) -> Result<Explanation> {
    let checks = source::check(lab, document)?;
    let bug = source::finding(&checks, document);
    let mut contrasts = Contrast::all(lab, document);
    contrasts.retain(|contrast| bug.is_none() || contrast.is_of_building());

    let mut found: Vec<(Contrast, Finding)> = Vec::new();
    for contrast in contrasts {
        let mut evidence = vec![contrast.describe()];
        let finding = diagnose(lab, &contrast, &checks, &mut evidence)?;
        match found.iter_mut().find(|(_, other)| finding.is_like(other)) {
            Some((first, _)) => first.cells.extend(contrast.cells),
            None => {
                let failing = contrast.verdict.is_failing();
                found.push((contrast, Finding { evidence, failing, ..finding }));
            }
        }
    }
    for (contrast, finding) in &mut found {
        releases::settle(lab, contrast, document, reach, finding, listener)?;
        remedy::add(lab, contrast, finding)?;
    }

    let limits = limits(document, reach, &found);
    let findings = bug
        .into_iter()
        .chain(
            found.into_iter().map(|(Contrast { cells, .. }, finding)| Finding { cells, ..finding }),
        )
        .collect();
    Ok(Explanation { format: 1, case: lab.case.name.clone(), findings, checks, limits })
}

/// What could not have shown here.
fn limits(document: &Document, reach: &Reach, found: &[(Contrast, Finding)]) -> Vec<String> {
    let mut limits = Vec::new();
    if document.cells.iter().any(|cell| cell.executor == Executor::Ptx && cell.ran) {
        limits.push(
            "machine code was built and not run, so wrong code from ptxas cannot show".to_owned(),
        );
    }
    if !document.cells.iter().any(|cell| cell.ran) {
        limits.push("nothing was run, so only a compiler's failure can show".to_owned());
    }
    let unjudged = document.cells.iter().filter(|cell| !cell.verdict.is_judged());
    limits.extend(unjudged.clone().find_map(|cell| cell.reason.as_ref()).map(|why| {
        format!(
            "{} of {} cells were not judged: {}",
            unjudged.count(),
            document.cells.len(),
            why.lines().next().unwrap_or_default()
        )
    }));
    let earlier =
        reach.earlier.iter().filter(|cell| cell.symptom().is_some()).map(|cell| cell.toolchain);
    let unseen: BTreeSet<Release> = earlier
        .filter(|release| !found.iter().any(|(_, finding)| finding.bad.contains(release)))
        .collect();
    limits.extend(unseen.iter().map(|release| format!("an earlier run failed on {release}, which `--toolchain` must name to have that explained")));
    limits
}

/// Tries the innocent causes first, and blames the compiler last.
fn diagnose(
    lab: &Lab,
    contrast: &Contrast,
    checks: &[SourceCheck],
    evidence: &mut Vec<String>,
) -> Result<Finding> {
    if contrast.is_of_building() {
        return stage::of_build_failure(lab, contrast, evidence);
    }
    if !contrast.repeats(lab, evidence)? {
        return Ok(Finding::unknown(
            None,
            "the result varies from run to run, and no check of the source says why",
        ));
    }
    let strict = match float::rule_out(lab, contrast, evidence)? {
        Ok(strict) => strict,
        Err(finding) => return Ok(finding),
    };
    if let Some(finding) = library::changed(lab, &strict, evidence)? {
        return Ok(finding);
    }
    let is_sanitized =
        checks.iter().filter(|check| check.is_sanitizer).all(|check| check.outcome == Check::Clean);
    stage::of_wrong_result(lab, &strict, is_sanitized, evidence)
}
