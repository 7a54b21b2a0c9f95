//! Runs a case's host reference.

use std::fs;
use std::path::PathBuf;

use super::observe::{Memory, initial_bytes, observe};
use super::{Outcome, program};
use crate::build::{Executable, Failure};
use crate::error::{Context, Result};
use crate::files;
use crate::process::End;
use crate::suite::{Buffer, Case, Kernel, Program, Verdict};
use crate::value::Array;

/// One unoptimised core stands in for a whole GPU.
const SLOWDOWN: u32 = 30;

pub fn run_host(case: &Case, kernel: &Kernel, executable: &Executable) -> Result<Outcome> {
    let scratch = files::scratch()?;
    let work = scratch.path().join("work");
    let command = program::install(&work, &Program::default(), executable)?;
    let run = |poison| -> Result<Result<Memory, Failure>> {
        let paths = || (0..kernel.buffers.len()).map(|index| work.join(index.to_string()));
        for (path, buffer) in paths().zip(&kernel.buffers) {
            fs::write(&path, initial_bytes(buffer, poison)).cannot("write", &path)?;
        }
        let finished = command.run(case.timeout * SLOWDOWN)?;
        if !finished.succeeded() {
            let verdict = if matches!(finished.end, End::TimedOut(_)) {
                Verdict::Timeout
            } else {
                Verdict::Fault
            };
            let said = String::from_utf8_lossy(&finished.stderr)
                .lines()
                .next()
                .map(|line| line.replace("runtime error", "undefined behaviour"));
            return Ok(Err(Failure::new(verdict, said.unwrap_or(format!("it {}", finished.end)))));
        }
        let read = |(path, buffer): (PathBuf, &Buffer)| {
            Ok(Array::from_bytes(buffer.contents.ty(), fs::read(&path).cannot("read", &path)?))
        };
        let buffers = paths().zip(&kernel.buffers).map(read).collect::<Result<_>>()?;
        let mut memory = Memory { buffers, ..Memory::default() };
        for (launch, text) in
            kernel.launches.iter().zip(String::from_utf8_lossy(&finished.stdout).split('\0'))
        {
            memory.print(launch, text);
        }
        Ok(Ok(memory))
    };
    let mut trouble = None;
    let mut outcomes = observe(case, false, |poison| {
        run(poison).unwrap_or_else(|error| {
            Err(Failure::new(Verdict::Skipped, trouble.insert(error).to_string()))
        })
    });
    let varies = Err(Failure::new(Verdict::Nondeterministic, "two runs differ"));
    let outcome = if outcomes.len() == 1 { outcomes.remove(0) } else { varies };
    let located = |failure: Failure| Failure {
        message: format!("the host reference: {}", failure.message),
        ..failure
    };
    trouble.map_or(Ok(outcome.map_err(located)), Err)
}
