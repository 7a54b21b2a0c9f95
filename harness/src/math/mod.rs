//! Measures the error of maths functions, and sees which of their results changed.
//!
//! The compiler under test only computes results. A GPU grades all 2^32 of an f32 function against
//! its f64 twin, but only to count them and to name suspects. Every figure that is reported comes
//! from the references on the CPU.

mod bounds;
mod builds;
mod catalogue;
mod document;
mod formula;
mod grade;
mod inputs;
mod lab;
mod measure;
mod precise;
mod ranges;
mod snapshot;
mod study;
mod sweep;
mod tally;
mod verdict;

use std::collections::BTreeMap;
use std::time::Duration;

use rayon::prelude::*;

pub use bounds::Limit;
pub use builds::Builds;
pub use catalogue::{Function, select};
pub use document::{Change, Document, Entry, Measurement, Point, Trend};
pub use grade::BUCKETS;
pub use ranges::{COLUMNS, EXPONENTS};
pub use snapshot::Snapshot;

use crate::build::{Failure, Halt};
use crate::error::Result;
use crate::execute::Executor;
use crate::matrix::{Engine, ExecutorChoice};
use crate::suite::Verdict;
use bounds::Rules;
use builds::Column;
use lab::{Attempt, Lab, Target};
use measure::Gauge;
use study::Study;
use sweep::Sweeper;

/// What was found for one function on one architecture. Its entries index its own measurements.
#[derive(Default)]
struct Part {
    entries: Vec<Entry>,
    measurements: Vec<Measurement>,
    sweep_seconds: f64,
}

struct Run<'a> {
    lab: Lab<'a>,
    builds: &'a Builds,
    executor: ExecutorChoice,
}

/// Measures and judges what was built. `timeout` is for one list of inputs.
pub fn run(
    engine: &Engine,
    builds: &Builds,
    executor: ExecutorChoice,
    timeout: Duration,
) -> Result<Document> {
    let run = Run { lab: Lab::new(engine, timeout), builds, executor };
    let by_arch = || builds.columns.chunk_by(|a, b| a.cell.arch == b.cell.arch);
    let work: Vec<_> = builds
        .functions
        .iter()
        .flat_map(|function| by_arch().map(move |columns| (function, columns)))
        .collect();
    let part = |(function, columns)| run.part(function, columns);
    let parts: Vec<Part> =
        engine.in_pool(|| work.into_par_iter().with_max_len(1).map(part).collect::<Result<_>>())?;
    let mut document = Document {
        format: document::FORMAT,
        warpdiff: env!("CARGO_PKG_VERSION").to_owned(),
        seconds: 0.0,
        sweep_seconds: parts.iter().map(|part| part.sweep_seconds).sum(),
        gpu: engine.driver()?.cloned(),
        functions: Vec::new(),
        measurements: Vec::new(),
    };
    for mut part in parts {
        let indices = part.entries.iter_mut().filter_map(|entry| entry.measurement.as_mut());
        indices.for_each(|index| *index += document.measurements.len());
        document.functions.extend(part.entries);
        document.measurements.extend(part.measurements);
    }
    Ok(document)
}

impl Entry {
    fn new(function: &Function, column: &Column, executor: Executor) -> Entry {
        Entry {
            function: function.name.clone(),
            precision: function.ty,
            toolchain: column.cell.release,
            profile: column.cell.profile.clone(),
            float_mode: column.cell.float_mode,
            arch: column.cell.arch,
            executor,
            verdict: Verdict::Built,
            reason: None,
            max_error_ulp: None,
            worst_input: None,
            exhaustive: false,
            recorded: false,
            measurement: None,
            change: None,
        }
    }

    /// Takes a build's failure as its verdict, and passes on the machine's.
    fn stop(&mut self, stop: Halt) -> Result<()> {
        match stop {
            Halt::Failed(failure) => {
                (self.verdict, self.reason) = (failure.verdict, Some(failure.message))
            }
            Halt::Error(error) => return Err(error),
        }
        Ok(())
    }
}

impl Run<'_> {
    /// `columns` are of one architecture.
    fn part(&self, function: &Function, columns: &[Column]) -> Result<Part> {
        let (arch, driver) = (columns[0].cell.arch, self.lab.engine.driver()?);
        let device = driver.and_then(|driver| driver.device_for(arch, false));
        let site = driver
            .zip(device)
            .map_or("ptx".to_owned(), |(driver, index)| driver.devices[index].arch.to_string());
        let executor = self.executor.given(device.is_some());
        let mut part = Part::default();
        let mut targets = Vec::new();
        for (index, column) in columns.iter().enumerate() {
            part.entries.push(Entry::new(function, column, executor));
            match self.target(function, column, executor, device) {
                Ok(target) => targets.push((index, target)),
                Err(failure) => part.entries[index].stop(failure.into())?,
            }
        }
        if executor == Executor::None || targets.is_empty() {
            return Ok(part);
        }

        let gauge = Gauge::new(&self.lab, function, device.is_some());
        let is_swept = device.is_some() && function.is_swept() && !gauge.is_whole;
        let judge =
            is_swept.then(|| self.builds.judge(function, arch).expect("each target has a judge"));
        let sweeper = judge.map(|judge| Sweeper { lab: &self.lab, function, judge });
        let mut study = Study::new(&gauge, sweeper, &site);
        let groups = study.run(&targets.iter().map(|(_, target)| target).collect::<Vec<_>>());
        let mut earlier = BTreeMap::new();
        let mut kept = BTreeMap::new();
        for ((index, target), group) in targets.iter().zip(groups) {
            let entry = &mut part.entries[*index];
            let mut fill = |group: usize| -> Attempt<()> {
                let measurement = study.measurement(group)?.clone();
                if let Some((from, old)) =
                    earlier.insert(&target.cell.profile, (entry.toolchain, group))
                {
                    let before = study.measurement(old)?;
                    let (accuracy, digests) = (before.accuracy(), before.digests);
                    if digests != measurement.digests {
                        let compared = Some(study.compare([old, group])?);
                        entry.change =
                            Some(Change::new((from, accuracy, &digests), &measurement, compared));
                    }
                }
                verdict::judge(entry, &measurement, &self.builds.snapshot);
                entry.max_error_ulp = measurement.worst.as_ref().and_then(|worst| worst.error_ulp);
                entry.worst_input = measurement.worst.as_ref().map(|worst| worst.input.clone());
                entry.exhaustive = measurement.exhaustive;
                entry.measurement = Some(*kept.entry(group).or_insert_with(|| {
                    part.measurements.push(measurement);
                    part.measurements.len() - 1
                }));
                Ok(())
            };
            group.and_then(&mut fill).or_else(|stop| entry.stop(stop))?;
        }
        Ok(Part { sweep_seconds: study.sweep_seconds, ..part })
    }

    fn target<'a>(
        &self,
        function: &Function,
        column: &'a Column,
        executor: Executor,
        device: Option<usize>,
    ) -> Result<Target<'a>, Failure> {
        let cell = &column.cell;
        let lack = match executor {
            Executor::Gpu if device.is_none() => Some(format!("no GPU here runs {}", cell.arch)),
            Executor::Ptx if cell.jit => Some("`jit` needs a GPU's driver".to_owned()),
            _ => function.lack(cell.release, cell.arch),
        };
        if let Some(why) = lack {
            return Err(Failure::new(Verdict::Skipped, why));
        }
        let image = column.image(&function.kernel())?;
        if executor != Executor::Ptx && function.is_swept() {
            self.builds.judge(function, cell.arch)?;
        }
        Ok(Target { cell, image, rules: Rules::of(function, column.mode), device })
    }
}

#[cfg(test)]
mod tests;
