//! What a user chooses about kriging, besides the model.

use crate::error::require;
use crate::maps::neighborhood::Neighborhood;
use crate::maps::{Drift, Samples};
use crate::{Device, Result, limits};

/// How [`Kriging`](super::Kriging) works. The default is ordinary kriging over all samples, with
/// variances.
#[derive(Clone, Copy, Debug)]
pub struct KrigingOptions {
    pub(super) drift: Drift,
    pub(super) neighborhood: Neighborhood,
    pub(super) variances: bool,
    pub(super) is_lognormal: bool,
}

impl Default for KrigingOptions {
    fn default() -> Self {
        Self {
            drift: Drift::Constant,
            neighborhood: Neighborhood::default(),
            variances: true,
            is_lognormal: false,
        }
    }
}

impl KrigingOptions {
    /// The form of the unknown mean.
    pub fn drift(self, drift: Drift) -> Self {
        Self { drift, ..self }
    }

    /// Uses only this many of the nearest samples. The earlier sample wins a tie. Nearness is by plain
    /// distance, whatever the anisotropy.
    pub fn neighbors(mut self, count: impl Into<Option<usize>>) -> Self {
        self.neighborhood.neighbors = count.into();
        self
    }

    /// Uses only samples at most this far away: in the coordinates' unit, or in km for lon/lat.
    pub fn radius(mut self, distance: impl Into<Option<f64>>) -> Self {
        self.neighborhood.radius = distance.into();
        self
    }

    /// Whether to give variances. Over n samples they cost n² for each target, where a prediction costs n.
    pub fn variances(self, variances: bool) -> Self {
        Self { variances, ..self }
    }

    /// Whether to krige the samples' [logarithms](Samples::logarithms), which the model is then of.
    /// Predictions come back in the samples' unit, as means and not medians. Variances stay those of the
    /// logarithms, and are worked out even if they are not wanted.
    pub fn lognormal(self, is_lognormal: bool) -> Self {
        Self { is_lognormal, ..self }
    }

    /// Fails as [`Kriging::new`](super::Kriging::new) would for these options, or for want of memory.
    /// It needs no model, so it can come before a long fit.
    #[doc(hidden)]
    pub fn check(&self, device: &Device, samples: &Samples) -> Result<()> {
        self.neighborhood.check()?;
        let (count, most) = (samples.values().len(), limits::KRIGING_NEIGHBORS);
        require!(
            self.neighborhood.binding_neighbors(count).is_none_or(|neighbors| neighbors <= most),
            "kriging takes at most {most} neighbours; a few dozen are nearly always enough"
        );
        if self.is_global(count) { super::memory::check_memory(device, count) } else { Ok(()) }
    }

    /// Whether all targets share one system.
    pub(super) fn is_global(&self, samples: usize) -> bool {
        self.neighborhood.binding_neighbors(samples).is_none()
            && self.neighborhood.radius.is_none_or(|radius| radius == f64::INFINITY)
    }
}
