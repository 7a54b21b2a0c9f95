//! The result of `math`, as `--json` writes it and every reporter reads it.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::grade::{BUCKETS, Oddity};
use super::ranges::Digests;
use crate::error::{Context, Result};
use crate::execute::{Driver, Executor};
use crate::exit::Exit;
use crate::suite::{Arch, Release, Verdict};
use crate::value::{FloatMode, ScalarType};

pub(super) const FORMAT: u32 = 1;

#[derive(Debug, Serialize, Deserialize)]
pub struct Document {
    pub format: u32,
    /// The version that wrote it.
    pub warpdiff: String,
    /// How long the run took.
    pub seconds: f64,
    /// How much of that the GPU spent on sweeps of every f32.
    pub sweep_seconds: f64,
    pub gpu: Option<Driver>,
    /// By function, then architecture, profile and release.
    pub functions: Vec<Entry>,
    /// Builds that gave the same results share one.
    pub measurements: Vec<Measurement>,
}

/// One build of one function.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Entry {
    pub function: String,
    pub precision: ScalarType,
    pub toolchain: Release,
    pub profile: String,
    pub float_mode: FloatMode,
    pub arch: Arch,
    pub executor: Executor,
    pub verdict: Verdict,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// From the exact value.
    pub max_error_ulp: Option<f64>,
    pub worst_input: Option<String>,
    /// Whether every input was tried. Otherwise the error is only the worst that was found.
    pub exhaustive: bool,
    /// Whether a snapshot holds these very results.
    pub recorded: bool,
    /// An index into the document's measurements.
    pub measurement: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub change: Option<Change>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Measurement {
    /// Whose results it is of: the GPU's architecture, or `ptx`.
    pub site: String,
    pub exhaustive: bool,
    /// The least and greatest input, if they were limited.
    pub range: Option<[String; 2]>,
    /// How many inputs the counts and digests cover.
    pub inputs: u64,
    /// Equal for measurements of the same inputs.
    pub inputs_id: String,
    /// How many results the CPU's reference graded.
    pub confirmed: u64,
    /// The largest error from the exact value; none if no result was a number.
    pub worst: Option<Point>,
    /// The largest error as NVIDIA counts it.
    pub most_steps: Option<Point>,
    /// Results by their steps, in [`BUCKETS`].
    pub histogram: [u64; BUCKETS.len()],
    pub oddities: Vec<Odd>,
    pub specials: Vec<Point>,
    pub bound: Option<Bound>,
    /// The largest error in each column of inputs, from the most negative.
    pub curve: Vec<Option<f32>>,
    pub digests: Digests,
    /// Why the GPU's filter cannot be trusted, if the CPU contradicts it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub doubt: Option<String>,
    pub sweep_seconds: f64,
}

/// One call. The numbers are hexadecimal floats.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Point {
    pub input: String,
    pub result: String,
    /// The correctly rounded result.
    pub expected: String,
    /// None for an oddity.
    pub error_ulp: Option<f64>,
    pub steps: Option<u64>,
}

/// The results that are wrong in one way that has no size.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Odd {
    pub kind: Oddity,
    pub count: u64,
    pub example: Point,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Bound {
    pub text: String,
    /// How many results are past it.
    pub past: u64,
    /// The result that is furthest past it, or else nearest to it.
    pub furthest: Option<Point>,
    /// That result's error in the terms of the bound, or what is odd about it.
    pub measured: String,
    /// Whether a GPU may give another result there than the PTX executor did.
    pub is_inexact: bool,
}

/// How a build's results differ from those of an earlier release, or from its snapshot.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Change {
    pub from: Release,
    /// The ranges of inputs whose digests differ.
    pub ranges: Vec<String>,
    pub before: Accuracy,
    pub after: Accuracy,
    pub accuracy: Trend,
    /// None if only a snapshot of the earlier results was at hand.
    pub compared: Option<Comparison>,
}

/// Two builds' results, input by input.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Comparison {
    pub changed: u64,
    pub better: u64,
    pub worse: u64,
    /// Calls before and after, those that moved most first.
    pub examples: Vec<[Point; 2]>,
    /// Whether a GPU may give other results than the PTX executor did at every changed input.
    pub is_inexact: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Accuracy {
    pub max_error_ulp: f64,
    pub steps: u64,
    /// How many results are not correctly rounded.
    pub wrong: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Trend {
    Rose,
    Fell,
    Same,
    Mixed,
}

impl Measurement {
    pub fn accuracy(&self) -> Accuracy {
        Accuracy {
            max_error_ulp: self.worst.as_ref().and_then(|worst| worst.error_ulp).unwrap_or(0.0),
            steps: self.most_steps.as_ref().and_then(|worst| worst.steps).unwrap_or(0),
            wrong: self.inputs.saturating_sub(self.histogram[0]),
        }
    }

    /// What a snapshot calls these results of `function`. Those of a range never replace the whole's.
    pub(super) fn label(&self, function: &str) -> String {
        let range = self.range.iter().map(|[low, high]| format!(" {low}..{high}"));
        function.to_owned() + &range.collect::<String>()
    }

    pub fn past(&self) -> u64 {
        self.bound.as_ref().map_or(0, |bound| bound.past)
    }
}

impl Document {
    pub fn read(path: &Path) -> Result<Document> {
        let document: Document =
            serde_json::from_str(&crate::files::read_text(path)?).bad_input(path)?;
        let indices = document.functions.iter().filter_map(|entry| entry.measurement);
        match indices.max() {
            _ if document.format != FORMAT => Err("a later warpdiff wrote this result"),
            Some(last) if last >= document.measurements.len() => Err("a measurement is missing"),
            _ => Ok(document),
        }
        .bad_input(path)
    }

    pub fn measurement(&self, entry: &Entry) -> Option<&Measurement> {
        self.measurements.get(entry.measurement?)
    }

    pub fn exit_status(&self) -> Exit {
        let any = |test: fn(Verdict) -> bool| self.functions.iter().any(|it| test(it.verdict));
        Exit::of(any(Verdict::is_failing), any(Verdict::is_judged))
    }
}
