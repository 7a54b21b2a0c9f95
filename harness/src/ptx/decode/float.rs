//! Floating-point arithmetic in every precision.

use super::super::op::{Fusion, Rule, Spread, eval};
use super::super::real::{Format, Real, Rounding};
use super::super::types::Type;
use super::{Decoded, Decoder, Problem, require};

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
    fn keep_payload(self, result: u64, operands: [u64; 4]) -> u64 {
        match self.format == Format::F64 && self.format.is_nan(result) {
            true => first_nan(operands).map_or(result, |nan| nan | Format::F64.quiet_bit()),
            false => result,
        }
    }

    /// Applies an operation, with the CPU's own where that rounds alike.
    fn rule(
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
            let result = single(value(a), value(b), value(c));
            u64::from(if result.is_nan() { 0x7fff_ffff } else { result.to_bits() })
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

    /// Marks the products that were rounded, since only they change when fused.
    fn product(self, ty: Type) -> Fusion {
        if self.format == Format::F32 && !self.flush && !ty.paired {
            return Fusion::Product(eval(|[a, b, ..]| {
                let exact = Format::F32.to_f64(a) * Format::F32.to_f64(b);
                ((f64::from(exact as f32) - exact).abs() > 0.0).into()
            }));
        }
        let rounded = move |[a, b, ..]: [u64; 4]| {
            let exact = self.read(a).times(self.read(b));
            let [down, up] =
                [Rounding::Down, Rounding::Up].map(|way| self.format.encode(exact, way));
            u64::from(down != up || self.input(up) != up)
        };
        Fusion::Product(eval(move |operands| ty.map(operands, rounded)))
    }
}

fn first_nan(operands: [u64; 4]) -> Option<u64> {
    operands.into_iter().find(|&bits| Format::F64.is_nan(bits))
}

impl Decoder<'_> {
    pub fn float(&mut self, opcode: &str) -> Decoded {
        let ty = self.ty()?;
        let format = ty.format().filter(|format| format.bits() >= 16);
        let mut mode = Mode::plain(format.ok_or(Problem::Unsupported)?);
        mode.flush = self.flag("ftz");
        let (operands, rule) = match opcode {
            _ if self.flag("approx") => approximation(opcode, ty, mode)?,
            "div" if self.flag("full") => approximation("div.full", ty, mode)?,
            "abs" | "neg" => (1, sign_change(ty, mode, opcode == "neg")),
            "copysign" => {
                let sign = mode.format.sign();
                (2, Rule::new(move |[a, b, ..]| a & sign | b & !sign).spread(Spread::Moved(2)))
            }
            "min" | "max" => self.float_extreme(ty, mode, opcode == "max"),
            _ => self.arithmetic(opcode, ty, mode)?,
        };
        self.simple(ty, &[ty; 3][..operands], rule)
    }

    fn arithmetic(&mut self, opcode: &str, ty: Type, mut mode: Mode) -> Decoded<(usize, Rule)> {
        let stated = self.choice(&ROUNDINGS);
        require(stated.is_some() || matches!(opcode, "add" | "sub" | "mul"))?;
        mode.rounding = stated.unwrap_or(mode.rounding);
        (mode.saturate, mode.relu) = (self.flag("sat"), self.flag("relu"));
        // The same closure serves both of the CPU's precisions.
        macro_rules! rule {
            ($native:expr, $exact:expr) => {
                mode.rule(ty, $native, $native, $exact)
            };
        }
        let (operands, mut rule) = match opcode {
            "add" => (2, rule!(|a, b, _| a + b, |[a, b, _], way| a.plus(b, way))),
            "sub" => (
                2,
                rule!(|a, b, _| a - b, |[a, b, _], way| a
                    .plus(b.times(Real::from_integer(-1)), way)),
            ),
            "mul" => (2, rule!(|a, b, _| a * b, |[a, b, _], _| a.times(b))),
            "fma" | "mad" => {
                (3, rule!(|a, b, c| a.mul_add(b, c), |[a, b, c], way| a.times(b).plus(c, way)))
            }
            "div" => (2, rule!(|a, b, _| a / b, |[a, b, _], _| a.over(b))),
            "rcp" => (1, rule!(|a, _, _| a.recip(), |[a, ..], _| Real::from_integer(1).over(a))),
            "sqrt" => (1, rule!(|a, _, _| a.sqrt(), |[a, ..], _| a.sqrt())),
            _ => return Err(Problem::Unsupported),
        };
        // A stated rounding mode forbids contraction.
        if stated.is_none() {
            rule.fusion = if opcode == "mul" { mode.product(ty) } else { Fusion::Sum };
        }
        Ok((operands, rule))
    }

    fn float_extreme(&mut self, ty: Type, mode: Mode, greatest: bool) -> (usize, Rule) {
        let (keeps_nan, xor_sign, absolute) =
            (self.flag("NaN"), self.flag("xorsign"), self.flag("abs"));
        let format = mode.format;
        let pick = move |a: u64, b: u64| {
            let sign = if xor_sign { (a ^ b) & format.sign() } else { 0 };
            let [a, b] = [a, b].map(|x| mode.input(if absolute { format.magnitude(x) } else { x }));
            // Negative zero is the lesser zero.
            let key = |x| (format.rank(x), x & format.sign() == 0);
            match (format.is_nan(a), format.is_nan(b)) {
                (false, false) => sign | if (key(a) > key(b)) == greatest { a } else { b },
                (false, true) if !keeps_nan => sign | a,
                (true, false) if !keeps_nan => sign | b,
                _ => mode.keep_payload(format.nan(), [a, b, 0, 0]),
            }
        };
        if self.operands.len() == 4 {
            return (3, Rule::new(move |v| ty.map(v, |[a, b, c, _]| pick(pick(a, b), c))));
        }
        let rule = Rule::new(move |v| ty.map(v, |[a, b, ..]| pick(a, b)));
        let both_nan = move |[a, b, ..]: [u64; 4]| u64::from(format.is_nan(a) && format.is_nan(b));
        match format {
            Format::F64 => (2, rule.open_bits(move |v| both_nan(v) * format.payload())),
            _ => (2, rule),
        }
    }
}

/// For a NaN, ptxas may flip the sign bit or use arithmetic, which gives another NaN.
fn sign_change(ty: Type, mode: Mode, negates: bool) -> Rule {
    let format = mode.format;
    let change = move |[a, ..]: [u64; 4]| match negates {
        _ if format.is_nan(a) => mode.keep_payload(format.nan(), [a, 0, 0, 0]),
        true => mode.input(a) ^ format.sign(),
        false => format.magnitude(mode.input(a)),
    };
    let open = move |[a, ..]: [u64; 4]| format.open_in(format, a);
    let rule = Rule::new(move |operands| ty.map(operands, change));
    rule.open_bits(move |operands| ty.map(operands, open)).spread(Spread::Bitwise)
}

/// Gives the correctly rounded value, which the hardware's table only comes near.
fn approximation(opcode: &str, ty: Type, mode: Mode) -> Decoded<(usize, Rule)> {
    let (operands, function): (_, fn(f64, f64) -> f64) = match opcode {
        // It multiplies by a reciprocal, which is flushed when it is subnormal.
        "div" => (2, |a, b| if b.abs() > 2f64.powi(126) { a * 0f64.copysign(b) } else { a / b }),
        "div.full" => (2, |a, b| a / b),
        "rcp" => (1, |a, _| a.recip()),
        "sqrt" => (1, |a, _| a.sqrt()),
        "rsqrt" => (1, |a, _| a.sqrt().recip()),
        "sin" => (1, |a, _| a.sin()),
        "cos" => (1, |a, _| a.cos()),
        "tanh" => (1, |a, _| a.tanh()),
        "lg2" => (1, |a, _| a.log2()),
        "ex2" => (1, |a, _| a.exp2()),
        _ => return Err(Problem::Unsupported),
    };
    // The flushing forms for doubles work on the upper word alone.
    let kept = if mode.format == Format::F64 && mode.flush { !0 << 32 } else { !0 };
    let value = move |bits| mode.format.to_f64(mode.input(bits & kept));
    let apply =
        move |[a, b, ..]: [u64; 4]| mode.write(Real::from_f64(function(value(a), value(b)))) & kept;
    Ok((operands, Rule::new(move |operands| ty.map(operands, apply)).approximate()))
}
