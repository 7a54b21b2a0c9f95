//! A toolkit whose compilers are the shim, and the environment that points a build at it.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::shim::{self, Orders};
use super::{Private, TRIPWIRE};
use crate::build::Job;
use crate::error::{Context, Result};
use crate::suite::{Flags, Library};
use crate::text::quote;
use crate::toolchain::environment_flags;
use crate::{files, generate};

impl Job<'_> {
    /// Makes the toolkit, and returns the variables.
    pub(super) fn equip(&self, private: &Private) -> Result<Vec<(String, PathBuf)>> {
        let (toolchain, kit) = (&self.recipe.toolchain, private.part("toolkit"));
        let orders = Orders {
            toolchain: Arc::clone(toolchain),
            flags: self.recipe.flags.words(),
            pinned: self
                .case
                .pinned()
                .iter()
                .map(|(glob, profile)| {
                    (
                        glob.clone(),
                        toolchain.flags([&self.case.flags[..], &profile.flags].concat()).words(),
                    )
                })
                .collect(),
            arch: self.recipe.sets_arch.then_some(self.cell.arch),
            tree: private.tree(),
            origin: self.case.folder.clone(),
            slots: self.builder.slots(),
            timeout: self.case.compile_timeout,
        };
        let path = private.part(shim::ORDERS);
        fs::write(&path, serde_json::to_vec(&orders).cannot("write", &path)?)
            .cannot("write", &path)?;
        let watch = generate::keep(shim::WATCH, generate::WATCH_HEADER)?;
        let settings = format!(
            "{}={} CPATH={}${{CPATH:+:$CPATH}}",
            shim::VARIABLE,
            quote([path.to_string_lossy()]),
            quote([files::folder_of(watch.as_ref()).to_string_lossy()])
        );
        make_kit(&kit, &toolchain.nvcc, &toolchain.target(), &settings).cannot("create", &kit)?;

        let before = |name: &str, folders: Vec<PathBuf>| -> Result<(String, PathBuf)> {
            Ok((name.to_owned(), files::search_path(folders, name)?))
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
        // The orders hold the environment's other flags.
        let (archs, _) = Flags::new(environment_flags().concat()).split_archs();
        set(&["NVCC_APPEND_FLAGS"], archs.join(" ").into());
        // Another cache would know the shim by its name, and hand one release's objects to another.
        set(&["CCACHE_DISABLE", "SCCACHE_RECACHE"], "1".into());
        Ok(env)
    }
}

/// Links to all of a toolkit, laid out as NVIDIA's installer does, with scripts for nvcc and ptxas.
/// Those start this executable with the variables in `settings`.
fn make_kit(kit: &Path, nvcc: &Path, target: &Path, settings: &str) -> std::io::Result<()> {
    let bin = files::folder_of(nvcc);
    fs::create_dir_all(kit.join("bin"))?;
    let myself = quote([std::env::current_exe()?.to_string_lossy()]);
    for tool in ["nvcc", "ptxas"] {
        let script = kit.join("bin").join(tool);
        fs::write(&script, format!("#!/bin/sh\n{settings} exec {myself} {tool} \"$@\"\n"))?;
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
