//! Inverse distance weighting: jobs, their pieces, and the choice of a back end.

mod cpu;
mod gpu;
mod model;
mod options;
#[cfg(test)]
mod tests;

use std::ops::ControlFlow;

use ferrowarp_kernels::maps::idw::grid::TILE;
use ferrowarp_kernels::maps::targets::{Band, Targets};
use ferrowarp_kernels::summary::Summary;

use self::model::{Model, Piece};
pub use self::options::IdwOptions;
use super::{Geometry, Map, MapSummary, Samples, Validation};
use crate::device::{Gpu, Work};
use crate::error::require;
use crate::progress::{Listener, Meter};
use crate::{Bounds, Device, DeviceUsed, Error, Grid, Result};

/// Takes the values of each piece, in order.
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
    /// The values of the latest piece.
    values: Vec<f64>,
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
            values: Vec::new(),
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
        let places: Vec<_> = places.iter().map(|&place| self.geometry.canonical(place)).collect();
        let piece = |points| Piece { rule, targets: Targets::Points, points, len: points.len() };
        let pieces: Vec<_> = places.chunks(self.piece_len).map(piece).collect();
        Ok(self.collect(&pieces)?.0)
    }

    /// The estimate at the centre of each cell.
    pub fn map(&mut self, grid: &Grid) -> Result<Map> {
        let (values, summary) = self.collect(&self.bands(grid)?)?;
        Ok(Map { values, summary })
    }

    /// Like [`map`](Self::map), for a grid of any size: hands whole rows to `sink` as they are
    /// ready, from north to south, and holds at most 128 MiB of them.
    pub fn map_in_bands(
        &mut self,
        grid: &Grid,
        mut sink: impl FnMut(&[f64]) -> Result<()>,
    ) -> Result<MapSummary> {
        self.run(&self.bands(grid)?, Some(&mut sink))
    }

    /// The statistics of a map alone. On a GPU, its values never leave the card.
    pub fn summarize(&mut self, grid: &Grid) -> Result<MapSummary> {
        self.run(&self.bands(grid)?, None)
    }

    /// Estimates each sample from the others.
    pub fn cross_validate(&mut self) -> Result<Validation> {
        let (rule, count) = (self.model.rule_within(None), self.model.sites.samples.len());
        let piece = |first: usize| {
            let len = self.piece_len.min(count - first);
            Piece { rule, targets: Targets::LeftOut(first as u32), points: &[], len }
        };
        let pieces: Vec<_> = (0..count).step_by(self.piece_len).map(piece).collect();
        let (in_tree_order, _) = self.collect(&pieces)?;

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

    fn bands(&self, grid: &Grid) -> Result<Vec<Piece<'static>>> {
        let (bounds, [dx, dy]) = (grid.bounds(), grid.cell_size());
        if self.geometry == Geometry::LonLat {
            let ([_, top], [_, bottom]) = (grid.center(0, 0), grid.center(0, grid.height() - 1));
            // The slack is for cells that are centred on a pole, but for rounding.
            require!(
                top.max(-bottom) <= 90.0 + 1e-9 && bounds.east.max(-bounds.west) <= 720.0,
                "the bounds {:?} are off the globe; give --bounds west,south,east,north in degrees",
                <[f64; 4]>::from(bounds)
            );
        }
        let rule = self.model.rule_within(Some(bounds));
        let most_rows = match (self.piece_len / grid.width()).max(1) {
            rows if rows > TILE => rows - rows % TILE,
            rows => rows,
        };
        let piece = |first_row: usize| {
            let (width, rows) = (grid.width(), most_rows.min(grid.height() - first_row));
            let band = Band {
                west: bounds.west,
                north: bounds.north,
                dx,
                dy,
                width: width as u32,
                first_row: first_row as u32,
                rows: rows as u32,
            };
            Piece { rule, targets: Targets::Cells(band), points: &[], len: width * rows }
        };
        Ok((0..grid.height()).step_by(most_rows).map(piece).collect())
    }

    fn collect(&mut self, pieces: &[Piece]) -> Result<(Vec<f64>, MapSummary)> {
        let count: usize = pieces.iter().map(|piece| piece.len).sum();
        let mut all = Vec::new();
        require!(
            all.try_reserve_exact(count).is_ok(),
            "{count} values need {} MiB, which is more than there is; compute them in bands",
            count >> 17
        );
        let mut keep = |values: &[f64]| {
            all.extend_from_slice(values);
            Ok(())
        };
        let summary = self.run(pieces, Some(&mut keep))?;
        Ok((all, summary))
    }

    /// No piece is longer than the first.
    fn run(&mut self, pieces: &[Piece], mut sink: Option<Sink>) -> Result<MapSummary> {
        let count = pieces.iter().map(|piece| piece.len as u64).sum();
        if let Some(first) = pieces.first() {
            self.choose_backend(self.model.work(first, count), Some(first))?;
            let needs_room = sink.is_some() || matches!(self.backend, Backend::Cpu(_));
            if needs_room && self.values.len() < first.len {
                self.values = vec![0.0; first.len];
            }
        }
        let meter = Meter::new(self.listener.as_ref(), count);
        let mut summary = Summary::EMPTY;
        for piece in pieces {
            summary = summary.merge(match &mut self.backend {
                Backend::Cpu(_) => {
                    cpu::run(&self.model, piece, &mut self.values[..piece.len], &meter)?
                }
                Backend::Gpu(solver) => {
                    let values = sink.is_some().then(|| &mut self.values[..piece.len]);
                    solver.run(&self.model, piece, values, &meter)?
                }
            });
            if let Some(sink) = &mut sink {
                sink(&self.values[..piece.len])?;
            }
        }
        Ok(MapSummary::new(summary, self.model.sites.value_unit, count))
    }

    /// Takes all the device memory that a job needs before it starts, so that `auto` can still
    /// turn to the CPU.
    fn choose_backend(&mut self, work: Work, longest: Option<&Piece>) -> Result<()> {
        let mut attempt = || {
            if let Backend::Cpu(note) = &mut self.backend {
                let Some(gpu) = self.device.gpu_for(work)? else {
                    *note = self.device.is_auto().then(|| "a GPU would be no quicker".into());
                    return Ok(());
                };
                self.backend = Backend::Gpu(Box::new(gpu::Solver::new(gpu, &self.model)?));
            }
            match (&mut self.backend, longest) {
                (Backend::Gpu(solver), Some(piece)) => solver.reserve(&self.model, piece),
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
