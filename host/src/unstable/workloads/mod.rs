//! The named workloads of `docs/performance.md`. `benches/peers/` builds the same ones for the peers.

mod gmdh;
mod lava;
mod maps;
mod networks;
mod power;

use ferrowarp_kernels::random::{fraction_at, mix};
pub use gmdh::*;
pub use lava::*;
pub use maps::*;
pub use networks::*;
pub use power::*;

/// Bits that any language can repeat: SplitMix64's output for the state `stream:index`.
fn hash(stream: u32, index: u32) -> u64 {
    mix(state(stream, index))
}

/// The same as a number in [0, 1).
pub fn uniform(stream: u32, index: u32) -> f64 {
    fraction_at(state(stream, index), 0)
}

fn state(stream: u32, index: u32) -> u64 {
    u64::from(stream) << 32 | u64::from(index)
}
