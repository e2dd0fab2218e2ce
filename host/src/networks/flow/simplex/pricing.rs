//! The choice of the arc that enters the forest: the best of the next block that has any.
//!
//! A sweep takes all arcs. After one that changed little, the next takes only the arcs that the
//! changes touch, or a long thin network would cost a whole sweep for each pivot.

use ferrowarp_kernels::networks::Price;

use super::Arc;
use crate::networks::graph::Graph;

/// A sweep of more than one arc in so many takes them all, since that needs no sorting.
const SHORT_SWEEP: usize = 16;

pub struct Pricing {
    /// The "heads" are the arcs at a node, in and out.
    arcs_at: Graph<()>,
    arcs: usize,
    sweep: Vec<u32>,
    swept: usize,
    /// The arcs for the next sweep, with repeats. `None` is all of them.
    doubtful: Option<Vec<u32>>,
}

impl Pricing {
    pub fn new(arcs: &[Arc], nodes: usize) -> Self {
        let ends: Vec<u32> = arcs.iter().flat_map(|arc| [arc.tail, arc.head]).collect();
        let numbers: Vec<u32> = (0..ends.len() as u32).map(|end| end / 2).collect();
        let arcs_at = Graph::new(nodes, &ends, &numbers, |_| ());
        Self { arcs_at, arcs: arcs.len(), sweep: Vec::new(), swept: 0, doubtful: None }
    }

    /// The arcs in a block.
    pub fn block(&self) -> usize {
        self.arcs.isqrt()
    }

    /// An arc whose `lead` is more than rounding, if any is left.
    pub fn next(&mut self, lead: impl Fn(u32) -> i128) -> Option<u32> {
        loop {
            if self.swept == self.sweep.len() {
                self.start_sweep();
            }
            let block = self.sweep[self.swept..].chunks(self.block()).next()?;
            self.swept += block.len();
            let mut best = (Price::ROUNDING, None);
            for &arc in block {
                let lead = lead(arc);
                if lead > best.0 {
                    best = (lead, Some(arc));
                }
            }
            if best.1.is_some() {
                doubt(&mut self.doubtful, block, self.arcs);
                return best.1;
            }
        }
    }

    /// Hears of nodes whose prices have changed.
    pub fn note_changes(&mut self, nodes: &[u32]) {
        for &node in nodes {
            if self.doubtful.is_none() {
                return;
            }
            doubt(&mut self.doubtful, &self.arcs_at.heads[self.arcs_at.span(node)], self.arcs);
        }
    }

    fn start_sweep(&mut self) {
        self.swept = 0;
        match self.doubtful.replace(Vec::new()) {
            Some(arcs) => {
                self.sweep = arcs;
                self.sweep.sort_unstable();
                self.sweep.dedup();
            }
            None if self.sweep.len() == self.arcs => {}
            None => self.sweep = (0..self.arcs as u32).collect(),
        }
    }
}

fn doubt(doubtful: &mut Option<Vec<u32>>, more: &[u32], all: usize) {
    match doubtful {
        Some(arcs) if arcs.len() + more.len() <= all / SHORT_SWEEP => arcs.extend(more),
        _ => *doubtful = None,
    }
}
