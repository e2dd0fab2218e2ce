//! Strongly connected parts, by Kosaraju's two searches.

use super::graph::Graph;

/// For each node, the lowest node of its part.
pub fn strong_parts(nodes: usize, tails: &[u32], heads: &[u32]) -> Vec<u32> {
    let order = finishing_order(&Graph::new(nodes, tails, heads, |_| ()));
    let reversed = Graph::new(nodes, heads, tails, |_| ());
    let (mut parts, mut is_seen) = (vec![0; nodes], vec![false; nodes]);
    for root in order.into_iter().rev() {
        let members = reversed.flood([root], &mut is_seen);
        let lowest = members.iter().copied().min().unwrap_or(root);
        members.into_iter().for_each(|node| parts[node as usize] = lowest);
    }
    parts
}

/// The nodes in the order in which a depth-first search leaves them.
fn finishing_order(graph: &Graph<()>) -> Vec<u32> {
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
