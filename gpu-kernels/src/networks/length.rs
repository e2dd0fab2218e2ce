//! The numbers that a search without negative weights adds up.

use core::ops::Add;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU32, AtomicU64};

use bytemuck::Pod;

/// `u32` where every distance is whole and fits, which halves the traffic, and else `f64`.
///
/// Rounded addition is monotonic, so the least sum to a node has the same bits in whatever order
/// the arcs are tried.
pub trait Length: Pod + PartialOrd + Add<Output = Self> + Send + Sync {
    /// A distance that threads lower at once. It has the layout of the number.
    type Cell: Default + Send + Sync;
    /// The distance of a node that no path has reached.
    const UNREACHED: Self;

    /// The same number, which has to fit.
    fn of(value: f64) -> Self;

    /// The same number as an `f64`. [`UNREACHED`](Self::UNREACHED) is infinity.
    fn widen(self) -> f64;

    /// A cell's distance.
    fn load(cell: &Self::Cell) -> Self;

    /// Sets a cell's distance.
    fn store(self, cell: &Self::Cell);

    /// Lowers a cell's distance to this, which is not negative, and returns what it was.
    fn lower(self, cell: &Self::Cell) -> Self;

    /// The cell of a node.
    ///
    /// # Safety
    /// The item is in bounds, and no thread writes it but through a cell while this one is in use.
    #[inline(always)]
    unsafe fn cell<'a>(distances: *mut Self, node: u32) -> &'a Self::Cell {
        // SAFETY: the caller's condition, and the layouts are the same.
        unsafe { &*distances.add(node as usize).cast() }
    }
}

// The bits of numbers that are not negative have the order of the numbers.
macro_rules! impl_length {
    ($number:ty, $cell:ty, $unreached:expr) => {
        impl Length for $number {
            type Cell = $cell;
            const UNREACHED: Self = $unreached;

            #[inline(always)]
            fn of(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn widen(self) -> f64 {
                if self == Self::UNREACHED { f64::INFINITY } else { self.into() }
            }

            #[inline(always)]
            fn load(cell: &$cell) -> Self {
                bytemuck::must_cast(cell.load(Relaxed))
            }

            #[inline(always)]
            fn store(self, cell: &$cell) {
                cell.store(bytemuck::must_cast(self), Relaxed);
            }

            #[inline(always)]
            fn lower(self, cell: &$cell) -> Self {
                bytemuck::must_cast(cell.fetch_min(bytemuck::must_cast(self), Relaxed))
            }
        }
    };
}

impl_length!(u32, AtomicU32, u32::MAX);
impl_length!(f64, AtomicU64, f64::INFINITY);
