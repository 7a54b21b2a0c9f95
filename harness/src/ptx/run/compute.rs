//! Computes on registers, following taint from operands to results.

use super::super::lanes::{self, Lanes, Row, WARP, has};
use super::super::op::{Reg, Src};
use super::super::rule::{Certainty, Eval, Fusion, Rule, Spread};
use super::registers::Registers;
use super::taint::{Mark, Taint};

/// What a warp computes with.
pub struct Unit {
    may_fuse: bool,
    /// These hold a result, and the taint of its partial lanes, until its operands have been read.
    values: Row,
    taints: [Taint; WARP],
    spare: Row,
}

impl Unit {
    pub fn new(may_fuse: bool) -> Unit {
        Unit { may_fuse, values: [0; WARP], taints: [Taint::NONE; WARP], spare: [0; WARP] }
    }

    #[inline(always)]
    pub fn compute(
        &mut self,
        registers: &mut Registers,
        result: Reg,
        sources: &[Src; 4],
        rule: &Rule,
        lanes: Lanes,
    ) {
        // `map` is not reliably inlined, and this is the evaluator's innermost loop.
        let [a, b, c, d] = *sources;
        let operands = [registers.row(a), registers.row(b), registers.row(c), registers.row(d)];
        (rule.eval)(operands, lanes, &mut self.values);
        let stored = |source| registers.stored_mark(source);
        let mut mark = (stored(a) | stored(b) | stored(c) | stored(d)).within(lanes);
        if mark.tainted() | mark.product != 0 {
            mark = self.spread(registers, sources, rule, mark, lanes);
        }
        match &rule.certainty {
            Certainty::Exact => {}
            Certainty::Approximate => self.make_inexact(&mut mark, lanes),
            Certainty::Open(bits) => self.leave_open(&mut mark, bits, operands, lanes),
        }
        self.fuse(&mut mark, rule, operands, lanes);
        if mark.undefined != 0 {
            inherit_origin(registers, result, sources, rule, lanes);
        }
        registers.fill(result, lanes, mark.whole_lanes(), |lane| self.values[lane]);
        for lane in lanes::each(mark.partial) {
            registers.add_taint(result, lane, self.taints[lane]);
        }
    }

    /// Follows rounded products to the sums that ptxas may fuse them into.
    #[inline(always)]
    fn fuse(&mut self, mark: &mut Mark, rule: &Rule, operands: [&Row; 4], lanes: Lanes) {
        let products = mark.product;
        if rule.spread == Spread::All {
            mark.product = 0;
        }
        match &rule.fusion {
            Fusion::Sum => self.make_inexact(mark, products),
            // A product that is inexact already makes its sum inexact anyway.
            Fusion::Product { rounded, scales, scales_to_limit }
                if self.may_fuse && mark.whole_lanes().inexact != lanes =>
            {
                if let Some(rounded) = rounded {
                    mark.product = self.test(rounded, operands, lanes);
                }
                if products != 0 {
                    let scaled = self.test(scales, operands, products);
                    let at_limit = self.test(scales_to_limit, operands, scaled);
                    mark.product |= scaled;
                    self.make_inexact(mark, at_limit);
                }
            }
            _ => {}
        }
    }

    /// The lanes for which a function is not zero. Its values are left in `spare`.
    fn test(&mut self, function: &Eval, operands: [&Row; 4], lanes: Lanes) -> Lanes {
        function(operands, lanes, &mut self.spare);
        // Baseline x86-64 can compare words in vectors, but not double words.
        let is_set = |bits: u64| bits as u32 | (bits >> 32) as u32 != 0;
        lanes & lanes::select(lanes::ALL, |lane| is_set(self.spare[lane]))
    }

    #[inline(always)]
    fn make_inexact(&mut self, mark: &mut Mark, lanes: Lanes) {
        mark.inexact |= lanes;
        lanes::each(mark.partial & lanes).for_each(|lane| self.taints[lane] |= Taint::INEXACT);
    }

    #[inline(never)]
    fn leave_open(&mut self, mark: &mut Mark, bits: &Eval, operands: [&Row; 4], lanes: Lanes) {
        let open = self.test(bits, operands, lanes);
        for lane in lanes::each(open) {
            if !has(mark.partial, lane) {
                self.taints[lane] = mark.of(lane);
            }
            self.taints[lane].inexact |= self.spare[lane];
        }
        mark.partial |= open;
    }

    /// The result's mark, from the union of its operands' marks.
    #[inline(always)]
    fn spread(
        &mut self,
        registers: &Registers,
        sources: &[Src; 4],
        rule: &Rule,
        mut mark: Mark,
        lanes: Lanes,
    ) -> Mark {
        match rule.spread {
            Spread::All | Spread::Upward | Spread::Bitwise if mark.partial == 0 => {}
            Spread::Chosen if mark.partial == 0 => {
                let first = lanes::holding(registers.row(sources[2]));
                let of = |operand: usize, chosen: Lanes| {
                    registers.stored_mark(sources[operand]).within(lanes & chosen)
                };
                mark = of(0, first) | of(1, !first) | of(2, lanes);
            }
            _ if mark.tainted() == 0 => {}
            _ => {
                mark.partial = mark.tainted();
                self.spread_bits(registers, sources, rule, mark.partial);
            }
        }
        mark
    }

    #[inline(never)]
    fn spread_bits(
        &mut self,
        registers: &Registers,
        sources: &[Src; 4],
        rule: &Rule,
        lanes: Lanes,
    ) {
        let operands = sources.map(|source| registers.row(source));
        let [undefined, inexact] = [|taint: Taint| taint.undefined, |taint: Taint| taint.inexact]
            .map(|plane| {
                let mut masks = [[0; WARP]; 4];
                let mut any = 0;
                for (masks, &source) in masks.iter_mut().zip(sources) {
                    for lane in lanes::each(registers.stored_mark(source).tainted() & lanes) {
                        masks[lane] = plane(registers.taint(source, lane));
                        any |= masks[lane];
                    }
                }
                if any == 0 { [0; WARP] } else { spread_masks(rule, operands, &masks, lanes) }
            });
        for lane in lanes::each(lanes) {
            let (undefined, inexact) = (undefined[lane], inexact[lane]);
            self.taints[lane] = Taint { undefined, inexact };
        }
    }
}

/// The tainted bits of a result, from those of its operands.
fn spread_masks(rule: &Rule, operands: [&Row; 4], masks: &[Row; 4], lanes: Lanes) -> Row {
    let (mut row, moved) = ([0; WARP], rule.spread.moved());
    if moved != 0 {
        let inputs = std::array::from_fn(|i| if i < moved { &masks[i] } else { operands[i] });
        (rule.eval)(inputs, lanes, &mut row);
    }
    for lane in lanes::each(lanes) {
        let values = [operands[0][lane], operands[1][lane]];
        row[lane] |= rule.spread.apply(values, masks.each_ref().map(|mask| mask[lane]));
    }
    row
}

#[cold]
fn inherit_origin(
    registers: &mut Registers,
    result: Reg,
    sources: &[Src; 4],
    rule: &Rule,
    lanes: Lanes,
) {
    // A result that is also an operand is being filled in, so its old gaps matter least.
    let undefined = sources.iter().filter(|&&source| registers.mark(source, lanes).undefined != 0);
    if let Some(&source) = undefined.min_by_key(|&&source| source == Src::Reg(result)) {
        let mut origin = registers.origin(source);
        origin.computed |= rule.spread == Spread::All;
        registers.set_origin(result, origin);
    }
}
