//! AC power flow by Newton's method, for one case or for thousands of variants of it.
//!
//! A [`Solver`] is built for a [`Case`]. It gives a [`Solution`], and from that it solves a [`Batch`] of
//! outages, scenarios or random loads. An [`Assembler`] gives the Y-bus and the Jacobian.
//!
//! Units are MW, MVAr, degrees and per unit. A bus goes by its number, and a generator or a branch by
//! its index in the case, from 0. A list in a result has an item for each row of the case, and a
//! [`Limit`] holds the index of such a row, for a bus too.
//!
//! ```
//! use ferrowarp::Device;
//! use ferrowarp::power::{Batch, Branch, Bus, BusKind, Case, Generator, SolverOptions, Solver};
//!
//! let buses = vec![Bus::new(1, BusKind::Slack), Bus::new(2, BusKind::Pq).with_load(80.0, 20.0)];
//! let line = Branch::new(1, 2, 0.02, 0.1).with_rating(60.0);
//! let case = Case::new(100.0, buses, vec![Generator::new(1, 0.0, 1.02)], vec![line; 2])?;
//!
//! let (mut solver, options) = (Solver::new(&Device::auto(), &case)?, SolverOptions::default());
//! let base = solver.solve(options)??;
//! assert_eq!(base.summary.overloads, 0);
//! let outages = solver.solve_batch(&base, &Batch::branch_outages(case.branches_in_service()), options)?;
//! assert!(outages.members.iter().all(|it| it.summary().is_some_and(|it| it.overloads == 1)));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod batch;
mod case;
mod check;
mod cpu;
pub(crate) mod gpu;
mod islands;
mod matrices;
mod model;
mod options;
mod outcomes;
mod part;
mod pattern;
mod pieces;
mod pivoting;
mod programs;
mod read;
mod results;
mod roster;
mod scenario;
mod solver;
mod symbolic;
#[cfg(test)]
mod tests;
mod topology;
mod write;

pub use batch::{Batch, MonteCarlo};
pub use case::{Branch, Bus, BusKind, Case, Generator, Rating};
pub use matrices::{Assembler, Jacobian, Ybus};
pub use options::SolverOptions;
pub use outcomes::{BatchSolution, Limit, Outcome, Violation};
pub use results::{BranchFlow, BusState, Lost, NoSolution, Power, Solution, Summary, Voltage};
pub use scenario::Scenario;
pub use solver::Solver;
pub use topology::Start;
