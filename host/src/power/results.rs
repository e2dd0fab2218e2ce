//! What the solver answers.

use std::cell::Cell;

use ferrowarp_kernels::power::NONE;
use ferrowarp_kernels::power::complex::{Complex, Polar};
use ferrowarp_kernels::power::outcome::{self, Status, loading, voltage_excess};
use ferrowarp_kernels::power::tables::{Kind, Word};
use ferrowarp_kernels::power::workspace::Workspace;

use super::BusKind;
use super::model::Model;
use crate::Result;
use crate::error::require;

/// Active and reactive power.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Power {
    /// In MW.
    pub p: f64,
    /// In MVAr.
    pub q: f64,
}

impl Power {
    fn of(power: Complex, unit: f64) -> Self {
        Self { p: power.re * unit, q: power.im * unit }
    }
}

/// A bus's voltage.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Voltage {
    /// In per unit.
    pub vm: f64,
    /// In degrees, above -180 and up to 180.
    pub va: f64,
}

impl Voltage {
    /// For each row of the case. The first slack has the case's angle, even if it lost its role.
    pub(super) fn by_row(model: &Model, polar: &[Polar]) -> Vec<Option<Self>> {
        let places = &model.pattern.places;
        let turn = model.topology.slacks().next().map_or(0.0, |slack| {
            model.case().buses()[slack].va - polar[places[slack] as usize].degrees
        });
        let voltage = |&Polar { magnitude, degrees }: &Polar| {
            let degrees = degrees + turn + if magnitude < 0.0 { 180.0 } else { 0.0 };
            Self { vm: magnitude.abs(), va: degrees - 360.0 * ((degrees - 180.0) / 360.0).ceil() }
        };
        let lit = |&place: &u32| polar.get(place as usize).filter(|it| it.magnitude != 0.0);
        places.iter().map(|place| lit(place).map(voltage)).collect()
    }
}

/// A bus in a solution.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct BusState {
    /// Its voltage.
    pub voltage: Voltage,
    /// Its role at the end.
    pub kind: BusKind,
    /// Whether a reactive limit made it a PQ bus.
    pub is_switched: bool,
    /// Whether its voltage is outside its limits.
    pub breaks_limit: bool,
}

/// A branch in a solution. One that is out of service has no flow and no loading.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct BranchFlow {
    /// Into the branch at its from end.
    pub from: Power,
    /// Into the branch at its to end.
    pub to: Power,
    /// The larger of those in MVA, as a percentage of its rating, if it has one.
    pub loading: Option<f64>,
}

/// A solution in a few numbers. A tie goes to the first in the case.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Summary {
    /// The lowest voltage.
    pub min_vm: f64,
    /// The number of its bus.
    pub min_vm_bus: u32,
    /// The highest voltage.
    pub max_vm: f64,
    /// The MW that the branches lose.
    pub losses: f64,
    /// The highest loading in percent, if any branch has a rating.
    pub max_loading: Option<f64>,
    /// The index of its branch.
    pub max_loading_branch: Option<usize>,
    /// The buses outside their voltage limits.
    pub voltage_violations: u32,
    /// The branches over their ratings.
    pub overloads: u32,
    /// By how much those limits are broken in all: in percent of a rating, and of 1 p.u.
    pub severity: f64,
    /// What a member's outages cut off. The other figures leave that out.
    pub lost: Lost,
}

/// What outages take from a grid.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Lost {
    /// The buses that go dark.
    pub buses: u32,
    /// Their load, in MW.
    pub load: f64,
    /// The MW that their generators, and those that are taken out, make in the case's own solution.
    pub generation: f64,
}

impl Summary {
    pub(super) fn new(model: &Model, it: &outcome::Outcome, lost: Lost) -> Self {
        let branch = model.topology.branches.get(it.max_loading_link as usize).copied();
        Self {
            min_vm: it.min_vm,
            min_vm_bus: model.case().buses()[it.min_vm_row as usize].number,
            max_vm: it.max_vm,
            losses: it.losses * model.case().base_mva(),
            max_loading: branch.map(|_| it.max_loading),
            max_loading_branch: branch,
            voltage_violations: it.voltage_violations,
            overloads: it.overloads,
            severity: it.severity,
            lost,
        }
    }
}

/// Why a sound case has no solution.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum NoSolution {
    /// Some buses have no path to a slack bus.
    #[error("some buses have no path to a slack bus")]
    #[non_exhaustive]
    Islanded {
        /// Their numbers, in the case's order.
        buses: Vec<u32>,
    },
    /// Newton's method failed, or reactive limits left no bus that could be the slack.
    #[error("Newton's method did not converge")]
    #[non_exhaustive]
    NotConverged {
        /// The steps that it took.
        iterations: u32,
        /// Each bus's number and mismatch where the method came nearest, the largest first. It is
        /// empty if no slack was left.
        mismatches: Vec<(u32, Power)>,
    },
}

/// A solved case. Each list has an item for each row of the case.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Solution {
    /// The steps of Newton's method, over all rounds of reactive limits.
    pub iterations: u32,
    /// The main figures.
    pub summary: Summary,
    /// `None` for an isolated bus.
    pub buses: Vec<Option<BusState>>,
    /// 0 for one that is off.
    pub generators: Vec<Power>,
    /// The flows.
    pub branches: Vec<BranchFlow>,
}

impl Solution {
    pub(super) fn from_workspace(
        model: &Model,
        outcome: &outcome::Outcome,
        words: &mut [Word],
    ) -> Result<Self, NoSolution> {
        let (tables, base_mva) = (model.tables(), model.case().base_mva());
        let own = Workspace::new(&tables, Cell::from_mut(words).as_slice_of_cells());
        if outcome.status != Status::SOLVED {
            let (iterations, mismatches) = (outcome.iterations, mismatches(model, &own));
            return Err(NoSolution::NotConverged { iterations, mismatches });
        }
        let bus = |(voltage, &place): (Option<Voltage>, &u32)| {
            let (voltage, node) = (voltage?, &tables.nodes[place as usize]);
            let kind = own.kinds[place as usize].get();
            Some(BusState {
                voltage,
                kind: match kind {
                    Kind::SLACK => BusKind::Slack,
                    Kind::PV => BusKind::Pv,
                    _ => BusKind::Pq,
                },
                is_switched: kind == Kind::PQ && node.kind != Kind::PQ,
                breaks_limit: voltage_excess(voltage.vm, node.limits) > 0.0,
            })
        };
        let output =
            |&unit: &u32| own.outputs.get(unit as usize).map(|it| Power::of(it.get(), 1.0));
        let flow = |&link: &u32| {
            let link = tables.links.get(link as usize)?;
            let flows = link.flows(link.ends.map(|end| own.voltages[end as usize].get()));
            let [from, to] = flows.map(|it| Power::of(it, base_mva));
            Some(BranchFlow { from, to, loading: loading(link, flows) })
        };
        let polar: Vec<Polar> = own.polar.iter().map(Cell::get).collect();
        let voltages = Voltage::by_row(model, &polar).into_iter();
        Ok(Self {
            iterations: outcome.iterations,
            summary: Summary::new(model, outcome, Lost::default()),
            buses: voltages.zip(&model.pattern.places).map(bus).collect(),
            generators: model.units.iter().map(|it| output(it).unwrap_or_default()).collect(),
            branches: model.links.iter().map(|it| flow(it).unwrap_or_default()).collect(),
        })
    }

    /// Where the members of a batch start. A bus that a reactive limit switched is PV again.
    pub(super) fn as_start(&self, model: &Model) -> Result<Vec<Polar>> {
        let kept = model.pattern.places.iter().map(|&place| place != NONE);
        require!(
            kept.eq(self.buses.iter().map(Option::is_some))
                && model.topology.check_connected().is_ok(),
            "the batch's base is not a solution of the solver's case"
        );
        let mut start = model.topology.start(super::Start::Case);
        for ((start, bus), &kind) in start.iter_mut().zip(&self.buses).zip(&model.topology.kinds) {
            if let Some(BusState { voltage, .. }) = bus.filter(|_| kind != Kind::SLACK) {
                let magnitude = if kind == Kind::PQ { voltage.vm } else { start.magnitude };
                *start = Polar { magnitude, degrees: voltage.va };
            }
        }
        Ok(model.pattern.arrange(&start))
    }
}

fn mismatches(model: &Model, own: &Workspace) -> Vec<(u32, Power)> {
    if own.kinds.iter().all(|kind| kind.get() != Kind::SLACK) {
        return Vec::new();
    }
    let case = model.case();
    let at = |&row: &u32| own.closest[model.pattern.places[row as usize] as usize].get();
    let mut rows = model.topology.buses.clone();
    rows.sort_by(|a, b| at(b).largest_part().total_cmp(&at(a).largest_part()));
    let entry =
        |row: &u32| (case.buses()[*row as usize].number, Power::of(at(row), case.base_mva()));
    rows.iter().map(entry).collect()
}
