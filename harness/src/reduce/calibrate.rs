//! Finds the checks that the original passes, which every smaller draft must then pass too.

use std::sync::Arc;
use std::time::Duration;

use super::checks::{Checks, Objection, Proof, Role};
use super::draft::Draft;
use super::trial::{Depth, Trial};
use super::workshop::Workshop;
use super::{probes, start};
use crate::error::{Error, Result};
use crate::execute::Executor;
use crate::judge::held_to;
use crate::matrix::Suspect;
use crate::suite::{Case, Flags, Kind, Verdict};
use crate::value::FloatMode;

pub struct Calibrated {
    pub draft: Draft,
    pub checks: Checks,
    pub proof: Proof,
    /// What the user should know of the checks.
    pub notes: Vec<String>,
}

pub fn calibrate(suspect: &Suspect, workshop: &Workshop) -> Result<Calibrated> {
    let checks = probes::first_checks(suspect)?;
    let mut first_refusal = None;
    for draft in start::drafts(&suspect.case, &suspect.bad.setting)? {
        let (original, checks, notes) = (&suspect.case, checks.clone(), Vec::new());
        match (Calibration { original, draft, checks, notes, is_made_strict: false }).run(workshop)
        {
            Err(refusal @ Error::Input(_)) => first_refusal = first_refusal.or(Some(refusal)),
            other => return other,
        }
    }
    Err(first_refusal.expect("there is a draft"))
}

struct Calibration<'a> {
    original: &'a Case,
    draft: Draft,
    checks: Checks,
    notes: Vec<String>,
    is_made_strict: bool,
}

impl Calibration<'_> {
    fn run(mut self, workshop: &Workshop) -> Result<Calibrated> {
        if let Kind::Program(program) = &mut Arc::make_mut(&mut self.draft.case).kind {
            // The result's own files take these names, and a program that never runs reads nothing.
            let own = self.original.file_name();
            let names = || self.draft.files.iter().map(|file| file.name.as_ref()).chain([&*own]);
            let runs = self.checks.bad.executor == Executor::Gpu;
            program.data.retain(|data| runs && names().all(|name| data.path != name));
        }
        // The copy's place would mean nothing to the user.
        let place = format!("{}/", workshop.lay_out(&self.draft)?.folder.display());
        let proof = loop {
            let trial = Trial::new(&self.checks, workshop, &[&self.draft], Depth::Confirm)?;
            trial.build_all()?;
            match trial.examine(0)? {
                Ok(proof) => break proof,
                Err(objection) => {
                    self.give_way(objection).map_err(|why| self.refusal(why.replace(&place, "")))?
                }
            }
        };
        let against_expect = proof.right.iter().map(|right| held_to(self.original, None, right));
        if let Some(wrong) = against_expect.into_iter().find(|held| held.verdict.is_failing()) {
            let why = format!("no build here is right: {}", wrong.reason.unwrap_or_default());
            return Err(self.refusal(why));
        }
        if self.checks.good.is_none() && proof.symptom.verdict == Verdict::CompileError {
            return Err(self.refusal(format!("no build here compiles it: {}", proof.reason)));
        }
        let Calibration { draft, mut checks, mut notes, .. } = self;
        (checks.symptom, checks.is_exact) = (Some(proof.symptom.clone()), proof.is_exact);
        let least_run = if checks.bad.executor == Executor::Gpu { 1000 } else { 100 };
        let limit = |took: Duration, least| (10 * took).max(Duration::from_millis(least));
        checks.patience.0 = checks.patience.0.min(limit(proof.took, least_run));
        if checks.is_hang() {
            checks.patience.1 = checks.patience.1.min(limit(workshop.slowest_build(), 2000));
        }
        if !checks.sees_bounds() && !checks.fails_to_build() {
            notes.push("nothing here sees races or stray accesses on the device, so run `warpdiff explain` on the result".to_owned());
        }
        let notes = notes.iter().map(|note| note.replace(&place, "")).collect();
        Ok(Calibrated { draft, checks, proof, notes })
    }

    fn refusal(&self, why: String) -> Error {
        Error::Input(format!("cannot reduce `{}`: {why}", self.original.name))
    }

    /// Drops or loosens the check that the original does not pass, or says why it must not.
    fn give_way(&mut self, objection: Objection) -> Result<(), String> {
        use Objection::*;
        // A compiler must not crash or hang on any source, however wrong.
        let is_lenient = self.checks.fails_to_build();
        let Checks { good, debug, host, uncompared, warnings, .. } = &mut self.checks;
        let note = match objection {
            Unclean(Role::Debug | Role::Host, failure)
                if failure.verdict == Verdict::Fault && !is_lenient =>
            {
                return Err(format!("its source is at fault: {}", failure.message));
            }
            Unbuilt(_, failure)
                if failure.verdict == Verdict::CompileError && !warnings.is_empty() =>
            {
                warnings.clear();
                format!("warnings of undefined behaviour are let pass: {}", failure.message)
            }
            Unbuilt(Role::Debug, failure) => {
                debug.take_if(|debug| !probes::drop_ubsan(debug));
                format!("a check of the debug build is off: {}", failure.message)
            }
            Unclean(Role::Debug, failure) => {
                debug.iter_mut().for_each(|debug| debug.executor = Executor::None);
                format!("the debug build is not checked for faults: {}", failure.message)
            }
            Unclean(Role::Host, failure) => {
                *host = None;
                format!("UBSan does not check the source: {}", failure.message)
            }
            Differs(role, why) => {
                let name = if role == Role::Host { "host" } else { "debug" };
                if !is_lenient && !self.original.is_fully_expected() {
                    return Err(format!("no answer can be trusted, since the {name} build {why}"));
                }
                uncompared.push(role);
                format!("the {name} build's answer is not used: it {why}")
            }
            Unclean(Role::Good, failure) if is_lenient => {
                good.iter_mut().for_each(|good| good.executor = Executor::None);
                format!("the passing build is not run: {}", failure.message)
            }
            Unbuilt(Role::Good, _) if is_lenient => {
                *good = None;
                "no build passes, so none is kept passing".to_owned()
            }
            Unbuilt(Role::Good, failure) | Unclean(Role::Good, failure) => {
                return Err(format!("no build here passes: {}", failure.message));
            }
            Unbuilt(_, failure) | Unclean(_, failure) => {
                return Err(format!("a copy of it does not build: {}", failure.message));
            }
            Gone(_) if good.is_none() && !is_lenient => {
                return Err("no build here passes; add a release or a profile that does".to_owned());
            }
            Gone(_) | Floats if self.is_made_strict => {
                return Err("strict floats do not show the failure, so the flags may permit it; `warpdiff explain` says which".to_owned());
            }
            Gone(why) => {
                return Err(format!(
                    "beside a passing build, it does not fail the same way each time: {why}"
                ));
            }
            Floats => {
                self.make_strict();
                "floats are made strict, so that no difference is one that flags permit".to_owned()
            }
        };
        self.notes.push(note.lines().next().unwrap_or_default().to_owned());
        Ok(())
    }

    fn make_strict(&mut self) {
        let case = Arc::make_mut(&mut self.draft.case);
        case.flags = Flags::new(&case.flags).strict().words();
        let good = self.checks.good.iter_mut().map(|good| &mut good.setting.profile);
        for profile in good.chain([&mut self.draft.profile]) {
            let all = Flags::new(case.flags.iter().chain(&profile.flags));
            if all.float_mode() != FloatMode::Strict {
                *profile = profile.with_flags(Flags::new(&profile.flags).split_floats().1);
            }
        }
        self.is_made_strict = true;
    }
}
