//! What the code under a branch can change, whichever way the branch goes.
//!
//! When a branch tests an inexact value, the hardware may take the path that the evaluator did
//! not. Everything that either path could write is then inexact too.

use std::collections::{HashMap, HashSet};

use super::super::address::{Slot, Space};
use super::super::op::{Access, Call, Op, Pc, Reg, Special, Src};
use super::super::program::{Body, Code, Program};

/// The most operations that the prediction of one address may replay.
const LONGEST_PREDICTION: u32 = 48;
/// How deep into calls the search for stores goes before it assumes the worst.
const DEEPEST_CALL: usize = 64;

pub struct Region {
    /// Where the paths meet again; none if only the function's end is common to them.
    pub end: Option<Pc>,
    /// The registers that it writes and that can be read afterwards.
    pub registers: Vec<Reg>,
    pub targets: Vec<Target>,
    pub prints: bool,
}

/// Memory that a region may write.
pub enum Target {
    /// Just these bytes; the expression gives the access's base.
    At(Access, Expression),
    /// Any of the buffer or variable that this points into, if it is a pointer.
    Within(Expression),
    Anywhere,
}

/// A value that can be worked out at the branch.
#[derive(Clone, PartialEq)]
pub enum Expression {
    Operand(Src),
    Special(Special),
    Local(usize),
    /// What the load of a kernel parameter at this place gives.
    Parameter(Pc),
    /// The computation at this place, with these operands.
    Apply(Pc, Vec<Expression>),
}

/// What some code may write, by the values that its addresses start from.
#[derive(Clone, Default)]
struct Effects {
    roots: Vec<Expression>,
    anywhere: bool,
    prints: bool,
}

/// Each function's effects, or none while they are being worked out.
type Summaries = HashMap<Pc, Option<Effects>>;

/// Some of a function's operations, by the registers that they write.
struct Slice<'p> {
    program: &'p Program,
    writers: HashMap<u32, Vec<Pc>>,
}

impl Region {
    pub fn of<'p>(program: &'p Program, body: &'p Body, branch: Pc) -> &'p Region {
        body.graph.region(branch, |end, inside| {
            let slice = Slice::new(program, inside.iter().copied());
            let (mut effects, mut summaries) = (Effects::default(), Summaries::new());
            let mut targets = Vec::new();
            for &pc in &inside {
                match slice.exact_target(pc) {
                    Some(target) => targets.push(target),
                    None => slice.add_effects(pc, &mut effects, &mut summaries, 0),
                }
            }
            targets.extend(effects.roots.into_iter().map(Target::Within));
            targets.extend(effects.anywhere.then_some(Target::Anywhere));
            Region {
                end,
                registers: slice.escaping(body, &inside),
                targets,
                prints: effects.prints,
            }
        })
    }
}

impl<'p> Slice<'p> {
    fn new(program: &'p Program, pcs: impl Iterator<Item = Pc>) -> Slice<'p> {
        let mut writers: HashMap<u32, Vec<Pc>> = HashMap::new();
        for pc in pcs {
            for reg in program.ops[pc].writes() {
                writers.entry(reg.index).or_default().push(pc);
            }
        }
        Slice { program, writers }
    }

    fn writers(&self, source: Src) -> &[Pc] {
        let writers = source.reg().and_then(|reg| self.writers.get(&reg.index));
        writers.map_or(&[], Vec::as_slice)
    }

    /// Leaves out the temporaries, which are written once and never mentioned elsewhere.
    fn escaping(&self, body: &Body, inside: &[Pc]) -> Vec<Reg> {
        let ops = &self.program.ops;
        let members: HashSet<&Pc> = inside.iter().collect();
        let outside = body.ops.clone().filter(|pc| !members.contains(pc));
        let mentions = outside.flat_map(|pc| [ops[pc].reads(), ops[pc].writes()].concat());
        let mentioned: HashSet<u32> =
            mentions.chain(body.results.clone()).map(|reg| reg.index).collect();
        let mut registers: Vec<Reg> = inside.iter().flat_map(|&pc| ops[pc].writes()).collect();
        registers
            .retain(|&reg| mentioned.contains(&reg.index) || self.writers(Src::Reg(reg)).len() > 1);
        registers.sort_unstable_by_key(|reg| reg.index);
        registers.dedup();
        registers
    }

    fn exact_target(&self, pc: Pc) -> Option<Target> {
        let (Op::Store(access, _) | Op::Atomic(access, _)) = &self.program.ops[pc] else {
            return None;
        };
        let base = self.predict(access.base, &mut { LONGEST_PREDICTION })?;
        Some(Target::At(*access, base))
    }

    /// The result of an operation that has no register operands and no side effects.
    fn leaf(&self, pc: Pc) -> Option<Expression> {
        match &self.program.ops[pc] {
            Op::Special(_, special) => Some(Expression::Special(*special)),
            Op::Local(_, local) => Some(Expression::Local(*local)),
            Op::Load(access, _) if access.space == Space::Param && access.elements == 1 => {
                access.base.reg().is_none().then_some(Expression::Parameter(pc))
            }
            _ => None,
        }
    }

    fn predict(&self, source: Src, budget: &mut u32) -> Option<Expression> {
        let pc = match *self.writers(source) {
            [] => return Some(Expression::Operand(source)),
            [pc] => pc,
            _ => return None,
        };
        *budget = budget.checked_sub(1)?;
        let Op::Compute(_, sources, _) = &self.program.ops[pc] else {
            return self.leaf(pc);
        };
        let operands = sources.iter().map(|&source| self.predict(source, budget));
        Some(Expression::Apply(pc, operands.collect::<Option<_>>()?))
    }

    fn add_effects(&self, pc: Pc, effects: &mut Effects, summaries: &mut Summaries, depth: usize) {
        match &self.program.ops[pc] {
            Op::Store(access, _) | Op::Atomic(access, _) => self.add_roots(access.base, effects),
            Op::Call(call) => self.add_call(call, effects, summaries, depth),
            Op::Unsupported(_) => effects.anywhere = true,
            // Leaving from inside a call skips whatever the callers would have stored.
            Op::Exit => effects.anywhere |= depth > 0,
            _ => {}
        }
    }

    /// Adds every value that an address may have been computed from.
    fn add_roots(&self, address: Src, effects: &mut Effects) {
        let (mut pending, mut seen) = (vec![address], HashSet::new());
        let (mut fetched, mut on_stack) = (false, false);
        while let Some(source) = pending.pop() {
            if !seen.insert(source) {
                continue;
            }
            effects.add(Expression::Operand(source));
            for &pc in self.writers(source) {
                match (&self.program.ops[pc], self.leaf(pc)) {
                    (Op::Compute(_, sources, _), _) => pending.extend(sources),
                    (_, Some(leaf)) => {
                        on_stack |= matches!(leaf, Expression::Local(_));
                        effects.add(leaf);
                    }
                    _ => fetched |= source.reg().is_some_and(|reg| reg.bits == 64),
                }
            }
        }
        // A fetched value may be a pointer, unless it only indexes the stack.
        effects.anywhere |= fetched && !on_stack;
    }

    fn add_call(
        &self,
        call: &Call,
        effects: &mut Effects,
        summaries: &mut Summaries,
        depth: usize,
    ) {
        let callee = self.program.constant(call.callee).and_then(|at| self.program.function_at(at));
        let body = match callee.map(|function| &function.code) {
            Some(Code::Body(body)) if depth < DEEPEST_CALL => body,
            Some(Code::Printf) => return effects.prints = true,
            Some(Code::AssertFail | Code::Malloc | Code::Free) => return,
            _ => return (effects.anywhere, effects.prints) = (true, true),
        };
        let Some(summary) = summarise(self.program, body, summaries, depth + 1) else {
            return call.arguments.iter().for_each(|&argument| self.add_roots(argument, effects));
        };
        effects.anywhere |= summary.anywhere;
        effects.prints |= summary.prints;
        for root in summary.roots {
            match root {
                Expression::Operand(Src::Const(_)) => effects.add(root),
                Expression::Operand(Src::Reg(reg)) => {
                    let pairs = body.parameters.iter().zip(&call.arguments);
                    let passed = pairs.filter(|(parameter, _)| parameter.index == reg.index);
                    passed.for_each(|(_, &argument)| self.add_roots(argument, effects));
                }
                // The callee's own stack is gone when it returns.
                _ => {}
            }
        }
    }
}

fn summarise(
    program: &Program,
    body: &Body,
    summaries: &mut Summaries,
    depth: usize,
) -> Option<Effects> {
    if let Some(known) = summaries.get(&body.ops.start) {
        return known.clone();
    }
    summaries.insert(body.ops.start, None);
    let slice = Slice::new(program, body.ops.clone());
    let mut effects = Effects::default();
    for pc in body.ops.clone() {
        slice.add_effects(pc, &mut effects, summaries, depth);
    }
    // A caller only needs the parameters, and the constants that are addresses.
    effects.roots.retain(|root| match root {
        Expression::Operand(source) => {
            program.constant(*source).is_none_or(|value| Slot::of_any(value).is_some())
        }
        _ => false,
    });
    summaries.insert(body.ops.start, Some(effects.clone()));
    Some(effects)
}

impl Effects {
    fn add(&mut self, root: Expression) {
        if !self.roots.contains(&root) {
            self.roots.push(root);
        }
    }
}
