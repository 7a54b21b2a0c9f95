//! What is kept of a build's graded results as they go by. Pure.

use std::cmp::Reverse;

use strum::VariantArray;

use super::catalogue::Input;
use super::grade::{BUCKETS, Oddity, Trial};
use super::ranges::{self, COLUMNS};
use crate::value::ScalarType;

/// How many results there are of each kind.
#[derive(Debug, Default, PartialEq)]
pub struct Counts {
    pub histogram: [u64; BUCKETS.len()],
    pub oddities: [u64; Oddity::VARIANTS.len()],
    pub past: u64,
}

impl Counts {
    pub fn add(&mut self, trial: &Trial) {
        match trial.oddity {
            Some(oddity) => self.oddities[oddity as usize] += 1,
            None => self.histogram[trial.bucket()] += 1,
        }
        self.past += u64::from(trial.is_past());
    }

    pub fn total(&self) -> u64 {
        self.histogram.iter().chain(&self.oddities).sum()
    }
}

/// The worst few results by their error, by their steps, and by their share of the bound.
pub struct Worst {
    /// The bits of a value but for its sign, and those of infinity.
    size: u64,
    infinity: u64,
    count: usize,
    /// Each has the worst first.
    lists: [Vec<(Rank, Trial)>; 3],
}

/// Less for a worse result. Ties go to ordinary answers, then by a scramble of the input's size, so
/// that they are spread over the inputs, and then to the positive one.
type Rank = (Reverse<u64>, bool, u64, Input);

impl Worst {
    pub fn new(ty: ScalarType, count: usize) -> Worst {
        let (size, infinity) = (!ty.sign_bit(), ty.encode_float(f64::INFINITY));
        Worst { size, infinity, count, lists: Default::default() }
    }

    pub fn of(ty: ScalarType, count: usize, trials: &[Trial]) -> Worst {
        let mut worst = Worst::new(ty, count);
        trials.iter().for_each(|trial| worst.add(trial));
        worst
    }

    pub fn add(&mut self, trial: &Trial) {
        let mix = |state: u64, bits: &u64| {
            ((state >> 29 ^ bits & self.size) | 1).wrapping_mul(0x9e37_79b9_7f4a_7c15)
        };
        let is_ordinary = (1..self.infinity).contains(&(trial.expected & self.size));
        let scramble = trial.input.iter().fold(0, mix);
        let figures = [
            (trial.oddity.is_none(), trial.error),
            (trial.oddity.is_none(), trial.steps as f64),
            (trial.is_past() && !trial.is_inexact, trial.share),
        ];
        for (list, (counts, figure)) in self.lists.iter_mut().zip(figures) {
            // No figure is negative, so their bits are in order.
            let badness = u64::from(counts) << 63 | figure.abs().to_bits();
            let rank = (Reverse(badness), !is_ordinary, scramble, trial.input);
            if list.get(self.count - 1).is_none_or(|last| rank < last.0) {
                list.insert(list.partition_point(|other| other.0 <= rank), (rank, *trial));
                list.truncate(self.count);
            }
        }
    }

    /// Each order's in turn.
    pub fn all(&self) -> impl Iterator<Item = &Trial> {
        self.lists.iter().flatten().map(|(_, trial)| trial)
    }

    pub fn firsts(&self) -> [Option<&Trial>; 3] {
        self.lists.each_ref().map(|list| list.first().map(|(_, trial)| trial))
    }
}

/// The first result with each oddity, and the greatest error in each column of the plot.
pub struct Tally {
    ty: ScalarType,
    pub examples: [Option<Trial>; Oddity::VARIANTS.len()],
    heights: [Option<f64>; 2 * COLUMNS],
    /// The sign and exponent of the last input that was drawn, and its column.
    last: (u64, usize),
    pub total: u64,
}

impl Tally {
    pub fn new(ty: ScalarType) -> Tally {
        Tally {
            ty,
            examples: Default::default(),
            heights: [None; _],
            last: (u64::MAX, 0),
            total: 0,
        }
    }

    pub fn add(&mut self, trial: &Trial) {
        self.total += 1;
        match trial.oddity {
            Some(oddity) => _ = self.examples[oddity as usize].get_or_insert(*trial),
            None => self.draw(trial),
        }
    }

    fn draw(&mut self, trial: &Trial) {
        if trial.oddity.is_none() && !self.ty.is_nan(trial.expected) {
            // Most inputs come in order.
            let band = trial.input[0] >> self.ty.fraction_bits();
            if band != self.last.0 {
                self.last = (band, ranges::column(self.ty, trial.input[0]));
            }
            let height = &mut self.heights[self.last.1];
            *height = Some(height.unwrap_or(0.0).max(trial.error));
        }
    }

    /// No point is above the worst of the `confirmed` errors.
    pub fn curve(mut self, confirmed: &[Trial]) -> Vec<Option<f32>> {
        confirmed.iter().for_each(|trial| self.draw(trial));
        let most = confirmed.iter().map(|trial| trial.error).fold(0.0, f64::max);
        let capped = |height: f64| height.min(most).min(f32::MAX.into()) as f32;
        self.heights.iter().map(|height| height.map(capped)).collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(64))]

        #[test]
        fn the_worst_are_kept_in_whatever_order_they_come(
            errors in proptest::collection::vec(0..6u64, 3..40),
        ) {
            let trial = |(input, steps): (u64, &u64)| Trial {
                input: [input; 2],
                result: 0,
                is_inexact: false,
                expected: 1,
                oddity: None,
                error: *steps as f64,
                steps: *steps,
                measured: 0.0,
                share: 0.0,
            };
            let mut trials: Vec<Trial> = (0..).zip(&errors).map(trial).collect();
            let kept = |trials: &[Trial]| {
                let worst = Worst::of(ScalarType::F32, 3, trials);
                Vec::from_iter(worst.all().map(|it| (it.steps, it.input)))
            };
            let forwards = kept(&trials);
            trials.reverse();
            prop_assert_eq!(&kept(&trials), &forwards);
            trials.sort_by_key(|it| Reverse(it.steps));
            prop_assert!(forwards.iter().zip(&trials[..3]).all(|(a, b)| a.0 == b.steps));
        }
    }
}
