//! What the fields' benchmarks share.

use std::time::{Duration, Instant};

use criterion::measurement::WallTime;
use criterion::{BenchmarkGroup, Criterion, SamplingMode};
use ferrowarp::unstable::Timed;
use ferrowarp::{Device, Result};

pub type Group<'a> = BenchmarkGroup<'a, WallTime>;
pub type Suite = fn(&mut Group, &Device) -> Result<()>;

/// Runs each suite on the GPU, if there is one, and on the CPU. `FERROWARP_BENCH_DEVICE` picks one of
/// the two, since a filter by name still builds and checks the inputs of what it leaves out.
pub fn run(suites: &[(&str, Suite)]) -> Result<()> {
    let criterion = Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(300));
    let mut criterion = criterion.measurement_time(Duration::from_secs(2)).configure_from_args();
    let gpu = Device::gpu(0).inspect_err(|reason| println!("Leaving out the GPU: {reason}"));
    for (kind, device) in [("gpu", gpu.ok()), ("cpu", Some(Device::cpu()))] {
        let is_wanted = std::env::var("FERROWARP_BENCH_DEVICE").ok().is_none_or(|it| it == kind);
        let Some(device) = device.filter(|_| is_wanted) else { continue };
        for (name, run) in suites {
            let mut group = criterion.benchmark_group(format!("{name}/{kind}"));
            run(group.sampling_mode(SamplingMode::Flat), &device)?;
        }
    }
    criterion.final_summary();
    Ok(())
}

/// Times a job: on a GPU only its kernels whose names start in one of these ways, and else all of it.
pub fn measure<S: Timed>(
    group: &mut Group,
    name: &str,
    solver: &mut S,
    kernels: &[&str],
    job: impl Fn(&mut S) -> Result<()>,
) -> Result<()> {
    solver.take_spans()?;
    let mut once = || -> Result<Duration> {
        let start = Instant::now();
        job(solver)?;
        let (by_host, spans) = (start.elapsed(), solver.take_spans()?);
        let own = spans.iter().filter(|span| kernels.iter().any(|it| span.name.starts_with(it)));
        let by_device = Duration::from_secs_f64(own.fold(0.0, |sum, span| sum + span.seconds));
        Ok(if spans.is_empty() { by_host } else { by_device })
    };
    group.bench_function(name, |bencher| {
        bencher.iter_custom(|runs| (0..runs).map(|_| once().expect("the solver works")).sum());
    });
    Ok(())
}
