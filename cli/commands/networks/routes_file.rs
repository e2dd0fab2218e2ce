//! Routes, and the loads that they put on the arcs, as a table or as GeoJSON.

use anyhow::Result;
use ferrowarp::networks::Role;
use ferrowarp::unstable::{Cell, CsvWriter, QueryRows};
use serde_json::{Value, json};

use super::route::Answers;
use super::table_or_map::{Map, TableOrMap, line};
use super::{label, places};

const LOADS: [&str; 4] = ["from", "to", "cost", "load"];

/// A row or a line for each query: its own cells, and then its answers.
pub fn write_routes(output: TableOrMap, answers: &Answers, has_paths: bool) -> Result<()> {
    let Answers { network, queries, .. } = answers;
    let snap_keys: Vec<String> =
        answers.snapped_ends().flat_map(|(end, ..)| places::keys(end)).collect();
    let mut added: Vec<&str> = snap_keys.iter().map(String::as_str).collect();
    added.extend(["cost"].into_iter().chain(has_paths.then_some("path")));
    let header = queries.header_with(&added)?;

    let values = |query: usize, cells: Vec<String>| {
        let mut values: Vec<Value> = cells.into_iter().map(Value::from).collect();
        for (.., stops) in answers.snapped_ends() {
            let distance = stops.snap_distances().map(|it| it[query]);
            values.extend([label(network, stops.nodes()[query]).into(), distance.into()]);
        }
        values.push(answers.costs[query].into());
        values.extend(has_paths.then(|| answers.path(query).into()));
        values
    };

    let Some(places) = output.geometry else {
        let mut table = CsvWriter::new(output.file);
        table.row(header.into_iter().map(Cell::Text))?;
        queries.for_each_row(&mut |query, cells| {
            table.row(values(query, cells).into_iter().map(cell))
        })?;
        return Ok(table.finish()?);
    };
    let (mut map, names) = (Map::new(output.file)?, distinct(header));
    queries.for_each_row(&mut |query, cells| {
        let properties = names.iter().cloned().zip(values(query, cells)).collect();
        map.add(&match answers.nodes(query) {
            Some(nodes) => line(places, &nodes, properties),
            None => json!({ "type": "Feature", "geometry": null, "properties": properties }),
        })
    })?;
    Ok(map.finish()?)
}

/// Columns may share a name, or have none. Properties may not.
fn distinct(mut names: Vec<String>) -> Vec<String> {
    for column in 0..names.len() {
        while names[column].is_empty() || names[..column].contains(&names[column]) {
            names[column] += &format!("_{}", column + 1);
        }
    }
    names
}

/// A row for each arc, or a line for each that a route takes.
pub fn write_loads(output: TableOrMap, Answers { network, loads, .. }: &Answers) -> Result<()> {
    let ends = |arc: usize| [network.tails()[arc], network.heads()[arc]];
    let costs = network.values(Role::Cost).unwrap_or_default();
    let values = |arc: usize| {
        let [from, to] = ends(arc).map(|node| label(network, node).into());
        [from, to, costs[arc].into(), Value::from(loads[arc])]
    };
    let arcs = 0..network.arc_count();
    let Some(places) = output.geometry else {
        return output.write_rows(&LOADS, arcs.map(|arc| values(arc).map(cell).into()));
    };
    let feature = |arc| line(places, &ends(arc), LOADS.into_iter().zip(values(arc)).collect());
    output.write_features(arcs.filter(|&arc| loads[arc] > 0).map(feature))
}

/// A path stays a JSON list, since its labels may hold any separator.
fn cell(value: Value) -> Cell {
    match value {
        Value::String(text) => Cell::Text(text),
        Value::Null => Cell::from(""),
        other => Cell::Text(other.to_string()),
    }
}
