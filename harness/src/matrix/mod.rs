//! The pipeline from cases to verdicts. It emits events and one result document, and prints nothing.

mod choices;
mod document;
mod engine;
mod pack;
mod progress;

use serde::{Deserialize, Serialize};

pub use choices::{Choices, ExecutorChoice, Wanted};
pub use document::{CaseResult, CellResult, Document};
pub use engine::Engine;
pub use pack::Pack;

use crate::build::{Build, Failure};
use crate::error::Result;
use crate::plan::{self, Axes, Cell, Recipe};
use crate::snapshot::{Snapshot, Store};
use crate::suite::{Case, Verdict};

/// What is happening, for a reporter to show.
#[derive(Debug)]
pub enum Event<'a> {
    /// A toolchain is about to be downloaded.
    Installing(&'a str),
    Note(&'a str),
    Started {
        cells: usize,
    },
    CellDone,
    /// Cases are told in the order in which they were given.
    CaseDone(&'a CaseResult, &'a [CellResult]),
}

pub type Listener<'a> = &'a mut dyn FnMut(Event);

/// A case with its cells, ready to run.
#[derive(Debug, Serialize, Deserialize)]
pub struct Subject {
    pub case: Case,
    /// None outside a suite.
    snapshot: Option<Snapshot>,
    cells: Vec<(Cell, Supply)>,
    /// Indices of cells, with those that share a front-end run together.
    #[serde(skip)]
    batches: Vec<Vec<usize>>,
}

/// Where a cell's code comes from.
#[derive(Debug, Serialize, Deserialize)]
enum Supply {
    Built(Build),
    #[serde(skip)]
    Recipe(Recipe),
}

impl Subject {
    /// `store` holds the case's snapshot, if it is in a suite.
    pub fn plan(case: Case, axes: &Axes, store: Option<&Store>) -> Result<Subject> {
        let snapshot = store.map(|store| store.read(&case)).transpose()?;
        let is_recorded = snapshot.as_ref().is_some_and(|snapshot| {
            let has = |name: &String| snapshot.records.0.keys().any(|key| key.profile == *name);
            let mut selected =
                axes.profiles.iter().filter(|profile| case.runs_under(&profile.name));
            // The snapshot's baseline then stands in when values are proposed.
            snapshot.is_of(&case)
                && !case.integers_follow_float_mode
                && axes.baseline.profile_for(&case).is_none_or(|name| has(&name))
                && selected.all(|profile| has(&profile.name))
        });
        let expects_failure = case.verdict.is_some_and(Verdict::is_failing);
        let planned =
            plan::plan(&case, axes, !(is_recorded || expects_failure || case.is_fully_expected()));
        let batches = plan::batches(&planned);
        let skip = |why| {
            Supply::Built(Build {
                command: None,
                product: Err(Failure::new(Verdict::Skipped, why)),
            })
        };
        let cells = planned
            .into_iter()
            .map(|(cell, recipe)| (cell, recipe.map_or_else(skip, Supply::Recipe)));
        Ok(Subject { case, snapshot, cells: cells.collect(), batches })
    }
}
