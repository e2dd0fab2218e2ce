//! Predecessors, from the distances alone. So they do not depend on the order in which a search ran.
//!
//! A node's predecessor is the lowest-numbered node that is nearer the source, and whose arc ends a
//! shortest path. A node with no such arc lies on a *plateau* of arcs that add nothing. It gets the
//! way with the fewest of those, which cannot loop.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use ferrowarp_kernels::networks::NO_NODE;
use ferrowarp_kernels::networks::per_node::leads_on;
use rayon::prelude::*;

use super::Question;
use crate::networks::graph::Graph;
use crate::networks::weight::Weight;

/// The predecessors that are nearer the source, as far as the target.
pub fn find<L: Weight>(graph: &Graph<L>, distances: &[L], target: Option<u32>) -> Vec<u32> {
    let limit = target.map_or(L::UNREACHED, |target| distances[target as usize]);
    let predecessors: Vec<AtomicU32> = distances.iter().map(|_| NO_NODE.into()).collect();
    let tails = distances.par_iter().enumerate().with_min_len(256);
    tails.filter(|&(_, &to_tail)| to_tail < limit).for_each(|(tail, &to_tail)| {
        for (head, weight) in graph.arcs_from(tail as u32) {
            if leads_on(to_tail, weight, distances[head as usize]) {
                predecessors[head as usize].fetch_min(tail as u32, Relaxed);
            }
        }
    });
    predecessors.into_iter().map(AtomicU32::into_inner).collect()
}

/// Whether a path that was asked for stops short of the source.
pub fn are_missing<L: Weight>(distances: &[L], predecessors: &[u32], question: Question) -> bool {
    let before = |node: u32| Some(predecessors[node as usize]).filter(|&it| it != NO_NODE);
    let is_stranded = |node| {
        node != question.source && before(node).is_none() && distances[node as usize] < L::UNREACHED
    };
    match question.target {
        Some(target) => std::iter::successors(Some(target), |&node| before(node)).any(is_stranded),
        None => (0..distances.len() as u32).any(is_stranded),
    }
}

/// Gives the nodes on plateaus their predecessors, by a breadth-first search from all the others.
pub fn cross_plateaus<L: Weight>(
    graph: &Graph<L>,
    distances: &[L],
    predecessors: &mut [u32],
    question: Question,
) {
    let has_way = |predecessors: &[u32], node: u32| {
        node == question.source || predecessors[node as usize] != NO_NODE
    };
    let mut level: Vec<u32> =
        (0..graph.nodes() as u32).filter(|&node| has_way(predecessors, node)).collect();
    while !level.is_empty() {
        for tail in std::mem::take(&mut level) {
            let to_tail = distances[tail as usize];
            for (head, weight) in graph.arcs_from(tail) {
                let is_level = to_tail + weight == to_tail && distances[head as usize] == to_tail;
                if is_level && !has_way(predecessors, head) {
                    predecessors[head as usize] = tail;
                    level.push(head);
                }
            }
        }
        level.sort_unstable();
    }
}
