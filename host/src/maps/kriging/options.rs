//! What a user chooses about kriging, besides the model.

use crate::device::{self, Work};
use crate::error::require;
use crate::maps::neighborhood::Neighborhood;
use crate::maps::{Drift, Samples};
use crate::{Device, Error, Result, limits};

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
    pub fn check(&self, device: &Device, samples: &Samples) -> Result<()> {
        self.neighborhood.check()?;
        let (count, most) = (samples.values().len(), limits::KRIGING_NEIGHBORS);
        require!(
            self.neighborhood.binding_neighbors(count).is_none_or(|neighbors| neighbors <= most),
            "kriging takes at most {most} neighbours; a few dozen are nearly always enough"
        );
        if self.is_global(count) { check_memory(device, count) } else { Ok(()) }
    }

    /// Whether all targets share one system.
    pub(super) fn is_global(&self, samples: usize) -> bool {
        self.neighborhood.binding_neighbors(samples).is_none()
            && self.neighborhood.radius.is_none_or(|radius| radius == f64::INFINITY)
    }
}

/// Refuses a system of all samples that no device on offer has room for.
fn check_memory(device: &Device, samples: usize) -> Result<()> {
    let on_host = check_host_memory(samples);
    let core_seconds = if on_host.is_ok() { 0.0 } else { f64::INFINITY };
    match device.gpu_for(Work { core_seconds, ..Work::NONE }) {
        Ok(Some(gpu)) => {
            match shortfall(samples, super::gpu::system_bytes(samples), gpu.free_bytes()? as u64) {
                None => Ok(()),
                Some(_) if device.is_auto() => on_host,
                Some(cause) => Err(Error::gpu_full(cause)),
            }
        }
        Err(cause) if !device.is_auto() => Err(cause),
        _ => on_host,
    }
}

pub(super) fn check_host_memory(samples: usize) -> Result<()> {
    shortfall(samples, super::cpu::system_bytes(samples), device::free_host_bytes())
        .map_or(Ok(()), |cause| Err(Error::TooLarge(cause)))
}

fn shortfall(samples: usize, needed: u64, free: u64) -> Option<String> {
    (needed > free).then(|| {
        format!(
            "kriging from all {samples} samples needs {} MiB of memory, and {} MiB are free; use the \
             nearest ones, as with --neighbors 32",
            needed.div_ceil(1 << 20),
            free >> 20
        )
    })
}
