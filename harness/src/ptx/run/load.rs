//! Loads.

use super::super::lanes::{self, Lanes};
use super::super::op::{Access, Manner, Reg};
use super::Run;
use super::access::{Span, extent};
use super::history::{Clash, HOISTED, LOADED};
use super::machine::Machine;
use super::memory::Role;
use super::taint::{Cause, Mark, Taint};

impl Machine<'_, '_> {
    pub fn load(&mut self, access: &Access, results: &[Option<Reg>]) -> Run {
        if access.strong {
            self.poll();
        }
        let size = access.ty.bytes();
        self.visit(access, extent(access, results), false, |machine, span| {
            for (index, result) in results.iter().enumerate() {
                if let Some(result) = result {
                    machine.load_element(access, span, index * size, *result)?;
                }
            }
            Ok(())
        })
    }

    fn load_element(&mut self, access: &Access, span: &Span, start: usize, result: Reg) -> Run {
        let (ty, size) = (access.ty, access.ty.bytes());
        let mut mark = self.record_loads(access, span, start)?;
        let allocation = span.allocation(&mut self.memory);
        let bytes = &allocation.bytes;
        mark.inexact |= if allocation.doubtful { span.lanes } else { span.unsure };
        if allocation.role == Role::Local {
            mark.product = self.warp.spilled_products;
        }
        let registers = &mut self.warp.frames[self.at.frame].registers;
        let offset = |lane: usize| span.offsets[lane] + start;
        registers.fill(result, span.lanes, mark, |lane| ty.extend(bytes.word(offset(lane))));
        if mark.undefined != 0 {
            registers.set_origin(result, Cause::Race(self.at.pc).into());
        }
        if !bytes.is_clean() {
            let tainted =
                lanes::select(span.lanes, |lane| bytes.taint(offset(lane), size) != Taint::NONE);
            for lane in lanes::each(tainted) {
                let taint = bytes.taint(offset(lane), size);
                registers.add_taint(result, lane, taint.map(|bits| ty.extend(bits)));
                if taint.undefined != 0 {
                    registers.set_origin(result, Cause::Memory(self.at.pc).into());
                }
            }
        }
        Ok(())
    }

    /// Gives the taint that loads get from the order of threads.
    fn record_loads(&mut self, access: &Access, span: &Span, start: usize) -> Run<Mark> {
        let (mut mark, size) = (Mark::default(), access.ty.bytes());
        let reads = if access.incidental { HOISTED } else { LOADED };
        let stamp = self.stamp(access.strong, reads, Manner::Replace);
        if !span.is_common() || !span.allocation(&mut self.memory).history.begin_read(size) {
            return Ok(mark);
        }
        let offset = |lane: usize| span.offsets[lane] + start;
        let mut left = span.lanes;
        while left != 0 {
            let history = &mut span.allocation(&mut self.memory).history;
            let (order, mut clash) = (&self.block.order, Clash::default());
            let found = lanes::each(left).find(|&lane| {
                let bytes = offset(lane)..offset(lane) + size;
                history.read(bytes, &stamp.by(lane), order, &mut clash);
                clash.any()
            });
            let Some(lane) = found else { break };
            let new = stamp.by(lane);
            let taint = self.judge(&clash, access, span, offset(lane), &new)?.read;
            mark.undefined |= Lanes::from(taint.undefined != 0) << lane;
            mark.inexact |= 1 << lane;
            left &= !1 << lane;
        }
        if !self.grid.contested.is_empty() {
            let (words, address) = (&self.grid.contested, |lane| span.address(offset(lane)));
            mark.inexact |=
                lanes::select(span.lanes, |lane| words.contains(address(lane), size, reads));
        }
        Ok(mark)
    }
}
