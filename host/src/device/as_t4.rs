//! A real card that is held to the limits of a T4, the smallest kind that our kernels run on. For tests.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use ferrowarp_kernels::simt::Kernel;

use super::gpu::Allocation;
use super::queue::Queue;
use crate::{Error, Result};

const MULTIPROCESSORS: usize = 40;
const MEMORY_BYTES: usize = 15 << 30;
/// What one multiprocessor holds at once. It has as many registers as any later one.
const BLOCKS: u32 = 16;
const THREADS: u32 = 1024;
const SHARED_BYTES: u32 = 64 << 10;

/// Whatever it does not restrict is the queue's own.
pub struct AsT4 {
    queue: Queue,
    /// The size of each allocation, which that shares for as long as it lives.
    held: Vec<Arc<usize>>,
}

struct Counted {
    memory: Box<dyn Allocation>,
    _bytes: Arc<usize>,
}

impl Allocation for Counted {
    fn address(&self) -> *mut u8 {
        self.memory.address()
    }
}

impl AsT4 {
    pub fn new() -> Result<Self> {
        Ok(Self { queue: Queue::new(super::cuda::start(0)?)?, held: Vec::new() })
    }

    pub fn multiprocessors(&self) -> usize {
        self.queue.multiprocessors().min(MULTIPROCESSORS)
    }

    pub fn most_shared_bytes(&self) -> usize {
        SHARED_BYTES as usize
    }

    pub fn runs_sm90(&self) -> bool {
        false
    }

    pub fn free_bytes(&self) -> Result<usize> {
        let live = self.held.iter().filter(|it| Arc::strong_count(it) > 1);
        Ok(self.queue.free_bytes()?.min(MEMORY_BYTES - live.map(|it| **it).sum::<usize>()))
    }

    pub fn allocate(&mut self, bytes: usize) -> Result<Box<dyn Allocation>> {
        if bytes > self.free_bytes()? {
            return Err(Error::gpu_full("a T4 would be full"));
        }
        let (memory, bytes) = (self.queue.allocate(bytes)?, Arc::new(bytes));
        self.held.push(bytes.clone());
        Ok(Box::new(Counted { memory, _bytes: bytes }))
    }

    pub fn load<Args>(&mut self, kernel: &Kernel<Args>) -> Result<()> {
        assert!(!kernel.module.ends_with("sm90"), "a T4 cannot load {}", kernel.name);
        self.queue.load(kernel).map(drop)
    }

    pub unsafe fn launch<Args>(
        &mut self,
        kernel: &Kernel<Args>,
        blocks: u32,
        args: Args,
    ) -> Result<()> {
        assert!(self.resident_blocks(kernel)? > 0, "a block of {} does not fit", kernel.name);
        // SAFETY: the caller's condition.
        unsafe { self.queue.launch(kernel, blocks, args) }
    }

    pub fn resident_blocks<Args>(&mut self, kernel: &Kernel<Args>) -> Result<usize> {
        self.load(kernel)?;
        let own = self.queue.resident_blocks(kernel)? / self.queue.multiprocessors();
        let most =
            BLOCKS.min(THREADS / kernel.threads).min(SHARED_BYTES / kernel.shared_bytes.max(1));
        Ok(own.min(most as usize) * self.multiprocessors())
    }

    pub unsafe fn launch_together<Args>(
        &mut self,
        kernel: &Kernel<Args>,
        blocks: u32,
        args: Args,
    ) -> Result<()> {
        assert!(blocks as usize <= self.resident_blocks(kernel)?, "the blocks do not fit at once");
        // SAFETY: the caller's condition.
        unsafe { self.queue.launch_together(kernel, blocks, args) }
    }
}

impl Deref for AsT4 {
    type Target = Queue;

    fn deref(&self) -> &Queue {
        &self.queue
    }
}

impl DerefMut for AsT4 {
    fn deref_mut(&mut self) -> &mut Queue {
        &mut self.queue
    }
}
