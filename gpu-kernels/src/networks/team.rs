//! Neighbouring lanes that share one node's arcs, so that their reads are side by side.

use bytemuck::Pod;

use super::THREADS;
use crate::simt::warp::WARP_SIZE;
use crate::simt::{thread, warp};

/// How a launch gives each node a team of 1 to 32 lanes.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Team {
    nodes: u32,
    /// A team has two to the power of this many lanes.
    levels: u32,
}

impl Team {
    /// Teams in which each lane has a few arcs.
    pub fn new(nodes: usize, arcs: usize) -> Self {
        let lanes = (arcs / nodes.max(1) / 4).clamp(1, WARP_SIZE);
        Self { nodes: nodes as u32, levels: lanes.ilog2() }
    }

    /// The blocks to launch.
    pub fn blocks(self) -> usize {
        ((self.nodes as usize) << self.levels).div_ceil(THREADS)
    }

    /// This thread's node, unless it lies past the last.
    #[inline(always)]
    pub fn node(self) -> Option<usize> {
        Some(thread::index_1d() >> self.levels).filter(|&node| node < self.nodes as usize)
    }

    /// The same for the first lane of each team alone.
    #[inline(always)]
    pub fn node_if_leader(self) -> Option<usize> {
        self.node().filter(|_| self.lane() == 0)
    }

    #[inline(always)]
    fn lane(self) -> usize {
        thread::thread_idx() & ((1 << self.levels) - 1)
    }

    /// This thread's share of its node's arcs.
    ///
    /// # Safety
    /// `starts` has an item for each node, and one more.
    #[inline(always)]
    pub unsafe fn arcs(self, starts: *const u32) -> impl Iterator<Item = usize> {
        // SAFETY: the caller's condition.
        let ends = |node| unsafe { (*starts.add(node) as usize, *starts.add(node + 1) as usize) };
        let (first, end) = self.node().map_or((0, 0), ends);
        (first + self.lane()..end).step_by(1 << self.levels)
    }

    /// Combines a team's values. Only its leader gets the whole result.
    ///
    /// # Safety
    /// Every lane of the warp makes this same call.
    #[inline(always)]
    pub unsafe fn reduce<T: Pod>(self, mut value: T, combine: impl Fn(T, T) -> T) -> T {
        for level in 0..self.levels {
            // SAFETY: the caller's condition.
            value = combine(value, unsafe { warp::shuffle_down(value, 1 << level) });
        }
        value
    }
}
