//! Launches a batch's kernels, and holds each to its answer.

use std::collections::HashMap;
use std::time::Duration;

use super::program::{Parameter, Sample};
use crate::build::{Call, Failure};
use crate::digest::Digest;
use crate::error::Result;
use crate::execute::{Executor, Outcome, Output};
use crate::matrix::{Built, Engine};
use crate::suite::{Argument, Buffer, Case, Contents, Kernel, Kind, Launch, Verdict};
use crate::value::{ScalarType, Tolerances, Value};

pub const OUTPUT: &str = "out";
/// A whole batch takes milliseconds.
const GPU_TIMEOUT: Duration = Duration::from_secs(2);

/// What came of one build of one program.
#[derive(Debug, Clone)]
pub enum Seen {
    Right,
    Wrong(Symptom),
    Unjudged,
}

#[derive(Debug, Clone)]
pub struct Symptom {
    pub failure: Failure,
    /// The first wrong element of the output, for a mismatch.
    pub place: Option<usize>,
}

/// How far to look when a batch fails as a whole, which takes a build or a run for each halving.
#[derive(Clone, Copy, PartialEq)]
pub enum Blame {
    Each,
    /// The programs after the first that is to blame stay unjudged.
    First,
}

impl Seen {
    pub fn symptom(&self) -> Option<&Symptom> {
        match self {
            Seen::Wrong(symptom) => Some(symptom),
            _ => None,
        }
    }

    fn of_failure(failure: Failure) -> Seen {
        if failure.verdict.is_failing() {
            Seen::Wrong(Symptom { failure, place: None })
        } else {
            Seen::Unjudged
        }
    }
}

/// A lone program's names have no number.
pub fn numbered(name: &str, index: usize) -> String {
    if index == 0 { name.to_owned() } else { format!("{name}{index}") }
}

/// Finds the programs to blame for a failure of them all, by judging each half.
pub fn halve(
    count: usize,
    failure: Failure,
    blame: Blame,
    judge: impl Fn(std::ops::Range<usize>) -> Result<Vec<Seen>>,
) -> Result<Vec<Seen>> {
    if count == 1 {
        return Ok(vec![Seen::of_failure(failure)]);
    }
    let mut seen = judge(0..count / 2)?;
    if blame == Blame::Each
        || seen.iter().all(|it| it.symptom().is_none_or(|it| it.place.is_some()))
    {
        seen.extend(judge(count / 2..count)?);
    }
    seen.resize(count, Seen::Unjudged);
    Ok(seen)
}

/// The launches of programs whose numbers start at `first`. Equal inputs share a buffer.
pub fn launches(samples: &[Sample], first: usize) -> Kernel {
    let (mut kernel, mut inputs) =
        (Kernel { launches: Vec::new(), buffers: Vec::new(), function: None }, HashMap::new());
    for (sample, number) in samples.iter().zip(first..) {
        let mut add = |name, contents, is_output: bool| {
            let (compare, tolerances) = (is_output.then_some(true), Tolerances::default());
            kernel.buffers.push(Buffer { name, contents, compare, partial: is_output, tolerances });
            Argument::Buffer(kernel.buffers.len() - 1)
        };
        let mut argument = |parameter| match parameter {
            Parameter::Scalar(ty, bits) => Argument::Scalar(ty, bits),
            Parameter::Buffer(array) => {
                let (name, key) = (
                    format!("in{}", inputs.len()),
                    (array.ty().to_string(), array.bytes().to_vec()),
                );
                inputs
                    .entry(key)
                    .or_insert_with(|| add(name, Contents::Given(array), false))
                    .clone()
            }
        };
        let mut args: Vec<Argument> = sample.program.parameters().map(&mut argument).collect();
        let output = Contents::Poison { ty: ScalarType::U32, len: sample.answer.len() };
        args.push(add(numbered(OUTPUT, number), output, true));
        let block = [sample.program.threads as u32, 1, 1];
        kernel.launches.push(Launch {
            kernel: numbered("k", number),
            grid: [1; 3],
            block,
            shared_bytes: 0,
            args,
        });
    }
    kernel
}

/// One build of a batch.
pub struct Run<'a> {
    pub engine: &'a Engine,
    pub case: &'a Case,
    pub built: &'a Built,
    pub blame: Blame,
}

impl Run<'_> {
    /// The kernels have C linkage and the arguments have types, so no signature need be read.
    fn bind(&self, samples: &[Sample], first: usize) -> (Case, Built) {
        let kernel = launches(samples, first);
        let call = |launch: &Launch| Call {
            entry: launch.kernel.clone(),
            parameters: launch.args.iter().map(Argument::lay_out).collect(),
        };
        let calls = kernel.launches.iter().map(call).collect();
        let fingerprint = Digest::of(&(self.case.fingerprint, first, samples.len()));
        (
            Case { kind: Kind::Kernel(kernel), fingerprint, ..self.case.clone() },
            self.built.launching(calls),
        )
    }

    pub fn on_gpu(&self, samples: &[Sample], first: usize) -> Result<Vec<Seen>> {
        let (case, built) = self.bind(samples, first);
        let case = Case { timeout: GPU_TIMEOUT, ..case };
        let runs = self.engine.run_one(&case, &built, Executor::Gpu, false)?.runs;
        compare(samples, first, runs).or_else(|failure| {
            let half = |range: std::ops::Range<usize>| {
                self.on_gpu(&samples[range.clone()], first + range.start)
            };
            halve(samples.len(), failure, self.blame, half)
        })
    }

    pub fn on_executor(&self, samples: &[Sample]) -> Vec<Seen> {
        let each = |(number, sample)| {
            let (case, built) = self.bind(sample, number);
            compare(sample, number, built.evaluate(&case).runs)
                .map_or_else(Seen::of_failure, |mut seen| seen.remove(0))
        };
        samples.chunks(1).enumerate().map(each).collect()
    }
}

/// A program is wrong if it is in any of the runs.
fn compare(samples: &[Sample], first: usize, outcomes: Vec<Outcome>) -> Result<Vec<Seen>, Failure> {
    let runs: Vec<_> = outcomes.into_iter().collect::<Result<_, _>>()?;
    let each = |(sample, number): (&Sample, usize)| {
        let mut outputs = runs.iter().map(|outputs| &outputs[&numbered(OUTPUT, number)]);
        outputs.find_map(|output| mismatch(sample, output)).map_or(Seen::Right, Seen::Wrong)
    };
    Ok(samples.iter().zip(first..).map(each).collect())
}

pub fn mismatch(sample: &Sample, output: &Output) -> Option<Symptom> {
    let Value::Array(array) = &*output.value else { unreachable!("the output is a buffer") };
    let is_wrong = |(place, (got, wanted)): &(usize, (u64, &u32))| {
        *got != u64::from(**wanted) && !output.is_inexact(*place)
    };
    let (place, (got, wanted)) = array.iter().zip(&sample.answer).enumerate().find(is_wrong)?;
    let message = format!("{OUTPUT}[{place}] = {got:#x}, expected {wanted:#x}");
    Some(Symptom { failure: Failure::new(Verdict::Mismatch, message), place: Some(place) })
}
