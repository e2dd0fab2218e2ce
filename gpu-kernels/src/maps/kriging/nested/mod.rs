//! Grids from all samples, by way of a [pyramid](crate::maps::pyramid).

pub mod predictions;
pub mod variances;

use crate::maps::geometry::Position;

/// A position, as a pyramid with this origin measures its points.
#[inline(always)]
pub fn measured_from(origin: Position, [x, y, z]: Position) -> Position {
    [x - origin[0], y - origin[1], z - origin[2]]
}
