//! [Nested variances](ferrowarp_kernels::maps::kriging::nested::variances): `rayon` over a level's
//! tasks, and SIMD lanes across a box's points.

use std::array::from_fn;

use fearless_simd::{Level, dispatch};
use ferrowarp_kernels::maps::kriging::Rule;
use ferrowarp_kernels::maps::kriging::nested::measured_from;
use ferrowarp_kernels::maps::kriging::nested::variances::{self, BATCH, Member, TOTALS, Task};
use ferrowarp_kernels::maps::pyramid::{Lanes, POINTS, Pass};
use ferrowarp_kernels::maps::targets::Band;
use ferrowarp_kernels::simt::math::Real;
use rayon::prelude::*;

use super::inverse::Inverse;
use crate::Result;
use crate::maps::kriging::far_field::lists::Lists;
use crate::maps::kriging::model::Model;
use crate::maps::kriging::solution::Solution;
use crate::maps::pyramid::cpu::{LANES, RUNS, cells_of_boxes, inherit, points};
use crate::maps::pyramid::{Held, Pyramid};
use crate::progress::Meter;

/// The samples of a ring that join a product together, between its load and its store.
const DEPTH: usize = 4;

/// A value at each point of a box.
type Field = [f64; POINTS];

#[derive(Default)]
struct Sums {
    lists: Lists,
    /// For each task.
    totals: Vec<[Field; TOTALS]>,
    cross_terms: Vec<Field>,
}

/// What one job keeps from band to band.
#[derive(Default)]
pub struct Levels(Vec<Held<Sums>>);

/// What every task reads.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub model: &'a Model,
    pub rule: &'a Rule,
    pub solution: &'a Solution,
    pub inverse: &'a Inverse,
}

impl Levels {
    /// Writes a band's scaled predictions and variances.
    pub fn fill(
        &mut self,
        pyramid: &Pyramid,
        solved: Inputs,
        band: Band,
        [predictions, variances]: &mut [Vec<f64>; 2],
        meter: &Meter,
    ) -> Result<()> {
        let samples = &solved.model.sites.samples;
        let mut above = &Sums { lists: Lists::of_all(samples.len()), ..Sums::default() };
        for (pass, held) in pyramid.passes_on_host(band, &mut self.0)? {
            if held.is_renewed(&pass) {
                let lists = above.lists.next(&pass, samples);
                let step = Step { solved, pass: &pass, members: &lists.members, above };
                if pass.level.is_last() {
                    return step.fill_cells(&lists.tasks, predictions, variances, meter);
                }
                // The old sums go first, to make room.
                held.sums = Sums::default();
                held.sums = step.fill_boxes(&lists, meter)?;
                held.sums.lists = lists;
            }
            above = &held.sums;
        }
        Ok(())
    }
}

/// The work on one level.
struct Step<'a> {
    solved: Inputs<'a>,
    pass: &'a Pass,
    members: &'a [Member],
    above: &'a Sums,
}

impl Step<'_> {
    fn fill_boxes(&self, lists: &Lists, meter: &Meter) -> Result<Sums> {
        let mut totals = bytemuck::zeroed_vec(lists.tasks.len());
        let mut cross_terms = bytemuck::zeroed_vec(lists.cross_terms);
        let mut rest = &mut cross_terms[..];
        let own_cross_terms = |Task { members: [start, end], ring: [ring, _], .. }: &Task| {
            let near = ring.min(end).saturating_sub(*start) as usize;
            rest.split_off_mut(..near).expect("each near member has a cross term")
        };
        let parts: Vec<_> = lists.tasks.iter().map(own_cross_terms).collect();
        (&lists.tasks, &mut totals, parts).into_par_iter().try_for_each(
            |(task, totals, part)| {
                *totals = self.run(task, part);
                meter.advance(0)
            },
        )?;
        Ok(Sums { totals, cross_terms, ..Sums::default() })
    }

    fn fill_cells(
        &self,
        tasks: &[Task],
        predictions: &mut [f64],
        variances: &mut [f64],
        meter: &Meter,
    ) -> Result<()> {
        let (Inputs { model, rule, solution, .. }, band) = (self.solved, self.pass.band);
        let [predictions, variances] =
            [predictions, variances].map(|it| cells_of_boxes(self.pass, it));
        (tasks, predictions, variances).into_par_iter().try_for_each(|(task, predictions, variances)| {
            let (totals, count) = (self.run(task, &mut []), predictions.len() * predictions[0].len());
            let outputs = predictions.into_iter().flatten().zip(variances.into_iter().flatten());
            dispatch!(Level::new(), _ => {
                for ((point, [column, row]), (prediction, variance)) in self.pass.cells(task.at, 0..POINTS).zip(outputs) {
                    let (place, totals) = ([band.x(column), band.y(row)], from_fn(|kind| totals[kind][point]));
                    [*prediction, *variance] = variances::finish(rule, &solution.trend, model.sites.tree(), place, totals);
                }
            });
            meter.advance(count)
        })
    }

    /// Returns a task's totals, and writes the cross terms of those members that stay near.
    fn run(&self, task: &Task, near: &mut [Field]) -> [Field; TOTALS] {
        dispatch!(Level::new(), _ => self.run_inline(task, near))
    }

    #[inline(always)]
    fn run_inline(&self, task: &Task, near: &mut [Field]) -> [Field; TOTALS] {
        let range = |[start, end]: [u32; 2]| start as usize..end as usize;
        let mut totals = self.inherited_totals(task.at, &self.above.totals[range(task.parents)]);
        let (points, mut near) = (points(self.pass, task.at), near.iter_mut());
        let mut products = Vec::new();
        for batch in self.members[range(task.members)].chunks(BATCH) {
            self.multiply(batch, &self.members[range(task.ring)], &points, &mut products);
            for (member, product) in batch.iter().zip(&products) {
                let mut cross_term = [0.0; POINTS];
                if self.pass.has_parents {
                    let old = &self.above.cross_terms[member.cross_term as usize];
                    inherit(self.pass, task.at, old, &mut cross_term);
                }
                match near.next() {
                    Some(own) => (0..POINTS).for_each(|it| own[it] = cross_term[it] + product[it]),
                    None => self.absorb(member, &points, &cross_term, product, &mut totals),
                }
            }
        }
        totals
    }

    #[inline(always)]
    fn inherited_totals(&self, at: [u32; 2], parts: &[[Field; TOTALS]]) -> [Field; TOTALS] {
        let mut totals = [[0.0; POINTS]; TOTALS];
        if let Some((&(mut whole), others)) = parts.split_first() {
            for part in others {
                for (sum, item) in whole.as_flattened_mut().iter_mut().zip(part.as_flattened()) {
                    *sum += item;
                }
            }
            for (old, new) in whole.iter().zip(&mut totals) {
                inherit(self.pass, at, old, new);
            }
        }
        totals
    }

    #[inline(always)]
    fn correlations(&self, member: &Member, points: &[Lanes<LANES>; RUNS]) -> [[f64; LANES]; RUNS] {
        let position = self.solved.solution.sources[member.sample as usize].position;
        let position = measured_from(self.pass.origin, position);
        let (covariance, mut found) = (&self.solved.rule.covariance, [[0.0; LANES]; RUNS]);
        for (found, [x, y, z]) in found.iter_mut().zip(points) {
            *found = covariance.correlations(|it| [[x[it], y[it], z[it]], position]);
        }
        found
    }

    /// Makes the products of a batch of members.
    #[inline(always)]
    fn multiply(
        &self,
        batch: &[Member],
        ring: &[Member],
        points: &[Lanes<LANES>; RUNS],
        products: &mut Vec<Field>,
    ) {
        products.clear();
        products.resize(batch.len(), [0.0; POINTS]);
        let mut found = [[[0.0; LANES]; RUNS]; DEPTH];
        for part in ring.chunks(DEPTH) {
            for (member, found) in part.iter().zip(&mut found) {
                *found = self.correlations(member, points);
            }
            for (member, product) in batch.iter().zip(products.iter_mut()) {
                let mut items = [0.0; DEPTH];
                for (item, other) in items.iter_mut().zip(part) {
                    *item = self.solved.inverse.item(other.sample as usize, member.sample as usize);
                }
                for (point, product) in product.iter_mut().enumerate() {
                    let terms = items.iter().zip(&found);
                    *product = terms.fold(*product, |sum, (item, found)| {
                        item.fma(found.as_flattened()[point], sum)
                    });
                }
            }
        }
    }

    #[inline(always)]
    fn absorb(
        &self,
        member: &Member,
        points: &[Lanes<LANES>; RUNS],
        cross_term: &Field,
        product: &Field,
        [a, b, c, d, form]: &mut [Field; TOTALS],
    ) {
        let weights = self.solved.solution.sources[member.sample as usize].weights;
        let found = self.correlations(member, points);
        for (it, &correlation) in found.as_flattened().iter().enumerate() {
            let old = [a[it], b[it], c[it], d[it], form[it]];
            [a[it], b[it], c[it], d[it], form[it]] =
                variances::absorb(old, weights, correlation, cross_term[it], product[it]);
        }
    }
}
