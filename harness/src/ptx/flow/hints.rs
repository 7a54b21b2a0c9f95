//! Marks the memory accesses that the compiler may have added, so that they are not blamed on the
//! program.

use std::collections::HashSet;

use super::super::address::Space;
use super::super::op::{Access, Op, Reg};
use super::super::rule::Spread;
use super::graph::divides;

/// How many operations either side of an access are searched.
const REACH: usize = 64;

pub fn annotate(ops: &mut [Op], results: &[Reg]) {
    let reads = ops.iter().flat_map(Op::reads).chain(results.iter().copied());
    let read: HashSet<u32> = reads.map(|reg| reg.index).collect();
    let is_read = |reg: &Reg| read.contains(&reg.index);
    for block in ops.chunk_by_mut(|a, b| !divides(a, b)) {
        for at in 0..block.len() {
            let nearby = &block[at.saturating_sub(REACH)..block.len().min(at + REACH)];
            let incidental = match &block[at] {
                Op::Load(access, results) => may_be_hoisted(access, results, &block[at + 1..]),
                Op::Store(access, _) => may_copy_padding(access, nearby),
                _ => false,
            };
            match &mut block[at] {
                Op::Load(access, results) => {
                    access.incidental = incidental;
                    // A vector load may have been widened over bytes that nothing wants.
                    if results.iter().flatten().any(is_read) {
                        results.iter_mut().for_each(|reg| *reg = reg.filter(is_read));
                    }
                }
                Op::Store(access, _) => access.incidental = incidental,
                Op::Atomic(_, atomic) => atomic.result = atomic.result.filter(is_read),
                _ => {}
            }
        }
    }
}

/// A compiler only hoists a load whose address it knows to be valid. The value, or what is computed
/// from it, then waits for a selection or for another block.
fn may_be_hoisted(access: &Access, results: &[Option<Reg>], after: &[Op]) -> bool {
    if access.space != Space::Shared || access.base.reg().is_some() || access.strong {
        return false;
    }
    let mut derived: Vec<u32> = results.iter().flatten().map(|reg| reg.index).collect();
    after.iter().take(REACH).all(|op| {
        let uses = op.reads().iter().any(|reg| derived.contains(&reg.index));
        let Op::Compute(result, _, rule) = op else {
            return !uses;
        };
        let selects =
            rule.spread == Spread::Chosen || result.bits == 1 && rule.spread != Spread::All;
        derived.extend((uses && !selects).then_some(result.index));
        true
    })
}

/// Padding is stored beside the wider member that caused it, or in bytes by a copying loop.
fn may_copy_padding(access: &Access, nearby: &[Op]) -> bool {
    let is_byte = access.ty.bits == 8;
    nearby.iter().any(|op| match op {
        Op::Store(other, _) if other.base == access.base && other.offset != access.offset => {
            is_byte || other.ty.bits > access.ty.bits
        }
        Op::Branch(..) => is_byte,
        _ => false,
    })
}
