//! Which of a tile's candidates are each cell's neighbours.
//!
//! A lane has two candidates. The warp halves the range of a bound on the gap, until as many lie below
//! it as a cell should have. A cell that lies on a sample, or whose last neighbour is nearly tied, is left over.

use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use super::candidates::{Candidates, MOST_CANDIDATES, key};
use super::{CELLS, MOST_NEIGHBORS, Tiles};
use crate::maps::geometry::{Position, Sample, gap};
use crate::maps::kriging::Rule;
use crate::simt::warp::{self, WARP_SIZE, lane_id};
use crate::simt::{kernel, thread};

/// The tiles of a block of [`choose_neighbors`]: one for each warp.
pub const TILES_A_BLOCK: usize = 4;

/// A bit for each candidate that is a neighbour of this lane's cell, which lies `at` this position.
///
/// # Safety
/// Every lane of the warp makes this same call, and the candidates are listed and among the samples.
#[inline(always)]
unsafe fn choose(
    found: *const Candidates,
    samples: *const Sample,
    at: Position,
    (neighbors, reach): (u32, f64),
) -> u64 {
    // SAFETY: the caller's condition, and every branch round a vote depends on votes alone.
    unsafe {
        let (count, [least, greatest]) = ((*found).count as usize, (*found).bracket);
        let position = |slot: usize| match slot < count {
            true => (*samples.add((*found).samples[slot] as usize)).position,
            false => [f64::NAN; 3],
        };
        let (own, mut chosen) = ([position(lane_id()), position(WARP_SIZE + lane_id())], [0; 2]);
        for cell in 0..CELLS {
            let from = warp::shuffle(at, cell);
            let key_within = |gap: f64| if gap <= reach { key(gap) } else { u32::MAX };
            let keys = [key_within(gap(from, own[0])), key_within(gap(from, own[1]))];
            let below = |bound: u32| [warp::ballot(keys[0] < bound), warp::ballot(keys[1] < bound)];
            let size = |[first, second]: [u32; 2]| first.count_ones() + second.count_ones();
            let (mut low, mut high) = (key(least), key(greatest) + 2);
            let (mut bound, mut nearest) = (high, below(high));
            if size(nearest) > neighbors {
                while size(nearest) != neighbors && high - low > 1 {
                    bound = (low + high) / 2;
                    nearest = below(bound);
                    if size(nearest) > neighbors { high = bound } else { low = bound }
                }
            }
            let is_tied_or_on_sample = |key: u32| (key == bound) | (key == 0);
            let has_no_tie =
                warp::ballot(is_tied_or_on_sample(keys[0]) | is_tied_or_on_sample(keys[1])) == 0;
            let is_clear =
                has_no_tie & ((size(nearest) == neighbors) | (bound > key(greatest) + 1));
            if cell == lane_id() % CELLS
                && is_clear
                && size(nearest) <= neighbors.min(MOST_NEIGHBORS as u32)
            {
                chosen = nearest;
            }
        }
        bytemuck::must_cast(chosen)
    }
}

kernel!(
    /// Chooses up to so many `neighbors` for each cell of `count` tiles from `first` on. It lists the
    /// numbers of the cells that are left over in `left_over`, after their count.
    ///
    /// # Safety
    /// `found` is as `find_candidates` left it, for these tiles and `samples`. `left_over` has room for
    /// the band, and one item more.
    #[launch(module = "kriging", threads = TILES_A_BLOCK * WARP_SIZE, shared_bytes = 0)]
    pub unsafe fn choose_neighbors(
        rule: Rule,
        samples: *const Sample,
        tiles: Tiles,
        first: usize,
        count: usize,
        neighbors: u32,
        found: *mut Candidates,
        left_over: *mut u32,
    ) {
        let (index, cell) = (thread::index_1d() / WARP_SIZE, lane_id() % CELLS);
        if index >= count {
            return;
        }
        let (tile, at) = (first + index, rule.surface.position(tiles.place(first + index, cell)));
        // SAFETY: the kernel's condition. The whole warp has one tile, and each cell one writer.
        unsafe {
            let found = found.add(index);
            let chosen = match (*found).count as usize {
                ..=MOST_CANDIDATES => choose(found, samples, at, (neighbors, rule.reach)),
                _ => 0,
            };
            if lane_id() < CELLS {
                (*found).chosen[cell] = chosen;
            }
            let left = tiles.number(tile, cell).filter(|_| lane_id() < CELLS && chosen == 0);
            let leaving = warp::ballot(left.is_some());
            if leaving != 0 {
                let count = AtomicU32::from_ptr(left_over);
                let start =
                    if lane_id() == 0 { count.fetch_add(leaving.count_ones(), Relaxed) } else { 0 };
                let place =
                    warp::shuffle(start, 0) + (leaving & ((1 << lane_id()) - 1)).count_ones();
                if let Some(number) = left {
                    *left_over.add(1 + place as usize) = number as u32;
                }
            }
        }
    }
);
