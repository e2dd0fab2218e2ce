//! The search by frontiers on the CPU. Its rounds are the kernel's, with tasks in place of blocks.

use std::collections::VecDeque;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use ferrowarp_kernels::networks::pace::{Pace, Reach, Rule, set_bits};
use ferrowarp_kernels::networks::per_node::NO_WAY_ON;
use rayon::prelude::*;

use super::Question;
use crate::Result;
use crate::networks::graph::Graph;
use crate::networks::weight::Weight;
use crate::progress::Meter;

/// The arcs that repay handing a task to another thread.
const ARCS_PER_TASK: usize = 4096;
/// The same for the words of the bitmap, when few of their bits are set.
const WORDS_PER_TASK: usize = 4096;
/// A round should try this many arcs for each pending node that it had to look at. In a dense network
/// arcs are read in long runs and cost less, so there it should expand one in so many of those nodes.
const ARCS_PER_PENDING_NODE: usize = 4;
const PENDING_PER_EXPANDED_NODE: usize = 32;

#[derive(Clone, Copy)]
pub enum Lookahead<'a> {
    None,
    /// The thesis's rule.
    LightestArcs(&'a [f64]),
}

pub fn lightest_arcs<L: Weight>(graph: &Graph<L>) -> Vec<f64> {
    let lightest =
        |tail| graph.arcs_from(tail).map(|(_, weight)| weight.widen()).fold(NO_WAY_ON, f64::min);
    (0..graph.nodes() as u32).into_par_iter().map(lightest).collect()
}

/// The distances, which are final as far as the target.
pub fn search<L: Weight>(
    graph: &Graph<L>,
    question: Question,
    lookahead: Lookahead,
    meter: &Meter,
) -> Result<Vec<L>> {
    let unreached = |_| {
        let cell = L::Cell::default();
        L::UNREACHED.store(&cell);
        cell
    };
    let search = Search {
        graph,
        lookahead,
        distances: (0..graph.nodes()).map(unreached).collect(),
        pending: (0..graph.nodes().div_ceil(32)).map(|_| 0.into()).collect(),
    };
    L::zeroed().store(&search.distances[question.source as usize]);
    search.defer(question.source);
    // Inside the pool, a round hands work to the other threads without waking this one.
    rayon::scope(|_| search.run(question.target, meter))?;
    Ok(search.distances.iter().map(L::load).collect())
}

struct Search<'a, L: Weight> {
    graph: &'a Graph<L>,
    lookahead: Lookahead<'a>,
    distances: Vec<L::Cell>,
    /// A bit for each node.
    pending: Vec<AtomicU32>,
}

/// What a phase leaves behind it.
#[derive(Clone, Copy)]
struct Tally {
    /// The least key of the nodes that it left pending.
    least: f64,
    /// The nodes that it passed over, or the arcs that it tried.
    work: usize,
}

impl Tally {
    const EMPTY: Self = Self { least: f64::INFINITY, work: 0 };

    fn merge(self, other: Self) -> Self {
        Self { least: self.least.min(other.least), work: self.work + other.work }
    }
}

impl<L: Weight> Search<'_, L> {
    fn run(&self, target: Option<u32>, meter: &Meter) -> Result<()> {
        let rule = if let Lookahead::None = self.lookahead { Rule::Adaptive } else { Rule::Thesis };
        let to_target = || target.map_or(f64::INFINITY, |target| self.distance(target).widen());
        let least_arcs = 2 * ARCS_PER_TASK * rayon::current_num_threads() + self.pending.len() / 4;
        let arcs_per_node = ARCS_PER_PENDING_NODE.max(self.degree() / PENDING_PER_EXPANDED_NODE);
        let (mut pace, mut least, mut load) = (Pace::default(), 0.0, 0.0);
        while let Some(reach) = pace.next(rule, least, load, to_target()) {
            let (selected, passed_over) = self.select(reach);
            let arcs_per_round = least_arcs + arcs_per_node * passed_over.work;
            let expanded = self.expand(&selected, reach, 2 * arcs_per_round);
            (least, load) = (
                passed_over.least.min(expanded.least),
                expanded.work as f64 / arcs_per_round as f64,
            );
            meter.advance(expanded.work)?;
        }
        Ok(())
    }

    /// Takes the nodes within reach out of the bitmap. They come in order, which is kind to the caches.
    fn select(&self, reach: Reach) -> (Vec<u32>, Tally) {
        let from_words = |(task, words): (usize, &[AtomicU32])| {
            let (mut selected, mut tally) = (Vec::new(), Tally::EMPTY);
            for (index, word) in (task * WORDS_PER_TASK..).zip(words) {
                for bit in set_bits(word.load(Relaxed)) {
                    let node = 32 * index as u32 + bit;
                    let distance = self.distance(node);
                    if reach.selects(distance.widen(), self.key(node, distance)) {
                        word.store(word.load(Relaxed) & !(1 << bit), Relaxed);
                        selected.push(node);
                    } else {
                        tally = tally.merge(Tally { least: self.key(node, distance), work: 1 });
                    }
                }
            }
            (selected, tally)
        };
        let (lists, tallies): (Vec<_>, Vec<_>) =
            self.pending.par_chunks(WORDS_PER_TASK).enumerate().map(from_words).unzip();
        (lists.concat(), tallies.into_iter().fold(Tally::EMPTY, Tally::merge))
    }

    /// Expands the nodes, and those that they bring within reach for about `budget` arcs more.
    fn expand(&self, selected: &[u32], reach: Reach, budget: usize) -> Tally {
        let arcs = selected.len() * self.degree();
        let tasks = arcs.div_ceil(ARCS_PER_TASK / 4).clamp(1, 4 * rayon::current_num_threads());
        let shares = selected.par_chunks(selected.len().div_ceil(tasks).max(1));
        shares
            .map(|share| self.expand_share(share, reach, budget / tasks))
            .reduce(|| Tally::EMPTY, Tally::merge)
    }

    fn expand_share(&self, share: &[u32], reach: Reach, budget: usize) -> Tally {
        let (mut tally, mut found) = (Tally::EMPTY, VecDeque::new());
        for &tail in share {
            self.relax(tail, self.distance(tail), reach, &mut found, &mut tally);
        }
        let limit = tally.work + budget;
        while let Some((tail, to_tail)) = found.pop_front() {
            // Whoever has brought it nearer still has taken charge of it.
            if self.distance(tail) < to_tail {
                continue;
            }
            if tally.work + self.graph.span(tail).len() <= limit {
                self.relax(tail, to_tail, reach, &mut found, &mut tally);
            } else {
                tally.least = tally.least.min(self.key(tail, to_tail));
                self.defer(tail);
            }
        }
        tally
    }

    #[inline(always)]
    fn relax(
        &self,
        tail: u32,
        to_tail: L,
        reach: Reach,
        found: &mut VecDeque<(u32, L)>,
        tally: &mut Tally,
    ) {
        tally.work += self.graph.span(tail).len();
        for (head, weight) in self.graph.arcs_from(tail) {
            let (offer, cell) = (to_tail + weight, &self.distances[head as usize]);
            if offer < L::load(cell) && offer < offer.lower(cell) {
                let key = self.key(head, offer);
                if reach.follows(key) {
                    found.push_back((head, offer));
                } else {
                    tally.least = tally.least.min(key);
                    self.defer(head);
                }
            }
        }
    }

    fn defer(&self, node: u32) {
        let (word, bit) = (&self.pending[node as usize / 32], 1 << (node % 32));
        if word.load(Relaxed) & bit == 0 {
            word.fetch_or(bit, Relaxed);
        }
    }

    /// The mean count of arcs from a node.
    fn degree(&self) -> usize {
        self.graph.heads.len().div_ceil(self.graph.nodes())
    }

    fn distance(&self, node: u32) -> L {
        L::load(&self.distances[node as usize])
    }

    fn key(&self, node: u32, distance: L) -> f64 {
        match self.lookahead {
            Lookahead::None => distance.widen(),
            Lookahead::LightestArcs(weights) => distance.widen() + weights[node as usize],
        }
    }
}
