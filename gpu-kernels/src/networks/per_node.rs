//! What comes before and after a frontier search: lookaheads, predecessors and a summary.

use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use super::pace::separation;
use super::{Length, NO_NODE, THREADS, Team};
use crate::simt::shared::Shared;
use crate::simt::warp::WARP_SIZE;
use crate::simt::{kernel, thread};
use crate::summary::Summary;

/// Whether an arc ends a shortest path, and leads further from the source. Such arcs form no cycle.
#[inline(always)]
pub fn leads_on<L: Length>(to_tail: L, weight: L, to_head: L) -> bool {
    to_tail < to_head && to_tail + weight == to_head
}

/// The lookahead of a node with no arcs, under the thesis's rule. Its key has to stay finite.
pub const NO_WAY_ON: f64 = f64::MAX / 2.0;

const SCRATCH: Shared<Summary> = Shared::first(THREADS / WARP_SIZE);

kernel!(
    /// The estimates of A*: `scale` times the straight line to the target. A thread takes a node.
    ///
    /// # Safety
    /// `places` and `lookaheads` hold `nodes` items, and `target` is one of them.
    #[launch(module = "paths", threads = THREADS, shared_bytes = 0)]
    pub unsafe fn estimate_distances(
        places: *const [f64; 3],
        nodes: usize,
        target: usize,
        scale: f64,
        lookaheads: *mut f64,
    ) {
        let node = thread::index_1d();
        if node < nodes {
            // SAFETY: both nodes are in bounds, and no other thread has this one.
            unsafe {
                *lookaheads.add(node) = scale * separation(*places.add(node), *places.add(target));
            }
        }
    }
);

kernel!(
    /// Leaves every node without a predecessor. A thread takes a node.
    ///
    /// # Safety
    /// `predecessors` holds `nodes` items.
    #[launch(module = "paths", threads = THREADS, shared_bytes = 0)]
    pub unsafe fn clear_predecessors(predecessors: *mut u32, nodes: usize) {
        if thread::index_1d() < nodes {
            // SAFETY: the item is in bounds, and no other thread has it.
            unsafe { *predecessors.add(thread::index_1d()) = NO_NODE };
        }
    }
);

macro_rules! kernels {
    ($length:ty, $lightest:ident, $predecessors:ident, $summarize:ident) => {
        kernel!(
            /// The weight of each node's lightest arc.
            ///
            /// # Safety
            /// The network is sound, and `lookaheads` has an item for each of the team's nodes.
            #[launch(module = "paths", threads = THREADS, shared_bytes = 0)]
            pub unsafe fn $lightest(
                team: Team,
                starts: *const u32,
                weights: *const $length,
                lookaheads: *mut f64,
            ) {
                // SAFETY: all threads reach the reduction, and only a node's leader writes.
                unsafe {
                    let own = team.arcs(starts).map(|arc| (*weights.add(arc)).widen());
                    let lightest = team.reduce(own.fold(NO_WAY_ON, f64::min), f64::min);
                    if let Some(node) = team.node_if_leader() {
                        *lookaheads.add(node) = lightest;
                    }
                }
            }
        );

        kernel!(
            /// Lowers each node's predecessor to the first tail of an arc that [`leads_on`] to it.
            /// Nodes beyond the target, if there is one, offer nothing.
            ///
            /// # Safety
            /// The network is sound, and `distances` and `predecessors` have an item for each node.
            #[launch(module = "paths", threads = THREADS, shared_bytes = 0)]
            pub unsafe fn $predecessors(
                team: Team,
                starts: *const u32,
                heads: *const u32,
                weights: *const $length,
                distances: *const $length,
                target: u32,
                predecessors: *mut u32,
            ) {
                let Some(tail) = team.node() else { return };
                // SAFETY: the reads are in bounds, and the predecessors are used only atomically.
                unsafe {
                    let to_tail = *distances.add(tail);
                    let limit = match target {
                        NO_NODE => Length::UNREACHED,
                        _ => *distances.add(target as usize),
                    };
                    if to_tail >= limit {
                        return;
                    }
                    for arc in team.arcs(starts) {
                        let head = *heads.add(arc) as usize;
                        if leads_on(to_tail, *weights.add(arc), *distances.add(head)) {
                            AtomicU32::from_ptr(predecessors.add(head))
                                .fetch_min(tail as u32, Relaxed);
                        }
                    }
                }
            }
        );

        kernel!(
            /// Summarises the distances of the nodes that are reached.
            ///
            /// # Safety
            /// `distances` holds `nodes` items, and `parts` has one for each block.
            #[launch(module = "paths", threads = THREADS, shared_bytes = SCRATCH.end())]
            pub unsafe fn $summarize(distances: *const $length, nodes: usize, parts: *mut Summary) {
                // SAFETY: the reads are in bounds, and all threads reach the store.
                unsafe {
                    let own = (thread::index_1d()..nodes).step_by(thread::thread_count());
                    let reached =
                        own.map(|node| (*distances.add(node)).widen()).filter(|it| it.is_finite());
                    reached.fold(Summary::EMPTY, Summary::with).store_for_block(SCRATCH, parts);
                }
            }
        );
    };
}

kernels!(u32, lightest_arcs_u32, find_predecessors_u32, summarize_distances_u32);
kernels!(f64, lightest_arcs_f64, find_predecessors_f64, summarize_distances_f64);
