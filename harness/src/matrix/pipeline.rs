//! Builds on every core while the GPUs run what is ready.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;

use rayon::ScopeFifo;
use rayon::prelude::*;

use super::details::Draft;
use super::placement::{Queue, devices_for};
use super::progress::{Code, Progress};
use super::tasks::{Message, Tasks, answer};
use super::{Document, Engine, Event, Listener, Subject, Supply};
use crate::build::{Build, Failure, Product};
use crate::error::Result;
use crate::execute::Executor;
use crate::judge::{Evidence, Site};
use crate::plan::{Baseline, Cell};
use crate::process::check_interrupt;
use crate::snapshot::Store;
use crate::suite::{Case, Release, Verdict};

/// Code that waits for a GPU.
struct GpuJob {
    subject: usize,
    code: Code,
    product: Product,
    release: Release,
}

impl Engine {
    /// Builds every cell, and keeps the builds in the subjects.
    pub fn build(&self, subjects: &mut [Subject], listener: Listener) -> Result<()> {
        let mut builds = Vec::new();
        let total: usize = subjects.iter().map(|subject| subject.cells.len()).sum();
        self.pump(subjects, listener, |message, _, _, listener| {
            if let Message::Built(subject, cell, mut build) = message {
                if let Ok(Product::Project(tree)) = &mut build.product {
                    *tree = tree.packed(&subjects[subject].case)?;
                }
                builds.push((subject, cell, build));
                listener(Event::CellDone);
            }
            Ok(builds.len() == total)
        })?;
        for (subject, cell, build) in builds {
            subjects[subject].cells[cell].1 = Supply::Built(build);
        }
        Ok(())
    }

    /// Builds, runs and judges. Proposed snapshots go into the document, and into `store` if given.
    pub fn run(
        &self,
        subjects: &[Subject],
        baseline: &Baseline,
        store: Option<&Store>,
        listener: Listener,
    ) -> Result<Document> {
        let mut progress: Vec<Option<Progress>> =
            subjects.iter().map(|subject| Some(Progress::new(subject))).collect();
        let mut results: Vec<_> =
            subjects.iter().map(|subject| subject.cells.is_empty().then_some(None)).collect();
        let mut document = Document::new();
        let (mut told, mut drafts, mut queue) = (0, Vec::new(), Queue::default());
        std::thread::scope(|threads| {
            self.pump(subjects, listener, |message, scope, tasks, listener| {
                let (Message::Built(index, ..) | Message::Ran(index, ..)) = message;
                let state = progress[index].as_mut().expect("a case ends with its last message");
                let done = match message {
                    Message::Built(_, cell, build) => {
                        self.dispatch(state, (index, cell), build, scope, tasks, &mut queue)?
                    }
                    Message::Ran(_, code, device, outcomes) => {
                        device.into_iter().for_each(|device| queue.free(device));
                        state.add_runs(code, outcomes)
                    }
                };
                (0..done).for_each(|_| listener(Event::CellDone));
                while let Some((job, device)) = queue.next() {
                    let (case, sender) = (&subjects[job.subject].case, tasks.sender.clone());
                    threads.spawn(move || answer(&sender, || self.run_job(case, job, device)));
                }
                if let Some(state) = progress[index].take_if(|state| state.is_complete()) {
                    results[index] = Some(Some(state.conclude(baseline, self, store)?));
                }
                while let Some(result) = results.get_mut(told).and_then(Option::take) {
                    if let Some((case, cells, draft)) = result {
                        listener(Event::CaseDone(&case, &cells));
                        document.add(case, cells);
                        drafts.push(draft);
                    }
                    told += 1;
                }
                Ok(told == subjects.len())
            })
        })?;
        let sealed: Vec<_> = self
            .pool
            .install(|| drafts.into_par_iter().map(|draft| draft.map(Draft::seal)).collect());
        document
            .cases
            .iter_mut()
            .zip(sealed)
            .for_each(|(case, sealed)| case.details.extend(sealed));
        document.gpu = self.driver()?.cloned();
        for (index, device) in document.gpu.iter_mut().flat_map(|gpu| &mut gpu.devices).enumerate()
        {
            device.runs = queue.given(index);
        }
        Ok(document)
    }

    fn run_job(&self, case: &Case, job: GpuJob, device: usize) -> Result<Message> {
        let gpu = self.gpu.as_ref().expect("a device was chosen");
        let outcomes = gpu.run(case, &job.product, job.release, device)?;
        Ok(Message::Ran(job.subject, job.code, Some(device), outcomes))
    }

    /// Starts every build, and hands `handle` each message until it says that all is done.
    fn pump<'a>(
        &'a self,
        subjects: &'a [Subject],
        listener: Listener,
        mut handle: impl for<'b> FnMut(Message, &ScopeFifo<'b>, &Tasks<'b>, Listener) -> Result<bool>,
    ) -> Result<()> {
        let cells = subjects.iter().map(|subject| subject.cells.len()).sum();
        listener(Event::Started { cells });
        let (sender, messages) = mpsc::channel();
        let is_over = AtomicBool::new(false);
        let tasks = Tasks { builder: &self.builder, subjects, sender, is_over: &is_over };
        self.pool.in_place_scope_fifo(|scope| {
            for (index, subject) in subjects.iter().enumerate() {
                subject.batches.iter().for_each(|batch| tasks.build(scope, index, batch));
            }
            let mut result = Ok(cells == 0);
            while matches!(result, Ok(false)) {
                let message = messages.recv().expect("this thread holds a sender");
                result = check_interrupt().and_then(|()| handle(message?, scope, &tasks, listener));
            }
            is_over.store(true, Ordering::Relaxed);
            result.map(drop)
        })
    }

    /// Sends a built cell to its executor, unless the same code has been. Returns how many cells are done.
    fn dispatch<'a>(
        &self,
        state: &mut Progress,
        (index, cell): (usize, usize),
        build: Build,
        scope: &ScopeFifo<'a>,
        tasks: &Tasks<'a>,
        queue: &mut Queue<GpuJob>,
    ) -> Result<usize> {
        let subject = &tasks.subjects[index];
        let planned = &subject.cells[cell].0;
        let (mut evidence, mut devices) = self.place(&subject.case, index, planned)?;
        // A project's command may reach a GPU that this machine cannot see.
        if subject.case.project().is_some() && self.gpu.is_some() {
            (evidence.site.executor, devices) = (Executor::Gpu, vec![0]);
        }
        let device = devices.first().copied();
        evidence.gpu =
            self.driver()?.zip(device).map(|(driver, index)| driver.devices[index].name.clone());
        evidence.build = build.product.as_ref().map(drop).map_err(Failure::clone);
        match &build.product {
            Ok(Product::Kernel(image)) => evidence.flaw = image.flaw.clone(),
            Ok(Product::Project(tree)) => {
                evidence.cell.float_mode = tree.float_mode.unwrap_or(planned.float_mode)
            }
            _ => {}
        }
        let skip = |why: String| vec![Err(Failure::new(Verdict::Skipped, why))];
        let mut code = None;
        match (&build.product, evidence.site.executor, device) {
            (Err(_), ..) | (_, Executor::None, _) => {}
            (Ok(product), _, Some(device)) => {
                code = Some(Code::Machine { digest: product.code(), device })
            }
            (_, Executor::Gpu, None) => {
                evidence.runs = skip(format!("no GPU here runs {}", planned.arch))
            }
            (Ok(Product::Program(_) | Product::Project(_)), ..) => {
                evidence.runs = skip("built, but a program runs only on a GPU".to_owned())
            }
            _ if subject.case.needs_gpu => {
                evidence.runs = skip("built, but the case needs a GPU".to_owned())
            }
            _ if planned.jit => {
                evidence.runs =
                    skip("`jit` tests the driver's compiler, so it needs a GPU".to_owned())
            }
            (Ok(Product::Kernel(image)), ..) => {
                code = Some(Code::Ptx { digest: image.ptx_digest(), may_fuse: planned.may_fuse })
            }
        }
        let product = build.product.clone();
        let (done, is_first) = state.add_cell(cell, evidence, build, code);
        match (code.filter(|_| is_first), product) {
            (Some(code @ Code::Machine { .. }), Ok(product)) => {
                let job = GpuJob { subject: index, code, product, release: planned.release };
                queue.add(job, devices);
                Ok(0)
            }
            (Some(code @ Code::Ptx { .. }), Ok(Product::Kernel(image))) => {
                tasks.spawn(scope, move |_, tasks| {
                    Ok(Message::Ran(index, code, None, tasks.evaluate(subject, cell, &image)?))
                });
                Ok(0)
            }
            _ => Ok(done),
        }
    }

    /// Where a cell of case number `index` runs, and on which devices it may if that is a GPU.
    fn place(&self, case: &Case, index: usize, cell: &Cell) -> Result<(Evidence, Vec<usize>)> {
        let turn = case.kernel().map(|_| index);
        let driver = self.driver()?;
        let devices =
            driver.map_or(Vec::new(), |driver| devices_for(driver, cell.arch, cell.jit, turn));
        let found = driver.zip(devices.first().copied());
        let executor = self.executor.given(found.is_some());
        let device = found
            .map(|(driver, index)| driver.devices[index].arch)
            .filter(|arch| arch.number != cell.arch.number);
        let assembler =
            found.filter(|_| cell.jit).map_or(cell.release, |(driver, _)| driver.release);
        let evidence = Evidence {
            assembler,
            ..Evidence::new(cell, Site { executor, arch: cell.arch, device })
        };
        Ok((evidence, devices))
    }
}
