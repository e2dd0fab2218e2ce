//! Grids over all samples, under the light laws: the CPU's form of the kernel `idw_grid`.
//!
//! For each chunk of samples, the gaps to a tile's columns are tabulated once. Then each row goes
//! through the chunk, with SIMD lanes across its cells.

use bytemuck::Zeroable;
use fearless_simd::{Level, dispatch};
use ferrowarp_kernels::maps::geometry::Line;
use ferrowarp_kernels::maps::idw::grid::{PAIRS, Pair, cell_gaps};
use ferrowarp_kernels::maps::idw::quick::{Law, Sums, Term};
use ferrowarp_kernels::maps::idw::{Rule, careful};
use ferrowarp_kernels::maps::targets::{Band, Target};
use ferrowarp_kernels::simt::math::Real;
use rayon::prelude::*;

use crate::Result;
use crate::maps::idw::model::Model;
use crate::progress::Meter;

/// A chunk's gaps to this many columns fill half of L1.
const COLUMNS: usize = 64;
const ROWS: usize = 32;

/// Part of a band, which is cut short at the band's edges.
struct Tile<'a> {
    left: usize,
    top: usize,
    rows: Vec<&'a mut [f64]>,
}

/// The gaps from each pair of a chunk to each column, aligned for SIMD loads.
#[repr(align(64))]
struct ColumnGaps<R>([[[R; COLUMNS]; 2]; PAIRS]);

/// Writes a band's scaled values.
pub fn fill(
    model: &Model,
    rule: &Rule,
    band: &Band,
    values: &mut [f64],
    meter: &Meter,
) -> Result<()> {
    let width = band.width as usize;
    values.par_chunks_mut(width * ROWS).enumerate().try_for_each(|(tile_row, values)| {
        let tile = |left| Tile { left, top: tile_row * ROWS, rows: Vec::with_capacity(ROWS) };
        let mut tiles: Vec<Tile> = (0..width).step_by(COLUMNS).map(tile).collect();
        for row in values.chunks_mut(width) {
            tiles
                .iter_mut()
                .zip(row.chunks_mut(COLUMNS))
                .for_each(|(tile, part)| tile.rows.push(part));
        }
        tiles.into_par_iter().with_max_len(1).try_for_each(|mut tile| {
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
    #[inline(always)]
    fn fill<R: Real>(&mut self, law: Law, model: &Model, rule: &Rule, band: &Band) {
        let (mut columns, mut rows) = ([Line::zeroed(); COLUMNS], [Line::zeroed(); ROWS]);
        for (column, line) in (self.left..).zip(&mut columns) {
            *line = rule.surface.line(band.x(column));
        }
        for (row, line) in (self.top..).zip(&mut rows) {
            *line = rule.surface.line(band.y(row));
        }
        let mut sums = [Sums::<R, COLUMNS>::empty(); ROWS];
        add_samples(&mut sums[..self.rows.len()], &columns, &rows, &model.pairs, law, rule);

        for (row, (values, sums)) in (self.top..).zip(self.rows.iter_mut().zip(&sums)) {
            for (lane, value) in (0..COLUMNS).zip(values.iter_mut()) {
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
}

#[inline(always)]
fn add_samples<R: Real>(
    sums: &mut [Sums<R, COLUMNS>],
    columns: &[Line; COLUMNS],
    rows: &[Line; ROWS],
    pairs: &[Pair],
    law: Law,
    rule: &Rule,
) {
    let mut column_gaps = ColumnGaps::<R>(Zeroable::zeroed());
    let mut row_gaps = [[R::zeroed(); 2]; PAIRS];
    let mut terms = [[Term::<R>::zeroed(); 2]; PAIRS];
    for chunk in pairs.chunks(PAIRS) {
        for (pair, terms) in chunk.iter().zip(&mut terms) {
            *terms = pair.terms();
        }
        for (pair, [first, second]) in chunk.iter().zip(&mut column_gaps.0) {
            for lane in 0..COLUMNS {
                [first[lane], second[lane]] = pair.gaps_to(0, columns[lane]);
            }
        }
        for (sums, &row) in sums.iter_mut().zip(rows) {
            for (pair, gaps) in chunk.iter().zip(&mut row_gaps) {
                *gaps = pair.gaps_to(1, row);
            }
            let ring = R::of(rule.surface.ring(row));
            for (index, [first, second]) in column_gaps.0.iter().enumerate().take(chunk.len()) {
                for lane in 0..COLUMNS {
                    let gaps = cell_gaps(law, [first[lane], second[lane]], row_gaps[index], ring);
                    sums.add(lane, law, rule, gaps, terms[index]);
                }
            }
            sums.settle();
        }
    }
}
