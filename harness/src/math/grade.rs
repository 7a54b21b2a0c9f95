//! How wrong one result is. Pure. `kernels/judge.cuh` does the same on the GPU, as a filter.

use serde::{Deserialize, Serialize};

use super::bounds::{Measure, Rules};
use super::catalogue::{Function, Input, Rounding};
use super::formula::Exact;
use crate::value::ScalarType::{self, F32, F64};
use crate::value::Ulps;

/// The least number of steps in each bucket of a histogram.
pub const BUCKETS: [u64; 8] = [0, 1, 2, 3, 5, 17, 257, 65537];

/// An infinity this many steps from a finite answer is an error like any other.
const NEAR_OVERFLOW: u64 = 1024;

/// A wrong result whose error has no size. In the order that the judge's kernel has them.
#[derive(
    Debug, Clone, Copy, PartialEq, Serialize, Deserialize, strum::Display, strum::VariantArray,
)]
#[serde(rename_all = "kebab-case")]
pub enum Oddity {
    #[strum(to_string = "NaN for a number")]
    Nan,
    #[strum(to_string = "a number for NaN")]
    Number,
    #[strum(to_string = "a wrong or missing infinity")]
    Infinity,
    #[strum(to_string = "zero of the wrong sign")]
    SignOfZero,
    #[strum(to_string = "a flushed subnormal")]
    Flushed,
}

/// One call, graded.
#[derive(Debug, Clone, Copy)]
pub struct Trial {
    pub input: Input,
    pub result: u64,
    /// Whether a GPU may give another result than the PTX executor did.
    pub is_inexact: bool,
    /// The correctly rounded result.
    pub expected: u64,
    pub oddity: Option<Oddity>,
    /// From the exact value, in its ULPs.
    pub error: f64,
    /// From the correctly rounded result, as NVIDIA counts.
    pub steps: u64,
    /// The error in the terms of the bound.
    pub measured: f64,
    /// That as a share of the bound.
    pub share: f64,
}

impl Trial {
    pub fn new(
        function: &Function,
        rules: &Rules,
        input: Input,
        answer: (u64, bool),
        exact: Exact,
    ) -> Trial {
        // With the type a constant, all that follows from it is worked out at compile time.
        let rounding = function.rounding;
        match function.ty {
            F32 => Trial::of_type((F32, rounding), rules, input, answer, exact),
            F64 => Trial::of_type((F64, rounding), rules, input, answer, exact),
            ty => Trial::of_type((ty, rounding), rules, input, answer, exact),
        }
    }

    #[inline(always)]
    fn of_type(
        (ty, rounding): (ScalarType, Rounding),
        rules: &Rules,
        input: Input,
        (result, is_inexact): (u64, bool),
        exact: Exact,
    ) -> Trial {
        let (arguments, got) = ([ty.to_f64(input[0]), ty.to_f64(input[1])], ty.to_f64(result));
        let expected = round(ty, rounding, exact);
        let (right, steps) = (ty.to_f64(expected), Ulps::between(ty, result, expected).0);
        let limit = rules.limit(arguments);
        let (oddity, error, measured, share) = (None, 0.0, 0.0, 0.0);
        let blank =
            Trial { input, result, is_inexact, expected, oddity, error, steps: 0, measured, share };
        if got.is_nan() && right.is_nan() {
            return blank;
        }

        let least_normal = ty.to_f64(1 << ty.fraction_bits());
        let is_subnormal = |x: &f64| *x != 0.0 && x.abs() < least_normal;
        let oddity = match () {
            _ if result == expected => None,
            _ if rules.flushes && arguments.iter().any(is_subnormal) => Some(Oddity::Flushed),
            _ if right.is_nan() => Some(Oddity::Number),
            _ if got.is_nan() => Some(Oddity::Nan),
            _ if (got.is_infinite() || right.is_infinite()) && steps > NEAR_OVERFLOW => {
                Some(Oddity::Infinity)
            }
            _ if got == 0.0 && right == 0.0 => Some(Oddity::SignOfZero),
            // A result just above the least normal may have been computed just below it.
            _ if got == 0.0 && rules.flushes && right.abs() < 2.0 * least_normal => {
                Some(Oddity::Flushed)
            }
            _ => None,
        };
        if oddity.is_some() {
            let is_claimed = rules.is_total
                || oddity != Some(Oddity::Number) && arguments.iter().all(|x| x.is_finite());
            let is_wrong = matches!(oddity, Some(Oddity::Nan | Oddity::Number | Oddity::Infinity));
            let is_past = is_wrong && is_claimed && limit.most.is_finite();
            return Trial { oddity, share: if is_past { f64::INFINITY } else { 0.0 }, ..blank };
        }

        let largest = ty.to_f64(ty.encode_float(f64::INFINITY) - 1);
        let error = if got.is_infinite() || exact.value.abs() > largest {
            steps as f64
        } else {
            error_of(ty, got, exact)
        };
        let distance = (got - exact.value).abs();
        let measured = match limit.measure {
            _ if steps == 0 => 0.0,
            Measure::Steps => steps as f64,
            Measure::Absolute => distance,
            Measure::Relative => distance / exact.value.abs(),
        };
        let growth =
            if limit.slope > 0.0 { (limit.slope * arguments[0].abs()).floor() } else { 0.0 };
        let share = if measured > 0.0 { measured / (limit.most + growth) } else { 0.0 };
        Trial { error, steps, measured, share: share.max(0.0), ..blank }
    }

    pub fn is_past(&self) -> bool {
        self.share > 1.0
    }

    /// For telling which of two results of one call is the better.
    pub fn badness(&self) -> f64 {
        if self.oddity.is_some() { f64::INFINITY } else { self.error }
    }

    pub fn bucket(&self) -> usize {
        BUCKETS.partition_point(|least| *least <= self.steps) - 1
    }
}

#[inline(always)]
fn round(ty: ScalarType, rounding: Rounding, Exact { value, rest }: Exact) -> u64 {
    // Rounding to odd first makes a second, coarser rounding safe.
    let value = match ty != F64 && value.to_bits() % 2 == 0 {
        true if rest > 0.0 => value.next_up(),
        true if rest < 0.0 => value.next_down(),
        _ => value,
    };
    let nearest = ty.encode_float(value);
    let is_outward = match rounding {
        Rounding::Rn => return nearest,
        Rounding::Rz => false,
        Rounding::Ru => value > 0.0,
        Rounding::Rd => value < 0.0,
    };
    match ty.to_f64(nearest).abs() {
        size if is_outward && size < value.abs() => nearest + 1,
        size if !is_outward && size > value.abs() => nearest - 1,
        _ => nearest,
    }
}

#[inline(always)]
fn error_of(ty: ScalarType, got: f64, Exact { value, rest }: Exact) -> f64 {
    let exponent = |least_normal: f64| libm::ilogb(value.abs().max(least_normal));
    let last_place = exponent(ty.to_f64(1 << ty.fraction_bits())) - ty.fraction_bits() as i32;
    let scaled = || libm::scalbn(rest, exponent(f64::MIN_POSITIVE) - 52 - last_place);
    let rest = if rest == 0.0 { rest } else { scaled() };
    // JSON has no infinity.
    (libm::scalbn(got - value, -last_place) - rest).abs().min(f64::MAX)
}
