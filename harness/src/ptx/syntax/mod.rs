//! The syntax tree of a PTX module. Instructions are kept as written, without their meaning.

mod body;
mod declaration;
mod operand;
mod tokens;

use std::collections::HashMap;

use super::address::Space;
use super::types::Type;

pub use declaration::parse;

#[derive(Debug, Default)]
pub struct Module<'a> {
    /// Whether `.target` says `debug`.
    pub debug: bool,
    pub files: HashMap<u64, &'a str>,
    pub variables: Vec<Variable<'a>>,
    pub functions: Vec<Function<'a>>,
    /// Each second name for a function, with the function's own.
    pub aliases: Vec<(&'a str, &'a str)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    Private,
    Visible,
    Weak,
    Extern,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Register,
    Memory(Space),
    /// A texture, sampler or surface.
    Opaque,
}

#[derive(Debug)]
pub struct Variable<'a> {
    pub line: u32,
    pub name: &'a str,
    pub linkage: Linkage,
    pub storage: Storage,
    pub ty: Type,
    /// How many values of the type it holds, across arrays and vectors.
    pub elements: u64,
    /// The `n` of `%r<n>`, which declares `%r0` to `%r(n-1)`.
    pub family: Option<u64>,
    /// The elements that have initial values, by index.
    pub initial: Vec<(u64, Initial<'a>)>,
}

impl Variable<'_> {
    pub fn bytes(&self) -> u64 {
        self.elements * self.ty.bytes() as u64
    }
}

#[derive(Debug)]
pub enum Initial<'a> {
    Literal(Literal),
    Address {
        name: &'a str,
        offset: u64,
        generic: bool,
    },
    /// `0xff00(value)`: the bits under the mask, moved down.
    Masked(u64, Box<Initial<'a>>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Literal {
    Integer(u64),
    F32(u32),
    F64(u64),
}

#[derive(Debug)]
pub struct Function<'a> {
    pub line: u32,
    pub name: &'a str,
    pub linkage: Linkage,
    pub is_kernel: bool,
    pub results: Vec<Variable<'a>>,
    pub parameters: Vec<Variable<'a>>,
    /// Directives such as `.maxntid`, with their numbers.
    pub directives: Vec<(&'a str, Vec<u64>)>,
    pub body: Option<Vec<Statement<'a>>>,
}

#[derive(Debug)]
pub enum Statement<'a> {
    Block(Vec<Statement<'a>>),
    Declare(Variable<'a>),
    Label(&'a str, u32),
    /// A named `.branchtargets` list.
    Targets(&'a str, Vec<&'a str>),
    Instruction(Instruction<'a>),
}

/// A file number and a line.
pub type SourceLine = (u64, u32);

#[derive(Debug)]
pub struct Instruction<'a> {
    pub line: u32,
    /// Where it was written, then the outermost call that inlined it.
    pub source: Option<[SourceLine; 2]>,
    pub guard: Option<Operand<'a>>,
    pub opcode: &'a str,
    pub modifiers: Vec<&'a str>,
    pub operands: Vec<Operand<'a>>,
    /// From `.pragma "used_bytes_mask"`: which bytes of a widened load the program wanted.
    pub used_bytes: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Operand<'a> {
    /// A name with its selector, as in `%tid.x` or `%r1.b0`.
    Name(&'a str, Option<&'a str>),
    Literal(Literal),
    /// `name+4`.
    Offset(&'a str, u64),
    Not(Box<Operand<'a>>),
    Minus(Box<Operand<'a>>),
    /// `[a]`; texture instructions put several things in the brackets.
    Memory(Vec<Operand<'a>>),
    /// `{a, b}`, or the `(a, b)` of a call.
    List(Vec<Operand<'a>>),
    /// `a|b`.
    Pair(Box<[Operand<'a>; 2]>),
}
