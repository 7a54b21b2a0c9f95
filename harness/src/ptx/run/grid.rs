//! What the threads of a launch, and of a block, have in common.

use std::time::Instant;

use super::super::device::{Launch, Printed};
use super::super::error::Stop;
use super::super::lanes::{Row, WARP};
use super::super::op::Pc;
use super::barrier::{BARRIERS, Gate};
use super::compute::Unit;
use super::history::Stamp;
use super::memory::Memory;
use super::order::Order;
use super::race::Contested;
use super::{Halt, Run};

const STEPS_BETWEEN_CLOCK_READS: u32 = 256;
const MOST_SUSPECTS: usize = 4096;

/// What all the blocks of a launch share.
pub struct Grid<'p> {
    pub launch: &'p Launch<'p>,
    pub unit: Unit,
    /// Whether the code is unoptimised, so that threads which skip a barrier can be found.
    pub watches_bypasses: bool,
    pub started: Instant,
    /// When a warp last ended, or else when the launch started.
    pub progressed: Instant,
    /// Each warp's thread coordinates.
    pub threads: Vec<[Row; 3]>,
    pub contested: Contested,
    pub printed: Printed,
    pub last_print: Stamp,
    /// Undefined values stored in buffers: the buffer, offset and size, and the fault it would be.
    suspects: Vec<(usize, usize, usize, Halt)>,
    steps: u32,
}

/// What the warps of a block share.
pub struct Block {
    pub position: [u32; 3],
    pub order: Order,
    pub gates: [Option<Gate>; BARRIERS],
    /// Whether something has happened that a polling thread could be waiting for.
    pub changed: bool,
    /// The barrier to check for threads that skip it: the kernel's operation, and the barrier's.
    pub watched: Option<(Pc, Pc)>,
}

impl<'p> Grid<'p> {
    pub fn new(launch: &'p Launch, may_fuse: bool, debug: bool, contested: Contested) -> Grid<'p> {
        let coordinates = |first: u64| {
            [0, 1, 2].map(|axis| {
                std::array::from_fn(|lane| position(first + lane as u64, launch.block)[axis].into())
            })
        };
        Grid {
            launch,
            unit: Unit::new(may_fuse),
            // Only `-G` without `-dopt` is both.
            watches_bypasses: debug && !may_fuse,
            started: Instant::now(),
            progressed: Instant::now(),
            threads: (0..volume(launch.block)).step_by(WARP).map(coordinates).collect(),
            contested,
            printed: Printed::default(),
            last_print: Stamp::default(),
            suspects: Vec::new(),
            steps: 0,
        }
    }

    #[inline]
    pub fn tick(&mut self) -> Run {
        self.steps = (self.steps + 1) % STEPS_BETWEEN_CLOCK_READS;
        if self.steps == 0 && Instant::now() >= self.launch.deadline {
            return Err(Stop::Timeout.into());
        }
        Ok(())
    }

    pub fn has_room_for_suspects(&self) -> bool {
        self.suspects.len() < MOST_SUSPECTS
    }

    pub fn suspect(&mut self, buffer: usize, offset: usize, size: usize, fault: Halt) {
        self.suspects.push((buffer, offset, size, fault));
    }

    /// Fails if an undefined value is still in a buffer.
    pub fn check_suspects(&mut self, memory: &Memory) -> Run {
        for (buffer, offset, size, fault) in self.suspects.drain(..) {
            if memory.globals[buffer].bytes.taint(offset, size).undefined != 0 {
                return Err(fault);
            }
        }
        Ok(())
    }
}

pub fn volume(size: [u32; 3]) -> u64 {
    size.iter().fold(1, |all, &one| all.saturating_mul(one.into()))
}

/// The position in a grid or block of the member with an index.
pub fn position(index: u64, [x, y, _]: [u32; 3]) -> [u32; 3] {
    let (x, y) = (u64::from(x), u64::from(y));
    [index % x, index / x % y, index / x / y].map(|part| part as u32)
}
