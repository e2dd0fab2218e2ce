//! What a flow solver finds.

/// Why a sound question has no greatest flow. A sink that nothing reaches has one, which delivers 0.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum NoFlow {
    /// Any amount can be delivered along these arcs, none of which has a limit. They are a walk to the
    /// sink, which starts at the source, or else with one turn of a cycle that gains.
    #[error("any amount can be delivered")]
    Unbounded(Vec<u32>),
}

/// The flow that delivers the most, and sends the least for it.
#[derive(Clone, Debug, PartialEq)]
pub struct Flow {
    pub(super) delivered: f64,
    pub(super) sent: f64,
    pub(super) flows: Vec<f64>,
    pub(super) prices: Vec<f64>,
    pub(super) bottlenecks: Vec<Bottleneck>,
}

/// A full arc that limits what is delivered.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Bottleneck {
    /// Its number in the network.
    pub arc: u32,
    /// Its gain times its head's price, less its tail's. Each unit of its capacity delivers this much.
    pub worth: f64,
}

impl Flow {
    /// What arrives at the sink, less what leaves it.
    pub fn delivered(&self) -> f64 {
        self.delivered
    }

    /// What leaves the source, less what arrives at it. Cycles that gain can make it 0.
    pub fn sent(&self) -> f64 {
        self.sent
    }

    /// What enters each arc. That times the arc's gain arrives.
    pub fn flows(&self) -> &[f64] {
        &self.flows
    }

    /// For each node, what each unit of a little more there would deliver. It is 1 at the sink
    /// and 0 at the source.
    pub fn prices(&self) -> &[f64] {
        &self.prices
    }

    /// The open arcs on which a unit rises in price, in the network's order. No flow can deliver more than
    /// the sum of their capacities times their worths, and this one delivers that. With gains of 1, they
    /// are the minimum cut that is nearest to the sink.
    pub fn bottlenecks(&self) -> &[Bottleneck] {
        &self.bottlenecks
    }
}
