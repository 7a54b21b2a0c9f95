//! Rounding, flushing and saturation: what floating-point instructions do around their arithmetic.

use super::super::real::{Format, Real, Rounding};
use super::super::rule::{Eval, Fusion, Rule, eval};
use super::super::types::{Type, ones};

pub const ROUNDINGS: [(&str, Rounding); 4] = [
    ("rn", Rounding::NearestEven),
    ("rz", Rounding::Zero),
    ("rm", Rounding::Down),
    ("rp", Rounding::Up),
];

/// A format, with the modifiers that act on operands and results.
#[derive(Clone, Copy, PartialEq)]
pub struct Mode {
    pub format: Format,
    pub rounding: Rounding,
    pub flush: bool,
    pub saturate: bool,
    pub relu: bool,
}

impl Mode {
    pub const fn plain(format: Format) -> Mode {
        Mode { format, rounding: Rounding::NearestEven, flush: false, saturate: false, relu: false }
    }

    pub fn input(self, bits: u64) -> u64 {
        if self.flush { self.format.flush(bits) } else { bits }
    }

    pub fn read(self, bits: u64) -> Real {
        self.format.decode(self.input(bits))
    }

    pub fn write(self, real: Real) -> u64 {
        let format = self.format;
        let bits = match self.flush {
            true => format.encode_flushed(real, self.rounding),
            false => format.encode(real, self.rounding),
        };
        match format.is_nan(bits) {
            true if self.saturate => 0,
            false if (self.saturate || self.relu) && bits & format.sign() != 0 => 0,
            false if self.saturate => bits.min(format.one()),
            _ => bits,
        }
    }

    pub fn add(self, a: u64, b: u64) -> u64 {
        let sum = self.write(self.read(a).plus(self.read(b), self.rounding));
        self.keep_payload(sum, [a, b, 0, 0])
    }

    /// Doubles pass an operand's NaN on; narrower formats always give the same NaN.
    pub fn keep_payload(self, result: u64, operands: [u64; 4]) -> u64 {
        match self.format == Format::F64 && self.format.is_nan(result) {
            true => first_nan(operands).map_or(result, |nan| nan | Format::F64.quiet_bit()),
            false => result,
        }
    }

    /// Applies an operation, with the CPU's own where that rounds alike.
    pub fn rule(
        self,
        ty: Type,
        single: impl Fn(f32, f32, f32) -> f32 + Send + Sync + 'static,
        double: impl Fn(f64, f64, f64) -> f64 + Send + Sync + 'static,
        exact: fn([Real; 3], Rounding) -> Real,
    ) -> Rule {
        const SINGLE: Mode = Mode::plain(Format::F32);
        let soft = move |[a, b, c, _]: [u64; 4]| {
            self.write(exact([a, b, c].map(|x| self.read(x)), self.rounding))
        };
        let single = move |[a, b, c, _]: [u64; 4]| {
            let value = |bits| f32::from_bits(bits as u32);
            single_bits(single(value(a), value(b), value(c)))
        };
        let rule = if self == SINGLE && !ty.paired {
            Rule::new(single)
        } else if self == (Mode { flush: true, ..SINGLE }) && !ty.paired {
            Rule::new(move |operands| match single(operands.map(|x| Format::F32.flush(x))) {
                // This may have been rounded up from a number that should be flushed.
                0x80_0000 | 0x8080_0000 => soft(operands),
                result => Format::F32.flush(result),
            })
        } else if self == Mode::plain(Format::F64) {
            Rule::new(move |operands @ [a, b, c, _]| {
                let result = double(f64::from_bits(a), f64::from_bits(b), f64::from_bits(c));
                if result.is_nan() {
                    self.keep_payload(Format::F64.nan(), operands)
                } else {
                    result.to_bits()
                }
            })
        } else {
            Rule::new(move |operands| self.keep_payload(ty.map(operands, soft), operands))
        };
        self.open_payload(rule)
    }

    /// Which of several NaNs survives, and with which sign, changes when ptxas reorders operands.
    fn open_payload(self, rule: Rule) -> Rule {
        match self.format {
            Format::F64 => {
                rule.open_bits(|operands| first_nan(operands).map_or(0, |_| Format::F64.payload()))
            }
            _ => rule,
        }
    }

    pub fn product(self, ty: Type, fusible: bool) -> Fusion {
        let format = self.format;
        let scales = move |[a, b, ..]: [u64; 4]| {
            let is_power = |x| x & ones(format.fraction) == 0 && !format.is_extreme(x);
            is_power(a) || is_power(b)
        };
        let at_limit = move |[a, b, ..]: [u64; 4]| {
            let product = self.write(self.read(a).times(self.read(b)));
            [a, b, product].into_iter().any(|x| format.is_extreme(x))
        };
        Fusion::Product {
            rounded: fusible.then(|| self.rounded_product(ty)),
            scales: eval(move |operands| ty.map(operands, |v| scales(v).into())),
            scales_to_limit: eval(move |operands| {
                ty.map(operands, |v| (scales(v) && at_limit(v)).into())
            }),
        }
    }

    fn rounded_product(self, ty: Type) -> Eval {
        if self.format == Format::F32 && !ty.paired {
            let least = if self.flush { f32::MIN_POSITIVE.into() } else { 0.0 };
            return eval(move |[a, b, ..]| {
                let exact = (Format::F32.to_f64(a) * Format::F32.to_f64(b)).abs();
                let flushed = (0.0 < exact) & (exact < least);
                (flushed | ((f64::from(exact as f32) - exact).abs() > 0.0)).into()
            });
        }
        let rounded = move |[a, b, ..]: [u64; 4]| {
            let exact = self.read(a).times(self.read(b));
            let [down, up] =
                [Rounding::Down, Rounding::Up].map(|way| self.format.encode(exact, way));
            u64::from(down != up || self.input(up) != up)
        };
        eval(move |operands| ty.map(operands, rounded))
    }
}

fn first_nan(operands: [u64; 4]) -> Option<u64> {
    operands.into_iter().find(|&bits| Format::F64.is_nan(bits))
}

#[inline(always)]
pub fn single_bits(value: f32) -> u64 {
    u64::from(if value.is_nan() { Format::F32.nan() as u32 } else { value.to_bits() })
}
