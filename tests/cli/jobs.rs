//! The worked job of each field's page, run from the page's own commands.

use serde_json::json;

use super::*;

/// Runs the commands under a page's heading "A whole job", and returns their JSON.
fn run_job(page: &str) -> (Folder, Vec<Value>) {
    let folder = Folder::new().with_copy("data", "data");
    let text = fs::read_to_string(in_repository("docs").join(page)).unwrap();
    let commands = docs::shell_blocks(text.split_once("## A whole job").unwrap().1).remove(0);
    let commands = commands.iter();
    let outputs = commands.map(|it| folder.json(it.strip_prefix("ferrowarp ").unwrap())).collect();
    (folder, outputs)
}

#[test]
fn the_grid_engineer() {
    let (folder, outputs) = run_job("power.md");
    let [solved, study] = &outputs[..] else { panic!() };
    assert_eq!(study["counts"]["islanded"], 0);
    assert_eq!(study["outages"].as_array().unwrap().len(), 14 + 4 + 3);
    assert_eq!(named(&study["outages"], "branch 14")["lost_load_mw"], 18.0);
    assert_eq!(named(&study["outages"], "the wind farm's yard")["lost_generation_mw"], 50.0);
    assert_close(&numbers(&study["base"]["losses_mw"]), &numbers(&solved["losses_mw"]), 1e-6);
    let broken =
        |it: &Value| ["overloads", "voltage_violations"].map(|key| it[key].as_u64().unwrap_or(0));
    let rows: u64 = study["outages"].as_array().unwrap().iter().flat_map(broken).sum();
    assert!(rows > 0 && folder.read("study/violations.csv").lines().count() as u64 == rows + 1);
}

#[test]
fn the_volcanologist() {
    let (folder, outputs) = run_job("lava.md");
    let [forecast, revised] = &outputs[..] else { panic!() };
    assert_eq!(revised["emitted_m3"], forecast["emitted_m3"].as_f64().unwrap() + 7200.0 * 20.0);
    let at_hut = |flow: &Value| flow["probes"]["hut"]["thickness_m"].as_f64().unwrap();
    assert!(revised["notes"].is_null() && at_hut(forecast) > 1.0 && at_hut(revised) == 0.0);
    assert!(folder.read("revised/outline.geojson").contains("MultiPolygon"));
}

#[test]
fn the_air_quality_analyst() {
    let (folder, outputs) = run_job("maps.md");
    let [half_year, validation, map] = &outputs[..] else { panic!() };
    assert_eq!(half_year["left_out"][0]["name"], "Works");
    // These two are counted in air_no2.csv, which has the same readings in long form.
    let busiest = named(&half_year["periods"][0]["stations"], "Ring road");
    assert_eq!([&busiest["readings"], &busiest["exceedances"]], [175, 15]);
    assert!((validation["z_rms"].as_f64().unwrap() - 1.0).abs() < 0.1);
    assert!(
        folder
            .read("zinc_errors.csv")
            .starts_with("easting,northing,observed,prediction,residual,variance,z_score\n")
    );
    assert!(map["min"].as_f64().unwrap() > 0.0 && map["exceeding"].as_u64().unwrap() > 0);
    assert!(
        half_year["periods"][0]["empty"].as_u64().unwrap() > 0
            && folder.path("no2_all.tif").exists()
    );
}

#[test]
fn the_transport_modeller() {
    let (folder, outputs) = run_job("routes.md");
    let [before, during, catchment] = &outputs[..] else { panic!() };
    // These are from NetworkX, on libosmium's reading of the file.
    let totals = json!([before["total_cost"], during["total_cost"], catchment["reached"]]);
    assert_close(&numbers(&totals), &[521_841.872, 615_536.785, 242.0], 1e-3);
    assert!(during["unserved_demand"] == 0.0 && during["from_nodes"] == before["from_nodes"]);
    let on_bridge =
        |file| folder.read(file).lines().find(|it| it.starts_with("247,277,")).map(String::from);
    assert!(
        on_bridge("before.csv").unwrap().ends_with(",546.5") && on_bridge("during.csv").is_none()
    );
    ["during.png", "catchment.png"].into_iter().for_each(|it| folder.assert_drawn_in_color(it));
}

#[test]
fn the_statistician() {
    let (_, outputs) = run_job("gmdh.md");
    let [found, applied] = &outputs[..] else { panic!() };
    // These are from R's lm, on the first 150 rows.
    let of = |object: &Value, keys: &[&str]| {
        numbers(&keys.iter().map(|&key| object[key].clone()).collect())
    };
    let best = &found["best"];
    let terms = [
        "area_m2",
        "age_years",
        "district=Harbour",
        "heating=heat pump",
        "area_m2*district=Suburb",
        "age_years*district=Harbour",
    ];
    assert_eq!(best["terms"], json!(terms));
    let coefficients =
        [266.636_123, 7.500_637, -1.832_222, -112.678_885, 47.056_404, -2.293_762, 0.728_767];
    assert_close(&of(best, &["intercept", "coefficients"]), &coefficients, 1e-6);
    let errors = [9.623_100, 0.100_376, 0.117_351, 12.523_847, 5.706_680, 0.078_553, 0.254_387];
    assert_close(&of(best, &["intercept_standard_error", "standard_errors"]), &errors, 1e-6);
    assert_close(&of(best, &["r_squared", "adjusted_r_squared"]), &[0.977_806, 0.976_875], 1e-6);
    assert_close(&of(&found["holdout"], &["rmse", "r_squared"]), &[36.066_126, 0.964_843], 1e-6);
    assert_close(&of(applied, &["rmse"]), &[38.944_892], 1e-6);
}
