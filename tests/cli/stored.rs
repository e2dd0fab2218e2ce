//! Files that users have stored still open, and mean what they did. The figures are from when each was written.

use serde_json::json;

use super::*;

fn stored(field: &str) -> Folder {
    Folder::new().with_copy(&format!("tests/stored/1/{field}"), ".")
}

#[track_caller]
fn assert_has(result: &Value, keys: &[&str], want: &[f64]) {
    let got = keys.iter().map(|key| result.pointer(&format!("/{key}")).unwrap());
    assert_close(&Vec::from_iter(got.flat_map(numbers)), want, 1e-5);
}

const FLOW: [&str; 6] =
    ["steps", "emitted_m3", "solid_m3", "lost_m3", "area_m2", "probes/gully/arrival_s"];

#[test]
fn scenarios() {
    let folder = stored("lava");
    for (name, want) in [
        ("basic", [113.0, 6700.0, 2797.564615, 3902.435385, 3000.0, 80.0]),
        ("fv2", [60.0, 13360.0, 3557.253007, 5306.568520, 8000.0, 0.0]),
        ("defaults", [1877.0, 2700.0, 909.841573, 1790.158427, 900.0, 180.0]),
        ("fv2_defaults", [1783.0, 2520.0, 1181.216997, 1338.783003, 3900.0, 360.0]),
    ] {
        assert_has(&folder.json(&format!("lava {name}.toml")), &FLOW, &want);
    }
    let keys = ["runs", "area_m2", "max_probability", "max_thickness_m"];
    assert_has(&folder.json("hazard basic.toml"), &keys, &[4.0, 2700.0, 0.75, 3.067923]);
    assert_has(&folder.json("hazard fv2.toml"), &keys, &[4.0, 8000.0, 1.0, 3.021321]);

    folder.json("lava basic.toml -o flow");
    let fit = "calibrate basic.toml --compare flow/arrival.asc --population 4 --generations 1";
    assert_eq!(folder.json(fit)["ranges"], json!({ "a_vent": [0.2, 1.0] }));
}

#[test]
fn lava_states() {
    for (name, want) in [
        ("basic", [40.0, 5500.0, 518.872054, 2615.062783, 3000.0, 80.0]),
        ("fv2", [40.0, 13360.0, 3453.401058, 4751.260920, 8000.0, 0.0]),
    ] {
        let folder = stored("lava").with_copy(&format!("tests/stored/1/lava/{name}"), "state");
        let run = |flags: &str| folder.json(&format!("lava {name}.toml {flags}"));
        assert_has(&run("--resume state --steps 40"), &FLOW, &want);
        let (resumed, unbroken) = (run("--resume state"), run(""));
        assert_eq!(resumed["resumed_at_step"], 40);
        let want = FLOW.map(|key| unbroken.pointer(&format!("/{key}")).unwrap().as_f64().unwrap());
        assert_has(&resumed, &FLOW, &want);
    }
}

#[test]
fn a_model() {
    let folder = stored("gmdh");
    folder.write("new.csv", "a,b,c,d,e,wet,soil\n0,0,0,0,1,0,clay\n1,2,3,4,5,1,sand\n");
    let second =
        3.258544 + 1.940193 + 6.078066 - 0.5063225 * 6.0 + 0.300336 * 16.0 + 1.5813446 * 5.0;
    assert_has(&folder.json("predict model.json new.csv"), &["predictions"], &[3.258544, second]);
    folder.write("new.csv", folder.read("new.csv").replace("clay", "peat"));
    folder.fails("predict model.json new.csv", 2, "peat");
}

#[test]
fn a_checkpoint() {
    let folder = stored("gmdh");
    let search = "gmdh rows.csv --target y --categorical soil --degree 2 --max-terms 7 --include a \
                  --top 3 --test-every 4 --holdout 0.2 --seed 3";
    // No fresh search reaches this count.
    folder.write("checkpoint.json", folder.read("checkpoint.json").replace("3640552.0", "1e12"));
    let resumed = folder.json(&format!("{search} --checkpoint checkpoint.json"));
    assert!(resumed["models_visited"].as_f64() > Some(1e12));
    let fresh = folder.json(search);
    ["proven", "top", "by_size"].iter().for_each(|key| assert_eq!(resumed[key], fresh[key]));
    assert!((resumed["best"]["criterion"].as_f64().unwrap() - 21.4819).abs() < 1e-4);
}

#[test]
fn an_experiments_result() {
    let folder = experiments::nearly_done(&[]).with_copy("tests/stored/1/experiment", "out");
    let before: Value = serde_json::from_str(&folder.read("out/ybus.json")).unwrap();
    let report = folder.json("experiment all -o out");
    assert_eq!(named(&report["experiments"], "ybus")["findings"], before["findings"]);
    let page = folder.read("out/report.html");
    let rows = before["tables"][0]["rows"].as_array().unwrap();
    for cell in rows.iter().flat_map(|it| it.as_array().unwrap()) {
        assert!(page.contains(&format!(">{}</t", cell.as_str().unwrap())), "{cell}");
    }
    assert!(rows.len() > 4 && page.contains("NVIDIA H100") && !page.contains("is missing"));
}
