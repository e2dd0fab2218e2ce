//! One block's search from one source.

use core::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::{Course, Job, Link, PILES};
use crate::networks::pace::set_bits;
use crate::networks::{Cost, Mark};
use crate::simt::shared::Shared;
use crate::simt::warp::WARP_SIZE;
use crate::simt::{block, thread, unroll, warp};

/// In a block. A round of a city has a few hundred nodes.
pub const THREADS: usize = 128;
/// The arcs that a thread has in flight at once.
const IN_FLIGHT: usize = 4;
/// A node with more arcs than this is expanded by a whole warp.
const MOST_OWN_ARCS: u32 = 24;
const WARPS: usize = THREADS / WARP_SIZE;

/// What a round leaves to the next.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Tally {
    /// The least distance of a pending node.
    least: f64,
    /// The nodes that were put on the next pile.
    piled: u32,
    /// The arcs that were tried.
    arcs: u32,
}

/// For even and for odd rounds, so that a round needs only one barrier.
const EVEN_TALLIES: Shared<Tally> = Shared::first(WARPS);
const ODD_TALLIES: Shared<Tally> = EVEN_TALLIES.then(WARPS);
const FARTHEST: Shared<f64> = ODD_TALLIES.then(WARPS);
const SHARED_NUMBER: Shared<u32> = FARTHEST.then(1);
/// The nodes that have ever been put on a pile. It wraps round, and is never reset.
const EVER_PILED: Shared<u32> = SHARED_NUMBER.then(1);
pub const SHARED_BYTES: usize = EVER_PILED.end();

/// The items of `0..count` that fall to this thread of the block.
#[inline(always)]
pub fn own_share(count: u32) -> impl Iterator<Item = usize> {
    let next = |&item: &usize| Some(item + THREADS);
    core::iter::successors(Some(thread::thread_idx()), next)
        .take_while(move |&it| it < count as usize)
}

/// A thread's view of its block's two piles.
struct Piles {
    this: *mut u32,
    next: *mut u32,
    len: u32,
    /// What [`EVER_PILED`] was at the start of the round.
    base: u32,
    /// This thread's additions to the next pile.
    piled: u32,
    is_odd_round: bool,
}

impl Piles {
    /// # Safety
    /// The node is not on the next pile yet.
    #[inline(always)]
    unsafe fn push(&mut self, node: u32) {
        self.piled += 1;
        // SAFETY: the counter gives each node a place of its own, and a pile has room for all.
        unsafe {
            *self.next.add(EVER_PILED.fetch_add(0, 1).wrapping_sub(self.base) as usize) = node
        }
    }

    /// A node of the pile for this thread, or none, for as long as its warp has any.
    #[inline(always)]
    unsafe fn nodes(&self) -> impl Iterator<Item = Option<u32>> + use<> {
        let (this, len) = (self.this, self.len);
        // SAFETY: the pile holds `len` nodes, and no thread changes it in this round.
        let node = move |place| (place < len as usize).then(|| unsafe { *this.add(place) });
        own_share(len.next_multiple_of(WARP_SIZE as u32)).map(node)
    }

    /// Ends a round, and returns the block's least distance and its count of arcs.
    ///
    /// # Safety
    /// Every thread of the block makes this same call.
    #[inline(always)]
    unsafe fn turn(&mut self, least: f64, arcs: u32) -> (f64, u32) {
        let merge = |a: Tally, b: Tally| Tally {
            least: a.least.or_less(b.least),
            piled: a.piled + b.piled,
            arcs: a.arcs + b.arcs,
        };
        let scratch = if self.is_odd_round { ODD_TALLIES } else { EVEN_TALLIES };
        // SAFETY: the barrier of the round between lies between two uses of the scratch.
        let all = unsafe {
            block::reduce_for_all::<THREADS, _>(
                Tally { least, piled: self.piled, arcs },
                scratch,
                merge,
            )
        };
        *self = Self {
            this: self.next,
            next: self.this,
            len: all.piled,
            base: self.base.wrapping_add(all.piled),
            piled: 0,
            is_odd_round: !self.is_odd_round,
        };
        (all.least, all.arcs)
    }

    /// Makes one node the whole pile. What the block wrote before is visible to all of it after.
    ///
    /// # Safety
    /// Every thread of the block makes this same call.
    #[inline(always)]
    unsafe fn start_from(&mut self, source: u32) {
        // SAFETY: the caller's condition, and the next pile is empty.
        unsafe {
            if thread::thread_idx() == 0 {
                self.push(source);
            }
            self.turn(0.0, 0);
        }
    }
}

/// A thread's view of its block's searches. Its methods are sound under the conditions of the kernel,
/// if every thread of the block makes the same calls.
pub struct Searcher<C: Cost> {
    nodes: u32,
    starts: *const u32,
    heads: *const u32,
    weights: *const C,
    marks: *mut C::Mark,
    piles: Piles,
}

impl<C: Cost> Searcher<C> {
    /// `marks` and `piles` are those of all the blocks.
    #[inline(always)]
    pub unsafe fn new(
        nodes: u32,
        starts: *const u32,
        heads: *const u32,
        weights: *const C,
        marks: *mut C::Mark,
        piles: *mut u32,
    ) -> Self {
        let first = thread::block_idx() * nodes as usize;
        // SAFETY: each block has its own part of both arrays. A barrier comes before the first push.
        unsafe {
            if thread::thread_idx() == 0 {
                EVER_PILED.set(0, 0);
            }
            let this = piles.add(PILES * first);
            let next = this.add(nodes as usize);
            let piles = Piles { this, next, len: 0, base: 0, piled: 0, is_odd_round: false };
            Self { nodes, starts, heads, weights, marks: marks.add(first), piles }
        }
    }

    /// Gives all the threads a number that one of them finds. It parts each job from the last.
    #[inline(always)]
    pub unsafe fn share(&self, number: impl FnOnce() -> u32) -> u32 {
        // SAFETY: a search, which has barriers, lies between two calls.
        unsafe {
            if thread::thread_idx() == 0 {
                SHARED_NUMBER.set(0, number());
            }
            thread::sync_threads();
            SHARED_NUMBER.get(0)
        }
    }

    /// Finds the distances, which are final as far as the job's targets.
    #[inline(always)]
    pub unsafe fn search(&mut self, job: Job, targets: *const u32) {
        let mut course = Course::new(job, THREADS as u32);
        // SAFETY: every branch round a barrier depends only on what the whole block sees alike.
        unsafe {
            for node in own_share(self.nodes) {
                let is_source = node == job.source as usize;
                *self.marks.add(node) =
                    if is_source { C::zeroed().pending() } else { C::NO_WAY.settled() };
            }
            self.piles.start_from(job.source);
            let mut least = C::zeroed();
            while let Some(bound) = course.next_bound(least) {
                let pile = self.piles.len;
                let (own_least, own_arcs) = self.round(bound);
                let (all_least, arcs) = self.piles.turn(own_least.widen(), own_arcs);
                least = C::of(all_least);
                if course.end_round(pile, arcs) {
                    course.see_farthest(self.farthest(job, targets));
                }
            }
        }
    }

    /// Returns the least distance that this thread left pending, and the arcs of its nodes.
    #[inline(always)]
    unsafe fn round(&mut self, bound: C) -> (C, u32) {
        let (mut least, mut tried) = (C::NO_WAY, 0);
        let Self { starts, heads, weights, marks, .. } = *self;
        let mark_of = |node: u32| marks.wrapping_add(node as usize);
        // SAFETY: in a round the marks are used only atomically. A node is pushed by the thread that
        // makes it pending, or by the one that has it from the pile and leaves it so.
        unsafe {
            for node in self.piles.nodes() {
                let (mut arcs, mut to_tail) = (0..0, C::NO_WAY);
                if let Some(node) = node {
                    let own = arcs_from(starts, node);
                    to_tail = C::of_mark(thread::load_in_block(mark_of(node)));
                    arcs = if to_tail <= bound { own } else { 0..0 };
                }
                tried += arcs.end - arcs.start;
                for_some_arcs(arcs, to_tail, |to_tail, some| {
                    let (ends, offers) = some.read(heads, weights, to_tail);
                    // Each stage starts all its reads before the next needs any.
                    let mut known = [C::zeroed().settled(); IN_FLIGHT];
                    unroll!(k in [0, 1, 2, 3] {
                        if offers[k] < C::NO_WAY {
                            known[k] = thread::load_in_block(mark_of(ends[k]));
                        }
                    });
                    unroll!(k in [0, 1, 2, 3] {
                        if offers[k].pending() < known[k] {
                            known[k] = offers[k].pending().lower_at(mark_of(ends[k]));
                        }
                    });
                    unroll!(k in [0, 1, 2, 3] {
                        if offers[k].pending() < known[k] {
                            least = least.or_less(offers[k]);
                            if !known[k].is_pending() {
                                self.piles.push(ends[k]);
                            }
                        }
                    });
                });
                // Settled last, since an atomic takes the marks beside it out of the L1 cache.
                let Some(node) = node else { continue };
                let is_near = to_tail <= bound;
                let now = if is_near {
                    C::of_mark(to_tail.settled().lower_at(mark_of(node)))
                } else {
                    to_tail
                };
                // Another thread may have brought it nearer meanwhile.
                if !is_near || now < to_tail {
                    least = least.or_less(now);
                    self.piles.push(node);
                }
            }
        }
        (least, tried)
    }

    /// The greatest distance that a target has now.
    #[inline(always)]
    unsafe fn farthest(&self, job: Job, targets: *const u32) -> C {
        let greater = |a: f64, b: f64| if a > b { a } else { b };
        // SAFETY: a round, or the start of one, lies between two uses of the scratch.
        unsafe {
            let own = own_share(job.targets).map(|own| self.distance(*targets.add(own)).widen());
            C::of(block::reduce_for_all::<THREADS, _>(own.fold(0.0, greater), FARTHEST, greater))
        }
    }

    /// After a search, links the nodes as far as the targets. Returns the block's own part of `links`.
    #[inline(always)]
    pub unsafe fn link(&mut self, job: Job, targets: *const u32, links: *mut u64) -> *const u64 {
        let Self { nodes, starts, heads, weights, marks, .. } = *self;
        // SAFETY: a level uses the links only atomically, and a node is pushed by the first to link it.
        unsafe {
            let links = links.add(thread::block_idx() * nodes as usize);
            for node in own_share(nodes) {
                *links.add(node) =
                    if node == job.source as usize { Link::START.0 } else { Link::NONE.0 };
            }
            self.piles.start_from(job.source);
            let (farthest, mut hops) = (self.farthest(job, targets), 0);
            while self.piles.len > 0 {
                hops += 1;
                for node in self.piles.nodes() {
                    let (arcs, to_tail) = match node {
                        Some(node) => (arcs_from(starts, node), self.distance(node)),
                        None => (0..0, C::NO_WAY),
                    };
                    for_some_arcs(arcs, to_tail, |to_tail, some| {
                        let (ends, offers) = some.read(heads, weights, to_tail);
                        let mut is_tight = [false; IN_FLIGHT];
                        unroll!(k in [0, 1, 2, 3] {
                            if offers[k] < C::NO_WAY && offers[k] <= farthest {
                                is_tight[k] = offers[k] == C::of_mark(*marks.add(ends[k] as usize));
                            }
                        });
                        let mut known = [Link::START.0; IN_FLIGHT];
                        unroll!(k in [0, 1, 2, 3] {
                            if let Some(arc) = some.arc(k).filter(|_| is_tight[k]) {
                                known[k] = Link::new(hops, arc).0.lower_at(links.add(ends[k] as usize));
                            }
                        });
                        unroll!(k in [0, 1, 2, 3] {
                            if known[k] == Link::NONE.0 {
                                self.piles.push(ends[k]);
                            }
                        });
                    });
                }
                self.piles.turn(0.0, 0);
            }
            links
        }
    }

    /// A node's distance so far.
    #[inline(always)]
    pub unsafe fn distance(&self, node: u32) -> C {
        // SAFETY: there is a mark for each node.
        C::of_mark(unsafe { thread::load_in_block(self.marks.add(node as usize)) })
    }
}

#[inline(always)]
unsafe fn arcs_from(starts: *const u32, node: u32) -> Range<u32> {
    // SAFETY: there is a start for each node, and one more.
    unsafe { *starts.add(node as usize)..*starts.add(node as usize + 1) }
}

/// Up to [`IN_FLIGHT`] arcs of one node.
#[derive(Clone, Copy)]
struct SomeArcs {
    first: u32,
    stride: u32,
    end: u32,
}

impl SomeArcs {
    #[inline(always)]
    fn arc(self, which: usize) -> Option<u32> {
        Some(self.first + which as u32 * self.stride).filter(|&arc| arc < self.end)
    }

    /// Their heads, and the distances that they offer. One that is missing offers no way.
    #[inline(always)]
    unsafe fn read<C: Cost>(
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
unsafe fn for_some_arcs<C: Cost>(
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
