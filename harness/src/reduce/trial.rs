//! Holds one draft, or each member of a batch, to the checks.

use std::sync::{LazyLock, OnceLock};
use std::time::{Duration, Instant};

use rayon::prelude::*;
use regex::bytes::Regex;

use super::batch;
use super::checks::{Checks, Objection, Proof, Role};
use super::draft::Draft;
use super::symptom::Symptom;
use super::workshop::{Probe, Workshop};
use crate::build::{Failure, Product};
use crate::error::{Error, Result};
use crate::execute::{Executor, Outcome};
use crate::judge::{Evidence, held_to};
use crate::matrix::Built;
use crate::suite::{Case, Flags, Profile, Verdict};
use crate::value::{FloatMode, Place};

#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    /// With short time limits, one run, and no host build.
    Screen,
    Confirm,
}

/// Each of its builds is made when it is first needed.
pub struct Trial<'a> {
    checks: &'a Checks,
    workshop: &'a Workshop<'a>,
    depth: Depth,
    profile: Profile,
    /// What is built, and what each member runs as.
    whole: Case,
    member: Case,
    builds: [OnceLock<Result<Built>>; 3],
    host: OnceLock<Result<Outcome>>,
}

type Wrong = Vec<(String, Place)>;

/// An objection, or the machine's trouble.
enum Stop {
    Objection(Objection),
    Error(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Stop {
        Stop::Error(error)
    }
}

fn object<T>(objection: Objection) -> Result<T, Stop> {
    Err(Stop::Objection(objection))
}

impl<'a> Trial<'a> {
    /// Several `members` make a batch.
    pub fn new(
        checks: &'a Checks,
        workshop: &'a Workshop<'a>,
        members: &[&Draft],
        depth: Depth,
    ) -> Result<Trial<'a>> {
        let mut whole = match members {
            [only] => workshop.lay_out(only)?,
            _ => workshop.lay_out(&batch::merge(members))?,
        };
        whole.flags.extend(checks.warnings.iter().cloned());
        let mut member = members[0].placed(&whole.folder);
        if depth == Depth::Screen {
            (member.timeout, whole.compile_timeout) = checks.patience;
        }
        let (profile, (builds, host)) = (members[0].profile.clone(), Default::default());
        Ok(Trial { checks, workshop, depth, profile, whole, member, builds, host })
    }

    /// None for a role that this trial does without.
    fn probe(&self, role: Role) -> Option<Probe> {
        let (checks, is_screening) = (self.checks, self.depth == Depth::Screen);
        let is_covered =
            checks.debug_is_good() || (checks.fails_to_build() && checks.debug.is_some());
        if role == Role::Good && is_screening && is_covered {
            return None;
        }
        let mut probe = checks.probe(role)?.clone();
        let profile = &mut probe.setting.profile;
        if role == Role::Bad {
            *profile = self.profile.clone();
        }
        // `jit` stops at the PTX, which is all that the executor reads.
        let needs_ptxas = match role {
            Role::Debug => false,
            _ => !is_screening || checks.fails_to_build(),
        };
        let is_lto = Flags::new(self.whole.flags.iter().chain(&profile.flags)).is_lto();
        profile.jit |= probe.executor == Executor::Ptx && !needs_ptxas && !is_lto;
        Some(probe)
    }

    fn built(&self, role: Role) -> Result<Option<(&Built, Executor)>> {
        let Some(probe) = self.probe(role) else { return Ok(None) };
        let built =
            self.builds[role as usize].get_or_init(|| self.workshop.build(&self.whole, &probe));
        Ok(Some((built.as_ref().map_err(Error::clone)?, probe.executor)))
    }

    fn on_host(&self) -> Result<Option<&Outcome>> {
        let toolchain = self.checks.host.as_ref().filter(|_| self.depth == Depth::Confirm);
        let run =
            |toolchain| self.host.get_or_init(|| self.workshop.run_on_host(&self.whole, toolchain));
        toolchain.map(|toolchain| run(toolchain).as_ref().map_err(Error::clone)).transpose()
    }

    /// Makes all of its builds at once, and gives the failures among them.
    pub fn build_all(&self) -> Result<Vec<Failure>> {
        let build = |role| match role {
            Role::Host => self.on_host().map(|_| None),
            _ => Ok(self.built(role)?.and_then(|(built, _)| built.failure().cloned())),
        };
        let roles = [Role::Host, Role::Bad, Role::Debug, Role::Good];
        roles.into_par_iter().with_max_len(1).map(build).filter_map(Result::transpose).collect()
    }

    pub fn examine(&self, member: usize) -> Result<Result<Proof, Objection>> {
        match self.prove(member) {
            Ok(proof) => Ok(Ok(proof)),
            Err(Stop::Objection(objection)) => Ok(Err(objection)),
            Err(Stop::Error(error)) => Err(error),
        }
    }

    fn run(&self, member: usize, built: &Built, executor: Executor) -> Result<Evidence> {
        self.workshop.run((&self.member, member), built, executor, self.depth == Depth::Confirm)
    }

    /// The run of a build that must pass. `took` grows to its time.
    fn passing(
        &self,
        role: Role,
        member: usize,
        took: &mut Duration,
    ) -> Result<Option<Evidence>, Stop> {
        let Some((built, executor)) = self.built(role)? else { return Ok(None) };
        let started = Instant::now();
        let evidence = self.run(member, built, executor)?;
        *took = started.elapsed().max(*took);
        if let Err(failure) = evidence.build {
            return object(Objection::Unbuilt(role, failure));
        }
        self.check_clean(role, &evidence)?;
        Ok(Some(evidence).filter(|evidence| evidence.outputs().is_some()))
    }

    fn check_clean(&self, role: Role, evidence: &Evidence) -> Result<(), Stop> {
        let alone = held_to(&self.member, None, evidence);
        if alone.verdict.is_failing() || evidence.runs.iter().any(Result::is_err) {
            let failure = Failure::new(alone.verdict, alone.reason.unwrap_or_default());
            return object(Objection::Unclean(role, failure));
        }
        Ok(())
    }

    fn check_agrees(&self, role: Role, run: &Evidence, right: &Evidence) -> Result<(), Stop> {
        let held = held_to(&self.member, Some(right), run);
        if held.verdict.is_failing() && !self.checks.uncompared.contains(&role) {
            return object(Objection::Differs(role, held.reason.unwrap_or_default()));
        }
        Ok(())
    }

    /// The cheaper checks come first, and the first objection ends it.
    fn prove(&self, member: usize) -> Result<Proof, Stop> {
        if self.checks.fails_to_build() && !self.checks.is_hang() && !self.whole.is_ptx() {
            self.failure(member, None)?;
        }
        let mut took = Default::default();
        let debug = self.passing(Role::Debug, member, &mut took)?;
        let outputs = debug.iter().flat_map(Evidence::outputs).flat_map(|all| all.values());
        let is_exact = outputs.flat_map(|output| &output.inexact).all(|inexact| !inexact);
        if self.checks.is_exact && !is_exact {
            return object(Objection::Differs(Role::Debug, "its result is inexact".to_owned()));
        }
        let good = self.passing(Role::Good, member, &mut took)?;
        if let Some((debug, good)) = debug.as_ref().zip(good.as_ref()) {
            self.check_agrees(Role::Debug, debug, good)?;
        }
        let right = good.or(debug);
        if let Some((outcome, right)) = self.on_host()?.zip(right.as_ref()) {
            let host = Evidence { runs: vec![outcome.clone()], ..right.clone() };
            self.check_clean(Role::Host, &host)?;
            self.check_agrees(Role::Host, &host, right)?;
        }
        let (symptom, reason, wrong) = self.failure(member, right.as_ref())?;
        Ok(Proof { symptom, reason, right, wrong, is_exact, took })
    }

    /// How the bad build fails, in words too, and which outputs it gets wrong.
    fn failure(
        &self,
        member: usize,
        right: Option<&Evidence>,
    ) -> Result<(Symptom, String, Wrong), Stop> {
        let (built, executor) = self.built(Role::Bad)?.expect("every trial has a bad build");
        let (symptom, reason, wrong) = match (&built.build.product, right) {
            (Err(failure), _) if self.checks.build_verdict == Some(failure.verdict) => {
                let line = failure.message.lines().next().unwrap_or_default();
                (Symptom::of_build(failure), line.to_owned(), Vec::new())
            }
            (Err(failure), _) => return object(Objection::Unbuilt(Role::Bad, failure.clone())),
            (Ok(_), Some(right)) if !self.checks.fails_to_build() => {
                let run = self.run(member, built, executor)?;
                let held = held_to(&self.member, Some(right), &run);
                if held.verdict.is_symptom() && self.may_be_floats(member, built, &run, right)? {
                    return object(Objection::Floats);
                }
                let reason = held.reason.unwrap_or("it gives the right answer".to_owned());
                let found = held.findings.into_iter();
                let wrong = found.map(|it| (it.output, it.difference.first.place)).collect();
                (Symptom::of_run(held.verdict, &reason), reason, wrong)
            }
            (Ok(_), _) => return object(Objection::Gone("it builds".to_owned())),
        };
        let is_same = self.checks.symptom.as_ref().is_none_or(|wanted| *wanted == symptom);
        if is_same && symptom.verdict.is_symptom() && symptom.verdict != Verdict::Nondeterministic {
            Ok((symptom, reason, wrong))
        } else {
            object(Objection::Gone(reason))
        }
    }

    /// Whether the flags could permit the difference between the bad build's run and the right one.
    fn may_be_floats(
        &self,
        member: usize,
        built: &Built,
        run: &Evidence,
        right: &Evidence,
    ) -> Result<bool> {
        static FLOATS: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?-u)\b(add|sub|mul|fma|mad|div|rcp|sqrt)[\w.]*\.b?f\d\d|\.ftz|\.approx")
                .expect("a valid pattern")
        });
        if [run, right].iter().all(|one| one.cell.float_mode == FloatMode::Strict) {
            return Ok(false);
        }
        // The optimiser may have folded them away, so every build is asked.
        let mut builds = self.builds.iter().filter_map(|built| built.get()?.as_ref().ok());
        let has_floats = builds.any(|built| match &built.build.product {
            Ok(Product::Kernel(image)) => image.ptx.iter().any(|(_, text)| FLOATS.is_match(text)),
            _ => true,
        });
        if !has_floats || run.site.executor != Executor::Gpu {
            return Ok(has_floats);
        }
        // No flag permits a GPU to differ from an exact value of its own PTX.
        let own = self.run(member, built, Executor::Ptx)?;
        let held = held_to(&self.member, Some(&own), run);
        let is_exact = held.findings.first().is_none_or(|found| !found.difference.first_is_inexact);
        Ok(!(own.outputs().is_some() && held.verdict.is_symptom() && is_exact))
    }
}
