//! Each station's figures in each period, for the JSON, a table and a figure.

use ferrowarp::maps::{Period, Readings, Record};
use ferrowarp::unstable::Cell;
use serde_json::{Value, json};

use crate::plots::{Series, Trend};
use crate::report::{Report, count, duration, listed, number, rounded};

/// What the mean over the stations is called where it stands among them.
const ALL: &str = "mean of stations";

pub struct StationMeans<'a> {
    readings: &'a Readings,
    records: &'a [Record],
    min_coverage: f64,
}

impl<'a> StationMeans<'a> {
    pub fn new(readings: &'a Readings, records: &'a [Record], min_coverage: f64) -> Self {
        Self { readings, records, min_coverage }
    }

    /// A station with no name goes by its place.
    fn name(&self, station: usize) -> String {
        let place =
            || self.readings.stations().places()[station].map(|it| rounded(it, 12)).join(" ");
        self.readings.station_name(station).map_or_else(|| format!("at {}", place()), String::from)
    }

    fn is_kept(&self, record: &Record) -> bool {
        record.coverage >= self.min_coverage
    }

    fn by_period(&self) -> impl Iterator<Item = &[Record]> {
        self.records.chunk_by(|a, b| a.period == b.period)
    }

    fn has_limit(&self) -> bool {
        self.records.first().is_some_and(|it| it.exceedances.is_some())
    }

    /// The mean of a station that is left out would mislead.
    fn valid_mean(&self, record: &Record) -> f64 {
        if self.is_kept(record) { record.mean } else { f64::NAN }
    }

    fn entry(&self, it: &Record) -> Value {
        let (name, [x, y]) =
            (self.readings.station_name(it.station), self.readings.stations().places()[it.station]);
        let mut entry = json!({
            "name": name, "x": x, "y": y, "mean": self.valid_mean(it), "readings": it.readings, "coverage": it.coverage,
            "interval_s": self.readings.interval(it.station),
        });
        it.exceedances.iter().for_each(|&count| entry["exceedances"] = count.into());
        entry
    }

    /// Says what is left out, and shows the stations if there is a rule to hold them to.
    pub fn describe(&self, report: &mut Report) {
        let with_period = |it: &Record| {
            let mut entry = self.entry(it);
            entry["period"] = it.period.as_str().into();
            entry
        };
        let left_out: Vec<_> =
            self.records.iter().filter(|it| !self.is_kept(it)).map(with_period).collect();
        let lacking = count(left_out.len(), "station mean");
        let ([first, last], silent) =
            (self.readings.first_and_last_days(), self.readings.silent_stations());
        report.set("left_out", left_out);
        report.set("silent_stations", silent);
        if !silent.is_empty() {
            report.say(format!("No reading at all: {}", listed(silent)));
        }
        if self.min_coverage > 0.0 {
            report.say(format!(
                "Readings run from {first} to {last}; left out for want of coverage: {lacking}"
            ));
        } else if !self.has_limit() {
            return;
        }
        let header = ["station", "period", "mean", "due every", "coverage"]
            .into_iter()
            .chain(self.has_limit().then_some("exceedances"));
        let row = |it: &Record| {
            let coverage = format!("{:.1}%", 100.0 * it.coverage);
            let due = self.readings.interval(it.station).map_or("-".into(), duration);
            let own = [
                self.name(it.station),
                it.period.clone(),
                number(self.valid_mean(it)),
                due,
                coverage,
            ];
            own.into_iter().chain(it.exceedances.map(|it| it.to_string())).collect()
        };
        report.say_first_rows(header.map(String::from).collect(), self.records.iter().map(row));
    }

    /// A part of a report for each period that has a station left.
    pub fn parts(&self, periods: &[Period]) -> Vec<Report> {
        let part = |(period, records): (&Period, &[Record])| {
            let mut part = Report::default();
            part.set("period", period.label());
            part.set("maps", period.stamp_count());
            part.set("mean_of_stations", period.mean_of_stations());
            part.set(
                "stations",
                records
                    .iter()
                    .filter(|it| self.is_kept(it))
                    .map(|it| self.entry(it))
                    .collect::<Value>(),
            );
            part
        };
        let kept = self.by_period().filter(|records| records.iter().any(|it| self.is_kept(it)));
        periods.iter().zip(kept).map(part).collect()
    }

    pub fn header(&self) -> Vec<Cell> {
        let [x, y, _] = self.readings.stations().names();
        let names = ["period", "station", x, y, "mean", "readings", "coverage"];
        names.into_iter().chain(self.has_limit().then_some("exceedances")).map(Cell::from).collect()
    }

    /// For each period, a row for each station that reports, and then one for the mean of those that count.
    pub fn rows(&self) -> Vec<Vec<Cell>> {
        let (mut rows, width, whole) =
            (Vec::new(), self.header().len(), |it: usize| Cell::Text(it.to_string()));
        for records in self.by_period() {
            let start = |name, [x, y]: [f64; 2], mean, readings| {
                let [x, y, mean] = [x, y, mean].map(Cell::Number);
                vec![
                    records[0].period.as_str().into(),
                    Cell::Text(name),
                    x,
                    y,
                    mean,
                    whole(readings),
                ]
            };
            for it in records {
                let place = self.readings.stations().places()[it.station];
                let mut row = start(self.name(it.station), place, self.valid_mean(it), it.readings);
                row.extend(
                    [Cell::Number(it.coverage)].into_iter().chain(it.exceedances.map(whole)),
                );
                rows.push(row);
            }
            let kept = || records.iter().filter(|it| self.is_kept(it));
            let mean = kept().map(|it| it.mean).sum::<f64>() / kept().count() as f64;
            let mut row =
                start(ALL.into(), [f64::NAN; 2], mean, kept().map(|it| it.readings).sum());
            row.resize(width, "".into());
            rows.push(row);
        }
        rows
    }

    pub fn trend(&self, periods: &[Period], quantity: &str) -> Trend {
        let line = |station| Series { name: self.name(station), points: Vec::new() };
        let mut lines: Vec<Series> =
            (0..self.readings.stations().places().len()).map(line).collect();
        let (mut mean, mut labels) = (Series { name: ALL.into(), points: Vec::new() }, Vec::new());
        for period in periods {
            let x = period.steps_after(&periods[0]) as f64;
            let previous = mean.points.last().map(|point| point.0);
            for (&station, &value) in
                period.station_numbers().iter().zip(period.stations().values())
            {
                let points = &mut lines[station].points;
                if points.last().map(|point| point.0) != previous {
                    points.push((x, f64::NAN));
                }
                points.push((x, value));
            }
            mean.points.push((x, period.mean_of_stations()));
            labels.push(period.label().into());
        }
        Trend { quantity: quantity.into(), labels, lines, mean }
    }
}
