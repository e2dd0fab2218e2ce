//! Solves a grid, and finds the outage that hurts it most.
//!
//!     cargo run --release -p ferrowarp --example power -- data/valley.m

use ferrowarp::Device;
use ferrowarp::io::TableFormat;
use ferrowarp::power::{Batch, Case, Solver, SolverOptions};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let file = std::env::args().nth(1).ok_or("give a MATPOWER, RAW or CDF file")?;
    let case = Case::read(file, TableFormat::default())?;
    let (mut solver, options) = (Solver::new(&Device::auto(), &case)?, SolverOptions::default());

    let base = solver.solve(options)??;
    println!(
        "{:.2} MW are lost; the lowest voltage is {:.4} p.u.",
        base.summary.losses, base.summary.min_vm
    );

    let branches: Vec<usize> = case.branches_in_service().collect();
    let outages =
        solver.solve_batch(&base, &Batch::branch_outages(branches.iter().copied()), options)?;
    if let Some(&worst) = outages.ranking().first() {
        let (branch, outcome) = (case.branches()[branches[worst]], outages.members[worst]);
        println!("The worst outage is from bus {} to bus {}: {outcome:#?}", branch.from, branch.to);
    }
    println!("{} outages, on {}", branches.len(), solver.device());
    Ok(())
}
