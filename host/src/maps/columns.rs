//! Which columns of a table hold the places and the values.

use super::Geometry;
use crate::Result;
use crate::io::{Row, Table};

/// The columns to read samples from. What is not given is found by its usual names.
///
/// Coordinates are `lon`, `long`, `lng` or `longitude` with `lat` or `latitude`, else `x` or
/// `easting` with `y` or `northing`. The value is `value`, else `z`, else the only other column.
#[derive(Clone, Debug, Default)]
pub struct Columns {
    place: Option<(Geometry, [String; 2])>,
    value: Option<String>,
    nodata: Option<f64>,
    station: Option<String>,
}

impl Columns {
    /// Planar coordinates are in these columns.
    pub fn planar(self, x: &str, y: &str) -> Self {
        Self { place: Some((Geometry::Planar, [x.into(), y.into()])), ..self }
    }

    /// Longitude and latitude are in these columns.
    pub fn lon_lat(self, longitude: &str, latitude: &str) -> Self {
        Self { place: Some((Geometry::LonLat, [longitude.into(), latitude.into()])), ..self }
    }

    /// The values are in this column.
    pub fn value(self, name: &str) -> Self {
        Self { value: Some(name.into()), ..self }
    }

    /// A value equal to this one is missing.
    pub fn nodata(self, value: f64) -> Self {
        Self { nodata: Some(value), ..self }
    }

    /// The stations' names are in this column, and not in `station`, `site` or `name`. Only
    /// [`Readings`](super::Readings) have any.
    pub fn station(self, name: &str) -> Self {
        Self { station: Some(name.into()), ..self }
    }

    /// `taken` are columns that cannot be the value's.
    pub(super) fn find(&self, table: &Table, taken: &[usize]) -> Result<SampleColumns> {
        let place = self.find_place(table)?;
        let value = self.find_value(table, &[taken, &place.columns].concat())?;
        Ok(SampleColumns { place, value, nodata: self.nodata })
    }

    pub(super) fn find_station(&self, table: &Table) -> Result<Option<usize>> {
        match &self.station {
            Some(name) => table.require(name).map(Some),
            // A column that nobody asked for is never at fault.
            None => Ok(table.find_any(&["station", "site", "name"]).unwrap_or(None)),
        }
    }

    fn find_place(&self, table: &Table) -> Result<PlaceColumns> {
        if let Some((geometry, [x, y])) = &self.place {
            let columns = [table.require(x)?, table.require(y)?];
            if columns[0] == columns[1] {
                return Err(table.header_error(&format!("{x:?} cannot hold both coordinates")));
            }
            return Ok(PlaceColumns { geometry: *geometry, columns });
        }
        for geometry in [Geometry::LonLat, Geometry::Planar] {
            if let Some(found) = PlaceColumns::usual(table, geometry)? {
                return Ok(found);
            }
        }
        Err(table.header_error("name the coordinates with --x and --y, or --lon and --lat"))
    }

    fn find_value(&self, table: &Table, taken: &[usize]) -> Result<usize> {
        if let Some(name) = &self.value {
            return table.require(name);
        }
        // R saves its row numbers in a column with no name.
        let is_other = |it: &usize| !taken.contains(it) && !table.name(*it).is_empty();
        for name in ["value", "z"] {
            if let Some(column) = table.find(name)?.filter(is_other) {
                return Ok(column);
            }
        }
        match (0..table.width()).filter(is_other).collect::<Vec<_>>()[..] {
            [only] => Ok(only),
            [] => Err(table.header_error("there is no column of values")),
            _ => Err(table.header_error("say which column to map with --value")),
        }
    }
}

/// The columns of one table that hold samples.
pub(super) struct SampleColumns {
    pub place: PlaceColumns,
    value: usize,
    nodata: Option<f64>,
}

impl SampleColumns {
    /// A row's place and value, or `None` if a cell is missing.
    pub fn read(&self, row: Row) -> Result<Option<([f64; 2], f64)>> {
        let place = self.place.read(row)?;
        Ok(place.zip(row.number(self.value)?.filter(|&it| Some(it) != self.nodata)))
    }

    pub fn names<'a>(&self, table: &'a Table) -> [&'a str; 3] {
        let [x, y] = self.place.columns;
        [x, y, self.value].map(|column| table.name(column))
    }
}

/// The two columns that hold places.
#[derive(Clone, Copy, Debug)]
pub(super) struct PlaceColumns {
    pub geometry: Geometry,
    pub columns: [usize; 2],
}

impl PlaceColumns {
    pub fn usual(table: &Table, geometry: Geometry) -> Result<Option<Self>> {
        match geometry {
            Geometry::Planar => Self::named(table, geometry, &["x", "easting"], &["y", "northing"]),
            Geometry::LonLat => Self::named(
                table,
                geometry,
                &["lon", "long", "lng", "longitude"],
                &["lat", "latitude"],
            ),
        }
    }

    pub fn named(
        table: &Table,
        geometry: Geometry,
        x: &[&str],
        y: &[&str],
    ) -> Result<Option<Self>> {
        let found = table.find_any(x)?.zip(table.find_any(y)?);
        Ok(found.map(|(x, y)| Self { geometry, columns: [x, y] }))
    }

    /// A row's place, or `None` if a coordinate is missing.
    pub fn read(&self, row: Row) -> Result<Option<[f64; 2]>> {
        let (x, y) = (row.number(self.columns[0])?, row.number(self.columns[1])?);
        // A coordinate that is out of range is an error even if the other is missing.
        self.geometry.check([x.unwrap_or(0.0), y.unwrap_or(0.0)]).map_err(|it| row.error(it))?;
        Ok(x.zip(y).map(<[f64; 2]>::from))
    }
}
