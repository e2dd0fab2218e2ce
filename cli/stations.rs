//! Each station's mean in each period, for the JSON, a table and a figure.

use ferrowarp::maps::{Period, Readings};
use ferrowarp::unstable::Cell;
use serde_json::{Value, json};

use crate::plots::{Series, Trend};
use crate::report::{Report, rounded};

/// What the mean over the stations is called where it stands among them.
const ALL: &str = "mean of stations";

pub struct StationMeans<'a> {
    readings: &'a Readings,
    periods: &'a [Period],
}

/// One station in one period.
struct Entry {
    station: usize,
    place: [f64; 2],
    mean: f64,
    readings: usize,
}

fn entries(period: &Period) -> impl Iterator<Item = Entry> {
    period.station_numbers().iter().enumerate().map(|(index, &station)| Entry {
        station,
        place: period.stations().places()[index],
        mean: period.stations().values()[index],
        readings: period.reading_counts()[index],
    })
}

impl<'a> StationMeans<'a> {
    pub fn new(readings: &'a Readings, periods: &'a [Period]) -> Self {
        Self { readings, periods }
    }

    /// A station with no name goes by its place.
    fn name(&self, station: usize) -> String {
        let place =
            || self.readings.stations().places()[station].map(|it| rounded(it, 12)).join(" ");
        self.readings.station_name(station).map_or_else(|| format!("at {}", place()), String::from)
    }

    /// A part of a report for each period.
    pub fn parts(&self) -> Vec<Report> {
        let entry = |Entry { station, place: [x, y], mean, readings }| {
            let name = self.readings.station_name(station);
            json!({ "name": name, "x": x, "y": y, "mean": mean, "readings": readings })
        };
        let part = |period: &Period| {
            let mut part = Report::default();
            part.set("period", period.label());
            part.set("maps", period.maps());
            part.set("mean_of_stations", period.mean_of_stations());
            part.set("stations", entries(period).map(entry).collect::<Value>());
            part
        };
        self.periods.iter().map(part).collect()
    }

    pub fn header(&self) -> Vec<Cell> {
        let [x, y, _] = self.readings.stations().names();
        ["period", "station", x, y, "mean", "readings"].map(Cell::from).into()
    }

    /// For each period, a row for each station that reports, and then one for their mean.
    pub fn rows(&self) -> Vec<Vec<Cell>> {
        let mut rows = Vec::new();
        for period in self.periods {
            let row = |name, [x, y]: [f64; 2], mean, readings: usize| {
                let ([x, y, mean], readings) =
                    ([x, y, mean].map(Cell::Number), Cell::Text(readings.to_string()));
                vec![period.label().into(), Cell::Text(name), x, y, mean, readings]
            };
            rows.extend(
                entries(period)
                    .map(|it| row(self.name(it.station), it.place, it.mean, it.readings)),
            );
            let readings = period.reading_counts().iter().sum();
            rows.push(row(ALL.into(), [f64::NAN; 2], period.mean_of_stations(), readings));
        }
        rows
    }

    pub fn trend(&self, quantity: &str) -> Trend {
        let line = |station| Series { name: self.name(station), points: Vec::new() };
        let mut lines: Vec<Series> =
            (0..self.readings.stations().places().len()).map(line).collect();
        let (mut mean, mut labels) = (Series { name: ALL.into(), points: Vec::new() }, Vec::new());
        for period in self.periods {
            let x = period.steps_after(&self.periods[0]) as f64;
            let previous = mean.points.last().map(|point| point.0);
            for entry in entries(period) {
                let points = &mut lines[entry.station].points;
                if points.last().map(|point| point.0) != previous {
                    points.push((x, f64::NAN));
                }
                points.push((x, entry.mean));
            }
            mean.points.push((x, period.mean_of_stations()));
            labels.push(period.label().into());
        }
        Trend { quantity: quantity.into(), labels, lines, mean }
    }
}
