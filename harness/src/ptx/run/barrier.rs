//! A block's barriers.

use super::super::lanes::{self, Lanes, WARP};
use super::super::op::{Barrier, Op, Pc};
use super::super::program::Program;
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
        let gate = self.block.gates[id].get_or_insert_default();
        if barrier.aligned && threads.is_none() {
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

    /// The fault of a warp that waits when no thread of its block can go on.
    pub fn deadlock(&mut self) -> Halt {
        // A stuck warp operation is usually why a barrier is stuck too.
        let stuck = self.warp.paths.iter().max_by_key(|path| path.state == State::Collective);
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
