//! Additions, subtractions and multiply-adds that set or use the carry flag.

use super::super::op::{Reg, Src};
use super::super::rule::Rule;
use super::super::types::{Kind, Type};
use super::integer::{HALVES, Half, product_from};
use super::{Decoded, Decoder, require};

impl Decoder<'_> {
    pub fn carry(&mut self, opcode: &str) -> Decoded {
        let ty = self.integer_type()?;
        let result = self.dst(ty)?;
        let mut sources = self.sources(&[ty, ty])?;
        if opcode.starts_with("mad") {
            let half = self.one_of(&HALVES)?;
            require(half != Half::Wide)?;
            let position = if half == Half::High { ty.bits } else { 0 };
            let product = Rule::new(move |[a, b, ..]| product_from(ty, position, a, b));
            sources = vec![self.derive(ty.bits, &sources, product), self.src(ty)?];
        }
        let subtracts = opcode.starts_with("sub");
        let uses_carry = opcode.ends_with('c');
        sources.push(if uses_carry {
            Src::Reg(Reg::CARRY)
        } else {
            self.constant(flag(subtracts, subtracts))
        });

        // The hardware subtracts by adding the complement, so its carry is the opposite of a
        // borrow. The ISA speaks of one flag for both, so a chain that mixes them is left open.
        let unsigned = Type::new(Kind::Unsigned, ty.bits);
        let total = move |[a, b, carry, _]: [u64; 4]| {
            let b = if subtracts { !b } else { b };
            unsigned.integer(a) + unsigned.integer(b) + i128::from(carry & 1)
        };
        let mixed = move |[_, _, carry, _]: [u64; 4]| (carry & 2 != 0) != subtracts;
        let sum = Rule::new(move |operands| total(operands) as u64).open_when(mixed);
        let sum = self.derive(ty.bits, &sources, sum);
        if self.flag("cc") {
            let carry = Rule::new(move |operands| flag(total(operands) >> ty.bits != 0, subtracts));
            self.compute(Reg::CARRY, &sources, carry.open_when(mixed));
        }
        self.compute(result, &[sum], Rule::copy());
        Ok(())
    }
}

fn flag(carry: bool, from_subtraction: bool) -> u64 {
    u64::from(carry) | u64::from(from_subtraction) << 1
}
