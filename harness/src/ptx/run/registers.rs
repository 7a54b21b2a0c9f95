//! A function's registers across a warp, with the taint of each.

use super::super::lanes::{self, ALL, Lanes, Row, WARP, has};
use super::super::op::{Reg, Src};
use super::super::types::ones;
use super::taint::{Cause, Mark, Origin, Taint, Value};

pub struct Registers<'p> {
    constants: &'p [Row],
    values: Vec<Row>,
    marks: Vec<Mark>,
    origins: Vec<Origin>,
    /// Each bit's taint, in the lanes that a mark calls partial.
    details: Vec<Option<Box<[Taint; WARP]>>>,
}

impl<'p> Registers<'p> {
    pub fn new(constants: &'p [Row]) -> Registers<'p> {
        Registers {
            constants,
            values: Vec::new(),
            marks: Vec::new(),
            origins: Vec::new(),
            details: Vec::new(),
        }
    }

    /// Makes every register undefined. Old values stay, since clearing them would be slow.
    pub fn reset(&mut self, count: usize) {
        if self.values.len() < count {
            self.values = vec![[0; WARP]; count];
            self.details.resize(count, None);
        }

        self.marks.clear();
        self.marks.resize(count, Mark::undefined(ALL));
        self.origins.clear();
        self.origins.resize(count, Cause::Register.into());
        self.set_origin(Reg::CARRY, Cause::Carry.into());
    }

    #[inline(always)]
    pub fn row(&self, source: Src) -> &Row {
        match source {
            Src::Reg(reg) => &self.values[reg.index as usize],
            Src::Const(index) => &self.constants[index as usize],
        }
    }

    #[inline(always)]
    pub fn stored_mark(&self, source: Src) -> Mark {
        source.reg().map_or(Mark::default(), |reg| self.marks[reg.index as usize])
    }

    /// The taint in some lanes, counting only the bits that the operand's type covers.
    #[inline]
    pub fn mark(&self, source: Src, lanes: Lanes) -> Mark {
        let mut mark = self.stored_mark(source).within(lanes);
        for lane in lanes::each(mark.partial) {
            let taint = self.taint(source, lane);
            mark.undefined &= !(Lanes::from(taint.undefined == 0) << lane);
            mark.inexact &= !(Lanes::from(taint.inexact == 0) << lane);
        }
        mark
    }

    #[inline]
    pub fn taint(&self, source: Src, lane: usize) -> Taint {
        let Src::Reg(reg) = source else {
            return Taint::NONE;
        };
        let mark = self.marks[reg.index as usize];
        let taint = match &self.details[reg.index as usize] {
            Some(details) if has(mark.partial, lane) => details[lane],
            _ => mark.of(lane),
        };
        taint.map(|bits| bits & ones(reg.bits))
    }

    pub fn get(&self, source: Src, lane: usize) -> Value {
        Value { bits: self.row(source)[lane], taint: self.taint(source, lane) }
    }

    pub fn origin(&self, source: Src) -> Origin {
        source.reg().map_or(Cause::Register.into(), |reg| self.origins[reg.index as usize])
    }

    pub fn set_origin(&mut self, reg: Reg, origin: Origin) {
        self.origins[reg.index as usize] = origin;
    }

    /// Gives some lanes a mark that has no partial ones, and lends the row for their values.
    #[inline(always)]
    pub fn overwrite(&mut self, reg: Reg, lanes: Lanes, mark: Mark) -> &mut Row {
        let stored = &mut self.marks[reg.index as usize];
        *stored = stored.within(!lanes) | mark.within(lanes);
        &mut self.values[reg.index as usize]
    }

    #[inline(always)]
    pub fn fill(&mut self, reg: Reg, lanes: Lanes, mark: Mark, value: impl Fn(usize) -> u64) {
        let row = self.overwrite(reg, lanes, mark);
        lanes::for_each(lanes, |lane| row[lane] = value(lane));
    }

    pub fn set(&mut self, reg: Reg, lane: usize, value: Value, origin: Origin) {
        self.overwrite(reg, 1 << lane, Mark::default())[lane] = value.bits;
        self.add_taint(reg, lane, value.taint);
        if value.taint.undefined != 0 {
            self.set_origin(reg, origin);
        }
    }

    pub fn add_taint(&mut self, reg: Reg, lane: usize, taint: Taint) {
        let width = ones(reg.bits);
        let taint = (taint | self.taint(Src::Reg(reg), lane)).map(|bits| bits & width);
        let mark = &mut self.marks[reg.index as usize];
        mark.undefined |= Lanes::from(taint.undefined != 0) << lane;
        mark.inexact |= Lanes::from(taint.inexact != 0) << lane;
        mark.partial &= !(1 << lane);
        if taint != taint.smeared().map(|bits| bits & width) {
            mark.partial |= 1 << lane;
            self.details[reg.index as usize].get_or_insert_default()[lane] = taint;
        }
    }

    /// Taints every bit in the lanes that a mark names.
    pub fn add_mark(&mut self, reg: Reg, mark: Mark) {
        let stored = &mut self.marks[reg.index as usize];
        *stored = *stored | mark;
        for lane in lanes::each(stored.partial & mark.tainted()) {
            self.add_taint(reg, lane, mark.of(lane));
        }
    }

    /// Copies from another function's registers.
    pub fn import(&mut self, reg: Reg, from: &Registers, source: Src, lanes: Lanes) {
        let mark = from.mark(source, lanes);
        let row = from.row(source);
        self.fill(reg, lanes, mark.whole_lanes(), |lane| row[lane]);
        lanes::each(mark.partial)
            .for_each(|lane| self.add_taint(reg, lane, from.taint(source, lane)));
        if mark.undefined != 0 {
            self.set_origin(reg, from.origin(source));
        }
    }
}
