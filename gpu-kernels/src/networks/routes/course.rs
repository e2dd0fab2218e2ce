//! What a search from one of many sources decides between its phases and rounds. Both back ends follow it.

use bytemuck::{Pod, Zeroable};

use crate::networks::pace::{Pace, Rule};
use crate::networks::{Cost, Mark, NO_NODE};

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
const ARCS_PER_TARGET: f32 = 16.0;
/// A phase should try this many arcs for each node that its split has had to look at.
const ARCS_PER_PENDING_NODE: f32 = 6.0;
/// It is cut short once it has tried this many times what it should.
const MOST_LOAD: f32 = 2.0;

/// The bound of each phase of a search, and when the search is over.
pub struct Course {
    pace: Pace,
    /// The arcs that keep the searcher busy for a round.
    least_arcs: f32,
    /// Those that this phase has tried, and those that it should have.
    arcs: f32,
    due_arcs: f32,
    /// No target is further than this.
    to_targets: f64,
    arcs_between_looks: f32,
    arcs_since_look: f32,
}

impl Course {
    /// `least_arcs` keep the searcher busy for a round.
    #[inline(always)]
    pub fn new(job: Job, least_arcs: u32) -> Self {
        let least_arcs = least_arcs as f32;
        Self {
            pace: Pace::default(),
            least_arcs,
            arcs: 0.0,
            due_arcs: least_arcs,
            to_targets: f64::INFINITY,
            arcs_between_looks: ARCS_PER_TARGET * (job.targets as f32 + least_arcs),
            arcs_since_look: 0.0,
        }
    }

    /// Starts a phase, whose piles have this many nodes, none nearer than `least`. Returns the greatest
    /// distance to expand in it, unless all nodes as far as the targets are final.
    #[inline(always)]
    pub fn next_bound<C: Cost>(&mut self, least: C, piled: u32) -> Option<C> {
        let load = f64::from(self.arcs / self.due_arcs);
        let reach = self.pace.next(Rule::Adaptive, least.answer(), load, self.to_targets)?;
        (self.arcs, self.due_arcs) = (0.0, ARCS_PER_PENDING_NODE * piled as f32);
        Some(C::of(reach.bound()).or_less(C::NO_WAY))
    }

    /// Takes note of a round that leaves some nodes near, and says whether the phase goes on.
    #[inline(always)]
    pub fn goes_on(&mut self, arcs: u32, near: u32) -> bool {
        self.arcs += arcs as f32;
        self.due_arcs += self.least_arcs;
        self.arcs_since_look += arcs as f32;
        near > 0 && self.arcs < MOST_LOAD * self.due_arcs
    }

    /// Whether it is time to look over the targets.
    #[inline(always)]
    pub fn wants_look(&self) -> bool {
        self.arcs_since_look >= self.arcs_between_looks
    }

    /// Takes note of the greatest distance that a target has now.
    #[inline(always)]
    pub fn see_farthest<C: Cost>(&mut self, farthest: C) {
        (self.to_targets, self.arcs_since_look) = (farthest.answer(), 0.0);
    }
}

/// Whether a node joins the near pile, and whether the far one, when its mark gets an offer. One that
/// comes within the bound also stays on the far pile, until the next split drops it.
#[inline(always)]
pub fn piles_to_join<M: Mark>(offer: M, mark: M, bound: M) -> [bool; 2] {
    let (is_nearer, is_near, is_new) = (offer < mark, offer <= bound, !mark.is_pending());
    [is_nearer & is_near & (is_new | (mark > bound)), is_nearer & !is_near & is_new]
}
