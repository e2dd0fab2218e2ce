//! The arcs that are not yet among the working ones, and the choice of those that join them.
//!
//! The best flow uses few arcs of a dense network. So a method starts with almost none, and after each
//! of its answers a search finds arcs that would raise a price. When there are none, the answer holds
//! for the whole network.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use ferrowarp_kernels::networks::Price;
use ferrowarp_kernels::networks::best_gain::{NO_ARC, Offer};
use rayon::prelude::*;

use crate::networks::graph::{Graph, sorted_by_tail};
use crate::networks::{Network, Role};

/// So many arcs cost a method little, and are mostly all that a node needs.
const FEW: usize = 8;

/// A network's arcs by tail, with their gains. An arc's index in it is its *place*.
pub struct Catalog {
    pub graph: Graph<f64>,
    /// The network's number for each place.
    numbers: Vec<u32>,
    /// A bit for each place, which is set if its capacity is 0.
    closed: Vec<u32>,
}

impl Catalog {
    pub fn new(network: &Network, capacities: &[f64]) -> Self {
        let (tails, gains) = (network.tails(), network.values(Role::Gain));
        let gain = |arc: usize| gains.map_or(1.0, |gains| gains[arc]);
        let graph = Graph::new(network.node_count(), tails, network.heads(), gain);
        let numbers = sorted_by_tail(&graph.starts, tails, |arc| arc as u32);
        let is_closed = |&number: &u32| u32::from(capacities[number as usize] == 0.0);
        let word = |numbers: &[u32]| numbers.iter().rfold(0, |word, it| word << 1 | is_closed(it));
        Self { closed: numbers.par_chunks(32).map(word).collect(), graph, numbers }
    }

    /// A node with more arcs than this is a hub.
    pub fn most_arcs(&self) -> usize {
        64 + 8 * self.numbers.len() / self.graph.nodes()
    }
}

pub struct Reserve<'a> {
    pub catalog: &'a Catalog,
    /// A bit for each place, which is set once it has left the reserve.
    taken: Vec<u32>,
    /// How many arcs each node has taken.
    counts: Vec<usize>,
}

impl<'a> Reserve<'a> {
    pub fn new(catalog: &'a Catalog) -> Self {
        Self { catalog, taken: catalog.closed.clone(), counts: vec![0; catalog.graph.nodes()] }
    }

    pub fn taken(&self) -> &[u32] {
        &self.taken
    }

    /// The arcs to start with: all of the source's and the hubs', which tend to fill them all, and the
    /// few of best gain from each node that has more. With poorer arcs a method makes twice the pivots.
    pub fn take_first(&mut self, source: u32, sink: u32) -> Vec<u32> {
        let (most_arcs, mut prices) =
            (self.catalog.most_arcs(), vec![Price::SOURCE; self.counts.len()]);
        prices[sink as usize] = Price::SINK;
        self.take(|reserve, node| match reserve.degree(node) {
            degree if node == source || degree > most_arcs => reserve.left_at(node),
            degree if degree > FEW => reserve.best_at(node, Price::IDLE, &prices),
            _ => Vec::new(),
        })
    }

    pub fn take_all(&mut self) -> Vec<u32> {
        self.take(Self::left_at)
    }

    /// The CPU's search: each node's best of the arcs that raise its price.
    pub fn take_best(&mut self, prices: &[Price]) -> Vec<u32> {
        self.take(|reserve, node| match reserve.degree(node) {
            ..=FEW => reserve.left_at(node),
            _ => reserve.best_at(node, prices[node as usize], prices),
        })
    }

    /// The arcs that a GPU's search has picked: one for each node, or [`NO_ARC`].
    pub fn take_picks(&mut self, picks: &[u32], prices: &[Price]) -> Vec<u32> {
        self.take(|reserve, node| match picks[node as usize] {
            NO_ARC => Vec::new(),
            _ if reserve.degree(node) <= FEW => reserve.left_at(node),
            // One at a time, a node that needs hundreds would take as many searches.
            pick if reserve.counts[node as usize] >= 2 * FEW => {
                let mut places = reserve.best_at(node, prices[node as usize], prices);
                places.extend((!places.contains(&pick)).then_some(pick));
                places
            }
            pick => vec![pick],
        })
    }

    /// Takes the places that each node chooses, and returns their arcs' numbers.
    fn take(&mut self, choose: impl Fn(&Self, u32) -> Vec<u32> + Sync) -> Vec<u32> {
        let nodes = (0..self.counts.len() as u32).into_par_iter();
        let of_node = |node| choose(self, node).into_iter().map(move |place| (node, place));
        let chosen: Vec<(u32, u32)> = nodes.flat_map_iter(of_node).collect();
        for &(node, place) in &chosen {
            self.counts[node as usize] += 1;
            self.taken[place as usize / 32] |= 1 << (place % 32);
        }
        chosen.into_iter().map(|(_, place)| self.catalog.numbers[place as usize]).collect()
    }

    fn is_left(&self, place: u32) -> bool {
        self.taken[place as usize / 32] >> (place % 32) & 1 == 0
    }

    fn degree(&self, node: u32) -> usize {
        self.catalog.graph.span(node).len()
    }

    fn left_at(&self, node: u32) -> Vec<u32> {
        let places = self.catalog.graph.span(node).map(|place| place as u32);
        places.filter(|&place| self.is_left(place)).collect()
    }

    /// The places of the best offers that beat a price. They are at most as many as the node has
    /// taken so far, so that one that needs many gets them in few searches.
    fn best_at(&self, node: u32, to_beat: Price, prices: &[Price]) -> Vec<u32> {
        let (graph, wanted) = (&self.catalog.graph, FEW.max(self.counts[node as usize]));
        let (mut best, mut bar) = (BinaryHeap::new(), Offer::to_beat(to_beat));
        for (place, (head, gain)) in (graph.starts[node as usize]..).zip(graph.arcs_from(node)) {
            let offer = Offer::new(place, gain, prices[head as usize]);
            if offer > bar && self.is_left(place) {
                best.push(Reverse(offer));
                if best.len() > wanted {
                    bar = best.pop().map_or(bar, |Reverse(worst)| worst);
                }
            }
        }
        best.into_iter().map(|Reverse(offer)| offer.arc()).collect()
    }
}
