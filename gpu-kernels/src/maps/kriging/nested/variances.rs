//! Predictions with their variances.
//!
//! What the samples explain of a variance is `cᵀKc`, for the correlations `c` and `K = C⁻¹`. Over the
//! samples that are far from a box, that form is smooth. So is its cross term `u = Kc` for each sample
//! that is still near. A box interpolates both from its parent's, and takes in its ring:
//!
//! ```text
//! products = K[members, ring] · c[ring]
//! u[near]  = u[near] + products[near]
//! form     = form + c[ring] · (2 u[ring] + products[ring])
//! ```
//!
//! Cost: a few thousand times n² multiply-adds for the whole grid, most of them in the top levels. The
//! direct product takes n²/2 for each cell.

use bytemuck::{Pod, Zeroable};

use super::measured_from;
use crate::maps::geometry::{Position, Sample};
use crate::maps::kriging::Rule;
use crate::maps::kriging::drift::Trend;
use crate::maps::kriging::matrix::Matrix;
use crate::maps::kriging::sums::{self, Source};
use crate::maps::pyramid::{Basis, POINTS, Pass, SIDE, block};
use crate::maps::targets::Target;
use crate::simt::math::Real;
use crate::simt::shared::Shared;
use crate::simt::{kernel, thread, unroll};
use crate::space::tree::{Node, Tree};

/// The members whose products are made together.
pub const BATCH: usize = 32;
/// A point's totals: the four sums of [`Source::weights`], and then the form.
pub const TOTALS: usize = 5;

/// A sample that was near to a box's parent.
#[repr(C, align(8))]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Member {
    /// Its index.
    pub sample: u32,
    /// Which of the cross terms of the level above is its own.
    pub cross_term: u32,
}

/// Some members of one box. Those that stay near come first in a level's list, and then its ring.
#[repr(C, align(16))]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Task {
    /// The box's column and row.
    pub at: [u32; 2],
    /// Where this task's members start and end.
    pub members: [u32; 2],
    /// Where the box's ring starts and ends.
    pub ring: [u32; 2],
    /// The tasks of the level above whose totals this one carries on. Only a box's first has any.
    pub parents: [u32; 2],
    /// Where its first member's cross term goes, if that stays near.
    pub first_cross_term: u32,
    /// Makes the size a multiple of 16.
    pub padding: [u32; 3],
}

/// Adds a sample of the ring to a point's totals.
#[inline(always)]
pub fn absorb(
    [a, b, c, d, form]: [f64; TOTALS],
    [p, q, r, s]: [f64; 4],
    correlation: f64,
    cross_term: f64,
    product: f64,
) -> [f64; TOTALS] {
    let add = |weight: f64, total: f64| correlation.fma(weight, total);
    [add(p, a), add(q, b), add(r, c), add(s, d), add(cross_term.fma(2.0, product), form)]
}

/// The scaled prediction and variance of the cell at `place`.
#[inline(always)]
pub fn finish(
    rule: &Rule,
    trend: &Trend,
    tree: Tree,
    place: [f64; 2],
    [a, b, c, d, form]: [f64; TOTALS],
) -> [f64; 2] {
    let (target, share) = (Target::at(rule.surface, place), rule.covariance.share);
    let [prediction, unexplained] = sums::finish(rule, trend, tree, target, [a, b, c, d]);
    [prediction, 0.0.greater(unexplained - share * share * form)]
}

/// The samples of the ring that a block takes at a time, so that each thread fetches one item of `K`.
const DEPTH: usize = POINTS / BATCH;
const INVERSE: Shared<f64> = block::HALFWAY.then(DEPTH * BATCH);
/// Where those samples are.
const POSITIONS: Shared<Position> = INVERSE.then(DEPTH);

/// One point of a box, and what it reads.
struct Point<'a> {
    rule: &'a Rule,
    origin: Position,
    position: Position,
    sources: *const Source,
    members: *const Member,
    inverse: Matrix,
}

impl Point<'_> {
    /// Where a sample is, measured as the points are.
    ///
    /// # Safety
    /// There is such a sample.
    #[inline(always)]
    unsafe fn position_of(&self, sample: usize) -> Position {
        // SAFETY: the caller's condition.
        measured_from(self.origin, unsafe { (*self.sources.add(sample)).position })
    }

    /// # Safety
    /// The member is in the list.
    #[inline(always)]
    unsafe fn sample(&self, member: usize) -> usize {
        // SAFETY: the caller's condition.
        unsafe { (*self.members.add(member)).sample as usize }
    }

    /// The products of a batch of members from `first` on. Any past the ring's end are 0.
    ///
    /// # Safety
    /// Every thread makes this same call, for a box of the list that has members.
    #[inline(always)]
    unsafe fn products(&self, first: usize, [start, end]: [usize; 2]) -> [f64; BATCH] {
        let (me, mut products) = (thread::thread_idx(), [0.0; BATCH]);
        let fours = INVERSE.cast::<[f64; 4]>();
        let fetch = |top: usize| {
            let (row, column) = (top + me / BATCH, first + me % BATCH);
            // SAFETY: the caller's condition, and both are members of the box.
            unsafe {
                let (row_sample, column_sample) =
                    (self.sample(row.min(end - 1)), self.sample(column.min(end - 1)));
                let item = *self.inverse.item(row_sample, column_sample);
                (if row.max(column) < end { item } else { 0.0 }, self.position_of(row_sample))
            }
        };
        let mut next = fetch(start);
        for top in (start..end).step_by(DEPTH) {
            // SAFETY: the caller's condition. Each item has one writer, between two barriers.
            unsafe {
                thread::sync_threads();
                INVERSE.set(me, next.0);
                if me % BATCH == 0 {
                    POSITIONS.set(me / BATCH, next.1);
                }
                thread::sync_threads();
                // Few warps fit beside so many products, so each hides its own wait for memory.
                next = fetch(top + DEPTH);
                let depth = DEPTH.min(end - top);
                for step in (0..depth).step_by(4) {
                    let pair = |it: usize| [self.position, POSITIONS.get(step + it)];
                    let mut found: [f64; 4] = self.rule.covariance.correlations(pair);
                    for row in step..depth.min(step + 4) {
                        unroll!(across in [0, 1, 2, 3, 4, 5, 6, 7] {
                            let items = fours.get(row * (BATCH / 4) + across);
                            for (product, item) in products[4 * across..].iter_mut().zip(&items) {
                                *product = item.fma(found[0], *product);
                            }
                        });
                        found = [found[1], found[2], found[3], 0.0];
                    }
                }
            }
        }
        products
    }
}

kernel!(
    /// Does a task for each block, with a thread for each point. At the last level it writes the scaled
    /// predictions and variances of the band, and at any other each task's totals and cross terms.
    ///
    /// # Safety
    /// `samples` and `sources` hold `count` items, `nodes` their tree, and `inverse` is `K`, `width`
    /// columns wide. `tasks` and `members` are the lists of `pass.level`, with one task to a box at the
    /// last. `old_totals` and `old_cross_terms` are what the level above wrote, and the outputs have room.
    #[launch(module = "kriging", threads = POINTS, shared_bytes = POSITIONS.end())]
    pub unsafe fn explain_level(
        rule: Rule,
        trend: Trend,
        samples: *const Sample,
        nodes: *const Node,
        sources: *const Source,
        count: usize,
        inverse: *const f64,
        width: usize,
        pass: Pass,
        basis: *const Basis,
        tasks: *const Task,
        members: *const Member,
        old_totals: *const f64,
        old_cross_terms: *const f64,
        totals_or_predictions: *mut f64,
        cross_terms_or_variances: *mut f64,
    ) {
        // SAFETY: the kernel's condition. All threads go through the same members, and each writes
        // only its own point.
        unsafe {
            let (me, task, basis) =
                (thread::thread_idx(), *tasks.add(thread::block_idx()), &*basis);
            let range = |[start, end]: [u32; 2]| [start as usize, end as usize];
            let ([start, end], ring) = (range(task.members), range(task.ring));
            let line = |axis: usize, place: usize| pass.line(task.at, axis, basis.shares[place]);
            let position = pass.surface.crossing(line(0, me % SIDE), line(1, me / SIDE % SIDE));
            let inverse = Matrix::new(inverse, width);
            let point =
                Point { rule: &rule, origin: pass.origin, position, sources, members, inverse };

            let mut totals = [0.0; TOTALS];
            let [first_parent, end_of_parents] = range(task.parents);
            if first_parent < end_of_parents {
                unroll!(kind in [0, 1, 2, 3, 4] {
                    let part = |task: usize, at| *old_totals.add((task * TOTALS + kind) * POINTS + at);
                    let whole = |at| (first_parent..end_of_parents).map(|task| part(task, at)).sum();
                    block::interpolate(task.at, basis, 1, whole, |_, it| totals[kind] = it);
                });
            }
            for first in (start..end).step_by(BATCH) {
                let mut products = point.products(first, ring);
                for member in first..end.min(first + BATCH) {
                    let mut cross_term = 0.0;
                    if pass.has_parents {
                        let old = old_cross_terms
                            .add((*members.add(member)).cross_term as usize * POINTS);
                        block::interpolate(
                            task.at,
                            basis,
                            1,
                            |at| *old.add(at),
                            |_, it| cross_term = it,
                        );
                    }
                    if member < ring[0] {
                        let own = task.first_cross_term as usize + (member - start);
                        cross_terms_or_variances
                            .add(own * POINTS + me)
                            .write(cross_term + products[0]);
                    } else {
                        let sample = point.sample(member);
                        let weights = (*sources.add(sample)).weights;
                        let [correlation] =
                            rule.covariance.correlations(|_| [position, point.position_of(sample)]);
                        totals = absorb(totals, weights, correlation, cross_term, products[0]);
                    }
                    // They move up, so that every index stays a constant.
                    unroll!(four in [0, 4, 8, 12, 16, 20, 24, 28] {
                        unroll!(one in [0, 1, 2, 3] { products[four + one] = products[(four + one + 1) % BATCH] });
                    });
                }
            }

            if !pass.level.is_last() {
                let own = totals_or_predictions.add(thread::block_idx() * TOTALS * POINTS + me);
                unroll!(kind in [0, 1, 2, 3, 4] { own.add(kind * POINTS).write(totals[kind]) });
            } else if let Some((_, [column, row])) =
                pass.cells(task.at, core::iter::once(me)).next()
            {
                let (tree, place) = (
                    Tree::from_raw(samples, nodes, count),
                    [pass.band.x(column), pass.band.y(row)],
                );
                let [prediction, variance] = finish(&rule, &trend, tree, place, totals);
                let cell = row * pass.band.width as usize + column;
                totals_or_predictions.add(cell).write(prediction);
                cross_terms_or_variances.add(cell).write(variance);
            }
        }
    }
);
