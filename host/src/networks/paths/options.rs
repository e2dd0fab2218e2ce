//! What a search minimises, and how.

use std::fmt;

use ferrowarp_kernels::networks::loss;

use crate::networks::Role;

/// What an arc weighs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Objective {
    /// Its cost.
    #[default]
    Cost,
    /// `-ln(gain)`, so that the lightest path delivers the most.
    Loss,
}

impl Objective {
    pub(in crate::networks) fn role(self) -> Role {
        if self == Self::Cost { Role::Cost } else { Role::Gain }
    }

    pub(super) fn weigh(self, value: f64) -> f64 {
        if self == Self::Cost { value } else { loss(value) }
    }

    pub(super) fn is_negative(self, value: f64) -> bool {
        if self == Self::Cost { value < 0.0 } else { value > 1.0 }
    }
}

/// How to search. Each gives the optimum.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum PathAlgorithm {
    /// Bellman-Ford if any weight is negative, and else Dijkstra.
    #[default]
    Auto,
    /// A parallel search by frontiers. It refuses negative weights.
    Dijkstra,
    /// It takes negative weights, and finds negative cycles.
    BellmanFord,
    /// Dijkstra, guided to its target by the nodes' places, if there are any.
    AStar,
}

impl fmt::Display for PathAlgorithm {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Auto => "auto",
            Self::Dijkstra => "dijkstra",
            Self::BellmanFord => "bellman-ford",
            Self::AStar => "astar",
        })
    }
}

/// The settings of a [`PathFinder`](super::PathFinder). The default is the least cost, by any algorithm.
#[derive(Clone, Copy, Debug, Default)]
pub struct PathOptions {
    pub(in crate::networks) objective: Objective,
    pub(super) algorithm: PathAlgorithm,
}

impl PathOptions {
    /// What to minimise.
    pub fn objective(self, objective: Objective) -> Self {
        Self { objective, ..self }
    }

    /// How to search.
    pub fn algorithm(self, algorithm: PathAlgorithm) -> Self {
        Self { algorithm, ..self }
    }

    /// Why the algorithm refuses an arc with this cost or gain. The words complete "the number".
    pub(in crate::networks) fn fault(self, value: f64) -> Option<&'static str> {
        let is_refused = matches!(self.algorithm, PathAlgorithm::Dijkstra | PathAlgorithm::AStar)
            && self.objective.is_negative(value);
        is_refused.then_some(match self.objective {
            Objective::Cost => {
                "is negative, which dijkstra and astar cannot take; use bellman-ford"
            }
            Objective::Loss => "is above 1, which dijkstra and astar cannot take; use bellman-ford",
        })
    }
}
