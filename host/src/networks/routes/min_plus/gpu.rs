//! The steps on a card, each of which is a launch.

use std::marker::PhantomData;

use ferrowarp_kernels::networks::min_plus::{Step, TILE};

use super::{Plan, Tiles};
use crate::Result;
use crate::device::{Buffer, Gpu};
use crate::networks::routes::card::{Answers, DeviceRoads};
use crate::networks::routes::kernels::Routed;
use crate::progress::Meter;

/// The host waits for the card after about this many products, so that it can report and cancel.
const PRODUCTS_AT_ONCE: usize = 1 << 18;

#[derive(Default)]
pub struct Room {
    /// Words, like the weights. The second is for a square.
    matrices: [Buffer<u32>; 2],
    is_lower: Buffer<u32>,
    sources: Buffer<u32>,
}

impl Room {
    pub fn reserve<C: Routed>(
        &mut self,
        gpu: &mut Gpu,
        _: &[C],
        plan: Plan,
        rows: usize,
    ) -> Result<()> {
        for (matrix, items) in self.matrices.iter_mut().zip(plan.items()) {
            gpu.reserve(matrix, items * (size_of::<C>() / 4))?;
        }
        gpu.upload(&[0], &mut self.is_lower)?;
        gpu.reserve(&mut self.sources, rows)?;
        gpu.load(C::kernels().multiply_tiles)
    }

    /// Works out the costs of all pairs.
    pub fn close<C: Routed>(
        &mut self,
        gpu: &mut Gpu,
        roads: &DeviceRoads,
        weights: &[C],
        plan: Plan,
        meter: &Meter,
    ) -> Result<()> {
        let (kernels, tiles, matrix) =
            (C::kernels(), plan.tiles, self.matrices[0].as_mut_ptr().cast());
        let (tails, heads, arcs) = (roads.tails.as_ptr(), roads.heads.as_ptr(), weights.len());
        let args = (arcs, tails, heads, roads.weights.as_ptr().cast(), tiles, matrix);
        // SAFETY: the matrix was reserved for these roads.
        unsafe {
            gpu.launch(kernels.clear_matrix, tiles * tiles, (tiles as u32, matrix))?;
            gpu.launch(kernels.place_arcs, gpu.striding_blocks(kernels.place_arcs, arcs), args)?;
        }
        plan.close(&mut Matrix { gpu, room: self, tiles, queued: 0, cost: PhantomData::<C> }, meter)
    }

    /// Leaves a row for each source among the answers.
    pub fn gather<C: Routed>(
        &mut self,
        gpu: &mut Gpu,
        answers: &mut Answers,
        _: &[C],
        plan: Plan,
        [sources, targets]: [&[u32]; 2],
    ) -> Result<()> {
        gpu.upload(sources, &mut self.sources)?;
        gpu.upload(targets, &mut answers.targets)?;
        let (matrix, costs) = (self.matrices[0].as_ptr().cast(), answers.costs.as_mut_ptr());
        let args = (
            plan.tiles,
            matrix,
            self.sources.as_ptr(),
            answers.targets.as_ptr(),
            targets.len(),
            costs,
        );
        // SAFETY: the router has checked the nodes, and reserved room for the costs.
        unsafe { gpu.launch(C::kernels().gather_costs, sources.len(), args) }
    }
}

struct Matrix<'a, C> {
    gpu: &'a mut Gpu,
    room: &'a mut Room,
    tiles: usize,
    /// The products since the last wait.
    queued: usize,
    cost: PhantomData<C>,
}

impl<C: Routed> Matrix<'_, C> {
    fn launch(&mut self, step: Step, to: usize) -> Result<()> {
        let Room { matrices, is_lower, .. } = self.room;
        let (from, to) = (matrices[0].as_ptr().cast(), matrices[to].as_mut_ptr().cast());
        let args = (step, self.tiles as u32, from, to, is_lower.as_mut_ptr());
        match step.count(self.tiles) {
            0 => Ok(()),
            // SAFETY: both matrices were reserved, and there is a block for each product.
            blocks => unsafe { self.gpu.launch(C::kernels().multiply_tiles, blocks, args) },
        }
    }
}

impl<C: Routed> Tiles for Matrix<'_, C> {
    fn close_pivot(&mut self, pivot: u32) -> Result<()> {
        let matrix = self.room.matrices[0].as_mut_ptr().cast::<C>();
        let tile = matrix.wrapping_add(pivot as usize * (self.tiles + 1) * TILE);
        // SAFETY: it is a tile of the matrix.
        unsafe { self.gpu.launch(C::kernels().close_tile, 1, (tile,)) }
    }

    fn take(&mut self, step: Step, meter: &Meter) -> Result<()> {
        self.launch(step, 0)?;
        self.queued += step.count(self.tiles);
        if self.queued >= PRODUCTS_AT_ONCE {
            self.queued = 0;
            self.gpu.item(&self.room.is_lower, 0)?;
        }
        meter.advance(step.count(self.tiles))
    }

    fn square(&mut self, meter: &Meter) -> Result<bool> {
        self.gpu.upload(&[0], &mut self.room.is_lower)?;
        self.launch(Step::Square, 1)?;
        self.room.matrices.swap(0, 1);
        let is_lower = self.gpu.item(&self.room.is_lower, 0)? != 0;
        meter.advance(self.tiles.pow(3)).map(|()| is_lower)
    }
}
