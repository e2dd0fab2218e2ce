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

/// Compares some cells of the maps, and the estimates at the same points, with the CPU's there.
fn check(workload: KrigingWorkload, kriging: &mut Kriging, grid: &Grid) -> Result<()> {
    let (cells, centers) = some_cells(grid);
    let (maps, points) = (kriging.map(grid)?, kriging.at(&centers)?);
    let want = workload.solver(&Device::cpu())?.at(&centers)?;
    let predictions = ((maps.predictions, points.predictions), want.predictions);
    let variances = maps.variances.zip(points.variances).zip(want.variances);
    for ((map, points), want) in variances.into_iter().chain([predictions]) {
        let agrees = |got: f64, index: usize| (got - want[index]).abs() <= 1e-9 * want[index];
        let is_right = |it: usize| agrees(map.values[cells[it]], it) && agrees(points[it], it);
        assert!((0..cells.len()).all(is_right), "{} is wrong", workload.name);
    }
    Ok(())
}

pub fn run(group: &mut Group, device: &Device) -> Result<()> {
    let samples = u64::from(KRIGE_GEO1300.map.sample_count);
    let summarize = |grid: Grid| move |kriging: &mut Kriging| kriging.summarize(&grid).map(drop);

    // Multiply-adds: Cholesky's, without those for the GPU's inverse.
    let (mut kriging, grid) = prepare(KRIGE_GEO1300, device, 1)?;
    group.throughput(Throughput::Elements(samples.pow(3) / 6));
    let kernels = ["fill_system", "solve_panel", "update_rest", "read_solution"];
    measure(group, "geo1300-factor", &mut kriging, &kernels, |kriging| {
        kriging.forget_factors();
        kriging.singularity().map(drop)
    })?;
    // Cells.
    group.throughput(Throughput::Elements(grid.cells()));
    measure(group, "geo1300-predictions", &mut kriging, &["predict_level"], summarize(grid))?;
    let (mut kriging, grid) = prepare(KRIGE_GEO1300_VARIANCE, device, 1)?;
    let kernels = ["invert_system", "explain_level"];
    measure(group, "geo1300-variances", &mut kriging, &kernels, summarize(grid))?;

    // Pairs, and then multiply-adds. Points have no pyramid.
    let cells = coarsened(KRIGE_GEO1300.map, if is_on_gpu(&kriging) { 4 } else { 16 })?;
    let row = |row| (0..cells.width()).map(move |column| cells.center(column, row));
    let points = Vec::from_iter((0..cells.height()).flat_map(row));
    let at_points = |kriging: &mut Kriging| kriging.at(&points).map(drop);
    if is_on_gpu(&kriging) {
        group.throughput(Throughput::Elements(cells.cells() * samples));
        measure(group, "points-sums", &mut kriging, &["sum_correlations"], at_points)?;
    }
    group.throughput(Throughput::Elements(cells.cells() * samples * samples / 2));
    measure(group, "points-variances", &mut kriging, &["finish_variances"], at_points)?;
    if is_on_gpu(&kriging) {
        kriging.avoid_tensor_cores();
        check(KRIGE_GEO1300_VARIANCE, &mut kriging, &grid)?;
        measure(
            group,
            "points-variances-any-card",
            &mut kriging,
            &["finish_variances"],
            at_points,
        )?;
    }

    // Cells. The CPU searches and solves in one loop.
    let (mut kriging, grid) = prepare(KRIGE_BIG100K_32, device, 8)?;
    group.throughput(Throughput::Elements(grid.cells()));
    if is_on_gpu(&kriging) {
        measure(
            group,
            "big100k-32-search",
            &mut kriging,
            &["find_", "choose_neighbors"],
            summarize(grid),
        )?;
    }
    measure(group, "big100k-32-solve", &mut kriging, &["solve_"], summarize(grid))
}
