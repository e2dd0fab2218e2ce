//! One box, as the warps of one or more blocks fill it.
//!
//! The warps share out the samples, and each sums its own at all the points, eight to a lane. A warp
//! finds them with no barrier and no stack: its lanes test 32 nodes of the tree at once, then the 32
//! below each that passes, and then the samples of those. The sums join in the order of the warps.

use super::{Basis, Influence, Lanes, POINTS, Pass, Ring, SIDE};
use crate::simt::math::{Real, set_bits};
use crate::simt::shared::Shared;
use crate::simt::warp::{self, WARP_SIZE, lane_id};
use crate::simt::{thread, unroll};
use crate::space::tree::samples_under;

/// The most warps in a block.
pub const WARPS: usize = 8;
/// Their threads.
pub const THREADS: usize = WARPS * WARP_SIZE;
/// A lane's points, which are a warp apart.
pub const OWN: usize = POINTS / WARP_SIZE;
const MOST_SUMS: usize = 2;

/// The parent's sums, interpolated along its rows only.
pub const HALFWAY: Shared<f64> = Shared::first(MOST_SUMS * POINTS);
const TOTALS: Shared<f64> = HALFWAY.then(MOST_SUMS * POINTS);
/// The shared memory that a block needs.
pub const SHARED_BYTES: usize = TOTALS.end();

/// Writes this block's part of a box's sums or, at the last level, the box's scaled values.
///
/// # Safety
/// Every thread makes this same call, and each box has its warps. `parents` has the parts of
/// `pass.above` if there is such a level. `out` has room for those of `pass.level`, or for the band.
#[inline(always)]
pub unsafe fn fill<const SUMS: usize>(
    influence: &impl Influence<SUMS>,
    pass: &Pass,
    basis: &Basis,
    parents: *const f64,
    out: *mut f64,
) {
    const { assert!(SUMS <= MOST_SUMS) };
    let (block, parts) = (thread::block_idx() as u32, pass.level.parts() as u32);
    let at = pass.level.box_at((block / parts) as usize);
    // SAFETY: the caller's condition. Barriers part the warps' turns, and each item has one writer.
    unsafe {
        if pass.has_parents && block % parts == 0 {
            let (parts, part_len) = (pass.above.parts(), SUMS * POINTS);
            let first = parents.add(pass.above.parent_of(at) * parts * part_len);
            for item in items(part_len) {
                TOTALS.set(item, (0..parts).map(|part| *first.add(part * part_len + item)).sum());
            }
            interpolate(
                at,
                basis,
                SUMS,
                |item| TOTALS.get(item),
                |item, sum| TOTALS.set(item, sum),
            );
        } else {
            items(SUMS * POINTS).for_each(|item| TOTALS.set(item, 0.0));
        }
        let (ring, points) = (Ring::of(pass, at), own_points(pass, at, basis));
        let sums = sum_ring(influence, &ring, &points, pass.level.warps as usize);
        for turn in 0..thread::block_dim() / WARP_SIZE {
            thread::sync_threads();
            if turn == thread::thread_idx() / WARP_SIZE {
                for (kind, sums) in sums.iter().enumerate() {
                    unroll!(own in [0, 1, 2, 3, 4, 5, 6, 7] {
                        let item = kind * POINTS + own * WARP_SIZE + lane_id();
                        TOTALS.set(item, TOTALS.get(item) + sums[own]);
                    });
                }
            }
        }
        thread::sync_threads();

        if !pass.level.is_last() {
            for item in items(SUMS * POINTS) {
                out.add(thread::block_idx() * SUMS * POINTS + item).write(TOTALS.get(item));
            }
            return;
        }
        for (point, [column, row]) in pass.cells(at, items(POINTS)) {
            let sums = core::array::from_fn(|kind| TOTALS.get(kind * POINTS + point));
            let value = influence.finish([pass.band.x(column), pass.band.y(row)], sums);
            out.add(row * pass.band.width as usize + column).write(value);
        }
    }
}

/// This thread's share of so many items.
#[inline(always)]
fn items(count: usize) -> impl Iterator<Item = usize> {
    (thread::fresh_thread_idx() as usize..count).step_by(thread::block_dim())
}

/// Takes one or two sums from the points of a box's parent to its own. Items go by sum and then by
/// point, and `put` gets those that are this thread's share.
///
/// # Safety
/// Every thread makes this same call, and nothing else uses [`HALFWAY`].
#[inline(always)]
pub unsafe fn interpolate(
    [column, row]: [u32; 2],
    basis: &Basis,
    sums: usize,
    parent: impl Fn(usize) -> f64,
    mut put: impl FnMut(usize, f64),
) {
    let (across, down) = (&basis.weights[column as usize % 2], &basis.weights[row as usize % 2]);
    // SAFETY: the caller's condition. Each item has one writer, between two barriers.
    unsafe {
        thread::sync_threads();
        for item in items(sums * POINTS) {
            let (left, column) = (item - item % SIDE, item % SIDE);
            HALFWAY.set(item, blend(across, column, |from| parent(left + from)));
        }
        thread::sync_threads();
        for item in items(sums * POINTS) {
            let (top, row) = (item - item % POINTS + item % SIDE, item % POINTS / SIDE);
            put(item, blend(down, row, |from| HALFWAY.get(top + from * SIDE)));
        }
    }
}

#[inline(always)]
fn blend(weights: &[[f64; SIDE]; SIDE], to: usize, value: impl Fn(usize) -> f64) -> f64 {
    (0..SIDE).fold(0.0, |sum, from| weights[from][to].fma(value(from), sum))
}

/// Half the lanes work out a column each, and the others a row.
///
/// # Safety
/// Every lane makes this same call.
#[inline(always)]
unsafe fn own_points(pass: &Pass, at: [u32; 2], basis: &Basis) -> Lanes<OWN> {
    let (axis, place) = (lane_id() / SIDE, lane_id() % SIDE);
    let line = pass.line(at, axis, basis.shares[place]);
    let [mut x, mut y, mut z] = [[0.0; OWN]; 3];
    // SAFETY: the caller's condition.
    unsafe {
        let column = warp::shuffle(line, place);
        unroll!(own in [0, 1, 2, 3, 4, 5, 6, 7] {
            let row = warp::shuffle(line, SIDE + 2 * own + axis);
            [x[own], y[own], z[own]] = pass.surface.crossing(column, row);
        });
    }
    [x, y, z]
}

/// The sums over this warp's share of the samples in a ring, which has so many warps.
///
/// # Safety
/// Every lane makes this same call.
#[inline(always)]
unsafe fn sum_ring<const SUMS: usize>(
    influence: &impl Influence<SUMS>,
    ring: &Ring,
    points: &Lanes<OWN>,
    warps: usize,
) -> [[f64; OWN]; SUMS] {
    let (tree, lane, mut sums) = (influence.tree(), lane_id(), [[0.0; OWN]; SUMS]);
    // A group is a node with no more samples than a warp has lanes. A branch has `fan` of those.
    let groups = tree.samples.len().div_ceil(WARP_SIZE).next_power_of_two();
    let fan = groups.min(WARP_SIZE);
    let branches = groups / fan;
    let warp = thread::index_1d() / WARP_SIZE;
    let is_own = |first: usize| lane < fan && ((first + lane) ^ warp) & (warps - 1) == 0;
    // SAFETY: the caller's condition. Every loop goes by votes, which all lanes share.
    let lanes_where = |holds: bool| set_bits(unsafe { warp::ballot(holds) }).map(|it| it as usize);
    for first in (branches..2 * branches).step_by(WARP_SIZE) {
        for branch in lanes_where(lane < branches && ring.may_hold(&tree.nodes[first + lane])) {
            let first = (first + branch) * fan;
            for group in lanes_where(is_own(first) && ring.may_hold(&tree.nodes[first + lane])) {
                let under = samples_under(first + group, tree.samples.len());
                let (first, sample) = (under.start, under.start + lane);
                let mut found =
                    lanes_where(sample < under.end && ring.holds(tree.samples[sample].position));
                while let Some(one) = found.next() {
                    influence.add(
                        &mut sums,
                        points,
                        first + one,
                        found.next().map(|it| first + it),
                    );
                }
            }
        }
    }
    sums
}
