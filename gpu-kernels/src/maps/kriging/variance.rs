//! The part of each variance that the samples explain: `|L⁻¹c|²`, a triangular matrix product.
//!
//! A warp multiplies 64 targets' correlations by one strip of `L⁻¹` at a time, and keeps only the sum
//! of squares along each row. A block's eight warps take 128 targets and four strips together, so most
//! of what each loads is already in the multiprocessor's cache.
//!
//! Cost: n²/2 multiply-adds for each target, on the tensor cores where there are any for `f64`.

use super::matrix::{Matrix, TILE, add_product};
use super::sums::row_sum;
use crate::simt::math::Real;
use crate::simt::shared::Shared;
use crate::simt::warp::{WARP_SIZE, lane_id};
use crate::simt::{kernel, thread, unroll};

/// The targets of a block.
pub const TARGETS: usize = 128;
/// A warp's strips of targets.
const STRIPS: usize = 2;
/// The warps that share the same targets.
const TEAM: usize = 4;
const THREADS: usize = TARGETS / STRIPS * TEAM;
/// For each place in a team, the squares of each target.
const SQUARES: Shared<f64> = Shared::first(TEAM * TARGETS);

/// # Safety
/// That of the kernels.
#[inline(always)]
unsafe fn explain<const TENSOR_CORES: bool>(
    correlations: Matrix,
    inverse: Matrix,
    tiles: usize,
    share: f64,
    count: usize,
    variances: *mut f64,
) {
    let (me, first_target) = (thread::thread_idx(), thread::block_idx() * TARGETS);
    let teams = THREADS / WARP_SIZE / TEAM;
    let (place_in_team, offset) = (me / WARP_SIZE / teams, me / WARP_SIZE % teams * STRIPS * TILE);
    let own = correlations.at_tile((first_target + offset) / TILE, 0);
    let mut squares = [0.0; STRIPS];
    // SAFETY: the caller's condition. All warps make the same number of passes, and each item of
    // `SQUARES` has one writer.
    unsafe {
        // From the longest strips to the shortest, so that the pass with idle warps is a short one.
        for pass in 0..tiles.div_ceil(TEAM) {
            if let Some(strip) = (tiles - 1).checked_sub(pass * TEAM + place_in_team) {
                let (mut sums, depth) = ([[[[0.0; 2]; 4]; 4]; STRIPS], (strip + 1) * TILE);
                add_product::<TENSOR_CORES, STRIPS>(
                    &mut sums,
                    own,
                    inverse.at_tile(strip, 0),
                    depth,
                );
                unroll!(part in [0, 1] {
                    let mut partial = [0.0; 4];
                    unroll!(down in [0, 1, 2, 3] {
                        for &[a, b] in &sums[part][down] {
                            partial[down] = a.fma(a, b.fma(b, partial[down]));
                        }
                    });
                    squares[part] += row_sum(partial);
                });
            }
            // Keeps the warps in step, for the cache's sake.
            thread::sync_threads();
        }
        unroll!(part in [0, 1] {
            SQUARES.set(place_in_team * TARGETS + offset + part * TILE + lane_id(), squares[part]);
        });
        thread::sync_threads();
        if me < TARGETS && first_target + me < count {
            let explained: f64 = (0..TEAM).map(|place| SQUARES.get(place * TARGETS + me)).sum();
            let variance = variances.add(first_target + me);
            *variance = 0.0.greater(*variance - share * share * explained);
        }
    }
}

macro_rules! variance_kernel {
    ($(#[doc = $doc:literal])* $name:ident, $module:literal, $tensor_cores:literal) => {
        kernel!(
            $(#[doc = $doc])*
            ///
            /// # Safety
            /// Both matrices are `tiles` tiles across. `correlations` has [`TARGETS`] rows for each
            /// block, and `variances` holds `count` items.
            #[launch(module = $module, threads = THREADS, shared_bytes = SQUARES.end())]
            pub unsafe fn $name(
                correlations: *const f64,
                inverse: *const f64,
                tiles: usize,
                share: f64,
                count: usize,
                variances: *mut f64,
            ) {
                let (left, right) =
                    (Matrix::new(correlations, tiles * TILE), Matrix::new(inverse, tiles * TILE));
                // SAFETY: the kernel's condition.
                unsafe { explain::<$tensor_cores>(left, right, tiles, share, count, variances) }
            }
        );
    };
}

variance_kernel!(
    /// Finishes `count` variances, on any card.
    finish_variances, "kriging", false
);

variance_kernel!(
    /// Finishes `count` variances, on a card of compute capability 9.0 or more.
    finish_variances_sm90, "kriging_sm90", true
);
