//! Single builds and runs, for commands that choose each from the result of the last.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Engine;
use crate::build::{Build, Builder, Failure, Product};
use crate::error::Result;
use crate::execute::{Check, Outcome, Sanitizer, run_host};
use crate::plan::{self, Cell, Slot};
use crate::process::Finished;
use crate::suite::{Arch, Case, Kernel, Profile, Release, Verdict};
use crate::toolchain::Toolchain;

/// One way to build a case.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Setting {
    pub variant: String,
    pub release: Release,
    pub profile: Profile,
    pub arch: Arch,
    /// False leaves a project the architectures that its own build names.
    pub sets_arch: bool,
}

impl Engine {
    /// Does `work` on the engine's threads, so that rayon's iterators in it keep to `--jobs`.
    pub fn in_pool<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        self.pool.install(work)
    }

    pub fn builder(&self) -> &Builder {
        &self.builder
    }

    /// `slot` holds the setting's release.
    pub fn build_one(&self, case: &Case, slot: &Slot, setting: &Setting) -> Result<(Cell, Build)> {
        build_with(&self.builder, case, slot, setting)
    }

    /// The index of the GPU that a cell would run on. A project's command finds its own.
    pub fn device_for(&self, case: &Case, cell: &Cell) -> Result<Option<usize>> {
        if case.project().is_some() {
            return Ok(self.gpu.as_ref().map(|_| 0));
        }
        Ok(self.driver()?.and_then(|driver| driver.device_for(cell.arch, cell.jit)))
    }

    /// None where there is no GPU for it. With `fresh`, it gets a context that nothing has used.
    pub fn run_on_gpu(
        &self,
        case: &Case,
        cell: &Cell,
        product: &Product,
        fresh: bool,
    ) -> Result<Option<Vec<Outcome>>> {
        let Some((gpu, device)) = self.gpu.as_ref().zip(self.device_for(case, cell)?) else {
            return Ok(None);
        };
        if fresh {
            gpu.refresh();
        }
        gpu.run(case, product, cell.release, device).map(Some)
    }

    /// Runs an executable that `toolchain` built, on a device that [`Engine::device_for`] gave.
    pub fn run_file(
        &self,
        case: &Case,
        toolchain: &Toolchain,
        file: &Path,
        args: &[String],
        device: usize,
    ) -> Result<Finished> {
        let gpu = self.gpu.as_ref().expect("a device was chosen");
        gpu.run_file(case, file, args, &toolchain.library_folders(), device)
    }

    /// Runs a build under each tool of the compute-sanitizer at `tool`. None where there is no GPU for it.
    pub fn sanitize(
        &self,
        case: &Case,
        cell: &Cell,
        product: &Product,
        tool: &Path,
    ) -> Result<Option<Vec<(Sanitizer, Check)>>> {
        let found = self.gpu.as_ref().zip(self.device_for(case, cell)?);
        found.map(|(gpu, device)| gpu.sanitize(case, product, device, tool)).transpose()
    }
}

/// [`Engine::build_one`], with a builder of the caller's.
pub fn build_with(
    builder: &Builder,
    case: &Case,
    slot: &Slot,
    setting: &Setting,
) -> Result<(Cell, Build)> {
    let Setting { variant, profile, arch, sets_arch, .. } = setting;
    let (cell, recipe) = plan::plan_cell(case, variant, slot, profile, (*arch, *sets_arch));
    let build = match recipe {
        Ok(recipe) => builder.build(case, &cell, &recipe)?,
        Err(why) => Build { command: None, product: Err(Failure::new(Verdict::Skipped, why)) },
    };
    Ok((cell, build))
}

/// Builds a kernel case for the CPU under UBSan, and runs it.
pub fn run_on_host(
    builder: &Builder,
    case: &Case,
    kernel: &Kernel,
    toolchain: &Toolchain,
) -> Result<Outcome> {
    match builder.build_host(case, kernel, toolchain)? {
        Ok(executable) => run_host(case, kernel, &executable),
        Err(failure) => Ok(Err(failure)),
    }
}
