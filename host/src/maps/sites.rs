//! Samples in the form that both back ends compute with.

use std::f64::consts::FRAC_PI_2;

use ferrowarp_kernels::maps::geometry::{Sample, Surface, gap};
use ferrowarp_kernels::maps::tree::{Node, Tree};
use rayon::prelude::*;

use super::geometry::EARTH_RADIUS_KM;
use super::{Geometry, Samples, tree};
use crate::Bounds;

/// Samples as positions in space, scaled into a safe range, and in the order of their tree.
pub struct Sites {
    pub surface: Surface,
    pub samples: Vec<Sample>,
    /// Each sample's place in the input.
    pub ranks: Vec<u32>,
    pub nodes: Vec<Node>,
    /// The power of two that the values were divided by.
    pub value_unit: f64,
    bounds: Bounds,
}

impl Sites {
    pub fn new(input: &Samples) -> Self {
        let (geometry, bounds) = (input.geometry(), input.bounds());
        let surface = match geometry {
            Geometry::LonLat => Surface::Sphere,
            Geometry::Planar => Surface::Plane {
                scale: 1.0 / power_of_two_above(bounds.width().max(bounds.height())),
            },
        };
        let value_unit = power_of_two_above(input.values().iter().fold(0.0, |a, b| b.abs().max(a)));
        let mut ranked: Vec<_> = (input.places().par_iter().zip(input.values()).enumerate())
            .map(|(rank, (&place, value))| {
                let position = surface.position(place);
                (Sample { position, value: value / value_unit }, rank as u32)
            })
            .collect();
        let nodes = tree::build(&mut ranked);
        let (samples, ranks) = ranked.into_iter().unzip();
        Self { surface, samples, ranks, nodes, value_unit, bounds }
    }

    pub fn tree(&self) -> Tree<'_> {
        Tree { samples: &self.samples, nodes: &self.nodes }
    }

    /// The gap between opposite corners of the box round the samples.
    pub fn diagonal_gap(&self) -> f64 {
        gap(self.nodes[1].low, self.nodes[1].high)
    }

    /// The greatest gap between two places that are at most `distance` apart.
    pub fn gap_within(&self, distance: f64) -> f64 {
        match self.surface {
            Surface::Plane { scale } => {
                // The square of a distance may round to just below a gap whose root is that distance.
                let scaled = distance * scale;
                let mut gap = scaled * scaled;
                while gap.is_finite() && gap.next_up().sqrt() <= scaled {
                    gap = gap.next_up();
                }
                gap
            }
            Surface::Sphere => match distance / (2.0 * EARTH_RADIUS_KM) {
                half_angle if half_angle < FRAC_PI_2 => half_angle.sin().powi(2),
                _ => f64::INFINITY,
            },
        }
    }

    /// On the sphere, no gap from a sample to another, or to a place in `targets`, is above this.
    pub fn widest_gap_on_sphere(&self, targets: Option<Bounds>) -> f64 {
        let all = Bounds::around(targets.iter().chain([&self.bounds]).flat_map(Bounds::corners));
        let haversine = |degrees: f64| (degrees.min(180.0).to_radians() / 2.0).sin().powi(2);
        let longest_ring = 0_f64.clamp(all.south, all.north).to_radians().cos();
        haversine(all.height()) + longest_ring.powi(2) * haversine(all.width())
    }
}

/// Dividing by a power of two loses nothing. Both it and its reciprocal are normal numbers.
fn power_of_two_above(size: f64) -> f64 {
    if size == 0.0 { 1.0 } else { 2_f64.powi((size.log2().floor() as i32 + 1).clamp(-1000, 1000)) }
}
