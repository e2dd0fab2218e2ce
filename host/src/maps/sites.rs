//! Samples in the form that both back ends compute with.

use std::f64::consts::FRAC_PI_2;

use ferrowarp_kernels::maps::geometry::{Metric, REGION_GAP, Sample, Surface, gap};
use ferrowarp_kernels::space::tree::{Node, Tree};
use rayon::prelude::*;

use super::geometry::EARTH_RADIUS_KM;
use super::{Geometry, Samples};
use crate::Bounds;
use crate::tree;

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
        Self::for_values(input, input.values().iter().copied())
    }

    /// With a unit that suits these values, which reach at least as far as the samples' own.
    pub fn for_values(input: &Samples, values: impl Iterator<Item = f64>) -> Self {
        let (geometry, bounds) = (input.geometry(), input.bounds());
        let surface = match geometry {
            Geometry::LonLat => Surface::Sphere,
            Geometry::Planar => Surface::Plane {
                scale: 1.0 / power_of_two_above(bounds.width().max(bounds.height())),
            },
        };
        let value_unit = power_of_two_above(values.fold(0.0, |a, b| b.abs().max(a)));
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

    /// What a kernel's distance of 1 is to the user: kilometres, or the coordinates' unit.
    pub fn distance_unit(&self) -> f64 {
        match self.surface {
            Surface::Plane { scale } => 1.0 / scale,
            Surface::Sphere => 2.0 * EARTH_RADIUS_KM,
        }
    }

    /// The quickest metric that holds between the samples, and from them to places in `targets`.
    pub fn metric(&self, targets: Option<Bounds>) -> Metric {
        match self.surface {
            Surface::Plane { .. } => Metric::Plane,
            Surface::Sphere if self.widest_gap_on_sphere(targets) <= REGION_GAP => Metric::Region,
            Surface::Sphere => Metric::Sphere,
        }
    }

    /// Sorts what there is for each sample from the tree's order into the input's.
    pub fn in_input_order<T: Copy>(&self, items: &[T]) -> Vec<T> {
        let mut sorted = items.to_vec();
        self.ranks.iter().zip(items).for_each(|(&rank, &item)| sorted[rank as usize] = item);
        sorted
    }

    /// The samples' values, as they were given.
    pub fn input_values(&self) -> Vec<f64> {
        self.in_input_order(&Vec::from_iter(
            self.samples.iter().map(|it| it.value * self.value_unit),
        ))
    }

    fn widest_gap_on_sphere(&self, targets: Option<Bounds>) -> f64 {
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
