//! Looks at what this machine has of all that warpdiff can use.

use std::path::Path;
use std::sync::Arc;

use crate::build::Allowance;
use crate::error::{Context, Error, Result};
use crate::execute::{Gpu, find_sanitizer};
use crate::files;
use crate::suite::{Config, ToolchainChoice};
use crate::text::quote;
use crate::toolchain::{self, Toolchain};

/// One thing that was looked for.
#[derive(Debug)]
pub struct Item {
    pub name: String,
    /// What was found, or what it means to be without.
    pub detail: String,
    pub lack: Option<Lack>,
}

#[derive(Debug)]
pub struct Lack {
    /// Whether `warpdiff run` cannot work without it.
    pub is_fatal: bool,
    pub fix: String,
}

fn present(name: &str, detail: impl ToString) -> Item {
    Item { name: name.to_owned(), detail: detail.to_string(), lack: None }
}

fn absent(name: &str, detail: impl ToString, fix: impl ToString) -> Item {
    Item { lack: Some(Lack { is_fatal: false, fix: fix.to_string() }), ..present(name, detail) }
}

impl Item {
    fn fatal_if(self, is_fatal: bool) -> Item {
        Item { lack: self.lack.map(|lack| Lack { is_fatal, ..lack }), ..self }
    }

    pub fn is_fatal(&self) -> bool {
        self.lack.as_ref().is_some_and(|lack| lack.is_fatal)
    }
}

/// `config` is that of the suite which would run here.
pub fn examine(config: &Config) -> Result<Vec<Item>> {
    let found = Toolchain::find_all()?;
    let mut items = vec![cpp_compiler(&found), python(), conda()];
    items.extend(installed(&found, config));
    let refused = |why| absent("nvcc", why, "move or remove it; until then it is passed over");
    items.extend(Toolchain::refusals()?.into_iter().map(refused));
    items.extend(wanted(&found, config));
    items.extend(gpu(&found)?);
    let cache = Allowance::read()?;
    let holds =
        format!(", holding {} of {}", cache.used().display().si(), cache.limit.display().si());
    items.push(folder("installs", "WARPDIFF_HOME", &files::home()?, ""));
    items.push(folder("cache", "WARPDIFF_CACHE", &files::cache()?, &holds).fatal_if(true));
    Ok(items)
}

/// The command that installs a package, given its name on Debian, Fedora, SUSE and Arch.
fn system_install(names: [&str; 4]) -> String {
    let managers =
        [("apt-get", "install"), ("dnf", "install"), ("zypper", "install"), ("pacman", "-S")];
    let index = managers.iter().position(|(name, _)| which::which(name).is_ok()).unwrap_or(0);
    format!("sudo {} {} {}", managers[index].0, managers[index].1, names[index])
}

fn cpp_compiler(found: &[Arc<Toolchain>]) -> Item {
    let in_use = found.iter().rev().find_map(|toolchain| toolchain.host.as_ref().ok());
    match which::which("g++").ok().or(in_use.map(|host| host.path.clone())) {
        Some(path) => present("C++ compiler", path.display()),
        None => {
            let fix = system_install(["g++", "gcc-c++", "gcc-c++", "gcc"]);
            absent("C++ compiler", "nvcc cannot run without one", fix).fatal_if(true)
        }
    }
}

fn python() -> Item {
    match toolchain::clients().0 {
        Some(name) => present("pip or uv", name),
        None => absent(
            "pip or uv",
            "nvcc 13.0 and later cannot be installed",
            system_install(["python3-pip", "python3-pip", "python3-pip", "python-pip"]),
        ),
    }
}

fn conda() -> Item {
    match toolchain::clients().1 {
        Some(name) => present("conda", name),
        None => absent(
            "conda",
            "nvcc 12.x cannot be installed",
            "install micromamba: https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html",
        ),
    }
}

fn installed(found: &[Arc<Toolchain>], config: &Config) -> Vec<Item> {
    let mut items = Vec::new();
    for toolchain in found {
        let name = format!("nvcc {}", toolchain.release);
        let install = format!("warpdiff toolchain install {}", toolchain.release);
        items.push(match &toolchain.host {
            Err(why) => absent(&name, why, install),
            Ok(host) => {
                let no_sass = toolchain
                    .nvdisasm
                    .is_none()
                    .then_some("; no nvdisasm, so checks of SASS are skipped");
                let no_ubsan =
                    (!host.has_ubsan()).then_some("; no libubsan, so host references are skipped");
                let lacks: String = no_sass.into_iter().chain(no_ubsan).collect();
                present(&name, format!("{} [{}]{lacks}", toolchain.nvcc.display(), host.version))
            }
        });
        let lacking = config.libraries.iter().filter(|it| toolchain.library(**it).is_none());
        items.extend(lacking.map(|library| {
            let fix = toolchain.command_to_add(*library);
            absent(&format!("{library} {}", toolchain.release), "the suite asks for it", fix)
        }));
    }
    items
}

/// The suite's toolchains that are not among those `found`.
fn wanted(found: &[Arc<Toolchain>], config: &Config) -> Vec<Item> {
    let mut items = Vec::new();
    let usable = || found.iter().filter(|toolchain| toolchain.host.is_ok());
    let mut can_run = false;
    for choice in &config.toolchains {
        match choice {
            ToolchainChoice::All => can_run |= usable().next().is_some(),
            ToolchainChoice::Path(path) => {
                let name = path.display().to_string();
                let outcome = Toolchain::at(path);
                can_run |= outcome.is_ok();
                items.push(match outcome {
                    Ok(toolchain) => present(&name, format!("nvcc {}", toolchain.release)),
                    Err(why) => {
                        absent(&name, why, "correct `toolchains` in warpdiff.toml").fatal_if(true)
                    }
                });
            }
            ToolchainChoice::Release(release)
                if usable().any(|it| release.includes(it.release)) =>
            {
                can_run = true
            }
            ToolchainChoice::Release(release) => {
                let will_come = config.install && toolchain::can_install(Some(*release)).is_ok();
                can_run |= will_come;
                let detail =
                    if will_come { "the first run installs it" } else { "its cells are skipped" };
                let fix = format!("warpdiff toolchain install {release}");
                items.push(absent(&format!("nvcc {release}"), detail, fix));
            }
        }
    }
    if !can_run {
        let fix = if found.is_empty() && config.toolchains == [ToolchainChoice::All] {
            " latest"
        } else {
            ""
        };
        let fix = format!("warpdiff toolchain install{fix}");
        items.push(absent("nvcc", "only packs can run", fix).fatal_if(true));
    }
    items
}

fn gpu(found: &[Arc<Toolchain>]) -> Result<Vec<Item>> {
    let gpu = Gpu::start()?;
    let driver = match gpu.driver() {
        Ok(Some(driver)) => driver,
        Ok(None) => {
            let detail = "kernels run on the PTX executor, which cannot show wrong code from ptxas";
            return Ok(vec![absent(
                "GPU",
                detail,
                "warpdiff pack -o suite.pack, and run that where there is one",
            )]);
        }
        Err(Error::Machine(why)) => {
            return Ok(vec![
                absent("GPU", why, "nvidia-smi, to see what ails the driver").fatal_if(true),
            ]);
        }
        Err(other) => return Err(other),
    };
    let describe = |device: &crate::execute::Device| {
        present(
            "GPU",
            format!("{}, {}, driver for CUDA {}", device.name, device.arch, driver.release),
        )
    };
    let nvccs: Vec<&Path> = found.iter().map(|toolchain| toolchain.nvcc.as_path()).collect();
    let sanitizer = match find_sanitizer(&nvccs) {
        Some(path) => present("compute-sanitizer", path.display()),
        None => absent(
            "compute-sanitizer",
            "`explain` cannot look for races and stray accesses on the GPU",
            "micromamba install -c conda-forge cuda-sanitizer-api",
        ),
    };
    Ok(driver.devices.iter().map(describe).chain([sanitizer]).collect())
}

fn folder(name: &str, variable: &str, path: &Path, remark: &str) -> Item {
    // The nearest folder that exists, so that looking creates nothing.
    let nearest = path.ancestors().find(|folder| folder.exists()).unwrap_or(path);
    match tempfile::tempfile_in(nearest).cannot("write in", nearest) {
        Ok(_) => present(name, format!("{}{remark}", quote([path.to_string_lossy()]))),
        Err(why) => absent(name, why, format!("export {variable}=a/folder/that/you/can/write")),
    }
}
