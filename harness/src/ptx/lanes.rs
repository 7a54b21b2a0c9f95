//! A value for each of a warp's 32 lanes, and sets of lanes.

pub const WARP: usize = 32;

/// One register across a warp. Bits above the register's width hold anything, so every reader
/// narrows what it reads.
pub type Row = [u64; WARP];

/// A set of lanes, one bit each.
pub type Lanes = u32;

pub const ALL: Lanes = !0;

/// The members of a set, lowest first.
#[inline]
pub fn each(mut lanes: Lanes) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (lanes != 0).then(|| first(lanes))?;
        lanes &= lanes - 1;
        Some(lane)
    })
}

/// The lowest member of a set that is not empty.
pub fn first(lanes: Lanes) -> usize {
    lanes.trailing_zeros() as usize % WARP
}

pub fn has(lanes: Lanes, lane: usize) -> bool {
    lanes >> lane & 1 != 0
}

/// Visits a set. A whole warp gets a counted loop, which the compiler can vectorise.
#[inline(always)]
pub fn for_each(lanes: Lanes, visit: impl FnMut(usize)) {
    if lanes == ALL {
        (0..WARP).for_each(visit);
    } else {
        each(lanes).for_each(visit);
    }
}

/// The members of a set that pass a test.
#[inline(always)]
pub fn select(lanes: Lanes, mut test: impl FnMut(usize) -> bool) -> Lanes {
    // A table, since baseline x86-64 cannot vectorise a shift by each lane's own amount.
    const BITS: [Lanes; WARP] = {
        let (mut bits, mut lane) = ([0; WARP], 0);
        while lane < WARP {
            bits[lane] = 1 << lane;
            lane += 1;
        }
        bits
    };
    let mut chosen = 0;
    for_each(lanes, |lane| chosen |= BITS[lane] & Lanes::from(test(lane)).wrapping_neg());
    chosen
}

/// The lanes in which a predicate is true.
#[inline]
pub fn holding(predicate: &Row) -> Lanes {
    select(ALL, |lane| predicate[lane] as u32 & 1 != 0)
}
