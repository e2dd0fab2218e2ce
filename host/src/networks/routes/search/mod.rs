//! Searches from many sources, by the rounds of `ferrowarp_kernels::networks::routes`.

pub mod cpu;
pub mod gpu;

use super::roads::Roads;
use crate::device::{Precision, Work};

/// What `auto` weighs for this many searches.
pub fn work(roads: &Roads, searches: usize) -> Work {
    /// A large card takes as long for fewer searches than this, since each has only one block.
    const SEARCHES_AT_ONCE: usize = 500;
    let (nodes, arcs) = (roads.nodes() as f64, roads.arcs() as f64);
    Work {
        core_seconds: searches as f64 * (2e-8 * nodes + 1.5e-9 * arcs),
        gpu_instructions: searches.max(SEARCHES_AT_ONCE) as f64 * (2500.0 * nodes + 300.0 * arcs),
        precision: Precision::F32,
    }
}
