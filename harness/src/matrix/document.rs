//! The result of a run, as `--json` writes it and every reporter reads it.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Part;
use super::details::Sealed;
use crate::build::{Build, Cost};
use crate::digest::Digest;
use crate::error::{Context, Result};
use crate::execute::{Driver, Executor, Outputs, digest_of};
use crate::exit::Exit;
use crate::files;
use crate::judge::{self, Evidence, Finding, Judgement};
use crate::snapshot::{Changes, Snapshot};
use crate::suite::{Arch, Case, Release, Verdict};
use crate::value::FloatMode;

const FORMAT: u32 = 1;

#[derive(Debug, Serialize, Deserialize)]
pub struct Document {
    pub format: u32,
    /// The version that wrote it.
    pub warpdiff: String,
    /// How long the run took.
    pub seconds: f64,
    pub gpu: Option<Driver>,
    /// If it is one shard of a run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shard: Option<Part>,
    pub cells: Vec<CellResult>,
    pub cases: Vec<CaseResult>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CellResult {
    pub case: String,
    pub variant: String,
    pub toolchain: Release,
    pub profile: String,
    pub arch: Arch,
    pub executor: Executor,
    /// The model of the GPU that it was given to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gpu: Option<String>,
    pub verdict: Verdict,
    pub float_mode: FloatMode,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// In a merged result, cells of a case with the same number were judged together.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub run: usize,
    /// Whether the compilers made its code. A result file does not say.
    #[serde(skip)]
    pub built: bool,
    /// Whether its executor ran it, to the end or not.
    pub ran: bool,
    /// Cells of a case with the same letter gave the same bits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
    /// Equal for cells with the same machine code.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
    /// The name of its PTX in its case's details.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ptx: Option<String>,
    #[serde(flatten)]
    pub cost: Cost,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub known_bug: Option<judge::BugLink>,
    /// Builds the cell with plain nvcc.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub differences: Vec<Finding>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct CaseResult {
    pub name: String,
    pub about: String,
    /// Changes when the case is edited.
    pub fingerprint: String,
    /// The fingerprint that older results have for it, if that differs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shallow_fingerprint: Option<String>,
    pub groups: Vec<Group>,
    /// What repeated runs of the baseline showed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub remarks: Vec<String>,
    /// Values that `warpdiff accept` would record.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proposal: Option<Snapshot>,
    /// Why no values are proposed, where some would have been.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refusal: Option<String>,
    /// Its cells' code and values, from each run that it was merged from.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub details: Vec<Sealed>,
}

/// The cells of a case that gave the same bits.
#[derive(Debug, Serialize, Deserialize)]
pub struct Group {
    pub letter: String,
    /// Equal for the same bits, in any result.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    /// How they differ from the first group of their run.
    pub differences: Vec<Finding>,
}

fn is_zero(number: &usize) -> bool {
    *number == 0
}

impl CaseResult {
    pub fn group_of(&self, cell: &CellResult) -> Option<&Group> {
        self.groups.iter().find(|group| Some(&group.letter) == cell.group.as_ref())
    }
}

impl Document {
    pub(super) fn new() -> Document {
        let warpdiff = env!("CARGO_PKG_VERSION").to_owned();
        Document {
            format: FORMAT,
            warpdiff,
            seconds: 0.0,
            gpu: None,
            shard: None,
            cells: Vec::new(),
            cases: Vec::new(),
        }
    }

    pub(super) fn add(&mut self, case: CaseResult, cells: Vec<CellResult>) {
        self.cases.push(case);
        self.cells.extend(cells);
    }

    pub fn read(path: &Path) -> Result<Document> {
        Document::parse(files::read_text(path)?.as_bytes()).bad_input(path)
    }

    pub fn parse(json: &[u8]) -> Result<Document, String> {
        let mut document: Document = serde_json::from_slice(json).map_err(|why| {
            format!("it cannot be read as a result of `run`, `check` or `merge`: {why}")
        })?;
        if document.format != FORMAT {
            return Err("a later warpdiff wrote this result".to_owned());
        }
        // Earlier versions named only the machine's GPUs.
        let is_unnamed = document.cells.iter().all(|cell| cell.gpu.is_none());
        for cell in document.cells.iter_mut().filter(|_| is_unnamed) {
            let driver = document.gpu.as_ref().filter(|_| cell.executor == Executor::Gpu);
            cell.gpu = driver.and_then(|driver| {
                let index = driver.device_for(cell.arch, cell.profile == "jit")?;
                Some(driver.devices[index].name.clone())
            });
        }
        Ok(document)
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        files::write_json(path, self)
    }

    pub fn exit_status(&self) -> Exit {
        let any = |test: fn(Verdict) -> bool| self.cells.iter().any(|cell| test(cell.verdict));
        Exit::of(any(Verdict::is_failing), any(Verdict::is_judged))
    }
}

/// A, B, and so on to Z, then AA.
pub(super) fn letter(index: usize) -> String {
    let last = char::from(b'A' + (index % 26) as u8);
    if index < 26 { last.into() } else { format!("{}{last}", letter(index / 26 - 1)) }
}

pub(super) fn describe(
    case: &Case,
    cells: &[Evidence],
    builds: &[&Build],
    judgements: Vec<Judgement>,
    changes: Changes,
    remarks: Vec<String>,
) -> (CaseResult, Vec<CellResult>) {
    // Passing cells are lettered first, so that A is right wherever anything is.
    let is_right = |index: &usize| {
        matches!(judgements[*index].verdict, Verdict::Pass | Verdict::WithinTolerance)
    };
    let order = (0..cells.len()).filter(is_right).chain(0..cells.len());
    let mut groups: Vec<(_, &Outputs)> = Vec::new();
    for outputs in order.filter_map(|index| cells[index].outputs()) {
        let digest = digest_of(outputs);
        if groups.iter().all(|(other, ..)| *other != digest) {
            groups.push((digest, outputs));
        }
    }
    let group = |(index, (digest, outputs)): (usize, &(Digest, &Outputs))| Group {
        digest: Some(digest.short()),
        letter: letter(index),
        differences: judge::between_groups(
            case,
            [outputs, groups[0].1],
            letter(0),
            (cells, &judgements),
        ),
    };
    let described = groups.iter().enumerate().map(group).collect();
    let result = |((evidence, build), judgement): ((&Evidence, &&Build), Judgement)| CellResult {
        case: case.name.clone(),
        variant: evidence.cell.variant.clone(),
        toolchain: evidence.cell.release,
        profile: evidence.cell.profile.clone(),
        arch: evidence.cell.arch,
        executor: evidence.site.executor,
        gpu: evidence.gpu.clone(),
        verdict: judgement.verdict,
        float_mode: evidence.cell.float_mode,
        reason: judgement.reason,
        built: build.product.is_ok(),
        ran: evidence
            .runs
            .first()
            .is_some_and(|run| !matches!(run, Err(failure) if failure.verdict == Verdict::Skipped)),
        group: evidence
            .outputs()
            .map(digest_of)
            .and_then(|digest| groups.iter().position(|(other, ..)| *other == digest))
            .map(letter),
        code: build.image().map(|image| image.code.short()),
        ptx: None,
        run: 0,
        cost: build.cost(),
        command: build.command.clone(),
        differences: judgement.findings,
        known_bug: judgement.known_bug,
    };
    let results = cells.iter().zip(builds).zip(judgements).map(result).collect();
    let (name, about) = (case.name.clone(), case.about.clone());
    (
        CaseResult {
            name,
            about,
            fingerprint: case.fingerprint.short(),
            shallow_fingerprint: case.shallow_fingerprint.map(|shallow| shallow.short()),
            groups: described,
            remarks,
            proposal: changes.proposed,
            refusal: changes.refusal,
            details: Vec::new(),
        },
        results,
    )
}
