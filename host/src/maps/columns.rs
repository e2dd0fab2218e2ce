//! Which columns of a table hold the places and the values.

use super::sample_columns::{Layout, SampleColumns};
use super::stations::is_same_name;
use super::{DateForm, Geometry, Stations};
use crate::Result;
use crate::io::{Row, Table};

const STATION_NAMES: [&str; 3] = ["station", "site", "name"];

/// The columns to read samples from. What is not given is found by its usual names.
///
/// Coordinates are `lon`, `long`, `lng` or `longitude` with `lat` or `latitude`, else `x` or
/// `easting` with `y` or `northing`. The value is `value`, else `z`, else the only other column.
#[derive(Clone, Debug, Default)]
pub struct Columns {
    place: Option<(Geometry, [String; 2])>,
    pub(super) value: Option<String>,
    pub(super) nodata: Option<f64>,
    pub(super) is_positive: bool,
    pub(super) dates: Option<DateForm>,
    pub(super) station: Option<String>,
    pub(super) stations: Option<Stations>,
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

    /// Whether a value of 0 or less is refused, as it has to be for [`Samples::logarithms`](super::Samples::logarithms).
    pub fn require_positive(self, is_positive: bool) -> Self {
        Self { is_positive, ..self }
    }

    /// How a series spells dates that could be read in two ways. Without it, some date has to show that.
    pub fn dates(self, form: DateForm) -> Self {
        Self { dates: Some(form), ..self }
    }

    /// The stations' names are in this column, and not in `station`, `site` or `name`.
    pub fn station(self, name: &str) -> Self {
        Self { station: Some(name.into()), ..self }
    }

    /// Places come from these stations. A table has a column of their names, or else it is *wide*: it has
    /// a column of values for each of them.
    pub fn stations(self, stations: Stations) -> Self {
        Self { stations: Some(stations), ..self }
    }

    /// `taken` are columns that cannot be the value's.
    pub(super) fn find<'a>(
        &'a self,
        table: &'a Table,
        taken: &[usize],
    ) -> Result<SampleColumns<'a>> {
        let value = |own: &[usize]| self.find_value(table, &[taken, own].concat());
        let layout = match &self.stations {
            None => {
                let place = self.find_place(table)?;
                Layout::Placed { place, value: value(&place.columns)? }
            }
            Some(stations) => {
                let is_theirs = |name: &&str| is_same_name(name.trim(), &stations.name_column);
                if let Some(name) = self.station.as_deref().filter(|it| !is_theirs(it)) {
                    table.require(name)?;
                }
                match (self.find_names(table)?, &self.value) {
                    (Some(name), _) => Layout::Named { stations, name, value: value(&[name])? },
                    (None, Some(name)) if stations.place_of(name).is_ok() => {
                        return Err(table.header_error(
                            "each station has a column, so --value names what they measure, and picks none of them",
                        ));
                    }
                    (None, _) => Layout::wide(table, stations, taken)?,
                }
            }
        };
        Ok(SampleColumns { columns: self, table, layout })
    }

    /// For a join. The two tables need not call the column alike.
    pub(super) fn find_names(&self, table: &Table) -> Result<Option<usize>> {
        table.find_any(&Vec::from_iter(self.station.as_deref().into_iter().chain(STATION_NAMES)))
    }

    pub(super) fn find_station(&self, table: &Table) -> Result<Option<usize>> {
        match &self.station {
            _ if self.stations.is_some() => self.find_names(table),
            Some(name) => table.require(name).map(Some),
            // A column that nobody asked for is never at fault.
            None => Ok(table.find_any(&STATION_NAMES).unwrap_or(None)),
        }
    }

    pub(super) fn find_place(&self, table: &Table) -> Result<PlaceColumns> {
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
        Err(table.header_error(
            "name the coordinates with --x and --y, or --lon and --lat, or give --stations",
        ))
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
