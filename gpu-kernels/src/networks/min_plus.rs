//! All pairs, by products of matrices in which a sum stands for a product and a minimum for a sum.
//!
//! A matrix is stored tile by tile, and padded with nodes that have no arcs. Floyd-Warshall takes the
//! tiles of the diagonal in turn (Venkataraman and others 2003): it [closes](close_tile_u32) that
//! *pivot*, multiplies its row and its column by it, and then all other tiles by those. Squaring
//! multiplies the whole matrix by itself. Both back ends take the same [`Step`]s, and a minimum does
//! not depend on its order, so they give the same bits.
//!
//! A block takes a tile, and a thread keeps 8×8 of its items in registers. Each pair of operands costs
//! an addition and a minimum, which for `u32` Hopper does as one. That sets the limit.

use core::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::{Cost, THREADS};
use crate::simt::shared::Shared;
use crate::simt::{kernel, thread, unroll};

/// The rows, and the columns, of a tile.
pub const SIDE: usize = 128;
/// Its items, row by row.
pub const TILE: usize = SIDE * SIDE;

/// Where an item lies in a matrix that has this many tiles along a side.
#[inline(always)]
pub fn place(tiles: usize, row: usize, column: usize) -> usize {
    (row / SIDE * tiles + column / SIDE) * TILE + row % SIDE * SIDE + column % SIDE
}

/// Products that can all run at once. Each lowers a tile `[row, column]` to the product of
/// `[row, via]` and `[via, column]`, for some `via`.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub enum Step {
    /// The other tiles of this pivot's row and column, by way of it.
    Cross(u32),
    /// The tiles that lie in neither.
    Rest(u32),
    /// Every tile by way of all, into another matrix.
    Square,
}

impl Step {
    /// How many tiles it lowers, in a matrix with this many along a side.
    pub fn count(self, tiles: usize) -> usize {
        match self {
            Self::Cross(_) => 2 * (tiles - 1),
            Self::Rest(_) => (tiles - 1) * (tiles - 1),
            Self::Square => tiles * tiles,
        }
    }

    /// The row and the column of one of them, and its `via`.
    #[inline(always)]
    pub fn product(self, tiles: u32, index: u32) -> ([u32; 2], Range<u32>) {
        let beside = |pivot: u32, other: u32| other + u32::from(other >= pivot);
        match self {
            Self::Cross(pivot) => {
                let other = beside(pivot, index / 2);
                (
                    if index.is_multiple_of(2) { [pivot, other] } else { [other, pivot] },
                    pivot..pivot + 1,
                )
            }
            Self::Rest(pivot) => {
                let others = (tiles - 1).max(1);
                ([beside(pivot, index / others), beside(pivot, index % others)], pivot..pivot + 1)
            }
            Self::Square => ([index / tiles.max(1), index % tiles.max(1)], 0..tiles),
        }
    }
}

/// The widest load.
#[repr(C, align(16))]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Bytes16([u32; 4]);

/// Four neighbours in a row.
#[repr(C, align(16))]
#[derive(Clone, Copy)]
struct Quad<C>([C; 4]);

/// A thread has two quads of rows by two quads of columns, half a tile apart. So a warp's reads of a
/// row lie side by side.
type Patch<C> = [[[C; 4]; 2]; 8];
const QUADS: usize = SIDE / 4;
const THREADS_ACROSS: usize = QUADS / 2;

/// Shared memory holds a slab of each operand: `SLAB_WIDTH` bytes of every row of the left one, and as
/// many whole rows of the right.
const SLAB_WIDTH: usize = 128;
const SLAB_LOADS: usize = SIDE * SLAB_WIDTH / size_of::<Bytes16>();
const LEFT_SLAB: Shared<Bytes16> = Shared::first(SLAB_LOADS);
const RIGHT_SLAB: Shared<Bytes16> = LEFT_SLAB.then(SLAB_LOADS);

/// Which quad of rows, and which of columns, is this thread's first.
#[inline(always)]
fn own_quads() -> (usize, usize) {
    (thread::thread_idx() / THREADS_ACROSS, thread::thread_idx() % THREADS_ACROSS)
}

/// The row of the tile that is this row of the thread's patch.
#[inline(always)]
fn own_row(row: usize) -> usize {
    4 * (own_quads().0 + row / 4 * THREADS_ACROSS) + row % 4
}

/// Where a quad of the thread's patch lies in a tile.
#[inline(always)]
fn own_quad(row: usize, half: usize) -> usize {
    own_row(row) * QUADS + own_quads().1 + half * THREADS_ACROSS
}

/// Repeats a block for each quad of a patch.
macro_rules! for_each_quad {
    ($row:ident, $half:ident => $body:block) => {
        unroll!($row in [0, 1, 2, 3, 4, 5, 6, 7] { unroll!($half in [0, 1] $body); });
    };
}

#[inline(always)]
fn lower<C: Cost>(quad: &mut [C; 4], left: C, right: [C; 4]) {
    unroll!(column in [0, 1, 2, 3] {
        quad[column] = quad[column].or_less(left + right[column]);
    });
}

/// Floyd-Warshall within one tile. For each node, its row and its column pass through shared memory.
///
/// # Safety
/// The whole block makes this call, and has the tile to itself.
#[inline(always)]
unsafe fn close<C: Cost>(tile: *mut Quad<C>) {
    // Twice over, so that a node needs only one barrier.
    let rows: Shared<[C; 4]> = Shared::first(2 * QUADS);
    let columns: Shared<[C; 4]> = rows.then(2 * QUADS);
    let (down, across) = own_quads();
    let mut patch: Patch<C> = Zeroable::zeroed();
    // SAFETY: each quad has one thread. The next node's barrier lies between a read and a new write.
    unsafe {
        for_each_quad!(row, half => { patch[row][half] = (*tile.add(own_quad(row, half))).0; });
        unroll!(via_half in [0, 1] {
            for owner in 0..THREADS_ACROSS {
                unroll!(via in [0, 1, 2, 3] {
                    let at = |quad: usize, half: usize| via % 2 * QUADS + half * THREADS_ACROSS + quad;
                    unroll!(half in [0, 1] {
                        if down == owner {
                            rows.set(at(across, half), patch[4 * via_half + via][half]);
                        }
                        if across == owner {
                            let item = |row: usize| patch[4 * half + row][via_half][via];
                            columns.set(at(down, half), [item(0), item(1), item(2), item(3)]);
                        }
                    });
                    thread::sync_threads();
                    let left = [columns.get(at(down, 0)), columns.get(at(down, 1))];
                    let right = [rows.get(at(across, 0)), rows.get(at(across, 1))];
                    for_each_quad!(row, half => {
                        lower(&mut patch[row][half], left[row / 4][row % 4], right[half]);
                    });
                });
            }
        });
        for_each_quad!(row, half => { *tile.add(own_quad(row, half)) = Quad(patch[row][half]); });
    }
}

/// Lowers a patch to the product of two tiles.
///
/// # Safety
/// The whole block makes this call, and no thread writes either tile meanwhile.
#[inline(always)]
unsafe fn multiply<C: Cost>(patch: &mut Patch<C>, left: *const Bytes16, right: *const Bytes16) {
    const LOADS_ACROSS: usize = SLAB_WIDTH / size_of::<Bytes16>();
    let depth = SLAB_WIDTH / size_of::<C>();
    let slabs = SIDE / depth;
    let (left_pairs, right_quads) = (LEFT_SLAB.cast::<[C; 2]>(), RIGHT_SLAB.cast::<[C; 4]>());
    // SAFETY: each item of a slab has one thread to write it, and barriers part that from the reads.
    unsafe {
        for slab in 0..slabs {
            unroll!(turn in [0, 1, 2, 3] {
                let load = turn * THREADS + thread::thread_idx();
                let (row, within) = (load / LOADS_ACROSS, load % LOADS_ACROSS);
                LEFT_SLAB.set(load, *left.add((row * slabs + slab) * LOADS_ACROSS + within));
                RIGHT_SLAB.set(load, *right.add(slab * SLAB_LOADS + load));
            });
            thread::sync_threads();
            for pair in 0..depth / 2 {
                let quad = |via: usize, half: usize| {
                    right_quads
                        .get((2 * pair + via) * QUADS + half * THREADS_ACROSS + own_quads().1)
                };
                let right = [[quad(0, 0), quad(0, 1)], [quad(1, 0), quad(1, 1)]];
                unroll!(row in [0, 1, 2, 3, 4, 5, 6, 7] {
                    let left = left_pairs.get(own_row(row) * (depth / 2) + pair);
                    unroll!(via in [0, 1] {
                        lower(&mut patch[row][0], left[via], right[via][0]);
                        lower(&mut patch[row][1], left[via], right[via][1]);
                    });
                });
            }
            thread::sync_threads();
        }
    }
}

/// This block's product of a step. Returns whether this thread lowered anything.
///
/// # Safety
/// Those of the kernel.
#[inline(always)]
unsafe fn take_step<C: Cost>(step: Step, tiles: u32, from: *const C, to: *mut C) -> bool {
    let ([row, column], vias) = step.product(tiles, thread::block_idx() as u32);
    let tile = |row: u32, column: u32| (row * tiles + column) as usize * TILE;
    let (mut patch, mut is_lower): (Patch<C>, _) = ([[[C::NO_WAY; 4]; 2]; 8], false);
    // SAFETY: a tile that a step writes is read only by its own block, before the last barrier.
    unsafe {
        for via in vias {
            multiply(
                &mut patch,
                from.add(tile(row, via)).cast(),
                from.add(tile(via, column)).cast(),
            );
        }
        let (old, new) = (
            from.add(tile(row, column)).cast::<Quad<C>>(),
            to.add(tile(row, column)).cast::<Quad<C>>(),
        );
        // All of a row's reads start before its writes, which might be to the same memory.
        unroll!(quad_row in [0, 1] {
            let mut quads = [[[C::NO_WAY; 4]; 2]; 4];
            unroll!(row in [0, 1, 2, 3] { unroll!(half in [0, 1] {
                quads[row][half] = (*old.add(own_quad(4 * quad_row + row, half))).0;
            }); });
            unroll!(row in [0, 1, 2, 3] { unroll!(half in [0, 1] {
                let (found, quad) = (patch[4 * quad_row + row][half], &mut quads[row][half]);
                unroll!(item in [0, 1, 2, 3] {
                    is_lower |= found[item] < quad[item];
                    quad[item] = quad[item].or_less(found[item]);
                });
                *new.add(own_quad(4 * quad_row + row, half)) = Quad(*quad);
            }); });
        });
    }
    is_lower
}

macro_rules! kernels {
    ($cost:ty, $clear:ident, $place:ident, $close:ident, $multiply:ident, $gather:ident) => {
        kernel!(
            /// Makes a matrix that of a network with no arcs. A block takes a tile.
            ///
            /// # Safety
            /// `matrix` has `tiles` tiles along a side, and there is a block for each.
            #[launch(module = "min_plus", threads = THREADS, shared_bytes = 0)]
            pub unsafe fn $clear(tiles: u32, matrix: *mut $cost) {
                let is_diagonal = (thread::block_idx() as u32).is_multiple_of(tiles + 1);
                for item in (thread::thread_idx()..TILE).step_by(THREADS) {
                    let is_free = is_diagonal && item.is_multiple_of(SIDE + 1);
                    let cost = if is_free { 0 as $cost } else { Cost::NO_WAY };
                    // SAFETY: each item has one thread.
                    unsafe { *matrix.add(thread::block_idx() * TILE + item) = cost };
                }
            }
        );

        kernel!(
            /// Lowers the items of a matrix to the weights of their arcs.
            ///
            /// # Safety
            /// Three arrays hold `arcs` items. The matrix has room for their nodes, and no weight is negative.
            #[launch(module = "min_plus", threads = THREADS, shared_bytes = 0)]
            pub unsafe fn $place(
                arcs: usize,
                tails: *const u32,
                heads: *const u32,
                weights: *const $cost,
                tiles: usize,
                matrix: *mut $cost,
            ) {
                use super::Length;
                for arc in (thread::index_1d()..arcs).step_by(thread::thread_count()) {
                    // SAFETY: the arc is in bounds, and the matrix is used only atomically.
                    unsafe {
                        let item = place(tiles, *tails.add(arc) as usize, *heads.add(arc) as usize);
                        (*weights.add(arc)).lower(Length::cell(matrix.add(item), 0));
                    }
                }
            }
        );

        kernel!(
            /// Gives a tile of the diagonal the costs of the paths within it. Launch one block.
            ///
            /// # Safety
            /// `tile` is a tile of a matrix.
            #[launch(module = "min_plus", threads = THREADS, shared_bytes = 4 * SIDE * size_of::<$cost>())]
            pub unsafe fn $close(tile: *mut $cost) {
                // SAFETY: the kernel's own conditions.
                unsafe { close::<$cost>(tile.cast()) }
            }
        );

        kernel!(
            /// Takes a step from one matrix to another, which is the same but for [`Step::Square`].
            /// That step sets `is_lower` to 1 if it lowers an item.
            ///
            /// # Safety
            /// Both have `tiles` tiles along a side, and there is a block for each of the step's products.
            #[launch(module = "min_plus", threads = THREADS, shared_bytes = RIGHT_SLAB.end())]
            pub unsafe fn $multiply(
                step: Step,
                tiles: u32,
                from: *const $cost,
                to: *mut $cost,
                is_lower: *mut u32,
            ) {
                use core::sync::atomic::{AtomicU32, Ordering};
                // SAFETY: the kernel's own conditions, and the flag is used only atomically.
                unsafe {
                    if take_step(step, tiles, from, to) && matches!(step, Step::Square) {
                        AtomicU32::from_ptr(is_lower).store(1, Ordering::Relaxed);
                    }
                }
            }
        );

        kernel!(
            /// Picks the costs from some sources to some targets. A block takes a source.
            ///
            /// # Safety
            /// The matrix has all these nodes. `targets` holds `width` items. For each block there is a
            /// source, and a row of that many `costs`.
            #[launch(module = "min_plus", threads = THREADS, shared_bytes = 0)]
            pub unsafe fn $gather(
                tiles: usize,
                matrix: *const $cost,
                sources: *const u32,
                targets: *const u32,
                width: usize,
                costs: *mut f64,
            ) {
                for column in (thread::thread_idx()..width).step_by(THREADS) {
                    // SAFETY: the reads are in bounds, and each cost has one thread.
                    unsafe {
                        let (source, target) = (*sources.add(thread::block_idx()), *targets.add(column));
                        let cost = *matrix.add(place(tiles, source as usize, target as usize));
                        *costs.add(thread::block_idx() * width + column) = cost.answer();
                    }
                }
            }
        );
    };
}

kernels!(
    u32,
    clear_matrix_u32,
    place_arcs_u32,
    close_tile_u32,
    multiply_tiles_u32,
    gather_costs_u32
);
kernels!(
    f64,
    clear_matrix_f64,
    place_arcs_f64,
    close_tile_f64,
    multiply_tiles_f64,
    gather_costs_f64
);
