//! Element types, and the exact reading and writing of one element. An element is its bits in a `u64`.

use half::{bf16, f16};
use rustc_apfloat::ieee::{BFloat, Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert, Round, Status};
use serde::{Deserialize, Serialize};

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::EnumIter,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ScalarType {
    Bool,
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F16,
    Bf16,
    F32,
    F64,
}

use ScalarType::*;

impl ScalarType {
    /// The type that C++ calls `name` on 64-bit Linux.
    pub fn from_cpp(name: &str) -> Option<ScalarType> {
        let words: Vec<&str> = name.split_whitespace().collect();
        Some(match words.join(" ").trim_start_matches("std::") {
            "bool" => Bool,
            "char" | "signed char" | "int8_t" => I8,
            "unsigned char" | "uint8_t" => U8,
            "short" | "int16_t" => I16,
            "unsigned short" | "uint16_t" => U16,
            "int" | "int32_t" => I32,
            "unsigned" | "unsigned int" | "uint32_t" => U32,
            "long" | "long long" | "int64_t" => I64,
            "unsigned long" | "unsigned long long" | "uint64_t" | "size_t" => U64,
            "__half" | "half" => F16,
            "__nv_bfloat16" | "nv_bfloat16" => Bf16,
            "float" => F32,
            "double" => F64,
            _ => return None,
        })
    }

    /// Bytes in one element.
    #[inline]
    pub fn size(self) -> usize {
        match self {
            Bool | I8 | U8 => 1,
            I16 | U16 | F16 | Bf16 => 2,
            I32 | U32 | F32 => 4,
            I64 | U64 | F64 => 8,
        }
    }

    pub fn is_float(self) -> bool {
        self.fraction_bits() > 0
    }

    fn is_signed(self) -> bool {
        matches!(self, I8 | I16 | I32 | I64)
    }

    /// Stored bits of the significand; none for an integer.
    pub fn fraction_bits(self) -> u32 {
        match self {
            F16 => 10,
            Bf16 => 7,
            F32 => 23,
            F64 => 52,
            _ => 0,
        }
    }

    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - 8 * self.size())
    }

    #[inline]
    pub fn sign_bit(self) -> u64 {
        1 << (8 * self.size() - 1)
    }

    /// The least and greatest value of an integer type.
    pub fn bounds(self) -> (i128, i128) {
        let half = i128::from(self.sign_bit());
        match self {
            Bool => (0, 1),
            _ if self.is_signed() => (-half, half - 1),
            _ => (0, self.mask().into()),
        }
    }

    /// The value of an integer element.
    #[inline]
    pub fn to_integer(self, bits: u64) -> i128 {
        let spare = 64 - 8 * self.size();
        if self.is_signed() { ((bits << spare) as i64 >> spare).into() } else { bits.into() }
    }

    /// The element for an integer, if the type can hold it.
    pub fn encode_integer(self, value: i128) -> Result<u64, String> {
        let (least, most) = self.bounds();
        if (least..=most).contains(&value) {
            Ok(value as u64 & self.mask())
        } else {
            Err(format!("{value} does not fit {self}, which holds {least} to {most}"))
        }
    }

    /// The value of an element; exact for every float type.
    #[inline(always)]
    pub fn to_f64(self, bits: u64) -> f64 {
        match self {
            F16 => f16::from_bits(bits as u16).to_f32_const().into(),
            Bf16 => bf16::from_bits(bits as u16).to_f32().into(),
            F32 => f32::from_bits(bits as u32).into(),
            F64 => f64::from_bits(bits),
            _ if self.is_signed() => self.to_integer(bits) as i64 as f64,
            _ => bits as f64,
        }
    }

    /// The element of a float type that is nearest to `value`.
    #[inline(always)]
    pub fn encode_float(self, value: f64) -> u64 {
        // Not `half`: it rounds through f32 on some processors, and inputs must not depend on those.
        fn narrow<T: Float>(value: f64) -> u64
        where
            Double: FloatConvert<T>,
        {
            let wide = Double::from_bits(value.to_bits().into());
            wide.convert(&mut false).value.to_bits() as u64
        }
        match self {
            F16 => narrow::<Half>(value),
            Bf16 => narrow::<BFloat>(value),
            F32 => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        }
    }

    #[inline]
    pub fn is_nan(self, bits: u64) -> bool {
        self.is_float() && self.to_f64(bits).is_nan()
    }

    /// Reads a decimal or hexadecimal number, `inf`, `nan`, `true`, `false` or `bits:0x...`.
    pub fn parse(self, text: &str) -> Result<u64, String> {
        let digits = text.trim().replace('_', "").to_ascii_lowercase();
        let not_a_number = || format!("`{text}` is not a value of type {self}");
        if let Some(pattern) = digits.strip_prefix("bits:") {
            let bits =
                parse_integer(pattern).filter(|bits| (0..=self.mask().into()).contains(bits));
            return bits.map(|bits| bits as u64).ok_or_else(not_a_number);
        }
        if !self.is_float() {
            let value = match digits.as_str() {
                "false" => 0,
                "true" => 1,
                _ => parse_integer(&digits).ok_or_else(not_a_number)?,
            };
            // People write the bit patterns of signed values in hexadecimal too.
            let is_pattern = digits.starts_with("0x") && self.is_signed();
            if is_pattern && value <= self.mask().into() {
                return Ok(value as u64);
            }
            return self.encode_integer(value);
        }
        if digits.contains("0x") && !digits.contains(['p', '.']) {
            return Err(format!(
                "`{text}` could be a number or a bit pattern: write \"{text}p0\" or \"bits:{text}\""
            ));
        }
        let parsed = match self {
            F16 => parse_float::<Half>(&digits),
            Bf16 => parse_float::<BFloat>(&digits),
            F32 => parse_float::<Single>(&digits),
            _ => parse_float::<Double>(&digits),
        };
        match parsed.ok_or_else(not_a_number)? {
            (_, status) if status.contains(Status::OVERFLOW) => {
                Err(format!("`{text}` is too large for {self}"))
            }
            (bits, _) => Ok(bits),
        }
    }

    /// The shortest text that `parse` reads back as the same value.
    pub fn show(self, bits: u64) -> String {
        match self {
            _ if self.is_nan(bits) => "nan".to_owned(),
            F64 => format!("{:?}", self.to_f64(bits)),
            F16 | Bf16 | F32 => format!("{:?}", self.to_f64(bits) as f32),
            _ => self.to_integer(bits).to_string(),
        }
    }

    /// A float as C's `%a` writes it, but with a subnormal's leading bit before the point too.
    pub fn show_hex(self, bits: u64) -> String {
        let value = self.to_f64(bits);
        if !value.is_finite() {
            return self.show(bits);
        }
        let sign = if value.is_sign_negative() { "-" } else { "" };
        if value == 0.0 {
            return format!("{sign}0x0p+0");
        }
        let (half, exponent) = libm::frexp(value);
        let digits = format!(".{:013x}", half.to_bits() & ((1 << 52) - 1));
        let digits = digits.trim_end_matches('0').trim_end_matches('.');
        format!("{sign}0x1{digits}p{:+}", exponent - 1)
    }
}

fn parse_integer(text: &str) -> Option<i128> {
    let (sign, magnitude) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
    let (radix, digits) = match magnitude.split_at_checked(2) {
        Some(("0x", digits)) => (16, digits),
        Some(("0o", digits)) => (8, digits),
        Some(("0b", digits)) => (2, digits),
        _ => (10, magnitude),
    };
    let magnitude = u128::from_str_radix(digits, radix).ok()?;
    Some(sign * i128::try_from(magnitude).ok()?)
}

/// Rounds once, straight to the type: going through f64 would round twice.
fn parse_float<T: Float>(text: &str) -> Option<(u64, Status)> {
    let unsigned = text.strip_prefix('+').unwrap_or(text);
    let parsed = T::from_str_r(unsigned, Round::NearestTiesToEven).ok()?;
    Some((parsed.value.to_bits() as u64, parsed.status))
}
