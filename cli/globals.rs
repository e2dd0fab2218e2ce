//! The flags that every command takes.

use std::thread::available_parallelism;

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
use ferrowarp::{Device, GpuInfo};

use crate::cluster;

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
        let threads = match (self.threads, cluster::seat().rivals) {
            (Some(threads), _) => threads.into(),
            (None, 0) => 0,
            (None, rivals) => (available_parallelism()?.get() / (1 + rivals)).max(1),
        };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads);
        // Ranks that wait hold their cores, so a thread that had to be woken might not find one.
        let is_alone = cluster::seat().cluster.size() == 1;
        Ok(if is_alone { pool } else { pool.use_current_thread() }.build_global()?)
    }

    pub fn is_auto(&self) -> bool {
        self.device == DeviceKind::Auto
    }

    pub fn device(&self) -> Result<Device> {
        let device = match self.device {
            DeviceKind::Auto => Device::auto_with_gpu(self.own_gpu()),
            DeviceKind::Cpu => Device::cpu(),
            DeviceKind::Gpu => Device::gpu(self.own_gpu()).context("cannot use --device gpu")?,
        };
        Ok(device.in_cluster(&cluster::seat().cluster))
    }

    /// The ranks of a machine take its GPUs in turn, from `--gpu` on.
    fn own_gpu(&self) -> usize {
        let local_rank = cluster::seat().local_rank;
        // Counting them starts the driver.
        let count = if local_rank > 0 { Device::gpus().map_or(0, |it| it.len()) } else { 0 };
        self.gpu + local_rank % count.saturating_sub(self.gpu).max(1)
    }

    /// For commands that show the GPU off or measure it: under `auto` they take it for any job.
    pub fn gpu_if_any(&self) -> Result<GpuOrReason> {
        Ok(match self.device {
            DeviceKind::Auto => Device::gpu(self.gpu).map_err(|reason| reason.to_string()),
            DeviceKind::Cpu => Err("--device cpu was given".into()),
            DeviceKind::Gpu => Ok(self.device()?),
        })
    }

    /// The card that this would give. It is not started, since some let only one process have them.
    pub fn gpu_unstarted(&self) -> Result<Option<GpuInfo>> {
        let gpu = (self.device != DeviceKind::Cpu).then(|| self.gpu_info()).flatten();
        if gpu.is_none() && self.device == DeviceKind::Gpu {
            self.device()?;
        }
        Ok(gpu)
    }

    /// The GPU that `--gpu` picks, if it can be used.
    pub fn gpu_info(&self) -> Option<GpuInfo> {
        Device::gpus().ok()?.into_iter().nth(self.gpu).filter(|it| it.problem.is_none())
    }
}
