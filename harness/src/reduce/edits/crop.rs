//! Cuts a large case down to a few of its blocks and their part of each buffer, in one edit.
//!
//! It guesses that blocks take equal, consecutive parts of the buffers. Where that is wrong the edit
//! fails its trial, which costs little, since what is tried is small.

use std::ops::Range;

use crate::suite::{Argument, Buffer, Contents, Kernel, Launch};
use crate::value::Array;

/// A buffer with more elements than this adds to the cost of every trial.
pub const LARGE: usize = 4096;
/// Each crop keeps this many times as much as the one before.
const GROWTH: usize = 16;

/// Keeps `kept` of the `whole` places along one axis of the grid.
#[derive(Debug, Clone, PartialEq, serde::Serialize)]
pub struct Crop {
    axis: usize,
    whole: usize,
    /// The threads at each place.
    threads: usize,
    kept: Range<usize>,
}

/// The smallest first. `wrong` is an element that is known to come out wrong, by buffer and index.
pub fn crops(kernel: &Kernel, wrong: Option<(&str, usize)>) -> Vec<Crop> {
    let is_large = kernel.buffers.iter().any(|buffer| buffer.contents.count() > LARGE);
    let widest = kernel.launches.iter().max_by_key(|launch| launch.threads()).filter(|_| is_large);
    let outermost = |launch: &Launch| launch.grid.iter().rposition(|size| *size > 1);
    let Some((launch, axis)) = widest.zip(widest.and_then(outermost)) else { return Vec::new() };
    let whole = launch.grid[axis] as usize;
    let all = Crop { axis, whole, threads: launch.threads() / whole, kept: 0..whole };
    let place = wrong.and_then(|(name, index)| {
        let buffer = kernel.buffers.iter().find(|buffer| buffer.name == name)?;
        Some(index / all.share(buffer)?)
    });
    let counts = std::iter::successors(Some(1), |count| Some(count * GROWTH));
    let counts = counts.take_while(|count| *count == 1 || count * GROWTH / 2 <= whole);
    let starts = |count: usize| {
        let around = place.map(|place| place - place % count).filter(|start| *start > 0);
        [0].into_iter().chain(around).map(move |start| start..whole.min(start + count))
    };
    counts.flat_map(starts).map(|kept| Crop { kept, ..all.clone() }).collect()
}

impl Crop {
    /// How many elements each place takes. None for a short buffer, which all may read.
    fn share(&self, buffer: &Buffer) -> Option<usize> {
        let len = buffer.contents.count();
        let share = len.div_ceil(self.whole);
        // The last block is seldom full.
        let by_thread = share.next_multiple_of(self.threads);
        if len.div_ceil(by_thread) == self.whole {
            return Some(by_thread);
        }
        (len == self.whole || len > LARGE.max(self.whole)).then_some(share)
    }

    pub fn apply(&self, Kernel { launches, buffers, .. }: &mut Kernel) {
        let mut lengths = Vec::new();
        for buffer in buffers {
            let (Some(share), len) = (self.share(buffer), buffer.contents.count()) else {
                continue;
            };
            let part = (self.kept.start * share).min(len - 1)..len.min(self.kept.end * share);
            lengths.push((len, part.len()));
            keep(buffer, part);
        }
        for launch in launches {
            if launch.grid[self.axis] as usize == self.whole {
                launch.grid[self.axis] = self.kept.len() as u32;
            }
            follow(&mut launch.args, &lengths);
        }
    }
}

/// Cuts a buffer down to some of its elements.
pub fn keep(buffer: &mut Buffer, part: Range<usize>) {
    match &mut buffer.contents {
        Contents::Poison { len, .. } => *len = part.len(),
        Contents::Given(array) => {
            let size = array.ty().size();
            let bytes = &array.bytes()[part.start * size..part.end * size];
            *array = Array::from_bytes(array.ty(), bytes.to_vec());
        }
    }
}

/// Makes each argument that gave a buffer's old length give its new one.
fn follow(arguments: &mut [Argument], lengths: &[(usize, usize)]) {
    let new = |old: Option<usize>| lengths.iter().find(|pair| Some(pair.0) == old).map(|it| it.1);
    for argument in arguments {
        match argument {
            Argument::Scalar(ty, bits) if !ty.is_float() => {
                *bits = new(Some(*bits as usize)).map_or(*bits, |len| len as u64)
            }
            Argument::Untyped(text) => {
                *text = new(text.parse().ok()).map_or(text.clone(), |len| len.to_string())
            }
            Argument::Struct(fields) => follow(fields, lengths),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kernel(grid: &str) -> Kernel {
        let keys = format!(
            "sources = ['k.cu']
             buffers.table = {{ type = 'u8', len = 100, fill = 1 }}
             buffers.in = {{ type = 'u32', len = 10000, range = {{ start = 0, step = 1 }} }}
             buffers.sums = {{ type = 'u32', len = 40 }}
             buffers.out = {{ type = 'u32', len = 10000 }}
             launch = [{{ kernel = 'k', grid = {grid}, block = 256, args = ['table', 'in', 'sums', 'out', 10000, 7] }}]"
        );
        crate::testing::load(&keys).unwrap().kernel().unwrap().clone()
    }

    #[test]
    fn a_crop_keeps_the_block_with_the_wrong_element_and_its_part_of_each_buffer() {
        let mut kernel = kernel("40");
        let crops = crops(&kernel, Some(("out", 9999)));
        assert_eq!(Vec::from_iter(crops.iter().map(|crop| crop.kept.clone())), [0..1, 39..40]);
        crops[1].apply(&mut kernel);
        let lengths = kernel.buffers.iter().map(|buffer| buffer.contents.count());
        assert_eq!(Vec::from_iter(lengths), [100, 16, 1, 16]);
        assert_eq!(kernel.buffers[1].contents.given().unwrap().get(0), 39 * 256);
        assert_eq!(kernel.launches[0].grid, [1; 3]);
        assert_eq!(
            kernel.launches[0].args[4..],
            ["16", "7"].map(|it| Argument::Untyped(it.into()))
        );
    }

    #[test]
    fn a_grid_loses_rows_before_columns() {
        let mut kernel = kernel("[4, 10]");
        crops(&kernel, None)[0].apply(&mut kernel);
        assert_eq!(
            (kernel.launches[0].grid, kernel.buffers[3].contents.count()),
            ([4, 1, 1], 1024)
        );
    }
}
