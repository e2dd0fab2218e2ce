//! What air-quality rules ask of each station: how complete its readings are, and how often they pass a limit.

use std::collections::{BTreeMap, HashSet};

use jiff::SignedDuration;

use super::{Aggregate, Reading, Readings, Stamp, by_station, mean};
use crate::Result;
use crate::error::require;

/// When readings are due.
#[derive(Clone, Debug)]
pub(super) struct Calendar {
    /// The first stamp and the last.
    pub span: [Stamp; 2],
    /// For each station, the seconds from one due reading to the next. There are none if no station has two.
    intervals: Vec<Option<f64>>,
}

impl Calendar {
    /// The readings are in the order of time.
    pub fn of(readings: &[Reading]) -> Self {
        let gaps = by_station(readings.to_vec(), |own| {
            Vec::from_iter(own.array_windows().map(|[a, b]| b.stamp.since(a.stamp)))
        });
        let usual = commonest(gaps.iter().flatten()).map(|it| it.0);
        let interval = |own: &Vec<SignedDuration>| {
            // A station that reports seldom or at random has gaps, and no schedule of its own.
            let is_schedule = |&(gap, times): &(SignedDuration, usize)| {
                times >= 10 && 2 * times >= own.len() && gap <= SignedDuration::from_hours(24)
            };
            commonest(own).filter(is_schedule).map(|it| it.0).or(usual).map(|it| it.as_secs_f64())
        };
        let span = [readings[0].stamp, readings[readings.len() - 1].stamp];
        Self { span, intervals: gaps.iter().map(interval).collect() }
    }

    /// The share of the due readings that a station has, given all its own in one period.
    fn coverage(&self, aggregate: Aggregate, own: &[Reading]) -> f64 {
        let seconds = aggregate.seconds(own[0].stamp, self.span);
        let due = self.intervals[own[0].station as usize]
            .map_or(1.0, |it| (seconds / it).round().max(1.0));
        (own.len() as f64 / due).min(1.0)
    }
}

/// The gap that comes most often, and how often. Of two that tie, it is the shorter.
fn commonest<'a>(
    gaps: impl IntoIterator<Item = &'a SignedDuration>,
) -> Option<(SignedDuration, usize)> {
    let mut counts = BTreeMap::<_, usize>::new();
    gaps.into_iter().for_each(|&gap| *counts.entry(gap).or_default() += 1);
    counts.into_iter().rev().max_by_key(|it| it.1)
}

/// A value that readings should not be above.
#[derive(Clone, Copy, Debug)]
pub struct Limit {
    value: f64,
    window: Option<(Aggregate, f64)>,
}

impl Limit {
    /// One that each reading is held to.
    pub fn new(value: f64) -> Self {
        Self { value, window: None }
    }

    /// The same for the mean of each hour that has at least this coverage.
    pub fn of_hourly_means(self, min_coverage: f64) -> Self {
        Self { window: Some((Aggregate::Hour, min_coverage)), ..self }
    }

    /// The same for each day. Periods of an hour cut the days, so they cannot be held to it.
    pub fn of_daily_means(self, min_coverage: f64) -> Self {
        Self { window: Some((Aggregate::Day, min_coverage)), ..self }
    }

    /// `own` are a station's readings, in the order of time.
    fn exceedances(&self, calendar: &Calendar, own: &[Reading]) -> usize {
        let Some((window, min_coverage)) = self.window else {
            return own.iter().filter(|it| it.value > self.value).count();
        };
        let windows = own.chunk_by(|a, b| window.number(a.stamp) == window.number(b.stamp));
        windows
            .filter(|it| calendar.coverage(window, it) >= min_coverage && mean(it) > self.value)
            .count()
    }
}

/// One station in one period.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Record {
    /// The period's label.
    pub period: String,
    /// The station's number among [all the stations](Readings::stations).
    pub station: usize,
    /// The count of its readings.
    pub readings: usize,
    /// Their mean.
    pub mean: f64,
    /// Their share of those that were due, from 0 to 1.
    pub coverage: f64,
    /// How often they pass the limit, if there is one.
    pub exceedances: Option<usize>,
}

impl Readings {
    /// The seconds from one due reading of a station to the next. That is its own commonest gap if it keeps to
    /// that, and else the commonest of all stations. There is none if no station has two readings.
    pub fn interval(&self, station: usize) -> Option<f64> {
        *self.calendar.intervals.get(station)?
    }

    /// The labels of the first day with a reading, and of the last.
    #[doc(hidden)]
    pub fn first_and_last_days(&self) -> [String; 2] {
        self.calendar.span.map(|it| Aggregate::Day.label(it))
    }

    /// By period, and then by station. Readings are due all through an hour, a day, a month or a year.
    /// In other periods they are due from the first day of the series to its last.
    pub fn records(&self, aggregate: Aggregate, limit: Option<Limit>) -> Result<Vec<Record>> {
        require!(
            !matches!(
                (aggregate, limit.and_then(|it| it.window)),
                (Aggregate::Hour, Some((Aggregate::Day, _)))
            ),
            "daily means can be held to a limit only over periods of a day or more"
        );
        let record = |own: &[Reading]| Record {
            period: aggregate.label(own[0].stamp),
            station: own[0].station as usize,
            readings: own.len(),
            mean: mean(own),
            coverage: self.calendar.coverage(aggregate, own),
            exceedances: limit.map(|it| it.exceedances(&self.calendar, own)),
        };
        let periods = self.by_period(aggregate).into_values();
        Ok(periods.flat_map(|maps| by_station(maps.concat(), record)).collect())
    }

    /// Leaves each station out of the periods in which it has less than this coverage. There is no
    /// answer if that leaves no reading. [`stations`](Self::stations) stays as it is.
    pub fn with_coverage(&self, aggregate: Aggregate, min_coverage: f64) -> Option<Self> {
        let key = |it: &Reading| (aggregate.number(it.stamp), it.station);
        let passed = |own: &[Reading]| {
            (self.calendar.coverage(aggregate, own) >= min_coverage).then(|| key(&own[0]))
        };
        let periods = self.by_period(aggregate).into_values();
        let kept: HashSet<_> =
            periods.flat_map(|maps| by_station(maps.concat(), passed)).flatten().collect();
        let mut covered = self.clone();
        covered.readings.retain(|it| kept.contains(&key(it)));
        (!kept.is_empty()).then_some(covered)
    }
}
