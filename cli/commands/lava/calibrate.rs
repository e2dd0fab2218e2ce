//! `ferrowarp calibrate`.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use clap::Args;
use ferrowarp::lava::{Calibration, Footprint, Overlap, Parameter, Parameters};
use ferrowarp::{Error, Precision};
use serde_json::{Map, Value, json};

use super::flow::{describe_overlap, draw, overlap_json};
use super::{NOT_FINISHED, ScenarioFlags, report_on};
use crate::commands::input::OpenDevice;
use crate::outputs::Files;
use crate::plots::Scene;
use crate::report::{Report, count, number, rounded};

#[derive(Args)]
pub struct Flags {
    #[command(flatten)]
    input: ScenarioFlags,
    /// A raster that is above 0 where the real flow went
    #[arg(long, value_name = "FOOTPRINT")]
    compare: PathBuf,
    /// One seed gives the same result on every device
    #[arg(long, value_name = "SEED", default_value_t = 1)]
    seed: u64,
    /// Runs in each generation
    #[arg(long, value_name = "N", default_value_t = 48)]
    population: usize,
    /// Generations, with the first
    #[arg(long, value_name = "N", default_value_t = 30)]
    generations: usize,
    /// Write the scenario with the best parameters
    #[arg(short, long, value_name = "FILE.toml", help_heading = "Output")]
    output: Option<PathBuf>,
    /// Draw its flow and the mapped one over shaded relief
    #[arg(long, value_name = "FILE.png", help_heading = "Output")]
    plot: Option<PathBuf>,
}

impl Flags {
    /// For the head of the scenario that is written.
    fn comment(&self, overlap: Overlap) -> String {
        let is_single = Precision::from(self.input.precision) == Precision::F32;
        format!(
            "Fitted to {} by ferrowarp calibrate, with the seed {}.\nIts Jaccard index is {}{}.",
            self.compare.file_name().unwrap_or_default().to_string_lossy(),
            self.seed,
            overlap.jaccard,
            if is_single { ", with --precision f32" } else { "" }
        )
    }
}

pub fn run(flags: &Flags, open_device: impl OpenDevice) -> Result<Report> {
    let start = Instant::now();
    let (scenario, mut simulator) = flags.input.open(open_device)?;
    let (terrain, eruption) = (scenario.terrain(), scenario.eruption());
    let footprint = Footprint::read(&flags.compare, terrain)?;
    if footprint.extent().is_none() {
        let cause =
            format!("{}: no cell is above 0, so there is nothing to fit", flags.compare.display());
        return Err(Error::Invalid(cause).into());
    }
    let mut files = Files::reading(scenario.files().iter().chain([&flags.compare]))?;
    let (output, plot) =
        (files.optional(&flags.output, &["toml"])?, files.optional(&flags.plot, &["png"])?);

    let search = scenario
        .calibration_options()
        .seed(flags.seed)
        .population(flags.population)
        .generations(flags.generations);
    let found = simulator.calibrate(eruption, &footprint, &search)?;
    let (used, mut report) = (simulator.device(), report_on(&scenario));
    report.set("seed", flags.seed);
    describe(&found, &eruption.parameters(), &mut report);
    let Some(overlap) = found.overlap else {
        report.set_unsolved(NOT_FINISHED);
        return Ok(report.signed(&used, start));
    };
    describe_overlap(overlap, &mut report);

    if let Some(file) = output {
        scenario.write_with(file, &found.parameters, &flags.comment(overlap))?;
    }
    if let Some(file) = plot {
        let flow = simulator.run(&eruption.clone().with_parameters(found.parameters))?;
        let scene = Scene::new(terrain, flow.extent(), eruption.vent_places(), Some(&footprint));
        draw(file, &format!("{}, fitted", flags.input.name()), &scene, &flow, Some(overlap))?;
    }
    report.say_wrote(flags.output.iter().chain(&flags.plot));
    Ok(report.signed(&used, start))
}

fn describe(found: &Calibration, start: &Parameters, report: &mut Report) {
    let best =
        found.parameters.in_use().map(|it| (it.to_string(), Value::from(found.parameters.get(it))));
    let ranges =
        found.ranges.iter().map(|(parameter, range)| (parameter.to_string(), json!(range)));
    report.set("runs", found.runs);
    report.set("unfinished_runs", found.unfinished_runs);
    report.set("params", best.collect::<Map<_, _>>());
    report.set("ranges", ranges.collect::<Map<_, _>>());
    report.set("history", found.history.clone());
    report.set("start", found.start.map(overlap_json));

    let jaccard = |overlap: Option<Overlap>| rounded(overlap.map_or(f64::NAN, |it| it.jaccard), 3);
    report.say(format!(
        "{} in {} took the Jaccard index from {} to {}",
        count(found.runs, "run"),
        count(found.history.len(), "generation"),
        jaccard(found.start),
        jaccard(found.overlap)
    ));
    let row = |&(parameter, [low, high]): &(Parameter, [f64; 2])| {
        let values =
            [start.get(parameter).clamp(low, high), low, high, found.parameters.get(parameter)];
        [parameter.to_string()].into_iter().chain(values.map(number)).collect()
    };
    let header = ["parameter", "start", "lowest", "highest", "best"].map(String::from);
    report.say_first_rows(header.into(), found.ranges.iter().map(row));
    if found.unfinished_runs > 0 {
        report.note(&format!(
            "max_steps cut {} short, which had no score",
            count(found.unfinished_runs, "run")
        ));
    }
}
