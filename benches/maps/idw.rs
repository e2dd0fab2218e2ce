//! Inverse distance weighting.

use criterion::Throughput;
use ferrowarp::maps::{Idw, IdwOptions};
use ferrowarp::unstable::workloads::{BIG100K, CITY4, GEO1300, MapWorkload};
use ferrowarp::{Device, Grid, Precision, Result};

use super::{Group, coarsened, measure, some_cells};

/// What limits a kernel, and so what its rate is counted in.
#[derive(Clone, Copy)]
enum Unit {
    BytesWritten,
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
        Benchmark {
            precision: Precision::F32,
            ..new("city4-f32", CITY4, plain, Unit::BytesWritten, 1)
        },
        new("geo1300", GEO1300, plain, Unit::Cells, 1),
        new("big100k", BIG100K, plain, Unit::Cells, 1),
        new("geo1300-power3", GEO1300, plain.power(3.0), Unit::Cells, 1),
        new("big100k-neighbors12", BIG100K, plain.neighbors(12), Unit::Cells, 4),
    ]
}

impl Benchmark {
    fn solver(&self, device: &Device, precision: Precision) -> Result<Idw> {
        Idw::new(device, &self.workload.samples()?, self.options.precision(precision))
    }

    /// Compares some cells of the map with the CPU's `f64` estimates at the same points.
    fn check(&self, idw: &mut Idw, grid: &Grid) -> Result<()> {
        let (cells, centers) = some_cells(grid);
        let want = self.solver(&Device::cpu(), Precision::F64)?.at(&centers)?;
        let tolerance = if self.precision == Precision::F32 { 1e-4 } else { 1e-9 };
        let map = idw.map(grid)?;
        for (cell, want) in cells.into_iter().zip(want) {
            assert!((map.values[cell] - want).abs() <= tolerance * want, "{} is wrong", self.name);
        }
        Ok(())
    }

    fn run(&self, group: &mut Group, device: &Device) -> Result<()> {
        let mut idw = self.solver(device, self.precision)?;
        let on_gpu = idw.device().gpu_name().is_some();
        let grid = coarsened(self.workload, if on_gpu { 1 } else { self.cpu_coarsening })?;
        self.check(&mut idw, &grid)?;
        group.throughput(match self.unit {
            Unit::BytesWritten => Throughput::BytesDecimal(grid.cells() * 8),
            Unit::Cells => Throughput::Elements(grid.cells()),
        });
        measure(group, self.name, &mut idw, &["idw_"], |idw| idw.summarize(&grid).map(drop))
    }
}

pub fn run(group: &mut Group, device: &Device) -> Result<()> {
    benchmarks().iter().try_for_each(|benchmark| benchmark.run(group, device))
}
