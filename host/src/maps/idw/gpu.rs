//! The GPU back end. The samples stay on the card, and its buffers serve one piece after another.

use ferrowarp_kernels::maps::geometry::Sample;
use ferrowarp_kernels::maps::idw::Rule;
use ferrowarp_kernels::maps::idw::few::{self, FEW, idw_few};
use ferrowarp_kernels::maps::idw::grid::{self, Pair, idw_grid};
use ferrowarp_kernels::maps::idw::listed::{self, idw_listed};
use ferrowarp_kernels::maps::idw::nested::{idw_heavy_level, idw_light_level};
use ferrowarp_kernels::maps::idw::rounds::Round;
use ferrowarp_kernels::maps::nearest::Neighbor;
use ferrowarp_kernels::maps::targets::Band;
use ferrowarp_kernels::space::tree::Node;
use ferrowarp_kernels::summary::Summary;

use super::model::Model;
use crate::Result;
use crate::device::{Buffer, Gpu};
use crate::maps::layer::Layer;
use crate::maps::piece::Piece;
use crate::maps::pyramid::Pyramid;
use crate::maps::pyramid::gpu::Levels;

/// With many neighbours, fewer threads are launched so that their heaps stay within this.
const HEAP_BYTES: usize = 256 << 20;
/// Enough blocks to keep any card evenly busy. Threads stride over the rest of the targets.
const MOST_LISTED_BLOCKS: usize = 8192;

pub struct Solver {
    samples: Buffer<Sample>,
    pairs: Buffer<Pair>,
    nodes: Buffer<Node>,
    ranks: Buffer<u32>,
    rounds: Buffer<Round>,
    points: Buffer<[f64; 2]>,
    heaps: Buffer<Neighbor>,
    levels: Levels<2>,
    layer: Layer,
}

impl AsRef<[Layer]> for Solver {
    fn as_ref(&self) -> &[Layer] {
        std::slice::from_ref(&self.layer)
    }
}

impl Solver {
    pub fn new(gpu: &mut Gpu, model: &Model) -> Result<Self> {
        gpu.load(&idw_grid)?;
        let (samples, ranks, nodes) = model.arrays();
        Ok(Self {
            samples: gpu.buffer_of(samples)?,
            pairs: gpu.buffer_of(&model.pairs)?,
            nodes: gpu.buffer_of(nodes)?,
            ranks: gpu.buffer_of(ranks)?,
            rounds: gpu.buffer_of(&model.rounds)?,
            points: Buffer::default(),
            heaps: Buffer::default(),
            levels: Levels::default(),
            layer: Layer::new(gpu)?,
        })
    }

    /// Makes room for a job's longest piece.
    pub fn start(
        &mut self,
        gpu: &mut Gpu,
        model: &Model,
        rule: &Rule,
        pyramid: Option<&Pyramid>,
        piece: &Piece,
    ) -> Result<()> {
        let Some((pyramid, band)) = pyramid.zip(piece.band()) else {
            return self.reserve(gpu, model, rule, piece);
        };
        self.levels.start(gpu, pyramid, band)?;
        self.layer.reserve(gpu, piece.len, 0)
    }

    fn reserve(&mut self, gpu: &mut Gpu, model: &Model, rule: &Rule, piece: &Piece) -> Result<()> {
        let blocks = blocks(model, rule, piece);
        gpu.reserve(&mut self.points, piece.points.len())?;
        gpu.reserve(&mut self.heaps, blocks * listed::THREADS * model.neighbors)?;
        self.layer.reserve(gpu, piece.len, blocks)
    }

    /// Returns the summary of the piece's scaled values. The values stay on the card.
    pub fn run(
        &mut self,
        gpu: &mut Gpu,
        model: &Model,
        rule: &Rule,
        piece: &Piece,
    ) -> Result<Summary> {
        self.reserve(gpu, model, rule, piece)?;
        gpu.upload(piece.points, &mut self.points)?;
        let blocks = blocks(model, rule, piece);
        let (samples, nodes) = (self.samples.as_ptr(), self.nodes.as_ptr());
        let (out, parts) = (self.layer.values.as_mut_ptr(), self.layer.parts.as_mut_ptr());
        // SAFETY: the buffers hold this model and this piece's points, `reserve` sized the others for
        // these blocks, and launches on one queue run one after another.
        unsafe {
            if let Some(band) = model.tiled_band(rule, piece) {
                let (pairs, count) = (self.pairs.as_ptr(), self.samples.len());
                gpu.launch(
                    if has_few_samples(model, rule) { &idw_few } else { &idw_grid },
                    blocks,
                    (*rule, pairs, samples, nodes, count, band, out, parts),
                )?;
            } else {
                let args = (
                    *rule,
                    samples,
                    nodes,
                    self.ranks.as_ptr(),
                    self.rounds.as_ptr(),
                    self.rounds.len(),
                    piece.targets,
                    piece.len,
                    self.points.as_ptr(),
                    model.neighbors,
                    self.heaps.as_mut_ptr(),
                    out,
                    parts,
                );
                gpu.launch(&idw_listed, blocks, args)?;
            }
        }
        self.layer.merge_parts(gpu, blocks)
    }

    /// The same for a band of the pyramid that the job was started with.
    pub fn run_nested(
        &mut self,
        gpu: &mut Gpu,
        rule: &Rule,
        pyramid: &Pyramid,
        band: Band,
    ) -> Result<Summary> {
        let (samples, nodes) = (self.samples.as_ptr(), self.nodes.as_ptr());
        let (count, values) = (self.samples.len(), self.layer.values.as_mut_ptr());
        let args =
            |(pass, basis, parents, out)| (*rule, samples, nodes, count, pass, basis, parents, out);
        let kernel = if rule.law.is_light() { &idw_light_level } else { &idw_heavy_level };
        // SAFETY: a pyramid has one round, whose samples these are, and `start` made room for the band.
        unsafe { self.levels.fill(gpu, pyramid, band, values, kernel, args)? };
        self.layer.unscale(gpu, band.width as usize * band.rows as usize, rule.value_unit)
    }
}

fn has_few_samples(model: &Model, rule: &Rule) -> bool {
    2 * model.pairs.len() <= FEW && !rule.single
}

/// It does not depend on the card, so neither does the order in which a summary is added up.
fn blocks(model: &Model, rule: &Rule, piece: &Piece) -> usize {
    if let Some(band) = model.tiled_band(rule, piece) {
        return if has_few_samples(model, rule) { few::blocks(&band) } else { grid::blocks(&band) };
    }
    let heap_bytes_per_block = listed::THREADS * model.neighbors.max(1) * size_of::<Neighbor>();
    let most = (HEAP_BYTES / heap_bytes_per_block).clamp(1, MOST_LISTED_BLOCKS);
    piece.len.div_ceil(listed::THREADS).min(most)
}
