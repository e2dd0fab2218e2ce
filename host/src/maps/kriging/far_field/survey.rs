//! What nested variances cost. That goes by the square of each box's members, so clusters count, and
//! only the samples themselves can tell.

use ferrowarp_kernels::maps::geometry::Sample;
use ferrowarp_kernels::maps::kriging::nested::variances::{BATCH, TOTALS};
use ferrowarp_kernels::maps::pyramid::Pass;

use super::lists::Lists;
use crate::maps::kriging::model::COVARIANCE;
use crate::maps::pyramid::cost::{INTERPOLATION, LevelCost};

/// The samples that stand for all.
const SAMPLES: usize = 256;
/// A level with more boxes is taken to grow as the one before did.
const BOXES: usize = 1024;

/// Takes some of the samples down the upper levels.
pub struct Survey {
    samples: Vec<Sample>,
    /// How many each stands for.
    weight: f64,
    lists: Lists,
    /// What the members of the latest level cost.
    latest: LevelCost,
    /// How many times as many they were as those of the level before.
    growth: f64,
}

impl Survey {
    /// In the tree's order, every so many samples lie as all do.
    pub fn new(all: &[Sample]) -> Self {
        let samples = Vec::from_iter(all.iter().copied().step_by(all.len().div_ceil(SAMPLES)));
        let (weight, lists) =
            (all.len() as f64 / samples.len() as f64, Lists::of_all(samples.len()));
        Self { samples, weight, lists, latest: LevelCost::default(), growth: 1.0 }
    }

    /// The cost of the next level down.
    pub fn next(&mut self, pass: &Pass) -> LevelCost {
        if pass.level.boxes() <= BOXES {
            let lists = self.lists.next(pass, &self.samples);
            self.growth = lists.members.len() as f64 / self.lists.members.len().max(1) as f64;
            self.latest = self.cost_of_members(&lists);
            self.lists = lists;
        } else {
            self.latest.instructions *= self.growth.max(1.0);
            self.latest.sums *= self.growth.max(1.0);
        }
        let totals = (pass.level.boxes() * TOTALS) as f64;
        let instructions = self.latest.instructions + totals * INTERPOLATION;
        LevelCost { instructions, sums: self.latest.sums + totals }
    }

    fn cost_of_members(&self, lists: &Lists) -> LevelCost {
        let mut cost = LevelCost::default();
        for [near, ring] in lists.sizes().map(|both| both.map(|it| it as f64 * self.weight)) {
            let batches = ((near + ring) / BATCH as f64).ceil();
            let products = ring * (near + ring + batches * COVARIANCE);
            cost.instructions += products + ring * COVARIANCE + (near + ring) * INTERPOLATION;
            cost.sums += near + (batches - 1.0).max(0.0) * TOTALS as f64;
        }
        cost
    }
}
