//! Factoring and inverting the covariances of all samples, in place.
//!
//! A Cholesky factorisation turns any rows that are stacked on `C` into those rows times `L⁻ᵀ`. So one
//! sweep over the stack below gives `L⁻ᵀ` and the whitened [`Terms`] together. The identity needs only
//! the tiles on and above the diagonal, and `C` those on and below it, so they share one square.
//!
//! ```text
//!   before      after       U = L⁻ᵀ
//!   I 0 0       U U U
//!   C I 0       . U U       `read_solution` then puts Uᵀ where the dots are
//!   C C I       . . U
//!   C C C       . . .
//!   Terms       whitened
//! ```
//!
//! Each column of tiles takes two launches: [`solve_panel`], then [`update_rest`]. Cost: n³/3
//! multiply-adds. A small system waits on the launches, and a large one on memory.

use bytemuck::{Pod, Zeroable};

use super::covariance::Covariance;
use super::matrix::{Matrix, TILE, add_product};
use super::{Terms, pivot_scale};
use crate::maps::geometry::Sample;
use crate::simt::math::Real;
use crate::simt::warp::{self, lane_id};
use crate::simt::{kernel, thread, unroll};

/// The strips in the stack, when it is this many tiles across.
#[inline(always)]
pub fn strips(tiles: usize) -> usize {
    tiles + 2
}

/// One sample's part of a solved system.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Solved {
    /// Its row of `L⁻¹ · Terms`.
    pub whitened: Terms,
    /// Its row of `C⁻¹ · Terms`.
    pub weights: Terms,
}

kernel!(
    /// Fills the stack, a tile for each block. Rows past `count` are those of the identity.
    ///
    /// # Safety
    /// `stack` is `tiles` tiles across and [`strips`] down, and there is a block for each tile.
    /// `samples` and `terms` hold `count` items.
    #[launch(module = "kriging", threads = TILE, shared_bytes = 0)]
    pub unsafe fn fill_system(
        covariance: Covariance,
        samples: *const Sample,
        terms: *const Terms,
        count: usize,
        stack: *mut f64,
        tiles: usize,
    ) {
        let (strip, across) = (thread::block_idx() / tiles, thread::block_idx() % tiles);
        let (stack, row) = (Matrix::new(stack, tiles * TILE), strip * TILE + lane_id());
        // SAFETY: the kernel's condition; a thread writes only its own row of its block's tile.
        unsafe {
            let position = |sample: usize| (*samples.add(sample.min(count - 1))).position;
            for column in across * TILE..(across + 1) * TILE {
                let item = if strip <= across {
                    f64::from(row == column)
                } else if strip > tiles {
                    let is_term = lane_id() < 4 && column < count;
                    if is_term { *terms.add(column).cast::<f64>().add(lane_id()) } else { 0.0 }
                } else if row - TILE == column || (row - TILE).max(column) >= count {
                    f64::from(row - TILE == column)
                } else {
                    covariance.of::<1>(|_| [position(row - TILE), position(column)])[0]
                };
                stack.item(row, column).write(item);
            }
        }
    }
);

kernel!(
    /// Finishes column `step` of tiles, a strip for each block. Every block factors the diagonal tile
    /// of `C` for itself, which is quicker than another launch. It substitutes, since multiplying by
    /// that tile's inverse would lose digits that an ill-conditioned system needs.
    ///
    /// # Safety
    /// `stack` is `tiles` tiles across, `step` is one of them, and there is a block for each strip.
    #[launch(module = "kriging", threads = TILE, shared_bytes = 0)]
    pub unsafe fn solve_panel(stack: *mut f64, tiles: usize, step: usize) {
        if thread::block_idx() == step + 1 {
            return;
        }
        let stack = Matrix::new(stack, tiles * TILE);
        let (diagonal, own) =
            (stack.at_tile(step + 1, step), stack.at_tile(thread::block_idx(), step));
        let (mut pivot_row, mut row) = ([0.0; TILE], [0.0; TILE]);
        // SAFETY: no block writes the diagonal tile, a thread writes only its own row, and the whole
        // warp makes each shuffle.
        unsafe {
            unroll!(first in [0, 8, 16, 24] {
                unroll!(column in [0, 1, 2, 3, 4, 5, 6, 7] {
                    pivot_row[first + column] = *diagonal.item(lane_id(), first + column);
                    row[first + column] = *own.item(lane_id(), first + column);
                });
            });
            for column in 0..TILE {
                let scale = pivot_scale(warp::shuffle(pivot_row[0], column));
                let (factor, solved) = (pivot_row[0] * scale, row[0] * scale);
                own.item(lane_id(), column).write(solved);
                // Both rows move one place to the left, so that every index stays a constant. What
                // wraps round is never used.
                unroll!(first in [0, 8, 16, 24] {
                    unroll!(offset in [0, 1, 2, 3, 4, 5, 6, 7] {
                        let (place, ahead) = (first + offset, (first + offset + 1) % TILE);
                        let above = -warp::shuffle(factor, column + ahead);
                        pivot_row[place] = factor.fma(above, pivot_row[ahead]);
                        row[place] = solved.fma(above, row[ahead]);
                    });
                });
            }
        }
    }
);

kernel!(
    /// Takes the finished column `step` out of the columns to its right, a tile for each block.
    ///
    /// # Safety
    /// `stack` is `tiles` tiles across, and there is a block for each tile right of column `step`.
    #[launch(module = "kriging", threads = TILE, shared_bytes = 0)]
    pub unsafe fn update_rest(stack: *mut f64, tiles: usize, step: usize) {
        let (block, rest) = (thread::block_idx(), tiles - step - 1);
        let (strip, across) = (block / rest, step + 1 + block % rest);
        // These rows of the identity are still 0 in the finished column.
        if (step + 1..=across).contains(&strip) {
            return;
        }
        let stack = Matrix::new(stack, tiles * TILE);
        let (left, right) = (stack.at_tile(strip, step), stack.at_tile(across + 1, step));
        let (own, mut product) = (stack.at_tile(strip, across), [[[[0.0; 2]; 4]; 4]]);
        // SAFETY: blocks read the finished column, and each writes only its own tile outside it.
        unsafe {
            add_product::<false, 1>(&mut product, left, right, TILE);
            unroll!(i in [0, 1, 2, 3] {
                unroll!(j in [0, 1, 2, 3] {
                    let (old, less) = (own.load(i, j), product[0][i][j]);
                    own.store(i, j, [old[0] - less[0], old[1] - less[1]]);
                });
            });
        }
    }
);

kernel!(
    /// For each row of the swept stack, writes its part of the solution and its item on the diagonal
    /// of `C⁻¹`. It also copies the row into a column of `L⁻¹`, which starts at the second strip.
    ///
    /// # Safety
    /// `stack` is `tiles` tiles across, and there is a block for each of its columns. `solved` and
    /// `inverse_diagonal` hold `count` items.
    #[launch(module = "kriging", threads = TILE, shared_bytes = 0)]
    pub unsafe fn read_solution(
        stack: *mut f64,
        tiles: usize,
        count: usize,
        solved: *mut Solved,
        inverse_diagonal: *mut f64,
    ) {
        let (row, width) = (thread::block_idx(), tiles * TILE);
        let stack = Matrix::new(stack, width);
        // SAFETY: blocks read `U` and the last strip, and each writes its own column of the rest.
        unsafe {
            let whitened =
                |column| [0, 1, 2, 3].map(|term| *stack.item(width + TILE + term, column));
            let (mut weights, mut square) = ([0.0; 4], 0.0);
            for column in (row / TILE * TILE + lane_id()..width).step_by(TILE) {
                // With zeros here, a target's covariances past the last sample may be anything.
                let item = if row < count { *stack.item(row, column) } else { 0.0 };
                stack.item(TILE + column, row).write(item);
                square = item.fma(item, square);
                for (weight, &term) in weights.iter_mut().zip(&whitened(column)) {
                    *weight = item.fma(term, *weight);
                }
            }
            let square = warp::reduce(square, |a, b| a + b);
            for weight in &mut weights {
                *weight = warp::reduce(*weight, |a, b| a + b);
            }
            if lane_id() == 0 && row < count {
                solved.add(row).write(Solved { whitened: whitened(row), weights });
                inverse_diagonal.add(row).write(square);
            }
        }
    }
);

kernel!(
    /// Writes `C⁻¹ = U·Uᵀ`, a tile for each block.
    ///
    /// # Safety
    /// `stack` is swept. It is `tiles` tiles across, as the square `inverse` is, and there is a block
    /// for each tile of that.
    #[launch(module = "kriging", threads = TILE, shared_bytes = 0)]
    pub unsafe fn invert_system(stack: *const f64, tiles: usize, inverse: *mut f64) {
        let (strip, across) = (thread::block_idx() / tiles, thread::block_idx() % tiles);
        let (stack, first) = (Matrix::new(stack, tiles * TILE), strip.max(across));
        let (left, right) = (stack.at_tile(strip, first), stack.at_tile(across, first));
        let own = Matrix::new(inverse, tiles * TILE).at_tile(strip, across);
        let mut product = [[[[0.0; 2]; 4]; 4]];
        // SAFETY: blocks read only `U`, and each writes its own tile.
        unsafe {
            add_product::<false, 1>(&mut product, left, right, (tiles - first) * TILE);
            unroll!(i in [0, 1, 2, 3] {
                unroll!(j in [0, 1, 2, 3] { own.store(i, j, product[0][i][j]) });
            });
        }
    }
);
