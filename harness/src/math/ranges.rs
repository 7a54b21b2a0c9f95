//! Divides inputs by their first argument: coarsely for digests, and finely for plots.

use std::fmt;
use std::str::FromStr;

use serde_with::{DeserializeFromStr, SerializeDisplay};

use super::catalogue::Input;
use crate::value::ScalarType;

/// The least binary exponent of each of a plot's columns, after one for zero and subnormals.
pub const EXPONENTS: [i32; 27] = [
    -1022, -64, -32, -24, -16, -12, -8, -6, -4, -3, -2, -1, 0, 1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16,
    24, 32, 64,
];

/// For each sign.
pub const COLUMNS: usize = EXPONENTS.len() + 1;

const RANGES: [&str; 8] = [
    "x <= -128",
    "-128 < x <= -1",
    "-1 < x < 0",
    "-0 and subnormals",
    "+0 and subnormals",
    "0 < x < 1",
    "1 <= x < 128",
    "x >= 128",
];

/// None for zero and subnormals. Infinities and NaNs have the greatest.
#[inline]
fn exponent(ty: ScalarType, bits: u64) -> Option<i32> {
    let field = |bits: u64| ((bits & !ty.sign_bit()) >> ty.fraction_bits()) as i32;
    (field(bits) > 0).then(|| field(bits) - field(ty.mask()) / 2)
}

/// Puts negative inputs before the others, in reverse.
fn signed(ty: ScalarType, bits: u64, index: usize, count: usize) -> usize {
    if bits & ty.sign_bit() == 0 { count + index } else { count - 1 - index }
}

pub fn column(ty: ScalarType, bits: u64) -> usize {
    let index = |exponent| EXPONENTS.partition_point(|least| *least <= exponent);
    signed(ty, bits, exponent(ty, bits).map_or(0, index), COLUMNS)
}

/// For each range, a sum over its inputs in which any one changed result shows.
#[derive(Debug, Clone, Copy, Default, PartialEq, SerializeDisplay, DeserializeFromStr)]
pub struct Digests([u32; RANGES.len()]);

impl Digests {
    /// Adds a sum over inputs that are all in the range of `bits`.
    pub fn add_sum(&mut self, ty: ScalarType, bits: u64, sum: u32) {
        let index = |exponent| [i32::MIN, 0, 7].partition_point(|least| *least <= exponent);
        let range = signed(ty, bits, exponent(ty, bits).map_or(0, index), RANGES.len() / 2);
        self.0[range] = self.0[range].wrapping_add(sum);
    }

    pub fn add(&mut self, ty: ScalarType, [x, y]: Input, result: u64) {
        let result = if ty.is_nan(result) { ty.mask() >> 1 } else { result };
        let words = [x, y, result].into_iter().flat_map(|bits| [(bits >> 32) as u32, bits as u32]);
        // Each step is one to one in both the state and the word.
        let step = |state: u32, word: u32| {
            let mixed = state.wrapping_add(word).wrapping_mul(0x85eb_ca6b);
            (mixed ^ mixed >> 15).wrapping_mul(0x9e37_79b1).rotate_left(13)
        };
        self.add_sum(ty, x, words.fold(1, step));
    }

    /// The names of the ranges in which they differ.
    pub fn differing(&self, other: &Digests) -> Vec<String> {
        let differs = |index: &usize| self.0[*index] != other.0[*index];
        (0..RANGES.len()).filter(differs).map(|index| RANGES[index].to_owned()).collect()
    }
}

impl fmt::Display for Digests {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0.map(|sum| format!("{sum:08x}")).join(" "))
    }
}

impl FromStr for Digests {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Digests, Self::Err> {
        let sums: Option<Vec<u32>> =
            text.split(' ').map(|sum| u32::from_str_radix(sum, 16).ok()).collect();
        sums.and_then(|sums| sums.try_into().ok()).map(Digests).ok_or("expected eight digests")
    }
}
