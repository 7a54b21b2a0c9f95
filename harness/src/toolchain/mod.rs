//! Finds, identifies and installs nvcc releases.

mod available;
mod client;
mod environment;
mod host;
mod install;
mod library;
mod stage;

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use regex::Regex;

pub use available::available;
pub use client::clients;
pub use environment::{STAGE_VARIABLES, environment_flags};
pub use host::Host;
pub use install::{LICENCE, can_install, install, remove};

use environment::{bare_nvcc, check_front_end, own_ptxas};

use crate::digest::Digest;
use crate::error::{Context, Error, Result};
use crate::files;
use crate::process::Command;
use crate::suite::{Arch, Flags, Release, check_nvcc_path};
use crate::text::pattern;

/// How long a tool may take to say what it is.
const PROBE_TIMEOUT: Duration = Duration::from_secs(60);

/// One nvcc release and its host compiler.
#[derive(Debug, serde::Serialize, serde::Deserialize)]
pub struct Toolchain {
    pub release: Release,
    pub nvcc: PathBuf,
    /// Whether `warpdiff toolchain install` put it there.
    pub managed: bool,
    /// The ptxas beside nvcc. Without one, every build goes through nvcc.
    pub ptxas: Option<PathBuf>,
    pub nvdisasm: Option<PathBuf>,
    /// The host compiler, or why the toolchain cannot be used, as when it accepts none.
    pub host: Result<Host, String>,
    archs: Vec<Arch>,
    /// Changes whenever a part of the toolchain does.
    pub identity: Digest,
}

impl Toolchain {
    /// Identifies the nvcc at `path`, or in the toolkit folder at `path`.
    pub fn at(path: &Path) -> Result<Toolchain> {
        let nvcc = nvcc_in(path);
        let mut resolved = nvcc.canonicalize().cannot("find", &nvcc)?;
        // A link to a launcher such as ccache works only under its own name.
        if resolved.file_name() != nvcc.file_name()
            && !resolved.with_file_name("nvcc.profile").exists()
        {
            resolved = files::current_dir()?.join(nvcc);
        }
        Toolchain::identify(resolved)
    }

    fn identify(nvcc: PathBuf) -> Result<Toolchain> {
        static VERSION: LazyLock<Regex> = LazyLock::new(|| pattern(r"release .*, V([\d.]+)"));
        if check_nvcc_path(&nvcc).map_err(Error::Machine)?.contains([':', ',']) {
            return Err("nvcc puts its own path in lists, so that cannot hold : or ,")
                .cannot("use", &nvcc);
        }
        let ask = |option| Ok(bare_nvcc(&nvcc).arg(option).run(PROBE_TIMEOUT)?.log());
        let version: String = ask("--version")?;
        let release = VERSION.captures(&version).and_then(|found| found[1].parse().ok());
        let release = release.ok_or("`--version` names no CUDA release").cannot("use", &nvcc)?;
        let archs = ask("--list-gpu-code")?
            .split_whitespace()
            .filter_map(|name| name.parse().ok())
            .collect();

        let root = root_of(&nvcc);
        let host = check_front_end(root, release).and_then(|()| host::choose(root, release));
        let parts = [
            "bin/nvcc",
            "bin/nvcc.profile",
            "bin/ptxas",
            "bin/nvlink",
            "nvvm/bin/cicc",
            "nvvm/libdevice/libdevice.10.bc",
        ];
        let stamps: Vec<_> = parts
            .iter()
            .map(|part| root.join(part))
            .chain([nvcc.clone()])
            .map(|path| stamp(&path))
            .collect();
        let managed =
            install::folder().and_then(|folder| folder.canonicalize().cannot("find", &folder));
        Ok(Toolchain {
            release,
            managed: managed.is_ok_and(|folder| nvcc.starts_with(folder)),
            ptxas: own_ptxas(&nvcc, release),
            identity: Digest::of(&(&nvcc, version, stamps, &host)),
            nvdisasm: Some(nvcc.with_file_name("nvdisasm")).filter(|nvdisasm| nvdisasm.is_file()),
            host,
            archs,
            nvcc,
        })
    }

    /// Every toolchain on this machine, one for each release, oldest first.
    pub fn find_all() -> Result<Vec<Arc<Toolchain>>> {
        Toolchain::find(|_| true)
    }

    /// The same, less those of our own installs whose release is not wanted. Asking each takes time.
    pub fn find(is_wanted: impl Fn(Release) -> bool) -> Result<Vec<Arc<Toolchain>>> {
        let places = places(is_wanted)?;
        let mut found: Vec<Toolchain> = crate::spans::map(places, |place| Toolchain::at(&place))
            .into_iter()
            .flatten()
            .collect();
        crate::process::check_interrupt()?;
        found.sort_by_key(|toolchain| toolchain.release);
        found.dedup_by_key(|toolchain| toolchain.release);
        Ok(found.into_iter().map(Arc::new).collect())
    }

    /// Why each nvcc that a search comes upon, and passes over, cannot be used.
    pub fn refusals() -> Result<Vec<String>> {
        let present = places(|_| true)?.into_iter().filter(|place| nvcc_in(place).is_file());
        let errors = crate::spans::map(present.collect(), |place| Toolchain::at(&place).err());
        crate::process::check_interrupt()?;
        Ok(Vec::from_iter(BTreeSet::from_iter(errors.iter().flatten().map(Error::to_string))))
    }

    /// What to say when a search gives none.
    pub fn why_none() -> Result<String> {
        let refusals = Toolchain::refusals()?;
        let kind = if refusals.is_empty() { "nvcc" } else { "usable nvcc" };
        let advice = format!("no {kind} was found; `warpdiff toolchain install latest` gets one");
        Ok([vec![advice], refusals].concat().join("\n"))
    }

    /// A command for this nvcc that takes no flags from the environment.
    pub fn command(&self) -> Command {
        bare_nvcc(&self.nvcc)
    }

    /// `own` with the flags that this toolchain and the environment add.
    pub fn flags(&self, own: impl IntoIterator<Item = String>) -> Flags {
        // The architecture is the cell's.
        let [before, after] = environment_flags().map(|words| Flags::new(words).split_archs().1);
        let flags = Flags::new(before.into_iter().chain(own).chain(after));
        let host = self
            .host
            .as_ref()
            .ok()
            .and_then(|host| host.flag())
            .filter(|_| flags.host_compiler().is_none());
        Flags::new(host.into_iter().chain(flags.words()))
    }

    /// How to get a library that it lacks.
    pub fn advice(&self, library: crate::suite::Library) -> String {
        format!("to get it: {}", self.command_to_add(library))
    }

    pub fn command_to_add(&self, library: crate::suite::Library) -> String {
        format!("warpdiff toolchain install {} --with {library}", self.release)
    }

    pub fn supports(&self, arch: Arch) -> bool {
        // `--list-gpu-code` leaves out the suffixes, and families came with 12.9.
        (self.release >= Release::new(12, 9) || !arch.to_string().ends_with('f'))
            && self.archs.iter().any(|known| known.number == arch.number)
    }

    /// Folders that hold the toolchain's shared libraries.
    pub fn library_folders(&self) -> Vec<PathBuf> {
        let root = root_of(&self.nvcc);
        let folders = [root.join("lib64"), target_folder(root).join("lib")];
        folders.into_iter().filter(|folder| folder.join("libcudadevrt.a").exists()).collect()
    }
}

/// Where there may be an nvcc or a toolkit.
fn places(is_wanted: impl Fn(Release) -> bool) -> Result<Vec<PathBuf>> {
    let within = |folder: &Path, prefix: &str| {
        let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
        let named = entries.filter(|entry| {
            let name = entry.file_name().to_string_lossy().into_owned();
            name.starts_with(prefix) && !name.starts_with('.')
        });
        named.map(|entry| entry.path()).collect::<Vec<_>>()
    };
    // For one release the first place wins, and our own installs are known to work.
    let mut places = within(&install::folder()?, "");
    let named = |place: &PathBuf| place.file_name()?.to_str()?.parse().ok();
    places.retain(|place| named(place).is_none_or(&is_wanted));
    places.extend(which::which_all("nvcc").into_iter().flatten());
    places.extend(
        ["CUDA_HOME", "CUDA_PATH", "CUDA_ROOT"]
            .iter()
            .filter_map(std::env::var_os)
            .map(PathBuf::from),
    );
    places
        .extend(["/usr/local", "/opt"].iter().flat_map(|folder| within(Path::new(folder), "cuda")));
    for sdk in
        within(Path::new("/opt/nvidia/hpc_sdk"), "Linux").iter().flat_map(|host| within(host, ""))
    {
        places.extend(within(&sdk.join("cuda"), "1"));
    }
    Ok(places)
}

fn nvcc_in(place: &Path) -> PathBuf {
    if place.is_dir() { place.join("bin/nvcc") } else { place.to_owned() }
}

fn root_of(nvcc: &Path) -> &Path {
    files::folder_of(files::folder_of(nvcc))
}

/// Where conda and NVIDIA's installers keep headers and libraries.
fn target_folder(root: &Path) -> PathBuf {
    root.join(if cfg!(target_arch = "aarch64") {
        "targets/sbsa-linux"
    } else {
        "targets/x86_64-linux"
    })
}

/// Stands for the contents of a program that is too large to read on every run.
pub fn stamp(path: &Path) -> Option<(u64, i64, i64)> {
    path.metadata().ok().map(|file| (file.len(), file.mtime(), file.mtime_nsec()))
}

#[cfg(test)]
mod tests;
