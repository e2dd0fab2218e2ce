//! The CPU back end: `rayon` over tiles or runs of targets, and SIMD lanes across adjacent ones.
//!
//! The loops are plain Rust that the compiler vectorises. `dispatch!` compiles them once for each
//! instruction set and picks one at run time, so all that they call is `#[inline(always)]`.

mod series;
mod tiles;

use bytemuck::Zeroable;
use fearless_simd::{Level, dispatch};
use ferrowarp_kernels::maps::idw::rounds::Average;
use ferrowarp_kernels::maps::idw::{Rule, careful, listed};
use ferrowarp_kernels::maps::nearest::{Heap, Neighbor};
use rayon::prelude::*;

use super::model::Model;
use crate::Result;
use crate::maps::piece::Piece;
use crate::progress::Meter;

/// Targets that go through the samples together.
const LANES: usize = 64;

/// Writes a piece's scaled values.
pub fn fill(
    model: &Model,
    rule: &Rule,
    piece: &Piece,
    values: &mut [f64],
    meter: &Meter,
) -> Result<()> {
    match model.tiled_band(rule, piece) {
        Some(band) => tiles::fill(model, rule, &band, values, meter),
        None if series::suits(model) => series::fill(model, rule, piece, values, meter),
        None => fill_listed(model, rule, piece, values, meter),
    }
}

fn fill_listed(
    model: &Model,
    rule: &Rule,
    piece: &Piece,
    values: &mut [f64],
    meter: &Meter,
) -> Result<()> {
    let heap = || vec![Neighbor::zeroed(); model.neighbors];
    values.par_chunks_mut(LANES).enumerate().try_for_each_init(heap, |heap, (run, values)| {
        dispatch!(Level::new(), _ => fill_run(model, rule, piece, run * LANES, heap, values));
        meter.advance(values.len())
    })
}

/// The scaled values of up to [`LANES`] targets, from number `first` on.
#[inline(always)]
fn fill_run(
    model: &Model,
    rule: &Rule,
    piece: &Piece,
    first: usize,
    heap: &mut [Neighbor],
    values: &mut [f64],
) {
    let (targets, heap) =
        (piece.lanes::<LANES>(first, &model.sites), Heap::over(heap, rule.surface));
    let mut averages = [Average::EMPTY; LANES];
    for round in &model.rounds {
        let (tree, ranks) = model.tree(round);
        let quick = match (model.uses_all_samples(), rule.single) {
            (true, true) => listed::quick_means::<f32, LANES>(rule, tree.samples, &targets),
            (true, false) => listed::quick_means::<f64, LANES>(rule, tree.samples, &targets),
            (false, _) => [f64::NAN; LANES],
        };
        for ((average, &target), quick) in
            averages[..values.len()].iter_mut().zip(&targets).zip(quick)
        {
            let mean = if model.neighbors > 0 {
                careful::mean_of_nearest(rule, tree, ranks, heap, target)
            } else if quick.is_nan() {
                careful::mean_within(rule, tree, target)
            } else {
                quick
            };
            *average = average.with(mean, round);
        }
    }
    for (value, average) in values.iter_mut().zip(averages) {
        *value = average.mean(rule);
    }
}
