//! `ferrowarp variogram` and `ferrowarp krige`: their answers, their files and their refusals.

use serde_json::json;

use super::*;

/// Values that rise by 1 at each step along a line. So γ(h) is h²/2.
const RAMP: &str = "x,y,v\n0,0,0\n1,0,1\n2,0,2\n3,0,3\n4,0,4\n";
/// Samples are farther apart than this range, so each weighs the same away from them.
const SHORT_RANGE: &str = "--psill 3 --nugget 1 --range 1";

#[test]
fn a_variogram_lists_the_bins_that_have_pairs() {
    let folder = Folder::new();
    folder.write("ramp.csv", RAMP);
    let bins = folder.json("variogram ramp.csv --cutoff 3 --lags 6 --directions 0,90 -o bins.csv");
    let want = json!({ "pairs": [4, 3, 2], "distance": [1.0, 2.0, 3.0], "gamma": [0.5, 2.0, 4.5] });
    for key in ["pairs", "distance", "gamma"] {
        assert_eq!([&bins[key], &bins["directions"][1][key]], [&want[key]; 2]);
        assert_eq!(bins["directions"][0][key], json!([]));
    }
    let rows =
        ",4,1.0,0.5\n,3,2.0,2.0\n,2,3.0,4.5\n90.0,4,1.0,0.5\n90.0,3,2.0,2.0\n90.0,2,3.0,4.5\n";
    assert_eq!(folder.read("bins.csv"), format!("direction,pairs,distance,gamma\n{rows}"));
}

#[test]
fn krige_fits_the_model_that_variogram_does() {
    let folder = Folder::new();
    folder.write("zinc.csv", include_str!("../../data/soil_zinc.csv"));
    for flags in
        ["--model exponential --lags 9 --drift linear", "--model matern32 --anisotropy 60,0.5"]
    {
        let run = |command| {
            folder.json(&format!("{command} zinc.csv --value zinc_ppm {flags} --plot figure.png"))
        };
        let model = &run("variogram")["model"];
        folder.assert_drawn_in_color("figure.png");
        assert!(
            model["range"].is_f64()
                && model["anisotropy"].is_object() == flags.contains("anisotropy")
        );
        assert_eq!(&run("krige --size 9x7")["model"], model);
        folder.assert_drawn_in_color("figure.png");
    }
}

#[test]
fn estimates_come_with_their_variances() {
    // Four independent samples of variance 4: their mean is 3, and a new value is 4 + 4/4 from it.
    let folder = Folder::new();
    folder.write("wells.csv", "x,y\n5,5\n10,0\n");
    let points = folder
        .json(&format!("krige square.csv {SHORT_RANGE} --at wells.csv -o out.csv --plot out.png"));
    assert_close(
        &numbers(&json!([points["predictions"], points["variances"]])),
        &[3.0, 2.0, 5.0, 0.0],
        1e-14,
    );
    assert_eq!(
        points["model"],
        json!({ "type": "spherical", "nugget": 1.0, "psill": 3.0, "range": 1.0 })
    );
    let table = folder.read("out.csv");
    assert!(
        table.starts_with("x,y,prediction,variance\n") && table.ends_with("\n10,0,2.0,0.0\n"),
        "{table}"
    );

    let grid = format!(
        "krige square.csv {SHORT_RANGE} --size 2x1 --bounds -2,-2,6,2 --radius 3 --print-grid"
    );
    let map = folder.json(&format!("{grid} -o map.asc --variance-output variance.asc"));
    assert_eq!(
        [&map["grid"], &map["variance_grid"]],
        [&json!([[1.0, null]]), &json!([[0.0, null]])]
    );
    assert!(
        folder.read("map.asc").ends_with("\n1.0 -9999\n")
            && folder.read("variance.asc").ends_with("\n0.0 -9999\n")
    );
    assert!(!folder.json(&format!("{grid} --no-variance")).to_string().contains("variance"));

    // Each corner is predicted as the mean of the other three.
    let errors = folder.json(&format!("krige square.csv {SHORT_RANGE} --cross-validate"));
    assert_close(&numbers(&errors["mae"]), &[2.0], 1e-14);
}

#[test]
fn no_solution_is_exit_3_with_the_json_and_no_map() {
    let folder = Folder::new();
    folder.write("ramp.csv", RAMP);
    folder.write("twins.csv", "x,y,v\n0,0,1\n1e-9,0,2\n5,5,3\n");
    let before = folder.names();
    for (arguments, status, words) in [
        ("square.csv", "no_fit", "--cutoff"),
        ("ramp.csv --cutoff 4 --drift linear", "no_fit", "--psill"),
        ("twins.csv --model gaussian --psill 1 --range 9", "singular", "nugget"),
        ("ramp.csv --psill 1 --range 9 --drift linear", "singular", "on a line"),
    ] {
        let answer = folder
            .unsolved(&format!("krige {arguments} --size 2x2 --bounds 0,0,1,1 -o m.tif"), words);
        assert_eq!(
            (&answer["status"], answer["model"].is_null()),
            (&json!(status), status == "no_fit")
        );
        assert_eq!(folder.names(), before);
    }
    let twins = "krige twins.csv --model gaussian --psill 1 --range 9 --size 2x2 --neighbors 32";
    assert_eq!(folder.json(twins)["empty"], 4);
    let bins = folder.unsolved("variogram ramp.csv --model gaussian --plot bins.png", "three bins");
    assert_eq!(bins["pairs"], json!([4]));
    folder.assert_drawn_in_color("bins.png");
}

#[test]
fn doubtful_models_come_with_a_note() {
    let folder = Folder::new();
    folder.write("ramp.csv", RAMP);
    folder.write("zigzag.csv", "x,y,v\n0,0,0\n1,0,9\n2,0,1\n3,0,8\n4,0,2\n");
    folder.write("fiji.csv", "lon,lat,v\n179,-17,1\n-179,-18,2\n");
    for (arguments, words) in [
        ("variogram ramp.csv --cutoff 4 --model spherical", "no sill"),
        ("krige zigzag.csv --cutoff 4 --cross-validate", "pure nugget"),
        ("variogram fiji.csv", "--cutoff"),
    ] {
        assert!(
            folder.json(arguments)["notes"][0].as_str().unwrap().contains(words),
            "{arguments}"
        );
    }
    assert!(folder.json("variogram fiji.csv --cutoff 900")["notes"].is_null());
}

#[test]
fn bad_flags_are_exit_2_and_write_nothing() {
    let folder = Folder::new();
    folder.write("globe.csv", "lat,lon,v\n40,116,1\n41,117,2\n");
    for (arguments, words) in [
        ("variogram square.csv --lags 0 -o b.csv", "lags"),
        ("variogram square.csv --cutoff -1", "cutoff"),
        ("variogram square.csv --directions 0 --direction-tolerance 91", "tolerance"),
        ("variogram globe.csv --directions 0,90", "planar"),
        ("variogram square.csv --anisotropy 30,2", "ratio"),
        ("krige square.csv", "--cross-validate"),
        ("krige square.csv --size 2x2 --psill 1", "--range"),
        ("krige square.csv --size 2x2 --nugget 1", "--psill"),
        ("krige square.csv --size 2x2 --psill 1 --range 0 -o m.tif", "range"),
        ("krige square.csv --size 2x2 --psill 1 --range 5 --lags 3", "--lags"),
        ("krige square.csv --size 2x2 --station none", "\"none\""),
        ("krige square.csv --size 2x2 --neighbors 0", "at least 1"),
        ("krige globe.csv --size 2x2 --psill 1 --range 9 --anisotropy 0,0.5", "planar"),
        ("krige square.csv --size 2x2 -o m.tif --variance-output m.tif", "another output"),
        (
            "krige square.csv --size 2x2 --no-variance --variance-output m.tif",
            "cannot be used with",
        ),
        ("krige square.csv --cross-validate --variance-output m.tif", "cannot be used with"),
    ] {
        folder.refuses(arguments, words);
    }
}
