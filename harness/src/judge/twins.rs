//! Most cells of a case give the very same outputs, which are then compared only once.

use std::sync::Arc;

use super::{Evidence, Finding, Record};
use crate::execute::Outputs;
use crate::memo::Memo;
use crate::value::FloatMode;

/// What a cell's outputs are held to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Standard {
    Expect,
    Cell { index: usize, only_floats: bool },
}

pub(super) struct Twins {
    /// For each cell, the first that has its outputs.
    first: Vec<usize>,
    findings: Memo<(usize, FloatMode, Standard), Vec<Finding>>,
    records: Memo<usize, Arc<Record>>,
}

pub(super) fn are_same(ours: &Outputs, theirs: &Outputs) -> bool {
    ours.keys().eq(theirs.keys())
        && (ours.values().zip(theirs.values()))
            .all(|(a, b)| Arc::ptr_eq(&a.value, &b.value) && a.inexact == b.inexact)
}

impl Twins {
    pub fn of(cells: &[Evidence]) -> Twins {
        let first = |(index, cell): (usize, &Evidence)| {
            let is_twin = |other: &Evidence| {
                cell.outputs().zip(other.outputs()).is_some_and(|(a, b)| are_same(a, b))
            };
            cells[..index].iter().position(is_twin).unwrap_or(index)
        };
        let first = cells.iter().enumerate().map(first).collect();
        Twins { first, findings: Memo::default(), records: Memo::default() }
    }

    /// What `compare` finds of the cell at `index`, whose tolerances follow from `mode`.
    pub fn findings(
        &self,
        index: usize,
        mode: FloatMode,
        mut standard: Standard,
        compare: impl FnOnce() -> Vec<Finding>,
    ) -> Vec<Finding> {
        if let Standard::Cell { index, .. } = &mut standard {
            *index = self.first[*index];
        }
        self.findings.get((self.first[index], mode, standard), compare)
    }

    pub fn record(&self, index: usize, make: impl FnOnce() -> Record) -> Arc<Record> {
        self.records.get(self.first[index], || Arc::new(make()))
    }
}
