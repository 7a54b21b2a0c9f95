//! The scalar and SIMD video instructions.

use super::super::op::{Reg, Src};
use super::super::rule::Rule;
use super::super::syntax::Operand;
use super::super::types::{Type, ones};
use super::bits::{Count, concatenate};
use super::compare::Relation;
use super::moves::{extract, insert};
use super::{Decoded, Decoder, Problem, require};

#[derive(Clone, Copy)]
enum Operation {
    Add,
    Subtract,
    Average,
    Distance,
    Min,
    Max,
    Left(Count),
    Right(Count),
    Set(Relation),
}

const SECONDARY: [(&str, Operation); 3] =
    [("add", Operation::Add), ("min", Operation::Min), ("max", Operation::Max)];

impl Operation {
    fn apply(self, a: i128, b: i128) -> i128 {
        match self {
            Operation::Add => a + b,
            Operation::Subtract => a - b,
            Operation::Average => (a + b + i128::from(a + b >= 0)) >> 1,
            Operation::Distance => (a - b).abs(),
            Operation::Min => a.min(b),
            Operation::Max => a.max(b),
            Operation::Left(count) => a << count.of(b as u64),
            Operation::Right(count) => a >> count.of(b as u64),
            Operation::Set(relation) => relation.holds(a, b).into(),
        }
    }
}

/// The types of the result and of the two main operands.
#[derive(Clone, Copy)]
struct Types {
    result: Type,
    a: Type,
    b: Type,
}

/// The width and position of a selector such as `b2` or `h1`.
fn part(selector: Option<&str>) -> Decoded<(u32, u32)> {
    match selector.map(str::as_bytes) {
        None => Ok((32, 0)),
        Some(&[b'b', index @ b'0'..=b'3']) => Ok((8, 8 * u32::from(index - b'0'))),
        Some(&[b'h', index @ b'0'..=b'1']) => Ok((16, 16 * u32::from(index - b'0'))),
        Some(_) => Err(Problem::Unsupported),
    }
}

/// The digits of a selector such as `b3210`, least significant first.
fn digits(selector: &str, limit: u32) -> Decoded<Vec<u32>> {
    let digits = selector.chars().skip(1).map(|digit| digit.to_digit(limit));
    let mut digits = digits.collect::<Option<Vec<_>>>().ok_or(Problem::Unsupported)?;
    digits.reverse();
    Ok(digits)
}

fn split<'a>(operand: &Operand<'a>) -> (Operand<'a>, Option<&'a str>) {
    match *operand {
        Operand::Name(name, selector) => (Operand::Name(name, None), selector),
        _ => (operand.clone(), None),
    }
}

impl<'a> Decoder<'a> {
    pub fn video(&mut self, opcode: &str) -> Decoded {
        let (name, elements) = match (opcode.strip_suffix('2'), opcode.strip_suffix('4')) {
            (Some(name), _) => (name, 2),
            (_, Some(name)) => (name, 4),
            _ => (opcode, 1),
        };
        let result = if name == "vset" { Type::U32 } else { self.word_type()? };
        let (a, b) = (self.word_type()?, self.word_type()?);
        let types = Types { result, a, b };
        let operation = match name {
            "vadd" => Operation::Add,
            "vsub" => Operation::Subtract,
            "vavrg" => Operation::Average,
            "vabsdiff" => Operation::Distance,
            "vmin" => Operation::Min,
            "vmax" => Operation::Max,
            "vshl" => Operation::Left(self.count_mode()?),
            "vshr" => Operation::Right(self.count_mode()?),
            "vset" => Operation::Set(self.modifier(Relation::parse).ok_or(Problem::Unsupported)?),
            "vmad" if elements == 1 => return self.video_multiply(types),
            _ => return Err(Problem::Unsupported),
        };
        match elements {
            1 => self.scalar_video(operation, types),
            _ => self.simd_video(operation, types, elements),
        }
    }

    fn selected_result(&mut self) -> Decoded<(Reg, Option<&'a str>)> {
        let (operand, selector) = split(self.next()?);
        Ok((self.destination(&operand, Type::U32)?, selector))
    }

    fn selected_source(&mut self) -> Decoded<(Src, Option<&'a str>)> {
        let (operand, selector) = split(self.next()?);
        Ok((self.source(&operand, Type::U32)?, selector))
    }

    /// The chosen part of an operand, extended to 64 bits.
    fn extended(&mut self, operand: &Operand<'a>, ty: Type) -> Decoded<Src> {
        let (operand, selector) = split(operand);
        let (bits, position) = part(selector)?;
        let word = self.source(&operand, Type::U32)?;
        Ok(self.derive(64, &[word], extract(ty.resized(bits), position)))
    }

    fn scalar_video(&mut self, operation: Operation, types: Types) -> Decoded {
        let (result, selector) = self.selected_result()?;
        let (bits, position) = part(selector)?;
        let (saturates, secondary) = (self.flag("sat"), self.choice(&SECONDARY));
        require(secondary.is_none() || selector.is_none())?;
        let (a, b) = (self.next()?, self.next()?);
        let mut sources = vec![self.extended(a, types.a)?, self.extended(b, types.b)?];
        let limit = types.result.resized(bits);
        let primary = move |a: u64, b: u64| operation.apply((a as i64).into(), (b as i64).into());
        let rule = Rule::new(move |[a, b, c, _]| {
            let value = if saturates { limit.saturate(primary(a, b)) } else { primary(a, b) };
            secondary.map_or(value, |second| second.apply(value, types.result.integer(c))) as u64
        });

        // ptxas builds these from 32-bit instructions, which do not always give what the ISA says:
        // a merge into `.h1` takes the wrong half, shifts do not saturate, and values that need
        // more bits are misjudged.
        let compares = matches!(secondary, Some(Operation::Min | Operation::Max));
        let signed =
            selector.is_none() && [types.result, types.a, types.b].iter().all(|ty| ty.is_signed());
        let misplaced = (bits, position) == (16, 16);
        let shifts = matches!(operation, Operation::Left(_) | Operation::Right(_));
        let rule = rule.open_when(move |[a, b, c, _]| {
            let fits = |value: i128| i32::try_from(value).is_ok() && (signed || value >= 0);
            let value = primary(a, b);
            misplaced
                || compares && !(fits(value) && fits(types.result.integer(c)))
                || saturates
                    && (!signed && !fits(value) || shifts && limit.saturate(value) != value)
        });
        if selector.is_some() {
            let merged = [self.src(Type::U32)?, self.derive(32, &sources, rule)];
            self.compute(result, &merged, insert(bits, position));
        } else {
            sources.extend(secondary.map(|_| self.src(Type::U32)).transpose()?);
            self.compute(result, &sources, rule);
        }
        Ok(())
    }

    fn video_multiply(&mut self, types: Types) -> Decoded {
        let result = self.dst(Type::U32)?;
        let (saturates, plus_one) = (self.flag("sat"), self.flag("po"));
        let scale = self.choice(&[("shr7", 7), ("shr15", 15)]).unwrap_or(0);
        let (mut sources, mut negated) = (Vec::new(), Vec::new());
        for ty in [types.a, types.b, Type::U32] {
            let (operand, minus) = match self.next()? {
                Operand::Minus(inner) => (&**inner, true),
                operand => (operand, false),
            };
            sources.push(self.extended(operand, ty)?);
            negated.push(minus);
        }
        let (minus_product, minus_c) = (negated[0] != negated[1], negated[2]);
        let signed = types.a.is_signed() || types.b.is_signed() || minus_product || minus_c;
        let total = if signed { Type::S32 } else { Type::U32 };
        let rule = Rule::new(move |[a, b, c, _]| {
            let sign = |minus| if minus { -1 } else { 1 };
            let product = i128::from(a as i64) * i128::from(b as i64) * sign(minus_product);
            let value =
                (product + total.integer(c) * sign(minus_c) + i128::from(plus_one)) >> scale;
            (if saturates { total.saturate(value) } else { value }) as u64
        });
        // ptxas takes every operand as signed, which shows once the upper bits are used.
        let rule = rule.open_when(move |[a, b, c, _]| {
            let operands = [a as i64, b as i64, total.extend(c) as i64];
            (saturates || scale != 0) && operands.iter().any(|&value| value > i32::MAX.into())
        });
        self.compute(result, &sources, rule);
        Ok(())
    }

    fn simd_video(&mut self, operation: Operation, types: Types, elements: u32) -> Decoded {
        let (saturates, accumulates) = (self.flag("sat"), self.flag("add"));
        let (result, mask) = self.selected_result()?;
        let ((a, from_a), (b, from_b)) = (self.selected_source()?, self.selected_source()?);
        let c = self.src(Type::U32)?;
        let choose = |selector: Option<&str>, limit, first| match selector {
            Some(selector) => digits(selector, limit),
            None => Ok((first..first + elements).collect()),
        };
        let written = choose(mask, elements, 0)?;
        let (from_a, from_b) =
            (choose(from_a, 2 * elements, 0)?, choose(from_b, 2 * elements, elements)?);
        require(from_a.len() == elements as usize && from_b.len() == from_a.len())?;
        let bits = 32 / elements;
        let rule = Rule::new(move |[a, b, c, _]| {
            let pick = |ty: Type, index: u32| {
                ty.resized(bits).integer(concatenate(a, b) >> (index * bits))
            };
            written.iter().fold(c, |all, &i| {
                let value = operation
                    .apply(pick(types.a, from_a[i as usize]), pick(types.b, from_b[i as usize]));
                let value =
                    if saturates { types.result.resized(bits).saturate(value) } else { value }
                        as u64;
                let mask = ones(bits) << (i * bits);
                if accumulates {
                    all.wrapping_add(value)
                } else {
                    all & !mask | value << (i * bits) & mask
                }
            })
        });
        self.compute(result, &[a, b, c], rule);
        Ok(())
    }
}
