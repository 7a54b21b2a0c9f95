//! A function's registers across a warp, and computing on them while following taint.

use super::super::lanes::{self, ALL, Lanes, Row, WARP, has};
use super::super::op::{Certainty, Fusion, Reg, Rule, Spread, Src};
use super::super::types::ones;
use super::taint::{Cause, Mark, Origin, Taint, Value};

pub struct Registers<'p> {
    constants: &'p [Row],
    values: Vec<Row>,
    marks: Vec<Mark>,
    origins: Vec<Origin>,
    /// Each bit's taint, in the lanes that a mark calls partial.
    details: Vec<Option<Box<[Taint; WARP]>>>,
    /// Holds a result until its operands have been read.
    scratch: Row,
}

impl<'p> Registers<'p> {
    pub fn new(constants: &'p [Row]) -> Registers<'p> {
        Registers {
            constants,
            values: Vec::new(),
            marks: Vec::new(),
            origins: Vec::new(),
            details: Vec::new(),
            scratch: [0; WARP],
        }
    }

    /// Makes every register undefined. Old values stay, since clearing them would be slow.
    pub fn reset(&mut self, count: usize) {
        if self.values.len() < count {
            self.values = vec![[0; WARP]; count];
            self.details.resize(count, None);
        }
        let unwritten = Mark { undefined: ALL, ..Mark::default() };
        self.marks.clear();
        self.marks.resize(count, unwritten);
        self.origins.clear();
        self.origins.resize(count, Cause::Register.into());
        self.set_origin(Reg::CARRY, Cause::Carry.into());
    }

    #[inline(always)]
    pub fn row(&self, source: Src) -> &Row {
        row(&self.values, self.constants, source)
    }

    #[inline(always)]
    fn stored_mark(&self, source: Src) -> Mark {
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

    /// Copies from another function's registers.
    pub fn import(&mut self, reg: Reg, from: &Registers, source: Src, lanes: Lanes) {
        let mark = from.mark(source, lanes);
        let row = from.row(source);
        self.fill(reg, lanes, whole_lanes(mark), |lane| row[lane]);
        lanes::each(mark.partial)
            .for_each(|lane| self.add_taint(reg, lane, from.taint(source, lane)));
        if mark.undefined != 0 {
            self.set_origin(reg, from.origin(source));
        }
    }

    #[inline(always)]
    pub fn compute(
        &mut self,
        result: Reg,
        sources: &[Src; 4],
        rule: &Rule,
        lanes: Lanes,
        may_fuse: bool,
    ) {
        let [a, b, c, d] = *sources;
        let operand = |source| row(&self.values, self.constants, source);
        let operands = [operand(a), operand(b), operand(c), operand(d)];
        (rule.eval)(operands, lanes, &mut self.scratch);
        let mut mark =
            (self.stored_mark(a) | self.stored_mark(b) | self.stored_mark(c) | self.stored_mark(d))
                .within(lanes);
        let by_lane = matches!(rule.spread, Spread::All | Spread::Upward | Spread::Bitwise);
        let mut taints = None;
        if mark.partial != 0 || !by_lane && mark.tainted() != 0 {
            mark.partial = mark.tainted();
            taints = Some(self.spread(sources, rule, mark.partial));
        }
        let mut open = None;
        let mut doubtful = match &rule.certainty {
            Certainty::Exact => 0,
            Certainty::Approximate => lanes,
            Certainty::Open(test) => {
                let bits = open.insert([0; WARP]);
                test(operands, lanes, bits);
                0
            }
        };
        match &rule.fusion {
            Fusion::Product(test) if may_fuse => {
                let mut rounded = [0; WARP];
                test(operands, lanes, &mut rounded);
                mark.product = lanes::select(lanes, |lane| rounded[lane] != 0);
            }
            Fusion::Sum => doubtful |= std::mem::take(&mut mark.product),
            _ if rule.spread == Spread::All => mark.product = 0,
            _ => {}
        }
        if mark.undefined != 0 {
            self.inherit_origin(result, sources, rule, lanes);
        }
        let stored = &mut self.marks[result.index as usize];
        *stored = stored.within(!lanes) | whole_lanes(mark) | Mark::inexact(doubtful);
        let (row, scratch) = (&mut self.values[result.index as usize], &self.scratch);
        lanes::for_each(lanes, |lane| row[lane] = scratch[lane]);
        if let Some(taints) = &taints {
            lanes::each(mark.partial).for_each(|lane| self.add_taint(result, lane, taints[lane]));
        }
        if let Some(open) = &open {
            for lane in lanes::each(lanes::select(lanes, |lane| open[lane] != 0)) {
                self.add_taint(result, lane, Taint::INEXACT.map(|bits| bits & open[lane]));
            }
        }
    }

    #[cold]
    fn inherit_origin(&mut self, result: Reg, sources: &[Src; 4], rule: &Rule, lanes: Lanes) {
        // A result that is also an operand is being filled in, so its old gaps matter least.
        let undefined = sources.iter().filter(|&&source| self.mark(source, lanes).undefined != 0);
        if let Some(&source) = undefined.min_by_key(|&&source| source == Src::Reg(result)) {
            let mut origin = self.origin(source);
            origin.computed |= rule.spread == Spread::All;
            self.set_origin(result, origin);
        }
    }

    /// Follows taint bit by bit.
    #[inline(never)]
    fn spread(&self, sources: &[Src; 4], rule: &Rule, lanes: Lanes) -> Box<[Taint; WARP]> {
        let mut result = Box::new([Taint::NONE; WARP]);
        let operands = sources.map(|source| self.row(source));
        let mut planes = [[[0; WARP]; 4]; 2];
        for lane in lanes::each(lanes) {
            let taints = sources.map(|source| self.taint(source, lane));
            let union = |taints: &[Taint]| taints.iter().fold(Taint::NONE, |all, &one| all | one);
            result[lane] = match rule.spread {
                Spread::All => union(&taints).smeared(),
                Spread::Upward => union(&taints).map(|bits| bits | bits.wrapping_neg()),
                Spread::Bitwise => union(&taints),
                Spread::Unless(decisive) => {
                    let decides = |i: usize| {
                        let bits = if decisive { operands[i][lane] } else { !operands[i][lane] };
                        // An inexact bit that masks an undefined one leaves the result inexact.
                        taints[i].map(|tainted| bits & !tainted & !taints[i].undefined)
                    };
                    let (all, settled) = (union(&taints), decides(0) | decides(1));
                    Taint {
                        undefined: all.undefined & !settled.undefined,
                        inexact: all.inexact & !settled.inexact,
                    }
                }
                Spread::Moved(moved) => {
                    for (i, taint) in taints.iter().enumerate() {
                        (planes[0][i][lane], planes[1][i][lane]) = (taint.undefined, taint.inexact);
                    }
                    union(&taints[moved..]).smeared()
                }
            };
        }
        if let Spread::Moved(moved) = rule.spread {
            let [undefined, inexact] = planes.each_ref().map(|plane| {
                let mut masks = [0; WARP];
                let inputs =
                    std::array::from_fn(|i| if i < moved { &plane[i] } else { operands[i] });
                (rule.eval)(inputs, lanes, &mut masks);
                masks
            });
            for lane in lanes::each(lanes) {
                result[lane].undefined |= undefined[lane];
                result[lane].inexact |= inexact[lane];
            }
        }
        result
    }
}

#[inline(always)]
fn row<'a>(values: &'a [Row], constants: &'a [Row], source: Src) -> &'a Row {
    match source {
        Src::Reg(reg) => &values[reg.index as usize],
        Src::Const(index) => &constants[index as usize],
    }
}

/// A mark without the taint of its partial lanes.
#[inline(always)]
fn whole_lanes(mark: Mark) -> Mark {
    Mark { product: mark.product, ..mark.within(!mark.partial) }
}
