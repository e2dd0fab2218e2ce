//! A router for one query at a time, from many threads at once.

use std::any::Any;
use std::sync::{Mutex, MutexGuard, PoisonError};

use ferrowarp_kernels::networks::Cost;
use ferrowarp_kernels::networks::routes::Job;

use super::roads::{Roads, with_weights};
use super::search::cpu::{SEARCHER_BYTES_A_NODE, Searcher};
use crate::Result;
use crate::device::require_host_bytes;
use crate::networks::Network;
use crate::networks::network::check_nodes;

/// The searchers that are kept for later queries. Each has arrays as long as the network.
const MOST_IDLE: usize = 16;

/// It gives the costs and the routes of a [`Router`](super::Router), on the caller's own thread.
pub struct SharedRouter {
    roads: Roads,
    /// Each is a `Searcher` for the type of the weights.
    idle: Mutex<Vec<Box<dyn Any + Send>>>,
}

impl SharedRouter {
    /// Lays out a network that has costs.
    pub fn new(network: &Network) -> Result<Self> {
        Ok(Self { roads: Roads::new(network)?, idle: Mutex::default() })
    }

    /// A query's cost. If that is finite, any `arcs` get its route.
    pub fn cost(&self, query: [u32; 2], arcs: Option<&mut Vec<u32>>) -> Result<f64> {
        check_nodes(&query, self.roads.nodes())?;
        with_weights!(&self.roads.weights, weights => self.search(weights, query, arcs))
    }

    fn search<C: Cost + 'static>(
        &self,
        weights: &[C],
        [source, target]: [u32; 2],
        arcs: Option<&mut Vec<u32>>,
    ) -> Result<f64> {
        let (roads, idle) = (&self.roads, self.idle().pop());
        let mut searcher: Box<Searcher<C>> = match idle.and_then(|it| it.downcast().ok()) {
            Some(searcher) => searcher,
            None => {
                require_host_bytes("a search", SEARCHER_BYTES_A_NODE * roads.nodes() as f64)?;
                Box::new(Searcher::new(roads))
            }
        };
        let job = Job { source, first_target: 0, targets: 1, first_answer: 0 };
        searcher.search((roads, weights), job, &[target]);
        let mut costs = [searcher.distance(target).answer()];
        roads.potentials.iter().for_each(|it| it.restore(source, &[target], &mut costs));
        if let Some(arcs) = arcs.filter(|_| costs[0].is_finite()) {
            let (steps, _) = searcher.routes((roads, weights), source, &[target])?;
            *arcs = steps.into_iter().map(|step| roads.numbers[step as usize]).collect();
        }
        let mut idle = self.idle();
        if idle.len() < MOST_IDLE {
            idle.push(searcher);
        }
        Ok(costs[0])
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Box<dyn Any + Send>>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
