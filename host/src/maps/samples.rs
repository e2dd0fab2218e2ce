//! Measurements at scattered places.

use std::path::Path;

use rayon::prelude::*;

use super::{Columns, Geometry};
use crate::error::require;
use crate::io::{Table, TableFormat};
use crate::{Bounds, Error, Result, limits};

/// Values at distinct places: at least one. Rows at the same place have been merged into their mean.
#[derive(Clone, Debug)]
pub struct Samples {
    pub(super) geometry: Geometry,
    pub(super) places: Vec<[f64; 2]>,
    pub(super) values: Vec<f64>,
    pub(super) skipped: usize,
    pub(super) merged: usize,
    pub(super) mark: Option<f64>,
    pub(super) names: [String; 3],
}

impl Samples {
    /// Samples from memory. One with NaN in its place or its value is skipped.
    pub fn new(geometry: Geometry, places: &[[f64; 2]], values: &[f64]) -> Result<Self> {
        let rows = Rows::of(geometry, places, values)?;
        rows.merge_by_place(geometry.usual_names()).map_err(Error::Invalid)
    }

    /// Samples from a table, which may be gzipped. A row with a missing cell is skipped.
    pub fn read(file: impl AsRef<Path>, columns: &Columns, format: TableFormat) -> Result<Self> {
        let table = Table::read(file.as_ref(), &format)?;
        let station = columns.station.as_ref().filter(|_| columns.stations.is_none());
        let taken = Vec::from_iter(station.map(|it| table.require(it)).transpose()?);
        let columns = columns.find(&table, &taken)?;
        let mut rows = Rows::new(columns.geometry());
        table.for_each_row(|row| {
            columns.read(row, |sample, _| rows.add(sample).map_err(|cause| row.error(cause)))
        })?;
        let samples = rows.merge_by_place(columns.names());
        samples.map_err(|cause| Error::in_file(table.file(), cause))
    }

    /// The same places with the natural logarithms of the values, which have to be above 0.
    pub fn logarithms(&self) -> Result<Self> {
        if let Some(([x, y], value)) = self.places.iter().zip(&self.values).find(|it| *it.1 <= 0.0)
        {
            return Err(Error::Invalid(format!(
                "the value {value} at ({x}, {y}) has no logarithm"
            )));
        }
        let mut logarithms = self.clone();
        logarithms.values.iter_mut().for_each(|it| *it = libm::log(*it));
        logarithms.names[2].insert_str(0, "ln ");
        Ok(logarithms)
    }

    /// What the coordinates mean.
    pub fn geometry(&self) -> Geometry {
        self.geometry
    }

    /// Each place as it was first written, in the order of the input.
    pub fn places(&self) -> &[[f64; 2]] {
        &self.places
    }

    /// The value at each place.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// How many rows were left out for a missing cell.
    pub fn skipped(&self) -> usize {
        self.skipped
    }

    /// How many rows were merged into an earlier one at the same place.
    pub fn merged(&self) -> usize {
        self.merged
    }

    /// The value of some row, if it is one that programs write for no data.
    #[doc(hidden)]
    pub fn nodata_mark(&self) -> Option<f64> {
        self.mark
    }

    /// The least rectangle round the places.
    pub fn bounds(&self) -> Bounds {
        Bounds::around(self.places.iter().copied())
    }

    /// The names of the two coordinates and of the value.
    pub fn names(&self) -> [&str; 3] {
        self.names.each_ref().map(String::as_str)
    }
}

pub(super) fn is_whole([x, y]: [f64; 2], value: f64) -> bool {
    !(x.is_nan() || y.is_nan() || value.is_nan())
}

/// Checked rows, on their way to being samples.
pub(super) struct Rows {
    pub geometry: Geometry,
    pub places: Vec<[f64; 2]>,
    pub values: Vec<f64>,
    pub skipped: usize,
}

impl Rows {
    pub fn new(geometry: Geometry) -> Self {
        Self { geometry, places: Vec::new(), values: Vec::new(), skipped: 0 }
    }

    /// Rows from memory, less those that are not [whole](is_whole).
    pub fn of(geometry: Geometry, places: &[[f64; 2]], values: &[f64]) -> Result<Self> {
        require!(
            places.len() == values.len(),
            "there are {} places but {} values",
            places.len(),
            values.len()
        );
        let mut rows = Self::new(geometry);
        for (index, (&place, &value)) in places.iter().zip(values).enumerate() {
            let added = rows.add(is_whole(place, value).then_some((place, value)));
            added.map_err(|cause| Error::Invalid(format!("sample {index}: {cause}")))?;
        }
        Ok(rows)
    }

    pub fn add(&mut self, row: Option<([f64; 2], f64)>) -> Result<(), String> {
        let Some((place, value)) = row else {
            self.skipped += 1;
            return Ok(());
        };
        self.geometry.check(place)?;
        if value.abs() > limits::MAGNITUDE {
            let limit = limits::MAGNITUDE;
            return Err(format!("the value {value:?} is not within ±{limit:e}; is it --nodata?"));
        }
        if self.places.len() == limits::SAMPLES {
            return Err(format!("there are more than the limit of {} samples", limits::SAMPLES));
        }
        self.places.push(place);
        self.values.push(value);
        Ok(())
    }

    /// Merging would hide it in a mean.
    pub fn nodata_mark(&self) -> Option<f64> {
        const MARKS: [f64; 6] = [-999.0, -999.9, -9999.0, -99999.0, -32767.0, -32768.0];
        self.values.iter().copied().find(|it| MARKS.contains(it))
    }

    /// Merges the rows at each place into the first of them.
    fn merge_by_place(self, names: [&str; 3]) -> Result<Samples, String> {
        let mark = self.nodata_mark();
        let Self { geometry, mut places, mut values, skipped } = self;
        if places.is_empty() {
            let [x, y, value] = names;
            return Err(format!("no usable sample: no row has all of {x:?}, {y:?} and {value:?}"));
        }
        let key = |(row, &place)| (geometry.canonical(place).map(f64::to_bits), row);
        let mut by_place: Vec<([u64; 2], usize)> = places.par_iter().enumerate().map(key).collect();
        by_place.par_sort_unstable();
        for rows in by_place.chunk_by(|a, b| a.0 == b.0).filter(|rows| rows.len() > 1) {
            // NaN marks the rows that go.
            let take = |&(_, row): &(_, usize)| std::mem::replace(&mut values[row], f64::NAN);
            values[rows[0].1] = rows.iter().map(take).sum::<f64>() / rows.len() as f64;
        }
        let mut stays = values.iter().map(|value| !value.is_nan());
        places.retain(|_| stays.next() == Some(true));
        values.retain(|value| !value.is_nan());
        let merged = by_place.len() - places.len();
        Ok(Samples {
            geometry,
            places,
            values,
            skipped,
            merged,
            mark,
            names: names.map(String::from),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_at_one_place_become_their_mean() {
        let places =
            [[180.0, 5.0], [3.0, 90.0], [-180.0, 5.0], [1.0, 1.0], [-40.0, 90.0], [0.0, 0.0]];
        let values = [1.0, 10.0, 2.0, f64::NAN, 30.0, 7.0];
        let samples = Samples::new(Geometry::LonLat, &places, &values).unwrap();
        assert_eq!(samples.places(), [[180.0, 5.0], [3.0, 90.0], [0.0, 0.0]]);
        assert_eq!(samples.values(), [1.5, 20.0, 7.0]);
        assert_eq!((samples.skipped(), samples.merged()), (1, 2));
    }

    #[test]
    fn bad_samples_are_refused() {
        for (places, values, want) in [
            (&[[0.0, 91.0]][..], &[1.0][..], "sample 0: the latitude 91.0"),
            (&[[0.0, 0.0], [361.0, 0.0]], &[1.0, 1.0], "sample 1: the longitude 361.0"),
            (&[[0.0, 0.0]], &[f64::INFINITY], "the value inf"),
            (&[[0.0, 0.0]], &[f64::NAN], "no usable sample"),
            (&[[0.0, 0.0]], &[], "1 places but 0 values"),
        ] {
            let message = Samples::new(Geometry::LonLat, places, values).unwrap_err().to_string();
            assert!(message.contains(want), "{message}");
        }
    }
}
