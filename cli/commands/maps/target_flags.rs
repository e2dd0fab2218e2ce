//! The flags that say where a map's values are wanted.

use std::path::PathBuf;

use clap::{ArgGroup, Args};
use ferrowarp::io::{Crs, Raster};
use ferrowarp::maps::{Geometry, Mask, Samples};
use ferrowarp::unstable::Points;
use ferrowarp::{Bounds, Error, Grid, Result};

use super::canvas::{Canvas, check_near};
use super::flags::SampleFlags;
use crate::commands::input::numbers;

/// The most cells that `--print-grid` prints.
const PRINTED_CELLS: u64 = 1 << 24;

/// Where values are wanted.
pub enum Target {
    Points(Points),
    Grid(Canvas),
    /// At each sample, from the others.
    Samples,
}

/// A group that takes at least one of [`TargetFlags`]' targets, or of these other flags.
pub fn require_target(others: &[&'static str]) -> ArgGroup {
    ArgGroup::new("wanted").required(true).multiple(true).args(TARGETS).args(others)
}

const TARGETS: [&str; 5] = ["at", "size", "cell_size", "like", "cross_validate"];
pub const NOT_GRIDS: [&str; 2] = ["at", "cross_validate"];

#[derive(Args)]
#[command(next_help_heading = "Target", group = ArgGroup::new("target").args(TARGETS), group = ArgGroup::new("rasters").multiple(true))]
pub struct TargetFlags {
    /// Estimate at the places in this table
    #[arg(long, value_name = "POINTS")]
    pub at: Option<PathBuf>,
    /// Estimate on a grid of this many columns and rows
    #[arg(long, value_name = "WxH", value_parser = parse_size)]
    size: Option<[usize; 2]>,
    /// Estimate on a grid of square cells, in the coordinates' unit (degrees for lon/lat)
    #[arg(long, value_name = "SIDE", allow_negative_numbers = true)]
    cell_size: Option<f64>,
    /// Estimate on the grid of this raster, which is in the samples' coordinates
    #[arg(long, value_name = "RASTER", conflicts_with = "bounds")]
    like: Option<PathBuf>,
    /// Estimate each sample from the others, and report the errors
    #[arg(long)]
    pub cross_validate: bool,
    /// The grid's outer edges [default: the box round the mask, or else round the samples]
    #[arg(long, value_name = "XMIN,YMIN,XMAX,YMAX", value_parser = parse_bounds,
        allow_hyphen_values = true, requires = "target", conflicts_with_all = NOT_GRIDS)]
    bounds: Option<Bounds>,
    /// Leave out the cells outside these polygons, which are in the samples' coordinates
    #[arg(long, value_name = "POLYGON.geojson", requires = "target", conflicts_with_all = NOT_GRIDS)]
    mask: Option<PathBuf>,
    /// Count the cells or points above this value. With idw's --time, count each station's readings too
    #[arg(long, value_name = "LIMIT", value_parser = parse_limit, allow_negative_numbers = true, conflicts_with = "cross_validate")]
    pub exceed: Option<f64>,
    /// Write the result: a grid as .tif, .asc or .png, and the others as .csv
    #[arg(
        short,
        long,
        value_name = "FILE",
        group = "rasters",
        requires = "target",
        help_heading = "Output"
    )]
    pub output: Option<PathBuf>,
    /// The projection that planar coordinates are in, for a GeoTIFF to carry
    #[arg(long, value_name = "EPSG:N", requires = "rasters", conflicts_with_all = NOT_GRIDS,
        help_heading = "Output")]
    crs: Option<Crs>,
    /// Draw a figure with axes and a legend
    #[arg(long, value_name = "FILE.png", requires = "target", help_heading = "Output")]
    pub plot: Option<PathBuf>,
    /// Print every cell
    #[arg(long, requires = "target", conflicts_with_all = NOT_GRIDS, help_heading = "Output")]
    pub print_grid: bool,
}

impl TargetFlags {
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.at, &self.like, &self.mask].into_iter().flatten()
    }

    pub fn output_extensions(&self) -> &'static [&'static str] {
        if self.at.is_some() || self.cross_validate {
            &["csv"]
        } else {
            &["tif", "tiff", "asc", "png"]
        }
    }

    /// Reads or works out the target, if there is one. A grid will be filled `maps` times.
    pub fn resolve(
        &self,
        input: &SampleFlags,
        samples: &Samples,
        maps: usize,
    ) -> Result<Option<Target>> {
        let mask = self.mask.as_ref().map(|it| Mask::read(it, samples.geometry())).transpose()?;
        let like = self.like.as_ref().map(Raster::read).transpose()?;
        let (of_mask, of_raster) =
            (mask.as_ref().map(Mask::bounds), like.as_ref().map(|it| *it.grid()));
        let given = [
            self.mask.as_ref().zip(of_mask),
            self.like.as_ref().zip(of_raster.map(|it| it.bounds())),
        ];
        given
            .into_iter()
            .flatten()
            .try_for_each(|(file, bounds)| check_near(file, bounds, samples))?;

        let bounds = self.bounds.or(of_mask).unwrap_or_else(|| samples.bounds());
        let grid = match (&self.at, of_raster, self.size, self.cell_size) {
            (Some(file), ..) => {
                return Ok(Some(Target::Points(Points::read(file, samples, input.format()?)?)));
            }
            (_, Some(grid), ..) => grid,
            (.., Some([width, height]), _) => Grid::new(width, height, bounds)?,
            (.., Some(side)) => square_cells(side, bounds, samples.geometry())?,
            _ => return Ok(self.cross_validate.then_some(Target::Samples)),
        };
        if self.print_grid && grid.cells().saturating_mul(maps as u64) > PRINTED_CELLS {
            return Err(Error::Invalid(format!(
                "--print-grid prints at most {PRINTED_CELLS} cells in all; write more with -o"
            )));
        }
        Ok(Some(Target::Grid(Canvas {
            grid,
            crs: self.crs(samples)?,
            like,
            mask,
            limit: self.exceed,
        })))
    }

    fn crs(&self, samples: &Samples) -> Result<Crs> {
        let refuse = |cause: &str| Err(Error::Invalid(cause.into()));
        match (samples.geometry(), self.crs) {
            (Geometry::LonLat, None | Some(Crs::LonLat)) => Ok(Crs::LonLat),
            (Geometry::LonLat, Some(_)) => refuse(
                "--crs only labels planar coordinates, and these samples are lon/lat; leave it out, \
                 or name planar columns with --x and --y",
            ),
            (_, Some(Crs::LonLat)) => refuse(
                "EPSG:4326 is longitude and latitude; name those columns with --lon and --lat",
            ),
            (_, crs) => Ok(crs.unwrap_or(Crs::Unknown)),
        }
    }
}

/// On the globe, leaves out a last row whose centre would lie past the south pole.
fn square_cells(side: f64, bounds: Bounds, geometry: Geometry) -> Result<Grid> {
    let grid = Grid::with_cell_size(side, bounds)?;
    let [_, lowest] = grid.center(0, grid.height() - 1);
    if geometry == Geometry::Planar || lowest >= -90.0 || bounds.south < -90.0 {
        return Ok(grid);
    }
    if grid.height() == 1 {
        let cause = format!("--cell-size is in degrees for lon/lat, and {side} is too large");
        return Err(Error::Invalid(cause));
    }
    Grid::with_cell_size(side, Bounds { south: grid.bounds().south + side, ..bounds })
}

fn parse_limit(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|it: &f64| it.is_finite()).ok_or("give a number, such as 40")
}

fn parse_size(text: &str) -> Result<[usize; 2], &'static str> {
    numbers(text, &['x', 'X', '×']).ok_or("give columns and rows, such as 800x600")
}

fn parse_bounds(text: &str) -> Result<Bounds, &'static str> {
    let edges = numbers::<f64, 4>(text, &[',']);
    edges.map(Bounds::from).ok_or("give four numbers, such as -42.6,-22.5,-42,-22")
}
