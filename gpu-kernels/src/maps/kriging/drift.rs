//! The unknown mean, constant or a plane, and what it adds to an estimate.

use super::{Rule, Terms};
use crate::elementary::ROUNDER;
use crate::maps::targets::Target;
use crate::simt::math::{Real, reciprocal_root};

/// Turns coordinates into drift terms that are centred and of a size near 1.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Drift {
    /// Whether the mean is a plane. If not, the terms but the first are 0.
    pub is_linear: bool,
    /// Whether the first coordinate is a longitude, to be taken within 180° of the anchor's.
    pub wraps: bool,
    /// The first sample's place.
    pub anchor: [f64; 2],
    /// The middle of the samples, from the anchor.
    pub center: [f64; 2],
    /// One over their extent.
    pub scale: [f64; 2],
}

impl Drift {
    /// The terms at a place.
    #[inline(always)]
    pub fn at(&self, [x, y]: [f64; 2]) -> [f64; 3] {
        if !self.is_linear {
            return [1.0, 0.0, 0.0];
        }
        let (x, y) = (x - self.anchor[0], y - self.anchor[1]);
        let turns = if self.wraps { (x / 360.0 + ROUNDER) - ROUNDER } else { 0.0 };
        let x = turns.fma(-360.0, x);
        [1.0, (x - self.center[0]) * self.scale[0], (y - self.center[1]) * self.scale[1]]
    }

    /// The terms at a target, which may be one of the samples.
    #[inline(always)]
    pub fn at_target(&self, target: Target, samples: &[Terms]) -> [f64; 3] {
        match samples.get(target.left_out as usize) {
            Some(&[_, one, x, y]) => [one, x, y],
            None => self.at(target.place),
        }
    }
}

/// The generalised least-squares fit of the drift, as the Cholesky factor `R` of `FᵀF`.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Trend {
    /// One over each item on the diagonal of `R`.
    scales: [f64; 3],
    /// The items below it, row by row.
    below: [f64; 3],
    /// `R⁻¹Fᵀz`.
    fit: [f64; 3],
}

impl Trend {
    /// `product(a, b)` is the dot product of two whitened columns of [`Terms`], for `a ≥ b`.
    #[inline(always)]
    pub fn new(is_linear: bool, product: impl Fn(usize, usize) -> f64) -> Self {
        /// Samples lie on a line if a term has less than this share of its square to itself.
        const LEAST_SHARE: f64 = 1e-12;
        let scale = |square: f64, explained: f64| match square - explained {
            rest if rest > LEAST_SHARE * square => reciprocal_root(rest),
            _ => f64::NAN,
        };
        let first = scale(product(1, 1), 0.0);
        let mut trend = Self { scales: [first, 0.0, 0.0], below: [0.0; 3], fit: [0.0; 3] };
        let mut values = [product(1, 0), 0.0, 0.0];
        if is_linear {
            let (x, y) = (product(2, 1) * first, product(3, 1) * first);
            let second = scale(product(2, 2), x * x);
            let xy = (product(3, 2) - x * y) * second;
            trend.scales = [first, second, scale(product(3, 3), y * y + xy * xy)];
            trend.below = [x, y, xy];
            values = [values[0], product(2, 0), product(3, 0)];
        }
        Self { fit: trend.normalize(values), ..trend }
    }

    /// Whether the samples fix the drift.
    pub fn is_determined(&self) -> bool {
        self.scales.iter().all(|scale| !scale.is_nan())
    }

    /// `R⁻¹terms`: the terms in a basis where `FᵀF` is the identity.
    #[inline(always)]
    pub fn normalize(&self, terms: [f64; 3]) -> [f64; 3] {
        let first = terms[0] * self.scales[0];
        let second = (terms[1] - self.below[0] * first) * self.scales[1];
        let third = (terms[2] - self.below[1] * first - self.below[2] * second) * self.scales[2];
        [first, second, third]
    }

    /// What the drift adds to a prediction and to a variance, given a normalised excess.
    #[inline(always)]
    pub fn effect(&self, [a, b, c]: [f64; 3]) -> [f64; 2] {
        [a * self.fit[0] + b * self.fit[1] + c * self.fit[2], a * a + b * b + c * c]
    }

    /// The prediction and the variance at a target with these drift terms. `crossed` has the products
    /// of its whitened covariances with each whitened column of [`Terms`], and `explained` their square.
    #[inline(always)]
    pub fn estimate(
        &self,
        rule: &Rule,
        terms: [f64; 3],
        crossed: Terms,
        explained: f64,
    ) -> [f64; 2] {
        let excess =
            self.normalize([terms[0] - crossed[1], terms[1] - crossed[2], terms[2] - crossed[3]]);
        let [shift, doubt] = self.effect(excess);
        let lagrange = lagrange_term(excess, self.normalize(terms));
        [rule.lagrange.fma(lagrange, crossed[0] + shift), 0.0.greater(1.0 - explained + doubt)]
    }
}

/// The multipliers times a target's drift terms, given those and their excess, both normalised.
#[inline(always)]
pub fn lagrange_term(excess: [f64; 3], terms: [f64; 3]) -> f64 {
    -(excess[0] * terms[0] + excess[1] * terms[1] + excess[2] * terms[2])
}
