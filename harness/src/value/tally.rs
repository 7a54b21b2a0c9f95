//! Measures and grades differing elements, and sums them up.

use std::cell::Cell;
use std::ops::Range;

use super::array::BLOCK;
use super::scale::Scale;
use super::sizes::{self, Pair, Sizes};
use super::{Allowance, Array, Difference, Element, Grade, Place, ScalarType, Tolerance};
use crate::spans;

/// Elements that are measured together, and looked at one by one only if that may change the grade.
pub(super) const PIECE: usize = 1 << 12;

pub(super) fn of_arrays(got: &Array, want: &Array, allowance: &Allowance) -> Option<Difference> {
    let ty = got.ty();
    in_spans(got.len(), BLOCK, allowance, |tally, span| {
        let is_scaled = Cell::new(false);
        let measure = |scale| {
            is_scaled.set(true);
            want.scale(scale)
        };
        for piece in span.clone().step_by(PIECE).map(|start| start..span.end.min(start + PIECE)) {
            let bytes = [got, want].map(|array| array.bytes_of(piece.clone()));
            let limits = match allowance.tolerance {
                stated if is_scaled.get() => Tolerance::scaled(stated, ty, measure),
                stated => stated.unwrap_or(Tolerance::relative_for(ty)),
            };
            if bytes[0] != bytes[1] && !tally.whole(piece.clone(), ty, bytes, limits) {
                tally.elements(piece, [got, want], measure);
            }
        }
    })
}

/// Has `count` tally each span of `total` elements or lines, none shorter than `least`, and adds them up.
pub(super) fn in_spans(
    total: usize,
    least: usize,
    allowance: &Allowance,
    count: impl Fn(&mut Tally, Range<usize>) + Sync,
) -> Option<Difference> {
    let sums = spans::map(spans::of(total, least), |span| {
        let mut tally = Tally::new(total, allowance);
        count(&mut tally, span);
        tally.finish()
    });
    sums.into_iter().flatten().reduce(join)
}

fn most(a: Option<f64>, b: Option<f64>) -> Option<f64> {
    a.into_iter().chain(b).reduce(f64::max)
}

fn join(earlier: Difference, later: Difference) -> Difference {
    Difference {
        count: earlier.count + later.count,
        discrete: earlier.discrete || later.discrete,
        non_finite: earlier.non_finite + later.non_finite,
        max_ulp: earlier.max_ulp.max(later.max_ulp),
        max_relative: most(earlier.max_relative, later.max_relative),
        max_absolute: most(earlier.max_absolute, later.max_absolute),
        growth: std::array::from_fn(|part| earlier.growth[part].max(later.growth[part])),
        ..if later.grade > earlier.grade { later } else { earlier }
    }
}

/// Sums up differing elements, which arrive in order of index.
pub(super) struct Tally<'a> {
    allowance: &'a Allowance<'a>,
    total: usize,
    last_index: Option<usize>,
    sum: Option<Difference>,
}

impl<'a> Tally<'a> {
    pub fn new(total: usize, allowance: &'a Allowance<'a>) -> Tally<'a> {
        Tally { allowance, total, last_index: None, sum: None }
    }

    /// Adds a difference that no tolerance covers.
    pub fn discrete(&mut self, index: usize, element: impl FnOnce() -> Element) {
        let grade = match (self.allowance.inexact)(index) {
            _ if self.allowance.only_floats => Grade::Tolerated,
            true => Grade::Doubtful,
            false => Grade::Wrong,
        };
        self.add(index, grade, element).discrete |= grade == Grade::Wrong;
    }

    /// Whether noise that was measured accounts for an error in a row and column.
    fn is_noise(&self, (index, column): (usize, usize), error: f64) -> bool {
        self.allowance.spread.is_some_and(|(spread, sampling)| {
            error > 0.0 && error <= spread.limit_of_sample(sampling, index, column)
        })
    }

    /// Adds a pair of integers that differ by `error`.
    pub fn integer(&mut self, at: (usize, usize), error: f64, element: impl FnOnce() -> Element) {
        if self.is_noise(at, error) {
            self.add(at.0, Grade::Tolerated, element);
        } else {
            self.discrete(at.0, element);
        }
        self.grow(at.0, error);
    }

    /// Which fifth of the output `index` is in.
    fn part(&self, index: usize) -> usize {
        index * 5 / self.total
    }

    fn grow(&mut self, index: usize, error: f64) {
        let part = self.part(index);
        let largest = &mut self.sum.as_mut().expect("an element was added").growth[part];
        *largest = largest.max(error.min(f64::MAX));
    }

    /// Adds a pair of floats, if they differ. The default tolerance is that of `usual`.
    pub fn float(
        &mut self,
        at @ (index, _): (usize, usize),
        pair: Pair,
        usual: ScalarType,
        measure: impl Fn(Scale) -> f64,
        element: impl FnOnce() -> Element,
    ) {
        if !pair.differs {
            return;
        }
        // A scale takes a pass over the whole reference, so it is asked for last.
        let is_within = |stated: Option<Tolerance>| {
            pair.is_within(&stated.unwrap_or(Tolerance::relative_for(usual)))
                || (pair.is_finite() && pair.is_within(&Tolerance::scaled(stated, usual, &measure)))
        };
        let grade = if is_within(self.allowance.tolerance) || self.is_noise(at, pair.error()) {
            Grade::Tolerated
        } else if (self.allowance.inexact)(index) && is_within(None) {
            Grade::Doubtful
        } else {
            Grade::Wrong
        };
        self.add(index, grade, element);
        self.measure(index, Sizes::of(pair));
    }

    /// Takes in the sizes of floats that have been added.
    fn measure(&mut self, index: usize, sizes: Sizes) {
        let sum = self.sum.as_mut().expect("an element was added");
        sum.non_finite += sizes.non_finite;
        let Some(error) = sizes.absolute.get() else { return };
        sum.max_ulp = sum.max_ulp.max(Some(sizes.steps));
        sum.max_absolute = most(sum.max_absolute, Some(error));
        sum.max_relative = most(sum.max_relative, sizes.relative.get());
        self.grow(index, error);
    }

    /// Adds a piece of two arrays, one element at a time.
    pub fn elements(
        &mut self,
        piece: Range<usize>,
        [got, want]: [&Array; 2],
        measure: impl Fn(Scale) -> f64,
    ) {
        let (ty, pairs) = (got.ty(), got.within(piece.clone()).zip(want.within(piece.clone())));
        for (index, (ours, theirs)) in piece.zip(pairs).filter(|(_, (a, b))| a != b) {
            let element = || Element {
                place: Place::Index(index),
                got: ty.show(ours),
                want: ty.show(theirs),
            };
            let pair = Pair::of(ty, ours, theirs);
            if ty.is_float() {
                self.float((index, 0), pair, ty, &measure, element);
            } else {
                self.integer((index, 0), pair.error(), element);
            }
        }
    }

    /// Adds a piece of two arrays at once, or else says that it may hold a grade worse than any so far.
    /// The tolerance admits at least what `limits` do.
    fn whole(
        &mut self,
        piece: Range<usize>,
        ty: ScalarType,
        bytes: [&[u8]; 2],
        limits: Tolerance,
    ) -> bool {
        let is_in_one_part = self.part(piece.start) == self.part(piece.end - 1);
        let Some(sum) = self.sum.as_mut().filter(|_| is_in_one_part) else { return false };
        let is_settled =
            sum.grade == Grade::Wrong || (!ty.is_float() && self.allowance.only_floats);
        let (sizes, is_within) = sizes::of_block(ty, bytes, limits);
        if !(is_settled || (is_within && ty.is_float())) {
            return false;
        }
        sum.count += sizes.count;
        if ty.is_float() {
            self.measure(piece.start, sizes);
        } else {
            self.grow(piece.start, sizes.absolute.get().unwrap_or(0.0));
        }
        true
    }

    fn add(
        &mut self,
        index: usize,
        grade: Grade,
        element: impl FnOnce() -> Element,
    ) -> &mut Difference {
        match &mut self.sum {
            Some(sum) if grade > sum.grade => {
                (sum.grade, sum.first, sum.first_is_inexact) =
                    (grade, element(), (self.allowance.inexact)(index))
            }
            Some(_) => {}
            None => {
                self.sum = Some(Difference {
                    grade,
                    count: 0,
                    total: self.total,
                    sampled: false,
                    discrete: false,
                    non_finite: 0,
                    max_ulp: None,
                    max_relative: None,
                    max_absolute: None,
                    growth: [0.0; 5],
                    first: element(),
                    first_is_inexact: (self.allowance.inexact)(index),
                });
            }
        }
        let sum = self.sum.as_mut().expect("set above");
        sum.count += usize::from(self.last_index.replace(index) != Some(index));
        sum
    }

    pub fn finish(self) -> Option<Difference> {
        self.sum
    }
}
