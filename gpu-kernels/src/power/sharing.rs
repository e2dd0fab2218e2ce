//! A distributed slack: generators share what the slack bus would make beyond its schedule.
//!
//! One more unknown would break the pattern that all members share. So the slack's shortfall is shared
//! out after each solve, and the secant method allows for the losses that this adds.

use super::complex::Complex;
use super::newton::System;
use super::tables::{Kind, range};
use super::team::Team;
use crate::simt::math::Real;

/// The latest round: the slack's shortfall, and what was shared out for it, in per unit.
#[derive(Clone, Copy)]
pub(super) struct Round {
    shortfall: f64,
    pub shared: f64,
    pub number: u32,
}

impl Round {
    pub const NONE: Self = Self { shortfall: 0.0, shared: 0.0, number: 0 };
    /// The secant method needs about four.
    pub const MOST: u32 = 30;

    #[inline(always)]
    pub fn next(self, shortfall: f64) -> Self {
        let gain = if self.number == 0 { 1.0 } else { self.shared / (self.shortfall - shortfall) };
        Self {
            shortfall,
            shared: shortfall * gain.lesser(2.0).greater(0.5),
            number: self.number + 1,
        }
    }
}

impl<T: Team> System<'_, T> {
    /// What some kinds of bus send into the grid beyond their schedules, and the weight of all the
    /// generators that can make that up.
    #[inline(always)]
    pub(super) fn shortfall(&self, counts: impl Fn(Kind) -> bool) -> [f64; 2] {
        let (own, team, mut sums) = (&self.own, self.team.narrowed(), [0.0; 2]);
        for bus in team.share(0..self.tables.nodes.len()) {
            if counts(own.kinds[bus].get()) {
                sums[0] += own.powers[bus].get().re - own.injections[bus].get().re;
            }
            for unit in range(self.tables.nodes[bus].units) {
                sums[1] += self.participation(unit);
            }
        }
        team.merge(sums, |a, b| [a[0] + b[0], a[1] + b[1]])
    }

    #[inline(always)]
    fn participation(&self, unit: usize) -> f64 {
        self.tables.units[unit].participation * f64::from(self.own.running[unit].get())
    }

    /// Raises each generator by so much for each unit of its weight, in per unit.
    #[inline(always)]
    pub(super) fn share(&self, each: f64, base_mva: f64) {
        for bus in self.buses() {
            for unit in range(self.tables.nodes[bus].units) {
                let more = Complex::new(each * self.participation(unit), 0.0);
                self.own.outputs[unit].update(|it| it + more.scaled(base_mva));
                self.own.injections[bus].update(|it| it + more);
            }
        }
    }
}
