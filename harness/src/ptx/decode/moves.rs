//! Instructions that copy, pack, unpack and choose between values.

use super::super::op::{Reg, Src};
use super::super::rule::{Rule, Spread};
use super::super::syntax::Operand;
use super::super::types::{Kind, Type, ones};
use super::operands::is_sink;
use super::scope::Binding;
use super::{Decoded, Decoder, Problem, require};

/// Takes the value of a type that starts at a bit, extended as a load would extend it.
pub fn extract(ty: Type, position: u32) -> Rule {
    let whole = ty.resized(ty.width());
    Rule::new(move |[a, ..]| whole.extend(a >> position)).spread(Spread::Moved(1))
}

/// Puts the second operand into the first.
pub fn insert(bits: u32, position: u32) -> Rule {
    let mask = ones(bits) << position;
    Rule::new(move |[a, b, ..]| a & !mask | b << position & mask).spread(Spread::Moved(2))
}

impl<'a> Decoder<'a> {
    pub fn vector_length(&mut self) -> usize {
        self.choice(&[("v2", 2), ("v4", 4), ("v8", 8)]).unwrap_or(1)
    }

    pub fn mov(&mut self) -> Decoded {
        let length = self.vector_length();
        let ty = self.any_type()?;
        let (to, from) = (self.next()?, self.next()?);
        if length > 1 || ty.bits > 64 {
            let (to, ty) = self.words(to, ty, length)?;
            let (from, _) =
                self.words(from, ty.resized(ty.bits * (to.len() / length) as u32), length)?;
            return self.copy_all(&to, &from, ty);
        }
        match (self.parts(to), self.parts(from)) {
            (Some(parts), None) => self.unpack(&parts, from, ty),
            (None, Some(parts)) => self.pack(to, &parts, ty),
            _ => {
                let (result, value) = (self.destination(to, ty)?, self.source(from, ty)?);
                self.compute(result, &[value], Rule::copy());
                Ok(())
            }
        }
    }

    /// The elements of a vector operand and their type, with a `b128` as two halves.
    pub fn words(
        &mut self,
        operand: &Operand<'a>,
        ty: Type,
        length: usize,
    ) -> Decoded<(Vec<Operand<'a>>, Type)> {
        if ty.bits <= 64 {
            return Ok((self.elements(operand, length)?, ty));
        }
        require(length == 1 && self.parts(operand).is_some_and(|parts| parts.len() == 2))?;
        Ok((self.elements(operand, 2)?, ty.resized(64)))
    }

    /// The elements of an operand that has several.
    fn parts(&mut self, operand: &Operand<'a>) -> Option<Vec<Operand<'a>>> {
        match *operand {
            Operand::List(ref parts) => Some(parts.clone()),
            Operand::Name(name, None) => match self.lookup(name)? {
                Binding::Register(rows) if rows.single().is_none() => {
                    self.elements(operand, rows.all().len()).ok()
                }
                _ => None,
            },
            _ => None,
        }
    }

    /// Reads every source before it writes any result, since the two may overlap.
    fn copy_all(&mut self, to: &[Operand<'a>], from: &[Operand<'a>], ty: Type) -> Decoded {
        let mut copies: Vec<(Reg, Src)> = Vec::new();
        for (to, from) in to.iter().zip(from) {
            let value = self.source(from, ty)?;
            copies
                .push((self.destination(to, ty)?, self.derive(ty.width(), &[value], Rule::copy())));
        }
        for (result, value) in copies {
            self.compute(result, &[value], Rule::copy());
        }
        Ok(())
    }

    fn unpack(&mut self, parts: &[Operand<'a>], from: &Operand<'a>, ty: Type) -> Decoded {
        let part = part_type(ty, parts.len())?;
        let whole = self.source(from, ty)?;
        for (position, to) in (0..).step_by(part.bits as usize).zip(parts) {
            if !is_sink(to) {
                let result = self.destination(to, part)?;
                self.compute(result, &[whole], extract(part, position));
            }
        }
        Ok(())
    }

    fn pack(&mut self, to: &Operand<'a>, parts: &[Operand<'a>], ty: Type) -> Decoded {
        let part = part_type(ty, parts.len())?;
        let result = self.destination(to, ty)?;
        let sources = parts.iter().map(|from| self.source(from, part));
        let sources = sources.collect::<Decoded<Vec<_>>>()?;
        let join = move |parts: [u64; 4]| {
            let append = |all: u64, one| all.unbounded_shl(part.bits) | part.extend(one);
            parts.into_iter().rev().fold(0, append)
        };
        self.compute(result, &sources, Rule::new(join).spread(Spread::Moved(4)));
        Ok(())
    }

    pub fn select(&mut self, opcode: &str) -> Decoded {
        let ty = self.ty()?;
        let result = self.dst(ty)?;
        let mut sources = self.sources(&[ty, ty])?;
        sources.push(match opcode {
            "selp" => self.src(Type::PRED)?,
            _ => self.not_negative()?,
        });
        let choose = Rule::new(|[a, b, c, _]| b ^ (a ^ b) & (c & 1).wrapping_neg());
        self.compute(result, &sources, choose.spread(Spread::Chosen));
        Ok(())
    }
}

fn part_type(whole: Type, parts: usize) -> Decoded<Type> {
    match parts {
        1 | 2 | 4 if whole.width() >= 8 * parts as u32 => {
            Ok(Type::new(Kind::Bits, whole.width() / parts as u32))
        }
        _ => Err(Problem::Unsupported),
    }
}
