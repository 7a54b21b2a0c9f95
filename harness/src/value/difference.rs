//! Measures and grades the difference between a value and its reference.

use serde::{Deserialize, Serialize};

use super::tolerance::Scale;
use super::{Array, ScalarType, Spread, Tolerance, Ulps};

/// What a comparison lets pass.
#[derive(Clone, Copy)]
pub struct Allowance<'a> {
    /// `None` stands for the default tolerance.
    pub tolerance: Option<Tolerance>,
    /// Whether the element or line at an index was evaluated in a way that hardware need not match.
    pub inexact: &'a dyn Fn(usize) -> bool,
    /// Integers and words may differ freely.
    pub only_floats: bool,
    /// What noise alone can do, and how many of its rows there are to each of the value's.
    pub spread: Option<(&'a Spread, usize)>,
}

impl Allowance<'_> {
    pub const EXACT: Allowance<'static> = Allowance::of(Some(Tolerance::EXACT));

    pub const fn of(tolerance: Option<Tolerance>) -> Allowance<'static> {
        Allowance { tolerance, inexact: &|_| false, only_floats: false, spread: None }
    }
}

/// How bad a difference is, from least to most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Grade {
    Tolerated,
    /// Past the tolerance, but an inexact evaluation could account for it.
    Doubtful,
    Wrong,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Place {
    /// The values differ in type or size.
    Whole,
    /// The values differ somewhere between the samples that are known of one of them.
    Digest,
    Index(usize),
    /// Counted from 1.
    Line(usize),
    /// A line and one of its numbers, both counted from 1.
    Column(usize, usize),
}

impl Place {
    /// This place in the output `name`, for people.
    pub fn within(self, name: &str) -> String {
        match self {
            Place::Whole => format!("`{name}`"),
            Place::Digest => format!("the digest of `{name}`"),
            Place::Index(index) => format!("{name}[{index}]"),
            Place::Line(line) => format!("{name} line {line}"),
            Place::Column(line, column) => format!("{name} line {line}, column {column}"),
        }
    }
}

/// One differing element or line.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Element {
    pub place: Place,
    pub got: String,
    pub want: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Difference {
    pub grade: Grade,
    /// Elements or lines that differ at all.
    pub count: usize,
    pub total: usize,
    /// Whether `count` and `total` are of samples.
    pub sampled: bool,
    /// Whether anything but floats differs: integers, words or the size.
    pub discrete: bool,
    /// Floats that are NaN or infinite on one side.
    pub non_finite: usize,
    pub max_ulp: Option<Ulps>,
    pub max_relative: Option<f64>,
    pub max_absolute: Option<f64>,
    /// The largest absolute difference in each fifth of the output, from its start.
    pub growth: [f64; 5],
    /// The first element with the worst grade.
    pub first: Element,
    /// Whether hardware may give another value for that element.
    pub first_is_inexact: bool,
}

impl Difference {
    pub fn of_whole(got: String, want: String) -> Difference {
        let mut tally = Tally::new(1, &Allowance::EXACT);
        tally.discrete(0, || Element { place: Place::Whole, got, want });
        tally.finish().expect("one element was added")
    }

    /// Its largest size in each measure that applies, the most telling first.
    pub fn measures(&self) -> impl Iterator<Item = String> {
        // Steps say little once they run into the millions, as they do across zero.
        let sizes = [
            self.max_ulp.filter(|steps| steps.0 < 1_000_000).map(|steps| steps.to_string()),
            self.max_relative.map(|size| format!("{size:.1e} relative")),
            self.max_absolute.map(|size| format!("{size:.1e} absolute")),
        ];
        sizes.into_iter().flatten()
    }

    /// How much of the output `name` differs and by how much, in words that follow "differs".
    pub fn size(&self, name: &str) -> String {
        let unit = match self.first.place {
            Place::Whole => return format!("in the size of `{name}`"),
            Place::Digest => return format!("between the samples of `{name}`"),
            _ if self.sampled => "samples",
            Place::Index(_) => "elements",
            Place::Line(_) | Place::Column(..) => "lines",
        };
        let mut text = format!("in {} of {} {unit} of `{name}`", self.count, self.total);
        let sizes: Vec<String> = self.measures().take(2).collect();
        if !sizes.is_empty() {
            text += &format!(", by up to {}", sizes.join(", "));
        }
        if self.non_finite > 0 {
            text += &format!(", {} with NaN or infinity", self.non_finite);
        }
        text
    }
}

pub(super) fn of_arrays(got: &Array, want: &Array, allowance: &Allowance) -> Option<Difference> {
    if got == want {
        return None;
    }
    let ty = got.ty();
    let scale = Scale::of(ty, want.iter().map(|bits| ty.to_f64(bits)));
    let mut tally = Tally::new(got.len(), allowance);
    for (index, (got, want)) in got.iter().zip(want.iter()).enumerate() {
        let element =
            || Element { place: Place::Index(index), got: ty.show(got), want: ty.show(want) };
        if ty.is_float() {
            tally.float((index, 0), ty, (got, want), &scale, element);
        } else if got != want {
            tally.integer((index, 0), (ty.to_f64(got) - ty.to_f64(want)).abs(), element);
        }
    }
    tally.finish()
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

    /// Adds a pair of floats, if they differ.
    pub fn float(
        &mut self,
        at @ (index, _): (usize, usize),
        ty: ScalarType,
        (got_bits, want_bits): (u64, u64),
        scale: &Scale,
        element: impl FnOnce() -> Element,
    ) {
        let (got, want) = (ty.to_f64(got_bits), ty.to_f64(want_bits));
        if got_bits == want_bits || (got.is_nan() && want.is_nan()) {
            return;
        }
        let steps = Ulps::between(ty, got_bits, want_bits);
        let tolerance = self.allowance.tolerance.as_ref().unwrap_or(&scale.default);
        let grade = if tolerance.admits(got, want, steps, scale)
            || self.is_noise(at, (got - want).abs())
        {
            Grade::Tolerated
        } else if (self.allowance.inexact)(index) && scale.default.admits(got, want, steps, scale) {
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
