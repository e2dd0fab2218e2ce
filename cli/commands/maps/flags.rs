//! The flags that say where a map's samples are, and which of them count.

use std::path::PathBuf;

use clap::Args;
use ferrowarp::Result;
use ferrowarp::io::TableFormat;
use ferrowarp::maps::{Columns, Geometry, Samples, Stations};

use crate::commands::input::TextFlags;
use crate::report::{count, number};

#[derive(Args)]
#[command(next_help_heading = "Samples")]
pub struct SampleFlags {
    /// A table of places and values: CSV, TSV or .xlsx, or - for standard input
    #[arg(help_heading = None)]
    pub samples: PathBuf,
    /// The column to map [default: `value`, else `z`, else the only other column]
    #[arg(long, value_name = "COLUMN")]
    value: Option<String>,
    /// The column of planar x [default: `x` or `easting`]
    #[arg(long, value_name = "COLUMN", requires = "y", conflicts_with_all = ["lon", "lat"])]
    x: Option<String>,
    /// The column of planar y [default: `y` or `northing`]
    #[arg(long, value_name = "COLUMN", requires = "x", conflicts_with_all = ["lon", "lat"])]
    y: Option<String>,
    /// The column of longitudes, in degrees [default: `lon`, `long`, `lng` or `longitude`]
    #[arg(long, value_name = "COLUMN", requires = "lat")]
    lon: Option<String>,
    /// The column of latitudes, in degrees [default: `lat` or `latitude`]
    #[arg(long, value_name = "COLUMN", requires = "lon")]
    lat: Option<String>,
    /// A value that stands for no reading, such as -999
    #[arg(long, value_name = "V", allow_hyphen_values = true)]
    nodata: Option<f64>,
    /// A table of the stations' names and coordinates, for samples that give only a name, or have a
    /// column for each station
    #[arg(long, value_name = "TABLE")]
    stations: Option<PathBuf>,
    /// The column of the stations' names [default: `station`, `site` or `name`]
    #[arg(long, value_name = "COLUMN")]
    station: Option<String>,
    #[command(flatten)]
    text: TextFlags,
}

impl SampleFlags {
    pub fn format(&self) -> Result<TableFormat> {
        self.text.format()
    }

    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.samples].into_iter().chain(&self.stations)
    }

    /// `is_positive` says that logarithms will be taken.
    pub fn read(&self, is_positive: bool) -> Result<Samples> {
        Samples::read(&self.samples, &self.columns()?.require_positive(is_positive), self.format()?)
    }

    /// Whether the table takes a while to read, and work over all its pairs will surely want a GPU.
    pub fn is_large(&self) -> bool {
        const LARGE_BYTES: u64 = 4 << 20;
        self.samples.metadata().is_ok_and(|file| file.len() > LARGE_BYTES)
    }

    pub fn columns(&self) -> Result<Columns> {
        let mut columns = Columns::default();
        if let (Some(x), Some(y)) = (&self.x, &self.y) {
            columns = columns.planar(x, y);
        }
        if let (Some(lon), Some(lat)) = (&self.lon, &self.lat) {
            columns = columns.lon_lat(lon, lat);
        }
        if let Some(name) = &self.value {
            columns = columns.value(name);
        }
        if let Some(value) = self.nodata {
            columns = columns.nodata(value);
        }
        if let Some(name) = &self.station {
            columns = columns.station(name);
        }
        if let Some(file) = &self.stations {
            let stations = Stations::read(file, &columns, self.format()?)?;
            columns = columns.stations(stations);
        }
        Ok(columns)
    }
}

#[derive(Args)]
#[command(next_help_heading = "Neighbourhood")]
pub struct NeighborhoodFlags {
    /// Use only the K nearest samples
    #[arg(long, alias = "neighbours", value_name = "K")]
    pub neighbors: Option<usize>,
    /// Use only samples within this distance, in the coordinates' unit (km for lon/lat)
    #[arg(long, value_name = "R", allow_negative_numbers = true)]
    pub radius: Option<f64>,
}

impl NeighborhoodFlags {
    pub fn takes_all(&self) -> bool {
        self.neighbors.is_none() && self.radius.is_none()
    }

    /// Words to follow a method's name.
    pub fn text(&self, samples: &Samples) -> String {
        let neighbors = self.neighbors.map(|it| format!(", {}", count(it, "neighbour")));
        let radius = self.radius.map(|it| format!(", radius {}", distance(it, samples)));
        neighbors.into_iter().chain(radius).collect()
    }
}

/// A distance, with its unit if that is known.
pub fn distance(value: f64, samples: &Samples) -> String {
    number(value) + if samples.geometry() == Geometry::LonLat { " km" } else { "" }
}
