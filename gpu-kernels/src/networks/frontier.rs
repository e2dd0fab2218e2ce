//! Dijkstra's search by frontiers, as one persistent kernel. [`pace`](super::pace) has the method.
//!
//! A bit for each node says whether it is pending, so no queue can overflow or hold a node twice.
//! A round has two phases, with a grid barrier after each:
//! 1. *Select*: move the pending nodes that are within reach from the bitmap to a list.
//! 2. *Expand*: each block takes a share of the list, and spreads its arcs evenly over the threads.
//!
//! A road network has thousands of hops with little work in each, and would spend its time at the
//! barriers. So a block keeps the nodes that it has brought within reach, and goes on from them for
//! some hops by itself ("bucket fusion", Zhang and others 2020).

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU32, AtomicU64};

use bytemuck::{Pod, Zeroable};

use super::pace::{Pace, Reach, Rule, set_bits};
use super::{Length, NO_NODE, THREADS};
use crate::simt::math::Real;
use crate::simt::shared::Shared;
use crate::simt::warp::WARP_SIZE;
use crate::simt::{block, kernel, thread, unroll, warp};

/// The arcs that a thread has in flight at once.
const IN_FLIGHT: usize = 4;
/// The arcs that a block tries in one step.
const STEP: u32 = (IN_FLIGHT * THREADS) as u32;
/// The hops that a block makes by itself in a round. From 16 to 64 the time hardly changes.
const MOST_HOPS: u32 = 32;

/// One search.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Query {
    /// The network's nodes.
    pub nodes: u32,
    /// Where paths start.
    pub source: u32,
    /// The node whose distance ends the search, or [`NO_NODE`].
    pub target: u32,
    /// Which nodes a round expands.
    pub rule: Rule,
    /// The most pairs of rounds in a launch.
    pub round_pairs: u32,
    /// The arcs that keep the card busy for a round.
    pub arcs_per_round: f64,
}

/// What a round leaves to the next.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
struct Tally {
    /// The least key of a pending node.
    least: f64,
    /// The arcs that were tried.
    arcs: u64,
}

impl Tally {
    const EMPTY: Self = Self { least: f64::INFINITY, arcs: 0 };
}

/// How far a search has come. It lasts from launch to launch.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Status {
    pace: Pace,
    /// The bits of a [`Tally`], for even and for odd rounds: one is read while the other is summed.
    tallies: [[u64; 2]; 2],
    /// The length of the list, likewise.
    selected: [u32; 2],
    /// The arcs that have been tried.
    pub arcs: u64,
    barrier: u32,
    /// 1 once the distances are final.
    pub is_over: u32,
}

const TALLIES: Shared<Tally> = Shared::first(THREADS / WARP_SIZE);
const SCRATCH: Shared<u32> = TALLIES.then(THREADS / WARP_SIZE);
/// For each node of a batch: where its arcs end among the batch's, and among the network's.
const BATCH_ENDS: Shared<u32> = SCRATCH.then(THREADS);
const ARC_ENDS: Shared<u32> = BATCH_ENDS.then(THREADS);
/// The nodes to go on from. Their count runs on past the room for them.
const FOUND: Shared<u32> = ARC_ENDS.then(THREADS);
const FOUND_COUNT: Shared<u32> = FOUND.then(1);

const fn batch_distances<L: Length>() -> Shared<L> {
    FOUND_COUNT.then(THREADS)
}

/// A thread's view of a search. Its methods are sound under the conditions of the kernel.
struct Search<L> {
    starts: *const u32,
    heads: *const u32,
    weights: *const L,
    lookaheads: *const f64,
    distances: *mut L,
    pending: *mut u32,
    list: *mut u32,
    /// This thread's part of the round's.
    tally: Tally,
}

impl<L: Length> Search<L> {
    /// # Safety
    /// Every thread of the grid makes this same call.
    #[inline(always)]
    unsafe fn run(mut self, query: Query, status: *mut Status) {
        let is_leader = thread::index_1d() == 0;
        // SAFETY: a grid barrier lies between each plain write and any other thread's use of the
        // item. All threads read the same tally and distance, so they all leave the loop together.
        unsafe {
            let mut pace = (*status).pace;
            for round in 0..2 * query.round_pairs as usize {
                let [last, this] = [round % 2, 1 - round % 2];
                let tallies = (&raw mut (*status).tallies).cast::<Tally>();
                let selected = (&raw mut (*status).selected).cast::<u32>();
                let Tally { least, arcs } = *tallies.add(last);
                let to_target = match query.target {
                    NO_NODE => f64::INFINITY,
                    target => self.distance(target).widen(),
                };
                let load = arcs as f64 / query.arcs_per_round;
                let Some(reach) = pace.next(query.rule, least, load, to_target) else {
                    if is_leader {
                        (*status).is_over = 1;
                    }
                    return;
                };

                self.tally = Tally::EMPTY;
                self.select(query.nodes, reach, AtomicU32::from_ptr(selected.add(this)));
                thread::sync_grid(&raw mut (*status).barrier);
                if is_leader {
                    (*tallies.add(last), *selected.add(last)) = (Tally::EMPTY, 0);
                    (*status).pace = pace;
                    (*status).arcs += arcs;
                }
                self.expand(*selected.add(this), reach);
                self.add_tally_to(tallies.add(this));
                thread::sync_grid(&raw mut (*status).barrier);
            }
        }
    }

    /// # Safety
    /// Every thread of the grid makes this same call, while none expands.
    #[inline(always)]
    unsafe fn select(&mut self, nodes: u32, reach: Reach, selected: &AtomicU32) {
        let (words, lane) = (nodes.div_ceil(32), warp::lane_id() as u32);
        // SAFETY: each word has one thread, each node is listed once, and whole warps loop together.
        unsafe {
            for first in (thread::index_1d() as u32 - lane..words).step_by(thread::thread_count()) {
                let index = first + lane;
                let word = if index < words { *self.pending.add(index as usize) } else { 0 };
                let mut chosen = 0_u32;
                for bit in set_bits(word) {
                    let node = 32 * index + bit;
                    let distance = (*self.distances.add(node as usize)).widen();
                    let key = distance + self.lookahead(node);
                    match reach.selects(distance, key) {
                        true => chosen |= 1 << bit,
                        false => self.tally.least = self.tally.least.lesser(key),
                    }
                }
                let running = warp::running_sum(chosen.count_ones());
                let has_total = lane as usize == WARP_SIZE - 1 && running > 0;
                let base = if has_total { selected.fetch_add(running, Relaxed) } else { 0 };
                let place = warp::shuffle(base, WARP_SIZE - 1) + running - chosen.count_ones();
                if chosen != 0 {
                    *self.pending.add(index as usize) = word & !chosen;
                    for (place, bit) in (place as usize..).zip(set_bits(chosen)) {
                        *self.list.add(place) = 32 * index + bit;
                    }
                }
            }
        }
    }

    /// Expands the block's share of the list in batches of a node for each thread, and then what
    /// it has found, while that is little.
    ///
    /// # Safety
    /// Every thread of the block makes this same call.
    #[inline(always)]
    unsafe fn expand(&mut self, selected: u32, reach: Reach) {
        let me = thread::thread_idx();
        let share = selected.div_ceil(thread::grid_dim() as u32);
        let mut next = thread::block_idx() as u32 * share;
        let end = selected.min(next + share);
        if next >= end {
            return;
        }
        let (mut is_first_batch, mut hops_left) = (true, MOST_HOPS);
        // SAFETY: every branch round a barrier depends only on what the whole block sees alike.
        unsafe {
            loop {
                let is_listed = next < end;
                let count = if is_listed { end - next } else { FOUND_COUNT.get(0) };
                let count = count.min(THREADS as u32);
                if count == 0 {
                    return;
                }
                let (mut node, mut distance, mut arcs) = (NO_NODE, L::UNREACHED, 0..0);
                if me < count as usize {
                    node =
                        if is_listed { *self.list.add(next as usize + me) } else { FOUND.get(me) };
                    arcs = *self.starts.add(node as usize)..*self.starts.add(node as usize + 1);
                    distance = self.distance(node);
                }
                // A node may have been found several times, so the sum of their arcs could wrap.
                let most = if is_listed { u32::MAX } else { STEP + 1 };
                let (running, total) =
                    block::running_sum::<THREADS>((arcs.end - arcs.start).min(most), SCRATCH);
                if is_listed {
                    next += count;
                } else if hops_left > 0 && total <= STEP {
                    hops_left -= 1;
                } else {
                    if node != NO_NODE {
                        self.defer(node, distance.widen() + self.lookahead(node));
                    }
                    return;
                }

                if me == 0 && (is_first_batch || !is_listed) {
                    FOUND_COUNT.set(0, 0);
                }
                is_first_batch = false;
                BATCH_ENDS.set(me, running);
                ARC_ENDS.set(me, arcs.end);
                batch_distances().set(me, distance);
                thread::sync_threads();
                self.relax_batch(count, total, reach);
                thread::sync_threads();
            }
        }
    }

    /// Tries the `total` arcs of the batch's `count` nodes. Each stage starts all its reads before
    /// the next needs any.
    ///
    /// # Safety
    /// The batch is in shared memory, and no thread changes it meanwhile.
    #[inline(always)]
    unsafe fn relax_batch(&mut self, count: u32, total: u32, reach: Reach) {
        let me = thread::thread_idx() as u32;
        self.tally.arcs += if me == 0 { total.into() } else { 0 };
        // SAFETY: each index below `total` is an arc of a node of the batch.
        unsafe {
            for first in (me..total).step_by(STEP as usize) {
                let (mut heads, mut offers) = ([0; IN_FLIGHT], [L::UNREACHED; IN_FLIGHT]);
                let mut weights = [L::zeroed(); IN_FLIGHT];
                unroll!(k in [0, 1, 2, 3] {
                    let index = first + (k * THREADS) as u32;
                    if index < total {
                        let slot = slot_of(index, count);
                        let arc = (ARC_ENDS.get(slot) - (BATCH_ENDS.get(slot) - index)) as usize;
                        (heads[k], weights[k]) = (*self.heads.add(arc), *self.weights.add(arc));
                        offers[k] = batch_distances::<L>().get(slot);
                    }
                });
                // A read first spares most atomics, but a lone step would only wait longer for it.
                let mut known = [L::UNREACHED; IN_FLIGHT];
                unroll!(k in [0, 1, 2, 3] {
                    offers[k] = offers[k] + weights[k];
                    if total > STEP {
                        known[k] = self.distance(heads[k]);
                    }
                });
                unroll!(k in [0, 1, 2, 3] {
                    if offers[k] < known[k] {
                        known[k] = offers[k].lower(L::cell(self.distances, heads[k]));
                    }
                });
                unroll!(k in [0, 1, 2, 3] {
                    if offers[k] < known[k] {
                        self.keep(heads[k], offers[k], reach);
                    }
                });
            }
        }
    }

    /// Takes charge of a node that this thread has brought nearer.
    #[inline(always)]
    unsafe fn keep(&mut self, node: u32, distance: L, reach: Reach) {
        // SAFETY: the counter gives each thread a slot of its own.
        unsafe {
            let key = distance.widen() + self.lookahead(node);
            let slot = if reach.follows(key) { FOUND_COUNT.fetch_add(0, 1) } else { u32::MAX };
            if slot < THREADS as u32 {
                FOUND.set(slot as usize, node)
            } else {
                self.defer(node, key)
            }
        }
    }

    /// Leaves a node to a later round.
    #[inline(always)]
    unsafe fn defer(&mut self, node: u32, key: f64) {
        self.tally.least = self.tally.least.lesser(key);
        // SAFETY: in this phase the bitmap is used only atomically.
        let word = unsafe { AtomicU32::from_ptr(self.pending.add(node as usize / 32)) };
        word.fetch_or(1 << (node % 32), Relaxed);
    }

    /// # Safety
    /// Every thread of the block makes this same call, and `sum` is used only atomically meanwhile.
    #[inline(always)]
    unsafe fn add_tally_to(&self, sum: *mut Tally) {
        let merge =
            |a: Tally, b: Tally| Tally { least: a.least.lesser(b.least), arcs: a.arcs + b.arcs };
        // SAFETY: the caller's condition.
        unsafe {
            if let Some(Tally { least, arcs }) = block::reduce(self.tally, TALLIES, merge) {
                if least < f64::INFINITY {
                    least.lower(AtomicU64::from_ptr((&raw mut (*sum).least).cast()));
                }
                if arcs > 0 {
                    AtomicU64::from_ptr(&raw mut (*sum).arcs).fetch_add(arcs, Relaxed);
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn distance(&self, node: u32) -> L {
        // SAFETY: there is a distance for each node.
        L::load(unsafe { L::cell(self.distances, node) })
    }

    #[inline(always)]
    unsafe fn lookahead(&self, node: u32) -> f64 {
        // SAFETY: there is a lookahead for each node, or none.
        if self.lookaheads.is_null() { 0.0 } else { unsafe { *self.lookaheads.add(node as usize) } }
    }
}

/// Which of the batch's `count` nodes has its arc `index`, by bisection.
#[inline(always)]
unsafe fn slot_of(index: u32, count: u32) -> usize {
    let (mut slot, mut stride) = (0, count.next_power_of_two() / 2);
    while stride > 0 {
        // SAFETY: every thread has written its end, and those past `count` equal the total.
        let is_beyond = unsafe { BATCH_ENDS.get((slot + stride - 1) as usize) } <= index;
        slot += if is_beyond { stride } else { 0 };
        stride /= 2;
    }
    slot as usize
}

macro_rules! kernels {
    ($length:ty, $start:ident, $search:ident) => {
        kernel!(
            /// Makes the source the only node that is reached, and pending. A thread takes a node.
            ///
            /// # Safety
            /// `distances` has an item for each node, and `pending` a bit.
            #[launch(module = "paths", threads = THREADS, shared_bytes = 0)]
            pub unsafe fn $start(
                query: Query,
                distances: *mut $length,
                pending: *mut u32,
                status: *mut Status,
            ) {
                let (node, Query { nodes, source, .. }) = (thread::index_1d() as u32, query);
                // SAFETY: each item has one thread.
                unsafe {
                    if node < nodes {
                        let distance = if node == source { 0 as $length } else { Length::UNREACHED };
                        *distances.add(node as usize) = distance;
                    }
                    if node < nodes.div_ceil(32) {
                        *pending.add(node as usize) = u32::from(node == source / 32) << (source % 32);
                    }
                    if node == 0 {
                        let tallies = [[0, 0], bytemuck::must_cast(Tally::EMPTY)];
                        *status = Status { tallies, ..Status::zeroed() };
                    }
                }
            }
        );

        kernel!(
            /// Runs a search until it is over, or for the query's rounds.
            ///
            /// # Safety
            /// The blocks all run at once. The network is sound and has no negative weight, and no
            /// sum along a path overflows. `lookaheads` is null or, like `list`, has an item for each
            /// node. The rest is as the start of this query, or its last launch, left it.
            #[launch(module = "paths", threads = THREADS, shared_bytes = batch_distances::<$length>().end())]
            pub unsafe fn $search(
                query: Query,
                starts: *const u32,
                heads: *const u32,
                weights: *const $length,
                lookaheads: *const f64,
                distances: *mut $length,
                pending: *mut u32,
                list: *mut u32,
                status: *mut Status,
            ) {
                let tally = Tally::EMPTY;
                let search =
                    Search { starts, heads, weights, lookaheads, distances, pending, list, tally };
                // SAFETY: the kernel's own conditions.
                unsafe { search.run(query, status) }
            }
        );
    };
}

kernels!(u32, start_search_u32, search_frontiers_u32);
kernels!(f64, start_search_f64, search_frontiers_f64);
