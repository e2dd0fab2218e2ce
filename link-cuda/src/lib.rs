//! Replaces the crate that `cust`'s build script calls to find a CUDA toolkit.
//!
//! The original panics without a toolkit and links `libcuda`, so a program could not start on a
//! machine with no driver. ferrowarp opens the driver at run time instead, in
//! `host/src/device/driver.rs`.

/// Links nothing.
pub fn include_cuda() {}
