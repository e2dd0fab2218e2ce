//! Grids over many samples, under any law, by way of a [pyramid](crate::maps::pyramid).

use super::quick::{self, Law};
use super::{Rule, careful};
use crate::maps::geometry::{Position, Sample};
use crate::maps::pyramid::{Basis, Influence, Lanes, Pass, block};
use crate::maps::targets::Target;
use crate::simt::math::Real;
use crate::simt::{kernel, unroll};
use crate::space::tree::{Node, Tree};

/// The two sums of a mean: of the weighted values, and of the weights.
pub struct Weights<'a> {
    /// How the samples are weighed.
    pub rule: &'a Rule,
    /// The samples.
    pub tree: Tree<'a>,
}

impl Weights<'_> {
    /// Adds two samples together, or one whose partner weighs nothing.
    #[inline(always)]
    fn add_pair<const N: usize>(
        &self,
        law: Law,
        [weighted, total]: &mut [[f64; N]; 2],
        [x, y, z]: &Lanes<N>,
        first: usize,
        second: Option<usize>,
    ) {
        let (a, b) = (self.tree.samples[first], self.tree.samples[second.unwrap_or(first)]);
        let presence = if second.is_some() { 1.0 } else { 0.0 };
        macro_rules! add_at {
            ($lane:ident) => {{
                let point = [x[$lane], y[$lane], z[$lane]];
                let gaps = [gap(law, point, a.position), gap(law, point, b.position)];
                let [one, other] = law.weights(self.rule, gaps);
                weighted[$lane] = other.fma(presence * b.value, one.fma(a.value, weighted[$lane]));
                total[$lane] = other.fma(presence, one + total[$lane]);
            }};
        }
        // A GPU's points stay in registers only if the loop is unrolled.
        if N == block::OWN {
            unroll!(lane in [0, 1, 2, 3, 4, 5, 6, 7] { add_at!(lane) });
        } else {
            for lane in 0..N {
                add_at!(lane);
            }
        }
    }
}

/// Fused, since no tie depends on it.
#[inline(always)]
fn gap(law: Law, a: Position, b: Position) -> f64 {
    let (x, y, z) = (a[0] - b[0], a[1] - b[1], a[2] - b[2]);
    match law {
        Law::PlaneSquare | Law::PlanePower => x.fma(x, y * y),
        _ => x.fma(x, y.fma(y, z * z)),
    }
}

impl Influence<2> for Weights<'_> {
    #[inline(always)]
    fn tree(&self) -> Tree<'_> {
        self.tree
    }

    #[inline(always)]
    fn add<const N: usize>(
        &self,
        sums: &mut [[f64; N]; 2],
        points: &Lanes<N>,
        first: usize,
        second: Option<usize>,
    ) {
        self.rule.law.specialize(
            #[inline(always)]
            |law| {
                if law.is_light() {
                    return self.add_pair(law, sums, points, first, second);
                }
                // The long work on two at once would not fit in the registers.
                for sample in core::iter::once(first).chain(second) {
                    self.add_pair(law, sums, points, sample, None);
                }
            },
        );
    }

    #[inline(always)]
    fn finish(&self, place: [f64; 2], [weighted, total]: [f64; 2]) -> f64 {
        match quick::mean(weighted, total, self.rule) {
            mean if !mean.is_nan() => mean,
            _ => careful::mean_within(self.rule, self.tree, Target::at(self.rule.surface, place)),
        }
    }
}

macro_rules! level_kernel {
    ($(#[doc = $doc:literal])* $name:ident, $is_light:literal) => {
        kernel!(
            $(#[doc = $doc])*
            ///
            /// # Safety
            /// Those of [`block::fill`]. `samples` holds `count` items, and `nodes` their tree.
            #[launch(module = "idw", threads = block::THREADS, shared_bytes = block::SHARED_BYTES)]
            pub unsafe fn $name(
                rule: Rule,
                samples: *const Sample,
                nodes: *const Node,
                count: usize,
                pass: Pass,
                basis: *const Basis,
                parents: *const f64,
                out: *mut f64,
            ) {
                // The compiler then leaves out the other laws.
                if rule.law.is_light() == $is_light {
                    // SAFETY: the kernel's condition.
                    unsafe {
                        let tree = Tree::from_raw(samples, nodes, count);
                        block::fill(&Weights { rule: &rule, tree }, &pass, &*basis, parents, out);
                    }
                }
            }
        );
    };
}

level_kernel!(
    /// Fills one level of a pyramid under a [light](Law::is_light) law, and else does nothing.
    idw_light_level, true
);

level_kernel!(
    /// The same for the other laws, which take far more registers.
    idw_heavy_level, false
);
