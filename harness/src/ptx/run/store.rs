//! Stores and atomics.

use super::super::address::Space;
use super::super::lanes::{self, Lanes, has};
use super::super::op::{Access, Atomic, Manner, Src};
use super::super::types::ones;
use super::access::{Span, extent};
use super::history::{Clash, FETCHED, Stamp};
use super::machine::Machine;
use super::memory::Role;
use super::taint::{Cause, Origin, Taint, Value};
use super::{Halt, Run};

impl Machine<'_, '_> {
    /// Readies an allocation for writes, and gives the lanes whose writes are inexact.
    fn begin_writes(&mut self, access: &Access, span: &Span) -> Run<Lanes> {
        let allocation = span.allocation(&mut self.memory);
        allocation.doubtful |= span.unsure != 0;
        allocation.bytes_mut();
        if span.is_common() && !allocation.history.begin_write(access.ty.bytes()) {
            return Err(Halt::Again);
        }
        Ok(self.warp.unsure)
    }

    pub fn store(&mut self, access: &Access, values: &[Option<Src>]) -> Run {
        let size = access.ty.bytes();
        self.visit(access, extent(access, values).end, true, |machine, span| {
            for (index, value) in values.iter().enumerate() {
                if let Some(value) = value {
                    machine.store_element(access, span, index * size, *value)?;
                }
            }
            machine.note_undefined_store(access, span, values);
            Ok(())
        })?;
        if access.strong {
            self.block.order.release(self.warp.index);
        }
        Ok(())
    }

    fn store_element(&mut self, access: &Access, span: &Span, start: usize, source: Src) -> Run {
        let size = access.ty.bytes();
        let unsure = self.begin_writes(access, span)?;
        let stamp = self.stamp(access.strong, 0, Manner::Replace);
        let mark = self.registers().mark(source, span.lanes);
        if span.slot.space == Space::Local {
            self.warp.spilled_products |= mark.product;
        }
        let mut left = span.lanes;
        while left != 0 {
            let registers = &self.warp.frames[self.at.frame].registers;
            let (allocation, mut clash) = (span.allocation(&mut self.memory), Clash::default());
            let row = registers.row(source);
            let found = lanes::each(left).find(|&lane| {
                let (offset, bits) = (span.offsets[lane] + start, row[lane]);
                let mut taint = Taint::NONE;
                if has(mark.tainted() | unsure, lane) {
                    taint = registers.taint(source, lane) | Taint::whole(false, has(unsure, lane));
                }
                if span.is_common() {
                    let old = allocation.bytes.get(offset, size);
                    let differing = (old.bits ^ bits) & !taint.undefined
                        | old.taint.undefined ^ taint.undefined;
                    let same = differing & ones(8 * size as u32) == 0;
                    self.block.changed |= !same;
                    let new = stamp.by(lane);
                    if allocation.history.write(
                        offset,
                        size,
                        &new,
                        same,
                        &self.block.order,
                        &mut clash,
                    ) {
                        taint |= old.taint;
                    }
                    // The host must not trust undefined bits, even those that are only padding.
                    taint.inexact |= if allocation.role == Role::Buffer {
                        taint.undefined
                    } else {
                        0
                    };
                }
                allocation.bytes.set(offset, size, Value { bits, taint });
                clash.any()
            });
            let Some(lane) = found else { break };
            let (offset, new) = (span.offsets[lane] + start, stamp.by(lane));
            if self
                .judge(&clash, access, span.slot.space, span.address(offset), &new)?
                .written
                != Taint::NONE
            {
                span.allocation(&mut self.memory)
                    .bytes
                    .make_inexact(offset, size);
            }
            left &= !1 << lane;
        }
        Ok(())
    }

    /// Remembers undefined values stored in a buffer, unless they may be a struct's padding.
    fn note_undefined_store(&mut self, access: &Access, span: &Span, values: &[Option<Src>]) {
        for (index, value) in values.iter().enumerate() {
            let Some(value) = *value else { continue };
            let registers = self.registers();
            let origin = registers.origin(value);
            let wholly =
                |lane, value: Src| registers.taint(value, lane).undefined == ones(access.ty.bits);
            let copied_nothing =
                |lane| !access.incidental && values.iter().flatten().all(|&v| wholly(lane, v));
            let undefined = registers.mark(value, span.lanes).undefined;
            let guilty = lanes::select(undefined, |lane| origin.computed || copied_nothing(lane));
            for lane in lanes::each(guilty) {
                self.suspect(
                    span,
                    lane,
                    index * access.ty.bytes(),
                    access.ty.bytes(),
                    origin,
                );
            }
        }
    }

    /// It is a fault if the bytes are still undefined when the launch ends.
    fn suspect(&mut self, span: &Span, lane: usize, start: usize, size: usize, origin: Origin) {
        if span.allocation(&mut self.memory).role == Role::Buffer
            && self.grid.has_room_for_suspects()
        {
            let offset = span.offsets[lane] + start;
            let what = format!(
                "the value stored at {}",
                self.describe(span.address(offset))
            );
            let fault = self.undefined_fault(lane, &what, origin);
            self.grid.suspect(span.slot.index, offset, size, fault);
        }
    }

    pub fn atomic(&mut self, access: &Access, atomic: &Atomic) -> Run {
        if atomic.result.is_some() {
            self.poll();
        }
        self.visit(access, access.bytes(), true, |machine, span| {
            let unsure = machine.begin_writes(access, span)?;
            if atomic.result.is_some() && span.is_common() {
                span.allocation(&mut machine.memory)
                    .history
                    .begin_read(access.bytes());
            }
            lanes::each(span.lanes)
                .try_for_each(|lane| machine.update(access, atomic, span, lane, has(unsure, lane)))
        })?;
        self.block.order.release(self.warp.index);
        Ok(())
    }

    fn update(
        &mut self,
        access: &Access,
        atomic: &Atomic,
        span: &Span,
        lane: usize,
        unsure: bool,
    ) -> Run {
        let (offset, size) = (span.offsets[lane], access.bytes());
        let [b, c] = atomic
            .operands
            .map(|operand| self.registers().get(operand, lane));
        let new = self.stamp(true, FETCHED, atomic.manner).by(lane);
        let (allocation, mut clash) = (span.allocation(&mut self.memory), Clash::default());
        let mut old = allocation.bytes.get(offset, size);
        let bits = (atomic.update)([
            old.bits,
            b.bits,
            c.bits,
            (span.slot.space == Space::Global).into(),
        ]);
        let kept = if atomic.manner == Manner::Replace {
            Taint::NONE
        } else {
            old.taint
        };
        let mut taint = (kept | b.taint | c.taint).smeared() | Taint::whole(false, unsure);
        let origin = match kept.undefined {
            0 => self.warp.frames[self.at.frame]
                .registers
                .origin(atomic.operands[0]),
            _ => Cause::Memory(self.at.pc).into(),
        };
        let address = span.address(offset);
        let contested = self.grid.contested.contains(address, size, FETCHED);
        old.taint |= Taint::whole(
            false,
            contested || allocation.doubtful || has(span.unsure, lane),
        );
        if span.is_common() {
            if atomic.result.is_some() {
                allocation
                    .history
                    .read(offset, size, &new, &self.block.order, &mut clash);
            }
            let new = Stamp { reads: 0, ..new };
            allocation
                .history
                .write(offset, size, &new, false, &self.block.order, &mut clash);
        }
        if clash.any() {
            let outcome = self.judge(&clash, access, span.slot.space, address, &new)?;
            old.taint |= outcome.read;
            taint |= outcome.written;
        }
        self.block.changed |= (bits ^ old.bits) & ones(8 * size as u32) != 0;
        span.allocation(&mut self.memory)
            .bytes
            .set(offset, size, Value { bits, taint });
        if taint.undefined != 0 {
            self.suspect(span, lane, 0, size, origin);
        }
        if let Some(result) = atomic.result {
            let origin = Cause::Memory(self.at.pc).into();
            self.registers_mut().set(result, lane, old, origin);
        }
        Ok(())
    }
}
