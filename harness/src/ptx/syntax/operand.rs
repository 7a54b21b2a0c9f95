//! Parses operands, literals and constant expressions.

use super::super::error::Flaw;
use super::super::real::{Format, Rounding};
use super::super::types::Type;
use super::tokens::{Token, Tokens};
use super::{Literal, Operand};

/// Binary operators, from the loosest binding to the tightest.
const OPERATORS: [&[&str]; 6] =
    [&["|"], &["^"], &["&"], &["<<", ">>"], &["+", "-"], &["*", "/", "%"]];

impl Literal {
    fn parse(text: &str) -> Option<Literal> {
        let integer = |digits: &str, radix| {
            u64::from_str_radix(digits.strip_suffix('U').unwrap_or(digits), radix).ok()
        };
        Some(match text.split_at_checked(2) {
            Some(("0f" | "0F", hex)) if hex.len() == 8 => Literal::F32(integer(hex, 16)? as u32),
            Some(("0d" | "0D", hex)) if hex.len() == 16 => Literal::F64(integer(hex, 16)?),
            Some(("0x" | "0X", hex)) => Literal::Integer(integer(hex, 16)?),
            Some(("0b" | "0B", binary)) => Literal::Integer(integer(binary, 2)?),
            _ if text.contains(['.', 'e', 'E']) => {
                Literal::F64(text.parse::<f64>().ok()?.to_bits())
            }
            _ if text.starts_with('0') => Literal::Integer(integer(text, 8)?),
            _ => Literal::Integer(integer(text, 10)?),
        })
    }

    /// The bits that the literal has where a value of a type is wanted, if PTX gives it any.
    pub fn bits(self, ty: Type) -> Option<u64> {
        let (format, bits) = match self {
            Literal::Integer(value) if ty == Type::PRED => return Some(u64::from(value != 0)),
            Literal::Integer(value) => {
                return (ty.format().is_none() || value == 0).then_some(value);
            }
            Literal::F32(bits) => (Format::F32, u64::from(bits)),
            Literal::F64(bits) => (Format::F64, bits),
        };
        match ty.format() {
            _ if ty.paired => None,
            Some(wanted) if wanted != format => {
                Some(wanted.encode(format.decode(bits), Rounding::NearestEven))
            }
            _ => (ty.bits == format.bits()).then_some(bits),
        }
    }

    fn negated(self) -> Literal {
        match self {
            Literal::Integer(value) => Literal::Integer(value.wrapping_neg()),
            Literal::F32(bits) => Literal::F32(bits ^ 1 << 31),
            Literal::F64(bits) => Literal::F64(bits ^ 1 << 63),
        }
    }
}

fn apply(operator: &str, left: Literal, right: Literal) -> Option<Literal> {
    let (Literal::Integer(a), Literal::Integer(b)) = (left, right) else {
        return None;
    };
    // Tokens do not record signedness, so operators that depend on it refuse negative operands.
    let either_sign = (a | b) >> 63 == 0;
    Some(Literal::Integer(match operator {
        "|" => a | b,
        "^" => a ^ b,
        "&" => a & b,
        "+" => a.wrapping_add(b),
        "-" => a.wrapping_sub(b),
        "*" => a.wrapping_mul(b),
        "<<" => a.checked_shl(b.try_into().ok()?)?,
        ">>" if either_sign => a.checked_shr(b.try_into().ok()?)?,
        "/" if either_sign => a.checked_div(b)?,
        "%" => a.checked_rem(b)?,
        _ => return None,
    }))
}

impl<'a> Tokens<'a> {
    /// One number, with no operators.
    pub fn number(&mut self) -> Result<u64, Flaw> {
        match self.literal()? {
            Literal::Integer(value) => Ok(value),
            _ => Err(Flaw::new(self.line(), "expected an integer")),
        }
    }

    fn literal(&mut self) -> Result<Literal, Flaw> {
        let literal = self.take(|token| match token {
            Token::Number(text) => Literal::parse(text),
            Token::Name("WARP_SZ") => Some(Literal::Integer(32)),
            _ => None,
        });
        literal.ok_or_else(|| self.unexpected("a number"))
    }

    pub fn expression(&mut self) -> Result<Literal, Flaw> {
        self.binary(0)
    }

    fn binary(&mut self, level: usize) -> Result<Literal, Flaw> {
        let Some(operators) = OPERATORS.get(level) else {
            return self.nested(Self::unary);
        };
        let mut value = self.binary(level + 1)?;
        while let Some(operator) = operators.iter().find(|operator| self.eat(operator)) {
            let flaw = Flaw::new(self.line(), format!("cannot evaluate this `{operator}`"));
            value = apply(operator, value, self.binary(level + 1)?).ok_or(flaw)?;
        }
        Ok(value)
    }

    fn unary(&mut self) -> Result<Literal, Flaw> {
        if self.eat("(") {
            let value = self.expression()?;
            return self.expect(")").map(|()| value);
        }
        let Some(operator) = ["+", "-", "~", "!"].into_iter().find(|mark| self.eat(mark)) else {
            return self.literal();
        };
        match (operator, self.nested(Self::unary)?) {
            ("+", value) => Ok(value),
            ("-", value) => Ok(value.negated()),
            ("~", Literal::Integer(value)) => Ok(Literal::Integer(!value)),
            ("!", Literal::Integer(value)) => Ok(Literal::Integer(u64::from(value == 0))),
            _ => Err(Flaw::new(self.line(), "expected an integer")),
        }
    }

    /// The `+4` that may follow a name.
    pub fn offset(&mut self) -> Result<Option<u64>, Flaw> {
        if !matches!(self.peek(), Token::Mark("+" | "-")) {
            return Ok(None);
        }
        match self.expression()? {
            Literal::Integer(offset) => Ok(Some(offset)),
            _ => Err(Flaw::new(self.line(), "an offset must be an integer")),
        }
    }

    /// Parentheses hold a list in a call, and an expression anywhere else.
    pub fn operand(&mut self, in_call: bool) -> Result<Operand<'a>, Flaw> {
        let first = self.single_operand(in_call)?;
        if !self.eat("|") {
            return Ok(first);
        }
        let second = self.single_operand(in_call)?;
        Ok(Operand::Pair(Box::new([first, second])))
    }

    fn single_operand(&mut self, in_call: bool) -> Result<Operand<'a>, Flaw> {
        let inner = |tokens: &mut Self| tokens.operand(false);
        let is_name = |token| matches!(token, Token::Name(name) if name != "WARP_SZ");
        Ok(if self.eat("[") {
            Operand::Memory(self.list("]", inner)?)
        } else if self.eat("{") {
            Operand::List(self.list("}", inner)?)
        } else if in_call && self.eat("(") {
            Operand::List(self.list(")", inner)?)
        } else if is_name(self.peek_second()) && self.eat("!") {
            Operand::Not(Box::new(self.named()?))
        } else if is_name(self.peek_second()) && self.eat("-") {
            Operand::Minus(Box::new(self.named()?))
        } else if is_name(self.peek()) {
            self.named()?
        } else {
            Operand::Literal(self.expression()?)
        })
    }

    fn named(&mut self) -> Result<Operand<'a>, Flaw> {
        let name = self.name()?;
        Ok(match self.offset()? {
            Some(offset) => Operand::Offset(name, offset),
            None => Operand::Name(name, self.dotted()),
        })
    }
}
