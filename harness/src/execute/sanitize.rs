//! Runs a build under compute-sanitizer, and reads what that found.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use serde::Serialize;

use super::Outcome;
use crate::error::Result;
use crate::files;
use crate::process::Command;
use crate::text::pattern;

#[derive(Debug, Clone, Copy, PartialEq, strum::Display, strum::EnumIter)]
#[strum(serialize_all = "lowercase")]
pub enum Sanitizer {
    Memcheck,
    Racecheck,
    Initcheck,
    Synccheck,
}

/// What a look for bugs in the source gave.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "result", content = "detail", rename_all = "kebab-case")]
pub enum Check {
    Clean,
    Found(String),
    /// With the reason.
    NotRun(String),
}

/// The tool counts its own troubles as errors too, so only these are held against the source.
static FINDING: LazyLock<Regex> = LazyLock::new(|| {
    let signs = [
        r"Invalid __\w+__ (read|write|atomic)",
        // Libraries read uninitialised shared memory on purpose, so that only casts doubt.
        r"Uninitialized __global__ memory read",
        r"(Error|Warning): Race reported",
        r"(Barrier|Warp|Warpsync|Malloc/Free) error",
    ];
    pattern(&format!("(?i)^({})", signs.join("|")))
});

/// By default initcheck looks only at global memory, and older releases can do no more.
const ADDRESS_SPACE: &str = "--initcheck-address-space";

fn offers(tool: &Path, option: &str) -> Result<bool> {
    Ok(Command::new(tool).arg("--help").run(Duration::from_secs(60))?.log().contains(option))
}

/// The compute-sanitizer on this machine. Any release's checks the code of any other.
pub fn find_sanitizer(beside: &[&Path]) -> Option<PathBuf> {
    let roots = std::env::var_os("CUDA_HOME")
        .map(PathBuf::from)
        .into_iter()
        .chain(["/usr/local/cuda".into()]);
    let folders = beside
        .iter()
        .map(|nvcc| files::folder_of(nvcc).to_owned())
        .chain(roots.map(|root| root.join("bin")));
    which::which("compute-sanitizer").ok().or_else(|| {
        folders.map(|folder| folder.join("compute-sanitizer")).find(|path| path.is_file())
    })
}

impl Sanitizer {
    /// `run` is given the command to put before its own.
    pub(super) fn check(
        self,
        tool: &Path,
        run: impl FnOnce(&Command) -> Result<Vec<Outcome>>,
    ) -> Result<Check> {
        let scratch = files::scratch()?;
        let log = scratch.path().join("log");
        let own: &[&str] = match self {
            // warpdiff sees failed calls itself, and a case may declare them. Without padding, an
            // overrun that lands in the next allocation is taken for a good access.
            Sanitizer::Memcheck => &["--report-api-errors", "no", "--padding", "1024"],
            // Copying a struct's padding to the host is no fault.
            Sanitizer::Initcheck if offers(tool, ADDRESS_SPACE)? => {
                &["--check-api-memory-access", "no", ADDRESS_SPACE, "all"]
            }
            Sanitizer::Initcheck => &["--check-api-memory-access", "no"],
            _ => &[],
        };
        let prefix = Command::new(tool)
            .args([
                "--tool",
                &self.to_string(),
                "--target-processes",
                "all",
                "--print-limit",
                "4",
                "--show-backtrace",
                "device",
            ])
            .args(own)
            .arg("--log-file")
            .arg(&log);
        let outcomes = match run(&prefix) {
            Err(crate::error::Error::Machine(why)) => return Ok(Check::NotRun(why)),
            other => other?,
        };
        let failure = outcomes.iter().find_map(|outcome| outcome.as_ref().err());
        let log = String::from_utf8_lossy(&std::fs::read(log).unwrap_or_default()).into_owned();
        Ok(read(&log, failure.map(|failure| failure.message.as_str())))
    }
}

/// `failure` is why the run did not end well, if it did not.
fn read(log: &str, failure: Option<&str>) -> Check {
    let lines: Vec<&str> = log.lines().map(|line| line.trim_start_matches('=').trim()).collect();
    if let Some(first) = lines.iter().position(|line| FINDING.is_match(line)) {
        let report = lines[first..].iter().take_while(|line| {
            !line.is_empty() && !line.starts_with("Saved host") && !line.contains(" SUMMARY: ")
        });
        return Check::Found(report.take(7).copied().collect::<Vec<_>>().join("\n"));
    }
    let is_clean = |line: &&str| {
        *line == "ERROR SUMMARY: 0 errors" || line.ends_with("(0 errors, 0 warnings)")
    };
    let complaint = lines
        .iter()
        .find(|line| !line.is_empty() && **line != "COMPUTE-SANITIZER" && !is_clean(line));
    match (failure, complaint) {
        (None, None) if lines.iter().any(is_clean) => Check::Clean,
        (Some(why), _) => Check::NotRun(format!("the run under it failed: {why}")),
        (_, complaint) => {
            Check::NotRun(complaint.map_or("it gave no summary", |line| line).to_owned())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_finished_run_with_no_complaint_is_clean() {
        let log = |body: &str| {
            body.lines().fold("========= COMPUTE-SANITIZER\n".to_owned(), |log, line| {
                format!("{log}========= {line}\n")
            })
        };
        let clean = log("ERROR SUMMARY: 0 errors");
        assert_eq!(read(&clean, None), Check::Clean);
        for (log, failure) in [
            (clean, Some("timed out")),
            (log(""), None),
            (
                log(
                    "Uninitialized __shared__ memory read of size 4 bytes\n\nERROR SUMMARY: 1 error",
                ),
                None,
            ),
            (log("Error: Device not supported\n\nERROR SUMMARY: 1 error"), None),
        ] {
            assert!(matches!(read(&log, failure), Check::NotRun(_)), "{log}");
        }
        let warning = "Warning: Race reported between Write access at k+0x10 in k.cu:8";
        let raced = log(&format!(
            "{warning}\n\nRACECHECK SUMMARY: 1 hazard displayed (0 errors, 1 warning)"
        ));
        assert_eq!(read(&raced, None), Check::Found(warning.to_owned()));
    }
}
