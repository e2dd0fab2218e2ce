//! Routes, and the loads that they put on the arcs, as a table or as GeoJSON.

use anyhow::Result;
use ferrowarp::networks::{Network, Role};
use ferrowarp::unstable::{Cell, CsvWriter, Queries};
use serde_json::{Value, json};

use super::answers::Answers;
use super::loads::Loads;
use super::table_or_map::{Map, TableOrMap, line};
use super::{label, places};

const LOADS: [&str; 4] = ["from", "to", "cost", "load"];

/// What follows a query's own columns.
pub fn added_columns(queries: &Queries, has_paths: bool) -> Vec<String> {
    let snaps = places::snapped_ends(queries).flat_map(|(end, ..)| places::keys(end));
    snaps.chain(["cost".into()]).chain(has_paths.then(|| "path".into())).collect()
}

/// A row or a line for each query: its own cells, and then its answers.
pub fn write_routes(output: TableOrMap, answers: &Answers, has_paths: bool) -> Result<()> {
    let (queries, added) = (&answers.queries, added_columns(&answers.queries, has_paths));
    let header = queries.header_with(&Vec::from_iter(added.iter().map(String::as_str)))?;
    let values = |query: usize, cells: Vec<String>| {
        cells.into_iter().map(Value::from).chain(answers.added_values(query, has_paths))
    };

    let Some(places) = output.geometry else {
        let mut table = CsvWriter::new(output.file);
        table.row(header.into_iter().map(Cell::Text))?;
        queries.for_each_row(&mut |query, cells| table.row(values(query, cells).map(cell)))?;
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

/// Columns may share a name, or have none. Properties may not, and nor may a database's, in any letter case.
pub fn distinct(mut names: Vec<String>) -> Vec<String> {
    for column in 0..names.len() {
        while names[column].is_empty()
            || names[..column].iter().any(|it| it.to_lowercase() == names[column].to_lowercase())
        {
            names[column] += &format!("_{}", column + 1);
        }
    }
    names
}

/// A row for each arc, or a line for each that a route takes.
pub fn write_loads(output: TableOrMap, network: &Network, loads: &Loads) -> Result<()> {
    let ends = |arc: usize| [network.tails()[arc], network.heads()[arc]];
    let costs = network.values(Role::Cost).unwrap_or_default();
    let values = |arc: usize| {
        let [from, to] = ends(arc).map(|node| label(network, node).into());
        [from, to, costs[arc].into(), loads.value(arc)]
    };
    let arcs = 0..network.arc_count();
    let Some(places) = output.geometry else {
        return output.write_rows(&LOADS, arcs.map(|arc| values(arc).map(cell).into()));
    };
    let feature = |arc| line(places, &ends(arc), LOADS.into_iter().zip(values(arc)).collect());
    output.write_features(arcs.filter(|&arc| loads.on(arc) > 0.0).map(feature))
}

/// A path stays a JSON list, since its labels may hold any separator.
fn cell(value: Value) -> Cell {
    match value {
        Value::String(text) => Cell::Text(text),
        Value::Null => Cell::from(""),
        other => Cell::Text(other.to_string()),
    }
}
