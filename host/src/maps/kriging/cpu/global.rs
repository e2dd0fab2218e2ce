//! The system of all samples: solving it, and estimating from it.

use fearless_simd::{Level, dispatch};
use ferrowarp_kernels::maps::kriging::system::Solved;
use ferrowarp_kernels::maps::kriging::{Rule, Terms, sums};
use ferrowarp_kernels::simt::math::Real;
use rayon::prelude::*;

use super::inverse::Inverse;
use super::strips::{self, Column, ROWS, Strip};
use super::{RUN, RunResults};
use crate::Result;
use crate::maps::kriging::model::Model;
use crate::maps::kriging::solution::{LeftOut, Solution};
use crate::maps::piece::Piece;
use crate::progress::Meter;

/// The strips that go through `L` together, so that each of its own is read from memory once for all.
pub const GROUP: usize = RUN / ROWS;

/// The memory that the system of this many samples takes.
pub fn system_bytes(samples: usize) -> u64 {
    let strips = samples.div_ceil(ROWS);
    (strips * (strips + 1) / 2 * ROWS * size_of::<Column>()) as u64
}

pub struct System {
    pub solution: Solution,
    /// Only nested variances need it.
    pub inverse: Option<Inverse>,
    lower: Vec<Strip>,
}

impl System {
    pub fn solve(model: &Model, meter: Meter) -> Result<Self> {
        let lower = factor(model, meter)?;
        let mut whitened: Strip = model.terms.iter().copied().map(Column::of_terms).collect();
        whitened.resize(lower.len() * ROWS, Column::default());
        let solved = dispatch!(Level::new(), _ => {
            whiten(std::slice::from_mut(&mut whitened), &lower, 0);
            substitute_back(&lower, &whitened[..model.terms.len()])
        });
        Ok(Self { solution: Solution::new(model, solved), inverse: None, lower })
    }

    /// Each sample's estimate from all the others, in the tree's order.
    pub fn left_out(&self, model: &Model, meter: Meter) -> Result<Vec<LeftOut>> {
        let strips = self.lower.len();
        let steps = |first: usize| (strips - first).pow(2);
        let meter = meter.with_total((0..strips).step_by(GROUP).map(steps).sum());
        // An item on the diagonal of C⁻¹ is the square of a whitened row of the identity.
        let squares = |first: usize| {
            let rows = self.whitened_identity(first);
            let squares: Vec<_> = dispatch!(Level::new(), _ => {
                rows.iter().flat_map(|strip| strips::squares(strip)).collect()
            });
            meter.advance(steps(first)).map(|()| squares)
        };
        let groups = (0..strips).into_par_iter().step_by(GROUP).with_max_len(1);
        let diagonal = groups.map(squares).collect::<Result<Vec<_>>>()?.concat();
        Ok(self.solution.left_out(model, &diagonal))
    }

    /// A group of the strips of `L⁻ᵀ`, from strip `first` on and without the columns before that.
    pub fn whitened_identity(&self, first: usize) -> Vec<Strip> {
        let width = (self.lower.len() - first) * ROWS;
        let mut rows = vec![vec![Column::default(); width]; GROUP];
        for row in 0..RUN.min(width) {
            rows[row / ROWS][row].0[row % ROWS] = 1.0;
        }
        dispatch!(Level::new(), _ => whiten(&mut rows, &self.lower, first));
        rows
    }

    /// The diagonal of `C⁻¹`. The whole of it is kept.
    pub fn invert(&mut self, meter: &Meter) -> Result<Vec<f64>> {
        let inverse = self.inverse.take().map_or_else(|| Inverse::new(self, meter), Ok)?;
        let inverse = self.inverse.insert(inverse);
        Ok((0..self.solution.sources.len()).map(|it| inverse.item(it, it)).collect())
    }

    /// The estimates of the run from target `first` on. `correlations` is only room to work in.
    pub fn estimate(
        &self,
        model: &Model,
        rule: &Rule,
        piece: &Piece,
        first: usize,
        correlations: &mut [Strip; GROUP],
    ) -> RunResults {
        dispatch!(Level::new(), _ => self.estimate_inline(model, rule, piece, first, correlations))
    }

    #[inline(always)]
    fn estimate_inline(
        &self,
        model: &Model,
        rule: &Rule,
        piece: &Piece,
        first: usize,
        correlations: &mut [Strip; GROUP],
    ) -> RunResults {
        let targets = piece.lanes::<RUN>(first, &model.sites);
        let [x, y, z] = [0, 1, 2].map(|axis| targets.map(|target| target.position[axis]));
        let (mut sums, terms) = ([[0.0; RUN]; 4], if model.has_variances() { 4 } else { 1 });
        correlations.iter_mut().for_each(Vec::clear);
        for source in &self.solution.sources {
            let found: [f64; RUN] =
                rule.covariance.correlations(|it| [[x[it], y[it], z[it]], source.position]);
            for (sums, weight) in sums[..terms].iter_mut().zip(source.weights) {
                for (sum, found) in sums.iter_mut().zip(found) {
                    *sum = found.fma(weight, *sum);
                }
            }
            if model.has_variances() {
                for (strip, &column) in correlations.iter_mut().zip(found.as_chunks().0) {
                    strip.push(Column(column));
                }
            }
        }

        let mut explained = [[0.0; ROWS]; GROUP];
        if model.has_variances() {
            correlations
                .iter_mut()
                .for_each(|it| it.resize(self.lower.len() * ROWS, Column::default()));
            whiten(correlations, &self.lower, 0);
            for (explained, strip) in explained.iter_mut().zip(correlations) {
                *explained = strips::squares(strip);
            }
        }
        let (mut estimates, share) = ([[0.0; 2]; RUN], rule.covariance.share);
        for (lane, (estimate, target)) in estimates.iter_mut().zip(targets).enumerate() {
            let sums = [sums[0][lane], sums[1][lane], sums[2][lane], sums[3][lane]];
            let [prediction, unexplained] =
                sums::finish(rule, &self.solution.trend, model.sites.tree(), target, sums);
            *estimate = [
                prediction,
                0.0.greater(unexplained - share * share * explained.as_flattened()[lane]),
            ];
        }
        estimates
    }
}

/// Factors a band of columns at a time. The strips below a band are independent, and go in parallel.
fn factor(model: &Model, meter: Meter) -> Result<Vec<Strip>> {
    const BAND: usize = 8;
    let (samples, count) = (&model.sites.samples, model.terms.len());
    let mut lower = vec![Strip::new(); count.div_ceil(ROWS)];
    lower.par_iter_mut().enumerate().for_each(|(index, strip)| {
        let covariance = &model.rule.covariance;
        dispatch!(Level::new(), _ => strips::fill(strip, index, covariance, count, |it| samples[it].position));
    });

    let strips = lower.len();
    let steps = |first: usize| (strips - first) * (first + BAND);
    let meter = meter.with_total((0..strips).step_by(BAND).map(steps).sum());
    for first in (0..strips).step_by(BAND) {
        let (above, below) = lower.split_at_mut(strips.min(first + BAND));
        dispatch!(Level::new(), _ => strips::factor(above, first));
        // A failed pivot will turn every result into NaN, whatever the rest of `L` holds.
        if !above[above.len() - 1].last().is_some_and(|column| column.0[ROWS - 1].is_nan()) {
            below.par_chunks_mut(GROUP).for_each(|group| {
                dispatch!(Level::new(), _ => whiten(group, &above[first..], 0));
            });
        }
        meter.advance(steps(first))?;
    }
    Ok(lower)
}

/// Takes some strips through these strips of `L`. They start at the columns of strip `first`, since
/// those before would be 0.
#[inline(always)]
fn whiten(group: &mut [Strip], lower: &[Strip], first: usize) {
    for pivots in &lower[first..] {
        for strip in group.iter_mut() {
            strips::substitute(strip, &pivots[first * ROWS..]);
        }
    }
}

/// From the whitened terms, those times `L⁻ᵀ` too.
#[inline(always)]
fn substitute_back(lower: &[Strip], whitened: &[Column]) -> Vec<Solved> {
    let terms = |&Column([a, b, c, d, ..]): &Column| -> Terms { [a, b, c, d] };
    let mut solved: Vec<Solved> =
        whitened.iter().map(terms).map(|it| Solved { whitened: it, weights: it }).collect();
    for row in (0..solved.len()).rev() {
        let (strip, (earlier, own)) = (&lower[row / ROWS], solved.split_at_mut(row));
        own[0].weights = own[0].weights.map(|weight| weight * strip[row].0[row % ROWS]);
        for (earlier, Column(column)) in earlier.iter_mut().zip(strip) {
            for (weight, finished) in earlier.weights.iter_mut().zip(own[0].weights) {
                *weight = finished.fma(-column[row % ROWS], *weight);
            }
        }
    }
    solved
}
