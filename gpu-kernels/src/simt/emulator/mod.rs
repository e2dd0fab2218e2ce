//! Runs kernels on the CPU, for tests: a coroutine for each thread, one block at a time
//! from one grid barrier to the next.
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
    // SAFETY: the caller's condition.
    let start = |index| unsafe { Block::new(kernel, index as u32, blocks, args) };
    let mut waiting: Vec<_> =
        order.of(blocks as usize).into_iter().filter_map(|it| start(it).run(&mut order)).collect();
    while let Some(&(site, _)) = waiting.first() {
        let arrived = waiting.iter().filter(|(other, _)| *other == site).count();
        assert!(arrived == blocks as usize, "deadlock: {arrived} of {blocks} blocks reach {site}");
        waiting.rotate_left(order.of(arrived)[0]);
        waiting = waiting.into_iter().filter_map(|(_, block)| block.run(&mut order)).collect();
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
