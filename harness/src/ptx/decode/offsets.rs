//! Puts a check before each sum that may be pointer arithmetic, for a program that is linked so.
//!
//! A debug build scales an index and then adds it. The scaling may wrap, so it is done a second time
//! in a way that cannot. A null pointer looks like any zero, so a sum that leaves or reaches zero is a
//! fault only where it is compared with zero, which an optimiser may decide from the base alone.

use super::super::op::{Op, Reg, Src};
use super::super::rule::Rule;
use super::super::syntax::Instruction;
use super::Decoder;

impl Decoder<'_> {
    /// `instruction` has just been decoded.
    pub fn watch_offset(&mut self, instruction: &Instruction) {
        let ops = &self.output.program.ops;
        let (Some(&Op::Compute(result, [a, b, c, _], _)), end) = (ops.last(), ops.len()) else {
            return;
        };
        match (instruction.opcode, &instruction.modifiers[..]) {
            ("add", ["s64"]) => {
                for (pointer, offset) in [(a, b), (b, a)] {
                    let whole = offset.reg().and_then(|reg| self.unwrapped.get(&reg));
                    self.emit(Op::Offset(pointer, whole.copied().unwrap_or(offset)));
                }
                self.watch_null(result, a, b);
            }
            ("mad", ["lo", "s64"]) => {
                let whole = self.scale(a, b, false);
                self.emit(Op::Offset(c, whole));
                self.watch_null(result, c, whole);
            }
            ("mul", ["lo", "s64"]) | ("shl", ["b64"]) => {
                let whole = self.scale(a, b, instruction.opcode == "shl");
                self.unwrapped.insert(result, whole);
            }
            ("mov" | "selp", ["b64" | "u64" | "s64"]) => {
                let flags = [a, b].map(|source| self.null_flag(source));
                self.set_null_flag(result, &flags, Rule::new(|[a, b, ..]| a | b));
            }
            ("setp", ["eq" | "ne", "s64" | "b64" | "u64"]) => {
                let is_tested = |[flag, other, ..]: [u64; 4]| flag & u64::from(other == 0);
                for (pointer, other) in [(a, b), (b, a)] {
                    let sources = [self.null_flag(pointer), other];
                    let crossed = self.derive(1, &sources, Rule::new(is_tested));
                    self.emit(Op::NullTest(crossed));
                }
            }
            _ => return,
        }
        // The instruction may overwrite its operands, so it goes last.
        self.output.program.ops[end - 1..].rotate_left(1);
    }

    fn watch_null(&mut self, sum: Reg, base: Src, offset: Src) {
        // Every counter leaves or reaches zero by steps of one.
        let counts = [1, !0].map(|step| self.constant(step)).contains(&offset);
        let crosses = move |[base, offset, earlier, _]: [u64; 4]| {
            earlier | u64::from(!counts && (base == 0) != (base.wrapping_add(offset) == 0))
        };
        self.set_null_flag(sum, &[base, offset, self.null_flag(base)], Rule::new(crosses));
    }

    fn null_flag(&self, value: Src) -> Src {
        let flag = value.reg().and_then(|reg| self.null_flags.get(&reg));
        flag.copied().map_or(Src::ZERO, Src::Reg)
    }

    /// A register has one flag, whichever path writes it.
    fn set_null_flag(&mut self, register: Reg, sources: &[Src], rule: Rule) {
        let flag = self.null_flags.get(&register).copied().unwrap_or_else(|| self.temporary(1));
        self.null_flags.insert(register, flag);
        self.compute(flag, sources, rule);
    }

    fn scale(&mut self, index: Src, by: Src, is_shift: bool) -> Src {
        let product = move |[index, by, ..]: [u64; 4]| {
            let size = if is_shift { 1 << (by as u32).min(62) } else { by as i64 };
            (index as i64).saturating_mul(size) as u64
        };
        self.derive(64, &[index, by], Rule::new(product))
    }
}
