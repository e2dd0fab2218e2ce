//! What `route` and `matrix` both say of their pairs of nodes.

use anyhow::Result;
use ferrowarp::Device;
use ferrowarp::networks::{Network, NoPath, PathFinder, PathOptions};
use ferrowarp::unstable::Summary;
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
    /// Of those that have a route.
    costs: Summary,
}

impl Tally {
    pub const EMPTY: Self = Self { pairs: 0, costs: Summary::EMPTY };

    /// Takes in more costs, or else gives the first of them that has a negative cycle.
    pub fn add(&mut self, costs: &[f64]) -> Result<(), usize> {
        const COSTS_PER_TASK: usize = 1 << 16;
        let of_some = |costs: &[f64]| {
            costs
                .iter()
                .copied()
                .filter(|&it| it != f64::INFINITY)
                .fold(Summary::EMPTY, Summary::with)
        };
        let parts: Vec<Summary> = costs.par_chunks(COSTS_PER_TASK).map(of_some).collect();
        self.costs = parts.into_iter().fold(self.costs, Summary::merge);
        self.pairs += costs.len() as u64;
        let suspects = if self.costs.min == f64::NEG_INFINITY { costs } else { &[] };
        suspects.iter().position(|&cost| cost == f64::NEG_INFINITY).map_or(Ok(()), Err)
    }

    pub fn report(self, report: &mut Report) {
        let (Summary { min, max, sum, count: reached }, pairs) = (self.costs, self.pairs);
        let unreachable = pairs - reached;
        report.set("unreachable", unreachable);
        if reached > 0 {
            let [least, most, mean] = [min, max, sum / reached as f64].map(number);
            report.say(format!("The costs run from {least} to {most}, with a mean of {mean}"));
        }
        if unreachable > 0 {
            report.say(format!(
                "There is no route for {unreachable} of the {}",
                count(pairs, "pair")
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
    if let Err(NoPath::NegativeCycle(cycle)) = finder.path(from, to)? {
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
