//! Running sums of counts, which turn the sizes of lists into their places in one array.

use crate::simt::shared::Shared;
use crate::simt::warp::WARP_SIZE;
use crate::simt::{block, kernel, thread};

const THREADS: usize = 256;
const SCRATCH: Shared<u32> = Shared::first(THREADS / WARP_SIZE);

/// The most blocks of a scan, since each thread reads one block's sum.
pub const MOST_BLOCKS: usize = THREADS;

/// The items of `0..count` that this block scans.
#[inline(always)]
fn own_items(count: usize) -> core::ops::Range<usize> {
    let share = count.div_ceil(thread::grid_dim());
    thread::block_idx() * share..count.min((thread::block_idx() + 1) * share)
}

kernel!(
    /// Sets every item to 0.
    ///
    /// # Safety
    /// `items` holds `count`.
    #[launch(module = "common", threads = THREADS, shared_bytes = 0)]
    pub unsafe fn clear_counts(items: *mut u32, count: usize) {
        for index in (thread::index_1d()..count).step_by(thread::thread_count()) {
            // SAFETY: the item is in bounds, and no other thread has it.
            unsafe { *items.add(index) = 0 };
        }
    }
);

kernel!(
    /// The first half of a scan: the sum of each block's items.
    ///
    /// # Safety
    /// `items` holds `count`, whose sum fits, and `sums` has one for each block.
    #[launch(module = "common", threads = THREADS, shared_bytes = SCRATCH.end())]
    pub unsafe fn sum_counts(items: *const u32, count: usize, sums: *mut u32) {
        let own = own_items(count);
        // SAFETY: the reads are in bounds, and every thread reaches the reduction.
        unsafe {
            let mine = (own.start + thread::thread_idx()..own.end).step_by(THREADS);
            let sum = mine.map(|index| *items.add(index)).sum();
            if let Some(sum) = block::reduce(sum, SCRATCH, |a: u32, b| a + b) {
                *sums.add(thread::block_idx()) = sum;
            }
        }
    }
);

kernel!(
    /// The second half: adds to each item all those before it.
    ///
    /// # Safety
    /// [`sum_counts`] made `sums` of these items, with the same blocks: [`MOST_BLOCKS`] at most.
    #[launch(module = "common", threads = THREADS, shared_bytes = SCRATCH.end())]
    pub unsafe fn scan_counts(items: *mut u32, count: usize, sums: *const u32) {
        let (own, me) = (own_items(count), thread::thread_idx());
        // SAFETY: each item has one thread, and a barrier parts the uses of the scratch.
        unsafe {
            let earlier = if me < thread::block_idx() { *sums.add(me) } else { 0 };
            let (_, mut before) = block::running_sum::<THREADS>(earlier, SCRATCH);
            for first in own.clone().step_by(THREADS) {
                thread::sync_threads();
                let item = if first + me < own.end { *items.add(first + me) } else { 0 };
                let (running, total) = block::running_sum::<THREADS>(item, SCRATCH);
                if first + me < own.end {
                    *items.add(first + me) = before + running;
                }
                before += total;
            }
        }
    }
);
