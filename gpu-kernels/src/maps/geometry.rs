//! Places on a plane or a sphere, in a form that measures both the same way.
//!
//! A place becomes a [`Position`] in space, and the *gap* between two places is the squared length
//! of the straight line between their positions. On the plane that is the squared distance. The
//! sphere has diameter 1, so there it is the haversine of the angle. Gaps order places as distances
//! do, with no trigonometry for each pair and no special case at a pole or the antimeridian.

use bytemuck::{Pod, Zeroable};

use crate::elementary::{ROUNDER, sin_cos_degrees, small_squared_arc, squared_arc};
use crate::simt::for_each;
use crate::simt::math::Real;
pub use crate::space::{Position, Sample, gap};

/// The widest gap on the sphere that counts as regional: 11.5°, or 1,277 km.
pub const REGION_GAP: f64 = 0.01;

/// How a gap becomes a distance. On the sphere, a distance is half the angle in radians.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Metric {
    /// On the plane.
    Plane,
    /// On the sphere, with no gap above [`REGION_GAP`].
    Region,
    /// Anywhere on the sphere.
    Sphere,
}

impl Metric {
    /// The squared distances that these gaps stand for.
    #[inline(always)]
    pub fn squared_distances<const N: usize>(self, mut gaps: [f64; N]) -> [f64; N] {
        match self {
            Self::Plane => {}
            Self::Region => for_each!(gap in gaps => small_squared_arc(gap)),
            Self::Sphere => for_each!(gap in gaps => squared_arc(gap)),
        }
        gaps
    }
}

/// Brings a longitude within ±360 into [-180, 180), so that both its spellings give one position.
#[inline(always)]
pub fn wrap_longitude(longitude: f64) -> f64 {
    if (-180.0..180.0).contains(&longitude) {
        return longitude;
    }
    let turn = if longitude > 0.0 { 360.0 } else { -360.0 };
    // 350.1 - 360 is not -9.9, because 350.1 was rounded more coarsely when it was read. So take the
    // short decimal that would have been read as this longitude, if there is one.
    let decimal = ((longitude - turn).fma(1e12, ROUNDER) - ROUNDER) / 1e12;
    if decimal + turn == longitude { decimal } else { longitude - turn }
}

/// What coordinates lie on.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Surface {
    /// A plane.
    Plane {
        /// A power of two that brings the samples' extent near 1, so that gaps keep within range.
        scale: f64,
    },
    /// A sphere, with longitude and latitude in degrees.
    Sphere,
}

/// The column or the row through a place: a meridian or a parallel, on the sphere.
///
/// The gap between two places is `rows' gap + ring · ring · columns' gap`. On a grid, that is one
/// multiply-add for each cell and sample.
#[repr(C, align(16))]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Line {
    /// Where it crosses the other axis, which on the sphere is a circle.
    crossing: [f64; 2],
}

impl Line {
    /// The gap between two columns, or two rows.
    #[inline(always)]
    pub fn gap(self, other: Self) -> f64 {
        let (u, v) = (self.crossing[0] - other.crossing[0], self.crossing[1] - other.crossing[1]);
        u.fma(u, v * v)
    }
}

impl Surface {
    /// The column at this x or longitude, or the row at this y or latitude.
    #[inline(always)]
    pub fn line(self, coordinate: f64) -> Line {
        /// From here all samples are equally far, and a gap does not yet overflow.
        const HORIZON: f64 = 1e150;
        let crossing = match self {
            Self::Plane { scale } => [(coordinate * scale).greater(-HORIZON).lesser(HORIZON), 0.0],
            Self::Sphere => {
                let (sin, cos) = sin_cos_degrees(wrap_longitude(coordinate));
                [0.5 * cos, 0.5 * sin]
            }
        };
        Line { crossing }
    }

    /// Two gaps tie if the square of their difference is at most this times their sum. Positions on
    /// the sphere are rounded, which would otherwise break the ties of a regular lattice at random.
    #[inline(always)]
    pub fn blur(self) -> f64 {
        match self {
            Self::Plane { .. } => 0.0,
            Self::Sphere => 1e-30,
        }
    }

    /// How long a row is beside the equator: the cosine of its latitude, or 1 on the plane.
    #[inline(always)]
    pub fn ring(self, row: Line) -> f64 {
        match self {
            Self::Plane { .. } => 1.0,
            Self::Sphere => 2.0 * row.crossing[0],
        }
    }

    /// The position of the place `[x, y]` or `[longitude, latitude]`.
    #[inline(always)]
    pub fn position(self, [x, y]: [f64; 2]) -> Position {
        self.crossing(self.line(x), self.line(y))
    }

    /// The position where a column meets a row.
    #[inline(always)]
    pub fn crossing(self, column: Line, row: Line) -> Position {
        match self {
            Self::Plane { .. } => [column.crossing[0], row.crossing[0], 0.0],
            Self::Sphere => {
                let ring = self.ring(row);
                [ring * column.crossing[0], ring * column.crossing[1], row.crossing[1]]
            }
        }
    }
}
