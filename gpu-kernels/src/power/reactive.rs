//! What the generators make once the voltages are known, and their reactive limits.

use super::REACTIVE_MARGIN;
use super::complex::Complex;
use super::newton::System;
use super::tables::{Kind, range};
use super::team::Team;
use crate::simt::math::Real;

const HELD_A_UNIT: u32 = 1;
const LOST_THE_SLACK: u32 = 2;

/// What follows the check of the limits.
pub(super) enum Verdict {
    Within,
    SolveAgain,
    NoSlack,
}

impl<T: Team> System<'_, T> {
    /// Has the generators of each PV and slack bus make what the solution asks of it.
    #[inline(always)]
    pub(super) fn dispatch(&self, base_mva: f64) {
        let own = &self.own;
        for bus in self.buses() {
            let kind = own.kinds[bus].get();
            if kind == Kind::PQ || kind == Kind::DARK {
                continue;
            }
            let (power, injection) = (own.powers[bus].get(), own.injections[bus].get());
            let lacking = (power - injection).scaled(base_mva);
            let active = if kind == Kind::SLACK { power.re } else { injection.re };
            own.injections[bus].set(Complex::new(active, power.im));
            if kind == Kind::SLACK
                && let Some(first) = self.running(bus).next()
            {
                own.outputs[first].update(|it| it + Complex::new(lacking.re, 0.0));
            }
            let mut reactive = lacking.im;
            for unit in self.running(bus) {
                reactive += own.outputs[unit].get().im;
            }
            self.split(bus, reactive);
        }
    }

    /// The generators of a bus that are not out.
    #[inline(always)]
    fn running(&self, bus: usize) -> impl Iterator<Item = usize> {
        range(self.tables.nodes[bus].units).filter(|&unit| self.own.running[unit].get() != 0)
    }

    /// Puts a bus's generators at the same share of their ranges.
    #[inline(always)]
    fn split(&self, bus: usize, total: f64) {
        let (units, mut stand_in, mut count) = (self.tables.units, total.abs(), 0.0);
        for unit in self.running(bus) {
            for limit in units[unit].limits {
                stand_in += if limit.is_finite() { limit.abs() } else { 0.0 };
            }
            count += 1.0;
        }
        let finite = |limit: f64| limit.lesser(stand_in).greater(-stand_in);
        let limits = |unit: usize| (finite(units[unit].limits[0]), finite(units[unit].limits[1]));
        let (mut floor, mut width) = (0.0, 0.0);
        for (low, high) in self.running(bus).map(limits) {
            floor += low;
            width += high - low;
        }
        for unit in self.running(bus) {
            let (low, high) = limits(unit);
            let share = if width == 0.0 { 1.0 / count } else { (high - low) / width };
            let reactive = if count == 1.0 { total } else { low + (total - floor) * share };
            self.own.outputs[unit].update(|it| Complex::new(it.re, reactive));
        }
    }

    /// Holds each generator that is outside its limits at the limit, and makes its bus PQ.
    #[inline(always)]
    pub(super) fn hold_limits(
        &self,
        base_mva: f64,
        is_first: bool,
        spares_slacks: bool,
    ) -> Verdict {
        let (own, mut events) = (&self.own, 0);
        for bus in self.buses() {
            let kind = own.kinds[bus].get();
            // A generator on a PQ bus cannot move, so one look at it is enough.
            if (kind == Kind::PQ && !is_first) || (kind == Kind::SLACK && spares_slacks) {
                continue;
            }
            for unit in self.running(bus) {
                let ([low, high], output) =
                    (self.tables.units[unit].limits, own.outputs[unit].get());
                let held = output.im.lesser(high).greater(low);
                if output.im > high + REACTIVE_MARGIN || output.im < low - REACTIVE_MARGIN {
                    let change = Complex::new(0.0, (held - output.im) / base_mva);
                    own.outputs[unit].set(Complex::new(output.re, held));
                    own.injections[bus].set(own.injections[bus].get() + change);
                    own.kinds[bus].set(Kind::PQ);
                    events |= HELD_A_UNIT | if kind == Kind::SLACK { LOST_THE_SLACK } else { 0 };
                }
            }
        }
        match self.team.merge(events, |a, b| a | b) {
            0 => Verdict::Within,
            HELD_A_UNIT => Verdict::SolveAgain,
            _ => self.move_slack(),
        }
    }

    /// Makes the case's first PV bus the slack.
    #[inline(always)]
    fn move_slack(&self) -> Verdict {
        let (kinds, nodes, mut first) = (self.own.kinds, self.tables.nodes, u32::MAX);
        for bus in self.buses() {
            if kinds[bus].get() == Kind::PV {
                first = first.min(nodes[bus].row);
            }
        }
        let first = self.team.merge(first, u32::min);
        for bus in self.buses() {
            if nodes[bus].row == first {
                kinds[bus].set(Kind::SLACK);
            }
        }
        self.team.sync();
        if first == u32::MAX { Verdict::NoSlack } else { Verdict::SolveAgain }
    }
}
