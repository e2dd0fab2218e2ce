//! A network as a router holds it: arcs sorted by tail, with weights that are never negative.

use std::ops::Range;

use ferrowarp_kernels::networks::Cost;
use rayon::prelude::*;

use super::potentials::Potentials;
use super::search::cpu::SEARCHER_BYTES_A_NODE;
use crate::device::require_host_bytes;
use crate::error::require;
use crate::networks::graph::Graph;
use crate::networks::{Network, Role};
use crate::{Error, Result};

/// What is held for each arc, at most.
pub const BYTES_PER_ARC: f64 = 28.0;
/// The same for each node, with the arrays of a search on each thread.
fn bytes_per_node() -> f64 {
    96.0 + SEARCHER_BYTES_A_NODE * rayon::current_num_threads() as f64
}

pub struct Roads {
    pub starts: Vec<u32>,
    pub tails: Vec<u32>,
    pub heads: Vec<u32>,
    /// The number that each arc has in the network.
    pub numbers: Vec<u32>,
    pub weights: Weights,
    /// There are none unless a cost is negative.
    pub potentials: Option<Potentials>,
    /// In the network's order. That of a closed arc is infinite.
    costs: Vec<f64>,
}

pub enum Weights {
    /// If all are whole, and every sum along a path fits.
    Whole(Vec<u32>),
    Real(Vec<f64>),
}

/// Evaluates an expression for whichever slice some [`Weights`] hold.
macro_rules! with_weights {
    ($weights:expr, $slice:ident => $call:expr) => {
        match $weights {
            $crate::networks::routes::roads::Weights::Whole($slice) => $call,
            $crate::networks::routes::roads::Weights::Real($slice) => $call,
        }
    };
}
pub(super) use with_weights;

impl Weights {
    /// Their bits, for a card.
    pub fn words(&self) -> &[u32] {
        with_weights!(self, it => bytemuck::cast_slice(it))
    }

    pub fn bytes_each(&self) -> usize {
        if let Self::Whole(_) = self { size_of::<u32>() } else { size_of::<f64>() }
    }
}

impl Roads {
    pub fn new(network: &Network) -> Result<Self> {
        let costs = network.required(Role::Cost)?;
        Self::of(network.node_count(), [network.tails(), network.heads()], |arc| arc as u32, costs)
    }

    /// The same arcs under the same numbers, each turned round.
    pub fn reversed(&self) -> Result<Self> {
        Self::of(self.nodes(), [&self.heads, &self.tails], |arc| self.numbers[arc], &self.costs)
    }

    fn of(
        nodes: usize,
        [tails, heads]: [&[u32]; 2],
        number: impl Fn(usize) -> u32 + Sync,
        costs: &[f64],
    ) -> Result<Self> {
        let bytes = bytes_per_node() * nodes as f64 + BYTES_PER_ARC * costs.len() as f64;
        require_host_bytes(&format!("a router of {nodes} nodes"), bytes)?;
        let graph = Graph::new(nodes, tails, heads, number);
        let (tails, Graph { starts, heads, weights: numbers }) = (graph.tails(), graph);
        let (weights, costs) = (Weights::Real(Vec::new()), costs.into());
        let mut roads = Self { starts, tails, heads, numbers, weights, potentials: None, costs };
        roads.weigh();
        Ok(roads)
    }

    pub fn nodes(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn arcs(&self) -> usize {
        self.heads.len()
    }

    #[inline]
    pub fn span(&self, tail: u32) -> Range<usize> {
        self.starts[tail as usize] as usize..self.starts[tail as usize + 1] as usize
    }

    /// Makes all the changes or none, and returns the weights from before.
    pub fn set_costs(&mut self, changes: &[(u32, f64)]) -> Result<Weights> {
        for &(arc, cost) in changes {
            let arcs = self.arcs();
            require!(
                (arc as usize) < arcs,
                "there is no arc {arc} among {arcs}, which are numbered from 0"
            );
            if let Some(fault) = Role::Cost.fault(cost).filter(|_| cost != f64::INFINITY) {
                return Err(Error::Invalid(format!("the cost of arc {arc}, {cost}, {fault}")));
            }
        }
        changes.iter().for_each(|&(arc, cost)| self.costs[arc as usize] = cost);
        Ok(self.weigh())
    }

    /// Works out the weights from the costs, and returns those from before.
    fn weigh(&mut self) -> Weights {
        let cost = |arc: usize| self.costs[self.numbers[arc] as usize];
        let potentials = self.costs.par_iter().any(|&cost| cost < 0.0).then(|| {
            let open = (0..self.arcs())
                .map(|it| (self.tails[it], self.heads[it], cost(it)))
                .filter(|it| it.2.is_finite());
            let (tails, heads, costs): (Vec<_>, Vec<_>, Vec<_>) = open.collect();
            Potentials::new(Graph::new(self.nodes(), &tails, &heads, |arc| costs[arc]))
        });
        // Adding 0 turns -0 into 0, whose bits come first in order.
        let weight = |it: usize| {
            potentials
                .as_ref()
                .map_or_else(|| cost(it), |by| by.weigh(self.tails[it], self.heads[it], cost(it)))
                + 0.0
        };

        // A path, and one more arc, leaves each node once at most.
        let heaviest = |tail: u32| {
            let open = self.span(tail).map(weight).filter(|weight| weight.is_finite());
            open.map(|it| if f64::from(it as u32) == it { it } else { f64::INFINITY })
                .fold(0.0, f64::max)
        };
        let longest: f64 = (0..self.nodes() as u32).into_par_iter().map(heaviest).sum();
        let all = (0..self.arcs()).into_par_iter().map(weight);
        let weights = match longest < u32::NO_WAY.into() {
            true => Weights::Whole(all.map(|it| (it as u32).min(u32::NO_WAY)).collect()),
            false => Weights::Real(all.collect()),
        };
        self.potentials = potentials;
        std::mem::replace(&mut self.weights, weights)
    }
}
