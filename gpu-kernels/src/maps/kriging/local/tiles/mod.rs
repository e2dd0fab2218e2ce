//! The cells of a fine grid, in tiles of 4×4 that have most of their neighbours in common.
//!
//! A thread lists a tile's [`candidates`], and a warp makes each cell's [`choice`] among them. Another
//! factors the neighbours that all the cells share, and has a lane finish each cell. If the cells differ
//! too much, it takes half of them at a time. What suits no tile is *left over*, for the kernels that
//! take any target.
//!
//! Cost: for 32 neighbours, about 250 `f64` instructions of the whole warp for each cell. Warps are at
//! different points of the code, so its loops are kept short enough for the instruction cache.

pub mod candidates;
mod cell;
pub mod choice;
mod stack;

use self::candidates::{Candidates, MOST_CANDIDATES};
use self::cell::MOST_OWN;
use self::stack::{FIRST_TERM, SHARED_BYTES, Stack};
use crate::maps::geometry::Sample;
use crate::maps::kriging::{Rule, Terms};
use crate::maps::targets::Band;
use crate::simt::warp::{self, WARP_SIZE, lane_id};
use crate::simt::{kernel, thread, unroll};

/// The most that cells which are solved together may have between them.
pub const MOST_NEIGHBORS: usize = 44;
const SIDE: u32 = 4;
/// The cells of a tile.
pub const CELLS: usize = (SIDE * SIDE) as usize;

/// The tiles over a band, row by row. They are those of the whole grid, and a tile is worked out whole
/// even where it overhangs. So no value depends on where the grid is cut.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Tiles(pub Band);

impl Tiles {
    /// How many there are.
    pub fn count(&self) -> usize {
        let Band { width, first_row, rows, .. } = self.0;
        width.div_ceil(SIDE) as usize * (first_row % SIDE + rows).div_ceil(SIDE) as usize
    }

    /// A cell's column and row in the grid. Cells go in Z order, so that any run of them is compact.
    #[inline(always)]
    fn locate(&self, tile: usize, cell: usize) -> [u32; 2] {
        let (across, tile, cell) = (self.0.width.div_ceil(SIDE), tile as u32, cell as u32);
        let (left, top) = (tile % across * SIDE, (tile / across + self.0.first_row / SIDE) * SIDE);
        [left + (cell & 1 | cell >> 1 & 2), top + (cell >> 1 & 1 | cell >> 2 & 2)]
    }

    #[inline(always)]
    fn place(&self, tile: usize, cell: usize) -> [f64; 2] {
        let [column, row] = self.locate(tile, cell);
        [self.0.x(column as usize), Band { first_row: row, ..self.0 }.y(0)]
    }

    /// A cell's number in the band, if it lies there.
    #[inline(always)]
    fn number(&self, tile: usize, cell: usize) -> Option<usize> {
        let (Band { width, first_row, rows, .. }, [column, row]) =
            (self.0, self.locate(tile, cell));
        let row = row.wrapping_sub(first_row);
        (column < width && row < rows).then(|| (row * width + column) as usize)
    }
}

/// Some cells that are solved together. All masks but the first have a bit for each candidate.
#[derive(Clone, Copy)]
struct Group {
    cells: u32,
    core: u64,
    fringe: u64,
    /// The most neighbours that one of them has in the fringe.
    most_own: u32,
}

impl Group {
    /// The first cells of some that fit a stack together, given the neighbours of this lane's cell.
    /// They have `least_core` in common, which is 0 or 1.
    ///
    /// # Safety
    /// Every lane of the warp makes this same call, and each of the cells fits by itself.
    #[inline(always)]
    unsafe fn first_among(mut cells: u32, neighbors: u64, least_core: u32) -> Self {
        let mut run = CELLS as u32;
        loop {
            let is_in = cells >> (lane_id() % CELLS) & 1 == 1;
            let (mut all, mut any) = if is_in { (neighbors, neighbors) } else { (u64::MAX, 0) };
            let mut most = any.count_ones();
            unroll!(step in [1, 2, 4, 8] {
                // SAFETY: the caller's condition.
                unsafe {
                    all &= warp::shuffle(all, lane_id() ^ step);
                    any |= warp::shuffle(any, lane_id() ^ step);
                    most = most.max(warp::shuffle(most, lane_id() ^ step));
                }
            });
            let most_own = most - all.count_ones();
            let fits = most_own <= MOST_OWN as u32 && any.count_ones() <= MOST_NEIGHBORS as u32;
            if fits && all.count_ones() >= least_core {
                return Self { cells, core: all, fringe: any & !all, most_own };
            }
            run /= 2;
            cells &= ((1 << run) - 1) << (cells.trailing_zeros() & !(run - 1));
        }
    }

    #[inline(always)]
    fn stack(&self) -> Stack {
        let fringe = FIRST_TERM - self.fringe.count_ones();
        Stack { core: fringe - self.core.count_ones(), fringe }
    }

    /// The row of a candidate that is in the core or the fringe.
    #[inline(always)]
    fn row_of(&self, candidate: u32) -> u32 {
        let (first, mask) = match self.core >> candidate & 1 {
            1 => (self.stack().core, self.core),
            _ => (self.stack().fringe, self.fringe),
        };
        first + (mask & ((1 << candidate) - 1)).count_ones()
    }

    /// Those of some neighbours in the fringe, and then that of the first term.
    #[inline(always)]
    fn own_rows(&self, neighbors: u64) -> [u32; MOST_OWN] {
        let (mut own, mut rows) = (neighbors & self.fringe, [0; MOST_OWN]);
        for row in &mut rows {
            let earlier = own.wrapping_sub(1) & !own;
            *row = self.stack().fringe + (self.fringe & earlier).count_ones();
            own &= own.wrapping_sub(1);
        }
        rows
    }
}

/// What the tiles of a launch read and write. Its method is sound under the conditions of the kernels.
#[derive(Clone, Copy)]
struct Launch<'a> {
    rule: &'a Rule,
    samples: *const Sample,
    terms: *const Terms,
    tiles: Tiles,
    predictions: *mut f64,
    variances: *mut f64,
}

impl Launch<'_> {
    /// # Safety
    /// Every lane of a block of one warp makes this same call, with a stack that was cleared once.
    #[inline(always)]
    unsafe fn solve<const TERMS: usize>(&self, tile: usize, found: *const Candidates) {
        let (Self { rule, samples, terms, tiles, .. }, cell) = (*self, lane_id() % CELLS);
        // SAFETY: all lanes see the same groups, a barrier follows the use of each stack, and each cell
        // has one writer.
        unsafe {
            let (chosen, place) = ((*found).chosen[cell], tiles.place(tile, cell));
            let sample =
                |candidate: u32| (*found).samples[candidate as usize % MOST_CANDIDATES] as usize;
            let mut waiting = warp::ballot(chosen != 0 && lane_id() < CELLS);
            while waiting != 0 {
                let group = Group::first_among(waiting, chosen, u32::from(TERMS > 2));
                let (stack, used) = (group.stack(), group.core | group.fringe);
                // About an origin that is no neighbour, a cell's drift terms could be nearly the same.
                let origin = if TERMS > 2 {
                    *terms.add(sample(group.core.trailing_zeros()))
                } else {
                    [0.0; 4]
                };
                let mut candidate = lane_id() as u32;
                while candidate < u64::BITS - used.leading_zeros() {
                    if used >> candidate & 1 == 1 {
                        let [value, one, x, y] = *terms.add(sample(candidate));
                        let position = (*samples.add(sample(candidate))).position;
                        let terms = [value, one, x - origin[2], y - origin[3]];
                        stack.enter_sample(group.row_of(candidate), position, terms);
                    }
                    candidate += WARP_SIZE as u32;
                }
                stack.fill(rule, rule.surface.position(place));
                stack.eliminate_core();
                if let Some(number) =
                    tiles.number(tile, cell).filter(|_| group.cells >> lane_id() & 1 == 1)
                {
                    let [one, x, y] =
                        if TERMS > 2 { rule.drift.at(place) } else { [1.0, 0.0, 0.0] };
                    let (own, terms) = (
                        (group.own_rows(chosen), group.most_own),
                        [one, x - origin[2], y - origin[3]],
                    );
                    let [prediction, variance] =
                        cell::estimate::<TERMS>(rule, stack, cell as u32, own, terms);
                    *self.predictions.add(number) = rule.mean + prediction;
                    if !self.variances.is_null() {
                        *self.variances.add(number) = variance;
                    }
                }
                thread::sync_threads();
                waiting &= !group.cells;
            }
        }
    }
}

macro_rules! solving_kernel {
    ($(#[doc = $doc:literal])* $name:ident, $terms:literal) => {
        kernel!(
            $(#[doc = $doc])*
            ///
            /// Blocks stride over the `count` tiles from `first` on, so any number will do.
            ///
            /// # Safety
            /// `found` is as `choose_neighbors` left it, for these tiles, `samples` and `terms`.
            /// `predictions` has room for the band, and `variances` too unless it is null.
            #[launch(module = "kriging", threads = WARP_SIZE, shared_bytes = SHARED_BYTES)]
            pub unsafe fn $name(
                rule: Rule,
                samples: *const Sample,
                terms: *const Terms,
                tiles: Tiles,
                first: usize,
                count: usize,
                found: *const Candidates,
                predictions: *mut f64,
                variances: *mut f64,
            ) {
                let launch = Launch { rule: &rule, samples, terms, tiles, predictions, variances };
                // SAFETY: the kernel's condition.
                unsafe {
                    stack::clear();
                    let mut index = thread::block_idx();
                    while index < count {
                        let next = found.wrapping_add(index + thread::grid_dim()).cast::<[u8; 16]>();
                        thread::prefetch(next.wrapping_add(lane_id()));
                        launch.solve::<$terms>(first + index, found.add(index));
                        index += thread::grid_dim();
                    }
                }
            }
        );
    };
}

solving_kernel!(
    /// Estimates the cells whose neighbours are chosen, under a constant drift.
    solve_tiles, 2
);
solving_kernel!(
    /// The same under a linear one, which takes more registers.
    solve_sloping_tiles, 4
);
