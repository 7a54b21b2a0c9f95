//! Who last read and wrote each part of an allocation, to find accesses that nothing orders.

use std::ops::Range;

use super::super::lanes::{Lanes, first};
use super::super::op::Manner;
use super::order::{Order, Time};

/// The block of a stamp that covers several, whose accesses are never ordered before another.
const SEVERAL_BLOCKS: u32 = u32::MAX;

/// Ways of depending on what memory held.
pub const LOADED: u8 = 1;
pub const FETCHED: u8 = 2;
/// Stored the value that was there already, which only matters if another thread changes it.
pub const REWROTE: u8 = 4;
/// Loaded by an instruction that the compiler may have hoisted above its guard.
pub const HOISTED: u8 = 8;

/// One access, or several that are not ordered among themselves.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stamp {
    /// Zero for no access.
    pub block: u32,
    pub warps: u32,
    pub lanes: Lanes,
    pub time: Time,
    pub pc: u32,
    pub strong: bool,
    pub reads: u8,
    pub manner: Manner,
}

impl Stamp {
    #[inline(always)]
    pub fn by(self, lane: usize) -> Stamp {
        Stamp { lanes: 1 << lane, ..self }
    }

    /// Whatever this forgets makes accesses look more ordered within a block, never less.
    #[inline(always)]
    fn absorb(&mut self, other: &Stamp) {
        if self.block != other.block {
            self.block = SEVERAL_BLOCKS;
        }
        self.warps |= other.warps;
        self.lanes |= other.lanes;
        self.strong |= other.strong;
        self.reads |= other.reads;
    }
}

/// Earlier accesses that conflict with a new one.
#[derive(Default)]
pub struct Clash {
    /// A write whose value the new access read.
    pub seen: Option<Stamp>,
    /// A write that might have come after the new one.
    pub overwritten: Option<Stamp>,
    /// A read that might have seen the new write.
    pub reader: Option<Stamp>,
}

impl Clash {
    pub fn any(&self) -> bool {
        self.seen.is_some() || self.overwritten.is_some() || self.reader.is_some()
    }
}

pub struct History {
    size: usize,
    /// Each stamp covers `1 << grain` bytes: four, until something smaller is accessed.
    grain: u32,
    reads: Vec<Stamp>,
    writes: Vec<Stamp>,
    /// Reads are not stamped until there is a write, since most buffers never get one.
    stamps_reads: bool,
    missed_reads: bool,
}

impl History {
    pub fn new(size: usize, stamps_reads: bool) -> History {
        History {
            size,
            grain: 2,
            reads: Vec::new(),
            writes: Vec::new(),
            stamps_reads,
            missed_reads: false,
        }
    }

    pub fn restart(&mut self) {
        *self = History::new(self.size, self.stamps_reads);
    }

    /// Prepares for reads of a size, and says whether they need recording.
    pub fn begin_read(&mut self, size: usize) -> bool {
        self.missed_reads |= !self.stamps_reads;
        if self.stamps_reads {
            self.prepare(size, true);
        }
        self.stamps_reads
    }

    /// Prepares for writes of a size. False if it is too late, because reads have gone unrecorded.
    pub fn begin_write(&mut self, size: usize) -> bool {
        self.stamps_reads = true;
        self.prepare(size, false);
        !self.missed_reads
    }

    fn prepare(&mut self, size: usize, reading: bool) {
        if size < 1 << self.grain {
            let parts = (1 << self.grain) / size;
            for stamps in [&mut self.reads, &mut self.writes] {
                *stamps =
                    stamps.iter().flat_map(|&stamp| std::iter::repeat_n(stamp, parts)).collect();
            }
            self.grain = size.ilog2();
        }
        let stamps = if reading { &mut self.reads } else { &mut self.writes };
        if stamps.is_empty() {
            stamps.resize(self.size.div_ceil(1 << self.grain), Stamp::default());
        }
    }

    #[inline(always)]
    fn cells(&self, bytes: &Range<usize>) -> Range<usize> {
        bytes.start >> self.grain..bytes.end >> self.grain
    }

    /// Records one thread's read.
    #[inline(always)]
    pub fn read(&mut self, bytes: Range<usize>, new: &Stamp, order: &Order, clash: &mut Clash) {
        let (warp, lane) = (first(new.warps), first(new.lanes));
        for cell in self.cells(&bytes) {
            // Of several stores of the same value, one that came first is enough.
            let write = self.writes.get(cell);
            let unordered =
                |old: &&Stamp| !order.precedes(old, warp, lane, old.manner != Manner::Replace);
            if let Some(&old) = write.filter(unordered) {
                clash.seen = Some(old);
            }
            self.stamp_read(cell, new, order);
        }
    }

    #[inline(always)]
    fn stamp_read(&mut self, cell: usize, new: &Stamp, order: &Order) {
        let old = &mut self.reads[cell];
        if order.precedes(old, first(new.warps), first(new.lanes), true) {
            *old = *new;
        } else {
            old.absorb(new);
        }
    }

    /// Records one thread's write; `same` if it stores what was there. Says whether it joins
    /// earlier writes in no fixed order.
    #[inline(always)]
    pub fn write(
        &mut self,
        bytes: Range<usize>,
        new: &Stamp,
        same: bool,
        order: &Order,
        clash: &mut Clash,
    ) -> bool {
        let ordered = |old: &Stamp| order.precedes(old, first(new.warps), first(new.lanes), true);
        let mut joins = false;
        for cell in self.cells(&bytes) {
            let old = &mut self.writes[cell];
            let follows = ordered(old);
            let agrees =
                old.manner == new.manner && (same || matches!(new.manner, Manner::Commuting(_)));
            if follows && same {
                self.prepare(bytes.len(), true);
                self.stamp_read(cell, &Stamp { reads: REWROTE, ..*new }, order);
                continue;
            } else if follows || !agrees {
                clash.overwritten = clash.overwritten.or((!follows).then_some(*old));
                *old = *new;
            } else {
                old.absorb(new);
                joins = true;
                if same {
                    continue;
                }
            }
            if let Some(&reader) = self.reads.get(cell).filter(|reader| !ordered(reader)) {
                clash.reader = Some(reader);
            }
        }
        joins
    }
}
