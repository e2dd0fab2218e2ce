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

    /// A header, and for each period a row for each station that reports, then one for their mean.
    pub fn table(&self) -> Vec<Vec<Cell>> {
        let [x, y, _] = self.readings.stations().names();
        let mut rows =
            vec![["period", "station", x, y, "mean", "readings"].map(Cell::from).to_vec()];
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
        let mut mean = Series { name: ALL.into(), points: Vec::new() };
        for (index, period) in self.periods.iter().enumerate() {
            entries(period).for_each(|it| lines[it.station].points.push((index as f64, it.mean)));
            mean.points.push((index as f64, period.mean_of_stations()));
        }
        let labels = self.periods.iter().map(|period| period.label().into()).collect();
        Trend { quantity: quantity.into(), labels, lines, mean }
    }
}
