//! Asks the user's package client which releases NVIDIA has published.

use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;

use super::client::{self, Python, no_download};
use crate::error::{Error, Result};
use crate::files;
use crate::process::Command;
use crate::suite::Release;
use crate::text::pattern;

const TIMEOUT: Duration = Duration::from_secs(300);
/// Wheels that bear nvcc's own number. Those of 12.x hold no nvcc, but there is one for each release.
const PACKAGES: [(&str, u16); 2] = [("nvidia-cuda-nvcc-cu12", 12), ("nvidia-cuda-nvcc", 13)];

/// Every release from 12.0 on, patches included, oldest first. Not all of them need install.
pub fn available() -> Result<Vec<Release>> {
    list().map_err(|error| error.reworded(|why| format!("cannot list nvcc's releases: {why}")))
}

fn list() -> Result<Vec<Release>> {
    let client = client::python().map_err(Error::Machine)?;
    let mut all = Vec::new();
    for (package, first) in PACKAGES {
        let mut found = match &client {
            Python::Pip(pip) => from_pip(pip, package),
            Python::Uv(uv) => from_uv(uv, package),
        }?;
        found.retain(|release| release.major >= first);
        if found.is_empty() {
            return Err(Error::Download(format!("the index has no release of {package}")));
        }
        all.extend(found);
    }
    all.sort();
    all.dedup();
    Ok(all)
}

fn from_pip(pip: &Command, package: &str) -> Result<Vec<Release>> {
    // A pip that is set to be quiet would not print the list.
    let ask = pip.clone().args(["index", "versions", package]).env("PIP_QUIET", "0");
    let finished = ask.run(TIMEOUT)?;
    if !finished.succeeded() {
        return Err(no_download(pip, &finished));
    }
    let log = finished.log();
    let list = log.lines().find_map(|line| line.strip_prefix("Available versions:"));
    Ok(list.unwrap_or_default().split(',').filter_map(release_of).collect())
}

/// uv has no command that lists versions, so it is asked for the newest below each in turn.
fn from_uv(uv: &Command, package: &str) -> Result<Vec<Release>> {
    let (target, mut found) = (files::scratch()?, Vec::new());
    loop {
        let below = found.last().map(|last| format!("<{last}")).unwrap_or_default();
        let finished = uv
            .clone()
            .args(["pip", "install", "--dry-run", "--no-deps", "--color=never", "--target"])
            .arg(target.path())
            .arg(format!("{package}{below}"))
            .run(TIMEOUT)?;
        let log = finished.log();
        let chosen = log.split_once(&format!("+ {package}==")).map(|(_, rest)| rest);
        match chosen.and_then(release_of) {
            Some(release) if found.last().is_none_or(|last| release < *last) => found.push(release),
            _ if finished.succeeded() || log.contains("No solution found") => return Ok(found),
            _ => return Err(no_download(uv, &finished)),
        }
    }
}

/// A wheel that was packed again, such as 13.5.79.post1, holds the same nvcc. A pre-release is none.
fn release_of(version: &str) -> Option<Release> {
    static FINAL: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^\s*(\d+\.\d+\.\d+)(\.\d+|\.post\d+)*(\s|$)"));
    FINAL.captures(version)?[1].parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wheel_gives_the_number_of_its_nvcc() {
        let read = |version| release_of(version).map(|release| release.to_string());
        for version in [" 13.5.79", "13.5.79.post1\n", "13.5.79.1"] {
            assert_eq!(read(version).as_deref(), Some("13.5.79"));
        }
        assert_eq!([read("13.6.10rc1"), read("13.6.10.dev1"), read("")], [None, None, None]);
    }
}
