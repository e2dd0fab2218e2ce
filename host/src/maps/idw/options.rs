//! What a user chooses about inverse distance weighting.

use crate::error::require;
use crate::{Precision, Result};

/// How [`Idw`](super::Idw) weighs samples. The default is power 2 over all samples, in `f64`.
#[derive(Clone, Copy, Debug)]
pub struct IdwOptions {
    pub(super) power: f64,
    pub(super) neighbors: Option<usize>,
    pub(super) radius: Option<f64>,
    pub(super) precision: Precision,
}

impl Default for IdwOptions {
    fn default() -> Self {
        Self { power: 2.0, neighbors: None, radius: None, precision: Precision::F64 }
    }
}

impl IdwOptions {
    /// A sample at distance d weighs d to the minus this power, which is above 0.
    pub fn power(self, power: f64) -> Self {
        Self { power, ..self }
    }

    /// Uses only this many of the nearest samples. The earlier sample wins a tie.
    pub fn neighbors(self, count: impl Into<Option<usize>>) -> Self {
        Self { neighbors: count.into(), ..self }
    }

    /// Uses only samples at most this far away: in the coordinates' unit, or in km for lon/lat.
    pub fn radius(self, distance: impl Into<Option<f64>>) -> Self {
        Self { radius: distance.into(), ..self }
    }

    /// With [`Precision::F32`], sums over all samples are quicker, and right to 1e-4 of the values'
    /// size. Neighbourhoods, and powers above 8, stay in `f64`.
    pub fn precision(self, precision: Precision) -> Self {
        Self { precision, ..self }
    }

    pub(super) fn check(&self) -> Result<()> {
        let Self { power, neighbors, radius, .. } = *self;
        require!(power > 0.0 && power.is_finite(), "the power must be above 0, not {power:?}");
        require!(neighbors != Some(0), "the number of neighbours must be at least 1");
        if let Some(radius) = radius {
            require!(radius >= 0.0, "the radius must be 0 or more, not {radius:?}");
        }
        Ok(())
    }
}
