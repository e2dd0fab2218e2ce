//! Tables as people save them, through whole commands.

use std::fs::File;

use serde_json::json;

use super::*;

#[test]
fn any_table_can_come_from_standard_input() {
    let folder =
        Folder::new().with_data(&["canals.csv", "bricks.csv", "valley.m", "valley_outages.csv"]);
    for (job, name) in [
        ("idw @ --size 2x2 --print-grid", "square.csv"),
        ("idw square.csv --at @", "square.csv"),
        ("path @ --from Reservoir", "canals.csv"),
        ("route canals.csv --queries @", "canals.csv"),
        ("contingency valley.m --outages @", "valley_outages.csv"),
        ("gmdh @ --target strength_mpa", "bricks.csv"),
    ] {
        let mut piped = folder.command(BINARY, &format!("{} --json", job.replace('@', "-")));
        let output = piped.stdin(File::open(folder.path(name)).unwrap()).output().unwrap();
        let mut json: Value = serde_json::from_slice(&output.stdout).unwrap();
        json.as_object_mut().unwrap().remove("seconds");
        assert_eq!(json, folder.result(&job.replace('@', name)), "{job}");
    }
    folder.refuses("idw - --size 2x2", "standard input: the file is empty");
    folder.refuses("idw - --at -", "only one input can be -");
    folder.refuses("idw square.csv --size 2x2 -o -", "an output has to be a file");
}

#[test]
fn one_late_day_shows_the_order_of_a_column_of_dates() {
    let folder = Folder::new();
    let job = |dates: [&str; 2], flag: &str| {
        folder.write("air.csv", format!("x,y,t,v\n0,0,{},1\n1,1,{},2\n", dates[0], dates[1]));
        format!("idw air.csv --size 1x1 --time t --aggregate day {flag}")
    };
    for (dates, flag) in [
        (["03/04/2020", "13/04/2020"], ""),
        (["4/3/2020", "4/13/2020"], ""),
        (["4/3/20", "4/13/20"], "--dates mdy"),
        (["03/04/2020", "04/04/2020"], "--dates dmy"),
        (["43924", "43925"], "--dates serial"),
    ] {
        assert_eq!(
            folder.json(&job(dates, flag))["periods"][0]["period"],
            "2020-04-03",
            "{dates:?}"
        );
    }
    folder.refuses(
        &job(["04/04/2020", "03/04/2020"], ""),
        "line 3: \"03/04/2020\" in column \"t\" could have its day",
    );
    folder.refuses(&job(["13/04/2020", "04/13/2020"], ""), "--dates dmy");
    folder.refuses(&job(["2020-12-04", "13/04/2020"], ""), "may have swapped");
    folder.refuses(&job(["13/04/2020", "04/13/2020"], "--dates dmy"), "line 3");
}

#[test]
fn a_regression_leaves_out_no_column_for_the_spelling_of_its_numbers() {
    let folder = Folder::new();
    folder.write("d.tsv", "size\ty\n1,000\t3\n2,000\t5\n4,000\t9\n7,000\t15\n");
    let job = "gmdh d.tsv --target y --criterion aic";
    folder.refuses(job, "line 2: \"1,000\" in column \"size\" could mean two numbers");
    for (flag, slope) in [("--thousands comma", 0.002), ("--decimal-comma", 2.0)] {
        assert_close(
            &numbers(&folder.json(&format!("{job} {flag}"))["best"]["coefficients"]),
            &[slope],
            1e-12,
        );
    }
    folder.refuses(&format!("{job} --thousands comma --decimal-comma"), "not both");
}

#[test]
fn a_level_or_a_label_is_the_same_as_another_program_spells_it() {
    let folder = Folder::new();
    folder.write("d.csv", "a,b,y\nTRUE,é,7\nFALSE,é,3\nTRUE,o,5\nFALSE,o,1\nFalse,e\u{301},3\n");
    folder.write("new.csv", "a,b\ntrue,e\u{301}\n");
    folder.json("gmdh d.csv --target y --categorical a=TRUE,b --criterion aic -o m.json");
    assert_close(&numbers(&folder.json("predict m.json new.csv")["predictions"]), &[7.0], 1e-12);
    folder.write("arcs.csv", "from,to,cost\nKo\u{308}ln,Évora,2\n");
    assert_eq!(folder.json("path arcs.csv --from Köln --to E\u{301}vora")["cost"], json!(2.0));
}

#[test]
fn a_table_of_variants_may_have_row_numbers_and_remarks() {
    let folder = Folder::new().with_data(&["valley.m"]);
    for (job, clean, saved) in [
        (
            "powerflow valley.m --scenarios",
            "name,load_scale\na,1.1\n",
            ",Name,Load Scale,Notes\n0,a,1.1,peak\n",
        ),
        (
            "contingency valley.m --outages",
            "name,branch\na,8 9 10\nb,1\n",
            "name;branch;Remarks\na;8+9+10;x\nb;1E+00;\n",
        ),
    ] {
        folder.write("clean.csv", clean);
        folder.write("saved.csv", saved);
        assert_eq!(
            folder.result(&format!("{job} saved.csv")),
            folder.result(&format!("{job} clean.csv"))
        );
    }
}

#[test]
fn numbers_that_are_passed_on_get_decimal_points_and_other_cells_stay() {
    let folder = Folder::new();
    folder.write("at.csv", "x;y;n;host\n0;0;1.234,5;192.168.100.200\n0,0;0;2.000;123 456\n");
    folder.json("idw square.csv --at at.csv -o out.csv");
    let want = ["0,0,1234.5,192.168.100.200,1.0", "0.0,0,2000,123 456,1.0"];
    assert_eq!(Vec::from_iter(folder.read("out.csv").lines().skip(1)), want);
    folder.write("at.csv", "x,y,lines\n0,0,\"101,102,103\"\n");
    folder.json("idw square.csv --at at.csv -o out.csv");
    assert!(folder.read("out.csv").contains("\"101,102,103\""));
}
