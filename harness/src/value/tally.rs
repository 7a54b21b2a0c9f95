//! Measures and grades differing elements, and sums them up.

use std::ops::Range;

use super::array::BLOCK;
use super::tolerance::{Pair, Scale};
use super::{Allowance, Array, Difference, Element, Grade, Place, ScalarType, Ulps};
use crate::spans;

pub(super) fn of_arrays(got: &Array, want: &Array, allowance: &Allowance) -> Option<Difference> {
    let ty = got.ty();
    in_spans(got.len(), BLOCK, allowance, |tally, span| {
        if got.bytes_of(span.clone()) == want.bytes_of(span.clone()) {
            return;
        }
        let pairs = got.within(span.clone()).zip(want.within(span.clone()));
        for (index, (ours, theirs)) in span.zip(pairs).filter(|(_, (a, b))| a != b) {
            let element = || Element {
                place: Place::Index(index),
                got: ty.show(ours),
                want: ty.show(theirs),
            };
            if ty.is_float() {
                tally.float((index, 0), [ty; 2], (ours, theirs), || want.scale(), element);
            } else {
                tally.integer((index, 0), (ty.to_f64(ours) - ty.to_f64(theirs)).abs(), element);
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

fn join(earlier: Difference, later: Difference) -> Difference {
    let most = |a: Option<f64>, b| a.into_iter().chain(b).reduce(f64::max);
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
        self.allowance.spread.is_some_and(|(spread, step)| {
            error > 0.0 && error <= spread.limit(index * step, column)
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

    fn grow(&mut self, index: usize, error: f64) {
        let growth = &mut self.sum.as_mut().expect("an element was added").growth;
        let part = &mut growth[index * 5 / self.total];
        *part = part.max(error.min(f64::MAX));
    }

    /// Adds a pair of floats of type `ty`, if they differ. The default tolerance is that of `usual`.
    pub fn float(
        &mut self,
        at @ (index, _): (usize, usize),
        [ty, usual]: [ScalarType; 2],
        (got_bits, want_bits): (u64, u64),
        scale: impl Fn() -> Scale,
        element: impl FnOnce() -> Element,
    ) {
        let (got, want) = (ty.to_f64(got_bits), ty.to_f64(want_bits));
        if got_bits == want_bits || (got.is_nan() && want.is_nan()) {
            return;
        }
        let steps = Ulps::between(ty, got_bits, want_bits);
        let is_within = |stated| Pair { got, want, steps }.is_within(stated, usual, &scale);
        let grade = if is_within(self.allowance.tolerance) || self.is_noise(at, (got - want).abs())
        {
            Grade::Tolerated
        } else if (self.allowance.inexact)(index) && is_within(None) {
            Grade::Doubtful
        } else {
            Grade::Wrong
        };
        let sum = self.add(index, grade, element);
        if !(got.is_finite() && want.is_finite()) {
            sum.non_finite += 1;
            return;
        }
        let raise = |most: &mut Option<f64>, size: f64| {
            *most = Some(size.min(f64::MAX).max(most.unwrap_or(0.0)))
        };
        sum.max_ulp = sum.max_ulp.max(Some(steps));
        raise(&mut sum.max_absolute, (got - want).abs());
        if want != 0.0 {
            raise(&mut sum.max_relative, ((got - want) / want).abs());
        }
        self.grow(index, (got - want).abs());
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
