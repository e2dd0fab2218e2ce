//! The kernel for grids over all samples, under the laws that are [light](Law::is_light).
//!
//! A block takes a square tile of cells, and goes through the samples a chunk at a time. For each
//! chunk it first fills shared memory with the gap from each sample to each of the tile's columns and
//! rows. Then each thread sums 4×4 cells in registers, much as in a matrix product.
//!
//! Cost: for two samples a thread makes 10 shared loads and, on the plane, 192 `f64` instructions.
//! So the arithmetic units set the limit. The line gaps are always worked out in `f64`, which keeps
//! `f32` accurate for samples that lie close together and far from the origin.

use super::quick::{CHUNK, Law, Sums, Term};
use super::{Rule, careful};
use crate::maps::geometry::{GridSample, Line, Sample};
use crate::maps::targets::{Band, Target};
use crate::maps::tree::{Node, Tree};
use crate::simt::math::Real;
use crate::simt::shared::Shared;
use crate::simt::warp::WARP_SIZE;
use crate::simt::{kernel, thread, unroll};
use crate::summary::Summary;

/// Threads along a side of the tile.
const SIDE_THREADS: usize = 16;
const THREADS: usize = SIDE_THREADS * SIDE_THREADS;
/// A thread's cells along a side, [`SIDE_THREADS`] apart so that a warp's stores are adjacent.
const SIDE_CELLS: usize = 4;
const CELLS: usize = SIDE_CELLS * SIDE_CELLS;
/// Cells along a side of the tile.
pub const TILE: usize = SIDE_THREADS * SIDE_CELLS;
/// The tile's columns, then its rows.
const LINES: usize = 2 * TILE;
const PAIRS: usize = CHUNK / 2;

const SCRATCH: Shared<Summary> = Shared::first(THREADS / WARP_SIZE);
const RINGS: Shared<f64> = SCRATCH.then(TILE);

/// One chunk of samples in shared memory.
struct Chunk<R: Real> {
    terms: Shared<[Term<R>; 2]>,
    /// For each pair of samples, their gaps to each line.
    gaps: Shared<[R; 2]>,
}

impl<R: Real> Chunk<R> {
    const SHARED: Self = {
        let terms = RINGS.then(PAIRS);
        Self { terms, gaps: terms.then(PAIRS * LINES) }
    };

    /// Fills in this thread's part: the gaps to its own line, and perhaps a pair of terms.
    ///
    /// # Safety
    /// Barriers keep this apart from the reads of the chunks before and after.
    #[inline(always)]
    unsafe fn fill(&self, samples: &[GridSample], own_line: Line) {
        let (me, last) = (thread::thread_idx(), samples.len() - 1);
        let is_row = me % LINES >= TILE;
        // SAFETY: each item has one writer, and no index of a sample is above `last`.
        unsafe {
            let sample = |index: usize| samples.get_unchecked(index.min(last));
            let gap = |index| {
                let stretch = if is_row { 1.0 } else { sample(index).ring };
                R::of(stretch * own_line.gap(sample(index).lines[usize::from(is_row)]))
            };
            for pair in (me / LINES..samples.len().div_ceil(2)).step_by(THREADS / LINES) {
                self.gaps.set(pair * LINES + me % LINES, [gap(2 * pair), gap(2 * pair + 1)]);
            }
            if me < PAIRS {
                let term = |index| Term::new(sample(index).value, index <= last);
                self.terms.set(me, [term(2 * me), term(2 * me + 1)]);
            }
        }
    }

    /// Adds the first `pairs` pairs to the sums of this thread's cells.
    ///
    /// # Safety
    /// Barriers keep this apart from the filling of this chunk and the next.
    #[inline(always)]
    unsafe fn add_to(&self, sums: &mut Sums<R, CELLS>, pairs: usize, law: Law, rule: &Rule) {
        // SAFETY: these items were filled before the barrier.
        unsafe {
            let rings = [0, 1, 2, 3].map(|down| R::of(RINGS.get(own_row(down))));
            for pair in 0..pairs {
                let terms = self.terms.get(pair);
                let gaps = |line| self.gaps.get(pair * LINES + line);
                let columns = [0, 1, 2, 3].map(|across| gaps(own_column(across)));
                unroll!(down in [0, 1, 2, 3] {
                    let (row, ring) = (gaps(TILE + own_row(down)), rings[down]);
                    unroll!(across in [0, 1, 2, 3] {
                        let column = columns[across];
                        let gaps = [ring.fma(column[0], row[0]), ring.fma(column[1], row[1])];
                        sums.add(down * SIDE_CELLS + across, law, rule, gaps, terms);
                    });
                });
            }
        }
        sums.settle();
    }
}

#[inline(always)]
fn own_column(across: usize) -> usize {
    thread::thread_idx() % SIDE_THREADS + across * SIDE_THREADS
}

#[inline(always)]
fn own_row(down: usize) -> usize {
    thread::thread_idx() / SIDE_THREADS + down * SIDE_THREADS
}

/// The quick means of this thread's cells, in the tile whose first cell is at `(left, top)`.
///
/// # Safety
/// Every thread of the block makes this same call.
#[inline(always)]
unsafe fn quick_means<R: Real>(
    law: Law,
    rule: &Rule,
    samples: &[GridSample],
    band: &Band,
    (left, top): (usize, usize),
) -> [f64; CELLS] {
    let me = thread::thread_idx();
    let line = me % LINES;
    let coordinate = if line < TILE { band.x(left + line) } else { band.y(top + line - TILE) };
    let own_line = rule.surface.line(coordinate);
    let mut sums = Sums::<R, CELLS>::empty();
    // SAFETY: each ring has one writer, and a barrier follows each filling and each reading.
    unsafe {
        if (TILE..LINES).contains(&me) {
            RINGS.set(me - TILE, rule.surface.ring(own_line));
        }
        for chunk in samples.chunks(CHUNK) {
            Chunk::<R>::SHARED.fill(chunk, own_line);
            thread::sync_threads();
            Chunk::<R>::SHARED.add_to(&mut sums, chunk.len().div_ceil(2), law, rule);
            thread::sync_threads();
        }
    }
    let mut means = [0.0; CELLS];
    unroll!(cell in [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15] {
        means[cell] = sums.mean(cell, rule);
    });
    means
}

/// The blocks that [`idw_grid`] needs for a band.
pub fn blocks(band: &Band) -> usize {
    (band.width as usize).div_ceil(TILE) * (band.rows as usize).div_ceil(TILE)
}

kernel!(
    /// Writes the value of each cell of a band, and the summary of each tile's scaled values.
    ///
    /// # Safety
    /// The law is light, and the launch has [`blocks`] blocks.
    /// `grid_samples` and `samples` hold the same `count` samples,
    /// and `nodes` their tree. `values` has room for the band and `parts` for each block, and
    /// nothing else uses these two meanwhile.
    #[launch(module = "maps", threads = THREADS, shared_bytes = Chunk::<f64>::SHARED.gaps.end())]
    pub unsafe fn idw_grid(
        rule: Rule,
        grid_samples: *const GridSample,
        samples: *const Sample,
        nodes: *const Node,
        count: usize,
        band: Band,
        values: *mut f64,
        parts: *mut Summary,
    ) {
        let (width, rows) = (band.width as usize, band.rows as usize);
        let (tile, tiles_across) = (thread::block_idx() as u32, band.width.div_ceil(TILE as u32));
        let (left, top) =
            ((tile % tiles_across) as usize * TILE, (tile / tiles_across) as usize * TILE);
        let place = |cell| (left + own_column(cell % SIDE_CELLS), top + own_row(cell / SIDE_CELLS));

        // SAFETY: the kernel's condition; a thread writes only its own cells, and none returns early.
        unsafe {
            let grid_samples = core::slice::from_raw_parts(grid_samples, count);
            let (plane, region, corner) = (Law::PlaneSquare, Law::RegionSquare, (left, top));
            let means = match (rule.single, rule.law == plane) {
                (true, true) => quick_means::<f32>(plane, &rule, grid_samples, &band, corner),
                (true, false) => quick_means::<f32>(region, &rule, grid_samples, &band, corner),
                (false, true) => quick_means::<f64>(plane, &rule, grid_samples, &band, corner),
                (false, false) => quick_means::<f64>(region, &rule, grid_samples, &band, corner),
            };

            let mut summary = Summary::EMPTY;
            let mut store = |(column, row): (usize, usize), mean: f64| {
                values.add(row * width + column).write(mean * rule.value_unit);
                summary = summary.with(mean);
            };
            let mut failed_cells = 0_u32;
            unroll!(cell in [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15] {
                if place(cell).0 < width && place(cell).1 < rows {
                    store(place(cell), means[cell]);
                    failed_cells |= u32::from(means[cell].is_nan()) << cell;
                }
            });

            // One loop for the rare failures, so that the long careful code is not repeated 16 times.
            while failed_cells != 0 {
                let (column, row) = place(failed_cells.trailing_zeros() as usize);
                let target = Target::at(rule.surface, [band.x(column), band.y(row)]);
                let tree = Tree::from_raw(samples, nodes, count);
                store((column, row), careful::mean_within(&rule, tree, target));
                failed_cells &= failed_cells - 1;
            }
            summary.store_for_block(SCRATCH, parts);
        }
    }
);
