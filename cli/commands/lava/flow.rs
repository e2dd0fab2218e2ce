//! `ferrowarp lava`.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use clap::Args;
use ferrowarp::io::OutputFile;
use ferrowarp::lava::{Eruption, Flow, Footprint, Overlap, Scenario, Snapshot};
use serde_json::{Map, Value, json};

use super::folder::{Folder, STATE};
use super::snapshots::Film;
use super::{NOT_FINISHED, ScenarioFlags, area, elapsed, note_volume_error, report_on};
use crate::commands::input::OpenDevice;
use crate::outputs::Files;
use crate::plots::{Overlay, Scene};
use crate::report::{Report, count, number, rounded};

pub const THICKNESS: &str = "thickness (m)";

#[derive(Args)]
pub struct Flags {
    #[command(flatten)]
    input: ScenarioFlags,
    /// Score the flow against a raster that is above 0 where a real one went
    #[arg(long, value_name = "FOOTPRINT")]
    compare: Option<PathBuf>,
    /// Go on from a folder that -o or --snapshot-every wrote. Times still count from the eruption's start
    #[arg(long, value_name = "DIR")]
    resume: Option<PathBuf>,
    /// Write the rasters thickness, molten, temperature and arrival, the outline, and the state
    #[arg(short, long, value_name = "DIR", help_heading = "Output")]
    output: Option<PathBuf>,
    /// Also write them under DIR/snapshots after every N steps, and DIR/animation.png
    #[arg(long, value_name = "N", requires = "output", value_parser = clap::value_parser!(u32).range(1..), help_heading = "Output")]
    snapshot_every: Option<u32>,
    /// Draw the flow over shaded relief
    #[arg(long, value_name = "FILE.png", help_heading = "Output")]
    plot: Option<PathBuf>,
}

pub fn run(flags: &Flags, open_device: impl OpenDevice) -> Result<Report> {
    let (start, precision) = (Instant::now(), flags.input.precision.into());
    let (scenario, mut simulator) = flags.input.open(open_device)?;
    let state =
        flags.resume.as_ref().map(|it| if it.is_file() { it.clone() } else { it.join(STATE) });
    let snapshot = state.as_ref().map(Snapshot::read).transpose()?;
    let first_step = snapshot.as_ref().map(Snapshot::steps);
    let eruption = &snapshot.into_iter().fold(scenario.eruption().clone(), Eruption::resume);
    let terrain = scenario.terrain();
    let footprint =
        flags.compare.as_ref().map(|path| Footprint::read(path, terrain)).transpose()?;

    let mut files = Files::reading(scenario.files().iter().chain(&flags.compare).chain(&state))?;
    let results =
        flags.output.as_ref().map(|folder| Folder::start(folder, terrain.raster(), &mut files));
    let (results, plot) = (results.transpose()?, files.optional(&flags.plot, &["png"])?);
    let snapshots = flags.output.as_ref().zip(flags.snapshot_every);
    let animation_path = snapshots.map(|(folder, _)| folder.join("animation.png"));
    let (animation, mut film) = (files.optional(&animation_path, &["png"])?, Film::default());

    let flow = match snapshots {
        None => simulator.run(eruption)?,
        Some((folder, every)) => simulator.run_watching(eruption, every, |flow| {
            let folder = folder.join(format!("snapshots/step-{:07}", flow.steps()));
            Folder::start(&folder, terrain.raster(), &mut files)?.write(flow, precision)?;
            film.add(flow, terrain)
        })?,
    };
    let used = simulator.device();
    drop(simulator);

    let mut report = report_on(&scenario);
    if let Some(step) = first_step {
        describe_resumption(&flow, step, &mut report);
    }
    describe(&flow, &mut report);
    note_volume_error(&mut report, eruption.volume_error());
    describe_probes(&flow, &scenario, &mut report);
    let overlap = footprint.as_ref().map(|footprint| flow.overlap(footprint)).transpose()?;
    if let Some(overlap) = overlap {
        describe_overlap(overlap, &mut report);
    }
    if let Some(results) = results {
        report.say_wrote(results.write(&flow, precision)?);
    }
    let scene = || Scene::new(terrain, flow.extent(), eruption.vent_places(), footprint.as_ref());
    if let Some((file, (folder, _))) = animation.zip(snapshots) {
        report.set("snapshots", film.snapshots());
        report.say(format!(
            "Wrote {} in {}",
            count(film.snapshots(), "snapshot"),
            folder.join("snapshots").display()
        ));
        film.save(file, &flags.input.name(), &scene(), (&flow, terrain))?;
    }
    if let Some(file) = plot {
        draw(file, &flags.input.name(), &scene(), &flow, overlap)?;
    }
    report.say_wrote(animation_path.iter().chain(&flags.plot));
    Ok(report.signed(&used, start))
}

pub fn draw(
    file: OutputFile,
    name: &str,
    scene: &Scene,
    flow: &Flow,
    overlap: Option<Overlap>,
) -> Result<()> {
    let fit =
        overlap.map_or(String::new(), |it| format!("; Jaccard index {}", rounded(it.jaccard, 3)));
    let overlay = Overlay {
        caption: "",
        quantity: THICKNESS,
        greatest: flow.totals().max_thickness,
        is_reversed: false,
        value: &|place| flow.cover_at(place),
    };
    scene.save(file, &format!("{name}: lava after {}{fit}", elapsed(flow.time())), &[overlay])
}

fn describe_resumption(flow: &Flow, step: u32, report: &mut Report) {
    report.set("resumed_at_step", step);
    report.say(format!("Resumed at step {step}"));
    let excess = flow.unscheduled();
    if excess.abs() > 1e-9 * flow.totals().emitted {
        report.note(&format!(
            "the snapshot has {} m³ {} than the scenario gives until then; schedules count from the \
             eruption's start, and only their part after the snapshot is used",
            number(excess.abs()),
            if excess > 0.0 { "more" } else { "less" }
        ));
    }
}

fn describe(flow: &Flow, report: &mut Report) {
    let totals = flow.totals();
    if !flow.is_finished() {
        report.set_unsolved(NOT_FINISHED);
    }
    report.set("steps", flow.steps());
    report.set("time_s", flow.time());
    report.set("emitted_m3", totals.emitted);
    report.set("molten_m3", totals.molten);
    report.set("solid_m3", totals.solid);
    report.set("lost_m3", totals.lost);
    report.set("area_m2", totals.area);
    report.set("max_thickness_m", totals.max_thickness);
    report.say(format!(
        "After {} ({}), lava covers {}, up to {} m thick",
        elapsed(flow.time()),
        count(flow.steps(), "step"),
        area(totals.area),
        rounded(totals.max_thickness, 3)
    ));
    let [emitted, molten, solid, lost] =
        [totals.emitted, totals.molten, totals.solid, totals.lost].map(number);
    report.say(format!(
        "Of {emitted} m³, {molten} are molten, {solid} are solid, and {lost} have left the terrain"
    ));
    if totals.emitted == 0.0 && flow.steps() > 0 {
        report.note("no lava was emitted; check the scenario's vents and their schedules");
    }
}

fn describe_probes(flow: &Flow, scenario: &Scenario, report: &mut Report) {
    let header = ["probe", THICKNESS, "molten (m)", "temperature (K)", "arrival"].map(String::from);
    let (mut probes, mut rows) = (Map::new(), Vec::new());
    for (name, spot) in
        scenario.probes().iter().filter_map(|(name, place)| Some((name, flow.at(*place)?)))
    {
        let entry = json!({
            "thickness_m": spot.thickness,
            "molten_m": spot.molten,
            "temperature_k": spot.temperature,
            "arrival_s": spot.arrival,
        });
        probes.insert(name.clone(), entry);
        let values = [Some(spot.thickness), Some(spot.molten), spot.temperature].map(number);
        rows.push([std::slice::from_ref(name), &values[..], &[elapsed(spot.arrival)]].concat());
    }
    report.set("probes", probes);
    if !rows.is_empty() {
        report.say_first_rows(header.into(), rows.into_iter());
    }
}

pub fn overlap_json(overlap: Overlap) -> Value {
    json!({
        "observed_m2": overlap.observed,
        "intersection_m2": overlap.intersection,
        "union_m2": overlap.union,
        "jaccard": overlap.jaccard,
        "fitness": overlap.fitness(),
    })
}

pub fn describe_overlap(overlap: Overlap, report: &mut Report) {
    report.set("overlap", overlap_json(overlap));
    if overlap.observed == 0.0 {
        report.note("the footprint has no cell above 0");
    }
    report.say(format!(
        "It covers {} of the mapped {}: Jaccard index {}, fitness {}",
        area(overlap.intersection),
        area(overlap.observed),
        rounded(overlap.jaccard, 3),
        rounded(overlap.fitness(), 3)
    ));
}
