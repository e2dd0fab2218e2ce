//! Operations in which a whole block takes part.

use bytemuck::Pod;

use super::shared::Shared;
use super::warp::WARP_SIZE;
use super::{thread, warp};

/// Combines the block's values in a fixed order. Thread 0 gets the result.
///
/// # Safety
/// Every thread of the block makes this same call. `scratch` has an item for each warp, and any
/// other use of it is on the far side of a barrier.
#[inline(always)]
pub unsafe fn reduce<T: Pod>(
    value: T,
    scratch: Shared<T>,
    combine: impl Fn(T, T) -> T,
) -> Option<T> {
    // SAFETY: each warp writes its own item, and they are read only after the barrier.
    unsafe {
        let mut result = warp::reduce(value, &combine);
        if warp::lane_id() == 0 {
            scratch.set(thread::thread_idx() / WARP_SIZE, result);
        }
        thread::sync_threads();
        if thread::thread_idx() != 0 {
            return None;
        }
        for other_warp in 1..thread::block_dim() / WARP_SIZE {
            result = combine(result, scratch.get(other_warp));
        }
        Some(result)
    }
}
