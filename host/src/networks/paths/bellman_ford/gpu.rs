//! The rounds on a card, over the arcs sorted by head.

use std::ptr;

use ferrowarp_kernels::networks::THREADS;
use ferrowarp_kernels::networks::bellman_ford::{
    Margin, Sum, count_arcs_in, pull_round, reverse_arcs, start_rounds,
};

use super::{Rounds, Run};
use crate::Result;
use crate::device::{Buffer, Counts, Gpu};
use crate::networks::graph::DeviceGraph;

pub struct OnCard {
    /// Its heads are the network's tails.
    reversed: DeviceGraph<f64>,
    allowed: Buffer<u8>,
    sums: Buffer<Sum>,
    predecessors: Buffer<u32>,
    /// These two are for even and for odd rounds.
    offers: [Buffer<Sum>; 2],
    changed: [Buffer<u8>; 2],
    last_change: Buffer<u32>,
}

impl OnCard {
    pub fn new(gpu: &mut Gpu, graph: &DeviceGraph<f64>) -> Result<Self> {
        let nodes = graph.nodes;
        Ok(Self {
            reversed: reverse(gpu, graph)?,
            allowed: gpu.buffer(nodes)?,
            sums: gpu.buffer(nodes)?,
            predecessors: gpu.buffer(nodes)?,
            offers: [gpu.buffer(nodes)?, gpu.buffer(nodes)?],
            changed: [gpu.buffer(nodes)?, gpu.buffer(nodes)?],
            last_change: gpu.buffer(1)?,
        })
    }

    pub(super) fn start<'a>(&'a mut self, gpu: &'a mut Gpu, run: Run) -> Result<Pulls<'a>> {
        let allowed = match run.allowed {
            Some(allowed) => {
                gpu.upload(allowed, &mut self.allowed).map(|()| self.allowed.as_ptr())?
            }
            None => ptr::null(),
        };
        let nodes = self.reversed.nodes;
        let (sums, predecessors) = (self.sums.as_mut_ptr(), self.predecessors.as_mut_ptr());
        let (offers, changed) = (self.offers[0].as_mut_ptr(), self.changed[0].as_mut_ptr());
        let args = (
            nodes,
            run.source as usize,
            allowed,
            sums,
            predecessors,
            offers,
            changed,
            self.last_change.as_mut_ptr(),
        );
        // SAFETY: the buffers have an item for each node.
        unsafe { gpu.launch(&start_rounds, nodes.div_ceil(THREADS), args)? };
        Ok(Pulls { gpu, card: self, margin: run.margin, round: 0 })
    }
}

fn reverse(gpu: &mut Gpu, graph: &DeviceGraph<f64>) -> Result<DeviceGraph<f64>> {
    let &DeviceGraph { nodes, arcs, .. } = graph;
    let (mut ends, mut tails, mut weights_in) =
        (Counts::default(), gpu.buffer(arcs)?, gpu.buffer(arcs)?);
    ends.clear(gpu, nodes + 1)?;
    let (team, counts) = (graph.team(), ends.items.as_mut_ptr());
    let (starts, heads, weights) =
        (graph.starts.as_ptr(), graph.heads.as_ptr(), graph.weights.as_ptr());
    // SAFETY: the graph is sound, the counts are summed between the two, and the arrays fit the arcs.
    unsafe {
        gpu.launch(
            &count_arcs_in,
            gpu.striding_blocks(&count_arcs_in, arcs),
            (heads, arcs, counts),
        )?;
        ends.accumulate(gpu)?;
        let args =
            (team, starts, heads, weights, counts, tails.as_mut_ptr(), weights_in.as_mut_ptr());
        gpu.launch(&reverse_arcs, team.blocks().max(1), args)?;
    }
    Ok(DeviceGraph { nodes, arcs, starts: ends.items, heads: tails, weights: weights_in })
}

pub struct Pulls<'a> {
    gpu: &'a mut Gpu,
    card: &'a mut OnCard,
    margin: Margin,
    round: u32,
}

impl Rounds for Pulls<'_> {
    fn advance_to(&mut self, last: u32) -> Result<bool> {
        let OnCard { reversed, sums, predecessors, offers, changed, last_change, .. } = self.card;
        let team = reversed.team();
        for round in std::mem::replace(&mut self.round, last) + 1..=last {
            let (old, new) = (1 - round as usize % 2, round as usize % 2);
            let args = (
                team,
                round,
                self.margin,
                reversed.starts.as_ptr(),
                reversed.heads.as_ptr(),
                reversed.weights.as_ptr(),
                offers[old].as_ptr(),
                changed[old].as_ptr(),
                sums.as_mut_ptr(),
                predecessors.as_mut_ptr(),
                offers[new].as_mut_ptr(),
                changed[new].as_mut_ptr(),
                last_change.as_mut_ptr(),
            );
            // SAFETY: the graph is sorted by head, and the two rounds' buffers take turns.
            unsafe { self.gpu.launch(&pull_round, team.blocks(), args)? };
        }
        Ok(self.gpu.item(last_change, 0)? == last)
    }

    fn predecessors(&mut self) -> Result<Vec<u32>> {
        self.gpu.items(&self.card.predecessors, self.card.reversed.nodes)
    }

    fn sums(&mut self) -> Result<Vec<Sum>> {
        self.gpu.items(&self.card.sums, self.card.reversed.nodes)
    }
}
