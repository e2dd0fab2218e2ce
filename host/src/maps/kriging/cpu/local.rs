//! Neighbourhoods. Adjacent targets often have the same neighbours, and then share one factorisation.

use bytemuck::Zeroable;
use fearless_simd::{Level, dispatch};
use ferrowarp_kernels::maps::kriging::Rule;
use ferrowarp_kernels::maps::kriging::drift::Trend;
use ferrowarp_kernels::maps::nearest::{Heap, Neighbor};
use ferrowarp_kernels::maps::targets::Target;
use ferrowarp_kernels::simt::math::Real;

use super::strips::{self, Column, ROWS, Strip};
use super::{RUN, RunResults};
use crate::Result;
use crate::maps::kriging::model::{Model, check_size};
use crate::maps::piece::Piece;

/// The rows of a strip that the terms leave for targets.
const TARGETS: usize = ROWS - 4;

/// One thread's room to work in.
#[derive(Default)]
pub struct Workspace {
    heap: Vec<Neighbor>,
    /// The latest target's neighbours.
    found: Vec<u32>,
    /// Those whose system `lower` has. They are sorted, so that results depend only on the set.
    factored: Vec<u32>,
    lower: Vec<Strip>,
    /// Targets with those neighbours that are still to be solved, each with its place in the run.
    waiting: Vec<(usize, Target)>,
    /// The terms, and the covariances to those targets.
    whitened: Strip,
}

impl Workspace {
    pub fn new(neighbors: usize) -> Self {
        Self { heap: vec![Neighbor::zeroed(); neighbors], ..Self::default() }
    }

    /// The estimates of the run from target `first` on.
    pub fn estimate(
        &mut self,
        model: &Model,
        rule: &Rule,
        piece: &Piece,
        first: usize,
    ) -> Result<RunResults> {
        dispatch!(Level::new(), _ => self.estimate_inline(model, rule, piece, first))
    }

    #[inline(always)]
    fn estimate_inline(
        &mut self,
        model: &Model,
        rule: &Rule,
        piece: &Piece,
        first: usize,
    ) -> Result<RunResults> {
        let (mut estimates, sites) = ([[f64::NAN; 2]; RUN], &model.sites);
        for lane in 0..RUN.min(piece.len - first) {
            let target = piece.target(first + lane, sites);
            if let Some(value) = sites.tree().value_at(target) {
                estimates[lane] = [value, 0.0];
                continue;
            }
            let heap = Heap::over(&mut self.heap, rule.surface);
            self.found.clear();
            self.found.extend(
                heap.find(sites.tree(), &sites.ranks, target, rule.reach).map(|it| it.index),
            );
            if self.found.is_empty() {
                continue;
            }
            check_size(self.found.len())?;
            self.found.sort_unstable();
            let is_new = self.found != self.factored;
            if is_new || self.waiting.len() == TARGETS {
                self.solve_waiting(model, rule, &mut estimates);
            }
            if is_new {
                self.factor_found(model, rule);
            }
            self.waiting.push((lane, target));
        }
        self.solve_waiting(model, rule, &mut estimates);
        Ok(estimates)
    }

    #[inline(always)]
    fn factor_found(&mut self, model: &Model, rule: &Rule) {
        std::mem::swap(&mut self.found, &mut self.factored);
        let (count, neighbors) = (self.factored.len(), &self.factored);
        self.lower.resize(count.div_ceil(ROWS), Strip::new());
        for (index, strip) in self.lower.iter_mut().enumerate() {
            let position = |it: usize| model.sites.samples[neighbors[it] as usize].position;
            strips::fill(strip, index, &rule.covariance, count, position);
        }
        strips::factor(&mut self.lower, 0);
    }

    #[inline(always)]
    fn solve_waiting(&mut self, model: &Model, rule: &Rule, estimates: &mut RunResults) {
        if self.waiting.is_empty() {
            return;
        }
        // About a far origin, the drift terms of near neighbours would be nearly the same.
        let [_, _, origin_x, origin_y] = model.terms[self.factored[0] as usize];
        self.whitened.clear();
        self.whitened.extend(self.factored.iter().map(|&sample| {
            let [value, one, x, y] = model.terms[sample as usize];
            Column::of_terms([value, one, x - origin_x, y - origin_y])
        }));
        self.add_covariances(model, rule);
        self.whitened.resize(self.lower.len() * ROWS, Column::default());
        for pivots in &self.lower {
            strips::substitute(&mut self.whitened, pivots);
        }

        // The product of each term's row with every row.
        let mut products = [[0.0; ROWS]; 4];
        for Column(column) in &self.whitened {
            for (products, term) in products.iter_mut().zip(column) {
                for (product, item) in products.iter_mut().zip(column) {
                    *product = term.fma(*item, *product);
                }
            }
        }
        let squares = strips::squares(&self.whitened);
        let trend = Trend::new(rule.drift.is_linear, |a, b| products[a][b]);
        for (row, (lane, target)) in (ROWS - TARGETS..).zip(self.waiting.drain(..)) {
            let ([one, x, y], crossed) =
                (rule.drift.at_target(target, &model.terms), products.map(|it| it[row]));
            let [prediction, variance] =
                trend.estimate(rule, [one, x - origin_x, y - origin_y], crossed, squares[row]);
            estimates[lane] = [rule.mean + prediction, variance];
        }
    }

    /// Fills in a row of `whitened` for each waiting target.
    #[inline(always)]
    fn add_covariances(&mut self, model: &Model, rule: &Rule) {
        const LANES: usize = 16;
        for (neighbors, columns) in self.factored.chunks(LANES).zip(self.whitened.chunks_mut(LANES))
        {
            let (mut x, mut y, mut z) = ([0.0; LANES], [0.0; LANES], [0.0; LANES]);
            for (lane, &sample) in neighbors.iter().enumerate() {
                [x[lane], y[lane], z[lane]] = model.sites.samples[sample as usize].position;
            }
            for (row, (_, target)) in (ROWS - TARGETS..).zip(&self.waiting) {
                let found: [f64; LANES] =
                    rule.covariance.of(|it| [target.position, [x[it], y[it], z[it]]]);
                columns.iter_mut().zip(found).for_each(|(column, found)| column.0[row] = found);
            }
        }
    }
}
