//! Each limit that each member of a batch breaks.

use std::collections::BTreeMap;

use ferrowarp::power::{Batch, Case, Limit, Violation};
use ferrowarp::unstable::Cell;
use serde_json::json;

use super::branch_name;
use super::tables::{cell, say_top};
use crate::report::{Report, count, rounded};

const HEADER: &str = "name,type,bus,branch,from_bus,to_bus,value,limit,base_value,new";

pub fn rows(
    case: &Case,
    batch: &Batch,
    violations: &[Violation],
) -> impl Iterator<Item = Vec<Cell>> {
    let row = |it: &Violation| {
        let (kind, bus, branch, limit) = match it.limit {
            Limit::LowVoltage(bus) => ("low_voltage", Some(bus), None, case.buses()[bus].vmin),
            Limit::HighVoltage(bus) => ("high_voltage", Some(bus), None, case.buses()[bus].vmax),
            Limit::Overload(branch) => ("overload", None, Some(branch), 100.0),
            _ => ("other", None, None, f64::NAN),
        };
        let ends = branch.map(|it| case.branches()[it]);
        let cells = [
            json!(batch.name(it.member)),
            json!(kind),
            json!(bus.map(|it| case.buses()[it].number)),
            json!(branch.map(|it| it + 1)),
            json!(ends.map(|it| it.from)),
            json!(ends.map(|it| it.to)),
            json!(it.value),
            json!(limit),
            json!(it.base_value),
            json!(it.is_new),
        ];
        cells.map(cell).into()
    };
    [HEADER.split(',').map(Cell::from).collect()].into_iter().chain(violations.iter().map(row))
}

/// Counts them, and shows the limits that most members newly break.
pub fn describe(case: &Case, batch: &Batch, violations: &[Violation], report: &mut Report) {
    let mut by_limit = BTreeMap::<Limit, (usize, &Violation)>::new();
    for it in violations.iter().filter(|it| it.is_new) {
        let (members, worst) = by_limit.entry(it.limit).or_insert((0, it));
        let change = |it: &Violation| (it.value - it.base_value).abs();
        (*members, *worst) = (*members + 1, if change(it) > change(worst) { it } else { *worst });
    }
    let mut limits: Vec<_> = by_limit.into_values().collect();
    let new: usize = limits.iter().map(|it| it.0).sum();
    report.set("violations", json!({ "new": new, "in_base": violations.len() - new }));
    report.say(format!(
        "\n{}: {new} new, and {} that the case itself has too",
        count(violations.len(), "violation"),
        violations.len() - new
    ));
    limits.sort_by_key(|it| std::cmp::Reverse(it.0));
    let row = |(members, worst): (usize, &Violation)| {
        let (name, unit) = match worst.limit {
            Limit::Overload(branch) => (format!("branch {}", branch_name(case, branch)), "%"),
            Limit::LowVoltage(bus) | Limit::HighVoltage(bus) => {
                (format!("bus {}", case.buses()[bus].number), " p.u.")
            }
            _ => ("another limit".into(), ""),
        };
        let [before, after] = [worst.base_value, worst.value].map(|it| rounded(it, 4) + unit);
        vec![name, members.to_string(), before, after, batch.name(worst.member)]
    };
    let header = ["limit", "times", "in the case", "at worst", "by"];
    say_top(report, "The most often newly broken", header, limits.into_iter().map(row));
}
