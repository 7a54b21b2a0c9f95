//! Builds a project with its own build command, in a private copy, with a cell's toolchain in nvcc's place.

mod gather;
mod inventory;
mod shim;
mod toolkit;
mod tree;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use inventory::Inventory;
pub use shim::shim_if_asked;
pub use tree::Private;

use super::{Failure, Halt, Job, Product};
use crate::digest::Digest;
use crate::error::{Error, Result};
use crate::process::{Command, End};
use crate::suite::{Case, Kind, Project, Verdict};
use crate::text::quote;
use crate::toolchain::STAGE_VARIABLES;
use crate::value::FloatMode;
use gather::Packed;
use shim::Entry;

/// An nvcc that the shim did not start reads this from its environment, and refuses it.
const TRIPWIRE: &str = "--warpdiff-shim-was-bypassed";

/// A built project.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Tree {
    /// Where it was built. A pack has `packed` instead.
    #[serde(skip)]
    pub private: Option<Arc<Private>>,
    #[serde(skip)]
    pub env: Vec<(String, PathBuf)>,
    pub packed: Packed,
    /// The files with device code that the build compiled.
    pub sources: Vec<PathBuf>,
    /// The loosest that any of its files was compiled under.
    pub float_mode: Option<FloatMode>,
    pub id: Digest,
    /// None in a pack from before there were any.
    #[serde(default)]
    pub inventory: Option<Arc<Inventory>>,
}

impl Tree {
    /// Whether the build, or a run since, has used the toolchain.
    pub fn was_compiled(&self) -> bool {
        self.private.as_ref().is_none_or(|private| !shim::read_log(private).is_empty())
    }

    /// A shell command in `copy`, the copy of `origin`, with the toolchain in its environment.
    pub fn shell(&self, line: &str, origin: &Path, copy: &Path) -> Command {
        let command = Command::new("sh").arg("-c").arg(redirected(line, origin, copy));
        let command = command.folder(copy).env("PWD", copy);
        // The shim's orders hold these. Left empty, they would make Make export its own of that name.
        let command = STAGE_VARIABLES.iter().fold(command, |it, (name, _)| it.without_env(name));
        self.env.iter().fold(command, |command, (name, value)| command.env(name, value))
    }

    /// The same with its files inside, to run on another machine.
    pub fn packed(&self, case: &Case) -> Result<Tree> {
        let Some((private, project)) = self.private.as_ref().zip(case.project()) else {
            return Ok(self.clone());
        };
        let packed = Packed::gather(&private.tree(), &case.folder, project)?;
        Ok(Tree { private: None, env: Vec::new(), packed, ..self.clone() })
    }
}

/// A command in which the path of the user's folder, as `"$PWD/sim"` gives it, leads to the copy.
fn redirected(line: &str, origin: &Path, copy: &Path) -> String {
    let logical = std::env::var_os("PWD").map(PathBuf::from);
    let logical = logical.filter(|path| path.canonicalize().is_ok_and(|real| real == origin));
    let names: Vec<String> = logical
        .as_deref()
        .into_iter()
        .chain([origin])
        .map(|path| regex::escape(&path.to_string_lossy()))
        .collect();
    let pattern = format!(r#"(^|[\s=:,'"<>]|-[IL])(?:{})($|[\s/;:,'"&|)])"#, names.join("|"));
    let replace = |found: &regex::Captures| format!("{}{}{}", &found[1], copy.display(), &found[2]);
    regex::Regex::new(&pattern).expect("escaped").replace_all(line, replace).into_owned()
}

/// The failure of a compile that the build should have stopped at. Build systems probe the compiler with
/// files of their own, or try flags on a file until some work.
fn unforgiven(entries: &[Entry], origin: &Path) -> Option<Failure> {
    let counts = |entry: &&Entry| match &entry.failure {
        Some(failure) if failure.verdict == Verdict::CompileError => {
            entry.sources.iter().any(|source| source.is_relative() && origin.join(source).exists())
                && !entries
                    .iter()
                    .any(|other| other.failure.is_none() && other.sources == entry.sources)
        }
        failure => failure.is_some(),
    };
    let failures = entries.iter().filter(counts).filter_map(|entry| entry.failure.clone());
    failures.min_by_key(|failure| failure.verdict == Verdict::CompileError)
}

/// What the copy lacks that could be why a build in it failed.
fn missing_from_copy(log: &str, removed: &[PathBuf]) -> String {
    let is_missed = |path: &&PathBuf| {
        let name = crate::suite::stem(path);
        log.contains(&*path.file_name().unwrap_or_default().to_string_lossy())
            || name.strip_prefix("lib").is_some_and(|name| log.contains(&format!("-l{name}")))
    };
    match removed.iter().find(is_missed) {
        Some(path) => format!(
            "\n{0} holds device code from an earlier build, so the copy leaves it out; build it too, or keep it with `--prebuilt {0}`",
            quote([path.to_string_lossy()])
        ),
        None if log.contains("../") => "\nonly this folder is copied; if the build needs those above it, start there and use `cd` in the commands".to_owned(),
        None => String::new(),
    }
}

impl Job<'_> {
    pub(super) fn project(&self, project: &Project) -> Result<Product, Halt> {
        let (case, recipe) = (self.case, self.recipe);
        let id = Digest::of(&(
            &case.name,
            &case.folder,
            recipe.toolchain.identity,
            &self.cell.profile,
            self.cell.arch,
        ));
        let private = Arc::new(Private::claim(id)?);
        let removed = tree::copy_sources(&case.folder, &private.tree(), &project.prebuilt)?;
        let inventory = self.builder.inventories.get(case.name.clone(), || {
            let Kind::Program(how) = &case.kind else { unreachable!("a project is a program") };
            Inventory::of(&case.folder, how).map(Arc::new)
        })?;
        let env = self.equip(&private)?;
        let mut built = Tree {
            private: Some(Arc::clone(&private)),
            env,
            packed: Packed::default(),
            sources: Vec::new(),
            float_mode: None,
            id,
            inventory: Some(inventory),
        };
        let Some(build) = &project.build else { return Ok(Product::Project(built)) };

        let finished =
            built.shell(build, &case.folder, &private.tree()).run(case.compile_timeout)?;
        let (log, entries) = (private.conceal(&finished.log()), shim::read_log(&private));
        crate::files::check_room(&private.root, &log)?;
        let advice = "it must call `nvcc` from PATH, or by $NVCC, $CUDACXX or $CUDA_HOME, and not by a fixed path";
        if log.contains(TRIPWIRE) {
            return Err(Error::Input(format!("`{build}` ran an nvcc that warpdiff did not choose, so it would test nothing: {advice}")).into());
        }
        match unforgiven(&entries, &case.folder) {
            Some(failure) if finished.succeeded() || failure.verdict != Verdict::CompileError => {
                return Err(
                    Failure { message: private.conceal(&failure.message), ..failure }.into()
                );
            }
            _ if finished.succeeded() => {}
            _ => {
                // Its status is the build tool's own, and says nothing of a crash.
                let end =
                    if let End::Exited(_) = finished.end { End::Exited(1) } else { finished.end };
                let mut failure = Failure::of_tool("the build", end, &log, false);
                failure.message += &missing_from_copy(&failure.message, &removed);
                return Err(failure.with_library_hint(&log, &recipe.toolchain).into());
            }
        }
        built.sources = entries.iter().flat_map(|entry| entry.sources.clone()).collect();
        built.sources.sort();
        built.sources.dedup();
        built.float_mode = entries.iter().map(|Entry { float_mode, .. }| *float_mode).max();
        match built.float_mode {
            Some(_) => Ok(Product::Project(built)),
            None => Err(Error::Input(format!("`{build}` compiled no CUDA through warpdiff's nvcc, so it would test nothing: {advice}")).into()),
        }
    }
}
