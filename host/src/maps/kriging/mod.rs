//! Kriging: jobs, the one system that they may share, and the choice of a back end.

mod cpu;
mod far_field;
mod gpu;
mod lognormal;
mod memory;
mod model;
mod options;
mod solution;
#[cfg(test)]
mod tests;
mod validation;

use std::ops::ControlFlow;

use ferrowarp_kernels::maps::kriging::Rule;

use self::far_field::Magnification;
use self::model::Model;
pub use self::options::KrigingOptions;
use self::solution::Solution;
use super::job::{self, Runner, Sink};
use super::piece::Piece;
use super::pyramid::Pyramid;
use super::{Estimates, Geometry, Map, MapSummary, Samples, VariogramModel};
use crate::device::{Backend, Span, Work};
use crate::error::{Error, with_callback};
use crate::progress::{Listener, Meter};
use crate::unstable::{KrigingVariants, Timed};
use crate::{Bounds, Device, DeviceUsed, Grid, Result};

/// Why a kriging system has no solution.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Singularity {
    /// Under this model some samples are too alike to tell apart. A nugget mends that.
    Covariance,
    /// The samples lie on a line, so they do not fix a linear drift.
    Drift,
}

/// Estimates values between samples as their best linear unbiased predictor under a variogram model.
///
/// On a sample the estimate is that sample's value, with a variance of 0. Where the system is singular
/// it is NaN: see [`singularity`](Self::singularity). The same question on the same back end always
/// gives the same bits, whatever the number of threads.
pub struct Kriging {
    backend: Backend<gpu::Solver>,
    /// The system of all samples, once the CPU has solved it.
    on_cpu: Option<cpu::System>,
    model: Model,
    /// 1, or 2 with the variances.
    layers: usize,
    /// The samples' own values, if the model has their logarithms.
    lognormal_values: Option<Vec<f64>>,
    geometry: Geometry,
    listener: Option<Listener>,
    runner: Runner,
}

impl Kriging {
    /// Prepares the samples, and puts them on the GPU if that is to be used. A system of all samples
    /// is refused now if it cannot fit in memory, and is factored once, by the first job.
    pub fn new(
        device: &Device,
        samples: &Samples,
        variogram: VariogramModel,
        options: KrigingOptions,
    ) -> Result<Self> {
        variogram.check()?;
        variogram.anisotropy.map(|_| samples.geometry().check_has_directions()).transpose()?;
        options.check(device, samples)?;
        let logarithms = options.is_lognormal.then(|| samples.logarithms()).transpose()?;
        let model = Model::new(logarithms.as_ref().unwrap_or(samples), variogram, options);
        let (layers, lognormal_values) =
            (1 + usize::from(options.variances), logarithms.map(|_| samples.values().into()));
        let mut backend = Backend::new(device);
        backend.choose(Work::NONE, |gpu| gpu::Solver::new(gpu, &model), |_, _| Ok(()))?;
        let (geometry, runner) = (samples.geometry(), Runner::new(model.piece_len()));
        Ok(Self {
            backend,
            on_cpu: None,
            model,
            layers,
            lognormal_values,
            geometry,
            listener: None,
            runner,
        })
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

    /// Why the system of all samples has no solution, if it has none. This factors it, unless a job has
    /// already. Neighbourhoods have a system each, so for them the answer is always `None`.
    pub fn singularity(&mut self) -> Result<Option<Singularity>> {
        self.prepare(0.0, None, None)?;
        Ok(self.solution().and_then(|solution| solution.singularity))
    }

    /// The estimates at each place.
    pub fn at(&mut self, places: &[[f64; 2]]) -> Result<Estimates<Vec<f64>>> {
        self.geometry.check_points(places)?;
        let maps =
            self.collect(Bounds::around(places.iter().copied()), Piece::of_points(places))?;
        Ok(Estimates::of(maps.into_iter().map(|map| map.values)))
    }

    /// The estimates at the centre of each cell.
    pub fn map(&mut self, grid: &Grid) -> Result<Estimates<Map>> {
        self.geometry.check_grid(grid)?;
        self.collect(grid.bounds(), Piece::of_grid(grid)).map(Estimates::of)
    }

    /// Like [`map`](Self::map), for a grid of any size: hands whole rows to `sink` as they are
    /// ready, from north to south, and holds at most 16 MiB of them.
    /// An error from `sink` ends the job.
    pub fn map_in_bands<E: From<Error>>(
        &mut self,
        grid: &Grid,
        mut sink: impl FnMut(Estimates<&[f64]>) -> Result<(), E>,
    ) -> Result<Estimates<MapSummary>, E> {
        self.geometry.check_grid(grid)?;
        with_callback(|check| {
            let mut sink =
                |layers: &[Vec<f64>]| check(sink(Estimates::of(layers.iter().map(Vec::as_slice))));
            self.run(grid.bounds(), Piece::of_grid(grid), Some(&mut sink)).map(Estimates::of)
        })
    }

    /// The statistics of the maps alone. On a GPU, their values never leave the card, unless the
    /// kriging is lognormal.
    pub fn summarize(&mut self, grid: &Grid) -> Result<Estimates<MapSummary>> {
        self.geometry.check_grid(grid)?;
        self.run(grid.bounds(), Piece::of_grid(grid), None).map(Estimates::of)
    }

    /// The system of all samples, if the back end in use has solved it.
    fn solution(&mut self) -> Option<&Solution> {
        match self.backend.on_gpu() {
            Some((_, solver)) => solver.solution(),
            None => self.on_cpu.as_ref().map(|system| &system.solution),
        }
    }

    /// Chooses the back end for a job of so many instructions, and solves the system of all samples
    /// there if that is still to do. Returns the share of the whole job that it took.
    fn prepare(
        &mut self,
        instructions: f64,
        longest: Option<Piece>,
        pyramid: Option<&Pyramid>,
    ) -> Result<f64> {
        let count = self.model.terms.len();
        let factoring = |this: &mut Self| match this.solution() {
            Some(_) => 0.0,
            None => this.model.factor_instructions(),
        };
        let mut work = Work::of_f64(factoring(self) + instructions);
        if factoring(self) > 0.0 && memory::check_host_memory(count).is_err() {
            work.core_seconds = f64::INFINITY;
        }
        let model = &self.model;
        if model.neighbors.is_some() {
            work.gpu_instructions *= gpu::crowding(model.samples_per_target as usize);
        }
        self.backend.choose(
            work,
            |gpu| gpu::Solver::new(gpu, model),
            |gpu, solver| longest.map_or(Ok(()), |it| solver.start(gpu, model, pyramid, &it)),
        )?;

        // A move to the other back end leaves the factors behind.
        let cost = factoring(self);
        if cost == 0.0 {
            return Ok(0.0);
        }
        let share = cost / (cost + instructions);
        let meter = Meter::new(self.listener.as_ref(), 1).spanning(0.0, share);
        self.on_cpu = None;
        match self.backend.on_gpu() {
            Some((gpu, solver)) => solver.solve_system(gpu, &self.model, meter)?,
            None => {
                memory::check_host_memory(count)?;
                self.on_cpu = Some(cpu::System::solve(&self.model, meter)?);
            }
        }
        Ok(share)
    }

    fn collect(&mut self, bounds: Bounds, job: Piece) -> Result<Vec<Map>> {
        job::collect(job.len, self.layers, |sink| self.run(bounds, job, Some(sink)))
    }

    /// The targets lie within `bounds`.
    fn run(&mut self, bounds: Bounds, job: Piece, sink: Option<Sink>) -> Result<Vec<MapSummary>> {
        let rule = self.model.rule_within(bounds);
        match self.lognormal_values {
            Some(_) => {
                lognormal::restore(self.layers, sink, |sink| self.run_under(rule, job, Some(sink)))
            }
            None => self.run_under(rule, job, sink),
        }
    }

    /// Prepares for a job, and returns its pyramid if it is to have one. Whether one will do shows only
    /// in the solved system, so the back end is chosen in the hope that it will.
    fn prepare_job(&mut self, job: Piece) -> Result<(f64, Option<Pyramid>)> {
        let longest = self.runner.longest_piece(job);
        let direct = job.len as f64 * self.model.target_instructions();
        let Some(hoped_for) = far_field::plan(&self.model, Magnification::default(), &job) else {
            return Ok((self.prepare(direct, longest, None)?, None));
        };
        let done = self.prepare(hoped_for.cost.instructions, longest, Some(&hoped_for))?;
        let magnification = self.magnification(done)?;
        let pyramid = far_field::plan(&self.model, magnification, &job);
        if pyramid.is_none() {
            self.on_cpu.iter_mut().for_each(|system| system.inverse = None);
            self.prepare(direct, longest, None)?;
        }
        Ok((done, pyramid))
    }

    /// That of the solved system, which is inverted if there are to be variances.
    fn magnification(&mut self, done: f64) -> Result<Magnification> {
        let Self { backend, model, on_cpu, listener, .. } = self;
        let meter = Meter::new(listener.as_ref(), 1).spanning(done, done);
        let (diagonal, solution) = match (backend.on_gpu(), on_cpu) {
            (Some((gpu, solver)), _) => {
                (model.has_variances().then(|| solver.invert(gpu)), solver.solution())
            }
            (None, system) => {
                let system = system.as_mut().expect(PREPARED);
                (model.has_variances().then(|| system.invert(&meter)), Some(&system.solution))
            }
        };
        let diagonal = diagonal.transpose()?.unwrap_or_default();
        Ok(Magnification::of(model, solution.expect(PREPARED), &diagonal))
    }

    fn run_under(&mut self, rule: Rule, job: Piece, sink: Option<Sink>) -> Result<Vec<MapSummary>> {
        let ((done, pyramid), mut levels) = (self.prepare_job(job)?, cpu::Levels::default());
        let Self { backend, model, runner, on_cpu, listener, .. } = self;
        let meter =
            Meter::new(listener.as_ref(), backend.cluster().share_of(job.len)).spanning(done, 1.0);
        runner.run(
            (job, pyramid.as_ref()),
            &model.units,
            backend,
            sink,
            |gpu, solver, piece| solver.run(gpu, model, &rule, pyramid.as_ref(), piece, &meter),
            |piece, layers| match pyramid.as_ref().zip(piece.band()) {
                Some(nested) => levels.fill(
                    model,
                    on_cpu.as_ref().expect(PREPARED),
                    &rule,
                    nested,
                    layers,
                    &meter,
                ),
                None => cpu::fill(model, on_cpu.as_ref(), &rule, piece, layers, &meter),
            },
        )
    }
}

const PREPARED: &str = "a job over all samples starts by solving their system";

impl Timed for Kriging {
    fn take_spans(&mut self) -> Result<Vec<Span>> {
        self.backend.take_spans()
    }
}

impl KrigingVariants for Kriging {
    fn forget_factors(&mut self) {
        self.on_cpu = None;
        if let Some((_, solver)) = self.backend.on_gpu() {
            solver.forget_solution();
        }
    }

    fn avoid_tensor_cores(&mut self) {
        self.model.may_use_tensor_cores = false;
    }
}
