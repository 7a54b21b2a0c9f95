//! Gives turns to a launch's blocks and their warps.

use std::collections::VecDeque;

use super::super::lanes::{Lanes, WARP};
use super::super::program::{Body, Program};
use super::super::types::ones;
use super::Run;
use super::grid::{Block, Grid, position, volume};
use super::machine::{Machine, Pause};
use super::memory::{Allocation, Memory, Reach};
use super::order::Order;
use super::warp::{Path, State, Warp};

/// About as many warps as the largest GPUs hold at once.
const RESIDENT_WARPS: usize = 8192;
/// Rounds of polling without a change to memory, after which another block gets a turn.
const PATIENCE: u32 = 16;

/// A block that has started.
struct Resident<'p> {
    block: Block,
    shared: Vec<Option<Allocation>>,
    warps: Vec<Warp<'p>>,
    locals: Vec<Vec<Option<Allocation>>>,
}

struct Scheduler<'a, 'p> {
    program: &'p Program,
    body: &'p Body,
    memory: &'a mut Memory,
    grid: &'a mut Grid<'p>,
    /// The warps of finished blocks, kept for their storage.
    spare: Vec<Warp<'p>>,
}

pub fn run<'p>(
    program: &'p Program,
    body: &'p Body,
    memory: &mut Memory,
    grid: &mut Grid<'p>,
) -> Run {
    let spare = Vec::new();
    Scheduler { program, body, memory, grid, spare }.run()
}

impl<'p> Scheduler<'_, 'p> {
    /// Blocks run to their end one at a time, unless they wait for a later one.
    fn run(&mut self) -> Run {
        let mut unstarted = 0..volume(self.grid.launch.grid);
        let mut waiting = VecDeque::new();
        loop {
            let has_room = waiting.len() * self.grid.threads.len() < RESIDENT_WARPS;
            let started = has_room.then(|| unstarted.next()).flatten();
            let started = started.map(|index| self.start(index)).transpose()?;
            let Some(mut resident) = started.or_else(|| waiting.pop_front()) else {
                break;
            };
            if self.run_block(&mut resident)? {
                self.spare.append(&mut resident.warps);
            } else {
                waiting.push_back(resident);
            }
        }
        self.grid.check_suspects(self.memory)
    }

    fn start(&mut self, index: u64) -> Run<Resident<'p>> {
        let (launch, warps) = (self.grid.launch, self.grid.threads.len());
        let mut resident = Resident {
            block: Block {
                position: position(index, launch.grid),
                order: Order::new(index as u32 + 1, warps),
                gates: Default::default(),
                changed: false,
                watched: None,
            },
            shared: self.program.shared.iter().map(|_| None).collect(),
            warps: (0..warps).map(|_| self.spare.pop().unwrap_or_default()).collect(),
            locals: (0..warps).map(|_| Vec::new()).collect(),
        };
        for warp in 0..warps {
            let live = ones((volume(launch.block) as usize - warp * WARP) as u32) as Lanes;
            resident.warps[warp].reset(warp, live);
            let body = self.body;
            self.machine(&mut resident, warp).enter(body, live, None)?;
        }
        Ok(resident)
    }

    fn machine<'m>(&'m mut self, resident: &'m mut Resident<'p>, warp: usize) -> Machine<'m, 'p> {
        Machine {
            program: self.program,
            memory: Reach {
                device: self.memory,
                shared: &mut resident.shared,
                shared_variables: &self.program.shared,
                dynamic_bytes: self.grid.launch.shared_bytes as usize,
                locals: &mut resident.locals[warp],
            },
            grid: self.grid,
            block: &mut resident.block,
            warp: &mut resident.warps[warp],
            at: Path { frame: 0, pc: self.body.ops.start, lanes: 0, state: State::Ready },
        }
    }

    /// Gives the warps turns until the block ends, which gives true, or seems to wait for another.
    fn run_block(&mut self, resident: &mut Resident<'p>) -> Run<bool> {
        let mut idle_rounds = 0;
        while idle_rounds < PATIENCE {
            let mut can_go_on = false;
            let mut polled = false;
            for warp in 0..resident.warps.len() {
                let was_live = resident.warps[warp].live != 0;
                let pause = self.machine(resident, warp).run()?;
                if was_live && resident.warps[warp].live == 0 {
                    self.grid.progressed = std::time::Instant::now();
                }
                let opened = resident.block.open_gates(self.program, &mut resident.warps);
                if opened
                    && let Some((barrier, thread)) =
                        resident.block.bypass(self.body, &resident.warps)
                {
                    return Err(self
                        .machine(resident, thread / WARP)
                        .skipped(barrier, thread % WARP));
                }
                can_go_on |= opened || pause != Pause::Blocked;
                polled |= pause == Pause::Polling;
            }
            let live = resident.warps.iter().filter(|warp| warp.live != 0);
            // A stuck warp operation is usually why a barrier is stuck too.
            let culprit = live.min_by_key(|warp| warp.waiting_for_lanes().is_none());
            match culprit.map(|warp| warp.index) {
                None => return Ok(true),
                Some(warp) if !can_go_on => return Err(self.machine(resident, warp).deadlock()),
                Some(_) => {}
            }
            let changed = std::mem::take(&mut resident.block.changed);
            idle_rounds = if changed { 0 } else { idle_rounds + u32::from(polled) };
        }
        Ok(false)
    }
}
