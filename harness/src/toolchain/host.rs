//! Chooses a host compiler that a release accepts.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::{PROBE_TIMEOUT, environment_flags, stamp, target_folder};
use crate::process::Command;
use crate::suite::{Flags, Release};
use crate::text::pattern;

#[derive(Debug, Serialize, serde::Deserialize)]
pub struct Host {
    pub path: PathBuf,
    /// The first line of its `--version`.
    pub version: String,
    /// Whether nvcc uses it without being told to.
    is_default: bool,
    stamp: Option<(u64, i64, i64)>,
}

impl Host {
    fn at(path: PathBuf, is_default: bool) -> Option<Host> {
        let version = Command::new(&path)
            .arg("--version")
            .run(PROBE_TIMEOUT)
            .ok()
            .filter(|run| run.succeeded())?;
        let version = version.log().lines().next()?.to_owned();
        Some(Host { stamp: stamp(&path), path, version, is_default })
    }

    fn major(&self) -> Option<u16> {
        let version = Command::new(&self.path).arg("-dumpversion").run(PROBE_TIMEOUT).ok()?.log();
        version.split('.').next()?.parse().ok()
    }

    /// Where a compiler that is not the system's keeps its run-time libraries.
    pub fn library_folder(&self) -> Option<PathBuf> {
        let folder = self.path.parent()?.with_file_name("lib");
        folder.join("libubsan.so").exists().then_some(folder)
    }

    /// gcc gives back the bare name of a library that it does not have.
    pub fn has_ubsan(&self) -> bool {
        let ask = Command::new(&self.path).arg("-print-file-name=libubsan.so");
        ask.run(PROBE_TIMEOUT).is_ok_and(|answer| Path::new(answer.log().trim()).is_absolute())
    }

    pub(super) fn flag(&self) -> Option<String> {
        (!self.is_default).then(|| format!("-ccbin={}", self.path.display()))
    }
}

/// The user's choice, else the compiler installed with the toolchain, else the best on PATH.
pub(super) fn choose(root: &Path, release: Release) -> Result<Host, String> {
    let flags = Flags::new(environment_flags().concat());
    let chosen = flags.host_compiler().map(str::to_owned).or(std::env::var("NVCC_CCBIN").ok());
    if let Some(name) = chosen.filter(|name| !name.is_empty()) {
        let path = if Path::new(&name).is_dir() {
            Path::new(&name).join("g++")
        } else {
            name.clone().into()
        };
        let host = which::which(path).ok().and_then(|path| Host::at(path, false));
        return host.ok_or_else(|| {
            format!("the host compiler `{name}` that the environment names does not run")
        });
    }
    if let Some(host) =
        Some(own_compiler(root)).filter(|path| path.exists()).and_then(|path| Host::at(path, false))
    {
        return Ok(host);
    }
    let newest = newest_gcc(root);
    let on_path = |name: &str, is_default| Host::at(which::which(name).ok()?, is_default);
    let accepted =
        |host: &Host| newest.is_none_or(|newest| host.major().is_some_and(|major| major <= newest));
    let default = on_path("gcc", true).filter(|host| which::which("g++").is_ok() && accepted(host));
    let older = || (7..=newest?).rev().find_map(|major| on_path(&format!("g++-{major}"), false));
    default.or_else(older).ok_or_else(|| {
        let limit = newest.map(|major| format!(" {major} or older")).unwrap_or_default();
        format!(
            "nvcc {release} needs g++{limit}; `warpdiff toolchain install {}` brings one",
            release.series()
        )
    })
}

/// Where an install keeps a compiler of its own.
pub(super) fn own_compiler(root: &Path) -> PathBuf {
    root.join(format!("host/bin/{}-conda-linux-gnu-g++", std::env::consts::ARCH))
}

/// The newest major version of gcc that the toolkit's headers let through.
pub(super) fn newest_gcc(root: &Path) -> Option<u16> {
    let read =
        |folder: PathBuf| std::fs::read_to_string(folder.join("include/crt/host_config.h")).ok();
    let header = [target_folder(root), root.to_owned()].into_iter().find_map(read)?;
    pattern(r"#if __GNUC__ > (\d+)").captures(&header)?[1].parse().ok()
}
