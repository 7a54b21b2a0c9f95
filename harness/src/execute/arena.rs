//! Where a case's buffers lie on a device, between guards of poison, and reading them back.

use std::ops::Range;

use crate::build::Failure;
use crate::suite::{Buffer, Verdict};
use crate::value::{Array, zeros};

/// Poisoned bytes on each side of every buffer. Also keeps buffers aligned as `cudaMalloc` does.
const GUARD: usize = 4096;
/// How much is copied back at a time: all of a small case, and what a core's cache holds of a large one.
const WINDOW: usize = 1 << 20;

pub(super) struct Arena<'a> {
    buffers: &'a [Buffer],
    pub places: Vec<Range<usize>>,
    pub len: usize,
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

    /// Each buffer as the launches left it, unless they touched a guard. A buffer that is as it was
    /// given, or as in `earlier`, shares that array, which saves making and hashing another.
    pub fn read(
        &self,
        download: Download,
        poison: u8,
        earlier: &[Array],
    ) -> Result<Vec<Array>, Failure> {
        let mut window = Window { download, total: self.len, start: 0, bytes: Vec::new() };
        let read = |(index, (buffer, place)): (usize, (&Buffer, &Range<usize>))| {
            let is_touched = |byte: &u8| *byte != poison;
            let before = window.copy(place.start - GUARD..place.start)?;
            let known = buffer.contents.given().into_iter().chain(earlier.get(index)).collect();
            let array = window.array(buffer, place.clone(), known)?;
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
        self.buffers.iter().zip(&self.places).enumerate().map(read).collect()
    }
}

/// The part of the arena that was last copied back.
struct Window<'a> {
    download: Download<'a>,
    total: usize,
    start: usize,
    bytes: Vec<u8>,
}

impl Window<'_> {
    /// Shows `see` each piece of `range` in turn, with its offset in that.
    fn visit(
        &mut self,
        range: Range<usize>,
        mut see: impl FnMut(usize, &[u8]),
    ) -> Result<(), Failure> {
        let mut at = range.start;
        while at < range.end {
            if !(self.start..self.start + self.bytes.len()).contains(&at) {
                self.start = at;
                self.bytes.resize(WINDOW.min(self.total - at), 0);
                (self.download)(at, &mut self.bytes)?;
            }
            let end = range.end.min(self.start + self.bytes.len());
            see(at - range.start, &self.bytes[at - self.start..end - self.start]);
            at = end;
        }
        Ok(())
    }

    fn copy(&mut self, range: Range<usize>) -> Result<Vec<u8>, Failure> {
        let mut bytes = Vec::new();
        self.visit(range, |_, piece| bytes.extend_from_slice(piece))?;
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
        let mut own: Option<Vec<u8>> = None;
        self.visit(place, |at, piece| {
            let so_far = alike.first().map_or(&[][..], |array| &array.bytes()[..at]);
            alike.retain(|array| array.bytes()[at..].starts_with(piece));
            if alike.is_empty() {
                let bytes = own.get_or_insert_with(|| zeros(size));
                bytes[..so_far.len()].copy_from_slice(so_far);
                bytes[at..][..piece.len()].copy_from_slice(piece);
            }
        })?;
        Ok(match alike.first() {
            Some(&array) => array.clone(),
            None => Array::from_bytes(ty, own.unwrap_or_default()),
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::case;
    use crate::value::{ScalarType, inputs};

    const POISON: u8 = 0xcd;
    const LEN: usize = 2 * WINDOW + 100;

    proptest! {
        #![proptest_config(crate::testing::seeded(24))]

        #[test]
        fn a_changed_byte_is_read_back_or_is_a_fault_wherever_it_lies(
            near in prop::sample::select(vec![0, WINDOW - GUARD, 2 * WINDOW - GUARD, LEN]),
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
            match arena.read(&download, POISON, &[earlier]) {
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
