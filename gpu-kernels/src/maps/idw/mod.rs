//! Inverse distance weighting (Shepard 1968): Σ wᵢzᵢ / Σ wᵢ, with wᵢ = dᵢ^−power.
//!
//! There are two ways to take the sum.
//! - [`quick`] adds raw weights with no branch, and serves sums over all samples. It fails on a
//!   sample, or when a large power takes the weights out of range, and can tell that it has.
//! - [`careful`] measures each weight against the nearest sample's, and never fails. It serves
//!   neighbourhoods, and the few targets where the quick sum gave up.

pub mod careful;
pub mod few;
pub mod grid;
pub mod listed;
pub mod nested;
pub mod quick;
pub mod rounds;

use super::geometry::Surface;
use crate::simt::math::Real;

/// What a kernel needs to know besides the samples and the targets.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Rule {
    /// What the places lie on.
    pub surface: Surface,
    /// How a quick sum turns gaps into weights.
    pub law: quick::Law,
    /// Whether a quick sum works in `f32`.
    pub single: bool,
    /// Half the power, since distances come squared.
    pub half_power: f64,
    /// One over a typical gap, which keeps the weights of a quick sum near 1.
    pub per_typical_gap: f64,
    /// The greatest gap at which a sample counts.
    pub reach: f64,
    /// The least of the samples' scaled values.
    pub lowest: f64,
    /// The greatest of them.
    pub highest: f64,
    /// The power of two that turns a scaled value back into the user's.
    pub value_unit: f64,
}

impl Rule {
    /// Keeps rounding from carrying a mean outside the samples' range. NaN stays NaN.
    #[inline(always)]
    fn bounded(&self, mean: f64) -> f64 {
        self.highest.lesser(self.lowest.greater(mean))
    }
}
