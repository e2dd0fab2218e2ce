//! The power field's workloads, and the studies of the Y-bus paper.

use std::path::Path;

use anyhow::{Result, ensure};
use ferrowarp::io::TableFormat;
use ferrowarp::power::{
    Assembler, Batch, Case as Grid, MonteCarlo, NoSolution, Solver, SolverOptions, Start,
};
use ferrowarp::unstable::{AssemblerVariants, BlockSize, MOST_CONVOY_THREADS, Timed, workloads};
use ferrowarp::{Device, Error};

use super::study::{Case, Study};
use super::table::Table;
use super::timing::{Job, Run, Setup, Workload};
use super::{Results, Settings, find};
use crate::plots::{self, Series};
use crate::report::Report;

pub const POLISH: &str = "case2383wp.m";
const PEGASE: &str = "case9241pegase.m";
/// The paper's grids, and their buses.
pub const CASES: [&str; 4] = ["case14.m", "case118.m", "case300.m", POLISH];
const BUSES: [usize; 4] = [14, 118, 300, 2383];

#[derive(Clone, Copy, PartialEq)]
pub enum Matrix {
    Ybus,
    Jacobian,
}

#[derive(Clone, Copy)]
enum Members {
    Loads(usize),
    Outages,
}

#[derive(Clone, Copy)]
enum Task {
    /// A new solver's first solve, with its ordering and its plan.
    First,
    /// A later one.
    Again,
    Batch(Members),
}

pub fn workloads(data: Option<&Path>) -> Vec<Workload> {
    let all = [
        ("power-2383-first", POLISH, Task::First),
        ("power-9241-first", PEGASE, Task::First),
        ("power-2383-one", POLISH, Task::Again),
        ("power-9241-one", PEGASE, Task::Again),
        ("power-2383-loads", POLISH, Task::Batch(Members::Loads(10_000))),
        ("power-2383-n1", POLISH, Task::Batch(Members::Outages)),
        ("power-9241-n1", PEGASE, Task::Batch(Members::Outages)),
    ];
    let workload = |(name, file, task): (&'static str, _, Task)| {
        let Some(path) = data.filter(|it| it.is_dir()).and_then(|folder| find(folder, file)) else {
            return Workload::Lacking { name, file };
        };
        let prepare = move |setup: Setup| {
            let grid = Grid::read(&path, TableFormat::default())?;
            match task {
                Task::First => {
                    let device = setup.device.clone();
                    Ok(Box::new(move || lowest(&mut Solver::new(&device, &grid)?)) as Run)
                }
                Task::Again => {
                    let mut solver = Solver::new(setup.device, &grid)?;
                    Ok(Box::new(move || lowest(&mut solver)) as Run)
                }
                Task::Batch(members) => prepare_batch(&grid, members, None, setup),
            }
        };
        Workload::Ready(Job { name: name.into(), checksum: None, prepare: Box::new(prepare) })
    };
    all.map(workload).into()
}

fn solved<T>(answer: Result<T, NoSolution>) -> ferrowarp::Result<T> {
    answer.map_err(|cause| Error::Invalid(format!("the study's grid has no solution: {cause}")))
}

/// The checksum of one solve is its lowest voltage.
fn lowest(solver: &mut Solver) -> ferrowarp::Result<f64> {
    Ok(solved(solver.solve(SolverOptions::default())?)?.summary.min_vm)
}

/// The case itself is solved beforehand. The checksum is the count of members that converge.
fn prepare_batch(
    grid: &Grid,
    members: Members,
    threads: Option<u32>,
    setup: Setup,
) -> ferrowarp::Result<Run> {
    let (mut solver, options) = (Solver::new(setup.device, grid)?, SolverOptions::default());
    let base = solved(solver.solve(options)?)?;
    solver.on_progress(setup.listener);
    threads.into_iter().for_each(|threads| solver.set_block_size(threads));
    let batch = match members {
        Members::Loads(count) => Batch::monte_carlo(MonteCarlo::new(count)),
        Members::Outages => Batch::branch_outages(grid.branches_in_service()),
    };
    Ok(Box::new(move || {
        let outcomes = solver.solve_batch(&base, &batch, options)?.members;
        Ok(outcomes.iter().filter(|it| it.summary().is_some()).count() as f64)
    }))
}

/// The paper's grids from this one on, out of `--data` or else made up, and which they are.
fn grids(settings: &Settings, first: usize) -> Result<(Vec<Grid>, String)> {
    let count = if settings.data.is_some_and(Path::is_file) { 1 } else { CASES.len() };
    let grid = |index: usize| match settings.data_file(CASES[index])? {
        Some(file) => Grid::read(file, TableFormat::default()),
        None => workloads::lattice_grid(BUSES[index]),
    };
    let grids = (first..CASES.len()).take(count).map(grid).collect::<Result<_, _>>()?;
    let source = settings.data.map(|it| format!("grids from {}", it.display()));
    Ok((grids, source.unwrap_or("made-up grids of the paper's sizes".into())))
}

impl Matrix {
    /// An assembler that has given the same matrices as the CPU's.
    fn checked(device: &Device, grid: &Grid, threads: Option<u32>) -> ferrowarp::Result<Assembler> {
        let mut assembler = Assembler::new(device, grid)?;
        threads.into_iter().for_each(|threads| assembler.set_block_size(threads));
        let both =
            |it: &mut Assembler| Ok::<_, Error>((it.ybus()?, solved(it.jacobian(Start::Case)?)?));
        match both(&mut assembler)? == both(&mut Assembler::new(&Device::cpu(), grid)?)? {
            true => Ok(assembler),
            false => Err(Error::Unproved("the GPU's matrices are not the CPU's".into())),
        }
    }

    fn fill(self, assembler: &mut Assembler, transfers: bool) -> ferrowarp::Result<f64> {
        match self {
            Self::Ybus => assembler.fill_ybus(transfers),
            Self::Jacobian => assembler.fill_jacobian(transfers),
        }
    }

    pub fn study(self, settings: &Settings) -> Result<Study> {
        // The paper's milliseconds on its CPU and on its GPU.
        let (title, milliseconds) = match self {
            Self::Ybus => (
                "The Y-bus: time against the size of the grid",
                [[0.07, 0.40], [3.91, 0.837], [21.53, 1.82], [1413.61, 65.1965]],
            ),
            Self::Jacobian => (
                "The Jacobian: time against the size of the grid",
                [[0.02, 0.07], [1.21, 0.12], [10.89, 0.40], [865.73, 20.47]],
            ),
        };
        let (grids, source) = grids(settings, 0)?;
        let input = format!("{source}. The paper fills dense matrices, and ours are sparse");
        let case = |grid: Grid| {
            let buses = grid.buses().len();
            let known = BUSES.iter().position(|&it| it == buses);
            let paper = known.map(|it| milliseconds[it].map(|it: f64| it / 1e3));
            let prepare = move |Setup { device, transfers, .. }: Setup| -> ferrowarp::Result<Run> {
                let mut assembler = Self::checked(device, &grid, None)?;
                Ok(Box::new(move || self.fill(&mut assembler, transfers)))
            };
            let job = Job { name: buses.to_string(), checksum: None, prepare: Box::new(prepare) };
            Case::new(job, "assembly", buses as f64).with_paper_seconds(paper)
        };
        let cases = grids.into_iter().map(case).collect();
        Ok(Study { title, input, size_unit: "buses", measures: &[], cases })
    }

    /// The median time of its kernel, by the card's own clock.
    fn kernel_seconds(self, gpu: &Device, grid: &Grid, threads: u32) -> Result<f64> {
        const RUNS: usize = 51;
        let mut assembler = Self::checked(gpu, grid, Some(threads))?;
        assembler.take_spans()?;
        (0..RUNS).try_for_each(|_| self.fill(&mut assembler, false).map(drop))?;
        let spans =
            assembler.take_spans()?.into_iter().filter(|it| it.name.starts_with("assemble"));
        let mut times: Vec<f64> = spans.map(|it| it.seconds).collect();
        ensure!(times.len() == RUNS, "the card timed {} of {RUNS} kernels", times.len());
        times.sort_by(f64::total_cmp);
        Ok(times[RUNS / 2])
    }
}

pub fn block_size(settings: &Settings, report: &mut Report) -> Result<Results> {
    let ((mut grids, source), gpu) = (grids(settings, CASES.len() - 1)?, &settings.best_device());
    let (grid, loads) = (grids.remove(0), if settings.quick { 500 } else { 10_000 });
    let mut table = Table::new(&[
        ("threads", "threads"),
        ("ybus_seconds", "Y-bus"),
        ("jacobian_seconds", "Jacobian"),
        ("loads_seconds", "random loads"),
        ("outages_seconds", "outages"),
    ]);
    let (sizes, mut checksums) = ([32_u32, 64, 128, 256, 512, 1024], [None; 2]);
    for (name, threads) in
        settings.select(sizes.map(|it| (it.to_string(), it)).into(), |it| &it.0)?
    {
        let mut row = vec![threads.into()];
        for matrix in [Matrix::Ybus, Matrix::Jacobian] {
            row.push(matrix.kernel_seconds(gpu, &grid, threads)?);
        }
        let batches = [Members::Loads(loads), Members::Outages].into_iter().zip(&mut checksums);
        for (members, checksum) in batches.filter(|_| threads as usize <= MOST_CONVOY_THREADS) {
            let grid = grid.clone();
            let prepare =
                Box::new(move |setup: Setup| prepare_batch(&grid, members, Some(threads), setup));
            let mut job = Job { name: name.clone(), checksum: *checksum, prepare };
            row.push(settings.seconds(&mut job, true, report)?);
            *checksum = job.checksum;
        }
        row.resize(5, f64::NAN);
        table.add(name, row);
    }
    let input = format!(
        "{source}: {} buses, with {loads} random loads and every outage",
        grid.buses().len()
    );
    let lines = [("Y-bus", 1), ("Jacobian", 2), ("random loads", 3), ("outages", 4)]
        .map(|(name, y)| Series { name: name.into(), points: table.points(0, y) });
    let title = "Power flow on a GPU: time against the size of a block";
    let draw =
        move |file| plots::times_against_size(file, title, "threads in a block", lines.into());
    Ok(table.results(title, input, report).with_figure("", draw))
}
