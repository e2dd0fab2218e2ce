//! Scientific solvers that run on an NVIDIA GPU, through kernels written in Rust, or on the CPU.
//!
//! Pick a [`Device`], build a solver for your model once, and ask it as many questions as you like.
//! Each field has a module: see [`gmdh`], [`lava`], [`maps`], [`networks`] and [`power`].
//!
//! Bad input is an [`Error`]. A sound question that has no answer gives an inner `Err` that says why,
//! such as [`networks::NoPath`].
//!
//! All that this reference shows is stable. What it hides may change in any release.
//!
//! The GPU back end is behind the feature `cuda`. It needs only the driver, which is opened at run
//! time, so the same program still runs where there is none.

mod cluster;
mod crew;
mod device;
mod error;
pub mod gmdh;
mod grid;
pub mod io;
pub mod lava;
mod limits;
pub mod maps;
pub mod networks;
pub mod power;
mod progress;
#[cfg(test)]
mod testing;
mod tree;
#[doc(hidden)]
pub mod unstable;

pub use device::{Device, DeviceUsed, GpuInfo, Precision};
pub use error::{Error, Result};
pub use grid::{Bounds, Grid};

#[cfg(doctest)]
#[doc = include_str!("../../docs/library.md")]
struct LibraryPage;
