//! The lava field's workloads, and the three studies of Filippone and others.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use ferrowarp::Precision;
use ferrowarp::io::TableFormat;
use ferrowarp::lava::{Flow, Scenario, Simulator};
use ferrowarp::unstable::workloads::{self, LAVA_STEPS, LavaModel};
use ferrowarp::unstable::{LavaVariants, PlainLava};

use super::study::{Case, Study};
use super::table::Table;
use super::timing::{Job, Run, Setup, Workload};
use super::{Results, Settings, find};
use crate::plots::{self, Series};
use crate::report::Report;

pub const ETNA: &str = "etna2001.toml";
const QUICK_STEPS: u32 = 200;

/// Builds a model when its job is prepared, since the large ones take a while.
type Model = Arc<dyn Fn() -> ferrowarp::Result<LavaModel> + Send + Sync>;

pub fn workloads(data: Option<&Path>) -> Vec<Workload> {
    let etna = data.and_then(|folder| find(folder, ETNA));
    let known = |name: &str, model, precision, checksum| Job {
        checksum: Some(checksum),
        ..flow_job(name.into(), model, LAVA_STEPS, precision)
    };
    let on_etna = |name: &'static str, job: &dyn Fn(&str, Model) -> Job| match &etna {
        Some(file) => Workload::Ready(job(name, from_file(file))),
        None => Workload::Lacking { name, file: ETNA },
    };
    let (dense, few): (Model, Model) =
        (Arc::new(|| workloads::dense_lava(4096)), Arc::new(|| workloads::few_flows(4096)));
    vec![
        Workload::Ready(known("lava-dense-4096", dense.clone(), Precision::F64, 18_707_804_038.0)),
        Workload::Ready(known("lava-dense-4096-f32", dense, Precision::F32, 18_707_744_409.0)),
        Workload::Ready(known("lava-few-4096", few, Precision::F64, 14_400_000.0)),
        on_etna("lava-etna2001", &|name, model| {
            flow_job(name.into(), model, LAVA_STEPS, Precision::F64)
        }),
        on_etna("lava-etna2001-1024", &|name, model| hazard_job(name.into(), model)),
    ]
}

fn from_file(file: &Path) -> Model {
    let file = file.to_owned();
    Arc::new(move || {
        let scenario = Scenario::read(&file, TableFormat::default())?;
        Ok((scenario.terrain().clone(), scenario.eruption().clone()))
    })
}

/// The real eruption of `--data`, or else a made-up one, and which it is.
fn eruption_of(settings: &Settings) -> Result<(Model, String)> {
    Ok(match settings.data_file(ETNA)? {
        Some(file) => (from_file(&file), file.display().to_string()),
        None => (Arc::new(workloads::flank_eruption), "a made-up volcano, in place of Etna".into()),
    })
}

fn volume(flow: &Flow) -> f64 {
    let totals = flow.totals();
    totals.molten + totals.solid
}

/// The checksum is the molten and solid volume. With transfers, the terrain is laid out and sent each time, and
/// the flow is brought back.
fn flow_job(name: String, model: Model, steps: u32, precision: Precision) -> Job {
    let prepare = move |Setup { device, transfers, listener }: Setup| -> ferrowarp::Result<Run> {
        let ((terrain, eruption), device, listener) =
            (model()?, device.clone(), Arc::new(listener));
        let start = move || {
            let (mut simulator, listener) =
                (Simulator::new(&device, &terrain, precision), listener.clone());
            simulator.on_progress(move |done| listener(done));
            simulator
        };
        let (mut simulator, eruption) = (start(), eruption.steps(steps));
        Ok(Box::new(move || match transfers {
            true => Ok(volume(&start().run(&eruption)?)),
            false => simulator.volume(&eruption),
        }))
    };
    Job { name, checksum: None, prepare: Box::new(prepare) }
}

/// The checksum is the mean area that a run covers.
fn hazard_job(name: String, model: Model) -> Job {
    let prepare = move |Setup { device, listener, .. }: Setup| -> ferrowarp::Result<Run> {
        let (terrain, eruption) = model()?;
        let (hazard, eruption) =
            (workloads::sites_around(&terrain, &eruption)?, eruption.steps(LAVA_STEPS));
        let mut simulator = Simulator::new(device, &terrain, Precision::F64);
        simulator.on_progress(listener);
        Ok(Box::new(move || {
            let chances = simulator.hazard(&eruption, &hazard)?.probability;
            Ok(chances.values().iter().filter(|it| !it.is_nan()).sum::<f64>()
                * terrain.cell_size().powi(2))
        }))
    };
    Job { name, checksum: None, prepare: Box::new(prepare) }
}

fn sides(settings: &Settings) -> &'static [usize] {
    if settings.quick { &[64, 128, 256] } else { &[512, 1024, 2048, 4096] }
}

pub fn scaling(settings: &Settings) -> Result<Study> {
    /// The paper's seconds on its CPU and its Tesla, for Etna and for each of the full sides.
    const ON_ETNA: [f64; 2] = [741.0, 11.8];
    const ON_PLANES: [[f64; 2]; 4] =
        [[677.0, 5.6], [2716.0, 21.4], [11_480.0, 81.1], [47_410.0, 307.0]];
    let steps = if settings.quick { QUICK_STEPS } else { LAVA_STEPS };
    let case = |name: String, method, model: Model, size: f64, paper: Option<[f64; 2]>| {
        Case::new(flow_job(name, model, steps, Precision::F64), method, size)
            .with_paper_seconds(paper.filter(|_| !settings.quick))
    };
    let (real, source) = eruption_of(settings)?;
    let cells = real()?.0.grid().cells() as f64;
    let mut cases = vec![case("volcano".into(), "a real flow", real, cells, Some(ON_ETNA))];
    let planes = || sides(settings).iter().copied().zip(ON_PLANES);
    cases.extend(planes().map(|(side, paper)| {
        let model = Arc::new(move || workloads::dense_lava(side));
        case(format!("dense-{side}"), "all molten", model, (side * side) as f64, Some(paper))
    }));
    cases.extend(planes().map(|(side, _)| {
        let model = Arc::new(move || workloads::few_flows(side));
        case(format!("few-{side}"), "16 flows", model, (side * side) as f64, None)
    }));
    Ok(Study {
        title: "Lava flows: time against the size of the grid",
        input: format!(
            "{steps} steps on {source}, and on square planes that are all molten or have 16 flows"
        ),
        size_unit: "cells",
        measures: &[],
        cases,
    })
}

pub fn memory(settings: &Settings, report: &mut Report) -> Result<Results> {
    let steps = if settings.quick { QUICK_STEPS } else { LAVA_STEPS / 3 };
    let mut table = Table::new(&[
        ("cells", "cells"),
        ("global_seconds", "global memory"),
        ("shared_seconds", "shared memory"),
        ("speedup", "speed-up"),
    ]);
    let named = sides(settings).iter().map(|&side| (format!("dense-{side}"), side));
    for (name, side) in settings.select(named.collect(), |it| &it.0)? {
        let plain = move |Setup { device, .. }: Setup| -> ferrowarp::Result<Run> {
            let (terrain, eruption) = workloads::dense_lava(side)?;
            let mut plain = PlainLava::new(device, &terrain, &eruption.steps(steps))?;
            Ok(Box::new(move || plain.volume()))
        };
        let model = Arc::new(move || workloads::dense_lava(side));
        let mut job = flow_job(name.clone(), model, steps, Precision::F64);
        let shared = settings.seconds(&mut job, false, report)?;
        job.prepare = Box::new(plain);
        let global = settings.seconds(&mut job, false, report)?;
        table.add(name, vec![(side * side) as f64, global, shared, global / shared]);
    }
    let input = format!("{steps} steps on planes that are all molten, so that no tile is skipped");
    let lines = [("global memory", 1), ("shared memory", 2)]
        .map(|(name, y)| Series { name: name.into(), points: table.points(0, y) });
    let title = "Lava flows on a GPU: global against shared memory";
    let draw = move |file| plots::times_against_size(file, title, "cells", lines.into());
    Ok(table.results(title, input, report).with_figure("", draw))
}

pub fn precision(settings: &Settings, report: &mut Report) -> Result<Results> {
    let ((model, source), device) = (eruption_of(settings)?, settings.best_device());
    let (terrain, eruption) = model()?;
    let mut simulators =
        [Precision::F64, Precision::F32].map(|it| Simulator::new(&device, &terrain, it));
    let mut table = Table::new(&[
        ("steps", "steps"),
        ("f64_area_m2", "f64 area (m²)"),
        ("f32_area_m2", "f32 area (m²)"),
        ("volume_change", "change in volume"),
        ("covered_by_one_percent", "% covered by one only"),
        ("over_thousandth_percent", "% off by 0.1%"),
        ("over_centimeter_percent", "% off by 1 cm"),
    ]);
    let counts: &[u32] =
        if settings.quick { &[100, 300, 1000] } else { &[300, 1000, 3000, 7000, LAVA_STEPS] };
    for (name, steps) in
        settings.select(counts.iter().map(|&it| (it.to_string(), it)).collect(), |it| &it.0)?
    {
        let [wide, narrow] = simulators.each_mut().map(|it| it.run(&eruption.clone().steps(steps)));
        let (wide, narrow) = (wide?, narrow?);
        let [first, second] = [&wide, &narrow].map(|flow| flow.layer(|spot| Some(spot.thickness)));
        let covered: Vec<_> =
            first.into_iter().zip(second).filter(|&(a, b)| wide.covers(a.max(b))).collect();
        let percent = |differs: &dyn Fn(f64, f64) -> bool| {
            100.0 * covered.iter().filter(|&&(a, b)| differs(a, b)).count() as f64
                / covered.len() as f64
        };
        table.add(
            name,
            vec![
                steps.into(),
                wide.totals().area,
                narrow.totals().area,
                volume(&narrow) / volume(&wide) - 1.0,
                percent(&|a, b| !wide.covers(a.min(b))),
                percent(&|a, b| (a - b).abs() > 1e-3 * a),
                percent(&|a, b| (a - b).abs() > 0.01),
            ],
        );
    }
    let input = format!(
        "{source}. Shares are of the cells that either run covers, and compare their thickness"
    );
    let lines =
        [("covered by one only", 4), ("thickness off by 0.1%", 5), ("thickness off by 1 cm", 6)]
            .map(|(name, y)| Series { name: name.into(), points: table.points(0, y) });
    let title = "Lava flows: f32 against f64";
    let draw =
        move |file| plots::errors_against_size(file, title, ["steps", "% of cells"], lines.into());
    Ok(table.results(title, input, report).with_figure("", draw))
}
