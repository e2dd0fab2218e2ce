//! Where work runs. This is the only module that names `cust`.

#[cfg(all(test, feature = "cuda"))]
mod as_t4;
mod backend;
mod counts;
#[cfg(feature = "cuda")]
mod cuda;
#[cfg(feature = "cuda")]
mod driver;
#[cfg(test)]
mod emulated;
mod gpu;
mod host_memory;
#[cfg(feature = "cuda")]
mod queue;
#[cfg(test)]
mod tests;

use std::fmt;

pub(crate) use backend::Backend;
pub(crate) use counts::Counts;
pub use gpu::Span;
pub(crate) use gpu::{Buffer, Gpu};
pub(crate) use host_memory::free_host_bytes;
pub use host_memory::require_host_bytes;

use crate::Result;
use crate::cluster::Cluster;

/// The width of the floating-point numbers that a solver works in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Precision {
    /// About 7 digits. Far quicker on a desktop GPU.
    F32,
    /// About 16 digits.
    #[default]
    F64,
}

/// Where solvers should run. It is cheap to clone, and threads may share it.
#[derive(Clone, Debug)]
pub struct Device {
    request: Request,
    pub(crate) cluster: Cluster,
}

#[derive(Clone, Copy, Debug)]
enum Request {
    Auto(usize),
    Cpu,
    Gpu(usize),
    #[cfg(test)]
    Emulated(emulated::Setup),
    #[cfg(all(test, feature = "cuda"))]
    AsT4,
}

/// The size of a job, for choosing a device.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Work {
    /// Its time on one core of a recent CPU.
    pub core_seconds: f64,
    /// Its floating-point instructions on a GPU, or as many as would take the same time.
    pub gpu_instructions: f64,
    /// The width of those instructions.
    pub precision: Precision,
}

/// Starting the driver and a context, and ending them at exit.
const GPU_START_SECONDS: f64 = 0.33;
/// Allocations, transfers and launches of a small job on a card that is running.
const GPU_JOB_SECONDS: f64 = 1e-3;

/// A card's `f32` instructions a second, and how many times slower it is in `f64`.
type Speed = (f64, u32);
const H100: Speed = (3.3e13, 2);

impl Work {
    /// No work yet: only a device that was asked for by name is chosen for it.
    pub const NONE: Self =
        Self { core_seconds: 0.0, gpu_instructions: 0.0, precision: Precision::F64 };

    /// So many `f64` instructions, in loops that fill a CPU's SIMD lanes.
    pub fn of_f64(instructions: f64) -> Self {
        /// How many of them one core does in a second.
        const CORE_RATE: f64 = 1.5e10;
        let core_seconds = instructions / CORE_RATE;
        Self { core_seconds, gpu_instructions: instructions, precision: Precision::F64 }
    }

    /// The same job, if it can keep only so many threads busy: the others' idle time counts as work.
    pub fn on_at_most(self, busy_threads: f64) -> Self {
        let threads = rayon::current_num_threads() as f64;
        Self { core_seconds: self.core_seconds * threads / busy_threads.min(threads), ..self }
    }

    fn cpu_seconds(&self) -> f64 {
        self.core_seconds / rayon::current_num_threads() as f64
    }

    fn gpu_seconds(&self, (f32_rate, f64_slowdown): Speed) -> f64 {
        let slowdown = if self.precision == Precision::F64 { f64_slowdown } else { 1 };
        self.gpu_instructions * f64::from(slowdown) / f32_rate
    }
}

impl Device {
    fn of(request: Request) -> Self {
        Self { request, cluster: Cluster::default() }
    }

    /// The CPU or the first GPU, whichever should end a job sooner. If the GPU is missing or too
    /// full, the CPU does the job, and [`DeviceUsed::note`] says why. A card that fails or fills up
    /// after the work has begun gives [`Error::Gpu`](crate::Error::Gpu).
    pub fn auto() -> Self {
        Self::auto_with_gpu(0)
    }

    /// Like [`auto`](Self::auto), with another GPU in mind.
    pub fn auto_with_gpu(index: usize) -> Self {
        Self::of(Request::Auto(index))
    }

    /// The CPU, with the threads of the current `rayon` pool.
    pub fn cpu() -> Self {
        Self::of(Request::Cpu)
    }

    /// A GPU, which is started now. Work on it never falls back to the CPU.
    pub fn gpu(index: usize) -> Result<Self> {
        gpu::cards::start(index)?;
        Ok(Self::of(Request::Gpu(index)))
    }

    /// The machine's GPUs, or the reason why there are none.
    pub fn gpus() -> Result<Vec<GpuInfo>> {
        gpu::cards::list()
    }

    /// Starts the GPU that [`auto`](Self::auto) has in mind, if there is one. Call it beside the
    /// reading of a large input, so that the two overlap.
    pub fn warm_up(&self) {
        if let Request::Auto(index) = self.request {
            // A failure comes up again, and is reported, when a job wants the card.
            let _ = gpu::cards::start(index);
        }
    }

    /// The name of the card, if one was asked for with [`gpu`](Self::gpu).
    #[doc(hidden)]
    pub fn gpu_name(&self) -> Option<String> {
        let Request::Gpu(index) = self.request else { return None };
        gpu::cards::usable(index).ok().map(|card| card.name)
    }

    /// The same device, as one of a cluster's.
    #[doc(hidden)]
    pub fn in_cluster(self, cluster: &Cluster) -> Self {
        Self { cluster: cluster.clone(), ..self }
    }

    pub(crate) fn is_auto(&self) -> bool {
        matches!(self.request, Request::Auto(_))
    }

    #[cfg(test)]
    pub(crate) fn is_cpu(&self) -> bool {
        matches!(self.request, Request::Cpu)
    }

    /// The GPU that should do this work, if any.
    pub(crate) fn gpu_for(&self, work: Work) -> Result<Option<Gpu>> {
        match self.request {
            Request::Cpu => Ok(None),
            Request::Gpu(index) => Gpu::open(index).map(Some),
            Request::Auto(index) => {
                let started = gpu::cards::is_started(index);
                let card = || gpu::cards::usable(index);
                gpu_is_quicker(work, started, card)?.then(|| Gpu::open(index)).transpose()
            }
            #[cfg(test)]
            Request::Emulated(setup) => Ok(Some(Gpu::Emulated(emulated::Emulated::new(setup)))),
            #[cfg(all(test, feature = "cuda"))]
            Request::AsT4 => Ok(Some(Gpu::AsT4(as_t4::AsT4::new()?))),
        }
    }

    /// The emulator, with a card of this much memory.
    #[cfg(test)]
    pub(crate) fn emulated(seed: u64, memory_bytes: usize) -> Self {
        Self::of(Request::Emulated(emulated::Setup { seed, memory_bytes }))
    }

    /// The first GPU, with the limits of a T4.
    #[cfg(all(test, feature = "cuda"))]
    pub(crate) fn as_t4() -> Self {
        Self::of(Request::AsT4)
    }
}

/// Asks about the card only if a fast one would win, since merely asking starts the driver.
fn gpu_is_quicker(
    work: Work,
    started: bool,
    card: impl FnOnce() -> Result<GpuInfo>,
) -> Result<bool> {
    let to_spare = work.cpu_seconds() - if started { GPU_JOB_SECONDS } else { GPU_START_SECONDS };
    let wins = |speed| work.gpu_seconds(speed) < to_spare;
    let may_win = if started { to_spare > 0.0 } else { wins(H100) };
    Ok(may_win && wins(card().map(|it| (it.f32_instructions_per_second, it.f64_slowdown))?))
}

/// A GPU in this machine.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GpuInfo {
    /// What to pass to [`Device::gpu`].
    pub index: usize,
    /// The card's name.
    pub name: String,
    /// Its memory.
    pub memory_bytes: u64,
    /// Its streaming multiprocessors.
    pub multiprocessors: u32,
    /// Its compute capability, as major and minor.
    pub compute_capability: (u32, u32),
    /// How many times slower it is in `f64` than in `f32`.
    pub f64_slowdown: u32,
    /// Why it cannot be used, if it cannot.
    pub problem: Option<String>,
    f32_instructions_per_second: f64,
}

/// Where a solver did its latest job.
#[derive(Clone, Debug)]
pub struct DeviceUsed {
    gpu_name: Option<String>,
    threads: usize,
    note: Option<String>,
}

impl DeviceUsed {
    pub(crate) fn cpu(note: Option<String>) -> Self {
        Self { gpu_name: None, threads: rayon::current_num_threads(), note }
    }

    pub(crate) fn gpu(gpu: &Gpu) -> Self {
        Self { gpu_name: Some(gpu.name().into()), threads: 0, note: None }
    }

    /// The card's name, or `None` for the CPU.
    pub fn gpu_name(&self) -> Option<&str> {
        self.gpu_name.as_deref()
    }

    /// Why [`Device::auto`] took the CPU.
    pub fn note(&self) -> Option<&str> {
        self.note.as_deref()
    }
}

impl fmt::Display for DeviceUsed {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match (&self.gpu_name, self.threads) {
            (Some(name), _) => write!(out, "{name}")?,
            (None, 1) => write!(out, "the CPU, 1 thread")?,
            (None, threads) => write!(out, "the CPU, {threads} threads")?,
        }
        self.note.iter().try_for_each(|note| write!(out, " ({note})"))
    }
}
