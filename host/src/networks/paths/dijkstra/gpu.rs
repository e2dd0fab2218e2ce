//! The search by frontiers on a card.

use std::ptr;

use ferrowarp_kernels::networks::frontier::{Query, Status};
use ferrowarp_kernels::networks::pace::Rule;
use ferrowarp_kernels::networks::per_node::{clear_predecessors, estimate_distances};
use ferrowarp_kernels::networks::{NO_NODE, THREADS};
use ferrowarp_kernels::summary::{Summary, merge_summaries};

use super::Question;
use super::astar::Estimate;
use crate::Result;
use crate::device::{Buffer, Gpu};
use crate::networks::graph::DeviceGraph;
use crate::networks::weight::Weight;
use crate::progress::Meter;

/// More blocks only lengthen the grid barrier.
const BLOCKS_PER_MULTIPROCESSOR: usize = 4;
/// A round should try this many arcs on each multiprocessor, or this share of all if that is more.
/// The time of a search is not sensitive to either.
const ARCS_PER_MULTIPROCESSOR: f64 = 4096.0;
const SHARE_OF_ARCS: f64 = 1.0 / 16.0;
/// A launch ends after this many pairs of rounds, so that a search can be cancelled, and a desktop's
/// watchdog stays quiet. Tests cross that line often.
const ROUND_PAIRS: u32 = if cfg!(test) { 3 } else { 256 };

pub struct OnCard<L> {
    graph: DeviceGraph<L>,
    /// The blocks of the persistent kernel.
    blocks: usize,
    rule: Rule,
    /// The places and the scale of an [`Estimate`].
    estimate: Option<(Buffer<[f64; 3]>, f64)>,
    lookaheads: Buffer<f64>,
    distances: Buffer<L>,
    pending: Buffer<u32>,
    /// The nodes that a round has selected, and after the search the predecessors.
    list: Buffer<u32>,
    status: Buffer<Status>,
    /// One for each block, and then the whole.
    summaries: Buffer<Summary>,
}

impl<L: Weight> OnCard<L> {
    pub fn new(gpu: &mut Gpu, graph: DeviceGraph<L>, estimate: Option<&Estimate>) -> Result<Self> {
        let resident = gpu.resident_blocks(L::kernels().search_frontiers)?;
        let (nodes, blocks) =
            (graph.nodes, resident.min(BLOCKS_PER_MULTIPROCESSOR * gpu.multiprocessors()));
        Ok(Self {
            graph,
            blocks,
            rule: Rule::Adaptive,
            estimate: estimate
                .map(|it| gpu.buffer_of(&it.places).map(|places| (places, it.scale)))
                .transpose()?,
            lookaheads: gpu.buffer(if estimate.is_some() { nodes } else { 0 })?,
            distances: gpu.buffer(nodes)?,
            pending: gpu.buffer(nodes.div_ceil(32))?,
            list: gpu.buffer(nodes)?,
            status: gpu.buffer(1)?,
            summaries: gpu.buffer(blocks + 1)?,
        })
    }

    pub fn follow(&mut self, gpu: &mut Gpu, rule: Rule) -> Result<()> {
        if std::mem::replace(&mut self.rule, rule) == rule {
            return Ok(());
        }
        let (graph, team) = (&self.graph, self.graph.team());
        gpu.reserve(&mut self.lookaheads, graph.nodes)?;
        let args =
            (team, graph.starts.as_ptr(), graph.weights.as_ptr(), self.lookaheads.as_mut_ptr());
        // SAFETY: the graph is sound, and there is a lookahead for each node.
        unsafe { gpu.launch(L::kernels().lightest_arcs, team.blocks(), args) }
    }

    pub fn search(&mut self, gpu: &mut Gpu, question: Question, meter: &Meter) -> Result<()> {
        let lookaheads = self.lookaheads_to(gpu, question.target)?;
        let (graph, kernels) = (&self.graph, L::kernels());
        let query = Query {
            nodes: graph.nodes as u32,
            source: question.source,
            target: question.target.unwrap_or(NO_NODE),
            rule: self.rule,
            round_pairs: ROUND_PAIRS,
            arcs_per_round: (ARCS_PER_MULTIPROCESSOR * gpu.multiprocessors() as f64)
                .max(graph.arcs as f64 * SHARE_OF_ARCS),
        };
        let (distances, pending, status) =
            (self.distances.as_mut_ptr(), self.pending.as_mut_ptr(), self.status.as_mut_ptr());
        let (starts, heads, weights) =
            (graph.starts.as_ptr(), graph.heads.as_ptr(), graph.weights.as_ptr());
        let args = (
            query,
            starts,
            heads,
            weights,
            lookaheads,
            distances,
            pending,
            self.list.as_mut_ptr(),
            status,
        );
        // SAFETY: the buffers were sized for this graph.
        unsafe {
            gpu.launch(
                kernels.start_search,
                graph.nodes.div_ceil(THREADS),
                (query, distances, pending, status),
            )?
        };
        let mut reported = 0;
        loop {
            // SAFETY: as above. The solver has checked the weights, and that their sums fit.
            unsafe { gpu.launch_together(kernels.search_frontiers, self.blocks, args)? };
            let Status { arcs, is_over, .. } = gpu.item(&self.status, 0)?;
            meter.advance((arcs - std::mem::replace(&mut reported, arcs)) as usize)?;
            if is_over != 0 {
                return Ok(());
            }
        }
    }

    /// Null if the search has none.
    fn lookaheads_to(&mut self, gpu: &mut Gpu, target: Option<u32>) -> Result<*const f64> {
        let (nodes, lookaheads) = (self.graph.nodes, self.lookaheads.as_mut_ptr());
        if let (Some((places, scale)), Some(target)) = (&self.estimate, target) {
            let args = (places.as_ptr(), nodes, target as usize, *scale, lookaheads);
            // SAFETY: both buffers have an item for each node, and the target is one.
            unsafe { gpu.launch(&estimate_distances, nodes.div_ceil(THREADS), args)? };
            return Ok(lookaheads);
        }
        Ok(if self.rule == Rule::Thesis { lookaheads } else { ptr::null() })
    }

    pub fn distances_and_predecessors(
        &mut self,
        gpu: &mut Gpu,
        target: Option<u32>,
    ) -> Result<(Vec<L>, Vec<u32>)> {
        let (graph, team, predecessors) = (&self.graph, self.graph.team(), self.list.as_mut_ptr());
        let (starts, heads, weights) =
            (graph.starts.as_ptr(), graph.heads.as_ptr(), graph.weights.as_ptr());
        let args = (
            team,
            starts,
            heads,
            weights,
            self.distances.as_ptr(),
            target.unwrap_or(NO_NODE),
            predecessors,
        );
        // SAFETY: the graph is sound, and both buffers have an item for each node.
        unsafe {
            gpu.launch(
                &clear_predecessors,
                graph.nodes.div_ceil(THREADS),
                (predecessors, graph.nodes),
            )?;
            gpu.launch(L::kernels().find_predecessors, team.blocks(), args)?;
        }
        Ok((gpu.items(&self.distances, graph.nodes)?, gpu.items(&self.list, graph.nodes)?))
    }

    pub fn total_distance(&mut self, gpu: &mut Gpu) -> Result<f64> {
        let (blocks, parts) = (self.blocks, self.summaries.as_mut_ptr());
        // SAFETY: there is a summary for each block, and one more for the whole.
        unsafe {
            gpu.launch(
                L::kernels().summarize_distances,
                blocks,
                (self.distances.as_ptr(), self.graph.nodes, parts),
            )?;
            gpu.launch(&merge_summaries, 1, (parts, blocks, parts.wrapping_add(blocks)))?;
        }
        Ok(gpu.item(&self.summaries, blocks)?.sum)
    }
}
