//! Builds and runs drafts in a temporary folder, and leaves nothing in the cache.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use super::draft::Draft;
use crate::build::Builder;
use crate::digest::Digest;
use crate::error::Result;
use crate::execute::{Executor, Outcome};
use crate::judge::Evidence;
use crate::matrix::{Built, Engine, Setting, run_on_host};
use crate::memo::Memo;
use crate::plan::Slot;
use crate::suite::{BASE, Case};
use crate::toolchain::Toolchain;
use crate::{files, generate};

/// One way to build a draft, and where that runs.
#[derive(Debug, Clone)]
pub struct Probe {
    pub slot: Slot,
    pub setting: Setting,
    pub executor: Executor,
}

pub struct Workshop<'a> {
    pub engine: &'a Engine,
    scratch: TempDir,
    builder: Builder,
    /// Named by their contents, so drafts that differ only in launches or inputs share their builds.
    folders: Memo<Digest, Result<PathBuf>>,
    folder_count: AtomicUsize,
    /// Sources that were generated for drafts. They are in the cache, and name the temporary folder.
    generated: Mutex<HashSet<PathBuf>>,
    slowest_build: Mutex<Duration>,
}

impl<'a> Workshop<'a> {
    pub fn new(engine: &'a Engine) -> Result<Workshop<'a>> {
        let (scratch, builder) = (files::scratch()?, Builder::throwaway()?);
        let (folders, folder_count, generated, slowest_build) = Default::default();
        Ok(Workshop { engine, scratch, builder, folders, folder_count, generated, slowest_build })
    }

    /// Of those that succeeded.
    pub fn slowest_build(&self) -> Duration {
        *self.slowest_build.lock().unwrap()
    }

    /// Starts afresh now and then, since every build stays in memory and every source on disk.
    pub fn tidy(&mut self) -> Result<()> {
        const MOST_FOLDERS: usize = 64;
        if *self.folder_count.get_mut() > MOST_FOLDERS {
            *self = Workshop::new(self.engine)?;
        }
        Ok(())
    }

    /// Writes a draft's files, and gives its case.
    pub fn lay_out(&self, draft: &Draft) -> Result<Case> {
        let digest = Digest::of(&draft.files);
        let folder = self.folders.get(digest, || {
            self.folder_count.fetch_add(1, Ordering::Relaxed);
            let folder = self.scratch.path().join(digest.short());
            for file in &draft.files {
                files::write_atomically(&folder.join(&file.name), file.text.as_bytes())?;
            }
            Ok(folder)
        })?;
        let case = draft.placed(&folder);
        let sources = generate::sources(&case, BASE)?.into_iter();
        let generated = sources.filter(|source| !case.sources.contains(source));
        self.generated.lock().unwrap().extend(generated.map(PathBuf::from));
        Ok(case)
    }

    pub fn build(&self, case: &Case, probe: &Probe) -> Result<Built> {
        let started = Instant::now();
        let built = Built::new(&self.builder, case, &probe.slot, &probe.setting)?;
        if built.failure().is_none() {
            let mut slowest = self.slowest_build.lock().unwrap();
            *slowest = started.elapsed().max(*slowest);
        }
        Ok(built)
    }

    /// Runs member number `member` of what was built. `case` has the launches of one member. With
    /// `twice`, a GPU runs it again in a fresh context.
    pub fn run(
        &self,
        (case, member): (&Case, usize),
        built: &Built,
        executor: Executor,
        twice: bool,
    ) -> Result<Evidence> {
        let own = built.image().zip(case.kernel()).map(|(image, kernel)| {
            let calls = image.calls.chunks(kernel.launches.len()).nth(member);
            built.launching(calls.expect("a batch has the launches of each member").to_vec())
        });
        // Without a GPU, it is enough that a program builds.
        let executor =
            if executor == Executor::Ptx && own.is_none() { Executor::None } else { executor };
        let built = own.as_ref().unwrap_or(built);
        let mut evidence = self.engine.run_one(case, built, executor, false)?;
        if twice && executor == Executor::Gpu {
            evidence.runs.extend(self.engine.run_one(case, built, executor, true)?.runs);
        }
        Ok(evidence)
    }

    pub fn run_on_host(&self, case: &Case, toolchain: &Toolchain) -> Result<Outcome> {
        let kernel = case.kernel().expect("only a kernel case has a host build");
        self.generated.lock().unwrap().insert(generate::host_program(case, kernel)?.into());
        run_on_host(&self.builder, case, kernel, toolchain)
    }
}

impl Drop for Workshop<'_> {
    fn drop(&mut self) {
        for path in self.generated.get_mut().into_iter().flat_map(|paths| paths.drain()) {
            let _ = std::fs::remove_file(&path)
                .and_then(|()| std::fs::remove_dir(files::folder_of(&path)));
        }
    }
}
