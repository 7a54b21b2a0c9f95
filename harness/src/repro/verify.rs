//! Tries the reproducer as its reader will: in a clean folder, with the commands that are printed.

use super::answers::first_wrong;
use super::commands::{Commands, PROGRAM, SOURCE};
use super::{Job, Side};
use crate::build::{Failure, run_nvcc};
use crate::error::{Context, Result};
use crate::files;
use crate::matrix::Built;
use crate::suite::Verdict;

/// The checker's exit statuses.
const DISAGREES: i32 = 1;
const CANNOT_RUN: i32 = 77;
/// How often a failure that comes and goes is given the chance to show.
const TRIES: usize = 10;
const MAX_LINES: usize = 40;

/// What one side's commands did.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Seen {
    /// What the failing cell did.
    Symptom,
    Right,
    /// It went wrong, but not as the failing cell did.
    Other,
    /// It was built, and nothing could run it.
    Nothing,
}

pub struct Trial {
    pub seen: Seen,
    pub how: Method,
    /// What the compiler, the reproducer or the PTX executor said.
    pub output: String,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Method {
    Build,
    Gpu,
    /// The program was built but not run, and its PTX was evaluated.
    Ptx,
}

/// `code` is the device code of `source`, for where there is no GPU.
pub fn attempt(
    job: &Job,
    side: &Side,
    commands: &Commands,
    source: &str,
    code: Option<&Built>,
) -> Result<Trial> {
    let trial = |seen, how, output: &str| Ok(Trial { seen, how, output: excerpt(job, output) });
    let folder = files::scratch()?;
    let path = folder.path().join(SOURCE);
    std::fs::write(&path, source).cannot("write", &path)?;
    for words in &commands.builds {
        if let Err(failure) =
            run_nvcc(job.case, &side.toolchain, side.host.as_deref(), words, folder.path())?
        {
            let is_symptom = job.bad.built.failure().is_some_and(|it| is_alike(it, &failure));
            let seen = if is_symptom { Seen::Symptom } else { Seen::Other };
            return trial(seen, Method::Build, &failure.message);
        }
    }
    let Some(args) = &commands.run else { return trial(Seen::Right, Method::Build, "") };

    let symptom = job.bad.pick.result.verdict;
    if let Some(device) = job.engine.device_for(job.case, &side.built.cell)? {
        let program = folder.path().join(PROGRAM);
        let run = || job.engine.run_file(job.case, &side.toolchain, &program, args, device);
        let (mut status, mut log) = run()?;
        for _ in (1..TRIES).filter(|_| symptom == Verdict::Nondeterministic) {
            if status == Some(0) {
                (status, log) = run()?;
            }
        }
        return trial(read_run(status, &log, symptom), Method::Gpu, &log);
    }
    match code.filter(|_| job.case.kernel().is_some()).map(|it| on_executor(job, it)) {
        Some((seen, output)) if seen != Seen::Nothing => trial(seen, Method::Ptx, &output),
        _ => trial(Seen::Nothing, Method::Build, ""),
    }
}

/// What the PTX executor makes of a build of the case.
pub fn on_executor(job: &Job, built: &Built) -> (Seen, String) {
    let symptom = job.bad.pick.result.verdict;
    let named = |verdict| if verdict == symptom { Seen::Symptom } else { Seen::Other };
    match built.evaluate(job.case).runs.remove(0) {
        Err(failure) if failure.verdict.is_failing() => (named(failure.verdict), failure.message),
        Err(failure) => (Seen::Nothing, failure.message),
        Ok(outputs) => match first_wrong(job, &outputs) {
            Some(wrong) => (named(Verdict::Mismatch), wrong),
            None => (Seen::Right, String::new()),
        },
    }
}

fn read_run(status: Option<i32>, log: &str, symptom: Verdict) -> Seen {
    let says = |word| log.lines().any(|line| line.starts_with(word));
    let is_alike = match symptom {
        Verdict::Mismatch => says("MISMATCH"),
        Verdict::Timeout => says("TIMEOUT"),
        // An output that was never written shows as a wrong one.
        _ => says("MISMATCH") || says("FAULT"),
    };
    match status {
        Some(0) if says("OK") => Seen::Right,
        Some(CANNOT_RUN) => Seen::Nothing,
        Some(DISAGREES) if is_alike => Seen::Symptom,
        _ => Seen::Other,
    }
}

/// Whether two builds failed in one way. Places in the source differ, and so do the words for a
/// signal when nvcc stands between.
fn is_alike(first: &Failure, second: &Failure) -> bool {
    let line = first.message.lines().next().unwrap_or_default();
    let complaint = line.rsplit_once(": ").map_or(line, |(_, complaint)| complaint);
    first.verdict == second.verdict
        && first.stage.zip(second.stage).is_none_or(|(first, second)| first == second)
        && (first.verdict != Verdict::CompileError || second.message.contains(complaint))
}

/// The end of what was said, which is where the checker's findings are.
fn excerpt(job: &Job, output: &str) -> String {
    let lines = output.lines().skip(output.lines().count().saturating_sub(MAX_LINES));
    lines.map(|line| format!("{:.200}\n", job.privacy.message(line))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_same_symptom_counts() {
        let read = |status, said: &str| read_run(Some(status), said, Verdict::Mismatch);
        assert_eq!(read(1, "out: 1 of 4 elements differ\nMISMATCH"), Seen::Symptom);
        assert_eq!(read(1, "FAULT: the kernel: an illegal memory access"), Seen::Other);
        assert_eq!(read(77, "CANNOT RUN"), Seen::Nothing);
        assert_eq!((read(0, "OK"), read(0, "")), (Seen::Right, Seen::Other));

        let error = |message| Failure::new(Verdict::CompileError, message);
        let original = error("a.cu(3): error: identifier \"x\" is undefined");
        assert!(is_alike(&original, &error("repro.cu(9): error: identifier \"x\" is undefined")));
        assert!(!is_alike(&original, &error("repro.cu:2: fatal error: a.h: No such file")));
    }
}
