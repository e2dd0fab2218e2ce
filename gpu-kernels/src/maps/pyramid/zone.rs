//! Which samples a box adds.
//!
//! A box's zone lies within its parent's, by a margin far above rounding. So on the way down to a
//! cell, each sample is added exactly once.

use super::{Level, Pass};
use crate::maps::geometry::{Position, Surface, gap};
use crate::simt::math::Real;
use crate::space::tree::Node;

/// Where a sample's influence on a box cannot be interpolated. Its bounds are gaps from the centre.
#[derive(Clone, Copy, Debug)]
pub struct Zone {
    center: Position,
    /// Below this, the sample is near.
    pub near: f64,
    /// Above this its antipode is, where distance has a peak.
    antipodal: f64,
    /// Between these, its kink crosses the box.
    pub kinked: [f64; 2],
}

impl Zone {
    const NOWHERE: Self =
        Self { center: [0.0; 3], near: 0.0, antipodal: f64::INFINITY, kinked: [f64::INFINITY; 2] };
    const EVERYWHERE: Self = Self { near: f64::INFINITY, ..Self::NOWHERE };

    /// That of a box of this level.
    #[inline(always)]
    pub fn of(pass: &Pass, level: &Level, at: [u32; 2]) -> Self {
        /// In half sides: a little over half a box's diagonal, which keeps zones nested.
        const CORNER: f64 = 1.5;
        let column = pass.surface.line(pass.band.west + pass.offset(level, at, 0, 0.5));
        let row = pass.surface.line(pass.band.north + pass.offset(level, at, 1, 0.5));
        let [width, height] = Self::half_sides(pass, level, pass.surface.ring(row));
        let half_side = width.greater(height);
        let radius = level.separation.fma(half_side, pass.margin);
        let low = (pass.kink[0] - CORNER * half_side).greater(0.0);
        let high = pass.kink[1] + CORNER * half_side;
        let near = radius * radius;
        Self {
            center: pass.surface.crossing(column, row),
            near,
            antipodal: if pass.surface == Surface::Sphere { 1.0 - near } else { f64::INFINITY },
            kinked: [low * low, high * high],
        }
    }

    /// Half the greatest width and height in space of a box whose middle row has this ring.
    #[inline(always)]
    pub fn half_sides(pass: &Pass, level: &Level, ring: f64) -> [f64; 2] {
        let half = f64::from(level.side / 2);
        let (width, height) = (half * pass.band.dx, half * pass.band.dy);
        match pass.surface {
            Surface::Plane { scale } => [width * scale, height * scale],
            Surface::Sphere => {
                let longest_ring = (ring.magnitude() + height.to_radians()).lesser(1.0);
                [0.5 * width.to_radians() * longest_ring, 0.5 * height.to_radians()]
            }
        }
    }

    /// Whether it holds any of the gaps from `least` to `most`.
    #[inline(always)]
    fn meets(&self, [least, most]: [f64; 2]) -> bool {
        let is_kinked = (most > self.kinked[0]) & (least < self.kinked[1]);
        (least < self.near) | (most > self.antipodal) | is_kinked
    }

    #[inline(always)]
    fn holds(&self, position: Position) -> bool {
        self.meets([gap(self.center, position); 2])
    }
}

/// The part of its parent's zone that is not in a box's own.
#[derive(Clone, Copy, Debug)]
pub struct Ring {
    outer: Zone,
    inner: Zone,
}

impl Ring {
    /// That of one of the boxes to fill.
    #[inline(always)]
    pub fn of(pass: &Pass, at: [u32; 2]) -> Self {
        let outer = match pass.has_parents {
            true => Zone::of(pass, &pass.above, [at[0] / 2, at[1] / 2]),
            false => Zone::EVERYWHERE,
        };
        let inner =
            if pass.level.is_last() { Zone::NOWHERE } else { Zone::of(pass, &pass.level, at) };
        Self { outer, inner }
    }

    /// Whether the box adds a sample that lies here.
    #[inline(always)]
    pub fn holds(&self, position: Position) -> bool {
        self.outer.holds(position) & !self.inner.holds(position)
    }

    /// False only if it adds none of the samples under this node.
    #[inline(always)]
    pub fn may_hold(&self, node: &Node) -> bool {
        let center = self.outer.center;
        self.outer.meets(node.gaps_to(&Node { low: center, high: center, split: 0.0, axis: 0 }))
    }
}
