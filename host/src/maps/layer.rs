//! One value for each target of a piece, on the card.

use ferrowarp_kernels::summary::{Summary, UNSCALED_PER_BLOCK, merge_summaries, unscale};

use crate::Result;
use crate::device::{Buffer, Gpu};

pub struct Layer {
    pub values: Buffer<f64>,
    /// A summary from each block of a launch.
    pub parts: Buffer<Summary>,
    whole: Buffer<Summary>,
}

impl Layer {
    pub fn new(gpu: &mut Gpu) -> Result<Self> {
        gpu.load(&merge_summaries)?;
        Ok(Self { values: Buffer::default(), parts: Buffer::default(), whole: gpu.buffer(1)? })
    }

    /// Makes room for `len` values, and for the summaries of that many blocks.
    pub fn reserve(&mut self, gpu: &mut Gpu, len: usize, blocks: usize) -> Result<()> {
        gpu.reserve(&mut self.values, len)?;
        gpu.reserve(&mut self.parts, blocks.max(len.div_ceil(UNSCALED_PER_BLOCK)))
    }

    /// The summary of the parts that this many blocks wrote.
    pub fn merge_parts(&mut self, gpu: &mut Gpu, blocks: usize) -> Result<Summary> {
        assert!(blocks <= self.parts.len());
        // SAFETY: there are that many parts, and `whole` is a buffer of its own.
        unsafe {
            gpu.launch(&merge_summaries, 1, (self.parts.as_ptr(), blocks, self.whole.as_mut_ptr()))?
        };
        gpu.item(&self.whole, 0)
    }

    /// Multiplies the first `len` values by their unit, and returns their summary from before.
    pub fn unscale(&mut self, gpu: &mut Gpu, len: usize, unit: f64) -> Result<Summary> {
        assert!(len <= self.values.len());
        let blocks = len.div_ceil(UNSCALED_PER_BLOCK);
        // SAFETY: `reserve` made room for the parts of that many values.
        unsafe {
            gpu.launch(
                &unscale,
                blocks,
                (self.values.as_mut_ptr(), len, unit, self.parts.as_mut_ptr()),
            )?
        };
        self.merge_parts(gpu, blocks)
    }
}
