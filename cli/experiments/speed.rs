//! The named workloads of `docs/performance.md`.

use anyhow::Result;
use ferrowarp::unstable::Cell;
use serde_json::{Value, json};

use super::timing::SCALED_NOTE;
use super::{Findings, Settings, maps, networks};
use crate::plots;
use crate::report::{Report, rounded};

pub fn run(settings: &Settings, report: &mut Report) -> Result<Findings> {
    let (device, kind) = (settings.best_device(), if settings.gpu.is_ok() { "gpu" } else { "cpu" });
    if settings.data.is_some() {
        report.say("No workload reads --data: all are generated");
    }
    let mut table = vec![["workload", "time", "runs", "checksum"].map(String::from).to_vec()];
    let mut rows =
        vec![["name", "device", "seconds", "scaled", "checksum"].map(Cell::from).to_vec()];
    let (mut entries, mut bars, mut any_scaled) = (Vec::new(), Vec::new(), false);

    let jobs = maps::workloads().into_iter().chain(networks::workloads()).collect();
    for mut job in settings.select(jobs, |job| &job.name)? {
        let timing = job.time(&device, false, settings.budget)?;
        let (name, checksum) = (job.name, timing.checksum.unwrap_or(f64::NAN));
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
        bars.push((format!("{name}: {}", timing.text()), timing.seconds));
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
