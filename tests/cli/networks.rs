//! `path` and `generate`.

use serde_json::{Value, json};

use super::{BINARY, Folder, assert_close, numbers};

/// The cheapest way is through b, and the one that loses least is direct. Nothing leads to z.
const CANALS: &str = "from,to,cost,gain\na,=b,1,0.5\n=b,c,2,0.5\na,c,4,0.75\nz,a,1,1\n";

fn with_canals() -> Folder {
    let folder = Folder::new();
    folder.write("canals.csv", CANALS);
    folder
}

#[test]
fn every_algorithm_finds_the_best_path_by_cost_and_by_loss() {
    let folder = with_canals();
    for algorithm in ["auto", "dijkstra", "bellman-ford", "astar"] {
        let path =
            |flags: &str| folder.json(&format!("path canals.csv --algorithm {algorithm} {flags}"));
        let cheapest = path("--from a --to c");
        assert_eq!((&cheapest["path"], &cheapest["cost"]), (&json!(["a", "=b", "c"]), &json!(3.0)));
        let surest = path("--from a --to c --objective loss");
        assert_eq!(surest["path"], json!(["a", "c"]));
        assert_close(
            &numbers(&json!([surest["cost"], surest["delivery_rate"]])),
            &[-0.75_f64.ln(), 0.75],
            1e-15,
        );
        assert_eq!(path("--from c --to c")["path"], json!(["c"]));
        assert_eq!(path("--from c --to z --undirected")["cost"], 4.0);
        assert_eq!(path("--from a --to c --columns cost=GAIN")["cost"], 0.75);
    }
    let summary = folder.stdout_of(BINARY, "path canals.csv --from a --to c");
    assert!(summary.contains("a cost of 3:\na -> =b -> c\n"), "{summary}");
}

#[test]
fn a_path_and_a_tree_are_written_as_tables() {
    let folder = with_canals();
    folder.json("path canals.csv --from a --to c -o path.csv");
    assert_eq!(folder.read("path.csv"), "node,cost\na,0.0\n'=b,1.0\nc,3.0\n");
    let tree = folder.json("path canals.csv --from a -o tree.csv");
    assert_eq!(
        folder.read("tree.csv"),
        "node,cost,predecessor\na,0.0,\n'=b,1.0,a\nc,3.0,'=b\nz,,\n"
    );
    assert_eq!((&tree["reached"], &tree["farthest"]), (&json!(3), &json!("c")));
}

#[test]
fn coordinates_give_geojson() {
    let folder = Folder::new();
    folder.write("roads.gr", "p sp 3 1\na 2 1 7\n");
    folder.write("roads.co", "v 1 24500000 60250000\nv 2 -1000000 0\nv 3 0 0\n");
    let features = |flags: &str| {
        folder
            .json(&format!("path roads.gr --coordinates roads.co --from 2 {flags} -o out.geojson"));
        serde_json::from_str::<Value>(&folder.read("out.geojson")).unwrap()["features"].take()
    };
    let line = &features("--to 1")[0];
    assert_eq!(
        line["geometry"],
        json!({ "type": "LineString", "coordinates": [[-1.0, 0.0], [24.5, 60.25]] })
    );
    assert_eq!(
        line["properties"],
        json!({ "from": "2", "to": "1", "cost": 7.0, "path": ["2", "1"] })
    );
    let points = features("");
    assert_eq!(points.as_array().unwrap().len(), 2);
    assert_eq!(points[0]["properties"], json!({ "node": "1", "cost": 7.0, "predecessor": "2" }));
    folder.refuses("path roads.gr --from 2 -o bare.geojson", "no coordinates");
}

#[test]
fn no_solution_is_exit_3_and_a_cycle_is_shown() {
    let folder = with_canals();
    let answer = folder.unsolved("path canals.csv --from a --to z -o none.csv", "no walk leads");
    assert_eq!((&answer["status"], &answer["cost"]), (&json!("unreachable"), &Value::Null));
    assert!(!folder.path("none.csv").exists());
    assert_eq!(answer["notes"], json!(["none.csv is not written"]));

    folder.write("rates.csv", "from,to,gain\nEUR,USD,1.25\nUSD,GBP,0.5\nGBP,EUR,2\n");
    for flags in ["--to GBP", "--to USD", ""] {
        let answer = folder.unsolved(
            &format!("path rates.csv --objective loss --from USD {flags} -o cycle.csv"),
            "no best path",
        );
        assert_eq!(
            (&answer["status"], &answer["cycle"]),
            (&json!("negative_cycle"), &json!(["USD", "GBP", "EUR", "USD"]))
        );
        assert_close(&numbers(&answer["cycle_gain"]), &[1.25], 1e-15);
        assert_eq!(folder.read("cycle.csv").lines().count(), 5);
    }
    folder.refuses(
        "path rates.csv --objective loss --from USD --algorithm astar",
        "rates.csv, line 2",
    );
}

#[test]
fn a_generated_network_is_the_same_on_any_threads_and_in_any_format() {
    let folder = Folder::new();
    let generate = |flags: &str| {
        folder.json(&format!(
            "generate --nodes 400 --paths 3 --cycles 2 --probability 0.5 --costs 5,90 {flags}"
        ))
    };
    let arcs = generate("--seed 1 -o one.csv --threads 1")["arcs"].as_u64().unwrap();
    generate("--seed 1 -o many.csv --threads 5");
    generate("--seed 2 -o other.csv");
    generate("--seed 1 -o one.gr.gz");
    let table = folder.read("one.csv");
    assert!(table == folder.read("many.csv") && table != folder.read("other.csv"));
    assert!(
        table.starts_with("from,to,cost,capacity\n0,") && table.lines().count() as u64 == arcs + 1
    );
    assert_eq!(
        folder.json("path one.csv --from 0 --to 399")["cost"],
        folder.json("path one.gr.gz --from 1 --to 400")["cost"]
    );

    folder.json("generate --nodes 2 --costs -3,-3 --capacities 0,0 --gains 0.5,0.5 -o two.tsv --plot two.png");
    assert_eq!(folder.read("two.tsv"), "from\tto\tcost\tcapacity\tgain\n0\t1\t-3\t0\t0.5\n");
    folder.assert_drawn_in_color("two.png");
    assert_eq!(
        folder.json("generate --nodes 9 --paths 0 -o none.csv")["notes"][0],
        "the table leaves out 9 nodes with no arc"
    );
}

#[test]
fn bad_requests_are_refused_and_leave_no_file() {
    let folder = with_canals();
    for (arguments, words) in [
        (
            "path canals.csv --from a --to Q -o out.csv",
            "--to: in canals.csv, no node is called \"Q\"",
        ),
        ("path canals.csv --from a -o canals.csv", "also an input"),
        ("path canals.csv --from a --columns speed=x", "no role"),
        ("path square.csv --from a", "--columns from=NAME"),
        ("path none.gr --from 1", "none.gr"),
        ("generate --nodes 1 -o out.csv", "2 nodes or more"),
        ("generate --nodes 5 --probability 2", "from 0 to 1"),
        ("generate --nodes 5 --costs 1.5,2", "whole numbers"),
        ("generate --nodes 5 -o out.gz", "must end in"),
        ("generate --nodes 5 --gains 0.5,1 -o out.gr", "no room for --gains"),
        ("generate --nodes 151 --plot out.png", "up to 150 nodes"),
        ("experiment route-lattice --data canals.csv", "takes no --data"),
    ] {
        folder.refuses(arguments, words);
    }
}

#[test]
fn a_near_miss_leads_on_and_roads_have_a_unit() {
    let folder = Folder::new().with_data(&["canals.csv", "town.osm.pbf"]);
    folder.fails("flow canals.csv --from reservoir --to Orchard", 2, "but one is \"Reservoir\"");
    folder.fails("path town.osm.pbf --from 26.11,45.305", 2, "give --from-point");
    for (flag, unit) in [("", "in metres"), ("--cost time", "in seconds")] {
        let summary = folder.stdout_of(BINARY, &format!("path town.osm.pbf --from 247 {flag}"));
        assert!(summary.contains(unit), "{summary}");
    }
}
