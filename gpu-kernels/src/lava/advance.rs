//! The kernels that advance every run of a pool by some steps, with grid barriers between them.

use super::cell::{Record, Rule};
use super::leap;
use super::pool::{Header, Pool, Shape};
use super::sparse::{self, Masks};
use super::stage::{Stage, THREADS};
use super::step::Step;
use super::tile::Inlet;
use crate::simt::{kernel, thread};

/// The place of the barrier's counter, on a cache line apart from the count of pages.
pub const BARRIER_COUNTER: usize = 32;

/// One launch's steps.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Stretch {
    /// The number of its first step.
    pub first: u32,
    /// That of the step after its last.
    pub end: u32,
    /// The depths that each step has.
    pub feeds: u32,
}

#[inline(always)]
fn single(_: Stretch, _: u32) -> u32 {
    1
}

/// `length` gives the steps that `run` takes from one barrier to the next.
macro_rules! advance {
    ($name:ident, $real:ty, $module:literal, $is_fv2:literal, $shared_bytes:expr, $length:path, $run:ident $(, $prepare:ident)?) => {
        kernel!(
            /// Runs a stretch of steps.
            ///
            /// # Safety
            /// All blocks run at once. The arrays are those of a pool whose first pages have been opened, and
            /// which has done the steps before. `inlets` has those that the headers name, and `depths` a row of
            /// feeds for each step. `counters` holds the count of pages, and then a grid barrier's counter. Only
            /// a sparse kernel uses `masks`, and it alone has stepped the pool. A kernel that leaps is launched with
            /// [`leap::THREADS`] and [`leap::shared_bytes`].
            #[launch(module = $module, threads = THREADS, shared_bytes = $shared_bytes)]
            pub unsafe fn $name(
                shape: Shape,
                rules: *const Rule<$real>,
                tables: *mut u64,
                headers: *mut Header,
                cells: *mut $real,
                records: *mut Record,
                stretch: Stretch,
                inlets: *const Inlet,
                depths: *const $real,
                counters: *mut u32,
                masks: *mut Masks,
            ) {
                let pool = Pool { shape, rules, tables, headers, cells, records };
                let Stretch { first, end, feeds } = stretch;
                // SAFETY: the whole block is here.
                $(unsafe { Step::<$real, $is_fv2>::$prepare() };)?
                let mut number = first;
                while number < end {
                    let next = number + $length(stretch, number);
                    let depths = depths.wrapping_add(((number - first) * feeds) as usize);
                    // SAFETY: the kernel's condition.
                    unsafe {
                        Step::<_, $is_fv2> { pool, number, next, inlets, depths, feeds, masks, page_count: counters }.$run();
                        thread::sync_grid(counters.add(BARRIER_COUNTER));
                    }
                    number = next;
                }
            }
        );
    };
}

macro_rules! kernels {
    ($real:ty: $pages:ident, $fv2:ident, $sparse:ident, $leaps:ident) => {
        advance!($pages, $real, "lava", false, Stage::<$real, false>::SOUTHWARD.end(), single, run);
        advance!($fv2, $real, "lava_fv2", true, Stage::<$real, true>::SOUTHWARD.end(), single, run);
        advance!(
            $sparse,
            $real,
            "lava",
            false,
            sparse::shared_bytes::<$real>(),
            single,
            run_sparse,
            prepare_sparse
        );
        advance!($leaps, $real, "lava", false, 0, leap::length, run_leap);
    };
}
kernels!(f32: advance_pages_f32, advance_fv2_f32, advance_sparse_f32, advance_leaps_f32);
kernels!(f64: advance_pages_f64, advance_fv2_f64, advance_sparse_f64, advance_leaps_f64);
