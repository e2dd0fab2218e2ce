//! The GPU back end: a block for each tile and window of bins.

use std::ops::Range;

use ferrowarp_kernels::maps::geometry::Sample;
use ferrowarp_kernels::maps::variogram::{Bin, Binning, WINDOW, bin_pairs};
use ferrowarp_kernels::space::tree::Node;

use crate::Result;
use crate::device::{Buffer, Gpu};
use crate::maps::sites::Sites;

pub struct Solver {
    samples: Buffer<Sample>,
    nodes: Buffer<Node>,
    bins: Buffer<Bin>,
}

impl Solver {
    pub fn new(gpu: &mut Gpu, sites: &Sites) -> Result<Self> {
        gpu.load(&bin_pairs)?;
        let (samples, nodes) = (gpu.buffer_of(&sites.samples)?, gpu.buffer_of(&sites.nodes)?);
        Ok(Self { samples, nodes, bins: Buffer::default() })
    }

    pub fn reserve(&mut self, gpu: &mut Gpu, binning: &Binning, tiles: usize) -> Result<()> {
        gpu.reserve(&mut self.bins, tiles * bins_per_tile(binning))
    }

    /// The bins of each tile, and perhaps some empty ones after them.
    pub fn run(
        &mut self,
        gpu: &mut Gpu,
        binning: &Binning,
        tiles: Range<usize>,
    ) -> Result<Vec<Vec<Bin>>> {
        self.reserve(gpu, binning, tiles.len())?;
        let len = tiles.len() * bins_per_tile(binning);
        let (samples, nodes, count) =
            (self.samples.as_ptr(), self.nodes.as_ptr(), self.samples.len());
        let args = (*binning, samples, nodes, count, tiles.start, self.bins.as_mut_ptr());
        // SAFETY: the buffers hold the samples and their tree, and a window for each block.
        unsafe { gpu.launch(&bin_pairs, len / WINDOW, args)? };
        let bins = gpu.items(&self.bins, len)?;
        Ok(bins.chunks(bins_per_tile(binning)).map(Vec::from).collect())
    }
}

fn bins_per_tile(binning: &Binning) -> usize {
    (binning.lags as usize).next_multiple_of(WINDOW)
}
