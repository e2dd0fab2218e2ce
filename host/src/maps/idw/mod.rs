//! Inverse distance weighting: jobs, their pieces, and the choice of a back end.

mod cpu;
mod gpu;
mod model;
mod options;
#[cfg(test)]
mod tests;

use std::ops::ControlFlow;

use ferrowarp_kernels::maps::idw::nested::Weights;

use self::model::Model;
pub use self::options::IdwOptions;
use super::job::{self, Runner, Sink};
use super::piece::Piece;
use super::pyramid::cpu::Levels;
use super::{Geometry, Map, MapSummary, Period, Samples, Validation};
use crate::device::{Backend, Span, Work};
use crate::error::{Error, require, with_callback};
use crate::progress::{Listener, Meter};
use crate::unstable::Timed;
use crate::{Bounds, Device, DeviceUsed, Grid, Result};

/// Estimates values between samples as their mean, weighted by inverse distance.
///
/// On a sample the estimate is that sample's value. The same question on the same back end always
/// gives the same bits, whatever the number of threads.
pub struct Idw {
    backend: Backend<gpu::Solver>,
    model: Model,
    geometry: Geometry,
    listener: Option<Listener>,
    runner: Runner,
}

impl Idw {
    /// Prepares the samples, and puts them on the GPU if that is to be used.
    pub fn new(device: &Device, samples: &Samples, options: IdwOptions) -> Result<Self> {
        options.check()?;
        Self::start(device, samples.geometry(), Model::new(samples, options))
    }

    /// A solver whose every estimate is the mean over a period's maps. Each time stamp makes one map,
    /// from the stations that report then. A map with no station in reach of a place is left out there.
    pub fn for_period(device: &Device, period: &Period, options: IdwOptions) -> Result<Self> {
        options.check()?;
        Self::start(device, period.stations().geometry(), Model::of_period(period, options))
    }

    fn start(device: &Device, geometry: Geometry, model: Model) -> Result<Self> {
        let mut backend = Backend::new(device);
        backend.choose(Work::NONE, |gpu| gpu::Solver::new(gpu, &model), |_, _| Ok(()))?;
        Ok(Self {
            backend,
            runner: Runner::new(model.piece_len()),
            model,
            geometry,
            listener: None,
        })
    }

    /// Where the latest job ran. [`Device::auto`] moves to the GPU at the first job that is large
    /// enough, and stays there.
    pub fn device(&self) -> DeviceUsed {
        self.backend.used()
    }

    /// Calls `listener` during each job with the share that is done, from 0 to 1, and from any
    /// thread. If it breaks, the job ends with [`Error::Cancelled`].
    pub fn on_progress(
        &mut self,
        listener: impl Fn(f64) -> ControlFlow<()> + Send + Sync + 'static,
    ) {
        self.listener = Some(Box::new(listener));
    }

    /// The estimate at each place, or NaN where no sample is in reach.
    pub fn at(&mut self, places: &[[f64; 2]]) -> Result<Vec<f64>> {
        self.geometry.check_points(places)?;
        let bounds = Bounds::around(places.iter().copied());
        Ok(self.collect(Some(bounds), Piece::of_points(places))?.values)
    }

    /// The estimate at the centre of each cell.
    pub fn map(&mut self, grid: &Grid) -> Result<Map> {
        self.geometry.check_grid(grid)?;
        self.collect(Some(grid.bounds()), Piece::of_grid(grid))
    }

    /// Like [`map`](Self::map), for a grid of any size: hands whole rows to `sink` as they are
    /// ready, from north to south, and holds at most 8 MiB of them.
    /// An error from `sink` ends the job.
    pub fn map_in_bands<E: From<Error>>(
        &mut self,
        grid: &Grid,
        mut sink: impl FnMut(&[f64]) -> Result<(), E>,
    ) -> Result<MapSummary, E> {
        self.geometry.check_grid(grid)?;
        with_callback(|check| {
            let mut sink = |layers: &[Vec<f64>]| check(sink(&layers[0]));
            Ok(self.run(Some(grid.bounds()), Piece::of_grid(grid), Some(&mut sink))?[0])
        })
    }

    /// The statistics of a map alone. On a GPU, its values never leave the card.
    pub fn summarize(&mut self, grid: &Grid) -> Result<MapSummary> {
        self.geometry.check_grid(grid)?;
        Ok(self.run(Some(grid.bounds()), Piece::of_grid(grid), None)?[0])
    }

    /// Estimates each sample from the others. A period with gaps in its readings is refused.
    pub fn cross_validate(&mut self) -> Result<Validation> {
        require!(self.model.rounds.len() == 1, "a period with gaps cannot be cross-validated");
        let predictions = self.collect(None, Piece::of_samples(self.model.sites.samples.len()))?;
        let sites = &self.model.sites;
        Ok(Validation::new(sites.in_input_order(&predictions.values), &sites.input_values()))
    }

    fn collect(&mut self, bounds: Option<Bounds>, job: Piece) -> Result<Map> {
        Ok(job::collect(job.len, 1, |sink| self.run(bounds, job, Some(sink)))?.remove(0))
    }

    /// The targets lie within `bounds`, or else are the samples.
    fn run(
        &mut self,
        bounds: Option<Bounds>,
        job: Piece,
        sink: Option<Sink>,
    ) -> Result<Vec<MapSummary>> {
        let Self { backend, model, runner, .. } = self;
        let (rule, longest) = (&model.rule_within(bounds), runner.longest_piece(job));
        let pyramid = model.pyramid(rule, &job);
        let (pyramid, mut levels) = (pyramid.as_ref(), Levels::default());
        backend.choose(
            pyramid.map_or_else(|| model.work(rule, &job), |it| Work::of_f64(it.cost.instructions)),
            |gpu| gpu::Solver::new(gpu, model),
            |gpu, solver| longest.map_or(Ok(()), |it| solver.start(gpu, model, rule, pyramid, &it)),
        )?;
        let meter = Meter::new(self.listener.as_ref(), backend.cluster().share_of(job.len));
        runner.run(
            (job, pyramid),
            &[model.sites.value_unit],
            backend,
            sink,
            |gpu, solver, piece| {
                let summary = match pyramid.zip(piece.band()) {
                    Some((pyramid, band)) => solver.run_nested(gpu, rule, pyramid, band)?,
                    None => solver.run(gpu, model, rule, piece)?,
                };
                meter.advance(piece.len).map(|()| vec![summary])
            },
            |piece, layers| match pyramid.zip(piece.band()) {
                Some((pyramid, band)) => {
                    let weights = Weights { rule, tree: model.sites.tree() };
                    levels.fill(pyramid, &weights, band, &mut layers[0], &meter)
                }
                None => cpu::fill(model, rule, piece, &mut layers[0], &meter),
            },
        )
    }
}

impl Timed for Idw {
    fn take_spans(&mut self) -> Result<Vec<Span>> {
        self.backend.take_spans()
    }
}
