//! Runs a program in a fresh folder, and collects what it prints and writes.

use std::fs::{self, File, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use super::{Device, Outcome, Output, Outputs, sorted, without};
use crate::build::{Executable, Failure};
use crate::digest::Digest;
use crate::error::{Context, Result};
use crate::process::{Command, End, Finished, OUTPUT_LIMIT};
use crate::suite::{Case, Program, STDOUT, Verdict};
use crate::value::{Array, Value};
use crate::{files, generate};

/// Errors which say that the driver is too old for this build, not that the program is wrong.
const TOO_NEW: [&str; 3] = [
    "cudaErrorInsufficientDriver",
    "cudaErrorUnsupportedPtxVersion",
    "cudaErrorCallRequiresNewerDriver",
];

/// The date given to data files, so that writing one shows even if its contents stay the same.
fn untouched() -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000_000)
}

/// With no `device`, the program sees the GPUs that this process does.
pub(super) fn run(
    case: &Case,
    how: &Program,
    executable: &Executable,
    device: Option<&Device>,
) -> Result<Outcome> {
    let scratch = files::scratch()?;
    let (work, errors) = (scratch.path().join("work"), scratch.path().join("errors"));
    let mut command = install(&work, how, executable)?
        .env(generate::WATCH_VARIABLE, &errors)
        .without_env("CUDA_FORCE_PTX_JIT");
    if let Some(Device { uuid, .. }) = device {
        command = command.env("CUDA_VISIBLE_DEVICES", uuid);
    }
    let finished = how
        .env
        .iter()
        .fold(command, |command, (name, value)| command.env(name, value))
        .run(case.timeout)?;

    let cuda_error =
        fs::read_to_string(errors).ok().and_then(|log| log.lines().next().map(str::to_owned));
    if let Some(failure) = failure(how, &finished, cuda_error) {
        return Ok(Err(failure));
    }
    let tidy = |value| match value {
        Value::Text(text) => {
            let text = without(&case.ignore, text.replace(&*work.to_string_lossy(), "."));
            Output::new(Value::Text(if how.sort_lines { sorted(&text) } else { text }))
        }
        array => Output::new(array),
    };
    let mut outputs =
        Outputs::from([(STDOUT.to_owned(), tidy(Value::from_bytes(finished.stdout)))]);
    for entry in walkdir::WalkDir::new(&work) {
        let entry = entry.cannot("read", &work)?;
        let file = entry.metadata().cannot("read", entry.path())?;
        if file.is_file() && file.modified().ok() != Some(untouched()) {
            let name =
                Path::new(".").join(entry.path().strip_prefix(&work).unwrap_or(entry.path()));
            outputs
                .insert(name.display().to_string(), tidy(read_output(entry.path(), file.len())?));
        }
    }
    Ok(Ok(outputs))
}

/// Makes the folder `work` with the program's data, puts the program beside it, and gives its command.
pub(super) fn install(work: &Path, how: &Program, executable: &Executable) -> Result<Command> {
    lay_out(work, how, executable).cannot("prepare", work)?;
    let inherited = std::env::var_os("LD_LIBRARY_PATH").filter(|paths| !paths.is_empty());
    let folders = executable
        .library_folders
        .iter()
        .cloned()
        .chain(inherited.iter().flat_map(std::env::split_paths));
    let libraries = std::env::join_paths(folders).cannot("find libraries for", work)?;
    // A relative name, so that a program which prints its own prints the same on every run.
    Ok(Command::new("../program")
        .folder(work)
        .args(&how.args)
        .env("LD_LIBRARY_PATH", libraries)
        .env("PWD", work))
}

fn lay_out(work: &Path, how: &Program, executable: &Executable) -> std::io::Result<()> {
    fs::write(work.with_file_name("program"), &executable.bytes[..])?;
    fs::set_permissions(work.with_file_name("program"), Permissions::from_mode(0o700))?;
    fs::create_dir(work)?;
    for data in &how.data {
        let path = work.join(&data.path);
        fs::create_dir_all(if data.contents.is_some() { files::folder_of(&path) } else { &path })?;
        if let Some(contents) = &data.contents {
            let mut file = File::create(&path)?;
            file.write_all(contents)?;
            file.set_modified(untouched())?;
        }
    }
    Ok(())
}

fn failure(how: &Program, finished: &Finished, cuda_error: Option<String>) -> Option<Failure> {
    let too_new =
        cuda_error.as_ref().filter(|error| TOO_NEW.iter().any(|name| error.starts_with(name)));
    if let Some(error) = too_new {
        return Some(Failure::new(
            Verdict::Skipped,
            format!("the driver is too old for this build: {error}"),
        ));
    }
    let complaint = String::from_utf8_lossy(&finished.stderr);
    // The dynamic loader speaks under the program's name, before any of the program runs.
    if complaint.starts_with("../program: ")
        && (complaint.contains("error while loading shared libraries")
            || complaint.contains("' not found (required by"))
    {
        return Some(Failure::new(
            Verdict::Skipped,
            format!("this machine lacks a library: {}", complaint.lines().next()?),
        ));
    }
    let cuda_error =
        cuda_error.filter(|_| !how.cuda_errors).map(|error| format!("a CUDA call failed: {error}"));
    let (verdict, message) = match (finished.end, cuda_error) {
        (End::TimedOut(_), _) => (Verdict::Timeout, format!("the program {}", finished.end)),
        (End::Exited(status), error) if status == how.exit => (Verdict::Fault, error?),
        (end, Some(error)) => (Verdict::Fault, format!("the program {end}, and {error}")),
        (end, None) => (Verdict::Fault, format!("the program {end}")),
    };
    let said = String::from_utf8_lossy(if finished.stderr.is_empty() {
        &finished.stdout
    } else {
        &finished.stderr
    });
    let mut last: Vec<String> =
        said.lines().rev().take(3).map(|line| format!("\n> {line:.200}")).collect();
    last.reverse();
    Some(Failure::new(verdict, message + &last.concat()))
}

fn read_output(path: &Path, len: u64) -> Result<Value> {
    // Too large to hold for every cell, so it compares by digest.
    if len > OUTPUT_LIMIT as u64 {
        let digest = Digest::of_file(path).cannot("read", path)?;
        return Ok(Value::Text(format!("{len} bytes, blake3_{digest}\n")));
    }
    let bytes = fs::read(path).cannot("read", path)?;
    Ok(Array::from_npy(&bytes[..], OUTPUT_LIMIT)
        .map_or_else(|_| Value::from_bytes(bytes), Value::Array))
}
