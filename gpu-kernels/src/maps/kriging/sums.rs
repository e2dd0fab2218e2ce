//! Predictions over all samples. Once the system is solved, each is one weighted sum of correlations.

use bytemuck::{Pod, Zeroable};

use super::Rule;
use super::drift::{Trend, lagrange_term};
use super::matrix::{Matrix, TILE};
use crate::maps::geometry::{Position, Sample};
use crate::maps::targets::{Target, Targets};
use crate::simt::math::Real;
use crate::simt::warp::{self, lane_id};
use crate::simt::{kernel, thread, unroll};
use crate::space::tree::{Node, Tree};

/// Threads in a block of [`sum_correlations`]: one for each target.
pub const THREADS: usize = 64;

/// A sample, with what it adds to a target's sums for each unit of correlation.
#[repr(C, align(16))]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Source {
    /// Where it is.
    pub position: Position,
    /// What it adds to the prediction, and then to the normalised `Fᵀc`.
    pub weights: [f64; 4],
    /// Makes the size a power of two.
    pub padding: f64,
}

/// The scaled prediction at a target with these sums, and its variance before `c·c` is taken off.
/// On a sample that is −∞, so that it ends as exactly 0.
#[inline(always)]
pub fn finish(rule: &Rule, trend: &Trend, tree: Tree, target: Target, sums: [f64; 4]) -> [f64; 2] {
    if let Some(value) = tree.value_at(target) {
        return [value, f64::NEG_INFINITY];
    }
    let terms = trend.normalize(rule.drift.at(target.place));
    let [level, _] = trend.effect(terms);
    let excess = [terms[0] - sums[1], terms[1] - sums[2], terms[2] - sums[3]];
    let [_, doubt] = trend.effect(excess);
    // The sums of the drift are left at 0 where nothing needs them, and so is the rule's share.
    [rule.mean + rule.lagrange.fma(lagrange_term(excess, terms), level + sums[0]), 1.0 + doubt]
}

/// The sums for this lane's target. The warp works out its 32 targets' correlations in the layout of a
/// matrix, so that storing them is cheap: a lane takes 4 targets and every fourth pair of samples.
///
/// # Safety
/// Every lane makes this same call. `sources` holds `width` items, and `strip`, if there is one, is
/// that wide and this warp's alone.
#[inline(always)]
unsafe fn sums_for(
    rule: &Rule,
    position: Position,
    sources: *const Source,
    width: usize,
    strip: Option<Matrix>,
) -> [f64; 4] {
    let (mut targets, mut sums) = ([position; 4], [[0.0; 4]; 4]);
    // SAFETY: the caller's condition.
    unsafe {
        unroll!(down in [0, 1, 2, 3] {
            targets[down] = warp::shuffle(position, 8 * down + lane_id() / 4);
        });
        for across in 0..width / 8 {
            let pair = &*sources.add(8 * across + lane_id() % 4 * 2).cast::<[Source; 2]>();
            let positions = [pair[0].position, pair[1].position];
            let found: [f64; 8] =
                rule.covariance.correlations(|it| [targets[it / 2], positions[it % 2]]);
            let mut add = |term: usize| {
                for (sums, found) in sums.iter_mut().zip(found.as_chunks::<2>().0) {
                    let partial = found[0].fma(pair[0].weights[term], sums[term]);
                    sums[term] = found[1].fma(pair[1].weights[term], partial);
                }
            };
            add(0);
            if let Some(strip) = strip {
                unroll!(term in [1, 2, 3] { add(term) });
                unroll!(down in [0, 1, 2, 3] {
                    strip.store(down, across, [found[2 * down], found[2 * down + 1]]);
                });
            }
        }
        let mut own = [0.0; 4];
        unroll!(term in [0, 1, 2, 3] {
            own[term] = row_sum([sums[0][term], sums[1][term], sums[2][term], sums[3][term]]);
        });
        own
    }
}

/// The sum along row `lane` of a strip, from each lane's partial sums for its four blocks.
///
/// # Safety
/// Every lane makes this same call.
#[inline(always)]
pub(super) unsafe fn row_sum(partial: [f64; 4]) -> f64 {
    let mut own = 0.0;
    unroll!(down in [0, 1, 2, 3] {
        // SAFETY: the caller's condition.
        let whole = unsafe {
            let half = partial[down] + warp::shuffle_down(partial[down], 2);
            warp::shuffle(half + warp::shuffle_down(half, 1), lane_id() % 8 * 4)
        };
        own = if lane_id() / 8 == down { whole } else { own };
    });
    own
}

kernel!(
    /// Writes the scaled prediction at targets `first..end`. Unless `variances` is null, it also
    /// starts theirs, and writes their correlations as the rows of a matrix for
    /// [`variance`](super::variance) to finish with.
    ///
    /// Cost: 35 to 45 `f64` instructions for each pair, which set the limit.
    ///
    /// # Safety
    /// `samples` holds `count` items, and `nodes` their tree. `sources` holds `width`, a multiple of
    /// [`TILE`]. `points` holds the targets if they are points. The outputs reach to `end`, and
    /// `correlations` has a row for each thread.
    #[launch(module = "kriging", threads = THREADS, shared_bytes = 0)]
    pub unsafe fn sum_correlations(
        rule: Rule,
        trend: Trend,
        samples: *const Sample,
        nodes: *const Node,
        count: usize,
        sources: *const Source,
        width: usize,
        targets: Targets,
        points: *const [f64; 2],
        first: usize,
        end: usize,
        predictions: *mut f64,
        variances: *mut f64,
        correlations: *mut f64,
    ) {
        let index = first + thread::index_1d();
        let strip = Matrix::new(correlations, width).at_tile(thread::index_1d() / TILE, 0);
        // SAFETY: the kernel's condition; spare threads repeat the last target, and write no result.
        unsafe {
            let tree = Tree::from_raw(samples, nodes, count);
            let target =
                targets.get(index.min(end - 1), rule.surface, tree.samples, |it| *points.add(it));
            let strip = (!variances.is_null()).then_some(strip);
            let sums = sums_for(&rule, target.position, sources, width, strip);
            if index < end {
                let [prediction, variance] = finish(&rule, &trend, tree, target, sums);
                predictions.add(index).write(prediction);
                if !variances.is_null() {
                    variances.add(index).write(variance);
                }
            }
        }
    }
);
