//! Typed buffers and text, and how far apart two of them are. Everything here is pure.

mod array;
mod difference;
pub mod inputs;
mod npy;
mod numbers;
pub mod reference;
mod sampling;
mod scalar;
mod scale;
mod sizes;
mod skeleton;
mod spread;
mod tally;
mod text;
mod tolerance;

use serde::{Deserialize, Serialize};

pub use array::{Array, Outline};
pub use difference::{Allowance, Difference, Element, Grade, Place};
pub use sampling::Sampling;
pub use scalar::ScalarType;
pub use skeleton::Skeleton;
pub use spread::Spread;
pub use tolerance::{FloatMode, Tolerance, Tolerances, Ulps};

use crate::digest::Digest;
use crate::text::replaced;

/// One output of a run: a buffer, printed text or a file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Value {
    Array(Array),
    Text(String),
}

impl Value {
    /// What a program wrote: text if it is UTF-8, else bytes.
    pub fn from_bytes(bytes: Vec<u8>) -> Value {
        match String::from_utf8(bytes) {
            Ok(text) => Value::Text(text),
            Err(error) => Value::Array(Array::from_bytes(ScalarType::U8, error.into_bytes())),
        }
    }

    /// The number of elements or lines.
    pub fn len(&self) -> usize {
        match self {
            Value::Array(array) => array.len(),
            Value::Text(text) => text::count_lines(text),
        }
    }

    /// Equal for equal values, with every NaN alike.
    pub fn digest(&self) -> Digest {
        match self {
            Value::Array(array) => array.digest(),
            Value::Text(text) => Digest::of_bytes(replaced(text, "-nan", "nan").as_bytes()),
        }
    }

    /// Equal for values that have their NaNs and infinities in the same places.
    pub fn non_finite_digest(&self) -> Digest {
        match self {
            Value::Array(array) => array.non_finite_digest(),
            Value::Text(text) => non_finite_digest(text::odd_numbers(text)),
        }
    }

    /// For text. An array is either all floats or all integers.
    pub fn skeleton(&self) -> Option<Skeleton> {
        match self {
            Value::Array(_) => None,
            Value::Text(text) => Some(Skeleton::of(text)),
        }
    }

    /// Every `step`th element or line, from the first.
    pub fn sample(&self, step: usize) -> Value {
        match self {
            Value::Array(array) => {
                let samples = (0..array.len()).step_by(step).map(|index| array.get(index));
                Value::Array(Array::from_bits(array.ty(), samples))
            }
            Value::Text(text) => Value::Text(text::lines(text).step_by(step).collect()),
        }
    }

    /// Whether any tolerance could apply to it.
    pub fn may_hold_floats(&self) -> bool {
        !matches!(self, Value::Array(array) if !array.ty().is_float())
    }

    /// Whether it is of a float type, or is text with a number that is not an integer.
    pub fn holds_floats(&self) -> bool {
        match self {
            Value::Array(array) => array.ty().is_float(),
            Value::Text(text) => text::has_floats(text),
        }
    }

    /// How this value differs from `reference`, if it does.
    pub fn compare(&self, reference: &Value, allowance: &Allowance) -> Option<Difference> {
        match (self, reference) {
            (Value::Array(got), Value::Array(want))
                if got.ty() == want.ty() && got.len() == want.len() =>
            {
                tally::of_arrays(got, want, allowance)
            }
            (Value::Text(got), Value::Text(want)) => text::difference(got, want, allowance),
            _ => Some(Difference::of_whole(self.shape(), reference.shape())),
        }
    }

    /// Its type and size, in words.
    pub fn shape(&self) -> String {
        self.shape_with(self.len())
    }

    /// The shape of a value of its type with `len` elements or lines.
    pub fn shape_with(&self, len: usize) -> String {
        match self {
            Value::Array(array) => format!("{len} {} values", array.ty()),
            Value::Text(_) => format!("{len} lines of text"),
        }
    }
}

/// Of those numbers that are not finite, each with its element or line. Snapshots store this.
fn non_finite_digest(numbers: impl Iterator<Item = (usize, f64)>) -> Digest {
    let odd = numbers.filter(|(_, x)| !x.is_finite());
    Digest::of_parts(odd.map(|(index, x)| format!("{index} {x}\n")))
}

#[cfg(test)]
mod tests;
