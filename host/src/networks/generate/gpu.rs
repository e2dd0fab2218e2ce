//! Generating on a card: count, sum and fill, first for the walks' steps and then for the arcs.

use ferrowarp_kernels::networks::THREADS;
use ferrowarp_kernels::networks::generate::{
    Column, Plan, count_arcs, count_steps, place_steps, write_arcs,
};

use crate::Result;
use crate::device::{Buffer, Counts, Gpu};
use crate::networks::weight::Weight;

/// The arcs, and the room in which they were made.
#[derive(Default)]
pub struct DeviceArcs {
    pub count: usize,
    pub starts: Buffer<u32>,
    pub heads: Buffer<u32>,
    step_starts: Counts,
    steps: Buffer<u32>,
    tile_starts: Counts,
}

impl DeviceArcs {
    pub fn generate(&mut self, gpu: &mut Gpu, &plan: &Plan) -> Result<()> {
        let Self { count, starts, heads, step_starts, steps, tile_starts } = self;
        let (nodes, tiles) = (plan.nodes as usize, plan.tiles());
        let step_blocks = gpu.striding_blocks(&count_steps, plan.walks as usize * nodes);
        let tile_blocks = tiles.div_ceil(THREADS);
        step_starts.clear(gpu, tiles + 1)?;
        tile_starts.clear(gpu, tiles + 1)?;
        gpu.reserve(starts, nodes + 1)?;
        let (by_step, by_tile) = (step_starts.items.as_mut_ptr(), tile_starts.items.as_mut_ptr());
        // SAFETY: the kernels run in their order, and each array has the room that was counted for it.
        unsafe {
            gpu.launch(&count_steps, step_blocks, (plan, by_step))?;
            let step_count = step_starts.accumulate(gpu)?;
            gpu.reserve(steps, step_count.max(1))?;
            let steps = steps.as_mut_ptr();
            gpu.launch(&place_steps, step_blocks, (plan, by_step, steps))?;
            gpu.launch(&count_arcs, tile_blocks, (plan, by_step, steps, by_tile))?;
            *count = tile_starts.accumulate(gpu)?;
            gpu.reserve(heads, *count)?;
            gpu.launch(
                &write_arcs,
                tile_blocks,
                (plan, by_step, steps, by_tile, starts.as_mut_ptr(), heads.as_mut_ptr()),
            )
        }
    }
}

pub fn draw<L: Weight>(
    gpu: &mut Gpu,
    column: Column,
    arcs: usize,
    values: &mut Buffer<L>,
) -> Result<()> {
    gpu.reserve(values, arcs)?;
    let (kernel, values) = (L::kernels().draw_column, values.as_mut_ptr());
    // SAFETY: the buffer has an item for each arc.
    unsafe { gpu.launch(kernel, gpu.striding_blocks(kernel, arcs), (column, values, arcs)) }
}
