//! Each format, as its writers save it. In tests a piece of text is a line or two, so all of these
//! cross many pieces.

use super::*;
use crate::Device;
use crate::io::OutputFile;
use crate::networks::{Generator, NetworkWriter, Objective, PathAlgorithm, PathOptions, Recipe};

fn read(name: &str, bytes: impl AsRef<[u8]>, options: &ReadOptions) -> Result<Network> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), bytes).unwrap();
    Network::read(folder.path().join(name), options, Default::default())
}

/// The labels in order, and then each arc with its values.
fn describe(network: &Network) -> String {
    let label = |node| network.label(node).unwrap();
    let arc = |arc: usize| {
        let values = Role::VALUES
            .into_iter()
            .filter_map(|role| Some(format!(" {}", network.values(role)?[arc])));
        format!(
            "{}>{}{}",
            label(network.tails()[arc]),
            label(network.heads()[arc]),
            values.collect::<String>()
        )
    };
    let labels: Vec<_> = (0..network.node_count() as u32).map(label).collect();
    format!(
        "{}: {}",
        labels.join("|"),
        (0..network.arc_count()).map(arc).collect::<Vec<_>>().join(", ")
    )
}

#[track_caller]
fn assert_reads(name: &str, text: &str, want: &str) {
    for text in [text.into(), text.replace('\n', "\r\n"), format!("\u{feff}{}", text.trim_end())] {
        let network = read(name, &text, &ReadOptions::default()).unwrap();
        assert_eq!(describe(&network).replace('\r', ""), want, "{text}");
    }
}

#[track_caller]
fn assert_refused(name: &str, text: &str, options: &ReadOptions, words: &str) {
    for text in [text.into(), text.replace('\n', "\r\n")] {
        let error = read(name, text, options).unwrap_err();
        let message = error.to_string();
        assert!(
            error.is_bad_input() && message.contains(name) && message.contains(words),
            "{message}"
        );
    }
}

fn for_costs() -> ReadOptions {
    ReadOptions::default().for_paths(PathOptions::default())
}

#[test]
fn labels_are_text_and_nodes_come_in_order_of_appearance() {
    let text = "Source,TARGET,weight,capacity\n007,7,1,\n NA ,007,0,inf\n7,007,-2.5,3\n\n7,007,4,0\n12345678,+7,1,1\nSum,NA,1,1\n";
    let want = "007|7|NA|12345678|+7|Sum: 007>7 1 inf, NA>007 0 inf, 7>007 -2.5 3, 7>007 4 0, 12345678>+7 1 1, Sum>NA 1 1";
    assert_reads("a.csv", text, want);
    assert_reads(
        "a.csv",
        "from, to\n\"a b\", \"c d\"\n\"c d\", \"e\"\n",
        "a b|c d|e: a b>c d, c d>e",
    );
    assert_reads("a.TSV", &text.replace(',', "\t"), want);
    assert_reads("a.csv", &format!("Roads;;;\n{}", text.replace(',', ";").replace('.', ",")), want);
}

#[test]
fn a_cell_of_several_lines_may_lie_across_pieces() {
    let note = format!("\"{}\"", "a line of a long note, with a comma\n".repeat(5));
    let rows: String = (0..9).map(|it| format!("{it},{},{note},{it}\n", it + 1)).collect();
    let want = (0..9).map(|it| format!("{it}>{} {it}", it + 1)).collect::<Vec<_>>().join(", ");
    assert_reads(
        "a.csv",
        &format!("from,to,note,cost\n{rows}"),
        &format!("0|1|2|3|4|5|6|7|8|9: {want}"),
    );
}

#[test]
fn the_first_fault_of_a_table_is_reported_and_only_in_columns_that_are_used() {
    let table = |row: &str| {
        format!("from,to,cost,gain\n{}{row}\n{}", "a,b,1,0.5\n".repeat(30), "a,b,?,?\n".repeat(30))
    };
    let loss = PathOptions::default().objective(Objective::Loss);
    let (for_gains, dijkstra) = (ReadOptions::default().for_paths(loss), PathAlgorithm::Dijkstra);
    for (row, options, words) in [
        ("a,b,,1", for_costs(), "line 32: \"\" in column \"cost\" is not a finite"),
        ("a,b,inf,1", for_costs(), "line 32"),
        ("a,b,1e301,1", for_costs(), "line 32"),
        ("a, ,1,1", for_costs(), "line 32"),
        ("a,b,1,1,1", for_costs(), "line 32"),
        ("a,b,-1,?", for_costs(), "line 33"),
        (
            "a,b,-1,?",
            ReadOptions::default().for_paths(PathOptions::default().algorithm(dijkstra)),
            "line 32",
        ),
        ("a,b,?,0", for_gains.clone(), "line 32: \"0\" in column \"gain\" is not above 0"),
        ("a,b,?,2", for_gains, "line 33"),
        ("a,b,?,2", ReadOptions::default().for_paths(loss.algorithm(dijkstra)), "line 32"),
        ("", for_costs().column(Role::From, "to"), "line 1: from and to are one column"),
        ("", for_costs().label_key("name"), "only for GraphML"),
        ("", for_costs().column(Role::Cost, "time"), "line 1: no column is called \"time\""),
    ] {
        assert_refused("a.csv", &table(row), &options, words);
    }
    assert_refused("a.ods", "", &for_costs(), "must end in .csv");
}

#[test]
fn dimacs_is_read_and_checked() {
    assert_reads(
        "a.gr",
        "c roads\np sp 4 2\nc arcs\na 1 2 5000000000\n\n a\t3  1 -0.5\n",
        "1|2|3|4: 1>2 5000000000, 3>1 -0.5",
    );
    let flow =
        read("a.max", "p max 3 1\nn 3 s\nn 1 t\na 3 1 7\n", &ReadOptions::default()).unwrap();
    assert_eq!(
        (flow.source_and_sink(), flow.values(Role::Capacity)),
        (Some([2, 0]), Some(&[7.0][..]))
    );
    assert!(flow.node("03").is_err() && flow.node("0").is_err() && flow.node(" 3 ").unwrap() == 2);
    for (text, words) in [
        ("c nothing\n", "no line `p sp"),
        ("a 1 2 3\n", "line 1"),
        ("p max 2 0\n", "line 1"),
        ("p sp 99999999999 0\n", "line 1: 99999999999 nodes are over the limit"),
        ("c\np sp 2 2\na 1 2 3\n", "line 2: this line counts the arcs as 2, but the file has 1"),
        ("p sp 2 0\na 1 2 3\n", "the file has 1"),
        ("p sp 2 1\na 1 3 3\n", "line 2: \"3\" is no node"),
        ("p sp 2 1\na 0 1 3\n", "line 2"),
        ("p sp 2 1\na 1 2\n", "line 2"),
        ("p sp 2 1\n\na 1 2 nan\n", "line 3"),
    ] {
        assert_refused("a.gr", text, &for_costs(), words);
    }
    assert_refused("a.max", "p max 2 0\n", &for_costs(), "no cost");
}

#[test]
fn coordinates_go_to_nodes_by_label() {
    let folder = tempfile::tempdir().unwrap();
    let with = |text: &str| {
        std::fs::write(folder.path().join("a.co"), text).unwrap();
        read(
            "a.csv",
            "from,to\n2,1\n",
            &ReadOptions::default().coordinates(folder.path().join("a.co")),
        )
    };
    let network = with("p aux sp co 2\nv 1 -73500000 40250000\nv 2 1 0\n").unwrap();
    assert_eq!(
        (network.places().unwrap(), network.is_lon_lat()),
        (&[[1e-6, 0.0], [-73.5, 40.25]][..], true)
    );
    for (text, words) in [
        ("v 1 0 0\n", "node \"2\" has no line"),
        ("v 1 0 0\nv 3 0 0\n", "line 2"),
        ("v 1 0 x\n", "line 1"),
        ("v 1 24.5 60.2\n", "line 1: the place is no longitude and latitude, in whole millionths"),
    ] {
        assert!(with(text).unwrap_err().to_string().contains(words));
    }
}

#[test]
fn matrix_market_is_read_and_checked() {
    let matrix =
        |kind: &str, rest: &str| format!("%%MatrixMarket matrix {kind}\n% a comment\n{rest}");
    assert_reads(
        "a.mtx",
        &matrix("coordinate real general", "3 3 3\n1 2 0\n1 2 2.5E+00\n3 3 1\n"),
        "1|2|3: 1>2 0, 1>2 2.5, 3>3 1",
    );
    assert_reads(
        "a.mtx",
        &matrix("Coordinate Pattern Symmetric", "2 2 2\n2 1\n2 2\n"),
        "1|2: 2>1 1, 2>2 1, 1>2 1",
    );
    assert_reads(
        "a.mtx",
        &matrix("coordinate unsigned-integer general", "2 2 1\n1 2 7\n"),
        "1|2: 1>2 7",
    );
    for (kind, rest, words) in [
        ("array real general", "1 1\n1\n", "save it as a sparse, general matrix"),
        ("coordinate complex general", "1 1 0\n", "line 1"),
        ("coordinate real general", "2 3 0\n", "line 3: the matrix is 2 by 3"),
        ("coordinate real symmetric", "2 2 2\n2 1 1\n", "the arcs as 2"),
        ("coordinate real general", "2 2 1\n2 1\n", "line 4"),
    ] {
        assert_refused("a.mtx", &matrix(kind, rest), &for_costs(), words);
    }
}

const GRAPHML: &str = r#"<?xml version="1.0"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="a" for="edge" attr.name="Length" attr.type="long"><default>9</default></key>
<key id="b" for="edge" attr.name="Length" attr.type="double"/>
<key id="c" for="edge" attr.name="from"/><key id="x" for="node" attr.name="x"/><key id="y" for="node" attr.name="y"/>
<graph edgedefault="undirected">
<edge source="B" target="A &amp; Z"><data key="c">C</data><data key="a">3</data></edge>
<node id="A &amp; Z"><data key="y">5e6</data><data key="x">4e5</data><data key="shape"><node id="not one"/></data></node>
<node id="B"><data key="x"> 1 </data><data key="y"><![CDATA[2]]></data></node>
<edge source="B" target="B" directed="true"><data key="b">0.5</data></edge>
<edge source="B" target="A &#38; Z" directed="true"/>
</graph>
</graphml>
"#;

#[test]
fn graphml_is_read_and_checked() {
    assert_reads("a.graphml", GRAPHML, "A & Z|B: B>A & Z 3, A & Z>B 3, B>B 0.5, B>A & Z 9");
    let network = read("a.graphml", GRAPHML, &for_costs()).unwrap();
    assert_eq!(
        (network.places().unwrap(), network.is_lon_lat()),
        (&[[4e5, 5e6], [1.0, 2.0]][..], false)
    );
    for (old, new, words) in [
        (">0.5<", ">far<", "line 10: the cost \"far\""),
        ("<default>9</default>", "", "line 11: this edge has no cost"),
        ("target=\"B\"", "target=\"D\"", "line 10: this edge ends at \"D\""),
        ("<node id=\"B\"", "<node id=\"A &amp; Z\"", "line 9: an earlier node"),
        ("Length", "Time", "no edge key is called \"cost\""),
        ("</graph>\n</graphml>", "", "cut short"),
        ("</edge>", "</node>", "line 7: the XML is malformed"),
        ("</graph>", "</graph><graph/>", "a second graph"),
        ("graphml", "html", "not GraphML"),
    ] {
        assert_refused("a.graphml", &GRAPHML.replace(old, new), &for_costs(), words);
    }
}

#[test]
fn a_node_outside_the_graph_is_refused() {
    let text = r#"<graphml><node id="a"/><graph><edge source="a" target="a"/></graph></graphml>"#;
    assert_refused("a.graphml", text, &ReadOptions::default(), "this node lies outside the graph");
}

#[test]
fn graphml_s_x_and_y_are_degrees_only_with_a_crs() {
    let drawing = GRAPHML.replace("5e6", "5").replace("4e5", "4");
    let map = drawing.replace("<graph ", r#"<key id="s" for="graph" attr.name="crs"/><graph "#);
    let is_lon_lat = |text| read("a.graphml", text, &for_costs()).unwrap().is_lon_lat();
    assert_eq!([drawing, map].map(is_lon_lat), [false, true]);
}

#[test]
fn graphml_s_labels_may_come_from_a_key() {
    let by_y = for_costs().label_key("Y");
    let network = read("a.graphml", GRAPHML, &by_y).unwrap();
    assert_eq!(describe(&network), "5e6|2: 2>5e6 3, 5e6>2 3, 2>2 0.5, 2>5e6 9");
    for (text, options, words) in [
        (GRAPHML.replace("5e6", "2"), by_y.clone(), "line 9: an earlier node is called \"2\""),
        (GRAPHML.replace("5e6", " "), by_y, "line 8: this node has no label"),
        (GRAPHML.into(), for_costs().label_key("name"), "the node keys are [\"x\", \"y\"]"),
        (GRAPHML.into(), for_costs().column(Role::To, "from"), "cannot name from or to"),
    ] {
        assert_refused("a.graphml", &text, &options, words);
    }
}

#[test]
fn a_way_s_tags_say_where_a_car_may_go() {
    let (both, forward, backward) = (Some([true, true]), Some([true, false]), Some([false, true]));
    for (tags, want) in [
        ("highway=service", both),
        ("highway=motorway_link", both),
        ("highway=motorway", forward),
        ("highway=motorway oneway=no", both),
        ("highway=primary junction=circular", forward),
        ("highway=primary oneway=-1", backward),
        ("highway=primary oneway=reversible", both),
        ("highway=primary access=no motorcar=destination", both),
        ("highway=primary access=yes vehicle=private", None),
        ("highway=service area=yes", None),
        ("highway=service_link", None),
        ("highway=footway", None),
        ("building=yes", None),
    ] {
        let tag =
            |key: &str| tags.split(' ').find_map(|tag| tag.strip_prefix(key)?.strip_prefix('='));
        assert_eq!(osm::directions(tag), want, "{tags}");
    }
}

#[test]
fn a_way_s_speed_is_its_limit_or_that_of_its_kind() {
    let folder = tempfile::tempdir().unwrap();
    let table = |text: &str| {
        std::fs::write(folder.path().join("s.csv"), text).unwrap();
        speeds::Speeds::read(&folder.path().join("s.csv"), &TableFormat::default())
    };
    let own = table("Highway;Speed_kmh\nPrimary;47,5\n").unwrap();
    for (kind, tags, want) in [
        ("primary", "", [47.5; 2]),
        ("motorway", "maxspeed=none", [110.0; 2]),
        ("service", "maxspeed=0", [15.0; 2]),
        ("primary", "maxspeed=DE:urban", [47.5; 2]),
        ("primary", "maxspeed=25 mph", [40.2336; 2]),
        ("primary", "maxspeed=80; 60 km/h", [60.0; 2]),
        ("primary", "maxspeed=80,maxspeed:backward=70", [80.0, 70.0]),
        ("primary", "maxspeed:forward=100", [100.0, 47.5]),
    ] {
        let tag =
            |key: &str| tags.split(',').find_map(|tag| tag.strip_prefix(key)?.strip_prefix('='));
        let got = own.along(speeds::road_kind(kind).unwrap(), tag);
        assert!((0..2).all(|it| (got[it] - want[it]).abs() < 1e-12), "{tags}: {got:?}");
    }
    for rows in ["trunk,9\nfootway,5", "trunk,9\nservice,0", "trunk,9\ntrunk,8"] {
        assert!(
            table(&format!("highway,speed_kmh\n{rows}"))
                .is_err_and(|it| it.to_string().contains("line 3"))
        );
    }
}

#[test]
fn a_measure_picks_its_column() {
    let (text, time) = ("from,to,cost,length,time\na,b,1,2,3\n", for_costs().cost(Measure::Time));
    let cost = |options: &ReadOptions| describe(&read("a.csv", text, options).unwrap());
    assert_eq!(
        [cost(&for_costs().cost(Measure::Distance)), cost(&time)],
        ["a|b: a>b 2", "a|b: a>b 3"]
    );
    assert_refused("a.csv", "from,to,cost\n", &time, "no column is called \"travel_time\"");
    assert_refused("a.csv", text, &time.clone().column(Role::Cost, "length"), "not both");
    assert_refused("a.gr", "p sp 1 0\n", &time, "nothing to choose from");
    assert_refused("a.csv", text, &time.clone().for_flow(), "no costs are in use");
    assert_refused("a.csv", text, &time.speeds("s.csv"), "only for OpenStreetMap");
}

#[test]
fn changes_close_and_reprice_the_arcs_that_they_name() {
    let folder = tempfile::tempdir().unwrap();
    let roads = read(
        "a.csv",
        "from,to,cost,gain\na,b,1,1\nb,a,2,1\na,b,3,1\nb,c,4,0.5\n",
        &ReadOptions::default(),
    )
    .unwrap();
    let change = |network: &Network, text: &str| {
        std::fs::write(folder.path().join("c.csv"), text).unwrap();
        let changed =
            network.clone().with_changes(folder.path().join("c.csv"), TableFormat::default());
        changed.map_or_else(|error| error.to_string(), |it| describe(&it))
    };
    for (text, words) in [
        ("from,to,closed\na,b,X\nb,a,no\nb,c,\n", "a|b|c: b>a 2 1, b>c 4 0.5"),
        (
            "from;to;cost;factor\na;b;;1,5\nb;a;Inf;\nb;c;-7;\nb;c;-7;\n",
            "a|b|c: a>b 1.5 1, a>b 4.5 1, b>c -7 0.5",
        ),
        ("from,to\na,b\n", "line 1: no column is called \"closed\""),
        ("from,to,cost\na,b,1\nc,b,1\n", "line 3: no arc leads from \"c\" to \"b\""),
        ("from,to,cost\na,d,1\n", "line 2: no node is called \"d\""),
        ("from,to,cost\na,b,1\na,b,closed\n", "line 3: an earlier row"),
        ("from,to,cost\na,b,\n", "line 2: this changes nothing"),
        ("from,to,cost,factor\na,b,1,1\n", "not both"),
        ("from,to,factor\na,b,-1\n", "below 0"),
        ("from,to,factor\nb,c,1e300\n", "line 2: the new cost is beyond"),
        ("from,to,closed\na,b,maybe\n", "neither yes nor no"),
    ] {
        let got = change(&roads, text);
        assert!(got.contains(words), "{got}");
    }
    let both_ways = change(&roads.undirected().unwrap(), "from,to,cost\nb,a,closed\nc,b,9\n");
    assert_eq!(both_ways, "a|b|c: b>c 9 0.5, c>b 9 0.5");
}

/// Protocol buffers by hand: enough of them for a small extract.
mod pbf {
    pub fn varint(value: u64) -> Vec<u8> {
        if value < 128 {
            vec![value as u8]
        } else {
            [vec![value as u8 | 128], varint(value >> 7)].concat()
        }
    }

    pub fn signed(value: i64) -> Vec<u8> {
        varint(((value << 1) ^ (value >> 63)) as u64)
    }

    pub fn number(field: u8, value: Vec<u8>) -> Vec<u8> {
        [vec![field << 3], value].concat()
    }

    pub fn bytes(field: u8, bytes: &[u8]) -> Vec<u8> {
        [&[field << 3 | 2], &varint(bytes.len() as u64)[..], bytes].concat()
    }
}

#[test]
fn osm_roads_are_measured_and_end_where_the_extract_does() {
    use pbf::{bytes, number, signed, varint};
    let node = |(id, lon, lat): (i64, i64, i64)| {
        bytes(
            1,
            &[
                number(1, signed(id)),
                number(8, signed(lat * 10_000_000)),
                number(9, signed(lon * 10_000_000)),
            ]
            .concat(),
        )
    };
    // Through nodes 30, 4, 99, which is missing, and 5.
    let steps = [30, -26, 95, -94].map(signed).concat();
    let way = bytes(
        3,
        &[number(1, varint(1)), bytes(2, &[1]), bytes(3, &[2]), bytes(8, &steps)].concat(),
    );
    let words = ["", "highway", "trunk"].map(|word| bytes(1, word.as_bytes())).concat();
    let nodes = [(30, 10, 50), (4, 10, 51), (5, 0, 0)].map(node).concat();
    let blob = bytes(1, &[bytes(1, &words), bytes(2, &way), bytes(2, &nodes)].concat());
    let header = [bytes(1, b"OSMData"), number(3, varint(blob.len() as u64))].concat();
    let file = [&(header.len() as u32).to_be_bytes()[..], &header, &blob].concat();

    let network = read("a.osm.pbf", &file, &for_costs()).unwrap();
    assert_eq!(
        (network.node("30").unwrap(), network.tails(), network.heads()),
        (1, &[1, 0][..], &[0, 1][..])
    );
    assert_eq!(network.places().unwrap(), [[10.0, 51.0], [10.0, 50.0]]);
    assert!((network.values(Role::Cost).unwrap()[0] - 6_371_009_f64.to_radians()).abs() < 1e-6);
    let timed = read("a.osm.pbf", &file, &for_costs().cost(Measure::Time)).unwrap();
    assert!(
        (timed.values(Role::Cost).unwrap()[0] - 6_371_009_f64.to_radians() / 25.0).abs() < 1e-6
    );
    for damaged in [&file[..file.len() - 3], b"<osm/>", b""] {
        assert!(read("a.osm.pbf", damaged, &for_costs()).unwrap_err().is_bad_input());
    }
}

#[test]
fn what_is_written_is_read_back() {
    let folder = tempfile::tempdir().unwrap();
    let through = |name: &str, network: &Network| {
        NetworkWriter::new(OutputFile::create(folder.path().join(name))?)?.write(network)?;
        Network::read(folder.path().join(name), &ReadOptions::default(), Default::default())
    };
    let named = read(
        "a.csv",
        "from,to,gain,capacity\n\"a, \"\"b\"\"\",'=1+1,1e-9,\n-x,é,0.1,1e20\n",
        &ReadOptions::default(),
    )
    .unwrap();
    for name in ["a.csv", "a.tsv.gz"] {
        assert_eq!(describe(&through(name, &named).unwrap()), describe(&named));
    }
    assert!(std::fs::read_to_string(folder.path().join("a.csv")).unwrap().contains(",'=1+1,"));
    assert!(through("a.gr", &named).is_err() && through("a.mtx", &named).is_err());

    let random =
        Generator::new(&Device::cpu()).generate(&Recipe::new(300).probability(0.9)).unwrap();
    for (name, role, ends) in
        [("a.gr.gz", Role::Cost, None), ("a.max", Role::Capacity, Some([0, 299]))]
    {
        let back = through(name, &random).unwrap();
        assert!(
            back.tails() == random.tails()
                && back.heads() == random.heads()
                && back.values(role) == random.values(role)
        );
        assert_eq!(back.source_and_sink(), ends);
    }
}
