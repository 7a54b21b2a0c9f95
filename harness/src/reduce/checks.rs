//! What a draft is held to, and what can come of that.

use std::sync::Arc;
use std::time::Duration;

use super::symptom::Symptom;
use super::workshop::Probe;
use crate::build::Failure;
use crate::execute::Executor;
use crate::judge::Evidence;
use crate::suite::Verdict;
use crate::toolchain::Toolchain;
use crate::value::Place;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Role {
    /// The build that must fail.
    Bad,
    /// The build that gives the right answer.
    Good,
    /// The build that shows the source's own faults: on the PTX executor, or a program under UBSan.
    Debug,
    /// A kernel's source, built for the CPU under UBSan.
    Host,
}

#[derive(Clone)]
pub struct Checks {
    pub bad: Probe,
    pub good: Option<Probe>,
    pub debug: Option<Probe>,
    pub host: Option<Arc<Toolchain>>,
    /// Those that must run cleanly, but need not give the good build's answer.
    pub uncompared: Vec<Role>,
    /// Flags for every build, which make errors of some warnings and change no code.
    pub warnings: Vec<String>,
    /// The bad build's verdict, if it fails before anything runs.
    pub build_verdict: Option<Verdict>,
    /// None until the original has shown it.
    pub symptom: Option<Symptom>,
    /// Whether the debug build's results must be exact. A race in global memory is only inexact.
    pub is_exact: bool,
    /// How long a run and a compiler may take while candidates are screened.
    pub patience: (Duration, Duration),
}

/// A draft that fails as it should.
pub struct Proof {
    pub symptom: Symptom,
    /// The failure, in words.
    pub reason: String,
    /// The run that gave the right answer, if any did.
    pub right: Option<Evidence>,
    /// The outputs that the bad build gets wrong, and the first place in each.
    pub wrong: Vec<(String, Place)>,
    pub is_exact: bool,
    /// The longest run of a build that passed.
    pub took: Duration,
}

/// Why a draft does not count.
#[derive(Debug)]
pub enum Objection {
    Unbuilt(Role, Failure),
    /// Its run did not end well.
    Unclean(Role, Failure),
    /// It does not give the good build's answer.
    Differs(Role, String),
    /// The bad build passes, or fails in another way.
    Gone(String),
    /// The flags may permit the difference.
    Floats,
}

impl Checks {
    pub fn probe(&self, role: Role) -> Option<&Probe> {
        match role {
            Role::Bad => Some(&self.bad),
            Role::Good => self.good.as_ref(),
            Role::Debug => self.debug.as_ref(),
            Role::Host => None,
        }
    }

    pub fn fails_to_build(&self) -> bool {
        self.build_verdict.is_some()
    }

    /// Whether an access outside a buffer would be noticed.
    pub fn sees_bounds(&self) -> bool {
        self.debug.as_ref().is_some_and(|debug| debug.executor == Executor::Ptx)
    }

    pub fn is_hang(&self) -> bool {
        self.build_verdict == Some(Verdict::Timeout)
    }

    /// Whether the debug build, which only adds checks to the good one, can stand in for it.
    pub fn debug_is_good(&self) -> bool {
        self.good.as_ref().zip(self.debug.as_ref()).is_some_and(|(good, debug)| {
            let place = |probe: &Probe| (probe.setting.release, probe.setting.arch, probe.executor);
            place(good) == place(debug) && good.setting.profile.name == debug.setting.profile.name
        })
    }
}
