//! Points in space, and finding those near another.

pub mod tree;

use bytemuck::{Pod, Zeroable};

/// A point in space.
pub type Position = [f64; 3];

/// The squared length of the line between two positions. It is not fused, so that mirror images tie exactly.
#[inline(always)]
pub fn gap(a: Position, b: Position) -> f64 {
    let (x, y, z) = (a[0] - b[0], a[1] - b[1], a[2] - b[2]);
    x * x + y * y + z * z
}

/// A position with a value, such as a measurement.
#[repr(C, align(16))]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Sample {
    /// Where it was taken.
    pub position: Position,
    /// What was measured. A map scales it to at most 1 in size.
    pub value: f64,
}

/// A place to search from, or to estimate.
#[derive(Clone, Copy, Debug, Default)]
pub struct Target {
    /// Where it is.
    pub position: Position,
    /// Its coordinates, unless it is a sample.
    pub place: [f64; 2],
    /// The index of a sample to do without, or one past them all.
    pub left_out: u32,
}
