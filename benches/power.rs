//! The power field's kernels, run by the real solvers. On a GPU they are timed by its own clock.

mod harness;

use criterion::Throughput;
use ferrowarp::power::{Assembler, Batch, MonteCarlo, Solver, SolverOptions, Start};
use ferrowarp::unstable::{AssemblerVariants, workloads};
use ferrowarp::{Device, Result};

use harness::{Group, measure};

fn main() -> Result<()> {
    harness::run(&[("ybus-jacobian", matrices), ("power-batches", batches)])
}

/// The rate is that of the Y-bus's entries.
fn matrices(group: &mut Group, device: &Device) -> Result<()> {
    let case = workloads::lattice_grid(100_000)?;
    let (mut assembler, mut on_cpu) =
        (Assembler::new(device, &case)?, Assembler::new(&Device::cpu(), &case)?);
    let ybus = assembler.ybus()?;
    assert!(
        ybus == on_cpu.ybus()?
            && assembler.jacobian(Start::Flat)? == on_cpu.jacobian(Start::Flat)?
    );
    group.throughput(Throughput::Elements(ybus.entries.len() as u64));
    measure(group, "ybus", &mut assembler, &["assemble"], |it| it.fill_ybus(false).map(drop))?;
    measure(group, "jacobian", &mut assembler, &["assemble"], |it| {
        it.fill_jacobian(false).map(drop)
    })
}

/// The rate is that of members.
fn batches(group: &mut Group, device: &Device) -> Result<()> {
    let (case, options) = (workloads::lattice_grid(1000)?, SolverOptions::default());
    let (mut solver, mut on_cpu) =
        (Solver::new(device, &case)?, Solver::new(&Device::cpu(), &case)?);
    let base = solver.solve(options)?.expect("the grid has a solution");
    let loads = Batch::monte_carlo(MonteCarlo::new(2000));
    for (name, batch) in
        [("loads", loads), ("outages", Batch::branch_outages(case.branches_in_service()))]
    {
        let [got, want] =
            [&mut solver, &mut on_cpu].map(|it| it.solve_batch(&base, &batch, options));
        for (got, want) in got?.members.iter().zip(want?.members) {
            let [got, want] = [got, &want].map(|it| it.summary().map_or(0.0, |it| it.losses));
            assert!((got - want).abs() < 1e-4);
        }
        group.throughput(Throughput::Elements(batch.len() as u64));
        let job = |it: &mut Solver| it.solve_batch(&base, &batch, options).map(drop);
        measure(group, name, &mut solver, &["solve_"], job)?;
    }
    Ok(())
}
