//! The commands of the lava field.

mod calibrate;
mod flow;
mod folder;
mod hazard;
mod rasters;
mod snapshots;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, Subcommand};
use ferrowarp::Error;
use ferrowarp::io::Raster;
use ferrowarp::lava::{Scenario, Simulator};

use super::input::{OpenDevice, PrecisionFlag, TextFlags, open_and_read};
use crate::progress;
use crate::report::{Report, Unsolved, count, number, rounded};

#[derive(Subcommand)]
pub enum LavaCommand {
    /// Simulate where lava goes, and when
    #[command(
        after_help = "The least scenario, in metres and seconds; docs/lava.md has all its keys:\n  \
        dem = \"terrain.tif\"\n  \
        vent = [{ x = 501055, y = 4171195, rate = 12, duration = 7200 }]\n\n\
        Example, on the files that `ferrowarp demo` writes:\n  \
        ferrowarp lava ferrowarp-demo/volcano.toml -o flow --plot flow.png"
    )]
    Lava(flow::Flags),
    /// Map the chance of being covered by lava, over many vents and sizes of eruption
    #[command(after_help = "Example, on the files that `ferrowarp demo` writes:\n  \
        ferrowarp hazard ferrowarp-demo/volcano.toml -o hazard --plot hazard.png")]
    Hazard(hazard::Flags),
    /// Search for the lava parameters that best fit a mapped flow
    #[command(after_help = "Example, on the files that `ferrowarp demo` writes:\n  \
        ferrowarp calibrate ferrowarp-demo/volcano.toml --compare ferrowarp-demo/volcano_flow.asc.gz \
        --population 8 --generations 6 -o fitted.toml")]
    Calibrate(calibrate::Flags),
}

impl LavaCommand {
    pub fn run(&self, open_device: impl OpenDevice) -> Result<Report> {
        match self {
            Self::Lava(flags) => flow::run(flags, open_device),
            Self::Hazard(flags) => hazard::run(flags, open_device),
            Self::Calibrate(flags) => calibrate::run(flags, open_device),
        }
    }
}

#[derive(Args)]
struct ScenarioFlags {
    /// A TOML file with the terrain, the vents and the parameters
    scenario: PathBuf,
    /// Run exactly so many steps [default: the scenario's, or else until all is solid]
    #[arg(long, value_name = "N")]
    steps: Option<u32>,
    /// The arithmetic; f32 is quicker, and close in area and volume
    #[arg(long, value_enum, ignore_case = true, default_value = "f64")]
    precision: PrecisionFlag,
    #[command(flatten)]
    text: TextFlags,
}

impl ScenarioFlags {
    fn open(&self, open_device: impl OpenDevice) -> Result<(Scenario, Simulator)> {
        let format = self.text.format()?;
        let read = || Scenario::read(&self.scenario, format).map_err(|it| self.explain(it));
        let (device, scenario) = open_and_read(open_device, false, read)?;
        let mut simulator = Simulator::new(&device, scenario.terrain(), self.precision.into());
        simulator.on_progress(progress::listener());
        Ok((self.steps.into_iter().fold(scenario, Scenario::steps), simulator))
    }

    /// Tells a user who gave the terrain itself what to give.
    fn explain(&self, fault: Error) -> Error {
        if !self.scenario.is_file() || Raster::read(&self.scenario).is_err() {
            return fault;
        }
        Error::Invalid(format!(
            "{} is a raster; give a scenario that names it, as `ferrowarp lava --help` shows",
            self.scenario.display()
        ))
    }

    /// What a figure's title calls the scenario.
    fn name(&self) -> String {
        self.scenario.file_stem().unwrap_or_default().to_string_lossy().into()
    }
}

const NOT_FINISHED: Unsolved = Unsolved {
    status: "not_finished",
    advice: "max_steps came before the end; raise it or the cooling, or give --steps",
};

/// A report that starts with the terrain's size.
fn report_on(scenario: &Scenario) -> Report {
    /// Programs write these for no data, and some then forget to say so.
    const MARKS: [f64; 3] = [-9999.0, -32767.0, -32768.0];
    let (terrain, mut report) = (scenario.terrain(), Report::new());
    let (rows, columns) = (terrain.grid().height(), terrain.grid().width());
    report.set("model", scenario.eruption().parameters().model().name());
    report.set("rows", rows);
    report.set("cols", columns);
    report.set("cell_m", terrain.cell_size());
    report.say(format!(
        "{} of {} of {} m",
        count(rows, "row"),
        count(columns, "cell"),
        number(terrain.cell_size())
    ));
    if let Some(mark) = terrain.raster().values().iter().find(|height| MARKS.contains(height)) {
        report.note(&format!("the terrain has the height {mark}; if that means no data, declare it as the no-data value"));
    }
    for (name, _) in
        scenario.probes().iter().filter(|(_, place)| terrain.raster().at(*place).is_none())
    {
        report.note(&format!(
            "the terrain has no data at the probe {name:?}, so no lava can show there"
        ));
    }
    report
}

/// `error` is the share by which a schedule's volume is missed.
fn note_volume_error(report: &mut Report, error: f64) {
    if error > 0.02 {
        report.note(&format!(
            "fv2 misses a schedule's volume by {:.0}%, since each step has the rate of its end; start the schedule at dt",
            100.0 * error
        ));
    }
}

/// A unit that suits a span of an eruption's time, and the seconds in it.
fn time_unit(seconds: f64) -> (&'static str, f64) {
    match seconds {
        ..120.0 => ("seconds", 1.0),
        ..7200.0 => ("minutes", 60.0),
        ..172_800.0 => ("hours", 3600.0),
        _ => ("days", 86_400.0),
    }
}

fn elapsed(seconds: impl Into<Option<f64>>) -> String {
    seconds.into().map_or("-".into(), |seconds| {
        let (unit, length) = time_unit(seconds);
        format!("{} {unit}", rounded(seconds / length, 3))
    })
}

fn area(square_meters: f64) -> String {
    match square_meters {
        ..1e4 => format!("{} m²", number(square_meters)),
        _ => format!("{} km²", rounded(square_meters / 1e6, 4)),
    }
}
