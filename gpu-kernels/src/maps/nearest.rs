//! The K nearest samples, for any K.

use core::cell::Cell;
use core::slice::from_raw_parts;

use bytemuck::{Pod, Zeroable};

use super::geometry::Surface;
use super::targets::Target;
use crate::simt::math::Real;
use crate::simt::thread;
use crate::space::tree::Tree;

/// A sample that is near a target.
#[repr(C, align(16))]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Neighbor {
    /// Its gap from the target.
    pub gap: f64,
    /// Its index in the tree.
    pub index: u32,
    /// Its place in the input, by which the earlier sample wins a tie.
    pub rank: u32,
}

/// Room for one target's neighbours: a binary heap with the farthest on top.
#[derive(Clone, Copy)]
pub struct Heap<'a> {
    /// Slot `i` is `slots[i * stride]`.
    slots: &'a [Cell<Neighbor>],
    stride: usize,
    /// How many neighbours to keep: at least 1.
    capacity: usize,
    blur: f64,
}

impl<'a> Heap<'a> {
    /// A heap that keeps as many neighbours as there are slots.
    #[inline(always)]
    pub fn over(slots: &'a mut [Neighbor], surface: Surface) -> Self {
        let slots = Cell::from_mut(slots).as_slice_of_cells();
        Self { slots, stride: 1, capacity: slots.len(), blur: surface.blur() }
    }

    /// The calling thread's heap, among those of its whole launch. They are interleaved, so that a
    /// warp reads adjacent slots.
    ///
    /// # Safety
    /// `heaps` has `capacity` items for each thread, and only the threads' own heaps use them.
    #[inline(always)]
    pub unsafe fn of_thread(heaps: *mut Neighbor, capacity: usize, surface: Surface) -> Self {
        let stride = thread::thread_count();
        // SAFETY: the caller's condition.
        let slots = unsafe {
            from_raw_parts(heaps.add(thread::index_1d()).cast(), (capacity - 1) * stride + 1)
        };
        Self { slots, stride, capacity, blur: surface.blur() }
    }

    /// The nearest samples whose gap is at most `reach`, in no particular order but always the same.
    /// `ranks` holds each sample's place in the input.
    #[inline(always)]
    pub fn find(
        self,
        tree: Tree,
        ranks: &[u32],
        target: Target,
        reach: f64,
    ) -> impl ExactSizeIterator<Item = Neighbor> {
        let mut len = 0;
        tree.search(
            target,
            reach,
            #[inline(always)]
            |index, gap| {
                let found = Neighbor { gap, index: index as u32, rank: ranks[index] };
                if len < self.capacity {
                    self.sift_up(len, found);
                    len += 1;
                } else if self.is_farther(self.slot(0).get(), found) {
                    self.replace_farthest(found);
                }
                if len < self.capacity {
                    reach
                } else {
                    self.beyond_ties(self.slot(0).get().gap).lesser(reach)
                }
            },
        );
        (0..len).map(move |slot| self.slot(slot).get())
    }

    #[inline(always)]
    fn is_farther(&self, a: Neighbor, b: Neighbor) -> bool {
        let excess = a.gap - b.gap;
        if excess * excess <= self.blur * (a.gap + b.gap) { a.rank > b.rank } else { excess > 0.0 }
    }

    /// A little more than any gap that ties with this one. It bounds a square root by a mean.
    #[inline(always)]
    fn beyond_ties(&self, gap: f64) -> f64 {
        gap.fma(1.0 + 1e-9, 1e9 * self.blur)
    }

    #[inline(always)]
    fn slot(&self, index: usize) -> &Cell<Neighbor> {
        &self.slots[index * self.stride]
    }

    #[inline(always)]
    fn sift_up(&self, mut hole: usize, found: Neighbor) {
        while hole > 0 {
            let parent = self.slot((hole - 1) / 2).get();
            if self.is_farther(parent, found) {
                break;
            }
            self.slot(hole).set(parent);
            hole = (hole - 1) / 2;
        }
        self.slot(hole).set(found);
    }

    #[inline(always)]
    fn replace_farthest(&self, found: Neighbor) {
        let mut hole = 0;
        while 2 * hole + 1 < self.capacity {
            let (left, right) = (2 * hole + 1, (2 * hole + 2).min(self.capacity - 1));
            let (first, second) = (self.slot(left).get(), self.slot(right).get());
            let (child, farther) =
                if self.is_farther(second, first) { (right, second) } else { (left, first) };
            if self.is_farther(found, farther) {
                break;
            }
            self.slot(hole).set(farther);
            hole = child;
        }
        self.slot(hole).set(found);
    }
}
