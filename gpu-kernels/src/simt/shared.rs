//! A block's shared memory.

use core::marker::PhantomData;

use bytemuck::Pod;

use super::primitives;

/// An array in shared memory, laid out at compile time.
///
/// ```
/// # use ferrowarp_kernels::simt::shared::Shared;
/// const TILE: Shared<f64> = Shared::first(256);
/// const COUNTS: Shared<u32> = TILE.then(8);
/// assert_eq!(COUNTS.end(), 2080); // the kernel's `shared_bytes`
/// ```
///
/// It holds an offset, not a pointer: a generic pointer into shared memory gives slow loads.
#[derive(Clone, Copy)]
pub struct Shared<T> {
    offset: usize,
    len: usize,
    item: PhantomData<T>,
}

impl<T: Pod> Shared<T> {
    /// `len` items at the start of shared memory.
    pub const fn first(len: usize) -> Self {
        Self::at(0, len)
    }

    /// `len` items that follow this array.
    pub const fn then<U: Pod>(self, len: usize) -> Shared<U> {
        // The widest load takes 16 aligned bytes.
        Shared::at(self.end().next_multiple_of(16), len)
    }

    /// The items from this one on.
    #[inline(always)]
    pub const fn from(self, first: u32) -> Self {
        let offset = self.offset as u32 + first * size_of::<T>() as u32;
        Self::at(offset as usize, self.len - first as usize)
    }

    /// The same bytes, as items of another type.
    pub const fn cast<U: Pod>(self) -> Shared<U> {
        Shared::at(self.offset, self.len * size_of::<T>() / size_of::<U>())
    }

    /// The bytes of shared memory up to the end of this array.
    pub const fn end(self) -> usize {
        self.offset + self.len * size_of::<T>()
    }

    const fn at(offset: usize, len: usize) -> Self {
        assert!(size_of::<T>().is_multiple_of(4), "items are whole words");
        Self { offset, len, item: PhantomData }
    }

    /// Reads an item.
    ///
    /// # Safety
    /// `index` is in bounds, the item has been written, and a barrier lies between this read and
    /// any other thread's write to it.
    #[inline(always)]
    #[cfg_attr(feature = "emulator", track_caller)]
    pub unsafe fn get(self, index: usize) -> T {
        // SAFETY: the caller's condition.
        unsafe { primitives::load_shared(self.offset_of(index)) }
    }

    /// Writes an item.
    ///
    /// # Safety
    /// `index` is in bounds, and a barrier lies between this write and any other thread's use of
    /// the item.
    #[inline(always)]
    #[cfg_attr(feature = "emulator", track_caller)]
    pub unsafe fn set(self, index: usize, value: T) {
        // SAFETY: the caller's condition.
        unsafe { primitives::store_shared(self.offset_of(index), value) }
    }

    #[inline(always)]
    #[cfg_attr(feature = "emulator", track_caller)]
    fn offset_of(self, index: usize) -> u32 {
        #[cfg(feature = "emulator")]
        assert!(index < self.len, "shared index {index} is out of bounds");
        self.offset as u32 + index as u32 * size_of::<T>() as u32
    }
}

impl Shared<u32> {
    /// Adds to an item atomically, and returns what it was.
    ///
    /// # Safety
    /// `index` is in bounds, the item has been written, and a barrier lies between this and any
    /// other thread's `get` or `set` of it.
    #[inline(always)]
    #[cfg_attr(feature = "emulator", track_caller)]
    pub unsafe fn fetch_add(self, index: usize, value: u32) -> u32 {
        // SAFETY: the caller's condition.
        unsafe { primitives::add_shared(self.offset_of(index), value) }
    }
}
