//! PTX's fundamental types, and reading a register's bits as one.

use super::real::Format;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Predicate,
    Bits,
    Unsigned,
    Signed,
    Float(Format),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub kind: Kind,
    /// The width of one element.
    pub bits: u32,
    /// Whether two elements are packed together, as in `f16x2`.
    pub paired: bool,
}

/// A mask of the lowest `bits` bits.
pub const fn ones(bits: u32) -> u64 {
    if bits >= 64 { !0 } else { (1 << bits) - 1 }
}

impl Type {
    pub const PRED: Type = Type::new(Kind::Predicate, 1);
    pub const U32: Type = Type::new(Kind::Unsigned, 32);
    pub const S32: Type = Type::new(Kind::Signed, 32);
    pub const U64: Type = Type::new(Kind::Unsigned, 64);

    pub const fn new(kind: Kind, bits: u32) -> Type {
        let paired = false;
        Type { kind, bits, paired }
    }

    /// Reads a name such as `u32`, without its dot.
    pub fn parse(name: &str) -> Option<Type> {
        let element = name.strip_suffix("x2").unwrap_or(name);
        let float = |format: Format| (Kind::Float(format), format.bits());
        let (kind, bits) = match element {
            "pred" => (Kind::Predicate, 1),
            "b128" => (Kind::Bits, 128),
            "e4m3" => float(Format::E4M3),
            "e5m2" => float(Format::E5M2),
            "f16" => float(Format::F16),
            "bf16" => float(Format::BF16),
            "f32" => float(Format::F32),
            "f64" => float(Format::F64),
            _ => match element.split_at_checked(1)? {
                (_, bits) if !["8", "16", "32", "64"].contains(&bits) => return None,
                ("b", bits) => (Kind::Bits, bits.parse().ok()?),
                ("u", bits) => (Kind::Unsigned, bits.parse().ok()?),
                ("s", bits) => (Kind::Signed, bits.parse().ok()?),
                _ => return None,
            },
        };
        let paired = element != name;
        (!paired || (8..=32).contains(&bits)).then_some(Type { kind, bits, paired })
    }

    /// The width of all the elements together.
    pub fn width(self) -> u32 {
        self.bits << u32::from(self.paired)
    }

    pub fn bytes(self) -> usize {
        self.width().div_ceil(8) as usize
    }

    pub fn is_signed(self) -> bool {
        self.kind == Kind::Signed
    }

    pub fn format(self) -> Option<Format> {
        match self.kind {
            Kind::Float(format) => Some(format),
            _ => None,
        }
    }

    /// The same kind of type at another width.
    pub fn resized(self, bits: u32) -> Type {
        Type::new(self.kind, bits)
    }

    /// Extends the lowest element to 64 bits, by its sign if it has one.
    #[inline(always)]
    pub fn extend(self, value: u64) -> u64 {
        let sign = u64::from(self.is_signed()) << (self.bits.min(64) - 1);
        ((value & ones(self.bits)) ^ sign).wrapping_sub(sign)
    }

    /// The integer that the lowest element stands for.
    #[inline(always)]
    pub fn integer(self, value: u64) -> i128 {
        if self.is_signed() {
            i128::from(self.extend(value) as i64)
        } else {
            i128::from(self.extend(value))
        }
    }

    /// The nearest integer that the type can hold.
    pub fn saturate(self, value: i128) -> i128 {
        if self.is_signed() {
            let largest = i128::from(ones(self.bits - 1));
            value.clamp(-largest - 1, largest)
        } else {
            value.clamp(0, i128::from(ones(self.bits)))
        }
    }

    /// Applies a function of single elements to each element of its operands.
    #[inline(always)]
    pub fn map(self, operands: [u64; 4], function: impl Fn([u64; 4]) -> u64) -> u64 {
        if !self.paired {
            return function(operands);
        }
        let high = function(operands.map(|operand| operand >> self.bits));
        function(operands) & ones(self.bits) | high << self.bits
    }
}
