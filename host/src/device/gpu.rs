//! What a field's `gpu.rs` works with: buffers, copies and typed launches.

// With neither back end compiled in, `Gpu` has no variants and its methods have nothing to do.
#![cfg_attr(not(any(feature = "cuda", test)), allow(unused_variables))]

use std::marker::PhantomData;

use bytemuck::Pod;
use ferrowarp_kernels::simt::Kernel;

use crate::{Error, Result};

#[cfg(feature = "cuda")]
pub(super) use super::cuda as cards;

#[cfg(not(feature = "cuda"))]
pub(super) mod cards {
    use crate::{Error, GpuInfo, Result};

    fn absent<T>() -> Result<T> {
        Err(Error::gpu("this program was built without ferrowarp's feature `cuda`"))
    }

    pub fn list() -> Result<Vec<GpuInfo>> {
        absent()
    }

    pub fn usable(_index: usize) -> Result<GpuInfo> {
        absent()
    }

    pub fn start(_index: usize) -> Result<super::Gpu> {
        absent()
    }

    pub fn is_started(_index: usize) -> bool {
        false
    }
}

/// One solver's queue of work on a GPU. Launches return at once, and run in order.
pub enum Gpu {
    #[cfg(feature = "cuda")]
    Cuda(super::queue::Queue),
    #[cfg(test)]
    Emulated(super::emulated::Emulated),
    #[cfg(all(test, feature = "cuda"))]
    AsT4(super::as_t4::AsT4),
}

/// Evaluates an expression for whichever back end a [`Gpu`] holds.
macro_rules! forward {
    ($gpu:expr, $pattern:pat => $call:expr) => {
        match *$gpu {
            #[cfg(feature = "cuda")]
            Gpu::Cuda($pattern) => $call,
            #[cfg(test)]
            Gpu::Emulated($pattern) => $call,
            #[cfg(all(test, feature = "cuda"))]
            Gpu::AsT4($pattern) => $call,
        }
    };
}

/// Device memory, which is freed when this is dropped.
pub trait Allocation: Send + Sync {
    /// Its start, aligned to 16 bytes at least.
    fn address(&self) -> *mut u8;
}

/// An array in device memory.
pub struct Buffer<T> {
    memory: Option<Box<dyn Allocation>>,
    len: usize,
    item: PhantomData<T>,
}

impl<T> Default for Buffer<T> {
    fn default() -> Self {
        Self { memory: None, len: 0, item: PhantomData }
    }
}

impl<T> Buffer<T> {
    pub fn len(&self) -> usize {
        self.len
    }

    /// For a kernel to read through. It is null if the buffer is empty.
    pub fn as_ptr(&self) -> *const T {
        self.memory.as_ref().map_or(std::ptr::null(), |memory| memory.address().cast())
    }

    /// For a kernel to write through.
    pub fn as_mut_ptr(&mut self) -> *mut T {
        self.as_ptr().cast_mut()
    }
}

/// How long one kernel or transfer took, by the device's own clock.
#[derive(Clone, Debug)]
pub struct Span {
    /// The kernel's name, `upload` or `download`.
    pub name: &'static str,
    /// Its time.
    pub seconds: f64,
}

impl Gpu {
    pub(super) fn open(index: usize) -> Result<Self> {
        #[cfg(feature = "cuda")]
        return super::queue::Queue::new(cards::start(index)?).map(Self::Cuda);
        #[cfg(not(feature = "cuda"))]
        cards::start(index)
    }

    pub fn name(&self) -> &str {
        forward!(self, ref it => it.name())
    }

    pub fn multiprocessors(&self) -> usize {
        forward!(self, ref it => it.multiprocessors())
    }

    /// The most shared memory that a block may ask for: 64 KiB or more.
    pub fn most_shared_bytes(&self) -> usize {
        forward!(self, ref it => it.most_shared_bytes())
    }

    /// Whether the modules for sm_90 run on it.
    pub fn runs_sm90(&self) -> bool {
        forward!(self, ref it => it.runs_sm90())
    }

    pub fn free_bytes(&self) -> Result<usize> {
        forward!(self, ref it => it.free_bytes())
    }

    /// Gives a buffer room for at least `len` items. What it held is lost if it has to grow.
    pub fn reserve<T: Pod>(&mut self, buffer: &mut Buffer<T>, len: usize) -> Result<()> {
        if len > buffer.len {
            *buffer = Buffer::default();
            let memory = self.allocate(len * size_of::<T>())?;
            *buffer = Buffer { memory: Some(memory), len, item: PhantomData };
        }
        Ok(())
    }

    fn allocate(&mut self, bytes: usize) -> Result<Box<dyn Allocation>> {
        forward!(self, ref mut it => it.allocate(bytes))
    }

    /// A new buffer with room for `len` items.
    pub fn buffer<T: Pod>(&mut self, len: usize) -> Result<Buffer<T>> {
        let mut buffer = Buffer::default();
        self.reserve(&mut buffer, len).map(|()| buffer)
    }

    /// A new buffer with these items.
    pub fn buffer_of<T: Pod>(&mut self, items: &[T]) -> Result<Buffer<T>> {
        let mut buffer = Buffer::default();
        self.upload(items, &mut buffer)?;
        Ok(buffer)
    }

    /// Copies items to the start of a buffer, which grows if it must.
    pub fn upload<T: Pod>(&mut self, items: &[T], to: &mut Buffer<T>) -> Result<()> {
        self.reserve(to, items.len())?;
        self.upload_at(items, to, 0)
    }

    /// Copies items into a buffer, from item `first` on.
    pub fn upload_at<T: Pod>(
        &mut self,
        items: &[T],
        to: &mut Buffer<T>,
        first: usize,
    ) -> Result<()> {
        assert!(first + items.len() <= to.len, "the buffer is shorter than the copy");
        let (bytes, to): (&[u8], *mut u8) =
            (bytemuck::cast_slice(items), to.as_mut_ptr().wrapping_add(first).cast());
        // SAFETY: the buffer has room for the items.
        forward!(self, ref mut it => unsafe { it.upload(bytes, to) })
    }

    /// Fills `items` from item `first` of a buffer on, once the launches before have ended.
    pub fn download<T: Pod>(
        &mut self,
        from: &Buffer<T>,
        first: usize,
        items: &mut [T],
    ) -> Result<()> {
        assert!(first + items.len() <= from.len, "the buffer is shorter than the copy");
        let (from, bytes): (*const u8, &mut [u8]) =
            (from.as_ptr().wrapping_add(first).cast(), bytemuck::cast_slice_mut(items));
        // SAFETY: the buffer holds that many items.
        forward!(self, ref mut it => unsafe { it.download(from, bytes) })
    }

    /// The first `len` items of a buffer.
    pub fn items<T: Pod>(&mut self, from: &Buffer<T>, len: usize) -> Result<Vec<T>> {
        let mut items = bytemuck::zeroed_vec(len);
        self.download(from, 0, &mut items).map(|()| items)
    }

    /// One item of a buffer.
    pub fn item<T: Pod>(&mut self, from: &Buffer<T>, index: usize) -> Result<T> {
        let mut item = [T::zeroed()];
        self.download(from, index, &mut item).map(|()| item[0])
    }

    /// Loads a kernel's module now, and not at its first launch, while `auto` can still turn back.
    pub fn load<Args>(&mut self, kernel: &Kernel<Args>) -> Result<()> {
        forward!(self, ref mut it => it.load(kernel).map(drop))
    }

    /// Queues `blocks` blocks of a kernel, which may be none.
    ///
    /// # Safety
    /// The kernel's own conditions hold for `args`, whose pointers are from this GPU's buffers.
    pub unsafe fn launch<Args: Copy + 'static>(
        &mut self,
        kernel: &Kernel<Args>,
        blocks: usize,
        args: Args,
    ) -> Result<()> {
        let Some(blocks) = grid_size(blocks)? else { return Ok(()) };
        // SAFETY: the caller's condition.
        forward!(self, ref mut it => unsafe { it.launch(kernel, blocks, args) })
    }

    /// The most blocks of a kernel that can run at once.
    pub fn resident_blocks<Args>(&mut self, kernel: &Kernel<Args>) -> Result<usize> {
        forward!(self, ref mut it => it.resident_blocks(kernel))
    }

    /// Queues a kernel whose blocks all run at once, as a grid barrier needs. It fails if there are
    /// more than [`resident_blocks`](Self::resident_blocks).
    ///
    /// # Safety
    /// As for [`launch`](Self::launch).
    pub unsafe fn launch_together<Args: Copy + 'static>(
        &mut self,
        kernel: &Kernel<Args>,
        blocks: usize,
        args: Args,
    ) -> Result<()> {
        let Some(blocks) = grid_size(blocks)? else { return Ok(()) };
        // SAFETY: the caller's condition.
        forward!(self, ref mut it => unsafe { it.launch_together(kernel, blocks, args) })
    }

    /// Blocks for a kernel whose threads stride over `items`: enough to fill the card, and never 0.
    pub fn striding_blocks<Args>(&self, kernel: &Kernel<Args>, items: usize) -> usize {
        items.div_ceil(kernel.threads as usize).clamp(1, 8 * self.multiprocessors())
    }

    /// The kernels and transfers since the last call. They are timed only from the first call on.
    pub fn take_spans(&mut self) -> Result<Vec<Span>> {
        forward!(self, ref mut it => it.take_spans())
    }
}

/// The driver takes from 1 to 2³¹ − 1 blocks.
fn grid_size(blocks: usize) -> Result<Option<u32>> {
    match i32::try_from(blocks) {
        Ok(blocks) => Ok((blocks > 0).then_some(blocks.unsigned_abs())),
        Err(_) => Err(Error::gpu(format!(
            "the job needs {blocks} blocks in one launch, too many for a GPU"
        ))),
    }
}

#[test]
fn only_grids_that_the_driver_takes_are_launched() {
    assert_eq!(
        [0, 1, (1 << 31) - 1].map(|it| grid_size(it).unwrap()),
        [None, Some(1), Some(u32::MAX / 2)]
    );
    assert!(matches!(grid_size(1 << 31), Err(Error::Gpu { .. })));
}
