//! AC power flow by Newton's method, for one case or for thousands of variants of it.
//!
//! A [`Solver`] is built for a [`Case`]. It gives a [`Solution`], and from that it solves a [`Batch`] of
//! outages, scenarios or random loads. An [`Assembler`] gives the Y-bus and the Jacobian.
//!
//! Units are MW, MVAr, degrees and per unit. A bus goes by its number, and a generator or a branch by
//! its index in the case, from 0.
//!
//! ```
//! use ferrowarp::Device;
//! use ferrowarp::power::{Batch, Branch, Bus, BusKind, Case, Generator, Options, Solver};
//!
//! let buses = vec![Bus::new(1, BusKind::Slack), Bus::new(2, BusKind::Pq).with_load(80.0, 20.0)];
//! let line = Branch::new(1, 2, 0.02, 0.1).with_rating(60.0);
//! let case = Case::new(100.0, buses, vec![Generator::new(1, 0.0, 1.02)], vec![line; 2])?;
//!
//! let (mut solver, options) = (Solver::new(&Device::auto(), &case)?, Options::default());
//! let base = solver.solve(options)??;
//! assert_eq!(base.summary.overloads, 0);
//! let outages = solver.solve_batch(&base, &Batch::outages(case.branches_in_service()), options)?;
//! assert!(outages.members.iter().all(|it| it.summary().is_some_and(|it| it.overloads == 1)));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod batch;
mod case;
mod cpu;
pub(crate) mod gpu;
mod islands;
mod layout;
mod matrices;
mod model;
mod options;
mod outage_list;
mod outcomes;
mod part;
mod pattern;
mod pieces;
mod pivoting;
mod programs;
mod read;
mod results;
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
pub use options::Options;
pub use outcomes::{BatchSolution, Limit, Outcome, Violation};
pub use results::{BusState, Flow, Lost, NoSolution, Power, Solution, Summary, Voltage};
pub use scenario::Scenario;
pub use solver::Solver;
pub use topology::Start;
