//! Many rounds over all stations. A station's weight at a target is the same in every round, so it is
//! worked out once, and a round costs two multiply-adds for each of its readings.

use fearless_simd::{Level, dispatch};
use ferrowarp_kernels::maps::geometry::gap;
use ferrowarp_kernels::maps::idw::rounds::Average;
use ferrowarp_kernels::maps::idw::{Rule, careful, quick};
use ferrowarp_kernels::maps::targets::Target;
use ferrowarp_kernels::simt::math::Real;
use ferrowarp_kernels::space::tree::Tree;
use rayon::prelude::*;

use crate::Result;
use crate::maps::idw::model::Model;
use crate::maps::piece::Piece;
use crate::progress::Meter;

/// The sums of this many targets stay in registers.
const LANES: usize = 16;
/// The targets that a thread takes at a time.
const RUN: usize = 16 * LANES;
/// Each thread's table of weights stays within 8 MiB.
const MOST_STATIONS: usize = 1 << 16;

pub fn suits(model: &Model) -> bool {
    model.rounds.len() > 1 && model.uses_all_samples() && model.sites.samples.len() <= MOST_STATIONS
}

/// Writes a piece's scaled values.
pub fn fill(
    model: &Model,
    rule: &Rule,
    piece: &Piece,
    values: &mut [f64],
    meter: &Meter,
) -> Result<()> {
    let table = || vec![[0.0; LANES]; model.sites.samples.len()];
    values.par_chunks_mut(RUN).enumerate().try_for_each_init(table, |weights, (run, values)| {
        dispatch!(Level::new(), _ => {
            for (first, values) in (run * RUN..).step_by(LANES).zip(values.chunks_mut(LANES)) {
                let targets = piece.lanes(first, &model.sites);
                weigh(model, rule, &targets, weights);
                values.copy_from_slice(&means(model, rule, &targets, weights)[..values.len()]);
            }
        });
        meter.advance(values.len())
    })
}

/// Tabulates each station's weight at each target, by the station's rank.
#[inline(always)]
fn weigh(model: &Model, rule: &Rule, targets: &[Target; LANES], table: &mut [[f64; LANES]]) {
    let [x, y, z] = [0, 1, 2].map(|axis| targets.map(|target| target.position[axis]));
    rule.law.specialize(
        #[inline(always)]
        |law| {
            for (pair, ranks) in model.sites.samples.chunks(2).zip(model.sites.ranks.chunks(2)) {
                let (last, mut first, mut second) = (pair.len() - 1, [0.0; LANES], [0.0; LANES]);
                for lane in 0..LANES {
                    let from = [x[lane], y[lane], z[lane]];
                    let gaps = [gap(from, pair[0].position), gap(from, pair[last].position)];
                    [first[lane], second[lane]] = law.weights(rule, gaps);
                }
                (table[ranks[0] as usize], table[ranks[last] as usize]) = (first, second);
            }
        },
    );
}

#[inline(always)]
fn means(
    model: &Model,
    rule: &Rule,
    targets: &[Target; LANES],
    table: &[[f64; LANES]],
) -> [f64; LANES] {
    let mut averages = [Average::EMPTY; LANES];
    for round in &model.rounds {
        let (tree, ranks) = model.tree(round);
        let (mut means, mut totals) = ([0.0; LANES], [0.0; LANES]);
        for (sample, &rank) in tree.samples.iter().zip(ranks) {
            for (lane, weight) in table[rank as usize].into_iter().enumerate() {
                means[lane] = weight.fma(sample.value, means[lane]);
                totals[lane] += weight;
            }
        }
        let mut any_failed = false;
        for (mean, total) in means.iter_mut().zip(totals) {
            *mean = quick::mean(*mean, total, rule);
            any_failed |= mean.is_nan();
        }
        if any_failed {
            means = mend(rule, tree, targets, means);
        }
        for (average, mean) in averages.iter_mut().zip(means) {
            *average = average.with(mean, round);
        }
    }
    averages.map(|average| average.mean(rule))
}

/// Replaces the quick means that failed. It stands apart, so that the others stay in registers.
#[cold]
fn mend(
    rule: &Rule,
    tree: Tree,
    targets: &[Target; LANES],
    mut means: [f64; LANES],
) -> [f64; LANES] {
    dispatch!(Level::new(), _ => {
        for (mean, &target) in means.iter_mut().zip(targets).filter(|(mean, _)| mean.is_nan()) {
            *mean = careful::mean_within(rule, tree, target);
        }
    });
    means
}
