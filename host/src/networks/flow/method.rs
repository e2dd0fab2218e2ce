//! The question, and what a method does to answer it on the working arcs.

use ferrowarp_kernels::networks::Price;

use crate::networks::{Network, Role};
use crate::progress::Listener;
use crate::{Error, Result};

#[derive(Clone, Copy)]
pub struct Arc {
    pub tail: u32,
    pub head: u32,
    pub gain: f64,
    pub capacity: f64,
}

#[derive(Clone, Copy)]
pub struct Problem<'a> {
    pub nodes: usize,
    pub source: u32,
    pub sink: u32,
    tails: &'a [u32],
    heads: &'a [u32],
    gains: Option<&'a [f64]>,
    pub capacities: &'a [f64],
}

impl<'a> Problem<'a> {
    /// The network has capacities.
    pub fn new(network: &'a Network, source: u32, sink: u32) -> Self {
        Self {
            nodes: network.node_count(),
            source,
            sink,
            tails: network.tails(),
            heads: network.heads(),
            gains: network.values(Role::Gain),
            capacities: network.values(Role::Capacity).unwrap_or_default(),
        }
    }

    pub fn arcs(&self) -> usize {
        self.tails.len()
    }

    #[inline]
    pub fn arc(&self, number: u32) -> Arc {
        let index = number as usize;
        Arc {
            tail: self.tails[index],
            head: self.heads[index],
            gain: self.gains.map_or(1.0, |gains| gains[index]),
            capacity: self.capacities[index],
        }
    }
}

/// Keeps the best flow on a growing set of arcs.
pub trait Method {
    /// Takes more arcs, by their numbers. Their capacities are above 0.
    fn add(&mut self, numbers: Vec<u32>);

    /// Goes on from the flow that it has to the best one.
    fn optimize(&mut self, pulse: &mut Pulse) -> Result<(), Halt>;

    /// Each node's price at that flow. No arc of its residual network raises one.
    fn prices(&self) -> &[Price];

    /// Gives the tail, the head and the gain of each arc of that residual network.
    fn residual_arcs(&self, visit: &mut dyn FnMut(u32, u32, f64));

    fn claim(&mut self) -> Claim;
}

/// A flow that has yet to be proved the best.
#[derive(Clone)]
pub struct Claim {
    /// What enters each arc of the network.
    pub flows: Vec<f64>,
    pub delivered: f64,
    pub sent: f64,
    /// Whether its sums had more digits than an `f64`, so that large flows hid no small ones.
    pub has_spare_digits: bool,
}

/// Why a method stopped short.
pub enum Halt {
    /// It claims that this walk of arcs can deliver any amount.
    Unbounded(Vec<u32>),
    /// Its numbers are too narrow for this network.
    Imprecise,
    Failed(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// Counts the arcs and nodes that a method visits, and lets a listener in now and then.
pub struct Pulse<'a> {
    listener: Option<&'a Listener>,
    visits: usize,
    /// No method can tell what is left. The share is a half at this count, and never comes to 1.
    usual_visits: f64,
}

impl<'a> Pulse<'a> {
    pub fn new(listener: Option<&'a Listener>, problem: Problem) -> Self {
        Self { listener, visits: 0, usual_visits: 10.0 * (problem.nodes as f64).powf(1.5) }
    }

    pub fn count(&mut self, visits: usize) -> Result<()> {
        const VISITS_PER_CALL: usize = 1 << 18;
        let calls = self.visits.div_ceil(VISITS_PER_CALL);
        self.visits += visits;
        let is_due = self.visits.div_ceil(VISITS_PER_CALL) > calls;
        let Some(listener) = self.listener.filter(|_| is_due) else { return Ok(()) };
        let share = self.visits as f64 / (self.visits as f64 + self.usual_visits);
        listener(share).continue_value().ok_or(Error::Cancelled)
    }
}
