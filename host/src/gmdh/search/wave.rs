//! One wave of a search: each of some nodes gets a worker and the same budget, and the back end then
//! screens the large tasks that they deferred.
//!
//! A node's turn depends only on the board as it was before the wave. So it is the same on any thread
//! of any rank.

use std::sync::OnceLock;

use rayon::prelude::*;

use super::node::Node;
use super::state::State;
use super::worker::{Deferred, Turn, Worker};
use crate::device::Gpu;
use crate::gmdh::screen::gpu::OnGpu;
use crate::gmdh::screen::{Screened, Task, cpu};
use crate::progress::{Listener, Meter};
use crate::{Error, Result};

/// The hits that one worker scores.
const HITS_A_WORKER: usize = 8;
/// The steps in which the screening of the deferred tasks is counted.
const STEPS: f64 = 1e9;

pub type Card<'a> = Option<(&'a mut Gpu, &'a mut OnGpu)>;

pub struct Wave<'a> {
    state: &'a State,
    budget: f64,
    listener: Option<&'a Listener>,
    /// The subsets of the whole search, and the share of them that was settled before the wave.
    total: f64,
    settled: f64,
    /// What is not done by then stays pending.
    failure: OnceLock<Error>,
}

impl<'a> Wave<'a> {
    pub fn new(state: &'a State, budget: f64, listener: Option<&'a Listener>, total: f64) -> Self {
        let settled = 1.0 - state.subsets_left() / total;
        Self { state, budget, listener, total, settled, failure: OnceLock::new() }
    }

    /// A turn for each node, with nothing left deferred.
    pub fn run(&self, nodes: Vec<&Node>, card: Card) -> Vec<Turn> {
        let on_gpu = card.is_some();
        let so_far = Meter::new(self.listener, 1).spanning(0.0, self.settled);
        let explore = |node: &Node| {
            let budget = if self.failure.get().is_some() { 0.0 } else { self.budget };
            let turn = self.worker().explore(node.clone(), budget, on_gpu);
            so_far.advance(1).unwrap_or_else(|error| self.fail(error));
            turn
        };
        let mut turns: Vec<Turn> = nodes.into_par_iter().with_max_len(1).map(explore).collect();
        let deferred: Vec<&Deferred> = turns.iter().flat_map(|turn| &turn.deferred).collect();
        if deferred.is_empty() {
            return turns;
        }
        match self.screen(&deferred, card) {
            Ok(screened) => {
                let mut rest = &screened[..];
                let own =
                    |turn: &Turn| rest.split_off(..turn.deferred.len()).expect("each is screened");
                let screened: Vec<&[Screened]> = turns.iter().map(own).collect();
                turns.par_iter_mut().zip(screened).for_each(|(turn, it)| self.conclude(turn, it));
            }
            Err(error) => {
                self.fail(error);
                for turn in &mut turns {
                    turn.pending.extend(turn.deferred.drain(..).map(|it| it.node));
                }
            }
        }
        turns
    }

    /// Whether it was cancelled, or its card failed.
    pub fn outcome(self) -> Result<()> {
        self.failure.into_inner().map_or(Ok(()), Err)
    }

    fn fail(&self, error: Error) {
        self.failure.get_or_init(|| error);
    }

    fn worker(&self) -> Worker<'a> {
        Worker::new(&self.state.plan, &self.state.board)
    }

    fn screen(&self, deferred: &[&Deferred], card: Card) -> Result<Vec<Screened>> {
        let (plan, binomials) = (&self.state.plan, self.state.plan.binomials());
        let share = deferred.iter().map(|it| plan.subsets(&it.node)).sum::<f64>() / self.total;
        let meter =
            Meter::new(self.listener, STEPS as u64).spanning(self.settled, self.settled + share);
        let done = |share: f64| meter.advance((share * STEPS) as usize);
        let Some((gpu, on_gpu)) = card else {
            let done = |share: f64| done(share / deferred.len() as f64);
            return deferred
                .par_iter()
                .map(|it| cpu::screen_large(&it.task, binomials, 256, done))
                .collect();
        };
        // To screen a task again should cost more than to score its hits.
        let slots = |it: &Deferred| {
            (plan.subsets(&it.node) / 65536.0) as usize + it.task.numbers.len() / 16
        };
        let tasks: Vec<(&Task, usize)> =
            deferred.iter().map(|it| (&it.task, slots(it).clamp(32, 1 << 16))).collect();
        on_gpu.screen(gpu, &tasks, binomials, done)
    }

    /// Scores the hits of a turn's deferred tasks, and splits those that had too many.
    fn conclude(&self, turn: &mut Turn, screened: &[Screened]) {
        let deferred = std::mem::take(&mut turn.deferred);
        let batches: Vec<_> = (deferred.iter().zip(screened))
            .flat_map(|(it, screened)| {
                screened.hits.chunks(HITS_A_WORKER).map(|hits| (&it.node, hits))
            })
            .collect();
        let score = |(node, hits)| {
            let mut worker = self.worker();
            worker.offer_hits(node, hits, false);
            worker.turn
        };
        batches
            .into_par_iter()
            .map(score)
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|it| turn.append(it));

        let mut worker = self.worker();
        for (Deferred { node, task }, screened) in deferred.into_iter().zip(screened) {
            worker.conclude(node, task.shape, screened.overflowed);
        }
        turn.append(worker.turn);
    }
}
