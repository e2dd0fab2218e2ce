//! AC power flow: the matrices, and Newton's method for one member of a batch.
//!
//! The method is written once, in safe code, for a [`team::Team`]: a block on a GPU, or one thread of
//! a CPU. All members share one pattern, since outages and reactive limits change only values. Most
//! need no factors of their own, and are solved side by side in a [`convoy`].

pub mod admittance;
pub mod complex;
pub mod convoy;
pub mod edit;
pub mod kernels;
mod lu;
pub mod member;
pub mod newton;
pub mod outcome;
mod reactive;
mod sharing;
pub mod tables;
pub mod team;
pub mod workspace;

/// Stands for no index.
pub const NONE: u32 = u32::MAX;

/// A generator may be this many MVAr outside its limits, as in MATPOWER.
pub const REACTIVE_MARGIN: f64 = 5e-6;
