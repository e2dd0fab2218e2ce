//! Rasters that are read whole: ESRI ASCII grids and GeoTIFFs, told apart by their content.

mod ascii;
mod band;
mod geotiff;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use super::{Crs, GeoKeys, RasterWriter};
use crate::error::require;
use crate::io::{OutputFile, text};
use crate::{Error, Grid, Precision, Result};

/// A value for each cell of a grid, and how the file that held them placed it on the Earth.
#[derive(Clone, Debug)]
pub struct Raster {
    grid: Grid,
    values: Vec<f64>,
    file: Option<PathBuf>,
    format: Format,
}

#[derive(Clone, Debug)]
enum Format {
    /// With the content of the `.prj` file beside it.
    Ascii(Option<Vec<u8>>),
    GeoTiff(GeoKeys),
}

impl Raster {
    /// Values row by row, from north to south. NaN is a cell with no value.
    pub fn new(grid: Grid, values: Vec<f64>) -> Result<Self> {
        let (given, cells) = (values.len(), grid.cells());
        require!(given as u64 == cells, "there are {given} values for {cells} cells");
        Ok(Self { grid, values, file: None, format: Format::GeoTiff(GeoKeys::default()) })
    }

    /// Reads an ESRI ASCII grid, or the first band of a GeoTIFF. Either may be gzipped.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let bytes = text::read_bytes(path)?;
        let (grid, values, format) = if geotiff::is_tiff(&bytes) {
            let (grid, values, keys) =
                geotiff::parse(bytes).map_err(|it| Error::in_file(path, it))?;
            (grid, values, Format::GeoTiff(keys))
        } else {
            let (grid, values) = ascii::parse(path, &encoding_rs::UTF_8.decode(&bytes).0)?;
            (grid, values, Format::Ascii(read_projection(path)?))
        };
        Ok(Self { grid, values, file: Some(path.into()), format })
    }

    /// A value for each of its cells, to be written in its format and its coordinate system.
    pub(crate) fn with_values(&self, values: Vec<f64>) -> Self {
        assert_eq!(values.len(), self.values.len());
        Self { grid: self.grid, values, file: None, format: self.format.clone() }
    }

    /// Where its cells lie.
    pub fn grid(&self) -> &Grid {
        &self.grid
    }

    /// Row by row, from north to south. NaN is a cell with no value.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The value of the cell that holds a place, if it has one.
    pub fn at(&self, place: [f64; 2]) -> Option<f64> {
        let [column, row] = self.grid.cell_at(place)?;
        Some(self.values[row * self.grid.width() + column]).filter(|value| !value.is_nan())
    }

    /// The extension of its format: `asc` or `tif`.
    #[doc(hidden)]
    pub fn extension(&self) -> &'static str {
        if matches!(self.format, Format::Ascii(_)) { "asc" } else { "tif" }
    }

    /// The content of the `.prj` file beside an ASCII grid, which names its coordinate system.
    pub fn projection_file(&self) -> Option<&[u8]> {
        if let Format::Ascii(projection) = &self.format { projection.as_deref() } else { None }
    }

    /// Writes other values on the same grid. A GeoTIFF gets this one's coordinate system.
    pub fn write_alike(
        &self,
        file: OutputFile,
        values: &[f64],
        precision: Precision,
    ) -> Result<()> {
        let mut writer = self.writer(file, Crs::Unknown, precision)?;
        writer.write_rows(values)?;
        writer.finish()
    }

    /// Starts a raster on the same grid. A GeoTIFF gets this one's coordinate system, or else `crs`.
    pub fn writer(&self, file: OutputFile, crs: Crs, precision: Precision) -> Result<RasterWriter> {
        if let (Format::GeoTiff(keys), Crs::Projected(given)) = (&self.format, crs) {
            let own = keys.projected_code().unwrap_or(given);
            require!(
                own == given,
                "the grid is in EPSG:{own}, but --crs is EPSG:{given}; nothing is reprojected"
            );
        }
        match &self.format {
            Format::GeoTiff(keys) if crs == Crs::Unknown || keys.has_model() => {
                RasterWriter::with_keys(file, &self.grid, keys, precision)
            }
            _ => RasterWriter::new(file, &self.grid, crs, precision),
        }
    }

    /// Its coordinate system as GDAL reads it in GeoJSON, if it has an EPSG code or a `.prj` file.
    #[doc(hidden)]
    pub fn system_name(&self) -> Option<String> {
        match &self.format {
            Format::GeoTiff(keys) => {
                Some(format!("urn:ogc:def:crs:EPSG::{}", keys.projected_code()?))
            }
            Format::Ascii(projection) => {
                Some(String::from_utf8_lossy(projection.as_ref()?).trim().into())
            }
        }
    }

    pub(crate) fn names_its_system(&self) -> bool {
        match &self.format {
            Format::GeoTiff(keys) => keys.has_model(),
            Format::Ascii(projection) => projection.is_some(),
        }
    }

    pub(crate) fn file(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    pub(crate) fn values_mut(&mut self) -> &mut [f64] {
        &mut self.values
    }

    /// The unit of its coordinates, if it states one other than metres.
    pub(crate) fn foreign_unit(&self) -> Option<&'static str> {
        match &self.format {
            Format::GeoTiff(keys) => keys.foreign_unit(),
            Format::Ascii(projection) => {
                let text = String::from_utf8_lossy(projection.as_ref()?).to_lowercase();
                let is_feet = text.contains("unit[\"foot") || text.contains("survey foot");
                let is_degrees = text.trim_start().starts_with("geog");
                is_degrees.then_some("degrees").or(is_feet.then_some("feet"))
            }
        }
    }

    /// An error about this raster, which names its file if it has one.
    pub(crate) fn error(&self, cause: String) -> Error {
        match &self.file {
            Some(file) => Error::in_file(file, cause),
            None => Error::Invalid(cause),
        }
    }
}

fn read_projection(raster: &Path) -> Result<Option<Vec<u8>>> {
    let is_packed = raster.extension().is_some_and(|it| it.eq_ignore_ascii_case("gz"));
    let unpacked = if is_packed { raster.with_extension("") } else { raster.into() };
    let names = ["prj", "PRJ"].map(|extension| unpacked.with_extension(extension));
    names.iter().find(|name| name.is_file()).map(|name| text::read_bytes(name)).transpose()
}

/// Refuses a raster that would not fit, before its values are read.
fn check_size(grid: &Grid, other_bytes: f64) -> Result<()> {
    let what = format!("a raster of {}x{}", grid.width(), grid.height());
    crate::device::require_host_bytes(&what, (grid.cells() * 8) as f64 + other_bytes)
}

/// Whether a value is the mark for none. A mark at the end of `f32`'s range is written to any
/// number of digits, so all that lies out there counts.
fn is_no_data(value: f64, mark: f64) -> bool {
    const END_OF_F32: f64 = 3.4e38;
    value == mark || (value.abs() >= END_OF_F32 && mark.abs() >= END_OF_F32)
}
