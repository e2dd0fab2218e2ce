//! Counts on the card, and their running sums.

use ferrowarp_kernels::scan::{MOST_BLOCKS, clear_counts, scan_counts, sum_counts};

use super::{Buffer, Gpu};
use crate::Result;

/// The sizes of some lists, which become their places in one array.
#[derive(Default)]
pub struct Counts {
    pub items: Buffer<u32>,
    len: usize,
    block_sums: Buffer<u32>,
}

impl Counts {
    /// Makes this `len` zeros, which is one or more.
    pub fn clear(&mut self, gpu: &mut Gpu, len: usize) -> Result<()> {
        gpu.reserve(&mut self.items, len)?;
        gpu.reserve(&mut self.block_sums, MOST_BLOCKS)?;
        self.len = len;
        let blocks = gpu.striding_blocks(&clear_counts, len);
        // SAFETY: the buffer holds `len` items.
        unsafe { gpu.launch(&clear_counts, blocks, (self.items.as_mut_ptr(), len)) }
    }

    /// Adds to each count all those before it, and returns the total, which has to fit.
    pub fn accumulate(&mut self, gpu: &mut Gpu) -> Result<usize> {
        let (items, sums, len) = (self.items.as_mut_ptr(), self.block_sums.as_mut_ptr(), self.len);
        let blocks = gpu.striding_blocks(&scan_counts, len).min(MOST_BLOCKS);
        // SAFETY: `clear` sized both buffers, and both halves have the same blocks.
        unsafe {
            gpu.launch(&sum_counts, blocks, (items, len, sums))?;
            gpu.launch(&scan_counts, blocks, (items, len, sums))?;
        }
        Ok(gpu.item(&self.items, len - 1)? as usize)
    }
}
