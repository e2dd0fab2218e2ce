//! A pyramid on the CPU: `rayon` over the boxes of a level, and SIMD lanes across a box's points.

use std::array::from_fn;

use bytemuck::Zeroable;
use fearless_simd::{Level as Simd, dispatch};
use ferrowarp_kernels::maps::geometry::Line;
use ferrowarp_kernels::maps::pyramid::{Influence, Lanes, POINTS, Pass, Ring, SIDE};
use ferrowarp_kernels::maps::targets::Band;
use ferrowarp_kernels::simt::math::Real;
use ferrowarp_kernels::space::tree::{Tree, samples_under};
use rayon::prelude::*;

use super::{BASES, Held, Pyramid};
use crate::Result;
use crate::progress::Meter;

/// The points that go through the samples together.
pub const LANES: usize = 32;
/// The runs of so many points in a box.
pub const RUNS: usize = POINTS / LANES;

type BoxSums<const SUMS: usize> = [[f64; POINTS]; SUMS];

/// What one job keeps from band to band.
#[derive(Default)]
pub struct Levels<const SUMS: usize>(Vec<Held<Vec<BoxSums<SUMS>>>>);

impl<const SUMS: usize> Levels<SUMS> {
    /// Writes a band's scaled values.
    pub fn fill(
        &mut self,
        pyramid: &Pyramid,
        influence: &(impl Influence<SUMS> + Sync),
        band: Band,
        values: &mut [f64],
        meter: &Meter,
    ) -> Result<()> {
        let mut parents: &[BoxSums<SUMS>] = &[];
        for (pass, held) in pyramid.passes_on_host(band, &mut self.0)? {
            if pass.level.is_last() {
                return fill_cells(influence, &pass, parents, values, meter);
            }
            if held.is_renewed(&pass) {
                held.sums.resize(pass.level.boxes(), [[0.0; POINTS]; SUMS]);
                held.sums.par_iter_mut().enumerate().try_for_each(|(number, sums)| {
                    *sums = sum_box(influence, &pass, pass.level.box_at(number), parents);
                    meter.advance(0)
                })?;
            }
            parents = &held.sums;
        }
        Ok(())
    }
}

fn fill_cells<const SUMS: usize>(
    influence: &(impl Influence<SUMS> + Sync),
    pass: &Pass,
    parents: &[BoxSums<SUMS>],
    values: &mut [f64],
    meter: &Meter,
) -> Result<()> {
    cells_of_boxes(pass, values).into_par_iter().enumerate().try_for_each(|(number, rows)| {
        let (at, count) = (pass.level.box_at(number), rows.len() * rows[0].len());
        let sums = sum_box(influence, pass, at, parents);
        dispatch!(Simd::new(), _ => {
            let values = rows.into_iter().flatten();
            for ((point, [column, row]), value) in pass.cells(at, 0..POINTS).zip(values) {
                let place = [pass.band.x(column), pass.band.y(row)];
                *value = influence.finish(place, from_fn(|kind| sums[kind][point]));
            }
        });
        meter.advance(count)
    })
}

/// For each box of the last level, its rows of a band's values.
pub fn cells_of_boxes<'a>(pass: &Pass, values: &'a mut [f64]) -> Vec<Vec<&'a mut [f64]>> {
    let mut boxes = Vec::from_iter((0..pass.level.boxes()).map(|_| Vec::with_capacity(SIDE)));
    // A band may start within a row of boxes.
    let rows =
        values.chunks_mut(pass.band.width as usize).zip(pass.band.first_row as usize % SIDE..);
    for (values, row) in rows {
        let boxes = &mut boxes[row / SIDE * pass.level.across as usize..];
        boxes.iter_mut().zip(values.chunks_mut(SIDE)).for_each(|(rows, part)| rows.push(part));
    }
    boxes
}

fn sum_box<const SUMS: usize>(
    influence: &(impl Influence<SUMS> + Sync),
    pass: &Pass,
    at: [u32; 2],
    parents: &[BoxSums<SUMS>],
) -> BoxSums<SUMS> {
    let mut sums = [[0.0; POINTS]; SUMS];
    let mut samples = Vec::new();
    gather(influence.tree(), &Ring::of(pass, at), 1, &mut samples);
    if pass.has_parents {
        for (sums, parent) in sums.iter_mut().zip(&parents[pass.above.parent_of(at)]) {
            dispatch!(Simd::new(), _ => inherit(pass, at, parent, sums));
        }
    }
    if !samples.is_empty() {
        let points = dispatch!(Simd::new(), _ => points(pass, at));
        add_samples(influence, &samples, &points, &mut sums);
    }
    sums
}

/// Interpolates a sum along the rows of a box's parent, and then down its columns.
#[inline(always)]
pub fn inherit(pass: &Pass, at: [u32; 2], parent: &[f64; POINTS], own: &mut [f64; POINTS]) {
    let weights = &BASES[usize::from(pass.level.is_last())].weights;
    let (across, down) = (&weights[at[0] as usize % 2], &weights[at[1] as usize % 2]);
    let mut halfway = [[0.0; SIDE]; SIDE];
    for (row, parent) in halfway.iter_mut().zip(parent.as_chunks::<SIDE>().0) {
        *row = blend(across, |from| parent[from]);
    }
    for (to, row) in own.as_chunks_mut().0.iter_mut().enumerate() {
        *row = blend(&halfway, |from| down[from][to]);
    }
}

#[inline(always)]
fn blend(rows: &[[f64; SIDE]; SIDE], factor: impl Fn(usize) -> f64) -> [f64; SIDE] {
    let mut sums = [0.0; SIDE];
    for (from, row) in rows.iter().enumerate() {
        for (sum, item) in sums.iter_mut().zip(row) {
            *sum = item.fma(factor(from), *sum);
        }
    }
    sums
}

/// Lists the samples under a node that lie in a ring.
fn gather(tree: Tree, ring: &Ring, node: usize, found: &mut Vec<usize>) {
    if !ring.may_hold(&tree.nodes[node]) {
        return;
    }
    if node < tree.nodes.len() / 2 {
        gather(tree, ring, 2 * node, found);
        gather(tree, ring, 2 * node + 1, found);
    } else {
        let under = samples_under(node, tree.samples.len());
        found.extend(under.filter(|&it| ring.holds(tree.samples[it].position)));
    }
}

/// The positions of a box's points.
#[inline(always)]
pub fn points(pass: &Pass, at: [u32; 2]) -> [Lanes<LANES>; RUNS] {
    let shares = &BASES[usize::from(pass.level.is_last())].shares;
    let [mut columns, mut rows] = [[Line::zeroed(); SIDE]; 2];
    for ((column, row), &share) in columns.iter_mut().zip(&mut rows).zip(shares) {
        (*column, *row) = (pass.line(at, 0, share), pass.line(at, 1, share));
    }
    let mut points = [[[0.0; LANES]; 3]; RUNS];
    for ([x, y, z], rows) in points.iter_mut().zip(rows.chunks(LANES / SIDE)) {
        for lane in 0..LANES {
            [x[lane], y[lane], z[lane]] =
                pass.surface.crossing(columns[lane % SIDE], rows[lane / SIDE]);
        }
    }
    points
}

fn add_samples<const SUMS: usize>(
    influence: &(impl Influence<SUMS> + Sync),
    samples: &[usize],
    points: &[Lanes<LANES>; RUNS],
    sums: &mut BoxSums<SUMS>,
) {
    /// A box with so many is worth several threads, of which the few boxes near the top would leave most idle.
    const MANY_SAMPLES: usize = 100;
    let mut runs = [[[0.0; LANES]; SUMS]; RUNS];
    let sum_run = |(run, points): (&mut _, &_)| {
        *run = dispatch!(Simd::new(), _ => {
            let mut added = [[0.0; LANES]; SUMS];
            for pair in samples.chunks(2) {
                influence.add(&mut added, points, pair[0], pair.get(1).copied());
            }
            added
        });
    };
    match samples.len() {
        ..MANY_SAMPLES => runs.iter_mut().zip(points).for_each(sum_run),
        _ => runs.par_iter_mut().zip(points).for_each(sum_run),
    }
    for (first, run) in (0..).step_by(LANES).zip(&runs) {
        for (sums, added) in sums.iter_mut().zip(run) {
            sums[first..].iter_mut().zip(added).for_each(|(sum, added)| *sum += added);
        }
    }
}
