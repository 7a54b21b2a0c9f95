//! Stores.

use std::ops::Range;

use super::super::address::Space;
use super::super::lanes::{self, has};
use super::super::op::{Access, Manner, Src};
use super::super::types::ones;
use super::access::{Span, extent};
use super::grid::Block;
use super::history::{Clash, Stamp};
use super::machine::Machine;
use super::memory::{Allocation, Role};
use super::taint::{Origin, Taint, Value};
use super::{Halt, Run};

impl Machine<'_, '_> {
    pub fn begin_writes(&mut self, access: &Access, span: &Span) -> Run {
        let allocation = span.allocation(&mut self.memory);
        allocation.doubtful |= span.unsure != 0;
        allocation.keep_original();
        if span.is_common() && !allocation.history.begin_write(access.ty.bytes()) {
            return Err(Halt::Again);
        }
        if span.is_common() && self.grid.watches_bypasses {
            let pc = self.kernel_pc();
            lanes::for_each(span.lanes, |lane| self.warp.last_writes[lane] = Some(pc));
        }
        Ok(())
    }

    pub fn store(&mut self, access: &Access, values: &[Option<Src>]) -> Run {
        self.visit(access, extent(access, values), true, |machine, span| {
            machine.begin_writes(access, span)?;
            for (index, value) in values.iter().enumerate() {
                if let Some(value) = value {
                    machine.store_element(access, span, index * access.ty.bytes(), *value)?;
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
        let stamp = self.stamp(access.strong, 0, Manner::Replace);
        let (mark, unsure) = (self.registers().mark(source, span.lanes), self.warp.unsure);
        if span.slot.space == Space::Local {
            self.warp.spilled_products |= mark.product;
        }
        // Judging a clash needs the whole machine, so the lanes are stored in runs between clashes.
        let mut left = span.lanes;
        while left != 0 {
            let registers = &self.warp.frames[self.at.frame].registers;
            let (allocation, mut clash) = (span.allocation(&mut self.memory), Clash::default());
            let row = registers.row(source);
            let found = lanes::each(left).find(|&lane| {
                let mut value = Value { bits: row[lane], taint: Taint::NONE };
                if has(mark.tainted() | unsure, lane) {
                    value.taint =
                        registers.taint(source, lane) | Taint::whole(false, has(unsure, lane));
                }
                let bytes = span.offsets[lane] + start..span.offsets[lane] + start + size;
                if span.is_common() {
                    record_store(
                        allocation,
                        self.block,
                        bytes.clone(),
                        &mut value,
                        stamp.by(lane),
                        &mut clash,
                    );
                }
                allocation.bytes.set(bytes.start, size, value);
                clash.any()
            });
            let Some(lane) = found else { break };
            let offset = span.offsets[lane] + start;
            let outcome = self.judge(&clash, access, span, offset, &stamp.by(lane))?;
            if outcome.written != Taint::NONE {
                span.allocation(&mut self.memory).bytes.make_inexact(offset, size);
            }
            left &= !1 << lane;
        }
        Ok(())
    }

    /// Remembers undefined values stored in a buffer, unless they may be a struct's padding.
    fn note_undefined_store(&mut self, access: &Access, span: &Span, values: &[Option<Src>]) {
        let size = access.ty.bytes();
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
                self.suspect(span, lane, index * size, size, origin);
            }
        }
    }

    /// It is a fault if the bytes are still undefined when the launch ends.
    pub fn suspect(&mut self, span: &Span, lane: usize, start: usize, size: usize, origin: Origin) {
        if span.allocation(&mut self.memory).role == Role::Buffer
            && self.grid.has_room_for_suspects()
        {
            let offset = span.offsets[lane] + start;
            let what = format!("the value stored at {}", self.describe(span.address(offset)));
            let fault = self.undefined_fault(lane, &what, origin);
            self.grid.suspect(span.slot.index, offset, size, fault);
        }
    }
}

/// Enters one thread's store in an allocation's history, before the bytes change.
#[inline(always)]
fn record_store(
    allocation: &mut Allocation,
    block: &mut Block,
    bytes: Range<usize>,
    value: &mut Value,
    stamp: Stamp,
    clash: &mut Clash,
) {
    let old = allocation.bytes.get(bytes.start, bytes.len());
    let undefined = value.taint.undefined;
    let differing = (old.bits ^ value.bits) & !undefined | old.taint.undefined ^ undefined;
    let same = differing & ones(8 * bytes.len() as u32) == 0;
    block.changed |= !same;
    if allocation.history.write(bytes, &stamp, same, &block.order, clash) {
        value.taint |= old.taint;
    }
    // The host must not trust undefined bits, even those that are only padding.
    if allocation.role == Role::Buffer {
        value.taint.inexact |= undefined;
    }
}
