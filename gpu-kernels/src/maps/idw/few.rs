//! The kernel for grids over a few samples, such as the stations of a city.
//!
//! There each cell's own work (a division, a store, the statistics) weighs as much as its sums, and a
//! tile would be over before it had paid for its start. So a thread keeps its column's gaps in registers
//! and goes down many rows, and a warp stores whole lines of the cache.

use bytemuck::Zeroable;

use super::grid::{Pair, cell_gaps};
use super::quick::{Law, Sums, Term};
use super::{Rule, careful};
use crate::maps::geometry::Sample;
use crate::maps::targets::{Band, Target};
use crate::simt::math::Real;
use crate::simt::shared::Shared;
use crate::simt::warp::WARP_SIZE;
use crate::simt::{kernel, thread, unroll};
use crate::space::tree::{Node, Tree};
use crate::summary::Summary;

/// The most samples that it takes.
pub const FEW: usize = 2 * PAIRS;
const PAIRS: usize = 4;
/// One for each column of a block.
const THREADS: usize = 128;
const ROWS: usize = 64;
/// The rows whose arithmetic overlaps.
const AT_ONCE: usize = 4;

const SCRATCH: Shared<Summary> = Shared::first(THREADS / WARP_SIZE);
const TERMS: Shared<[Term<f64>; 2]> = SCRATCH.then(PAIRS);
const RINGS: Shared<f64> = TERMS.then(ROWS);
/// For each row, its gaps to each pair.
const ROW_GAPS: Shared<[f64; 2]> = RINGS.then(ROWS * PAIRS);

/// The blocks that [`idw_few`] needs for a band.
pub fn blocks(band: &Band) -> usize {
    (band.width as usize).div_ceil(THREADS) * (band.rows as usize).div_ceil(ROWS)
}

/// Writes so many cells of a column, which lie `width` apart, and returns their summary. Its sum is
/// NaN if any of them is.
///
/// # Safety
/// The rows are in shared memory, before a barrier, and the cells are this thread's.
#[inline(always)]
unsafe fn fill_column(
    (law, rule): (Law, &Rule),
    (columns, pairs): (&[[f64; 2]; PAIRS], usize),
    (mut cell, width): (*mut f64, usize),
    rows: u32,
) -> Summary {
    let (mut summary, mut first) = (Summary { count: rows.into(), ..Summary::EMPTY }, 0);
    while first < rows {
        let mut sums = Sums::<f64, AT_ONCE>::empty();
        // SAFETY: the caller's condition.
        unsafe {
            let (rings, gaps) = (
                RINGS.from(first).cast::<[f64; AT_ONCE]>().get(0),
                ROW_GAPS.from(first * PAIRS as u32),
            );
            unroll!(pair in [0, 1, 2, 3] {
                if pair < pairs {
                    let terms = TERMS.get(pair);
                    unroll!(row in [0, 1, 2, 3] {
                        let gaps = cell_gaps(law, columns[pair], gaps.get(row * PAIRS + pair), rings[row]);
                        sums.add(row, law, rule, gaps, terms);
                    });
                }
            });
            unroll!(row in [0, 1, 2, 3] {
                // Rows past the edge repeat the last, so they change no extreme.
                let mean = sums.mean(row, rule);
                (summary.min, summary.max) = (summary.min.lesser(mean), summary.max.greater(mean));
                if first < rows {
                    summary.sum += mean;
                    cell.write(mean * rule.value_unit);
                }
                (cell, first) = (cell.wrapping_add(width), first + 1);
            });
        }
    }
    summary
}

kernel!(
    /// Writes the value of each cell of a band in `f64`, and the summary of each block's scaled values.
    ///
    /// # Safety
    /// As for [`idw_grid`](super::grid::idw_grid), with [`FEW`] samples at most and these [`blocks`].
    #[launch(module = "idw", threads = THREADS, shared_bytes = ROW_GAPS.end())]
    pub unsafe fn idw_few(
        rule: Rule,
        pairs: *const Pair,
        samples: *const Sample,
        nodes: *const Node,
        count: usize,
        band: Band,
        values: *mut f64,
        parts: *mut Summary,
    ) {
        let (me, width, pair_count) =
            (thread::thread_idx(), band.width as usize, count.div_ceil(2));
        let (block, across) = (thread::block_idx() as u32, band.width.div_ceil(THREADS as u32));
        let (column, top) =
            ((block % across) as usize * THREADS + me, (block / across) as usize * ROWS);
        let rows = if column < width { (band.rows - top as u32).min(ROWS as u32) } else { 0 };
        let (across, down) =
            (rule.surface.line(band.x(column)), rule.surface.line(band.y(top + me % ROWS)));
        let mut columns = <[[f64; 2]; PAIRS]>::zeroed();
        // SAFETY: the kernel's condition; each item has one writer, and no thread returns early.
        unsafe {
            unroll!(pair in [0, 1, 2, 3] {
                if pair < pair_count {
                    columns[pair] = (*pairs.add(pair)).gaps_to(0, across);
                    if me < ROWS {
                        ROW_GAPS.set(me * PAIRS + pair, (*pairs.add(pair)).gaps_to(1, down));
                    }
                }
            });
            if me < ROWS {
                RINGS.set(me, rule.surface.ring(down));
            }
            if me < pair_count {
                TERMS.set(me, (*pairs.add(me)).terms());
            }
            thread::sync_threads();
            let (gaps, cells) =
                ((&columns, pair_count), (values.wrapping_add(top * width + column), width));
            // Each arm is compiled with its law as a constant.
            let mut summary = match rule.law {
                Law::PlaneSquare => fill_column((Law::PlaneSquare, &rule), gaps, cells, rows),
                _ => fill_column((Law::RegionSquare, &rule), gaps, cells, rows),
            };
            if summary.sum.is_nan() {
                summary = Summary::EMPTY;
                for row in 0..rows as usize {
                    let cell = cells.0.add(row * width);
                    let mut mean = *cell / rule.value_unit;
                    if mean.is_nan() {
                        let target = Target::at(rule.surface, [band.x(column), band.y(top + row)]);
                        mean = careful::mean_within(
                            &rule,
                            Tree::from_raw(samples, nodes, count),
                            target,
                        );
                        *cell = mean * rule.value_unit;
                    }
                    summary = summary.with(mean);
                }
            }
            summary.store_for_block(SCRATCH, parts);
        }
    }
);
