//! What a user chooses about inverse distance weighting.

use crate::error::require;
use crate::maps::neighborhood::Neighborhood;
use crate::{Precision, Result};

/// How [`Idw`](super::Idw) weighs samples. The default is power 2 over all samples, in `f64`.
#[derive(Clone, Copy, Debug)]
pub struct IdwOptions {
    pub(super) power: f64,
    pub(super) neighborhood: Neighborhood,
    pub(super) precision: Precision,
}

impl Default for IdwOptions {
    fn default() -> Self {
        Self { power: 2.0, neighborhood: Neighborhood::default(), precision: Precision::F64 }
    }
}

impl IdwOptions {
    /// A sample at distance d weighs d to the minus this power, which is above 0.
    pub fn power(self, power: f64) -> Self {
        Self { power, ..self }
    }

    /// Uses only this many of the nearest samples. The earlier sample wins a tie.
    pub fn neighbors(mut self, count: impl Into<Option<usize>>) -> Self {
        self.neighborhood.neighbors = count.into();
        self
    }

    /// Uses only samples at most this far away: in the coordinates' unit, or in km for lon/lat.
    pub fn radius(mut self, distance: impl Into<Option<f64>>) -> Self {
        self.neighborhood.radius = distance.into();
        self
    }

    /// With [`Precision::F32`], sums over all samples are quicker, and right to 1e-4 of the values'
    /// size. Neighbourhoods, and powers above 8, stay in `f64`.
    pub fn precision(self, precision: Precision) -> Self {
        Self { precision, ..self }
    }

    pub(super) fn check(&self) -> Result<()> {
        let power = self.power;
        require!(power > 0.0 && power.is_finite(), "the power must be above 0, not {power:?}");
        self.neighborhood.check()
    }
}
