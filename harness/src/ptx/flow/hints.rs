//! Marks the memory accesses that the compiler may have added, so that they are not blamed on the
//! program.

use std::collections::HashSet;

use super::super::op::{Access, Op, Reg};
use super::super::rule::Spread;
use super::graph::divides;

/// How many operations either side of an access are searched.
const REACH: usize = 64;

pub fn annotate(ops: &mut [Op], results: &[Reg]) {
    let reads = ops
        .iter()
        .flat_map(Op::reads)
        .chain(results.iter().copied());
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
                        results
                            .iter_mut()
                            .for_each(|reg| *reg = reg.filter(is_read));
                    }
                }
                Op::Store(access, _) => access.incidental = incidental,
                Op::Atomic(_, atomic) => atomic.result = atomic.result.filter(is_read),
                _ => {}
            }
        }
    }
}

/// A compiler only hoists a load whose address it knows to be valid, and the value then waits for
/// a selection or another block.
fn may_be_hoisted(access: &Access, results: &[Option<Reg>], after: &[Op]) -> bool {
    let loaded = |reg: &Reg| {
        results
            .iter()
            .flatten()
            .any(|result| result.index == reg.index)
    };
    let consumes = |op: &Op| {
        let selects = matches!(op, Op::Compute(_, _, rule) if rule.spread == Spread::Chosen);
        !selects && op.reads().iter().any(loaded)
    };
    access.base.reg().is_none() && !access.strong && !after.iter().take(REACH).any(consumes)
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
