//! Kriging: each stage of each workload.

use criterion::Throughput;
use ferrowarp::maps::Kriging;
use ferrowarp::unstable::KrigingVariants;
use ferrowarp::unstable::workloads::{
    KRIGE_BIG100K_32, KRIGE_GEO1300, KRIGE_GEO1300_VARIANCE, KrigingWorkload,
};
use ferrowarp::{Device, Grid, Result};

use super::{Group, coarsened, measure, some_cells};

/// A checked solver and its grid, which on the CPU is this many times coarser.
fn prepare(
    workload: KrigingWorkload,
    device: &Device,
    cpu_coarsening: usize,
) -> Result<(Kriging, Grid)> {
    let mut kriging = workload.solver(device)?;
    let grid = coarsened(workload.map, if is_on_gpu(&kriging) { 1 } else { cpu_coarsening })?;
    check(workload, &mut kriging, &grid)?;
    Ok((kriging, grid))
}

fn is_on_gpu(kriging: &Kriging) -> bool {
    kriging.device().gpu_name().is_some()
}

/// Compares some cells of the maps with the CPU's estimates at the same points.
fn check(workload: KrigingWorkload, kriging: &mut Kriging, grid: &Grid) -> Result<()> {
    let (cells, centers) = some_cells(grid);
    let (got, want) = (kriging.map(grid)?, workload.solver(&Device::cpu())?.at(&centers)?);
    for (map, want) in
        got.variances.zip(want.variances).into_iter().chain([(got.predictions, want.predictions)])
    {
        let agree = cells
            .iter()
            .zip(want)
            .all(|(&cell, want)| (map.values[cell] - want).abs() <= 1e-9 * want);
        assert!(agree, "{} is wrong", workload.name);
    }
    Ok(())
}

pub fn run(group: &mut Group, device: &Device) -> Result<()> {
    let samples = u64::from(KRIGE_GEO1300.map.sample_count);
    let summarize = |grid: Grid| move |kriging: &mut Kriging| kriging.summarize(&grid).map(drop);

    // Multiply-adds: Cholesky's, without those for the GPU's inverse.
    let (mut kriging, grid) = prepare(KRIGE_GEO1300, device, 4)?;
    group.throughput(Throughput::Elements(samples.pow(3) / 6));
    let kernels = ["fill_system", "solve_panel", "update_rest", "read_solution"];
    measure(group, "geo1300-factor", &mut kriging, &kernels, |kriging| {
        kriging.forget_factors();
        kriging.singularity().map(drop)
    })?;
    // Pairs.
    group.throughput(Throughput::Elements(grid.cells() * samples));
    measure(group, "geo1300-sums", &mut kriging, &["sum_correlations"], summarize(grid))?;

    // Multiply-adds.
    let (mut kriging, grid) = prepare(KRIGE_GEO1300_VARIANCE, device, 12)?;
    group.throughput(Throughput::Elements(grid.cells() * samples * samples / 2));
    measure(group, "geo1300-variances", &mut kriging, &["finish_variances"], summarize(grid))?;
    if is_on_gpu(&kriging) {
        kriging.avoid_tensor_cores();
        check(KRIGE_GEO1300_VARIANCE, &mut kriging, &grid)?;
        measure(
            group,
            "geo1300-variances-any-card",
            &mut kriging,
            &["finish_variances"],
            summarize(grid),
        )?;
    }

    // Cells. The CPU searches and solves in one loop.
    let (mut kriging, grid) = prepare(KRIGE_BIG100K_32, device, 8)?;
    group.throughput(Throughput::Elements(grid.cells()));
    if is_on_gpu(&kriging) {
        measure(group, "big100k-32-search", &mut kriging, &["find_neighbors"], summarize(grid))?;
    }
    measure(group, "big100k-32-solve", &mut kriging, &["solve_"], summarize(grid))
}
