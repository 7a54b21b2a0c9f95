//! Builds and runs one case in whatever ways are asked for, each once.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use rayon::prelude::*;

use crate::build::{Build, Failure, Image};
use crate::digest::Digest;
use crate::error::Result;
use crate::execute::{Executor, digest_of};
use crate::generate;
use crate::judge::Evidence;
use crate::matrix::{Built, CellResult, Engine, Pack, Setting};
use crate::plan::{Axes, Slot};
use crate::suite::{Arch, BASE, Case, Flags, Glob, Kernel, Kind, Profile, Release};

pub struct Lab<'a> {
    pub(super) engine: &'a Engine,
    /// Its flags for the compilers are moved into the profiles, so that a probe can do without them.
    pub(super) case: Case,
    pub(super) profiles: Vec<Profile>,
    pub(super) sets_arch: bool,
    /// Whether compute-sanitizer checks the source.
    pub(super) sanitizes: bool,
    pub(super) signs: Option<BTreeSet<String>>,
    /// Empty where a pack has the only builds.
    pub(super) slots: Mutex<Vec<Slot>>,
    pub(super) builds: Mutex<BTreeMap<String, Built>>,
    trials: Mutex<HashMap<String, Arc<Trial>>>,
}

/// A setting, and something more that is changed about its build.
#[derive(Debug, Clone)]
pub(super) struct Probe(pub Setting, pub Twist);

#[derive(Debug, Clone)]
pub(super) enum Twist {
    None,
    /// The PTX comes from this other release's front end.
    PtxOf(Release),
    /// Of a program, only the device code.
    DeviceCode,
    /// These files are built under this other profile.
    Pinned(Vec<PathBuf>, Profile),
}

/// A build, and what its runs gave.
pub(super) struct Trial {
    pub build: Build,
    pub evidence: Evidence,
}

impl From<&Setting> for Probe {
    fn from(setting: &Setting) -> Probe {
        Probe(setting.clone(), Twist::None)
    }
}

impl Trial {
    pub fn image(&self) -> Option<&Image> {
        self.build.image()
    }

    /// Equal for trials whose outputs are the very same.
    pub fn bits(&self) -> Option<Digest> {
        self.evidence.outputs().map(digest_of)
    }

    pub fn does_float_arithmetic(&self) -> bool {
        let has = |text: &[u8]| {
            [".f32", ".f64", "f16"].iter().any(|ty| String::from_utf8_lossy(text).contains(ty))
        };
        self.image().is_none_or(|image| image.ptx.iter().any(|(_, text)| has(text)))
    }

    pub fn failure(&self) -> Option<&Failure> {
        self.build.product.as_ref().err().or_else(|| self.evidence.runs.first()?.as_ref().err())
    }
}

impl<'a> Lab<'a> {
    pub fn new(engine: &'a Engine, case: &Case, axes: &Axes) -> Result<Lab<'a>> {
        let lab = Lab::bare(engine, case, &axes.known_profiles, axes.archs_chosen);
        Ok(Lab {
            slots: axes.toolchains.clone().into(),
            signs: Some(super::signs::of(case)?),
            ..lab
        })
    }

    /// For code that was written to have no race and no stray access. The sanitizers hold the GPU
    /// for seconds, and the PTX executor checks the same.
    pub fn without_sanitizers(self) -> Lab<'a> {
        Lab { sanitizes: false, ..self }
    }

    /// For the first case of a pack.
    pub fn of_pack(engine: &'a Engine, pack: &Pack) -> Lab<'a> {
        let lab = Lab::bare(engine, &pack.subjects[0].case, &pack.profiles, false);
        let mut builds = pack.probes.builds.clone();
        for (cell, build) in pack.subjects[0].builds() {
            let setting = lab.setting(&cell.variant, cell.release, &cell.profile, cell.arch);
            builds.entry(lab.key(&Probe::from(&setting))).or_insert((cell.clone(), build.clone()));
        }
        let builds = BTreeMap::from_iter(builds.into_iter().map(|(key, it)| (key, it.into())));
        Lab { builds: builds.into(), signs: pack.probes.signs.get(&lab.case.name).cloned(), ..lab }
    }

    fn bare(engine: &'a Engine, case: &Case, profiles: &[Profile], sets_arch: bool) -> Lab<'a> {
        let (flags, moved) = Flags::new(&case.flags).split_source();
        let with_moved = |profile: &Profile| Profile {
            flags: [&moved[..], &profile.flags].concat(),
            ..profile.clone()
        };
        Lab {
            engine,
            case: Case { flags, ..case.clone() },
            profiles: profiles.iter().map(with_moved).collect(),
            sets_arch,
            sanitizes: true,
            signs: None,
            slots: Mutex::default(),
            builds: Mutex::default(),
            trials: Mutex::default(),
        }
    }

    pub(super) fn setting(
        &self,
        variant: &str,
        release: Release,
        profile: &str,
        arch: Arch,
    ) -> Setting {
        let profile =
            Profile::find(profile, &self.profiles).expect("cells are planned from these").clone();
        Setting { variant: variant.to_owned(), release, profile, arch, sets_arch: self.sets_arch }
    }

    pub(super) fn setting_of(&self, cell: &CellResult) -> Setting {
        Setting::of(cell, &self.profiles, self.sets_arch)
    }

    /// The same on every machine, since packs store builds by it.
    pub(super) fn key(&self, Probe(setting, twist): &Probe) -> String {
        let Setting { variant, release, profile, arch, .. } = setting;
        let twist = match twist {
            Twist::None => String::new(),
            Twist::PtxOf(release) => format!("PTX of {release}"),
            Twist::DeviceCode => "device code".to_owned(),
            Twist::Pinned(files, profile) => format!("{files:?} {}", profile.name),
        };
        format!("{}|{variant}|{release}|{}|{arch}|{twist}", self.case.name, profile.name)
    }

    /// Makes builds side by side that will be asked for one by one.
    pub(super) fn prepare(&self, probes: impl IntoIterator<Item = Probe>) -> Result<()> {
        let distinct: BTreeMap<String, Probe> =
            probes.into_iter().map(|probe| (self.key(&probe), probe)).collect();
        self.engine
            .in_pool(|| distinct.par_iter().try_for_each(|(_, probe)| self.build(probe).map(drop)))
    }

    /// One that cannot be made here is `skipped`.
    pub(super) fn build(&self, probe: &Probe) -> Result<Built> {
        let (key, Probe(setting, _)) = (self.key(probe), probe);
        if let Some(built) = self.builds.lock().unwrap().get(&key) {
            return Ok(built.clone());
        }
        let absent = |why: &str| Slot { release: setting.release, toolchain: Err(why.to_owned()) };
        let slot =
            self.slots.lock().unwrap().iter().find(|slot| slot.release == setting.release).cloned();
        let Some(slot) = slot else {
            let why = "the pack lacks this build, which `warpdiff pack --explain` may add";
            return self.engine.build_one(&self.case, &absent(why), setting);
        };
        let built = match self.twisted(probe)? {
            Some(case) => self.engine.build_one(&case, &slot, setting)?,
            None => self.engine.build_one(
                &self.case,
                &absent("there is no PTX to build it from"),
                setting,
            )?,
        };
        self.builds.lock().unwrap().insert(key, built.clone());
        Ok(built)
    }

    fn twisted(&self, Probe(setting, twist): &Probe) -> Result<Option<Case>> {
        let mut case = Case { codegen: Vec::new(), ..self.case.clone() };
        match (twist, &mut case.kind) {
            (Twist::PtxOf(release), Kind::Kernel(kernel)) => {
                let own = self.build(&setting.into())?;
                let other = self
                    .build(&Probe(Setting { release: *release, ..setting.clone() }, Twist::None))?;
                let Some((own, other)) = own.image().zip(other.image()) else {
                    return Ok(None);
                };
                kernel.function = None;
                for (launch, call) in kernel.launches.iter_mut().zip(&other.calls) {
                    launch.kernel = call.entry.clone();
                }
                let version = |text: &str| {
                    text.lines()
                        .find(|line| line.starts_with(".version"))
                        .unwrap_or_default()
                        .to_owned()
                };
                // ptxas refuses a later version by its number, whether or not the code needs it.
                let accepted = version(&String::from_utf8_lossy(&own.ptx[0].1));
                let keep = |(name, text): &(String, crate::build::Blob)| {
                    let text = String::from_utf8_lossy(text);
                    generate::keep(name, &text.replacen(&version(&text), &accepted, 1))
                };
                case.sources = other.ptx.iter().map(keep).collect::<Result<_>>()?;
                case.nvrtc = false;
            }
            (Twist::DeviceCode, Kind::Program(_)) => {
                case.sources.retain(|source| source.ends_with(".cu"));
                case.kind = Kind::Kernel(Kernel {
                    launches: Vec::new(),
                    buffers: Vec::new(),
                    function: None,
                });
                return Ok((!case.sources.is_empty() && setting.variant == BASE).then_some(case));
            }
            (Twist::Pinned(files, profile), Kind::Program(program)) => {
                let pins = files.iter().map(|file| (Glob::of(file), profile.clone()));
                program.pinned.splice(0..0, pins);
            }
            _ => {}
        }
        Ok(Some(case))
    }

    /// Runs a probe where the matrix would: on the GPU if there is one, and else on the PTX executor.
    pub(super) fn run(&self, probe: impl Into<Probe>) -> Result<Arc<Trial>> {
        self.run_at_least(probe, 1)
    }

    /// On a GPU, the second run is in a fresh context. The PTX executor gives the same every time.
    pub(super) fn run_at_least(&self, probe: impl Into<Probe>, times: usize) -> Result<Arc<Trial>> {
        let probe = probe.into();
        let (key, built) = (self.key(&probe), self.build(&probe)?);
        let executor = self.engine.best_executor(&self.case, &built.cell)?;
        if executor != Executor::Gpu || built.failure().is_some() {
            return self.evaluate(&probe);
        }
        let run = |is_fresh| self.engine.run_one(&self.case, &built, executor, is_fresh);
        let known = self.trials.lock().unwrap().get(&key).cloned();
        let mut evidence = known.map_or_else(|| run(false), |known| Ok(known.evidence.clone()))?;
        while evidence.runs.len() < times {
            evidence.runs.extend(run(evidence.runs.len() == 1)?.runs);
        }
        Ok(self.keep(key, Trial { build: built.build, evidence }))
    }

    /// Runs a probe on the PTX executor.
    pub(super) fn evaluate(&self, probe: &Probe) -> Result<Arc<Trial>> {
        let key = self.key(probe) + "|evaluated";
        if let Some(known) = self.trials.lock().unwrap().get(&key) {
            return Ok(Arc::clone(known));
        }
        let built = self.build(probe)?;
        Ok(self.keep(key, Trial { evidence: built.evaluate(&self.case), build: built.build }))
    }

    fn keep(&self, key: String, trial: Trial) -> Arc<Trial> {
        let trial = Arc::new(trial);
        self.trials.lock().unwrap().insert(key, Arc::clone(&trial));
        trial
    }

    pub(super) fn nvcc_paths(&self) -> Vec<PathBuf> {
        let slots = self.slots.lock().unwrap();
        slots
            .iter()
            .rev()
            .flat_map(|slot| &slot.toolchain)
            .map(|toolchain| Path::to_owned(&toolchain.nvcc))
            .collect()
    }
}
