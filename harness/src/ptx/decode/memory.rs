//! Loads, stores and conversions of addresses.

use super::super::address::{Slot, Space};
use super::super::link::Symbol;
use super::super::op::{Access, Op, Reg, Src};
use super::super::rule::{Rule, Spread};

use super::super::syntax::{Literal, Operand};
use super::super::types::{Type, ones};

use super::moves::{extract, insert};
use super::operands::{is_sink, malformed};
use super::scope::{Binding, Rows};
use super::{Decoded, Decoder, Problem, require};

const SPACES: [(&str, Space); 9] = [
    ("global", Space::Global),
    ("shared", Space::Shared),
    ("shared::cta", Space::Shared),
    // Launches have no clusters, so a cluster is one block.
    ("shared::cluster", Space::Shared),
    ("local", Space::Local),
    ("const", Space::Const),
    ("param", Space::Param),
    ("param::entry", Space::Param),
    ("param::func", Space::Param),
];

const STRONG: [&str; 6] = ["volatile", "relaxed", "acquire", "release", "acq_rel", "mmio"];

/// Scopes and cache operators, which change nothing where one thread runs at a time.
const HINTS: [&str; 13] =
    ["weak", "cta", "cluster", "gpu", "sys", "nc", "ca", "cg", "cs", "lu", "cv", "wb", "wt"];

pub enum Target {
    Memory(Access),
    /// A parameter held in registers, and a byte offset.
    Parameter(Rows, u64),
}

impl<'a> Decoder<'a> {
    /// Takes the modifiers that say where and how, and reads an address operand.
    pub fn target(&mut self, operand: &Operand<'a>, ty: Type, elements: usize) -> Decoded<Target> {
        let mut space = self.choice(&SPACES).unwrap_or(Space::Generic);
        let strong = self.modifiers.iter().any(|name| STRONG.contains(name));
        if self.flag("L2::cache_hint") {
            self.operands.split_off_last();
        }
        self.modifiers.retain(|name| {
            !(STRONG.contains(name)
                || HINTS.contains(name)
                || name.starts_with("L1::")
                || name.starts_with("L2::"))
        });
        require(ty.width() >= 8)?;
        let Operand::Memory(inner) = operand else {
            return malformed("an address must be in brackets");
        };
        let (name, offset) = match inner[..] {
            [Operand::Name(name, None)] => (Some(name), 0),
            [Operand::Offset(name, offset)] => (Some(name), offset),
            [Operand::Literal(Literal::Integer(address))] => (None, address),
            _ => return Err(Problem::Unsupported),
        };
        let base = match name.map(|name| self.binding(name)).transpose()? {
            None => Src::ZERO,
            Some(Binding::Parameter(rows)) => return Ok(Target::Parameter(rows, offset)),
            Some(Binding::Register(rows)) => {
                let register = rows.single().ok_or(Problem::Unsupported)?;
                // Narrower addresses are extended with zeros.
                let narrow = register.bits < space.mask_and_window().0.count_ones();
                let whole = || extract(Type::U64.resized(register.bits), 0);
                if narrow {
                    self.derive(64, &[Src::Reg(register)], whole())
                } else {
                    Src::Reg(register)
                }
            }
            Some(binding) => {
                if let (Binding::Symbol(Symbol::Variable(own, _)), Space::Generic) =
                    (binding, space)
                {
                    space = own;
                }
                self.address_of(binding)?
            }
        };
        let access = Access::new(space, base, offset, ty.resized(ty.width()), elements);
        Ok(Target::Memory(Access { strong, ..access }))
    }

    pub fn load(&mut self, used_bytes: u64) -> Decoded {
        let (length, ty) = (self.vector_length(), self.any_type()?);
        let (to, from) = (self.next()?, self.next()?);
        let (to, ty) = self.words(to, ty, length)?;
        let mut results = Vec::new();
        for (index, operand) in to.iter().enumerate() {
            let used = used_bytes >> (index * ty.bytes()) & ones(ty.bytes() as u32) != 0;
            let result = self.destination(operand, ty)?;
            results.push((used && !is_sink(operand)).then_some(result));
        }
        match self.target(from, ty, results.len())? {
            Target::Memory(access) => self.emit(Op::Load(access, results)),
            Target::Parameter(rows, offset) => {
                for (index, result) in results.into_iter().enumerate() {
                    let Some(result) = result else { continue };
                    let (row, position) = parameter_part(rows, offset, ty, index)?;
                    let whole = row.bits == ty.width() && result.bits == row.bits;
                    let rule = if whole { Rule::copy() } else { extract(ty, position) };
                    self.compute(result, &[Src::Reg(row)], rule);
                }
            }
        }
        Ok(())
    }

    pub fn store(&mut self) -> Decoded {
        let (length, ty) = (self.vector_length(), self.any_type()?);
        let (to, from) = (self.next()?, self.next()?);
        let (from, ty) = self.words(from, ty, length)?;
        let values =
            from.iter().map(|value| (!is_sink(value)).then(|| self.source(value, ty)).transpose());
        let values = values.collect::<Decoded<Vec<_>>>()?;
        match self.target(to, ty, values.len())? {
            Target::Memory(access) => self.emit(Op::Store(access, values)),
            Target::Parameter(rows, offset) => {
                for (index, value) in values.into_iter().enumerate() {
                    let Some(value) = value else { continue };
                    match parameter_part(rows, offset, ty, index)? {
                        (row, _) if row.bits == ty.width() => {
                            self.compute(row, &[value], Rule::copy())
                        }
                        (row, position) => {
                            self.compute(row, &[Src::Reg(row), value], insert(ty.width(), position))
                        }
                    }
                }
            }
        }
        Ok(())
    }

    pub fn address_space(&mut self, opcode: &str) -> Decoded {
        let space = self.one_of(&SPACES)?;
        if opcode == "isspacep" {
            let inside = move |slot: Slot| {
                slot.space == space || space == Space::Global && slot.space == Space::Param
            };
            let rule = Rule::new(move |[a, ..]| Slot::of(a).is_some_and(inside).into());
            return self.simple(Type::PRED, &[Type::U64], rule);
        }
        let (mask, window) = space.mask_and_window();
        let (mask, window) = match (self.flag("to"), space) {
            (true, Space::Local) => (!0, 0),
            (true, _) => (mask, 0),
            (false, _) => (mask, window),
        };
        require(self.flag("u64"))?;
        let rule = Rule::new(move |[a, ..]| a & mask | window).spread(Spread::Upward);
        self.simple(Type::U64, &[Type::U64], rule)
    }
}

/// The register and bit position of one element of an access to a parameter.
fn parameter_part(rows: Rows, offset: u64, ty: Type, index: usize) -> Decoded<(Reg, u32)> {
    let offset = offset.wrapping_add((index * ty.bytes()) as u64);
    let position = 8 * (offset % 8) as u32;
    let row = rows.all().get((offset / 8) as usize).copied();
    let row = row.filter(|row| position + ty.width() <= row.bits);
    Ok((row.ok_or(Problem::Unsupported)?, position))
}
