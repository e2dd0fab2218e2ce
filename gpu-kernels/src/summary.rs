//! The least, greatest and mean of many values, worked out where the values are.

use bytemuck::{Pod, Zeroable};

use crate::simt::math::Real;
use crate::simt::shared::Shared;
use crate::simt::warp::WARP_SIZE;
use crate::simt::{block, kernel, thread};

/// Statistics of some values, none of them NaN.
#[repr(C, align(16))]
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
pub struct Summary {
    /// The least value.
    pub min: f64,
    /// The greatest value.
    pub max: f64,
    /// The sum of the values.
    pub sum: f64,
    /// How many there are.
    pub count: u64,
}

impl Summary {
    /// The summary of no values.
    pub const EMPTY: Self = Self { min: f64::INFINITY, max: f64::NEG_INFINITY, sum: 0.0, count: 0 };

    /// This summary with one more value. NaN stands for no value, and changes nothing.
    #[inline(always)]
    pub fn with(self, value: f64) -> Self {
        match value.is_nan() {
            true => self,
            false => self.merge(Self { min: value, max: value, sum: value, count: 1 }),
        }
    }

    /// The summary of both sets of values.
    #[inline(always)]
    pub fn merge(self, other: Self) -> Self {
        Self {
            min: self.min.lesser(other.min),
            max: self.max.greater(other.max),
            sum: self.sum + other.sum,
            count: self.count + other.count,
        }
    }

    /// Merges the summaries of a block's threads into `parts[block_idx]`.
    ///
    /// # Safety
    /// Those of [`block::reduce`], and `parts` has an item for each block.
    #[inline(always)]
    pub unsafe fn store_for_block(self, scratch: Shared<Self>, parts: *mut Self) {
        // SAFETY: the caller's condition; one thread of each block writes the block's own item.
        unsafe {
            if let Some(whole) = block::reduce(self, scratch, Self::merge) {
                parts.add(thread::block_idx()).write(whole);
            }
        }
    }
}

const THREADS: usize = 256;
/// The summaries that a thread reads before it waits for any.
const IN_FLIGHT: usize = 16;
const SCRATCH: Shared<Summary> = Shared::first(THREADS / WARP_SIZE);

kernel!(
    /// Merges `count` summaries in a fixed order. Launch one block.
    ///
    /// # Safety
    /// `parts` holds `count` items, and `whole` one that is not among them.
    #[launch(module = "common", threads = THREADS, shared_bytes = SCRATCH.end())]
    pub unsafe fn merge_summaries(parts: *const Summary, count: usize, whole: *mut Summary) {
        let mut summary = Summary::EMPTY;
        for first in (thread::thread_idx()..count).step_by(IN_FLIGHT * THREADS) {
            let mut some = [Summary::EMPTY; IN_FLIGHT];
            for (k, slot) in some.iter_mut().enumerate() {
                if first + k * THREADS < count {
                    // SAFETY: the part is below `count`.
                    *slot = unsafe { parts.add(first + k * THREADS).read() };
                }
            }
            summary = some.iter().fold(summary, |all, part| all.merge(*part));
        }
        // SAFETY: all threads get here, and nothing else uses the scratch.
        unsafe { summary.store_for_block(SCRATCH, whole) }
    }
);

/// The values that each block of [`unscale`] takes.
pub const UNSCALED_PER_BLOCK: usize = 8 * THREADS;

kernel!(
    /// Summarises scaled values, and then multiplies them by their unit.
    ///
    /// # Safety
    /// `values` holds `count` items, and `parts` has one for each block. There is a block for each
    /// [`UNSCALED_PER_BLOCK`] values.
    #[launch(module = "common", threads = THREADS, shared_bytes = SCRATCH.end())]
    pub unsafe fn unscale(values: *mut f64, count: usize, unit: f64, parts: *mut Summary) {
        let mut summary = Summary::EMPTY;
        // SAFETY: each value has one thread, and all threads reach the store.
        unsafe {
            for index in (thread::index_1d()..count).step_by(thread::thread_count()) {
                summary = summary.with(*values.add(index));
                *values.add(index) *= unit;
            }
            summary.store_for_block(SCRATCH, parts);
        }
    }
);
