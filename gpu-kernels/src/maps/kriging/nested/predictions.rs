//! Predictions alone, each of which is one sum over the samples.

use super::measured_from;
use crate::maps::geometry::{Position, Sample};
use crate::maps::kriging::Rule;
use crate::maps::kriging::drift::Trend;
use crate::maps::kriging::sums::{self, Source};
use crate::maps::pyramid::{Basis, Influence, Lanes, Pass, block};
use crate::maps::targets::Target;
use crate::simt::kernel;
use crate::simt::math::Real;
use crate::space::tree::{Node, Tree};

/// The one sum of a prediction.
pub struct Correlations<'a> {
    /// The model.
    pub rule: &'a Rule,
    /// The drift that was fitted.
    pub trend: &'a Trend,
    /// The samples.
    pub tree: Tree<'a>,
    /// Their weights.
    pub sources: &'a [Source],
    /// That of the pyramid.
    pub origin: Position,
}

impl Influence<1> for Correlations<'_> {
    #[inline(always)]
    fn tree(&self) -> Tree<'_> {
        self.tree
    }

    #[inline(always)]
    fn add<const N: usize>(
        &self,
        [sums]: &mut [[f64; N]; 1],
        [x, y, z]: &Lanes<N>,
        first: usize,
        second: Option<usize>,
    ) {
        for index in core::iter::once(first).chain(second) {
            let Source { position, weights: [weight, ..], .. } = self.sources[index];
            let position = measured_from(self.origin, position);
            let found: [f64; N] =
                self.rule.covariance.correlations(|it| [[x[it], y[it], z[it]], position]);
            for (sum, found) in sums.iter_mut().zip(&found) {
                *sum = found.fma(weight, *sum);
            }
        }
    }

    #[inline(always)]
    fn finish(&self, place: [f64; 2], [sum]: [f64; 1]) -> f64 {
        let target = Target::at(self.rule.surface, place);
        sums::finish(self.rule, self.trend, self.tree, target, [sum, 0.0, 0.0, 0.0])[0]
    }
}

kernel!(
    /// Fills one level of a pyramid.
    ///
    /// # Safety
    /// Those of [`block::fill`]. `samples` and `sources` hold `count` items, and `nodes` their tree.
    #[launch(module = "kriging", threads = block::THREADS, shared_bytes = block::SHARED_BYTES)]
    pub unsafe fn predict_level(
        rule: Rule,
        trend: Trend,
        samples: *const Sample,
        nodes: *const Node,
        sources: *const Source,
        count: usize,
        pass: Pass,
        basis: *const Basis,
        parents: *const f64,
        out: *mut f64,
    ) {
        // SAFETY: the kernel's condition.
        unsafe {
            let (tree, sources) = (
                Tree::from_raw(samples, nodes, count),
                core::slice::from_raw_parts(sources, count),
            );
            let correlations =
                Correlations { rule: &rule, trend: &trend, tree, sources, origin: pass.origin };
            block::fill(&correlations, &pass, &*basis, parents, out);
        }
    }
);
