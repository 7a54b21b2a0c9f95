//! Logic, shifts, permutations and bit fields.

use super::super::op::{Combine, Src};
use super::super::rule::{Rule, Spread};
use super::super::types::{Kind, Type, ones};
use super::{Decoded, Decoder, Problem, require};

const WORD: Type = Type::U32;

/// Each mode of `prmt`, as the general selector that each value of its two bits stands for.
const PERMUTATIONS: [(&str, [u64; 4]); 6] = [
    ("f4e", [0x3210, 0x4321, 0x5432, 0x6543]),
    ("b4e", [0x5670, 0x6701, 0x7012, 0x0123]),
    ("rc8", [0x0000, 0x1111, 0x2222, 0x3333]),
    ("ecl", [0x3210, 0x3211, 0x3222, 0x3333]),
    ("ecr", [0x0000, 0x1110, 0x2210, 0x3210]),
    ("rc16", [0x1010, 0x3232, 0x1010, 0x3232]),
];

pub fn concatenate(low: u64, high: u64) -> u64 {
    low & ones(32) | high << 32
}

fn permute(bytes: u64, selector: u64) -> u64 {
    (0..4).fold(0, |result, i| {
        let choice = selector >> (4 * i);
        let byte = (bytes >> (8 * (choice & 7))) as i8;
        let byte = if choice & 8 == 0 { byte } else { byte >> 7 };
        result | u64::from(byte as u8) << (8 * i)
    })
}

fn look_up(table: u64, [a, b, c, _]: [u64; 4]) -> u64 {
    let term = |row: u64| {
        let literal = |value: u64, bit: u64| if row & bit == 0 { !value } else { value };
        literal(a, 4) & literal(b, 2) & literal(c, 1)
    };
    (0..8).filter(|row| table >> row & 1 != 0).fold(0, |all, row| all | term(row))
}

/// The position of the `offset`th set bit of a mask, counting from `base` in either direction.
fn find_nth_set(mask: u64, base: u32, offset: i32) -> Option<u32> {
    let set = |position: &u32| mask >> position & 1 != 0;
    let skipped = offset.unsigned_abs().saturating_sub(1) as usize;
    match offset {
        _ if base >= 32 => None,
        0 => Some(base).filter(set),
        1.. => (base..32).filter(set).nth(skipped),
        _ => (0..=base).rev().filter(set).nth(skipped),
    }
}

/// A bit count of 0 to 32, from a register that may hold more.
#[derive(Clone, Copy)]
pub struct Count {
    clamps: bool,
}

impl Count {
    pub fn of(self, value: u64) -> u32 {
        if self.clamps { (value as u32).min(32) } else { value as u32 % 32 }
    }
}

impl Decoder<'_> {
    pub fn count_mode(&mut self) -> Decoded<Count> {
        let clamps = self.one_of(&[("clamp", true), ("wrap", false)])?;
        Ok(Count { clamps })
    }

    pub fn logic(&mut self, opcode: &str) -> Decoded {
        let ty = self.ty()?;
        let (operands, rule) = match opcode {
            "and" => (2, logical(Combine::And)),
            "or" => (2, logical(Combine::Or)),
            "xor" => (2, logical(Combine::Xor)),
            "not" => (1, Rule::new(|[a, ..]| !a).spread(Spread::Bitwise)),
            "cnot" => (1, Rule::new(move |[a, ..]| u64::from(ty.extend(a) == 0))),
            _ => return self.lop3(),
        };
        self.simple(ty, &[ty; 2][..operands], rule)
    }

    fn lop3(&mut self) -> Decoded {
        let (result, flag) = self.dst_and_flag(WORD)?;
        let sources = self.sources(&[WORD; 4])?;
        let table = self.output.program.constant(sources[3]).ok_or(Problem::Unsupported)?;
        let rule = Rule::new(move |operands| look_up(table, operands));
        self.compute(result, &sources[..3], rule.spread(Spread::Bitwise));
        if let Some(flag) = flag {
            let combine = self.one_of(&Combine::NAMES[3..5])?;
            let nonzero = Rule::new(|[a, ..]| u64::from(a as u32 != 0));
            let sources = [self.derive(1, &[Src::Reg(result)], nonzero), self.src(Type::PRED)?];
            self.compute(flag, &sources, logical(combine));
        }
        Ok(())
    }

    pub fn shift(&mut self, opcode: &str) -> Decoded {
        let ty = self.integer_type()?;
        let rule = match opcode {
            "shl" => Rule::new(|[a, b, ..]| a.unbounded_shl(b as u32)),
            "shr" if ty.is_signed() => {
                Rule::new(move |[a, b, ..]| (ty.extend(a) as i64).unbounded_shr(b as u32) as u64)
            }
            "shr" => Rule::new(move |[a, b, ..]| (a & ones(ty.bits)).unbounded_shr(b as u32)),
            _ => {
                require(ty.bits == 32)?;
                let rule = if opcode == "shf" { self.funnel()? } else { self.permutation() };
                return self.simple(ty, &[ty; 3], rule.spread(Spread::Moved(2)));
            }
        };
        self.simple(ty, &[ty, WORD], rule.spread(Spread::Moved(1)))
    }

    fn funnel(&mut self) -> Decoded<Rule> {
        let left = self.one_of(&[("l", true), ("r", false)])?;
        let count = self.count_mode()?;
        let shift = move |c| if left { 32 - count.of(c) } else { count.of(c) };
        Ok(Rule::new(move |[a, b, c, _]| concatenate(a, b) >> shift(c)))
    }

    fn permutation(&mut self) -> Rule {
        let mode = self.choice(&PERMUTATIONS);
        let selector = move |c: u64| mode.map_or(c, |selectors| selectors[c as usize % 4]);
        Rule::new(move |[a, b, c, _]| permute(concatenate(a, b), selector(c)))
    }

    pub fn scan(&mut self, opcode: &str) -> Decoded {
        let ty = self.integer_type()?;
        let spare = 64 - ty.bits;
        let rule = match opcode {
            "popc" => Rule::new(move |[a, ..]| (a << spare).count_ones().into()),
            "clz" => Rule::new(move |[a, ..]| (a << spare).leading_zeros().min(ty.bits).into()),
            "bfind" => {
                let from_top = self.flag("shiftamt");
                Rule::new(move |[a, ..]| {
                    let value = ty.integer(a);
                    let position = (value ^ value >> 127).checked_ilog2();
                    position.map_or(!0, |at| if from_top { ty.bits - 1 - at } else { at }).into()
                })
            }
            "brev" => {
                let rule = Rule::new(move |[a, ..]| a.reverse_bits() >> spare);
                return self.simple(ty, &[ty], rule.spread(Spread::Moved(1)));
            }
            _ => {
                let find = |[a, b, c, _]: [u64; 4]| {
                    find_nth_set(a, b as u32, c as i32).unwrap_or(!0).into()
                };
                let rule = Rule::new(find).open_when(|[_, base, ..]| base as u32 >= 32);
                return self.simple(WORD, &[WORD; 3], rule);
            }
        };
        self.simple(WORD, &[ty], rule)
    }

    pub fn field(&mut self, opcode: &str) -> Decoded {
        let ty = self.integer_type()?;
        let byte = |value: u64| u32::from(value as u8);
        // The ISA allows positions and lengths up to 255, and past that the widths disagree.
        let too_far = |position: u64, length: u64| (position | length) as u32 > 255;
        match opcode {
            "bfe" => {
                let take = move |[a, position, length, _]: [u64; 4]| {
                    let shifted = ty.integer(a).unbounded_shr(byte(position));
                    low_bits(ty.kind, shifted as u64, byte(length))
                };
                let rule = Rule::new(take).open_when(move |[_, b, c, _]| too_far(b, c));
                self.simple(ty, &[ty, WORD, WORD], rule.spread(Spread::Moved(1)))
            }
            "bfi" => {
                let put = move |[a, b, position, length]: [u64; 4]| {
                    let mask = ones(byte(length)).unbounded_shl(byte(position));
                    b & !mask | a.unbounded_shl(byte(position)) & mask
                };
                let rule = Rule::new(put).open_when(move |[_, _, c, d]| too_far(c, d));
                self.simple(ty, &[ty, ty, WORD, WORD], rule.spread(Spread::Moved(2)))
            }
            _ => {
                require(ty.bits == 32)?;
                let count = self.count_mode()?;
                let rule = match opcode {
                    "bmsk" => Rule::new(move |[a, b, ..]| ones(count.of(b)) << count.of(a)),
                    _ => Rule::new(move |[a, b, ..]| low_bits(ty.kind, a, count.of(b)))
                        .spread(Spread::Moved(1)),
                };
                self.simple(ty, &[ty; 2], rule)
            }
        }
    }
}

/// The lowest bits of a value, extended as a type of that kind and length.
fn low_bits(kind: Kind, value: u64, length: u32) -> u64 {
    if length == 0 { 0 } else { Type::new(kind, length).extend(value) }
}

pub fn logical(combine: Combine) -> Rule {
    let rule = match combine {
        Combine::And => Rule::new(|[a, b, ..]| a & b),
        Combine::Or => Rule::new(|[a, b, ..]| a | b),
        _ => Rule::new(|[a, b, ..]| a ^ b),
    };
    rule.spread(combine.spread())
}
