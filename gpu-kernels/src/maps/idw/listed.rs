//! The kernel that gives each thread a target of its own: points, left-out samples, and the cells of
//! a grid when each has its own neighbourhood or the law is not light.

use core::slice::from_raw_parts;

use super::quick::{CHUNK, Sums, Term};
use super::rounds::{Average, Round};
use super::{Rule, careful};
use crate::maps::geometry::{Sample, gap};
use crate::maps::nearest::{Heap, Neighbor};
use crate::maps::targets::{Target, Targets};
use crate::simt::math::Real;
use crate::simt::shared::Shared;
use crate::simt::warp::WARP_SIZE;
use crate::simt::{kernel, thread};
use crate::space::tree::{Node, Tree};
use crate::summary::Summary;

/// Threads in a block of [`idw_listed`].
pub const THREADS: usize = 128;
const SCRATCH: Shared<Summary> = Shared::first(THREADS / WARP_SIZE);

/// The quick means over all samples at `N` targets: one for a GPU thread, or a CPU's SIMD lanes.
#[inline(always)]
pub fn quick_means<R: Real, const N: usize>(
    rule: &Rule,
    samples: &[Sample],
    targets: &[Target; N],
) -> [f64; N] {
    let [x, y, z] = [0, 1, 2].map(|axis| targets.map(|target| target.position[axis]));
    let left_out = targets.map(|target| target.left_out);
    let mut sums = Sums::<R, N>::empty();
    for (first, chunk) in (0..).step_by(CHUNK).zip(samples.chunks(CHUNK)) {
        rule.law.specialize(
            #[inline(always)]
            |law| {
                for (index, pair) in (first..).step_by(2).zip(chunk.chunks(2)) {
                    let (a, b) = (pair[0], pair[pair.len() - 1]);
                    for lane in 0..N {
                        let from = [x[lane], y[lane], z[lane]];
                        let has_a = index != left_out[lane];
                        let has_b = (index + 1 != left_out[lane]) & (pair.len() == 2);
                        // An absent sample needs some gap that is not 0, or it would spoil its partner.
                        let gap_a = if has_a { gap(from, a.position) } else { 1.0 };
                        let gap_b = if has_b { gap(from, b.position) } else { 1.0 };
                        let terms = [Term::new(a.value, has_a), Term::new(b.value, has_b)];
                        sums.add(lane, law, rule, [R::of(gap_a), R::of(gap_b)], terms);
                    }
                }
            },
        );
        sums.settle();
    }
    core::array::from_fn(|lane| sums.mean(lane, rule))
}

/// The quick mean where that applies and holds, and otherwise the careful one.
#[inline(always)]
fn mean_in_reach(rule: &Rule, tree: Tree, target: Target) -> f64 {
    let [quick] = match (rule.reach == f64::INFINITY, rule.single) {
        (true, true) => quick_means::<f32, 1>(rule, tree.samples, &[target]),
        (true, false) => quick_means::<f64, 1>(rule, tree.samples, &[target]),
        (false, _) => [f64::NAN],
    };
    if quick.is_nan() { careful::mean_within(rule, tree, target) } else { quick }
}

kernel!(
    /// Writes the value at each target, as the mean over some rounds, and the summary of each block's
    /// scaled values. Threads stride over the targets, so any number of blocks will do. `neighbors`
    /// is 0 for no limit.
    ///
    /// Cost: over all samples, a warp reads one sample at a time from cache, so arithmetic sets the
    /// limit. In a neighbourhood it is the search, which is bound by the latency of the caches.
    ///
    /// # Safety
    /// `rounds` holds `round_count` items, which lie within `samples`, `ranks` and `nodes`. `points`
    /// holds the targets if they are points. `heaps` has `neighbors` items for each thread, `values`
    /// one for each target and `parts` one for each block, and nothing else uses these three meanwhile.
    #[launch(module = "idw", threads = THREADS, shared_bytes = SCRATCH.end())]
    pub unsafe fn idw_listed(
        rule: Rule,
        samples: *const Sample,
        nodes: *const Node,
        ranks: *const u32,
        rounds: *const Round,
        round_count: usize,
        targets: Targets,
        target_count: usize,
        points: *const [f64; 2],
        neighbors: usize,
        heaps: *mut Neighbor,
        values: *mut f64,
        parts: *mut Summary,
    ) {
        let (me, stride) = (thread::index_1d(), thread::thread_count());
        let mut summary = Summary::EMPTY;
        // SAFETY: the kernel's condition; a thread uses only its own slots and targets, and none
        // returns early.
        unsafe {
            let rounds = from_raw_parts(rounds, round_count);
            for index in (me..target_count).step_by(stride) {
                let first_round = from_raw_parts(samples, rounds[0].count as usize);
                let target = targets.get(index, rule.surface, first_round, |it| *points.add(it));
                let mut average = Average::EMPTY;
                for round in rounds {
                    let (first, count) = (round.first_sample as usize, round.count as usize);
                    let tree = Tree::from_raw(
                        samples.add(first),
                        nodes.add(round.first_node as usize),
                        count,
                    );
                    let mean = if neighbors == 0 {
                        mean_in_reach(&rule, tree, target)
                    } else {
                        let heap = Heap::of_thread(heaps, neighbors, rule.surface);
                        let ranks = from_raw_parts(ranks.add(first), count);
                        careful::mean_of_nearest(&rule, tree, ranks, heap, target)
                    };
                    average = average.with(mean, round);
                }
                let mean = average.mean(&rule);
                values.add(index).write(mean * rule.value_unit);
                summary = summary.with(mean);
            }
            summary.store_for_block(SCRATCH, parts);
        }
    }
);
