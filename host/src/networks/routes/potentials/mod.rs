//! Negative costs, by Johnson's (1977) potentials.
//!
//! Each node gets a height such that no arc costs less than it rises. A search then goes by what arcs
//! cost beyond that. The strongly connected parts are levelled one by one, and each is then lowered
//! as far as the arcs into it need. A part with a negative cycle has no heights. It is left out, and
//! every pair with a walk through it costs -∞.

mod levelling;

use ferrowarp_kernels::networks::bellman_ford::Margin;

use self::levelling::Levelling;
use crate::networks::components::StrongParts;
use crate::networks::graph::Graph;
use crate::networks::paths::COST_TOLERANCE;

pub struct Potentials {
    /// NaN in a part that is left out.
    heights: Vec<f64>,
    /// All the open arcs, if any part is left out.
    around_cycles: Option<Graph<f64>>,
}

impl Potentials {
    /// The graph has only the open arcs.
    pub fn new(graph: Graph<f64>) -> Self {
        let parts = StrongParts::new(&graph);
        let mut levelling = Levelling::new(&graph, &parts.of_node);
        // Until a node's part has its turn, this is the height that earlier parts allow it.
        let mut heights = vec![0.0; graph.nodes()];
        for members in parts.members() {
            // Rounding is no cycle. But margins would spoil whole costs, so the first try has none.
            let is_level = [Margin::default(), COST_TOLERANCE]
                .into_iter()
                .any(|it| levelling.level(members, it));
            let allowed = |&node: &u32| heights[node as usize] - levelling.height(node);
            let drop =
                if is_level { members.iter().map(allowed).fold(0.0, f64::min) } else { f64::NAN };
            for &node in members {
                let height = drop + levelling.height(node);
                heights[node as usize] = height;
                let leaves = |&(head, _): &(u32, f64)| {
                    parts.of_node[head as usize] != parts.of_node[node as usize]
                };
                // `min` passes over NaN.
                for (head, cost) in graph.arcs_from(node).filter(leaves) {
                    heights[head as usize] = heights[head as usize].min(height + cost);
                }
            }
        }
        let has_cycles = heights.iter().any(|height| height.is_nan());
        Self { heights, around_cycles: has_cycles.then_some(graph) }
    }

    /// What an arc costs beyond its rise. Rounding may take that below 0, which is no gain.
    pub fn weigh(&self, tail: u32, head: u32, cost: f64) -> f64 {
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
    fn beyond_cycles(&self, graph: &Graph<f64>, source: u32) -> Vec<bool> {
        let reached = graph.flood([source], &mut vec![false; graph.nodes()]);
        let mut is_beyond = vec![false; graph.nodes()];
        graph.flood(
            reached.into_iter().filter(|&it| self.heights[it as usize].is_nan()),
            &mut is_beyond,
        );
        is_beyond
    }
}
