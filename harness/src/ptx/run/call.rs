//! Calls, returns, and the stack.

use super::super::address::{LARGEST_VARIABLE, MOST_VARIABLES, Space};
use super::super::lanes::{self, Lanes};
use super::super::op::{Call, Op, Pc, Reg, Src};
use super::super::program::{Body, Code, Variable};
use super::super::types::ones;
use super::Run;
use super::machine::Machine;
use super::memory::{Allocation, Role};
use super::taint::Mark;
use super::warp::{Frame, Path, State};

/// Far more than the stack of a launch has room for, unless the host enlarges it.
const DEEPEST_CALL: usize = 2048;

impl<'p> Machine<'_, 'p> {
    pub fn call(&mut self, call: &'p Call) -> Run {
        let unsure = self.require_defined(call.callee, "a function pointer")?.inexact;
        if unsure != 0 {
            self.doubt_call(call, unsure);
        }
        for (address, lanes) in self.group_by(call.callee, !0) {
            let lane = lanes::first(lanes);
            let Some(function) = self.program.function_at(address) else {
                return Err(self.fault(lane, format!("call of {address:#x}, which is no function")));
            };
            let Code::Body(body) = &function.code else {
                self.call_library(function, call, lanes)?;
                self.land(self.at.frame, self.at.pc + 1, lanes, State::Ready);
                continue;
            };
            if body.kernel.is_some() || body.parameters.len() != call.arguments.len() {
                return Err(self
                    .fault(lane, format!("call of `{}` with the wrong arguments", function.name)));
            } else if self.warp.frames[self.at.frame].depth == DEEPEST_CALL {
                return Err(
                    self.fault(lane, format!("stack overflow: {DEEPEST_CALL} nested calls"))
                );
            }
            let frame = self.enter(body, lanes, Some((self.at.frame, self.at.pc)))?;
            let [caller, callee] = self.frames(self.at.frame, frame);
            for (&parameter, &argument) in body.parameters.iter().zip(&call.arguments) {
                callee.registers.import(parameter, &caller.registers, argument, lanes);
            }
        }
        Ok(())
    }

    fn frames(&mut self, caller: usize, callee: usize) -> [&mut Frame<'p>; 2] {
        let frames = self.warp.frames.get_disjoint_mut([caller, callee]);
        frames.expect("a call has a frame of its own")
    }

    /// Makes a frame, and parks lanes at its start.
    pub fn enter(
        &mut self,
        body: &'p Body,
        lanes: Lanes,
        caller: Option<(usize, Pc)>,
    ) -> Run<usize> {
        let frame = self.warp.new_frame(body, &self.program.constants, lanes, caller);
        self.warp.park(Path { frame, pc: body.ops.start, lanes, state: State::Ready });
        body.locals.iter().try_for_each(|variable| self.add_local(frame, variable))?;
        Ok(frame)
    }

    fn add_local(&mut self, frame: usize, variable: &Variable) -> Run {
        let locals = &mut *self.memory.locals;
        let slot = locals.iter().position(Option::is_none).unwrap_or(locals.len());
        if slot == MOST_VARIABLES {
            return Err(self.unsupported(&format!("more than {MOST_VARIABLES} local variables")));
        } else if slot == locals.len() {
            locals.push(None);
        }
        locals[slot] = Some(Allocation::of(variable, Role::Local));
        self.warp.frames[frame].locals.push(slot);
        Ok(())
    }

    pub fn local_address(&self, local: usize) -> u64 {
        let slot = self.warp.frames[self.at.frame].locals[local];
        Space::Local.to_generic(Space::Local.variable(slot))
    }

    /// Every lane gets as much as the one that asks for most.
    pub fn alloca(&mut self, result: Reg, size: Src) -> Run {
        let (Path { frame, lanes, .. }, width) = (self.at, ones(result.bits));
        self.require_defined(size, "the size of an allocation")?;
        let (bytes, asking) = self.group_by(size, width).into_iter().max().unwrap_or_default();
        if bytes > LARGEST_VARIABLE {
            return Err(self
                .fault(lanes::first(asking), format!("stack overflow: alloca of {bytes} bytes")));
        }
        self.add_local(frame, &Variable::new("alloca", bytes as usize))?;
        let address = self.local_address(self.warp.frames[frame].locals.len() - 1);
        self.registers_mut().fill(result, lanes, Mark::default(), |_| address);
        Ok(())
    }

    pub fn return_to_caller(&mut self) {
        let Path { frame, lanes, .. } = self.at;
        let Some((caller, pc)) = self.warp.frames[frame].caller else {
            return self.exit();
        };
        self.leave(frame, lanes);
        if let Op::Call(call) = &self.program.ops[pc] {
            let [caller, callee] = self.frames(caller, frame);
            for (&to, &from) in call.results.iter().zip(&callee.body.results) {
                caller.registers.import(to, &callee.registers, Src::Reg(from), lanes);
            }
        }
        self.land(caller, pc + 1, lanes, State::Ready);
    }

    pub fn exit(&mut self) {
        let mut next = Some(self.at.frame);
        while let Some(frame) = next {
            self.leave(frame, self.at.lanes);
            next = self.warp.frames[frame].caller.map(|caller| caller.0);
        }
        self.warp.live &= !self.at.lanes;
        self.block.changed = true;
    }

    fn leave(&mut self, frame: usize, lanes: Lanes) {
        self.settle_doubts(frame, None, lanes);
        let frame = &mut self.warp.frames[frame];
        frame.lanes &= !lanes;
        if frame.lanes == 0 {
            frame.locals.drain(..).for_each(|slot| self.memory.locals[slot] = None);
        }
    }
}
