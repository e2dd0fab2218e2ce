//! The named workloads of `docs/performance.md`. `benches/peers/` builds the same ones for the peers.

mod lava;
mod maps;
mod networks;
mod power;

use ferrowarp_kernels::random::mix;
pub use lava::*;
pub use maps::*;
pub use networks::*;
pub use power::*;

/// Bits that any language can repeat: SplitMix64's output for the state `stream:index`.
fn hash(stream: u32, index: u32) -> u64 {
    mix(u64::from(stream) << 32 | u64::from(index))
}

/// The same as a number in [0, 1).
pub fn uniform(stream: u32, index: u32) -> f64 {
    (hash(stream, index) >> 11) as f64 / (1_u64 << 53) as f64
}
