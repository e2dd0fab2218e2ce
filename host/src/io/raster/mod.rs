//! Rasters. They are written a few rows at a time so that their size does not depend on memory.

mod ascii;
mod geo_keys;
mod geotiff;
mod picture;
mod read;

use std::str::FromStr;

use self::geo_keys::GeoKeys;
pub use self::read::Raster;
use super::OutputFile;
use crate::error::require;
use crate::{Error, Grid, Precision, Result};

/// The coordinate system that a raster is tagged with. Coordinates are never transformed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Crs {
    /// Planar coordinates in no known system.
    Unknown,
    /// Longitude and latitude on WGS 84: EPSG:4326.
    LonLat,
    /// The projected system with this EPSG code.
    Projected(u16),
}

/// From text such as `EPSG:32633`.
impl FromStr for Crs {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let upper = text.trim().to_uppercase();
        // GeoTIFF keeps the codes outside this range for other uses.
        match upper.strip_prefix("EPSG:").unwrap_or(&upper).parse() {
            Ok(4326) => Ok(Self::LonLat),
            Ok(code @ 1024..=32766) => Ok(Self::Projected(code)),
            _ => Err(Error::Invalid(format!(
                "{text:?} is not an EPSG code from 1024 to 32766, such as EPSG:32633"
            ))),
        }
    }
}

enum Format {
    GeoTiff,
    Ascii,
    Picture(picture::Spool),
}

/// Writes a raster in the format that its file's extension names.
///
/// | Extension | Format | A cell with no value |
/// | --- | --- | --- |
/// | `.tif`, `.tiff` | GeoTIFF of one floating-point band | NaN |
/// | `.asc` | ESRI ASCII grid | -9999 |
/// | `.png` | A picture, coloured from the least value to the greatest | transparent |
pub struct RasterWriter {
    file: OutputFile,
    format: Format,
    grid: Grid,
    precision: Precision,
    cells_written: u64,
}

impl RasterWriter {
    /// Starts a raster. Only a GeoTIFF can hold a [`Crs::Projected`].
    pub fn new(file: OutputFile, grid: &Grid, crs: Crs, precision: Precision) -> Result<Self> {
        let writer = Self::with_keys(file, grid, &GeoKeys::of(crs), precision)?;
        require!(
            matches!(writer.format, Format::GeoTiff) || !matches!(crs, Crs::Projected(_)),
            "{} cannot hold a coordinate system; name a .tif file, or leave out --crs",
            writer.file.path().display()
        );
        Ok(writer)
    }

    fn with_keys(
        mut file: OutputFile,
        grid: &Grid,
        keys: &GeoKeys,
        precision: Precision,
    ) -> Result<Self> {
        let extension =
            file.path().extension().unwrap_or_default().to_string_lossy().to_lowercase();
        require!(
            matches!(extension.as_str(), "tif" | "tiff" | "asc" | "png"),
            "cannot write a grid to {}: name a .tif, .asc or .png file",
            file.path().display()
        );
        let format = match extension.as_str() {
            "asc" => ascii::write_header(&mut file, grid).map(|()| Format::Ascii),
            "png" => file.scratch().map(|scratch| Format::Picture(picture::Spool::new(scratch))),
            _ => geotiff::write_header(&mut file, grid, keys, precision).map(|()| Format::GeoTiff),
        };
        let format = format.map_err(|cause| file.error(cause))?;
        Ok(Self { file, format, grid: *grid, precision, cells_written: 0 })
    }

    /// Adds some whole rows, from north to south. NaN is a cell with no value.
    pub fn write_rows(&mut self, values: &[f64]) -> Result<()> {
        let Self { file, grid, precision, .. } = self;
        self.cells_written += values.len() as u64;
        require!(
            values.len().is_multiple_of(grid.width()) && self.cells_written <= grid.cells(),
            "these values are not whole rows of the grid"
        );
        require!(
            *precision == Precision::F64 || !values.iter().any(|&it| (it as f32).is_infinite()),
            "the values are too large for f32; use --precision f64"
        );
        let written = match &mut self.format {
            Format::GeoTiff => geotiff::write_values(file, values, *precision),
            Format::Ascii => ascii::write_rows(file, values, grid.width(), *precision),
            Format::Picture(spool) => spool.add(values),
        };
        written.map_err(|cause| file.error(cause))
    }

    /// Puts the file in its place, once all rows are in it.
    pub fn finish(mut self) -> Result<()> {
        require!(self.cells_written == self.grid.cells(), "the raster lacks some of its rows");
        if let Format::Picture(spool) = self.format {
            spool.paint(&mut self.file, &self.grid).map_err(|cause| self.file.error(cause))?;
        }
        self.file.commit()
    }
}

#[test]
fn a_value_beyond_f32_is_refused_and_not_written_as_infinity() {
    let folder = tempfile::tempdir().unwrap();
    let file = OutputFile::create(folder.path().join("map.tif")).unwrap();
    let grid = Grid::new(2, 1, [0.0, 0.0, 2.0, 1.0]).unwrap();
    let mut raster = RasterWriter::new(file, &grid, Crs::Unknown, Precision::F32).unwrap();
    let message = raster.write_rows(&[1.0, 1e200]).unwrap_err().to_string();
    assert!(message.contains("too large for f32"), "{message}");
}
