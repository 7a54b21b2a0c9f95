//! How large the numbers of a reference's array or column are, for the tolerances that depend on that.

use std::ops::Range;

use super::array::BLOCK;
use crate::spans;

/// Enough samples to bracket a median closely.
const SAMPLES: usize = 1 << 15;

/// Both leave out what is not finite.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Scale {
    /// The median of the magnitudes that are not zero. One huge element cannot move it.
    Median,
    /// The root mean square.
    Norm,
}

impl Scale {
    /// Of `len` numbers, which `number` gives by index.
    pub fn of(self, len: usize, number: impl Fn(usize) -> f64 + Sync) -> f64 {
        let size = |index| number(index).abs();
        match self {
            Scale::Median => median(len, |index| size(index).to_bits()).map_or(0.0, f64::from_bits),
            Scale::Norm => {
                let sizes = || (0..len).map(size).filter(|x| x.is_finite());
                let larger = |(count, largest): (usize, f64), x| (count + 1, largest.max(x));
                let (count, largest) = sizes().fold((0, 0.0), larger);
                if largest == 0.0 {
                    return 0.0;
                }
                // As shares of the largest, squares neither overflow nor vanish.
                let squares: f64 = sizes().map(|x| (x / largest).powi(2)).sum();
                largest * (squares / count as f64).sqrt()
            }
        }
    }
}

/// Sizes are ordered as their bits are. Samples say roughly where the median lies, so that only the
/// sizes near there need be kept.
fn median(len: usize, size: impl Fn(usize) -> u64 + Sync) -> Option<u64> {
    const COUNTED: Range<u64> = 1..f64::INFINITY.to_bits();
    // One comparison does for both ends.
    let is_in = |range: Range<u64>, x: u64| x.wrapping_sub(range.start) < range.end - range.start;
    let within = |near: Range<u64>| {
        let parts = spans::map(spans::of(len, BLOCK), |span| {
            let (mut count, mut below, mut kept) = (0usize, 0usize, Vec::new());
            for x in span.map(&size) {
                count += usize::from(is_in(COUNTED, x));
                below += usize::from(is_in(1..near.start, x));
                if is_in(near.clone(), x) {
                    kept.push(x);
                }
            }
            (count, below, kept)
        });
        let (count, below, mut kept) =
            parts.into_iter().reduce(|mut all, (count, below, kept)| {
                all.2.extend(kept);
                (all.0 + count, all.1 + below, all.2)
            })?;
        let rank = (count.checked_sub(1)? / 2).checked_sub(below).filter(|at| *at < kept.len())?;
        Some(*kept.select_nth_unstable(rank).1)
    };
    let guess = || {
        let samples = (0..len).step_by((len / SAMPLES) | 1).map(&size);
        let mut samples: Vec<u64> = samples.filter(|x| is_in(COUNTED, *x)).collect();
        samples.sort_unstable();
        let at = |percent: usize| samples.get(samples.len() * percent / 100).copied();
        within(at(49)?..at(51)? + 1)
    };
    (len > SAMPLES).then(guess).flatten().or_else(|| within(COUNTED))
}
