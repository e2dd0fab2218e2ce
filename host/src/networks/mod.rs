//! Networks: reading them, making random ones, and finding shortest paths, minimum-loss paths,
//! [routes for many queries](Router) and the greatest flow.
//!
//! ```
//! use ferrowarp::Device;
//! use ferrowarp::networks::{Network, NoPath, PathFinder, PathOptions};
//!
//! let roads = Network::new(3, &[0, 1, 0], &[1, 2, 2])?.with_costs(&[4.0, 1.5, 7.0])?;
//! let mut finder = PathFinder::new(&Device::auto(), &roads, PathOptions::default())?;
//! let path = finder.path(0, 2)??;
//! assert_eq!((path.cost(), path.nodes()), (5.5, &[0, 1, 2][..]));
//! assert_eq!(finder.path(2, 0)?, Err(NoPath::Unreachable));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod components;
mod flow;
mod format;
mod generate;
mod graph;
mod labels;
mod network;
mod paths;
mod places;
pub mod random;
pub(crate) mod read;
pub(crate) mod routes;
mod snap;
#[cfg(test)]
mod testing;
mod weight;
mod write;

pub use flow::{Bottleneck, Flow, FlowSolver, NoFlow};
pub use generate::{Generator, Recipe};
pub use network::{Network, Role};
pub use paths::{NoPath, Objective, Path, PathAlgorithm, PathFinder, PathOptions, PathTree};
pub use read::{Measure, ReadOptions};
pub use routes::{MatrixAlgorithm, Router, Routes};
pub use snap::{Snap, Snapper};
pub use write::NetworkWriter;
