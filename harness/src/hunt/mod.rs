//! Generates programs and looks for miscompiles that no case holds yet.

mod batch;
mod examine;
mod findings;
mod group;
mod program;
mod queue;
mod rig;
mod search;
mod shrink;
mod signature;
mod target;
#[cfg(test)]
mod tests;
mod triage;

use std::path::PathBuf;
use std::time::Duration;

pub use examine::Dossier;
pub use findings::{Findings, Group, Status, Tally, Unsettled};
pub use search::hunt;

use crate::matrix::ExecutorChoice;
use crate::plan::{Axes, Shard};
use crate::suite::{Case, Profile};

/// What to hunt, and for how long.
pub struct Brief {
    pub seed: u64,
    pub shard: Option<Shard>,
    pub time: Duration,
    /// Only the seed's programs below this number are tried.
    pub programs: Option<u64>,
    pub executor: ExecutorChoice,
    /// The releases and architectures to search.
    pub searched: Axes,
    /// Each batch is built under the first of these, and under one of the others.
    pub profiles: Vec<Profile>,
    /// The releases and profiles that a find is tried on, which include those searched.
    pub tried: Axes,
    /// Cases with known bugs.
    pub known: Vec<Case>,
    pub includes_known: bool,
    pub folder: PathBuf,
}

/// The front end's part in a hunt. Any thread may call it.
pub trait Watcher: Sync {
    fn progress(&self, findings: &Findings);
    /// A group has been settled, and its folder written if it gets one.
    fn found(&self, group: &Group);
    /// The bug report for a group's folder.
    fn page(&self, dossier: &Dossier) -> String;
}
