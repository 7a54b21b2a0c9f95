//! Where a case's buffers lie on a device, between guards of poison, and reading them back.

use std::io::Write;
use std::ops::Range;

use crate::build::Failure;
use crate::memory::{self, Sink};
use crate::spans;
use crate::suite::{Buffer, Verdict};
use crate::value::Array;

/// Poisoned bytes on each side of every buffer. Also keeps buffers aligned as `cudaMalloc` does.
const GUARD: usize = 4096;
/// Bytes that are worth a thread to compare.
const SPAN: usize = 2 << 20;
/// A buffer of this size is read into a file that can be shared, if it is among so many of the largest.
const SHARED: usize = 4 << 20;
const FILES: usize = 64;

pub(super) struct Arena<'a> {
    buffers: &'a [Buffer],
    pub places: Vec<Range<usize>>,
    pub len: usize,
}

/// A step in making the arena ready for a run.
pub(super) enum Reset<'a> {
    Poison(Range<usize>),
    Upload(&'a Range<usize>, &'a Array),
}

/// What a buffer holds, or may well hold.
#[derive(Default)]
pub(super) struct Known {
    pub now: Option<Array>,
    pub earlier: Vec<Array>,
}

/// Copies the arena's bytes, from an offset.
type Download<'a> = &'a dyn Fn(usize, &mut [u8]) -> Result<(), Failure>;

impl Arena<'_> {
    pub fn new(buffers: &[Buffer]) -> Arena<'_> {
        let mut arena = Arena { buffers, places: Vec::new(), len: GUARD };
        for contents in buffers.iter().map(|buffer| &buffer.contents) {
            let end = arena.len + contents.count() * contents.ty().size();
            arena.places.push(arena.len..end);
            arena.len = end.next_multiple_of(GUARD) + 2 * GUARD;
        }
        arena
    }

    /// What makes it ready, if its buffers now hold `last`. An input that is still as it was given stays.
    pub fn reset(&self, last: &[Array]) -> Vec<Reset<'_>> {
        let (mut steps, mut from) = (Vec::new(), 0);
        for (index, (buffer, place)) in self.buffers.iter().zip(&self.places).enumerate() {
            let Some(given) = buffer.contents.given() else { continue };
            steps.push(Reset::Poison(std::mem::replace(&mut from, place.end)..place.start));
            if last.get(index) != Some(given) {
                steps.push(Reset::Upload(place, given));
            }
        }
        steps.push(Reset::Poison(from..self.len));
        steps
    }

    /// Each buffer as the launches left it, unless they touched a guard. A buffer that is as it was
    /// given, or as it is `known`, shares that array, which saves making and hashing another.
    pub fn read(
        &self,
        download: Download,
        window: &mut [u8],
        poison: u8,
        known: &[Known],
    ) -> Result<Vec<Array>, Failure> {
        let mut window = Window { download, total: self.len, held: 0..0, bytes: window };
        let read = |((buffer, place), known): ((&Buffer, &Range<usize>), &Known)| {
            let is_touched = |byte: &u8| *byte != poison;
            let before = window.copy(place.start - GUARD..place.start)?;
            let alike = buffer.contents.given().into_iter().chain(&known.earlier).collect();
            let array = match &known.now {
                Some(array) => array.clone(),
                None => window.array(buffer, place.clone(), alike)?,
            };
            let after = window.copy(place.end..place.end.next_multiple_of(GUARD) + GUARD)?;
            let size = array.ty().size();
            let index =
                match (before.iter().rev().position(is_touched), after.iter().position(is_touched))
                {
                    (_, Some(distance)) => ((place.len() + distance) / size) as isize,
                    (Some(distance), None) => -1 - (distance / size) as isize,
                    (None, None) => return Ok(array),
                };
            let (name, len) = (&buffer.name, array.len());
            let message = format!("{name}[{index}] was written, but `{name}` has {len} elements");
            Err(Failure::new(Verdict::Fault, message))
        };
        self.buffers.iter().zip(&self.places).zip(known).map(read).collect()
    }
}

/// The part of the arena that was last copied back.
struct Window<'a> {
    download: Download<'a>,
    total: usize,
    held: Range<usize>,
    bytes: &'a mut [u8],
}

impl Window<'_> {
    /// Shows `see` each piece of `range` in turn, with its offset in that.
    fn visit(
        &mut self,
        range: Range<usize>,
        mut see: impl FnMut(usize, &[u8]) -> std::io::Result<()>,
    ) -> Result<(), Failure> {
        let mut at = range.start;
        while at < range.end {
            if !self.held.contains(&at) {
                self.held = at..self.total.min(at + self.bytes.len());
                (self.download)(at, &mut self.bytes[..self.held.len()])?;
            }
            let end = range.end.min(self.held.end);
            see(at - range.start, &self.bytes[at - self.held.start..end - self.held.start])
                .map_err(no_room)?;
            at = end;
        }
        Ok(())
    }

    fn copy(&mut self, range: Range<usize>) -> Result<Vec<u8>, Failure> {
        let mut bytes = Vec::new();
        self.visit(range, |_, piece| bytes.write_all(piece))?;
        Ok(bytes)
    }

    fn array(
        &mut self,
        buffer: &Buffer,
        place: Range<usize>,
        mut alike: Vec<&Array>,
    ) -> Result<Array, Failure> {
        let (ty, size) = (buffer.contents.ty(), place.len());
        alike.retain(|array| array.ty() == ty && array.bytes().len() == size);
        let is_shared = size >= SHARED.max(self.total / FILES);
        let mut own = if is_shared {
            Sink::Shared(memory::file().map_err(no_room)?)
        } else {
            Sink::Own(Vec::new())
        };
        self.visit(place, |at, piece| {
            let so_far = alike.first().map_or(&[][..], |array| &array.bytes()[..at]);
            alike.retain(|array| starts_with(&array.bytes()[at..], piece));
            if alike.is_empty() {
                own.write(so_far).and_then(|()| own.write(piece))
            } else {
                Ok(())
            }
        })?;
        Ok(match alike.first() {
            Some(&array) => array.clone(),
            None => Array::from_bytes(ty, own.finish().map_err(no_room)?),
        })
    }
}

fn no_room(cause: std::io::Error) -> Failure {
    Failure::new(Verdict::Skipped, format!("this machine cannot hold the results: {cause}"))
}

fn starts_with(bytes: &[u8], piece: &[u8]) -> bool {
    let is_equal = |span: Range<usize>| bytes[span.clone()] == piece[span];
    spans::map(spans::of(piece.len(), SPAN), is_equal).into_iter().all(|is_equal| is_equal)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{case, load};
    use crate::value::{ScalarType, inputs};

    const POISON: u8 = 0xcd;
    const WINDOW: usize = 2 * SPAN;
    const LEN: usize = 2 * WINDOW + 100;

    #[test]
    fn a_reset_leaves_only_inputs_and_poison_whatever_the_last_run_did() {
        let buffer = |name, more| format!("[buffers.{name}]\ntype = 'u8'\nlen = 3\n{more}\n");
        let text = [buffer("a", "fill = 1"), buffer("out", ""), buffer("b", "fill = 2")].concat();
        let launch = "{ kernel = 'k', grid = 1, block = 1, args = ['a', 'out', 'b'] }";
        let case = load(&format!("sources = ['k.cu']\nlaunch = [{launch}]\n{text}")).unwrap();
        let arena = Arena::new(case.buffers());
        let mut right = vec![POISON; arena.len];
        right[arena.places[0].clone()].fill(1);
        right[arena.places[2].clone()].fill(2);
        for (held, uploads) in [(&[][..], 2), (&[1, 7, 2], 0), (&[1, 7, 9], 1), (&[2, 1, 1], 2)] {
            let mut device = vec![0; arena.len];
            arena.places.iter().zip(held).for_each(|(at, byte)| device[at.clone()].fill(*byte));
            let last = held.iter().map(|byte| Array::from_bytes(ScalarType::U8, vec![*byte; 3]));
            let mut count = 0;
            for step in arena.reset(&last.collect::<Vec<_>>()) {
                match step {
                    Reset::Poison(range) => device[range].fill(POISON),
                    Reset::Upload(place, given) => {
                        device[place.clone()].copy_from_slice(given.bytes());
                        count += 1;
                    }
                }
            }
            assert!(device == right && count == uploads, "{held:?}");
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(16))]

        #[test]
        fn a_changed_byte_is_read_back_or_is_a_fault_wherever_it_lies(
            near in prop::sample::select(vec![0, SPAN, WINDOW - GUARD, 2 * WINDOW - GUARD, LEN]),
            offset in -2..2isize,
            was_seen: bool,
        ) {
            let case = case(&format!("[buffers.out]\ntype = \"u8\"\nlen = {LEN}\nfill = 7"));
            let arena = Arena::new(case.buffers());
            let (place, index) = (arena.places[0].clone(), near as isize + offset);
            let mut device = vec![POISON; arena.len];
            device[place.clone()].fill(7);
            device[place.start.strict_add_signed(index)] = 9;
            let right = Array::from_bytes(ScalarType::U8, device[place].to_vec());
            let earlier = if was_seen { right.clone() } else { inputs::fill(ScalarType::U8, LEN, 9) };
            let download = |at: usize, bytes: &mut [u8]| {
                bytes.copy_from_slice(&device[at..][..bytes.len()]);
                Ok(())
            };
            let known = Known { now: None, earlier: vec![earlier] };
            match arena.read(&download, &mut vec![0; WINDOW], POISON, &[known]) {
                Ok(arrays) => prop_assert!((0..LEN as isize).contains(&index) && arrays == [right]),
                Err(failure) => {
                    prop_assert!(!(0..LEN as isize).contains(&index));
                    let start = format!("out[{index}] was written");
                    prop_assert!(failure.message.starts_with(&start));
                }
            }
        }
    }
}
