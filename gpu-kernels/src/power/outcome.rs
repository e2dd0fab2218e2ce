//! What a member's solution comes to, worked out where the voltages are.

use bytemuck::{Pod, Zeroable};

use super::NONE;
use super::complex::Complex;
use super::newton::System;
use super::tables::{Kind, Link, Tables, trusted};
use super::team::Team;
use crate::simt::math::Real;

/// How a member ended.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
pub struct Status(u32);

impl Status {
    /// Within the tolerance.
    pub const SOLVED: Self = Self(0);
    /// Newton's method failed.
    pub const NOT_CONVERGED: Self = Self(1);
    /// The fixed pivots do not suit it, so the host has to solve it.
    pub const NEEDS_PIVOTING: Self = Self(2);
    /// No convoy has solved it, so it has to be solved alone.
    pub const UNSETTLED: Self = Self(3);
}

/// Only the last two fields mean anything unless the member is solved.
#[repr(C, align(16))]
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
pub struct Outcome {
    /// The lowest voltage.
    pub min_vm: f64,
    /// The highest.
    pub max_vm: f64,
    /// In the branches, in per unit.
    pub losses: f64,
    /// In percent.
    pub max_loading: f64,
    /// The sum of what is over a limit, in percent.
    pub severity: f64,
    /// The row of the bus with the lowest voltage.
    pub min_vm_row: u32,
    /// The most loaded link, or `NONE`.
    pub max_loading_link: u32,
    /// Buses outside their limits.
    pub voltage_violations: u32,
    /// Links over their ratings.
    pub overloads: u32,
    /// How it ended.
    pub status: Status,
    /// The steps that it took, or its convoy did.
    pub iterations: u32,
}

impl Outcome {
    /// That of no bus and no link.
    pub const EMPTY: Self = Self {
        min_vm: f64::INFINITY,
        max_vm: 0.0,
        losses: 0.0,
        max_loading: -1.0,
        severity: 0.0,
        min_vm_row: NONE,
        max_loading_link: NONE,
        voltage_violations: 0,
        overloads: 0,
        status: Status::SOLVED,
        iterations: 0,
    };

    #[inline(always)]
    fn see_voltage(&mut self, vm: f64, row: u32) {
        if vm < self.min_vm || (vm == self.min_vm && row < self.min_vm_row) {
            (self.min_vm, self.min_vm_row) = (vm, row);
        }
    }

    #[inline(always)]
    fn see_loading(&mut self, loading: f64, link: u32) {
        if loading > self.max_loading
            || (loading == self.max_loading && link < self.max_loading_link)
        {
            (self.max_loading, self.max_loading_link) = (loading, link);
        }
    }

    #[inline(always)]
    fn merge(mut self, other: Self) -> Self {
        self.see_voltage(other.min_vm, other.min_vm_row);
        self.see_loading(other.max_loading, other.max_loading_link);
        self.max_vm = self.max_vm.greater(other.max_vm);
        self.losses += other.losses;
        self.severity += other.severity;
        self.voltage_violations += other.voltage_violations;
        self.overloads += other.overloads;
        self
    }
}

/// A limit that a member breaks.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Breach {
    /// The voltage, or the loading in percent.
    pub value: f64,
    /// The member's number.
    pub member: u32,
    /// A bus, or the count of buses plus a link.
    pub limit: u32,
}

/// How far a voltage is outside its limits, or 0. A bus that is held at a limit does not break it.
#[inline(always)]
pub fn voltage_excess(vm: f64, [low, high]: [f64; 2]) -> f64 {
    const ROUNDING: f64 = 1e-6;
    let excess = (low - vm).greater(vm - high);
    if excess > ROUNDING { excess } else { 0.0 }
}

/// The loading in percent that these flows give a link, if it has a rating.
#[inline(always)]
pub fn loading(link: &Link, [from, to]: [Complex; 2]) -> Option<f64> {
    let loading = from.norm_squared().greater(to.norm_squared()).root() * link.percent_per_unit;
    (link.percent_per_unit > 0.0).then_some(loading)
}

/// A member's solution, wherever it is kept.
pub(super) trait Solved {
    /// The magnitude of a bus's voltage, unless it is dark.
    fn magnitude(&self, bus: usize) -> Option<f64>;

    /// The voltages at the ends of a link, unless it is out or dark.
    fn across(&self, index: u32, link: &Link) -> Option<[Complex; 2]>;

    /// Also shows `see` each limit that is broken.
    #[inline(always)]
    fn summarize(
        &self,
        team: impl Team,
        tables: &Tables,
        member: u32,
        see: impl Fn(Breach),
    ) -> Outcome {
        let mut outcome = Outcome::EMPTY;
        team.for_each::<2, _>(
            tables.nodes.len(),
            #[inline(always)]
            |bus| (self.magnitude(bus), trusted(tables.nodes, bus)),
            #[inline(always)]
            |bus, (vm, node)| {
                let Some(vm) = vm else { return };
                outcome.see_voltage(vm, node.row);
                outcome.max_vm = outcome.max_vm.greater(vm);
                let excess = voltage_excess(vm, node.limits);
                if excess > 0.0 {
                    outcome.voltage_violations += 1;
                    outcome.severity += 100.0 * excess;
                    see(Breach { value: vm, member, limit: bus as u32 });
                }
            },
        );
        team.for_each::<2, _>(
            tables.links.len(),
            #[inline(always)]
            |index| {
                let link = trusted(tables.links, index);
                (self.across(index as u32, &link), link)
            },
            #[inline(always)]
            |index, (voltages, link)| {
                let Some(voltages) = voltages else { return };
                let flows = link.flows(voltages);
                outcome.losses += flows[0].re + flows[1].re;
                if let Some(loading) = loading(&link, flows) {
                    outcome.see_loading(loading, index as u32);
                    if loading > 100.0 {
                        outcome.overloads += 1;
                        outcome.severity += loading - 100.0;
                        let limit = (tables.nodes.len() + index) as u32;
                        see(Breach { value: loading, member, limit });
                    }
                }
            },
        );
        team.merge(outcome, Outcome::merge)
    }
}

impl<T: Team> Solved for System<'_, T> {
    #[inline(always)]
    fn magnitude(&self, bus: usize) -> Option<f64> {
        (self.own.kinds[bus].get() != Kind::DARK).then(|| self.own.polar[bus].get().magnitude.abs())
    }

    #[inline(always)]
    fn across(&self, index: u32, &Link { ends: [from, to], .. }: &Link) -> Option<[Complex; 2]> {
        let is_out = self.outages_near(from).iter().any(|it| it.target == index);
        let voltage = |bus: u32| self.own.voltages[bus as usize].get();
        (!is_out && self.own.kinds[from as usize].get() != Kind::DARK)
            .then(|| [voltage(from), voltage(to)])
    }
}
