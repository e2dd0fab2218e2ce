//! Users' text stays text in what we write, and reads back as it was.

use serde_json::json;

use super::*;

const LABELS: [&str; 9] =
    ["=1+1", "<b>", "a\"b", "../x", "'; --", "@A1", "-x,\ny", "\u{1b}[2J", "'=1"];

fn quoted(text: &str) -> String {
    // A file that means an apostrophe before a formula doubles it, as ours do.
    format!("\"{}\"", text.replace('"', "\"\"").replace("'=", "''="))
}

/// Checks that no cell is a formula, and that each label is in the table.
#[track_caller]
fn assert_inert(table: &str) {
    let mut reader = csv::ReaderBuilder::new().has_headers(false).from_reader(table.as_bytes());
    let cells = Vec::from_iter(
        reader.records().flat_map(|it| Vec::from_iter(it.unwrap().iter().map(String::from))),
    );
    let is_formula =
        |it: &&String| it.starts_with(['=', '+', '-', '@']) && it.parse::<f64>().is_err();
    assert_eq!(cells.iter().find(is_formula), None);
    for label in LABELS {
        assert!(
            cells.iter().any(|it| it.strip_prefix('\'').unwrap_or(it) == label),
            "{label:?} is not in {table}"
        );
    }
}

/// A table with a row for each label.
fn rows(header: &str, row: impl Fn(usize, String) -> String) -> String {
    let rows = LABELS.iter().enumerate().map(|(index, label)| row(index, quoted(label)) + "\n");
    format!("{header}\n{}", String::from_iter(rows))
}

#[test]
fn labels_are_inert_in_every_table_and_summary() {
    let folder = Folder::new().with_data(&["valley.m"]);
    folder.write(
        "arcs.csv",
        rows("from,to,cost,capacity", |_, it| format!("s,{it},1,1\n{it},t,1,1")),
    );
    folder.write("pairs.csv", rows("from,to", |_, it| format!("s,{it}")));
    folder.write("named.csv", rows("name,load_scale", |_, it| format!("{it},1.5")));
    folder.write(
        "air.csv",
        rows("station,x,y,t,v", |x, it| format!("{it},{x},{},2020-01-01,{x}", x * x)),
    );
    folder.write("m.json", r#"{"target": "=y", "intercept": 1, "terms": []}"#);
    for job in [
        "path arcs.csv --from s -o out.csv",
        "route arcs.csv --queries pairs.csv --print-paths -o out.csv",
        "route arcs.csv --queries pairs.csv --loads out.csv",
        "matrix arcs.csv -o out.csv --plot out.png",
        "flow arcs.csv --from s --to t -o out.csv",
        "powerflow valley.m --scenarios named.csv -o out.csv",
        "powerflow valley.m --scenarios named.csv --violations out.csv",
        "powerflow valley.m --scenarios named.csv --voltages out.csv",
        "idw square.csv --at air.csv -o out.csv",
        "idw air.csv --size 2x2 --time t --aggregate day --station-means out.csv --station-plot out.png",
        "predict m.json air.csv -o out.csv",
    ] {
        assert!(!folder.stdout_of(BINARY, job).contains('\u{1b}'), "{job}");
        assert_inert(&folder.read("out.csv"));
    }
    let inputs = ["air.csv", "arcs.csv", "m.json", "named.csv", "out.csv", "out.png", "pairs.csv"];
    assert_eq!(folder.names(), [&inputs[..], &["square.csv", "valley.m"]].concat());
}

#[test]
fn labels_come_back_from_our_tables_and_reach_geojson_unchanged() {
    let folder = Folder::new();
    folder.write("arcs.csv", rows("from,to,capacity", |_, it| format!("s,{it},1")));
    folder.json("flow arcs.csv --from s --to <b> -o again.csv");
    let json = folder.json("matrix again.csv --columns cost=capacity");
    assert_eq!(json["sources"].as_array().unwrap()[1..], LABELS);

    let folder = folder.with_data(&["town.graphml.gz"]);
    folder.write("trips.csv", rows("from,to,=note", |_, it| format!("247,277,{it}")));
    folder.json("route town.graphml.gz --queries trips.csv -o map.geojson");
    let map: Value = serde_json::from_str(&folder.read("map.geojson")).unwrap();
    let notes =
        map["features"].as_array().unwrap().iter().map(|it| it["properties"]["=note"].clone());
    assert_eq!(Value::from_iter(notes), json!(LABELS));
}
