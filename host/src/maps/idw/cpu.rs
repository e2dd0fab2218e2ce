//! The CPU back end: `rayon` over tiles or runs of targets, and SIMD lanes across adjacent ones.
//!
//! The loops are plain Rust that the compiler vectorises. `dispatch!` compiles them once for each
//! instruction set and picks one at run time, so all that they call is `#[inline(always)]`.

use std::cell::Cell;

use bytemuck::Zeroable;
use fearless_simd::{Level, dispatch};
use ferrowarp_kernels::maps::geometry::Line;
use ferrowarp_kernels::maps::idw::grid::{PAIRS, cell_gaps};
use ferrowarp_kernels::maps::idw::quick::{Law, Sums};
use ferrowarp_kernels::maps::idw::{Rule, careful, listed};
use ferrowarp_kernels::maps::nearest::{Heap, Neighbor};
use ferrowarp_kernels::maps::targets::{Band, Target};
use ferrowarp_kernels::simt::math::Real;
use ferrowarp_kernels::summary::Summary;
use rayon::prelude::*;

use super::model::{Model, Piece};
use crate::Result;
use crate::progress::Meter;

/// Targets that go through the samples together. A chunk's gaps to this many columns fill half of L1.
const LANES: usize = 64;
/// The rows of a tile, which share the gaps to its columns.
const TILE_ROWS: usize = 32;

/// Fills `values`, and returns the summary of them scaled.
pub fn run(model: &Model, piece: &Piece, values: &mut [f64], meter: &Meter) -> Result<Summary> {
    match model.tiled_band(piece) {
        Some(band) => fill_tiles(model, &piece.rule, &band, values, meter)?,
        None => fill_listed(model, piece, values, meter)?,
    }
    // Runs of a fixed length, merged in order, give the same sum for any number of threads.
    let runs = values.par_chunks_mut(1 << 14);
    let summaries: Vec<_> = runs.map(|run| unscale(run, piece.rule.value_unit)).collect();
    Ok(summaries.into_iter().fold(Summary::EMPTY, Summary::merge))
}

/// Returns the summary of the values as they were.
fn unscale(values: &mut [f64], unit: f64) -> Summary {
    let summary = values.iter().copied().fold(Summary::EMPTY, Summary::with);
    values.iter_mut().for_each(|value| *value *= unit);
    summary
}

fn fill_listed(model: &Model, piece: &Piece, values: &mut [f64], meter: &Meter) -> Result<()> {
    let heap = || vec![Neighbor::zeroed(); model.neighbors];
    values.par_chunks_mut(LANES).enumerate().try_for_each_init(heap, |heap, (run, values)| {
        dispatch!(Level::new(), _ => fill_run(model, piece, run * LANES, heap, values));
        meter.advance(values.len())
    })
}

/// The scaled values of up to [`LANES`] targets, from number `first` on.
#[inline(always)]
fn fill_run(model: &Model, piece: &Piece, first: usize, heap: &mut [Neighbor], values: &mut [f64]) {
    let (rule, tree) = (&piece.rule, model.sites.tree());
    let mut targets = [Target { position: [0.0; 3], left_out: 0 }; LANES];
    for (lane, target) in targets.iter_mut().enumerate() {
        let index = first + lane.min(values.len() - 1);
        *target = piece.targets.get(index, rule.surface, tree.samples, |it| piece.points[it]);
    }
    let quick = match (model.uses_all_samples(), rule.single) {
        (true, true) => listed::quick_means::<f32, LANES>(rule, tree.samples, &targets),
        (true, false) => listed::quick_means::<f64, LANES>(rule, tree.samples, &targets),
        (false, _) => [f64::NAN; LANES],
    };
    let capacity = heap.len();
    let heap = Heap { slots: Cell::from_mut(heap).as_slice_of_cells(), stride: 1, capacity };
    for ((value, target), quick) in values.iter_mut().zip(targets).zip(quick) {
        *value = if capacity > 0 {
            careful::mean_of_nearest(rule, tree, &model.sites.ranks, heap, target)
        } else if quick.is_nan() {
            careful::mean_within(rule, tree, target)
        } else {
            quick
        };
    }
}

/// Part of a band: at most [`LANES`] columns of at most [`TILE_ROWS`] rows.
struct Tile<'a> {
    left: usize,
    top: usize,
    rows: Vec<&'a mut [f64]>,
}

fn fill_tiles(
    model: &Model,
    rule: &Rule,
    band: &Band,
    values: &mut [f64],
    meter: &Meter,
) -> Result<()> {
    let width = band.width as usize;
    let strips = values.par_chunks_mut(width * TILE_ROWS).enumerate();
    strips.try_for_each(|(strip, values)| {
        let tile =
            |left| Tile { left, top: strip * TILE_ROWS, rows: Vec::with_capacity(TILE_ROWS) };
        let mut tiles: Vec<Tile> = (0..width).step_by(LANES).map(tile).collect();
        for row in values.chunks_mut(width) {
            tiles
                .iter_mut()
                .zip(row.chunks_mut(LANES))
                .for_each(|(tile, part)| tile.rows.push(part));
        }
        tiles.into_par_iter().try_for_each(|mut tile| {
            // Each arm is compiled with its law as a constant.
            dispatch!(Level::new(), _ => match (rule.single, rule.law == Law::PlaneSquare) {
                (true, true) => tile.fill::<f32>(Law::PlaneSquare, model, rule, band),
                (true, false) => tile.fill::<f32>(Law::RegionSquare, model, rule, band),
                (false, true) => tile.fill::<f64>(Law::PlaneSquare, model, rule, band),
                (false, false) => tile.fill::<f64>(Law::RegionSquare, model, rule, band),
            });
            meter.advance(tile.rows.len() * tile.rows[0].len())
        })
    })
}

impl Tile<'_> {
    /// Writes the tile's scaled values.
    #[inline(always)]
    fn fill<R: Real>(&mut self, law: Law, model: &Model, rule: &Rule, band: &Band) {
        let mut sums = [Sums::<R, LANES>::empty(); TILE_ROWS];
        self.add_samples(&mut sums, law, model, rule, band);
        for (row, (values, sums)) in (self.top..).zip(self.rows.iter_mut().zip(&sums)) {
            for (lane, value) in (0..LANES).zip(values.iter_mut()) {
                *value = sums.mean(lane, rule);
            }
            for (column, value) in (self.left..).zip(values.iter_mut()) {
                if value.is_nan() {
                    let target = Target::at(rule.surface, [band.x(column), band.y(row)]);
                    *value = careful::mean_within(rule, model.sites.tree(), target);
                }
            }
        }
    }

    #[inline(always)]
    fn add_samples<R: Real>(
        &self,
        sums: &mut [Sums<R, LANES>; TILE_ROWS],
        law: Law,
        model: &Model,
        rule: &Rule,
        band: &Band,
    ) {
        let (mut columns, mut rows) = ([Line::zeroed(); LANES], [Line::zeroed(); TILE_ROWS]);
        for (column, line) in (self.left..).zip(&mut columns) {
            *line = rule.surface.line(band.x(column));
        }
        for (row, line) in (self.top..).zip(&mut rows) {
            *line = rule.surface.line(band.y(row));
        }
        let mut column_gaps = [[[R::of(0.0); LANES]; 2]; PAIRS];
        for chunk in model.pairs.chunks(PAIRS) {
            for (pair, [first, second]) in chunk.iter().zip(&mut column_gaps) {
                for lane in 0..LANES {
                    [first[lane], second[lane]] = pair.gaps_to(0, columns[lane]);
                }
            }
            for (sums, &row) in sums.iter_mut().zip(&rows).take(self.rows.len()) {
                let ring = R::of(rule.surface.ring(row));
                for (pair, [first, second]) in chunk.iter().zip(&column_gaps) {
                    let (row_gaps, terms) = (pair.gaps_to(1, row), pair.terms());
                    for lane in 0..LANES {
                        let gaps = cell_gaps([first[lane], second[lane]], row_gaps, ring);
                        sums.add(lane, law, rule, gaps, terms);
                    }
                }
                sums.settle();
            }
        }
    }
}
