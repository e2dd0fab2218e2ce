//! Strongly connected parts, by Kosaraju's two searches.

use super::graph::Graph;

/// The parts of a network, in an order in which no arc leads back to an earlier one.
pub struct StrongParts {
    /// For each node, a node that stands for its part.
    pub of_node: Vec<u32>,
    /// The nodes, part by part.
    nodes: Vec<u32>,
}

impl StrongParts {
    pub fn new<W: Copy + Default + Send>(graph: &Graph<W>) -> Self {
        let (count, reversed) = (graph.nodes(), graph.reversed());
        let (mut of_node, mut nodes, mut is_seen) =
            (vec![0; count], Vec::new(), vec![false; count]);
        for root in finishing_order(graph).into_iter().rev() {
            let members = reversed.flood([root], &mut is_seen);
            members.iter().for_each(|&node| of_node[node as usize] = root);
            nodes.extend(members);
        }
        Self { of_node, nodes }
    }

    /// The nodes of each.
    pub fn members(&self) -> impl Iterator<Item = &[u32]> {
        self.nodes.chunk_by(|&a, &b| self.of_node[a as usize] == self.of_node[b as usize])
    }
}

/// The nodes in the order in which a depth-first search leaves them.
fn finishing_order<W: Copy + Default + Send>(graph: &Graph<W>) -> Vec<u32> {
    let (mut order, mut is_seen, mut open) = (Vec::new(), vec![false; graph.nodes()], Vec::new());
    for root in 0..graph.nodes() as u32 {
        if !std::mem::replace(&mut is_seen[root as usize], true) {
            open.push((root, graph.span(root)));
        }
        while let Some((node, arcs)) = open.last_mut() {
            match arcs.map(|arc| graph.heads[arc]).find(|&head| !is_seen[head as usize]) {
                Some(head) => {
                    is_seen[head as usize] = true;
                    open.push((head, graph.span(head)));
                }
                None => {
                    order.push(*node);
                    open.pop();
                }
            }
        }
    }
    order
}
