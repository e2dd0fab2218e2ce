//! The machine's cards: finding them, starting them, and loading kernels onto them.
//!
//! A started card keeps its context and modules until the process ends, as under the CUDA runtime.
//! So nothing can outlive its context, and only the first solver pays for the start.

use std::collections::HashMap;
use std::sync::atomic::AtomicPtr;
use std::sync::{Mutex, MutexGuard, PoisonError};

use cust::context::{Context, CurrentContext};
use cust::device::{Device, DeviceAttribute};
use cust::error::CudaResult;
use cust::function::Function;
use cust::module::Module;
use cust::{CudaApiVersion, CudaFlags, sys};

use super::{GpuInfo, driver};
use crate::{Error, Result};

/// What the committed PTX needs: sm_75, and version 7.8 of the language.
const LEAST_CAPABILITY: (u32, u32) = (7, 5);
const LEAST_CUDA: (i32, i32) = (11, 8);

/// Turns the failure of a driver call into an [`Error`].
pub trait Explain<T> {
    /// `what` completes "the GPU failed to".
    fn or_failed_to(self, what: &str) -> Result<T>;
}

impl<T, E> Explain<T> for Result<T, E> {
    fn or_failed_to(self, what: &str) -> Result<T> {
        /// With less than this, the driver's own steps fail too, under codes that do not say why.
        const NEARLY_FULL: usize = 32 << 20;
        self.map_err(|_| {
            let cause = format!("the GPU failed to {what}: {}", driver::last_failure());
            match cust::memory::mem_get_info() {
                Ok((free @ ..NEARLY_FULL, _)) => {
                    Error::gpu_full(format!("{} MiB are free, and {cause}", free >> 20))
                }
                _ => Error::gpu(cause),
            }
        })
    }
}

/// The same for a call that `cust` does not wrap.
pub fn succeeded(code: sys::CUresult, what: &str) -> Result<()> {
    if code == sys::CUresult::CUDA_SUCCESS { Ok(()) } else { Err(code).or_failed_to(what) }
}

/// A started GPU.
pub struct Card {
    pub info: GpuInfo,
    /// The most that one block may have.
    pub shared_bytes: u32,
    /// The pinned memory of a queue that has ended, or null. Pinning takes longer than a small job.
    pub spare_staging: AtomicPtr<u8>,
    context: Context,
    loaded: Mutex<Loaded>,
}

#[derive(Default)]
struct Loaded {
    modules: HashMap<&'static str, &'static Module>,
    functions: HashMap<&'static str, &'static Function<'static>>,
}

// SAFETY: the driver lets any thread use a module, once the context is bound to that thread.
unsafe impl Send for Loaded {}

static STARTED: Mutex<Vec<&'static Card>> = Mutex::new(Vec::new());

/// Entries are only ever added whole, so a panic elsewhere leaves these tables sound.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Every card that the driver shows: at least one.
pub fn list() -> Result<Vec<GpuInfo>> {
    cust::init(CudaFlags::empty()).map_err(|_| Error::gpu(driver::last_failure()))?;
    let version = CudaApiVersion::get().or_failed_to("give its driver's version")?;
    let (major, minor) = (version.major(), version.minor());
    if (major, minor) < LEAST_CUDA {
        return Err(Error::gpu(format!(
            "the NVIDIA driver is too old: it has CUDA {major}.{minor}; install 520 or later"
        )));
    }
    match Device::num_devices().or_failed_to("list its cards")? {
        0 => Err(Error::gpu("the NVIDIA driver shows no GPU")),
        count => (0..count).map(|index| describe(index).or_failed_to("describe itself")).collect(),
    }
}

fn describe(index: u32) -> CudaResult<GpuInfo> {
    use DeviceAttribute as Ask;
    let device = Device::get_device(index)?;
    let ask = |attribute| device.get_attribute(attribute).map(i32::unsigned_abs);
    let capability = (ask(Ask::ComputeCapabilityMajor)?, ask(Ask::ComputeCapabilityMinor)?);
    let multiprocessors = ask(Ask::MultiprocessorCount)?;
    let lanes = if capability <= (8, 0) { 64 } else { 128 };
    let hertz = 1e3 * f64::from(ask(Ask::ClockRate)?);
    Ok(GpuInfo {
        index: index as usize,
        name: device.name()?,
        memory_bytes: device.total_memory()? as u64,
        multiprocessors,
        compute_capability: capability,
        f64_slowdown: ask(Ask::SingleToDoublePrecisionPerfRatio)?,
        problem: (capability < LEAST_CAPABILITY)
            .then(|| "it is older than compute capability 7.5 (Turing)".into()),
        f32_instructions_per_second: f64::from(multiprocessors * lanes) * hertz,
    })
}

/// The card with this index, if our kernels can run on it.
pub fn usable(index: usize) -> Result<GpuInfo> {
    let cards = list()?;
    match cards.get(index) {
        None => {
            Err(Error::gpu(format!("there is no GPU {index}; the last is {}", cards.len() - 1)))
        }
        Some(GpuInfo { name, problem: Some(problem), .. }) => {
            Err(Error::gpu(format!("GPU {index}, {name}, cannot be used: {problem}")))
        }
        Some(card) => Ok(card.clone()),
    }
}

pub fn is_started(index: usize) -> bool {
    lock(&STARTED).iter().any(|card| card.info.index == index)
}

/// Starts a card, unless it is running already.
pub fn start(index: usize) -> Result<&'static Card> {
    let mut started = lock(&STARTED);
    if let Some(card) = started.iter().find(|card| card.info.index == index) {
        return Ok(card);
    }
    let info = usable(index)?;
    let device = Device::get_device(index as u32).or_failed_to("start")?;
    let (context, shared_bytes) =
        (Context::new(device).or_failed_to("start")?, most_shared(device)?);
    let (spare_staging, loaded) = Default::default();
    let card = Box::leak(Box::new(Card { info, shared_bytes, spare_staging, context, loaded }));
    started.push(card);
    Ok(card)
}

fn most_shared(device: Device) -> Result<u32> {
    use sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN as MOST;
    let mut bytes = 0;
    // SAFETY: the call writes one integer.
    let code = unsafe { sys::cuDeviceGetAttribute(&raw mut bytes, MOST, device.as_raw()) };
    succeeded(code, "describe itself").map(|()| bytes.unsigned_abs())
}

impl Card {
    /// Makes this the calling thread's card. Every use of the driver starts with it.
    pub fn bind(&self) -> Result<()> {
        CurrentContext::set_current(&self.context).or_failed_to("bind its context")
    }

    /// A kernel, whose module is compiled and loaded on first use. The card must be bound.
    pub fn function(
        &self,
        module: &'static str,
        name: &'static str,
    ) -> Result<&'static Function<'static>> {
        let mut loaded = lock(&self.loaded);
        if let Some(function) = loaded.functions.get(name) {
            return Ok(function);
        }
        if !loaded.modules.contains_key(module) {
            let (_, ptx) = (ferrowarp_kernels::MODULES.iter().find(|(name, _)| *name == module))
                .expect("every kernel's module is listed");
            let compiled = Module::from_ptx(ptx, &[]).or_failed_to("load our kernels")?;
            loaded.modules.insert(module, Box::leak(Box::new(compiled)));
        }
        let function = loaded.modules[module].get_function(name).or_failed_to("find a kernel")?;
        self.allow_all_shared_memory(&function)?;
        Ok(loaded.functions.entry(name).or_insert(Box::leak(Box::new(function))))
    }

    /// Without this, the driver refuses a launch that asks for over 48 KiB.
    fn allow_all_shared_memory(&self, function: &Function) -> Result<()> {
        use sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES as MOST;
        // SAFETY: the function is loaded, and the card is bound.
        let code =
            unsafe { sys::cuFuncSetAttribute(function.to_raw(), MOST, self.shared_bytes as i32) };
        succeeded(code, "load our kernels")
    }
}
