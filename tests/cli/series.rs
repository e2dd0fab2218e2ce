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
    let west = json!({ "name": "=West", "x": 0.0, "y": 0.0, "mean": 25.0, "readings": 2, "coverage": 2.0 / 53.0, "interval_s": 50_400.0 });
    assert_eq!(answer["periods"][0]["stations"][0], west);
    let table = folder.read("means.csv");
    assert_eq!(
        Vec::from_iter(table.lines().map(|it| it.rsplit_once(',').unwrap().0)).join("\n"),
        "period,station,X,Y,mean,readings\n2020-01,'=West,0.0,0.0,25.0,2\n2020-01,East,2.0,0.0,30.0,1\n\
         2020-01,mean of stations,,,27.5,3\n2020-02,East,2.0,0.0,7.5,1\n2020-02,mean of stations,,,7.5,1"
    );
    folder.assert_drawn_in_color("means.png");
}

#[test]
fn stations_are_joined_to_long_and_wide_tables() {
    let folder = folder();
    folder.write("sites.csv", "Name,X,Y\n=west,0,0\neast,2,0\nclosed,,\n");
    folder.write("long.csv", AIR.replace("X;Y;", "").replace(";0;0;", ";").replace(";2;0;", ";"));
    folder.write(
        "wide.csv",
        "Date,=West,flag,East\n2020-01-30 10:00,10,ok,30\n2020-01-31,40,,\n2020-02-01,NA,,7.5\n",
    );
    let flags = "--time date --aggregate month --size 1x1 --bounds 0,-1,2,1";
    let want = &folder.json(&format!("idw air.csv {flags}"))["periods"];
    for table in ["long.csv", "wide.csv"] {
        assert_eq!(
            &folder.json(&format!("idw {table} --stations sites.csv {flags}"))["periods"],
            want
        );
    }
    folder.write("means.csv", "site,no2\nEast,3\n=West,1\n");
    assert_eq!(
        folder.json("idw means.csv --stations sites.csv --size 1x1 --bounds 0,-1,2,1")["mean"],
        2.0
    );
    for (table, words) in [
        (
            "site,date,v\nEast,2020-01-01,1\nSouth,2020-01-01,2",
            "line 3: \"South\" in column \"site\" is no station of sites.csv",
        ),
        ("site,date,v\nclosed,2020-01-01,1", "has no coordinates in sites.csv"),
        ("date,East,Wets\n2020-01-01,1,2", "line 2: \"2\" in column \"Wets\" is a number"),
        ("date,code,v\n2020-01-01,East,2", "give --station"),
    ] {
        folder.write("bad.csv", table);
        folder.refuses(&format!("idw bad.csv --stations sites.csv {flags}"), words);
    }
}

#[test]
fn a_station_with_too_few_readings_is_left_out() {
    let folder = Folder::new();
    let day = |day: u32| {
        format!(
            "a,0,0,2020-01-0{day},{day}\nb,2,0,2020-01-0{day},{}\n",
            if day < 3 { "90" } else { "" }
        )
    };
    folder.write("days.csv", format!("site,x,y,t,v\n{}", (1..=4).map(day).collect::<String>()));
    let flags = "idw days.csv --time t --size 1x1 --bounds 0,-1,2,1 --exceed 2 --min-coverage 75%";
    let all = folder.json(&format!("{flags} --aggregate all --station-means means.csv"));
    assert_eq!(
        [&all["periods"][0]["mean"], &all["periods"][0]["exceeding"]],
        [&json!(2.5), &json!(1)]
    );
    assert_eq!(
        [&all["left_out"][0]["name"], &all["left_out"][0]["coverage"]],
        [&json!("b"), &json!(0.5)]
    );
    assert!(folder.read("means.csv").ends_with(
        "\nall,a,0.0,0.0,2.5,4,1.0,2\nall,b,2.0,0.0,,2,0.5,2\nall,mean of stations,,,2.5,4,,\n"
    ));
    assert_eq!(
        folder.unsolved(&format!("{flags} --aggregate year"), "--aggregate all")["status"],
        "no_coverage"
    );
}

#[test]
fn each_station_is_held_to_its_own_schedule() {
    let folder = Folder::new();
    folder.write("sites.csv", "site,x,y\nhourly,0,0\ndaily,1,0\nbrief,2,0\nrare,3,0\ndead,4,0\n");
    let row = |half_hour: usize| {
        let (day, hour, minute) = (1 + half_hour / 48, half_hour / 2 % 24, 30 * (half_hour % 2));
        let cell = |every: usize, days| {
            if half_hour.is_multiple_of(every) && day <= days { "1" } else { "" }
        };
        let cells = [cell(2, 20), cell(48, 20), cell(1, 5), cell(48, 3)].join(",");
        format!("2020-01-{day:02} {hour}:{minute:02},{cells},\n")
    };
    folder.write(
        "t.csv",
        format!("t,hourly,daily,brief,rare,dead\n{}", (0..20 * 48).map(row).collect::<String>()),
    );
    let all = "idw t.csv --stations sites.csv --time t --aggregate all --station-means m.csv";
    let got = folder.json(all);
    let stations = got["periods"][0]["stations"].as_array().unwrap();
    let coverages: Vec<f64> = stations.iter().flat_map(|it| numbers(&it["coverage"])).collect();
    assert_close(&coverages, &[1.0, 1.0, 0.25, 3.0 / 480.0], 1e-15);
    assert_eq!(got["silent_stations"], json!(["dead"]));

    folder.refuses(&format!("{all} --value daily"), "picks none of them");
    folder.refuses(&format!("{all} --station code"), "no column is called \"code\"");
    folder.write("sites.csv", folder.read("sites.csv").replace("rare,3", "rare,1"));
    folder.refuses(all, "line 2: \"rare\" has the place of \"daily\"");
}

#[test]
fn a_stamp_may_end_its_hour() {
    let (folder, days) =
        (folder(), "idw air.csv --time date --aggregate day --station-means m.csv");
    folder.write("air.csv", "x,y,date,v\n0,0,2020-12-31 23:00,1\n0,0,2020-12-31 24:00,3\n");
    let got = folder.json(&format!("{days} --stamped-at-end"));
    let [day] = &got["periods"].as_array().unwrap()[..] else { panic!("{got}") };
    assert_eq!([&day["period"], &day["mean_of_stations"]], [&json!("2020-12-31"), &json!(2.0)]);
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
