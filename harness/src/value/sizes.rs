//! How far apart elements are: a pair, or a block of pairs at the speed of memory. Nothing here
//! branches on a value, so that the compiler can put the block in vector registers.

use super::ScalarType::{self, *};
use super::array::load;
use super::{Tolerance, Ulps};

/// An element and its reference.
#[derive(Clone, Copy)]
pub(super) struct Pair {
    got: f64,
    want: f64,
    steps: Ulps,
    pub differs: bool,
}

impl Pair {
    #[inline(always)]
    pub fn of(ty: ScalarType, got_bits: u64, want_bits: u64) -> Pair {
        let (got, want) = (ty.to_f64(got_bits), ty.to_f64(want_bits));
        let differs = (got_bits != want_bits) & !(got.is_nan() & want.is_nan());
        Pair { got, want, steps: Ulps::between(ty, got_bits, want_bits), differs }
    }

    #[inline(always)]
    pub fn error(self) -> f64 {
        (self.got - self.want).abs()
    }

    #[inline(always)]
    pub fn is_finite(self) -> bool {
        (self.got.abs() <= f64::MAX) & (self.want.abs() <= f64::MAX)
    }

    /// By the limits that need no scale.
    #[inline(always)]
    pub fn is_within(self, limits: &Tolerance) -> bool {
        // Nothing is within a NaN.
        let limit = |limit: Option<f64>| limit.unwrap_or(f64::NAN);
        self.is_finite()
            & ((limits.ulp.is_some() & (self.steps.0 <= limits.ulp.unwrap_or_default().0))
                | (self.error() <= limit(limits.relative) * self.want.abs())
                | (self.error() <= limit(limits.absolute)))
    }
}

/// The largest of some sizes, if there were any. Their bits are in the same order as they are.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Largest(u64);

impl Largest {
    #[inline(always)]
    fn of(size: f64, counts: bool) -> Largest {
        Largest(if counts { size.to_bits().min(f64::MAX.to_bits()) + 1 } else { 0 })
    }

    pub fn get(self) -> Option<f64> {
        self.0.checked_sub(1).map(f64::from_bits)
    }
}

/// Of the pairs that differ. The largest are of those that are finite.
#[derive(Clone, Copy, Default)]
pub(super) struct Sizes {
    pub count: usize,
    pub non_finite: usize,
    pub steps: Ulps,
    pub absolute: Largest,
    pub relative: Largest,
}

impl Sizes {
    #[inline(always)]
    pub fn of(pair: Pair) -> Sizes {
        let is_measured = pair.differs & pair.is_finite();
        let relative = pair.error() / pair.want.abs();
        Sizes {
            count: pair.differs.into(),
            non_finite: (pair.differs & !is_measured).into(),
            steps: Ulps(if is_measured { pair.steps.0 } else { 0 }),
            absolute: Largest::of(pair.error(), is_measured),
            relative: Largest::of(relative.abs(), is_measured & (pair.want != 0.0)),
        }
    }

    #[inline(always)]
    fn join(self, other: Sizes) -> Sizes {
        Sizes {
            count: self.count + other.count,
            non_finite: self.non_finite + other.non_finite,
            steps: Ulps(self.steps.0.max(other.steps.0)),
            absolute: Largest(self.absolute.0.max(other.absolute.0)),
            relative: Largest(self.relative.0.max(other.relative.0)),
        }
    }
}

/// The sizes of two blocks of elements, and whether all their differences are within `limits`.
#[multiversion::multiversion(targets("x86_64+avx512f+avx512dq+avx512vl+avx512bw", "x86_64+avx2"))]
pub(super) fn of_block(ty: ScalarType, blocks: [&[u8]; 2], limits: Tolerance) -> (Sizes, bool) {
    // A type that is a constant gets a loop of its own.
    match ty {
        Bool | U8 => fold::<1>(U8, blocks, limits),
        I8 => fold::<1>(I8, blocks, limits),
        U16 => fold::<2>(U16, blocks, limits),
        I16 => fold::<2>(I16, blocks, limits),
        U32 => fold::<4>(U32, blocks, limits),
        I32 => fold::<4>(I32, blocks, limits),
        U64 => fold::<8>(U64, blocks, limits),
        I64 => fold::<8>(I64, blocks, limits),
        F16 => fold::<2>(F16, blocks, limits),
        Bf16 => fold::<2>(Bf16, blocks, limits),
        F32 => fold::<4>(F32, blocks, limits),
        F64 => fold::<8>(F64, blocks, limits),
    }
}

#[inline(always)]
fn fold<const SIZE: usize>(ty: ScalarType, blocks: [&[u8]; 2], limits: Tolerance) -> (Sizes, bool) {
    let [got, want] = blocks.map(|bytes| bytes.as_chunks::<SIZE>().0);
    let (mut sizes, mut past) = (Sizes::default(), 0u64);
    for (got, want) in got.iter().zip(want) {
        let pair = Pair::of(ty, load(got), load(want));
        sizes = sizes.join(Sizes::of(pair));
        past += u64::from(pair.differs & !pair.is_within(&limits));
    }
    (sizes, past == 0)
}
