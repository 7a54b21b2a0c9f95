//! Loads, stores and atomics, with the checks on their addresses.

use std::ops::Range;

use super::super::address::{Slot, Space};
use super::super::lanes::{self, Lanes, Row, WARP, has};
use super::super::op::{Access, Atomic, Manner, Reg, Src};
use super::super::types::ones;
use super::history::{Clash, FETCHED, LOADED, Stamp};
use super::machine::Machine;
use super::memory::{Allocation, Reach, Role};
use super::taint::{Cause, Mark, Origin, Taint, Value};
use super::{Halt, Run};

/// The lanes of an access that fall inside one allocation.
pub struct Span {
    pub slot: Slot,
    pub lanes: Lanes,
    base: u64,
    /// Where each lane's access starts in the allocation's bytes.
    pub offsets: [usize; WARP],
    /// The lanes whose address is inexact.
    unsure: Lanes,
}

impl Span {
    pub fn allocation<'a>(&self, memory: &'a mut Reach) -> &'a mut Allocation {
        memory.get(self.slot).expect("a span lies in an allocation")
    }

    fn address(&self, offset: usize) -> u64 {
        self.base + offset as u64
    }

    /// Whether other threads can write here.
    fn is_common(&self) -> bool {
        matches!(self.slot.space, Space::Global | Space::Shared)
    }
}

pub fn generic_addresses(access: &Access, bases: &Row) -> Row {
    let (mask, window) = access.space.mask_and_window();
    bases.map(|base| base.wrapping_add(access.offset) & mask | window)
}

/// The bytes from the first element that is present to the last.
fn extent<T>(access: &Access, elements: &[Option<T>]) -> Range<usize> {
    let first = elements.iter().position(Option::is_some).unwrap_or(0);
    let last = elements.iter().rposition(Option::is_some).unwrap_or(0);
    first * access.ty.bytes()..(last + 1) * access.ty.bytes()
}

impl Machine<'_, '_> {
    /// The lanes whose `length` bytes lie in the same allocation as the first lane's, if those do.
    pub fn span(&mut self, addresses: &Row, lanes: Lanes, length: usize) -> Option<Span> {
        let slot = Slot::of(addresses[lanes::first(lanes)])?;
        let allocation = self.memory.get(slot).filter(|allocation| !allocation.freed)?;
        let (base, stride) = (slot.base(), allocation.stride());
        let last = allocation.size.checked_sub(length)?;
        let mut offsets = addresses.map(|address| address.wrapping_sub(base) as usize);
        let inside = lanes & lanes::select(lanes::ALL, |lane| offsets[lane] <= last);
        if stride != 0 {
            lanes::for_each(inside, |lane| offsets[lane] += lane * stride);
        }
        has(inside, lanes::first(lanes)).then_some(Span {
            slot,
            lanes: inside,
            base,
            offsets,
            unsure: 0,
        })
    }

    /// Checks an access, and visits each allocation that it falls in.
    #[inline(always)]
    fn visit(
        &mut self,
        access: &Access,
        length: usize,
        writes: bool,
        mut visit: impl FnMut(&mut Self, &Span) -> Run,
    ) -> Run {
        let mut left = self.at.lanes;
        let unsure = self.require_defined(access.base, "an address")?.inexact;
        let addresses = generic_addresses(access, self.registers().row(access.base));
        let misaligned = |address: u64| address & (access.bytes() as u64 - 1) != 0;
        let mut all = 0;
        lanes::for_each(left, |lane| all |= addresses[lane]);
        let verb = if writes { "write" } else { "read" };
        if misaligned(all) {
            let lane = lanes::first(lanes::select(left, |lane| misaligned(addresses[lane])));
            return Err(self.access_fault(
                lane,
                "misaligned",
                verb,
                access.bytes(),
                addresses[lane],
            ));
        }
        while left != 0 {
            let lane = lanes::first(left);
            let problem = match self.span(&addresses, left, length) {
                None => "out-of-bounds",
                Some(span) if !access.space.reaches(span.slot.space) => "wrong state space for",
                Some(span) if writes && matches!(span.slot.space, Space::Const | Space::Param) => {
                    "constant memory refuses"
                }
                Some(ref mut span) => {
                    span.unsure = unsure & span.lanes;
                    visit(self, span)?;
                    left &= !span.lanes;
                    continue;
                }
            };
            return Err(self.access_fault(lane, problem, verb, access.bytes(), addresses[lane]));
        }
        Ok(())
    }

    #[cold]
    pub fn access_fault(
        &mut self,
        lane: usize,
        problem: &str,
        verb: &str,
        size: usize,
        address: u64,
    ) -> Halt {
        let message = format!("{problem} {size}-byte {verb} at {}", self.describe(address));
        self.fault(lane, message)
    }

    pub fn describe(&mut self, address: u64) -> String {
        let slot = Slot::of(address);
        let Some((slot, allocation)) = slot.and_then(|slot| Some((slot, self.memory.get(slot)?)))
        else {
            return format!("address {address:#x}, which is in no buffer or variable");
        };
        let offset = address.wrapping_sub(slot.base()) as i64;
        let freed = if allocation.freed { ", freed" } else { "" };
        format!("offset {offset} of `{}` ({} bytes{freed})", allocation.name, allocation.size)
    }

    pub fn load(&mut self, access: &Access, results: &[Option<Reg>]) -> Run {
        if access.strong {
            self.poll();
        }
        let size = access.ty.bytes();
        self.visit(access, extent(access, results).end, false, |machine, span| {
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
        let reads = if access.incidental && span.slot.space == Space::Shared { 0 } else { LOADED };
        let stamp = self.stamp(access.strong, reads, Manner::Replace);
        if !span.is_common() || !span.allocation(&mut self.memory).history.begin_read(size) {
            return Ok(mark);
        }
        let mut left = span.lanes;
        while left != 0 {
            let (history, mut clash) =
                (&mut span.allocation(&mut self.memory).history, Clash::default());
            let found = lanes::each(left).find(|&lane| {
                let new = Stamp { lanes: 1 << lane, ..stamp };
                history.read(span.offsets[lane] + start, size, &new, &self.block.order, &mut clash);
                clash.seen.is_some()
            });
            let Some(lane) = found else { break };
            let (address, new) =
                (span.address(span.offsets[lane] + start), Stamp { lanes: 1 << lane, ..stamp });
            let taint = self.judge(&clash, access, span.slot.space, address, &new)?.read;
            mark.undefined |= Lanes::from(taint.undefined != 0) << lane;
            mark.inexact |= 1 << lane;
            left &= !ones(lane as u32 + 1) as Lanes;
        }
        if !self.grid.contested.is_empty() {
            let contested = |lane| {
                self.grid.contested.contains(span.address(span.offsets[lane] + start), size, LOADED)
            };
            mark.inexact |= lanes::select(span.lanes, contested);
        }
        Ok(mark)
    }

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
                    let new = Stamp { lanes: 1 << lane, ..stamp };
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
                    taint.inexact |=
                        if allocation.role == Role::Buffer { taint.undefined } else { 0 };
                }
                allocation.bytes.set(offset, size, Value { bits, taint });
                clash.any()
            });
            let Some(lane) = found else { break };
            let (offset, new) = (span.offsets[lane] + start, Stamp { lanes: 1 << lane, ..stamp });
            if self.judge(&clash, access, span.slot.space, span.address(offset), &new)?.written
                != Taint::NONE
            {
                span.allocation(&mut self.memory).bytes.make_inexact(offset, size);
            }
            left &= !ones(lane as u32 + 1) as Lanes;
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
                self.suspect(span, lane, index * access.ty.bytes(), access.ty.bytes(), origin);
            }
        }
    }

    /// It is a fault if the bytes are still undefined when the launch ends.
    fn suspect(&mut self, span: &Span, lane: usize, start: usize, size: usize, origin: Origin) {
        if span.allocation(&mut self.memory).role == Role::Buffer
            && self.grid.has_room_for_suspects()
        {
            let offset = span.offsets[lane] + start;
            let what = format!("the value stored at {}", self.describe(span.address(offset)));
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
                span.allocation(&mut machine.memory).history.begin_read(access.bytes());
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
        let [b, c] = atomic.operands.map(|operand| self.registers().get(operand, lane));
        let new = Stamp { lanes: 1 << lane, ..self.stamp(true, FETCHED, atomic.manner) };
        let (allocation, mut clash) = (span.allocation(&mut self.memory), Clash::default());
        let mut old = allocation.bytes.get(offset, size);
        let bits =
            (atomic.update)([old.bits, b.bits, c.bits, (span.slot.space == Space::Global).into()]);
        let kept = if atomic.manner == Manner::Replace { Taint::NONE } else { old.taint };
        let mut taint = (kept | b.taint | c.taint).smeared() | Taint::whole(false, unsure);
        let origin = match kept.undefined {
            0 => self.warp.frames[self.at.frame].registers.origin(atomic.operands[0]),
            _ => Cause::Memory(self.at.pc).into(),
        };
        let address = span.address(offset);
        let contested = self.grid.contested.contains(address, size, FETCHED);
        old.taint |=
            Taint::whole(false, contested || allocation.doubtful || has(span.unsure, lane));
        if span.is_common() {
            if atomic.result.is_some() {
                allocation.history.read(offset, size, &new, &self.block.order, &mut clash);
            }
            let new = Stamp { reads: 0, ..new };
            allocation.history.write(offset, size, &new, false, &self.block.order, &mut clash);
        }
        if clash.any() {
            let outcome = self.judge(&clash, access, span.slot.space, address, &new)?;
            old.taint |= outcome.read;
            taint |= outcome.written;
        }
        self.block.changed |= (bits ^ old.bits) & ones(8 * size as u32) != 0;
        span.allocation(&mut self.memory).bytes.set(offset, size, Value { bits, taint });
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
