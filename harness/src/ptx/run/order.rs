//! Which of a block's earlier accesses its barriers have put before a thread's next one.

use super::super::lanes::{self, Lanes, WARP};
use super::history::Stamp;

/// Advances at each synchronisation. "Knowing" a time means that accesses before it are ordered.
pub type Time = u32;

#[derive(Clone, Default)]
struct WarpOrder {
    /// Known about every lane of this warp.
    own: Time,
    /// What each lane knows about each other, once part of the warp has synchronised alone.
    lanes: Option<Box<[[Time; WARP]; WARP]>>,
    /// Known about each other warp.
    others: [Time; WARP],
    /// The warp's last atomic or volatile write, and its last such read.
    released: Time,
    acquired: Time,
}

pub struct Order {
    /// The block's number, from 1.
    pub block: u32,
    pub now: Time,
    /// Known by every thread about every other.
    common: Time,
    warps: Vec<WarpOrder>,
}

impl Order {
    pub fn new(block: u32, warps: usize) -> Order {
        Order { block, now: 0, common: 0, warps: vec![WarpOrder::default(); warps] }
    }

    fn tick(&mut self) -> Time {
        // Once time stops, any synchronisation orders everything, which only hides races.
        let known = self.now + 1;
        self.now = known.min(Time::MAX - 1);
        known
    }

    pub fn sync_block(&mut self) {
        self.common = self.tick();
    }

    /// A barrier for some warps, of which some arrive without waiting.
    pub fn sync_warps(&mut self, arrived: u32, waiting: u32) {
        let now = self.tick();
        let known = join(now, arrived, |warp| &self.warps[warp].others);
        for warp in lanes::each(waiting) {
            (self.warps[warp].others, self.warps[warp].own) = (known, now);
        }
    }

    pub fn sync_lanes(&mut self, warp: usize, members: Lanes) {
        let now = self.tick();
        let warp = &mut self.warps[warp];
        if members == lanes::ALL {
            warp.own = now;
            return;
        }
        let table = warp.lanes.get_or_insert_default();
        let known = join(now, members, |lane| &table[lane]);
        lanes::each(members).for_each(|lane| table[lane] = known);
    }

    pub fn release(&mut self, warp: usize) {
        self.warps[warp].released = self.tick();
    }

    pub fn acquire(&mut self, warp: usize) {
        self.warps[warp].acquired = self.now;
    }

    /// Whether the accesses of a stamp come before a thread's next: all of them, or else any one.
    #[inline(always)]
    pub fn precedes(&self, stamp: &Stamp, warp: usize, lane: usize, all: bool) -> bool {
        if stamp.block != self.block {
            return stamp.block == 0;
        }
        stamp.time < self.common
            || stamp.warps == 1 << warp && stamp.lanes == 1 << lane
            || self.precedes_within_epoch(stamp, warp, lane, all)
    }

    fn precedes_within_epoch(&self, stamp: &Stamp, warp: usize, lane: usize, all: bool) -> bool {
        let mine = &self.warps[warp];
        let known = |times: &[Time; WARP], set| lanes::select(set, |i| stamp.time < times[i]);
        let (ordered, set) = if stamp.warps != 1 << warp {
            // The stamp no longer tells this warp's lanes apart, so they get the benefit of the doubt.
            (known(&mine.others, stamp.warps) | 1 << warp, stamp.warps)
        } else if stamp.time < mine.own {
            return true;
        } else {
            let synced = mine.lanes.as_ref().map_or(0, |table| known(&table[lane], stamp.lanes));
            (synced | 1 << lane, stamp.lanes)
        };
        if all { set & !ordered == 0 } else { set & ordered != 0 }
    }

    /// Whether a lock or a flag may have ordered the accesses. It errs towards yes: any atomic or
    /// volatile write after them, and any such read since, will do.
    pub fn may_be_signalled(&self, stamp: &Stamp, warp: usize) -> bool {
        let released = |other: usize| stamp.time < self.warps[other].released;
        stamp.time < self.warps[warp].acquired && lanes::each(stamp.warps).any(released)
    }
}

/// What the members of a set know once they have met.
fn join<'a>(now: Time, members: u32, knows: impl Fn(usize) -> &'a [Time; WARP]) -> [Time; WARP] {
    let mut known = [0; WARP];
    for member in lanes::each(members) {
        known.iter_mut().zip(knows(member)).for_each(|(all, &one)| *all = one.max(*all));
        known[member] = now;
    }
    known
}
