//! What a search from one of many sources decides between its rounds. Both back ends follow it.

use bytemuck::{Pod, Zeroable};

use crate::networks::pace::{Pace, Rule};
use crate::networks::{Cost, NO_NODE};

/// One source, and the targets that are asked of it.
#[repr(C, align(16))]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Job {
    /// Where its paths start.
    pub source: u32,
    /// Where its targets start, in the list of all.
    pub first_target: u32,
    /// How many it has.
    pub targets: u32,
    /// Where its answers start, in the list of all.
    pub first_answer: u32,
}

/// How a route enters a node: its count of arcs, and then its last arc. Of the cheapest routes, the
/// one with the least link is taken. That cannot loop, and does not depend on the order of the work.
#[derive(Clone, Copy)]
pub struct Link(pub u64);

impl Link {
    /// That of a node with no route.
    pub const NONE: Self = Self(u64::MAX);
    /// That of the source.
    pub const START: Self = Self::new(0, NO_NODE);

    /// The link of a route that has this many arcs, and ends in this one.
    #[inline(always)]
    pub const fn new(hops: u32, arc: u32) -> Self {
        Self((hops as u64) << 32 | arc as u64)
    }

    /// The arcs of the route: 0 if there is none.
    #[inline(always)]
    pub fn hops(self) -> u32 {
        if self.0 == Self::NONE.0 { 0 } else { (self.0 >> 32) as u32 }
    }

    /// The last of them.
    #[inline(always)]
    pub fn arc(self) -> u32 {
        self.0 as u32
    }
}

/// The targets are looked over once the search has tried this many arcs for each of them.
const ARCS_PER_TARGET: u64 = 16;
/// A round should try this many arcs for each node on the pile, which it has to look at anyway.
const ARCS_PER_PENDING_NODE: f64 = 1.5;

/// A search's pace, and how far it has to go.
pub struct Course {
    pace: Pace,
    least_arcs: f64,
    /// The last round's work, over what suits the machine.
    load: f64,
    /// No target is further than this.
    to_targets: f64,
    arcs_between_looks: u64,
    arcs_since_look: u64,
}

impl Course {
    /// `least_arcs` keep the searcher busy for a round.
    #[inline(always)]
    pub fn new(job: Job, least_arcs: u32) -> Self {
        Self {
            pace: Pace::default(),
            least_arcs: least_arcs.into(),
            load: 0.0,
            to_targets: f64::INFINITY,
            arcs_between_looks: ARCS_PER_TARGET * (u64::from(job.targets) + u64::from(least_arcs)),
            arcs_since_look: 0,
        }
    }

    /// The greatest distance to expand in a round whose nearest pending node is at `least`. `None`
    /// means that all nodes as far as the targets are final.
    #[inline(always)]
    pub fn next_bound<C: Cost>(&mut self, least: C) -> Option<C> {
        let reach = self.pace.next(Rule::Adaptive, least.answer(), self.load, self.to_targets)?;
        Some(C::of(reach.bound()))
    }

    /// Takes note of a round, and says whether it is time to look over the targets.
    #[inline(always)]
    pub fn end_round(&mut self, pile: u32, arcs: u32) -> bool {
        self.load = f64::from(arcs) / (self.least_arcs + ARCS_PER_PENDING_NODE * f64::from(pile));
        self.arcs_since_look += u64::from(arcs);
        self.arcs_since_look >= self.arcs_between_looks
    }

    /// Takes note of the greatest distance that a target has now.
    #[inline(always)]
    pub fn see_farthest<C: Cost>(&mut self, farthest: C) {
        (self.to_targets, self.arcs_since_look) = (farthest.answer(), 0);
    }
}
