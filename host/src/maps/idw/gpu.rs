//! The GPU back end. The samples stay on the card, and its buffers serve one piece after another.

use ferrowarp_kernels::maps::geometry::Sample;
use ferrowarp_kernels::maps::idw::Rule;
use ferrowarp_kernels::maps::idw::grid::{self, Pair, idw_grid};
use ferrowarp_kernels::maps::idw::listed::{self, idw_listed};
use ferrowarp_kernels::maps::nearest::Neighbor;
use ferrowarp_kernels::maps::tree::Node;
use ferrowarp_kernels::summary::{Summary, merge_summaries};

use super::model::Model;
use crate::Result;
use crate::device::{Buffer, Gpu};
use crate::maps::piece::Piece;

/// With many neighbours, fewer threads are launched so that their heaps stay within this.
const HEAP_BYTES: usize = 256 << 20;
/// Enough blocks to keep any card evenly busy. Threads stride over the rest of the targets.
const MOST_LISTED_BLOCKS: usize = 8192;

pub struct Solver {
    pub gpu: Gpu,
    samples: Buffer<Sample>,
    pairs: Buffer<Pair>,
    nodes: Buffer<Node>,
    ranks: Buffer<u32>,
    points: Buffer<[f64; 2]>,
    heaps: Buffer<Neighbor>,
    values: Buffer<f64>,
    block_summaries: Buffer<Summary>,
    summary: Buffer<Summary>,
}

impl Solver {
    pub fn new(mut gpu: Gpu, model: &Model) -> Result<Self> {
        gpu.load(&idw_grid)?;
        gpu.load(&merge_summaries)?;
        Ok(Self {
            samples: gpu.buffer_of(&model.sites.samples)?,
            pairs: gpu.buffer_of(&model.pairs)?,
            nodes: gpu.buffer_of(&model.sites.nodes)?,
            ranks: gpu.buffer_of(&model.sites.ranks)?,
            points: Buffer::default(),
            heaps: Buffer::default(),
            values: Buffer::default(),
            block_summaries: Buffer::default(),
            summary: gpu.buffer_of(&[Summary::EMPTY])?,
            gpu,
        })
    }

    /// Makes room for a piece.
    pub fn reserve(&mut self, model: &Model, rule: &Rule, piece: &Piece) -> Result<()> {
        let blocks = blocks(model, rule, piece);
        self.gpu.reserve(&mut self.points, piece.points.len())?;
        self.gpu.reserve(&mut self.heaps, blocks * listed::THREADS * model.neighbors)?;
        self.gpu.reserve(&mut self.values, piece.len)?;
        self.gpu.reserve(&mut self.block_summaries, blocks)
    }

    /// Returns the summary of the piece's scaled values. The values stay on the card.
    pub fn run(&mut self, model: &Model, rule: &Rule, piece: &Piece) -> Result<Summary> {
        self.reserve(model, rule, piece)?;
        self.gpu.upload(piece.points, &mut self.points)?;
        let blocks = blocks(model, rule, piece);
        let (samples, nodes, count) =
            (self.samples.as_ptr(), self.nodes.as_ptr(), self.samples.len());
        let (out, parts) = (self.values.as_mut_ptr(), self.block_summaries.as_mut_ptr());
        // SAFETY: the buffers hold this model and this piece's points, `reserve` sized the others for
        // these blocks, and launches on one queue run one after another.
        unsafe {
            if let Some(band) = model.tiled_band(rule, piece) {
                let args = (*rule, self.pairs.as_ptr(), samples, nodes, count, band, out, parts);
                self.gpu.launch(&idw_grid, blocks, args)?;
            } else {
                let args = (
                    *rule,
                    samples,
                    nodes,
                    self.ranks.as_ptr(),
                    count,
                    piece.targets,
                    piece.len,
                    self.points.as_ptr(),
                    model.neighbors,
                    self.heaps.as_mut_ptr(),
                    out,
                    parts,
                );
                self.gpu.launch(&idw_listed, blocks, args)?;
            }
            let args = (parts.cast_const(), blocks, self.summary.as_mut_ptr());
            self.gpu.launch(&merge_summaries, 1, args)?;
        }
        let mut summary = [Summary::EMPTY];
        self.gpu.download(&self.summary, 0, &mut summary)?;
        Ok(summary[0])
    }

    /// Copies the latest piece's values, from number `first` on.
    pub fn fetch(&mut self, first: usize, values: &mut [f64]) -> Result<()> {
        self.gpu.download(&self.values, first, values)
    }
}

/// It does not depend on the card, so neither does the order in which a summary is added up.
fn blocks(model: &Model, rule: &Rule, piece: &Piece) -> usize {
    if let Some(band) = model.tiled_band(rule, piece) {
        return grid::blocks(&band);
    }
    let heap_bytes_per_block = listed::THREADS * model.neighbors.max(1) * size_of::<Neighbor>();
    let most = (HEAP_BYTES / heap_bytes_per_block).clamp(1, MOST_LISTED_BLOCKS);
    piece.len.div_ceil(listed::THREADS).min(most)
}
