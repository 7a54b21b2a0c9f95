//! Comparisons and tests of a number's class.

use super::super::op::{Combine, Src};
use super::super::real::Format;
use super::super::rule::{Rule, Spread};
use super::super::types::{Type, ones};
use super::bits::logical;
use super::{Decoded, Decoder, Problem, require};

/// The outcomes for which a comparison holds.
#[derive(Clone, Copy)]
pub struct Relation(u8);

const LESS: u8 = 1;
const EQUAL: u8 = 2;
const GREATER: u8 = 4;
const UNORDERED: u8 = 8;

impl Relation {
    pub fn parse(name: &str) -> Option<Relation> {
        let ordered = name.strip_suffix('u').unwrap_or(name);
        let outcomes = match ordered {
            "eq" => EQUAL,
            "ne" => LESS | GREATER,
            "lt" | "lo" => LESS,
            "le" | "ls" => LESS | EQUAL,
            "gt" | "hi" => GREATER,
            "ge" | "hs" => GREATER | EQUAL,
            "num" => LESS | EQUAL | GREATER,
            "nan" => UNORDERED,
            _ => return None,
        };
        Some(Relation(outcomes | if ordered == name { 0 } else { UNORDERED }))
    }

    #[inline(always)]
    pub fn holds<T: PartialOrd>(self, a: T, b: T) -> bool {
        let allows = |outcome| self.0 & outcome != 0;
        let (less, equal, greater) = (a < b, a == b, a > b);
        less & allows(LESS)
            | equal & allows(EQUAL)
            | greater & allows(GREATER)
            | !(less | equal | greater) & allows(UNORDERED)
    }

    /// Compares the elements that start at a bit.
    fn rule(self, ty: Type, flush: bool, position: u32) -> Rule {
        match ty.format() {
            None if ty.bits <= 32 => {
                // Moving the sign to the top and flipping it orders signed values as unsigned.
                let (spare, sign) = (32 - ty.bits, u32::from(ty.is_signed()) << 31);
                let key = move |value: u64| (value as u32) << spare ^ sign;
                Rule::new(move |[a, b, ..]| self.holds(key(a), key(b)).into())
            }
            None => Rule::new(move |[a, b, ..]| self.holds(ty.integer(a), ty.integer(b)).into()),
            Some(Format::F32) if !flush && position == 0 => {
                let value = |bits: u64| f32::from_bits(bits as u32);
                Rule::new(move |[a, b, ..]| self.holds(value(a), value(b)).into())
            }
            Some(format) => {
                let value =
                    move |bits: u64| format.to_f64(if flush { format.flush(bits) } else { bits });
                Rule::new(move |[a, b, ..]| {
                    self.holds(value(a >> position), value(b >> position)).into()
                })
            }
        }
    }
}

impl Decoder<'_> {
    pub fn set(&mut self, opcode: &str) -> Decoded {
        let relation = self.modifier(Relation::parse).ok_or(Problem::Unsupported)?;
        let output = if opcode == "set" { self.ty()? } else { Type::PRED };
        let ty = self.ty()?;
        require(!ty.paired || ty.format().is_some())?;
        let flush = self.flag("ftz");
        let (result, complement) = self.dst_and_flag(output)?;
        let sources = self.sources(&[ty, ty])?;
        let combine = self.choice(&Combine::NAMES[3..]);
        let compare = |position| relation.rule(ty, flush, position);
        if opcode == "setp" && complement.is_none() && combine.is_none() {
            self.compute(result, &sources, compare(0));
            return Ok(());
        }
        let first = self.derive(1, &sources, compare(0));
        let second = match ty.paired {
            true => self.derive(1, &sources, compare(ty.bits)),
            false => self.derive(1, &[first], Rule::new(|[a, ..]| !a)),
        };
        let mut answers = [first, second];
        if let Some(combine) = combine {
            let other = self.src(Type::PRED)?;
            answers = answers.map(|answer| self.derive(1, &[answer, other], logical(combine)));
        }
        self.compute(result, &answers[..1 + usize::from(ty.paired)], truth(output, ty.paired));
        if let Some(complement) = complement {
            self.compute(complement, &answers[1..], Rule::copy());
        }
        Ok(())
    }

    /// Takes the last type and operand of `slct`, and gives whether that operand is at least zero.
    pub fn not_negative(&mut self) -> Decoded<Src> {
        let ty = self.ty()?;
        let rule = Relation(GREATER | EQUAL).rule(ty, self.flag("ftz"), 0);
        let value = self.src(ty)?;
        Ok(self.derive(1, &[value], rule))
    }

    pub fn testp(&mut self) -> Decoded {
        let ty = self.ty()?;
        let format = ty.format().ok_or(Problem::Unsupported)?;
        let (least_normal, infinity) = (1 << format.fraction, format.infinity());
        let (low, high, or_zero) = self.one_of(&[
            ("finite", (0, infinity - 1, true)),
            ("infinite", (infinity, infinity, false)),
            ("number", (0, infinity, true)),
            ("notanumber", (infinity + 1, !0, false)),
            ("normal", (least_normal, infinity - 1, true)),
            ("subnormal", (1, least_normal - 1, false)),
        ])?;
        let test = move |magnitude| (low..=high).contains(&magnitude) || or_zero && magnitude == 0;
        self.simple(Type::PRED, &[ty], Rule::new(move |[a, ..]| test(format.magnitude(a)).into()))
    }
}

/// Turns one or two predicates into a type's true and false: 1.0 for floats, else all ones.
fn truth(output: Type, paired: bool) -> Rule {
    if output == Type::PRED {
        return Rule::copy().spread(Spread::Moved(1));
    }
    let bits = output.width() >> u32::from(paired);
    let yes = output.format().map_or(ones(bits), Format::one);
    Rule::new(move |[low, high, ..]| ((low & 1) * yes) | ((high & 1) * yes).unbounded_shl(bits))
}
