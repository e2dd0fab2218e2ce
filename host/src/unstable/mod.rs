//! For ferrowarp's own command line, experiments and benchmarks. Anything here may change in any release.

pub mod workloads;

pub use ferrowarp_kernels::gmdh::ranks;
pub use ferrowarp_kernels::power::REACTIVE_MARGIN;
pub use ferrowarp_kernels::summary::Summary;

pub use crate::cluster::{Cluster, Transport};
pub use crate::device::{Span, require_host_bytes};
pub use crate::io::csv_writer::{Cell, CsvWriter, csv_line};
pub use crate::io::json::read as read_json;
pub use crate::io::table::{Rows, split_sheet, text_of_bytes};
pub use crate::io::text::is_standard_input;
pub use crate::lava::plain::PlainLava;
pub use crate::maps::points::Points;
pub use crate::maps::results::Tally as MapTally;
pub use crate::networks::read::{Queries, Stops};
pub use crate::networks::routes::shared::SharedRouter;
pub use crate::power::gpu::MOST_CONVOY_THREADS;

use crate::Result;
use crate::lava::Eruption;
use crate::networks::{MatrixAlgorithm, Recipe};

/// A solver whose work on a GPU can be timed by the card's own clock.
pub trait Timed {
    /// Each kernel and transfer since the last call. The first call turns the timing on. On the
    /// CPU there are none.
    fn take_spans(&mut self) -> Result<Vec<Span>>;
}

/// Ways to run a kriging job that only measurements need.
pub trait KrigingVariants {
    /// Makes the next job factor its system again, so that its time includes that.
    fn forget_factors(&mut self);

    /// Uses the general kernel for variances, on a card that has a quicker one.
    fn avoid_tensor_cores(&mut self);
}

/// Ways to search a network that only measurements need.
pub trait PathVariants {
    /// The sum of the finite distances from a node. Dijkstra's search finds no predecessors for it,
    /// and leaves the distances on the card.
    fn total_distance(&mut self, source: u32) -> Result<f64>;

    /// Makes Dijkstra's search settle its frontiers by the rule of Spridon's thesis.
    fn follow_thesis(&mut self) -> Result<()>;
}

/// A way to use a router that only measurements need.
pub trait RouteVariants {
    /// The sum of the finite costs of all pairs, where none is negative. The matrix stays on the card.
    fn total_of_all_pairs(&mut self, algorithm: MatrixAlgorithm) -> Result<f64>;
}

/// A way to generate that only measurements need.
pub trait GeneratorVariants {
    /// Makes a network with all its values, leaves it on the card, and returns its count of arcs.
    fn generate_in_place(&mut self, recipe: &Recipe) -> Result<usize>;
}

/// A way to run an eruption that only measurements need.
pub trait LavaVariants {
    /// The molten and solid volume at its end. The flow itself stays on the card.
    fn volume(&mut self, eruption: &Eruption) -> Result<f64>;
}

/// Ways to assemble a grid's matrices that only measurements need. Each works out the values on the
/// known pattern, and returns a checksum of the first. Without transfers, the rest stay on the card.
pub trait AssemblerVariants {
    /// For the Y-bus.
    fn fill_ybus(&mut self, transfers: bool) -> Result<f64>;

    /// For the Jacobian that was last asked for.
    fn fill_jacobian(&mut self, transfers: bool) -> Result<f64>;
}

/// A way to run a regression's search that only measurements need.
pub trait GmdhVariants {
    /// Forgets all that has been worked out from the data's values, and keeps the device.
    fn restart(&mut self);
}

/// A solver whose kernels take blocks of several sizes.
pub trait BlockSize {
    /// Sets the threads in a block: a whole number of warps, up to 1,024 for matrices and
    /// [`MOST_CONVOY_THREADS`] for batches.
    fn set_block_size(&mut self, threads: u32);
}
