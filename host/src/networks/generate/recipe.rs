//! What a random network should be like.

use ferrowarp_kernels::networks::generate::{Column, Plan};
use ferrowarp_kernels::random::Purpose;

use crate::device::{Precision, Work};
use crate::error::require;
use crate::networks::{Role, random};
use crate::{Result, limits};

/// A random network: the union of paths from node 0 to the last node, of cycles, and of each other
/// ordered pair by chance. It has no loops and no parallel arcs.
///
/// One recipe gives the same network on every device, and with any number of threads. Its arcs do not
/// depend on the ranges of their values, nor one value on another's range.
#[derive(Clone, Copy, Debug)]
pub struct Recipe {
    pub(in crate::networks) nodes: usize,
    paths: usize,
    cycles: usize,
    probability: f64,
    seed: u64,
    costs: [i64; 2],
    capacities: [i64; 2],
    gains: Option<[f64; 2]>,
}

impl Recipe {
    /// So many nodes, with one path. Costs and capacities run from 1 to 1,000, and the seed is 1.
    pub fn new(nodes: usize) -> Self {
        let range = [1, 1000];
        Self {
            nodes,
            paths: 1,
            cycles: 0,
            probability: 0.0,
            seed: 1,
            costs: range,
            capacities: range,
            gains: None,
        }
    }

    /// How many paths to add. With one or more, the sink can be reached.
    pub fn paths(self, paths: usize) -> Self {
        Self { paths, ..self }
    }

    /// How many cycles to add.
    pub fn cycles(self, cycles: usize) -> Self {
        Self { cycles, ..self }
    }

    /// The chance of each other arc.
    pub fn probability(self, probability: f64) -> Self {
        Self { probability, ..self }
    }

    /// Picks one of the networks of this kind.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Costs are uniform among the whole numbers from `low` to `high`, which may be negative.
    pub fn costs(self, low: i64, high: i64) -> Self {
        Self { costs: [low, high], ..self }
    }

    /// The same for capacities.
    pub fn capacities(self, low: i64, high: i64) -> Self {
        Self { capacities: [low, high], ..self }
    }

    /// Adds gains, which are uniform among all numbers from `low` to `high`.
    pub fn gains(self, low: f64, high: f64) -> Self {
        Self { gains: Some([low, high]), ..self }
    }

    /// Checks the recipe, and lays out its work.
    pub(in crate::networks) fn plan(&self) -> Result<Plan> {
        let Self { nodes, paths, cycles, probability, seed, .. } = *self;
        let nodes = random::checked(nodes)?;
        require!(
            (0.0..=1.0).contains(&probability),
            "the probability must be from 0 to 1, not {probability}"
        );
        let most = limits::GENERATED_VALUE;
        for (name, [low, high], least) in
            [("costs", self.costs, -most), ("capacities", self.capacities, 0)]
        {
            require!(
                least <= low && low <= high && high <= most,
                "{name} cannot run from {low} to {high}: give the lower first, from {least} to {most}"
            );
        }
        if let Some([low, high]) = self.gains {
            require!(
                0.0 < low && low <= high && high <= limits::MAGNITUDE,
                "gains cannot run from {low} to {high}: give the lower first, above 0 and up to 1e300"
            );
        }
        let at_most = self.chance_arcs() + 2.0 * self.steps();
        require!(
            at_most <= limits::ARCS as f64,
            "such a network could have {at_most:.1e} arcs, and the limit is {:.0e}; lower the probability, \
             or the count of nodes, paths or cycles",
            limits::ARCS as f64
        );
        Ok(Plan::new(nodes, paths as u32, cycles as u32, probability, seed))
    }

    pub(in crate::networks) fn column(&self, role: Role) -> Option<Column> {
        let (purpose, ends) = match role {
            Role::Cost => (Purpose::Cost, self.costs.map(|it| it as f64)),
            Role::Capacity => (Purpose::Capacity, self.capacities.map(|it| it as f64)),
            Role::Gain => (Purpose::Gain, self.gains?),
            Role::From | Role::To => return None,
        };
        Some(Column { seed: self.seed, ends, purpose, as_loss: false })
    }

    fn chance_arcs(&self) -> f64 {
        self.probability * self.nodes as f64 * (self.nodes as f64 - 1.0)
    }

    /// The expected steps of the paths and cycles, roughly.
    fn steps(&self) -> f64 {
        (self.paths as f64 + self.cycles as f64) * self.nodes as f64 / 2.0
    }

    /// The expected arcs, counting each step though it repeat another.
    pub(in crate::networks) fn expected_arcs(&self) -> f64 {
        self.chance_arcs() + self.steps()
    }

    pub(in crate::networks) fn work(&self) -> Work {
        let core_seconds = 4e-8 * self.chance_arcs() + 2e-7 * self.steps();
        Work {
            core_seconds,
            gpu_instructions: 1e3 * self.expected_arcs(),
            precision: Precision::F64,
        }
    }
}
