//! Settles what the user chose against what the suite asks for and the machine has.

use std::sync::Arc;

use super::{Event, Listener};
use crate::error::{Error, Result};
use crate::plan::{Axes, Baseline, Slot};
use crate::suite::{Arch, Config, Flags, Library, Profile, Release, ToolchainChoice};
use crate::toolchain::{self, Toolchain};

#[derive(
    Debug, Clone, Copy, Default, PartialEq, strum::Display, strum::EnumString, strum::VariantNames,
)]
#[strum(serialize_all = "lowercase")]
pub enum ExecutorChoice {
    /// The GPU where there is one of the cell's architecture, and else the PTX executor.
    #[default]
    Auto,
    Gpu,
    Ptx,
    None,
}

/// The options of a run. An empty list leaves the choice to the suite.
#[derive(Debug, Clone, Default)]
pub struct Choices {
    pub toolchains: Vec<ToolchainChoice>,
    /// Each is names with commas between, and may end in a definition: `name=flags`.
    pub profiles: Vec<String>,
    pub archs: Vec<Arch>,
    pub baseline: Baseline,
    /// Install whatever releases are missing.
    pub install: bool,
}

/// A release that a run needs, before anything is installed.
#[derive(Debug, Clone)]
pub struct Wanted {
    /// As it was asked for, so that it reads the same before and after an install.
    pub label: Release,
    found: Option<Arc<Toolchain>>,
    may_install: bool,
    /// To add to the toolchain, if it is one that warpdiff installed.
    libraries: Vec<Library>,
    /// The user named it, so to go without it is an error and not a skip.
    is_required: bool,
}

impl Choices {
    /// The releases to run, oldest first.
    pub fn releases(&self, config: &Config) -> Result<Vec<Wanted>> {
        let is_named = !self.toolchains.is_empty();
        let listed = if is_named { &self.toolchains } else { &config.toolchains };
        let baseline = self.baseline.release.map(ToolchainChoice::Release);
        let choices = || {
            listed
                .iter()
                .map(|choice| (choice, is_named))
                .chain(baseline.iter().map(|choice| (choice, true)))
        };
        let needs_search = choices().any(|(choice, _)| !matches!(choice, ToolchainChoice::Path(_)));
        let is_wanted = |found| choices().any(|(choice, _)| choice.includes(found));
        let mut present = if needs_search { Toolchain::find(is_wanted)? } else { Vec::new() };

        let mut wanted: Vec<Wanted> = Vec::new();
        for (choice, is_required) in choices() {
            let have = |toolchain: &Arc<Toolchain>| Wanted {
                label: toolchain.release,
                found: Some(Arc::clone(toolchain)),
                may_install: false,
                libraries: Vec::new(),
                is_required,
            };
            match choice {
                ToolchainChoice::All => {
                    let published = self.install.then(toolchain::available).transpose()?;
                    let lacking = published.iter().flat_map(|all| Release::series_up_to(all));
                    let is_lacking = |series: &Release| {
                        !present.iter().any(|toolchain| series.includes(toolchain.release))
                    };
                    let lacking = lacking.filter(is_lacking).map(|label| Wanted {
                        label,
                        found: None,
                        may_install: true,
                        libraries: Vec::new(),
                        is_required: false,
                    });
                    wanted.extend(lacking);
                    wanted.extend(
                        present.iter().map(have).map(|one| Wanted { is_required: false, ..one }),
                    );
                }
                ToolchainChoice::Path(path) => {
                    present.push(Arc::new(Toolchain::at(path)?));
                    wanted.extend(present.last().map(have));
                }
                ToolchainChoice::Release(release) => {
                    let matching =
                        present.iter().filter(|toolchain| release.includes(toolchain.release));
                    let found = matching.max_by_key(|toolchain| toolchain.host.is_ok()).cloned();
                    let is_configured = config.toolchains.iter().any(|other| matches!(other, ToolchainChoice::Release(other) if other.series() == release.series()));
                    wanted.push(Wanted {
                        label: *release,
                        libraries: Vec::new(),
                        found,
                        may_install: self.install || (config.install && is_configured),
                        is_required,
                    });
                }
            }
        }
        if self.install || config.install {
            wanted.iter_mut().for_each(|wanted| wanted.libraries = config.libraries.clone());
        }
        in_order(wanted)
    }

    /// The selected profiles, and all that are known.
    pub fn profiles(&self, config: &Config) -> Result<(Vec<Profile>, Vec<Profile>)> {
        let mut known = config.known_profiles.clone();
        let mut selected: Vec<Profile> = Vec::new();
        for list in &self.profiles {
            let (names, flags) = list
                .split_once('=')
                .map_or((&list[..], None), |(names, flags)| (names, Some(flags)));
            let names: Vec<&str> =
                names.split(',').map(str::trim).filter(|name| !name.is_empty()).collect();
            if let Some(flags) = flags {
                let flags = shlex::split(flags)
                    .ok_or_else(|| Error::Input(format!("a quote is not closed in `{list}`")))?;
                let profile =
                    Profile::new(names.last().unwrap_or(&""), flags).map_err(Error::Input)?;
                if Profile::find(&profile.name, &known).is_ok() {
                    return Err(Error::Input(format!(
                        "the profile `{}` is defined already",
                        profile.name
                    )));
                }
                known.push(profile);
            }
            for name in names {
                let found = if name == "all" {
                    &known[..]
                } else {
                    std::slice::from_ref(Profile::find(name, &known).map_err(Error::Input)?)
                };
                let new: Vec<Profile> =
                    found.iter().filter(|profile| !selected.contains(profile)).cloned().collect();
                selected.extend(new);
            }
        }
        if let Some(name) = &self.baseline.profile {
            Profile::find(name, &known).map_err(Error::Input)?;
        }
        Ok((if selected.is_empty() { config.profiles.clone() } else { selected }, known))
    }

    /// The axes, without toolchains. `default_arch` is asked only if no architecture was chosen.
    pub fn axes(
        &self,
        config: &Config,
        default_arch: impl FnOnce() -> Result<Arch>,
    ) -> Result<Axes> {
        let (profiles, known_profiles) = self.profiles(config)?;
        let mut archs: Vec<Arch> = Vec::new();
        for &arch in if self.archs.is_empty() { &config.archs } else { &self.archs } {
            archs.extend(Some(arch).filter(|arch| !archs.contains(arch)));
        }
        let (profiles_chosen, archs_chosen) = (!self.profiles.is_empty(), !archs.is_empty());
        if archs.is_empty() {
            archs.push(default_arch()?);
        }
        Ok(Axes {
            toolchains: Vec::new(),
            profiles,
            archs,
            baseline: self.baseline.clone(),
            known_profiles,
            oldest: None,
            profiles_chosen,
            archs_chosen,
        })
    }

    /// The whole axes, installing what may be installed.
    pub fn settle(
        &self,
        config: &Config,
        default_arch: impl FnOnce() -> Result<Arch>,
        listener: Listener,
    ) -> Result<Axes> {
        self.profiles(config)?;
        let mut toolchains: Vec<Slot> = self
            .releases(config)?
            .iter()
            .map(|wanted| wanted.obtain(listener))
            .collect::<Result<_>>()?;
        toolchains.dedup_by_key(|slot| slot.release);
        let axes = Axes { toolchains, ..self.axes(config, default_arch)? };
        for profile in
            axes.profiles.iter().filter(|profile| Flags::new(&profile.flags).optimises_host_only())
        {
            let name = &profile.name;
            listener(Event::Note(&format!(
                "in the profile `{name}`, `-O` reaches only host code; `-Xptxas -O` sets the device's level"
            )));
        }
        Ok(axes)
    }
}

fn in_order(mut wanted: Vec<Wanted>) -> Result<Vec<Wanted>> {
    wanted.sort_by_key(Wanted::release);
    for pair in wanted.windows(2) {
        if let [Some(a), Some(b)] = [&pair[0].found, &pair[1].found]
            && a.release == b.release
            && a.nvcc != b.nvcc
        {
            let (release, a, b) = (a.release, a.nvcc.display(), b.nvcc.display());
            return Err(Error::Input(format!(
                "{a} and {b} are both nvcc {release}; a run takes each release once"
            )));
        }
    }
    wanted.dedup_by_key(|wanted| wanted.release());
    if wanted.is_empty() {
        return Err(Error::Machine(Toolchain::why_none()?));
    }
    Ok(wanted)
}

impl Wanted {
    fn release(&self) -> Release {
        self.found.as_ref().map_or(self.label, |toolchain| toolchain.release)
    }

    /// The slot, if that can be told without installing anything.
    pub fn at_hand(&self) -> Option<Slot> {
        let toolchain = match &self.found {
            Some(toolchain) if toolchain.host.is_ok() || !self.may_install => {
                Ok(Arc::clone(toolchain))
            }
            _ if self.may_install => Err(self.lacking(&format!(
                "cannot be installed: {}",
                toolchain::can_install(Some(self.label)).err()?
            ))),
            _ => Err(self.lacking("is not installed")),
        };
        Some(Slot { release: self.release(), toolchain })
    }

    fn lacking(&self, why: &str) -> String {
        format!("nvcc {0} {why}\nto get it: warpdiff toolchain install {0}", self.label)
    }

    pub fn is_required(&self) -> bool {
        self.is_required
    }

    pub fn obtain(&self, listener: Listener) -> Result<Slot> {
        let slot = match self.at_hand() {
            Some(slot) => slot,
            None => match toolchain::install(Some(self.label), || {
                listener(Event::Installing(&self.label.to_string()))
            }) {
                Ok(toolchain) => Slot { release: toolchain.release, toolchain: Ok(toolchain) },
                Err(Error::Interrupted) => return Err(Error::Interrupted),
                Err(error) => Slot {
                    release: self.label,
                    toolchain: Err(self.lacking(&format!("is missing: {error}"))),
                },
            },
        };
        if let Some(toolchain) = slot.toolchain.as_ref().ok().filter(|toolchain| toolchain.managed)
        {
            // The cells that need a library that cannot be had will say so themselves.
            match toolchain.add_libraries(&self.libraries, |name| listener(Event::Installing(name)))
            {
                Err(Error::Machine(why) | Error::Download(why)) => listener(Event::Note(&why)),
                other => other?,
            }
        }
        let problem =
            slot.toolchain.as_ref().map_or_else(Some, |toolchain| toolchain.host.as_ref().err());
        match problem.filter(|_| self.is_required) {
            Some(why) => Err(Error::Machine(why.clone())),
            None => Ok(slot),
        }
    }
}
