//! The primal network simplex for gains (Dantzig 1963; Elam, Glover and Klingman 1979).
//!
//! Every arc outside a forest is empty or full. A node's way up the forest leads to the sink, or
//! back to the source, or round a cycle, and its price is the gain of that way. An arc on which a
//! unit rises in price closes an augmenting path: from the source or a gain cycle, to the sink or
//! back to the source. A pivot fills that path, and repairs only the subtree that it cuts off.
//!
//! The source's prices lie a tier below the sink's, so one run finds the most that can be delivered,
//! and the least that has to be sent for it. Prices are products, in which nothing cancels.

mod amount;
mod flows;
mod pivot;
mod pricing;

use ferrowarp_kernels::networks::Price;
use ferrowarp_kernels::random::mix;
use rayon::prelude::*;

use self::amount::Amount;
pub use self::amount::wide_one;
use self::pivot::Step;
use self::pricing::Pricing;
use super::forest::Forest;
use super::method::{Arc, Claim, Halt, Method, Problem, Pulse};

/// The first arc leads from a node of its own to the source, and carries what is sent.
const SUPPLY_ARC: u32 = 0;

/// Exact arithmetic needs no such limit, and real networks take fewer than one pivot for each arc.
const MOST_PIVOTS_PER_ARC: usize = 10_000;

pub struct Simplex<'a, A> {
    problem: Problem<'a>,
    arcs: Vec<Arc>,
    /// Each arc's number in the network.
    numbers: Vec<u32>,
    /// It is false for the arcs of the forest.
    is_full: Vec<bool>,
    forest: Forest,
    /// Each node's arc to its parent. A root's has no room.
    links: Vec<Link<A>>,
    prices: Vec<Price>,
    supply: u32,
    one: A,
    unlimited: A,
    /// These two belong to one pivot, and are kept for their memory.
    steps: Vec<Step<A>>,
    limits: Vec<A>,
}

/// An arc of the forest, as its lower end sees it.
#[derive(Clone)]
struct Link<A> {
    arc: u32,
    /// Whether the lower end is the tail.
    points_up: bool,
    gain: f64,
    /// What arrives at the upper end, for each unit at the lower.
    gain_up: f64,
    /// How far the flow can change, to send more up and more down. One is the flow and the other the
    /// rest of the capacity, which a subtraction would lose beside a large flow.
    up: A,
    down: A,
}

impl<A: Amount> Link<A> {
    fn new(arc: u32, gain: f64, points_up: bool, up: A, down: A) -> Self {
        Self { arc, points_up, gain, gain_up: if points_up { gain } else { 1.0 / gain }, up, down }
    }

    fn reversed(self) -> Self {
        Self::new(self.arc, self.gain, !self.points_up, self.down, self.up)
    }

    fn flow(&self) -> &A {
        if self.points_up { &self.down } else { &self.up }
    }

    fn spare(&self) -> &A {
        if self.points_up { &self.up } else { &self.down }
    }

    /// Turns an amount at the lower end into that at the upper, and returns the one at the tail.
    fn carry(&self, amount: &mut A) -> A {
        let gain = amount.like(self.gain);
        if self.points_up {
            std::mem::replace(amount, gain * amount)
        } else {
            *amount = amount.clone() / &gain;
            amount.clone()
        }
    }
}

impl<'a, A: Amount> Simplex<'a, A> {
    /// `one` is 1, with the precision to work in.
    pub fn new(problem: Problem<'a>, one: A) -> Self {
        let (nodes, Problem { source, sink, .. }) = (problem.nodes, problem);
        let supply = nodes as u32;
        let mut prices = vec![Price::IDLE; nodes + 1];
        (prices[sink as usize], prices[nodes]) = (Price::SINK, Price::SOURCE);
        let no_link = Link::new(SUPPLY_ARC, 1.0, true, one.like(0.0), one.like(0.0));
        Self {
            problem,
            numbers: vec![u32::MAX],
            arcs: vec![Arc { tail: supply, head: source, gain: 1.0, capacity: f64::INFINITY }],
            is_full: vec![false],
            forest: Forest::new(nodes + 1),
            links: vec![no_link; nodes + 1],
            prices,
            supply,
            unlimited: one.like(f64::INFINITY),
            one,
            steps: Vec::new(),
            limits: Vec::new(),
        }
    }

    /// How much a unit gains in price on an arc, in the direction in which that has room.
    #[inline(always)]
    fn lead(&self, number: u32) -> i128 {
        let Arc { tail, head, gain, .. } = self.arcs[number as usize];
        let lead = self.prices[head as usize].times(gain).lead(self.prices[tail as usize]);
        if self.is_full[number as usize] { -lead } else { lead }
    }

    /// The share of a unit that is lost on its way up, once round the cycle that a node is on.
    fn cycle_loss(&self, node: u32) -> A {
        let mut amount = self.one.clone();
        for node in self.forest.lineage(node) {
            self.links[node as usize].carry(&mut amount);
        }
        self.one.clone() - &amount
    }

    /// The links of the nodes that have a parent.
    fn links(&self) -> impl Iterator<Item = &Link<A>> {
        let links = (0..).zip(&self.links);
        links.filter(|(node, _)| self.forest.parent(*node).is_some()).map(|(_, link)| link)
    }
}

impl<A: Amount> Method for Simplex<'_, A> {
    fn add(&mut self, mut numbers: Vec<u32>) {
        // A block of arcs from all over the network offers a better pivot than one of neighbours.
        numbers.par_sort_unstable_by_key(|&number| mix(number.into()));
        self.arcs.extend(numbers.iter().map(|&number| self.problem.arc(number)));
        self.numbers.extend(numbers);
        self.is_full.resize(self.arcs.len(), false);
    }

    fn optimize(&mut self, pulse: &mut Pulse) -> Result<(), Halt> {
        let mut pricing = Pricing::new(&self.arcs, self.prices.len());
        for _ in 0..MOST_PIVOTS_PER_ARC * self.arcs.len() {
            let Some(arc) = pricing.next(|arc| self.lead(arc)) else { return Ok(()) };
            let repriced = self.pivot(arc)?;
            pricing.note_changes(repriced);
            pulse.count(repriced.len() + self.steps.len() + pricing.block())?;
        }
        Err(Halt::Imprecise)
    }

    fn prices(&self) -> &[Price] {
        &self.prices[..self.supply as usize]
    }

    fn residual_arcs(&self, visit: &mut dyn FnMut(u32, u32, f64)) {
        let mut ways: Vec<[bool; 2]> = self.is_full.iter().map(|&full| [!full, full]).collect();
        for link in self.links() {
            ways[link.arc as usize] = [link.spare(), link.flow()].map(|room| !room.is_zero());
        }
        for (arc, [forward, backward]) in self.arcs.iter().zip(ways).skip(1) {
            if forward {
                visit(arc.tail, arc.head, arc.gain);
            }
            if backward {
                visit(arc.head, arc.tail, 1.0 / arc.gain);
            }
        }
    }

    fn claim(&mut self) -> Claim {
        let ((own_flows, delivered), mut flows) = (self.flows(), vec![0.0; self.problem.arcs()]);
        for (&number, &flow) in self.numbers.iter().zip(&own_flows).skip(1) {
            flows[number as usize] = flow;
        }
        let sent = own_flows[SUPPLY_ARC as usize];
        Claim { flows, delivered, sent, has_spare_digits: A::HAS_SPARE_DIGITS }
    }
}
