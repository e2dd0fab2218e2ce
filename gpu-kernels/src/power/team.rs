//! The threads that solve one member together.

use core::ops::{Add, Range};

use bytemuck::Pod;

use super::tables::{Stage, range, range_of};
use crate::simt::shared::Shared;
use crate::simt::warp::WARP_SIZE;
use crate::simt::{thread, warp};

/// All of a team's threads make the same calls, in the same order.
pub trait Team: Copy {
    /// This thread's share of some items.
    fn share(self, items: Range<usize>) -> impl Iterator<Item = usize>;

    /// Waits for the others, and sees what they wrote.
    fn sync(self);

    /// Merges the threads' values in a fixed order, for all of them. It also syncs.
    fn merge<T: Pod>(self, value: T, merge: impl Fn(T, T) -> T) -> T;

    /// Works out each sum of a stage, and has one thread `finish` it. `starts` has where the terms of
    /// each begin, and `add` adds one term. It also syncs.
    fn sums<T: Pod + Add<Output = T>>(
        self,
        stage: Stage,
        starts: &[u32],
        add: impl Fn(usize, T) -> T,
        finish: impl Fn(usize, T),
    );
}

/// One thread.
#[derive(Clone, Copy)]
pub struct Alone;

impl Team for Alone {
    #[inline(always)]
    fn share(self, items: Range<usize>) -> impl Iterator<Item = usize> {
        items
    }

    #[inline(always)]
    fn sync(self) {}

    #[inline(always)]
    fn merge<T: Pod>(self, value: T, _: impl Fn(T, T) -> T) -> T {
        value
    }

    #[inline(always)]
    fn sums<T: Pod + Add<Output = T>>(
        self,
        stage: Stage,
        starts: &[u32],
        add: impl Fn(usize, T) -> T,
        finish: impl Fn(usize, T),
    ) {
        for number in range(stage.sums) {
            let mut sum = T::zeroed();
            for term in range_of(starts, number) {
                sum = add(term, sum);
            }
            finish(number, sum);
        }
    }
}

/// A block of a GPU.
#[derive(Clone, Copy)]
pub(super) struct WholeBlock(());

impl WholeBlock {
    const MOST_WARPS: usize = 8;
    /// Room for each warp's part of a merge.
    pub const SHARED_BYTES: usize = 64 * Self::MOST_WARPS;

    /// # Safety
    /// Every thread of the block makes one, and they keep to the rule of [`Team`]. The block has at
    /// most 256 threads, and no other use for its shared memory.
    #[inline(always)]
    pub unsafe fn new() -> Self {
        Self(())
    }
}

/// `step_by` would divide, and count in 64 bits.
struct Stride {
    next: u32,
    end: u32,
    step: u32,
}

impl Stride {
    #[inline(always)]
    fn new(items: Range<usize>, skipped: u32, step: u32) -> Self {
        Self { next: items.start as u32 + skipped, end: items.end as u32, step }
    }
}

impl Iterator for Stride {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let item = self.next;
        self.next += self.step;
        (item < self.end).then_some(item as usize)
    }
}

impl Team for WholeBlock {
    #[inline(always)]
    fn share(self, items: Range<usize>) -> impl Iterator<Item = usize> {
        Stride::new(items, thread::fresh_thread_idx(), thread::block_dim() as u32)
    }

    #[inline(always)]
    #[cfg_attr(feature = "emulator", track_caller)]
    fn sync(self) {
        // SAFETY: the condition of `new`.
        unsafe { thread::sync_threads() }
    }

    #[inline(always)]
    fn merge<T: Pod>(self, value: T, merge: impl Fn(T, T) -> T) -> T {
        const { assert!(size_of::<T>() * Self::MOST_WARPS <= Self::SHARED_BYTES) };
        let parts = Shared::<T>::first(Self::MOST_WARPS);
        // SAFETY: the condition of `new`. Barriers lie on both sides of the reads.
        unsafe {
            let part = warp::reduce(value, &merge);
            if warp::lane_id() == 0 {
                parts.set(thread::thread_idx() / WARP_SIZE, part);
            }
            self.sync();
            let mut whole = parts.get(0);
            for other in 1..thread::block_dim() / WARP_SIZE {
                whole = merge(whole, parts.get(other));
            }
            self.sync();
            whole
        }
    }

    #[inline(always)]
    fn sums<T: Pod + Add<Output = T>>(
        self,
        Stage { sums, lanes_log2 }: Stage,
        starts: &[u32],
        add: impl Fn(usize, T) -> T,
        finish: impl Fn(usize, T),
    ) {
        let (own, lanes) = (thread::fresh_thread_idx(), 1 << lanes_log2);
        let (in_warp, place) = (own % WARP_SIZE as u32, own & (lanes - 1));
        let at_once = thread::block_dim() as u32 >> lanes_log2;
        // The loop counts a warp's first sum, so that all its lanes reach the shuffles.
        for first in Stride::new(range(sums), (own - in_warp) >> lanes_log2, at_once) {
            let (number, mut sum) = (first + (in_warp >> lanes_log2) as usize, T::zeroed());
            let is_needed = number < sums[1] as usize;
            if is_needed {
                for term in Stride::new(range_of(starts, number), place, lanes) {
                    sum = add(term, sum);
                }
            }
            let mut distance = lanes / 2;
            while distance > 0 {
                // SAFETY: the condition of `new`, and both loops are the same for the whole warp.
                sum = sum + unsafe { warp::shuffle_down(sum, distance as usize) };
                distance /= 2;
            }
            if is_needed && place == 0 {
                finish(number, sum);
            }
        }
        self.sync();
    }
}
