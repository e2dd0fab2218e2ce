//! `powerflow`, `contingency`, `ybus` and `jacobian`.

use serde_json::{Value, json};

use crate::{BINARY, Folder, assert_close, numbers};

/// A load behind two lines with no resistance, and a spur. It has a solution in closed form.
const CASE: &str = "function mpc = pair
mpc.baseMVA = 100;
mpc.bus = [10 3 0 0 0 0 1 1 0 110 1 1.1 0.9; 20 1 100 0 0 0 1 1 0 110 1 1.1 0.98
           30 1 0 0 0 0 1 1 0 110 1 1.1 0.9; 40 4 0 0 0 0 1 1 0 110 1 1.1 0.9];
mpc.gen = [10 0 0 90 -90 1 100 1 200 0];
mpc.branch = [10 20 0 0.2 0 80 0 0 0 0 1; 10 20 0 0.3 0 80 0 0 0 0 1; 10 30 0 0.1 0 0 0 0 0 0 1];
";

/// The load's voltage and angle, for its power and the reactance in per unit.
fn exact(power: f64, reactance: f64) -> [f64; 2] {
    let angle = (2.0 * power * reactance).asin() / 2.0;
    [angle.cos(), -angle.to_degrees()]
}

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("pair.m", CASE);
    folder
}

fn column(list: &Value, key: &str) -> Value {
    list.as_array().unwrap().iter().map(|it| it[key].clone()).collect()
}

fn cells(table: &str, row: usize) -> Vec<f64> {
    table.lines().nth(row).unwrap().split(',').map(|it| it.parse().unwrap_or(f64::NAN)).collect()
}

#[test]
fn a_case_is_solved_and_written() {
    let (folder, [vm, va]) = (folder(), exact(1.0, 0.12));
    let json = folder.json("powerflow pair.m -o out --plot profile.png");
    assert_close(&numbers(&json["vm_pu"]), &[1.0, vm, 1.0, f64::NAN], 1e-9);
    assert_close(&numbers(&json["va_deg"]), &[0.0, va, 0.0, f64::NAN], 1e-7);
    assert_close(&numbers(&json["p_from_mw"]), &[60.0, 40.0, 0.0], 1e-6);
    assert_eq!(
        [&json["min_vm_bus"], &json["max_loading_branch"], &json["slack_bus"]],
        [&json!(20), &json!(1), &json!([10])]
    );
    assert_close(&cells(&folder.read("out/buses.csv"), 2)[3..5], &[vm, va], 1e-7);
    assert_close(
        &cells(&folder.read("out/generators.csv"), 1)[..4],
        &[1.0, 10.0, f64::NAN, 100.0],
        1e-6,
    );
    assert_close(&cells(&folder.read("out/branches.csv"), 2)[..4], &[2.0, 10.0, 20.0, 40.0], 1e-6);
    folder.assert_drawn_in_color("profile.png");
    assert!(folder.stdout_of(BINARY, "powerflow pair.m").contains("Limits broken: none"));
}

#[test]
fn outages_are_ranked() {
    let folder = folder();
    let json = folder.json("contingency pair.m -o n1.csv --voltages v.csv --plot n1.png");
    assert_eq!(column(&json["outages"], "status"), json!(["ok", "ok", "islanded"]));
    assert_eq!(column(&json["outages"], "rank"), json!([1, 2, null]));
    assert_eq!(column(&json["outages"], "voltage_violations"), json!([1, 1, null]));
    let ([vm, va], voltages) = (exact(1.0, 0.3), folder.read("v.csv"));
    assert!(voltages.starts_with("name,vm_10,vm_20,vm_30,vm_40,va_10,"));
    assert_close(
        &cells(&voltages, 1),
        &[f64::NAN, 1.0, vm, 1.0, f64::NAN, 0.0, va, 0.0, f64::NAN],
        1e-6,
    );
    assert!(voltages.ends_with("\nbranch 3,,,,,,,,\n"));
    let table = folder.read("n1.csv");
    assert!(
        table.starts_with("name,branch,from_bus,to_bus,generator,status,rank,min_vm_pu,")
            && table.contains("\nbranch 3,3,10,30,,islanded,,,")
    );
    assert_close(&cells(&table, 1)[6..9], &[1.0, vm, 20.0], 1e-7);
    folder.assert_drawn_in_color("n1.png");
    assert_eq!(
        column(&folder.json("contingency pair.m --branches 3,2-3")["outages"], "branch"),
        json!([2, 3])
    );
}

#[test]
fn listed_outages_give_their_violations_and_what_they_cut_off() {
    let folder = folder();
    folder.write("pair.m", format!("{CASE}mpc.branch(:, 7) = [50; 110; 0]; mpc.bus(3, 3) = 7;"));
    folder.write(
        "list.csv",
        "Name;Branch;From_bus;To_bus\r\nstorm;2;10;20\r\ndark;;20;10\r\nstorm;3.0;;\r\nmild;1 + 3;;\r\n",
    );
    let json =
        folder.json("contingency pair.m --outages list.csv --solve-islands --rating B -o out");
    let outages = &json["outages"];
    assert_eq!(column(outages, "name"), json!(["storm", "dark", "mild"]));
    assert_eq!(column(outages, "rank"), json!([1, 2, 3]));
    assert_eq!(column(outages, "lost_load_mw"), json!([7.0, 100.0, 7.0]));
    assert_eq!(json["violations"], json!({ "new": 2, "in_base": 1 }));
    let (table, [vm, va]) = (folder.read("out/violations.csv"), exact(1.0, 0.2));
    let rows: Vec<_> = table.lines().collect();
    assert!(rows[1].starts_with("storm,low_voltage,20,,,,") && rows[1].ends_with(",true"));
    assert!(rows[2].starts_with("storm,overload,,1,10,20,") && rows[2].ends_with(",false"));
    assert_close(&cells(&table, 1)[6..9], &[vm, 0.98, exact(1.0, 0.12)[0]], 1e-7);
    assert_close(&cells(&table, 2)[6..8], &[200.0 / va.to_radians().cos(), 100.0], 1e-5);
    for (table, words) in [
        ("name,line\na,1", "line 1: the column \"line\" is none of"),
        ("name,generator\na,2", "line 2: \"2\" in column \"generator\" should list rows"),
        ("from_bus,to_bus\n20,30", "line 2: no branch joins buses 20 and 30"),
        ("name,branch\na,", "line 2: this row names no branch"),
        ("name,branch\na,1\n,2", "line 3: this row has no name"),
        ("branch,from_bus,to_bus\n3,10,20", "line 2: branch 3 does not join"),
    ] {
        folder.write("bad.csv", table);
        folder.refuses("contingency pair.m --outages bad.csv", words);
    }
    folder.write("list.csv", "branch\n1 3\n");
    let unnamed = folder.json("contingency pair.m --outages list.csv");
    assert_eq!(column(&unnamed["outages"], "name"), json!(["branch 1 + branch 3"]));
}

#[test]
fn the_main_part_of_a_split_case_is_solved_and_written() {
    let folder = folder();
    folder.write("split.m", format!("{CASE}mpc.branch(3, 11) = 0; mpc.bus(3, 3) = 7;"));
    let json = folder.json("powerflow split.m --solve-islands -o solved.m");
    assert_eq!([&json["islanded_buses"], &json["lost_load_mw"]], [&json!([30]), &json!(7.0)]);
    let again = folder.json("powerflow solved.m");
    assert_eq!([&again["iterations"], &again["vm_pu"]], [&json!(0), &json["vm_pu"]]);
}

#[test]
fn scenarios_come_from_a_spreadsheet_and_names_stay_text() {
    let folder = folder();
    folder.write(
        "plans.csv",
        "Plans\r\nName;Load_Scale; PD_20;Outage;\r\n=1+1;0,5;;;\r\n;2;80;2;\r\ntoo much;9;;;\r\n",
    );
    let json = folder.json("powerflow pair.m --scenarios plans.csv -o out");
    assert_eq!(column(&json["scenarios"], "name"), json!(["=1+1", "2", "too much"]));
    let lowest = numbers(&column(&json["scenarios"], "min_vm_pu"));
    assert_close(&lowest, &[exact(0.5, 0.12)[0], exact(0.8, 0.2)[0], f64::NAN], 1e-7);
    assert_eq!(json["counts"], json!({ "ok": 2, "islanded": 0, "not_converged": 1 }));
    assert!(folder.read("out/scenarios.csv").contains("\n'=1+1,ok,"));
    for (table, words) in [
        ("name,pd_99\na,1", "line 1: the column \"pd_99\" names bus 99"),
        ("name,pg_2\na,1", "generator 2"),
        ("name,loads\na,1", "\"loads\" is none of"),
        ("pd_20,PD_20\n1,1", "twice"),
        ("name,outage\na,4", "line 2: \"4\" in column \"outage\" is no branch"),
        ("name,load_scale,\na,1,5", "has no header"),
        ("name,load_scale\n", "no scenario"),
        ("name,pd_20\na,#N/A", "line 2: \"#N/A\""),
    ] {
        folder.write("bad.csv", table);
        folder.refuses("powerflow pair.m --scenarios bad.csv -o rows.csv", words);
    }
}

#[test]
fn a_monte_carlo_run_gives_each_limit_its_chance() {
    let folder = folder();
    let json = folder.json("powerflow pair.m --monte-carlo 4000 --spread 0.8 -o out");
    // The load is even over 0.2 to 1.8 p.u., and its voltage is 0.98 at this load.
    let critical = (2.0 * 0.98_f64.acos()).sin() / 0.24;
    let chances = numbers(&json["voltage_violation_probability"]);
    assert_close(&chances, &[0.0, (1.8 - critical) / 1.6, 0.0, 0.0], 0.02);
    assert_eq!(cells(&folder.read("out/buses.csv"), 2), [20.0, chances[1]]);
    assert_eq!(cells(&folder.read("out/branches.csv"), 1)[3], json["overload_probability"][0]);
    let on_one_thread = folder.json("powerflow pair.m --monte-carlo 4000 --spread 0.8 --threads 1");
    assert_eq!(on_one_thread["scenarios"], json["scenarios"]);
}

#[test]
fn matrices_are_written_as_matrix_market() {
    let folder = folder();
    let ybus = folder.json("ybus pair.m -o y.mtx --plot y.png");
    assert_eq!([&ybus["bus"], &ybus["col"]], [&json!([10, 20, 30]), &json!([1, 2, 3, 1, 2, 1, 3])]);
    let pair = 1.0 / 0.12;
    assert_close(
        &numbers(&ybus["b"]),
        &[-pair - 10.0, pair, 10.0, pair, -pair, 10.0, -10.0],
        1e-12,
    );
    assert!(
        folder
            .read("y.mtx")
            .starts_with("%%MatrixMarket matrix coordinate complex general\n3 3 7\n1 1 0.0 -18.3")
    );
    folder.assert_drawn_in_color("y.png");
    let jacobian = folder.json("jacobian pair.m --flat-start -o j.mtx");
    assert_close(
        &numbers(&jacobian["value"]),
        &[pair, 0.0, 10.0, 0.0, 0.0, pair, 0.0, 10.0],
        1e-12,
    );
    assert!(
        folder
            .read("j.mtx")
            .starts_with("%%MatrixMarket matrix coordinate real general\n4 4 8\n1 1 8.3")
    );
}

#[test]
fn a_case_with_no_solution_says_why_and_writes_nothing() {
    let folder = folder();
    for (change, words) in [
        ("mpc.bus(2, 3) = 900", "\"largest_mismatches\":[{\"bus\":20"),
        ("mpc.branch(3, 11) = 0", "\"islanded_buses\":[30]"),
    ] {
        folder.write("bad.m", format!("{CASE}{change}"));
        for command in
            ["powerflow bad.m --plot out.png --json", "contingency bad.m -o out.csv --json"]
        {
            let output = folder.command(BINARY, command).output().unwrap();
            assert_eq!(output.status.code(), Some(3));
            assert!(String::from_utf8(output.stdout).unwrap().contains(words));
        }
    }
    assert_eq!(folder.names(), ["bad.m", "pair.m", "square.csv"]);
}

#[test]
fn bad_flags_are_refused() {
    let folder = folder();
    for (arguments, words) in [
        ("powerflow pair.m --tolerance -1", "tolerance"),
        ("powerflow pair.m --spread 0.2", "--monte-carlo"),
        ("powerflow pair.m --voltages v.csv", "--monte-carlo"),
        ("powerflow pair.m --monte-carlo 10000000000", "limit"),
        ("powerflow pair.m --monte-carlo 5 --scenarios square.csv", "cannot be used with"),
        ("powerflow square.csv", "line 1"),
        ("powerflow pair.m -o out.csv", "name a folder"),
        ("contingency pair.m --branches 2-4", "row 4"),
        ("contingency pair.m --generators 2", "row 2"),
        ("powerflow pair.m --distributed-slack", "none has any"),
        ("powerflow pair.m -o solved.raw", "a folder, or a .m file"),
        ("contingency pair.m -o out.xlsx", ".csv"),
        ("ybus pair.m -o pair.m", "also an input"),
    ] {
        folder.refuses(arguments, words);
    }
}

#[test]
fn what_is_not_enforced_or_not_checked_is_named() {
    let folder = Folder::new();
    folder.write(
        "tight.m",
        "mpc.version = '2'; mpc.baseMVA = 100;\n\
         mpc.bus = [1 3 0 0 0 0 1 1 0 110 1 1.1 0.9; 2 2 50 30 0 0 1 1 0 110 1 1.1 0.9];\n\
         mpc.gen = [1 0 0 99 -99 1 100 1 99 0; 2 10 0 5 -5 1 100 1 99 0];\n\
         mpc.branch = [1 2 0 0.1 0 0 0 0 0 0 1];\n",
    );
    assert_eq!(folder.json("powerflow tight.m -o out")["generators_outside_q_limits"], json!([2]));
    let table = folder.read("out/generators.csv");
    assert!(table.contains("\n1,1,false,") && table.contains("\n2,2,true,"), "{table}");
    let held = folder.json("powerflow tight.m --enforce-q-limits");
    assert_eq!(held["generators_outside_q_limits"], json!([]));
    assert_eq!(
        folder.json("contingency tight.m")["notes"][0],
        "no branch has a rating, so none can overload"
    );
}
