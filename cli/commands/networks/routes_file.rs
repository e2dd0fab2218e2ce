//! Routes, and the loads that they put on the arcs, as a table or as GeoJSON.

use anyhow::Result;
use ferrowarp::networks::Role;
use ferrowarp::unstable::{Cell, CsvWriter, QueryRows};
use serde_json::{Value, json};

use super::label;
use super::route::Answers;
use super::table_or_map::{Map, TableOrMap, line};

const SNAPS: [[&str; 2]; 2] =
    [["from_node", "from_snap_distance"], ["to_node", "to_snap_distance"]];
const LOADS: [&str; 4] = ["from", "to", "cost", "load"];

/// A row or a line for each query: its own cells, and then its answers.
pub fn write_routes(output: TableOrMap, answers: &Answers, has_paths: bool) -> Result<()> {
    let Answers { network, queries, .. } = answers;
    let ends = [queries.sources(), queries.targets()].into_iter().zip(SNAPS);
    let snapped: Vec<_> =
        ends.filter_map(|(it, names)| Some((names, it.nodes(), it.snap_distances()?))).collect();
    let mut added: Vec<&str> = snapped.iter().flat_map(|it| it.0).collect();
    added.extend(["cost"].into_iter().chain(has_paths.then_some("path")));
    let header = queries.header_with(&added)?;

    let values = |query: usize, cells: Vec<String>| {
        let mut values: Vec<Value> = cells.into_iter().map(Value::from).collect();
        for (_, nodes, distances) in &snapped {
            values.extend([label(network, nodes[query]).into(), distances[query].into()]);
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
    let mut map = Map::new(output.file)?;
    queries.for_each_row(&mut |query, cells| {
        let named = header.iter().cloned().zip(values(query, cells));
        let properties = named.filter(|(name, _)| !name.is_empty()).collect();
        map.add(&match answers.nodes(query) {
            Some(nodes) => line(places, &nodes, properties),
            None => json!({ "type": "Feature", "geometry": null, "properties": properties }),
        })
    })?;
    Ok(map.finish()?)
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
