//! The user's own package clients, which know their mirrors and proxies.

use std::path::Path;
use std::time::Duration;

use crate::error::{Error, Result};
use crate::files;
use crate::process::{Command, Finished};

pub(super) const TIMEOUT: Duration = Duration::from_secs(3600);

/// The user's client for wheels.
pub(super) enum Python {
    Pip(Command),
    Uv(Command),
}

pub(super) fn python() -> Result<Python, String> {
    let find = |name| which::which(name).map(Command::new);
    let found = find("pip3").or_else(|_| find("pip")).map(Python::Pip);
    found.or_else(|_| find("uv").map(Python::Uv)).or(Err("it needs pip or uv on PATH".to_owned()))
}

pub(super) fn conda() -> Result<Command, String> {
    // Shells often know these only as functions, beside a variable that names the program.
    let from_shell = ["MAMBA_EXE", "CONDA_EXE"].iter().filter_map(std::env::var_os);
    let mut names = ["micromamba", "mamba", "conda"].map(Into::into).into_iter().chain(from_shell);
    let found = names.find_map(|name| which::which(name).ok());
    found.map(Command::new).ok_or_else(|| "it needs micromamba, mamba or conda on PATH".to_owned())
}

/// The names of the clients that would fetch wheels, and conda's packages.
pub fn clients() -> (Option<String>, Option<String>) {
    let for_wheels = python().ok().map(|(Python::Pip(client) | Python::Uv(client))| client.name());
    (for_wheels, conda().ok().map(|client| client.name()))
}

/// Installs wheels in `target`, which is in a stage.
pub(super) fn pip_install(target: &Path, requirements: &[String]) -> Result<()> {
    let client = match python().map_err(Error::Machine)? {
        Python::Pip(pip) => pip.args(["install", "--no-compile"]),
        Python::Uv(uv) => uv.args(["pip", "install", "--link-mode=copy"]),
    };
    // These settings are for Python environments, and `--target` touches none. The toolkit's
    // package holds nothing but its dependencies.
    let client = ["PIP_USER", "PIP_REQUIRE_VIRTUALENV", "PIP_NO_DEPS"]
        .iter()
        .fold(client, |client, name| client.env(name, "0"));
    fetch(client.arg("--target").arg(target).args(requirements), target)
}

/// Makes an environment at `prefix`, which is in a stage.
pub(super) fn conda_create(prefix: &Path, packages: &[String]) -> Result<()> {
    let options = ["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge"];
    let mut client = conda().map_err(Error::Machine)?.args(options).arg("--prefix").arg(prefix);
    // nvcc finds its parts from its own real path, so it cannot be a link into the client's cache.
    // The prefix is about to move, so conda should not list it. micromamba has no such setting.
    for setting in ["ALWAYS_SOFTLINK", "ALLOW_SOFTLINKS", "REGISTER_ENVS"] {
        for family in ["CONDA", "MAMBA"] {
            client = client.env(&format!("{family}_{setting}"), "false");
        }
    }
    fetch(client.args(packages), prefix)
}

/// If it fails, nothing is left at `place`.
fn fetch(client: Command, place: &Path) -> Result<()> {
    // pip unpacks in the temporary folder, and if it is killed leaves all of that there.
    let beside = files::folder_of(place);
    let finished = client.clone().env("TMPDIR", beside).run(TIMEOUT)?;
    if finished.succeeded() {
        return Ok(());
    }
    // A full disk will not pass by itself, as a failed download may.
    let room = files::check_room(beside, &finished.log());
    let _ = std::fs::remove_dir_all(place);
    room.and(Err(no_download(&client, &finished)))
}

pub(super) fn no_download(client: &Command, finished: &Finished) -> Error {
    Error::Download(failure(client, finished, "the download failed"))
}

/// How a command ended, with its last words.
pub(super) fn failure(command: &Command, finished: &Finished, meaning: &str) -> String {
    let log = finished.log();
    let lines: Vec<&str> = log.lines().collect();
    let tail = lines[lines.len().saturating_sub(8)..].join("\n    ");
    format!("{meaning}: {} {}\n    {tail}", command.name(), finished.end)
}
