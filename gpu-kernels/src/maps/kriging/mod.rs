//! Kriging (Matheron 1963): the best linear unbiased estimate under a variogram model.
//!
//! All is in shares of the sill, so that the samples' covariances `C` have 1 on the diagonal. With
//! `C = L·Lᵀ`, call `L⁻¹v` the *whitened* `v`. Given the whitened values `z`, drift terms `F` and
//! covariances `c` to a target whose own drift terms are `f`:
//!
//! ```text
//! excess     = f − Fᵀc
//! prediction = c·z + excessᵀ (FᵀF)⁻¹ Fᵀz
//! variance   = 1 − c·c + excessᵀ (FᵀF)⁻¹ excess
//! Lagrange   = −excessᵀ (FᵀF)⁻¹ f
//! ```
//!
//! So the bordered system is never formed, and no pivoting is needed. Over all samples, [`system`]
//! factors `C` once, [`sums`] makes the predictions and [`variance`] finds `c·c`. In neighbourhoods,
//! [`local`] does all that for each target.

pub mod covariance;
pub mod drift;
pub mod local;
pub mod matrix;
pub mod nested;
pub mod sums;
pub mod system;
pub mod variance;

use self::covariance::Covariance;
use self::drift::Drift;
use super::geometry::Surface;
use crate::simt::math::reciprocal_root;

/// A Cholesky pivot below this means a condition number above 10¹³, where few digits are left.
const LEAST_PIVOT: f64 = 1e-13;

/// What a kernel needs to know besides the samples and the targets.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Rule {
    /// What the places lie on.
    pub surface: Surface,
    /// The variogram model.
    pub covariance: Covariance,
    /// The form of the mean.
    pub drift: Drift,
    /// What was taken off the scaled values, so that an offset costs no digits.
    pub mean: f64,
    /// How much of the Lagrange term joins a prediction: 0, or for lognormal kriging the scaled sill.
    pub lagrange: f64,
    /// The greatest gap at which a sample counts.
    pub reach: f64,
}

/// The columns that are whitened for each sample: its value less the mean, and its drift terms.
pub type Terms = [f64; 4];

/// What a column of `L` is multiplied by, given its pivot. If the system is singular that is NaN,
/// which spreads to every result.
#[inline(always)]
pub fn pivot_scale(pivot: f64) -> f64 {
    if pivot >= LEAST_PIVOT { reciprocal_root(pivot) } else { f64::NAN }
}
