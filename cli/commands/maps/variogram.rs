//! `ferrowarp variogram`.

use std::path::PathBuf;
use std::slice;
use std::time::Instant;

use anyhow::Result;
use clap::Args;
use ferrowarp::maps::{Lag, Variogram};
use ferrowarp::unstable::Cell;

use super::flags::{SampleFlags, distance};
use super::model::{self, ShapeFlag, VariogramFlags};
use super::{OpenDevice, open_and_read, report_on};
use crate::outputs::{self, Files};
use crate::plots;
use crate::report::{Report, number};

#[derive(Args)]
pub struct Flags {
    #[command(flatten)]
    input: SampleFlags,
    #[command(flatten)]
    variogram: VariogramFlags,
    /// Also bin the pairs along these directions, in degrees clockwise from north [default: four, with --anisotropy]
    #[arg(
        long,
        value_name = "ANGLE,...",
        group = "directed",
        value_delimiter = ',',
        allow_hyphen_values = true
    )]
    directions: Vec<f64>,
    /// How far a pair may lie off a direction [default: 90 over the number of directions]
    #[arg(long, value_name = "DEGREES", requires = "directed", allow_negative_numbers = true)]
    direction_tolerance: Option<f64>,
    /// Fit a model of this shape
    #[arg(long, value_enum, ignore_case = true, value_name = "M")]
    model: Option<ShapeFlag>,
    /// Write the bins as a table
    #[arg(short, long, value_name = "FILE.csv", help_heading = "Output")]
    output: Option<PathBuf>,
    /// Draw the bins and the fitted curve
    #[arg(long, value_name = "FILE.png", help_heading = "Output")]
    plot: Option<PathBuf>,
}

pub fn run(flags: &Flags, open_device: impl OpenDevice) -> Result<Report> {
    let (start, input, anisotropy) = (Instant::now(), &flags.input, flags.variogram.anisotropy);
    let mut files = Files::reading(input.files())?;
    let (table, plot) =
        (files.optional(&flags.output, &["csv"])?, files.optional(&flags.plot, &["png"])?);
    let (device, samples) =
        &open_and_read(open_device, input.is_large(), || input.read(flags.variogram.is_log()))?;

    let mut report = report_on(samples);
    let samples = &*flags.variogram.transformed(samples, &mut report)?;
    let mut variography = flags.variogram.variography(device, samples, &mut report)?;
    let directions =
        if flags.directions.is_empty() { &flags.variogram.directions() } else { &flags.directions };
    let directed = model::along(&mut variography, directions, flags.direction_tolerance)?;
    let whole = &variography.variogram()?;
    let shown = if directed.is_empty() { slice::from_ref(whole) } else { &directed };

    report.set("cutoff", whole.cutoff);
    report.say(format!("Pairs up to {} apart", distance(whole.cutoff, samples)));
    set_bins(whole, &mut report);
    say_bins(shown, &mut report);
    if !directed.is_empty() {
        let part = |variogram: &Variogram| {
            let mut part = Report::default();
            part.set("direction", variogram.direction);
            set_bins(variogram, &mut part);
            part
        };
        report.add_list("directions", directed.iter().map(part).collect());
    }
    let fitted = if anisotropy.is_some() { &directed } else { slice::from_ref(whole) };
    let model = flags.model.and_then(|flag| flag.fit(fitted, anisotropy, samples, &mut report));

    // The bins are written even if no model fits, since they show why.
    if let Some(file) = table {
        outputs::write_csv(file, table_of([whole].into_iter().chain(&directed)))?;
    }
    if let Some(file) = plot {
        let words =
            flags.model.zip(model).map(|(flag, it)| format!(": {}", flag.words(it, samples)));
        let title = format!("Variogram of {}{}", samples.names()[2], words.unwrap_or_default());
        plots::variograms(file, &title, samples, shown, model)?;
    }
    report.say_wrote(flags.output.iter().chain(&flags.plot));
    Ok(report.signed(&variography.device(), start))
}

fn set_bins(Variogram { lags, .. }: &Variogram, report: &mut Report) {
    report.set("pairs", lags.iter().map(|lag| lag.pairs).collect::<Vec<_>>());
    report.set("distance", lags.iter().map(|lag| lag.distance).collect::<Vec<_>>());
    report.set("gamma", lags.iter().map(|lag| lag.gamma).collect::<Vec<_>>());
}

const COLUMNS: [&str; 4] = ["direction", "pairs", "distance", "gamma"];

fn bins(variogram: &Variogram) -> impl Iterator<Item = (Option<f64>, &Lag)> {
    variogram.lags.iter().map(|lag| (variogram.direction, lag))
}

fn say_bins(variograms: &[Variogram], report: &mut Report) {
    let row = |(direction, lag): (Option<f64>, &Lag)| {
        let direction = direction.map_or("all".into(), number);
        vec![direction, lag.pairs.to_string(), number(lag.distance), number(lag.gamma)]
    };
    let mut rows = vec![COLUMNS.map(String::from).to_vec()];
    rows.extend(variograms.iter().flat_map(bins).map(row));
    report.say_table(&rows);
}

/// The pairs of all directions leave the first cell empty.
fn table_of<'a>(
    variograms: impl Iterator<Item = &'a Variogram>,
) -> impl Iterator<Item = Vec<Cell>> {
    let row = |(direction, lag): (Option<f64>, &Lag)| {
        let (direction, pairs) = (direction.unwrap_or(f64::NAN), Cell::Text(lag.pairs.to_string()));
        vec![Cell::Number(direction), pairs, Cell::Number(lag.distance), Cell::Number(lag.gamma)]
    };
    [COLUMNS.map(Cell::from).to_vec()].into_iter().chain(variograms.flat_map(bins).map(row))
}
