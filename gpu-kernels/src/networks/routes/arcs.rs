//! Sharing out the arcs of a warp's nodes among its lanes.

use core::ops::Range;

use crate::networks::Cost;
use crate::simt::math::set_bits;
use crate::simt::warp::WARP_SIZE;
use crate::simt::{unroll, warp};

/// The arcs that a thread has in flight at once.
pub const IN_FLIGHT: usize = 4;
/// A node with more arcs than this is expanded by a whole warp.
const MOST_OWN_ARCS: u32 = 24;

#[inline(always)]
pub unsafe fn arcs_from(starts: *const u32, node: u32) -> Range<u32> {
    // SAFETY: there is a start for each node, and one more.
    unsafe { *starts.add(node as usize)..*starts.add(node as usize + 1) }
}

/// Up to [`IN_FLIGHT`] arcs of one node.
#[derive(Clone, Copy)]
pub struct SomeArcs {
    first: u32,
    stride: u32,
    end: u32,
}

impl SomeArcs {
    #[inline(always)]
    pub fn arc(self, which: usize) -> Option<u32> {
        Some(self.first + which as u32 * self.stride).filter(|&arc| arc < self.end)
    }

    /// Their heads, and the distances that they offer. One that is missing offers no way.
    #[inline(always)]
    pub unsafe fn read<C: Cost>(
        self,
        heads: *const u32,
        weights: *const C,
        to_tail: C,
    ) -> ([u32; IN_FLIGHT], [C; IN_FLIGHT]) {
        let (mut ends, mut offers) = ([0; IN_FLIGHT], [C::NO_WAY; IN_FLIGHT]);
        unroll!(k in [0, 1, 2, 3] {
            // With a branch, each read would wait for what follows from the one before.
            let arc = self.arc(k).unwrap_or(self.first) as usize;
            // SAFETY: it is an arc of the network.
            (ends[k], offers[k]) = unsafe { (*heads.add(arc), *weights.add(arc)) };
            offers[k] = if self.arc(k).is_some() { to_tail.plus(offers[k]) } else { C::NO_WAY };
        });
        (ends, offers)
    }
}

/// Visits the arcs of a warp's nodes, each with its tail's distance. A lane takes its own node's, unless
/// they are many.
///
/// # Safety
/// Every lane of the warp makes this same call.
#[inline(always)]
pub unsafe fn for_some_arcs<C: Cost>(
    arcs: Range<u32>,
    distance: C,
    mut visit: impl FnMut(C, SomeArcs),
) {
    let is_hub = arcs.end - arcs.start > MOST_OWN_ARCS;
    let mut some =
        SomeArcs { first: arcs.start, stride: 1, end: if is_hub { 0 } else { arcs.end } };
    // SAFETY: the caller's condition, and all lanes see the same hubs.
    unsafe {
        let (mut hubs, mut to_tail) = (set_bits(warp::ballot(is_hub)), distance);
        loop {
            while some.first < some.end {
                visit(to_tail, some);
                some.first += IN_FLIGHT as u32 * some.stride;
            }
            let Some(hub) = hubs.next() else { return };
            let [first, end] = warp::shuffle([arcs.start, arcs.end], hub as usize);
            some =
                SomeArcs { first: first + warp::lane_id() as u32, stride: WARP_SIZE as u32, end };
            to_tail = warp::shuffle(distance, hub as usize);
        }
    }
}
