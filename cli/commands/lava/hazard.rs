//! `ferrowarp hazard`.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use clap::Args;
use ferrowarp::Bounds;
use ferrowarp::io::{OutputFile, Raster};
use ferrowarp::lava::{HazardMap, Scenario, Terrain};
use serde_json::{Map, json};

use super::flow::THICKNESS;
use super::rasters::Rasters;
use super::{NOT_FINISHED, ScenarioFlags, area, elapsed, note_volume_error, report_on, time_unit};
use crate::commands::input::OpenDevice;
use crate::outputs::Files;
use crate::plots::{Overlay, Scene};
use crate::report::{Report, count, number, rounded};

#[derive(Args)]
pub struct Flags {
    #[command(flatten)]
    input: ScenarioFlags,
    /// Write the rasters probability, arrival and thickness, in the terrain's format
    #[arg(short, long, value_name = "DIR", help_heading = "Output")]
    output: Option<PathBuf>,
    /// Draw the three over shaded relief
    #[arg(long, value_name = "FILE.png", help_heading = "Output")]
    plot: Option<PathBuf>,
}

pub fn run(flags: &Flags, open_device: impl OpenDevice) -> Result<Report> {
    let start = Instant::now();
    let (scenario, mut simulator) = flags.input.open(open_device)?;
    let (terrain, hazard) = (scenario.terrain(), scenario.hazard()?);
    let mut files = Files::reading(&scenario.files())?;
    let start_rasters = |folder: &PathBuf| {
        Rasters::start(
            folder,
            &["probability", "arrival", "thickness"],
            terrain.raster(),
            &mut files,
        )
    };
    let rasters = flags.output.as_ref().map(start_rasters).transpose()?;
    let plot = files.optional(&flags.plot, &["png"])?;

    let map = simulator.hazard(scenario.eruption(), &hazard)?;
    let used = simulator.device();
    drop(simulator);

    let (mut report, sites, classes) =
        (report_on(&scenario), hazard.site_places(), hazard.class_count());
    report.set("sites", sites.len());
    report.set("classes", classes);
    let kinds = count(classes, "class");
    let runs = format!("{} ({}, {kinds})", count(map.runs, "run"), count(sites.len(), "site"));
    describe(&map, &runs, terrain, &mut report);
    note_volume_error(&mut report, hazard.volume_error(scenario.eruption()));
    describe_probes(&map, &scenario, &mut report);
    if let Some(rasters) = rasters {
        let layers = [&map.probability, &map.arrival, &map.thickness].map(Raster::values);
        report.say_wrote(rasters.write(layers, flags.input.precision.into())?);
    }
    if let Some(file) = plot {
        draw(
            file,
            &format!("{}: lava hazard from {runs}", flags.input.name()),
            &map,
            terrain,
            sites,
        )?;
    }
    report.say_wrote(&flags.plot);
    Ok(report.signed(&used, start))
}

fn greatest(raster: &Raster) -> f64 {
    raster.values().iter().copied().fold(0.0, f64::max)
}

fn describe(map: &HazardMap, runs: &str, terrain: &Terrain, report: &mut Report) {
    let reached = map.probability.values().iter().filter(|&&it| it > 0.0).count() as f64
        * terrain.cell_size().powi(2);
    let (probability, thickness) = (greatest(&map.probability), greatest(&map.thickness));
    report.set("runs", map.runs);
    report.set("unfinished_runs", map.unfinished_runs);
    report.set("area_m2", reached);
    report.set("max_probability", probability);
    report.set("max_thickness_m", thickness);
    report.say(format!(
        "In {runs}, lava reaches {}, with a probability of up to {}, and up to {} m thick",
        area(reached),
        rounded(probability, 3),
        rounded(thickness, 3)
    ));
    if map.unfinished_runs > 0 {
        report.set_unsolved(NOT_FINISHED);
        report.note(&format!(
            "max_steps cut {} short, so the map may show too little",
            count(map.unfinished_runs, "run")
        ));
    } else if map.has_molten_lava {
        report.note("the given steps ended some runs while they were molten, so the map may show too little");
    }
    if map.has_lost_lava {
        report
            .note("some lava reached the edge of the terrain's data, and would have gone further");
    }
    if map.runs == 1 {
        report.note(
            "one run gives only a footprint; the scenario's [hazard] can add sites and classes",
        );
    }
}

fn describe_probes(map: &HazardMap, scenario: &Scenario, report: &mut Report) {
    let header =
        ["probe", "probability", "earliest arrival", "greatest thickness (m)"].map(String::from);
    let (mut probes, mut rows) = (Map::new(), Vec::new());
    for (name, place) in scenario.probes() {
        let [probability, arrival, thickness] =
            [&map.probability, &map.arrival, &map.thickness].map(|it| it.at(*place));
        let entry =
            json!({ "probability": probability, "arrival_s": arrival, "thickness_m": thickness });
        probes.insert(name.clone(), entry);
        rows.push(vec![name.clone(), number(probability), elapsed(arrival), number(thickness)]);
    }
    report.set("probes", probes);
    if !rows.is_empty() {
        report.say_first_rows(header.into(), rows.into_iter());
    }
}

fn draw(
    file: OutputFile,
    title: &str,
    map: &HazardMap,
    terrain: &Terrain,
    sites: Vec<[f64; 2]>,
) -> Result<()> {
    let (grid, chances) = (terrain.grid(), map.probability.values());
    let reached = (0..chances.len()).filter(|&cell| chances[cell] > 0.0);
    let extent =
        Bounds::around(reached.map(|cell| grid.center(cell % grid.width(), cell / grid.width())));
    let scene = Scene::new(terrain, Some(extent).filter(|it| it.width() >= 0.0), sites, None);

    let (unit, seconds) = time_unit(greatest(&map.arrival));
    let probability = |place| map.probability.at(place).filter(|&it| it > 0.0);
    let arrival = |place| map.arrival.at(place).map(|it| it / seconds);
    let thickness = |place| probability(place).and(map.thickness.at(place));
    let overlay = |caption, quantity, greatest, value| Overlay {
        caption,
        quantity,
        greatest,
        is_reversed: false,
        value,
    };
    let overlays = [
        overlay("Chance of being covered", "probability", greatest(&map.probability), &probability),
        Overlay {
            is_reversed: true,
            ..overlay("Earliest arrival", unit, greatest(&map.arrival) / seconds, &arrival)
        },
        overlay("Greatest thickness", THICKNESS, greatest(&map.thickness), &thickness),
    ];
    scene.save(file, title, &overlays)
}
