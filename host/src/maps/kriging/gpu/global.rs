//! The system of all samples: solving it, and estimating from it.

use bytemuck::Zeroable;
use ferrowarp_kernels::maps::kriging::Rule;
use ferrowarp_kernels::maps::kriging::drift::Trend;
use ferrowarp_kernels::maps::kriging::matrix::TILE;
use ferrowarp_kernels::maps::kriging::sums::{self, Source, sum_correlations};
use ferrowarp_kernels::maps::kriging::system::{
    Solved, fill_system, invert_system, read_solution, solve_panel, strips, update_rest,
};
use ferrowarp_kernels::maps::kriging::variance::{
    TARGETS, finish_variances, finish_variances_sm90,
};

use super::Shared;
use crate::Result;
use crate::device::{Buffer, Gpu};
use crate::maps::kriging::PREPARED;
use crate::maps::kriging::model::Model;
use crate::maps::kriging::solution::Solution;
use crate::maps::piece::Piece;
use crate::progress::Meter;

/// The most memory for the correlations of a batch of targets.
const BATCH_BYTES: usize = 1 << 30;
/// A large system's progress is told after about this many updates of a tile.
const UPDATES_PER_REPORT: usize = 1 << 22;

/// The memory that the system of this many samples takes, with one block of targets.
pub fn system_bytes(samples: usize) -> u64 {
    let tiles = samples.div_ceil(TILE);
    ((strips(tiles) * TILE + TARGETS) * tiles * TILE * size_of::<f64>()) as u64
}

pub struct System {
    pub solution: Option<Solution>,
    tiles: usize,
    stack: Buffer<f64>,
    solved: Buffer<Solved>,
    inverse_diagonal: Buffer<f64>,
    sources: Buffer<Source>,
    /// A row for each target of a batch.
    correlations: Buffer<f64>,
}

impl System {
    pub fn new(gpu: &mut Gpu, model: &Model) -> Result<Self> {
        let (count, tiles) = (model.terms.len(), model.terms.len().div_ceil(TILE));
        let (mut stack, mut solved, mut inverse_diagonal, mut sources, correlations) =
            Default::default();
        gpu.reserve(&mut stack, strips(tiles) * tiles * TILE * TILE)?;
        gpu.reserve(&mut solved, count)?;
        gpu.reserve(&mut inverse_diagonal, count)?;
        gpu.reserve(&mut sources, tiles * TILE)?;
        if model.has_variances() && gpu.runs_sm90() {
            gpu.load(&finish_variances_sm90)?;
        }
        Ok(Self { solution: None, tiles, stack, solved, inverse_diagonal, sources, correlations })
    }

    pub fn width(&self) -> usize {
        self.tiles * TILE
    }

    /// Makes room for a batch, which is smaller on a card that is short of memory.
    pub fn reserve(&mut self, gpu: &mut Gpu, model: &Model, targets: usize) -> Result<()> {
        let block_len = TARGETS * self.width();
        let batch = |bytes: usize| {
            let (fit, wave) = (bytes / (block_len * size_of::<f64>()), gpu.multiprocessors());
            // A multiprocessor runs one block at a time, so a last wave that is not full is waste.
            targets.div_ceil(TARGETS).min(if fit > wave { fit - fit % wave } else { fit.max(1) })
                * block_len
        };
        if !model.has_variances() || batch(BATCH_BYTES) <= self.correlations.len() {
            return Ok(());
        }
        let len = batch(BATCH_BYTES.min(gpu.free_bytes()? / 2));
        gpu.reserve(&mut self.correlations, len)
    }

    pub fn solve(
        &mut self,
        gpu: &mut Gpu,
        shared: &Shared,
        model: &Model,
        meter: Meter,
    ) -> Result<()> {
        let (count, tiles, stack) = (model.terms.len(), self.tiles, self.stack.as_mut_ptr());
        let updates = |step: usize| strips(tiles) * (tiles - step - 1);
        let meter = meter.with_total((0..tiles).map(updates).sum::<usize>() + 1);
        let mut untold = 0;
        // SAFETY: `new` sized the buffers for these tiles, each launch has the blocks that its kernel
        // asks for, and launches on one queue run one after another.
        unsafe {
            let (samples, terms) = (shared.samples.as_ptr(), shared.terms.as_ptr());
            let args = (model.rule.covariance, samples, terms, count, stack, tiles);
            gpu.launch(&fill_system, strips(tiles) * tiles, args)?;
            for step in 0..tiles {
                gpu.launch(&solve_panel, strips(tiles), (stack, tiles, step))?;
                if updates(step) > 0 {
                    gpu.launch(&update_rest, updates(step), (stack, tiles, step))?;
                }
                untold += updates(step);
                if untold >= UPDATES_PER_REPORT {
                    // A copy waits for the launches before it.
                    gpu.item(&self.stack, 0)?;
                    meter.advance(std::mem::take(&mut untold))?;
                }
            }
            let args =
                (stack, tiles, count, self.solved.as_mut_ptr(), self.inverse_diagonal.as_mut_ptr());
            gpu.launch(&read_solution, self.width(), args)?;
        }
        let solution = Solution::new(model, gpu.items(&self.solved, count)?);
        let mut sources = solution.sources.clone();
        sources.resize(self.width(), Source::zeroed());
        gpu.upload(&sources, &mut self.sources)?;
        self.solution = Some(solution);
        meter.advance(untold + 1)
    }

    pub fn inverse_diagonal(&self, gpu: &mut Gpu) -> Result<Vec<f64>> {
        gpu.items(&self.inverse_diagonal, self.inverse_diagonal.len())
    }

    /// Writes `C⁻¹`, as a square of this system's width.
    pub fn invert(&self, gpu: &mut Gpu, inverse: &mut Buffer<f64>) -> Result<()> {
        gpu.reserve(inverse, self.width().pow(2))?;
        let args = (self.stack.as_ptr(), self.tiles, inverse.as_mut_ptr());
        // SAFETY: there is a block for each tile of the inverse.
        unsafe { gpu.launch(&invert_system, self.tiles * self.tiles, args) }
    }

    /// The trend, and the samples' weights on the card.
    pub fn weights(&self) -> (Trend, *const Source) {
        (self.solution.as_ref().expect(PREPARED).trend, self.sources.as_ptr())
    }

    /// Writes a piece's scaled values, for which there is room.
    pub fn run(
        &mut self,
        gpu: &mut Gpu,
        shared: &mut Shared,
        model: &Model,
        rule: &Rule,
        piece: &Piece,
    ) -> Result<()> {
        let ((trend, sources), width) = (self.weights(), self.width());
        let batch = if model.has_variances() { self.correlations.len() / width } else { piece.len };
        let on_tensor_cores = gpu.runs_sm90() && model.may_use_tensor_cores;
        let finish = if on_tensor_cores { &finish_variances_sm90 } else { &finish_variances };
        let ((predictions, variances), correlations) =
            (shared.outputs(), self.correlations.as_mut_ptr());
        for first in (0..piece.len).step_by(batch) {
            let len = batch.min(piece.len - first);
            let (blocks, rows) = (len.div_ceil(TARGETS), len.next_multiple_of(TARGETS));
            let args = (
                *rule,
                trend,
                shared.samples.as_ptr(),
                shared.nodes.as_ptr(),
                shared.samples.len(),
                sources,
                width,
                piece.targets,
                shared.points.as_ptr(),
                first,
                first + len,
                predictions,
                variances,
                correlations,
            );
            // SAFETY: the layers have room for the piece and `correlations` for a batch, which is whole
            // blocks. `L⁻¹` starts at the stack's second strip.
            unsafe {
                gpu.launch(&sum_correlations, rows / sums::THREADS, args)?;
                if model.has_variances() {
                    let (inverse, own) = (
                        self.stack.as_ptr().wrapping_add(TILE * width),
                        variances.wrapping_add(first),
                    );
                    let args = (
                        correlations.cast_const(),
                        inverse,
                        self.tiles,
                        rule.covariance.share,
                        len,
                        own,
                    );
                    gpu.launch(finish, blocks, args)?;
                }
            }
        }
        Ok(())
    }
}
