//! The pipeline from cases to verdicts. It emits events and one result document, and prints nothing.

mod batches;
mod built;
mod choices;
mod details;
mod document;
mod engine;
mod merge;
mod mutation;
mod pack;
#[cfg(test)]
mod pack_tests;
mod part;
mod pipeline;
mod placement;
mod probe;
mod progress;
mod sensitivity;
#[cfg(test)]
mod status_tests;
mod suspect;
mod tasks;
mod upgrade;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use built::{Built, Setting};
pub use choices::{Choices, ExecutorChoice, Wanted};
pub use details::{Details, Values};
pub use document::{CaseResult, CellResult, Document, Group};
pub use engine::Engine;
pub use pack::{Pack, Probes, check_replaceable, read_pack, write_pack};
pub use part::Part;
pub use probe::run_on_host;
pub use sensitivity::Sensitivity;
pub use suspect::{Pick, Suspect};
pub use upgrade::{Change, Pair, Upgrade};

use crate::build::{Build, Builder, Failure};
use crate::error::Result;
use crate::plan::{self, Axes, Cell, Recipe};
use crate::snapshot::{Snapshot, Store};
use crate::suite::{Case, HOST, STDOUT, Stage, Verdict};
use crate::value::Value;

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

impl Supply {
    fn build(&self, builder: &Builder, case: &Case, cell: &Cell) -> Result<Build> {
        match self {
            Supply::Built(build) => Ok(build.clone()),
            Supply::Recipe(recipe) => builder.build(case, cell, recipe),
        }
    }
}

impl Subject {
    fn plan(
        mut case: Case,
        axes: &Axes,
        store: Option<&Store>,
        builder: &Builder,
    ) -> Result<Subject> {
        let refusal = compute_host_reference(&mut case, axes, builder)?;
        let snapshot = store.map(|store| store.read(&case)).transpose()?;
        let is_recorded = snapshot.as_ref().is_some_and(|snapshot| {
            let has = |name: &String| snapshot.records.0.keys().any(|key| key.profile == *name);
            let mut selected = axes.profiles_for(&case).into_iter();
            // The snapshot's baseline then stands in when values are proposed.
            snapshot.is_of(&case)
                && !case.integers_follow_float_mode
                && !snapshot.records.has_samples()
                && axes.baseline.profile_for(&case).is_none_or(|name| has(&name))
                && selected.all(|profile| has(&profile.name))
        });
        let has_no_values = case.verdict.is_some_and(Verdict::is_failing)
            || case.project().is_some_and(|project| project.exit_only);
        let planned =
            plan::plan(&case, axes, !(is_recorded || has_no_values || case.is_fully_expected()));
        let batches = plan::batches(&planned);
        let supply = |(cell, recipe): plan::Planned| {
            let recipe = recipe.map_err(|why| Failure::new(Verdict::Skipped, why));
            match recipe.and_then(|recipe| refusal.clone().map_or(Ok(recipe), Err)) {
                Ok(recipe) => (cell, Supply::Recipe(recipe)),
                Err(failure) => {
                    (cell, Supply::Built(Build { command: None, product: Err(failure) }))
                }
            }
        };
        let cells = planned.into_iter().map(supply).collect();
        Ok(Subject { case, snapshot, cells, batches })
    }
}

/// Gives the case the answers of its host reference, or says why there are none.
fn compute_host_reference(
    case: &mut Case,
    axes: &Axes,
    builder: &Builder,
) -> Result<Option<Failure>> {
    let kernel = case.kernel().filter(|_| case.reference.as_deref() == Some(HOST));
    let toolchain = axes
        .toolchains
        .iter()
        .flat_map(|slot| &slot.toolchain)
        .rfind(|toolchain| toolchain.host.is_ok());
    let Some((kernel, toolchain)) = kernel.zip(toolchain) else { return Ok(None) };
    let outcome = run_on_host(builder, case, kernel, toolchain)?;
    let outputs = match outcome {
        Ok(outputs) => outputs,
        // No bug of nvcc's can excuse this.
        Err(failure) => return Ok(Some(Failure { stage: Some(Stage::Host), ..failure })),
    };
    for (name, output) in outputs {
        case.add_computed(name, Arc::unwrap_or_clone(output.value));
    }
    // What the host left alone, the device must too.
    let inputs = case.buffers().iter().filter(|buffer| buffer.compare.is_none());
    let untouched: Vec<_> = inputs
        .filter_map(|buffer| {
            Some((buffer.name.clone(), Value::Array(buffer.contents.given()?.clone())))
        })
        .collect();
    for (name, value) in
        untouched.into_iter().chain([(STDOUT.to_owned(), Value::Text(String::new()))])
    {
        case.add_computed(name, value);
    }
    Ok(None)
}
