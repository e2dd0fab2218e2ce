//! `flow`.

use serde_json::{Value, json};

use super::{BINARY, Folder};

/// The last arc holds the flow back. Of the two ways to it, the second loses less. Costs are not read.
const CANALS: &str = "from,to,cost,gain,capacity\ns,=a,x,0.25,\ns,=a,x,0.5,6\n=a,t,x,0.75,4\n";

fn with_canals() -> Folder {
    let folder = Folder::new();
    folder.write("canals.csv", CANALS);
    folder
}

#[test]
fn the_answer_comes_with_its_proof() {
    let folder = with_canals();
    let flow = folder.json("flow canals.csv --from s --to t -o flows.csv");
    assert_eq!((&flow["delivered"], &flow["sent"]), (&json!(3.0), &json!(10.0)));
    assert_eq!(
        flow["bottlenecks"],
        json!([{ "arc": 3, "from": "=a", "to": "t", "capacity": 4.0, "worth": 0.75 }])
    );
    assert_eq!(flow["prices"][2], json!({ "node": "t", "price": 1.0 }));
    assert_eq!(
        folder.read("flows.csv"),
        "from,to,gain,capacity,flow,arrives,from_price,to_price,worth\n\
         s,'=a,0.25,inf,4.0,1.0,0.0,0.0,0.0\n\
         s,'=a,0.5,6.0,6.0,3.0,0.0,0.0,0.0\n\
         '=a,t,0.75,4.0,4.0,3.0,0.0,1.0,0.75\n"
    );
    assert_eq!(folder.json("flow flows.csv --from s --to t")["bottlenecks"], flow["bottlenecks"]);
    let summary = folder.stdout_of(BINARY, "flow canals.csv --from s --to t");
    assert!(
        summary.contains("t gets 3, and s sends 10") && summary.contains("=a -> t"),
        "{summary}"
    );
}

#[test]
fn no_way_to_the_sink_is_an_answer_and_a_twin_has_its_own_capacity() {
    let folder = with_canals();
    let nothing = folder.json("flow canals.csv --from t --to s");
    assert_eq!((&nothing["delivered"], &nothing["sent"]), (&json!(0.0), &json!(0.0)));
    assert!(nothing["notes"][0].as_str().unwrap().contains("no walk leads"));
    assert_eq!(folder.json("flow canals.csv --from t --to s --undirected")["delivered"], 1.5);
}

#[test]
fn what_a_file_implies_is_said() {
    let folder = with_canals();
    let flow = folder.json("flow canals.csv --from s --to t --undirected");
    assert_eq!((&flow["has_gains"], &flow["unlimited_arcs"]), (&json!(true), &json!(2)));
    assert!(flow["notes"].is_null());
    for (rows, flags, words) in [
        ("s,t,1,3\nt,s,1,3\n", "--undirected", "had an opposite already"),
        ("s,t,1.5,3\n", "--undirected", "a cycle that makes flow"),
        ("s,a,1,3\nb,t,1,0\n", "", "no walk leads"),
        ("s,t,1,123456789012\n", "", "t gets 123456789012,"),
    ] {
        folder.write("arcs.csv", format!("from,to,gain,capacity\n{rows}"));
        let summary = folder.stdout_of(BINARY, &format!("flow arcs.csv --from s --to t {flags}"));
        assert!(summary.contains(words), "{summary}");
    }
}

#[test]
fn dimacs_names_the_ends_and_coordinates_give_geojson() {
    let folder = Folder::new();
    folder.write("pipes.max", "p max 3 3\nn 1 s\nn 3 t\na 1 2 7\na 2 3 5000000000\na 3 1 2\n");
    folder.write("pipes.co", "v 1 1000000 0\nv 2 0 2000000\nv 3 0 0\n");
    assert_eq!(folder.json("flow pipes.max --from 2")["delivered"], 5e9);
    assert_eq!(folder.json("flow pipes.max --coordinates pipes.co -o out.geojson")["sent"], 7.0);
    let lines =
        serde_json::from_str::<Value>(&folder.read("out.geojson")).unwrap()["features"].take();
    assert_eq!(lines.as_array().unwrap().len(), 2);
    assert_eq!(lines[0]["geometry"]["coordinates"], json!([[1.0, 0.0], [0.0, 2.0]]));
    let properties = &lines[0]["properties"];
    assert_eq!((&properties["flow"], &properties["worth"]), (&json!(7.0), &json!(1.0)));
}

#[test]
fn an_unbounded_flow_shows_its_walk_and_writes_nothing() {
    let folder = Folder::new();
    folder.write("rates.csv", "from,to,gain,capacity\ns,a,1,1\na,b,2,\nb,a,0.6,inf\na,t,1,\n");
    folder.write("flows.csv", "old");
    let flow = folder.unsolved("flow rates.csv --from s --to t -o flows.csv", "no greatest flow");
    assert_eq!((&flow["status"], &flow["delivered"]), (&json!("unbounded"), &Value::Null));
    assert_eq!(flow["walk"], json!(["a", "b", "a", "t"]));
    assert_eq!(folder.read("flows.csv"), "old");
}

#[test]
fn a_flow_too_large_for_its_numbers_is_an_error() {
    let folder = Folder::new();
    folder.write("huge.csv", "from,to,gain,capacity\ns,t,1e300,1e300\n");
    folder.fails("flow huge.csv --from s --to t", 1, "beyond 1e308");
}

#[test]
fn faults_are_named() {
    let folder = with_canals();
    folder.write("roads.gr", "p sp 2 1\na 1 2 7\n");
    for (name, text, words) in [
        ("none.csv", "from,to,gain\ns,t,1\n", "no column is called \"capacity\""),
        ("two.max", "p max 3 0\nn 1 s\nn 2 s\n", "line 3"),
        ("below.csv", "from,to,capacity\ns,t,1\ns,t,-1\n", "line 3"),
        ("blank.csv", "from,to,gain,capacity\ns,t,,1\n", "line 2"),
        ("tiny.csv", "from,to,gain,capacity\ns,t,1e-310,1\n", "line 2"),
    ] {
        folder.write(name, text);
        folder.refuses(&format!("flow {name} --from s --to t -o flows.csv"), words);
    }
    for (arguments, words) in [
        ("canals.csv --from s", "give --to"),
        ("canals.csv --from s --to s", "both the source and the sink"),
        ("canals.csv --from s --to nowhere", "nowhere"),
        ("canals.csv --from s --to t --columns gain=yield", "\"yield\""),
        ("canals.csv --from s --to t -o out.geojson", "no coordinates"),
        ("roads.gr --from 1 --to 2", "but no capacity"),
    ] {
        folder.refuses(&format!("flow {arguments}"), words);
    }
}
