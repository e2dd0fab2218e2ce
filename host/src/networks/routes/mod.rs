//! Route planning: many queries at once, and matrices of costs.

mod card;
mod kernels;
mod matrix;
mod min_plus;
mod piece;
mod potentials;
mod results;
mod roads;
mod search;
#[cfg(test)]
mod tests;

use std::ops::ControlFlow;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use self::card::OnCard;
pub use self::matrix::MatrixAlgorithm;
use self::piece::{Demand, Found, Grouped, ITEMS_PER_TASK, Piece, most_jobs, query_of};
pub use self::results::Routes;
use self::roads::{Roads, with_weights};
use super::Network;
use super::network::check_nodes;
use crate::device::{Backend, Gpu, Span, Work, require_host_bytes};
use crate::error::require;
use crate::progress::{Listener, Meter};
use crate::unstable::Timed;
use crate::{Device, DeviceUsed, Result, limits};

/// The most queries in a piece. With their routes, each takes hundreds of times the memory.
const MOST_COSTS: usize = if cfg!(test) { 100 } else { 1 << 23 };
const MOST_ROUTES: usize = if cfg!(test) { 10 } else { 1 << 18 };

/// Finds the cheapest routes for many queries, each of which is a source and a target.
///
/// A cost is +∞ if no walk leads to the target, and -∞ if a negative cycle lies on one. Of two routes
/// that tie, it takes the one with fewer arcs. Answers have the same bits on every run and device.
///
/// ```
/// use ferrowarp::Device;
/// use ferrowarp::networks::{Network, Router};
///
/// let roads = Network::new(3, &[0, 1, 0], &[1, 2, 2])?.with_costs(&[4.0, 1.5, 7.0])?;
/// let mut router = Router::new(&Device::auto(), &roads)?;
/// assert_eq!(router.costs(&[[0, 2], [2, 0]])?, [5.5, f64::INFINITY]);
/// router.set_costs(&[(1, f64::INFINITY)])?; // closes arc 1
/// assert_eq!(router.routes(&[[0, 2]])?.arcs(0), Some(&[2][..]));
/// # Ok::<(), ferrowarp::Error>(())
/// ```
pub struct Router {
    engine: Engine,
    listener: Option<Listener>,
}

/// A router but for its listener, which a meter borrows while the rest is at work.
struct Engine {
    roads: Roads,
    backend: Backend<OnCard>,
    /// All that has been asked so far. Many small batches repay a card's start as one large one does.
    asked: Work,
}

impl Router {
    /// Lays out a network that has costs. It keeps no hold on the network.
    pub fn new(device: &Device, network: &Network) -> Result<Self> {
        /// A card could do this many instructions while an arc is uploaded.
        const INSTRUCTIONS_PER_ARC: f64 = 3e4;
        let roads = Roads::new(network)?;
        let asked =
            Work { gpu_instructions: INSTRUCTIONS_PER_ARC * roads.arcs() as f64, ..Work::NONE };
        let mut engine = Engine { roads, backend: Backend::new(device), asked };
        engine.choose(Work::NONE, |_, _, _| Ok(()))?;
        Ok(Self { engine, listener: None })
    }

    /// Sets a callback that hears what share of a batch is done, and may cancel it.
    pub fn on_progress(
        &mut self,
        listener: impl Fn(f64) -> ControlFlow<()> + Send + Sync + 'static,
    ) {
        self.listener = Some(Box::new(listener));
    }

    /// Where the latest batch ran.
    pub fn device(&self) -> DeviceUsed {
        self.engine.backend.used()
    }

    /// Gives some arcs new costs, by their numbers in the network. Infinity closes an arc. The network
    /// stays on its device, and only the change is sent.
    pub fn set_costs(&mut self, changes: &[(u32, f64)]) -> Result<()> {
        let Engine { roads, backend, .. } = &mut self.engine;
        let old = roads.set_costs(changes)?;
        backend
            .on_gpu()
            .map_or(Ok(()), |(gpu, card)| card.roads.change_weights(gpu, &old, &roads.weights))
    }

    /// The cost of each query.
    pub fn costs(&mut self, queries: &[[u32; 2]]) -> Result<Vec<f64>> {
        let costs: Vec<AtomicU64> = queries.iter().map(|_| 0.into()).collect();
        self.answer(queries, false, |keys, found| {
            let answers = keys.par_iter().zip(&found.costs).with_min_len(ITEMS_PER_TASK);
            answers.for_each(|(&key, cost)| costs[query_of(key)].store(cost.to_bits(), Relaxed));
            Ok(())
        })?;
        Ok(costs.into_iter().map(|bits| f64::from_bits(bits.into_inner())).collect())
    }

    /// The cost and the route of each query.
    pub fn routes(&mut self, queries: &[[u32; 2]]) -> Result<Routes> {
        let (costs, spans) = (vec![0.0; queries.len()], vec![0..0; queries.len()]);
        let mut routes = Routes { costs, spans, arcs: Vec::new() };
        self.answer(queries, true, |keys, found| {
            require_host_bytes("a batch of routes", size_of_val(&found.steps[..]) as f64)?;
            for (query, cost, arcs) in found.each(keys) {
                let start = routes.arcs.len();
                routes.arcs.extend(arcs);
                (routes.costs[query], routes.spans[query]) = (cost, start..routes.arcs.len());
            }
            Ok(())
        })?;
        Ok(routes)
    }

    /// The same without keeping the routes. `visit` gets each query's index, its cost and its arcs, in
    /// the order of the sources. A query whose cost is not finite has no arcs.
    pub fn for_each_route(
        &mut self,
        queries: &[[u32; 2]],
        mut visit: impl FnMut(usize, f64, &[u32]),
    ) -> Result<()> {
        self.answer(queries, true, |keys, found| {
            found.each(keys).for_each(|(query, cost, arcs)| visit(query, cost, arcs));
            Ok(())
        })
    }

    /// Gives `take` the keys of some queries, and what was found for them, until it has had all.
    fn answer(
        &mut self,
        queries: &[[u32; 2]],
        has_routes: bool,
        mut take: impl FnMut(&[u64], Found) -> Result<()>,
    ) -> Result<()> {
        let (engine, count) = (&mut self.engine, queries.len());
        require!(
            count <= limits::QUERIES,
            "{count} queries are over the limit of {}",
            limits::QUERIES
        );
        check_nodes(queries.as_flattened(), engine.roads.nodes())?;
        let grouped = Grouped::new(queries);
        let pieces = grouped
            .pieces(most_jobs(&engine.roads), if has_routes { MOST_ROUTES } else { MOST_COSTS });
        let searches = pieces.iter().map(|piece| piece.jobs.len()).sum();
        engine.prepare_searches(searches, Demand::of(&pieces, has_routes))?;

        let (meter, mut keys) =
            (Meter::new(self.listener.as_ref(), searches as u64), &grouped.keys[..]);
        for piece in &pieces {
            let mut found = engine.search(piece, has_routes, &meter)?;
            engine.finish(piece, &mut found)?;
            meter.advance(engine.backend.on_gpu().map_or(0, |_| piece.jobs.len()))?;
            take(keys.split_off(..piece.answers()).expect("each answer has its query"), found)?;
        }
        Ok(())
    }
}

impl Engine {
    /// Picks the device for some more work. On a card, `reserve` takes the memory for it.
    fn choose(
        &mut self,
        work: Work,
        reserve: impl FnOnce(&mut Gpu, &mut OnCard, &Roads) -> Result<()>,
    ) -> Result<()> {
        let Self { roads, backend, asked } = self;
        asked.core_seconds += work.core_seconds;
        asked.gpu_instructions += work.gpu_instructions;
        asked.precision = work.precision;
        backend.choose(*asked, |gpu| OnCard::new(gpu, roads), |gpu, card| reserve(gpu, card, roads))
    }

    fn prepare_searches(&mut self, searches: usize, demand: Demand) -> Result<()> {
        self.choose(search::work(&self.roads, searches), |gpu, card, roads| {
            card.answers.reserve(gpu, demand.targets, demand.answers)?;
            with_weights!(&roads.weights, weights => card.searches.reserve(gpu, roads, weights, demand))
        })
    }

    /// A card keeps the costs until [`finish`](Self::finish), and leaves the meter to the caller.
    fn search(&mut self, piece: &Piece, has_routes: bool, meter: &Meter) -> Result<Found> {
        with_weights!(&self.roads.weights, weights => match self.backend.on_gpu() {
            Some((gpu, OnCard { roads, answers, searches, .. })) => {
                searches.search(gpu, (roads, answers), weights, piece, has_routes)
            }
            None => search::cpu::search(&self.roads, weights, piece, has_routes, meter),
        })
    }

    /// Brings a piece's answers to the host, and into the network's own costs and numbers.
    fn finish(&mut self, piece: &Piece, found: &mut Found) -> Result<()> {
        if let Some((gpu, card)) = self.backend.on_gpu() {
            found.costs = gpu.items(&card.answers.costs, piece.answers())?;
        }
        if let Some(potentials) = &self.roads.potentials {
            let jobs = piece.share_out(&mut found.costs).into_par_iter();
            jobs.for_each(|(job, costs)| {
                potentials.restore(job.source, piece.targets_of(job), costs)
            });
        }
        let numbers = &self.roads.numbers;
        found
            .steps
            .par_iter_mut()
            .with_min_len(ITEMS_PER_TASK)
            .for_each(|arc| *arc = numbers[*arc as usize]);
        Ok(())
    }
}

impl Timed for Router {
    fn take_spans(&mut self) -> Result<Vec<Span>> {
        self.engine.backend.take_spans()
    }
}
