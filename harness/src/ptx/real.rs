//! Floating-point arithmetic in integers, for every format and rounding mode of PTX.
//!
//! An operation gives a [`Real`] that is exact, or has far more bits than any format and a sticky
//! last bit. [`Format::encode`] then rounds once.

use super::types::ones;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    NearestEven,
    NearestAway,
    Zero,
    Down,
    Up,
}

/// A binary format, by the widths of its fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    exponent: u32,
    pub fraction: u32,
}

#[derive(Clone, Copy, Debug)]
pub enum Real {
    Nan,
    Infinite { negative: bool },
    Finite(Finite),
}

/// `±digits × 2^scale`.
#[derive(Clone, Copy, Debug)]
pub struct Finite {
    negative: bool,
    digits: u128,
    scale: i32,
}

impl Format {
    pub const E4M3: Format = Format::new(4, 3);
    pub const E5M2: Format = Format::new(5, 2);
    pub const F16: Format = Format::new(5, 10);
    pub const BF16: Format = Format::new(8, 7);
    pub const TF32: Format = Format::new(8, 10);
    pub const F32: Format = Format::new(8, 23);
    pub const F64: Format = Format::new(11, 52);

    const fn new(exponent: u32, fraction: u32) -> Format {
        Format { exponent, fraction }
    }

    #[inline]
    pub fn bits(self) -> u32 {
        1 + self.exponent + self.fraction
    }

    #[inline]
    pub fn sign(self) -> u64 {
        1 << (self.bits() - 1)
    }

    #[inline]
    pub fn magnitude(self, bits: u64) -> u64 {
        bits & (self.sign() - 1)
    }

    #[inline]
    pub fn one(self) -> u64 {
        ones(self.exponent - 1) << self.fraction
    }

    /// E4M3 has no infinity, and only conversions that saturate produce it.
    #[inline]
    pub fn infinity(self) -> u64 {
        match self {
            Format::E4M3 => self.largest(),
            _ => self.largest() + 1,
        }
    }

    #[inline]
    pub fn largest(self) -> u64 {
        match self {
            Format::E4M3 => 0x7e,
            _ => (ones(self.exponent) << self.fraction) - 1,
        }
    }

    /// The NaN that NVIDIA's hardware makes.
    #[inline]
    pub fn nan(self) -> u64 {
        match self {
            Format::F64 => 0xfff8 << 48,
            _ => self.sign() - 1,
        }
    }

    #[inline]
    pub fn is_nan(self, bits: u64) -> bool {
        self.magnitude(bits) > self.infinity()
    }

    /// Whether a value may have overflowed or underflowed.
    pub fn is_extreme(self, bits: u64) -> bool {
        self.magnitude(bits) <= 1 << self.fraction || self.magnitude(bits) == self.infinity()
    }

    /// The bits in which quiet NaNs differ.
    pub fn payload(self) -> u64 {
        self.sign() | ones(self.fraction - 1)
    }

    pub fn quiet_bit(self) -> u64 {
        1 << (self.fraction - 1)
    }

    /// Which bits of a result in another format are open if these bits are a NaN that is passed on.
    pub fn open_in(self, target: Format, bits: u64) -> u64 {
        let signalling = u64::from(bits & self.quiet_bit() == 0);
        u64::from(self.is_nan(bits)) * (target.payload() | (signalling * target.quiet_bit()))
    }

    /// Replaces a subnormal number by the zero of its sign.
    #[inline]
    pub fn flush(self, bits: u64) -> u64 {
        if self.magnitude(bits) >> self.fraction == 0 { bits & self.sign() } else { bits }
    }

    /// A key that sorts as the numbers do, with both zeros equal. It means nothing for a NaN.
    #[inline]
    pub fn rank(self, bits: u64) -> i64 {
        let magnitude = self.magnitude(bits) as i64;
        if bits & self.sign() == 0 { magnitude } else { -magnitude }
    }

    /// The weight of a subnormal number's last bit, as a power of two.
    fn least_scale(self) -> i32 {
        2 - (1 << (self.exponent - 1)) - self.fraction as i32
    }

    pub fn decode(self, bits: u64) -> Real {
        let negative = bits & self.sign() != 0;
        let magnitude = self.magnitude(bits);
        if self.is_nan(bits) {
            return Real::Nan;
        } else if magnitude > self.largest() {
            return Real::Infinite { negative };
        }
        let binade = (magnitude >> self.fraction).saturating_sub(1);
        let digits = magnitude - (binade << self.fraction);
        Real::finite(negative, digits.into(), self.least_scale() + binade as i32)
    }

    /// Every value of every format is also an `f64`.
    #[inline]
    pub fn to_f64(self, bits: u64) -> f64 {
        match self {
            Format::F32 => f32::from_bits(bits as u32).into(),
            Format::F64 => f64::from_bits(bits),
            _ => f64::from_bits(Format::F64.encode(self.decode(bits), Rounding::Zero)),
        }
    }

    pub fn encode(self, real: Real, rounding: Rounding) -> u64 {
        let (negative, magnitude) = match real {
            Real::Nan => return self.nan(),
            Real::Infinite { negative } => (negative, self.infinity()),
            Real::Finite(x) if x.digits == 0 => (x.negative, 0),
            Real::Finite(x) => {
                let scale = (x.top() - self.fraction as i32).max(self.least_scale());
                let binade = (scale - self.least_scale()) as u128;
                // A carry out of the digits raises the exponent, as it should.
                let magnitude = (binade << self.fraction) + x.units(scale, rounding);
                let limit =
                    if rounding.truncates(x.negative) { self.largest() } else { self.infinity() };
                (x.negative, magnitude.min(limit.into()) as u64)
            }
        };
        magnitude | if negative { self.sign() } else { 0 }
    }

    /// As [`encode`](Self::encode), but a result that would be below the normal range if exponents
    /// had no limit becomes zero.
    pub fn encode_flushed(self, real: Real, rounding: Rounding) -> u64 {
        let doubled = self.encode(real.times(Real::finite(false, 2, 0)), rounding);
        if self.magnitude(doubled) >> self.fraction < 2 {
            doubled & self.sign()
        } else {
            self.encode(real, rounding)
        }
    }
}

impl Rounding {
    fn truncates(self, negative: bool) -> bool {
        self == Rounding::Zero || self == if negative { Self::Up } else { Self::Down }
    }
}

impl Finite {
    /// The weight of the leading bit, as a power of two.
    fn top(self) -> i32 {
        self.scale + 127 - self.digits.leading_zeros() as i32
    }

    /// The digits at another scale, with a last bit that is set if any were lost.
    fn sticky(self, scale: i32) -> u128 {
        let shift = scale.abs_diff(self.scale);
        if scale <= self.scale {
            return self.digits.unbounded_shl(shift);
        }
        let kept = self.digits.unbounded_shr(shift);
        kept | u128::from(kept.unbounded_shl(shift) != self.digits)
    }

    /// The magnitude, rounded to a whole number of units of `2^scale`.
    fn units(self, scale: i32, rounding: Rounding) -> u128 {
        let quarters = self.sticky(scale - 2);
        let (whole, rest) = (quarters >> 2, quarters & 3);
        let up = match rounding {
            Rounding::NearestEven => rest + (whole & 1) > 2,
            Rounding::NearestAway => rest >= 2,
            _ => rest != 0 && !rounding.truncates(self.negative),
        };
        whole + u128::from(up)
    }

    fn plus(self, other: Finite, rounding: Rounding) -> Real {
        let tops = [self, other].map(|x| (x.digits != 0).then(|| x.top()));
        let scale = tops[0].max(tops[1]).unwrap_or(0) - 124;
        let [a, b] = [self, other].map(|x| x.sticky(scale) as i128 * (1 - 2 * x.negative as i128));
        let negative = match a + b {
            0 if self.negative == other.negative => self.negative,
            0 => rounding == Rounding::Down,
            sum => sum < 0,
        };
        Real::finite(negative, (a + b).unsigned_abs(), scale)
    }
}

impl Real {
    fn finite(negative: bool, digits: u128, scale: i32) -> Real {
        Real::Finite(Finite { negative, digits, scale })
    }

    pub fn from_integer(value: i128) -> Real {
        Real::finite(value < 0, value.unsigned_abs(), 0)
    }

    pub fn from_f64(value: f64) -> Real {
        Format::F64.decode(value.to_bits())
    }

    fn is_negative(self) -> bool {
        match self {
            Real::Nan => false,
            Real::Infinite { negative } | Real::Finite(Finite { negative, .. }) => negative,
        }
    }

    fn is_zero(self) -> bool {
        matches!(self, Real::Finite(x) if x.digits == 0)
    }

    /// The rounding mode only decides the sign of a sum that is exactly zero.
    pub fn plus(self, other: Real, rounding: Rounding) -> Real {
        match (self, other) {
            (Real::Finite(a), Real::Finite(b)) => a.plus(b, rounding),
            (Real::Finite(_), special) | (special, Real::Finite(_)) => special,
            (Real::Infinite { negative: a }, Real::Infinite { negative: b }) if a == b => self,
            _ => Real::Nan,
        }
    }

    pub fn minus(self, other: Real, rounding: Rounding) -> Real {
        self.plus(other.times(Real::from_integer(-1)), rounding)
    }

    pub fn times(self, other: Real) -> Real {
        let negative = self.is_negative() != other.is_negative();
        match (self, other) {
            (Real::Finite(a), Real::Finite(b)) => {
                Real::finite(negative, a.digits * b.digits, a.scale + b.scale)
            }
            (Real::Nan, _) | (_, Real::Nan) => Real::Nan,
            _ if self.is_zero() || other.is_zero() => Real::Nan,
            _ => Real::Infinite { negative },
        }
    }

    pub fn over(self, other: Real) -> Real {
        let negative = self.is_negative() != other.is_negative();
        match (self, other) {
            (Real::Finite(a), Real::Finite(b)) if b.digits != 0 => {
                let scale = a.top() - 124;
                let digits = a.sticky(scale);
                let quotient = (digits / b.digits) | u128::from(digits % b.digits != 0);
                Real::finite(negative, quotient, scale - b.scale)
            }
            (Real::Finite(_), Real::Infinite { .. }) => Real::finite(negative, 0, 0),
            (Real::Nan, _) | (_, Real::Nan | Real::Infinite { .. }) => Real::Nan,
            _ if self.is_zero() => Real::Nan,
            _ => Real::Infinite { negative },
        }
    }

    pub fn sqrt(self) -> Real {
        match self {
            _ if self.is_zero() => self,
            _ if self.is_negative() => Real::Nan,
            Real::Finite(x) => {
                let scale = (x.top() - 124) & !1;
                let digits = x.sticky(scale);
                let root = digits.isqrt();
                Real::finite(false, root | u128::from(root * root != digits), scale / 2)
            }
            _ => self,
        }
    }

    /// Rounds to a whole number, keeping the sign of a zero.
    pub fn whole(self, rounding: Rounding) -> Real {
        match self {
            Real::Finite(x) if x.scale < 0 => Real::finite(x.negative, x.units(0, rounding), 0),
            _ => self,
        }
    }
}
