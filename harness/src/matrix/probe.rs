//! Single builds and runs, for commands that choose each from the result of the last.

use std::path::Path;

use super::{Built, Engine, ExecutorChoice, Setting};
use crate::build::{Builder, Failure};
use crate::error::Result;
use crate::execute::{Check, Executor, Outcome, Sanitizer, run_host};
use crate::judge::Evidence;
use crate::plan::{Cell, Slot};
use crate::process::{self, End};
use crate::suite::{Case, Kernel, Verdict};
use crate::toolchain::Toolchain;

impl ExecutorChoice {
    /// Where code goes, by whether a GPU here runs it.
    pub fn given(self, has_device: bool) -> Executor {
        match self {
            ExecutorChoice::None => Executor::None,
            ExecutorChoice::Auto | ExecutorChoice::Ptx if !has_device => Executor::Ptx,
            _ => Executor::Gpu,
        }
    }
}

impl Engine {
    /// Does `work` on the engine's threads, so that rayon's iterators in it keep to `--jobs`.
    pub fn in_pool<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        self.pool.install(work)
    }

    /// For long work that may start no process, and so would not notice a signal.
    pub fn check_interrupt(&self) -> Result<()> {
        process::check_interrupt()
    }

    pub fn builder(&self) -> &Builder {
        &self.builder
    }

    /// [`Built::new`], through the cache.
    pub fn build_one(&self, case: &Case, slot: &Slot, setting: &Setting) -> Result<Built> {
        Built::new(&self.builder, case, slot, setting)
    }

    /// The index of the GPU that a cell would run on. A project's command finds its own.
    pub fn device_for(&self, case: &Case, cell: &Cell) -> Result<Option<usize>> {
        if case.project().is_some() {
            return Ok(self.gpu.as_ref().map(|_| 0));
        }
        Ok(self.driver()?.and_then(|driver| driver.device_for(cell.arch, cell.jit)))
    }

    /// The GPU if one here runs the cell, and else the PTX executor.
    pub fn best_executor(&self, case: &Case, cell: &Cell) -> Result<Executor> {
        Ok(ExecutorChoice::Auto.given(self.device_for(case, cell)?.is_some()))
    }

    /// Runs a build once, if it succeeded. With `is_fresh`, a GPU uses a context that nothing has.
    pub fn run_one(
        &self,
        case: &Case,
        built: &Built,
        executor: Executor,
        is_fresh: bool,
    ) -> Result<Evidence> {
        let product = match (executor, &built.build.product) {
            (Executor::Ptx, _) => return Ok(built.evaluate(case)),
            (Executor::Gpu, Ok(product)) => product,
            _ => return Ok(built.evidence(executor, Vec::new())),
        };
        let runs = match self.gpu.as_ref().zip(self.device_for(case, &built.cell)?) {
            Some((gpu, device)) => {
                if is_fresh {
                    gpu.refresh();
                }
                gpu.run(case, product, built.cell.release, device)?
            }
            None => vec![Err(Failure::new(Verdict::Skipped, "no GPU here runs it"))],
        };
        Ok(built.evidence(executor, runs))
    }

    /// Runs an executable that `toolchain` built, on a device that [`Engine::device_for`] gave.
    /// Gives its exit status, unless it was killed, and what it printed.
    pub fn run_file(
        &self,
        case: &Case,
        toolchain: &Toolchain,
        file: &Path,
        args: &[String],
        device: usize,
    ) -> Result<(Option<i32>, String)> {
        let gpu = self.gpu.as_ref().expect("a device was chosen");
        let finished = gpu.run_file(case, file, args, &toolchain.library_folders(), device)?;
        let status = if let End::Exited(status) = finished.end { Some(status) } else { None };
        Ok((status, finished.log()))
    }

    /// Runs a build under each tool of the compute-sanitizer at `tool`. None if it failed, or if
    /// there is no GPU for it.
    pub fn sanitize(
        &self,
        case: &Case,
        built: &Built,
        tool: &Path,
    ) -> Result<Option<Vec<(Sanitizer, Check)>>> {
        let found = self.gpu.as_ref().zip(self.device_for(case, &built.cell)?);
        let ready = found.zip(built.build.product.as_ref().ok());
        ready.map(|((gpu, device), product)| gpu.sanitize(case, product, device, tool)).transpose()
    }
}

/// Builds a kernel case for the CPU under UBSan, and runs it.
pub fn run_on_host(
    builder: &Builder,
    case: &Case,
    kernel: &Kernel,
    toolchain: &Toolchain,
) -> Result<Outcome> {
    match builder.build_host(case, kernel, toolchain, 0)? {
        Ok(executable) => run_host(case, kernel, &executable),
        Err(failure) => Ok(Err(failure)),
    }
}
