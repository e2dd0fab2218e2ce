//! Dense matrices on the GPU, laid out so that a warp multiplies straight from the caches.
//!
//! A matrix is a stack of *strips* of 32 rows. A strip is a run of 8×8 blocks, going down and then
//! across, and a block goes row by row. So a warp loads a block in one instruction, and each lane gets
//! the [`Fragment`] that the tensor cores want. Neither shared memory nor a barrier is needed.

use crate::simt::math::Real;
use crate::simt::unroll;
use crate::simt::warp::{self, Fragment, lane_id};

/// Rows in a strip, and the side of a tile. Both sides of a matrix are multiples of it.
pub const TILE: usize = 32;

/// A lane's share of a tile: `[i][j]` is its fragment of the block `i` down and `j` across.
pub type Tile = [[Fragment; 4]; 4];

/// Lets a fragment move in one instruction.
#[repr(C, align(16))]
#[derive(Clone, Copy)]
pub(super) struct Aligned(pub Fragment);

/// Some strips of a matrix, from one of its columns on.
#[derive(Clone, Copy)]
pub struct Matrix {
    items: *mut f64,
    width: usize,
}

impl Matrix {
    /// The matrix of this many columns that starts at `items`.
    #[inline(always)]
    pub fn new(items: *const f64, width: usize) -> Self {
        Self { items: items.cast_mut(), width }
    }

    /// The part from this tile down and to the right.
    #[inline(always)]
    pub fn at_tile(self, strip: usize, across: usize) -> Self {
        Self { items: self.item(strip * TILE, across * TILE), ..self }
    }

    /// The address of an item.
    #[inline(always)]
    pub fn item(self, row: usize, column: usize) -> *mut f64 {
        let (strip, row) = (row / TILE, row % TILE);
        self.items.wrapping_add((strip * self.width + column / 8 * 8) * TILE + row * 8 + column % 8)
    }

    /// The address of this lane's fragment of a block in the first strip.
    #[inline(always)]
    fn fragment(self, down: usize, across: usize) -> *mut Aligned {
        self.items.cast::<Aligned>().wrapping_add(lane_id()).wrapping_add((across * 4 + down) * 32)
    }

    /// Reads this lane's fragment of a block in the first strip.
    ///
    /// # Safety
    /// The block is in the matrix, and no other thread writes it meanwhile.
    #[inline(always)]
    pub unsafe fn load(self, down: usize, across: usize) -> Fragment {
        // SAFETY: the caller's condition.
        unsafe { self.fragment(down, across).read().0 }
    }

    /// Writes this lane's fragment of a block in the first strip.
    ///
    /// # Safety
    /// The block is in the matrix, and no other warp uses it meanwhile.
    #[inline(always)]
    pub unsafe fn store(self, down: usize, across: usize, fragment: Fragment) {
        // SAFETY: the caller's condition.
        unsafe { self.fragment(down, across).write(Aligned(fragment)) }
    }
}

/// Adds `left · rightᵀ` over the first `depth` columns, for `STRIPS` strips of `left` and one of `right`.
///
/// # Safety
/// Those parts exist, and nothing writes them meanwhile. With `TENSOR_CORES`, the conditions of
/// [`warp::multiply_add`] hold too.
#[inline(always)]
pub unsafe fn add_product<const TENSOR_CORES: bool, const STRIPS: usize>(
    sums: &mut [Tile; STRIPS],
    left: Matrix,
    right: Matrix,
    depth: usize,
) {
    // SAFETY: the caller's condition.
    unsafe {
        match TENSOR_CORES {
            true => {
                // Few warps fit beside so many sums, so each hides its own wait for memory.
                let mut next = Blocks::load(left, right, 0);
                for across in 1..depth / 8 {
                    core::mem::replace(&mut next, Blocks::load(left, right, across)).add_to(sums);
                }
                next.add_to(sums);
            }
            false => (0..depth / 2).for_each(|step| add_columns(sums, left, right, 2 * step)),
        }
    }
}

/// A lane's share of one column of blocks, from each side of a product.
struct Blocks<const STRIPS: usize> {
    left: [[Fragment; 4]; STRIPS],
    right: [Fragment; 4],
}

impl<const STRIPS: usize> Blocks<STRIPS> {
    #[inline(always)]
    unsafe fn load(left: Matrix, right: Matrix, across: usize) -> Self {
        let mut blocks = Self { left: [[[0.0; 2]; 4]; STRIPS], right: [[0.0; 2]; 4] };
        // SAFETY: the conditions of `add_product`.
        unsafe {
            unroll!(down in [0, 1, 2, 3] {
                blocks.right[down] = right.load(down, across);
                for (strip, own) in blocks.left.iter_mut().enumerate() {
                    own[down] = left.at_tile(strip, 0).load(down, across);
                }
            });
        }
        blocks
    }

    /// Multiplies on the tensor cores.
    #[inline(always)]
    unsafe fn add_to(&self, sums: &mut [Tile; STRIPS]) {
        for (sums, left) in sums.iter_mut().zip(&self.left) {
            unroll!(i in [0, 2] {
                unroll!(j in [0, 1, 2, 3] {
                    let (old, left) = ([sums[i][j], sums[i + 1][j]], [left[i], left[i + 1]]);
                    // SAFETY: the conditions of `add_product`.
                    [sums[i][j], sums[i + 1][j]] = unsafe { warp::multiply_add(old, left, self.right[j]) };
                });
            });
        }
    }
}

/// The product over two columns, for any card.
#[inline(always)]
unsafe fn add_columns<const STRIPS: usize>(
    sums: &mut [Tile; STRIPS],
    left: Matrix,
    right: Matrix,
    column: usize,
) {
    let (own_row, own_column) = (lane_id() / 4, lane_id() % 4 * 2);
    let (left_start, right_start) = (left.item(own_row, column), right.item(own_column, column));
    // SAFETY: the conditions of `add_product`.
    let read =
        |start: *mut f64, row: usize| unsafe { start.add(8 * row).cast::<Aligned>().read().0 };
    for (strip, sums) in sums.iter_mut().enumerate() {
        let left_start = left_start.wrapping_add(strip * TILE * left.width);
        unroll!(i in [0, 1, 2, 3] {
            let a = read(left_start, 8 * i);
            unroll!(item in [0, 1, 2, 3, 4, 5, 6, 7] {
                let b = read(right_start, item / 2 * 8 + item % 2);
                let sum = &mut sums[i][item / 2][item % 2];
                *sum = a[1].fma(b[1], a[0].fma(b[0], *sum));
            });
        });
    }
}
