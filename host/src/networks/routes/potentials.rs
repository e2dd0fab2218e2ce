//! Negative costs, by Johnson's (1977) potentials.
//!
//! One run of Bellman-Ford gives each node a height such that no arc costs less than it rises. A search
//! then goes by what arcs cost beyond that. A strongly connected part with a negative cycle has no
//! such heights. It is left out, and every pair with a walk through it costs -∞.

use crate::networks::components::strong_parts;
use crate::networks::graph::Graph;
use crate::networks::{Network, PathFinder, PathOptions, Search};
use crate::{Device, Result};

/// A tail, a head and a cost.
type Arc = (u32, u32, f64);

pub struct Potentials {
    /// NaN in a part that is left out.
    heights: Vec<f64>,
    /// All the open arcs, if any part is left out.
    around_cycles: Option<Graph<()>>,
}

impl Potentials {
    pub fn new(nodes: usize, mut arcs: Vec<Arc>) -> Result<Self> {
        arcs.retain(|arc| arc.2.is_finite());
        if let Ok(heights) = heights_of(nodes, arcs.iter().copied())? {
            return Ok(Self { heights, around_cycles: None });
        }
        let (tails, heads): (Vec<u32>, Vec<u32>) = arcs.iter().map(|arc| (arc.0, arc.1)).unzip();
        let parts = strong_parts(nodes, &tails, &heads);
        let mut has_cycle = parts_with_cycles(&parts, &arcs)?;
        loop {
            let is_out = |node: u32| has_cycle[parts[node as usize] as usize];
            let kept = arcs.iter().copied().filter(|arc| !is_out(arc.0) && !is_out(arc.1));
            match heights_of(nodes, kept)? {
                Ok(mut heights) => {
                    (0..nodes)
                        .filter(|&it| is_out(it as u32))
                        .for_each(|it| heights[it] = f64::NAN);
                    let around_cycles = Some(Graph::new(nodes, &tails, &heads, |_| ()));
                    return Ok(Self { heights, around_cycles });
                }
                // One at the very edge of the tolerance may show only in the whole.
                Err(on_cycle) => has_cycle[parts[on_cycle as usize] as usize] = true,
            }
        }
    }

    /// What an arc costs beyond its rise. Rounding may take that below 0, which is no gain.
    pub fn weigh(&self, (tail, head, cost): Arc) -> f64 {
        let weight = cost - self.rise(tail, head);
        if weight.is_nan() { f64::INFINITY } else { weight.max(0.0) }
    }

    /// Turns the sums of weights from one source into costs.
    pub fn restore(&self, source: u32, targets: &[u32], costs: &mut [f64]) {
        let is_beyond_cycle =
            self.around_cycles.as_ref().map(|graph| self.beyond_cycles(graph, source));
        for (&target, cost) in targets.iter().zip(costs) {
            if is_beyond_cycle.as_ref().is_some_and(|it| it[target as usize]) {
                *cost = f64::NEG_INFINITY;
            } else if cost.is_finite() {
                *cost += self.rise(source, target);
            }
        }
    }

    fn rise(&self, from: u32, to: u32) -> f64 {
        self.heights[to as usize] - self.heights[from as usize]
    }

    /// For each node, whether a walk from the source leads to it through a negative cycle.
    fn beyond_cycles(&self, graph: &Graph<()>, source: u32) -> Vec<bool> {
        let reached = graph.flood([source], &mut vec![false; graph.nodes()]);
        let mut is_beyond = vec![false; graph.nodes()];
        graph.flood(
            reached.into_iter().filter(|&it| self.heights[it as usize].is_nan()),
            &mut is_beyond,
        );
        is_beyond
    }
}

/// The cost of the cheapest walk that ends at each node, or else a node of a negative cycle.
fn heights_of(nodes: usize, arcs: impl Iterator<Item = Arc>) -> Result<Result<Vec<f64>, u32>> {
    let outside = nodes as u32;
    let entries = (0..outside).map(|node| (outside, node, 0.0));
    let (tails, heads, costs): (Vec<_>, Vec<_>, Vec<_>) = arcs.chain(entries).collect();
    let network = Network::new(nodes + 1, &tails, &heads)?.with_costs(&costs)?;
    Ok(match PathFinder::new(&Device::cpu(), &network, PathOptions::default())?.tree(outside)? {
        Search::Found(tree) => Ok(tree.distances()[..nodes].into()),
        Search::NegativeCycle(cycle) => Err(cycle.nodes()[0]),
        Search::Unreachable => unreachable!("a tree has no target"),
    })
}

/// For each part, by its number, whether it has a negative cycle. Each is searched alone, so that
/// the time does not grow with their count.
fn parts_with_cycles(parts: &[u32], arcs: &[Arc]) -> Result<Vec<bool>> {
    let part = |node: u32| parts[node as usize] as usize;
    let mut sizes = vec![0; parts.len()];
    let mut next_in = |part: u32| {
        sizes[part as usize] += 1;
        sizes[part as usize] - 1
    };
    let own_numbers: Vec<u32> = parts.iter().map(|&part| next_in(part)).collect();
    let mut inner: Vec<&Arc> = arcs.iter().filter(|arc| part(arc.0) == part(arc.1)).collect();
    inner.sort_by_key(|arc| part(arc.0));

    let mut has_cycle = vec![false; parts.len()];
    for own in inner.chunk_by(|a, b| part(a.0) == part(b.0)) {
        if own.iter().any(|arc| arc.2 < 0.0) {
            let renumbered =
                |arc: &&Arc| (own_numbers[arc.0 as usize], own_numbers[arc.1 as usize], arc.2);
            let part = part(own[0].0);
            has_cycle[part] =
                heights_of(sizes[part] as usize, own.iter().map(renumbered))?.is_err();
        }
    }
    Ok(has_cycle)
}
