//! One map on its way to a file, a figure and the report.

use std::borrow::Cow;

use anyhow::Result;
use ferrowarp::Grid;
use ferrowarp::io::RasterWriter;
use ferrowarp::maps::MapSummary;
use ferrowarp::unstable::MapTally;

use super::canvas::Canvas;
use crate::plots::Preview;
use crate::report::{Report, count, number, rounded};

/// The JSON keys of a map's least, greatest and mean value, and of its cells.
pub type Keys = [&'static str; 4];

pub const PREDICTIONS: Keys = ["min", "max", "mean", "grid"];
pub const VARIANCES: Keys = ["variance_min", "variance_max", "variance_mean", "variance_grid"];

/// Each place that a map's rows may go to.
pub struct Layer<'a> {
    canvas: &'a Canvas,
    raster: Option<RasterWriter>,
    preview: Option<Preview>,
    printed: Option<Vec<f64>>,
    rows_seen: usize,
    /// Of the cells that a mask leaves.
    tally: MapTally,
    exceeding: u64,
}

impl<'a> Layer<'a> {
    /// `panels` is how many maps the figure shows, if there is one.
    pub fn new(
        canvas: &'a Canvas,
        raster: Option<RasterWriter>,
        panels: Option<usize>,
        is_printed: bool,
    ) -> Self {
        let (preview, printed) =
            (panels.map(|it| Preview::new(&canvas.grid, it)), is_printed.then(Vec::new));
        Self {
            canvas,
            raster,
            preview,
            printed,
            rows_seen: 0,
            tally: MapTally::default(),
            exceeding: 0,
        }
    }

    pub fn wants_rows(&self) -> bool {
        let is_judged = self.canvas.mask.is_some() || self.canvas.limit.is_some();
        is_judged || self.raster.is_some() || self.preview.is_some() || self.printed.is_some()
    }

    /// Of the map as it is written, given that of the solver's.
    pub fn summary(&self, unclipped: MapSummary) -> MapSummary {
        self.canvas.mask.as_ref().map_or(unclipped, |_| self.tally.summary())
    }

    /// The cells above any limit, and those that have a value.
    pub fn exceedance(&self, summary: MapSummary) -> Option<Exceedance> {
        let among = self.canvas.grid.cells() - summary.empty;
        self.canvas.limit.map(|limit| Exceedance { limit, above: self.exceeding, among })
    }

    pub fn add(&mut self, rows: &[f64]) -> ferrowarp::Result<()> {
        let (Canvas { grid, mask, limit, .. }, mut rows) = (self.canvas, Cow::from(rows));
        if let Some(mask) = mask {
            mask.clip(grid, self.rows_seen, rows.to_mut());
            self.tally.add(&rows);
        }
        let rows = &*rows;
        self.rows_seen += rows.len() / grid.width();
        self.exceeding += limit.map_or(0, |limit| count_above(rows, limit));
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
            report.add_grid(grid, self.canvas.grid.width(), cells);
        }
        Ok(self.preview)
    }
}

/// How many estimates are above a limit.
#[derive(Clone, Copy)]
pub struct Exceedance {
    limit: f64,
    above: u64,
    among: u64,
}

impl Exceedance {
    pub fn of(values: &[f64], limit: f64) -> Self {
        let among = values.iter().filter(|it| !it.is_nan()).count() as u64;
        Self { limit, above: count_above(values, limit), among }
    }

    fn share(self) -> f64 {
        self.above as f64 / self.among as f64
    }

    pub fn percent(self) -> String {
        format!("{}%", rounded(100.0 * self.share(), 3))
    }

    pub fn set(self, report: &mut Report) {
        report.set("exceeding", self.above);
        report.set("exceeding_share", self.share());
    }

    pub fn describe(self, noun: &str, report: &mut Report) {
        self.set(report);
        let (limit, among) = (number(self.limit), count(self.among, noun));
        report.say(format!(
            "Above {limit}: {} of {among} with an estimate ({})",
            self.above,
            self.percent()
        ));
    }
}

fn count_above(values: &[f64], limit: f64) -> u64 {
    values.iter().filter(|&&it| it > limit).count() as u64
}

pub fn describe_grid(grid: &Grid, report: &mut Report) {
    let (bounds, [dx, dy]) = (<[f64; 4]>::from(grid.bounds()), grid.cell_size().map(number));
    let (width, height, edges) = (grid.width(), grid.height(), bounds.map(|it| rounded(it, 12)));
    report.set("width", width);
    report.set("height", height);
    report.set("bounds", bounds);
    report.say(format!("{width}x{height} cells of {dx} by {dy}, within {}", edges.join(",")));
}
