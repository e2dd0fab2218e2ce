//! What a search finds.

use ferrowarp_kernels::networks::NO_NODE;

/// Why a sound question has no best path.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum NoPath {
    /// No walk leads from the source to the target.
    #[error("no walk leads from the source to the target")]
    Unreachable,
    /// Each turn of this cycle gains. It ends with its first node again.
    #[error("a negative cycle lies on the way")]
    NegativeCycle(Path),
}

/// A walk through a network.
#[derive(Clone, Debug, PartialEq)]
pub struct Path {
    pub(super) nodes: Vec<u32>,
    pub(super) distances: Vec<f64>,
}

impl Path {
    /// Its nodes, from the first to the last. Between two it takes the lightest arc.
    pub fn nodes(&self) -> &[u32] {
        &self.nodes
    }

    /// The sum of the weights up to each node.
    pub fn distances(&self) -> &[f64] {
        &self.distances
    }

    /// The sum of all its weights. For losses, `exp(-cost)` is the product of its gains.
    pub fn cost(&self) -> f64 {
        self.distances[self.distances.len() - 1]
    }
}

/// The best paths from one source to every node.
#[derive(Clone, Debug, PartialEq)]
pub struct PathTree {
    pub(super) distances: Vec<f64>,
    pub(super) predecessors: Vec<u32>,
}

impl PathTree {
    /// Each node's distance, which is infinite if no walk leads to it.
    pub fn distances(&self) -> &[f64] {
        &self.distances
    }

    /// The node before this one on its path. The source has none.
    pub fn predecessor(&self, node: u32) -> Option<u32> {
        self.predecessors.get(node as usize).copied().filter(|&it| it != NO_NODE)
    }

    /// The path to a node, if there is one.
    pub fn path_to(&self, target: u32) -> Option<Path> {
        let last = self.distances.get(target as usize)?.is_finite().then_some(target)?;
        let mut nodes: Vec<u32> =
            std::iter::successors(Some(last), |&node| self.predecessor(node)).collect();
        nodes.reverse();
        let distances = nodes.iter().map(|&node| self.distances[node as usize]).collect();
        Some(Path { nodes, distances })
    }

    pub(super) fn total_distance(&self) -> f64 {
        self.distances.iter().filter(|distance| distance.is_finite()).sum()
    }
}
