//! The rounds on the CPU. They push from the nodes that changed, which spares the arcs of all the
//! others. Offers are sifted in parallel and taken in order, so each round ends as the pull's does.

use ferrowarp_kernels::networks::NO_NODE;
use ferrowarp_kernels::networks::bellman_ford::{Margin, Sum};
use rayon::prelude::*;

use super::{Rounds, Run};
use crate::Result;
use crate::networks::graph::Graph;

const ARCS_PER_TASK: usize = if cfg!(test) { 16 } else { 4096 };

pub struct Pushes<'a> {
    graph: &'a Graph<f64>,
    margin: Margin,
    round: u32,
    sums: Vec<Sum>,
    predecessors: Vec<u32>,
    /// The nodes that changed in the last round, in order, with their sums at its end.
    offers: Vec<(u32, Sum)>,
    /// The round in which each node last changed.
    changed_in: Vec<u32>,
}

impl<'a> Pushes<'a> {
    pub fn new(graph: &'a Graph<f64>, Run { source, margin, allowed }: Run) -> Self {
        let nodes = graph.nodes();
        let is_allowed = |node: usize| allowed.is_none_or(|allowed| allowed[node] != 0);
        let mut sums: Vec<Sum> = (0..nodes).map(is_allowed).map(Sum::before_any_walk).collect();
        sums[source as usize] = Sum::ZERO;
        let offers = vec![(source, Sum::ZERO)];
        Self {
            graph,
            margin,
            round: 0,
            sums,
            predecessors: vec![NO_NODE; nodes],
            offers,
            changed_in: vec![0; nodes],
        }
    }

    fn push(&mut self) {
        let Self { graph, margin, round, sums, predecessors, offers, changed_in } = self;
        let tails_per_task = (ARCS_PER_TASK * graph.nodes() / graph.heads.len().max(1)).max(1);
        let mut changed = Vec::new();
        // In waves, so that each sifts against what the last has taken.
        for wave in offers.chunks(4 * rayon::current_num_threads() * tails_per_task) {
            let sift = |offers: &[(u32, Sum)]| {
                let mut better = Vec::new();
                for &(tail, sum) in offers {
                    let arcs = graph
                        .arcs_from(tail)
                        .map(|(head, weight)| (tail, head, sum.plus(weight, *margin)));
                    better.extend(arcs.filter(|&(_, head, sum)| sum.is_below(sums[head as usize])));
                }
                better
            };
            let sifted: Vec<_> = wave.par_chunks(tails_per_task).map(sift).collect();
            for (tail, head, sum) in sifted.into_iter().flatten() {
                if sum.is_below(sums[head as usize]) {
                    (sums[head as usize], predecessors[head as usize]) = (sum, tail);
                    if std::mem::replace(&mut changed_in[head as usize], *round) != *round {
                        changed.push(head);
                    }
                }
            }
        }
        // They are nearly in order, which the stable sort makes use of.
        changed.sort();
        *offers = changed.into_iter().map(|node| (node, sums[node as usize])).collect();
    }
}

impl Rounds for Pushes<'_> {
    fn advance_to(&mut self, round: u32) -> Result<bool> {
        // Inside the pool, a wave hands work to the other threads without waking this one.
        rayon::scope(|_| {
            while self.round < round && !self.offers.is_empty() {
                self.round += 1;
                self.push();
            }
        });
        Ok(!self.offers.is_empty())
    }

    fn predecessors(&mut self) -> Result<Vec<u32>> {
        Ok(self.predecessors.clone())
    }

    fn sums(&mut self) -> Result<Vec<Sum>> {
        Ok(self.sums.clone())
    }
}
