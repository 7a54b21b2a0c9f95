//! The registers that the hardware provides.

use std::time::{SystemTime, UNIX_EPOCH};

use super::super::lanes::{ALL, Lanes, Row, WARP};
use super::super::op::{Reg, Special};
use super::machine::Machine;
use super::taint::Mark;

/// Clocks run in real time, at about a GPU's rate, so that a loop which waits for one ends.
const CYCLES_PER_NANOSECOND: u64 = 2;

impl Machine<'_, '_> {
    pub fn read_special(&mut self, result: Reg, special: Special) {
        let (lanes, (row, inexact)) = (self.at.lanes, self.special(special));
        self.registers_mut().fill(result, lanes, Mark::inexact(inexact), |lane| row[lane]);
    }

    /// The values, and the lanes in which the hardware's may differ.
    pub fn special(&self, special: Special) -> (Row, Lanes) {
        let launch = self.grid.launch;
        let exact = |value: u32| ([value.into(); WARP], 0);
        let inexact = |value: u64| ([value; WARP], ALL);
        let elapsed = || self.grid.started.elapsed().as_nanos() as u64;
        match special {
            Special::Thread(axis) => (self.grid.threads[self.warp.index][axis], 0),
            Special::BlockSize(axis) => exact(launch.block[axis]),
            Special::Block(axis) => exact(self.block.position[axis]),
            Special::GridSize(axis) => exact(launch.grid[axis]),
            Special::Lane => (std::array::from_fn(|lane| lane as u64), 0),
            Special::Warp => inexact(self.warp.index as u64),
            Special::DynamicShared => exact(launch.shared_bytes),
            // Which lanes of a divergent warp run together is the hardware's choice.
            Special::ActiveMask if self.warp.paths.is_empty() => exact(self.at.lanes),
            Special::ActiveMask => inexact(self.at.lanes.into()),
            Special::Clock => inexact(elapsed() * CYCLES_PER_NANOSECOND),
            Special::Timer => {
                let now = SystemTime::now().duration_since(UNIX_EPOCH);
                inexact(now.unwrap_or_default().as_nanos() as u64)
            }
        }
    }
}
