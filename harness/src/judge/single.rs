//! Judges one run outside the matrix.

use super::{Evidence, Judge, Judgement};
use crate::plan::Baseline;
use crate::suite::Case;

/// The verdict that `check` would give `run` with `right` as its baseline, whatever their profiles.
/// With none, an output that has no `expect` makes it inconclusive.
pub fn held_to(case: &Case, right: Option<&Evidence>, run: &Evidence) -> Judgement {
    // The judge finds the baseline by its profile's name, which both runs may have.
    let name = right.map_or(String::new(), |right| right.cell.profile.clone());
    let mut run = run.clone();
    run.cell.profile = format!("not {name}");
    let cells = Vec::from_iter(right.cloned().into_iter().chain([run]));
    let baseline = &Baseline { release: None, profile: Some(name) };
    Judge { case, snapshot: None, baseline, cells: &cells }.judge().pop().expect("there is a run")
}
