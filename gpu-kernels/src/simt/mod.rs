//! The device layer: what a kernel may ask of the machine that runs it.
//!
//! The public modules are written once, on top of a handful of primitives. `ptx.rs` gives those on
//! a GPU, and `emulator/` on a CPU. A new operation is one more primitive in each, and a wrapper in
//! the module of its scope. Atomics on global memory are `core`'s own, with relaxed ordering.

pub mod block;
mod kernel;
pub mod math;
pub mod shared;
pub mod thread;
pub mod warp;

#[cfg(target_arch = "nvptx64")]
#[path = "ptx.rs"]
mod primitives;

#[cfg(feature = "emulator")]
pub mod emulator;
#[cfg(feature = "emulator")]
use emulator::primitives;

#[cfg(not(any(target_arch = "nvptx64", feature = "emulator")))]
#[path = "absent.rs"]
mod primitives;

#[cfg(not(target_arch = "nvptx64"))]
pub use kernel::Kernel;
pub(crate) use kernel::{for_each, kernel, unroll};
