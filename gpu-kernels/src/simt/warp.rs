//! Exchanges between the 32 threads of a warp.

use bytemuck::Pod;

use super::{primitives, thread};

/// Threads in a warp.
pub const WARP_SIZE: usize = 32;

/// This thread's place in its warp.
#[inline(always)]
pub fn lane_id() -> usize {
    thread::thread_idx() % WARP_SIZE
}

/// The `value` of the lane `by` above this one, or this lane's own where there is none.
///
/// # Safety
/// Every lane of the warp makes this same call.
#[inline(always)]
#[cfg_attr(feature = "emulator", track_caller)]
pub unsafe fn shuffle_down<T: Pod>(mut value: T, by: usize) -> T {
    for word in words(&mut value) {
        // SAFETY: the caller's condition.
        *word = unsafe { primitives::shuffle_down(*word, by as u32) };
    }
    value
}

/// The `value` of lane `from`, modulo 32.
///
/// # Safety
/// Every lane of the warp makes this same call.
#[inline(always)]
#[cfg_attr(feature = "emulator", track_caller)]
pub unsafe fn shuffle<T: Pod>(mut value: T, from: usize) -> T {
    for word in words(&mut value) {
        // SAFETY: the caller's condition.
        *word = unsafe { primitives::shuffle(*word, from as u32) };
    }
    value
}

/// A bit for each lane, from the lowest, which is set if that lane's `vote` is.
///
/// # Safety
/// Every lane of the warp makes this same call.
#[inline(always)]
#[cfg_attr(feature = "emulator", track_caller)]
pub unsafe fn ballot(vote: bool) -> u32 {
    // SAFETY: the caller's condition.
    unsafe { primitives::ballot(vote) }
}

#[inline(always)]
fn words<T: Pod>(value: &mut T) -> &mut [u32] {
    bytemuck::must_cast_slice_mut(core::slice::from_mut(value))
}

/// A lane's share of an 8×8 matrix: items `2 · lane` and `2 · lane + 1`, counting row by row.
pub type Fragment = [f64; 2];

/// `sums[i] + left[i] · rightᵀ` for two 8×8 matrices at once, on the tensor cores.
///
/// # Safety
/// Every lane of the warp makes this same call, in a module for sm_90.
#[inline(always)]
#[cfg_attr(feature = "emulator", track_caller)]
pub unsafe fn multiply_add(
    sums: [Fragment; 2],
    left: [Fragment; 2],
    right: Fragment,
) -> [Fragment; 2] {
    // SAFETY: the caller's condition.
    unsafe { primitives::mma(sums, left, right) }
}

/// Combines the warp's values in a fixed order. Only lane 0 gets the whole result.
///
/// # Safety
/// Every lane of the warp makes this same call.
#[inline(always)]
pub unsafe fn reduce<T: Pod>(mut value: T, combine: impl Fn(T, T) -> T) -> T {
    for level in (0..WARP_SIZE.ilog2()).rev() {
        // SAFETY: the caller's condition.
        value = combine(value, unsafe { shuffle_down(value, 1 << level) });
    }
    value
}

/// The sum of the values of this lane and those below it.
///
/// # Safety
/// Every lane of the warp makes this same call.
#[inline(always)]
pub unsafe fn running_sum(mut value: u32) -> u32 {
    for level in 0..WARP_SIZE.ilog2() {
        // SAFETY: the caller's condition.
        let below = unsafe { shuffle(value, lane_id().wrapping_sub(1 << level)) };
        value += if lane_id() >= 1 << level { below } else { 0 };
    }
    value
}
