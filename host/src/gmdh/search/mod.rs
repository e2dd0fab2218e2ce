//! The exact search: branch and bound on the CPU, down to subtrees that a back end screens.

mod bounds;
mod checkpoint;
mod counts;
mod node;
mod order;
mod plan;
mod press;
mod scout;
mod setup;
mod state;
mod triangle;
mod wave;
mod worker;

use std::ops::ControlFlow;
use std::path::Path;
use std::time::{Duration, Instant};

use rayon::prelude::*;

use self::setup::Setup;
use self::state::State;
use super::board::Scored;
use super::score::refit;
use super::screen::gpu::OnGpu;
use super::{Dataset, NoModel, SearchOptions, Selection};
use crate::device::{Backend, Span, Work};
use crate::io::OutputFile;
use crate::progress::Listener;
use crate::unstable::{GmdhVariants, Timed};
use crate::{Device, DeviceUsed, Error, Precision, Result};

/// Finds the best subsets of a dataset's terms.
///
/// Its models are the same on every back end, with any number of threads, and with or without pruning.
pub struct Search {
    setup: Setup,
    /// From the first run on.
    state: Option<State>,
    backend: Backend<OnGpu>,
    /// The cost at which `auto` next asks whether a GPU would pay.
    next_choice: f64,
    listener: Option<Listener>,
}

impl Search {
    /// Checks the question, and works out the candidate terms.
    pub fn new(device: &Device, data: &Dataset, options: &SearchOptions) -> Result<Self> {
        let (setup, backend) = (Setup::new(data, options)?, Backend::new(device));
        Ok(Self { setup, state: None, backend, next_choice: 0.0, listener: None })
    }

    /// Sets a callback that hears what share of the subsets is settled, and may cancel the run. A
    /// cancelled search keeps what it has done: it can be shown, saved, and run on.
    pub fn on_progress(
        &mut self,
        listener: impl Fn(f64) -> ControlFlow<()> + Send + Sync + 'static,
    ) {
        self.listener = Some(Box::new(listener));
    }

    /// Where the search runs.
    pub fn device(&self) -> DeviceUsed {
        self.backend.used()
    }

    /// The names of the terms that a model may have.
    pub fn candidates(&self) -> &[String] {
        &self.setup.terms.names
    }

    /// The terms that are constant, and the squares of features with only two values.
    pub fn dropped_terms(&self) -> &[String] {
        &self.setup.terms.dropped
    }

    /// The rows that test a model, or 0 for a criterion that has none.
    pub fn test_rows(&self) -> usize {
        self.setup.test_rows
    }

    /// The subsets that the answer is the best of. It is exact up to 2⁵³.
    pub fn subsets(&self) -> f64 {
        self.setup.subsets
    }

    /// Searches to the end.
    pub fn run(&mut self) -> Result<Result<Selection, NoModel>> {
        self.run_for(Duration::MAX).map(|_| self.selection())
    }

    /// Searches for about this long, and says whether the search has ended.
    pub fn run_for(&mut self, time: Duration) -> Result<bool> {
        let (start, setup) = (Instant::now(), &self.setup);
        if setup.no_model.is_some() {
            return self
                .backend
                .choose(Work::NONE, |_| Ok(OnGpu::default()), |_, _| Ok(()))
                .map(|()| true);
        }
        let (state, cluster) = (started(&mut self.state, setup)?, self.backend.cluster());
        loop {
            if state.cost >= self.next_choice {
                let on_card =
                    |gpu: &mut _| OnGpu::new(gpu, state.plan.binomials(), setup.task_numbers());
                self.backend.choose(work_left(state), on_card, |_, _| Ok(()))?;
                self.next_choice = 1.5 * state.cost + 1e7;
            }
            if !state.pending.is_empty() {
                state.wave(
                    self.backend.on_gpu(),
                    &cluster,
                    self.listener.as_ref(),
                    setup.subsets,
                )?;
            }
            if state.pending.is_empty() || start.elapsed() >= time {
                return Ok(state.pending.is_empty());
            }
        }
    }

    /// The best models so far. Until the search has ended, `NoSubset` means only that none is known yet.
    pub fn selection(&self) -> Result<Selection, NoModel> {
        let state = self.state.as_ref().filter(|it| !it.board.top.is_empty());
        let State { plan, board, pending, visited, .. } =
            state.ok_or(self.setup.no_model.unwrap_or(NoModel::NoSubset))?;
        let fit = |scored: &Scored| refit(&plan.terms, &plan.problem, scored);
        Ok(Selection {
            top: board.top.par_iter().map(fit).collect(),
            by_size: board.by_size.par_iter().flatten().map(fit).collect(),
            is_proven: pending.is_empty(),
            models_visited: *visited as u64,
        })
    }

    /// Writes how far the search has come. It fails if the data can have no model.
    pub fn save(&mut self, file: OutputFile) -> Result<()> {
        if let Some(reason) = self.setup.no_model {
            return Err(Error::Invalid(format!("there is no search to save: {reason}")));
        }
        checkpoint::save(&self.setup, started(&mut self.state, &self.setup)?, file)
    }

    /// Goes back to where [`save`](Self::save) left a search of the same data and options. Its
    /// device and its pruning may have been others.
    pub fn resume(&mut self, file: impl AsRef<Path>) -> Result<()> {
        (self.state, self.next_choice) = (Some(checkpoint::read(&self.setup, file.as_ref())?), 0.0);
        Ok(())
    }
}

fn started<'a>(state: &'a mut Option<State>, setup: &Setup) -> Result<&'a mut State> {
    Ok(match state {
        Some(state) => state,
        None => {
            let state = state.insert(State::new(setup)?);
            state.start(&setup.included);
            state
        }
    })
}

/// How much pruning will save is not known. So with it, a search is taken to be half done.
fn work_left(state: &State) -> Work {
    /// A GPU's instructions for what a core does in a second.
    const INSTRUCTIONS: f64 = 5e10;
    let unpruned = state.plan.unpruned_cost(state.subsets_left());
    let core_seconds = if state.plan.prunes { unpruned.min(state.cost) } else { unpruned } / 1e9;
    Work { core_seconds, gpu_instructions: core_seconds * INSTRUCTIONS, precision: Precision::F64 }
}

impl GmdhVariants for Search {
    fn restart(&mut self) {
        (self.state, self.next_choice) = (None, 0.0);
    }
}

impl Timed for Search {
    fn take_spans(&mut self) -> Result<Vec<Span>> {
        self.backend.take_spans()
    }
}
