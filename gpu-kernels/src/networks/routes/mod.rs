//! Searches from many sources at once: a block takes one source at a time.
//!
//! It is the near-far method of Davidson and others (2014). A block keeps a [mark](super::Cost::Mark)
//! for each node. A *phase* splits the pending nodes into a near pile and a far one, by the bound that
//! its [`Course`] sets. Its rounds then expand the near pile, and pile up the nodes that they bring nearer.
//! No node is on one pile twice, so none can overflow. A round has one barrier, and blocks never wait
//! for each other.
//!
//! Routes take a second pass: a breadth-first search over the arcs that end a cheapest route gives
//! each node its [`Link`], and a thread then follows the links back from each target.
//!
//! Each arc is a random access to the marks, and those accesses set the limit.

mod arcs;
mod course;
mod piles;
mod searcher;

use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;

use bytemuck::{Pod, Zeroable};
pub use course::{Course, Job, Link, piles_to_join};
use searcher::{SHARED_BYTES, Searcher};

use super::Cost;
use crate::simt::{kernel, thread};

/// In a block. A round in a city has about as many nodes, and small blocks let more sources run at once.
const THREADS: usize = 64;

/// The counts of one launch.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Sizes {
    /// The network's nodes.
    pub nodes: u32,
    /// The jobs.
    pub jobs: u32,
    /// The room for the arcs of routes.
    pub steps: u64,
}

/// What the blocks of a launch share out. It starts as zeros.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Taken {
    jobs: u64,
    /// The arcs of all the routes. If they pass the room for them, some are not written.
    pub steps: u64,
}

/// Where a route's arcs lie among those of a launch.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Steps {
    /// The first.
    pub start: u64,
    /// One past the last.
    pub end: u64,
}

/// A new value for a word of a network's weights.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Change {
    /// Which word.
    pub index: u64,
    /// Its 32 bits.
    pub word: u64,
}

kernel!(
    /// Makes some changes. A thread takes one.
    ///
    /// # Safety
    /// `changes` holds `count` items, each for another item of `words`.
    #[launch(module = "routes", threads = THREADS, shared_bytes = 0)]
    pub unsafe fn change_weights(changes: *const Change, count: usize, words: *mut u32) {
        if thread::index_1d() < count {
            // SAFETY: the kernel's own conditions.
            unsafe {
                let Change { index, word } = *changes.add(thread::index_1d());
                *words.add(index as usize) = word as u32;
            }
        }
    }
);

/// The piles of a block: the near and the far, each twice, so that one is read while the other is filled.
pub const PILES: usize = 4;

macro_rules! kernels {
    ($cost:ty, $search:ident) => {
        kernel!(
            /// Gives each target of each job its cost and, unless `links` is null, its route.
            ///
            /// # Safety
            /// The network is sound, and no sum along a path reaches [`Cost::NO_WAY`]. The jobs'
            /// targets are nodes, and their answers lie apart, within `costs` and `routes`. For each
            /// block and node, `marks` and `links` have an item and `piles` has [`PILES`]. `steps`
            /// has the room that `sizes` says.
            #[launch(module = "routes", threads = THREADS, shared_bytes = SHARED_BYTES)]
            pub unsafe fn $search(
                sizes: Sizes,
                starts: *const u32,
                tails: *const u32,
                heads: *const u32,
                weights: *const $cost,
                jobs: *const Job,
                targets: *const u32,
                marks: *mut <$cost as Cost>::Mark,
                piles: *mut u32,
                links: *mut u64,
                taken: *mut Taken,
                costs: *mut f64,
                routes: *mut Steps,
                steps: *mut u32,
            ) {
                // SAFETY: the kernel's own conditions. The whole block takes each job together.
                unsafe {
                    let mut searcher =
                        Searcher::new(sizes.nodes, starts, heads, weights, marks, piles);
                    let take_job = || take(&raw mut (*taken).jobs, 1) as u32;
                    while let index = searcher.share(take_job)
                        && index < sizes.jobs
                    {
                        let job = *jobs.add(index as usize);
                        let (targets, first) =
                            (targets.add(job.first_target as usize), job.first_answer as usize);
                        searcher.search(job, targets);
                        for own in own_share(job.targets) {
                            *costs.add(first + own) = searcher.distance(*targets.add(own)).answer();
                        }
                        if links.is_null() {
                            continue;
                        }
                        let links = searcher.link(job, targets, links);
                        for own in own_share(job.targets) {
                            *routes.add(first + own) =
                                trace(*targets.add(own), links, tails, taken, sizes.steps, steps);
                        }
                    }
                }
            }
        );
    };
}

kernels!(u32, search_sources_u32);
kernels!(f64, search_sources_f64);

/// The items of `0..count` that fall to this thread of the block.
#[inline(always)]
fn own_share(count: u32) -> impl Iterator<Item = usize> {
    let next = |&item: &usize| Some(item + THREADS);
    core::iter::successors(Some(thread::thread_idx()), next)
        .take_while(move |&it| it < count as usize)
}

/// Adds to a counter, and returns what it was.
#[inline(always)]
unsafe fn take(counter: *mut u64, count: u64) -> u64 {
    // SAFETY: the counters are used only atomically.
    unsafe { AtomicU64::from_ptr(counter) }.fetch_add(count, Relaxed)
}

/// Writes the arcs of the route to a node, if there is room for them.
#[inline(always)]
unsafe fn trace(
    mut node: u32,
    links: *const u64,
    tails: *const u32,
    taken: *mut Taken,
    room: u64,
    steps: *mut u32,
) -> Steps {
    // SAFETY: the links lead back to the source, and the counter gives each route its own steps.
    unsafe {
        let hops = u64::from(Link(*links.add(node as usize)).hops());
        let start = take(&raw mut (*taken).steps, hops);
        if start + hops <= room {
            for step in (start..start + hops).rev() {
                let arc = Link(*links.add(node as usize)).arc();
                *steps.add(step as usize) = arc;
                node = *tails.add(arc as usize);
            }
        }
        Steps { start, end: start + hops }
    }
}
