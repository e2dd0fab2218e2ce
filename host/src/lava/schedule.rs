//! How much a vent gives, and when.

use std::sync::Arc;

use super::{Model, Parameter, Parameters};
use crate::Result;
use crate::error::require;

/// More than any eruption has given in a second, or lasted in seconds.
const GREATEST: f64 = 1e12;

/// Rates in m³/s, each held for the same interval. It is cheap to clone.
#[derive(Clone, Debug, PartialEq)]
pub struct Schedule {
    start: f64,
    interval: f64,
    rates: Arc<[f64]>,
}

impl Schedule {
    /// One rate, for so many seconds.
    pub fn steady(rate: f64, duration: f64) -> Result<Self> {
        require!(
            (0.0..=GREATEST).contains(&duration),
            "a duration must be from 0 to 1e12 s, not {duration:?}"
        );
        Self::stepped(&[rate], duration)
    }

    /// So many m³, at one rate over so many seconds.
    pub fn of_volume(volume: f64, duration: f64) -> Result<Self> {
        require!(volume >= 0.0, "a volume must be 0 or more, not {volume:?}");
        require!(duration > 0.0, "a volume needs a duration above 0, not {duration:?}");
        Self::steady(volume / duration, duration)
    }

    /// These rates in turn, each for `interval` seconds.
    pub fn stepped(rates: &[f64], interval: f64) -> Result<Self> {
        require!(
            (0.0..=GREATEST).contains(&interval),
            "an interval must be from 0 to 1e12 s, not {interval:?}"
        );
        for rate in rates {
            require!(
                (0.0..=GREATEST).contains(rate),
                "a rate must be from 0 to 1e12 m³/s, not {rate:?}"
            );
        }
        Ok(Self { start: 0.0, interval, rates: rates.into() })
    }

    /// The same, begun so many seconds into the run.
    pub fn starting_at(self, start: f64) -> Result<Self> {
        require!(
            (0.0..=GREATEST).contains(&start),
            "a start must be from 0 to 1e12 s, not {start:?}"
        );
        Ok(Self { start, ..self })
    }

    fn time_of(&self, intervals: usize) -> f64 {
        self.start + intervals as f64 * self.interval
    }

    /// When its last interval ends, even if that has a rate of 0.
    pub(super) fn end(&self) -> f64 {
        self.time_of(self.rates.len())
    }

    /// Whether it has begun by the end of a span of time, and not ended by its start.
    pub(super) fn is_open(&self, from: f64, to: f64) -> bool {
        self.start <= to && from < self.end()
    }

    /// The volume that it gives from one time to another.
    pub(super) fn volume(&self, from: f64, to: f64) -> f64 {
        self.volume_with(from, to, |it| self.time_of(it))
    }

    /// The same over whole steps, if each has throughout the rate that holds at its end.
    pub(super) fn sampled_volume(&self, from: f64, to: f64, step: f64) -> f64 {
        self.volume_with(from, to, |it| ((self.time_of(it) / step).ceil() - 1.0) * step)
    }

    /// The share by which the volume that a run emits is off this schedule's own.
    pub(super) fn volume_error(&self, parameters: Parameters) -> f64 {
        let own = self.volume(0.0, f64::INFINITY);
        if parameters.model() == Model::Basic || own == 0.0 {
            return 0.0;
        }
        (self.sampled_volume(0.0, f64::INFINITY, parameters.get(Parameter::TimeStep)) / own - 1.0)
            .abs()
    }

    /// `time_of` says when each interval begins, which may be earlier than it should.
    fn volume_with(&self, from: f64, to: f64, time_of: impl Fn(usize) -> f64) -> f64 {
        if from >= self.end() {
            return 0.0;
        }
        // The quotient may round up, so the sum starts an interval early.
        let first = (((from - self.start) / self.interval) as usize).saturating_sub(1);
        let intervals = (first..self.rates.len()).take_while(|&it| time_of(it) < to);
        let overlap = |it: usize| (time_of(it + 1).min(to) - time_of(it).max(from)).max(0.0);
        intervals.fold(0.0, |sum, it| sum + self.rates[it] * overlap(it))
    }
}

#[test]
fn a_step_may_straddle_any_number_of_intervals() {
    let schedule = Schedule::stepped(&[3.0, 0.0, 5.0], 10.0).unwrap().starting_at(7.0).unwrap();
    let spans = [(0.0, 7.0), (0.0, 8.0), (16.0, 29.0), (0.0, 100.0), (36.0, 38.0), (37.0, 38.0)];
    assert_eq!(spans.map(|(from, to)| schedule.volume(from, to)), [0.0, 3.0, 13.0, 80.0, 5.0, 0.0]);
    let instant = Schedule::steady(3.0, 0.0).unwrap().starting_at(5.0).unwrap();
    assert_eq!(instant.volume(0.0, 30.0), 0.0);
}

#[test]
fn fv2_misses_the_first_step_of_a_schedule_that_starts_at_0() {
    let (five_steps, fv2) = (Schedule::of_volume(1e4, 600.0).unwrap(), Parameters::of(Model::Fv2));
    assert!((five_steps.volume_error(fv2) - 0.2).abs() < 1e-15);
    assert_eq!(five_steps.volume_error(Parameters::default()), 0.0);
    assert_eq!(five_steps.starting_at(120.0).unwrap().volume_error(fv2), 0.0);
}
