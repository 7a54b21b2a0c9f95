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
            ("mov", ["b64" | "u64"]) => {
                let crossed = self.crossed_null(a);
                self.null_crossings.extend(crossed.map(|crossed| (result, crossed)));
            }
            ("setp", ["eq" | "ne", "s64" | "b64" | "u64"]) if b == Src::ZERO => {
                if let Some(crossed) = self.crossed_null(a) {
                    self.emit(Op::NullTest(crossed));
                }
            }
            _ => return,
        }
        // The instruction may overwrite its operands, so it goes last.
        self.output.program.ops[end - 1..].rotate_left(1);
    }

    fn watch_null(&mut self, sum: Reg, base: Src, offset: Src) {
        let crosses = |[base, offset, ..]: [u64; 4]| {
            u64::from((base == 0) != (base.wrapping_add(offset) == 0))
        };
        let crossed = self.derive(1, &[base, offset], Rule::new(crosses));
        self.null_crossings.insert(sum, crossed);
    }

    fn crossed_null(&self, value: Src) -> Option<Src> {
        self.null_crossings.get(&value.reg()?).copied()
    }

    fn scale(&mut self, index: Src, by: Src, is_shift: bool) -> Src {
        let product = move |[index, by, ..]: [u64; 4]| {
            let size = if is_shift { 1 << (by as u32).min(62) } else { by as i64 };
            (index as i64).saturating_mul(size) as u64
        };
        self.derive(64, &[index, by], Rule::new(product))
    }
}
