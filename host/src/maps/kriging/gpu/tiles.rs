//! The neighbourhoods of a grid's cells, a tile at a time.

use ferrowarp_kernels::maps::kriging::Rule;
use ferrowarp_kernels::maps::kriging::local::tiles::candidates::{
    Candidates, THREADS, find_candidates,
};
use ferrowarp_kernels::maps::kriging::local::tiles::choice::{TILES_A_BLOCK, choose_neighbors};
use ferrowarp_kernels::maps::kriging::local::tiles::{
    MOST_NEIGHBORS, Tiles, solve_sloping_tiles, solve_tiles,
};

use super::Shared;
use crate::Result;
use crate::device::{Buffer, Gpu};
use crate::maps::kriging::model::Model;
use crate::maps::piece::Piece;

/// The tiles of one launch, whose candidates take about 100 MiB.
const BATCH: usize = if cfg!(test) { 7 } else { 1 << 18 };
/// With few, a block that is slow keeps the card waiting. With many, each clears its memory for little.
const TILES_IN_TURN: usize = 16;

pub struct TiledCells {
    /// The most that a cell may have, unless that is usually too many for a tile.
    neighbors: Option<usize>,
    candidates: Buffer<Candidates>,
    /// The count of the cells that are left over, and their numbers.
    left_over: Buffer<u32>,
}

impl TiledCells {
    pub fn new(model: &Model, neighbors: usize) -> Self {
        let neighbors = (model.samples_per_target < MOST_NEIGHBORS as f64).then_some(neighbors);
        Self { neighbors, candidates: Buffer::default(), left_over: Buffer::default() }
    }

    /// Makes room for a piece, and returns its tiles if it is to have any.
    pub fn reserve(&mut self, gpu: &mut Gpu, piece: &Piece) -> Result<Option<Tiles>> {
        let Some(tiles) = self.neighbors.and(piece.band()).map(Tiles) else { return Ok(None) };
        gpu.reserve(&mut self.candidates, tiles.count().min(BATCH))?;
        gpu.reserve(&mut self.left_over, 1 + piece.len).map(|()| Some(tiles))
    }

    /// Writes what it can of a piece's scaled values, for which there is room. It returns the numbers of
    /// the other cells and their count, unless it has written none.
    pub fn run(
        &mut self,
        gpu: &mut Gpu,
        shared: &mut Shared,
        rule: &Rule,
        piece: &Piece,
    ) -> Result<Option<(*const u32, usize)>> {
        let Some((tiles, neighbors)) = self.reserve(gpu, piece)?.zip(self.neighbors) else {
            return Ok(None);
        };
        gpu.upload(&[0], &mut self.left_over)?;
        let (predictions, variances) = shared.outputs();
        let (samples, nodes, terms) =
            (shared.samples.as_ptr(), shared.nodes.as_ptr(), shared.terms.as_ptr());
        let (found, left_over) = (self.candidates.as_mut_ptr(), self.left_over.as_mut_ptr());
        let solve = if rule.drift.is_linear { &solve_sloping_tiles } else { &solve_tiles };
        let resident = gpu.resident_blocks(solve)?;
        for first in (0..tiles.count()).step_by(BATCH) {
            let count = BATCH.min(tiles.count() - first);
            // SAFETY: the buffers hold this model, there is room for a batch, and the kernels run in order.
            unsafe {
                let args = (
                    *rule,
                    samples,
                    nodes,
                    shared.samples.len(),
                    tiles,
                    first,
                    count,
                    neighbors,
                    found,
                );
                gpu.launch(&find_candidates, count.div_ceil(THREADS), args)?;
                let args =
                    (*rule, samples, tiles, first, count, neighbors as u32, found, left_over);
                gpu.launch(&choose_neighbors, count.div_ceil(TILES_A_BLOCK), args)?;
                let args = (
                    *rule,
                    samples,
                    terms,
                    tiles,
                    first,
                    count,
                    found.cast_const(),
                    predictions,
                    variances,
                );
                gpu.launch(solve, (count / TILES_IN_TURN).max(resident.min(count)), args)?;
            }
        }
        Ok(Some((left_over.wrapping_add(1).cast_const(), gpu.item(&self.left_over, 0)? as usize)))
    }
}
