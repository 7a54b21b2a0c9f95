//! Tells a compiler's crash from its refusal.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::process::End;
use crate::suite::{Library, Stage, Verdict};
use crate::text::pattern;
use crate::toolchain::Toolchain;

/// Why a cell gave no outputs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub verdict: Verdict,
    /// The part of the compiler that failed, where that is known.
    pub stage: Option<Stage>,
    pub message: String,
}

fn any_of(alternatives: &[&str]) -> Regex {
    pattern(&format!("(?m){}", alternatives.join("|")))
}

/// Compilers echo the user's source indented, and that must not pass for their own words.
static CRASH: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"^nvcc error +: .* died .*",
        r"^(ptxas|nvlink|fatbinary) (fatal|error) *: .*[Ii]nternal (compiler )?error.*",
        r"^[^\s:]+(:\d+)*: internal compiler error.*",
        r"^\S.*\(\d+\): (internal error|(catastrophic )?error: Internal Compiler Error).*",
        r"^(Error: )?Internal Compiler Error.*",
        r"^(LLVM ERROR|Segmentation fault|Aborted|Illegal instruction|Bus error|Floating point exception|Killed)\b.*",
    ])
});

/// PTX that is for a later release or architecture.
static TOO_NEW: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"Unsupported \.version .*",
        r"SM version specified by \.target is higher .*",
        r"Unsupported \.target .*",
    ])
});

impl Failure {
    pub fn new(verdict: Verdict, message: impl Into<String>) -> Failure {
        Failure { verdict, stage: None, message: message.into() }
    }

    /// Says how to get the library that `log` shows to be missing, if it does.
    pub(super) fn with_library_hint(mut self, log: &str, toolchain: &Toolchain) -> Failure {
        let missing =
            Library::missing_in(log).filter(|library| toolchain.library(*library).is_none());
        if let Some(advice) = missing
            .map(|library| toolchain.advice(library))
            .filter(|advice| !self.message.contains(advice))
        {
            self.message += &format!("\n{advice}");
        }
        self
    }

    pub(super) fn was_killed(&self) -> bool {
        ["Killed", "SIGKILL", "signal 9 ", "status 137"]
            .iter()
            .any(|sign| self.message.contains(sign))
    }

    /// Classifies a run of `tool` that did not succeed. `reads_ptx` is whether the user wrote its PTX.
    pub(super) fn of_tool(tool: &str, end: End, log: &str, reads_ptx: bool) -> Failure {
        let (verdict, message) = match (end, CRASH.find(log), TOO_NEW.find(log)) {
            (End::TimedOut(_), ..) => (Verdict::Timeout, format!("{tool} {end}")),
            (_, Some(crash), _) => (Verdict::CompilerCrash, tidy(crash.as_str())),
            // nvcc passes on its shell's status for a tool that a signal killed.
            (End::Signalled(_) | End::Exited(129..=159), ..) => {
                (Verdict::CompilerCrash, format!("{tool} {end}"))
            }
            (_, _, Some(limit)) if reads_ptx => (Verdict::Skipped, tidy(limit.as_str())),
            _ if log.is_empty() => (Verdict::CompileError, format!("{tool} {end}")),
            _ => (Verdict::CompileError, excerpt(log)),
        };
        let named = [
            ("ptxas", Stage::Ptxas),
            ("cicc", Stage::Cicc),
            ("nvlink", Stage::Nvlink),
            ("cc1plus", Stage::Host),
        ];
        let stage = named
            .iter()
            .find(|(name, _)| tool == *name || message.contains(name))
            .map(|(_, stage)| *stage);
        Failure { verdict, stage, message }
    }
}

fn tidy(line: &str) -> String {
    line.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The log from its first error on, since warnings may come before it by the hundred.
fn excerpt(log: &str) -> String {
    const LINES: usize = 12;
    let is_error = |line: &str| {
        ["error", "fatal", "undefined reference", "ld: ", "Error"]
            .iter()
            .any(|word| line.contains(word))
    };
    let wide = log.lines().find(|line| line.ends_with("null character(s) ignored"));
    if let Some((file, _)) = wide.and_then(|line| line.split_once(':')) {
        return format!("{file} has null bytes, as UTF-16 does; save it as UTF-8");
    }
    let first = log.lines().position(|line| !line.starts_with(' ') && is_error(line)).unwrap_or(0);
    let lines = log.lines().skip(first).filter(|line| !line.trim().is_empty());
    lines.take(LINES).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn classify(log: &str) -> (Verdict, Option<Stage>) {
        let failure = Failure::of_tool("nvcc", End::Exited(1), log, false);
        (failure.verdict, failure.stage)
    }

    #[test]
    fn crashes_are_told_from_errors() {
        let crash = |stage| (Verdict::CompilerCrash, Some(stage));
        assert_eq!(
            classify("nvcc error   : 'ptxas' died due to signal 11 (Invalid memory reference)"),
            crash(Stage::Ptxas)
        );
        assert_eq!(
            classify("ptxas fatal   : (C7907) Internal compiler error."),
            crash(Stage::Ptxas)
        );
        assert_eq!(
            classify("nvcc error   : '\"$CICC_PATH/cicc\"' died due to signal 6"),
            crash(Stage::Cicc)
        );
        let echoed = "a.cu(3): error: expected a \";\"\n  puts(\"internal compiler error: Segmentation fault\")";
        assert_eq!(classify(echoed), (Verdict::CompileError, None));
    }
}
