//! Floating-point arithmetic in every precision.

use super::super::op::Src;
use super::super::real::{Format, Real, Rounding};
use super::super::rule::{Fusion, Rule, Spread};
use super::super::types::Type;
use super::approximate::approximation;
use super::mode::{Mode, ROUNDINGS, single_bits};
use super::{Decoded, Decoder, Problem, require};

impl Decoder<'_> {
    pub fn float(&mut self, opcode: &str) -> Decoded {
        let ty = self.ty()?;
        let format = ty.format().filter(|format| format.bits() >= 16);
        let mut mode = Mode::plain(format.ok_or(Problem::Unsupported)?);
        mode.flush = self.flag("ftz");
        let operands = match opcode {
            "fma" | "mad" => 3,
            "min" | "max" if self.operands.len() == 4 => 3,
            "add" | "sub" | "mul" | "div" | "copysign" | "min" | "max" => 2,
            _ => 1,
        };
        let mut rule = match opcode {
            _ if self.flag("approx") => approximation(opcode, ty, mode)?,
            "div" if self.flag("full") => approximation("div.full", ty, mode)?,
            "abs" | "neg" => sign_change(ty, mode, opcode == "neg"),
            "copysign" => copy_sign(mode.format.sign()),
            "min" | "max" => self.float_extreme(ty, mode, opcode == "max", operands),
            _ => self.arithmetic(opcode, ty, mode)?,
        };
        let (result, sources) = (self.dst(ty)?, self.sources(&[ty; 3][..operands])?);
        if self.is_identity(opcode, mode.format, &sources) {
            let open = move |[a, b, ..]: [u64; 4]| {
                mode.format.open_in(mode.format, a) | mode.format.open_in(mode.format, b)
            };
            rule = rule.open_bits(move |operands| ty.map(operands, open));
            if opcode != "mul" {
                rule.spread = Spread::Bitwise;
            }
        }
        self.compute(result, &sources, rule);
        Ok(())
    }

    /// Whether ptxas may drop the instruction, which lets a NaN or a product through unchanged.
    fn is_identity(&self, opcode: &str, format: Format, sources: &[Src]) -> bool {
        let is_one = |&source: &Src| {
            self.output
                .program
                .constant(source)
                .is_some_and(|bits| format.magnitude(bits) == format.one())
        };
        match opcode {
            "mul" => sources.iter().any(is_one),
            "min" | "max" => sources[0] == sources[1],
            _ => false,
        }
    }

    fn arithmetic(&mut self, opcode: &str, ty: Type, mut mode: Mode) -> Decoded<Rule> {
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
        let mut rule = match opcode {
            "add" => rule!(|a, b, _| a + b, |[a, b, _], way| a.plus(b, way)),
            "sub" => rule!(|a, b, _| a - b, |[a, b, _], way| a.minus(b, way)),
            "mul" => rule!(|a, b, _| a * b, |[a, b, _], _| a.times(b)),
            "fma" | "mad" => rule!(|a, b, c| a.mul_add(b, c), fused),
            "div" => rule!(|a, b, _| a / b, |[a, b, _], _| a.over(b)),
            "rcp" => rule!(|a, _, _| a.recip(), reciprocal),
            "sqrt" => rule!(|a, _, _| a.sqrt(), |[a, ..], _| a.sqrt()),
            _ => return Err(Problem::Unsupported),
        };
        // A stated rounding mode forbids contraction.
        rule.fusion = match (opcode, stated) {
            ("mul", _) => mode.product(ty, stated.is_none()),
            (_, None) => Fusion::Sum,
            (_, Some(_)) => Fusion::None,
        };
        Ok(rule)
    }

    fn float_extreme(&mut self, ty: Type, mode: Mode, greatest: bool, operands: usize) -> Rule {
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
        if operands == 3 {
            return Rule::new(move |v| ty.map(v, |[a, b, c, _]| pick(pick(a, b), c)));
        } else if mode == Mode::plain(Format::F32) && !(keeps_nan || absolute) {
            return single_extreme(greatest);
        }
        let rule = Rule::new(move |v| ty.map(v, |[a, b, ..]| pick(a, b)));
        let both_nan = move |[a, b, ..]: [u64; 4]| u64::from(format.is_nan(a) && format.is_nan(b));
        match format {
            Format::F64 => rule.open_bits(move |v| both_nan(v) * format.payload()),
            _ => rule,
        }
    }
}

fn fused([a, b, c]: [Real; 3], rounding: Rounding) -> Real {
    a.times(b).plus(c, rounding)
}

fn reciprocal([a, ..]: [Real; 3], _: Rounding) -> Real {
    Real::from_integer(1).over(a)
}

fn copy_sign(sign: u64) -> Rule {
    Rule::new(move |[a, b, ..]| a & sign | b & !sign).spread(Spread::Moved(2))
}

/// The commonest `min` and `max`, in a form that the compiler can vectorise.
fn single_extreme(greatest: bool) -> Rule {
    Rule::new(move |[a, b, ..]| {
        let (a, b) = (f32::from_bits(a as u32), f32::from_bits(b as u32));
        let takes_a = b.is_nan() | !a.is_nan() & (a.total_cmp(&b).is_gt() == greatest);
        single_bits(if takes_a { a } else { b })
    })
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
