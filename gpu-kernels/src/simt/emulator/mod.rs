//! Runs kernels on the CPU, for tests: a coroutine for each thread, one block at a time.
//!
//! It is stricter than a GPU. It panics on:
//! - two threads that use a word of shared memory, one of them writing, with no barrier between;
//! - a read of shared memory that nothing wrote, or an index out of bounds;
//! - a barrier, shuffle or matrix product that some thread never reaches.
//!
//! Races are found from a record of who used each word, so they do not depend on the seed. The seed
//! orders blocks, warps and lanes, which shows up a result that depends on scheduling.

mod block;
mod memory;
pub(super) mod primitives;
#[cfg(test)]
mod tests;

use rand_core::{Rng, SeedableRng};
use rand_xorshift::XorShiftRng;

use super::Kernel;
use block::Block;

/// Runs `blocks` blocks of a kernel to their end.
///
/// # Safety
/// The kernel's own conditions hold for `args`, whose pointers are into host memory.
pub unsafe fn launch<Args: Copy + 'static>(
    kernel: &Kernel<Args>,
    blocks: u32,
    args: Args,
    seed: u64,
) {
    assert!(blocks > 0, "a GPU refuses a launch of no blocks");
    let mut order = Order(XorShiftRng::seed_from_u64(seed));
    for index in order.of(blocks as usize) {
        // SAFETY: the caller's condition.
        unsafe { Block::new(kernel, index as u32, blocks, args) }.run(&mut order);
    }
}

/// The source of seeded schedules.
struct Order(XorShiftRng);

impl Order {
    /// `0..count`, shuffled.
    fn of(&mut self, count: usize) -> Vec<usize> {
        let mut items: Vec<usize> = (0..count).collect();
        for last in 1..count {
            items.swap(last, self.0.next_u32() as usize % (last + 1));
        }
        items
    }
}
