//! The commands of the maps field.

mod canvas;
mod flags;
mod idw;
mod job;
mod krige;
mod layer;
mod model;
mod series;
mod target_flags;
mod time_flags;
mod variogram;

use anyhow::Result;
use clap::Subcommand;
use ferrowarp::maps::Samples;

use super::input::{OpenDevice, open_and_read};
use crate::report::{Report, count};

#[derive(Subcommand)]
pub enum MapCommand {
    /// Map scattered samples, or readings over time, by inverse distance weighting
    #[command(after_help = example("idw", "--size 800x600 -o zinc.tif --plot zinc.png"))]
    Idw(idw::Flags),
    /// Show how values differ with distance, and fit a model to that
    #[command(after_help = example("variogram", "--model spherical --plot variogram.png"))]
    Variogram(variogram::Flags),
    /// Map scattered samples by kriging, with the variance of each estimate
    #[command(after_help = example("krige", "--size 400x300 -o zinc.tif --plot zinc.png"))]
    Krige(krige::Flags),
}

fn example(command: &str, flags: &str) -> String {
    format!(
        "Example, on the file that `ferrowarp demo` writes:\n  \
         ferrowarp {command} ferrowarp-demo/soil_zinc.csv --value zinc_ppm {flags}"
    )
}

impl MapCommand {
    pub fn run(&self, open_device: impl OpenDevice) -> Result<Report> {
        match self {
            Self::Idw(flags) => idw::run(flags, open_device),
            Self::Variogram(flags) => variogram::run(flags, open_device),
            Self::Krige(flags) => krige::run(flags, open_device),
        }
    }
}

/// A report that starts with the samples.
fn report_on(samples: &Samples) -> Report {
    let mut report = report_on_each(samples, "sample");
    if samples.merged() > samples.values().len() {
        report.say("For readings over time, idw has --time and --aggregate");
    }
    report
}

/// The same, which calls them by this noun.
fn report_on_each(samples: &Samples, noun: &str) -> Report {
    let (used, skipped, merged) = (samples.values().len(), samples.skipped(), samples.merged());
    let mut report = Report::new();
    report.set("samples", used);
    report.set("skipped", skipped);
    report.set("merged", merged);
    let [x, y, value] = samples.names();
    let mut line = format!("{} of {value} at {x}, {y}", count(used, noun));
    if skipped > 0 {
        line += &format!("; {} left out for a missing cell", count(skipped, "row"));
    }
    if merged > 0 {
        line += &format!("; {} merged into others at the same place", count(merged, "row"));
    }
    report.say(line);
    if let Some(mark) = samples.nodata_mark() {
        report.note(&format!("a value is {mark}; if that means no reading, give --nodata {mark}"));
    }
    report
}
