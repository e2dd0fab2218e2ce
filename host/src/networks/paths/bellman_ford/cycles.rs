//! Finding a negative cycle, and deciding whether it counts.

use ferrowarp_kernels::networks::NO_NODE;
use ferrowarp_kernels::networks::bellman_ford::{Margin, Sum};

use super::Path;
use crate::networks::graph::Graph;

/// The nodes of a cycle among the predecessors, in the direction of its arcs.
pub fn among(predecessors: &[u32]) -> Option<Vec<u32>> {
    // The node from which each was first reached. A walk that meets its own trail has gone round.
    let mut trail = vec![NO_NODE; predecessors.len()];
    for start in 0..predecessors.len() as u32 {
        let mut node = start;
        while node != NO_NODE && trail[node as usize] == NO_NODE {
            trail[node as usize] = start;
            node = predecessors[node as usize];
        }
        if node != NO_NODE && trail[node as usize] == start {
            let before = |&it: &u32| Some(predecessors[it as usize]).filter(|&it| it != node);
            let mut cycle: Vec<u32> = std::iter::successors(Some(node), before).collect();
            cycle.reverse();
            return Some(cycle);
        }
    }
    None
}

/// A cycle as a closed walk, from the source if that is on it and else from its lowest node, and
/// whether it gains more than the tolerance.
pub fn weigh(
    graph: &Graph<f64>,
    mut nodes: Vec<u32>,
    source: u32,
    tolerance: Margin,
) -> (Path, bool) {
    let first = (0..nodes.len()).min_by_key(|&place| (nodes[place] != source, nodes[place]));
    nodes.rotate_left(first.unwrap_or(0));
    nodes.push(nodes[0]);
    let (mut sum, mut distances) = (Sum::ZERO, vec![0.0]);
    for &[tail, head] in nodes.array_windows() {
        let parallel = graph.arcs_from(tail).filter(|arc| arc.0 == head);
        sum = sum.plus(parallel.map(|arc| arc.1).fold(f64::INFINITY, f64::min), tolerance);
        distances.push(sum.weight());
    }
    (Path { nodes, distances }, sum.is_below(Sum::ZERO))
}

/// For each node, 1 if a walk leads from it to the target.
pub fn nodes_that_reach(graph: &Graph<f64>, target: u32) -> Vec<u8> {
    let mut reaches = vec![false; graph.nodes()];
    graph.reversed().flood([target], &mut reaches);
    reaches.into_iter().map(u8::from).collect()
}
