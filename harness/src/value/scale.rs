//! How large the numbers of a reference's array or column are, for the tolerances that depend on that.

/// Enough samples to bracket a median closely.
const SAMPLES: usize = 1 << 14;

/// Both leave out what is not finite.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Scale {
    /// The median of the magnitudes that are not zero. One huge element cannot move it.
    Median,
    /// The root mean square.
    Norm,
}

impl Scale {
    /// `numbers` gives every so manyth of the reference's `len` numbers.
    pub fn of<N: Iterator<Item = f64>>(self, len: usize, numbers: impl Fn(usize) -> N) -> f64 {
        let sizes = |step| numbers(step).map(f64::abs).filter(|x| x.is_finite());
        match self {
            Scale::Median => median(len, |step| sizes(step).filter(|x| *x != 0.0)),
            Scale::Norm => {
                let larger = |(count, largest): (usize, f64), x| (count + 1, largest.max(x));
                let (count, largest) = sizes(1).fold((0, 0.0), larger);
                if largest == 0.0 {
                    return 0.0;
                }
                // As shares of the largest, squares neither overflow nor vanish.
                let squares: f64 = sizes(1).map(|x| (x / largest).powi(2)).sum();
                largest * (squares / count as f64).sqrt()
            }
        }
    }
}

/// Samples say roughly where it lies, so that only the sizes near there need be kept and ordered.
fn median<N: Iterator<Item = f64>>(len: usize, sizes: impl Fn(usize) -> N) -> f64 {
    let within = |[least, most]: [f64; 2]| {
        let (mut count, mut below, mut kept) = (0usize, 0, Vec::new());
        sizes(1).for_each(|x| {
            (count, below) = (count + 1, below + usize::from(x < least));
            // As bits, one comparison does for both ends, and its branch is seldom taken.
            if x.to_bits().wrapping_sub(least.to_bits()) <= most.to_bits() - least.to_bits() {
                kept.push(x.to_bits());
            }
        });
        let rank = (count.checked_sub(1)? / 2).checked_sub(below).filter(|at| *at < kept.len())?;
        Some(f64::from_bits(*kept.select_nth_unstable(rank).1))
    };
    let near = || {
        let mut samples: Vec<f64> = sizes((len / SAMPLES) | 1).collect();
        samples.sort_unstable_by(f64::total_cmp);
        let at = |percent: usize| samples.get(samples.len() * percent / 100).copied();
        within([at(48)?, at(52)?])
    };
    (len > SAMPLES).then(near).flatten().or_else(|| within([0.0, f64::MAX])).unwrap_or(0.0)
}
