//! The readings of one period.

use std::collections::BTreeMap;

use super::{Aggregate, Reading, by_station, mean};
use crate::maps::Samples;

/// Some time stamps, whose maps [`Idw::for_period`](crate::maps::Idw::for_period) takes the mean of.
#[derive(Clone, Debug)]
pub struct Period {
    label: String,
    ordinal: i64,
    stations: Samples,
    numbers: Vec<usize>,
    patterns: Vec<Pattern>,
}

/// The stamps at which exactly the same stations report.
#[derive(Clone, Debug)]
pub(in crate::maps) struct Pattern {
    pub maps: u32,
    /// Each of those stations, by its place among the period's, with its mean over those stamps.
    pub means: Vec<(u32, f64)>,
}

impl Period {
    /// `maps` has the readings of each stamp, in the order of their stations.
    pub(super) fn new(aggregate: Aggregate, all: &Samples, maps: &[&[Reading]]) -> Self {
        let summarize = |own: &[Reading]| (own[0].station as usize, mean(own));
        let (numbers, values): (Vec<_>, _) =
            by_station(maps.concat(), summarize).into_iter().collect();
        let places = numbers.iter().map(|&number| all.places[number]).collect();
        let (geometry, names) = (all.geometry, all.names.clone());
        let stations =
            Samples { geometry, places, values, skipped: 0, merged: 0, mark: None, names };

        let mut alike = BTreeMap::<Vec<u32>, Vec<Reading>>::new();
        for &map in maps {
            alike.entry(map.iter().map(|it| it.station).collect()).or_default().extend(map);
        }
        let place = |station: u32| numbers.partition_point(|&it| it < station as usize) as u32;
        let pattern = |(reporting, readings): (Vec<u32>, Vec<Reading>)| Pattern {
            maps: (readings.len() / reporting.len()) as u32,
            means: by_station(readings, |own| (place(own[0].station), mean(own))),
        };
        let patterns = alike.into_iter().map(pattern).collect();
        let (label, ordinal) =
            (aggregate.label(maps[0][0].stamp), aggregate.number(maps[0][0].stamp));
        Self { label, ordinal, stations, numbers, patterns }
    }

    /// `2016-03-15T01`, `2016-03-15`, `2016-03`, `Tuesday` or `weekend`.
    pub fn label(&self) -> &str {
        &self.label
    }

    /// How many hours, days or months it comes after another period of the same kind.
    pub fn steps_after(&self, other: &Self) -> i64 {
        self.ordinal - other.ordinal
    }

    /// How many of its stamps have a reading.
    pub fn stamp_count(&self) -> usize {
        self.patterns.iter().map(|pattern| pattern.maps as usize).sum()
    }

    /// The stations that report in it, each with the mean of its readings.
    pub fn stations(&self) -> &Samples {
        &self.stations
    }

    /// For each of those, its number among [all the stations](super::Readings::stations).
    pub fn station_numbers(&self) -> &[usize] {
        &self.numbers
    }

    /// The mean of the stations' means, in which each station counts alike.
    pub fn mean_of_stations(&self) -> f64 {
        self.stations.values.iter().sum::<f64>() / self.numbers.len() as f64
    }

    pub(in crate::maps) fn patterns(&self) -> &[Pattern] {
        &self.patterns
    }
}
