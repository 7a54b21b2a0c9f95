//! Integer arithmetic.

use super::super::rule::{Rule, Spread};
use super::super::types::{Type, ones};
use super::{Decoded, Decoder, Problem, require};

#[derive(Clone, Copy, PartialEq)]
pub enum Half {
    Low,
    High,
    Wide,
}

pub const HALVES: [(&str, Half); 3] = [("lo", Half::Low), ("hi", Half::High), ("wide", Half::Wide)];

/// The bits of a product from a position up.
pub fn product_from(ty: Type, position: u32, a: u64, b: u64) -> u64 {
    (ty.integer(a).wrapping_mul(ty.integer(b)) >> position) as u64
}

fn saturating_sum(a: u64, b: u64) -> u64 {
    (a as i32).saturating_add(b as i32) as u64
}

impl Decoder<'_> {
    pub fn integer(&mut self, opcode: &str) -> Decoded {
        let ty = self.ty()?;
        let packable = matches!(opcode, "add" | "min" | "max") && ty.bits == 16;
        require(ty.bits >= 16 && (packable || !ty.paired))?;
        let upward = |rule: Rule| rule.spread(Spread::Upward);
        let saturates = ty == Type::S32 && matches!(opcode, "add" | "sub") && self.flag("sat");
        let sum = |[a, b, ..]: [u64; 4]| a.wrapping_add(b);
        let rule = match opcode {
            "add" if saturates => Rule::new(|[a, b, ..]| saturating_sum(a, b)),
            "sub" if saturates => {
                Rule::new(|[a, b, ..]| (a as i32).saturating_sub(b as i32) as u64)
            }
            "add" if ty.paired => upward(Rule::new(move |operands| ty.map(operands, sum))),
            "add" => upward(Rule::new(sum)),
            "sub" => upward(Rule::new(|[a, b, ..]| a.wrapping_sub(b))),
            "neg" => upward(Rule::new(|[a, ..]| a.wrapping_neg())),
            "abs" => Rule::new(move |[a, ..]| (ty.extend(a) as i64).unsigned_abs()),
            "min" | "max" => extreme(ty, opcode == "max", self.flag("relu")),
            "div" | "rem" => divide(ty, opcode == "rem"),
            "sad" => Rule::new(move |[a, b, c, _]| {
                c.wrapping_add(ty.integer(a).abs_diff(ty.integer(b)) as u64)
            }),
            _ => return Err(Problem::Unsupported),
        };
        let operands = match opcode {
            "neg" | "abs" => 1,
            "sad" => 3,
            _ => 2,
        };
        self.simple(ty, &[ty; 3][..operands], rule)
    }

    /// A plain multiply is a multiply-add whose third operand is absent, and so zero.
    pub fn multiply(&mut self, opcode: &str) -> Decoded {
        let ty = self.integer_type()?;
        let half = self.one_of(&HALVES)?;
        let short = opcode.ends_with("24");
        require(
            (!short || ty.bits == 32 && half != Half::Wide) && (half != Half::Wide || ty.bits < 64),
        )?;
        let (factor, high) = if short { (ty.resized(24), 16) } else { (ty, ty.bits) };
        let rule = match half {
            Half::High if ty == Type::S32 && self.flag("sat") => {
                Rule::new(move |[a, b, c, _]| saturating_sum(product_from(factor, high, a, b), c))
            }
            Half::High => {
                Rule::new(move |[a, b, c, _]| product_from(factor, high, a, b).wrapping_add(c))
            }
            Half::Low if !short => {
                Rule::new(|[a, b, c, _]| a.wrapping_mul(b).wrapping_add(c)).spread(Spread::Upward)
            }
            Half::Low | Half::Wide => {
                let product = move |a, b| factor.extend(a).wrapping_mul(factor.extend(b));
                Rule::new(move |[a, b, c, _]| product(a, b).wrapping_add(c)).spread(Spread::Upward)
            }
        };
        let result = ty.resized(ty.bits << u32::from(half == Half::Wide));
        let operands = if opcode.starts_with("mad") { 3 } else { 2 };
        self.simple(result, &[ty, ty, result][..operands], rule)
    }

    pub fn dot_product(&mut self, opcode: &str) -> Decoded {
        let (terms, skipped) = match opcode {
            "dp4a" => (4, 0),
            _ => (2, self.one_of(&[("lo", 0), ("hi", 2)])?),
        };
        let left = self.word_type()?.resized(32 / terms);
        let right = self.word_type()?.resized(8);
        let rule = Rule::new(move |[a, b, c, _]| {
            (0..terms).fold(c, |sum, i| {
                let product =
                    product_term(left, a, i).wrapping_mul(product_term(right, b, skipped + i));
                sum.wrapping_add(product)
            })
        });
        self.simple(Type::U32, &[Type::U32; 3], rule)
    }
}

fn product_term(ty: Type, packed: u64, index: u32) -> u64 {
    ty.extend(packed >> (index * ty.bits))
}

fn extreme(ty: Type, greatest: bool, relu: bool) -> Rule {
    let floor = if relu { 0 } else { i128::MIN };
    Rule::new(move |operands| {
        ty.map(operands, |[a, b, ..]| {
            let (a, b) = (ty.integer(a), ty.integer(b));
            floor.max(if greatest { a.max(b) } else { a.min(b) }) as u64
        })
    })
}

/// Division by zero gives a value that depends on the machine.
fn divide(ty: Type, remainder: bool) -> Rule {
    let by_zero = move |b| b & ones(ty.bits) == 0;
    let rule = Rule::new(move |[a, b, ..]| {
        let (a, b) = (ty.extend(a), ty.extend(b));
        let quotient = match ty.is_signed() {
            _ if by_zero(b) => return !0,
            true => (a as i64).wrapping_div(b as i64) as u64,
            false => a / b,
        };
        if remainder { a.wrapping_sub(quotient.wrapping_mul(b)) } else { quotient }
    });
    rule.open_when(move |[_, b, ..]| by_zero(b))
}
