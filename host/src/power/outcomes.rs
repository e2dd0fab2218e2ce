//! What the solver answers for a batch.

use ferrowarp_kernels::power::outcome::{self, Breach, Status};

use super::model::Model;
use super::{Lost, Solution, Summary};

/// How one member of a batch ended.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Outcome {
    /// It has a solution.
    Solved(Summary),
    /// Its outages leave some bus with no path to a slack bus.
    Islanded,
    /// Newton's method failed.
    NotConverged,
}

impl Outcome {
    pub(super) fn new(model: &Model, outcome: &outcome::Outcome, lost: Lost) -> Self {
        match outcome.status {
            Status::SOLVED => Self::Solved(Summary::new(model, outcome, lost)),
            _ => Self::NotConverged,
        }
    }

    /// Its figures, if it is solved.
    pub fn summary(&self) -> Option<&Summary> {
        if let Self::Solved(summary) = self { Some(summary) } else { None }
    }
}

/// A limit, by the index of its bus or branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Limit {
    /// A bus's least voltage.
    LowVoltage(usize),
    /// Its greatest.
    HighVoltage(usize),
    /// A branch's rating.
    Overload(usize),
}

/// A limit that one member breaks.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Violation {
    /// The member's index in its batch.
    pub member: usize,
    /// What it breaks.
    pub limit: Limit,
    /// The voltage, or the loading in percent.
    pub value: f64,
    /// The same in the case's own solution.
    pub base_value: f64,
    /// Whether the case itself keeps to this limit.
    pub is_new: bool,
}

impl Violation {
    pub(super) fn new(model: &Model, base: &Solution, breach: &Breach) -> Self {
        let (Breach { value, member, limit }, rows) = (*breach, &model.pattern.rows);
        let (limit, base_value, is_old) = match rows.get(limit as usize).map(|&it| it as usize) {
            Some(row) => {
                let is_low = |vm: f64| vm < model.case().buses()[row].vmin;
                let (vm, was_outside) = base.buses[row]
                    .map_or((f64::NAN, false), |it| (it.voltage.vm, it.breaks_limit));
                let limit =
                    if is_low(value) { Limit::LowVoltage(row) } else { Limit::HighVoltage(row) };
                (limit, vm, was_outside && is_low(vm) == is_low(value))
            }
            None => {
                let row = model.topology.branches[limit as usize - rows.len()];
                let loading = base.branches.get(row).and_then(|it| it.loading).unwrap_or(f64::NAN);
                (Limit::Overload(row), loading, loading > 100.0)
            }
        };
        Self { member: member as usize, limit, value, base_value, is_new: !is_old }
    }
}

/// A solved batch.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct BatchSolution {
    /// In the batch's order.
    pub members: Vec<Outcome>,
    /// For each bus of the case, in how many solved members it is outside its limits.
    pub voltage_violations: Vec<u32>,
    /// For each branch, in how many it is over its rating.
    pub overloads: Vec<u32>,
    /// By member and then by limit, if [`SolverOptions::list_violations`](super::SolverOptions::list_violations)
    /// asks for them.
    pub violations: Vec<Violation>,
    /// The case's own, in MW.
    load: f64,
}

impl BatchSolution {
    pub(super) fn new(
        model: &Model,
        members: Vec<Outcome>,
        tallies: &[u32],
        mut violations: Vec<Violation>,
    ) -> Self {
        violations.sort_unstable_by_key(|it| (it.member, it.limit));
        let (of_buses, of_links) = tallies.split_at(model.pattern.rows.len());
        let by_row = |places: &[u32], tallies: &[u32]| {
            places.iter().map(|&place| tallies.get(place as usize).map_or(0, |it| *it)).collect()
        };
        let voltage_violations = by_row(&model.pattern.places, of_buses);
        let load = model.case().buses().iter().map(|it| it.pd.max(0.0)).sum();
        Self {
            members,
            voltage_violations,
            overloads: by_row(&model.links, of_links),
            violations,
            load,
        }
    }

    /// The members from the worst on: those that do not converge, and then the solved ones by their
    /// severity plus the percent of the load that they lose, and their highest loading. Islanded members are left out.
    pub fn ranking(&self) -> Vec<usize> {
        let unserved = |mw: f64| if mw > 0.0 { 100.0 * mw / self.load.max(mw) } else { 0.0 };
        let badness = |&index: &usize| match self.members[index].summary() {
            Some(it) => {
                [it.severity + unserved(it.lost.load), it.max_loading.unwrap_or(-it.min_vm)]
            }
            None => [f64::INFINITY; 2],
        };
        let all = 0..self.members.len();
        let mut ranking: Vec<usize> =
            all.filter(|&it| self.members[it] != Outcome::Islanded).collect();
        ranking.sort_by(|a, b| {
            let (a, b) = (badness(a), badness(b));
            b[0].total_cmp(&a[0]).then(b[1].total_cmp(&a[1]))
        });
        ranking
    }
}
