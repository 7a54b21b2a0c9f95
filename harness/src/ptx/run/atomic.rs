//! Atomics, one lane at a time.

use super::super::address::Space;
use super::super::lanes::{self, has};
use super::super::op::{Access, Atomic, Manner};
use super::super::types::ones;
use super::Run;
use super::access::Span;
use super::history::{Clash, FETCHED, Stamp};
use super::machine::Machine;
use super::race::Outcome;
use super::taint::{Cause, Taint, Value};

fn updated(atomic: &Atomic, old: Value, [b, c]: [Value; 2], is_global: bool) -> Value {
    let kept = match atomic.manner {
        Manner::Replace => Taint::NONE,
        _ => old.taint,
    };
    let taints = [kept, b.taint, c.taint, Taint::NONE];
    let spread = |masks| atomic.spread.apply([old.bits, b.bits], masks);
    Value {
        bits: (atomic.update)([old.bits, b.bits, c.bits, is_global.into()]),
        taint: Taint {
            undefined: spread(taints.map(|taint| taint.undefined)),
            inexact: spread(taints.map(|taint| taint.inexact)),
        },
    }
}

impl Machine<'_, '_> {
    pub fn atomic(&mut self, access: &Access, atomic: &Atomic) -> Run {
        if atomic.result.is_some() {
            self.poll();
        }
        self.visit(access, access.bytes(), true, |machine, span| {
            machine.begin_writes(access, span)?;
            lanes::each(span.lanes).try_for_each(|lane| machine.update(access, atomic, span, lane))
        })?;
        self.block.order.release(self.warp.index);
        Ok(())
    }

    fn update(&mut self, access: &Access, atomic: &Atomic, span: &Span, lane: usize) -> Run {
        let (offset, size) = (span.offsets[lane], access.bytes());
        let outcome = self.record_update(access, atomic, span, lane)?;
        let operands = atomic.operands.map(|source| self.registers().get(source, lane));
        let allocation = span.allocation(&mut self.memory);
        let mut old = allocation.bytes.get(offset, size);
        let mut new = updated(atomic, old, operands, span.slot.space == Space::Global);
        new.taint |= outcome.written | Taint::whole(false, has(self.warp.unsure, lane));
        allocation.bytes.set(offset, size, new);
        self.block.changed |= (new.bits ^ old.bits) & ones(access.ty.bits) != 0;

        let from_memory = Cause::Memory(self.at.pc).into();
        if let Some(result) = atomic.result {
            let contested = self.grid.contested.contains(span.address(offset), size, FETCHED);
            let unsure = contested || allocation.doubtful || has(span.unsure, lane);
            old.taint |= outcome.read | Taint::whole(false, unsure);
            self.registers_mut().set(result, lane, old, from_memory);
        }
        if new.taint.undefined != 0 {
            let origin = match operands[0].taint.undefined {
                0 => from_memory,
                _ => self.registers().origin(atomic.operands[0]),
            };
            self.suspect(span, lane, 0, size, origin);
        }
        Ok(())
    }

    fn record_update(
        &mut self,
        access: &Access,
        atomic: &Atomic,
        span: &Span,
        lane: usize,
    ) -> Run<Outcome> {
        let bytes = span.offsets[lane]..span.offsets[lane] + access.bytes();
        let write = self.stamp(true, 0, atomic.manner).by(lane);
        let (history, order) = (&mut span.allocation(&mut self.memory).history, &self.block.order);
        let mut clash = Clash::default();
        if span.is_common() {
            if atomic.result.is_some() && history.begin_read(bytes.len()) {
                let read = Stamp { reads: FETCHED, ..write };
                history.read(bytes.clone(), &read, order, &mut clash);
            }
            history.write(bytes, &write, false, order, &mut clash);
        }
        self.judge(&clash, access, span, span.offsets[lane], &write)
    }
}
