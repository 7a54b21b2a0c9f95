//! Crosses a case with toolchains, profiles and architectures, and says how to build each cell. Pure,
//! but for reading the options files that flags name.

mod shard;

use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use shard::Shard;

use crate::suite::{Arch, Case, Flags, Level, Profile, Release};
use crate::toolchain::Toolchain;
use crate::value::FloatMode;

/// A release that was asked for, and its toolchain or the reason that there is none.
#[derive(Debug, Clone)]
pub struct Slot {
    pub release: Release,
    pub toolchain: Result<Arc<Toolchain>, String>,
}

/// What every case is crossed with.
#[derive(Debug, Clone)]
pub struct Axes {
    /// Oldest first.
    pub toolchains: Vec<Slot>,
    pub profiles: Vec<Profile>,
    pub archs: Vec<Arch>,
    /// Whether the user chose these. A project is otherwise built as it builds itself.
    pub profiles_chosen: bool,
    pub archs_chosen: bool,
    pub baseline: Baseline,
    /// The profiles that a baseline may name.
    pub known_profiles: Vec<Profile>,
    /// A toolchain of which only the baseline is built, for a run that is one part of a larger one.
    pub oldest: Option<Slot>,
}

impl Axes {
    /// How many cells the case has on one toolchain and architecture.
    pub fn builds_of(&self, case: &Case) -> usize {
        case.variant_names().len() * self.profiles_for(case).len()
    }

    /// Whether any cell of the case on this toolchain would not be skipped.
    pub fn can_build(&self, case: &Case, slot: &Slot) -> bool {
        let (variants, profiles) = (case.variant_names(), self.profiles_for(case));
        self.archs.iter().any(|&arch| {
            let arch = (arch, self.archs_chosen);
            let builds = |variant, profile| plan_cell(case, variant, slot, profile, arch).1.is_ok();
            variants.iter().any(|variant| profiles.iter().any(|profile| builds(variant, profile)))
        })
    }

    pub fn profiles_for(&self, case: &Case) -> Vec<&Profile> {
        let is_own_choice = case.project().is_some() && !self.profiles_chosen;
        let is_wanted = |profile: &&Profile| {
            !is_own_choice || !case.profiles.is_empty() || profile.name == Profile::AS_BUILT
        };
        let offered = if is_own_choice { &self.known_profiles } else { &self.profiles };
        offered.iter().filter(is_wanted).filter(|profile| case.runs_under(profile)).collect()
    }
}

/// The user's choice of what to hold other cells to: a profile, a release, or both.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Baseline {
    pub release: Option<Release>,
    pub profile: Option<String>,
}

impl Baseline {
    /// The profile that all others are held to; none if each is held to itself on another release.
    pub fn profile_for(&self, case: &Case) -> Option<String> {
        let usual = case.project().map_or(case.plainest_profile(), |_| Profile::AS_BUILT);
        let is_excluded = !case.profiles.iter().any(|name| name == usual);
        let own = case.profiles.first().filter(|_| is_excluded).map_or(usual, String::as_str);
        self.profile.clone().or(self.release.is_none().then(|| own.to_owned()))
    }
}

impl FromStr for Baseline {
    type Err = String;

    fn from_str(text: &str) -> Result<Baseline, String> {
        Ok(match (text.split_once('/'), text.parse()) {
            (Some((release, profile)), _) => {
                Baseline { release: Some(release.parse()?), profile: Some(profile.to_owned()) }
            }
            (None, Ok(release)) => Baseline { release: Some(release), profile: None },
            (None, Err(_)) => Baseline { release: None, profile: Some(text.to_owned()) },
        })
    }
}

/// One build of a case.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Cell {
    pub variant: String,
    pub release: Release,
    pub profile: String,
    pub arch: Arch,
    pub float_mode: FloatMode,
    pub level: Level,
    pub may_fuse: bool,
    pub jit: bool,
}

/// How a cell's code is made from its sources.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Route {
    /// The front end only: the driver does the rest.
    Jit,
    /// A front end that cells share, then ptxas.
    Staged,
    /// Shared front ends, then nvcc assembles and links their PTX.
    LinkPtx,
    /// nvcc compiles each source and links the objects.
    LinkObjects,
    /// nvcc does it all, since it alone knows where the flags go.
    Plain,
    Program,
}

#[derive(Debug, Clone)]
pub struct Recipe {
    pub toolchain: Arc<Toolchain>,
    /// All but the architecture.
    pub flags: Flags,
    pub route: Route,
    /// False leaves a project the architectures that its own build names.
    pub sets_arch: bool,
}

impl Recipe {
    pub fn with_flag(&self, flag: &str) -> Recipe {
        Recipe {
            flags: Flags::new(self.flags.words().into_iter().chain([flag.to_owned()])),
            ..self.clone()
        }
    }
}

/// A cell and its recipe, or the reason to skip it.
pub type Planned = (Cell, Result<Recipe, String>);

/// The cells of a case, by release, then architecture, variant and profile.
pub fn plan(case: &Case, axes: &Axes, needs_baseline: bool) -> Vec<Planned> {
    let selected = axes.profiles_for(case);
    let baseline =
        axes.baseline.profile_for(case).filter(|_| needs_baseline && !selected.is_empty());
    let baseline = baseline.and_then(|name| Profile::find(&name, &axes.known_profiles).ok());
    let added = baseline.filter(|baseline| !selected.contains(baseline));
    let variants = case.variant_names();
    let every = variants
        .iter()
        .flat_map(|variant| selected.iter().map(move |profile| (*variant, *profile)));
    let columns: Vec<(&str, &Profile)> =
        added.map(|profile| (variants[0], profile)).into_iter().chain(every).collect();
    let baseline_only: Vec<_> =
        baseline.map(|profile| (variants[0], profile)).into_iter().collect();

    let mut cells = Vec::new();
    let oldest = axes.oldest.iter().map(|slot| (slot, &baseline_only));
    for (slot, columns) in oldest.chain(axes.toolchains.iter().map(|slot| (slot, &columns))) {
        for &arch in &axes.archs {
            cells.extend(columns.iter().map(|(variant, profile)| {
                plan_cell(case, variant, slot, profile, (arch, axes.archs_chosen))
            }));
        }
    }
    cells
}

pub fn plan_cell(
    case: &Case,
    variant: &str,
    slot: &Slot,
    profile: &Profile,
    (arch, sets_arch): (Arch, bool),
) -> Planned {
    let is_program = case.kernel().is_none();
    let mut own = [&case.flags[..], &profile.flags].concat();
    if is_program {
        own.extend(profile.host_flags.iter().cloned());
    } else if crate::generate::source_count(case, variant) > 1 && !Flags::new(&own).is_relocatable()
    {
        own.push("-rdc=true".to_owned());
    }
    let flags = match &slot.toolchain {
        Ok(toolchain) => toolchain.flags(own),
        Err(_) => Flags::new(own),
    };
    let flags = flags.with_files_in(&case.folder);
    let cell = Cell {
        variant: variant.to_owned(),
        release: slot.release,
        profile: profile.name.clone(),
        arch,
        float_mode: flags.float_mode(),
        level: flags.level(),
        may_fuse: flags.may_fuse(),
        jit: profile.jit,
    };
    let recipe = slot.toolchain.clone().and_then(|toolchain| {
        check_supported(case, &toolchain, &flags, arch)?;
        let route = match (flags.is_relocatable(), flags.is_routable()) {
            _ if profile.jit && case.project().is_some() => {
                return Err("a project's own build decides what the driver compiles".to_owned());
            }
            _ if is_program => Route::Program,
            _ if case.nvrtc && flags.is_lto() => {
                return Err("NVRTC's PTX cannot be optimised at link time".to_owned());
            }
            _ if profile.jit => Route::Jit,
            (true, true) => Route::LinkPtx,
            (true, false) if case.nvrtc => Route::LinkPtx,
            (true, false) => Route::LinkObjects,
            (false, true) if toolchain.ptxas.is_some() => Route::Staged,
            (false, _) => Route::Plain,
        };
        Ok(Recipe { toolchain, flags, route, sets_arch })
    });
    (cell, recipe)
}

fn check_supported(
    case: &Case,
    toolchain: &Toolchain,
    flags: &Flags,
    arch: Arch,
) -> Result<(), String> {
    if let Some(least) = case.min_arch.filter(|least| arch.number < least.number) {
        return Err(format!("the case needs {least} or later"));
    }
    if !toolchain.supports(arch) {
        return Err(format!("nvcc {} cannot build for {arch}", toolchain.release));
    }
    if flags.is_lto() && case.sources.iter().any(|source| source.ends_with(".ptx")) {
        return Err("link-time optimisation needs CUDA source, not PTX".to_owned());
    }
    toolchain.host.as_ref().map(drop).map_err(String::clone)
}

/// Sorts cells, by index, into batches that share their front-end runs.
pub fn batches(cells: &[Planned]) -> Vec<Vec<usize>> {
    let mut batches: Vec<(Option<_>, Vec<usize>)> = Vec::new();
    for (index, (cell, recipe)) in cells.iter().enumerate() {
        let shared = recipe
            .as_ref()
            .ok()
            .filter(|recipe| !matches!(recipe.route, Route::Program | Route::LinkObjects));
        let key = shared
            .map(|recipe| (&cell.variant, cell.release, cell.arch, recipe.flags.for_front_end()));
        match batches.iter_mut().find(|(other, _)| key.is_some() && *other == key) {
            Some((_, batch)) => batch.push(index),
            None => batches.push((key, vec![index])),
        }
    }
    batches.into_iter().map(|(_, batch)| batch).collect()
}
