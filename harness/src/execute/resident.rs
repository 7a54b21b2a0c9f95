//! One case's buffers on a worker's device, from run to run. What is known of them saves copying.

use super::arena::{Arena, Known, Reset};
use super::driver::Context;
use super::mirror::Mirror;
use super::worker::fault;
use crate::build::Failure;
use crate::suite::Buffer;
use crate::value::Array;

/// Buffers up to this size in all come back in one copy. Larger ones come through a window.
const SMALL: usize = 4 << 20;
const WINDOW: usize = 32 << 20;
/// From this size, reading them back costs more than compiling the kernel of a [`Mirror`].
const LARGE: usize = 64 << 20;
/// How many of a buffer's results are remembered: one for each float mode.
const RESULTS: usize = 3;

#[derive(Default)]
pub(super) struct Resident {
    /// What the device holds, if that is known.
    last: Vec<Array>,
    /// For each buffer.
    known: Vec<Known>,
    mirror: Option<Mirror>,
}

impl Resident {
    /// Makes the device ready for a run, and gives each buffer's address.
    pub fn reset(
        &mut self,
        context: &mut Context,
        buffers: &[Buffer],
        poison: u8,
    ) -> Result<Vec<u64>, Failure> {
        let arena = Arena::new(buffers);
        let base = context.arena(arena.len).map_err(fault("allocating"))?;
        if self.known.is_empty() && arena.len >= LARGE {
            self.mirror = Mirror::new(context, base, arena.len);
        }
        self.known.resize_with(buffers.len(), Known::default);
        // Unless this run is read back too, nothing is known of what the device holds.
        for step in arena.reset(&std::mem::take(&mut self.last)) {
            match step {
                Reset::Poison(range) => context.fill(range, poison),
                Reset::Upload(place, given) => {
                    // A result that has replaced the input will most likely do so again.
                    let mut mirror = self.mirror.iter_mut().filter(|it| !it.holds(place));
                    (context.upload(place.start, given.bytes()))
                        .and_then(|()| mirror.try_for_each(|it| it.keep(context, place, given)))
                }
            }
            .map_err(fault("copying"))?;
        }
        Ok(arena.places.iter().map(|place| base + place.start as u64).collect())
    }

    /// Each buffer as the run left it.
    pub fn read(
        &mut self,
        context: &mut Context,
        buffers: &[Buffer],
        poison: u8,
        window: &mut Option<&'static mut [u8]>,
    ) -> Result<Vec<Array>, Failure> {
        let (arena, fault) = (Arena::new(buffers), fault("reading back"));
        for (known, place) in self.known.iter_mut().zip(&arena.places) {
            let recalled = self.mirror.as_ref().map(|mirror| mirror.recall(context, place));
            known.now = recalled.transpose().map_err(&fault)?.flatten();
        }
        let mut small = Vec::new();
        let window = if arena.len > SMALL {
            window.get_or_insert_with(|| context.pinned(WINDOW))
        } else {
            small.resize(arena.len, 0);
            &mut small[..]
        };
        let download = |at, bytes: &mut [u8]| context.download(at, bytes).map_err(&fault);
        let arrays = arena.read(&download, window, poison, &self.known)?;
        for ((known, place), array) in self.known.iter_mut().zip(&arena.places).zip(&arrays) {
            if let Some(mirror) = self.mirror.as_mut().filter(|_| known.now.is_none()) {
                mirror.keep(context, place, array).map_err(&fault)?;
            }
            known.earlier.retain(|other| !other.is_copy_of(array));
            known.earlier.insert(0, array.clone());
            known.earlier.truncate(RESULTS);
        }
        self.last.clone_from(&arrays);
        Ok(arrays)
    }
}
