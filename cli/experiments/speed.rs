//! The named workloads of `docs/performance.md`.

use anyhow::Result;
use ferrowarp::unstable::Cell;
use serde_json::{Value, json};

use super::record::Shown;
use super::timing::{Timing, Workload, caption};
use super::{Results, Settings, gmdh, lava, maps, networks, power, routes};
use crate::plots;
use crate::report::{Report, listed, rounded};

/// Those of `--quick`, which two cores end within its budget.
const QUICK: [&str; 8] = [
    "idw-city4",
    "idw-geo1300",
    "krige-geo1300",
    "sssp-lattice1000",
    "flow-2000",
    "power-2383-one",
    "gmdh-m24",
    "gmdh-m36-bic",
];

fn workloads(settings: &Settings) -> Result<Vec<Workload>> {
    let jobs = maps::workloads().into_iter().chain(networks::workloads());
    let jobs = jobs.chain(routes::workloads()).map(Workload::Ready);
    let jobs = jobs.chain(lava::workloads(settings.data)).chain(power::workloads(settings.data));
    let jobs = jobs.chain(gmdh::workloads().into_iter().map(Workload::Ready));
    let takes_all = !settings.quick || !settings.only.is_empty();
    settings
        .select(jobs.filter(|it| takes_all || QUICK.contains(&it.name())).collect(), Workload::name)
}

pub fn run(settings: &Settings, report: &mut Report) -> Result<Results> {
    let (device, kind) =
        (settings.best_device(), if settings.gpu.is_some() { "gpu" } else { "cpu" });
    let (mut timed, mut lacking) = (Vec::new(), Vec::new());
    for workload in workloads(settings)? {
        let name = workload.name().to_owned();
        let timing = match workload {
            Workload::Ready(mut job) => settings.time(&mut job, &device, false)?,
            Workload::Lacking { file, .. } => {
                lacking.push(file.to_owned());
                Timing::NOT_RUN
            }
        };
        timed.push((name, timing));
    }
    lacking.sort();
    lacking.dedup();
    if !lacking.is_empty() {
        report.note(&format!("some workloads need --data, a folder with {}", listed(&lacking)));
    }

    let mut table = vec![["workload", "time", "runs", "checksum"].map(String::from).to_vec()];
    let mut csv =
        vec![["name", "device", "seconds", "scaled", "checksum"].map(Cell::from).to_vec()];
    let (mut entries, mut bars) = (Vec::new(), Vec::new());
    for (name, timing) in &timed {
        let checksum = timing.checksum.unwrap_or(f64::NAN);
        table.push(vec![
            name.clone(),
            timing.text(),
            timing.runs.to_string(),
            rounded(checksum, 12),
        ]);
        csv.push(vec![
            Cell::from(&**name),
            Cell::from(kind),
            Cell::Number(timing.seconds),
            Cell::Text(timing.is_scaled().to_string()),
            Cell::Number(checksum),
        ]);
        entries.push(json!({
            "name": name,
            "device": kind,
            "seconds": timing.seconds,
            "checksum": timing.checksum,
            "runs": timing.runs,
            "scaled": timing.is_scaled(),
            "too_large": timing.is_too_large,
        }));
        if !timing.seconds.is_nan() {
            bars.push((format!("{name}: {}", timing.text()), timing.seconds));
        }
    }
    report.set("workloads", Value::from(entries));

    let title = format!("The named workloads, on the {}", kind.to_uppercase());
    let table = Shown::new(caption(&title, timed.iter().map(|it| &it.1)), table);
    let results = Results::new("the workloads that docs/performance.md defines", table, csv);
    Ok(results.with_figure("", move |file| plots::time_bars(file, &title, &bars)))
}
