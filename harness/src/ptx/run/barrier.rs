//! A block's barriers.

use super::super::lanes::{self, Lanes, WARP};
use super::super::op::{Barrier, Op, Pc};
use super::super::program::{Body, Program};
use super::grid::Block;
use super::machine::{Machine, Pause};
use super::taint::{Cause, Taint, Value};
use super::warp::{Path, State, Warp};
use super::{Halt, Run};

pub const BARRIERS: usize = 16;

/// A barrier that some threads have reached.
#[derive(Default)]
pub struct Gate {
    /// The lanes of each warp.
    arrived: [Lanes; WARP],
    /// The warps that wait for it.
    waiting: u32,
    threads: Option<u32>,
    /// The instruction that every thread must be at, if the ISA requires one.
    instruction: Option<Pc>,
    yes: u32,
    taint: Taint,
}

impl Machine<'_, '_> {
    pub fn arrive(&mut self, barrier: &Barrier) -> Run<Option<Pause>> {
        let Path { frame, pc, lanes, .. } = self.at;
        let lane = lanes::first(lanes);
        let operand = |source| {
            self.require_defined(source, "a barrier")
                .map(|_| self.registers().row(source)[lane] as u32)
        };
        let id = operand(barrier.id)? as usize;
        let threads = barrier.threads.map(operand).transpose()?;
        if id >= BARRIERS || threads.is_some_and(|threads| threads % WARP as u32 != 0) {
            return Err(self.fault(lane, "a barrier's number or thread count is invalid"));
        }
        let kernel_pc = self.kernel_pc();
        let gate = self.block.gates[id].get_or_insert_default();
        if barrier.aligned && threads.is_none() {
            self.block.watched = self.grid.watches_bypasses.then_some((kernel_pc, pc));
            let other = *gate.instruction.get_or_insert(pc);
            if other != pc {
                let other = self.place_of(other);
                return Err(self.fault(
                    lane,
                    format!("not all threads reach this barrier: others wait at {other}"),
                ));
            }
        }
        gate.threads = threads.filter(|&threads| threads != 0);
        gate.arrived[self.warp.index] |= lanes;
        if let Some((_, _, vote)) = barrier.tally {
            let registers = &self.warp.frames[frame].registers;
            for value in lanes::each(lanes).map(|lane| registers.get(vote, lane)) {
                gate.yes += value.bits as u32 & 1;
                gate.taint |= value.taint.smeared();
            }
        }
        if !barrier.waits {
            self.warp.resume(self.at);
            return Ok(Some(Pause::Arrived));
        }
        gate.waiting |= 1 << self.warp.index;
        self.warp.park(Path { state: State::Barrier(id), ..self.at });
        Ok(None)
    }

    pub fn skipped(&mut self, barrier: Pc, lane: usize) -> Halt {
        self.at.pc = barrier;
        self.fault(lane, "not all threads reach this barrier: some skip it and go on")
    }

    /// The fault of a warp that waits when no thread of its block can go on.
    pub fn deadlock(&mut self) -> Halt {
        let stuck = self.warp.waiting_for_lanes().or(self.warp.paths.first());
        self.at = stuck.copied().unwrap_or(self.at);
        let message = match self.at.state {
            State::Collective => {
                "not all lanes of the member mask reach this warp barrier or exchange"
            }
            _ => "not all threads reach this barrier",
        };
        self.fault(lanes::first(self.at.lanes), message)
    }
}

impl Block {
    /// The barrier that has just opened, if a thread skipped it on its way to the code after it,
    /// and that thread.
    ///
    /// A thread that returns early is not waited for, and an optimiser may merge its last store
    /// with the one after the barrier. So only unoptimised code tells skipping from returning.
    pub fn bypass(&mut self, kernel: &Body, warps: &[Warp]) -> Option<(Pc, usize)> {
        let (call, barrier) = self.watched.take()?;
        let mut exited: Vec<(Pc, usize)> = Vec::new();
        for warp in warps {
            let last_write = |lane| Some((warp.last_writes[lane]?, warp.index * WARP + lane));
            exited.extend(lanes::each(!warp.live).filter_map(last_write));
        }
        exited.dedup_by_key(|thread| thread.0);
        let is_past = |write| kernel.graph.leads(call, write) && !kernel.graph.leads(write, call);
        exited.into_iter().find(|thread| is_past(thread.0)).map(|thread| (barrier, thread.1))
    }

    /// Opens the barriers that are complete, and says whether any were. Threads that have exited
    /// are not waited for.
    pub fn open_gates(&mut self, program: &Program, warps: &mut [Warp]) -> bool {
        let mut opened = false;
        for (id, slot) in self.gates.iter_mut().enumerate() {
            let Some(gate) = slot else { continue };
            let set = |test: &dyn Fn(&Warp) -> bool| {
                warps.iter().fold(0, |set, warp| set | u32::from(test(warp)) << warp.index)
            };
            let missing = set(&|warp| warp.live & !gate.arrived[warp.index] != 0);
            let complete = set(&|warp| gate.arrived[warp.index] != 0) & !missing;
            let enough =
                gate.threads.is_some_and(|threads| complete.count_ones() * WARP as u32 >= threads);
            if missing != 0 && !enough {
                continue;
            }
            if missing == 0 && gate.waiting == complete {
                self.order.sync_block();
            } else {
                self.order.sync_warps(complete, gate.waiting & complete);
            }
            lanes::each(complete).for_each(|warp| gate.release(id, program, &mut warps[warp]));
            lanes::each(complete).for_each(|warp| gate.arrived[warp] = 0);
            (gate.waiting, gate.yes) = (gate.waiting & !complete, 0);
            if gate.arrived == [0; WARP] {
                *slot = None;
            }
            opened = true;
        }
        opened
    }
}

impl Gate {
    fn release(&self, id: usize, program: &Program, warp: &mut Warp) {
        let all = self.arrived.iter().map(|lanes| lanes.count_ones()).sum();
        for path in warp.take(State::Barrier(id), lanes::ALL) {
            if let Op::Barrier(barrier) = &program.ops[path.pc]
                && let Some((tally, result, _)) = barrier.tally
            {
                let (bits, taint) = (tally.of(self.yes, all), self.taint);
                let registers = &mut warp.frames[path.frame].registers;
                lanes::each(path.lanes).for_each(|lane| {
                    registers.set(result, lane, Value { bits, taint }, Cause::Register.into())
                });
            }
            warp.resume(path);
        }
    }
}
