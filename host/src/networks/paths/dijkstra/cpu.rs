//! The search by frontiers on the CPU. Its rounds are the kernel's, with a crew of threads in place of blocks.
//!
//! The bitmap of pending nodes is cut into slices. In a round, a thread takes a slice's nodes that are within
//! reach, and expands them and the nodes that they bring within reach, wherever those lie.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Mutex, RwLock};

use ferrowarp_kernels::networks::pace::{Pace, Reach, Rule};
use ferrowarp_kernels::networks::per_node::NO_WAY_ON;
use ferrowarp_kernels::simt::math::set_bits;
use rayon::prelude::*;

use super::Question;
use crate::networks::graph::Graph;
use crate::networks::weight::Weight;
use crate::progress::Meter;
use crate::{Result, crew};

/// The arcs of a network that repay one more thread.
const ARCS_PER_MEMBER: usize = if cfg!(test) { 64 } else { 1 << 16 };
/// With several for each thread, one that is done early can help the others.
const SLICES_PER_MEMBER: usize = 4;
/// The arcs that each thread should try in a round, to outweigh the wait at its end.
const ARCS_PER_TURN: usize = 512;
/// The nodes of a batch have about so many arcs, whose reads from memory overlap.
const ARCS_PER_BATCH: usize = 512;
const NODES_PER_TASK: usize = 1 << 16;

const UNPOISONED: &str = "a panic ends the crew's run";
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
    let nodes = (0..graph.nodes()).into_par_iter().with_min_len(NODES_PER_TASK);
    let search = Search {
        graph,
        lookahead,
        distances: nodes.map(unreached).collect(),
        pending: (0..graph.nodes().div_ceil(32)).map(|_| 0.into()).collect(),
    };
    L::zeroed().store(&search.distances[question.source as usize]);
    search.defer(question.source);
    search.run(question.target, meter)?;
    Ok(search.distances.par_iter().with_min_len(NODES_PER_TASK).map(L::load).collect())
}

struct Search<'a, L: Weight> {
    graph: &'a Graph<L>,
    lookahead: Lookahead<'a>,
    distances: Vec<L::Cell>,
    /// A bit for each node.
    pending: Vec<AtomicU32>,
}

/// What a round of some slices leaves behind it. Each has its own lines of the cache.
#[derive(Clone, Copy)]
#[repr(align(128))]
struct Tally {
    /// The least key of the nodes that it left pending.
    least: f64,
    passed_over: usize,
    arcs: usize,
    busy_slices: usize,
}

impl Tally {
    const EMPTY: Self = Self { least: f64::INFINITY, passed_over: 0, arcs: 0, busy_slices: 0 };

    fn merge(self, other: Self) -> Self {
        Self {
            least: self.least.min(other.least),
            passed_over: self.passed_over + other.passed_over,
            arcs: self.arcs + other.arcs,
            busy_slices: self.busy_slices + other.busy_slices,
        }
    }
}

/// One thread's lists, in each of which a node has the distance that it was found at.
#[derive(Default)]
#[repr(align(128))]
struct Lists<L> {
    queue: VecDeque<(u32, L)>,
    /// The arcs of the nodes that are expanded together.
    batch: Vec<(Range<usize>, L)>,
    offers: Vec<(u32, L)>,
}

impl<L: Weight> Search<'_, L> {
    fn run(&self, target: Option<u32>, meter: &Meter) -> Result<()> {
        let rule = if let Lookahead::None = self.lookahead { Rule::Adaptive } else { Rule::Thesis };
        let to_target = || target.map_or(f64::INFINITY, |target| self.distance(target).widen());
        let members =
            (self.graph.heads.len() / ARCS_PER_MEMBER).clamp(1, rayon::current_num_threads());
        let slices = SLICES_PER_MEMBER * members;
        // The slices take turns at stripes of words, so that a frontier of consecutive nodes is shared too.
        // Narrow stripes make threads share lines of the caches, which pays only if the threads are many.
        let stripe = self.pending.len().div_ceil(slices * members);
        let least_arcs = ARCS_PER_TURN * members + self.pending.len() / 2;
        let arcs_per_node = ARCS_PER_PENDING_NODE.max(self.degree() / PENDING_PER_EXPANDED_NODE);

        let of_source = |_| Mutex::new(Tally { least: 0.0, ..Tally::EMPTY });
        let tallies: Vec<_> = (0..slices).map(of_source).collect();
        let (round, mut pace, mut outcome) = (RwLock::new(None), Pace::default(), Ok(()));
        let begins = |_| {
            let each = tallies.iter().map(|it| *it.lock().expect(UNPOISONED));
            let last = each.fold(Tally::EMPTY, Tally::merge);
            let wanted = least_arcs + arcs_per_node * last.passed_over;
            let reach = pace.next(rule, last.least, last.arcs as f64 / wanted as f64, to_target());
            let budget = 2 * wanted / last.busy_slices.max(1);
            *round.write().expect(UNPOISONED) = reach.map(|reach| (reach, budget));
            outcome = meter.advance(last.arcs);
            reach.is_some() && outcome.is_ok()
        };
        let work = |lists: &mut Lists<L>, _, slice: usize| {
            let (reach, budget) = round.read().expect(UNPOISONED).expect("a round has begun");
            let mut selected = Tally::EMPTY;
            for first in (slice * stripe..self.pending.len()).step_by(slices * stripe) {
                let words = first..self.pending.len().min(first + stripe);
                selected = selected.merge(self.select(words, reach, &mut lists.queue));
            }
            selected.busy_slices = usize::from(!lists.queue.is_empty());
            *tallies[slice].lock().expect(UNPOISONED) =
                selected.merge(self.expand(lists, reach, budget));
        };
        let mut lists: Vec<_> = (0..members).map(|_| Lists::default()).collect();
        crew::run(&mut lists, slices, 0, begins, work);
        outcome
    }

    /// Moves the nodes within reach from some words of the bitmap to the queue. They come in order, which is
    /// kind to the caches.
    fn select(&self, words: Range<usize>, reach: Reach, queue: &mut VecDeque<(u32, L)>) -> Tally {
        let mut tally = Tally::EMPTY;
        for (index, word) in words.clone().zip(&self.pending[words]) {
            let (first, bits) = (32 * index as u32, word.load(Relaxed));
            if bits == 0 {
                continue;
            }
            let mut taken = 0;
            for bit in set_bits(bits) {
                let distance = self.distance(first + bit);
                let key = self.key(first + bit, distance);
                if reach.selects(distance.widen(), key) {
                    taken |= 1 << bit;
                } else {
                    tally.least = tally.least.min(key);
                    tally.passed_over += 1;
                }
            }
            if taken != 0 {
                // A node may have been deferred again meanwhile, so its distance is read afresh.
                word.fetch_and(!taken, Acquire);
                queue.extend(set_bits(taken).map(|bit| (first + bit, self.distance(first + bit))));
            }
        }
        tally
    }

    /// Expands the nodes of the queue, and those that they bring within reach for about `budget` arcs more.
    fn expand(&self, lists: &mut Lists<L>, reach: Reach, budget: usize) -> Tally {
        let (mut tally, mut selected) = (Tally::EMPTY, lists.queue.len());
        let mut limit = budget;
        while !lists.queue.is_empty() {
            let before = tally.arcs;
            while tally.arcs < before + ARCS_PER_BATCH
                && let Some((tail, to_tail)) = lists.queue.pop_front()
            {
                let span = self.graph.span(tail);
                if selected > 0 {
                    (selected, limit) = (selected - 1, limit + span.len());
                }
                // Whoever has brought it nearer still has taken charge of it.
                if self.distance(tail) < to_tail {
                    continue;
                }
                if tally.arcs + span.len() <= limit {
                    tally.arcs += span.len();
                    lists.batch.push((span, to_tail));
                } else {
                    tally.least = tally.least.min(self.key(tail, to_tail));
                    self.defer(tail);
                }
            }
            tally.least = tally.least.min(self.relax(lists, reach));
        }
        tally
    }

    /// Tries the arcs of the batch, and returns the least key that it left pending.
    fn relax(&self, Lists { queue, batch, offers }: &mut Lists<L>, reach: Reach) -> f64 {
        let (Graph { heads, weights, .. }, mut least) = (self.graph, f64::INFINITY);
        // Reading each node's first arc now lets their misses of the caches overlap.
        for (span, _) in batch.iter() {
            std::hint::black_box((
                heads.get(span.start).copied(),
                weights.get(span.start).copied(),
            ));
        }
        // The reads of the distances overlap too, while no atomic operation comes between them.
        for (span, to_tail) in batch.drain(..) {
            let all = heads[span.clone()]
                .iter()
                .zip(&weights[span])
                .map(|(&head, &it)| (head, to_tail + it));
            offers.extend(all.filter(|&(head, offer)| offer < self.distance(head)));
        }
        for (head, offer) in offers.drain(..) {
            if offer < offer.lower(&self.distances[head as usize]) {
                let key = self.key(head, offer);
                if reach.follows(key) {
                    queue.push_back((head, offer));
                } else {
                    least = least.min(key);
                    // A bit that is set will do: to clear it, a thread must see this distance or a less one.
                    if self.pending[head as usize / 32].load(Relaxed) & 1 << (head % 32) == 0 {
                        self.defer(head);
                    }
                }
            }
        }
        least
    }

    fn defer(&self, node: u32) {
        self.pending[node as usize / 32].fetch_or(1 << (node % 32), Release);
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
