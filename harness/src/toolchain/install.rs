//! Installs releases side by side, each whole or not at all.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::client::{self, conda_create, pip_install};
use super::stage::{self, Stage};
use super::{Toolchain, host};
use crate::error::{Context, Error, Result};
use crate::files;
use crate::suite::Release;

/// What a user agrees to by installing.
pub const LICENCE: &str = "NVIDIA's CUDA Toolkit licence (https://docs.nvidia.com/cuda/eula/)";

/// Earlier wheels hold only ptxas.
pub(super) const FIRST_WHEELS: Release = Release::new(13, 0);
const FIRST_CONDA: Release = Release::new(12, 0);

pub(super) fn folder() -> Result<PathBuf> {
    Ok(files::home()?.join("toolchains"))
}

/// Says why `release` cannot be installed, if that is known without trying. `None` is the latest.
pub fn can_install(release: Option<Release>) -> Result<(), String> {
    match release {
        Some(release) if release < FIRST_CONDA => {
            Err(format!("only releases from {FIRST_CONDA} on can be installed"))
        }
        Some(release) if release < FIRST_WHEELS => client::conda().map(drop),
        _ => client::python().map(drop),
    }
}

/// Installs `release`, or the latest for `None`, unless it is installed and works. `starting` is
/// called before anything is downloaded.
pub fn install(release: Option<Release>, starting: impl FnOnce()) -> Result<Arc<Toolchain>> {
    let name = release.map_or("latest".to_owned(), |release| release.to_string());
    let failed = |error: Error| error.reworded(|why| format!("cannot install nvcc {name}: {why}"));
    stage::sweep()?;
    let _turn = stage::take_turn(&name)?;
    let is_wanted =
        |found: &Arc<Toolchain>| release.is_some_and(|release| release.includes(found.release));
    let mut installed =
        Toolchain::find_all()?.into_iter().filter(|found| found.managed && found.host.is_ok());
    if let Some(toolchain) = installed.rfind(is_wanted) {
        return Ok(toolchain);
    }
    can_install(release).map_err(Error::Machine).map_err(failed)?;
    starting();

    let stage = Stage::new()?;
    let (root, release) = assemble(release, stage.path()).map_err(failed)?;

    let home = folder()?;
    let place = home.join(release.to_string());
    let _lock = files::lock_folder(&home)?;
    if !Toolchain::at(&place).is_ok_and(|there| there.host.is_ok()) {
        if place.exists() {
            fs::rename(&place, stage.path().join("replaced")).cannot("replace", &place)?;
        }
        fs::rename(&root, &place).cannot("create", &place)?;
    }
    Toolchain::at(&place).map(Arc::new)
}

/// Removes the installed toolchains that `release` names, and returns their releases.
pub fn remove(release: Release) -> Result<Vec<Release>> {
    stage::sweep()?;
    let (home, bin) = (folder()?, Stage::new()?);
    let _lock = files::lock_folder(&home)?;
    let mut removed = Vec::new();
    for entry in fs::read_dir(&home).cannot("read", &home)?.flatten() {
        let found = entry.file_name().to_string_lossy().parse().ok();
        if let Some(found) = found.filter(|found| release.includes(*found)) {
            // Moved first, so that no one finds half a toolchain.
            fs::rename(entry.path(), bin.path().join(entry.file_name()))
                .cannot("remove", &entry.path())?;
            removed.push(found);
        }
    }
    Ok(removed)
}

/// Makes a working toolchain somewhere under `stage`, and returns its root and release.
fn assemble(wanted: Option<Release>, stage: &Path) -> Result<(PathBuf, Release)> {
    let root = match wanted {
        Some(release) if release < FIRST_WHEELS => from_conda(release, stage)?,
        _ => from_wheels(wanted, stage)?,
    };
    let release = Toolchain::at(&root)?.release;
    if wanted.is_some_and(|wanted| !wanted.includes(release)) {
        return Err(Error::Machine(format!("the packages hold nvcc {release}")));
    }
    add_disassembler(&root, release.series(), stage)?;
    // The system's compiler can be too new, and so can its C library's headers.
    if let Err(problem) = try_out(&root, stage) {
        files::check_room(stage, &problem.to_string())?;
        let gcc = host::newest_gcc(&root).ok_or(problem.clone())?;
        let platform = if cfg!(target_arch = "aarch64") { "linux-aarch64" } else { "linux-64" };
        let packages =
            [format!("gxx_impl_{platform}<{}", gcc + 1), format!("sysroot_{platform}<=2.28")];
        conda_create(&root.join("host"), &packages).map_err(|error| {
            error.reworded(|why| {
                format!("{problem}\nand no other host compiler could be had: {why}")
            })
        })?;
        try_out(&root, stage)?;
    }
    Ok((root, release))
}

/// Each source lacks nvdisasm for some releases. A toolchain without it skips only checks of SASS.
fn add_disassembler(root: &Path, series: Release, stage: &Path) -> Result<()> {
    let place = stage.join("disassembler");
    let wheel = || pip_install(&place, &[format!("nvidia-cuda-nvdisasm=={series}.*")]);
    if series < FIRST_WHEELS || wheel().is_err() {
        let _ = conda_create(&place, &[format!("cuda-nvdisasm={series}")]);
    }
    let mut files = walkdir::WalkDir::new(&place)
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file());
    match files.find(|entry| entry.file_name() == "nvdisasm") {
        Some(found) => {
            fs::rename(found.path(), root.join("bin/nvdisasm")).cannot("move", found.path())
        }
        None => crate::process::check_interrupt(),
    }
}

fn try_out(root: &Path, stage: &Path) -> Result<()> {
    let toolchain = Toolchain::at(root)?;
    toolchain.host.as_ref().map_err(|why| Error::Machine(why.clone()))?;
    let source =
        "#include <cmath>\n__global__ void k(float* x) { *x = std::exp(*x); }\nint main() {}\n";
    files::write_atomically(&stage.join("probe.cu"), source.as_bytes())?;
    let build = toolchain.command().folder(stage).args(toolchain.flags([]).words());
    let build = build.args(["probe.cu", "-o", "probe"]).env("TMPDIR", stage);
    let finished = build.run(client::TIMEOUT)?;
    let failure =
        || Error::Machine(client::failure(&build, &finished, "a test program does not build"));
    finished.succeeded().then_some(()).ok_or_else(failure)
}

fn from_conda(release: Release, stage: &Path) -> Result<PathBuf> {
    let (root, series) = (stage.join("toolkit"), release.series());
    let packages = [
        format!("cuda-nvcc-impl={release}"),
        format!("cuda-cudart-dev={series}"),
        format!("cuda-version={series}"),
        format!("cuda-profiler-api={series}"),
    ];
    // Channels lack the profiler's header for some releases, which still build everything else.
    conda_create(&root, &packages).or_else(|_| conda_create(&root, &packages[..3]))?;
    Ok(root)
}

fn from_wheels(release: Option<Release>, stage: &Path) -> Result<PathBuf> {
    // One call for all: a second install into the same target skips files.
    let series =
        release.map_or(format!(">={FIRST_WHEELS}"), |release| format!("=={}.*", release.series()));
    let toolkit = format!("cuda-toolkit[nvcc,cudart,crt,nvvm,cccl,profiler]{series}");
    let exact = release
        .filter(|release| release.patch.is_some())
        .map(|release| format!("nvidia-cuda-nvcc=={release}.*"));
    let root = wheels(&[toolkit].into_iter().chain(exact).collect::<Vec<_>>(), stage)?;
    add_links(&root).cannot("complete", &root)?;
    fs::create_dir_all(root.join("nvvm/lib64"))
        .and_then(|()| link(&root, "../../lib/libnvvm.so", "nvvm/lib64/libnvvm.so"))
        .cannot("complete", &root)?;
    Ok(root)
}

/// Installs wheels under `stage`, and returns the folder that they share, such as `nvidia/cu13`.
pub(super) fn wheels(requirements: &[String], stage: &Path) -> Result<PathBuf> {
    let packages = stage.join("wheels/nvidia");
    pip_install(&stage.join("wheels"), requirements)?;
    let mut roots =
        fs::read_dir(&packages).cannot("read", &packages)?.flatten().map(|entry| entry.path());
    roots
        .find(|root| root.join("lib").exists())
        .ok_or("there is none")
        .cannot("find a toolkit in", &packages)
}

fn link(root: &Path, target: &str, name: &str) -> std::io::Result<()> {
    if root.join(name).exists() { Ok(()) } else { symlink(target, root.join(name)) }
}

/// Wheels cannot hold symbolic links, and nvcc and linkers look for these.
pub(super) fn add_links(root: &Path) -> std::io::Result<()> {
    for entry in fs::read_dir(root.join("lib"))?.collect::<Result<Vec<_>, _>>()? {
        let versioned = entry.file_name().to_string_lossy().into_owned();
        if let Some((library, _)) = versioned.split_once(".so.") {
            link(root, &versioned, &format!("lib/{library}.so"))?;
        }
    }
    link(root, "lib", "lib64")
}
