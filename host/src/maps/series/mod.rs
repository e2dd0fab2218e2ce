//! Readings over time from fixed stations.

mod dates;
mod period;
mod records;
mod stamp;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use rayon::prelude::*;

pub use self::dates::DateForm;
use self::dates::StampColumn;
pub use self::period::Period;
use self::records::Calendar;
pub use self::records::{Limit, Record};
pub use self::stamp::{Aggregate, Stamp};
use super::samples::{Rows, is_whole};
use super::stations::is_same_name;
use super::{Columns, Geometry, Samples};
use crate::error::require;
use crate::io::text::folded;
use crate::io::{Table, TableFormat};
use crate::{Error, Result};

/// One station's value at one time.
#[derive(Clone, Copy, Debug)]
struct Reading {
    stamp: Stamp,
    station: u32,
    value: f64,
}

/// Values with a place and a time: at least one. A station is a place, and its rows with the same
/// stamp have been merged into their mean.
#[derive(Clone, Debug)]
pub struct Readings {
    stations: Samples,
    names: Vec<Option<String>>,
    silent: Vec<String>,
    /// By stamp, and then by station.
    readings: Vec<Reading>,
    calendar: Calendar,
}

impl Readings {
    /// Readings from memory, in any order. One with NaN in its place or its value is skipped.
    pub fn new(
        geometry: Geometry,
        places: &[[f64; 2]],
        stamps: &[Stamp],
        values: &[f64],
    ) -> Result<Self> {
        let (rows, count) = (Rows::of(geometry, places, values)?, places.len());
        require!(stamps.len() == count, "there are {count} places but {} stamps", stamps.len());
        let mut log = Log::default();
        for row in (0..count).filter(|&row| is_whole(places[row], values[row])) {
            log.add(geometry, places[row], stamps[row], values[row]);
        }
        log.finish(&rows, geometry.usual_names()).map_err(Error::Invalid)
    }

    /// Readings from a table, with their stamps in the column `time`. A row with a missing cell is
    /// skipped.
    pub fn read(
        file: impl AsRef<Path>,
        columns: &Columns,
        time: &str,
        format: TableFormat,
    ) -> Result<Self> {
        let table = Table::read(file.as_ref(), &format)?;
        let (time, station) = (table.require(time)?, columns.find_station(&table)?);
        let taken: Vec<usize> = station.into_iter().chain([time]).collect();
        let stamps = StampColumn::new(&table, time, columns.dates);
        let (is_joined, columns) = (columns.stations.is_some(), columns.find(&table, &taken)?);
        let (mut rows, mut log) = (Rows::new(columns.geometry()), Log::default());
        table.for_each_row(|row| {
            let stamp = stamps.read(row)?;
            columns.read(row, |sample, heading| {
                rows.add(stamp.and(sample)).map_err(|cause| row.error(cause))?;
                // A name is only a label, so one that cannot be read gives way to the place.
                let text = heading.or_else(|| row.text(station?).ok()).filter(|it| !it.is_empty());
                let Some(((place, value), stamp)) = sample.zip(stamp) else {
                    log.with_gaps.extend(text.map(String::from));
                    return Ok(());
                };
                match (log.add(rows.geometry, place, stamp, value), text) {
                    (name @ None, _) => *name = text.map(String::from),
                    (Some(first), Some(text)) if is_joined && !is_same_name(first, text) => {
                        return Err(row.error(format!(
                            "{text:?} has the place of {first:?}, so their readings would be averaged; \
                             give them one name, or move one a little"
                        )));
                    }
                    _ => {}
                }
                Ok(())
            })
        })?;
        log.finish(&rows, columns.names()).map_err(|cause| Error::in_file(table.file(), cause))
    }

    /// Each station, in the order of the input, with the mean of all its readings. Its counts of
    /// skipped and merged rows are those of the whole series.
    pub fn stations(&self) -> &Samples {
        &self.stations
    }

    /// The name of the station with this number, if its table gave one.
    pub fn station_name(&self, station: usize) -> Option<&str> {
        self.names.get(station)?.as_deref()
    }

    /// The stations that a table names, but never with a reading.
    pub fn silent_stations(&self) -> &[String] {
        &self.silent
    }

    /// The same with each stamp as the end of the time that its reading covers. So the reading of
    /// 24:00 belongs to the day that ends then.
    pub fn stamped_at_end(mut self) -> Self {
        self.readings.iter_mut().for_each(|it| it.stamp = it.stamp.just_before());
        self.calendar.span = self.calendar.span.map(Stamp::just_before);
        self
    }

    /// The periods that have any reading, in the order of time, or from Monday to Sunday.
    pub fn periods(&self, aggregate: Aggregate) -> Vec<Period> {
        self.by_period(aggregate)
            .into_values()
            .map(|maps| Period::new(aggregate, &self.stations, &maps))
            .collect()
    }

    /// The readings of each stamp, under the number of its period.
    fn by_period(&self, aggregate: Aggregate) -> BTreeMap<i64, Vec<&[Reading]>> {
        let mut periods = BTreeMap::<_, Vec<_>>::new();
        for at_once in self.readings.chunk_by(|a, b| a.stamp == b.stamp) {
            periods.entry(aggregate.number(at_once[0].stamp)).or_default().push(at_once);
        }
        periods
    }
}

/// Readings as they come, with a number for each place.
#[derive(Default)]
struct Log {
    numbers: HashMap<[u64; 2], u32>,
    places: Vec<[f64; 2]>,
    names: Vec<Option<String>>,
    /// The names in the rows that are skipped.
    with_gaps: BTreeSet<String>,
    readings: Vec<Reading>,
}

impl Log {
    /// Returns the station's name, for the caller to fill in.
    fn add(
        &mut self,
        geometry: Geometry,
        place: [f64; 2],
        stamp: Stamp,
        value: f64,
    ) -> &mut Option<String> {
        let key = geometry.canonical(place).map(f64::to_bits);
        let station = *self.numbers.entry(key).or_insert_with(|| {
            self.places.push(place);
            self.names.push(None);
            self.places.len() as u32 - 1
        });
        self.readings.push(Reading { stamp, station, value });
        &mut self.names[station as usize]
    }

    fn finish(self, rows: &Rows, columns: [&str; 3]) -> Result<Readings, String> {
        let Self { places, names, with_gaps, readings: mut all, .. } = self;
        if places.is_empty() {
            let [x, y, value] = columns;
            return Err(format!(
                "no usable reading: no row has all of {x:?}, {y:?}, {value:?} and a time"
            ));
        }
        all.par_sort_by_key(|reading| (reading.stamp, reading.station));
        let merge = |same: &[Reading]| Reading { value: mean(same), ..same[0] };
        let repeats = all.chunk_by(|a, b| (a.stamp, a.station) == (b.stamp, b.station));
        let readings: Vec<Reading> = repeats.map(merge).collect();
        let stations = Samples {
            geometry: rows.geometry,
            places,
            values: by_station(readings.clone(), mean),
            skipped: rows.skipped,
            merged: all.len() - readings.len(),
            mark: rows.nodata_mark(),
            names: columns.map(String::from),
        };
        let heard: BTreeSet<String> = names.iter().flatten().map(|it| folded(it)).collect();
        let silent = with_gaps.into_iter().filter(|it| !heard.contains(&folded(it))).collect();
        Ok(Readings { stations, names, silent, calendar: Calendar::of(&readings), readings })
    }
}

/// What `summarize` makes of each station's readings, in the order of the stations.
fn by_station<T>(mut readings: Vec<Reading>, summarize: impl Fn(&[Reading]) -> T) -> Vec<T> {
    readings.sort_by_key(|reading| reading.station);
    readings.chunk_by(|a, b| a.station == b.station).map(summarize).collect()
}

fn mean(readings: &[Reading]) -> f64 {
    readings.iter().map(|reading| reading.value).sum::<f64>() / readings.len() as f64
}
