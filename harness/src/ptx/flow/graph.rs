//! A function's basic blocks, their order, and where the paths from a branch meet again.

use std::ops::Range;
use std::sync::OnceLock;

use super::super::op::{Op, Pc};
use super::Region;

pub struct Graph {
    start: Pc,
    block_of: Vec<u32>,
    blocks: Vec<Block>,
    /// Each block's immediate post-dominator. Few kernels need these, or the regions.
    meetings: OnceLock<Vec<Option<usize>>>,
}

struct Block {
    ops: Range<Pc>,
    successors: Vec<usize>,
    returns: bool,
    rank: usize,
    region: OnceLock<Box<Region>>,
}

/// Whether a basic block starts at the second of two neighbouring operations.
pub fn divides(before: &Op, after: &Op) -> bool {
    before.ends_block() || matches!(after, Op::Join)
}

/// The nodes that a root reaches, each after its descendants.
fn postorder(edges: &[Vec<usize>], root: usize) -> Vec<usize> {
    let mut seen = vec![false; edges.len()];
    let mut order = Vec::new();
    let mut stack = vec![(root, edges[root].iter())];
    seen[root] = true;
    while let Some((node, rest)) = stack.last_mut() {
        match rest.find(|&&next| !seen[next]) {
            Some(&next) => {
                seen[next] = true;
                stack.push((next, edges[next].iter()));
            }
            None => {
                order.push(*node);
                stack.pop();
            }
        }
    }
    order
}

impl Graph {
    pub fn new(ops: &[Op], range: Range<Pc>) -> Graph {
        let mut graph = Graph {
            start: range.start,
            block_of: Vec::new(),
            blocks: Vec::new(),
            meetings: OnceLock::new(),
        };
        for chunk in ops[range].chunk_by(|a, b| !divides(a, b)) {
            let start = graph.start + graph.block_of.len();
            graph.block_of.extend(chunk.iter().map(|_| graph.blocks.len() as u32));
            graph.blocks.push(Block {
                ops: start..start + chunk.len(),
                successors: Vec::new(),
                returns: matches!(chunk, [.., Op::Return | Op::Exit]),
                rank: 0,
                region: OnceLock::new(),
            });
        }
        let edges: Vec<_> = graph.blocks.iter().map(|block| graph.successors(ops, block)).collect();
        for (rank, block) in postorder(&edges, 0).into_iter().rev().enumerate() {
            graph.blocks[block].rank = rank;
        }
        for (block, successors) in graph.blocks.iter_mut().zip(edges) {
            block.successors = successors;
        }
        graph
    }

    /// Latest first, which ranks the code after a loop behind the loop's body.
    fn successors(&self, ops: &[Op], block: &Block) -> Vec<usize> {
        let next = block.ops.end;
        let mut targets = match &ops[next - 1] {
            Op::Jump(target) => vec![*target],
            Op::Branch(_, _, target) => vec![*target, next],
            Op::Switch(_, targets) => targets.clone(),
            Op::Return | Op::Exit | Op::Trap => Vec::new(),
            _ => vec![next],
        };
        targets.sort_unstable_by(|a, b| b.cmp(a));
        targets.into_iter().map(|pc| self.block_at(pc)).collect()
    }

    fn block_at(&self, pc: Pc) -> usize {
        self.block_of[pc - self.start] as usize
    }

    /// A block ranks behind those that lead to it, loops apart. Running the lanes with the lowest
    /// rank first makes a divergent warp come together again.
    pub fn rank(&self, pc: Pc) -> usize {
        self.blocks[self.block_at(pc)].rank
    }

    /// The blocks that can follow one without passing another.
    fn after(&self, block: usize, limit: Option<usize>) -> Vec<usize> {
        let mut seen = vec![false; self.blocks.len()];
        let (mut pending, mut found) = (self.blocks[block].successors.clone(), Vec::new());
        while let Some(block) = pending.pop() {
            if Some(block) != limit && !std::mem::replace(&mut seen[block], true) {
                found.push(block);
                pending.extend(&self.blocks[block].successors);
            }
        }
        found
    }

    /// Whether a thread can go from the block of one place on to that of the other.
    pub fn leads(&self, from: Pc, to: Pc) -> bool {
        self.after(self.block_at(from), None).contains(&self.block_at(to))
    }

    /// The region of the branch at `pc`, built on first use from its end and its operations.
    pub fn region(&self, pc: Pc, build: impl FnOnce(Option<Pc>, Vec<Pc>) -> Region) -> &Region {
        let branch = self.block_at(pc);
        self.blocks[branch].region.get_or_init(|| {
            let meeting = self.meetings.get_or_init(|| self.post_dominators())[branch];
            let blocks = self.after(branch, meeting).into_iter();
            let inside = blocks.flat_map(|block| self.blocks[block].ops.clone()).collect();
            Box::new(build(meeting.map(|block| self.blocks[block].ops.start), inside))
        })
    }

    /// Cooper, Harvey and Kennedy's algorithm on the reversed graph. Paths that trap never reach
    /// the exit, so an assertion does not keep the other paths apart.
    fn post_dominators(&self) -> Vec<Option<usize>> {
        let exit = self.blocks.len();
        let onward = |block: usize| {
            let block = &self.blocks[block];
            block.successors.iter().copied().chain(block.returns.then_some(exit))
        };
        let mut reversed = vec![Vec::new(); exit + 1];
        (0..exit).for_each(|block| onward(block).for_each(|next| reversed[next].push(block)));
        let order = postorder(&reversed, exit);
        let mut number = vec![0; exit + 1];
        order.iter().enumerate().for_each(|(n, &block)| number[block] = n);

        let mut parent = vec![None; exit + 1];
        parent[exit] = Some(exit);
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in order.iter().rev().skip(1) {
                let common = |mut a: usize, mut b: usize| {
                    while a != b {
                        let lower = if number[a] < number[b] { &mut a } else { &mut b };
                        *lower = parent[*lower].unwrap_or(exit);
                    }
                    a
                };
                let found = onward(block).filter(|&next| parent[next].is_some()).reduce(common);
                changed |= std::mem::replace(&mut parent[block], found) != found;
            }
        }
        parent.into_iter().map(|p| p.filter(|&block| block != exit)).collect()
    }
}
