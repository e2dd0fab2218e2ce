//! Searching a k-d tree (Bentley 1975) with no stack, so that a GPU thread needs only registers.
//!
//! The tree is complete: node 1 is the root, and node `i` has the children `2i` and `2i + 1`. The
//! samples are stored in leaf order, so a node's share of them follows from its number.

use core::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::{Position, Sample, Target, gap};
use crate::simt::math::Real;

/// A leaf holds at most this many samples, and at least half as many unless it is the root.
const LEAF_SAMPLES: usize = 12;

/// The box round some samples, and the plane that parts them between two children.
#[repr(C, align(16))]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Node {
    /// The box's least corner.
    pub low: Position,
    /// The box's greatest corner.
    pub high: Position,
    /// Where the plane cuts its axis. The first child lies below.
    pub split: f64,
    /// That axis.
    pub axis: u64,
}

impl Node {
    /// Never more than the [`gap`] to a sample inside, since rounding keeps order.
    #[inline(always)]
    fn gap_from(&self, from: Position) -> f64 {
        let clamped = |axis: usize| from[axis].greater(self.low[axis]).lesser(self.high[axis]);
        gap(from, [clamped(0), clamped(1), clamped(2)])
    }

    /// The least and the greatest gap between a place in this box and one in the other.
    #[inline(always)]
    pub fn gaps_to(&self, other: &Self) -> [f64; 2] {
        let (mut near, mut far) = ([0.0; 3], [0.0; 3]);
        for axis in 0..3 {
            let (up, down) = (other.low[axis] - self.high[axis], self.low[axis] - other.high[axis]);
            (near[axis], far[axis]) = (up.greater(down).greater(0.0), up.lesser(down));
        }
        [gap(near, [0.0; 3]), gap(far, [0.0; 3])]
    }

    #[inline(always)]
    fn lies_below(&self, [x, y, z]: Position) -> bool {
        // Indexing by the axis would move the position out of a GPU's registers.
        let below = |axis, coordinate| (self.axis == axis) & (self.split < coordinate);
        below(0, x) | below(1, y) | below(2, z)
    }
}

/// The length of the node array for this many samples. Node 0 is unused.
#[inline(always)]
pub fn node_count(samples: usize) -> usize {
    2 * samples.div_ceil(LEAF_SAMPLES).next_power_of_two()
}

/// The samples under a node, out of `samples` in all.
#[inline(always)]
pub fn samples_under(node: usize, samples: usize) -> Range<usize> {
    let level = node.ilog2();
    let place = node - (1 << level);
    (place * samples) >> level..((place + 1) * samples) >> level
}

/// A tree, borrowed from either device's memory.
#[derive(Clone, Copy)]
pub struct Tree<'a> {
    /// The samples, in leaf order.
    pub samples: &'a [Sample],
    /// The nodes: [`node_count`] of them.
    pub nodes: &'a [Node],
}

impl Tree<'_> {
    /// A tree in device memory.
    ///
    /// # Safety
    /// `samples` holds `count` items and `nodes` the tree over them, unchanged while it is in use.
    #[inline(always)]
    pub unsafe fn from_raw(samples: *const Sample, nodes: *const Node, count: usize) -> Self {
        use core::slice::from_raw_parts;
        // SAFETY: the caller's condition.
        unsafe {
            Self {
                samples: from_raw_parts(samples, count),
                nodes: from_raw_parts(nodes, node_count(count)),
            }
        }
    }

    /// The value of the sample that the target lies on, if there is one.
    #[inline(always)]
    pub fn value_at(&self, target: Target) -> Option<f64> {
        let mut value = None;
        self.search(
            target,
            0.0,
            #[inline(always)]
            |index, _| {
                value = Some(self.samples[index].value);
                0.0
            },
        );
        value
    }

    /// Calls `visit(index, gap)` for each sample whose gap from the target is at most `reach`,
    /// nearer boxes first. `visit` returns the reach from then on, which may only shrink.
    #[inline(always)]
    pub fn search(&self, target: Target, mut reach: f64, mut visit: impl FnMut(usize, f64) -> f64) {
        let mut walk = Walk { node: 1, pending: 0 };
        // With a loop for each, a warp's threads all walk and then all read their leaves.
        while let Some(leaf) = walk.next_leaf(self.nodes, target.position, reach) {
            for sample in samples_under(leaf, self.samples.len()) {
                let gap = gap(target.position, self.samples[sample].position);
                if gap <= reach && sample as u32 != target.left_out {
                    reach = visit(sample, gap);
                }
            }
        }
    }
}

/// How far a search has come.
struct Walk {
    /// The next to look at, or 0 at the end.
    node: u32,
    /// Bit k is set while the sibling of the ancestor k levels up is still to be searched.
    pending: u32,
}

impl Walk {
    #[inline(always)]
    fn next_leaf(&mut self, nodes: &[Node], from: Position, reach: f64) -> Option<usize> {
        while self.node != 0 {
            let index = self.node as usize;
            let is_in_reach = nodes[index].gap_from(from) <= reach;
            if is_in_reach && index < nodes.len() / 2 {
                self.node = 2 * self.node + u32::from(nodes[index].lies_below(from));
                self.pending = 2 * self.pending + 1;
                continue;
            }
            let levels = self.pending.trailing_zeros() % u32::BITS;
            self.node = if self.pending == 0 { 0 } else { (self.node >> levels) ^ 1 };
            self.pending = (self.pending >> levels) ^ 1;
            if is_in_reach {
                return Some(index);
            }
        }
        None
    }
}
