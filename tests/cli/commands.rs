//! `demo`, `devices`, `experiment`, and the examples in `--help`.

use serde_json::json;

use super::*;

#[test]
fn the_demo_runs_and_then_so_does_every_example_in_the_help() {
    let folder = Folder::new();
    let demo = folder.json("demo");
    assert_eq!(
        (&demo["idw_map"]["samples"], &demo["idw_validation"]["validated"]),
        (&json!(298), &json!(298))
    );
    assert_eq!(demo["idw_periods"]["periods"][1]["period"], "2020-05");
    assert!(demo["calibrate"]["overlap"]["jaccard"].as_f64().unwrap() > 0.9);
    for name in [
        "zinc",
        "validation",
        "variogram",
        "kriging",
        "no2",
        "lava",
        "fitted",
        "hazard",
        "strength",
    ] {
        folder.assert_drawn_in_color(&format!("ferrowarp-demo/{name}.png"));
    }

    for command in [
        "devices",
        "path",
        "flow",
        "idw",
        "variogram",
        "krige",
        "lava",
        "hazard",
        "calibrate",
        "gmdh",
        "predict",
        "sql",
        "experiment",
    ] {
        let help = folder.stdout_of(BINARY, &format!("{command} --help"));
        let example = help.lines().last().unwrap().trim().strip_prefix("ferrowarp ").unwrap();
        assert!(example.starts_with(command) && !folder.stdout_of(BINARY, example).is_empty());
    }
}

#[test]
fn with_no_gpu_auto_says_why_and_gpu_is_exit_1() {
    let folder = Folder::new();
    let devices = folder.json("devices --threads 3");
    assert_eq!((&devices["cpu_threads"], &devices["gpus"]), (&json!(3), &json!([])));
    let problem = devices["gpu_problem"].as_str().unwrap();
    assert!(folder.json("idw square.csv --size 2x2")["device_note"].is_string());
    for command in ["idw square.csv --size 2x2", "demo", "devices", "experiment speed"] {
        folder.fails(&format!("{command} --device gpu"), 1, problem);
    }
}

#[test]
fn a_study_saves_its_table_and_its_plot() {
    let folder = Folder::new();
    let printed = folder.json("experiment pollution-idw --only 150x100 --data square.csv -o out");
    assert_eq!(
        printed,
        serde_json::from_str::<Value>(&folder.read("out/pollution-idw.json")).unwrap()
    );
    assert_eq!(printed["format_version"], 1);
    let row = &printed["rows"][0];
    assert_close(&numbers(&row["checksum"]), &[3.0], 1e-12);
    assert!(row["seconds"]["one_core"].is_f64() && row["seconds"]["gpu"].is_null());
    let table = folder.read("out/pollution-idw.csv");
    assert!(
        table.starts_with("name,cells,one_core_seconds,")
            && table.contains(",,,0.017,0.031,,0.548"),
        "{table}"
    );
    folder.assert_drawn_in_color("out/pollution-idw.png");
}

#[test]
fn the_pollution_study_compares_months_and_days_of_the_week() {
    // Both stations read alike, so each map is flat. The second of May is a Saturday.
    let folder = Folder::new();
    let days = [("01-06", 10), ("01-07", 30), ("05-01", 2), ("05-02", 8)];
    let rows = days.map(|(day, no2)| format!("25,45,2020-{day},{no2}\n26,46,2020-{day},{no2}\n"));
    folder.write("air.csv", format!("lon,lat,time,NO2\n{}", rows.concat()));
    let study = folder.json("experiment pollution-study --quick --only NO2 --data air.csv -o out");
    let means = ["january", "may", "weekdays", "weekend"]
        .map(|it| study["rows"][0]["map_means"][it].clone());
    assert_close(&numbers(&json!(means)), &[20.0, 5.0, 14.0, 8.0], 1e-9);
    assert!(
        folder
            .read("out/pollution-study.csv")
            .contains("\nNO2,2020-05,mean of stations,,,5.0,4,\n")
    );
    folder.assert_drawn_in_color("out/pollution-study_NO2.png");
    folder.fails("experiment pollution-study --quick --data air.csv", 2, "\"CO\"");
    folder.write("air.csv", folder.read("air.csv").replace("2020-05", "2019-05"));
    folder.fails("experiment pollution-study --only NO2 --data air.csv", 2, "of one year");
}

#[test]
fn the_geomagnetic_study_finds_kriging_closer_on_a_smooth_field() {
    let folder = Folder::new();
    let row = |it: u32| {
        let [x, y] = [it % 9, it / 9].map(f64::from);
        format!("{x},{y},{}\n", (x / 3.0).sin() + y / 4.0)
    };
    folder.write("field.csv", format!("x,y,v\n{}", (0..81).map(row).collect::<String>()));
    let study = folder.json("experiment geomagnetic --quick --budget 1e-3 --data field.csv -o out");
    let [idw, kriging] = [0, 2].map(|row| &study["rows"][row]);
    assert_eq!([&idw["name"], &kriging["name"]], ["idw-400", "kriging-400"]);
    // An error near 0 would mean that the samples were not left out.
    let [idw, kriging] = [idw, kriging].map(|row| row["mae"].as_f64().unwrap());
    assert!(0.01 < kriging && kriging < idw / 2.0, "{kriging} and {idw}");
    for name in ["", "_errors", "_maps"] {
        folder.assert_drawn_in_color(&format!("out/geomagnetic{name}.png"));
    }
}

#[test]
fn speed_checks_its_workloads_and_marks_those_that_it_cuts_short() {
    let folder = Folder::new();
    let whole = folder.json("experiment speed --only idw-city4 --budget 3600");
    assert_close(&numbers(&whole["workloads"][0]["checksum"]), &[103.661188128], 1e-9);
    let part = folder.json("experiment speed --only idw-geo1300 --budget 1e-6 -o out");
    assert_eq!(
        (&part["workloads"][0]["scaled"], &part["workloads"][0]["checksum"]),
        (&json!(true), &json!(null))
    );
    folder.assert_drawn_in_color("out/speed.png");

    assert_eq!(folder.json("experiment list")["experiments"][0]["name"], "generate");
    folder.fails("experiment speed --only idw-none", 2, "idw-city4");
    folder.fails("experiment none", 2, "experiment list");
}
