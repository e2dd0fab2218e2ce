//! `experiment`: single studies, and the report of them all.

use serde_json::json;

use super::*;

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

/// A folder whose `out` has a result at full size for each experiment but these.
pub fn nearly_done(but: &[&str]) -> Folder {
    let folder = Folder::new();
    fs::create_dir(folder.path("out")).unwrap();
    let stored = fs::read_to_string(in_repository("tests/stored/1/experiment/ybus.json")).unwrap();
    for experiment in folder.json("experiment list")["experiments"].as_array().unwrap() {
        let name = experiment["name"].as_str().unwrap();
        if !but.contains(&name) {
            folder.write(&format!("out/{name}.json"), &stored);
        }
    }
    folder
}

fn statuses<const N: usize>(report: &Value, names: [&str; N]) -> [String; N] {
    names.map(|name| named(&report["experiments"], name)["status"].as_str().unwrap().into())
}

/// Runs a report that has to be exit 1, and returns its JSON.
fn incomplete(folder: &Folder, arguments: &str) -> Value {
    let output = folder.command(BINARY, &format!("{arguments} --json")).output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!((output.status.code(), &report["status"]), (Some(1), &json!("incomplete")));
    report
}

#[test]
fn a_failure_costs_no_other_result_and_a_second_run_goes_on() {
    const NAMES: [&str; 4] = ["pollution-idw", "lava-memory", "jacobian", "gmdh-balance"];
    const ALL: &str = "experiment all --quick --budget 1e-3 --data <b> -o out";
    let folder = nearly_done(&NAMES);
    fs::create_dir(folder.path("<b>")).unwrap();
    folder.write("<b>/pollution_stations.csv", "x,y,v\n0,0,<script>\n");
    folder.write("out/gmdh-balance.json", "my own notes");
    let full_size = folder.read("out/speed.json");

    let report = incomplete(&folder, ALL);
    assert_eq!(statuses(&report, NAMES), ["failed", "not_run", "ok", "failed"]);
    let page = folder.read("out/report.html");
    assert!(page.contains("&lt;b&gt;/pollution_stations.csv, line 2") && !page.contains("<script"));
    assert!(page.contains("data:image/png;base64,iVBOR") && page.contains("The machines"));
    assert_eq!(folder.read("out/gmdh-balance.json"), "my own notes");

    let jacobian = folder.read("out/jacobian.json");
    folder.write("<b>/pollution_stations.csv", SQUARE);
    folder.write("out/gmdh-balance.json", &full_size);
    let report = folder.json(ALL);
    assert_eq!(statuses(&report, NAMES), ["ok", "not_run", "ok", "ok"]);
    assert!(report["notes"][0].as_str().unwrap().contains("another machine"));
    assert!(!folder.read("out/report.html").contains("This failed"));
    assert_eq!(
        [folder.read("out/jacobian.json"), folder.read("out/speed.json")],
        [&*jacobian, &*full_size]
    );

    // Results of --quick give way to those of other flags.
    folder.json(&ALL.replace("1e-3", "2e-3"));
    assert_ne!(folder.read("out/jacobian.json"), jacobian);
    folder.refuses("experiment ybus --quick -o out", "has a result at full size");
    folder.refuses("experiment ybus --only 14 -o out", "has a result at full size");
    folder.refuses("experiment all --quick -o report.html", "names a file");
    folder.refuses("experiment all --only 14 -o out", "--only");
    folder.refuses("experiment all --data square.csv -o out", "is a folder");
    folder.refuses("experiment all", "--output");
}

#[test]
fn a_partial_result_gives_way_only_to_a_run_that_lacks_nothing() {
    let folder = nearly_done(&[]);
    let mut partial: Value = serde_json::from_str(&folder.read("out/ybus.json")).unwrap();
    (partial["notes"], partial["settings"]["data"]) = (json!(["2383 does not fit"]), json!(null));
    folder.write("out/ybus.json", partial.to_string());
    assert_eq!(statuses(&folder.json("experiment all -o out"), ["ybus"]), ["partial"]);
    partial["machine"]["gpu_name"] = json!(null);
    folder.write("out/ybus.json", partial.to_string());
    assert_eq!(statuses(&folder.json("experiment all --budget 1e-3 -o out"), ["ybus"]), ["ok"]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_row_that_does_not_fit_costs_no_other() {
    let job =
        "experiment min-loss-dijkstra --only adaptive-1000,adaptive-40000 --budget 1e-3 --json";
    let output = Folder::new().run_after("ulimit -v 2000000", &format!("{job} --threads 2"));
    let study: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(study["rows"][0]["seconds"]["one_core"].is_f64());
    assert_eq!(study["rows"][1]["too_large"], json!(["one_core", "all_cores"]));
    assert!(study["notes"][0].as_str().unwrap().starts_with("adaptive-40000 does not fit"));
}

#[test]
#[cfg(unix)]
fn a_run_that_is_killed_leaves_a_page_and_no_process() {
    let folder = nearly_done(&["generalized-flow"]);
    let mut run = folder.command(BINARY, "experiment all -o out").spawn().unwrap();
    let drafts = || {
        let entries = fs::read_dir(folder.path("out")).unwrap().map(|it| it.unwrap().path());
        entries.filter(|it| it.extension().is_some_and(|it| it == "part")).count()
    };
    // The page comes first, so the drafts after it are those of the experiment.
    while !folder.path("out/report.json").exists() || drafts() < 2 {
        assert!(run.try_wait().unwrap().is_none());
        std::thread::yield_now();
    }
    run.kill().and_then(|()| run.wait()).unwrap();
    while drafts() > 0 {
        std::thread::yield_now();
    }
    assert!(!folder.path("out/generalized-flow.json").exists());
    assert!(folder.read("out/report.html").contains("This has not run yet"));
}
