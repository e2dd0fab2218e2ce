//! Inverse distance weighting: jobs, their pieces, and the choice of a back end.

mod cpu;
mod gpu;
mod model;
mod options;
#[cfg(test)]
mod tests;

use std::ops::ControlFlow;

use ferrowarp_kernels::maps::idw::Rule;
use ferrowarp_kernels::summary::Summary;

use self::model::Model;
pub use self::options::IdwOptions;
use super::piece::Piece;
use super::{Geometry, Map, MapSummary, Samples, Validation};
use crate::device::{Gpu, Work};
use crate::error::require;
use crate::progress::{Listener, Meter};
use crate::{Bounds, Device, DeviceUsed, Error, Grid, Result};

/// The most values that the host holds at a time: 8 MiB, which stays in cache on its way to a file.
const SLAB_LEN: usize = 1 << 20;

/// Takes a job's values, a slab at a time and in order.
type Sink<'a> = &'a mut dyn FnMut(&[f64]) -> Result<()>;

enum Backend {
    /// With the reason, if `auto` chose it.
    Cpu(Option<String>),
    Gpu(Box<gpu::Solver>),
}

/// Estimates values between samples as their mean, weighted by inverse distance.
///
/// On a sample the estimate is that sample's value. The same question on the same back end always
/// gives the same bits, whatever the number of threads.
pub struct Idw {
    device: Device,
    backend: Backend,
    model: Model,
    geometry: Geometry,
    listener: Option<Listener>,
    /// The most targets in a piece.
    piece_len: usize,
    /// The most values in a slab.
    slab_len: usize,
    slab: Vec<f64>,
}

impl Idw {
    /// Prepares the samples, and puts them on the GPU if that is to be used.
    pub fn new(device: &Device, samples: &Samples, options: IdwOptions) -> Result<Self> {
        options.check()?;
        let model = Model::new(samples, options);
        let mut idw = Self {
            device: device.clone(),
            backend: Backend::Cpu(None),
            piece_len: model.piece_len(),
            model,
            geometry: samples.geometry(),
            listener: None,
            slab_len: SLAB_LEN,
            slab: Vec::new(),
        };
        idw.choose_backend(Work::NONE, None)?;
        Ok(idw)
    }

    /// Where the latest job ran. [`Device::auto`] moves to the GPU at the first job that is large
    /// enough, and stays there.
    pub fn device(&self) -> DeviceUsed {
        match &self.backend {
            Backend::Cpu(note) => DeviceUsed::cpu(note.clone()),
            Backend::Gpu(solver) => DeviceUsed::gpu(&solver.gpu),
        }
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
        for (index, &place) in places.iter().enumerate() {
            let checked = self.geometry.check(place);
            checked.map_err(|cause| Error::Invalid(format!("point {index}: {cause}")))?;
        }
        let rule = self.model.rule_within(Some(Bounds::around(places.iter().copied())));
        Ok(self.collect(&rule, Piece::of_points(places))?.0)
    }

    /// The estimate at the centre of each cell.
    pub fn map(&mut self, grid: &Grid) -> Result<Map> {
        let (values, summary) = self.collect(&self.rule_for(grid)?, Piece::of_grid(grid))?;
        Ok(Map { values, summary })
    }

    /// Like [`map`](Self::map), for a grid of any size: hands whole rows to `sink` as they are
    /// ready, from north to south, and holds at most 8 MiB of them.
    pub fn map_in_bands(
        &mut self,
        grid: &Grid,
        mut sink: impl FnMut(&[f64]) -> Result<()>,
    ) -> Result<MapSummary> {
        self.run(&self.rule_for(grid)?, Piece::of_grid(grid), Some(&mut sink))
    }

    /// The statistics of a map alone. On a GPU, its values never leave the card.
    pub fn summarize(&mut self, grid: &Grid) -> Result<MapSummary> {
        self.run(&self.rule_for(grid)?, Piece::of_grid(grid), None)
    }

    /// Estimates each sample from the others.
    pub fn cross_validate(&mut self) -> Result<Validation> {
        let (rule, count) = (self.model.rule_within(None), self.model.sites.samples.len());
        let (in_tree_order, _) = self.collect(&rule, Piece::of_samples(count))?;

        let sites = &self.model.sites;
        let (mut predictions, mut observed) = (vec![0.0; count], vec![0.0; count]);
        for ((&rank, sample), predicted) in
            sites.ranks.iter().zip(&sites.samples).zip(in_tree_order)
        {
            predictions[rank as usize] = predicted;
            observed[rank as usize] = sample.value * sites.value_unit;
        }
        Ok(Validation::new(predictions, &observed))
    }

    pub(crate) fn gpu(&mut self) -> Option<&mut Gpu> {
        match &mut self.backend {
            Backend::Cpu(_) => None,
            Backend::Gpu(solver) => Some(&mut solver.gpu),
        }
    }

    fn rule_for(&self, grid: &Grid) -> Result<Rule> {
        let bounds = grid.bounds();
        if self.geometry == Geometry::LonLat {
            let ([_, top], [_, bottom]) = (grid.center(0, 0), grid.center(0, grid.height() - 1));
            // The slack is for cells that are centred on a pole, but for rounding.
            require!(
                top.max(-bottom) <= 90.0 + 1e-9 && bounds.east.max(-bounds.west) <= 720.0,
                "the bounds {:?} are off the globe; give --bounds west,south,east,north in degrees",
                <[f64; 4]>::from(bounds)
            );
        }
        Ok(self.model.rule_within(Some(bounds)))
    }

    fn collect(&mut self, rule: &Rule, job: Piece) -> Result<(Vec<f64>, MapSummary)> {
        let mut all = Vec::new();
        require!(
            all.try_reserve_exact(job.len).is_ok(),
            "the values need {} MiB, which is more than there is; compute them in bands",
            job.len >> 17
        );
        let mut keep = |values: &[f64]| {
            all.extend_from_slice(values);
            Ok(())
        };
        let summary = self.run(rule, job, Some(&mut keep))?;
        Ok((all, summary))
    }

    fn run(&mut self, rule: &Rule, job: Piece, mut sink: Option<Sink>) -> Result<MapSummary> {
        let longest = job.split(self.piece_len).next();
        self.choose_backend(self.model.work(rule, &job), longest.as_ref().map(|it| (rule, it)))?;

        let Self { backend, model, slab, slab_len, .. } = self;
        let meter = Meter::new(self.listener.as_ref(), job.len as u64);
        let mut summary = Summary::EMPTY;
        for piece in job.split(self.piece_len) {
            // A GPU needs a large piece to be busy. The host takes its values a slab at a time.
            if let Backend::Gpu(solver) = backend {
                summary = summary.merge(solver.run(model, rule, &piece)?);
                meter.advance(piece.len)?;
                if sink.is_none() {
                    continue;
                }
            }
            let mut first = 0;
            for part in piece.split(*slab_len) {
                slab.resize(part.len, 0.0);
                match backend {
                    Backend::Cpu(_) => {
                        summary = summary.merge(cpu::run(model, rule, &part, slab, &meter)?)
                    }
                    Backend::Gpu(solver) => solver.fetch(first, slab)?,
                }
                sink.iter_mut().try_for_each(|sink| sink(slab))?;
                first += part.len;
            }
        }
        Ok(MapSummary::new(summary, model.sites.value_unit, job.len as u64))
    }

    /// Takes all the device memory that a job needs before it starts, so that `auto` can still
    /// turn to the CPU.
    fn choose_backend(&mut self, work: Work, longest: Option<(&Rule, &Piece)>) -> Result<()> {
        let mut attempt = || {
            if let Backend::Cpu(note) = &mut self.backend {
                let Some(gpu) = self.device.gpu_for(work)? else {
                    *note = self
                        .device
                        .is_auto()
                        .then(|| "the job would gain nothing from a GPU".into());
                    return Ok(());
                };
                self.backend = Backend::Gpu(Box::new(gpu::Solver::new(gpu, &self.model)?));
            }
            match (&mut self.backend, longest) {
                (Backend::Gpu(solver), Some((rule, piece))) => {
                    solver.reserve(&self.model, rule, piece)
                }
                _ => Ok(()),
            }
        };
        match attempt() {
            Err(cause) if self.device.is_auto() => {
                self.backend = Backend::Cpu(Some(cause.to_string()));
                Ok(())
            }
            outcome => outcome,
        }
    }
}
