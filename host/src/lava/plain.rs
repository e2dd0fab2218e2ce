//! The plain kernels, which keep everything in global memory. Only measurements use them.

use ferrowarp_kernels::lava::cell::{self, Record};
use ferrowarp_kernels::lava::plain::{
    Frame, PLANES, THREADS, plain_gather, plain_outflows, plain_vents,
};

use super::run::Run;
use super::{Eruption, Terrain};
use crate::device::{Buffer, Gpu, Work};
use crate::error::require;
use crate::{Device, Error, Result};

/// One eruption, ready to run on a GPU with a thread for each cell.
pub struct PlainLava {
    gpu: Gpu,
    run: Run,
    frame: Frame,
    /// The first three planes, as they start.
    start: Vec<f64>,
    cell_area: f64,
    planes: Buffer<f64>,
    records: Buffer<Record>,
    rims: Buffer<u8>,
    vents: Buffer<u32>,
}

impl PlainLava {
    /// The eruption has a count of steps, and one schedule.
    pub fn new(device: &Device, terrain: &Terrain, eruption: &Eruption) -> Result<Self> {
        let mut gpu =
            (device.gpu_for(Work::NONE)?).ok_or(Error::gpu("the plain kernels need a GPU"))?;
        let run = Run::new(eruption, terrain)?;
        require!(
            run.feeds() == 1 && eruption.steps.is_some() && !run.is_fv2() && run.first_step == 0,
            "the plain kernels need the basic model from its start, steps, and one schedule"
        );

        // A border with no data keeps every read on the grid.
        let (width, height) = (terrain.grid().width() + 2, terrain.grid().height() + 2);
        let (cells, rule) = (width * height, run.rule());
        let (mut start, mut rims) = (vec![0.0; PLANES * cells], vec![1; cells]);
        start[..cells].fill(cell::NO_GROUND);
        for (row, heights) in (1..).zip(terrain.raster().values().chunks(width - 2)) {
            start[row * width + 1..]
                .iter_mut()
                .zip(heights)
                .for_each(|(to, &from)| *to = cell::ground_of(from));
        }
        for at in width..cells - width {
            let around = [at - width, at - 1, at + 1, at + width].map(|it| start[it]);
            let (cell, _) = rule.start(start[at], cell::is_rim(around), eruption.threshold);
            (start[cells + at], start[2 * cells + at]) = (cell.thickness, cell.warmth);
            rims[at] = cell::is_rim(around).into();
        }
        let vents = eruption.vent_cells(terrain)?.into_iter();
        let vents: Vec<_> =
            vents.map(|([column, row], _)| ((row + 1) * width + column + 1) as u32).collect();
        Ok(Self {
            frame: Frame { width, cells, threshold: eruption.threshold, step: 0 },
            cell_area: terrain.cell_area(),
            planes: gpu.buffer_of(&start)?,
            records: gpu.buffer(cells)?,
            rims: gpu.buffer_of(&rims)?,
            vents: gpu.buffer_of(&vents)?,
            start: start[..3 * cells].to_vec(),
            gpu,
            run,
        })
    }

    /// Runs it from the start, and returns the molten and solid volume at the end.
    pub fn volume(&mut self) -> Result<f64> {
        let Self { gpu, run, frame, planes, records, rims, vents, .. } = self;
        gpu.upload(&self.start, planes)?;
        gpu.upload(&vec![Record::BLANK; frame.cells], records)?;
        let (rule, cells, blocks) =
            (run.rule(), planes.as_mut_ptr(), frame.cells.div_ceil(THREADS));
        for step in 0..run.eruption.step_limit() {
            let (frame, depth) = (Frame { step, ..*frame }, run.depths::<f64>(step).sum());
            let pouring = (frame, rule, cells, vents.as_ptr(), vents.len(), depth);
            // SAFETY: `new` sized the arrays for this frame, and one feed has each cell once.
            unsafe {
                gpu.launch(&plain_vents, vents.len().div_ceil(THREADS), pouring)?;
                gpu.launch(&plain_outflows, blocks, (frame, rule, cells))?;
                gpu.launch(
                    &plain_gather,
                    blocks,
                    (frame, rule, cells, records.as_mut_ptr(), rims.as_ptr()),
                )?;
            }
        }
        let mut molten = vec![0.0; frame.cells];
        gpu.download(planes, frame.cells, &mut molten)?;
        let solid =
            gpu.items(records, frame.cells)?.into_iter().map(|record| record.solid.max(0.0));
        Ok(molten.into_iter().zip(solid).map(|(molten, solid)| molten + solid).sum::<f64>()
            * self.cell_area)
    }
}
