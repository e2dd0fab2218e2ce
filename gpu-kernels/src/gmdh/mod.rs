//! Screening subsets of regression terms, for combinatorial GMDH.
//!
//! A *task* is a matrix of cross products of the target and some undecided terms, with a limit for
//! each size of subset. A screen reports the subsets whose value may be within their limit. It
//! never picks a winner: the host scores those *hits* again.

pub mod every;
pub mod few;
pub mod leaf;
pub mod prefix;
pub mod ranks;
pub mod recurrence;
pub mod runs;

/// Declares a kernel for each width of [`recurrence::Entry`], from a function generic over it.
macro_rules! screening_kernels {
    ($screen:ident, $shape:ident: $($name:ident = $width:literal),*) => {$(
        $crate::simt::kernel!(
            /// Screens the part of a run that falls to block `first_block + block_idx`.
            ///
            /// # Safety
            /// `runs` holds `run_count` runs, which cover those blocks and lie within `numbers`.
            /// `binomials` is a [`Binomials`](super::ranks::Binomials) table that reaches their terms.
            /// `counts` has an item for each task after the first, and `hits` all the tasks' slots.
            #[launch(module = "gmdh", threads = $shape::<$width>::THREADS, shared_bytes = $shape::<$width>::SHARED_BYTES)]
            pub unsafe fn $name(
                runs: *const $crate::gmdh::runs::Run,
                run_count: u32,
                first_block: u32,
                numbers: *const f64,
                binomials: *const u64,
                counts: *mut u32,
                hits: *mut $crate::gmdh::runs::Hit,
            ) {
                // SAFETY: the caller's conditions.
                unsafe {
                    $screen::<$width>($crate::gmdh::runs::Part::find(
                        (runs, run_count),
                        first_block,
                        (numbers, binomials),
                        (counts, hits),
                    ));
                }
            }
        );
    )*};
}
use screening_kernels;
