//! A warp's state: its calls, and the groups of lanes that are at different places.

use super::super::lanes::{Lanes, Row, WARP};
use super::super::op::Pc;
use super::super::program::Body;
use super::doubt::Doubt;
use super::registers::Registers;

/// One call of a function, by some of a warp's lanes.
pub struct Frame<'p> {
    pub body: &'p Body,
    pub registers: Registers<'p>,
    /// The slots of its local variables, and then of what it has allocated.
    pub locals: Vec<usize>,
    /// The caller's frame, and the call.
    pub caller: Option<(usize, Pc)>,
    /// The lanes that have not returned; none if the frame is free to be used again.
    pub lanes: Lanes,
    pub depth: usize,
}

/// Lanes that execute together.
#[derive(Clone, Copy, Debug)]
pub struct Path {
    pub frame: usize,
    pub pc: Pc,
    pub lanes: Lanes,
    pub state: State,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Ready,
    /// In a loop that may be waiting for another thread, so the others go first.
    Polling,
    Barrier(usize),
    Collective,
}

#[derive(Default)]
pub struct Warp<'p> {
    pub index: usize,
    /// The lanes that have not exited.
    pub live: Lanes,
    pub frames: Vec<Frame<'p>>,
    pub paths: Vec<Path>,
    pub doubts: Vec<Doubt<'p>>,
    /// The lanes that are under a branch which the hardware may take the other way.
    pub unsure: Lanes,
    /// The lanes that have looked for another thread's writes since they last looped.
    pub polled: Lanes,
    /// The lanes that have put a rounded product on their stack, where ptxas may still fuse it.
    pub spilled_products: Lanes,
    /// Where in the kernel each lane last wrote to global or shared memory.
    pub last_writes: [Option<Pc>; WARP],
}

impl<'p> Warp<'p> {
    /// Starts again with no calls, keeping the frames' storage.
    pub fn reset(&mut self, index: usize, live: Lanes) {
        let mut frames = std::mem::take(&mut self.frames);
        frames.iter_mut().for_each(|frame| frame.lanes = 0);
        *self = Warp { index, live, frames, ..Warp::default() };
    }

    pub fn new_frame(
        &mut self,
        body: &'p Body,
        constants: &'p [Row],
        lanes: Lanes,
        caller: Option<(usize, Pc)>,
    ) -> usize {
        let depth = caller.map_or(0, |(frame, _)| self.frames[frame].depth + 1);
        let free = (depth..self.frames.len()).find(|&index| self.frames[index].lanes == 0);
        let index = free.unwrap_or_else(|| {
            self.frames.push(Frame {
                body,
                registers: Registers::new(constants),
                locals: Vec::new(),
                caller,
                lanes,
                depth,
            });
            self.frames.len() - 1
        });
        let frame = &mut self.frames[index];
        (frame.body, frame.caller, frame.lanes, frame.depth) = (body, caller, lanes, depth);
        frame.registers.reset(body.registers);
        frame.locals.clear();
        index
    }

    /// Sets lanes aside, joining any that are at the same place.
    pub fn park(&mut self, path: Path) {
        let runnable = |state| matches!(state, State::Ready | State::Polling);
        let joins = |other: &&mut Path| {
            (other.frame, other.pc) == (path.frame, path.pc)
                && (other.state == path.state || runnable(other.state) && runnable(path.state))
        };
        match self.paths.iter_mut().find(joins) {
            Some(other) => (other.lanes, other.state) = (other.lanes | path.lanes, path.state),
            None => self.paths.push(path),
        }
    }

    /// Takes the ready lanes that are furthest behind, so that they catch up with the others.
    pub fn pick(&mut self) -> Option<Path> {
        let ready = self.paths.iter().enumerate().filter(|(_, path)| path.state == State::Ready);
        let (index, _) = ready.min_by_key(|(_, path)| {
            let frame = &self.frames[path.frame];
            (!frame.depth, frame.body.graph.rank(path.pc), path.pc)
        })?;
        Some(self.paths.swap_remove(index))
    }

    pub fn waiting_for_lanes(&self) -> Option<&Path> {
        self.paths.iter().find(|path| path.state == State::Collective)
    }

    /// Takes the given lanes of the paths in a state.
    pub fn take(&mut self, state: State, lanes: Lanes) -> Vec<Path> {
        let mut taken = Vec::new();
        self.paths.retain_mut(|path| {
            if path.state == state && path.lanes & lanes != 0 {
                let lanes = path.lanes & lanes;
                taken.push(Path { lanes, ..*path });
                path.lanes &= !lanes;
            }
            path.lanes != 0
        });
        taken
    }

    /// Makes waiting lanes ready, at the next operation.
    pub fn resume(&mut self, path: Path) {
        self.park(Path { pc: path.pc + 1, state: State::Ready, ..path });
    }
}
