//! For ferrowarp's own experiments and benchmarks. Anything here may change in any release.

pub mod workloads;

pub use crate::device::Span;
pub use crate::io::csv_writer::{Cell, CsvWriter};

use crate::Result;
use crate::maps::Idw;

/// A solver whose work on a GPU can be timed by the card's own clock.
pub trait Timed {
    /// Each kernel and transfer since the last call. The first call turns the timing on. On the
    /// CPU there are none.
    fn take_spans(&mut self) -> Result<Vec<Span>>;
}

impl Timed for Idw {
    fn take_spans(&mut self) -> Result<Vec<Span>> {
        self.gpu().map_or(Ok(Vec::new()), |gpu| gpu.take_spans())
    }
}
