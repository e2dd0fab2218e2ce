//! Heights within a strongly connected part: the cost of the cheapest walk that ends at each node.
//!
//! It is Bellman-Ford with Tarjan's (1981) subtree disassembly. When a node is lowered, all that hangs
//! from it is out of date, and leaves the tree unexpanded. Plain rounds would lower a whole hillside
//! once for each arc of its length. A node that is lowered from its own subtree shows a negative cycle.

use std::collections::VecDeque;

use ferrowarp_kernels::networks::bellman_ford::{Margin, Sum};

use crate::networks::graph::Graph;

/// The depth of the root, and of a node that is not in the tree.
const OUTSIDE: u32 = 0;

pub struct Levelling<'a> {
    graph: &'a Graph<f64>,
    parts: &'a [u32],
    /// One for each node, and then the root.
    nodes: Vec<Node>,
    queue: VecDeque<u32>,
}

#[derive(Clone, Copy)]
struct Node {
    sum: Sum,
    depth: u32,
    /// Its neighbours in a ring of the tree's nodes, where each is followed by its subtree.
    before: u32,
    after: u32,
    is_queued: bool,
}

impl Node {
    const NEW: Self =
        Self { sum: Sum::ZERO, depth: OUTSIDE, before: 0, after: 0, is_queued: false };
}

impl<'a> Levelling<'a> {
    pub fn new(graph: &'a Graph<f64>, parts: &'a [u32]) -> Self {
        Self { graph, parts, nodes: vec![Node::NEW; graph.nodes() + 1], queue: VecDeque::new() }
    }

    /// That of a node whose part is level.
    pub fn height(&self, node: u32) -> f64 {
        self.nodes[node as usize].sum.weight()
    }

    /// Returns false if the part has a cycle that is negative with these margins.
    pub fn level(&mut self, members: &[u32], margin: Margin) -> bool {
        let root = self.graph.nodes() as u32;
        members.iter().for_each(|&node| self.nodes[node as usize] = Node::NEW);
        self.join(root, root);
        self.queue.clear();
        // It goes round again only if rounding has kept a node from coming back into the tree.
        loop {
            for &node in members {
                if self.nodes[node as usize].depth == OUTSIDE {
                    self.hang(node, root);
                }
            }
            if self.queue.is_empty() {
                return true;
            }
            while let Some(tail) = self.queue.pop_front() {
                self.nodes[tail as usize].is_queued = false;
                if self.nodes[tail as usize].depth != OUTSIDE && !self.expand(tail, margin) {
                    return false;
                }
            }
        }
    }

    /// Returns false at a negative cycle.
    fn expand(&mut self, tail: u32, margin: Margin) -> bool {
        let (graph, part, sum) =
            (self.graph, self.parts[tail as usize], self.nodes[tail as usize].sum);
        for (head, cost) in graph.arcs_from(tail) {
            let offer = sum.plus(cost, margin);
            if self.parts[head as usize] == part && offer.is_below(self.nodes[head as usize].sum) {
                self.cut_off(head);
                if self.nodes[tail as usize].depth == OUTSIDE {
                    return false;
                }
                self.nodes[head as usize].sum = offer;
                self.hang(head, tail);
            }
        }
        true
    }

    /// Takes a node and its subtree out of the tree.
    fn cut_off(&mut self, node: u32) {
        let Node { depth, before, mut after, .. } = self.nodes[node as usize];
        if depth == OUTSIDE {
            return;
        }
        self.nodes[node as usize].depth = OUTSIDE;
        while self.nodes[after as usize].depth > depth {
            self.nodes[after as usize].depth = OUTSIDE;
            after = self.nodes[after as usize].after;
        }
        self.join(before, after);
    }

    /// Makes a node a leaf of the tree, which is yet to be expanded.
    fn hang(&mut self, node: u32, parent: u32) {
        let Node { depth, after, .. } = self.nodes[parent as usize];
        self.join(parent, node);
        self.join(node, after);
        self.nodes[node as usize].depth = depth + 1;
        if !std::mem::replace(&mut self.nodes[node as usize].is_queued, true) {
            self.queue.push_back(node);
        }
    }

    fn join(&mut self, before: u32, after: u32) {
        (self.nodes[before as usize].after, self.nodes[after as usize].before) = (after, before);
    }
}
