//! Takes one hit to a reduced program with its traits, and a new group to its evidence.

use std::collections::BTreeSet;

use super::batch::{Blame, Seen, mismatch};
use super::group::Traits;
use super::rig::{COMPILE_TIMEOUT, Rig};
use super::shrink::{Failing, shrink};
use super::signature;
use super::target::Target;
use crate::error::{Error, Result};
use crate::execute::Executor;
use crate::explain::{self, Finding, Lab, Reach};
use crate::files;
use crate::matrix::{Suspect, run_on_host};
use crate::plan::Axes;
use crate::repro::Bundle;
use crate::suite::{Arch, Case, HOST, Profile, Signature, Stage, Verdict};
use crate::value::FloatMode;

/// A program that failed in its batch.
#[derive(Clone)]
pub struct Hit {
    pub failing: Failing,
    pub target: Target,
    pub profile: Profile,
    /// Its place among the seed's programs.
    pub number: u64,
}

/// What `warpdiff repro` would make of a reduced hit.
pub struct Dossier {
    pub suspect: Suspect,
    pub finding: Option<Finding>,
    pub bundle: Bundle,
}

impl Hit {
    /// None if it does not fail alone, or if the rig gives up.
    pub fn reduced(&self, rig: &Rig) -> Result<Option<Hit>> {
        let original = &self.failing.symptom.failure;
        let test = |samples: &[_]| {
            let seen = rig.judge(samples, &self.target, &[&self.profile], Blame::First)?.remove(0);
            let same = |seen: &Seen| {
                seen.symptom().cloned().filter(|it| {
                    (it.failure.verdict, it.failure.stage) == (original.verdict, original.stage)
                })
            };
            Ok(seen.iter().map(same).collect())
        };
        Ok(shrink(&self.failing, &test)?.map(|failing| Hit { failing, ..self.clone() }))
    }

    /// Tries it on each release of `axes`, and on the PTX executor to tell the stage.
    pub fn traits(&self, rig: &Rig, axes: &Axes) -> Result<Traits> {
        let (Failing { sample, symptom }, own) = (&self.failing, self.target.slot.release);
        let (mut bad, mut good) = (BTreeSet::from([own]), BTreeSet::new());
        for slot in axes.toolchains.iter().filter(|slot| slot.release != own) {
            let target = Target { slot: slot.clone(), ..self.target.clone() };
            match rig.judge_alone(sample, &target, &self.profile)? {
                Seen::Right => good.insert(slot.release),
                Seen::Wrong(it) if it.failure.verdict == symptom.failure.verdict => {
                    bad.insert(slot.release)
                }
                _ => false,
            };
        }
        let stage = match (symptom.failure.stage, self.target.executor) {
            (Some(stage), _) => stage,
            (None, Executor::Gpu) => {
                let on_cpu = Target { executor: Executor::Ptx, ..self.target.clone() };
                let seen = rig.judge_alone(sample, &on_cpu, &self.profile)?;
                seen.symptom().map_or(Stage::Ptxas, |_| Stage::Cicc)
            }
            (None, _) => Stage::Cicc,
        };
        // Wrong PTX says little of what the source asked for.
        let ptx = (stage == Stage::Ptxas).then(|| rig.ptx(sample, &self.target, &self.profile));
        let rare = ptx
            .transpose()?
            .flatten()
            .map(|it| signature::of_ptx(&it))
            .filter(|it| !it.0.is_empty());
        Ok(Traits {
            symptom: symptom.failure.verdict,
            stage,
            arch: self.target.arch,
            toolchain: own,
            profile: self.profile.name.clone(),
            bad,
            good,
            signature: rare.unwrap_or_else(|| Signature(sample.program.telling_features())),
        })
    }

    /// Confirms the answer on the CPU under UBSan, explains the failure and makes a reproducer. The
    /// inner error is why the hit cannot be held against the compiler.
    pub fn dossier(&self, rig: &Rig, axes: &Axes, name: &str) -> Result<Result<Dossier, String>> {
        let (engine, sample, scratch) = (rig.engine, &self.failing.sample, files::scratch()?);
        let modes = [FloatMode::Strict, FloatMode::Contracted];
        // Every build that shows a hang lasts this long, and `explain` makes many.
        let failure = &self.failing.symptom.failure;
        let is_hang = failure.stage.is_some() && failure.verdict == Verdict::Timeout;
        let compile_timeout = if is_hang { COMPILE_TIMEOUT } else { 6 * COMPILE_TIMEOUT };
        let case = Case {
            name: name.to_owned(),
            path: name.to_owned(),
            about: "A generated program, reduced.".to_owned(),
            expect: Default::default(),
            reference: Some(HOST.to_owned()),
            compile_timeout,
            min_arch: Some(Arch::new(sample.program.least_arch())),
            float_modes: if sample.program.has_floats() { modes.into() } else { Vec::new() },
            ..rig.case(std::slice::from_ref(sample), scratch.path())?
        };
        let toolchain = self.target.slot.toolchain.as_ref().expect("it built the hit");
        let kernel = case.kernel().expect("a program is a kernel");
        let doubt =
            match engine.in_pool(|| run_on_host(engine.builder(), &case, kernel, toolchain))? {
                Ok(outputs) => outputs
                    .values()
                    .find_map(|output| mismatch(sample, output))
                    .map(|it| format!("the host reference gives {}", it.failure.message)),
                Err(failure) => Some(failure.message),
            };
        if let Some(doubt) = doubt {
            return Ok(Err(doubt));
        }

        let mut axes = Axes { archs: vec![self.target.arch], ..axes.clone() };
        axes.profiles.extend(Some(self.profile.clone()).filter(|it| !axes.profiles.contains(it)));
        let suspect = match Suspect::find(engine, case, axes, &mut |_| {}) {
            Err(Error::Input(why)) => return Ok(Err(why)),
            suspect => suspect?,
        };
        let lab = Lab::new(engine, &suspect.case, &suspect.axes)?.without_sanitizers();
        let explanation =
            explain::explain(&lab, &suspect.document, &Reach::default(), &mut |_| {})?;
        let finding = explanation.of(&suspect.bad.result).cloned();
        let bundle = Bundle::make(engine, &suspect, finding.as_ref())?;
        Ok(Ok(Dossier { suspect, finding, bundle }))
    }
}
