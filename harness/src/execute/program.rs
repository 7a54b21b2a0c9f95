//! Runs a program in a fresh folder, and collects what it prints and writes.

use std::fs::{self, File, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::collect::Listing;
use super::{Device, Outcome, Output, Outputs, sorted, without};
use crate::build::{Executable, Failure, Private, Tree};
use crate::error::{Context, Result};
use crate::process::{Command, End, Finished};
use crate::suite::{Case, DataFile, Program, STDOUT, Verdict};
use crate::value::Value;
use crate::{files, generate};

/// How errors begin which say that no GPU or driver is fit for this build, not that the program is wrong.
const UNFIT: &[&str] = &[
    "cudaErrorNoDevice",
    "cudaErrorStubLibrary",
    "cudaErrorInsufficientDriver",
    "cudaErrorUnsupportedPtxVersion",
    "cudaErrorCallRequiresNewerDriver",
    "cudaErrorSystemDriverMismatch",
    "cudaErrorCompatNotSupportedOnDevice",
    "cudaErrorSystemNotReady",
    "cudaErrorDevicesUnavailable",
    "cudaErrorDeviceNotLicensed",
    "cudaErrorJitCompilerNotFound",
    "cudaErrorJitCompilationDisabled",
    "cudaErrorECCUncorrectable",
    "cudaErrorNvlinkUncorrectable",
    "cudaErrorMps",
];

pub(super) const LIBRARIES: &str = "LD_LIBRARY_PATH";

/// Either variable would make the driver compile the PTX, and ignore the machine code under test.
pub(super) fn with_own_code(command: Command) -> Command {
    command.without_env("CUDA_FORCE_PTX_JIT").without_env("CUDA_FORCE_JIT")
}

/// The date given to data files, so that writing one shows even if its contents stay the same.
fn untouched() -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000_000)
}

/// With no `device`, the program sees the GPUs that this process does. It runs under `tool`, if given.
pub(super) fn run(
    case: &Case,
    how: &Program,
    executable: &Executable,
    device: Option<&Device>,
    tool: Option<&Command>,
) -> Result<Outcome> {
    let scratch = files::scratch()?;
    let (work, errors) = (scratch.path().join("work"), scratch.path().join("errors"));
    let mut command = install(&work, how, executable)?;
    if let Some(Device { uuid, .. }) = device {
        command = command.env("CUDA_VISIBLE_DEVICES", uuid);
    }
    observe(case, how, tool.into_iter().fold(command, Command::under), &work, &errors)
}

/// Runs a project's command in a fresh copy of its built tree.
pub(super) fn run_project(
    case: &Case,
    how: &Program,
    tree: &Tree,
    tool: Option<&Command>,
) -> Result<Outcome> {
    let project = how.project.as_ref().expect("a tree is built for a project");
    let private = tree.private.clone().map_or_else(|| Private::claim(tree.id).map(Arc::new), Ok)?;
    let (work, errors) = (private.tree(), private.part("errors"));
    let _ = fs::remove_file(&errors);
    let mut command = tree.shell(&project.run, &case.folder, &work);
    match tree.private {
        None => {
            let _ = fs::remove_dir_all(&work);
            write_data(&work, &tree.packed.files).cannot("prepare", &work)?;
            let folders = tree.packed.library_folders().into_iter().map(|folder| work.join(folder));
            command = command.env(LIBRARIES, files::search_path(folders, LIBRARIES)?);
        }
        // No file is compared, and a tree with its tests' build products is large.
        Some(_) if project.exit_only => {}
        Some(_) => private.restore()?,
    }
    let outcome =
        observe(case, how, tool.into_iter().fold(command, Command::under), &work, &errors)?;
    let idle = "the command used neither this cell's nvcc nor its ptxas, so it tested nothing";
    Ok(outcome.and_then(|outputs| {
        if tree.was_compiled() {
            Ok(outputs)
        } else {
            Err(Failure::new(Verdict::Inconclusive, idle))
        }
    }))
}

/// Runs `command` in `work`. The program reports its CUDA errors to the file `errors`.
fn observe(
    case: &Case,
    how: &Program,
    command: Command,
    work: &Path,
    errors: &Path,
) -> Result<Outcome> {
    let exit_only = how.project.as_ref().is_some_and(|project| project.exit_only);
    // A test may provoke an error on purpose.
    let command = if exit_only { command } else { command.env(generate::WATCH_VARIABLE, errors) };
    let command = how
        .env
        .iter()
        .fold(with_own_code(command), |command, (name, value)| command.env(name, value));
    let before = Listing::of(work)?;
    let finished = command.run(case.timeout)?;
    files::check_room(work, "")?;

    let cuda_error =
        fs::read_to_string(errors).ok().and_then(|log| log.lines().next().map(str::to_owned));
    match failure(how, &finished, cuda_error) {
        Some(failure) => return Ok(Err(failure)),
        None if exit_only => return Ok(Ok(Outputs::new())),
        None => {}
    }
    let tidy = |(name, value)| match value {
        Value::Text(text) => {
            // Each cell has a folder of its own, which a program may print.
            let text = crate::text::replaced(text, &work.to_string_lossy(), ".").into_owned();
            let text = without(&case.ignore, text);
            (name, Output::new(Value::Text(if how.sort_lines { sorted(&text) } else { text })))
        }
        array => (name, Output::new(array)),
    };
    let stdout = (STDOUT.to_owned(), Value::from_bytes(finished.stdout));
    Ok(before
        .written(work, &how.files, case.timeout)?
        .map(|files| files.into_iter().chain([stdout]).map(tidy).collect()))
}

/// Makes the folder `work` with the program's data, puts the program beside it, and gives its command.
pub(super) fn install(work: &Path, how: &Program, executable: &Executable) -> Result<Command> {
    lay_out(work, how, executable).cannot("prepare", work)?;
    let libraries = files::search_path(executable.library_folders.iter().cloned(), LIBRARIES)?;
    // A relative name, so that a program which prints its own prints the same on every run.
    Ok(Command::new("../program")
        .folder(work)
        .args(&how.args)
        .env(LIBRARIES, libraries)
        .env("PWD", work))
}

fn lay_out(work: &Path, how: &Program, executable: &Executable) -> std::io::Result<()> {
    fs::write(work.with_file_name("program"), &executable.bytes[..])?;
    fs::set_permissions(work.with_file_name("program"), Permissions::from_mode(0o700))?;
    write_data(work, &how.data)
}

fn write_data(work: &Path, files: &[DataFile]) -> std::io::Result<()> {
    fs::create_dir(work)?;
    for data in files {
        let path = work.join(&data.path);
        fs::create_dir_all(if data.contents.is_some() { files::folder_of(&path) } else { &path })?;
        if let Some(contents) = &data.contents {
            let mut file = File::create(&path)?;
            file.write_all(contents)?;
            file.set_permissions(Permissions::from_mode(if data.executable {
                0o755
            } else {
                0o644
            }))?;
            file.set_modified(untouched())?;
        }
    }
    Ok(())
}

fn failure(how: &Program, finished: &Finished, cuda_error: Option<String>) -> Option<Failure> {
    let unfit =
        cuda_error.as_ref().filter(|error| UNFIT.iter().any(|name| error.starts_with(name)));
    if let Some(error) = unfit {
        return Some(Failure::new(
            Verdict::Skipped,
            format!("there is no GPU here, or it or its driver cannot run this build: {error}"),
        ));
    }
    let complaint = String::from_utf8_lossy(&finished.stderr);
    let is_from_loader = |line: &&str| {
        line.contains(": error while loading shared libraries: ")
            || line.contains("' not found (required by ")
    };
    if let Some(line) = complaint
        .lines()
        .next()
        .filter(is_from_loader)
        .filter(|_| finished.end != End::Exited(how.exit))
    {
        return Some(Failure::new(
            Verdict::Skipped,
            format!("this machine lacks a library: {line}"),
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
