//! The flags that every command takes.

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
use ferrowarp::Device;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum DeviceKind {
    Auto,
    Cpu,
    Gpu,
}

#[derive(Args)]
#[command(next_help_heading = "Common options")]
pub struct Globals {
    /// Where to compute; `auto` takes whichever should end sooner
    #[arg(long, global = true, value_enum, ignore_case = true, default_value = "auto")]
    device: DeviceKind,
    /// Which GPU, as `ferrowarp devices` numbers them
    #[arg(long, global = true, value_name = "INDEX", default_value_t = 0)]
    gpu: usize,
    /// CPU threads [default: one for each core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Print one JSON object in place of the summary
    #[arg(long, global = true)]
    pub json: bool,
}

/// A GPU, or the reason for going without.
pub type GpuOrReason = Result<Device, String>;

impl Globals {
    pub fn start_threads(&self) -> Result<()> {
        let threads = self.threads.map_or(0, usize::from);
        Ok(rayon::ThreadPoolBuilder::new().num_threads(threads).build_global()?)
    }

    pub fn device(&self) -> Result<Device> {
        Ok(match self.device {
            DeviceKind::Auto => Device::auto_with_gpu(self.gpu),
            DeviceKind::Cpu => Device::cpu(),
            DeviceKind::Gpu => Device::gpu(self.gpu).context("cannot use --device gpu")?,
        })
    }

    /// For commands that show the GPU off or measure it: under `auto` they take it for any job.
    pub fn gpu_if_any(&self) -> Result<GpuOrReason> {
        Ok(match self.device {
            DeviceKind::Auto => Device::gpu(self.gpu).map_err(|reason| reason.to_string()),
            DeviceKind::Cpu => Err("--device cpu was given".into()),
            DeviceKind::Gpu => Ok(self.device()?),
        })
    }

    /// The name of the GPU that these flags pick.
    pub fn gpu_name(&self) -> Option<String> {
        Some(Device::gpus().ok()?.into_iter().nth(self.gpu)?.name)
    }
}
