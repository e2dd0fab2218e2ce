//! Where a thread is in its launch, and the barriers. Blocks and grids have one dimension.

use super::primitives;

/// This thread's place in its block.
#[inline(always)]
pub fn thread_idx() -> usize {
    primitives::thread_idx() as usize
}

/// The same, read afresh. The compiler cannot lift what follows from it out of a loop, so a long
/// loop spends a few instructions on its addresses, and not dozens of registers.
#[inline(always)]
pub fn fresh_thread_idx() -> u32 {
    primitives::fresh_thread_idx()
}

/// This block's place in the grid.
#[inline(always)]
pub fn block_idx() -> usize {
    primitives::block_idx() as usize
}

/// Threads in a block.
#[inline(always)]
pub fn block_dim() -> usize {
    primitives::block_dim() as usize
}

/// Blocks in the launch.
#[inline(always)]
pub fn grid_dim() -> usize {
    primitives::grid_dim() as usize
}

/// This thread's place in the whole launch.
#[inline(always)]
pub fn index_1d() -> usize {
    block_idx() * block_dim() + thread_idx()
}

/// Threads in the whole launch.
#[inline(always)]
pub fn thread_count() -> usize {
    grid_dim() * block_dim()
}

/// Waits for the whole block. What its threads wrote before is visible to all of them after.
///
/// # Safety
/// Every thread of the block makes this same call.
#[inline(always)]
#[cfg_attr(feature = "emulator", track_caller)]
pub unsafe fn sync_threads() {
    // SAFETY: the caller's condition.
    unsafe { primitives::sync_threads() }
}

/// Waits for the whole launch. What its threads wrote before is visible to all of them after.
///
/// # Safety
/// Every thread makes this same call, in a launch whose blocks all run at once. `counter` is in
/// global memory, was 0 before its first barrier, and has no other use.
#[inline(always)]
#[cfg_attr(feature = "emulator", track_caller)]
pub unsafe fn sync_grid(counter: *mut u32) {
    // SAFETY: the caller's condition.
    unsafe { primitives::sync_grid(counter) }
}

/// Starts to bring a line of global memory into the L2 cache. Any address will do.
#[inline(always)]
pub fn prefetch<T>(_address: *const T) {
    #[cfg(target_arch = "nvptx64")]
    primitives::prefetch(_address.cast());
}

/// Reads a word of global memory that threads change atomically. Unlike `core`'s atomic load it may be
/// served by the L1 cache, and so miss what other blocks have done since the last grid barrier.
///
/// # Safety
/// The address is in bounds, and a barrier lies between this read and any plain write.
#[inline(always)]
pub unsafe fn load_in_block<T: bytemuck::Pod>(address: *mut T) -> T {
    const { assert!(matches!(size_of::<T>(), 4 | 8)) };
    // SAFETY: the caller's condition. Emulated threads take turns.
    unsafe {
        #[cfg(target_arch = "nvptx64")]
        return primitives::load_in_block(address);
        #[cfg(not(target_arch = "nvptx64"))]
        address.read()
    }
}

/// If `value` is below what is `known` of a word, lowers the word to it atomically, and returns what
/// that was. Otherwise it returns `known`. With a branch, each such call would wait for the one before.
///
/// # Safety
/// If it is below, the address is in global memory that other threads use only atomically meanwhile.
/// The values have the order of their bits.
#[inline(always)]
pub unsafe fn lower_if_below<T: bytemuck::Pod + PartialOrd>(
    address: *mut T,
    value: T,
    known: T,
) -> T {
    const { assert!(matches!(size_of::<T>(), 4 | 8)) };
    // SAFETY: the caller's condition. Emulated threads take turns.
    unsafe {
        #[cfg(target_arch = "nvptx64")]
        return primitives::lower_if_below(address, value, known);
        #[cfg(not(target_arch = "nvptx64"))]
        match value < known {
            true => address.replace(if value < *address { value } else { *address }),
            false => known,
        }
    }
}
