//! Each node's level: a lower bound on the residual arcs between it and the sink.

use super::residual::Residual;

/// The level of a node that cannot reach the sink.
const CUT_OFF: u32 = u32::MAX;

#[derive(Default)]
pub struct Levels {
    of_node: Vec<u32>,
    /// One for each level in use. None of them is empty.
    layers: Vec<Layer>,
    /// No node above this level is active.
    highest: usize,
}

#[derive(Default)]
struct Layer {
    /// Its nodes, and those that have left it since the levels were measured.
    nodes: Vec<u32>,
    count: usize,
    /// Those with an excess.
    active: Vec<u32>,
}

impl Levels {
    /// Sets the true distances, by a breadth-first search from the sink.
    pub fn measure(&mut self, residual: &Residual, sink: u32, has_excess: impl Fn(u32) -> bool) {
        self.of_node = vec![CUT_OFF; residual.nodes()];
        self.of_node[sink as usize] = 0;
        self.layers.clear();
        let mut nodes = vec![sink];
        while !nodes.is_empty() {
            let mut next = Vec::new();
            for way in nodes.iter().flat_map(|&node| residual.span(node)) {
                let (neighbor, _) = residual.way(way);
                if self.of_node[neighbor as usize] == CUT_OFF && residual.has_room_back(way) {
                    self.of_node[neighbor as usize] = self.layers.len() as u32 + 1;
                    next.push(neighbor);
                }
            }
            let active = nodes.iter().copied().filter(|&it| it != sink && has_excess(it)).collect();
            self.layers.push(Layer { count: nodes.len(), nodes, active });
            nodes = next;
        }
        self.highest = self.layers.len() - 1;
    }

    /// `None` if the node cannot reach the sink.
    pub fn of(&self, node: u32) -> Option<u32> {
        Some(self.of_node[node as usize]).filter(|&level| level != CUT_OFF)
    }

    pub fn is_below(&self, node: u32, level: u32) -> bool {
        self.of_node[node as usize] < level
    }

    pub fn has_active(&self) -> bool {
        self.layers.iter().any(|layer| !layer.active.is_empty())
    }

    pub fn activate(&mut self, node: u32) {
        let level = self.of_node[node as usize] as usize;
        self.layers[level].active.push(node);
        self.highest = self.highest.max(level);
    }

    pub fn take_highest(&mut self) -> Option<u32> {
        loop {
            if let Some(node) = self.layers[self.highest].active.pop() {
                return Some(node);
            }
            self.highest = self.highest.checked_sub(1)?;
        }
    }

    /// Lifts a node above the lowest that it has room to. If that empties its level, nothing from
    /// there up can reach the sink.
    pub fn raise(&mut self, node: u32, neighbors: impl Iterator<Item = u32>) {
        let old = std::mem::replace(&mut self.of_node[node as usize], CUT_OFF) as usize;
        self.layers[old].count -= 1;
        if self.layers[old].count == 0 {
            let above = self.layers.drain(old..).flat_map(|layer| layer.nodes);
            above.for_each(|node| self.of_node[node as usize] = CUT_OFF);
            self.highest = self.highest.min(old - 1);
        } else if let Some(lowest) = neighbors.filter_map(|it| self.of(it)).min() {
            let level = lowest as usize + 1;
            if level == self.layers.len() {
                self.layers.push(Layer::default());
            }
            self.of_node[node as usize] = level as u32;
            self.layers[level].nodes.push(node);
            self.layers[level].count += 1;
        }
    }
}
