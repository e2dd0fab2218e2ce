//! `ferrowarp idw`.

use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use clap::{Args, ValueEnum};
use ferrowarp::io::{OutputFile, RasterWriter};
use ferrowarp::maps::{Geometry, Idw, IdwOptions, Points, Samples};
use ferrowarp::{Device, Error, Grid, Precision};

use super::map_flags::{SampleFlags, TargetFlags};
use crate::outputs::Files;
use crate::plots::{self, Preview};
use crate::progress;
use crate::report::{Report, count, duration, number, rounded};

pub const EXAMPLE: &str = "Example, on the file that `ferrowarp demo` writes:
  ferrowarp idw ferrowarp-demo/soil_zinc.csv --value zinc_ppm --size 800x600 -o zinc.tif --plot zinc.png";

#[derive(Clone, Copy, ValueEnum)]
enum PrecisionFlag {
    F32,
    F64,
}

#[derive(Args)]
pub struct Flags {
    #[command(flatten)]
    input: SampleFlags,
    #[command(flatten)]
    target: TargetFlags,
    /// A sample at distance d weighs 1/d^POWER
    #[arg(long, default_value_t = 2.0, allow_negative_numbers = true, help_heading = "Weights")]
    power: f64,
    /// Use only the K nearest samples
    #[arg(long, value_name = "K", help_heading = "Weights")]
    neighbors: Option<usize>,
    /// Use only samples within this distance, in the coordinates' unit (km for lon/lat)
    #[arg(long, value_name = "R", allow_negative_numbers = true, help_heading = "Weights")]
    radius: Option<f64>,
    /// f32 is quicker over all samples, right to 1e-4, and halves a GeoTIFF
    #[arg(long, value_enum, ignore_case = true, default_value = "f64", help_heading = "Weights")]
    precision: PrecisionFlag,
}

impl Flags {
    fn precision(&self) -> Precision {
        match self.precision {
            PrecisionFlag::F32 => Precision::F32,
            PrecisionFlag::F64 => Precision::F64,
        }
    }

    fn options(&self) -> IdwOptions {
        let options = IdwOptions::default().power(self.power).precision(self.precision());
        options.neighbors(self.neighbors).radius(self.radius)
    }

    /// Whether the input takes a while to read, and a sum over all of it will surely want a GPU.
    fn is_heavy(&self) -> bool {
        const LARGE_BYTES: u64 = 4 << 20;
        let is_large = self.input.samples.metadata().is_ok_and(|file| file.len() > LARGE_BYTES);
        is_large && self.target.at.is_none() && self.neighbors.is_none() && self.radius.is_none()
    }

    fn method(&self, samples: &Samples) -> String {
        let unit = if samples.geometry() == Geometry::LonLat { " km" } else { "" };
        let neighbors = self.neighbors.map(|it| format!(", {}", count(it, "neighbour")));
        let radius = self.radius.map(|it| format!(", radius {}{unit}", number(it)));
        let limits: String = neighbors.into_iter().chain(radius).collect();
        format!("IDW, power {}{limits}", number(self.power))
    }
}

/// A solver, and where its answer goes.
struct Job<'a> {
    flags: &'a Flags,
    samples: &'a Samples,
    idw: Idw,
    output: Option<OutputFile>,
    plot: Option<OutputFile>,
    report: Report,
}

/// `open_device` runs beside the reading of the samples, since starting a GPU takes a while.
pub fn run(flags: &Flags, open_device: impl FnOnce() -> Result<Device> + Send) -> Result<Report> {
    let (start, Flags { input, target, .. }) = (Instant::now(), flags);
    let mut files = Files::reading(target.at.iter().chain([&input.samples]));
    let output = target.output.as_ref().map(|it| files.output(it, target.output_extensions()));
    let plot = target.plot.as_ref().map(|it| files.output(it, &["png"]));
    let (output, plot) = (output.transpose()?, plot.transpose()?);

    let warm_up = |device: &Device| {
        if flags.is_heavy() {
            device.warm_up();
        }
    };
    let (device, samples) = rayon::join(|| open_device().inspect(warm_up), || input.read());
    let (samples, device) = (&samples?, device?);
    let grid = target.grid(samples)?;

    let mut idw = Idw::new(&device, samples, flags.options())?;
    idw.on_progress(progress::listener());
    let mut job = Job { flags, samples, idw, output, plot, report: Report::new() };
    job.describe_samples();
    match (&target.at, grid) {
        (Some(points), _) => job.points(points)?,
        (_, Some(grid)) => job.grid(&grid)?,
        _ => job.cross_validate()?,
    }

    let (mut report, used, seconds) = (job.report, job.idw.device(), start.elapsed().as_secs_f64());
    for path in target.output.iter().chain(&target.plot) {
        report.say(format!("Wrote {}", path.display()));
    }
    report.set_device(used.gpu_name());
    report.set("device_note", used.note());
    report.set("seconds", seconds);
    report.say(format!("Done in {} on {used}", duration(seconds)));
    Ok(report)
}

impl Job<'_> {
    fn describe_samples(&mut self) {
        let Self { samples, report, .. } = self;
        let (used, skipped, merged) = (samples.values().len(), samples.skipped(), samples.merged());
        report.set("samples", used);
        report.set("skipped", skipped);
        report.set("merged", merged);
        let [x, y, value] = samples.names();
        let mut line = format!("{} of {value} at {x}, {y}", count(used, "sample"));
        if skipped > 0 {
            line += &format!("; {} skipped for a missing cell", count(skipped, "row"));
        }
        if merged > 0 {
            line += &format!("; {} merged into others at the same place", count(merged, "row"));
        }
        report.say(line);
    }

    fn points(&mut self, file: &Path) -> Result<()> {
        /// The rows that the summary shows.
        const SHOWN: usize = 20;
        let points = Points::read(file, self.samples, self.flags.input.format()?)?;
        let (places, predictions) = (points.places(), self.idw.at(points.places())?);

        let mut rows = vec![self.samples.names().map(String::from).to_vec()];
        for (&[x, y], &value) in places.iter().zip(&predictions).take(SHOWN) {
            rows.push(vec![rounded(x, 12), rounded(y, 12), number(value)]);
        }
        self.report.say_table(&rows);
        if places.len() > SHOWN {
            self.report
                .say(format!("... and {} more; -o and --json give all", places.len() - SHOWN));
        }
        let empty = predictions.iter().filter(|value| value.is_nan()).count();
        if empty > 0 {
            self.report.say(format!("No sample is in reach of {}", count(empty, "point")));
        }

        if let Some(file) = self.output.take() {
            points.write_csv(file, &[("prediction", &predictions)])?;
        }
        if let Some(file) = self.plot.take() {
            plots::point_map(
                file,
                &self.flags.method(self.samples),
                self.samples,
                places,
                &predictions,
            )?;
        }
        self.report.set("predictions", predictions);
        Ok(())
    }

    fn grid(&mut self, grid: &Grid) -> Result<()> {
        let Self { flags, samples, idw, report, .. } = self;
        let crs = flags.target.crs(samples)?;
        if self.output.is_some() && flags.precision() == Precision::F32 {
            check_range_of_f32(samples)?;
        }
        let start_raster = |file| RasterWriter::new(file, grid, crs, flags.precision());
        let mut raster = self.output.take().map(start_raster).transpose()?;
        let mut plot = self.plot.take().map(|file| (file, Preview::new(grid)));
        let mut printed = flags.target.print_grid.then(Vec::new);

        let summary = if raster.is_none() && plot.is_none() && printed.is_none() {
            idw.summarize(grid)?
        } else {
            idw.map_in_bands(grid, |rows| {
                plot.iter_mut().for_each(|(_, preview)| preview.add(rows));
                printed.iter_mut().for_each(|cells| cells.extend_from_slice(rows));
                raster.iter_mut().try_for_each(|raster| raster.write_rows(rows))
            })?
        };
        raster.map(RasterWriter::finish).transpose()?;
        if let Some((file, preview)) = plot {
            plots::grid_map(file, &flags.method(samples), samples, &preview, &summary)?;
        }

        let (bounds, [dx, dy]) = (<[f64; 4]>::from(grid.bounds()), grid.cell_size().map(number));
        let (width, height, edges) =
            (grid.width(), grid.height(), bounds.map(|it| rounded(it, 12)));
        report.set("width", width);
        report.set("height", height);
        report.set("bounds", bounds);
        report.say(format!("{width}x{height} cells of {dx} by {dy}, within {}", edges.join(",")));
        report.set("empty", summary.empty);
        report.set("min", summary.min);
        report.set("max", summary.max);
        report.set("mean", summary.mean);
        let [min, max, mean] = [summary.min, summary.max, summary.mean].map(number);
        report.say(format!("Least {min}, greatest {max}, mean {mean}"));
        if summary.empty > 0 {
            report.say(format!("No sample is in reach of {}", count(summary.empty, "cell")));
        }
        if let Some(cells) = printed {
            report.add_grid("grid", width, cells);
        }
        Ok(())
    }

    fn cross_validate(&mut self) -> Result<()> {
        let (errors, report) = (self.idw.cross_validate()?, &mut self.report);
        report.set("validated", errors.validated);
        report.set("rmse", errors.rmse);
        report.set("mae", errors.mae);
        report.set("median_abs_error", errors.median_abs_error);
        report.say(format!("{} predicted from the others", count(errors.validated, "sample")));
        let [rmse, mae, median] = [errors.rmse, errors.mae, errors.median_abs_error].map(number);
        report.say(format!("Error: root mean square {rmse}, mean {mae}, median {median}"));

        if let Some(file) = self.output.take() {
            errors.write_csv(file, self.samples)?;
        }
        if let Some(file) = self.plot.take() {
            let title = format!("Each sample from the others: {}", self.flags.method(self.samples));
            let (name, observed) = (self.samples.names()[2], self.samples.values());
            plots::predicted_against_observed(file, &title, name, observed, &errors.predictions)?;
        }
        Ok(())
    }
}

fn check_range_of_f32(samples: &Samples) -> ferrowarp::Result<()> {
    let largest = samples.values().iter().fold(0.0, |largest, value| value.abs().max(largest));
    if largest == 0.0 || (largest as f32).is_normal() {
        return Ok(());
    }
    Err(Error::Invalid(format!(
        "values of about {largest:.0e} do not fit f32; use --precision f64"
    )))
}
