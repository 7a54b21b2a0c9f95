//! One case on its way through the pipeline: identical code runs once, and failures run again.

use std::collections::HashMap;
use std::sync::Arc;

use super::{CaseResult, CellResult, Subject, document};
use crate::build::Build;
use crate::digest::Digest;
use crate::error::Result;
use crate::execute::{Gpu, Outcome, digest_of};
use crate::judge::{Evidence, Judge, Judgement};
use crate::plan::Baseline;
use crate::snapshot::{Changes, Store};
use crate::value::Value;

/// Cells that agree on this give the same outputs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Code {
    Machine { digest: Digest, device: usize },
    Ptx { digest: Digest, may_fuse: bool },
}

pub(super) struct Progress<'a> {
    subject: &'a Subject,
    cells: Vec<Option<(Evidence, Build, Option<Code>)>>,
    /// Empty while the code is running.
    runs: HashMap<Code, Vec<Outcome>>,
    /// One copy of each distinct output, however many cells give it.
    values: HashMap<(Digest, String), Arc<Value>>,
}

impl<'a> Progress<'a> {
    pub fn new(subject: &'a Subject) -> Progress<'a> {
        Progress {
            subject,
            cells: vec![None; subject.cells.len()],
            runs: HashMap::new(),
            values: HashMap::new(),
        }
    }

    /// Returns how many cells that finishes, and whether `code` is yet to be run.
    pub fn add_cell(
        &mut self,
        index: usize,
        evidence: Evidence,
        build: Build,
        code: Option<Code>,
    ) -> (usize, bool) {
        self.cells[index] = Some((evidence, build, code));
        let Some(code) = code else { return (1, false) };
        let is_first = !self.runs.contains_key(&code);
        (usize::from(!self.runs.entry(code).or_default().is_empty()), is_first)
    }

    /// Returns how many cells have this code.
    pub fn add_runs(&mut self, code: Code, mut outcomes: Vec<Outcome>) -> usize {
        for output in outcomes.iter_mut().flatten().flat_map(|outputs| outputs.values_mut()) {
            let kept = self.values.entry((output.digest, output.value.shape()));
            output.value = Arc::clone(kept.or_insert_with(|| Arc::clone(&output.value)));
        }
        self.runs.entry(code).or_default().extend(outcomes);
        self.cells.iter().flatten().filter(|(.., other)| *other == Some(code)).count()
    }

    pub fn is_complete(&self) -> bool {
        self.cells.iter().all(Option::is_some) && self.runs.values().all(|runs| !runs.is_empty())
    }

    pub fn conclude(
        mut self,
        baseline: &Baseline,
        gpu: Option<&Gpu>,
        store: Option<&Store>,
    ) -> Result<(CaseResult, Vec<CellResult>)> {
        let (mut evidence, mut judgements) = self.judge(baseline);
        if let Some(gpu) = gpu
            && self.run_failures_again(gpu, &judgements)?
        {
            (evidence, judgements) = self.judge(baseline);
        }
        let Subject { case, snapshot, .. } = self.subject;
        let mut changes = snapshot
            .as_ref()
            .map(|snapshot| Changes::gather(case, snapshot, &evidence, &judgements))
            .unwrap_or_default();
        if let Some(store) = store {
            store.propose(case, &mut changes)?;
        }
        let builds: Vec<&Build> = self.cells.iter().flatten().map(|(_, build, _)| build).collect();
        Ok(document::describe(case, &evidence, &builds, judgements, changes))
    }

    fn judge(&self, baseline: &Baseline) -> (Vec<Evidence>, Vec<Judgement>) {
        let with_runs = |(evidence, _, code): &(Evidence, Build, Option<Code>)| match code {
            Some(code) => Evidence { runs: self.runs[code].clone(), ..evidence.clone() },
            None => evidence.clone(),
        };
        let cells: Vec<Evidence> = self.cells.iter().flatten().map(with_runs).collect();
        let snapshot = self.subject.snapshot.as_ref().map(|snapshot| &snapshot.records);
        let judgements =
            Judge { case: &self.subject.case, snapshot, baseline, cells: &cells }.judge();
        (cells, judgements)
    }

    /// Runs each failing cell, and the cell that it was held to, in a fresh worker. False if there is none.
    fn run_failures_again(&mut self, gpu: &Gpu, judgements: &[Judgement]) -> Result<bool> {
        let failing =
            judgements.iter().enumerate().filter(|(_, judgement)| judgement.verdict.is_failing());
        let (mut repeated, mut results) = (Vec::new(), Vec::new());
        for index in
            failing.flat_map(|(index, judgement)| [Some(index), judgement.baseline]).flatten()
        {
            let Some((
                evidence,
                Build { product: Ok(product), .. },
                Some(code @ Code::Machine { device, .. }),
            )) = &self.cells[index]
            else {
                continue;
            };
            if repeated.contains(code) {
                continue;
            }
            // Once a fresh worker has given these very bits, an old one is not what caused them.
            let result = self.runs[code][0].as_ref().ok().map(digest_of);
            if !results.contains(&result) {
                results.push(result);
                gpu.refresh();
            }
            repeated.push(*code);
            let outcomes = gpu.run(&self.subject.case, product, evidence.cell.release, *device)?;
            self.add_runs(*code, outcomes);
        }
        Ok(!repeated.is_empty())
    }
}
