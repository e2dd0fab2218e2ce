//! A search under way, which advances in waves.
//!
//! In a wave, each of the latest pending nodes gets a worker and the same budget. The back end then
//! screens the large tasks that they deferred. Between waves, the pending nodes and the board are
//! all that there is to keep. The tree is walked depth first, so they stay few.

use std::sync::{Arc, OnceLock};

use fearless_simd::{Level, dispatch};
use ferrowarp_kernels::gmdh::ranks::Binomials;
use ferrowarp_kernels::gmdh::recurrence::entries;
use ferrowarp_kernels::gmdh::runs::BINOMIAL_SIZES;
use rayon::prelude::*;

use super::counts::Counts;
use super::node::Node;
use super::plan::Plan;
use super::press::Press;
use super::scout::scout;
use super::worker::{Deferred, Turn, Worker};
use super::{Setup, order};
use crate::Result;
use crate::device::Gpu;
use crate::gmdh::Criterion;
use crate::gmdh::board::Board;
use crate::gmdh::problem::Problem;
use crate::gmdh::score::score;
use crate::gmdh::screen::gpu::OnGpu;
use crate::gmdh::screen::{Screened, Shape, Task, cpu, with_width};
use crate::progress::{Listener, Meter};

/// The most workers in a wave, and the most numbers in their nodes and tasks together.
const WORKERS: usize = 256;
const WAVE_NUMBERS: usize = 1 << 24;
/// A worker's budget. It is short while nodes are few, so that the tree soon spreads over the threads.
const BUDGET: f64 = 1e6;
const SPREADING_BUDGET: f64 = 1e5;
/// The widest beam of the scout, and the share of a search's cost, and the cost, that it may take.
const BREADTH: f64 = 12.0;
const SCOUT_SHARE: f64 = 0.05;
const SCOUT_COST: f64 = 1e8;
/// The hits that one worker scores.
const HITS_A_WORKER: usize = 8;

pub struct State {
    pub plan: Plan,
    pub board: Board,
    /// The last is next.
    pub pending: Vec<Node>,
    pub visited: f64,
    /// What the workers have spent.
    pub cost: f64,
}

impl State {
    /// Nothing is pending yet.
    pub fn new(setup: &Setup) -> Result<Self> {
        let Setup { terms, options, most_terms, .. } = setup;
        let problem = Problem::new(terms, options.criterion, options.partition(terms.data.rows()));
        let board = Board::new(&problem, *most_terms, options.top);
        let plan = Plan {
            terms: Arc::clone(terms),
            most_terms: order::most_free_terms(&problem, *most_terms),
            // Two fits can always agree, so the bounds on bias are next to 0, and only cost time.
            prunes: options.prunes && options.criterion != Criterion::Bias,
            dearness: options.dearness,
            press: (options.criterion == Criterion::Press).then(|| Press::new(terms, &problem)),
            counts: Counts::new(terms.count(), *most_terms)?,
            binomials: Binomials::table(terms.count(), BINOMIAL_SIZES),
            problem,
        };
        Ok(Self { plan, board, pending: Vec::new(), visited: 0.0, cost: 0.0 })
    }

    /// Makes the whole tree pending, and puts first guesses on the board.
    pub fn start(&mut self, included: &[usize]) {
        let plan = &self.plan;
        if !included.is_empty() && score(&plan.terms, &plan.problem, included.into()).is_err() {
            return;
        }
        let order = order::strongest_first(&plan.problem, included, plan.most_terms);
        let undecided: Vec<usize> = order[included.len()..].iter().rev().copied().collect();
        let Some(root) = Node::new(&plan.problem, included, &undecided) else { return };
        let nested = (included.len().max(1)..=plan.most_terms).map(|size| order[..size].to_vec());
        self.offer_all(nested.chain(self.scout(&root)).collect());
        self.visited = f64::from(!included.is_empty());
        self.pending.push(root);
    }

    fn scout(&self, root: &Node) -> Vec<Vec<usize>> {
        let (plan, room) = (&self.plan, self.plan.room(root));
        let each = (room * entries(root.left()) * plan.width()) as f64;
        let affordable = (SCOUT_SHARE * plan.subsets(root) * plan.width() as f64).min(SCOUT_COST);
        if room < 2 || affordable < each {
            return Vec::new();
        }
        let (task, breadth) =
            (root.task(Shape::Few(room), plan.width(), &[]), (affordable / each).min(BREADTH));
        let guesses = with_width!(plan.width(), N => {
            dispatch!(Level::new(), _ => scout::<N>(&task, room, breadth as usize))
        });
        guesses.into_iter().map(|indices| root.subset(indices)).collect()
    }

    pub fn offer_all(&mut self, subsets: Vec<Vec<usize>>) {
        let offer = |subset| {
            let mut worker = Worker::new(&self.plan, &self.board);
            worker.offer(subset);
            worker.turn
        };
        let turns = subsets.into_par_iter().map(offer).collect();
        self.absorb(turns);
    }

    /// Returns their deferred tasks.
    fn absorb(&mut self, turns: Vec<Turn>) -> Vec<Deferred> {
        let mut deferred = Vec::new();
        for turn in turns {
            turn.found.into_iter().for_each(|scored| self.board.offer(scored));
            self.pending.extend(turn.pending);
            deferred.extend(turn.deferred);
            (self.visited, self.cost) = (self.visited + turn.visited, self.cost + turn.cost);
        }
        deferred
    }

    /// The subsets that are neither screened nor ruled out.
    pub fn subsets_left(&self) -> f64 {
        self.pending.iter().map(|node| self.plan.subsets(node)).sum()
    }

    /// `total` is the subsets of the whole search. On an error the search can go on from where it is.
    pub fn wave(
        &mut self,
        card: Option<(&mut Gpu, &mut OnGpu)>,
        listener: Option<&Listener>,
        total: f64,
    ) -> Result<()> {
        let (mut numbers, width) = (0, self.plan.width());
        let fits = |node: &&Node| {
            numbers += 4 * node.size() + width * entries(node.left());
            numbers <= WAVE_NUMBERS
        };
        let count = self.pending.iter().rev().take(WORKERS).take_while(fits).count().max(1);
        let budget = if count < WORKERS / 4 { SPREADING_BUDGET } else { BUDGET };
        let so_far = Meter::new(listener, 1).spanning(0.0, 1.0 - self.subsets_left() / total);
        let (nodes, on_gpu) = (self.pending.split_off(self.pending.len() - count), card.is_some());
        // Once the listener cancels, the workers that have not started leave their nodes pending.
        let cancelled = OnceLock::new();
        let explore = |node| {
            let budget = if cancelled.get().is_some() { 0.0 } else { budget };
            let turn = Worker::new(&self.plan, &self.board).explore(node, budget, on_gpu);
            if let Err(error) = so_far.advance(1) {
                cancelled.get_or_init(|| error);
            }
            turn
        };
        let turns = nodes.into_par_iter().with_max_len(1).map(explore).collect();
        let deferred = self.absorb(turns);

        if !deferred.is_empty() {
            let subsets: f64 = deferred.iter().map(|it| self.plan.subsets(&it.node)).sum();
            let end = 1.0 - self.subsets_left() / total;
            let meter = Meter::new(listener, STEPS as u64).spanning(end - subsets / total, end);
            match self.screen(card, &deferred, |share| meter.advance((share * STEPS) as usize)) {
                Ok(screened) => self.conclude(deferred, &screened),
                Err(error) => {
                    self.pending.extend(deferred.into_iter().map(|it| it.node));
                    return Err(error);
                }
            }
        }
        Meter::new(listener, 1).spanning(0.0, 1.0 - self.subsets_left() / total).advance(1)?;
        cancelled.into_inner().map_or(Ok(()), Err)
    }

    fn screen(
        &self,
        card: Option<(&mut Gpu, &mut OnGpu)>,
        deferred: &[Deferred],
        done: impl Fn(f64) -> Result<()> + Sync,
    ) -> Result<Vec<Screened>> {
        let binomials = self.plan.binomials();
        match card {
            Some((gpu, on_gpu)) => {
                // To screen a task again should cost more than to score its hits.
                let slots = |it: &Deferred| {
                    (self.plan.subsets(&it.node) / 65536.0) as usize + it.task.numbers.len() / 16
                };
                let tasks: Vec<(&Task, usize)> =
                    deferred.iter().map(|it| (&it.task, slots(it).clamp(32, 1 << 16))).collect();
                on_gpu.screen(gpu, &tasks, binomials, done)
            }
            None => {
                let done = |share: f64| done(share / deferred.len() as f64);
                deferred
                    .par_iter()
                    .map(|it| cpu::screen_large(&it.task, binomials, 256, done))
                    .collect()
            }
        }
    }

    /// Scores the hits of deferred tasks, and splits those that had too many.
    fn conclude(&mut self, deferred: Vec<Deferred>, screened: &[Screened]) {
        let batches: Vec<_> = (deferred.iter().zip(screened))
            .flat_map(|(it, screened)| {
                screened.hits.chunks(HITS_A_WORKER).map(|hits| (&it.node, hits))
            })
            .collect();
        let score = |(node, hits)| {
            let mut worker = Worker::new(&self.plan, &self.board);
            worker.offer_hits(node, hits, false);
            worker.turn
        };
        let turns = batches.into_par_iter().map(score).collect();
        self.absorb(turns);

        let mut worker = Worker::new(&self.plan, &self.board);
        for (Deferred { node, task }, screened) in deferred.into_iter().zip(screened) {
            worker.conclude(node, task.shape, screened.overflowed);
        }
        self.absorb(vec![worker.turn]);
    }
}

/// The steps in which the screening of a wave's deferred tasks is counted.
const STEPS: f64 = 1e9;
