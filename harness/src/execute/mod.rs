//! Runs what was built, and says what came of it.

mod arena;
mod batch;
mod collect;
mod driver;
mod evaluate;
mod gpu;
mod host;
mod mirror;
mod observe;
mod program;
mod resident;
mod sample;
mod sanitize;
mod transfer;
mod worker;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use batch::Batch;
pub use driver::is_driver_present;
pub use evaluate::{Linked, evaluate, evaluator, stray_pointer};
pub use gpu::Gpu;
pub use host::run_host;
pub use sample::{library_functions, sample_function};
pub use sanitize::{Check, Sanitizer, find_sanitizer};
pub use worker::serve_if_asked;

use crate::build::Failure;
use crate::digest::Digest;
use crate::suite::{Arch, Pattern, Release};
use crate::value::Value;

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Executor {
    /// Runs the machine code.
    Gpu,
    /// Evaluates the PTX on the CPU.
    Ptx,
    /// Only builds.
    None,
}

/// The GPUs of this machine.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Driver {
    /// The newest CUDA release that it knows.
    pub release: Release,
    pub devices: Vec<Device>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Device {
    pub name: String,
    pub arch: Arch,
    /// As `CUDA_VISIBLE_DEVICES` takes it.
    pub uuid: String,
    /// Whether it admits one process at a time.
    pub exclusive: bool,
    /// In a result, how many distinct builds it ran.
    #[serde(default)]
    pub runs: usize,
    /// In a merged result, the release of its own driver, where the drivers differed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub driver: Option<Release>,
}

impl Driver {
    /// The index of the best device for code built for `arch`.
    pub fn device_for(&self, arch: Arch, as_ptx: bool) -> Option<usize> {
        let able =
            (0..self.devices.len()).filter(|&index| arch.runs_on(self.devices[index].arch, as_ptx));
        able.min_by_key(|&index| self.devices[index].arch)
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Output {
    pub value: Arc<Value>,
    pub digest: Digest,
    /// For each element or line, whether hardware may give something else. Empty if none is so.
    pub inexact: Vec<bool>,
}

impl Output {
    pub fn new(value: Value) -> Output {
        Output { digest: value.digest(), value: Arc::new(value), inexact: Vec::new() }
    }

    /// Past its end, a value is as inexact as its last part: hardware might print more lines.
    pub fn is_inexact(&self, index: usize) -> bool {
        self.inexact.get(index).or(self.inexact.last()).is_some_and(|inexact| *inexact)
    }
}

/// Outputs by name: buffers, `stdout`, and files as `./name`.
pub type Outputs = BTreeMap<String, Output>;

/// What one run of a cell gave.
pub type Outcome = Result<Outputs, Failure>;

/// Equal for runs that gave the same.
pub fn digest_of(outputs: &Outputs) -> Digest {
    Digest::of(&outputs.iter().map(|(name, output)| (name, output.digest)).collect::<Vec<_>>())
}

/// Text without what the case ignores.
fn without(patterns: &[Pattern], text: String) -> String {
    patterns.iter().fold(text, |text, pattern| pattern.0.replace_all(&text, "").into_owned())
}

/// Text whose lines came in no fixed order.
fn sorted(text: &str) -> String {
    let mut lines: Vec<&str> = text.lines().collect();
    lines.sort_unstable();
    lines.iter().flat_map(|line| [line, "\n"]).collect()
}
