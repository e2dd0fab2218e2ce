//! One block's search from one source.

use core::ops::Range;

use super::arcs::{IN_FLIGHT, arcs_from, for_some_arcs};
use super::piles::{FAR_LENGTHS, Piles};
use super::{Course, Job, Link, THREADS, own_share, piles_to_join};
use crate::networks::{Cost, Mark};
use crate::simt::shared::Shared;
use crate::simt::warp::WARP_SIZE;
use crate::simt::{block, thread, unroll};

const FARTHEST: Shared<f64> = FAR_LENGTHS.then(THREADS / WARP_SIZE);
const SHARED_NUMBER: Shared<u32> = FARTHEST.then(1);
pub const SHARED_BYTES: usize = SHARED_NUMBER.end();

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
            let piles = Piles::new(piles, nodes);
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
            let (mut least, mut last_bound) = (C::zeroed(), C::zeroed());
            while let Some(bound) =
                course.next_bound(least, self.piles.near_len.saturating_add(self.piles.far_len()))
            {
                let mut least_far = self.split(last_bound, bound);
                loop {
                    let (own_least, own_arcs) = self.round(bound, &mut least_far);
                    let all = self.piles.turn(own_least.or_less(least_far).widen(), own_arcs);
                    (least, last_bound) = (C::of(all.least), bound);
                    if !course.goes_on(all.arcs, self.piles.near_len) {
                        break;
                    }
                }
                if course.wants_look() {
                    course.see_farthest(self.farthest(job, targets));
                }
            }
        }
    }

    /// Sorts the pending nodes by a new bound. Returns the least distance that this thread found far.
    #[inline(always)]
    unsafe fn split(&mut self, last_bound: C, bound: C) -> C {
        let (marks, mut least) = (self.marks, C::NO_WAY);
        // SAFETY: no mark changes meanwhile, and a node that is on both piles is dropped from the far.
        unsafe {
            self.piles.split(|piles, node, was_far| {
                match C::of_mark(thread::load_in_block(marks.add(node as usize))) {
                    distance if was_far && distance <= last_bound => {}
                    distance if distance <= bound => piles.push_near(node),
                    distance => {
                        least = least.or_less(distance);
                        piles.push_far(node);
                    }
                }
            });
        }
        least
    }

    /// Expands the near nodes. Returns the least distance that this thread left near, and the arcs of its nodes.
    #[inline(always)]
    unsafe fn round(&mut self, bound: C, least_far: &mut C) -> (C, u32) {
        let (mut least, mut tried) = (C::NO_WAY, 0);
        let Self { heads, weights, marks, .. } = *self;
        let mark_of = |node: u32| marks.wrapping_add(node as usize);
        // SAFETY: in a round the marks are used only atomically, so one thread alone finds that a
        // node has to join a pile.
        unsafe {
            for node in self.piles.near_nodes() {
                let (arcs, to_tail) = self.arcs_and_distance(node);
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
                        known[k] = thread::lower_if_below(mark_of(ends[k]), offers[k].pending(), known[k]);
                    });
                    unroll!(k in [0, 1, 2, 3] {
                        if offers[k].pending() < known[k] {
                            least = least.or_less(offers[k]);
                            if offers[k] > bound {
                                *least_far = least_far.or_less(offers[k]);
                            }
                            match piles_to_join(offers[k].pending(), known[k], bound.pending()) {
                                [true, _] => self.piles.push_near(ends[k]),
                                [_, true] => self.piles.push_far(ends[k]),
                                _ => {}
                            }
                        }
                    });
                });
                // Settled last, since an atomic takes the marks beside it out of the L1 cache.
                // Another thread may have brought it nearer meanwhile.
                if let Some(node) =
                    node.filter(|&it| to_tail.settled().lower_at(mark_of(it)) < to_tail.pending())
                {
                    self.piles.push_near(node);
                }
            }
        }
        (least, tried)
    }

    #[inline(always)]
    unsafe fn arcs_and_distance(&self, node: Option<u32>) -> (Range<u32>, C) {
        // SAFETY: it is a node of the network.
        node.map_or((0..0, C::NO_WAY), |node| unsafe {
            (arcs_from(self.starts, node), self.distance(node))
        })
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
        let Self { nodes, heads, weights, marks, .. } = *self;
        // SAFETY: a level uses the links only atomically, and a node is pushed by the first to link it.
        unsafe {
            let links = links.add(thread::block_idx() * nodes as usize);
            for node in own_share(nodes) {
                *links.add(node) =
                    if node == job.source as usize { Link::START.0 } else { Link::NONE.0 };
            }
            self.piles.start_from(job.source);
            let (farthest, mut hops) = (self.farthest(job, targets), 0);
            while self.piles.near_len > 0 {
                hops += 1;
                for node in self.piles.near_nodes() {
                    let (arcs, to_tail) = self.arcs_and_distance(node);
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
                                self.piles.push_near(ends[k]);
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
