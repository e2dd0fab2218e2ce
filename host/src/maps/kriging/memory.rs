//! Whether a system of all samples fits.

use crate::device::{self, Work};
use crate::{Device, Error, Result};

/// Refuses a system of all samples that no device on offer has room for.
pub fn check_memory(device: &Device, samples: usize) -> Result<()> {
    let on_host = check_host_memory(samples);
    let core_seconds = if on_host.is_ok() { 0.0 } else { f64::INFINITY };
    match device.gpu_for(Work { core_seconds, ..Work::NONE }) {
        Ok(Some(gpu)) => {
            match shortfall(samples, super::gpu::system_bytes(samples), gpu.free_bytes()? as u64) {
                None => Ok(()),
                Some(_) if device.is_auto() => on_host,
                Some(cause) => Err(Error::gpu_full(cause)),
            }
        }
        Err(cause) if !device.is_auto() => Err(cause),
        _ => on_host,
    }
}

pub fn check_host_memory(samples: usize) -> Result<()> {
    shortfall(samples, super::cpu::system_bytes(samples), device::free_host_bytes())
        .map_or(Ok(()), |cause| Err(Error::TooLarge(cause)))
}

fn shortfall(samples: usize, needed: u64, free: u64) -> Option<String> {
    (needed > free).then(|| {
        format!(
            "kriging from all {samples} samples needs {} MiB of memory, and {} MiB are free; use the \
             nearest ones, as with --neighbors 32",
            needed.div_ceil(1 << 20),
            free >> 20
        )
    })
}
