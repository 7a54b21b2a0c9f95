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
    #[inline]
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
        let scale = reference.scale();
        let default =
            Tolerance { absolute: Some(scale.floor), ..Tolerance::relative_for(reference.ty()) };
        let limits = stated.unwrap_or(default);
        let floors = limits.absolute.into_iter().chain(limits.norm.map(|share| share * scale.norm));
        Tolerance { absolute: floors.reduce(f64::max), norm: None, ..limits }
    }
}

/// A float and its reference.
#[derive(Clone, Copy)]
pub(super) struct Pair {
    pub got: f64,
    pub want: f64,
    pub steps: Ulps,
}

impl Pair {
    /// Whether it is within `stated`, or else the default for `ty`. A scale takes a pass over the whole
    /// reference, so it is asked for last.
    pub fn is_within(
        self,
        stated: Option<Tolerance>,
        ty: ScalarType,
        scale: impl Fn() -> Scale,
    ) -> bool {
        let Pair { got, want, steps } = self;
        let (limits, error) = (stated.unwrap_or(Tolerance::relative_for(ty)), (got - want).abs());
        got.is_finite()
            && want.is_finite()
            && (limits.ulp.is_some_and(|limit| steps <= limit)
                || limits.relative.is_some_and(|limit| error <= limit * want.abs())
                || limits.absolute.is_some_and(|limit| error <= limit)
                || limits.norm.is_some_and(|limit| error <= limit * scale().norm)
                || (stated.is_none() && error <= scale().floor))
    }
}

/// How large the numbers of a reference's array or column are.
#[derive(Debug, Clone, Copy)]
pub(super) struct Scale {
    /// The error that the default tolerance admits near zero.
    floor: f64,
    /// The root mean square.
    norm: f64,
}

impl Scale {
    pub fn of(ty: ScalarType, reference: impl Iterator<Item = f64>) -> Scale {
        let mut sizes = Vec::with_capacity(reference.size_hint().0);
        sizes.extend(reference.filter(|x| x.is_finite()).map(f64::abs));
        let count = sizes.len() as f64;
        sizes.retain(|x| *x != 0.0);
        let Some(largest) = sizes.iter().copied().reduce(f64::max) else {
            return Scale { floor: 0.0, norm: 0.0 };
        };
        // As shares of the largest, squares neither overflow nor vanish.
        let squares: f64 = sizes.iter().map(|x| (x / largest).powi(2)).sum();
        // The median, as one huge element would otherwise excuse errors in all the others.
        let middle = (sizes.len() - 1) / 2;
        let median = *sizes.select_nth_unstable_by_key(middle, |x| x.to_bits()).1;
        let relative = Tolerance::relative_for(ty).relative.unwrap_or_default();
        Scale { floor: relative * median / 10.0, norm: largest * (squares / count).sqrt() }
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
