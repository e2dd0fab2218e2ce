//! Variograms: how far values differ with the distance between them. The conventions are gstat's.

mod cpu;
mod fit;
mod gpu;
mod model;
#[cfg(test)]
mod tests;

use std::ops::ControlFlow;

use bytemuck::Zeroable;
use ferrowarp_kernels::elementary::{sin_cos_degrees, squared_arc};
use ferrowarp_kernels::maps::geometry::gap;
use ferrowarp_kernels::maps::variogram::{Bin, Binning, WINDOW, samples_in, tile_count};

pub use self::fit::NoFit;
pub use self::model::{Anisotropy, Shape, VariogramModel};
use super::drift::Design;
use super::neighborhood::Neighborhood;
use super::sites::Sites;
use super::{Drift, Geometry, Samples};
use crate::device::{Backend, Span, Work};
use crate::error::require;
use crate::progress::{Listener, Meter};
use crate::unstable::Timed;
use crate::{Device, DeviceUsed, Precision, Result, limits};

/// How pairs of samples are binned. The default is 15 bins, out to a third of the samples' extent.
#[derive(Clone, Copy, Debug)]
pub struct VariogramOptions {
    lags: usize,
    cutoff: Option<f64>,
    drift: Drift,
}

impl Default for VariogramOptions {
    fn default() -> Self {
        Self { lags: 15, cutoff: None, drift: Drift::Constant }
    }
}

impl VariogramOptions {
    /// This many bins of equal width. A pair on the edge between two belongs to the nearer.
    pub fn lags(self, lags: usize) -> Self {
        Self { lags, ..self }
    }

    /// The far edge of the last bin: in the coordinates' unit, or in km for lon/lat.
    pub fn cutoff(self, distance: impl Into<Option<f64>>) -> Self {
        Self { cutoff: distance.into(), ..self }
    }

    /// With [`Drift::Linear`], the least-squares plane is taken off the values first.
    pub fn drift(self, drift: Drift) -> Self {
        Self { drift, ..self }
    }

    fn check(&self) -> Result<()> {
        let (lags, most) = (self.lags, limits::LAGS);
        require!((1..=most).contains(&lags), "the lags must number from 1 to {most}, not {lags}");
        if let Some(cutoff) = self.cutoff {
            require!(
                cutoff > 0.0 && cutoff.is_finite(),
                "the cutoff must be above 0, not {cutoff:?}"
            );
        }
        Ok(())
    }
}

/// The pairs of samples in one bin.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Lag {
    /// How many there are: at least one.
    pub pairs: u64,
    /// Their mean distance.
    pub distance: f64,
    /// Half the mean squared difference of their values.
    pub gamma: f64,
}

/// A sample variogram.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Variogram {
    /// The far edge of the last bin.
    pub cutoff: f64,
    /// The direction of its pairs in degrees clockwise from north, unless it has all.
    pub direction: Option<f64>,
    /// The bins that are not empty, from the nearest on.
    pub lags: Vec<Lag>,
}

/// Makes the variograms of some samples.
///
/// The same question on the same back end always gives the same bits, whatever the number of threads.
pub struct Variography {
    backend: Backend<gpu::Solver>,
    sites: Sites,
    geometry: Geometry,
    cutoff: f64,
    lags: usize,
    listener: Option<Listener>,
    /// The most tiles in a piece.
    piece_len: usize,
}

impl Variography {
    /// Prepares the samples, and puts them on the GPU if that is to be used.
    pub fn new(device: &Device, samples: &Samples, options: VariogramOptions) -> Result<Self> {
        options.check()?;
        let mut sites = Sites::new(samples);
        if options.drift != Drift::Constant {
            let residuals = Design::new(options.drift, samples, &sites).residuals();
            sites.samples.iter_mut().zip(residuals).for_each(|(sample, it)| sample.value = it);
        }
        let (geometry, lags) = (samples.geometry(), options.lags);
        let cutoff = options.cutoff.unwrap_or_else(|| {
            let [low, high] = samples.bounds().corners().map(|it| sites.surface.position(it));
            let gap = gap(low, high);
            let squared = if geometry == Geometry::Planar { gap } else { squared_arc(gap) };
            // Not a third: this is the number that gstat uses.
            0.33333 * squared.sqrt() * sites.distance_unit()
        });
        let mut backend = Backend::new(device);
        backend.choose(Work::NONE, |gpu| gpu::Solver::new(gpu, &sites), |_, _| Ok(()))?;
        let piece_len = 4096 / lags.div_ceil(WINDOW);
        Ok(Self { backend, sites, geometry, cutoff, lags, listener: None, piece_len })
    }

    /// Where the latest job ran, as for [`Idw::device`](super::Idw::device).
    pub fn device(&self) -> DeviceUsed {
        self.backend.used()
    }

    /// Reports on each job, and can cancel it, as for [`Idw::on_progress`](super::Idw::on_progress).
    pub fn on_progress(
        &mut self,
        listener: impl Fn(f64) -> ControlFlow<()> + Send + Sync + 'static,
    ) {
        self.listener = Some(Box::new(listener));
    }

    /// The variogram of the pairs in all directions.
    pub fn variogram(&mut self) -> Result<Variogram> {
        self.run(None, 0.0)
    }

    /// The variogram of the pairs that lie within `tolerance` degrees of a direction, which is in
    /// degrees clockwise from north. The samples have to be planar.
    pub fn variogram_along(&mut self, direction: f64, tolerance: f64) -> Result<Variogram> {
        self.geometry.check_has_directions()?;
        require!(direction.abs() <= 360.0, "a direction must be within ±360, not {direction:?}");
        require!(
            tolerance > 0.0 && tolerance <= 90.0,
            "the tolerance must be above 0 and at most 90 degrees, not {tolerance:?}"
        );
        // The slack keeps in the pairs of a lattice that lie just on the edge.
        self.run(Some(direction), sin_cos_degrees(tolerance).1.powi(2) * (1.0 - 1e-14))
    }

    fn run(&mut self, direction: Option<f64>, least_alignment: f64) -> Result<Variogram> {
        let (distance_unit, value_unit) = (self.sites.distance_unit(), self.sites.value_unit);
        let bins = self.bin(&Binning {
            metric: self.sites.metric(None),
            lags: self.lags as u32,
            // Beyond these, no pair's bin would change.
            cutoff: (self.cutoff / distance_unit).clamp(1e-300, 1e100),
            direction: sin_cos_degrees(direction.unwrap_or(0.0)).into(),
            least_alignment,
        })?;
        let lag = |Bin { pairs, distances, squares }| Lag {
            pairs,
            distance: distances / pairs as f64 * distance_unit,
            gamma: squares / (2 * pairs) as f64 * value_unit * value_unit,
        };
        let lags: Vec<Lag> = bins.into_iter().filter(|bin| bin.pairs > 0).map(lag).collect();
        require!(
            lags.iter().all(|lag| lag.gamma.is_finite()),
            "values of about {value_unit:.0e} are too large to square; is one of them --nodata?"
        );
        Ok(Variogram { cutoff: self.cutoff, direction, lags })
    }

    fn bin(&mut self, binning: &Binning) -> Result<Vec<Bin>> {
        let Self { backend, sites, piece_len, .. } = self;
        let (count, tiles) = (sites.samples.len(), tile_count(sites.samples.len()));
        let in_reach =
            Neighborhood { neighbors: None, radius: Some(self.cutoff) }.typical_size(sites);
        let pairs = count as f64 * in_reach / 2.0;
        backend.choose(
            Work {
                core_seconds: pairs * 2e-9,
                gpu_instructions: pairs * 40.0,
                precision: Precision::F64,
            },
            |gpu| gpu::Solver::new(gpu, sites),
            |gpu, solver| solver.reserve(gpu, binning, tiles.min(*piece_len)),
        )?;

        // A tile meets only the samples that follow it, so the early ones take longest.
        let steps = |tile: usize| count - samples_in(tile, count).start;
        let meter = Meter::new(self.listener.as_ref(), (0..tiles).map(steps).sum::<usize>() as u64);
        let mut whole = vec![Bin::zeroed(); self.lags];
        for first in (0..tiles).step_by(*piece_len) {
            let piece = first..tiles.min(first + *piece_len);
            let parts = match backend.on_gpu() {
                Some((gpu, solver)) => {
                    let parts = solver.run(gpu, binning, piece.clone())?;
                    meter.advance(piece.map(steps).sum()).map(|()| parts)?
                }
                None => cpu::run(sites.tree(), binning, piece, |tile| meter.advance(steps(tile)))?,
            };
            for part in parts {
                whole.iter_mut().zip(part).for_each(|(whole, part)| whole.add(part));
            }
        }
        Ok(whole)
    }
}

impl Timed for Variography {
    fn take_spans(&mut self) -> Result<Vec<Span>> {
        self.backend.take_spans()
    }
}
