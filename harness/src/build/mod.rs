//! Runs the compilers, each distinct step once, and keeps what they make in a cache.

mod cache;
mod code;
mod codegen;
mod cost;
mod depends;
mod failure;
mod host;
mod kernel;
mod lookups;
mod nvrtc;
mod program;
mod project;
mod signature;
mod standalone;
mod step;
mod trim;

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

pub use code::code_digest;
pub use cost::Cost;
pub use failure::Failure;
pub use nvrtc::nvrtc_if_asked;
pub use project::{Private, Tree, shim_if_asked};
pub use signature::Call;
pub use standalone::run_nvcc;
pub use step::Builder;
pub use trim::Allowance;

use crate::digest::Digest;
use crate::error::{Error, Result};
use crate::plan::{Cell, Recipe, Route};
use crate::suite::{Case, Kind, Program};
use cost::Ledger;

pub type Blob = Arc<ByteBuf>;

/// What building a cell gave.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Build {
    /// The plain nvcc command that gives the same; none if the cell was never built.
    pub command: Option<String>,
    pub product: Result<Product, Failure>,
}

impl Build {
    pub fn image(&self) -> Option<&Image> {
        match &self.product {
            Ok(Product::Kernel(image)) => Some(image),
            _ => None,
        }
    }

    pub fn cost(&self) -> Cost {
        match &self.product {
            Ok(Product::Kernel(Image { cost, cubin, .. })) => {
                cubin.as_ref().map_or(*cost, |cubin| cost.with_cubin(cubin))
            }
            Ok(Product::Program(executable)) => executable.cost,
            Ok(Product::Project(_)) | Err(_) => Cost::default(),
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Product {
    Kernel(Image),
    Program(Executable),
    Project(Tree),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Image {
    /// None if the driver is to compile the PTX.
    pub cubin: Option<Blob>,
    /// Each module's name and text.
    pub ptx: Vec<(String, Blob)>,
    /// One for each of the case's launches.
    pub calls: Vec<Call>,
    /// Equal for images that load the same machine code.
    pub code: Digest,
    /// A codegen check that it fails, or that could not be made.
    pub flaw: Option<Failure>,
    /// What its steps said. [`Build::cost`] adds what the cubin does.
    #[serde(default)]
    pub cost: Cost,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Executable {
    pub bytes: Blob,
    /// Where the shared libraries that it was linked with are.
    pub library_folders: Vec<PathBuf>,
    #[serde(default)]
    pub cost: Cost,
}

impl Image {
    /// Equal for images with the same PTX.
    pub fn ptx_digest(&self) -> Digest {
        Digest::of(&self.ptx)
    }
}

impl Product {
    /// Equal for products that a GPU cannot tell apart.
    pub fn code(&self) -> Digest {
        match self {
            Product::Kernel(image) => image.code,
            Product::Project(tree) => tree.id,
            Product::Program(executable) => Digest::of_bytes(&executable.bytes),
        }
    }
}

/// Why work gave nothing: the doing of what is tested, or the machine's.
#[derive(Debug, Clone)]
pub enum Halt {
    Failed(Failure),
    Error(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Halt {
        Halt::Error(error)
    }
}

impl From<Failure> for Halt {
    fn from(failure: Failure) -> Halt {
        Halt::Failed(failure)
    }
}

/// A cell being built.
#[derive(Clone, Copy)]
struct Job<'a> {
    builder: &'a Builder,
    case: &'a Case,
    cell: &'a Cell,
    recipe: &'a Recipe,
    ledger: &'a Ledger,
}

impl Builder {
    /// Whether an image's PTX, which may have been edited, still gives the image's machine code.
    pub fn gives_same_code(
        &self,
        case: &Case,
        cell: &Cell,
        recipe: &Recipe,
        image: &Image,
    ) -> Result<bool> {
        let ledger = &Ledger::default();
        match (Job { builder: self, case, cell, recipe, ledger }).code_of(image.ptx.clone()) {
            Ok(code) => Ok(code == Some(image.code)),
            Err(Halt::Failed(_)) => Ok(false),
            Err(Halt::Error(error)) => Err(error),
        }
    }

    pub fn build(&self, case: &Case, cell: &Cell, recipe: &Recipe) -> Result<Build> {
        Ok(self.build_with_words(case, cell, recipe)?.0)
    }

    /// Also gives the arguments of the build's `command`.
    pub fn build_with_words(
        &self,
        case: &Case,
        cell: &Cell,
        recipe: &Recipe,
    ) -> Result<(Build, Vec<String>)> {
        let job = Job { builder: self, case, cell, recipe, ledger: &Ledger::default() };
        let (words, product) = match &case.kind {
            Kind::Kernel(kernel) => job.kernel(kernel)?,
            Kind::Program(Program { project: Some(project), .. }) => {
                (Vec::new(), job.project(project))
            }
            Kind::Program(_) => job.program(),
        };
        let nvcc = recipe.toolchain.nvcc.display().to_string();
        let folder = crate::text::quote([case.folder.display().to_string()]);
        let command = format!("cd {folder} && {}", crate::text::quote([nvcc].iter().chain(&words)));
        let product = match product {
            Ok(product) => Ok(product),
            Err(Halt::Failed(failure)) => Err(failure),
            Err(Halt::Error(error)) => return Err(error),
        };
        // No one nvcc command builds a project or files with their own flags, or does what NVRTC does.
        let is_plain = case.project().is_none() && case.pinned().is_empty() && !case.nvrtc;
        Ok((Build { command: is_plain.then_some(command), product }, words))
    }
}

impl Job<'_> {
    fn runner(&self) -> step::Runner<'_> {
        let Recipe { toolchain, flags, .. } = self.recipe;
        step::Runner {
            asks_usage: !self.builder.is_throwaway,
            ..step::Runner::for_case(self.builder, self.case, toolchain, flags)
        }
    }

    /// Runs a step that other cells may share. `counts` is whether it goes into this cell's code.
    fn share(&self, step: step::Step, counts: bool) -> Result<Blob, Halt> {
        let made = self.runner().shared(step)?;
        Ok(if counts { self.ledger.enter(made) } else { made }.bytes)
    }

    fn arch_flag(&self) -> String {
        let embeds_ptx_only = self.cell.jit && self.recipe.route == Route::Program;
        format!(
            "-arch={}",
            if embeds_ptx_only {
                self.cell.arch.virtual_name()
            } else {
                self.cell.arch.to_string()
            }
        )
    }

    /// An nvcc command line: what to do, for which architecture, with which flags.
    fn words(&self, action: &[&str], flags: Vec<String>) -> Vec<String> {
        action.iter().map(|word| word.to_string()).chain([self.arch_flag()]).chain(flags).collect()
    }

    /// The flags of a link.
    fn link_flags(&self) -> Vec<String> {
        let flags = &self.recipe.flags;
        // Given host objects, the linker drops the kernels that no host code launches.
        let keep = (self.recipe.route == Route::LinkObjects)
            .then(|| "-Xnvlink=--ignore-host-info".to_owned());
        [
            flags.words(),
            keep.into_iter().collect(),
            if flags.is_lto() { flags.for_lto_link(self.cell.release) } else { Vec::new() },
        ]
        .concat()
    }
}

#[cfg(test)]
mod tests;
