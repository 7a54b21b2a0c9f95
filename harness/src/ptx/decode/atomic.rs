//! `atom` and `red`.

use super::super::op::{Atomic, Combine, Manner, Op, Src};
use super::super::real::Format;
use super::super::rule::{Rule, Scalar, Spread};
use super::super::types::Type;
use super::memory::Target;
use super::mode::Mode;
use super::{Decoded, Decoder, Problem, require};

#[derive(Clone, Copy, PartialEq)]
enum Update {
    Combine(Combine),
    Increment,
    Decrement,
    Exchange,
    Swap,
}

const ATOMICS: [(&str, Update); 10] = [
    ("add", Update::Combine(Combine::Add)),
    ("min", Update::Combine(Combine::Min)),
    ("max", Update::Combine(Combine::Max)),
    ("and", Update::Combine(Combine::And)),
    ("or", Update::Combine(Combine::Or)),
    ("xor", Update::Combine(Combine::Xor)),
    ("inc", Update::Increment),
    ("dec", Update::Decrement),
    ("exch", Update::Exchange),
    ("cas", Update::Swap),
];

impl Update {
    fn atomic(self, ty: Type, operands: [Src; 2]) -> Decoded<Atomic> {
        let value = move |bits| ty.extend(bits);
        // Counters commute only if all threads give the same limit, as they do with a constant.
        let counts =
            |class| operands[0].reg().map_or(Manner::Commuting(class), |_| Manner::Ordered);
        let (update, manner): (Box<dyn Scalar>, _) = match (self, ty.format()) {
            (Update::Combine(Combine::Add), Some(format)) => {
                (Box::new(float_sum(ty, format)), Manner::Ordered)
            }
            (_, Some(_)) => return Err(Problem::Unsupported),
            (Update::Combine(combine), _) => {
                let signed = ty.is_signed() && combine != Combine::Add;
                let class = 2 * combine as u8 + u8::from(signed);
                (Box::new(move |[old, b, ..]| combine.apply(ty, old, b)), Manner::Commuting(class))
            }
            (Update::Increment, _) => (
                Box::new(
                    move |[old, b, ..]| {
                        if value(old) >= value(b) { 0 } else { old.wrapping_add(1) }
                    },
                ),
                counts(12),
            ),
            (Update::Decrement, _) => (
                Box::new(
                    move |[old, b, ..]| {
                        if value(old) == 0 || value(old) > value(b) { b } else { old - 1 }
                    },
                ),
                counts(13),
            ),
            (Update::Exchange, _) => (Box::new(|[_, b, ..]| b), Manner::Replace),
            (Update::Swap, _) => (
                Box::new(move |[old, b, c, _]| if value(old) == value(b) { c } else { old }),
                Manner::Swap,
            ),
        };
        Ok(Atomic {
            result: None,
            operands,
            update,
            spread: match self {
                Update::Combine(combine) if ty.format().is_none() => combine.spread(),
                Update::Exchange => Spread::Bitwise,
                _ => Spread::All,
            },
            manner,
        })
    }
}

/// Single-precision sums flush subnormal numbers in global memory but not in shared.
fn float_sum(ty: Type, format: Format) -> impl Scalar {
    move |operands @ [.., global]| {
        let mut mode = Mode::plain(format);
        mode.flush = global != 0 && format == Format::F32;
        ty.map(operands, |[old, b, ..]| mode.add(old, b))
    }
}

impl Decoder<'_> {
    pub fn atomic(&mut self, opcode: &str) -> Decoded {
        let (length, ty) = (self.vector_length(), self.ty()?);
        let results = (opcode == "atom").then(|| self.next()).transpose()?;
        let results = results.map(|results| self.elements(results, length)).transpose()?;
        let (address, values) = (self.next()?, self.next()?);
        let values = self.elements(values, length)?;
        let Target::Memory(mut access) = self.target(address, ty, 1)? else {
            return Err(Problem::Unsupported);
        };
        access.strong = true;
        let operation = self.one_of(&ATOMICS)?;
        require(self.flag("noftz") == (ty.format().is_some() && ty.bits == 16))?;
        let swap = if operation == Update::Swap { self.src(ty)? } else { Src::ZERO };
        let mut copies = Vec::new();
        for (index, value) in values.iter().enumerate() {
            let mut atomic = operation.atomic(ty, [self.source(value, ty)?, swap])?;
            if let Some(results) = &results {
                let result = self.destination(&results[index], ty)?;
                // A result may be the operand of a later element.
                let old = if length == 1 { result } else { self.temporary(result.bits) };
                copies.extend((length > 1).then_some((result, old)));
                atomic.result = Some(old);
            }
            self.emit(Op::Atomic(access, Box::new(atomic)));
            access.offset = access.offset.wrapping_add(ty.bytes() as u64);
        }
        for (result, old) in copies {
            self.compute(result, &[Src::Reg(old)], Rule::copy());
        }
        Ok(())
    }
}
