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
    let words: &mut [u32] = bytemuck::must_cast_slice_mut(core::slice::from_mut(&mut value));
    for word in words {
        // SAFETY: the caller's condition.
        *word = unsafe { primitives::shuffle_down(*word, by as u32) };
    }
    value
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
