//! The CPU back end: `rayon` over tiles or runs of targets, and SIMD lanes across adjacent ones.
//!
//! The loops are plain Rust that the compiler vectorises. `dispatch!` compiles them once for each
//! instruction set and picks one at run time, so all that they call is `#[inline(always)]`.

mod tiles;

use std::cell::Cell;

use bytemuck::Zeroable;
use fearless_simd::{Level, dispatch};
use ferrowarp_kernels::maps::idw::{Rule, careful, listed};
use ferrowarp_kernels::maps::nearest::{Heap, Neighbor};
use ferrowarp_kernels::maps::targets::Target;
use ferrowarp_kernels::summary::Summary;
use rayon::prelude::*;

use super::model::Model;
use crate::Result;
use crate::maps::piece::Piece;
use crate::progress::Meter;

/// Targets that go through the samples together.
const LANES: usize = 64;

/// Fills `values`, and returns the summary of them scaled.
pub fn run(
    model: &Model,
    rule: &Rule,
    piece: &Piece,
    values: &mut [f64],
    meter: &Meter,
) -> Result<Summary> {
    match model.tiled_band(rule, piece) {
        Some(band) => tiles::fill(model, rule, &band, values, meter)?,
        None => fill_listed(model, rule, piece, values, meter)?,
    }
    // Runs of a fixed length, merged in order, give the same sum for any number of threads.
    let runs = values.par_chunks_mut(1 << 14);
    let summaries: Vec<_> = runs.map(|run| unscale(run, rule.value_unit)).collect();
    Ok(summaries.into_iter().fold(Summary::EMPTY, Summary::merge))
}

/// Returns the summary of the values as they were.
fn unscale(values: &mut [f64], unit: f64) -> Summary {
    let summary = values.iter().copied().fold(Summary::EMPTY, Summary::with);
    values.iter_mut().for_each(|value| *value *= unit);
    summary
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
    let tree = model.sites.tree();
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
    let heap = Heap {
        slots: Cell::from_mut(heap).as_slice_of_cells(),
        stride: 1,
        capacity,
        blur: rule.surface.blur(),
    };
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
