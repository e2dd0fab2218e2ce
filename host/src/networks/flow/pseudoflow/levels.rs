//! Each node's level: a lower bound on the residual arcs between it and the sink.

use std::collections::VecDeque;

use super::residual::Residual;

/// The level of a node that cannot reach the sink.
const CUT_OFF: u32 = u32::MAX;

/// From which level the next active node is taken.
#[derive(Clone, Copy)]
pub enum Order {
    Highest,
    Lowest,
}

pub struct Levels {
    of_node: Vec<u32>,
    /// One for each level in use. None of them is empty.
    layers: Vec<Layer>,
    /// No node outside these two levels is active.
    lowest: usize,
    highest: usize,
}

#[derive(Default)]
struct Layer {
    /// Its nodes, and those that have left it since the levels were measured.
    nodes: Vec<u32>,
    count: usize,
    /// Those with an excess.
    active: VecDeque<u32>,
}

impl Levels {
    /// The true distances, by a breadth-first search from the sink.
    pub fn measure(residual: &Residual, sink: u32, has_excess: impl Fn(u32) -> bool) -> Self {
        let (mut of_node, mut layers) = (vec![CUT_OFF; residual.nodes()], Vec::new());
        of_node[sink as usize] = 0;
        let mut nodes = vec![sink];
        while !nodes.is_empty() {
            let mut next = Vec::new();
            for way in nodes.iter().flat_map(|&node| residual.span(node)) {
                let (neighbor, _) = residual.way(way);
                if of_node[neighbor as usize] == CUT_OFF && residual.way(residual.twin(way)).1 > 0 {
                    of_node[neighbor as usize] = layers.len() as u32 + 1;
                    next.push(neighbor);
                }
            }
            let active = nodes.iter().copied().filter(|&it| it != sink && has_excess(it)).collect();
            layers.push(Layer { count: nodes.len(), nodes, active });
            nodes = next;
        }
        Self { of_node, lowest: 0, highest: layers.len() - 1, layers }
    }

    /// `None` if the node cannot reach the sink.
    pub fn of(&self, node: u32) -> Option<u32> {
        Some(self.of_node[node as usize]).filter(|&level| level != CUT_OFF)
    }

    pub fn is_below(&self, node: u32, level: u32) -> bool {
        self.of_node[node as usize] < level
    }

    pub fn activate(&mut self, node: u32) {
        let level = self.of_node[node as usize] as usize;
        self.layers[level].active.push_back(node);
        (self.lowest, self.highest) = (self.lowest.min(level), self.highest.max(level));
    }

    pub fn take_active(&mut self, order: Order) -> Option<u32> {
        loop {
            let level = if let Order::Highest = order { self.highest } else { self.lowest };
            if let Some(node) = self.layers.get_mut(level)?.active.pop_front() {
                return Some(node);
            }
            match order {
                Order::Highest => self.highest = level.checked_sub(1)?,
                Order::Lowest => self.lowest += 1,
            }
        }
    }

    /// Lifts a node by one level. If that empties its own, nothing from there up can reach the sink.
    pub fn lift(&mut self, node: u32) {
        let old = self.of_node[node as usize] as usize;
        self.layers[old].count -= 1;
        if self.layers[old].count == 0 {
            let above = self.layers.drain(old..).flat_map(|layer| layer.nodes);
            above.for_each(|node| self.of_node[node as usize] = CUT_OFF);
            self.highest = self.highest.min(old - 1);
            return;
        }
        if old + 1 == self.layers.len() {
            self.layers.push(Layer::default());
        }
        self.of_node[node as usize] += 1;
        self.layers[old + 1].nodes.push(node);
        self.layers[old + 1].count += 1;
    }
}
