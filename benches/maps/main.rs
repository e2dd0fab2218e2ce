//! The maps field's kernels, run by the real solvers. On a GPU they are timed by its own clock.

#[path = "../harness.rs"]
mod harness;
mod idw;
mod kriging;
mod variogram;

use ferrowarp::unstable::workloads::MapWorkload;
use ferrowarp::{Grid, Result};
use harness::{Group, measure};

fn main() -> Result<()> {
    harness::run(&[("idw", idw::run), ("variogram", variogram::run), ("kriging", kriging::run)])
}

/// A workload's grid, with this many times fewer columns and rows.
fn coarsened(workload: MapWorkload, factor: usize) -> Result<Grid> {
    let [width, height] = workload.size.map(|cells| cells / factor);
    Grid::new(width, height, workload.grid()?.bounds())
}

/// About a hundred cells to check, and their centres.
fn some_cells(grid: &Grid) -> (Vec<usize>, Vec<[f64; 2]>) {
    let cells = (0..grid.cells() as usize).step_by(grid.cells() as usize / 97);
    cells.map(|cell| (cell, grid.center(cell % grid.width(), cell / grid.width()))).unzip()
}
