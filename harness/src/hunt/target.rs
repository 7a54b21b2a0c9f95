//! The releases and architectures that a hunt searches.

use rayon::prelude::*;

use super::batch::{Blame, Seen};
use super::program::{Composer, Sample};
use super::rig::Rig;
use super::{Brief, signature};
use crate::build::Builder;
use crate::error::{Error, Result};
use crate::execute::Executor;
use crate::matrix::{Built, Engine, Setting};
use crate::plan::Slot;
use crate::suite::{Arch, Case, KnownBug, Profile, Stage};

/// A release and an architecture, and where their code runs.
#[derive(Debug, Clone)]
pub struct Target {
    pub slot: Slot,
    pub arch: Arch,
    pub executor: Executor,
}

impl Target {
    pub fn setting(&self, profile: &Profile) -> Setting {
        Setting::new(self.slot.release, profile, self.arch)
    }

    /// A kernel case's PTX, if the front end takes it. ptxas does not run, as it might crash.
    pub fn ptx(&self, builder: &Builder, case: &Case, profile: &Profile) -> Result<Option<String>> {
        let setting = self.setting(&Profile { jit: true, ..profile.clone() });
        let setting = Setting { variant: case.variant_names()[0].to_owned(), ..setting };
        let built = Built::new(builder, case, &self.slot, &setting)?;
        Ok(built.image().map(|image| String::from_utf8_lossy(&image.ptx[0].1).into_owned()))
    }

    /// The cases, with the signature of their PTX for each bug of ptxas that states none.
    pub fn signed(&self, engine: &Engine, cases: &[Case], profile: &Profile) -> Result<Vec<Case>> {
        let lacks_one = |bug: &KnownBug| bug.stage == Stage::Ptxas && bug.signatures.is_empty();
        let sign = |mut case: Case| {
            if case.kernel().is_some() && case.known_bugs.iter().any(lacks_one) {
                let signature =
                    self.ptx(engine.builder(), &case, profile)?.map(|it| signature::of_ptx(&it));
                let unsigned = case.known_bugs.iter_mut().filter(|bug| lacks_one(bug));
                unsigned.for_each(|bug| bug.signatures.extend(signature.clone()));
            }
            Ok(case)
        };
        engine.in_pool(|| cases.par_iter().cloned().map(sign).collect())
    }
}

/// Each release and architecture that go together. One that cannot run a trivial program is an error.
pub fn targets(rig: &Rig, brief: &Brief) -> Result<Vec<Target>> {
    let (mut targets, driver) = (Vec::new(), rig.engine.driver()?);
    for &arch in &brief.searched.archs {
        if arch.number < Composer::LEAST_ARCH {
            return Err(Error::Input(format!(
                "`hunt` needs {} or later",
                Arch::new(Composer::LEAST_ARCH)
            )));
        }
        let has_device = driver.and_then(|it| it.device_for(arch, false)).is_some();
        let executor = brief.executor.given(has_device);
        if executor == Executor::Gpu && !has_device {
            return Err(Error::Machine(format!("no GPU here runs {arch}")));
        }
        let able = brief.searched.toolchains.iter().filter(|it| {
            it.toolchain.as_ref().is_ok_and(|it| it.supports(arch) && it.host.is_ok())
        });
        targets.extend(able.map(|slot| Target { slot: slot.clone(), arch, executor }));
    }
    if targets.is_empty() {
        return Err(Error::Machine(
            "none of the releases can build for these architectures here".to_owned(),
        ));
    }
    let profiles = Vec::from_iter(&brief.profiles);
    let check = |target: &Target| {
        let all = rig.judge(&[Sample::trivial()], target, &profiles, Blame::Each)?;
        let wrong =
            profiles.iter().zip(all.concat()).find(|(_, seen)| !matches!(seen, Seen::Right));
        let Some((profile, seen)) = wrong else { return Ok(()) };
        let why = seen.symptom().map_or("it could not be run", |it| &it.failure.message);
        let (release, profile) = (target.slot.release, &profile.name);
        Err(Error::Machine(format!(
            "nvcc {release} fails on a trivial kernel under `{profile}`: {why}"
        )))
    };
    std::thread::scope(|scope| {
        let checks: Vec<_> = targets.iter().map(|target| scope.spawn(|| check(target))).collect();
        checks.into_iter().try_for_each(|check| check.join().expect("no check panics"))
    })?;
    Ok(targets)
}
