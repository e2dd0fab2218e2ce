//! One map on its way to a file, a figure and the report.

use anyhow::Result;
use ferrowarp::Grid;
use ferrowarp::io::RasterWriter;
use ferrowarp::maps::MapSummary;

use crate::plots::Preview;
use crate::report::{Report, number, rounded};

/// The JSON keys of a map's least, greatest and mean value, and of its cells.
pub type Keys = [&'static str; 4];

pub const PREDICTIONS: Keys = ["min", "max", "mean", "grid"];
pub const VARIANCES: Keys = ["variance_min", "variance_max", "variance_mean", "variance_grid"];

/// Each place that a map's rows may go to.
pub struct Layer {
    raster: Option<RasterWriter>,
    preview: Option<Preview>,
    printed: Option<Vec<f64>>,
    width: usize,
}

impl Layer {
    /// `panels` is how many maps the figure shows, if there is one.
    pub fn new(
        grid: &Grid,
        raster: Option<RasterWriter>,
        panels: Option<usize>,
        is_printed: bool,
    ) -> Self {
        let preview = panels.map(|panels| Preview::new(grid, panels));
        Self { raster, preview, printed: is_printed.then(Vec::new), width: grid.width() }
    }

    pub fn wants_rows(&self) -> bool {
        self.raster.is_some() || self.preview.is_some() || self.printed.is_some()
    }

    pub fn add(&mut self, rows: &[f64]) -> ferrowarp::Result<()> {
        self.preview.iter_mut().for_each(|preview| preview.add(rows));
        self.printed.iter_mut().for_each(|cells| cells.extend_from_slice(rows));
        self.raster.iter_mut().try_for_each(|raster| raster.write_rows(rows))
    }

    /// Puts the file in its place and the numbers in the JSON, and returns what a figure needs.
    pub fn finish(
        self,
        summary: MapSummary,
        keys: Keys,
        report: &mut Report,
    ) -> Result<Option<Preview>> {
        self.raster.map(RasterWriter::finish).transpose()?;
        let [min, max, mean, grid] = keys;
        report.set(min, summary.min);
        report.set(max, summary.max);
        report.set(mean, summary.mean);
        if let Some(cells) = self.printed {
            report.add_grid(grid, self.width, cells);
        }
        Ok(self.preview)
    }
}

pub fn describe_grid(grid: &Grid, report: &mut Report) {
    let (bounds, [dx, dy]) = (<[f64; 4]>::from(grid.bounds()), grid.cell_size().map(number));
    let (width, height, edges) = (grid.width(), grid.height(), bounds.map(|it| rounded(it, 12)));
    report.set("width", width);
    report.set("height", height);
    report.set("bounds", bounds);
    report.say(format!("{width}x{height} cells of {dx} by {dy}, within {}", edges.join(",")));
}
