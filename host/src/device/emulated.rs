//! A GPU for unit tests, whose kernels run in the emulator.

use ferrowarp_kernels::simt::{Kernel, emulator};

use super::gpu::{Allocation, Span};
use crate::{Error, Result};

/// Fills new memory. It reads as a huge number of any type, and not as NaN, which results may be.
const POISON: u128 = u128::from_ne_bytes([0x7e; 16]);
/// Poisoned items on either side of a buffer, which show a write out of bounds.
const GUARD: usize = 64;

#[derive(Clone, Copy, Debug)]
pub struct Setup {
    pub seed: u64,
    /// The largest allocation that succeeds.
    pub memory_bytes: usize,
}

pub struct Emulated(Setup);

struct Memory {
    block: *mut [u128],
    bytes: usize,
}

// SAFETY: `Memory` owns its block, and only hands out its address.
unsafe impl Send for Memory {}
// SAFETY: as above.
unsafe impl Sync for Memory {}

impl Allocation for Memory {
    fn address(&self) -> *mut u8 {
        self.block.cast::<u128>().wrapping_add(GUARD).cast()
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: the block came from `Box::into_raw`, and no launch is running.
        let block = unsafe { Box::from_raw(self.block) };
        let (before, rest) = bytemuck::cast_slice::<_, u8>(&block).split_at(GUARD * 16);
        let is_intact = before.iter().chain(&rest[self.bytes..]).all(|&it| it == POISON as u8);
        assert!(is_intact || std::thread::panicking(), "a kernel wrote outside a buffer");
    }
}

impl Emulated {
    pub fn new(setup: Setup) -> Self {
        Self(setup)
    }

    pub fn name(&self) -> &str {
        "the emulator"
    }

    pub fn multiprocessors(&self) -> usize {
        3
    }

    /// The least that any card has.
    pub fn most_shared_bytes(&self) -> usize {
        64 << 10
    }

    pub fn runs_sm90(&self) -> bool {
        true
    }

    pub fn free_bytes(&self) -> Result<usize> {
        Ok(self.0.memory_bytes)
    }

    pub fn allocate(&mut self, bytes: usize) -> Result<Box<dyn Allocation>> {
        if bytes > self.0.memory_bytes {
            return Err(Error::gpu_full("the emulator is full"));
        }
        let block = vec![POISON; bytes.div_ceil(16) + 2 * GUARD].into_boxed_slice();
        Ok(Box::new(Memory { block: Box::into_raw(block), bytes }))
    }

    pub unsafe fn upload(&mut self, bytes: &[u8], to: *mut u8) -> Result<()> {
        // SAFETY: `to` has room for the bytes.
        unsafe { to.copy_from(bytes.as_ptr(), bytes.len()) };
        Ok(())
    }

    pub unsafe fn download(&mut self, from: *const u8, bytes: &mut [u8]) -> Result<()> {
        // SAFETY: `from` holds that many bytes.
        unsafe { from.copy_to(bytes.as_mut_ptr(), bytes.len()) };
        Ok(())
    }

    pub fn load<Args>(&mut self, kernel: &Kernel<Args>) -> Result<()> {
        // A GPU would find no such entry if the PTX were stale, or the module unlisted.
        let entry = format!(".entry {}(", kernel.name);
        let mut modules = ferrowarp_kernels::MODULES.iter();
        assert!(
            modules.any(|(name, ptx)| *name == kernel.module && ptx.contains(&entry)),
            "the PTX lacks `{}`: run `cargo xtask ptx`",
            kernel.name
        );
        Ok(())
    }

    pub unsafe fn launch<Args: Copy + 'static>(
        &mut self,
        kernel: &Kernel<Args>,
        blocks: u32,
        args: Args,
    ) -> Result<()> {
        self.load(kernel)?;
        self.0.seed += 1;
        // SAFETY: the caller's condition.
        unsafe { emulator::launch(kernel, blocks, args, self.0.seed) };
        Ok(())
    }

    pub fn resident_blocks<Args>(&mut self, kernel: &Kernel<Args>) -> Result<usize> {
        self.load(kernel).map(|()| self.multiprocessors())
    }

    pub unsafe fn launch_together<Args: Copy + 'static>(
        &mut self,
        kernel: &Kernel<Args>,
        blocks: u32,
        args: Args,
    ) -> Result<()> {
        assert!(blocks as usize <= self.resident_blocks(kernel)?, "the blocks do not fit at once");
        // SAFETY: the caller's condition.
        unsafe { self.launch(kernel, blocks, args) }
    }

    /// The emulator has no clock worth reading.
    pub fn take_spans(&mut self) -> Result<Vec<Span>> {
        Ok(Vec::new())
    }
}

#[test]
#[should_panic(expected = "wrote outside a buffer")]
fn a_write_past_the_end_is_caught() {
    let memory = Emulated::new(Setup { seed: 0, memory_bytes: 64 }).allocate(24).unwrap();
    // SAFETY: this lands in the guard, which belongs to the same block.
    unsafe { memory.address().add(24).write(0) };
}
