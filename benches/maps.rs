//! The maps field's kernels, run by the real solver. On a GPU they are timed by its own clock.

use std::time::{Duration, Instant};

use criterion::measurement::WallTime;
use criterion::{BenchmarkGroup, Criterion, SamplingMode, Throughput};
use ferrowarp::maps::{Idw, IdwOptions};
use ferrowarp::unstable::Timed;
use ferrowarp::unstable::workloads::{BIG100K, CITY4, GEO1300, MapWorkload};
use ferrowarp::{Device, Grid, Precision, Result};

/// What limits a kernel, and so what its rate is counted in.
#[derive(Clone, Copy)]
enum Unit {
    BytesWritten,
    Pairs,
    Cells,
}

struct Benchmark {
    name: &'static str,
    workload: MapWorkload,
    options: IdwOptions,
    precision: Precision,
    unit: Unit,
    /// The CPU takes a grid this many times coarser, so that a run lasts under a second.
    cpu_coarsening: usize,
}

fn benchmarks() -> [Benchmark; 6] {
    let plain = IdwOptions::default();
    let new = |name, workload, options, unit, cpu_coarsening| Benchmark {
        name,
        workload,
        options,
        precision: Precision::F64,
        unit,
        cpu_coarsening,
    };
    [
        new("city4", CITY4, plain, Unit::BytesWritten, 1),
        new("geo1300", GEO1300, plain, Unit::Pairs, 4),
        new("big100k", BIG100K, plain, Unit::Pairs, 16),
        Benchmark {
            precision: Precision::F32,
            ..new("big100k-f32", BIG100K, plain, Unit::Pairs, 16)
        },
        new("geo1300-power3", GEO1300, plain.power(3.0), Unit::Pairs, 8),
        new("big100k-neighbors12", BIG100K, plain.neighbors(12), Unit::Cells, 4),
    ]
}

impl Benchmark {
    fn solver(&self, device: &Device, precision: Precision) -> Result<Idw> {
        Idw::new(device, &self.workload.samples()?, self.options.precision(precision))
    }

    fn grid(&self, coarsening: usize) -> Result<Grid> {
        let [width, height] = self.workload.size.map(|cells| cells / coarsening);
        Grid::new(width, height, self.workload.grid()?.bounds())
    }

    /// Compares some cells of the map with the CPU's `f64` estimates at the same points.
    fn check(&self, idw: &mut Idw, grid: &Grid) -> Result<()> {
        let cells = (0..grid.cells() as usize).step_by(grid.cells() as usize / 97);
        let center = |cell: usize| grid.center(cell % grid.width(), cell / grid.width());
        let mut reference = self.solver(&Device::cpu(), Precision::F64)?;
        let want = reference.at(&cells.clone().map(center).collect::<Vec<_>>())?;
        let tolerance = if self.precision == Precision::F32 { 1e-4 } else { 1e-9 };
        let map = idw.map(grid)?;
        for (cell, want) in cells.zip(want) {
            assert!((map.values[cell] - want).abs() <= tolerance * want, "{} is wrong", self.name);
        }
        Ok(())
    }

    fn run(&self, group: &mut BenchmarkGroup<WallTime>, device: &Device) -> Result<()> {
        let mut idw = self.solver(device, self.precision)?;
        let on_gpu = idw.device().gpu_name().is_some();
        let grid = self.grid(if on_gpu { 1 } else { self.cpu_coarsening })?;
        self.check(&mut idw, &grid)?;
        group.throughput(match self.unit {
            Unit::BytesWritten => Throughput::BytesDecimal(grid.cells() * 8),
            Unit::Pairs => {
                Throughput::Elements(grid.cells() * u64::from(self.workload.sample_count))
            }
            Unit::Cells => Throughput::Elements(grid.cells()),
        });
        idw.take_spans()?;
        let mut once = || -> Result<Duration> {
            let start = Instant::now();
            idw.summarize(&grid)?;
            let by_host = start.elapsed();
            let kernels =
                idw.take_spans()?.into_iter().filter(|span| span.name.starts_with("idw_"));
            let by_device =
                Duration::from_secs_f64(kernels.fold(0.0, |sum, span| sum + span.seconds));
            Ok(if on_gpu { by_device } else { by_host })
        };
        group.bench_function(self.name, |bencher| {
            bencher.iter_custom(|runs| (0..runs).map(|_| once().expect("the solver works")).sum());
        });
        Ok(())
    }
}

fn main() -> Result<()> {
    let criterion = Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(300));
    let mut criterion = criterion.measurement_time(Duration::from_secs(2)).configure_from_args();
    let gpu = Device::gpu(0).inspect_err(|reason| println!("Leaving out the GPU: {reason}"));
    for (name, device) in [("idw/gpu", gpu.ok()), ("idw/cpu", Some(Device::cpu()))] {
        let Some(device) = device else { continue };
        let mut group = criterion.benchmark_group(name);
        group.sampling_mode(SamplingMode::Flat);
        benchmarks().iter().try_for_each(|benchmark| benchmark.run(&mut group, &device))?;
    }
    criterion.final_summary();
    Ok(())
}
