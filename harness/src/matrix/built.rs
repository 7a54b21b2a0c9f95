//! One build of a case, made outside the matrix.

use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use super::CellResult;
use crate::build::{Build, Builder, Call, Failure, Image, Product};
use crate::error::Result;
use crate::execute::{Executor, Outcome, evaluator};
use crate::judge::{Evidence, Site};
use crate::plan::{self, Cell, Slot};
use crate::suite::{Arch, BASE, Case, Profile, Release, Verdict};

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

type Evaluator = Box<dyn Fn(&Case, &[Call], bool) -> Vec<Outcome> + Send + Sync>;

#[derive(Clone)]
pub struct Built {
    pub cell: Cell,
    pub build: Build,
    /// The arguments of its plain nvcc command. A pack keeps none.
    pub words: Vec<String>,
    /// Its PTX is read once, however many of its kernels are evaluated.
    evaluator: Arc<OnceLock<Evaluator>>,
}

impl Setting {
    /// For code as it was written.
    pub fn new(release: Release, profile: &Profile, arch: Arch) -> Setting {
        let (variant, profile) = (BASE.to_owned(), profile.clone());
        Setting { variant, release, profile, arch, sets_arch: true }
    }

    /// That of a cell which was planned from `profiles`.
    pub fn of(cell: &CellResult, profiles: &[Profile], sets_arch: bool) -> Setting {
        let profile = Profile::find(&cell.profile, profiles).expect("it was planned from these");
        let variant = cell.variant.clone();
        Setting { variant, sets_arch, ..Setting::new(cell.toolchain, profile, cell.arch) }
    }
}

impl From<(Cell, Build)> for Built {
    fn from((cell, build): (Cell, Build)) -> Built {
        Built { cell, build, words: Vec::new(), evaluator: Arc::default() }
    }
}

impl Built {
    /// `slot` holds the setting's release. What that cannot build is `skipped`.
    pub fn new(builder: &Builder, case: &Case, slot: &Slot, setting: &Setting) -> Result<Built> {
        let Setting { variant, profile, arch, sets_arch, .. } = setting;
        let (mut cell, recipe) = plan::plan_cell(case, variant, slot, profile, (*arch, *sets_arch));
        let (build, words) = match recipe {
            Ok(recipe) => builder.build_with_words(case, &cell, &recipe)?,
            Err(why) => {
                let product = Err(Failure::new(Verdict::Skipped, why));
                (Build { command: None, product }, Vec::new())
            }
        };
        if let Ok(Product::Project(tree)) = &build.product {
            cell.float_mode = tree.float_mode.unwrap_or(cell.float_mode);
        }
        Ok(Built { words, ..Built::from((cell, build)) })
    }

    pub fn image(&self) -> Option<&Image> {
        self.build.image()
    }

    pub fn failure(&self) -> Option<&Failure> {
        self.build.product.as_ref().err()
    }

    /// The same code, with other launches if it is a kernel's.
    pub fn launching(&self, calls: Vec<Call>) -> Built {
        let mut built = self.clone();
        if let Ok(Product::Kernel(image)) = &mut built.build.product {
            image.calls = calls;
        }
        built
    }

    /// Runs it on the PTX executor.
    pub fn evaluate(&self, case: &Case) -> Evidence {
        let runs = match &self.build.product {
            Ok(Product::Kernel(image)) => {
                let evaluate = self.evaluator.get_or_init(|| Box::new(evaluator(image)));
                evaluate(case, &image.calls, self.cell.may_fuse)
            }
            Ok(_) => vec![Err(Failure::new(Verdict::Skipped, "a program runs only on a GPU"))],
            Err(_) => Vec::new(),
        };
        self.evidence(Executor::Ptx, runs)
    }

    pub(super) fn evidence(&self, executor: Executor, runs: Vec<Outcome>) -> Evidence {
        let site = Site { executor, arch: self.cell.arch, device: None };
        let build = self.failure().cloned().map_or(Ok(()), Err);
        Evidence { build, runs, ..Evidence::new(&self.cell, site) }
    }
}
