//! Builds a program case's cell into an executable, with `-rdc` if it turns out to need that.

use std::sync::LazyLock;

use rayon::prelude::*;
use regex::Regex;

use super::cache::Made;
use super::step::{Reads, Runner, Step, Tool};
use super::{Executable, Failure, Halt, Job, Product};
use crate::generate;
use crate::suite::{Verdict, is_prebuilt};
use crate::text::pattern;

/// How nvcc says that device code reaches into another file. The second is only a warning, and
/// the program that it gives is silently wrong.
static NEEDS_RDC: LazyLock<Regex> = LazyLock::new(|| {
    let signs = [
        "Unresolved extern (function|variable)",
        "extern declaration of the entity .* is treated as a static definition",
        "requires separate compilation mode",
        "requires relocatable device code",
        "is only allowed on the compute_35 architecture or above",
        "undefined reference to .__cudaRegisterLinkedBinary",
    ];
    pattern(&signs.join("|"))
});

/// Leaves the code as it is, but marks in the cache the objects that were found to need `-rdc`.
const FOUND_NECESSARY: &str = "-DWARPDIFF_NEEDS_RDC";

impl Job<'_> {
    /// The plain nvcc arguments for the cell, and what they would make.
    pub(super) fn program(&self) -> (Vec<String>, Result<Product, Halt>) {
        let command = |job: &Job| {
            [job.words(&[], Vec::new()), self.case.sources.clone(), job.link_flags()].concat()
        };
        if self.recipe.flags.is_relocatable() {
            return (command(self), self.executable(&["-c"]).map(|(product, _)| product));
        }
        let recipe = self.recipe.with_flag("-rdc=true");
        let with_rdc = Job { recipe: &recipe, ..*self };
        let marked = ["-c", FOUND_NECESSARY];
        let mut sources = self.case.sources.iter().filter(|source| !is_prebuilt(source));
        let is_known = sources.all(|source| {
            with_rdc
                .with_object_step(source, &marked, |runner, step| runner.cached(&step).is_some())
        });
        if !is_known || self.case.sources.iter().all(is_prebuilt) {
            match self.executable(&["-c"]) {
                Ok((_, log)) | Err(Halt::Failed(Failure { message: log, .. }))
                    if NEEDS_RDC.is_match(&log) => {}
                whole => return (command(self), whole.map(|(product, _)| product)),
            }
        }
        (command(&with_rdc), with_rdc.executable(&marked).map(|(product, _)| product))
    }

    /// Gives `then` the step that compiles a source, and a runner with that source's own flags.
    fn with_object_step<T>(
        &self,
        source: &str,
        action: &[&str],
        then: impl FnOnce(Runner, Step) -> T,
    ) -> T {
        let pin = self.case.pinned().iter().find(|(glob, _)| glob.matches(source.as_ref()));
        let flags = pin.map_or(self.recipe.flags.clone(), |(_, profile)| {
            let linkage = self.recipe.flags.is_relocatable().then(|| "-rdc=true".to_owned());
            let own = [&self.case.flags[..], &profile.flags, &profile.host_flags].concat();
            self.recipe
                .toolchain
                .flags(own.into_iter().chain(linkage))
                .with_files_in(&self.case.folder)
        });
        let mut words = self.words(action, flags.for_compile());
        words.push(source.to_owned());
        // PTX has no headers, and nvcc names no dependencies for it.
        let reads = if source.ends_with(".ptx") { Reads::Unknown } else { Reads::AllHeaders };
        let step =
            Step { tool: Tool::Nvcc, inputs: Vec::new(), words, reads, output: Some("out.o") };
        then(Runner { flags: &flags, ..self.runner() }, step)
    }

    /// Compiles each source that is not an object or archive already.
    pub(super) fn objects(
        &self,
        sources: &[String],
        action: &[&str],
    ) -> Result<Vec<(String, Made)>, Halt> {
        let wanted = sources.par_iter().enumerate().filter(|(_, source)| !is_prebuilt(source));
        let compile = |(index, source): (usize, &String)| {
            let made = self.with_object_step(source, action, |runner, step| runner.run(step))?;
            Ok((super::kernel::part_name(sources, index, "o"), self.ledger.enter(made)))
        };
        // All are tried, so that the failure reported is the first in order and not the fastest.
        wanted.map(compile).collect::<Vec<_>>().into_iter().collect()
    }

    /// The program, and what its compiles said.
    fn executable(&self, action: &[&str]) -> Result<(Product, String), Halt> {
        if self.cell.jit && self.recipe.flags.is_relocatable() {
            return Err(Failure::new(
                Verdict::Skipped,
                "a program that needs -rdc cannot be linked as PTX",
            )
            .into());
        }
        // A first try without `-rdc` is no part of the cost.
        self.ledger.close();
        let objects = self.objects(&self.case.sources, action)?;
        let log = objects.iter().map(|(_, made)| made.log.as_str()).collect();
        let mut inputs: Vec<_> =
            objects.into_iter().map(|(name, made)| (name, made.bytes)).collect();
        inputs.push(("warpdiff-watch.o".to_owned(), self.watcher()?.bytes));

        let prebuilt: Vec<String> =
            self.case.sources.iter().filter(|source| is_prebuilt(source)).cloned().collect();
        let reads = if prebuilt.is_empty() { self.link_reads() } else { Reads::Unknown };
        let words =
            self.words(&[&generate::watch_link_flag()], [prebuilt, self.link_flags()].concat());
        let link = Step { tool: Tool::Nvcc, inputs, words, reads, output: Some("program") };
        let bytes = self.ledger.enter(self.runner().run(link)?).bytes;
        let own = self
            .recipe
            .flags
            .library_folders()
            .into_iter()
            .map(|folder| self.case.folder.join(folder));
        let library_folders = own.chain(self.recipe.toolchain.library_folders()).collect();
        Ok((
            Product::Program(Executable { bytes, library_folders, cost: self.ledger.close() }),
            log,
        ))
    }

    fn watcher(&self) -> Result<Made, Halt> {
        let host = self.recipe.flags.host_compiler().map(|path| format!("-ccbin={path}"));
        let words = ["-c", "-Xcompiler=-fPIC"].map(str::to_owned).into_iter().chain(host).collect();
        let source = std::sync::Arc::new(generate::WATCH_SOURCE.as_bytes().to_vec().into());
        let inputs = vec![("watch.cpp".to_owned(), source)];
        self.runner().shared(Step {
            tool: Tool::Nvcc,
            inputs,
            words,
            reads: Reads::Nothing,
            output: Some("out.o"),
        })
    }
}
