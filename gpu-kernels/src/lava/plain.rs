//! The same model with a thread for each cell of the grid, and every value in global memory.
//!
//! It exists to be measured against, by the experiment `lava-memory`. Its thicknesses have the bits of `step`.

use super::cell::{self, Around, Cell, Record, Rule};
use crate::simt::{kernel, thread};

/// Threads in a block.
pub const THREADS: usize = 256;

/// The planes of a grid: ground, thickness and warmth, the next warmth, what each cell keeps,
/// and then its four outflows.
pub const PLANES: usize = 9;
const NEXT_WARMTH: usize = 3;
const KEPT: usize = 4;
const OUTFLOWS: usize = 5;

/// A grid, row by row, whose outermost cells have no data.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Frame {
    /// The cells in a row.
    pub width: usize,
    /// The cells in all.
    pub cells: usize,
    /// The thickness above which a cell is covered.
    pub threshold: f64,
    /// The number of the step.
    pub step: u32,
}

impl Frame {
    /// This thread's cell, if it has rows above and below it.
    #[inline(always)]
    fn own_cell(&self) -> Option<usize> {
        Some(thread::index_1d()).filter(|it| (self.width..self.cells - self.width).contains(it))
    }

    /// The two planes of warmth swap after each step.
    #[inline(always)]
    fn warmth_plane(&self, steps_on: u32) -> usize {
        NEXT_WARMTH - 1 + ((self.step + steps_on) % 2) as usize
    }

    #[inline(always)]
    fn at(&self, planes: *mut f64, plane: usize, cell: usize) -> *mut f64 {
        planes.wrapping_add(plane * self.cells + cell)
    }

    #[inline(always)]
    unsafe fn cell(&self, planes: *mut f64, cell: usize) -> Cell<f64> {
        // SAFETY: the cell is on the grid.
        let value = |plane| unsafe { *self.at(planes, plane, cell) };
        Cell { ground: value(0), thickness: value(1), warmth: value(self.warmth_plane(0)) }
    }

    /// Each neighbour's value in the plane that is named for it.
    #[inline(always)]
    unsafe fn around(&self, planes: *mut f64, of: Around<usize>, cell: usize) -> Around<f64> {
        // SAFETY: the cell has rows above and below it.
        let value = |side: usize, cell| unsafe { *self.at(planes, of[side], cell) };
        let (above, below) = (cell - self.width, cell + self.width);
        [value(0, above), value(1, cell - 1), value(2, cell + 1), value(3, below)]
    }
}

kernel!(
    /// Adds `depth` at each vent.
    ///
    /// # Safety
    /// `planes` are those of the frame, and `vents` holds `count` different cells.
    #[launch(module = "lava_plain", threads = THREADS, shared_bytes = 0)]
    pub unsafe fn plain_vents(
        frame: Frame,
        rule: Rule<f64>,
        planes: *mut f64,
        vents: *const u32,
        count: usize,
        depth: f64,
    ) {
        if thread::index_1d() < count {
            // SAFETY: the vent's cell is this thread's alone.
            unsafe {
                let at = *vents.add(thread::index_1d()) as usize;
                let cell = rule.pour(frame.cell(planes, at), depth);
                *frame.at(planes, 1, at) = cell.thickness;
                *frame.at(planes, frame.warmth_plane(0), at) = cell.warmth;
            }
        }
    }
);

kernel!(
    /// Writes what each cell keeps, and its outflows.
    ///
    /// # Safety
    /// `planes` are those of the frame.
    #[launch(module = "lava_plain", threads = THREADS, shared_bytes = 0)]
    pub unsafe fn plain_outflows(frame: Frame, rule: Rule<f64>, planes: *mut f64) {
        let Some(at) = frame.own_cell() else { return };
        // SAFETY: this kernel reads none of the planes that it writes.
        unsafe {
            let (grounds, lavas) =
                (frame.around(planes, [0; 4], at), frame.around(planes, [1; 4], at));
            let cell = frame.cell(planes, at);
            let (kept, outflows) = rule.outflows(cell, rule.adherence(cell.warmth), grounds, lavas);
            *frame.at(planes, KEPT, at) = kept;
            for (side, flow) in outflows.iter().enumerate() {
                *frame.at(planes, OUTFLOWS + side, at) = *flow;
            }
        }
    }
);

kernel!(
    /// Gathers each cell's inflows, and cools and settles it.
    ///
    /// # Safety
    /// `planes` are those of the frame, and `records` and `rims` have an item for each cell.
    #[launch(module = "lava_plain", threads = THREADS, shared_bytes = 0)]
    pub unsafe fn plain_gather(
        frame: Frame,
        rule: Rule<f64>,
        planes: *mut f64,
        records: *mut Record,
        rims: *const u8,
    ) {
        let Some(at) = frame.own_cell() else { return };
        // SAFETY: no thread reads another's cell in a plane that this kernel writes.
        unsafe {
            let kept = Cell { thickness: *frame.at(planes, KEPT, at), ..frame.cell(planes, at) };
            let inflows =
                frame.around(planes, [OUTFLOWS + 3, OUTFLOWS + 2, OUTFLOWS + 1, OUTFLOWS], at);
            let warmths = frame.around(planes, [frame.warmth_plane(0); 4], at);
            let (mixed, growth) = rule.mix(kept, inflows, warmths);
            let mut cell = rule.cool(mixed, growth);
            // This misses the arrival at a vent, which no measurement uses.
            if cell::must_settle(cell, kept.thickness <= frame.threshold) {
                let (record, is_rim) = (&mut *records.add(at), *rims.add(at) != 0);
                cell = cell::settle(cell, record, is_rim, frame.threshold, frame.step);
                *frame.at(planes, 0, at) = cell.ground;
            }
            *frame.at(planes, 1, at) = cell.thickness;
            *frame.at(planes, frame.warmth_plane(1), at) = cell.warmth;
        }
    }
);
