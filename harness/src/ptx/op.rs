//! The few kinds of operation that every PTX instruction is lowered to.
//!
//! Guards become branches, the carry flag and call parameters become registers, and an instruction
//! with several results becomes several operations.

use super::address::Space;
use super::rule::{Rule, Scalar, Spread};
use super::types::Type;

/// An index into the program's operations.
pub type Pc = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Reg {
    pub index: u32,
    pub bits: u32,
}

impl Reg {
    /// Every function's first register: the carry, and above it whether a subtraction set it.
    pub const CARRY: Reg = Reg { index: 0, bits: 2 };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Src {
    Reg(Reg),
    /// An index into the program's constants.
    Const(u32),
}

impl Src {
    pub const ZERO: Src = Src::Const(0);

    pub fn reg(self) -> Option<Reg> {
        match self {
            Src::Reg(reg) => Some(reg),
            Src::Const(_) => None,
        }
    }
}

pub enum Op {
    Compute(Reg, [Src; 4], Rule),
    Special(Reg, Special),
    /// The address of one of the function's local variables. It serves as a generic address too.
    Local(Reg, usize),
    /// Reserves stack of a size, and gives its address.
    Alloca(Reg, Src),
    /// Faults if the first operand is a pointer, which so many bytes would take far from its object.
    Offset(Src, Src),
    /// Faults if the predicate holds, which says that what is tested for null was moved to or from there.
    NullTest(Src),
    /// Fills registers, skipping the elements that nothing wants.
    Load(Access, Vec<Option<Reg>>),
    Store(Access, Vec<Option<Src>>),
    Atomic(Access, Box<Atomic>),
    /// A place that branches lead to, where divergent lanes can meet again.
    Join,
    Jump(Pc),
    /// Jumps where a predicate equals the flag.
    Branch(Src, bool, Pc),
    Switch(Src, Vec<Pc>),
    Call(Box<Call>),
    Return,
    Exit,
    Trap,
    Sleep,
    Barrier(Box<Barrier>),
    Collective(Box<Collective>),
    Unsupported(String),
}

/// A register that the hardware provides. The numbers are axes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Special {
    Thread(usize),
    BlockSize(usize),
    Block(usize),
    GridSize(usize),
    Lane,
    Warp,
    DynamicShared,
    ActiveMask,
    Clock,
    Timer,
}

#[derive(Clone, Copy, Debug)]
pub struct Access {
    pub space: Space,
    pub base: Src,
    pub offset: u64,
    /// The type of one element.
    pub ty: Type,
    pub elements: usize,
    /// Volatile or atomic, and so meant to be seen by other threads without a barrier.
    pub strong: bool,
    /// A load that the compiler may have hoisted above the test that guards it, or a store that
    /// may copy a struct's padding.
    pub incidental: bool,
}

impl Access {
    pub fn new(space: Space, base: Src, offset: u64, ty: Type, elements: usize) -> Access {
        Access { space, base, offset, ty, elements, strong: false, incidental: false }
    }

    pub fn bytes(&self) -> usize {
        self.ty.bytes() * self.elements
    }
}

pub struct Atomic {
    /// Takes the old value, when anything reads it.
    pub result: Option<Reg>,
    pub operands: [Src; 2],
    /// The new value from the old one, the two operands, and 1 if the memory is global.
    pub update: Box<dyn Scalar>,
    pub spread: Spread,
    pub manner: Manner,
}

/// What matters about a write when threads write in no fixed order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Manner {
    /// The new value ignores the old.
    #[default]
    Replace,
    /// Updates with the same number give the same final value in any order.
    Commuting(u8),
    /// A compare-and-swap.
    Swap,
    /// Any other update, such as a sum of floats.
    Ordered,
}

pub struct Call {
    /// The function's address.
    pub callee: Src,
    pub arguments: Vec<Src>,
    pub results: Vec<Reg>,
}

pub struct Barrier {
    pub id: Src,
    /// How many threads take part, if not the whole block.
    pub threads: Option<Src>,
    pub waits: bool,
    /// Whether the ISA requires all threads to execute this very instruction.
    pub aligned: bool,
    pub tally: Option<(Tally, Reg, Src)>,
}

/// What a barrier or a vote makes of its threads' predicates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tally {
    Count,
    All,
    Any,
    Uniform,
}

/// An operation that waits for the named lanes of a warp.
pub struct Collective {
    pub exchange: Exchange,
    pub members: Src,
    pub operands: [Src; 3],
    pub result: Option<Reg>,
    pub flag: Option<Reg>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exchange {
    Sync,
    Shuffle(Shuffle),
    Vote(Tally),
    Ballot,
    MatchAny(Type),
    MatchAll(Type),
    Reduce(Combine, Type),
    Elect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shuffle {
    Up,
    Down,
    Butterfly,
    Index,
}

/// The integer operations that atomics and warp reductions share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Combine {
    Add,
    Min,
    Max,
    And,
    Or,
    Xor,
}

impl Combine {
    pub const NAMES: [(&str, Combine); 6] = [
        ("add", Combine::Add),
        ("min", Combine::Min),
        ("max", Combine::Max),
        ("and", Combine::And),
        ("or", Combine::Or),
        ("xor", Combine::Xor),
    ];

    pub fn spread(self) -> Spread {
        match self {
            Combine::Add => Spread::Upward,
            Combine::Min | Combine::Max => Spread::All,
            Combine::And => Spread::Unless(false),
            Combine::Or => Spread::Unless(true),
            Combine::Xor => Spread::Bitwise,
        }
    }

    pub fn apply(self, ty: Type, a: u64, b: u64) -> u64 {
        match self {
            Combine::Add => a.wrapping_add(b),
            Combine::Min => ty.integer(a).min(ty.integer(b)) as u64,
            Combine::Max => ty.integer(a).max(ty.integer(b)) as u64,
            Combine::And => a & b,
            Combine::Or => a | b,
            Combine::Xor => a ^ b,
        }
    }
}

impl Op {
    /// The registers that the operation reads. A return also reads the function's results.
    pub fn reads(&self) -> Vec<Reg> {
        let sources = match self {
            Op::Compute(_, sources, _) => sources.to_vec(),
            Op::Alloca(_, source)
            | Op::NullTest(source)
            | Op::Branch(source, ..)
            | Op::Switch(source, _) => vec![*source],
            Op::Offset(pointer, bytes) => vec![*pointer, *bytes],
            Op::Load(access, _) => vec![access.base],
            Op::Store(access, values) => {
                values.iter().flatten().copied().chain([access.base]).collect()
            }
            Op::Atomic(access, atomic) => [&atomic.operands[..], &[access.base]].concat(),
            Op::Call(call) => [&call.arguments[..], &[call.callee]].concat(),
            Op::Barrier(barrier) => {
                let vote = barrier.tally.map(|tally| tally.2);
                [Some(barrier.id), barrier.threads, vote].into_iter().flatten().collect()
            }
            Op::Collective(op) => [&op.operands[..], &[op.members]].concat(),
            _ => Vec::new(),
        };
        sources.into_iter().filter_map(Src::reg).collect()
    }

    pub fn writes(&self) -> Vec<Reg> {
        match self {
            Op::Compute(reg, ..) | Op::Special(reg, _) | Op::Local(reg, _) | Op::Alloca(reg, _) => {
                vec![*reg]
            }
            Op::Load(_, results) => results.iter().flatten().copied().collect(),
            Op::Atomic(_, atomic) => atomic.result.into_iter().collect(),
            Op::Call(call) => call.results.clone(),
            Op::Barrier(barrier) => barrier.tally.iter().map(|tally| tally.1).collect(),
            Op::Collective(op) => op.result.into_iter().chain(op.flag).collect(),
            _ => Vec::new(),
        }
    }

    /// Whether the next operation starts a basic block.
    pub fn ends_block(&self) -> bool {
        use Op::{Branch, Exit, Jump, Return, Switch, Trap};
        matches!(self, Jump(_) | Branch(..) | Switch(..) | Return | Exit | Trap)
    }
}
