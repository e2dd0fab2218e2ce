//! `lava`, `hazard`, `calibrate`, and their experiments.

use serde_json::json;

use super::*;

const SCENARIO: &str = r#"dem = "hill.asc"

[params]
cooling = 4e-13

[[vent]]
name = "top"
x = 1155
y = 2175
rate = 5
duration = 1500

[[probe]]
name = "=below"
x = 1155
y = 2145
"#;

/// All the lava leaves a cell in one step.
const STEEP: &str = r#"model = "fv2"
steps = 30
plane = { rows = 12, cols = 9, cell = 10, slope = 0.5 }
params = { r_vent = 1, r_sol = 1, hc_vent = 0.01 }
vent = [{ x = 45, y = 95, rate = 1, duration = 200 }]
probe = [{ name = "below", x = 45, y = 85 }]
"#;

/// A folder with `flow.toml` and `hill.asc`: a valley of 20 rows of 33 cells, with one hole.
pub fn volcano() -> Folder {
    let height = |row: i32, column: i32| match (row, column) {
        (9, 17) => -9999,
        _ => 100 - 2 * row + (column - 15).abs() / 2 + (row * column) % 3,
    };
    let row =
        |row| (0..33).map(|column| format!("{} ", height(row, column))).collect::<String>() + "\n";
    let header =
        "ncols 33\nnrows 20\nxllcorner 1000\nyllcorner 2000\ncellsize 10\nNODATA_value -9999\n";
    let folder = Folder::new();
    folder.write("hill.asc", header.to_owned() + &(0..20).map(row).collect::<String>());
    folder.write("flow.toml", SCENARIO);
    folder
}

fn cells(folder: &Folder, name: &str) -> Vec<f64> {
    let value =
        |word: &str| Some(word.parse().unwrap()).filter(|&it| it != -9999.0).unwrap_or(f64::NAN);
    folder.read(name).split_whitespace().skip(12).map(value).collect()
}

const PROBE: usize = 5 * 33 + 15;

#[test]
fn the_rasters_hold_what_the_summary_says_on_the_terrains_grid() {
    let folder = volcano();
    folder.write("hill.prj", "PROJCS[\"made up\"]");
    let flow = folder.json("lava flow.toml --steps 30 -o out --plot flow.png");
    let probe = &flow["probes"]["=below"];
    for (name, key) in [
        ("thickness", "thickness_m"),
        ("molten", "molten_m"),
        ("temperature", "temperature_k"),
        ("arrival", "arrival_s"),
    ] {
        let values = cells(&folder, &format!("out/{name}.asc"));
        assert_eq!(Some(values[PROBE]), probe[key].as_f64());
        assert!(values[9 * 33 + 17].is_nan() && values[0].is_nan() != key.ends_with("_m"));
        assert_eq!(folder.read(&format!("out/{name}.prj")), folder.read("hill.prj"));
    }
    assert!(
        folder
            .read("out/arrival.asc")
            .starts_with("ncols 33\nnrows 20\nxllcorner 1000.0\nyllcorner 2000.0\ncellsize 10.0\n")
    );
    let molten: f64 = cells(&folder, "out/molten.asc").iter().filter(|it| !it.is_nan()).sum();
    assert_close(&[100.0 * molten], &numbers(&flow["molten_m3"]), 1e-9);
    folder.assert_drawn_in_color("flow.png");

    let overlap = &folder.json("lava flow.toml --steps 30 --compare out/arrival.asc")["overlap"];
    assert_eq!((&overlap["jaccard"], &overlap["union_m2"]), (&json!(1.0), &flow["area_m2"]));
}

#[test]
fn snapshots_are_written_and_animated() {
    let folder = volcano();
    assert_eq!(folder.json("lava flow.toml --steps 30 -o out --snapshot-every 10")["snapshots"], 2);
    folder.json("lava flow.toml --steps 20 -o short");
    assert_eq!(
        folder.read("out/snapshots/step-0000020/temperature.asc"),
        folder.read("short/temperature.asc")
    );
    let bytes = std::io::Cursor::new(fs::read(folder.path("out/animation.png")).unwrap());
    assert_eq!(
        png::Decoder::new(bytes).read_info().unwrap().info().animation_control.unwrap().num_frames,
        3
    );
    folder.assert_drawn_in_color("out/animation.png");
    folder.refuses("lava flow.toml --snapshot-every 10", "--output");
}

#[test]
fn a_run_goes_on_from_a_snapshot_and_says_if_its_past_is_revised() {
    let folder = volcano();
    let whole = folder.json("lava flow.toml -o whole --snapshot-every 40");
    let resume = "lava flow.toml --resume whole/snapshots/step-0000040";
    let rest = folder.json(&format!("{resume} -o rest"));
    assert!(rest["notes"].is_null() && rest["steps"] == whole["steps"]);
    for name in ["thickness.asc", "arrival.asc", "outline.geojson", "state.bin"] {
        let [whole, rest] =
            ["whole", "rest"].map(|it| fs::read(folder.path(it).join(name)).unwrap());
        assert!(whole == rest, "{name}");
    }
    folder.write("flow.toml", SCENARIO.replace("rate = 5", "rate = 4"));
    let revised = folder.json(resume);
    assert_eq!(revised["emitted_m3"], 5.0 * 1200.0 + 4.0 * 300.0);
    assert!(revised["notes"][0].as_str().unwrap().contains("1200 m³ more"));
    folder.refuses(&format!("{resume} --steps 30"), "past the run's end");
    folder.refuses("lava flow.toml --resume .", "state.bin");
}

#[test]
fn fv2_serves_all_three_commands() {
    let folder = volcano();
    folder.write(
        "flow.toml",
        format!("model = 'fv2'\n{}", SCENARIO.replace("cooling = 4e-13", "delta = 90")),
    );
    let flow = folder.json("lava flow.toml -o flow");
    // The thirteenth step ends after the schedule does.
    assert_eq!([&flow["model"], &flow["emitted_m3"]], [&json!("fv2"), &json!(12.0 * 120.0 * 5.0)]);
    assert_eq!(folder.json("hazard flow.toml")["area_m2"], flow["area_m2"]);
    folder.write(
        "flow.toml",
        folder.read("flow.toml").replace("delta = 90", "delta = 90\nhc_vent = 9"),
    );
    let fit = folder.json(
        "calibrate flow.toml --compare flow/arrival.asc --population 6 --generations 3 -o fit.toml",
    );
    assert!(fit["overlap"]["jaccard"].as_f64() > fit["start"]["jaccard"].as_f64());
    assert_eq!(folder.json("lava fit.toml --compare flow/arrival.asc")["overlap"], fit["overlap"]);
}

#[test]
fn a_run_that_is_cut_short_is_exit_3_and_keeps_its_files() {
    let folder = volcano();
    folder.write("flow.toml", format!("max_steps = 9\n{SCENARIO}"));
    for (command, file) in [("lava", "molten"), ("hazard", "probability")] {
        let output =
            folder.command(BINARY, &format!("{command} flow.toml -o out --json")).output().unwrap();
        let json: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!((output.status.code(), &json["status"]), (Some(3), &json!("not_finished")));
        assert!(cells(&folder, &format!("out/{file}.asc")).iter().any(|&it| it > 0.0));
    }
}

#[test]
fn no_output_replaces_an_input() {
    let folder = volcano();
    folder.write("thickness.asc", folder.read("hill.asc"));
    folder.write("flow.toml", SCENARIO.replace("hill", "thickness"));
    for command in [
        "lava flow.toml -o .",
        "hazard flow.toml -o .",
        "calibrate flow.toml --compare hill.asc -o flow.toml",
    ] {
        folder.refuses(command, "also an input");
    }
}

#[test]
fn the_hazard_of_one_vent_is_its_own_footprint() {
    let folder = volcano();
    let (flow, map) = (
        folder.json("lava flow.toml -o flow"),
        folder.json("hazard flow.toml -o map --plot map.png"),
    );
    assert_eq!((&map["runs"], &map["area_m2"]), (&json!(1), &flow["area_m2"]));
    for name in ["thickness", "arrival"] {
        assert_eq!(
            folder.read(&format!("map/{name}.asc")),
            folder.read(&format!("flow/{name}.asc"))
        );
    }
    let covered =
        cells(&folder, "flow/thickness.asc").into_iter().map(|it| f64::from(it > 0.01) + 0.0 * it);
    assert_close(&cells(&folder, "map/probability.asc"), &covered.collect::<Vec<_>>(), 0.0);
    folder.assert_drawn_in_color("map.png");
    assert!(map["notes"][0].as_str().unwrap().contains("edge of the terrain"));
    assert!(
        folder.json("hazard flow.toml --steps 3")["notes"][0].as_str().unwrap().contains("molten")
    );
}

#[test]
fn tables_and_a_raster_weigh_the_runs() {
    let folder = volcano();
    folder.write("vents.csv", "Name;X;Y;Weight\r\nabove;1155;2175;0,5\r\nfar;1295;2035;3\r\n");
    folder.write("classes.csv", "volume_m3,duration_s,weight\n7500,1500,1\n10,30,3\n");
    folder
        .write("chance.asc", "ncols 2 nrows 1 xllcorner 1000 yllcorner 2000 cellsize 200 0.2 0.1");
    let keys = "[hazard]\nvents = 'vents.csv'\nclasses = 'classes.csv'\nprobability = 'chance.asc'";
    folder.write("flow.toml", format!("{SCENARIO}{keys}"));
    let map = folder.json("hazard flow.toml");
    // Only the large class from the vent above reaches the probe.
    assert_close(&numbers(&map["probes"]["=below"]["probability"]), &[0.1 / 0.4 * 0.25], 1e-15);
    assert_eq!([&map["sites"], &map["classes"], &map["runs"]], [2, 2, 4]);

    folder.write("vents.csv", "x,y\n1155,2175\n1005,2175\n");
    folder.refuses(
        "hazard flow.toml -o out",
        "vents.csv, line 3: the vent at (1005, 2175) is on or beside",
    );
    folder.write("vents.csv", "x,y,weight\n1155,2175,-1\n");
    folder.refuses("hazard flow.toml", "vents.csv, line 2");
}

#[test]
fn the_fitted_scenario_reproduces_its_score_from_another_folder() {
    let folder = volcano();
    folder.json("lava flow.toml --steps 40 -o mapped");
    folder.write("flow.toml", SCENARIO.replace("cooling = 4e-13", "a_vent = 5\n[calibrate]\na_vent = [0.5, 8]\ncooling = [0, 1e-12]\nt_sol = [1100, 1200]"));
    let search = "calibrate flow.toml --steps 40 --compare mapped/arrival.asc --population 6 --generations 4 --seed 3";
    let fit = folder.json(&format!("{search} -o mapped/fit.toml --plot fit.png"));
    assert!(fit["overlap"]["jaccard"].as_f64() > fit["start"]["jaccard"].as_f64());
    assert_eq!(
        folder.json("lava mapped/fit.toml --compare mapped/arrival.asc")["overlap"],
        fit["overlap"]
    );
    assert_eq!(folder.json(&format!("{search} --threads 1"))["params"], fit["params"]);
    assert!(folder.read("mapped/fit.toml").contains("format_version = 1\ndem = \"../hill.asc\"\n"));
    folder.assert_drawn_in_color("fit.png");

    folder.json("lava flow.toml --steps 0 -o none");
    folder.refuses(
        "calibrate flow.toml --compare none/thickness.asc",
        "thickness.asc: no cell is above 0",
    );
    folder.refuses("calibrate flow.toml --compare hill.asc --population 3", "population");
}

#[test]
fn a_snapshot_needs_the_same_gaps_but_not_the_same_last_digits() {
    let folder = volcano();
    let terrain = folder.read("hill.asc").replace("xllcorner 1000", "xllcorner 1000.1");
    folder.write("hill.asc", &terrain);
    assert!(folder.json("lava flow.toml --steps 40 -o early")["lost_m3"].as_f64().unwrap() > 0.0);
    folder.write("hill.asc", terrain.replace("xllcorner 1000.1", "xllcenter 1005.1000001"));
    assert_eq!(folder.json("lava flow.toml --steps 50 --resume early")["resumed_at_step"], 40);
    // Lava that froze where some had been lost would make up that loss unseen.
    folder.write("hill.asc", terrain.replace("-9999 ", "85 "));
    folder.refuses("lava flow.toml --resume early", "a loss at");
}

#[test]
fn ground_that_lava_has_passed_and_left_keeps_its_arrival() {
    let folder = Folder::new();
    folder.write("steep.toml", STEEP);
    let flow = folder.json("lava steep.toml -o out");
    let (probe, hazard) = (&flow["probes"]["below"], folder.json("hazard steep.toml"));
    assert_eq!([&probe["thickness_m"], &probe["arrival_s"]], [0.0, 120.0]);
    assert_eq!(hazard["probes"]["below"]["arrival_s"], 120.0);

    folder.write("steep.toml", format!("{STEEP}[calibrate]\ncooling = [1e-15, 1e-13]\n"));
    folder.refuses("calibrate steep.toml --compare out/arrival.tif", "or vary delta");
}

#[test]
fn the_studies_take_a_real_scenario_and_say_what_they_left_out() {
    let folder = volcano();
    let row = &folder.json("experiment lava-precision --quick --only 100 --data flow.toml -o out")
        ["rows"][0];
    assert_eq!(row["f64_area_m2"], folder.json("lava flow.toml --steps 100")["area_m2"]);
    assert!((1e-12..1e-3).contains(&row["volume_change"].as_f64().unwrap().abs()));
    folder.assert_drawn_in_color("out/lava-precision.png");

    let memory = folder.json("experiment lava-memory --quick -o out");
    assert_eq!(memory["findings"][0]["evidence"], "It needs a GPU.");
    assert!(memory["findings"][0]["holds"].is_null() && memory["notes"][0].is_string());
    let speed = folder.json("experiment speed --only lava-etna2001 -o out");
    assert!(speed["workloads"][0]["seconds"].is_null() && speed["workloads"][0]["scaled"] == false);
}

#[test]
fn first_guesses_are_led_on() {
    let folder = volcano();
    folder.refuses("lava hill.asc", "is a raster; give a scenario");
    folder.refuses("lava flow.toml -o flow.tif", "names a file");
    for (vent, advice) in
        [("[vent]\nx = 1", "double brackets"), ("[[vent]]\nduration = '2h'", "plain number")]
    {
        folder.write("slip.toml", format!("dem = 'hill.asc'\n{vent}\n"));
        folder.refuses("lava slip.toml", advice);
    }
}
