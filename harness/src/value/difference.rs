//! How a value differs from its reference, and what a comparison lets pass.

use serde::{Deserialize, Serialize};

use super::tally::Tally;
use super::{Sampling, Spread, Tolerance, Ulps};

/// What a comparison lets pass.
#[derive(Clone, Copy)]
pub struct Allowance<'a> {
    /// `None` stands for the default tolerance.
    pub tolerance: Option<Tolerance>,
    /// Whether the element or line at an index was evaluated in a way that hardware need not match.
    pub inexact: &'a (dyn Fn(usize) -> bool + Sync),
    /// Integers and words may differ freely.
    pub only_floats: bool,
    /// What noise alone can do, and which of its numbers the value has.
    pub spread: Option<(&'a Spread, Sampling)>,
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
