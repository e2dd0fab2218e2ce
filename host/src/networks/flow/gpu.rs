//! The searches on a card, by the method in `ferrowarp_kernels::networks::best_gain`.

use ferrowarp_kernels::networks::Price;
use ferrowarp_kernels::networks::best_gain::{Latest, Round, raise_prices};

use super::method::{Method, Pulse};
use super::reserve::{Catalog, Reserve};
use crate::Result;
use crate::device::{Buffer, Gpu};
use crate::networks::graph::{DeviceGraph, Graph};

/// The rounds between two looks at the card.
const BATCH: u32 = 32;

pub struct OnCard {
    network: DeviceGraph<f64>,
    taken: Buffer<u32>,
    residual_starts: Buffer<u32>,
    residual_heads: Buffer<u32>,
    residual_gains: Buffer<f64>,
    /// For even and for odd rounds.
    prices: [Buffer<Price>; 2],
    picks: Buffer<u32>,
    latest: Buffer<Latest>,
}

impl OnCard {
    pub fn new(gpu: &mut Gpu, catalog: &Catalog) -> Result<Self> {
        let (network, nodes) = (DeviceGraph::upload(gpu, &catalog.graph)?, catalog.graph.nodes());
        gpu.load(&raise_prices)?;
        Ok(Self {
            taken: gpu.buffer(network.arcs.div_ceil(32))?,
            network,
            residual_starts: gpu.buffer(nodes + 1)?,
            residual_heads: gpu.buffer(4 * nodes)?,
            residual_gains: gpu.buffer(4 * nodes)?,
            prices: [gpu.buffer(nodes)?, gpu.buffer(nodes)?],
            picks: gpu.buffer(nodes)?,
            latest: gpu.buffer(1)?,
        })
    }

    /// For each node, the place of an arc in reserve that lies on a path of better gain than its own.
    pub fn search(
        &mut self,
        gpu: &mut Gpu,
        reserve: &Reserve,
        method: &dyn Method,
        pulse: &mut Pulse,
    ) -> Result<Vec<u32>> {
        let most_arcs = reserve.catalog.most_arcs();
        let residual = residual_graph(method, most_arcs);
        gpu.upload(reserve.taken(), &mut self.taken)?;
        gpu.upload(&residual.starts, &mut self.residual_starts)?;
        gpu.upload(&residual.heads, &mut self.residual_heads)?;
        gpu.upload(&residual.weights, &mut self.residual_gains)?;
        gpu.upload(method.prices(), &mut self.prices[0])?;
        gpu.upload(&[Latest::default()], &mut self.latest)?;

        // A gain cycle raises prices without end. Its arcs have been picked by the time that the
        // search reaches no new node, and the method then fills it.
        let most_arcs = most_arcs.try_into().unwrap_or(u32::MAX);
        for last in (BATCH..).step_by(BATCH as usize) {
            for number in last - BATCH + 1..=last {
                self.queue(gpu, Round { number, most_arcs })?;
            }
            pulse.count(self.network.nodes)?;
            if gpu.item(&self.latest, 0)?.new_tier < last {
                break;
            }
        }
        gpu.items(&self.picks, self.network.nodes)
    }

    fn queue(&mut self, gpu: &mut Gpu, round: Round) -> Result<()> {
        let (team, new) = (self.network.team(), round.number as usize % 2);
        let args = (
            team,
            round,
            self.network.starts.as_ptr(),
            self.network.heads.as_ptr(),
            self.network.weights.as_ptr(),
            self.taken.as_ptr(),
            self.residual_starts.as_ptr(),
            self.residual_heads.as_ptr(),
            self.residual_gains.as_ptr(),
            self.prices[1 - new].as_ptr(),
            self.prices[new].as_mut_ptr(),
            self.picks.as_mut_ptr(),
            self.latest.as_mut_ptr(),
        );
        // SAFETY: both graphs are sorted by tail, and the two buffers of prices take turns.
        unsafe { gpu.launch(&raise_prices, team.blocks(), args) }
    }
}

/// The residual network of the working arcs, with no more than so many arcs from any node. These raise
/// no price by themselves, so one that is left out only shortens the reach of a search.
fn residual_graph(method: &dyn Method, most_arcs: usize) -> Graph<f64> {
    let mut counts = vec![0; method.prices().len()];
    let (mut tails, mut heads, mut gains) = (Vec::new(), Vec::new(), Vec::new());
    method.residual_arcs(&mut |tail, head, gain| {
        counts[tail as usize] += 1;
        if counts[tail as usize] <= most_arcs {
            tails.push(tail);
            heads.push(head);
            gains.push(gain);
        }
    });
    Graph::new(counts.len(), &tails, &heads, |arc| gains[arc])
}
