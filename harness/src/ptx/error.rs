//! Why a program could not be read or a launch could not finish, and where.

use std::fmt;

/// A line of PTX, with the CUDA source line that it came from when the PTX records one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Place {
    /// The name of the [`Source`](super::Source).
    pub module: String,
    /// Counted from 1; 0 when no one line is to blame.
    pub line: u32,
    /// The file and line given by `.file` and `.loc`.
    pub source: Option<(String, u32)>,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Place { module, line, .. } = self;
        match &self.source {
            Some((file, at)) => write!(f, "{file}:{at} ({module}:{line})"),
            None if *line == 0 => write!(f, "{module}"),
            None => write!(f, "{module}:{line}"),
        }
    }
}

/// Why PTX could not be made into a [`Program`](super::Program).
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("{place}: {message}")]
    Malformed { place: Place, message: String },
}

/// Why a launch did not finish.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Stop {
    /// A thread reached something that the evaluator lacks. This says nothing against the kernel.
    #[error("`{instruction}` at {place} is not supported by the PTX executor")]
    Unsupported { instruction: String, place: Place },
    /// The kernel or its launch is wrong.
    #[error("{place}: {message}")]
    Fault { message: String, place: Place },
    #[error("the kernel was still running at its deadline")]
    Timeout,
    /// The deadline came while warps were still finishing, so nothing suggests an endless loop.
    #[error(
        "the PTX executor is too slow for this much work; give the case a longer `timeout`, or a GPU"
    )]
    TooSlow,
}

/// A complaint about a line of the module being read.
#[derive(Debug)]
pub(super) struct Flaw {
    pub line: u32,
    pub message: String,
}

impl Flaw {
    pub fn new(line: u32, message: impl Into<String>) -> Flaw {
        let message = message.into();
        Flaw { line, message }
    }

    pub fn in_module(self, module: &str) -> Error {
        Error::Malformed {
            place: Place { module: module.to_owned(), line: self.line, source: None },
            message: self.message,
        }
    }
}
