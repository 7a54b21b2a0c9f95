//! The machine's cores and GPUs, and the planning of work for them.

use std::collections::BTreeSet;

use rayon::ThreadPool;
use rayon::prelude::*;

use super::placement::devices_for;
use super::{ExecutorChoice, Sensitivity, Subject};
use crate::build::Builder;
use crate::error::{Error, Result};
use crate::execute::{Driver, Gpu};
use crate::plan::{Axes, Cell};
use crate::snapshot::Store;
use crate::suite::{Arch, Case};

/// A run holds the results of all its cells in memory.
const MOST_CELLS: usize = 1_000_000;

/// The machine's cores and GPUs. Several threads may run cases on one engine at once.
pub struct Engine {
    pub(super) pool: ThreadPool,
    pub(super) builder: Builder,
    pub(super) executor: ExecutorChoice,
    pub(super) gpu: Option<Gpu>,
    /// Whether results are to hold cells' code and values, which only reports read.
    pub keeps_details: bool,
}

impl Engine {
    /// `jobs` limits how many compilers and evaluations run at once; the default is one for each core.
    pub fn new(executor: ExecutorChoice, jobs: Option<usize>) -> Result<Engine> {
        Engine::with_gpu(executor, jobs, Gpu::start)
    }

    /// One of several processes that run at once, all of which give the same `group`.
    pub fn in_group(executor: ExecutorChoice, group: &str) -> Result<Engine> {
        Engine::with_gpu(executor, None, || Gpu::share(group))
    }

    fn with_gpu(
        executor: ExecutorChoice,
        jobs: Option<usize>,
        start: impl FnOnce() -> Result<Gpu>,
    ) -> Result<Engine> {
        let gpu = matches!(executor, ExecutorChoice::Auto | ExecutorChoice::Gpu)
            .then(start)
            .transpose()?;
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        let pool = rayon::ThreadPoolBuilder::new().num_threads(jobs.unwrap_or_else(cores)).build();
        let pool =
            pool.map_err(|cause| Error::Machine(format!("cannot start threads: {cause}")))?;
        let engine = Engine {
            builder: Builder::new(pool.current_num_threads())?,
            pool,
            executor,
            gpu,
            keeps_details: false,
        };
        if !crate::execute::is_driver_present() {
            engine.driver()?;
        }
        Ok(engine)
    }

    pub fn driver(&self) -> Result<Option<&Driver>> {
        match self.gpu.as_ref().map(Gpu::driver).transpose()?.flatten() {
            None if self.executor == ExecutorChoice::Gpu => {
                Err(Error::Machine("`--executor gpu` needs a GPU, and none was found".to_owned()))
            }
            driver => Ok(driver),
        }
    }

    /// The first GPU's architecture, or the default where there is none.
    pub fn default_arch(&self) -> Result<Arch> {
        // The other executors run no code on a GPU, but still build for the one that is there.
        let own = if self.gpu.is_none() { Some(Gpu::start()?) } else { None };
        let driver = own
            .as_ref()
            .map_or_else(|| self.driver(), |gpu| Ok(gpu.driver().unwrap_or_default()))?;
        Ok(driver.map_or(Arch::DEFAULT, |driver| driver.devices[0].arch))
    }

    /// Refuses a pack of which no GPU here runs anything, since its point is to reach one.
    pub fn check_fit<'a>(&self, cells: impl Iterator<Item = &'a Cell>) -> Result<()> {
        let Some(driver) = self.driver()? else { return Ok(()) };
        let kinds: BTreeSet<_> = cells.map(|cell| (cell.arch, cell.jit)).collect();
        let fits = |&(arch, jit): &_| !devices_for(driver, arch, jit, None).is_empty();
        match kinds.first().filter(|_| !kinds.iter().any(fits)) {
            None => Ok(()),
            Some((arch, _)) => Err(Error::Machine(format!(
                "the pack is for {arch}, which no GPU here runs; pack it with `--arch {}`",
                driver.devices[0].arch
            ))),
        }
    }

    /// Gets the cases' host references and plans their cells. `store` holds the suite's snapshots.
    pub fn plan(
        &self,
        cases: Vec<Case>,
        axes: &Axes,
        store: Option<&Store>,
    ) -> Result<Vec<Subject>> {
        let each = axes.toolchains.len() * axes.archs.len();
        let cells = cases.iter().map(|case| axes.builds_of(case) * each).sum::<usize>();
        if cells > MOST_CELLS {
            return Err(Error::Input(format!(
                "these are {cells} cells, and one run takes {MOST_CELLS}; narrow it, or use `--shard`"
            )));
        }
        let plan = |case| Subject::plan(case, axes, store, &self.builder);
        self.pool.install(|| cases.into_par_iter().with_max_len(1).map(plan).collect())
    }

    /// Plants up to `most` faults in each case, and sees which it notices.
    pub fn sensitivity(&self, subjects: &[Subject], most: usize) -> Result<Vec<Sensitivity>> {
        self.pool.install(|| {
            subjects.par_iter().map(|subject| subject.sensitivity(&self.builder, most)).collect()
        })
    }
}
