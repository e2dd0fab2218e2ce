//! A flow with its proof, arc by arc, as a table or as GeoJSON.

use anyhow::Result;
use ferrowarp::networks::{Flow, Network, Role};
use ferrowarp::unstable::Cell;
use serde_json::json;

use super::label;
use super::table_or_map::{TableOrMap, line};

const ENDS: [&str; 2] = ["from", "to"];
const NUMBERS: [&str; 7] =
    ["gain", "capacity", "flow", "arrives", "from_price", "to_price", "worth"];

/// A row for each arc, or a line for each that has flow or limits it.
pub fn write(output: TableOrMap, network: &Network, flow: &Flow) -> Result<()> {
    let ends = |arc: usize| [network.tails()[arc], network.heads()[arc]];
    let worth = |arc: usize| {
        let found = flow.bottlenecks().binary_search_by_key(&(arc as u32), |it| it.arc);
        found.ok().map(|index| flow.bottlenecks()[index].worth)
    };
    let numbers = |arc: usize| -> [f64; NUMBERS.len()] {
        let [gain, capacity] = [Role::Gain, Role::Capacity]
            .map(|role| network.values(role).map_or(1.0, |values| values[arc]));
        let [from_price, to_price] = ends(arc).map(|node| flow.prices()[node as usize]);
        let enters = flow.flows()[arc];
        [gain, capacity, enters, gain * enters, from_price, to_price, worth(arc).unwrap_or(0.0)]
    };

    let arcs = 0..network.arc_count();
    let Some(places) = output.geometry else {
        let row = |arc| {
            let labels = ends(arc).map(|node| Cell::Text(label(network, node)));
            labels.into_iter().chain(numbers(arc).map(Cell::Number)).collect()
        };
        return output.write_rows(&[&ENDS[..], &NUMBERS].concat(), arcs.map(row));
    };
    let feature = |arc| {
        let labels = ENDS.into_iter().zip(ends(arc).map(|node| json!(label(network, node))));
        let properties = labels.chain(NUMBERS.into_iter().zip(numbers(arc).map(|it| json!(it))));
        line(places, &ends(arc), properties.collect())
    };
    let matters = |&arc: &usize| flow.flows()[arc] > 0.0 || worth(arc).is_some();
    output.write_features(arcs.filter(matters).map(feature))
}
