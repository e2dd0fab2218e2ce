//! Which samples count at a target.

use std::f64::consts::PI;

use super::sites::Sites;
use crate::Result;
use crate::error::require;

/// The nearest few, of those within a radius. The default is all.
#[derive(Clone, Copy, Debug, Default)]
pub struct Neighborhood {
    pub neighbors: Option<usize>,
    pub radius: Option<f64>,
}

impl Neighborhood {
    pub fn check(&self) -> Result<()> {
        require!(self.neighbors != Some(0), "the number of neighbours must be at least 1");
        if let Some(radius) = self.radius {
            require!(radius >= 0.0, "the radius must be 0 or more, not {radius:?}");
        }
        Ok(())
    }

    /// The greatest gap at which a sample counts.
    pub fn reach(&self, sites: &Sites) -> f64 {
        self.radius.map_or(f64::INFINITY, |radius| sites.gap_within(radius))
    }

    /// The number of neighbours, if it is below that of the samples.
    pub fn binding_neighbors(&self, samples: usize) -> Option<usize> {
        self.neighbors.filter(|&neighbors| neighbors < samples)
    }

    /// How many samples count, supposing that they are spread evenly over a square.
    pub fn typical_size(&self, sites: &Sites) -> f64 {
        let share_in_reach = (2.0 * PI * self.reach(sites) / sites.diagonal_gap()).min(1.0);
        let in_reach = (share_in_reach * sites.samples.len() as f64).max(1.0);
        self.neighbors.map_or(in_reach, |neighbors| in_reach.min(neighbors as f64))
    }
}
