//! A grid, and how maps on it are placed, clipped and judged.

use std::path::Path;

use ferrowarp::io::{Crs, OutputFile, Raster, RasterWriter};
use ferrowarp::maps::{Geometry, Mask, Samples};
use ferrowarp::{Bounds, Error, Grid, Precision, Result};

use crate::report::rounded;

pub struct Canvas {
    pub grid: Grid,
    pub crs: Crs,
    /// The raster that gave the grid.
    pub like: Option<Raster>,
    pub mask: Option<Mask>,
    /// Cells above this are counted.
    pub limit: Option<f64>,
}

impl Canvas {
    pub fn writer(&self, file: OutputFile, precision: Precision) -> Result<RasterWriter> {
        match &self.like {
            Some(raster) => raster.writer(file, self.crs, precision),
            None => RasterWriter::new(file, &self.grid, self.crs, precision),
        }
    }
}

/// Refuses a file that lies so far from the samples that it has to be in other coordinates.
pub fn check_near(file: &Path, own: Bounds, samples: &Samples) -> Result<()> {
    const FAR: f64 = 10.0;
    let (other, is_lon_lat) = (samples.bounds(), samples.geometry() == Geometry::LonLat);
    let size = [own, other].map(|it| it.width().max(it.height())).into_iter().fold(0.0, f64::max);
    let across = |turn: f64| (own.west + turn - other.east).max(other.west - turn - own.east);
    let across =
        if is_lon_lat { across(-360.0).min(across(0.0)).min(across(360.0)) } else { across(0.0) };
    let gap = across.max(own.south - other.north).max(other.south - own.north);
    let is_off_globe = is_lon_lat && own.north.max(-own.south) > 180.0;
    if gap <= FAR * size && !is_off_globe {
        return Ok(());
    }
    let [own, other] =
        [own, other].map(|it| <[f64; 4]>::from(it).map(|it| rounded(it, 7)).join(","));
    Err(Error::Invalid(format!(
        "{} lies within {own}, far from the samples, which are within {other}; convert it to their \
         coordinates, with ogr2ogr or gdalwarp",
        file.display()
    )))
}
