//! What `route` and `matrix` both say of their pairs of nodes.

use anyhow::Result;
use ferrowarp::Device;
use ferrowarp::networks::{Network, PathFinder, PathOptions, Search};
use rayon::prelude::*;

use super::{DIGITS, abridged, label, labels};
use crate::report::{Report, Unsolved, count, number, rounded};

pub const NEGATIVE_CYCLE: Unsolved = Unsolved {
    status: "negative_cycle",
    advice: "there is no best path, since each turn of the cycle makes a better one; if that is a \
             surprise, check the cycle's arcs",
};

/// Some costs, in brief.
#[derive(Clone, Copy)]
pub struct Tally {
    pairs: u64,
    unreachable: u64,
    /// These three are of the others.
    least: f64,
    most: f64,
    sum: f64,
}

impl Tally {
    pub const EMPTY: Self =
        Self { pairs: 0, unreachable: 0, least: f64::INFINITY, most: f64::NEG_INFINITY, sum: 0.0 };

    /// Takes in more costs, or else gives the first of them that has a negative cycle.
    pub fn add(&mut self, costs: &[f64]) -> Result<(), usize> {
        const COSTS_PER_TASK: usize = 1 << 16;
        let of_one = |&cost: &f64| match cost {
            f64::INFINITY => Self { pairs: 1, unreachable: 1, ..Self::EMPTY },
            _ => Self { pairs: 1, unreachable: 0, least: cost, most: cost, sum: cost },
        };
        let of_some = |costs: &[f64]| costs.iter().map(of_one).fold(Self::EMPTY, Self::merge);
        let parts: Vec<Self> = costs.par_chunks(COSTS_PER_TASK).map(of_some).collect();
        *self = parts.into_iter().fold(*self, Self::merge);
        let suspects = if self.least == f64::NEG_INFINITY { costs } else { &[] };
        suspects.iter().position(|&cost| cost == f64::NEG_INFINITY).map_or(Ok(()), Err)
    }

    fn merge(self, other: Self) -> Self {
        Self {
            pairs: self.pairs + other.pairs,
            unreachable: self.unreachable + other.unreachable,
            least: self.least.min(other.least),
            most: self.most.max(other.most),
            sum: self.sum + other.sum,
        }
    }

    pub fn report(self, report: &mut Report) {
        report.set("unreachable", self.unreachable);
        if self.pairs > self.unreachable {
            let mean = self.sum / (self.pairs - self.unreachable) as f64;
            let [least, most, mean] = [self.least, self.most, mean].map(number);
            report.say(format!("The costs run from {least} to {most}, with a mean of {mean}"));
        }
        if self.unreachable > 0 {
            report.say(format!(
                "There is no route for {} of the {}",
                self.unreachable,
                count(self.pairs, "pair")
            ));
        }
    }
}

/// A cost as a summary's table shows it.
pub fn cost_text(cost: f64) -> String {
    rounded(
        if cost.is_finite() { cost } else { f64::NAN },
        if cost.fract() == 0.0 { DIGITS } else { 7 },
    )
}

/// Says that a negative cycle lies on a walk between two nodes, and shows one.
pub fn report_cycle(report: &mut Report, network: &Network, [from, to]: [u32; 2]) -> Result<()> {
    let ends = [from, to].map(|node| label(network, node));
    report.set_unsolved(NEGATIVE_CYCLE);
    report.say(format!("A negative cycle lies on a walk from {} to {}", ends[0], ends[1]));
    report.set("costs", ());
    report.set("pair", ends.to_vec());
    let mut finder = PathFinder::new(&Device::cpu(), network, PathOptions::default())?;
    if let Search::NegativeCycle(cycle) = finder.path(from, to)? {
        let labels = labels(network, cycle.nodes());
        report.say(format!(
            "It has a cost of {}:\n{}",
            rounded(cycle.cost(), DIGITS),
            abridged(&labels)
        ));
        report.set("cycle", labels);
        report.set("cycle_cost", cycle.cost());
    }
    Ok(())
}
