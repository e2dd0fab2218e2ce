//! The numbers of a router, and the marks that its searches keep for the nodes.

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU32, AtomicU64};

use bytemuck::Pod;

use super::Length;

/// A [`Length`] whose top bit is spare. So two always add without overflow, and a mark has room for a flag.
pub trait Cost: Length + Default {
    /// A node's distance, followed by a bit that is set while the node is *pending*: its arcs have
    /// not been tried from that distance. So an offer lowers a mark only if it is strictly nearer,
    /// and one atomic minimum both takes the offer and tells whether the node was listed already.
    type Mark: Mark;
    /// The cost of a closed arc, and of a way that does not exist.
    const NO_WAY: Self;

    /// The mark of a node at this distance, whose arcs have been tried.
    fn settled(self) -> Self::Mark;

    /// The same for one that is pending.
    fn pending(self) -> Self::Mark;

    /// The distance in a mark.
    fn of_mark(mark: Self::Mark) -> Self;

    /// The lesser of two, in one instruction where there is one.
    #[inline(always)]
    fn or_less(self, other: Self) -> Self {
        if self < other { self } else { other }
    }

    /// The sum, which is [`NO_WAY`](Self::NO_WAY) if either is.
    fn plus(self, other: Self) -> Self;

    /// The same number as an `f64`, where no way is infinity.
    #[inline(always)]
    fn answer(self) -> f64 {
        if self == Self::NO_WAY { f64::INFINITY } else { self.widen() }
    }
}

impl Cost for u32 {
    type Mark = u32;
    const NO_WAY: Self = u32::MAX / 2;

    #[inline(always)]
    fn settled(self) -> u32 {
        self << 1
    }

    #[inline(always)]
    fn pending(self) -> u32 {
        self.settled() | 1
    }

    #[inline(always)]
    fn of_mark(mark: u32) -> Self {
        mark >> 1
    }

    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        (self + other).min(Self::NO_WAY)
    }
}

impl Cost for f64 {
    type Mark = u64;
    const NO_WAY: Self = f64::INFINITY;

    #[inline(always)]
    fn settled(self) -> u64 {
        self.to_bits() << 1
    }

    #[inline(always)]
    fn pending(self) -> u64 {
        self.settled() | 1
    }

    #[inline(always)]
    fn of_mark(mark: u64) -> Self {
        Self::from_bits(mark >> 1)
    }

    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        self + other
    }
}

/// A word that threads lower at once.
pub trait Mark: Pod + Ord + Send {
    /// Whether its lowest bit is set.
    fn is_pending(self) -> bool;

    /// Lowers the word at an address to this, and returns what it was.
    ///
    /// # Safety
    /// The address is in bounds, and other threads use it only atomically meanwhile.
    unsafe fn lower_at(self, at: *mut Self) -> Self;
}

macro_rules! impl_mark {
    ($word:ty, $cell:ty) => {
        impl Mark for $word {
            #[inline(always)]
            fn is_pending(self) -> bool {
                self & 1 == 1
            }

            #[inline(always)]
            unsafe fn lower_at(self, at: *mut Self) -> Self {
                // SAFETY: the caller's condition.
                unsafe { <$cell>::from_ptr(at) }.fetch_min(self, Relaxed)
            }
        }
    };
}

impl_mark!(u32, AtomicU32);
impl_mark!(u64, AtomicU64);
