//! Weighted means that hold for any power, and on a sample. They are always in `f64`.

use super::Rule;
use crate::elementary::{pow, squared_arc};
use crate::maps::geometry::Surface;
use crate::maps::nearest::Heap;
use crate::maps::targets::Target;
use crate::simt::math::Real;
use crate::space::tree::Tree;

/// Sums in which the nearest sample so far weighs 1.
struct Sums {
    nearest: f64,
    weighted: f64,
    total: f64,
}

impl Sums {
    const EMPTY: Self = Self { nearest: f64::INFINITY, weighted: 0.0, total: 0.0 };

    #[inline(always)]
    fn add(&mut self, rule: &Rule, gap: f64, value: f64) {
        let squared = match rule.surface {
            Surface::Plane { .. } => gap,
            Surface::Sphere => squared_arc(gap),
        };
        let (near, far) = (squared.lesser(self.nearest), squared.greater(self.nearest));
        let ratio = if near == far { 1.0 } else { near / far };
        // The weight of the farther of the two, if the nearer weighs 1.
        let weight = if rule.half_power == 1.0 || ratio == 0.0 {
            ratio
        } else {
            pow(ratio.greater(f64::MIN_POSITIVE), rule.half_power)
        };
        let (old, new) = if squared < self.nearest { (weight, 1.0) } else { (1.0, weight) };
        self.weighted = self.weighted.fma(old, value * new);
        self.total = self.total.fma(old, new);
        self.nearest = near;
    }

    /// NaN if nothing was added.
    #[inline(always)]
    fn mean(&self, rule: &Rule) -> f64 {
        rule.bounded(self.weighted / self.total)
    }
}

/// The mean of all samples in reach, or NaN if there is none.
#[inline(always)]
pub fn mean_within(rule: &Rule, tree: Tree, target: Target) -> f64 {
    let mut sums = Sums::EMPTY;
    tree.search(
        target,
        rule.reach,
        #[inline(always)]
        |index, gap| {
            sums.add(rule, gap, tree.samples[index].value);
            // On a sample, the others weigh nothing.
            if sums.nearest == 0.0 { 0.0 } else { rule.reach }
        },
    );
    sums.mean(rule)
}

/// The mean of the nearest samples in reach, as many as `heap` holds, or NaN if there is none.
#[inline(always)]
pub fn mean_of_nearest(rule: &Rule, tree: Tree, ranks: &[u32], heap: Heap, target: Target) -> f64 {
    let mut sums = Sums::EMPTY;
    for neighbor in heap.find(tree, ranks, target, rule.reach) {
        sums.add(rule, neighbor.gap, tree.samples[neighbor.index as usize].value);
    }
    sums.mean(rule)
}
