//! The CSV tables of a solved case, and the heads of tables in a summary.

use std::path::Path;

use anyhow::Result;
use ferrowarp::io::OutputFile;
use ferrowarp::power::{BusKind, Case, Solution};
use ferrowarp::unstable::Cell;
use serde_json::Value;

use super::solution::{generation, reactive_violations};
use crate::outputs::{self, Files};
use crate::report::Report;

pub type Rows = Vec<Vec<Cell>>;

/// Starts a table of each name in a folder.
pub fn start(folder: &Path, names: &[&str], files: &mut Files) -> Result<Vec<OutputFile>> {
    outputs::make_folder(folder)?;
    names
        .iter()
        .map(|name| Ok(files.output(&folder.join(format!("{name}.csv")), &["csv"])?))
        .collect()
}

pub fn write(
    file: OutputFile,
    rows: impl IntoIterator<Item = Vec<Cell>>,
    report: &mut Report,
) -> Result<()> {
    report.say_wrote([file.path()]);
    Ok(outputs::write_csv(file, rows)?)
}

/// A row that starts with some labels, such as a bus's number, and goes on with figures.
pub fn row<const N: usize>(labels: [&dyn ToString; N], figures: &[f64]) -> Vec<Cell> {
    let labels = labels.into_iter().map(|label| Cell::Text(label.to_string()));
    labels.chain(figures.iter().copied().map(Cell::Number)).collect()
}

pub fn cell(value: Value) -> Cell {
    match value {
        Value::String(text) => Cell::Text(text),
        Value::Null => Cell::Number(f64::NAN),
        other => Cell::Text(other.to_string()),
    }
}

pub fn with_header(header: &str, rows: impl Iterator<Item = Vec<Cell>>) -> Rows {
    [header.split(',').map(Cell::from).collect()].into_iter().chain(rows).collect()
}

pub fn buses(case: &Case, solution: &Solution) -> Rows {
    let all = case.buses().iter().zip(&solution.buses).zip(generation(case, solution));
    let rows = all.map(|((bus, state), made)| {
        let kind = match state.map(|it| it.kind) {
            Some(BusKind::Slack) => "slack",
            Some(BusKind::Pv) => "PV",
            Some(_) => "PQ",
            None => "isolated",
        };
        let [vm, va] = state.map_or([f64::NAN; 2], |it| [it.voltage.vm, it.voltage.va]);
        let breaks_limit = state.is_some_and(|it| it.breaks_limit);
        row(
            [&bus.number, &kind, &breaks_limit],
            &[vm, va, bus.vmin, bus.vmax, bus.pd, bus.qd, made.p, made.q],
        )
    });
    with_header(
        "bus,type,breaks_limit,vm_pu,va_deg,vmin_pu,vmax_pu,pd_mw,qd_mvar,gen_p_mw,gen_q_mvar",
        rows,
    )
}

pub fn generators(case: &Case, solution: &Solution) -> Rows {
    let outside = reactive_violations(case, solution);
    let all = (1..).zip(case.generators().iter().zip(&solution.generators));
    let rows = all.map(|(number, (unit, made)): (usize, _)| {
        let limits = [unit.qmin, unit.qmax].map(|it| if it.is_finite() { it } else { f64::NAN });
        let breaks_limit = outside.binary_search(&number).is_ok();
        row([&number, &unit.bus, &breaks_limit], &[made.p, made.q, limits[0], limits[1]])
    });
    with_header("generator,bus,breaks_limit,gen_p_mw,gen_q_mvar,qmin_mvar,qmax_mvar", rows)
}

pub fn branches(case: &Case, solution: &Solution) -> Rows {
    let all = (1..).zip(case.branches().iter().zip(&solution.branches));
    let rows = all.map(|(number, (branch, flow)): (usize, _)| {
        let (from, to, loading) = (flow.from, flow.to, flow.loading.unwrap_or(f64::NAN));
        row(
            [&number, &branch.from, &branch.to],
            &[from.p, from.q, to.p, to.q, from.p + to.p, loading],
        )
    });
    with_header(
        "branch,from_bus,to_bus,p_from_mw,q_from_mvar,p_to_mw,q_to_mvar,loss_mw,loading_pct",
        rows,
    )
}

/// The rows of each table that a summary shows.
pub const SHOWN: usize = 5;

/// The first rows of a table under a title, unless it has none.
pub fn say_top<const N: usize>(
    report: &mut Report,
    title: &str,
    header: [&str; N],
    rows: impl Iterator<Item = Vec<String>>,
) {
    let table: Vec<_> =
        [header.map(String::from).into()].into_iter().chain(rows.take(SHOWN)).collect();
    if table.len() > 1 {
        report.say(format!("\n{title}:"));
        report.say_table(&table);
    }
}
