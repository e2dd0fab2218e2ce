//! Route planning: many queries at once, and matrices of costs.

mod card;
mod engine;
mod grouped;
mod kernels;
mod matrix;
mod min_plus;
mod piece;
mod potentials;
mod results;
mod roads;
mod search;
pub(crate) mod shared;
#[cfg(test)]
mod tests;

use std::ops::ControlFlow;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use self::engine::{Engine, Engines};
use self::grouped::Grouped;
pub use self::matrix::MatrixAlgorithm;
use self::piece::{Found, ITEMS_PER_TASK, MOST_COSTS, Needs, most_jobs, most_routes};
pub use self::results::Routes;
use self::roads::Roads;
use super::Network;
use super::network::check_nodes;
use crate::device::{Span, require_host_bytes};
use crate::error::{require, with_callback};
use crate::progress::{Listener, Meter};
use crate::unstable::Timed;
use crate::{Device, DeviceUsed, Error, Result, limits};

/// Finds the cheapest routes for many queries, each of which is a source and a target.
///
/// A cost is +∞ if no walk leads to the target, and -∞ if a negative cycle lies on one. Of two routes
/// that tie, it takes the one with fewer arcs. A batch has the same bits on every run and device.
/// One with far more sources than targets is searched backwards, which may change the last digits.
/// Where costs are negative and not whole, each arc loses about 1e-16 of the most negative path's cost.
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
    engines: Engines,
    listener: Option<Listener>,
}

impl Router {
    /// Lays out a network that has costs. It keeps no hold on the network.
    pub fn new(device: &Device, network: &Network) -> Result<Self> {
        Ok(Self {
            engines: Engines::new(Engine::new(device, Roads::new(network)?)?),
            listener: None,
        })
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
        self.engines.latest().backend.used()
    }

    /// Gives some arcs new costs, by their numbers in the network. Infinity closes an arc. The network
    /// stays on its device, which gets the weights that change, or all the weights if that is less to send.
    pub fn set_costs(&mut self, changes: &[(u32, f64)]) -> Result<()> {
        // Both directions get the change, even if one card fails.
        let outcomes: Vec<_> = self.engines.all().map(|engine| engine.set_costs(changes)).collect();
        outcomes.into_iter().collect()
    }

    /// The cost of each query.
    pub fn costs(&mut self, queries: &[[u32; 2]]) -> Result<Vec<f64>> {
        let costs: Vec<AtomicU64> = queries.iter().map(|_| 0.into()).collect();
        self.answer(queries, false, |indices, found| {
            let answers = indices.par_iter().zip(&found.costs).with_min_len(ITEMS_PER_TASK);
            answers.for_each(|(&index, cost)| costs[index as usize].store(cost.to_bits(), Relaxed));
            Ok(())
        })?;
        Ok(costs.into_iter().map(|bits| f64::from_bits(bits.into_inner())).collect())
    }

    /// The cost and the route of each query.
    pub fn routes(&mut self, queries: &[[u32; 2]]) -> Result<Routes> {
        let (costs, spans) = (vec![0.0; queries.len()], vec![0..0; queries.len()]);
        let mut routes = Routes { costs, spans, arcs: Vec::new() };
        self.answer(queries, true, |indices, found| {
            require_host_bytes("a batch of routes", size_of_val(&found.steps[..]) as f64)?;
            for (query, cost, arcs) in found.each(indices) {
                let start = routes.arcs.len();
                routes.arcs.extend(arcs);
                (routes.costs[query], routes.spans[query]) = (cost, start..routes.arcs.len());
            }
            Ok(())
        })?;
        Ok(routes)
    }

    /// The same without keeping the routes. `visit` gets each query's index, its cost and its arcs, in
    /// an order of its own. A query whose cost is not finite has no arcs.
    /// An error from `visit` ends the batch.
    pub fn for_each_route<E: From<Error>>(
        &mut self,
        queries: &[[u32; 2]],
        mut visit: impl FnMut(usize, f64, &[u32]) -> Result<(), E>,
    ) -> Result<(), E> {
        with_callback(|check| {
            self.answer(queries, true, |indices, found| {
                check(
                    found
                        .each(indices)
                        .try_for_each(|(query, cost, arcs)| visit(query, cost, arcs)),
                )
            })
        })
    }

    /// Gives `take` the indices of some queries, and what was found for them, until it has had all.
    fn answer(
        &mut self,
        queries: &[[u32; 2]],
        has_routes: bool,
        mut take: impl FnMut(&[u32], Found) -> Result<()>,
    ) -> Result<()> {
        let (nodes, count) = (self.engines.forward.roads.nodes(), queries.len());
        require!(
            count <= limits::QUERIES,
            "{count} queries are over the limit of {}",
            limits::QUERIES
        );
        let (sources, targets) =
            rayon::join(|| count_ends(queries, 0, nodes), || count_ends(queries, 1, nodes));
        let (sources, targets) = (sources?, targets?);
        let distinct =
            [&sources, &targets].map(|counts| counts.iter().filter(|&&it| it > 0).count());
        let is_backward = Engines::gain_backward(distinct);
        let counts = if is_backward { targets } else { sources };
        let (engine, grouped) =
            (self.engines.take(is_backward)?, Grouped::new(queries, is_backward.into(), counts));
        let most_answers = if has_routes { most_routes(&engine.roads) } else { MOST_COSTS };
        let cluster = engine.backend.cluster();
        let jobs = cluster.piece_len(distinct[usize::from(is_backward)], most_jobs(&engine.roads));
        let pieces = grouped.pieces(jobs, most_answers);
        let searches = pieces.iter().map(|piece| piece.jobs.len()).sum();
        engine.prepare_searches(searches, Needs::of(&pieces, has_routes))?;

        let meter = Meter::new(self.listener.as_ref(), cluster.share_of(searches));
        let work = |number: usize| {
            let mut found = engine.search(&pieces[number], has_routes, &meter)?;
            engine.finish(&pieces[number], &mut found)?;
            for route in found.routes.iter().filter(|_| is_backward) {
                found.steps[route.start as usize..route.end as usize].reverse();
            }
            Ok(found)
        };
        let mut indices = &grouped.indices[..];
        cluster.gather(pieces.len(), work, |_, found: Found| {
            take(indices.split_off(..found.costs.len()).expect("each answer has its query"), found)
        })?;
        cluster.dismiss_helpers()
    }
}

/// For each node, how many queries have it at one end. Each end has to be a node of the network.
fn count_ends(queries: &[[u32; 2]], end: usize, nodes: usize) -> Result<Vec<u32>> {
    let mut counts = vec![0; nodes];
    for query in queries {
        match counts.get_mut(query[end] as usize) {
            Some(count) => *count += 1,
            None => check_nodes([&query[end]], nodes)?,
        }
    }
    Ok(counts)
}

impl Timed for Router {
    fn take_spans(&mut self) -> Result<Vec<Span>> {
        let spans: Result<Vec<_>> = self.engines.all().map(|it| it.backend.take_spans()).collect();
        Ok(spans?.concat())
    }
}
