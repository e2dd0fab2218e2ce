//! The samples that any cell of a tile may have among its neighbours.
//!
//! Let R be the distance from a tile's middle to its Kth neighbour, and h that to its farthest cell.
//! A cell's own Kth neighbour is between R − h and R + h from it, and so within R + 2h of the middle.

use bytemuck::{Pod, Zeroable};

use super::{CELLS, MOST_NEIGHBORS, Tiles};
use crate::maps::geometry::{Sample, gap};
use crate::maps::kriging::Rule;
use crate::maps::targets::Target;
use crate::simt::math::Real;
use crate::simt::{kernel, thread};
use crate::space::tree::{Node, Tree};

/// Threads in a block of [`find_candidates`]: one for each tile.
pub const THREADS: usize = 128;
/// The most that a tile may have: two for each lane of a warp.
pub const MOST_CANDIDATES: usize = 64;

/// What is known of a tile's neighbours.
#[repr(C, align(16))]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Candidates {
    /// The least and the greatest gap that a cell's last neighbour may have.
    pub(super) bracket: [f64; 2],
    /// If it is over the most, they are not listed.
    pub(super) count: u32,
    padding: [u32; 3],
    /// By their places in the tree.
    pub(super) samples: [u32; MOST_CANDIDATES],
    /// Once they are chosen: for each cell, a bit for each of its neighbours, or none if it is left over.
    pub(super) chosen: [u64; CELLS],
}

/// The upper half of a gap's bits. Gaps whose keys differ by 2 or more do not tie.
#[inline(always)]
pub(super) fn key(gap: f64) -> u32 {
    (gap.to_bits() >> 32) as u32
}

/// A little more than the gap to a target's last neighbour, or than `reach` if it has too few within that.
#[inline(always)]
fn last_gap(tree: Tree, target: Target, neighbors: usize, reach: f64) -> f64 {
    let beyond = |key: u32| f64::from_bits(u64::from(key + 1) << 32);
    // They are kept in order, in registers, after as many zeros as make the last one's place fixed.
    let mut nearest = [key(reach.lesser(f64::MAX)); MOST_NEIGHBORS];
    let insert = |nearest: &mut [u32; MOST_NEIGHBORS], mut carried: u32| {
        for slot in nearest {
            (*slot, carried) = (carried.min(*slot), carried.max(*slot));
        }
    };
    (neighbors..MOST_NEIGHBORS).for_each(|_| insert(&mut nearest, 0));
    tree.search(
        target,
        reach,
        #[inline(always)]
        |_, gap| {
            insert(&mut nearest, key(gap));
            beyond(nearest[MOST_NEIGHBORS - 1]).lesser(reach)
        },
    );
    beyond(nearest[MOST_NEIGHBORS - 1])
}

kernel!(
    /// Finds the candidates of `count` tiles from `first` on, for up to `neighbors` of each cell.
    ///
    /// # Safety
    /// `samples` holds `sample_count` items, and `nodes` their tree. `found` has an item for each tile.
    #[launch(module = "kriging", threads = THREADS, shared_bytes = 0)]
    pub unsafe fn find_candidates(
        rule: Rule,
        samples: *const Sample,
        nodes: *const Node,
        sample_count: usize,
        tiles: Tiles,
        first: usize,
        count: usize,
        neighbors: usize,
        found: *mut Candidates,
    ) {
        /// More than a key's rounding, and than the blur of a tie.
        const MARGIN: f64 = 1.0 + 1e-5;
        let me = thread::index_1d();
        if me >= count {
            return;
        }
        let place = |cell| tiles.place(first + me, cell);
        let ([west, north], [east, south]) = (place(0), place(CELLS - 1));
        let middle = Target::at(rule.surface, [0.5 * (west + east), 0.5 * (north + south)]);
        let gaps = (0..CELLS).map(|cell| gap(middle.position, rule.surface.position(place(cell))));
        let spread = gaps.fold(rule.surface.blur() * 1e6, f64::greater).root();
        let squared = |distance: f64| distance * distance * MARGIN;
        let reach = squared(rule.reach.root() + spread);

        // SAFETY: the kernel's condition, and a thread uses only its own items.
        unsafe {
            let (tree, own) = (Tree::from_raw(samples, nodes, sample_count), found.add(me));
            let last = match neighbors {
                ..=MOST_NEIGHBORS => last_gap(tree, middle, neighbors, reach).root(),
                _ => f64::INFINITY,
            };
            let (mut count, reach) = (0, squared(last + 2.0 * spread).lesser(reach));
            tree.search(
                middle,
                reach,
                #[inline(always)]
                |sample, _| {
                    (*own).samples[count % MOST_CANDIDATES] = sample as u32;
                    count += 1;
                    if count > MOST_CANDIDATES { -1.0 } else { reach }
                },
            );
            let least =
                if last < f64::INFINITY { (last / MARGIN - spread).greater(0.0) } else { 0.0 };
            (*own).bracket = [least * least, squared(last + spread).lesser(rule.reach)];
            (*own).count = count as u32;
        }
    }
);
