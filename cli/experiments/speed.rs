//! The named workloads of `docs/performance.md`.

use anyhow::Result;
use ferrowarp::unstable::Cell;
use serde_json::{Value, json};

use super::timing::{SCALED_NOTE, Timing, Workload};
use super::{Findings, Settings, gmdh, lava, maps, networks, power, routes};
use crate::plots;
use crate::report::{Report, rounded};

pub fn run(settings: &Settings, report: &mut Report) -> Result<Findings> {
    let (device, kind) = (settings.best_device(), if settings.gpu.is_ok() { "gpu" } else { "cpu" });
    let mut table = vec![["workload", "time", "runs", "checksum"].map(String::from).to_vec()];
    let mut rows =
        vec![["name", "device", "seconds", "scaled", "checksum"].map(Cell::from).to_vec()];
    let (mut entries, mut bars, mut any_scaled) = (Vec::new(), Vec::new(), false);

    let jobs = maps::workloads().into_iter().chain(networks::workloads());
    let jobs = jobs.chain(routes::workloads()).map(Workload::Ready);
    let jobs = jobs.chain(lava::workloads(settings.data)).chain(power::workloads(settings.data));
    let jobs = jobs.chain(gmdh::workloads().into_iter().map(Workload::Ready));
    for workload in settings.select(jobs.collect(), Workload::name)? {
        let name = workload.name().to_owned();
        let timing = match workload {
            Workload::Ready(mut job) => job.time(&device, false, settings.budget)?,
            Workload::Lacking { file, .. } => {
                report.note(&format!("{name} needs --data with a folder that has {file}"));
                Timing::NOT_RUN
            }
        };
        let checksum = timing.checksum.unwrap_or(f64::NAN);
        table.push(vec![
            name.clone(),
            timing.text(),
            timing.runs.to_string(),
            rounded(checksum, 12),
        ]);
        rows.push(vec![
            Cell::from(&*name),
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
        }));
        if !timing.seconds.is_nan() {
            bars.push((format!("{name}: {}", timing.text()), timing.seconds));
        }
        any_scaled |= timing.is_scaled();
    }

    report.say("");
    report.say_table(&table);
    if any_scaled {
        report.say(SCALED_NOTE);
    }
    report.set("workloads", Value::from(entries));
    let title = format!("The named workloads, on the {}", kind.to_uppercase());
    let draw = Box::new(move |file| plots::time_bars(file, &title, &bars));
    Ok(Findings { rows, draw, extras: Vec::new() })
}
