//! A stream of copies and launches on a real card.

use std::mem::ManuallyDrop;
use std::ptr::null_mut;
use std::sync::atomic::Ordering;

use cust::context::CurrentContext;
use cust::event::{Event, EventFlags};
use cust::function::Function;
use cust::memory::{self, DevicePointer};
use cust::stream::{Stream, StreamFlags};
use cust::sys;
use ferrowarp_kernels::simt::Kernel;
use rayon::prelude::*;

use super::cuda::{Card, Explain, succeeded};
use super::gpu::{Allocation, Span};
use crate::{Error, Result};

/// Copies pass through pinned memory in pieces of this size. Pinning is slow, so it is modest.
const STAGING_BYTES: usize = 8 << 20;

pub struct Queue {
    card: &'static Card,
    stream: ManuallyDrop<Stream>,
    staging: *mut u8,
    /// The events round each step, while timing is on.
    timed_steps: Option<Vec<(&'static str, Event, Event)>>,
}

// SAFETY: a queue owns its staging memory, and binds the card to whichever thread uses it.
unsafe impl Send for Queue {}

struct Memory {
    card: &'static Card,
    address: u64,
}

impl Allocation for Memory {
    fn address(&self) -> *mut u8 {
        std::ptr::without_provenance_mut(self.address as usize)
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // If these fail the context is lost, and its memory with it.
        let _ = self.card.bind();
        // Freeing waits for the card in practice, but the driver's manual does not promise that.
        let _ = CurrentContext::synchronize();
        // SAFETY: this owns the address, and no kernel still uses it.
        let _ = unsafe { memory::cuda_free(DevicePointer::<u8>::from_raw(self.address)) };
    }
}

impl Queue {
    pub fn new(card: &'static Card) -> Result<Self> {
        card.bind()?;
        let stream = Stream::new(StreamFlags::DEFAULT, None).or_failed_to("make a stream")?;
        let staging = match card.spare_staging.swap(null_mut(), Ordering::AcqRel) {
            spare if !spare.is_null() => spare,
            // SAFETY: the memory is zeroed before any slice is made of it.
            _ => unsafe {
                let staging = memory::cuda_malloc_locked::<u8>(STAGING_BYTES);
                let staging = staging.or_failed_to("pin memory")?;
                staging.write_bytes(0, STAGING_BYTES);
                staging
            },
        };
        Ok(Self { card, stream: ManuallyDrop::new(stream), staging, timed_steps: None })
    }

    pub fn name(&self) -> &str {
        &self.card.info.name
    }

    pub fn multiprocessors(&self) -> usize {
        self.card.info.multiprocessors as usize
    }

    pub fn most_shared_bytes(&self) -> usize {
        self.card.shared_bytes as usize
    }

    pub fn runs_sm90(&self) -> bool {
        self.card.info.compute_capability >= (9, 0)
    }

    pub fn free_bytes(&self) -> Result<usize> {
        self.card.bind()?;
        Ok(memory::mem_get_info().or_failed_to("count its memory")?.0)
    }

    pub fn allocate(&mut self, bytes: usize) -> Result<Box<dyn Allocation>> {
        self.card.bind()?;
        // SAFETY: only kernels and copies use the memory, under conditions of their own.
        match unsafe { memory::cuda_malloc::<u8>(bytes) } {
            Ok(pointer) => Ok(Box::new(Memory { card: self.card, address: pointer.as_raw() })),
            Err(cust::error::CudaError::OutOfMemory) => {
                let free = self.free_bytes()?;
                Err(Error::gpu_full(format!(
                    "the job needs {} MiB more, and {} MiB are free",
                    bytes.div_ceil(1 << 20),
                    free >> 20
                )))
            }
            Err(other) => Err(other).or_failed_to("allocate memory"),
        }
    }

    /// # Safety
    /// `to` is device memory with room for the bytes.
    pub unsafe fn upload(&mut self, bytes: &[u8], to: *mut u8) -> Result<()> {
        for (to, piece) in (to as u64..).step_by(STAGING_BYTES).zip(bytes.chunks(STAGING_BYTES)) {
            copy(piece, self.staged(piece.len()));
            let from = self.staging.cast();
            // SAFETY: the caller's condition, and the staging memory holds the piece.
            self.transfer("upload", |stream| unsafe {
                sys::cuMemcpyHtoDAsync_v2(to, from, piece.len(), stream)
            })?;
        }
        Ok(())
    }

    /// # Safety
    /// `from` is device memory that holds that many bytes.
    pub unsafe fn download(&mut self, from: *const u8, bytes: &mut [u8]) -> Result<()> {
        let starts = (from as u64..).step_by(STAGING_BYTES);
        for (from, piece) in starts.zip(bytes.chunks_mut(STAGING_BYTES)) {
            let to = self.staging.cast();
            // SAFETY: the caller's condition, and the staging memory has room for the piece.
            self.transfer("download", |stream| unsafe {
                sys::cuMemcpyDtoHAsync_v2(to, from, piece.len(), stream)
            })?;
            copy(self.staged(piece.len()), piece);
        }
        Ok(())
    }

    pub fn load<Args>(&mut self, kernel: &Kernel<Args>) -> Result<&'static Function<'static>> {
        self.card.bind()?;
        self.card.function(kernel.module, kernel.name)
    }

    /// # Safety
    /// The kernel's own conditions hold for `args`.
    pub unsafe fn launch<Args>(
        &mut self,
        kernel: &Kernel<Args>,
        blocks: u32,
        args: Args,
    ) -> Result<()> {
        let function = self.load(kernel)?;
        let addresses = (kernel.addresses)(&args);
        self.step(kernel.name, |stream| {
            // SAFETY: the caller's condition; one declaration gave both the entry and `Args`.
            unsafe {
                stream.launch(function, blocks, kernel.threads, kernel.shared_bytes, &addresses)
            }
            .or_failed_to("launch a kernel")
        })
    }

    pub fn resident_blocks<Args>(&mut self, kernel: &Kernel<Args>) -> Result<usize> {
        let (function, shared_bytes) = (self.load(kernel)?, kernel.shared_bytes as usize);
        let each =
            function.max_active_blocks_per_multiprocessor(kernel.threads.into(), shared_bytes);
        Ok(each.or_failed_to("size a launch")? as usize * self.multiprocessors())
    }

    /// # Safety
    /// The kernel's own conditions hold for `args`.
    pub unsafe fn launch_together<Args>(
        &mut self,
        kernel: &Kernel<Args>,
        blocks: u32,
        args: Args,
    ) -> Result<()> {
        let (function, &Kernel { threads, shared_bytes, .. }) =
            (self.load(kernel)?.to_raw(), kernel);
        let mut addresses = (kernel.addresses)(&args);
        self.step(kernel.name, |stream| {
            let (stream, addresses) = (stream.as_inner(), addresses.as_mut_ptr());
            // SAFETY: the caller's condition; one declaration gave both the entry and `Args`.
            let code = unsafe {
                sys::cuLaunchCooperativeKernel(
                    function,
                    blocks,
                    1,
                    1,
                    threads,
                    1,
                    1,
                    shared_bytes,
                    stream,
                    addresses,
                )
            };
            succeeded(code, "launch a kernel")
        })
    }

    pub fn take_spans(&mut self) -> Result<Vec<Span>> {
        self.card.bind()?;
        self.wait()?;
        let span = |(name, start, end): (_, Event, Event)| {
            let milliseconds = end.elapsed_time_f32(&start).or_failed_to("tell the time")?;
            Ok(Span { name, seconds: f64::from(milliseconds) / 1e3 })
        };
        self.timed_steps.replace(Vec::new()).into_iter().flatten().map(span).collect()
    }

    fn staged(&mut self, len: usize) -> &mut [u8] {
        // SAFETY: the memory is initialised, and every transfer has ended before it returns.
        unsafe { &mut std::slice::from_raw_parts_mut(self.staging, STAGING_BYTES)[..len] }
    }

    /// Starts a copy and waits for it.
    fn transfer(
        &mut self,
        name: &'static str,
        start: impl FnOnce(sys::CUstream) -> sys::CUresult,
    ) -> Result<()> {
        self.card.bind()?;
        self.step(name, |stream| succeeded(start(stream.as_inner()), name))?;
        self.wait()
    }

    /// Queues something, between two events if timing is on.
    fn step(
        &mut self,
        name: &'static str,
        queue: impl FnOnce(&Stream) -> Result<()>,
    ) -> Result<()> {
        let stream = &*self.stream;
        let Some(steps) = &mut self.timed_steps else { return queue(stream) };
        let mark = || {
            let event = Event::new(EventFlags::DEFAULT).or_failed_to("make an event")?;
            event.record(stream).or_failed_to("record an event").map(|()| event)
        };
        let start = mark()?;
        queue(stream)?;
        steps.push((name, start, mark()?));
        Ok(())
    }

    /// A fault inside a kernel comes to light here.
    fn wait(&self) -> Result<()> {
        self.stream.synchronize().or_failed_to("finish its work")
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        // If these fail the context is lost, and all that it held with it.
        let _ = self.card.bind();
        let surplus = self.card.spare_staging.swap(self.staging, Ordering::AcqRel);
        // SAFETY: this owns both, no transfer is under way, and neither is used again.
        unsafe {
            ManuallyDrop::drop(&mut self.stream);
            if !surplus.is_null() {
                let _ = memory::cuda_free_locked(surplus);
            }
        }
    }
}

/// One core copies at a fifth of the bus's speed.
fn copy(from: &[u8], to: &mut [u8]) {
    const PIECE: usize = 512 << 10;
    (to.par_chunks_mut(PIECE).zip(from.par_chunks(PIECE)))
        .for_each(|(to, from)| to.copy_from_slice(from));
}
