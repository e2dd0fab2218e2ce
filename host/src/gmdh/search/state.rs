//! A search under way, which advances in waves.
//!
//! A wave takes the latest pending nodes. Between waves, the pending nodes and the board are all that
//! there is to keep, and every rank of a cluster has the same. The tree is walked depth first, so they
//! stay few.

use std::cmp::Reverse;
use std::sync::Arc;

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
use super::wave::{Card, Wave};
use super::worker::{Turn, Worker};
use super::{Setup, order};
use crate::Result;
use crate::cluster::Cluster;
use crate::gmdh::Criterion;
use crate::gmdh::board::Board;
use crate::gmdh::problem::Problem;
use crate::gmdh::score::score;
use crate::gmdh::screen::{Shape, with_width};
use crate::progress::{Listener, Meter};

/// The most workers in a wave, and the most numbers in their nodes and tasks together.
const WORKERS: usize = 1024;
const WAVE_NUMBERS: usize = 1 << 24;
/// A worker's budget. It is short while nodes are few, so that the tree soon spreads over the threads.
const BUDGET: f64 = 1e6;
const SPREADING_BUDGET: f64 = 1e5;
const FEW_NODES: usize = 64;
/// On the CPU it grows with the search, since every rank gets a copy of each node that a turn leaves.
/// A GPU's tasks would pile up.
const LONGEST_BUDGET: f64 = 1e7;
/// The widest beam of the scout, and the share of a search's cost, and the cost, that it may take.
const BREADTH: f64 = 12.0;
const SCOUT_SHARE: f64 = 0.05;
const SCOUT_COST: f64 = 1e8;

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

    fn absorb(&mut self, turns: Vec<Turn>) {
        for turn in turns {
            turn.found.into_iter().for_each(|scored| self.board.offer(scored));
            self.pending.extend(turn.pending);
            (self.visited, self.cost) = (self.visited + turn.visited, self.cost + turn.cost);
        }
    }

    /// The subsets that are neither screened nor ruled out.
    pub fn subsets_left(&self) -> f64 {
        self.pending.iter().map(|node| self.plan.subsets(node)).sum()
    }

    /// `total` is the subsets of the whole search. On an error the search can go on from where it is.
    pub fn wave(
        &mut self,
        card: Card,
        cluster: &Cluster,
        listener: Option<&Listener>,
        total: f64,
    ) -> Result<()> {
        let (mut numbers, width) = (0, self.plan.width());
        let fits = |node: &&Node| {
            numbers += 4 * node.size() + width * entries(node.left());
            numbers <= WAVE_NUMBERS
        };
        let count = self.pending.iter().rev().take(WORKERS).take_while(fits).count().max(1);
        let budget = match card {
            _ if count < FEW_NODES => SPREADING_BUDGET,
            Some(_) => BUDGET,
            None => (self.cost / (2 * WORKERS) as f64).clamp(BUDGET, LONGEST_BUDGET),
        };
        let first = self.pending.len() - count;
        // Nodes of a size take about as long, so this gives each rank an equal hand.
        self.pending[first..].sort_by_key(|node| Reverse(node.left()));
        let wave = Wave::new(self, budget, listener, total);
        let turns = cluster.deal(count, |hand| {
            Ok(wave.run(hand.iter().map(|it| &self.pending[first + it]).collect(), card))
        })?;
        let outcome = wave.outcome();
        self.pending.truncate(first);
        self.absorb(turns);
        outcome?;
        Meter::new(listener, 1).spanning(0.0, 1.0 - self.subsets_left() / total).advance(1)
    }
}
