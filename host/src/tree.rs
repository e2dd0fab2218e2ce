//! Building the k-d tree that `ferrowarp_kernels::space::tree` searches.

use bytemuck::Zeroable;
use ferrowarp_kernels::space::Sample;
use ferrowarp_kernels::space::tree::{Node, node_count, samples_under};
use rayon::prelude::*;

/// A sample and its place in the input.
pub type Ranked = (Sample, u32);

/// Puts the samples in leaf order, and returns the nodes. Any number of threads gives the same tree.
pub fn build(samples: &mut [Ranked]) -> Vec<Node> {
    let count = samples.len();
    let mut nodes = vec![Node::zeroed(); node_count(count)];
    let first_leaf = nodes.len() / 2;
    let mut level = vec![samples];
    while level.len() < first_leaf {
        let first = level.len();
        level = (level.into_par_iter().zip(&mut nodes[first..2 * first]).enumerate())
            .flat_map_iter(|(place, (samples, node))| {
                let below = samples_under(2 * (first + place), count).len();
                *node = enclose(samples);
                split(samples, below, node)
            })
            .collect();
    }
    (level.par_iter().zip(&mut nodes[first_leaf..])).for_each(|(leaf, node)| *node = enclose(leaf));
    nodes
}

fn enclose(samples: &[Ranked]) -> Node {
    let (mut low, mut high) = ([f64::INFINITY; 3], [f64::NEG_INFINITY; 3]);
    for (sample, _) in samples {
        for (axis, &coordinate) in sample.position.iter().enumerate() {
            low[axis] = low[axis].min(coordinate);
            high[axis] = high[axis].max(coordinate);
        }
    }
    Node { low, high, split: 0.0, axis: 0 }
}

/// Cuts across the node's longest side, with `below` samples in the first part.
fn split<'a>(samples: &'a mut [Ranked], below: usize, node: &mut Node) -> [&'a mut [Ranked]; 2] {
    let length = |axis: usize| node.high[axis] - node.low[axis];
    let axis = (0..3).max_by(|&a, &b| length(a).total_cmp(&length(b))).unwrap_or(0);
    let along = |(sample, _): &Ranked| sample.position[axis];
    samples.select_nth_unstable_by(below, |a, b| along(a).total_cmp(&along(b)));
    (node.axis, node.split) = (axis as u64, along(&samples[below]));
    samples.split_at_mut(below).into()
}
