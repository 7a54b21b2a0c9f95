//! A checked case: code, inputs and what counts as right.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};

use super::{Arch, Argument, Buffer, Codegen, Flags, Function, KnownBug, Profile, Verdict};
use crate::digest::Digest;
use crate::value::{Array, FloatMode, Tolerance, Tolerances, Value};

/// The name of the output that holds printed text.
pub const STDOUT: &str = "stdout";
/// The one variant of a case whose code runs as it was written.
pub const BASE: &str = "base";
/// The reference that is the case's own source, compiled for the CPU.
pub const HOST: &str = "host";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Case {
    pub name: String,
    /// Its place among the cases, which filters match: `field/acosf_domain`.
    pub path: String,
    pub about: String,
    /// Changes with the case file, a source, a header or a data file, which outdates proposed snapshots.
    pub fingerprint: Digest,
    /// What files from before fingerprints covered headers and data know it by, if that differs.
    #[serde(default)]
    pub shallow_fingerprint: Option<Digest>,
    /// Compilers run here, so sources and flags are relative to it.
    pub folder: PathBuf,
    pub sources: Vec<String>,
    pub flags: Vec<String>,
    pub kind: Kind,
    /// The right answer for each output that has one, by name.
    pub expect: BTreeMap<String, Value>,
    /// [`HOST`] or a correctly rounded function, if one gives the answers that are not written out.
    pub reference: Option<String>,
    /// The outputs whose `expect` came from the reference.
    pub computed: Vec<String>,
    pub codegen: Vec<Codegen>,
    pub tolerances: Tolerances,
    /// What to drop from text before comparing it.
    pub ignore: Vec<Pattern>,
    /// Runs may differ within the tolerance.
    pub noisy: bool,
    /// How many times the baseline runs to measure its noise; 1 measures none.
    pub repeat: usize,
    /// NVRTC is the front end, in place of nvcc's.
    pub nvrtc: bool,
    pub integers_follow_float_mode: bool,
    /// The verdict that counts as `pass`.
    pub verdict: Option<Verdict>,
    pub known_bugs: Vec<KnownBug>,
    pub timeout: Duration,
    pub compile_timeout: Duration,
    pub min_arch: Option<Arch>,
    /// The PTX executor cannot run it, which a list of tests must know beforehand.
    pub needs_gpu: bool,
    /// The only profiles that it runs under; empty for all.
    pub profiles: Vec<String>,
    /// The only float modes that it runs under; empty for all.
    pub float_modes: Vec<FloatMode>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Kind {
    Kernel(Kernel),
    Program(Program),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Kernel {
    pub launches: Vec<Launch>,
    pub buffers: Vec<Buffer>,
    /// For a function case, what to generate the kernel from.
    pub function: Option<Function>,
}

impl Kernel {
    pub fn variant_names(&self) -> Vec<&str> {
        let named = self
            .function
            .iter()
            .flat_map(|function| &function.variants)
            .map(|variant| variant.name.as_str());
        named.chain(self.function.is_none().then_some(BASE)).collect()
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Launch {
    /// As the source spells it, or mangled.
    pub kernel: String,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
    pub args: Vec<Argument>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Program {
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// What each run finds in its working folder.
    pub data: Vec<DataFile>,
    pub exit: i32,
    /// Failing CUDA calls are part of the program's normal work.
    pub cuda_errors: bool,
    pub sort_lines: bool,
    /// How to read the files that it writes. The first match counts.
    pub files: Vec<(super::Glob, super::Reading)>,
    /// Sources that are built under this profile, whatever the cell's is. The first match counts.
    pub pinned: Vec<(super::Glob, Profile)>,
    /// Its own commands, if it is not built from `sources`.
    pub project: Option<super::Project>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct DataFile {
    /// Relative to the working folder.
    #[serde(deserialize_with = "inner_path")]
    pub path: PathBuf,
    /// `None` for a folder.
    pub contents: Option<serde_bytes::ByteBuf>,
    pub executable: bool,
}

/// A pack comes from elsewhere, and its files must stay in the folder that they are unpacked into.
fn inner_path<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<PathBuf, D::Error> {
    let path = PathBuf::deserialize(deserializer)?;
    if crate::files::stays_inside(&path) {
        Ok(path)
    } else {
        Err(serde::de::Error::custom(format!("the file {path:?} would land outside its folder")))
    }
}

/// A regular expression in which `^` and `$` match at each line.
#[derive(Debug, Clone, SerializeDisplay, DeserializeFromStr)]
pub struct Pattern(pub regex::Regex);

impl PartialEq for Pattern {
    fn eq(&self, other: &Pattern) -> bool {
        self.0.as_str() == other.0.as_str()
    }
}

impl std::str::FromStr for Pattern {
    type Err = regex::Error;

    fn from_str(text: &str) -> Result<Pattern, regex::Error> {
        regex::RegexBuilder::new(text).multi_line(true).build().map(Pattern)
    }
}

impl std::fmt::Display for Pattern {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

impl Kind {
    /// `usual` is for one compiler, and a project's build runs hundreds.
    pub(super) fn compile_timeout(&self, usual: Duration) -> Duration {
        if matches!(self, Kind::Program(Program { project: Some(_), .. })) {
            usual * 12
        } else {
            usual
        }
    }

    pub fn default_timeout(&self) -> Duration {
        Duration::from_secs(if matches!(self, Kind::Kernel(_)) { 10 } else { 300 })
    }
}

impl Case {
    pub fn kernel(&self) -> Option<&Kernel> {
        match &self.kind {
            Kind::Kernel(kernel) => Some(kernel),
            Kind::Program(_) => None,
        }
    }

    pub fn project(&self) -> Option<&super::Project> {
        match &self.kind {
            Kind::Program(program) => program.project.as_ref(),
            Kind::Kernel(_) => None,
        }
    }

    pub fn pinned(&self) -> &[(super::Glob, Profile)] {
        match &self.kind {
            Kind::Program(program) => &program.pinned,
            Kind::Kernel(_) => &[],
        }
    }

    /// The case with nothing to excuse a failure.
    pub fn unexcused(self) -> Case {
        let verdict = self.verdict.filter(|verdict| !verdict.is_failing());
        Case { known_bugs: Vec::new(), verdict, ..self }
    }

    /// Whether a run that ends well is all that it asks for.
    pub fn is_self_checking(&self) -> bool {
        self.verdict == Some(Verdict::Pass)
            || self.project().is_some_and(|project| project.exit_only)
    }

    /// Each fingerprint that a stored file may know this version of the case by.
    pub fn fingerprints(&self) -> impl Iterator<Item = Digest> {
        [self.fingerprint].into_iter().chain(self.shallow_fingerprint)
    }

    pub fn buffers(&self) -> &[Buffer] {
        self.kernel().map_or(&[], |kernel| &kernel.buffers)
    }

    pub fn buffer(&self, name: &str) -> Option<&Buffer> {
        self.buffers().iter().find(|buffer| buffer.name == name)
    }

    /// What a buffer holds before the first launch, if it is an input.
    pub fn input(&self, name: &str) -> Option<&Array> {
        self.buffer(name)?.contents.given()
    }

    /// The name of the profile under which the compiler does least to it.
    pub fn plainest_profile(&self) -> &'static str {
        if self.is_ptx() { "O0" } else { "debug" }
    }

    /// Whether every source is PTX, so that no front end runs.
    pub fn is_ptx(&self) -> bool {
        !self.sources.is_empty() && self.sources.iter().all(|source| source.ends_with(".ptx"))
    }

    /// The tolerance that the case states for an output.
    pub fn tolerance(&self, output: &str, mode: FloatMode) -> Option<Tolerance> {
        let own = self.buffer(output).map(|buffer| buffer.tolerances).unwrap_or_default();
        own.or(self.tolerances).for_mode(mode)
    }

    /// The stated tolerance, or else none for the default. A function's results have nothing to do with
    /// each other, so only fast-math, whose errors are absolute, gets the default's floor near zero.
    pub fn tolerance_or_default(&self, output: &str, mode: FloatMode) -> Option<Tolerance> {
        let is_function = self.kernel().is_some_and(|kernel| kernel.function.is_some());
        let result = self.buffer(output).filter(|_| is_function && mode != FloatMode::Fast);
        self.tolerance(output, mode)
            .or(result.map(|buffer| Tolerance::relative_for(buffer.contents.ty())))
    }

    /// The same, except that an answer which the case writes out is exact unless it says otherwise.
    /// One that is computed on the CPU cannot be expected to be.
    pub fn tolerance_of_answer(&self, output: &str, mode: FloatMode) -> Option<Tolerance> {
        if self.expect.contains_key(output) && !self.computed.iter().any(|name| name == output) {
            self.tolerance(output, mode).or(Some(Tolerance::EXACT))
        } else {
            self.tolerance_or_default(output, mode)
        }
    }

    /// Whether `expect` covers every output that the case is known to have before it runs.
    pub fn is_fully_expected(&self) -> bool {
        let mut outputs = self.buffers().iter().filter(|buffer| buffer.compare == Some(true));
        self.kernel().is_some()
            && !self.expect.is_empty()
            && outputs.all(|buffer| self.expect.contains_key(&buffer.name))
    }

    pub fn runs_under(&self, profile: &Profile) -> bool {
        let mode = || Flags::new(self.flags.iter().chain(&profile.flags)).float_mode();
        (self.profiles.is_empty() || self.profiles.contains(&profile.name))
            && (self.float_modes.is_empty() || self.float_modes.contains(&mode()))
    }

    /// Takes the reference's answer for an output that has no other.
    pub fn add_computed(&mut self, output: String, answer: Value) {
        if !self.expect.contains_key(&output) {
            self.computed.push(output.clone());
            self.expect.insert(output, answer);
        }
    }

    /// The first is the one that the others are held to.
    pub fn variant_names(&self) -> Vec<&str> {
        self.kernel().map_or(vec![BASE], Kernel::variant_names)
    }

    /// How a variant is generated, unless it is the code as written.
    pub fn variant(&self, name: &str) -> Option<(&Function, &super::Variant)> {
        let function = self.kernel()?.function.as_ref()?;
        Some((function, function.variants.iter().find(|variant| variant.name == name)?))
    }
}
