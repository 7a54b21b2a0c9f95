//! How far repeated runs of the same code lie apart, number by number.

use super::sampling::stride;
use super::{Sampling, Value, text};

/// Two runs differ by more than the range of a few others now and then, but not by this many times it.
const MARGIN: f64 = 4.0;
/// A few repeats can agree on one number by luck, so its neighbours in the column count too.
const NEIGHBOURS: usize = 4;
/// Luck does not make a range this many times too small.
const LUCK: f64 = 100.0;

/// For each element or line, the range of each of its numbers.
#[derive(Debug)]
pub struct Spread {
    /// Where each row begins in `ranges`, and then their end.
    starts: Vec<usize>,
    ranges: Vec<f64>,
    /// The largest magnitude of each number.
    sizes: Vec<f64>,
    /// Rows are neighbours only if this is equal: lines of text of different kinds are not.
    kinds: Vec<u64>,
    /// Whether the runs are text whose integers vary.
    pub moves_integers: bool,
}

impl Spread {
    /// None unless the runs are alike but for their numbers, and those are not bytes.
    pub fn of(runs: &[&Value]) -> Option<Spread> {
        let (first, others) = runs.split_first()?;
        let (kinds, starts, mut least) = table(first)?;
        let mut most = least.clone();
        for run in others {
            let (other_kinds, other_starts, numbers) = table(run)?;
            if other_kinds != kinds || other_starts != starts {
                return None;
            }
            for ((least, most), number) in least.iter_mut().zip(&mut most).zip(numbers) {
                (*least, *most) = (least.min(number), most.max(number));
            }
        }
        let finite = |range: f64| if range.is_finite() { range } else { 0.0 };
        let skeleton = first.skeleton();
        Some(Spread {
            moves_integers: others.iter().any(|run| run.skeleton() != skeleton),
            starts,
            kinds,
            sizes: least
                .iter()
                .zip(&most)
                .map(|(least, most)| finite(least.abs().max(most.abs())))
                .collect(),
            ranges: least.iter().zip(most).map(|(least, most)| finite(most - least)).collect(),
        })
    }

    /// The most that the number in `column` of `row` may differ by noise alone.
    pub fn limit(&self, row: usize, column: usize) -> f64 {
        let place =
            |row: usize| Some(self.starts[row] + column).filter(|at| *at < self.starts[row + 1]);
        let Some(own) = (row < self.kinds.len()).then(|| place(row)).flatten() else { return 0.0 };
        let near = row.saturating_sub(NEIGHBOURS)..(row + NEIGHBOURS + 1).min(self.kinds.len());
        let alike = near.filter(|&other| self.kinds[row] == self.kinds[other]).filter_map(place);
        // A neighbour can be another quantity altogether, so a large one lends only in proportion.
        let lent = alike.filter(|&other| self.ranges[other] > 0.0).map(|other| {
            let in_proportion = self.ranges[other] * self.sizes[own] / self.sizes[other];
            self.ranges[other].min(in_proportion.max(LUCK * self.ranges[own]))
        });
        MARGIN * lent.fold(0.0, f64::max)
    }

    /// The same for a row and column of samples.
    pub fn limit_of_sample(&self, sampling: Sampling, row: usize, column: usize) -> f64 {
        let row = row * sampling.step;
        let ends = self.starts.get(row..row + 2).filter(|_| sampling.is_thinned);
        self.limit(row, column * ends.map_or(1, |ends| stride(ends[1] - ends[0])))
    }

    pub fn largest(&self) -> f64 {
        self.ranges.iter().copied().fold(0.0, f64::max)
    }
}

/// Each row's kind, where each row begins, and all the numbers.
fn table(value: &Value) -> Option<(Vec<u64>, Vec<usize>, Vec<f64>)> {
    let (mut kinds, mut starts, mut numbers) = (Vec::new(), vec![0], Vec::new());
    match value {
        Value::Array(array) if array.ty().size() == 1 => return None,
        Value::Array(array) => {
            numbers.extend(array.iter().map(|bits| array.ty().to_f64(bits)));
            (kinds, starts) = (vec![0; numbers.len()], (0..=numbers.len()).collect());
        }
        Value::Text(lines) => {
            for (kind, row) in text::rows(lines) {
                numbers.extend(row);
                kinds.push(kind);
                starts.push(numbers.len());
            }
        }
    }
    Some((kinds, starts, numbers))
}
