//! Finding each target's neighbours.

use core::slice::from_raw_parts;

use bytemuck::{Pod, Zeroable};

use crate::maps::geometry::{Position, Sample};
use crate::maps::kriging::{Rule, Terms};
use crate::maps::nearest::{Heap, Neighbor};
use crate::maps::targets::Targets;
use crate::simt::shared::Shared;
use crate::simt::warp::WARP_SIZE;
use crate::simt::{kernel, thread};
use crate::space::tree::{Node, Tree};
use crate::summary::Summary;

/// Threads in a block of [`find_neighbors`]: one for each target.
pub const THREADS: usize = 128;
const SCRATCH: Shared<Summary> = Shared::first(THREADS / WARP_SIZE);

/// A target whose neighbours are known.
#[repr(C, align(16))]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Found {
    /// Where it is.
    pub position: Position,
    /// Its drift terms.
    pub terms: [f64; 3],
    /// How many neighbours it has, or 0 if it lies on one.
    pub neighbors: u32,
    /// Its number.
    pub number: u32,
    /// The value of the sample that it lies on, or NaN.
    pub exact: f64,
}

kernel!(
    /// Finds up to `capacity` neighbours for each of the targets `first..end`, or of those whose
    /// numbers are at these places of `listed`, unless that is null. Those of the
    /// `t`th are items `t`, `t + stride` and so on of `heaps`, where `stride` is the launch's threads.
    /// It also summarises, for each block, how many they are.
    ///
    /// # Safety
    /// `samples`, `ranks` and `terms` hold `count` items, and `nodes` their tree. `points` holds the
    /// targets if they are points. For each thread, `heaps` has `capacity` items and `found` one.
    /// `parts` has one for each block.
    #[launch(module = "kriging", threads = THREADS, shared_bytes = SCRATCH.end())]
    pub unsafe fn find_neighbors(
        rule: Rule,
        samples: *const Sample,
        nodes: *const Node,
        ranks: *const u32,
        terms: *const Terms,
        count: usize,
        targets: Targets,
        points: *const [f64; 2],
        listed: *const u32,
        first: usize,
        end: usize,
        capacity: usize,
        heaps: *mut Neighbor,
        found: *mut Found,
        parts: *mut Summary,
    ) {
        let me = thread::index_1d();
        let mut summary = Summary::EMPTY;
        // SAFETY: the kernel's condition; a thread uses only its own slots, and none returns early.
        unsafe {
            if first + me < end {
                let tree = Tree::from_raw(samples, nodes, count);
                let number =
                    if listed.is_null() { (first + me) as u32 } else { *listed.add(first + me) };
                let target =
                    targets.get(number as usize, rule.surface, tree.samples, |it| *points.add(it));
                let exact = tree.value_at(target);
                let mut neighbors = 0;
                if exact.is_none() {
                    let heap = Heap::of_thread(heaps, capacity, rule.surface);
                    neighbors =
                        heap.find(tree, from_raw_parts(ranks, count), target, rule.reach).len();
                }
                found.add(me).write(Found {
                    position: target.position,
                    terms: rule.drift.at_target(target, from_raw_parts(terms, count)),
                    neighbors: neighbors as u32,
                    number,
                    exact: exact.unwrap_or(f64::NAN),
                });
                summary = summary.with(neighbors as f64);
            }
            summary.store_for_block(SCRATCH, parts);
        }
    }
);
