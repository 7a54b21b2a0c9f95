//! Judges accesses that nothing orders: a race in shared memory is a fault, and any other makes
//! values inexact.

use std::collections::HashSet;

use super::super::address::Space;
use super::super::lanes::{self, Lanes, WARP};
use super::super::op::{Access, Manner};
use super::Run;
use super::access::Span;
use super::history::{Clash, FETCHED, HOISTED, LOADED, REWROTE, Stamp};
use super::machine::Machine;
use super::taint::Taint;

/// Words of memory that a later write showed to have been read in no fixed order. Such a read has
/// already been used by then, so the launch runs again knowing them.
#[derive(Default)]
pub struct Contested {
    words: HashSet<(u64, u8)>,
}

impl Contested {
    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    fn words(address: u64, size: usize) -> impl Iterator<Item = u64> {
        address / 4..(address + size as u64).div_ceil(4)
    }

    fn add(&mut self, address: u64, size: usize, reads: u8) {
        for way in [LOADED, FETCHED, HOISTED].into_iter().filter(|way| reads & way != 0) {
            self.words.extend(Self::words(address, size).map(|word| (word, way)));
        }
    }

    pub fn contains(&self, address: u64, size: usize, way: u8) -> bool {
        !self.is_empty() && Self::words(address, size).any(|word| self.words.contains(&(word, way)))
    }
}

/// What a clash means for the access that found it.
#[derive(Default)]
pub struct Outcome {
    pub read: Taint,
    pub written: Taint,
}

impl Machine<'_, '_> {
    /// A stamp for the current operation, which still needs its lane.
    pub fn stamp(&self, strong: bool, reads: u8, manner: Manner) -> Stamp {
        Stamp {
            block: self.block.order.block,
            warps: 1 << self.warp.index,
            lanes: 0,
            time: self.block.order.now,
            pc: self.at.pc as u32,
            strong,
            reads,
            manner,
        }
    }

    pub fn judge(
        &mut self,
        clash: &Clash,
        access: &Access,
        span: &Span,
        offset: usize,
        new: &Stamp,
    ) -> Run<Outcome> {
        let (space, address) = (span.slot.space, span.address(offset));
        let lane = lanes::first(new.lanes);
        let races = |old: &Stamp| {
            // A plain load that seeds a compare-and-swap loop is an idiom, not a mistake.
            let swaps = old.manner == Manner::Swap || new.manner == Manner::Swap && old.reads != 0;
            let excused = old.strong && access.strong || swaps || old.reads & HOISTED != 0;
            space == Space::Shared
                && !excused
                && !self.block.order.may_be_signalled(old, self.warp.index)
        };
        let mut outcome = Outcome::default();
        let earlier = [
            (clash.seen, "reads", "wrote"),
            (clash.overwritten, "writes", "wrote"),
            (clash.reader, "writes", "read"),
        ];
        for (old, does, did) in earlier {
            match old.filter(races) {
                Some(_) if does == "reads" && access.incidental => outcome.read = Taint::UNDEFINED,
                Some(old) => {
                    let did = if old.reads == REWROTE { "wrote" } else { did };
                    let message = format!(
                        "shared-memory race: {does} {}, which {} {did} at {} with no barrier between",
                        self.describe(address),
                        self.other_thread(&old, new.lanes),
                        self.place_of(old.pc as usize),
                    );
                    return Err(self.fault(lane, message));
                }
                None => {}
            }
        }
        let reads = clash.reader.map_or(0, |reader| reader.reads);
        self.grid.contested.add(address, access.ty.bytes(), reads);
        outcome.read |= Taint::whole(false, clash.seen.is_some());
        outcome.written = Taint::whole(false, clash.overwritten.is_some() || reads & REWROTE != 0);
        Ok(outcome)
    }

    fn other_thread(&self, stamp: &Stamp, own_lane: Lanes) -> String {
        let alone = stamp.warps == 1 << self.warp.index;
        let others = stamp.lanes & if alone { !own_lane } else { !0 };
        match stamp.warps.count_ones() {
            1 => self.thread_name(lanes::first(stamp.warps) * WARP + lanes::first(others)),
            _ => "another warp".to_owned(),
        }
    }
}
