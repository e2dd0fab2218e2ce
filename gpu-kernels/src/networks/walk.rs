//! The random paths and cycles of Spridon's thesis (section 2.3).

use crate::random::{Shuffle, Stream};

/// A path or a cycle that repeats no node. Its count of nodes is uniform from 2 to all.
#[derive(Clone, Copy)]
pub struct Walk {
    order: Shuffle,
    /// Its arcs.
    pub steps: u32,
    is_cycle: bool,
}

impl Walk {
    /// ARDEP2: from node 0, through the first of the shuffled inner nodes, to the last node.
    #[inline(always)]
    pub fn path(nodes: u32, mut stream: Stream) -> Self {
        let steps = 1 + stream.below((nodes - 1).into()) as u32;
        Self { order: Shuffle::new(nodes - 2, &mut stream), steps, is_cycle: false }
    }

    /// ARDEC2: round the first of the shuffled nodes.
    #[inline(always)]
    pub fn cycle(nodes: u32, mut stream: Stream) -> Self {
        let steps = 2 + stream.below((nodes - 1).into()) as u32;
        Self { order: Shuffle::new(nodes, &mut stream), steps, is_cycle: true }
    }

    /// The node after this many steps.
    #[inline(always)]
    pub fn node(self, steps: u32) -> u32 {
        match (self.is_cycle, steps == self.steps) {
            (true, is_last) => self.order.at(if is_last { 0 } else { steps }),
            (false, true) => self.order.count() + 1,
            (false, false) if steps == 0 => 0,
            (false, false) => 1 + self.order.at(steps - 1),
        }
    }
}
