//! Networks: making random ones, and finding shortest paths, routes and the augmenting paths of a flow.
//!
//! A network's arcs are sorted by tail. Those of node `u` are `starts[u]..starts[u + 1]`, in the
//! arrays `heads` and `weights`.

pub mod bellman_ford;
pub mod best_gain;
mod cost;
pub mod frontier;
pub mod generate;
mod length;
pub mod min_plus;
pub mod pace;
pub mod per_node;
mod price;
pub mod routes;
mod team;
mod walk;

pub use cost::{Cost, Mark};
pub use length::Length;
pub use price::{Price, Tier};
pub use team::Team;
pub use walk::Walk;

/// Stands where there is no node, as for the predecessor of a source.
pub const NO_NODE: u32 = u32::MAX;

/// Threads in a block, for every kernel of this field but those of [`routes`].
pub const THREADS: usize = 256;

/// The weight of an arc that delivers this share of what enters it, with the same bits on every device.
#[inline(always)]
pub fn loss(gain: f64) -> f64 {
    // A plain negation would give -0 for a gain of 1.
    0.0 - libm::log(gain)
}
