//! A failing cell and a passing one, made ready to be written out, or refused.

use std::path::Path;
use std::sync::Arc;

use super::answers::{self, Answers};
use super::commands::{Commands, Form, Request};
use super::flatten::{Part, flatten};
use super::privacy::Privacy;
use crate::build::Call;
use crate::error::{Error, Result};
use crate::generate;
use crate::matrix::{Built, Engine, Pick, Suspect};
use crate::suite::{Case, Flags, Kind, Verdict, is_prebuilt};
use crate::toolchain::Toolchain;
use crate::value::{Grade, Value};

/// The most data that `repro.cu` embeds. Beyond it nvcc takes minutes, and no form takes the file.
const MAX_DATA: usize = 16 << 20;

/// The good or the bad build.
pub struct Side<'a> {
    pub pick: &'a Pick,
    pub built: Built,
    pub toolchain: Arc<Toolchain>,
    /// Its flags as they were, which say where headers are.
    pub search: Flags,
    /// Its flags as they are printed.
    pub flags: Flags,
    /// The flag that names its host compiler, which on the reader's machine is another.
    pub host: Option<String>,
}

pub struct Job<'a> {
    pub engine: &'a Engine,
    pub suspect: &'a Suspect,
    pub case: &'a Case,
    pub privacy: Privacy,
    pub bad: Side<'a>,
    /// None unless a build of the same source passes.
    pub good: Option<Side<'a>>,
    pub parts: Vec<Part>,
    pub answers: Answers,
}

fn refuse<T>(case: &Case, why: &str) -> Result<T> {
    Err(Error::Input(format!("`{}` cannot become one file that needs only nvcc: {why}", case.name)))
}

/// Refuses what can be told from the case alone, before anything is built.
pub fn check_case(case: &Case) -> Result<()> {
    if case.project().is_some() {
        return refuse(
            case,
            "it is a project with its own build; give the sources of one program instead",
        );
    }
    if case.nvrtc {
        return refuse(
            case,
            "it is compiled by NVRTC; remove `compiler` to see whether nvcc fails too",
        );
    }
    if let Some(built) = case.sources.iter().find(|source| is_prebuilt(source)) {
        return refuse(case, &format!("{built} is built already; give its sources instead"));
    }
    let Kind::Program(how) = &case.kind else { return Ok(()) };
    let is_outside = |arg: &&String| {
        let path = Path::new(arg.split_once('=').map_or(arg.as_str(), |(_, value)| value));
        path.is_absolute() && path.components().count() > 2 && !path.starts_with("/dev")
    };
    match how.args.iter().find(is_outside) {
        Some(arg) => refuse(
            case,
            &format!(
                "the argument {arg} is a path on this machine; copy the file here, and name the copy"
            ),
        ),
        None => Ok(()),
    }
}

impl<'a> Side<'a> {
    fn new(engine: &Engine, case: &Case, pick: &'a Pick, privacy: &Privacy) -> Result<Side<'a>> {
        let built = engine.build_one(case, &pick.slot, &pick.setting)?;
        let toolchain = pick.slot.toolchain.clone().map_err(Error::Machine)?;
        // Only the build knows all of its flags: a program may have turned out to need `-rdc`.
        let sources = generate::sources(case, &built.cell.variant)?;
        let is_flag = |word: &&String| {
            let is_ours =
                ["-cubin", "-ptx", "-dlink"].contains(&word.as_str()) || word.starts_with("-arch=");
            !is_ours && !sources.contains(word)
        };
        let search = Flags::new(built.words.iter().filter(is_flag));
        let flags = Flags::new(search.without_paths().words().iter().map(|it| privacy.message(it)));
        let host = search.host_compiler().map(str::to_owned);
        Ok(Side { pick, built, toolchain, search, flags, host })
    }
}

impl<'a> Job<'a> {
    pub fn new(engine: &'a Engine, suspect: &'a Suspect) -> Result<Job<'a>> {
        let (case, result) = (&suspect.case, &suspect.bad.result);
        check_case(case)?;
        let privacy = Privacy::here(&case.folder);
        let side = |pick| Side::new(engine, case, pick, &privacy);
        let (bad, reason) = (side(&suspect.bad)?, result.reason.as_deref().unwrap_or_default());
        let flaw = bad.built.image().and_then(|image| image.flaw.as_ref());
        if result.command.is_none() || flaw.is_some_and(|flaw| flaw.message == reason) {
            return refuse(case, &format!("what fails is not a build or a run of it\n{reason}"));
        }
        let good = suspect.good.as_ref().map(side).transpose()?;
        let answers = answers::gather(engine, case, good.as_ref())?;
        let good = good.filter(|good| good.built.cell.variant == bad.built.cell.variant);
        let parts = flatten(
            case,
            &generate::sources(case, &bad.built.cell.variant)?,
            &bad.search,
            &privacy,
        )?;
        let job = Job { engine, suspect, case, privacy, bad, good, parts, answers };

        let needs_answer = result.verdict == Verdict::Mismatch || !result.differences.is_empty();
        if needs_answer && !job.answers.keys().any(|name| job.differs(name)) {
            let why = match suspect.good {
                Some(_) => "what differs is a file that needs a converter or that is not written",
                None => "no build passes, so nothing says what is right; give it an `expect`",
            };
            return refuse(case, why);
        }
        if job.sides().any(|side| side.built.cell.jit)
            && Form::of(&job.parts) == Form::Loaded
            && job.parts.len() > 1
        {
            return refuse(
                case,
                "under `jit` the driver links its PTX files; choose other profiles",
            );
        }
        if job.data_size() > MAX_DATA {
            return refuse(
                case,
                &format!(
                    "its data are over {} MiB; `warpdiff reduce` can shrink them",
                    MAX_DATA >> 20
                ),
            );
        }
        Ok(job)
    }

    pub fn sides(&self) -> impl Iterator<Item = &Side<'a>> {
        [&self.bad].into_iter().chain(&self.good)
    }

    /// Whether the failure comes after the build.
    pub fn runs(&self) -> bool {
        self.bad.built.failure().is_none()
    }

    /// Whether the bad cell is wrong in this output.
    pub fn differs(&self, output: &str) -> bool {
        let mut findings = self.bad.pick.result.differences.iter();
        findings.any(|it| it.output == output && it.difference.grade == Grade::Wrong)
    }

    /// A kernel case's launches, if either side built.
    pub fn calls(&self) -> Option<Vec<Call>> {
        self.sides().find_map(|side| side.built.image()).map(|image| image.calls.clone())
    }

    pub fn commands(&self, side: &Side) -> Commands {
        Request {
            parts: &self.parts,
            arch: side.built.cell.arch,
            flags: &side.flags,
            jit: side.built.cell.jit,
            is_program: self.case.kernel().is_none(),
            runs: self.runs(),
        }
        .commands()
    }

    fn data_size(&self) -> usize {
        let is_embedded = |name: &str| self.case.kernel().is_some() || self.differs(name);
        let answers = self
            .answers
            .iter()
            .filter(|(name, it)| is_embedded(name) && !it.is_idle(self.case, name));
        let answers = answers.map(|(_, answer)| match &answer.value {
            Value::Array(array) => array.bytes().len(),
            Value::Text(text) => text.len(),
        });
        let inputs: usize = match &self.case.kind {
            Kind::Kernel(it) => it
                .buffers
                .iter()
                .flat_map(|it| it.contents.given())
                .map(|it| it.bytes().len())
                .sum(),
            Kind::Program(how) => {
                how.data.iter().flat_map(|file| &file.contents).map(|it| it.len()).sum()
            }
        };
        inputs + answers.sum::<usize>()
    }
}
