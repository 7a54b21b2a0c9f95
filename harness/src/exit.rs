//! What a command's exit status tells a script.

use std::process::ExitCode;

#[derive(Debug, Clone, Copy, PartialEq)]
#[repr(u8)]
pub enum Exit {
    Clean = 0,
    Findings = 1,
    BadInput = 2,
    /// The machine cannot do what was asked.
    Cannot = 3,
    /// A download failed, and the caller asked to be told that apart. It is `EX_TEMPFAIL`.
    TryLater = 75,
    Interrupted = 130,
}

impl Exit {
    /// A finding counts whatever else went wrong, and what was not judged is never clean.
    pub fn of(has_findings: bool, is_judged: bool) -> Exit {
        match (has_findings, is_judged) {
            (true, _) => Exit::Findings,
            (false, true) => Exit::Clean,
            (false, false) => Exit::Cannot,
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> ExitCode {
        ExitCode::from(exit as u8)
    }
}
