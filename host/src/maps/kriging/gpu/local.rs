//! Neighbourhoods, a batch at a time: a search, and then the systems. A grid goes by tiles first.

use ferrowarp_kernels::maps::kriging::Rule;
use ferrowarp_kernels::maps::kriging::local::search::{Found, THREADS, find_neighbors};
use ferrowarp_kernels::maps::kriging::local::solve::{FEW, solve_few, solve_many, workspace_len};
use ferrowarp_kernels::maps::nearest::Neighbor;

use super::Shared;
use super::tiles::TiledCells;
use crate::Result;
use crate::device::{Buffer, Gpu};
use crate::maps::kriging::model::{Model, check_size};
use crate::maps::layer::Layer;
use crate::maps::piece::Piece;

/// A batch is as many targets as have their neighbours within this.
const HEAP_BYTES: usize = 256 << 20;
/// Large systems get fewer warps, so that their workspaces stay within this.
const WORKSPACE_BYTES: usize = 1 << 30;
/// The most blocks that a multiprocessor holds.
const RESIDENT_BLOCKS: usize = 32;

/// How many times slower than at its peak a large card solves systems of this size.
pub fn crowding(size: usize) -> f64 {
    const WARPS_AT_PEAK: f64 = 2000.0;
    (WARPS_AT_PEAK / workspaces_that_fit(size.max(1)).max(1) as f64).max(1.0)
}

fn workspaces_that_fit(size: usize) -> usize {
    WORKSPACE_BYTES / (workspace_len(size) * size_of::<f64>())
}

pub struct Neighborhoods {
    /// The most neighbours that a target may have.
    most: usize,
    /// How many there is room for. Within a radius it starts small, and grows when a target fills it.
    capacity: usize,
    ranks: Buffer<u32>,
    heaps: Buffer<Neighbor>,
    found: Buffer<Found>,
    /// Only its summaries are used: those of the numbers of neighbours.
    sizes: Layer,
    workspaces: Buffer<f64>,
    tiles: TiledCells,
}

/// Some targets of a piece.
#[derive(Clone, Copy)]
struct Run {
    /// Their numbers, or null if those are their places.
    listed: *const u32,
    first: usize,
    len: usize,
}

impl Neighborhoods {
    pub fn new(gpu: &mut Gpu, model: &Model, most: usize) -> Result<Self> {
        let capacity = if model.rule.reach.is_finite() { most.min(2 * FEW) } else { most };
        let (heaps, found, workspaces) = Default::default();
        let (ranks, sizes) = (gpu.buffer_of(&model.sites.ranks)?, Layer::new(gpu)?);
        Ok(Self {
            most,
            capacity,
            ranks,
            heaps,
            found,
            sizes,
            workspaces,
            tiles: TiledCells::new(model, most),
        })
    }

    /// The blocks that search for the next batch, when this many targets are left.
    fn blocks(&self, targets: usize) -> usize {
        let fit = HEAP_BYTES / (THREADS * self.capacity.max(FEW) * size_of::<Neighbor>());
        targets.div_ceil(THREADS).min(fit)
    }

    /// Makes room for a piece, however many of its cells are left over.
    pub fn start(&mut self, gpu: &mut Gpu, piece: &Piece) -> Result<()> {
        self.tiles.reserve(gpu, piece)?;
        self.reserve(gpu, piece.len)
    }

    fn reserve(&mut self, gpu: &mut Gpu, targets: usize) -> Result<()> {
        let blocks = self.blocks(targets);
        gpu.reserve(&mut self.heaps, blocks * THREADS * self.capacity)?;
        gpu.reserve(&mut self.found, blocks * THREADS)?;
        self.sizes.reserve(gpu, 0, blocks)?;
        self.reserve_workspaces(gpu, targets, self.capacity).map(drop)
    }

    /// Returns how many warps should solve systems of up to this size.
    fn reserve_workspaces(&mut self, gpu: &mut Gpu, targets: usize, size: usize) -> Result<usize> {
        if size <= FEW {
            return Ok(targets);
        }
        let warps =
            targets.min(workspaces_that_fit(size)).min(gpu.multiprocessors() * RESIDENT_BLOCKS);
        gpu.reserve(&mut self.workspaces, warps * workspace_len(size)).map(|()| warps)
    }

    /// Writes a piece's scaled values, for which there is room.
    pub fn run(
        &mut self,
        gpu: &mut Gpu,
        shared: &mut Shared,
        rule: &Rule,
        piece: &Piece,
    ) -> Result<()> {
        let left_over = self.tiles.run(gpu, shared, rule, piece)?;
        let (listed, end) = left_over.unwrap_or((std::ptr::null(), piece.len));
        let mut first = 0;
        while first < end {
            self.reserve(gpu, end - first)?;
            let len = (self.blocks(end - first) * THREADS).min(end - first);
            let largest = self.search(gpu, shared, rule, piece, Run { listed, first, len })?;
            check_size(largest)?;
            if largest == self.capacity && self.capacity < self.most {
                self.capacity = self.most.min(2 * self.capacity);
            } else {
                self.solve(gpu, shared, rule, len, largest)?;
                first += len;
            }
        }
        Ok(())
    }

    /// Returns the most neighbours that any of the targets has.
    fn search(
        &mut self,
        gpu: &mut Gpu,
        shared: &Shared,
        rule: &Rule,
        piece: &Piece,
        Run { listed, first, len }: Run,
    ) -> Result<usize> {
        let args = (
            *rule,
            shared.samples.as_ptr(),
            shared.nodes.as_ptr(),
            self.ranks.as_ptr(),
            shared.terms.as_ptr(),
            shared.samples.len(),
            piece.targets,
            shared.points.as_ptr(),
            listed,
            first,
            first + len,
            self.capacity,
            self.heaps.as_mut_ptr(),
            self.found.as_mut_ptr(),
            self.sizes.parts.as_mut_ptr(),
        );
        // SAFETY: the buffers hold this model and this piece's points, and `reserve` sized the others.
        unsafe { gpu.launch(&find_neighbors, len.div_ceil(THREADS), args)? };
        Ok(self.sizes.merge_parts(gpu, len.div_ceil(THREADS))?.max as usize)
    }

    fn solve(
        &mut self,
        gpu: &mut Gpu,
        shared: &mut Shared,
        rule: &Rule,
        len: usize,
        largest: usize,
    ) -> Result<()> {
        let (warps, (predictions, variances)) =
            (self.reserve_workspaces(gpu, len, largest)?, shared.outputs());
        let args = (
            *rule,
            shared.samples.as_ptr(),
            shared.terms.as_ptr(),
            self.found.as_ptr(),
            len,
            self.heaps.as_ptr(),
            len.next_multiple_of(THREADS),
            self.workspaces.as_mut_ptr(),
            workspace_len(largest),
            predictions,
            variances,
        );
        // SAFETY: the search has just filled `found` and `heaps`, and the layers have room for the piece.
        unsafe { gpu.launch(if largest <= FEW { &solve_few } else { &solve_many }, warps, args) }
    }
}
