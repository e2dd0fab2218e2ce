//! Dijkstra's search by frontiers, as one persistent kernel. [`pace`](super::pace) has the method.
//!
//! A bit for each node says whether it is pending, so no queue can overflow or hold a node twice.
//! A round has two phases, with a grid barrier after each:
//! 1. *Select*: move the pending nodes that are within reach from the bitmap to a list.
//! 2. *Expand*: each block takes a share of the list, and spreads its arcs evenly over the threads.
//!
//! A road network has thousands of hops with little work in each, and would spend its time at the
//! barriers. So a block with little to do goes on by itself for some hops ("bucket fusion", Zhang and
//! others 2020). The arcs of the nodes that it brings within reach form its *trail*. A hop then waits
//! for only two reads of memory, one after the other, and one barrier.

use core::ops::Range;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU32, AtomicU64};

use bytemuck::{Pod, Zeroable};

use super::pace::{Pace, Reach, Rule};
use super::{Length, NO_NODE, THREADS};
use crate::simt::math::{Real, set_bits};
use crate::simt::shared::Shared;
use crate::simt::warp::WARP_SIZE;
use crate::simt::{block, kernel, thread, warp};

/// The arcs that a thread has in flight at once.
const IN_FLIGHT: usize = 4;
/// The arcs that a block tries in one step.
const STEP: u32 = (IN_FLIGHT * THREADS) as u32;
/// The hops that a block makes by itself in a round.
const MOST_HOPS: usize = 32;
/// The arcs of one hop.
const TRAIL: u32 = 4 * THREADS as u32;
/// One thread puts a node's arcs on the trail, so a hub is left to the next round.
const MOST_FOLLOWED_ARCS: u32 = 32;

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
    farthest: f64,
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
/// The arcs for even hops, and then for odd ones.
const TRAILS: Shared<u32> = ARC_ENDS.then(2 * TRAIL as usize);
/// While one is read and one is added to, the third is cleared. They run on past the room.
const TRAIL_LENGTHS: Shared<u32> = TRAILS.then(3);

const fn batch_distances<L: Length>() -> Shared<L> {
    TRAIL_LENGTHS.then(THREADS)
}

/// Those of the tails of the trails' arcs.
const fn trail_distances<L: Length>() -> Shared<L> {
    batch_distances::<L>().then(2 * TRAIL as usize)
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
    /// The greatest bound of any round so far.
    farthest: f64,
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
            self.farthest = (*status).farthest;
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

                (self.tally, self.farthest) = (Tally::EMPTY, self.farthest.greater(reach.bound()));
                self.select(query.nodes, reach, AtomicU32::from_ptr(selected.add(this)));
                thread::sync_grid(&raw mut (*status).barrier);
                if is_leader {
                    (*tallies.add(last), *selected.add(last)) = (Tally::EMPTY, 0);
                    ((*status).pace, (*status).farthest) = (pace, self.farthest);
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
        let warps = (thread::thread_count() / WARP_SIZE) as u32;
        let share = words.div_ceil(warps).min(WARP_SIZE as u32);
        let mut first = (thread::index_1d() / WARP_SIZE) as u32 * share;
        // SAFETY: each word has one thread, each node is listed once, and whole warps loop together.
        unsafe {
            while first < words {
                let index = first + lane;
                let word = if lane < share && index < words {
                    *self.pending.add(index as usize)
                } else {
                    0
                };
                let chosen = self.choose(first, word, reach);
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
                first += warps * share;
            }
        }
    }

    /// Those bits of this lane's word that are within reach. The warp looks at each word together, so
    /// that its distances take one read.
    ///
    /// # Safety
    /// Every lane of the warp makes this same call, with the words from number `first` on.
    #[inline(always)]
    unsafe fn choose(&mut self, first: u32, word: u32, reach: Reach) -> u32 {
        let (lane, mut chosen) = (warp::lane_id() as u32, 0);
        // SAFETY: the caller's condition, and a pending node is one of the network's.
        unsafe {
            let mut owners = warp::ballot(word != 0);
            while owners != 0 {
                let mut found = [(0, L::UNREACHED, 0.0); IN_FLIGHT];
                for (owner, distance, lookahead) in &mut found {
                    *owner = owners.trailing_zeros();
                    let (bits, node) =
                        (warp::shuffle(word, *owner as usize), 32 * (first + *owner) + lane);
                    if owners != 0 && bits >> lane & 1 == 1 {
                        (*distance, *lookahead) =
                            (*self.distances.add(node as usize), self.lookahead(node));
                    }
                    owners &= owners.wrapping_sub(1);
                }
                for &(owner, distance, lookahead) in &found {
                    let (distance, key) = (distance.widen(), distance.widen() + lookahead);
                    let is_chosen = reach.selects(distance, key);
                    self.tally.least =
                        if is_chosen { self.tally.least } else { self.tally.least.lesser(key) };
                    let bits = warp::ballot(is_chosen);
                    chosen = if owner == lane { bits } else { chosen };
                }
            }
        }
        chosen
    }

    /// Expands the block's share of the list, in batches of a node for each thread.
    ///
    /// # Safety
    /// Every thread of the block makes this same call.
    #[inline(always)]
    unsafe fn expand(&mut self, selected: u32, reach: Reach) {
        let (me, share) = (thread::thread_idx(), selected.div_ceil(thread::grid_dim() as u32));
        let mut next = thread::block_idx() as u32 * share;
        let end = selected.min(next + share);
        // SAFETY: every branch round a barrier depends only on what the whole block sees alike.
        unsafe {
            while next < end {
                let count = (end - next).min(THREADS as u32);
                let (mut distance, mut arcs) = (L::UNREACHED, 0..0);
                if me < count as usize {
                    let node = *self.list.add(next as usize + me);
                    (distance, arcs) = (self.distance(node), self.arcs_from(node));
                }
                let (running, total) =
                    block::running_sum::<THREADS>(arcs.end - arcs.start, SCRATCH);
                BATCH_ENDS.set(me, running);
                ARC_ENDS.set(me, arcs.end);
                batch_distances().set(me, distance);
                thread::sync_threads();
                next += count;
                match next == end && total <= TRAIL {
                    true => self.go_on_from_batch(count, total, reach),
                    false => self.relax_batch(count, total),
                }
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
    unsafe fn relax_batch(&mut self, count: u32, total: u32) {
        let mut first = thread::thread_idx() as u32;
        self.tally.arcs += if first == 0 { total.into() } else { 0 };
        // SAFETY: each index below `total` is an arc of a node of the batch.
        unsafe {
            while first < total {
                // To try the last arc again costs less than a branch.
                let found: [_; IN_FLIGHT] =
                    batch_arcs::<L, _>(count, |k| (first + (k * THREADS) as u32).min(total - 1));
                let (mut heads, mut offers) = ([0; IN_FLIGHT], [L::UNREACHED; IN_FLIGHT]);
                for (k, &(arc, to_tail)) in found.iter().enumerate() {
                    heads[k] = *self.heads.add(arc as usize);
                    offers[k] = to_tail + *self.weights.add(arc as usize);
                }
                // A read first spares most atomics. One that is out of date is only too high.
                let mut known = [L::zeroed(); IN_FLIGHT];
                for (k, known) in known.iter_mut().enumerate() {
                    if first + ((k * THREADS) as u32) < total {
                        *known = thread::load_in_block(self.distances.add(heads[k] as usize));
                    }
                }
                for (k, known) in known.iter_mut().enumerate() {
                    *known = thread::lower_if_below(
                        self.distances.add(heads[k] as usize),
                        offers[k],
                        *known,
                    );
                }
                for (k, known) in known.iter().enumerate() {
                    if offers[k] < *known {
                        self.defer(heads[k], offers[k].widen() + self.lookahead(heads[k]), *known);
                    }
                }
                first += STEP;
            }
        }
    }

    /// Makes the arcs of a small batch the first trail, and follows it.
    ///
    /// # Safety
    /// Every thread of the block makes this same call, with the batch in shared memory.
    #[inline(always)]
    unsafe fn go_on_from_batch(&mut self, count: u32, total: u32, reach: Reach) {
        let me = thread::thread_idx();
        // SAFETY: a hop reads one trail and fills the other, and a barrier follows it.
        unsafe {
            for place in (me..total as usize).step_by(THREADS) {
                let [(arc, to_tail)] = batch_arcs::<L, 1>(count, |_| place as u32);
                TRAILS.set(place, arc);
                trail_distances().set(place, to_tail);
            }
            if me < 3 {
                TRAIL_LENGTHS.set(me, if me == 0 { total } else { 0 });
            }
            for hop in 0..MOST_HOPS {
                thread::sync_threads();
                let len = TRAIL_LENGTHS.get(hop % 3).min(TRAIL);
                if len == 0 {
                    return;
                }
                if me == 0 {
                    TRAIL_LENGTHS.set((hop + 2) % 3, 0);
                    self.tally.arcs += u64::from(len);
                }
                let mut place = me;
                while place < len as usize {
                    let item = hop % 2 * TRAIL as usize + place;
                    self.follow(
                        TRAILS.get(item) as usize,
                        trail_distances().get(item),
                        hop + 1,
                        reach,
                    );
                    place += THREADS;
                }
            }
        }
    }

    /// Tries an arc. If it brings its head nearer, that goes on the trail of a hop, or else waits.
    #[inline(always)]
    unsafe fn follow(&mut self, arc: usize, to_tail: L, hop: usize, reach: Reach) {
        // SAFETY: it is an arc of the network, and the counter gives each node places of its own.
        unsafe {
            let (head, offer) = (*self.heads.add(arc), to_tail + *self.weights.add(arc));
            // These reads are under way together with the atomic, though they may be in vain.
            let (arcs, lookahead) = (self.arcs_from(head), self.lookahead(head));
            let before = offer.lower(L::cell(self.distances, head));
            if offer >= before {
                return;
            }
            let (key, count) = (offer.widen() + lookahead, arcs.end - arcs.start);
            if hop < MOST_HOPS && reach.follows(key) && count <= MOST_FOLLOWED_ARCS {
                let first = TRAIL_LENGTHS.fetch_add(hop % 3, count);
                for (place, arc) in (first..TRAIL).zip(arcs) {
                    TRAILS.set(hop % 2 * TRAIL as usize + place as usize, arc);
                    trail_distances().set(hop % 2 * TRAIL as usize + place as usize, offer);
                }
                if first + count <= TRAIL {
                    return;
                }
            }
            self.defer(head, key, before);
        }
    }

    #[inline(always)]
    unsafe fn arcs_from(&self, node: u32) -> Range<u32> {
        // SAFETY: there is a start for each node, and one more.
        unsafe { *self.starts.add(node as usize)..*self.starts.add(node as usize + 1) }
    }

    /// Leaves a node to a later round, given the distance that it had before.
    #[inline(always)]
    unsafe fn defer(&mut self, node: u32, key: f64, before: L) {
        self.tally.least = self.tally.least.lesser(key);
        // No round has come that far, so it is pending still.
        if before != L::UNREACHED && before.widen() > self.farthest {
            return;
        }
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

/// The network's number of some arcs of a batch of `count` nodes, each with its tail's distance. The
/// bisections for their tails go side by side.
#[inline(always)]
unsafe fn batch_arcs<L: Length, const N: usize>(
    count: u32,
    index: impl Fn(usize) -> u32,
) -> [(u32, L); N] {
    let (mut slots, mut stride) = ([0; N], count.next_power_of_two() as usize / 2);
    let mut arcs = [(0, L::UNREACHED); N];
    // SAFETY: every thread has written its end, and those past `count` equal the total.
    unsafe {
        while stride > 0 {
            for (k, slot) in slots.iter_mut().enumerate() {
                *slot += if BATCH_ENDS.get(*slot + stride - 1) <= index(k) { stride } else { 0 };
            }
            stride /= 2;
        }
        for (k, (arc, &slot)) in arcs.iter_mut().zip(&slots).enumerate() {
            *arc = (
                ARC_ENDS.get(slot) - (BATCH_ENDS.get(slot) - index(k)),
                batch_distances().get(slot),
            );
        }
    }
    arcs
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
            #[launch(module = "paths", threads = THREADS, shared_bytes = trail_distances::<$length>().end())]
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
                    Search { starts, heads, weights, lookaheads, distances, pending, list, tally, farthest: 0.0 };
                // SAFETY: the kernel's own conditions.
                unsafe { search.run(query, status) }
            }
        );
    };
}

kernels!(u32, start_search_u32, search_frontiers_u32);
kernels!(f64, start_search_f64, search_frontiers_f64);
