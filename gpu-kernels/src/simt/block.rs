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

/// The same, with the result for every thread.
///
/// # Safety
/// Those of [`reduce`], and the block has `THREADS` threads.
#[inline(always)]
pub unsafe fn reduce_for_all<const THREADS: usize, T: Pod>(
    value: T,
    scratch: Shared<T>,
    combine: impl Fn(T, T) -> T,
) -> T {
    // SAFETY: each warp writes its own item, and they are read only after the barrier.
    unsafe {
        let own = warp::reduce(value, &combine);
        if warp::lane_id() == 0 {
            scratch.set(thread::thread_idx() / WARP_SIZE, own);
        }
        thread::sync_threads();
        let others = (1..THREADS / WARP_SIZE).map(|warp| scratch.get(warp));
        others.fold(scratch.get(0), combine)
    }
}

/// The sum of the values of this thread and those below it, and the sum over the whole block.
///
/// # Safety
/// Those of [`reduce`], and the block has `THREADS` threads.
#[inline(always)]
pub unsafe fn running_sum<const THREADS: usize>(value: u32, scratch: Shared<u32>) -> (u32, u32) {
    let own_warp = thread::thread_idx() / WARP_SIZE;
    // SAFETY: each warp writes its own item, and they are read only after the barrier.
    unsafe {
        let (mut running, mut total) = (warp::running_sum(value), 0);
        if warp::lane_id() == WARP_SIZE - 1 {
            scratch.set(own_warp, running);
        }
        thread::sync_threads();
        for other_warp in 0..THREADS / WARP_SIZE {
            let part = scratch.get(other_warp);
            running += if other_warp < own_warp { part } else { 0 };
            total += part;
        }
        (running, total)
    }
}
