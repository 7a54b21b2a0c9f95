//! How far a float may be from its reference.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Array, ScalarType};

/// What a cell's flags let the compiler do to floating-point code.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumIter,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum FloatMode {
    /// Every operation is rounded as written.
    Strict,
    /// A multiply and an add may be fused.
    Contracted,
    /// Subnormals may be flushed, and operations approximated.
    Fast,
}

/// A distance in steps from one float to the next.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Ulps(pub u64);

impl Ulps {
    /// The steps between two elements. The two zeros are no step apart.
    pub fn between(ty: ScalarType, a: u64, b: u64) -> Ulps {
        let rank = |bits: u64| {
            let magnitude = i128::from(bits & !ty.sign_bit());
            if bits & ty.sign_bit() == 0 { magnitude } else { -magnitude }
        };
        Ulps(rank(a).abs_diff(rank(b)) as u64)
    }
}

impl fmt::Display for Ulps {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} ULP", self.0)
    }
}

/// A value is within a tolerance if it is within any one of its limits.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Tolerance {
    pub ulp: Option<Ulps>,
    pub relative: Option<f64>,
    pub absolute: Option<f64>,
    /// A share of the root mean square of the reference's array or column.
    pub norm: Option<f64>,
}

impl Tolerance {
    /// Admits no difference in the bits.
    pub const EXACT: Tolerance =
        Tolerance { ulp: None, relative: None, absolute: None, norm: None };

    /// For f32 and printed numbers, where a case states no tolerance.
    pub const DEFAULT_RELATIVE: f64 = 1e-4;

    /// The default tolerance, without its floor near zero.
    pub fn relative_for(ty: ScalarType) -> Tolerance {
        let relative = match ty {
            ScalarType::F64 => 1e-10,
            // One step of a 16-bit float is already past 1e-4, so these allow two steps.
            ScalarType::F16 => 2e-3,
            ScalarType::Bf16 => 1.6e-2,
            _ => Tolerance::DEFAULT_RELATIVE,
        };
        Tolerance { relative: Some(relative), ..Tolerance::EXACT }
    }

    /// `stated`, or else the default, with the limits that depend on `reference` made absolute.
    pub fn scaled_to(stated: Option<Tolerance>, reference: &Array) -> Tolerance {
        let ty = reference.ty();
        let scale = Scale::of(ty, reference.iter().map(|bits| ty.to_f64(bits)));
        let limits = stated.unwrap_or(scale.default);
        let floors = limits.absolute.into_iter().chain(limits.norm.map(|share| share * scale.norm));
        Tolerance { absolute: floors.reduce(f64::max), norm: None, ..limits }
    }

    pub(super) fn admits(&self, got: f64, want: f64, steps: Ulps, scale: &Scale) -> bool {
        let error = (got - want).abs();
        got.is_finite()
            && want.is_finite()
            && (self.ulp.is_some_and(|limit| steps <= limit)
                || self.relative.is_some_and(|limit| error <= limit * want.abs())
                || self.absolute.is_some_and(|limit| error <= limit)
                || self.norm.is_some_and(|limit| error <= limit * scale.norm))
    }
}

/// How large the numbers of a reference's array or column are.
pub(super) struct Scale {
    /// The tolerance where a case states none, with a floor near zero to suit.
    pub default: Tolerance,
    norm: f64,
}

impl Scale {
    pub fn of(ty: ScalarType, reference: impl Iterator<Item = f64>) -> Scale {
        let mut sizes: Vec<f64> = reference.filter(|x| x.is_finite()).map(f64::abs).collect();
        let norm = sizes.iter().fold(0.0, |sum: f64, x| sum.hypot(*x))
            / (sizes.len().max(1) as f64).sqrt();
        // The median, as one huge element would otherwise excuse errors in all the others.
        sizes.retain(|x| *x != 0.0);
        let median = match sizes.len() {
            0 => 0.0,
            len => *sizes.select_nth_unstable_by((len - 1) / 2, f64::total_cmp).1,
        };
        let plain = Tolerance::relative_for(ty);
        let default = Tolerance {
            absolute: plain.relative.map(|relative| relative * median / 10.0),
            ..plain
        };
        Scale { default, norm: if norm.is_finite() { norm } else { 0.0 } }
    }
}

/// The tolerances that a case states, by float mode.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Tolerances {
    pub strict: Option<Tolerance>,
    pub contracted: Option<Tolerance>,
    pub fast: Option<Tolerance>,
}

impl Tolerances {
    pub fn by_mode(of: impl Fn(FloatMode) -> Option<Tolerance>) -> Tolerances {
        Tolerances {
            strict: of(FloatMode::Strict),
            contracted: of(FloatMode::Contracted),
            fast: of(FloatMode::Fast),
        }
    }

    pub fn for_mode(&self, mode: FloatMode) -> Option<Tolerance> {
        match mode {
            FloatMode::Strict => self.strict,
            FloatMode::Contracted => self.contracted,
            FloatMode::Fast => self.fast,
        }
    }

    /// These, with `outer` filling the modes that they leave open.
    pub fn or(self, outer: Tolerances) -> Tolerances {
        Tolerances {
            strict: self.strict.or(outer.strict),
            contracted: self.contracted.or(outer.contracted),
            fast: self.fast.or(outer.fast),
        }
    }
}
