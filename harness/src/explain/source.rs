//! Looks for bugs in the source, on its plainest build.

use serde::Serialize;
use strum::IntoEnumIterator;

use super::lab::{Lab, Probe};
use super::{Cause, Finding, signs};
use crate::build::{Build, Failure, Product};
use crate::error::Result;
use crate::execute::{Check, Outcome, Sanitizer, find_sanitizer, run_host};
use crate::exit::Exit;
use crate::matrix::{Document, Setting};
use crate::suite::Verdict;

#[derive(Debug, Serialize)]
pub struct SourceCheck {
    pub name: String,
    #[serde(flatten)]
    pub outcome: Check,
    #[serde(skip)]
    pub(super) is_sanitizer: bool,
}

pub(super) fn check(lab: &Lab, document: &Document) -> Result<Vec<SourceCheck>> {
    let first = document.cells.first().map(|cell| &cell.variant);
    let cells = document.cells.iter().rev().filter(|cell| Some(&cell.variant) == first);
    let mut settings: Vec<Setting> =
        cells.map(|cell| lab.plainest(&lab.setting_of(cell))).collect();
    settings.dedup();
    let mut built = None;
    for setting in &settings {
        if lab.build(&setting.into())?.failure().is_none() {
            built = Some(setting);
            break;
        }
    }
    let Some(setting) = built.or(settings.first()) else { return Ok(Vec::new()) };

    let (on_gpu, on_cpu) = std::thread::scope(|scope| {
        let on_cpu = scope.spawn(|| {
            Ok::<_, crate::error::Error>([on_executor(lab, setting)?, on_host(lab, setting)?])
        });
        (under_sanitizers(lab, setting), on_cpu.join().expect("no check panics"))
    });
    let sanitizers = on_gpu?.into_iter().map(|(tool, outcome)| SourceCheck {
        name: tool.to_string(),
        outcome,
        is_sanitizer: true,
    });
    let others = ["the PTX executor", "UBSan on the CPU"].into_iter().zip(on_cpu?);
    Ok(sanitizers
        .chain(others.map(|(name, outcome)| SourceCheck {
            name: name.to_owned(),
            outcome,
            is_sanitizer: false,
        }))
        .collect())
}

fn under_sanitizers(lab: &Lab, setting: &Setting) -> Result<Vec<(Sanitizer, Check)>> {
    let none =
        |why: &str| Sanitizer::iter().map(|tool| (tool, Check::NotRun(why.to_owned()))).collect();
    if !lab.sanitizes {
        return Ok(none("it is left out for generated code"));
    }
    let built = lab.build(&setting.into())?;
    let compilers = lab.nvcc_paths();
    let tool = find_sanitizer(&compilers.iter().map(AsRef::as_ref).collect::<Vec<_>>());
    Ok(match (built.failure(), tool) {
        (Some(failure), _) => none(&unbuilt(failure)),
        _ if lab.engine.driver()?.is_none() => none("there is no GPU in use"),
        (_, None) => none("compute-sanitizer is not on PATH or in CUDA_HOME"),
        (None, Some(tool)) => lab
            .engine
            .sanitize(&lab.case, &built, &tool)?
            .unwrap_or_else(|| none(&format!("no GPU here runs {}", built.cell.arch))),
    })
}

fn unbuilt(failure: &Failure) -> String {
    format!("there is no debug build: {}", failure.message)
}

fn on_executor(lab: &Lab, setting: &Setting) -> Result<Check> {
    let trial = lab.evaluate(&setting.into())?;
    Ok(match trial.failure() {
        None => Check::Clean,
        Some(failure) if trial.build.product.is_err() => Check::NotRun(unbuilt(failure)),
        Some(failure) if failure.verdict == Verdict::Fault => Check::Found(failure.message.clone()),
        Some(failure) => Check::NotRun(failure.message.clone()),
    })
}

fn on_host(lab: &Lab, setting: &Setting) -> Result<Check> {
    let Err(failure) = lab.on_host(setting, 0)? else { return Ok(Check::Clean) };
    let message = failure.message.trim_start_matches("the host reference: ").to_owned();
    // The stand-ins for CUDA can fail in ways that say nothing of the source.
    let is_undefined =
        failure.verdict == Verdict::Fault && message.contains(": undefined behaviour: ");
    Ok(match is_undefined {
        true if lab.may_have(signs::CONDITIONAL) => Check::NotRun(format!(
            "macros may give the CPU other text than the GPU, but in that it found {message}"
        )),
        true => Check::Found(message),
        false => Check::NotRun(message),
    })
}

impl Lab<'_> {
    /// The case's build for the CPU at `-O` of `level`, which no toolchain or profile changes.
    pub(super) fn host_build(&self, setting: &Setting, level: u8) -> Result<Build> {
        let skipped = |why: &str| {
            Ok(Build { command: None, product: Err(Failure::new(Verdict::Skipped, why)) })
        };
        let Some(kernel) = self.case.kernel() else { return skipped("a program needs a GPU") };
        if self.case.sources.iter().any(|source| source.ends_with(".ptx")) {
            return skipped("PTX cannot be compiled for the CPU");
        }
        let key = format!("{}|host{}", self.case.name, "+".repeat(level.into()));
        if let Some(built) = self.builds.lock().unwrap().get(&key) {
            return Ok(built.build.clone());
        }
        let slots = self.slots.lock().unwrap().clone();
        let Some(toolchain) =
            slots.iter().flat_map(|slot| &slot.toolchain).rfind(|toolchain| toolchain.host.is_ok())
        else {
            return skipped("the pack lacks this build, which `warpdiff pack --explain` adds");
        };
        let product = self
            .engine
            .builder()
            .build_host(&self.case, kernel, toolchain, level)?
            .map(Product::Program);
        let (cell, build) =
            (self.build(&Probe::from(setting))?.cell, Build { command: None, product });
        self.builds.lock().unwrap().insert(key, (cell, build.clone()).into());
        Ok(build)
    }

    pub(super) fn on_host(&self, setting: &Setting, level: u8) -> Result<Outcome> {
        match (self.host_build(setting, level)?.product, self.case.kernel()) {
            (Ok(Product::Program(executable)), Some(kernel)) => {
                run_host(&self.case, kernel, &executable)
            }
            (product, _) => Ok(Err(product.expect_err("only a kernel has a host build"))),
        }
    }
}

/// The source's bug, if a check found one. It accounts for whatever differs at run time.
pub(super) fn finding(checks: &[SourceCheck], document: &Document) -> Option<Finding> {
    let found = checks.iter().filter_map(|check| match &check.outcome {
        Check::Found(what) => Some(format!("{}: {what}", check.name)),
        _ => None,
    });
    let mut evidence: Vec<String> = found.collect();
    evidence.first()?;
    let failing = document.cells.iter().filter(|cell| cell.ran && cell.verdict.is_symptom());
    let mut bad: Vec<_> = failing.map(|cell| cell.toolchain).collect();
    bad.dedup();
    if bad.is_empty() && document.exit_status() == Exit::Clean {
        evidence
            .push("no cell fails, but nothing promises that on another release or GPU".to_owned());
    }
    let summary = "the source has a bug, so no result of it can be held against a compiler";
    Some(Finding { bad, evidence, ..Finding::new(Cause::SourceBug, None, summary) })
}
