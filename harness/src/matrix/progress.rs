//! One case on its way through the pipeline: identical code runs once, and failures run again.

use std::collections::HashMap;
use std::sync::Arc;

use super::details::Draft;
use super::{CaseResult, CellResult, Engine, Subject, document};
use crate::build::{Build, Product};
use crate::digest::Digest;
use crate::error::Result;
use crate::execute::{Gpu, Outcome, Outputs, digest_of};
use crate::judge::{Evidence, Judge, Judgement};
use crate::plan::Baseline;
use crate::snapshot::{Changes, Store};
use crate::value::Value;

/// Cells that agree on this give the same outputs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Code {
    /// `device` is the first of those of one model that may run it.
    Machine {
        digest: Digest,
        device: usize,
    },
    Ptx {
        digest: Digest,
        may_fuse: bool,
    },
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
        engine: &Engine,
        store: Option<&Store>,
    ) -> Result<(CaseResult, Vec<CellResult>, Option<Draft>)> {
        let gpu = engine.gpu.as_ref();
        let Subject { case, snapshot, .. } = self.subject;
        let root =
            (case.repeat > 1).then(|| self.with_judge(baseline, |judge| judge.root()).1).flatten();
        if let Some((gpu, root)) = gpu.zip(root) {
            (1..case.repeat).try_for_each(|_| self.run_again(gpu, root, false))?;
        }
        let project = self.project_digest();
        let judge = |judge: &Judge| {
            let mut judgements = judge.judge();
            snapshot
                .iter()
                .for_each(|snapshot| snapshot.doubt_if_edited(case, project, &mut judgements));
            (judgements, judge.remarks())
        };
        let (mut evidence, (mut judgements, mut remarks)) = self.with_judge(baseline, judge);
        if let Some(gpu) = gpu
            && self.run_failures_again(gpu, &judgements)?
        {
            (evidence, (judgements, remarks)) = self.with_judge(baseline, judge);
        }
        let mut changes = snapshot
            .as_ref()
            .map(|snapshot| Changes::gather(case, project, snapshot, &evidence, &judgements))
            .unwrap_or_default();
        if let Some(store) = store {
            store.propose(case, &mut changes)?;
        }
        let builds: Vec<&Build> = self.cells.iter().flatten().map(|(_, build, _)| build).collect();
        let (result, mut cells) =
            document::describe(case, &evidence, &builds, judgements, changes, remarks);
        let draft = engine.keeps_details.then(|| Draft::new(case, &evidence, &builds, &mut cells));
        Ok((result, cells, draft))
    }

    /// Of the files that a project was built from.
    fn project_digest(&self) -> Option<Digest> {
        let inventory =
            self.cells.iter().flatten().find_map(|(_, build, _)| match &build.product {
                Ok(Product::Project(tree)) => tree.inventory.as_ref(),
                _ => None,
            })?;
        Some(inventory.digest(self.runs.values().flatten().flatten().flat_map(Outputs::keys)))
    }

    fn with_judge<T>(&self, baseline: &Baseline, ask: impl Fn(&Judge) -> T) -> (Vec<Evidence>, T) {
        let with_runs = |(evidence, _, code): &(Evidence, Build, Option<Code>)| match code {
            Some(code) => Evidence { runs: self.runs[code].clone(), ..evidence.clone() },
            None => evidence.clone(),
        };
        let cells: Vec<Evidence> = self.cells.iter().flatten().map(with_runs).collect();
        let snapshot = self.subject.snapshot.as_ref().map(|snapshot| &snapshot.records);
        let answer = ask(&Judge { case: &self.subject.case, snapshot, baseline, cells: &cells });
        (cells, answer)
    }

    /// Runs each failing cell, and the cell that it was held to, in a fresh worker. False if that
    /// gave only the same outputs again.
    fn run_failures_again(&mut self, gpu: &Gpu, judgements: &[Judgement]) -> Result<bool> {
        let failing =
            judgements.iter().enumerate().filter(|(_, judgement)| judgement.verdict.is_failing());
        let (mut repeated, mut results) = (Vec::new(), Vec::new());
        for index in
            failing.flat_map(|(index, judgement)| [Some(index), judgement.baseline]).flatten()
        {
            let code = self.cells[index].as_ref().and_then(|(.., code)| *code);
            let Some(code) = code
                .filter(|code| matches!(code, Code::Machine { .. }) && !repeated.contains(code))
            else {
                continue;
            };
            // Once a fresh worker has given these very bits, an old one is not what caused them.
            // Values that are only new need no more than a second run.
            let result = self.runs[&code][0].as_ref().ok().map(digest_of);
            let fresh = judgements[index].verdict.is_symptom() && !results.contains(&result);
            results.extend(fresh.then_some(result));
            repeated.push(code);
            self.run_again(gpu, index, fresh)?;
        }
        let is_steady = |code: &Code| {
            let mut digests = self.runs[code].iter().map(|run| run.as_ref().ok().map(digest_of));
            digests.next().flatten().is_some_and(|first| digests.all(|other| other == Some(first)))
        };
        Ok(!repeated.iter().all(is_steady))
    }

    /// Does nothing for a cell that was evaluated, since that gives the same each time.
    fn run_again(&mut self, gpu: &Gpu, index: usize, fresh: bool) -> Result<()> {
        if let Some((
            evidence,
            Build { product: Ok(product), .. },
            Some(code @ Code::Machine { device, .. }),
        )) = &self.cells[index]
        {
            let outcomes =
                gpu.run_in(&self.subject.case, product, evidence.cell.release, *device, fresh)?;
            self.add_runs(*code, outcomes);
        }
        Ok(())
    }
}
