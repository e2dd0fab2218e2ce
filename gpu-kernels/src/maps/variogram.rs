//! Sorting pairs of samples into bins by their distance (Matheron 1962).
//!
//! The samples go in tiles: the nodes on one level of their tree. A tile meets only the tiles whose
//! boxes lie within the cutoff, so a short cutoff costs little however many samples there are.
//! Each thread keeps bins of its own. Atomics would be slower, and would add in no fixed order.

use core::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::geometry::{Metric, Position, Sample, gap};
use crate::elementary::ROUNDER;
use crate::simt::math::Real;
use crate::simt::shared::Shared;
use crate::simt::{kernel, thread};
use crate::space::tree::{Node, Tree, samples_under};

/// The most samples in a tile, and the threads in a block.
pub const TILE: usize = 128;
/// The bins that one block fills: as many as fit in shared memory.
pub const WINDOW: usize = 16;

/// The sums over the pairs in one bin.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Bin {
    /// How many there are.
    pub pairs: u64,
    /// The sum of their distances.
    pub distances: f64,
    /// The sum of the squared differences of their values.
    pub squares: f64,
}

impl Bin {
    /// Takes in the pairs of another.
    #[inline(always)]
    pub fn add(&mut self, other: Self) {
        self.pairs += other.pairs;
        self.distances += other.distances;
        self.squares += other.squares;
    }
}

/// Which pairs count, and the bins that they fall into.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Binning {
    /// How distance is measured.
    pub metric: Metric,
    /// How many bins there are.
    pub lags: u32,
    /// The far edge of the last bin.
    pub cutoff: f64,
    /// A unit vector on the plane.
    pub direction: [f64; 2],
    /// The least squared cosine between that and a pair that counts, or 0 for all pairs.
    pub least_alignment: f64,
}

impl Binning {
    /// The bin and the distance of the pair between `from` and each `to(lane)`. A pair that does not
    /// count gets a bin past the last.
    #[inline(always)]
    pub fn classify<const N: usize>(
        &self,
        from: Position,
        to: impl Fn(usize) -> Position,
    ) -> ([u32; N], [f64; N]) {
        let mut gaps = [0.0; N];
        for (lane, slot) in gaps.iter_mut().enumerate() {
            *slot = gap(from, to(lane));
        }
        if self.least_alignment > 0.0 {
            let [east, north] = self.direction;
            for (lane, gap) in gaps.iter_mut().enumerate() {
                let along = (to(lane)[0] - from[0]) * east + (to(lane)[1] - from[1]) * north;
                *gap = if along * along >= self.least_alignment * *gap { *gap } else { 0.0 };
            }
        }
        let (mut bins, mut distances) = ([0; N], self.metric.squared_distances(gaps));
        let (lags, per_cutoff) = (f64::from(self.lags), 1.0 / self.cutoff);
        for (bin, distance) in bins.iter_mut().zip(&mut distances) {
            *distance = distance.root();
            // A bin's width is rounded. These products are not, when a lattice puts pairs on an edge.
            let stretched = *distance * lags;
            let nearest_edge = (stretched * per_cutoff).lesser(lags) + ROUNDER;
            let is_below = stretched <= (nearest_edge - ROUNDER) * self.cutoff;
            *bin = (nearest_edge.to_bits() as u32).wrapping_sub(is_below.into());
        }
        (bins, distances)
    }

    /// Calls `visit` with the samples of `tile` itself and of each later tile, in order, leaving out
    /// those that can make no pair with it in these bins.
    #[inline(always)]
    pub fn for_each_partner(
        &self,
        tree: Tree,
        tile: usize,
        bins: Range<usize>,
        mut visit: impl FnMut(Range<usize>),
    ) {
        const SLACK: f64 = 1e-9;
        let (count, first_tile) = (tree.samples.len(), tile_count(tree.samples.len()));
        let (own_box, own) = (tree.nodes[first_tile + tile], samples_in(tile, count));
        let width = self.cutoff / f64::from(self.lags);
        let (low, high) = (bins.start as f64 * width, bins.end as f64 * width);
        let mut node = 1;
        loop {
            let samples = samples_under(node, count);
            let [near, far] = self.metric.squared_distances(own_box.gaps_to(&tree.nodes[node]));
            let overlaps = near <= high * high * (1.0 + SLACK) && far >= low * low * (1.0 - SLACK);
            if overlaps && samples.end > own.start {
                if node < first_tile {
                    node *= 2;
                    continue;
                }
                visit(samples);
            }
            // Up while this is a second child, then across.
            node = (node + 1) >> node.trailing_ones();
            if node == 1 {
                return;
            }
        }
    }
}

/// How many tiles these samples make.
#[inline(always)]
pub fn tile_count(samples: usize) -> usize {
    samples.div_ceil(TILE).next_power_of_two()
}

/// The samples of a tile, out of `samples` in all.
#[inline(always)]
pub fn samples_in(tile: usize, samples: usize) -> Range<usize> {
    samples_under(tile_count(samples) + tile, samples)
}

/// For each bin and thread, its distances and squares.
const SUMS: Shared<[f64; 2]> = Shared::first(WINDOW * TILE);
const COUNTS: Shared<u32> = SUMS.then(WINDOW * TILE);

kernel!(
    /// Block `b` takes tile `first_tile + b / windows` and window `b % windows` of the bins, where
    /// `windows` is enough for all bins. It writes that window's sums over the pairs between the tile's
    /// samples and all later ones.
    ///
    /// Cost: about 30 `f64` instructions a pair on the plane, and two updates in shared memory.
    ///
    /// # Safety
    /// `samples` holds `count` items and `nodes` their tree. Each block's tile exists, and `bins` has
    /// [`WINDOW`] items for each block.
    #[launch(module = "variogram", threads = TILE, shared_bytes = COUNTS.end())]
    pub unsafe fn bin_pairs(
        binning: Binning,
        samples: *const Sample,
        nodes: *const Node,
        count: usize,
        first_tile: usize,
        bins: *mut Bin,
    ) {
        /// Pairs in flight, since few warps fit beside this much shared memory.
        const STEP: usize = 4;
        let (me, lags) = (thread::thread_idx(), binning.lags as usize);
        let windows = lags.div_ceil(WINDOW);
        let tile = first_tile + thread::block_idx() / windows;
        let first_bin = thread::block_idx() % windows * WINDOW;
        let window = first_bin..lags.min(first_bin + WINDOW);
        let own = samples_in(tile, count);
        // A spare thread takes the very last sample, which no other follows.
        let index = if own.start + me < own.end { own.start + me } else { count - 1 };

        // SAFETY: the kernel's condition. Until the barrier a thread uses only its own bins.
        unsafe {
            for bin in 0..WINDOW {
                SUMS.set(bin * TILE + me, [0.0; 2]);
                COUNTS.set(bin * TILE + me, 0);
            }
            let (tree, mine) = (Tree::from_raw(samples, nodes, count), *samples.add(index));
            let bins_in_window = window.len() as u32;
            binning.for_each_partner(
                tree,
                tile,
                window,
                #[inline(always)]
                |partners| {
                    for first in partners.clone().step_by(STEP) {
                        let other = |lane: usize| *samples.add((first + lane).min(count - 1));
                        let (found, distances) =
                            binning.classify::<STEP>(mine.position, |lane| other(lane).position);
                        for lane in 0..STEP {
                            let bin = found[lane].wrapping_sub(first_bin as u32);
                            let is_new = (index + 1..partners.end).contains(&(first + lane));
                            if is_new && bin < bins_in_window {
                                let slot = bin as usize * TILE + me;
                                let (change, old) =
                                    (other(lane).value - mine.value, SUMS.get(slot));
                                SUMS.set(
                                    slot,
                                    [old[0] + distances[lane], change.fma(change, old[1])],
                                );
                                COUNTS.set(slot, COUNTS.get(slot) + 1);
                            }
                        }
                    }
                },
            );

            thread::sync_threads();
            if me < WINDOW {
                let mut whole = Bin::zeroed();
                for slot in me * TILE..(me + 1) * TILE {
                    let [distances, squares] = SUMS.get(slot);
                    whole.add(Bin { pairs: COUNTS.get(slot).into(), distances, squares });
                }
                bins.add(thread::block_idx() * WINDOW + me).write(whole);
            }
        }
    }
);
