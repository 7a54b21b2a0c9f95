//! Faults of the harness or of its input. What a case does is a verdict, never an error.

use std::fmt::Display;
use std::path::Path;

use crate::exit::Exit;

/// Why warpdiff could not do what was asked.
#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    /// Values that cannot be right were put forward as a snapshot.
    #[error("{0}")]
    Refused(String),
    /// Bad usage or a bad input file.
    #[error("{0}")]
    Input(String),
    /// This machine lacks something, or an operation on it failed.
    #[error("{0}")]
    Machine(String),
    /// A package client could not fetch something, which may be no fault of this machine's.
    #[error("{0}")]
    Download(String),
    /// A signal asked the process to stop.
    #[error("interrupted")]
    Interrupted,
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// The process exit status that reports this error.
    pub fn exit_status(&self) -> Exit {
        match self {
            Error::Refused(_) => Exit::Findings,
            Error::Input(_) => Exit::BadInput,
            Error::Machine(_) | Error::Download(_) => Exit::Cannot,
            Error::Interrupted => Exit::Interrupted,
        }
    }

    /// Puts the machine's or a download's trouble in other words, and leaves its kind as it is.
    pub fn reworded(self, reword: impl FnOnce(String) -> String) -> Error {
        match self {
            Error::Machine(why) => Error::Machine(reword(why)),
            Error::Download(why) => Error::Download(reword(why)),
            other => other,
        }
    }
}

/// Names the file that a failed operation was about.
pub(crate) trait Context<T> {
    /// The user gave us this file.
    fn bad_input(self, path: &Path) -> Result<T>;
    /// We were doing something of our own to this file.
    fn cannot(self, action: &str, path: &Path) -> Result<T>;
}

impl<T, E: Display> Context<T> for Result<T, E> {
    fn bad_input(self, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::Input(format!("{}: {cause}", path.display())))
    }

    fn cannot(self, action: &str, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::Machine(format!("cannot {action} {}: {cause}", path.display())))
    }
}
