//! Builds many programs as one file, and judges each.

use std::collections::HashMap;
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::batch::{Blame, OUTPUT, Run, Seen, halve, launches, numbered};
use super::program::{self, Sample};
use super::target::Target;
use crate::build::Builder;
use crate::digest::Digest;
use crate::error::Result;
use crate::execute::Executor;
use crate::files;
use crate::matrix::{Built, Engine};
use crate::suite::{Case, Config, Kind, Profile, Verdict};
use crate::value::{Array, ScalarType, Value};

const SOURCE: &str = "k.cu";
/// A kernel takes milliseconds to build, and one that hangs a compiler costs this for each halving.
pub const COMPILE_TIMEOUT: Duration = Duration::from_secs(10);
const COMPILE_TIMEOUT_EACH: Duration = Duration::from_millis(80);

pub struct Rig<'a> {
    pub engine: &'a Engine,
    /// The earliest and the latest time at which it may give up. From then on every program is unjudged.
    deadlines: [Instant; 2],
    is_hurried: AtomicBool,
}

impl<'a> Rig<'a> {
    pub fn new(engine: &'a Engine, deadlines: [Instant; 2]) -> Rig<'a> {
        Rig { engine, deadlines, is_hurried: false.into() }
    }

    /// Makes it keep to the earlier deadline.
    pub fn hurry(&self) {
        self.is_hurried.store(true, Relaxed);
    }

    pub fn has_given_up(&self) -> bool {
        self.deadlines[usize::from(!self.is_hurried.load(Relaxed))] <= Instant::now()
    }

    /// Until the next time at which it might give up.
    fn time_left(&self) -> Duration {
        let left = self.deadlines.map(|it| it.saturating_duration_since(Instant::now()));
        if left[0].is_zero() { left[1] } else { left[0] }
    }

    /// The programs as a case with their answers, with the source in `folder`.
    pub fn case(&self, samples: &[Sample], folder: &Path) -> Result<Case> {
        let answer = |(index, sample): (usize, &Sample)| {
            let words = sample.answer.iter().map(|&word| word.into());
            (numbered(OUTPUT, index), Value::Array(Array::from_bits(ScalarType::U32, words)))
        };
        let expect = samples.iter().enumerate().map(answer).collect();
        Ok(Case {
            kind: Kind::Kernel(launches(samples, 0)),
            expect,
            ..self.write(samples, folder)?
        })
    }

    /// A case with the programs' source and no launches.
    fn write(&self, samples: &[Sample], folder: &Path) -> Result<Case> {
        let named =
            samples.iter().enumerate().map(|(index, it)| (numbered("k", index), &it.program));
        files::write_atomically(&folder.join(SOURCE), program::source(named).as_bytes())?;
        let blank = Case::blank("k", folder, &Config::at(folder));
        Ok(Case { sources: vec![SOURCE.to_owned()], ..blank })
    }

    /// For each profile, what came of each program. A compiler's crash costs only those to blame.
    pub fn judge(
        &self,
        samples: &[Sample],
        target: &Target,
        profiles: &[&Profile],
        blame: Blame,
    ) -> Result<Vec<Vec<Seen>>> {
        if self.has_given_up() {
            return Ok(vec![vec![Seen::Unjudged; samples.len()]; profiles.len()]);
        }
        let (scratch, builder) = (files::scratch()?, Builder::throwaway()?);
        let patience = COMPILE_TIMEOUT + COMPILE_TIMEOUT_EACH * samples.len() as u32;
        let compile_timeout = patience.min(self.time_left());
        let case = Case { compile_timeout, ..self.write(samples, scratch.path())? };
        let build = |profile: &&Profile| {
            let build = || Built::new(&builder, &case, &target.slot, &target.setting(profile));
            (!self.has_given_up()).then(build).transpose()
        };
        // The pool keeps the compilers to `--jobs`, while more threads than that wait for the GPU.
        let builds: Vec<_> =
            self.engine.in_pool(|| profiles.iter().map(build).collect::<Result<_>>())?;

        let (mut all, mut evaluated) = (Vec::new(), HashMap::<Digest, Vec<Seen>>::new());
        for (&profile, built) in profiles.iter().zip(builds) {
            // A build that was cut short is no compiler's hang. If the hunt goes on, it starts again.
            let is_cut_short = |built: &Built| {
                compile_timeout < patience
                    && built.failure().is_some_and(|it| it.verdict == Verdict::Timeout)
            };
            let Some(built) = built.filter(|built| !is_cut_short(built)) else {
                all.extend(self.judge(samples, target, &[profile], blame)?);
                continue;
            };
            let half =
                |range| Ok(self.judge(&samples[range], target, &[profile], blame)?.remove(0));
            let run = Run { engine: self.engine, case: &case, built: &built, blame };
            all.push(match (built.image(), target.executor) {
                (None, _) => {
                    let failure = built.failure().cloned().expect("a kernel's build is an image");
                    halve(samples.len(), failure, blame, half)?
                }
                (_, Executor::None) => vec![Seen::Right; samples.len()],
                (_, Executor::Gpu) => run.on_gpu(samples, 0)?,
                (Some(image), Executor::Ptx) => {
                    let evaluate = || self.engine.in_pool(|| run.on_executor(samples));
                    evaluated.entry(image.ptx_digest()).or_insert_with(evaluate).clone()
                }
            });
        }
        Ok(all)
    }

    pub fn judge_alone(&self, sample: &Sample, target: &Target, profile: &Profile) -> Result<Seen> {
        Ok(self
            .judge(std::slice::from_ref(sample), target, &[profile], Blame::Each)?
            .remove(0)
            .remove(0))
    }

    /// One program's PTX, if the front end takes it.
    pub fn ptx(
        &self,
        sample: &Sample,
        target: &Target,
        profile: &Profile,
    ) -> Result<Option<String>> {
        let scratch = files::scratch()?;
        let case = self.write(std::slice::from_ref(sample), scratch.path())?;
        self.engine.in_pool(|| target.ptx(&Builder::throwaway()?, &case, profile))
    }
}
