//! `route` and `matrix`, and places for `path`.

use serde_json::{Value, json};

use super::{BINARY, Folder, assert_close, numbers};

/// The cheapest way from a to "c, d" is through =b. Nothing leads to z.
const ROADS: &str = "from,to,cost\na,=b,1\n=b,\"c, d\",2\na,\"c, d\",4\nz,a,0.5\n";

/// A one-way ring of 1, 2 and 3 along the equator, 0.001° apart, with a dead end to 4.
const RING: &str = "p sp 4 4\na 1 2 10\na 2 3 20\na 3 1 40\na 3 4 5\n";
const RING_PLACES: &str = "v 1 -1000 0\nv 2 0 0\nv 3 1000 0\nv 4 2000 0\n";
const METERS_PER_STEP: f64 = 111.195_083_7;

fn with_roads() -> Folder {
    let folder = Folder::new();
    folder.write("roads.csv", ROADS);
    folder.write("ring.gr", RING);
    folder.write("ring.co", RING_PLACES);
    folder
}

#[test]
fn queries_keep_their_order_and_their_own_columns() {
    let folder = with_roads();
    folder.write("q.csv", "Trips\nTarget;Source;cost\nc, d;z;1,5\nz;a;\n\n=b;=b;=1\nc, d;a;x\n");
    let got =
        folder.json("route roads.csv --queries q.csv --print-paths -o out.csv --loads loads.csv");
    assert_eq!((&got["costs"], &got["unreachable"]), (&json!([3.5, null, 0.0, 3.0]), &json!(1)));
    assert_eq!(got["paths"], json!([["z", "a", "=b", "c, d"], null, ["=b"], ["a", "=b", "c, d"]]));
    let written = folder.read("out.csv");
    assert_eq!(
        written.lines().take(4).collect::<Vec<_>>(),
        [
            "Target,Source,cost,cost_2,path",
            r#""c, d",z,1.5,3.5,"[""z"",""a"",""=b"",""c, d""]""#,
            "z,a,,,",
            r#"'=b,'=b,'=1,0.0,"[""=b""]""#
        ]
    );
    let loads = "from,to,cost,load\na,'=b,1.0,2\n'=b,\"c, d\",2.0,2\na,\"c, d\",4.0,0\nz,a,0.5,1\n";
    assert_eq!(folder.read("loads.csv"), loads);

    let again = folder.json("route roads.csv --queries out.csv --loads alone.csv");
    assert_eq!((&again["costs"], &again["paths"]), (&got["costs"], &Value::Null));
    assert_eq!(folder.read("alone.csv"), loads);
    folder.write("none.csv", "from,to\n");
    assert_eq!(folder.json("route roads.csv --queries none.csv")["costs"], json!([]));
}

#[test]
fn a_matrix_is_the_same_by_every_algorithm_and_in_every_format() {
    let folder = with_roads();
    folder.write("rows.txt", "\u{feff} z \r\n\r\n'=b\r\nz");
    folder.write("columns.txt", "\"c, d\"\na\n");
    for algorithm in ["auto", "search", "floyd-warshall", "squaring"] {
        let command = format!(
            "matrix roads.csv --sources rows.txt --targets columns.txt --algorithm {algorithm}"
        );
        let got = folder.json(&format!("{command} -o m.csv"));
        assert_eq!(
            (&got["sources"], &got["targets"]),
            (&json!(["z", "=b", "z"]), &json!(["c, d", "a"]))
        );
        assert_eq!(got["costs"], json!([[3.5, 0.5], [2.0, null], [3.5, 0.5]]));
        assert_eq!(folder.read("m.csv"), "from,\"c, d\",a\nz,3.5,0.5\n'=b,2.0,\nz,3.5,0.5\n");
    }
    folder.json("matrix roads.csv --sources columns.txt -o m.npy --plot m.png");
    let bytes = std::fs::read(folder.path("m.npy")).unwrap();
    let header =
        b"\x93NUMPY\x01\x00v\x00{'descr': '<f8', 'fortran_order': False, 'shape': (2, 4), }";
    assert_eq!((bytes[..127].trim_ascii_end(), bytes[127]), (&header[..], b'\n'));
    let costs: Vec<f64> =
        bytes[128..].as_chunks().0.iter().copied().map(f64::from_le_bytes).collect();
    const NONE: f64 = f64::INFINITY;
    assert_eq!(costs, [NONE, NONE, 0.0, NONE, 0.0, 1.0, 3.0, NONE]);
    folder.assert_drawn_in_color("m.png");
}

#[test]
fn a_large_matrix_goes_to_its_file_alone() {
    let (folder, nodes) = (Folder::new(), 1001);
    let arcs: String = (1..nodes).map(|it| format!("a {it} {} 1\n", it + 1)).collect();
    folder.write("chain.gr", format!("p sp {nodes} {}\n{arcs}", nodes - 1));
    let got = folder.json("matrix chain.gr -o m.csv");
    assert_eq!((got.get("costs"), &got["unreachable"]), (None, &json!(1001 * 500)));
    let written = folder.read("m.csv");
    assert_eq!(written.lines().count(), nodes + 1);
    for (source, row) in (1..).zip(written.lines().skip(1)) {
        assert!(
            row.starts_with(&format!("{source},"))
                && row.ends_with(&format!(",{}.0", nodes - source))
        );
    }
}

#[test]
fn a_negative_cycle_counts_only_for_a_pair_that_is_asked() {
    let folder = Folder::new();
    folder.write("n.csv", "from,to,cost\na,b,-2\nb,c,1\nc,d,1\nd,c,-3\nd,e,1\n");
    folder.write("q.csv", "from,to\na,b\ne,a\n");
    assert_eq!(folder.json("route n.csv --queries q.csv")["costs"], json!([-2.0, null]));
    folder.write("q.csv", "from,to\na,b\nb,e\n");
    folder.write("out.csv", "old");
    for (command, pair) in
        [("route n.csv --queries q.csv", ["b", "e"]), ("matrix n.csv", ["a", "c"])]
    {
        let got = folder.unsolved(&format!("{command} -o out.csv"), "cycle");
        assert_eq!((&got["status"], &got["pair"]), (&json!("negative_cycle"), &json!(pair)));
        assert_eq!((&got["costs"], &got["cycle"]), (&Value::Null, &json!(["c", "d", "c"])));
        assert_eq!(folder.read("out.csv"), "old");
    }
}

#[test]
fn places_snap_to_the_largest_strong_part() {
    let (folder, ring) = (with_roads(), "ring.gr --coordinates ring.co");
    let got =
        folder.json(&format!("path {ring} --from-point -0.002,0 --to-point 0.003,0 --plot p.png"));
    assert_eq!((&got["path"], &got["to_node"]), (&json!(["1", "2", "3"]), &json!("3")));
    let distances = numbers(&json!([got["from_snap_distance"], got["to_snap_distance"]]));
    assert_close(&distances, &[METERS_PER_STEP, 2.0 * METERS_PER_STEP], 1e-6);
    assert_eq!(got.get("notes"), None);

    folder.write("q.csv", "From Lon,from_lat,to\n0.002,0,2\n0,1,4\n");
    let got = folder.json(&format!("route {ring} --queries q.csv -o r.geojson --plot r.png"));
    assert_eq!((&got["costs"], &got["from_nodes"]), (&json!([50.0, 25.0]), &json!(["3", "2"])));
    assert!(got["notes"][0].as_str().unwrap().starts_with("source number 2 is 111000 m from"));
    let map: Value = serde_json::from_str(&folder.read("r.geojson")).unwrap();
    let first = &map["features"][0];
    assert_eq!(first["geometry"]["coordinates"], json!([[0.001, 0.0], [-0.001, 0.0], [0.0, 0.0]]));
    assert_eq!(
        (&first["properties"]["from_node"], &first["properties"]["cost"]),
        (&json!("3"), &json!(50.0))
    );

    folder.write("stops.csv", "Name;Lat;Lon\nWest;0;-0,001\n;0;0,002\n");
    let got =
        folder.json(&format!("matrix {ring} --sources stops.csv --targets stops.csv -o m.csv"));
    assert_eq!(folder.read("m.csv"), "from,West,3\nWest,0.0,30.0\n3,40.0,0.0\n");
    assert_close(&numbers(&got["target_snap_distances"]), &[0.0, METERS_PER_STEP], 1e-6);

    folder.write("many.csv", format!("from,to\n{}", "1,4\n2,1\n".repeat(6)));
    folder.json(&format!("route {ring} --queries many.csv --plot loads.png"));
    ["p.png", "r.png", "loads.png"].into_iter().for_each(|it| assert!(folder.picture(it).0 > 800));
    let summary = folder.stdout_of(BINARY, &format!("route {ring} --queries q.csv --print-paths"));
    assert!(summary.contains(" 50  3 -> 1 -> 2\n"), "{summary}");
}

#[test]
fn places_in_a_network_that_is_mostly_one_way_are_not_taken_in_silence() {
    let (folder, river) = (with_roads(), "path river.gr --coordinates river.co --from-point 0,0");
    folder.write("river.co", format!("{RING_PLACES}v 5 3000 0\n"));
    folder.write("river.gr", "p sp 5 2\na 1 2 1\na 2 3 1\n");
    folder.refuses(river, "no two nodes reach each other");
    folder.write("river.gr", "p sp 5 2\na 1 2 1\na 2 1 1\n");
    assert!(folder.json(river)["notes"][0].as_str().unwrap().contains("only 2 of the nodes"));
}

#[test]
fn a_map_keeps_every_column_and_a_query_with_no_route() {
    let folder = with_roads();
    folder.write("q.csv", "id,id,,from,to\n007,b,c,4,1\n");
    folder.json("route ring.gr --coordinates ring.co --queries q.csv -o r.geojson --plot r.png");
    let map: Value = serde_json::from_str(&folder.read("r.geojson")).unwrap();
    let properties =
        json!({ "id": "007", "id_2": "b", "_3": "c", "from": "4", "to": "1", "cost": null });
    assert_eq!(
        map["features"],
        json!([{ "type": "Feature", "geometry": null, "properties": properties }])
    );
}

#[test]
fn bad_queries_and_stops_are_refused_at_their_lines() {
    let (folder, ring) = (with_roads(), "ring.gr --coordinates ring.co");
    for (text, words) in [
        ("from,to\n1,2\n\n1,007\n", "q.csv, line 4: no node is called \"007\""),
        ("from,to\n1,\n", "line 2: \"\" in column \"to\" names no node"),
        ("from,from_lon,from_lat,to\nHome,0,0,1\n", "to go by the places, rename this column"),
        ("from,goal\n1,2\n", "no column is called \"to\""),
        ("from,to_lon,to_lat\n1,0,0\n1,0,95\n", "line 3: 0, 95 is no longitude and latitude"),
        ("from,to_lon,to_lat\n1,,0\n", "line 2: \"\" in column \"to_lon\" is not a finite number"),
    ] {
        folder.write("q.csv", text);
        folder.refuses(&format!("route {ring} --queries q.csv"), words);
    }
    folder.refuses("route ring.gr --queries q.csv", "the nodes have no coordinates");
    for (text, words) in [
        ("1\n\n5\n", "s.txt, line 3: no node is called \"5\""),
        ("\n", "empty"),
        ("lon,lat\n", "no place"),
    ] {
        folder.write("s.txt", text);
        folder.refuses(&format!("matrix {ring} --targets s.txt"), words);
    }
    folder.write("q.csv", "from,to\n1,2\n");
    for (arguments, words) in [
        ("route ring.gr --queries q.csv -o q.csv", "also an input"),
        ("route ring.gr --queries q.csv -o r.geojson", "no coordinates"),
        ("route ring.gr --queries q.csv --plot r.png", "no coordinates"),
        ("matrix ring.gr -o m.txt", ".csv or .npy"),
        ("path ring.gr --from-point 0,0", "--from-point: the nodes have no coordinates"),
        ("path ring.gr --from-point 0", "two numbers"),
        ("path ring.gr --from 1 --to 2 --to-point 0,0", "cannot be used with"),
    ] {
        folder.refuses(arguments, words);
    }
}

#[test]
fn loads_are_the_sum_of_the_demand_in_any_order() {
    let folder = with_roads();
    let rows = ["z,\"c, d\",0.1", "a,=b,1e9", "a,z,7", "a,\"c, d\",0.2", "a,a,4", "z,a,0"];
    let loads = |rows: Vec<&str>, flags: &str| {
        folder.write("q.csv", format!("from,to,Demand\n{}", rows.join("\n")));
        let got =
            folder.json(&format!("route roads.csv --queries q.csv --loads loads.csv {flags}"));
        (got, folder.read("loads.csv"))
    };
    let (got, written) = loads(rows.into(), "");
    let last_cell = |row: &str| row.rsplit(',').next().unwrap().parse::<f64>().unwrap();
    let volumes: Vec<f64> = written.lines().skip(1).map(last_cell).collect();
    assert_eq!(volumes, [1_000_000_000.3, 0.1 + 0.2, 0.0, 0.1]);
    let totals = json!([got["demand"], got["unserved_demand"], got["total_cost"]]);
    assert_close(&numbers(&totals), &[1e9 + 11.3, 7.0, 1e9 + 0.35 + 0.6], 1e-6);
    assert_eq!(loads(rows.into_iter().rev().collect(), "--print-paths").1, written);

    for demand in ["-1", "", "many"] {
        folder.write("q.csv", format!("from,to,demand\na,z,1\na,z,{demand}\n"));
        folder.refuses("route roads.csv --queries q.csv --loads new.csv", "q.csv, line 3");
        assert!(
            folder.json("route roads.csv --queries q.csv")["notes"].to_string().contains("line 3")
        );
    }
}

#[test]
fn a_place_that_a_closure_cuts_off_has_no_route() {
    let folder = with_roads();
    folder.write("works.csv", "from,to,cost\n2,3,closed\n3,1,4\n");
    folder.write("q.csv", "from_lon,from_lat,to_lon,to_lat\n0,0,0.001,0\n0.001,0,0,0\n");
    let route = "route ring.gr --coordinates ring.co --changes works.csv --queries q.csv";
    let got = folder.json(route);
    assert_eq!((&got["costs"], &got["to_nodes"]), (&json!([null, 14.0]), &json!(["3", "2"])));
    assert_eq!([&got["arcs_closed"], &got["arcs_repriced"]], [1, 1]);
    folder.refuses(&format!("{route} -o works.csv"), "also an input");
}

#[test]
fn a_catchment_has_the_nodes_up_to_its_cost() {
    let (folder, path) = (with_roads(), "path ring.gr --coordinates ring.co --from 2");
    let got = folder.json(&format!("{path} --max-cost 25 -o near.csv --plot near.png"));
    assert_eq!(
        (&got["catchment"], &got["catchment_costs"]),
        (&json!(["2", "3", "4"]), &json!([0.0, 20.0, 25.0]))
    );
    assert_eq!((&got["reached"], folder.read("near.csv").lines().count()), (&json!(3), 4));
    assert_eq!(
        folder.json(&format!("{path} --max-cost 0 --plot near.png"))["catchment"],
        json!(["2"])
    );
    for (flags, words) in
        [("-1", "0 or more"), ("nan", "0 or more"), ("9 --to 1", "cannot be used with")]
    {
        folder.refuses(&format!("{path} --max-cost {flags}"), words);
    }
}
