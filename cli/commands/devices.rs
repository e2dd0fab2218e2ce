//! `ferrowarp devices`.

use anyhow::Result;
use ferrowarp::{Device, GpuInfo};
use serde_json::{Value, json};

use crate::globals::Globals;
use crate::report::{self, Report};

pub fn run(globals: &Globals) -> Result<Report> {
    let mut report = Report::new();
    let threads = rayon::current_num_threads();
    report.set("cpu_threads", threads);
    report.say(format!("CPU: {}", report::count(threads, "thread")));

    let gpus = Device::gpus().unwrap_or_default();
    report.set("gpus", gpus.iter().map(to_json).collect::<Value>());
    gpus.iter().for_each(|gpu| report.say(describe(gpu)));

    // Starting the card shows what a list cannot, such as another program holding it.
    let gpu = globals.gpu_if_any()?;
    match &gpu {
        Ok(gpu) => report.set_device(gpu.gpu_name().as_deref()),
        Err(problem) => report.say(format!("No GPU will be used: {problem}")),
    }
    report.set("gpu_problem", gpu.err());
    Ok(report)
}

fn describe(gpu: &GpuInfo) -> String {
    let GpuInfo { index, name, multiprocessors, compute_capability: (major, minor), .. } = gpu;
    let problem = gpu.problem.as_ref().map_or(String::new(), |it| format!("; unusable: {it}"));
    format!(
        "GPU {index}: {name}, {}, {multiprocessors} multiprocessors, compute capability \
         {major}.{minor}, f64 at 1/{} of the f32 rate{problem}",
        report::gibibytes(gpu.memory_bytes),
        gpu.f64_slowdown
    )
}

fn to_json(gpu: &GpuInfo) -> Value {
    json!({
        "index": gpu.index,
        "name": gpu.name,
        "memory_bytes": gpu.memory_bytes,
        "multiprocessors": gpu.multiprocessors,
        "compute_capability": gpu.compute_capability,
        "f64_slowdown": gpu.f64_slowdown,
        "problem": gpu.problem,
    })
}
