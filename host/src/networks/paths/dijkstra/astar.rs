//! A* (Hart, Nilsson and Raphael 1968), with an estimate that suits any unit of cost.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use ferrowarp_kernels::networks::pace::{horizon, separation};
use rayon::prelude::*;

use crate::Result;
use crate::networks::Network;
use crate::networks::graph::Graph;
use crate::networks::places::Ground;
use crate::networks::weight::Weight;
use crate::progress::Meter;

/// The straight line to the target, times the least that any arc weighs for its own straight line.
/// No path can weigh less, whether its weights are metres, seconds or losses.
pub struct Estimate {
    /// On the unit sphere, or on a plane within the unit square.
    pub places: Vec<[f64; 3]>,
    pub scale: f64,
}

impl Estimate {
    /// There is none without places, or if some arc covers ground for nothing.
    pub fn new<L: Weight>(network: &Network, graph: &Graph<L>) -> Option<Self> {
        let places = network.places()?;
        let ground = Ground::new(places, network.is_lon_lat());
        let places: Vec<_> = places.par_iter().map(|&it| ground.position(it)).collect();
        let rates = (0..graph.nodes()).into_par_iter().flat_map_iter(|tail| {
            let (places, arcs) = (&places, graph.arcs_from(tail as u32));
            arcs.map(move |(head, weight)| {
                weight.widen() / separation(places[tail], places[head as usize])
            })
        });
        // `min` passes over the NaN of a free arc between two nodes at one place.
        let scale = rates.reduce(|| f64::INFINITY, f64::min);
        (scale > 0.0 && scale < crate::limits::MAGNITUDE).then_some(Self { places, scale })
    }
}

/// The distances, which are final on every shortest path to the target.
pub fn search<L: Weight>(
    graph: &Graph<L>,
    estimate: &Estimate,
    [source, target]: [u32; 2],
    meter: &Meter,
) -> Result<Vec<L>> {
    const ARCS_PER_REPORT: usize = 1 << 16;
    let Estimate { places, scale } = estimate;
    let key = |node: u32, distance: L| {
        distance.widen() + scale * separation(places[node as usize], places[target as usize])
    };
    let mut distances = vec![L::UNREACHED; graph.nodes()];
    distances[source as usize] = L::zeroed();
    // The bits of keys have their order.
    let mut open = BinaryHeap::from([Reverse((key(source, L::zeroed()).to_bits(), source))]);
    let mut unreported = 0;
    // It goes on past the target, so that ties fall as they do in a search by frontiers.
    while let Some(Reverse((bits, tail))) = open.pop()
        && f64::from_bits(bits) <= horizon(distances[target as usize].widen())
    {
        let to_tail = distances[tail as usize];
        if f64::from_bits(bits) > key(tail, to_tail) {
            continue;
        }
        for (head, weight) in graph.arcs_from(tail) {
            if to_tail + weight < distances[head as usize] {
                distances[head as usize] = to_tail + weight;
                open.push(Reverse((key(head, to_tail + weight).to_bits(), head)));
            }
        }
        unreported += graph.span(tail).len();
        if unreported > ARCS_PER_REPORT {
            meter.advance(std::mem::take(&mut unreported))?;
        }
    }
    Ok(distances)
}
