//! What differs between the two precisions.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, f64x8};
use ferrowarp_kernels::lava::advance::{self, Stretch};
use ferrowarp_kernels::lava::cell::{Record, Rule};
use ferrowarp_kernels::lava::pool::{self, Header, Shape};
use ferrowarp_kernels::lava::sparse::Masks;
use ferrowarp_kernels::lava::tile::Inlet;
use ferrowarp_kernels::simt::Kernel;
use ferrowarp_kernels::simt::math::Real;

pub type OpenArgs<R> = (Shape, *const Rule<R>, *mut u64, *mut Header, *mut R, *mut Record);
pub type AdvanceArgs<R> = (
    Shape,
    *const Rule<R>,
    *mut u64,
    *mut Header,
    *mut R,
    *mut Record,
    Stretch,
    *const Inlet,
    *const R,
    *mut u32,
    *mut Masks,
);

pub trait Number: Real + Send + Sync {
    const OPEN: &Kernel<OpenArgs<Self>>;
    /// For the basic model, and for fv2.
    const ADVANCE: [&Kernel<AdvanceArgs<Self>>; 2];
    const ADVANCE_SPARSE: &Kernel<AdvanceArgs<Self>>;
    const ADVANCE_LEAPS: &Kernel<AdvanceArgs<Self>>;
    const SUM: &Kernel<(*const Self, *const Record, *mut f64)>;
    /// How many fill a cache line.
    const RUN: usize = 64 / size_of::<Self>();

    /// A bit for each of a run that is above a limit. The compiler finds no good code for this by itself.
    fn above(simd: impl Simd, run: &[Self], limit: Self) -> u32;
}

macro_rules! impl_number {
    ($real:ty, $lanes:ident, $open:ident, $advance:ident, $fv2:ident, $sparse:ident, $leaps:ident, $sum:ident) => {
        impl Number for $real {
            const OPEN: &Kernel<OpenArgs<Self>> = &pool::$open;
            const ADVANCE: [&Kernel<AdvanceArgs<Self>>; 2] = [&advance::$advance, &advance::$fv2];
            const ADVANCE_SPARSE: &Kernel<AdvanceArgs<Self>> = &advance::$sparse;
            const ADVANCE_LEAPS: &Kernel<AdvanceArgs<Self>> = &advance::$leaps;
            const SUM: &Kernel<(*const Self, *const Record, *mut f64)> = &pool::$sum;

            #[inline(always)]
            fn above(simd: impl Simd, run: &[Self], limit: Self) -> u32 {
                $lanes::from_slice(simd, run).simd_gt(limit).to_bitmask() as u32
            }
        }
    };
}
impl_number!(
    f32,
    f32x16,
    open_pages_f32,
    advance_pages_f32,
    advance_fv2_f32,
    advance_sparse_f32,
    advance_leaps_f32,
    sum_pages_f32
);
impl_number!(
    f64,
    f64x8,
    open_pages_f64,
    advance_pages_f64,
    advance_fv2_f64,
    advance_sparse_f64,
    advance_leaps_f64,
    sum_pages_f64
);
