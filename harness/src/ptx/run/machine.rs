//! Runs one warp until it must wait, and words its faults.

use super::super::error::{Place, Stop};
use super::super::lanes::{self, Lanes, WARP};
use super::super::op::{Op, Pc, Src};
use super::super::program::{Program, Site};
use super::grid::{Block, Grid, position};
use super::memory::Reach;
use super::registers::Registers;
use super::taint::{Cause, Mark, Origin};
use super::warp::{Path, State, Warp};
use super::{Halt, Run};

pub struct Machine<'a, 'p> {
    pub program: &'p Program,
    pub grid: &'a mut Grid<'p>,
    pub block: &'a mut Block,
    pub warp: &'a mut Warp<'p>,
    pub memory: Reach<'a>,
    /// The lanes that are running.
    pub at: Path,
}

/// Why a warp stopped running.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pause {
    /// It has ended, or waits for other threads.
    Blocked,
    Polling,
    /// It arrived at a barrier and can go on once the barrier has been looked at.
    Arrived,
}

impl<'p> Machine<'_, 'p> {
    pub fn run(&mut self) -> Run<Pause> {
        loop {
            while let Some(path) = self.warp.pick() {
                self.at = path;
                self.grid.tick()?;
                if let Some(pause) = self.run_path()? {
                    return Ok(pause);
                }
            }
            // Lanes that have exited may have been all that a collective was waiting for.
            if !self.finish_collectives() {
                break;
            }
        }
        let mut pause = Pause::Blocked;
        for path in self.warp.paths.iter_mut().filter(|path| path.state == State::Polling) {
            (path.state, pause) = (State::Ready, Pause::Polling);
        }
        Ok(pause)
    }

    /// Runs straight-line code, and parks the lanes where it ends.
    fn run_path(&mut self) -> Run<Option<Pause>> {
        let Path { frame, pc: start, lanes, .. } = self.at;
        let ops = &self.program.ops;
        let mut pc = start;
        loop {
            let registers = &mut self.warp.frames[frame].registers;
            while let Op::Compute(result, sources, rule) = &ops[pc] {
                self.grid.unit.compute(registers, *result, sources, rule, lanes);
                pc += 1;
            }
            self.at.pc = pc;
            match &ops[pc] {
                Op::Load(access, results) => self.load(access, results)?,
                Op::Store(access, values) => self.store(access, values)?,
                Op::Atomic(access, atomic) => self.atomic(access, atomic)?,
                Op::Special(result, special) => self.read_special(*result, *special),
                Op::Local(result, local) => {
                    let address = self.local_address(*local);
                    self.registers_mut().fill(*result, lanes, Mark::default(), |_| address);
                }
                Op::Alloca(result, size) => self.alloca(*result, *size)?,
                Op::Offset(pointer, bytes) => self.check_offset(*pointer, *bytes)?,
                Op::NullTest(crossed) => self.check_null_test(*crossed)?,
                Op::Sleep => self.warp.polled |= lanes,
                Op::Join
                    if pc == start || self.warp.paths.is_empty() && self.warp.doubts.is_empty() => {
                }
                Op::Barrier(barrier) => return self.arrive(barrier),
                op => return self.transfer(op).map(|()| None),
            }
            pc += 1;
        }
    }

    fn transfer(&mut self, op: &'p Op) -> Run {
        let Path { pc, lanes, .. } = self.at;
        match op {
            Op::Jump(target) => self.go(*target, lanes),
            Op::Branch(predicate, when, target) => {
                self.weigh_branch(*predicate)?;
                let set = lanes::holding(self.registers().row(*predicate));
                let taken = lanes & if *when { set } else { !set };
                self.go(*target, taken);
                self.go(pc + 1, lanes & !taken);
            }
            Op::Switch(index, targets) => {
                self.require_defined(*index, "a branch")?;
                self.weigh_branch(*index)?;
                for (index, lanes) in self.group_by(*index, u32::MAX.into()) {
                    let beyond = || {
                        self.fault(
                            lanes::first(lanes),
                            format!("branch target {index} does not exist"),
                        )
                    };
                    self.go(*targets.get(index as usize).ok_or_else(beyond)?, lanes);
                }
            }
            Op::Call(call) => self.call(call)?,
            Op::Return => self.return_to_caller(),
            Op::Exit => self.exit(),
            Op::Trap => return Err(self.fault(lanes::first(lanes), "trap")),
            Op::Collective(collective) => self.join_collective(collective)?,
            Op::Unsupported(instruction) => return Err(self.unsupported(instruction)),
            _ => self.land(self.at.frame, pc, lanes, State::Ready),
        }
        Ok(())
    }

    fn go(&mut self, target: Pc, lanes: Lanes) {
        let graph = &self.warp.frames[self.at.frame].body.graph;
        let polls = lanes & self.warp.polled != 0 && graph.rank(target) <= graph.rank(self.at.pc);
        if polls {
            self.warp.polled &= !lanes;
        }
        self.land(self.at.frame, target, lanes, if polls { State::Polling } else { State::Ready });
    }

    pub fn land(&mut self, frame: usize, pc: Pc, lanes: Lanes, state: State) {
        if lanes != 0 {
            self.settle_doubts(frame, Some(pc), lanes);
            self.warp.park(Path { frame, pc, lanes, state });
        }
    }

    /// Notes that the running lanes looked for another thread's write.
    pub fn poll(&mut self) {
        self.warp.polled |= self.at.lanes;
        self.block.order.acquire(self.warp.index);
    }

    /// The running lanes, by the value that an operand has under a mask.
    pub fn group_by(&self, source: Src, mask: u64) -> Vec<(u64, Lanes)> {
        let row = self.registers().row(source);
        let (mut groups, mut left) = (Vec::new(), self.at.lanes);
        while left != 0 {
            let value = row[lanes::first(left)] & mask;
            let group = lanes::select(left, |lane| row[lane] & mask == value);
            groups.push((value, group));
            left &= !group;
        }
        groups
    }

    pub fn registers(&self) -> &Registers<'p> {
        &self.warp.frames[self.at.frame].registers
    }

    pub fn registers_mut(&mut self) -> &mut Registers<'p> {
        &mut self.warp.frames[self.at.frame].registers
    }

    #[inline]
    pub fn require_defined(&self, source: Src, what: &str) -> Run<Mark> {
        let mark = self.registers().mark(source, self.at.lanes);
        if mark.undefined == 0 {
            return Ok(mark);
        }
        let origin = self.registers().origin(source);
        Err(self.undefined_fault(lanes::first(mark.undefined), what, origin))
    }

    #[cold]
    pub fn undefined_fault(&self, lane: usize, what: &str, origin: Origin) -> Halt {
        let cause = match origin.cause {
            Cause::Register => "an uninitialised variable".to_owned(),
            Cause::Carry => "an unset carry flag".to_owned(),
            Cause::Memory(pc) => format!("uninitialised memory, read at {}", self.place_of(pc)),
            Cause::Race(pc) => format!("a shared-memory race, read at {}", self.place_of(pc)),
            Cause::AbsentLane(pc) => {
                format!("a shuffle from an absent lane at {}", self.place_of(pc))
            }
        };
        self.fault(lane, format!("{what} depends on {cause}"))
    }

    #[cold]
    pub fn fault(&self, lane: usize, message: impl AsRef<str>) -> Halt {
        let thread = self.thread_name(self.warp.index * WARP + lane);
        let block = coordinates(self.block.position, self.grid.launch.grid);
        let message = format!("{}, in {thread} of block {block}", message.as_ref());
        let place = self.place();
        Stop::Fault { message, place }.into()
    }

    pub fn unsupported(&self, instruction: &str) -> Halt {
        let (instruction, place) = (instruction.to_owned(), self.place());
        Stop::Unsupported { instruction, place }.into()
    }

    pub fn thread_name(&self, thread: usize) -> String {
        let size = self.grid.launch.block;
        format!("thread {}", coordinates(position(thread as u64, size), size))
    }

    pub fn place_of(&self, pc: Pc) -> Place {
        self.program.place(&[self.program.sites[pc]])
    }

    /// The running operation, and then the calls that led to it.
    fn calls(&self) -> impl Iterator<Item = Pc> {
        let caller = |&(frame, _): &(usize, Pc)| self.warp.frames[frame].caller;
        std::iter::successors(Some((self.at.frame, self.at.pc)), caller).map(|(_, pc)| pc)
    }

    /// The kernel's own operation that is running.
    pub fn kernel_pc(&self) -> Pc {
        self.calls().last().unwrap_or(self.at.pc)
    }

    fn place(&self) -> Place {
        let sites: Vec<Site> = self.calls().map(|pc| self.program.sites[pc]).collect();
        self.program.place(&sites)
    }
}

fn coordinates([x, y, z]: [u32; 3], size: [u32; 3]) -> String {
    match size {
        [_, 1, 1] => x.to_string(),
        _ => format!("({x}, {y}, {z})"),
    }
}
