//! How far a float may be from its reference.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::scale::Scale;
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
    #[inline(always)]
    pub fn between(ty: ScalarType, a: u64, b: u64) -> Ulps {
        let rank = |bits: u64| {
            let magnitude = (bits & (ty.sign_bit() - 1)) as i64;
            if bits & ty.sign_bit() == 0 { magnitude } else { -magnitude }
        };
        Ulps(rank(a).abs_diff(rank(b)))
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
        Tolerance::scaled(stated, reference.ty(), |scale| reference.scale(scale))
    }

    /// The same for a reference whose default tolerance is that of `ty`, and which `measure` measures.
    pub(super) fn scaled(
        stated: Option<Tolerance>,
        ty: ScalarType,
        measure: impl Fn(Scale) -> f64,
    ) -> Tolerance {
        let Some(limits) = stated else {
            let default = Tolerance::relative_for(ty);
            let floor = default.relative.map(|share| share * measure(Scale::Median) / 10.0);
            return Tolerance { absolute: floor, ..default };
        };
        let norm = limits.norm.map(|share| share * measure(Scale::Norm));
        Tolerance {
            absolute: limits.absolute.into_iter().chain(norm).reduce(f64::max),
            norm: None,
            ..limits
        }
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
