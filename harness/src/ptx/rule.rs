//! How a computation gets its result from its operands, and how far the result can be trusted.

use super::lanes::{self, Lanes, Row};

/// A pure function of up to four operands, applied to the chosen lanes.
pub type Eval = Box<dyn Fn([&Row; 4], Lanes, &mut Row) + Send + Sync>;

/// A pure function of one lane's operands.
pub trait Scalar: Fn([u64; 4]) -> u64 + Send + Sync + 'static {}
impl<F: Fn([u64; 4]) -> u64 + Send + Sync + 'static> Scalar for F {}

pub fn eval(function: impl Scalar) -> Eval {
    Box::new(move |operands @ [a, b, c, d], lanes, out| {
        if lanes != lanes::ALL || !eval_whole_warp(&function, operands, out) {
            lanes::each(lanes).for_each(|i| out[i] = function([a[i], b[i], c[i], d[i]]));
        }
    })
}

/// Uses the CPU's vector instructions, or gives false if it lacks those that make it worthwhile.
#[inline(always)]
fn eval_whole_warp(function: &impl Scalar, operands: [&Row; 4], out: &mut Row) -> bool {
    #[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2,fma"))]
    unsafe fn vectorised(function: &impl Scalar, [a, b, c, d]: [&Row; 4], out: &mut Row) {
        for (i, out) in out.iter_mut().enumerate() {
            *out = function([a[i], b[i], c[i], d[i]]);
        }
    }
    #[cfg(target_arch = "x86_64")]
    if !(is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma")) {
        return false;
    }
    // SAFETY: the function only needs the CPU features that were just detected.
    unsafe { vectorised(function, operands, out) };
    true
}

pub struct Rule {
    pub eval: Eval,
    pub spread: Spread,
    pub certainty: Certainty,
    pub fusion: Fusion,
}

/// Which bits of a result depend on an undefined or inexact bit of an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spread {
    All,
    /// The same bit and those above it, as in a sum.
    Upward,
    /// The same bit.
    Bitwise,
    /// The same bit, unless the other operand's bit is certainly this value.
    Unless(bool),
    /// Wherever the function moves it, for this many leading operands. The others steer.
    Moved(usize),
    /// The same bit, of whichever of two operands the third chooses.
    Chosen,
}

impl Spread {
    /// The tainted bits of a result, from its operands' values and tainted bits. Moved bits are
    /// left out, since only the function knows where they go.
    #[inline]
    pub fn apply(self, values: [u64; 2], masks: [u64; 4]) -> u64 {
        let union = |from: usize| masks[from..].iter().fold(0, |all, mask| all | mask);
        let smear = |any: bool| u64::from(any).wrapping_neg();
        match self {
            Spread::Upward => union(0) | union(0).wrapping_neg(),
            Spread::Bitwise => union(0),
            Spread::Unless(decisive) => {
                let decides = |i: usize| (values[i] ^ smear(!decisive)) & !masks[i];
                union(0) & !decides(0) & !decides(1)
            }
            Spread::All | Spread::Moved(_) | Spread::Chosen => smear(union(self.moved()) != 0),
        }
    }

    /// How many leading operands have their bits moved.
    pub fn moved(self) -> usize {
        match self {
            Spread::Moved(count) => count,
            Spread::Chosen => 2,
            _ => 0,
        }
    }
}

pub enum Certainty {
    Exact,
    Approximate,
    /// Exact, except for the bits that this gives, which the ISA leaves open.
    Open(Eval),
}

/// The part that an operation can play when ptxas contracts a multiply and an add.
pub enum Fusion {
    None,
    /// A multiply. Each test gives 1 where it holds.
    Product {
        /// Fusing only matters if the product was rounded. None if it may not be fused.
        rounded: Option<Eval>,
        /// ptxas may fold a multiply by a power of two into an earlier one, which may then fuse.
        scales: Eval,
        /// That folding shows at the ends of the range.
        scales_to_limit: Eval,
    },
    Sum,
}

impl Rule {
    pub fn new(function: impl Scalar) -> Rule {
        Rule {
            eval: eval(function),
            spread: Spread::All,
            certainty: Certainty::Exact,
            fusion: Fusion::None,
        }
    }

    pub fn copy() -> Rule {
        Rule::new(|[a, ..]| a).spread(Spread::Bitwise)
    }

    pub fn spread(self, spread: Spread) -> Rule {
        Rule { spread, ..self }
    }

    /// Whether exact operands can lead to an inexact result.
    pub fn may_differ(&self) -> bool {
        matches!(self.certainty, Certainty::Approximate) || !matches!(self.fusion, Fusion::None)
    }

    pub fn approximate(self) -> Rule {
        let certainty = Certainty::Approximate;
        Rule { certainty, ..self }
    }

    pub fn open_bits(self, bits: impl Scalar) -> Rule {
        let certainty = Certainty::Open(eval(bits));
        Rule { certainty, ..self }
    }

    pub fn open_when(self, test: impl Fn([u64; 4]) -> bool + Send + Sync + 'static) -> Rule {
        self.open_bits(move |operands| if test(operands) { !0 } else { 0 })
    }
}
