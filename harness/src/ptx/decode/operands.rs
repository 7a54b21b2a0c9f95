//! Takes the current instruction's modifiers and operands.

use super::super::address::Space;
use super::super::op::{Op, Reg, Special, Src};
use super::super::program::RESERVED_SHARED;
use super::super::rule::{Rule, Spread};
use super::super::syntax::Operand;
use super::super::types::{Type, ones};
use super::scope::Binding;
use super::{Decoded, Decoder, Problem, require};

/// The beginnings of special registers that the evaluator lacks.
const OTHER_SPECIALS: [&str; 9] = [
    "%envreg",
    "%pm",
    "%cluster",
    "%ncluster",
    "%is_explicit_cluster",
    "%reserved_smem",
    "%total_smem",
    "%aggr_smem",
    "%current_graph",
];

pub fn malformed<T>(message: impl Into<String>) -> Decoded<T> {
    Err(Problem::Malformed(message.into()))
}

pub fn is_sink(operand: &Operand) -> bool {
    *operand == Operand::Name("_", None)
}

/// The element that `.x` or `.r` and their like choose.
fn axis(selector: &str) -> Option<usize> {
    let position = |names: [&str; 4]| names.iter().position(|&name| name == selector);
    position(["x", "y", "z", "w"]).or(position(["r", "g", "b", "a"]))
}

impl<'a> Decoder<'a> {
    /// Takes the first modifier that converts.
    pub fn modifier<T>(&mut self, convert: impl Fn(&str) -> Option<T>) -> Option<T> {
        let mut modifiers = self.modifiers.iter().enumerate();
        let (index, value) = modifiers.find_map(|(i, name)| Some((i, convert(name)?)))?;
        self.modifiers.remove(index);
        Some(value)
    }

    pub fn flag(&mut self, name: &str) -> bool {
        self.choice(&[(name, ())]).is_some()
    }

    pub fn choice<T: Copy>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        self.modifier(|name| Some(choices.iter().find(|choice| choice.0 == name)?.1))
    }

    /// As [`choice`](Self::choice), where the instruction must make one.
    pub fn one_of<T: Copy>(&mut self, choices: &[(&str, T)]) -> Decoded<T> {
        self.choice(choices).ok_or(Problem::Unsupported)
    }

    /// Takes a type of any width.
    pub fn any_type(&mut self) -> Decoded<Type> {
        self.modifier(Type::parse).ok_or(Problem::Unsupported)
    }

    /// Takes a type that fits one register.
    pub fn ty(&mut self) -> Decoded<Type> {
        let ty = self.any_type()?;
        require(ty.width() <= 64).map(|()| ty)
    }

    /// Takes an integer or bit type of 16 to 64 bits.
    pub fn integer_type(&mut self) -> Decoded<Type> {
        let ty = self.ty()?;
        require(ty.format().is_none() && !ty.paired && ty.bits >= 16).map(|()| ty)
    }

    pub fn word_type(&mut self) -> Decoded<Type> {
        let ty = self.integer_type()?;
        require(ty.bits == 32).map(|()| ty)
    }

    pub fn next(&mut self) -> Decoded<&'a Operand<'a>> {
        let next = self.operands.split_off_first();
        next.ok_or(Problem::Misfit("an operand is missing"))
    }

    pub fn src(&mut self, ty: Type) -> Decoded<Src> {
        let operand = self.next()?;
        self.source(operand, ty)
    }

    pub fn sources(&mut self, types: &[Type]) -> Decoded<Vec<Src>> {
        types.iter().map(|&ty| self.src(ty)).collect()
    }

    pub fn dst(&mut self, ty: Type) -> Decoded<Reg> {
        let operand = self.next()?;
        self.destination(operand, ty)
    }

    /// Takes a result that may be followed by `|` and a predicate.
    pub fn dst_and_flag(&mut self, ty: Type) -> Decoded<(Reg, Option<Reg>)> {
        match self.next()? {
            Operand::Pair(pair) => {
                let flag = self.destination(&pair[1], Type::PRED)?;
                Ok((self.destination(&pair[0], ty)?, Some(flag)))
            }
            operand => Ok((self.destination(operand, ty)?, None)),
        }
    }

    pub fn binding(&mut self, name: &'a str) -> Decoded<Binding<'a>> {
        let binding = self.lookup(name);
        binding.map_or_else(|| malformed(format!("`{name}` is not declared")), Ok)
    }

    pub fn destination(&mut self, operand: &Operand<'a>, ty: Type) -> Decoded<Reg> {
        let &Operand::Name(name, selector) = operand else {
            return Err(Problem::Misfit("the result must be a register"));
        };
        if is_sink(operand) {
            return Ok(self.temporary(ty.width()));
        }
        let Binding::Register(rows) = self.binding(name)? else {
            return malformed(format!("`{name}` is not a register"));
        };
        let register = match selector {
            None => rows.single(),
            Some(selector) => axis(selector).and_then(|i| rows.all().get(i).copied()),
        };
        match register {
            Some(register) if register.bits >= ty.width() => Ok(register),
            Some(_) => Err(Problem::Misfit("a register is narrower than the type")),
            None => Err(Problem::Unsupported),
        }
    }

    pub fn source(&mut self, operand: &Operand<'a>, ty: Type) -> Decoded<Src> {
        match *operand {
            Operand::Literal(literal) => {
                let bits = literal.bits(ty).ok_or(Problem::Unsupported)?;
                Ok(self.constant(bits))
            }
            Operand::Name(name, selector) => match self.lookup(name) {
                Some(Binding::Register(_)) => {
                    let (index, bits) = (self.destination(operand, ty)?.index, ty.width());
                    Ok(Src::Reg(Reg { index, bits }))
                }
                Some(binding) => self.address_of(binding),
                None => self.special(name, selector),
            },
            Operand::Offset(name, offset) => {
                let base = self.source(&Operand::Name(name, None), ty)?;
                let sum = Rule::new(move |[a, ..]| a.wrapping_add(offset));
                Ok(self.derive(ty.width(), &[base], sum.spread(Spread::Upward)))
            }
            Operand::Not(ref inner) if ty == Type::PRED => {
                let predicate = self.source(inner, ty)?;
                Ok(self.derive(1, &[predicate], Rule::new(|[a, ..]| !a)))
            }
            _ => Err(Problem::Unsupported),
        }
    }

    pub fn address_of(&mut self, binding: Binding) -> Decoded<Src> {
        match binding {
            Binding::Local(local) => Ok(self.local_address(local)),
            Binding::Symbol(symbol) => {
                Ok(self.constant(symbol.address().ok_or(Problem::Unsupported)?))
            }
            _ => Err(Problem::Unsupported),
        }
    }

    /// A guard's predicate, and the value for which it holds.
    pub fn condition(&mut self, guard: &Operand<'a>) -> Decoded<(Src, bool)> {
        match guard {
            Operand::Not(inner) => Ok((self.source(inner, Type::PRED)?, false)),
            _ => Ok((self.source(guard, Type::PRED)?, true)),
        }
    }

    /// The elements of `{a, b}` or of a vector register, or else the one operand.
    pub fn elements(&mut self, operand: &Operand<'a>, count: usize) -> Decoded<Vec<Operand<'a>>> {
        match *operand {
            Operand::List(ref items) if items.len() == count => Ok(items.clone()),
            Operand::List(_) => malformed(format!("expected {count} elements")),
            Operand::Name(name, None) if count > 1 && count <= 4 => {
                let selectors = ["x", "y", "z", "w"].into_iter().take(count);
                Ok(selectors.map(|axis| Operand::Name(name, Some(axis))).collect())
            }
            _ => require(count == 1).map(|()| vec![operand.clone()]),
        }
    }

    pub fn read_special(&mut self, special: Special) -> Src {
        let result = self.temporary(64);
        self.emit(Op::Special(result, special));
        Src::Reg(result)
    }

    fn special(&mut self, name: &str, selector: Option<&str>) -> Decoded<Src> {
        let axis = selector.and_then(axis).filter(|&axis| axis < 3);
        let axis = || axis.ok_or(Problem::Unsupported);
        let lanes = |mask: fn(u32) -> u64| Rule::new(move |[lane, ..]| mask(lane as u32));
        let high = || Rule::new(|[a, ..]| a >> 32);
        // These depend on the card and on where it puts a block.
        let placed = |value: u64| Rule::new(move |_| value).approximate();
        let (special, rule) = match name {
            "%tid" => (Special::Thread(axis()?), None),
            "%ntid" => (Special::BlockSize(axis()?), None),
            "%ctaid" => (Special::Block(axis()?), None),
            "%nctaid" => (Special::GridSize(axis()?), None),
            "%laneid" => (Special::Lane, None),
            "%lanemask_eq" => (Special::Lane, Some(lanes(|lane| 1 << lane))),
            "%lanemask_lt" => (Special::Lane, Some(lanes(ones))),
            "%lanemask_le" => (Special::Lane, Some(lanes(|lane| ones(lane + 1)))),
            "%lanemask_ge" => (Special::Lane, Some(lanes(|lane| !ones(lane)))),
            "%lanemask_gt" => (Special::Lane, Some(lanes(|lane| !ones(lane + 1)))),
            "%warpid" => (Special::Warp, None),
            "%nwarpid" => (Special::Lane, Some(placed(64))),
            "%smid" => (Special::Lane, Some(placed(0))),
            "%nsmid" | "%gridid" => (Special::Lane, Some(placed(1))),
            "%reserved_smem_offset_1" => {
                return Ok(self.constant(Space::Shared.variable(RESERVED_SHARED)));
            }
            "%dynamic_smem_size" => (Special::DynamicShared, None),
            "%clock" | "%clock64" => (Special::Clock, None),
            "%clock_hi" => (Special::Clock, Some(high())),
            "%globaltimer" | "%globaltimer_lo" => (Special::Timer, None),
            "%globaltimer_hi" => (Special::Timer, Some(high())),
            _ if OTHER_SPECIALS.iter().any(|start| name.starts_with(start)) => {
                return Err(Problem::Unsupported);
            }
            _ => return malformed(format!("`{name}` is not declared")),
        };
        let value = self.read_special(special);
        Ok(rule.map_or(value, |rule| self.derive(64, &[value], rule)))
    }
}
