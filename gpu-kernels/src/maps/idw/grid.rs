//! The kernel for grids over all samples, under the laws that are [light](Law::is_light).
//!
//! A block takes a square tile of cells, and goes through the samples a chunk at a time. For each
//! chunk, every thread first puts into shared memory the gaps from the samples to one of the tile's
//! columns or rows. Then each thread sums 4×4 cells in registers, much as in a matrix product.
//!
//! Cost: for two samples a thread makes 10 shared loads and, on the plane, 192 `f64` instructions.
//! So the arithmetic units set the limit. The gaps to the lines are always worked out in `f64`,
//! which keeps `f32` accurate for samples that lie close together and far from the origin.

use bytemuck::{Pod, Zeroable};

use super::quick::{CHUNK, Law, Sums, Term};
use super::{Rule, careful};
use crate::maps::geometry::{Line, Sample, Surface};
use crate::maps::targets::{Band, Target};
use crate::simt::math::{Real, set_bits};
use crate::simt::shared::Shared;
use crate::simt::warp::WARP_SIZE;
use crate::simt::{kernel, thread, unroll};
use crate::space::tree::{Node, Tree};
use crate::summary::Summary;

/// Threads along a side of the tile. Small blocks fit six to a multiprocessor, so that some always
/// have sums to do while others wait at a barrier.
const SIDE_THREADS: usize = 8;
/// A thread's cells along a side, [`SIDE_THREADS`] apart so that a warp's stores are adjacent.
const SIDE_CELLS: usize = 4;
const CELLS: usize = SIDE_CELLS * SIDE_CELLS;
/// Cells along a side of the tile.
pub const TILE: usize = SIDE_THREADS * SIDE_CELLS;
/// One for each of the tile's lines: its columns, then its rows.
const THREADS: usize = 2 * TILE;
const _: () = assert!(THREADS == SIDE_THREADS * SIDE_THREADS);
/// The pairs of samples in a chunk.
pub const PAIRS: usize = CHUNK / 2;

/// Two samples, in the form that suits a grid.
#[repr(C, align(16))]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Pair {
    /// The columns through them, and the rows.
    lines: [[Line; 2]; 2],
    /// What a gap to each of those lines is multiplied by: the sample's ring for a column, else 1.
    stretches: [[f64; 2]; 2],
    terms: [Term<f64>; 2],
}

impl Pair {
    /// From one or two samples' places and scaled values.
    pub fn new(surface: Surface, first: ([f64; 2], f64), second: Option<([f64; 2], f64)>) -> Self {
        let both = [first, second.unwrap_or(first)];
        let lines = [0, 1].map(|axis| both.map(|(place, _)| surface.line(place[axis])));
        Self {
            lines,
            stretches: [lines[1].map(|row| surface.ring(row)), [1.0; 2]],
            terms: [Term::new(first.1, true), Term::new(both[1].1, second.is_some())],
        }
    }

    /// The two samples' shares of their gaps to the cells on a column (axis 0) or a row (axis 1).
    #[inline(always)]
    pub fn gaps_to<R: Real>(&self, axis: usize, line: Line) -> [R; 2] {
        let ([a, b], stretches) = (self.lines[axis], self.stretches[axis]);
        [R::of(stretches[0] * line.gap(a)), R::of(stretches[1] * line.gap(b))]
    }

    /// What the two samples add to the sums.
    #[inline(always)]
    pub fn terms<R: Real>(&self) -> [Term<R>; 2] {
        [self.terms[0].narrow(), self.terms[1].narrow()]
    }
}

/// A pair's gaps to the cell where a column meets a row of this ring.
#[inline(always)]
pub fn cell_gaps<R: Real>(law: Law, column: [R; 2], row: [R; 2], ring: R) -> [R; 2] {
    match law {
        // The ring is 1, and many CPUs have units for adding that would otherwise stand idle.
        Law::PlaneSquare => [column[0] + row[0], column[1] + row[1]],
        _ => [ring.fma(column[0], row[0]), ring.fma(column[1], row[1])],
    }
}

const SCRATCH: Shared<Summary> = Shared::first(THREADS / WARP_SIZE);
const RINGS: Shared<f64> = SCRATCH.then(TILE);

/// One chunk of samples in shared memory.
struct Chunk<R: Real> {
    terms: Shared<[Term<R>; 2]>,
    /// For each pair, its gaps to each line.
    gaps: Shared<[R; 2]>,
}

impl<R: Real> Chunk<R> {
    const SHARED: Self = {
        let terms = RINGS.then(PAIRS);
        Self { terms, gaps: terms.then(PAIRS * THREADS) }
    };

    /// Fills in this thread's part: the gaps to its own line, and perhaps one pair's terms.
    ///
    /// # Safety
    /// Barriers keep this apart from the reads of the chunks before and after.
    #[inline(always)]
    unsafe fn fill(&self, pairs: &[Pair], own_line: Line) {
        let me = thread::thread_idx();
        let axis = usize::from(me >= TILE);
        // SAFETY: each item has one writer.
        unsafe {
            if let Some(pair) = pairs.get(me) {
                self.terms.set(me, pair.terms());
            }
            for (index, pair) in pairs.iter().enumerate() {
                self.gaps.set(index * THREADS + me, pair.gaps_to(axis, own_line));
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
                let gaps = |line| self.gaps.get(pair * THREADS + line);
                let columns = [0, 1, 2, 3].map(|across| gaps(own_column(across)));
                unroll!(down in [0, 1, 2, 3] {
                    let row = gaps(TILE + own_row(down));
                    unroll!(across in [0, 1, 2, 3] {
                        let gaps = cell_gaps(law, columns[across], row, rings[down]);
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

/// The quick means of this thread's cells. `own_line` is its column or row of the tile.
///
/// # Safety
/// Every thread of the block makes this same call.
#[inline(always)]
unsafe fn quick_means<R: Real>(
    law: Law,
    rule: &Rule,
    pairs: &[Pair],
    own_line: Line,
) -> [f64; CELLS] {
    let mut sums = Sums::<R, CELLS>::empty();
    // SAFETY: each ring has one writer, and a barrier follows each filling and each reading.
    unsafe {
        if let Some(row) = thread::thread_idx().checked_sub(TILE) {
            RINGS.set(row, rule.surface.ring(own_line));
        }
        for chunk in pairs.chunks(PAIRS) {
            Chunk::<R>::SHARED.fill(chunk, own_line);
            thread::sync_threads();
            Chunk::<R>::SHARED.add_to(&mut sums, chunk.len(), law, rule);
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
    /// The law is light, and the launch has [`blocks`] blocks. `pairs` and `samples` hold the same
    /// `count` samples, and `nodes` their tree. `values` has room for the band and `parts` for each
    /// block, and nothing else uses these two meanwhile.
    #[launch(module = "idw", threads = THREADS, shared_bytes = Chunk::<f64>::SHARED.gaps.end())]
    pub unsafe fn idw_grid(
        rule: Rule,
        pairs: *const Pair,
        samples: *const Sample,
        nodes: *const Node,
        count: usize,
        band: Band,
        values: *mut f64,
        parts: *mut Summary,
    ) {
        let (width, rows) = (band.width as usize, band.rows as usize);
        let (tile, tiles_across) = (thread::block_idx() as u32, band.width.div_ceil(TILE as u32));
        let left = (tile % tiles_across) as usize * TILE;
        let top = (tile / tiles_across) as usize * TILE;
        let place = |cell| (left + own_column(cell % SIDE_CELLS), top + own_row(cell / SIDE_CELLS));
        let me = thread::thread_idx();
        let line =
            rule.surface.line(if me < TILE { band.x(left + me) } else { band.y(top + me - TILE) });

        // SAFETY: the kernel's condition; a thread writes only its own cells, and none returns early.
        unsafe {
            let pairs = core::slice::from_raw_parts(pairs, count.div_ceil(2));
            // Each arm is compiled with its law as a constant.
            let means = match (rule.single, rule.law == Law::PlaneSquare) {
                (true, true) => quick_means::<f32>(Law::PlaneSquare, &rule, pairs, line),
                (true, false) => quick_means::<f32>(Law::RegionSquare, &rule, pairs, line),
                (false, true) => quick_means::<f64>(Law::PlaneSquare, &rule, pairs, line),
                (false, false) => quick_means::<f64>(Law::RegionSquare, &rule, pairs, line),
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
            for cell in set_bits(failed_cells) {
                let (column, row) = place(cell as usize);
                let target = Target::at(rule.surface, [band.x(column), band.y(row)]);
                let tree = Tree::from_raw(samples, nodes, count);
                store((column, row), careful::mean_within(&rule, tree, target));
            }
            summary.store_for_block(SCRATCH, parts);
        }
    }
);
