//! A pyramid on a GPU: a launch for each level.

use ferrowarp_kernels::maps::pyramid::{Basis, POINTS, Pass, block};
use ferrowarp_kernels::maps::targets::Band;
use ferrowarp_kernels::simt::Kernel;
use ferrowarp_kernels::simt::warp::WARP_SIZE;

use super::{BASES, Held, Pyramid};
use crate::Result;
use crate::device::{Buffer, Gpu};

/// The arguments of [`block::fill`] that follow the influence.
pub type Step = (Pass, *const Basis, *const f64, *mut f64);

/// The bases of all levels, on the card.
#[derive(Default)]
pub struct Bases(Buffer<Basis>);

impl Bases {
    /// Does nothing if they are there already.
    pub fn upload(&mut self, gpu: &mut Gpu) -> Result<()> {
        if self.0.len() == 0 {
            self.0 = gpu.buffer_of(&*BASES)?;
        }
        Ok(())
    }

    pub fn of(&self, pass: &Pass) -> *const Basis {
        self.0.as_ptr().wrapping_add(pass.level.is_last().into())
    }
}

/// The sums of each level, on the card.
#[derive(Default)]
pub struct Levels<const SUMS: usize> {
    bases: Bases,
    held: Vec<Held<Buffer<f64>>>,
}

impl<const SUMS: usize> Levels<SUMS> {
    /// Starts a job whose bands are no higher than this one.
    pub fn start(&mut self, gpu: &mut Gpu, pyramid: &Pyramid, band: Band) -> Result<()> {
        self.bases.upload(gpu)?;
        self.held.resize_with(pyramid.passes.len(), Held::default);
        for (Pass { level, .. }, held) in pyramid.passes.iter().zip(&mut self.held) {
            // A later band may straddle one more row of boxes.
            let rows = level.rows.min(band.rows.div_ceil(level.side) + 1);
            let boxes = if level.is_last() { 0 } else { rows as usize * level.across as usize };
            held.forget();
            gpu.reserve(&mut held.sums, boxes * level.parts() * SUMS * POINTS)?;
        }
        Ok(())
    }

    /// Writes a band's scaled values. `args` makes the kernel's arguments.
    ///
    /// # Safety
    /// The kernel calls [`block::fill`] with the step, and its other conditions hold. The job was
    /// started with a pyramid of this grid, and `values` has room for the band.
    pub unsafe fn fill<Args: Copy + 'static>(
        &mut self,
        gpu: &mut Gpu,
        pyramid: &Pyramid,
        band: Band,
        values: *mut f64,
        kernel: &Kernel<Args>,
        args: impl Fn(Step) -> Args,
    ) -> Result<()> {
        let mut parents = std::ptr::null();
        for (pass, held) in pyramid.passes_with(band, &mut self.held) {
            if held.is_renewed(&pass) {
                let threads = (pass.level.warps * WARP_SIZE as u32).min(block::THREADS as u32);
                let blocks = pass.level.boxes() * pass.level.parts();
                let out = if pass.level.is_last() { values } else { held.sums.as_mut_ptr() };
                let args = args((pass, self.bases.of(&pass), parents, out));
                // SAFETY: the caller's condition. `start` made room for the level, and launches on one
                // queue run one after another.
                unsafe { gpu.launch(&Kernel { threads, ..*kernel }, blocks, args)? };
            }
            parents = held.sums.as_ptr();
        }
        Ok(())
    }
}
