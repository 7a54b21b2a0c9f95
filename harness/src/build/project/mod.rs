//! Builds a project with its own build command, in a private copy, with a cell's toolchain in nvcc's place.

mod shim;
mod tree;

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use shim::shim_if_asked;
pub use tree::{Private, copy_tree};

use super::{Failure, Halt, Job, Product};
use crate::digest::Digest;
use crate::error::{Context, Error, Result};
use crate::process::{Command, End, quote};
use crate::suite::{DataFile, Library, Project, Verdict};
use crate::value::FloatMode;
use crate::{files, generate};
use shim::{Entry, Orders};

/// An nvcc that the shim did not start reads this from its environment, and refuses it.
const TRIPWIRE: &str = "--warpdiff-shim-was-bypassed";

/// A built project.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Tree {
    /// Where it was built. A pack has `files` instead.
    #[serde(skip)]
    pub private: Option<Arc<Private>>,
    #[serde(skip)]
    pub env: Vec<(String, PathBuf)>,
    pub files: Vec<DataFile>,
    /// The shared libraries that its executables need and that it does not hold.
    pub needs: BTreeSet<String>,
    /// The loosest that any of its files was compiled under.
    pub float_mode: Option<FloatMode>,
    pub id: Digest,
}

impl Tree {
    /// Whether the build, or a run since, has used the toolchain.
    pub fn was_compiled(&self) -> bool {
        self.private.as_ref().is_none_or(|private| !shim::read_log(private).is_empty())
    }

    /// A shell command in `folder`, with the toolchain in its environment.
    pub fn shell(&self, line: &str, folder: &Path) -> Command {
        let command = Command::new("sh").args(["-c", line]).folder(folder).env("PWD", folder);
        self.env.iter().fold(command, |command, (name, value)| command.env(name, value))
    }

    /// The same with its files inside, to run on another machine.
    pub fn packed(&self) -> Result<Tree> {
        let Some(private) = &self.private else { return Ok(self.clone()) };
        let (files, needs) = tree::gather(&private.tree())?;
        Ok(Tree { private: None, env: Vec::new(), files, needs, ..self.clone() })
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
        tree::copy_sources(&case.folder, &private.tree())?;
        let env = self.equip(&private, project)?;
        let mut built = Tree {
            private: Some(Arc::clone(&private)),
            env,
            files: Vec::new(),
            needs: BTreeSet::new(),
            float_mode: None,
            id,
        };
        let Some(build) = &project.build else { return Ok(Product::Project(built)) };

        let finished = built.shell(build, &private.tree()).run(case.compile_timeout)?;
        let (log, entries) = (private.conceal(&finished.log()), shim::read_log(&private));
        let advice = "it must call `nvcc` from PATH, or by $NVCC, $CUDACXX or $CUDA_HOME, and not by a fixed path";
        if log.contains(TRIPWIRE) {
            return Err(Error::Input(format!("`{build}` ran an nvcc that warpdiff did not choose, so it would test nothing: {advice}")).into());
        }
        if !finished.succeeded() {
            // A build system probes the compiler, and some probes are meant to fail.
            let crash = entries
                .iter()
                .filter_map(|entry| entry.failure.clone())
                .find(|failure| failure.verdict != Verdict::CompileError);
            let failure = match finished.end {
                End::Exited(_) => Failure::of_tool("the build", End::Exited(1), &log, false),
                end => Failure::of_tool("the build", end, &log, false),
            };
            return Err(crash.unwrap_or(failure.with_library_hint(&log, &recipe.toolchain)).into());
        }
        built.float_mode = entries.iter().map(|Entry { float_mode, .. }| *float_mode).max();
        match built.float_mode {
            Some(_) => Ok(Product::Project(built)),
            None => Err(Error::Input(format!("`{build}` compiled no CUDA through warpdiff's nvcc, so it would test nothing: {advice}")).into()),
        }
    }

    /// Makes a toolkit whose compilers are the shim, and returns the variables that point builds at it.
    fn equip(&self, private: &Private, project: &Project) -> Result<Vec<(String, PathBuf)>> {
        let (toolchain, kit) = (&self.recipe.toolchain, private.part("toolkit"));
        let orders = Orders {
            toolchain: Arc::clone(toolchain),
            flags: self.recipe.flags.words(),
            pinned: project
                .pinned
                .iter()
                .map(|(glob, profile)| {
                    (
                        glob.clone(),
                        toolchain.flags([&self.case.flags[..], &profile.flags].concat()).words(),
                    )
                })
                .collect(),
            arch: self.recipe.sets_arch.then_some(self.cell.arch),
            watch: generate::keep("watch.h", generate::WATCH_HEADER)?,
            tree: private.tree(),
            slots: self.builder.slots(),
            timeout: self.case.compile_timeout,
        };
        let path = private.part(shim::ORDERS);
        fs::write(&path, serde_json::to_vec(&orders).cannot("write", &path)?)
            .cannot("write", &path)?;
        make_kit(&kit, &toolchain.nvcc, &toolchain.target(), &path).cannot("create", &kit)?;

        let before = |name: &str, folders: Vec<PathBuf>| -> Result<(String, PathBuf)> {
            let old = std::env::var_os(name).filter(|list| !list.is_empty());
            let list = std::env::join_paths(
                folders.into_iter().chain(old.iter().flat_map(std::env::split_paths)),
            );
            Ok((name.to_owned(), list.cannot("search", &kit)?.into()))
        };
        let stubs =
            toolchain.library(Library::Driver).map(|stub| files::folder_of(&stub).to_owned());
        let mut env = vec![
            before("PATH", vec![kit.join("bin")])?,
            before("LD_LIBRARY_PATH", toolchain.library_folders())?,
            before("LIBRARY_PATH", toolchain.library_folders().into_iter().chain(stubs).collect())?,
        ];
        let mut set = |names: &[&str], value: PathBuf| {
            env.extend(names.iter().map(|name| (name.to_string(), value.clone())))
        };
        set(
            &["CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CUDA_TOOLKIT_ROOT_DIR", "CUDAToolkit_ROOT"],
            kit.clone(),
        );
        set(&["NVCC", "CUDACXX"], kit.join("bin/nvcc"));
        set(&["TRITON_PTXAS_PATH", "TRITON_PTXAS_BLACKWELL_PATH"], kit.join("bin/ptxas"));
        set(
            &[
                "TRITON_CACHE_DIR",
                "CUPY_CACHE_DIR",
                "CUDA_CACHE_PATH",
                "TORCHINDUCTOR_CACHE_DIR",
                "TORCH_EXTENSIONS_DIR",
                "PYTORCH_KERNEL_CACHE_PATH",
            ],
            private.part("jit"),
        );
        set(&["CARGO_TARGET_DIR"], private.tree().join("target"));
        set(
            &["CMAKE_BUILD_PARALLEL_LEVEL", "CARGO_BUILD_JOBS"],
            self.builder.slots().len().to_string().into(),
        );
        set(&["NVCC_PREPEND_FLAGS"], TRIPWIRE.into());
        set(&["NVCC_APPEND_FLAGS"], PathBuf::new());
        // Another cache would know the shim by its name, and hand one release's objects to another.
        set(&["CCACHE_DISABLE", "SCCACHE_RECACHE"], "1".into());
        Ok(env)
    }
}

/// Links to all of a toolkit, laid out as NVIDIA's installer does, with scripts for nvcc and ptxas.
fn make_kit(kit: &Path, nvcc: &Path, target: &Path, orders: &Path) -> std::io::Result<()> {
    let bin = files::folder_of(nvcc);
    fs::create_dir_all(kit.join("bin"))?;
    let myself = quote([std::env::current_exe()?.to_string_lossy()]);
    for tool in ["nvcc", "ptxas"] {
        let (script, orders) = (kit.join("bin").join(tool), quote([orders.to_string_lossy()]));
        fs::write(
            &script,
            format!("#!/bin/sh\n{}={orders} exec {myself} {tool} \"$@\"\n", shim::VARIABLE),
        )?;
        fs::set_permissions(script, fs::Permissions::from_mode(0o755))?;
    }
    let link = |to: PathBuf, place: PathBuf| {
        if place.symlink_metadata().is_ok() { Ok(()) } else { symlink(to, place) }
    };
    let lib = if target.join("lib64").is_dir() { "lib64" } else { "lib" };
    for (name, to) in [("include", "include"), ("lib", lib), ("lib64", lib)] {
        link(target.join(to), kit.join(name))?;
    }
    for (folder, place) in [(bin, kit.join("bin")), (files::folder_of(bin), kit.to_owned())] {
        fs::read_dir(folder)?.try_for_each(|entry| {
            entry.and_then(|entry| link(entry.path(), place.join(entry.file_name())))
        })?;
    }
    Ok(())
}
