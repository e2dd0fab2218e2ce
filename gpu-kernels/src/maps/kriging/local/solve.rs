//! Solving one neighbourhood's system with one warp.
//!
//! Below the neighbours' covariances go five more rows: the four [`Terms`], and the covariances to the
//! target. A Cholesky factorisation of that stack, eight columns at a time, whitens those rows.
//! Their products with each other then give the estimate.
//!
//! Cost: for 32 neighbours, about 1,500 `f64` instructions of the whole warp and as many accesses to
//! shared memory.

use super::search::Found;
use crate::maps::geometry::{Position, Sample};
use crate::maps::kriging::drift::Trend;
use crate::maps::kriging::matrix::Aligned;
use crate::maps::kriging::{Rule, Terms, pivot_scale};
use crate::maps::nearest::Neighbor;
use crate::simt::math::Real;
use crate::simt::shared::Shared;
use crate::simt::warp::{self, WARP_SIZE, lane_id};
use crate::simt::{kernel, thread, unroll};

/// The most neighbours for [`solve_few`].
pub const FEW: usize = 32;
/// The columns that are factored together. A system is padded with the identity to a multiple of it.
const PANEL: usize = 8;
/// The rows below the covariances.
const EXTRA: usize = 5;
/// The one of them that has the covariances to the target.
const TARGET: usize = 4;

/// The items from one column to the next: an even number, so that pairs are aligned.
const fn column_stride(size: usize) -> usize {
    size + EXTRA + 1
}

/// The numbers that a warp needs room for: the stack, and three columns of positions.
pub const fn workspace_len(neighbors: usize) -> usize {
    let size = neighbors.next_multiple_of(PANEL);
    (size + 3) * column_stride(size)
}

/// A warp's own memory. Each method's condition is that of [`Shared::get`] or [`Shared::set`].
trait Workspace: Copy {
    unsafe fn get(self, index: usize) -> f64;
    /// Two items, from an even index on.
    unsafe fn get_pair(self, index: usize) -> [f64; 2];
    unsafe fn set(self, index: usize, value: f64);
}

const ITEMS: Shared<f64> = Shared::first(workspace_len(FEW));
/// The same memory.
const PAIRS: Shared<[f64; 2]> = Shared::first(workspace_len(FEW) / 2);

#[derive(Clone, Copy)]
struct OnChip;

impl Workspace for OnChip {
    #[inline(always)]
    unsafe fn get(self, index: usize) -> f64 {
        // SAFETY: the caller's condition.
        unsafe { ITEMS.get(index) }
    }

    #[inline(always)]
    unsafe fn get_pair(self, index: usize) -> [f64; 2] {
        // SAFETY: the caller's condition.
        unsafe { PAIRS.get(index / 2) }
    }

    #[inline(always)]
    unsafe fn set(self, index: usize, value: f64) {
        // SAFETY: the caller's condition.
        unsafe { ITEMS.set(index, value) }
    }
}

impl Workspace for *mut f64 {
    #[inline(always)]
    unsafe fn get(self, index: usize) -> f64 {
        // SAFETY: the caller's condition.
        unsafe { *self.add(index) }
    }

    #[inline(always)]
    unsafe fn get_pair(self, index: usize) -> [f64; 2] {
        // SAFETY: the caller's condition.
        unsafe { self.add(index).cast::<Aligned>().read().0 }
    }

    #[inline(always)]
    unsafe fn set(self, index: usize, value: f64) {
        // SAFETY: the caller's condition.
        unsafe { *self.add(index) = value }
    }
}

/// One target's stack, column by column. Only what lies on or below the diagonal is used.
///
/// Every lane of a block of one warp calls each method, in order, with a barrier after each.
struct System<W> {
    workspace: W,
    neighbors: usize,
    /// The neighbours, with the padding.
    size: usize,
}

impl<W: Workspace> System<W> {
    #[inline(always)]
    fn index(&self, row: usize, column: usize) -> usize {
        (column as u32 * column_stride(self.size) as u32 + row as u32) as usize
    }

    #[inline(always)]
    unsafe fn position(&self, neighbor: usize) -> Position {
        // SAFETY: `gather` wrote these, before a barrier.
        let coordinate =
            |axis| unsafe { self.workspace.get(self.index(neighbor, self.size + axis)) };
        [coordinate(0), coordinate(1), coordinate(2)]
    }

    /// Fills in the positions, the diagonal and the extra rows. `neighbor(i)` is the `i`th's position
    /// and terms. Their drift terms are taken from `origin`.
    #[inline(always)]
    unsafe fn gather(
        &self,
        rule: &Rule,
        target: Position,
        origin: Terms,
        neighbor: impl Fn(usize) -> (Position, Terms),
    ) {
        for own in (lane_id()..self.size).step_by(WARP_SIZE) {
            let (position, [value, one, x, y]) = neighbor(own.min(self.neighbors - 1));
            let [covariance] = rule.covariance.of(|_| [target, position]);
            let extra = [value, one, x - origin[2], y - origin[3], covariance];
            // SAFETY: a lane writes only its own neighbours' items.
            unsafe {
                self.workspace.set(self.index(own, own), 1.0);
                unroll!(axis in [0, 1, 2] {
                    self.workspace.set(self.index(own, self.size + axis), position[axis]);
                });
                unroll!(row in [0, 1, 2, 3, 4] {
                    let item = if own < self.neighbors { extra[row] } else { 0.0 };
                    self.workspace.set(self.index(self.size + row, own), item);
                });
            }
        }
    }

    /// Fills in the covariances. Each neighbour takes the half of the others that follow it round a
    /// ring, so that all lanes have the same work.
    #[inline(always)]
    unsafe fn correlate(&self, rule: &Rule) {
        const STEP: usize = PANEL / 2;
        let (size, half) = (self.size, self.size / 2);
        // SAFETY: each pair has one writer.
        unsafe {
            for own in (lane_id()..size).step_by(WARP_SIZE) {
                let position = self.position(own);
                for first in (1..half + 1).step_by(STEP) {
                    let other = |lane| match own + first + lane {
                        ahead if ahead < size => ahead,
                        ahead => ahead - size,
                    };
                    let found: [f64; STEP] =
                        rule.covariance.of(|it| [position, self.position(other(it))]);
                    unroll!(lane in [0, 1, 2, 3] {
                        let (row, column) = (own.max(other(lane)), own.min(other(lane)));
                        // Opposite neighbours would both take their pair.
                        if first + lane < half || own < half {
                            let item = if row < self.neighbors { found[lane] } else { 0.0 };
                            self.workspace.set(self.index(row, column), item);
                        }
                    });
                }
            }
        }
    }

    /// Finishes the panel from column `left` on, below its diagonal block. Lanes 0 to 7 hold that block
    /// in every pass, and the others take the next 24 rows.
    #[inline(always)]
    unsafe fn factor_panel(&self, left: usize) {
        let (workspace, lane, rows) = (self.workspace, lane_id(), self.size + EXTRA);
        // SAFETY: earlier panels were finished before a barrier. The diagonal block is only read, and
        // each row below it has one lane.
        unsafe {
            for top in (left..rows - PANEL).step_by(WARP_SIZE - PANEL) {
                let is_own = lane >= PANEL && top + lane < rows;
                let row = if is_own { top + lane } else { left + lane % PANEL };
                let mut items = [0.0; PANEL];
                unroll!(column in [0, 1, 2, 3, 4, 5, 6, 7] {
                    items[column] = workspace.get(self.index(row, row.min(left + column)));
                });
                for earlier in 0..left {
                    let factor = -workspace.get(self.index(row, earlier));
                    unroll!(column in [0, 2, 4, 6] {
                        let above = workspace.get_pair(self.index(left + column, earlier));
                        items[column] = factor.fma(above[0], items[column]);
                        items[column + 1] = factor.fma(above[1], items[column + 1]);
                    });
                }
                unroll!(column in [0, 1, 2, 3, 4, 5, 6, 7] {
                    items[column] *= pivot_scale(warp::shuffle(items[column], column));
                    for later in column + 1..PANEL {
                        let above = warp::shuffle(items[column], later);
                        items[later] = (-items[column]).fma(above, items[later]);
                    }
                    if is_own {
                        workspace.set(self.index(row, left + column), items[column]);
                    }
                });
            }
        }
    }

    /// The prediction less the mean, and the variance, at a target with these drift terms.
    #[inline(always)]
    unsafe fn estimate(&self, rule: &Rule, terms: [f64; 3]) -> [f64; 2] {
        let (a, b) = (self.size + lane_id() / EXTRA % EXTRA, self.size + lane_id() % EXTRA);
        // SAFETY: the panels were finished before a barrier, and all lanes make each shuffle.
        unsafe {
            let item = |row, column| self.workspace.get(self.index(row, column));
            let own =
                (0..self.size).fold(0.0, |sum, column| item(a, column).fma(item(b, column), sum));
            let product = |a: usize, b: usize| warp::shuffle(own, a * EXTRA + b);
            let crossed =
                [product(TARGET, 0), product(TARGET, 1), product(TARGET, 2), product(TARGET, 3)];
            Trend::new(rule.drift.is_linear, product).estimate(
                rule,
                terms,
                crossed,
                product(TARGET, TARGET),
            )
        }
    }
}

/// The scaled prediction and the variance at a target with at least one neighbour.
///
/// # Safety
/// Every lane of a block of one warp makes this same call, with a workspace that is large enough.
#[inline(always)]
unsafe fn solve(
    rule: &Rule,
    workspace: impl Workspace,
    target: &Found,
    neighbor: impl Fn(usize) -> (Position, Terms),
) -> [f64; 2] {
    let neighbors = target.neighbors as usize;
    let system = System { workspace, neighbors, size: neighbors.next_multiple_of(PANEL) };
    // About a far origin, the drift terms of near neighbours would be nearly the same.
    let (_, origin) = neighbor(0);
    let [one, x, y] = target.terms;
    // SAFETY: the caller's condition, and a barrier follows each step.
    unsafe {
        system.gather(rule, target.position, origin, neighbor);
        thread::sync_threads();
        system.correlate(rule);
        thread::sync_threads();
        for left in (0..system.size).step_by(PANEL) {
            system.factor_panel(left);
            thread::sync_threads();
        }
        let terms = [one, x - origin[2], y - origin[3]];
        let [prediction, variance] = system.estimate(rule, terms);
        thread::sync_threads();
        [rule.mean + prediction, variance]
    }
}

macro_rules! solving_kernel {
    ($(#[doc = $doc:literal])* $name:ident, $shared_bytes:expr, $workspace:expr) => {
        kernel!(
            $(#[doc = $doc])*
            ///
            /// Blocks stride over the `count` targets, so any number will do.
            ///
            /// # Safety
            /// `found` and `heaps` are as `find_neighbors` left them, for these `samples` and `terms`
            /// and with `stride` threads. `predictions` has room for their numbers, and `variances` too unless
            /// it is null.
            #[launch(module = "kriging", threads = WARP_SIZE, shared_bytes = $shared_bytes)]
            pub unsafe fn $name(
                rule: Rule,
                samples: *const Sample,
                terms: *const Terms,
                found: *const Found,
                count: usize,
                heaps: *const Neighbor,
                stride: usize,
                workspaces: *mut f64,
                workspace_len: usize,
                predictions: *mut f64,
                variances: *mut f64,
            ) {
                let workspace = $workspace(workspaces.wrapping_add(thread::block_idx() * workspace_len));
                let blocks = thread::thread_count() / WARP_SIZE;
                // SAFETY: the kernel's condition; all lanes have the same target, and one writes.
                unsafe {
                    for index in (thread::block_idx()..count).step_by(blocks) {
                        let target = *found.add(index);
                        let neighbor = |slot: usize| {
                            let sample = (*heaps.add(slot * stride + index)).index as usize;
                            ((*samples.add(sample)).position, *terms.add(sample))
                        };
                        let [prediction, variance] = match target.neighbors {
                            // Both are NaN if no sample is in reach.
                            0 => [target.exact, (target.exact * 0.0).abs()],
                            _ => solve(&rule, workspace, &target, neighbor),
                        };
                        if lane_id() == 0 {
                            predictions.add(target.number as usize).write(prediction);
                            if !variances.is_null() {
                                variances.add(target.number as usize).write(variance);
                            }
                        }
                    }
                }
            }
        );
    };
}

solving_kernel!(
    /// Estimates targets that have at most [`FEW`] neighbours, in shared memory.
    solve_few, ITEMS.end(), |_| OnChip
);

solving_kernel!(
    /// Estimates targets with any number of neighbours. `workspaces` has `workspace_len` items for each
    /// block, which is enough for any of these targets.
    solve_many, 0, |own| own
);
