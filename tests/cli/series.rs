//! `ferrowarp idw --time`: periods, their files, and the stations' means.

use serde_json::json;

use super::*;

/// Halfway between the stations, January's two maps are 20 and 40. The mean of the stations' means
/// is 27.5 instead.
const AIR: &str = "Station;X;Y;Date;NO2\n=West;0;0;30.01.2020 10:00;10\nEast;2;0;30.01.2020 10:00;30\n\
    =West;0;0;31.01.2020;40\nEast;2;0;31.01.2020;\nEast;2;0;31.01.2020 24:00;7,5\n";
const MONTHS: &str = "idw air.csv --time date --aggregate month";

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("air.csv", AIR);
    folder
}

#[test]
fn maps_come_first_and_then_their_mean() {
    let folder = folder();
    let answer = folder.json(&format!(
        "{MONTHS} --size 1x1 --bounds 0,-1,2,1 --print-grid -o no2.v1.asc --plot no2.png"
    ));
    let column = |key| {
        answer["periods"].as_array().unwrap().iter().map(|it| it[key].clone()).collect::<Value>()
    };
    assert_eq!([column("period"), column("maps")], [json!(["2020-01", "2020-02"]), json!([2, 1])]);
    assert_close(
        &numbers(&json!([column("grid"), column("mean_of_stations")])),
        &[30.0, 7.5, 27.5, 7.5],
        1e-13,
    );
    assert_eq!(
        [&answer["samples"], &answer["skipped"], &answer["width"]],
        [&json!(2), &json!(1), &json!(1)]
    );
    assert!(
        folder.read("no2.v1_2020-02.asc").ends_with("\n7.5\n")
            && folder.path("no2.v1_2020-01.asc").exists()
    );
    folder.assert_drawn_in_color("no2.png");
}

#[test]
fn points_get_a_column_for_each_chosen_period() {
    let folder = folder();
    folder.write("homes.csv", "x,y\n0,0\n");
    folder.json("idw air.csv --time date --aggregate weekday --periods saturday,Thursday --at homes.csv -o out.csv --plot out.png");
    assert_eq!(folder.read("out.csv"), "x,y,Thursday,Saturday\n0,0,10.0,7.5\n");
    folder.assert_drawn_in_color("out.png");
}

#[test]
fn station_means_need_no_target() {
    let folder = folder();
    let answer =
        folder.json(&format!("{MONTHS} --station-means means.csv --station-plot means.png"));
    let west = json!({ "name": "=West", "x": 0.0, "y": 0.0, "mean": 25.0, "readings": 2 });
    assert_eq!(answer["periods"][0]["stations"][0], west);
    assert_eq!(
        folder.read("means.csv"),
        "period,station,X,Y,mean,readings\n2020-01,'=West,0.0,0.0,25.0,2\n2020-01,East,2.0,0.0,30.0,1\n\
         2020-01,mean of stations,,,27.5,3\n2020-02,East,2.0,0.0,7.5,1\n2020-02,mean of stations,,,7.5,1\n"
    );
    folder.assert_drawn_in_color("means.png");
}

#[cfg(unix)]
#[test]
fn there_may_be_more_maps_than_open_files() {
    let folder = Folder::new();
    let hours = (0..48).map(|hour| format!("0,0,2020-01-0{} {}:00,1\n", 1 + hour / 24, hour % 24));
    folder.write("hours.csv", format!("x,y,t,v\n{}", hours.collect::<String>()));
    let arguments = "idw hours.csv --time t --aggregate hour --size 1x1 --bounds 0,0,1,1";
    assert!(folder.run_after("ulimit -n 20", &format!("{arguments} -o m.tif")).status.success());
    assert_eq!(folder.names().iter().filter(|name| name.starts_with("m_2020-01-0")).count(), 48);
    folder.fails(&format!("{arguments} --plot m.png"), 2, "--periods");
}

#[test]
fn bad_input_is_exit_2_and_writes_nothing() {
    let folder = folder();
    folder.write("leap.csv", AIR.replace("31.01", "30.02"));
    fs::create_dir(folder.path("m_2020-02.tif")).unwrap();
    let grid = "--size 2x2 --bounds 0,0,1,1";
    for (arguments, words) in [
        (format!("{MONTHS} {grid} --periods 2020-03"), "from 2020-01 to 2020-02"),
        (format!("{MONTHS} {grid} -o m.tif"), "m_2020-02.tif"),
        (format!("{MONTHS} {grid} --station owner"), "\"owner\""),
        (format!("{MONTHS} --cross-validate"), "cannot be used with"),
        (format!("{MONTHS} --station-means s.csv -o m.tif"), "--size"),
        (format!("idw air.csv --time date {grid}"), "--aggregate"),
        ("idw square.csv --station-means s.csv".into(), "--time"),
        (format!("idw leap.csv --time date --aggregate day {grid} -o m.tif"), "leap.csv, line 4"),
    ] {
        folder.refuses(&arguments, words);
    }
}
