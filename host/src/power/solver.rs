//! The solver of the power field.

use std::ops::ControlFlow;

use ferrowarp_kernels::power::outcome::Status;

use super::gpu::OnGpu;
use super::model::{Model, Task};
use super::{
    Batch, BatchSolution, Case, NoSolution, Solution, SolverOptions, Voltage, cpu, pieces,
};
use crate::device::{Backend, Span, Work};
use crate::error::{Error, with_callback};
use crate::progress::Listener;
use crate::unstable::{BlockSize, Timed};
use crate::{Device, DeviceUsed, Precision, Result};

/// Solves one case, and variants of it.
///
/// A result has the same bits on every run on one back end, whatever else is in its batch.
pub struct Solver {
    pub(super) model: Model,
    pub(super) backend: Backend<OnGpu>,
    pub(super) listener: Option<Listener>,
    pub(super) threads: Option<u32>,
}

impl Solver {
    /// Works out the order of elimination and the pattern of the factors, once for all jobs.
    pub fn new(device: &Device, case: &Case) -> Result<Self> {
        let (model, backend) = (Model::new(case)?, Backend::new(device));
        Ok(Self { model, backend, listener: None, threads: None })
    }

    /// Sets a callback that hears what share of a batch is done, and may cancel it.
    pub fn on_progress(
        &mut self,
        listener: impl Fn(f64) -> ControlFlow<()> + Send + Sync + 'static,
    ) {
        self.listener = Some(Box::new(listener));
    }

    /// Where the latest job ran.
    pub fn device(&self) -> DeviceUsed {
        self.backend.used()
    }

    /// Solves the case by Newton's method.
    pub fn solve(&mut self, options: SolverOptions) -> Result<Result<Solution, NoSolution>> {
        let (model, rules) = (&self.model, options.rules(&self.model)?);
        self.backend.choose(work_of_one(model), |gpu| OnGpu::new(gpu, model), |_, _| Ok(()))?;
        if let Err(islanded) = model.topology.check_connected() {
            return Ok(Err(islanded));
        }
        let start = model.pattern.arrange(&model.topology.start(options.start));
        let task = Task { rules, start: &start, edits: &[], shared: &[] };
        let on_gpu = self.backend.on_gpu().map(|(gpu, it)| it.solve_case(gpu, model, task));
        let (outcome, mut words) = (on_gpu.transpose()?)
            .filter(|(outcome, _)| outcome.status != Status::NEEDS_PIVOTING)
            .unwrap_or_else(|| cpu::solve_case(model, task));
        Ok(Solution::from_workspace(model, &outcome, &mut words))
    }

    /// Solves each member of a batch, from the voltages of the case's own solution.
    pub fn solve_batch(
        &mut self,
        base: &Solution,
        batch: &Batch,
        options: SolverOptions,
    ) -> Result<BatchSolution> {
        pieces::solve(self, base, batch, options, None)
    }

    /// The same, and shows `take` each member's index and voltages, in order. A member that is not
    /// solved has none, and nor has a bus that is isolated or cut off. An error from `take` ends the batch.
    pub fn solve_batch_with_voltages<E: From<Error>>(
        &mut self,
        base: &Solution,
        batch: &Batch,
        options: SolverOptions,
        mut take: impl FnMut(usize, Option<&[Option<Voltage>]>) -> Result<(), E>,
    ) -> Result<BatchSolution, E> {
        with_callback(|check| {
            let mut take = |member, voltages: Option<&[_]>| check(take(member, voltages));
            pieces::solve(self, base, batch, options, Some(&mut take))
        })
    }
}

/// One solve has one core or one block, so only a densely meshed grid gains from a card.
fn work_of_one(model: &Model) -> Work {
    /// For each product of a factorisation, over all of Newton's steps.
    const CORE_SECONDS_A_PRODUCT: f64 = 20e-9;
    const GPU_INSTRUCTIONS_A_PRODUCT: f64 = 1.2e5;
    /// The block waits at the end of each.
    const GPU_INSTRUCTIONS_A_LEVEL: f64 = 1.2e9;
    let (products, levels) =
        (model.tables().products.len() as f64, model.tables().levels.len() as f64);
    Work {
        core_seconds: products * CORE_SECONDS_A_PRODUCT,
        gpu_instructions: products * GPU_INSTRUCTIONS_A_PRODUCT + levels * GPU_INSTRUCTIONS_A_LEVEL,
        precision: Precision::F64,
    }
    .on_at_most(1.0)
}

impl BlockSize for Solver {
    fn set_block_size(&mut self, threads: u32) {
        assert!(threads.is_multiple_of(32) && (32..=1024).contains(&threads));
        // What is on a card was made for the old size.
        (self.threads, self.backend) = (Some(threads), Backend::new(&self.backend.device));
    }
}

impl Timed for Solver {
    fn take_spans(&mut self) -> Result<Vec<Span>> {
        self.backend.take_spans()
    }
}
