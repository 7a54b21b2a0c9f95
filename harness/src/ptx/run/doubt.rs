//! Follows taint through control flow.

use super::super::address::{Slot, Space};
use super::super::flow::{Expression, Region, Target};
use super::super::lanes::{self, Lanes, Row, WARP};
use super::super::op::{Call, Op, Pc, Reg, Src};
use super::Run;
use super::access::generic_addresses;
use super::machine::Machine;
use super::memory::Role;
use super::taint::{Mark, Origin};

/// Lanes under a branch on a tainted value, until they reach the end of its region.
pub struct Doubt<'p> {
    frame: usize,
    end: Option<Pc>,
    lanes: Lanes,
    registers: &'p [Reg],
    /// Set if the value was undefined rather than inexact.
    origin: Option<Origin>,
}

impl<'p> Machine<'_, 'p> {
    #[inline]
    pub fn weigh_branch(&mut self, condition: Src) -> Run {
        let mark = self.registers().mark(condition, self.at.lanes);
        // An enclosing region already covers whatever this one can change.
        let inexact = mark.inexact & !self.warp.unsure;
        if mark.undefined | inexact == 0 {
            return Ok(());
        }
        let frame = self.at.frame;
        let region = Region::of(self.program, self.warp.frames[frame].body, self.at.pc);
        let doubt = |lanes, origin| Doubt {
            frame,
            end: region.end,
            lanes,
            registers: &region.registers,
            origin,
        };
        if mark.undefined != 0 {
            // A branch that only chooses between values is a selection: its result may go unused.
            if region.prints || self.may_write(region) {
                self.require_defined(condition, "a branch")?;
            }
            let origin = Origin { computed: true, ..self.registers().origin(condition) };
            let covered = self.warp.doubts.iter().filter(|doubt| doubt.origin.is_some());
            let fresh = covered.fold(mark.undefined, |lanes, doubt| lanes & !doubt.lanes);
            self.warp.doubts.extend((fresh != 0).then(|| doubt(fresh, Some(origin))));
        }
        if inexact != 0 {
            region.targets.iter().for_each(|target| self.doubt_target(target, inexact));
            self.grid.printed.inexact |= region.prints;
            self.warp.doubts.push(doubt(inexact, None));
            self.warp.unsure |= inexact;
        }
        Ok(())
    }

    /// The hardware may call another function, which could do anything.
    pub fn doubt_call(&mut self, call: &'p Call, lanes: Lanes) {
        let lanes = lanes & !self.warp.unsure;
        self.doubt_target(&Target::Anywhere, lanes);
        self.grid.printed.inexact = true;
        self.warp.unsure |= lanes;
        self.warp.doubts.push(Doubt {
            frame: self.at.frame,
            end: Some(self.at.pc + 1),
            lanes,
            registers: &call.results,
            origin: None,
        });
    }

    /// Ends the regions that lanes leave by reaching a place, or by leaving their frame.
    #[inline]
    pub fn settle_doubts(&mut self, frame: usize, pc: Option<Pc>, lanes: Lanes) {
        let registers = &mut self.warp.frames[frame].registers;
        self.warp.doubts.retain_mut(|doubt| {
            let leaving = doubt.lanes & lanes;
            if doubt.frame != frame || leaving == 0 || pc.is_some() && pc != doubt.end {
                return true;
            }
            let mark = match doubt.origin {
                Some(_) => Mark::undefined(leaving),
                None => Mark::inexact(leaving),
            };
            for &reg in doubt.registers {
                registers.add_mark(reg, mark);
                doubt.origin.into_iter().for_each(|origin| registers.set_origin(reg, origin));
            }
            self.warp.unsure &= if doubt.origin.is_none() { !leaving } else { !0 };
            doubt.lanes &= !leaving;
            doubt.lanes != 0
        });
    }

    fn may_write(&mut self, region: &Region) -> bool {
        region.targets.iter().any(|target| match target {
            Target::Within(pointer) => !self.slots(pointer, self.at.lanes).is_empty(),
            Target::At(..) | Target::Anywhere => true,
        })
    }

    fn doubt_target(&mut self, target: &Target, lanes: Lanes) {
        match target {
            Target::At(access, base) => {
                let (bases, unsure) = self.predict(base, lanes);
                let addresses = generic_addresses(access, &bases);
                for lane in lanes::each(lanes) {
                    // The path not taken may be the one that would have gone out of bounds.
                    let Some(span) = self.span(&addresses, 1 << lane, access.bytes()) else {
                        continue;
                    };
                    let allocation = span.allocation(&mut self.memory);
                    if allocation.role != Role::Constant {
                        allocation.doubtful |= lanes::has(unsure, lane);
                        allocation.keep_original();
                        allocation.bytes.make_inexact(span.offsets[lane], access.bytes());
                    }
                }
            }
            Target::Within(pointer) => {
                for slot in self.slots(pointer, lanes) {
                    self.doubt_allocation(slot);
                }
            }
            Target::Anywhere => {
                let counts = [
                    (Space::Global, self.memory.device.globals.len()),
                    (Space::Shared, self.memory.shared.len()),
                    (Space::Local, self.memory.locals.len()),
                ];
                for (space, count) in counts {
                    (0..count).for_each(|index| self.doubt_allocation(Slot { space, index }));
                }
            }
        }
    }

    fn doubt_allocation(&mut self, slot: Slot) {
        if let Some(allocation) = self.memory.get(slot) {
            allocation.doubtful |= allocation.role != Role::Constant;
        }
    }

    /// The allocations that a value points into.
    fn slots(&mut self, pointer: &Expression, mut lanes: Lanes) -> Vec<Slot> {
        if let Expression::Operand(source) = pointer {
            lanes &= !self.registers().mark(*source, lanes).undefined;
        }
        let (row, _) = self.predict(pointer, lanes);
        let mut slots: Vec<Slot> =
            lanes::each(lanes).filter_map(|lane| Slot::of_any(row[lane])).collect();
        slots.dedup();
        slots.retain(|&slot| self.memory.get(slot).is_some());
        slots
    }

    /// An expression's values, and the lanes where they are tainted.
    fn predict(&mut self, expression: &Expression, lanes: Lanes) -> (Row, Lanes) {
        let mut row = [0; WARP];
        let mut tainted = 0;
        match expression {
            Expression::Operand(source) => {
                row = *self.registers().row(*source);
                tainted = self.registers().mark(*source, lanes).tainted();
            }
            Expression::Special(special) => (row, tainted) = self.special(*special),
            Expression::Local(local) => row.fill(self.local_address(*local)),
            Expression::Parameter(pc) => {
                if let Op::Load(access, _) = &self.program.ops[*pc] {
                    let address = generic_addresses(access, self.registers().row(access.base))[0];
                    let value = self.peek(0, address, access.bytes()).unwrap_or_default();
                    row.fill(access.ty.extend(value.bits));
                }
            }
            Expression::Apply(pc, operands) => {
                let operands: Vec<_> =
                    operands.iter().map(|operand| self.predict(operand, lanes)).collect();
                tainted = operands.iter().fold(0, |all, operand| all | operand.1);
                if let Op::Compute(_, _, rule) = &self.program.ops[*pc] {
                    (rule.eval)(std::array::from_fn(|i| &operands[i].0), lanes, &mut row);
                    tainted |= if rule.may_differ() { lanes } else { 0 };
                }
            }
        }
        (row, tainted)
    }
}
