//! `gmdh` and `predict`.

use serde_json::json;

use super::*;

/// `height` is 3 + 2 `=sun` − `water` · `=sun` exactly, and one row lacks a cell.
const PLANTS: &str = "plot;water;=sun;soil;height\n\
    a;1;2;7;5\nb;2;5;1;3\nc;3;1;4;2\nd;0,5;4;2;9\ne;4;3;9;-3\nf;;3;1;0\ng;5;2;3;-3\nh;1,5;6;8;6\ni;0;1;5;5\n";

/// Columns of numbers from a fixed recurrence, and last a `y` of the same kind.
fn noise(rows: usize, features: usize) -> String {
    let mut state = 1_u64;
    let mut cell = |_| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 44).to_string()
    };
    let header: String = (0..features).map(|it| format!("x{it},")).collect();
    let rows =
        (0..rows).map(|_| (0..=features).map(&mut cell).collect::<Vec<_>>().join(",") + "\n");
    header + "y\n" + &rows.collect::<String>()
}

#[test]
fn a_model_is_found_saved_drawn_and_applied() {
    let folder = Folder::new();
    folder.write("plants.csv", PLANTS);
    let search = "gmdh plants.csv --target Height --degree 2 --criterion aic --max-terms 3";
    let found = folder.json(&format!("{search} --top 2 -o model.json --plot fit.png"));
    assert_eq!(found["best"]["terms"], json!(["=sun", "water*=sun"]));
    assert_close(&numbers(&found["best"]["coefficients"]), &[2.0, -1.0], 1e-12);
    let counts = ["rows_used", "rows_dropped", "models_evaluated"].map(|key| found[key].clone());
    assert_eq!((json!(counts), &found["ignored_columns"]), (json!([8, 1, 129]), &json!(["plot"])));
    assert!(found["proven"] == true && found["models_per_second"].is_null());
    folder.assert_drawn_in_color("fit.png");
    assert!(folder.stdout_of(BINARY, search).contains("\nheight = 3 + 2 =sun - 1 water*=sun\n"));
    let forced = folder.json(&format!("{search} --include soil --no-pruning"));
    assert_eq!(forced["best"]["terms"], json!(["=sun", "soil", "water*=sun"]));
    assert!(forced["models_per_second"].is_f64());

    folder.write("new.csv", "=SUN,note,water\n10,@home,1\n\n?,,2\n");
    let applied = folder.json("predict model.json new.csv -o out.csv");
    assert_close(&numbers(&applied["predictions"]), &[13.0, f64::NAN], 1e-12);
    let table = folder.read("out.csv");
    assert!(
        table.starts_with("'=SUN,note,water,predicted_height\n10,'@home,1,1")
            && table.ends_with("?,,2,\n")
    );
}

#[test]
fn bad_questions_are_refused_and_sound_ones_may_have_no_answer() {
    let folder = Folder::new();
    folder.write("plants.csv", PLANTS);
    folder.write("wide.csv", noise(90, 51));
    folder.write("notes.json", "{}");
    folder.write("tiny.csv", "a,y\n1e-250,1e90\n2e-250,3e90\n4e-250,4e90\n");
    for (arguments, words) in [
        ("gmdh plants.csv --target plot -o m.json", "line 2: column \"plot\" is text"),
        ("gmdh plants.csv --target height --degree 3", "1 or 2"),
        ("gmdh plants.csv --target height --include height", "not among the features"),
        ("gmdh plants.csv --target height --include soil^2", "needs --degree 2"),
        ("gmdh tiny.csv --target y --criterion aic -o m.json", "too large to store"),
        ("gmdh plants.csv --target height --criterion bic --test-every 2", "no test rows"),
        ("gmdh plants.csv --target height --checkpoint plants.csv", "also an input"),
        ("gmdh plants.csv --target height --checkpoint notes.json", "not a checkpoint"),
        ("gmdh wide.csv --target y", "--max-terms"),
        ("predict notes.json plants.csv -o out.csv", "not a model"),
    ] {
        folder.refuses(arguments, words);
    }
    assert_eq!(folder.read("notes.json"), "{}");

    let output = folder
        .command(BINARY, "gmdh square.csv --target x --test-every 2 --json")
        .output()
        .unwrap();
    let printed: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!((output.status.code(), &printed["status"]), (Some(3), &json!("too_few_rows")));
}

#[test]
fn a_name_may_hold_a_comma_and_columns_with_gaps_are_named() {
    let folder = Folder::new();
    folder.write("t.csv", "\"w,kg\",b,c,y\n1,5,,2\n2,3,,5\n3,,,5\n4,1,7,9\n5,4,,9\n");
    let search = r#"gmdh t.csv --target y --criterion aic --features "w,kg",b --include "w,kg""#;
    let found = folder.json(search);
    assert_eq!(found["candidates"], json!(["w,kg", "b"]));
    assert_eq!(found["by_size"][0]["terms"], json!(["w,kg"]));
    let output = folder.command(BINARY, "gmdh t.csv --target y").output().unwrap();
    assert!(String::from_utf8(output.stdout).unwrap().contains("4 rows (c lacks 4, b lacks 1)"));
}

#[test]
fn a_checkpoint_gives_the_same_answer_again() {
    let folder = Folder::new();
    folder.write("noise.csv", noise(40, 15));
    let search = "gmdh noise.csv --target y --top 3 --checkpoint saved";
    let [first, again] = [search; 2].map(|it| folder.json(it));
    assert!(["top", "by_size", "models_visited"].iter().all(|&key| first[key] == again[key]));
    folder.refuses(&format!("{search} --criterion bias"), "other data or options");
    folder.write("saved", folder.read("saved").replacen("[\n    [", "[[99,", 1));
    folder.refuses(search, "damaged");
}

#[test]
#[cfg(unix)]
fn ctrl_c_shows_the_best_so_far_and_the_search_goes_on_later() {
    use std::process::Stdio;

    let folder = Folder::new();
    folder.write("noise.csv", noise(90, 48));
    folder.write("model.json", "old");
    fs::create_dir(folder.path("disk")).unwrap();
    let interrupt = |loses_disk: bool| {
        let saved = || fs::read(folder.path("disk/saved")).ok();
        let search =
            "gmdh noise.csv --target y --no-pruning --checkpoint disk/saved -o model.json --json";
        let (before, mut endless) = (saved(), folder.command(BINARY, search));
        let mut child = endless.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        while saved() == before {
            assert!(child.try_wait().unwrap().is_none());
            std::thread::yield_now();
        }
        if loses_disk {
            fs::remove_dir_all(folder.path("disk")).unwrap();
        }
        let kill = format!("kill -INT {}", child.id());
        assert!(folder.command("sh", "-c").arg(kill).status().unwrap().success());
        let output = child.wait_with_output().unwrap();
        let printed: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!((output.status.code(), &printed["status"]), (Some(1), &json!("interrupted")));
        assert!(printed["proven"] == false && printed["best"]["size"].is_u64());
        assert_eq!(printed["notes"].to_string().contains("out of date"), loses_disk);
        printed["models_visited"].as_u64().unwrap()
    };
    assert!(interrupt(false) < interrupt(true));
    assert_eq!(folder.read("model.json"), "old");
    assert_eq!(folder.names(), ["model.json", "noise.csv", "square.csv"]);
}

#[test]
fn the_even_split_is_even_and_a_counter_is_not() {
    let folder = Folder::new();
    let study = folder.json("experiment gmdh-balance --quick --only m16 -o out");
    let [counter, even] = ["binary_counter", "even_split"].map(|it| numbers(&study["loads"][it]));
    let mean = even.iter().sum::<f64>() / even.len() as f64;
    assert_eq!(counter.iter().sum::<f64>(), even.iter().sum::<f64>());
    assert!(even.iter().all(|it| (it / mean - 1.0).abs() < 0.05) && counter[127] > 2.0 * mean);
    folder.assert_drawn_in_color("out/gmdh-balance_loads.png");
}

/// `y` is 1 + 2 `a`, plus 10 for the kind "=b" and less 4 for size 10. Only a row with a gap has the kind z.
const KINDS: &str = "a,kind,size,y\n1,c,2,3\n2,=b,10,11\n3,=a,10.0,3\n,z,2,0\n5,=b,2,21\n4,?,2,0\n\
    7,=a,9,15\n6,c,10,9\n9,=b,9,29\n8,=a,2,17\n2,c,9,5\n3,d,2,8\n1,c,9,6\n";

#[test]
fn categories_become_indicators_and_the_model_keeps_their_levels() {
    let folder = Folder::new();
    folder.write("t.csv", KINDS);
    let search = "gmdh t.csv --target y --features a --categorical Kind,size --criterion bic";
    let found = folder.json(&format!("{search} --holdout 0.2 -o model.json"));
    assert_eq!(found["candidates"], json!(["a", "kind==b", "kind=c", "size=9", "size=10"]));
    assert_eq!(found["best"]["terms"], json!(["a", "kind==b", "size=10"]));
    assert_close(&numbers(&found["best"]["coefficients"]), &[2.0, 10.0, -4.0], 1e-12);
    let held = json!([
        found["rows_used"],
        found["holdout"]["rows"],
        found["holdout"]["rows_skipped"],
        found["holdout"]["rmse"]
    ]);
    assert_close(&numbers(&held), &[9.0, 1.0, 1.0, 3.0], 1e-12);
    let forced = folder.json(&format!("{search} --include size --max-terms 2"));
    assert_eq!(forced["best"]["terms"], json!(["size=9", "size=10"]));
    let against_c = folder.json("gmdh t.csv --target y --features a --categorical kind=c");
    assert_eq!(against_c["candidates"], json!(["a", "kind==a", "kind==b", "kind=d"]));

    folder.write("new.csv", "size;kind;a;y\n10,0;'=b;1;12\n2;c;0,5;-2\n9;;1;3\n9;=a;1;unknown\n");
    let applied = folder.json("predict model.json new.csv");
    assert_close(&numbers(&applied["predictions"]), &[9.0, 2.0, f64::NAN, 3.0], 1e-12);
    let accuracy = json!([applied["rows_scored"], applied["rmse"], applied["r_squared"]]);
    assert_close(&numbers(&accuracy), &[2.0, 12.5_f64.sqrt(), 1.0 - 25.0 / 98.0], 1e-12);

    folder.write("twice.csv", "k,k=b,y\na,1,1\nb,2,3\n");
    for (arguments, words) in [
        (
            "predict model.json t.csv -o out.csv",
            "t.csv, line 5: \"z\" in column \"kind\" is a level that the model has not seen",
        ),
        ("gmdh t.csv --target y --features kind", "needs --categorical"),
        ("gmdh t.csv --target y --categorical y", "cannot be categorical"),
        ("gmdh twice.csv --target y --categorical k", "two columns are called \"k=b\""),
        ("gmdh t.csv --target y --holdout 1", "between 0 and 1"),
        ("gmdh t.csv --target y --holdout 0.01", "takes 0 of the 12 rows"),
        ("gmdh t.csv --target y --holdout 90%", "must leave three"),
        ("gmdh t.csv --target y --categorical kind=z", "no row that is used has the level \"z\""),
    ] {
        folder.refuses(arguments, words);
    }
}

#[test]
fn rows_that_are_held_out_do_not_touch_the_model() {
    let (folder, table) = (Folder::new(), noise(40, 6));
    let search = |text: &str, flags: &str| {
        folder.write("t.csv", text);
        folder.json(&format!("gmdh t.csv --target y {flags}"))
    };
    let first_rows = table.lines().take(31).collect::<Vec<_>>().join("\n");
    assert_eq!(search(&table, "--holdout 0.25")["by_size"], search(&first_rows, "")["by_size"]);

    // A row is held out just if spoiling its target leaves the model as it was.
    let (seeded, lines) = ("--holdout 0.25 --seed 3", Vec::from_iter(table.lines()));
    let model = search(&table, seeded)["best"].clone();
    let is_held = |row: &usize| {
        let spoiled = table.replace(lines[*row], &format!("{}1", lines[*row]));
        search(&spoiled, seeded)["best"] == model
    };
    let held: Vec<usize> = (1..=40).filter(is_held).collect();
    assert!(held.len() == 10 && held[0] < 20, "{held:?}");
}

#[test]
fn an_excluded_column_gives_no_term_and_its_gaps_drop_no_row() {
    let folder = Folder::new();
    folder.write("rows.csv", "id,a,y\n1,1,2\n,2,5\n3,3,6\n4,5,9\n5,8,17\n");
    let job = "gmdh rows.csv --target y --criterion bic --exclude";
    let fit = folder.json(&format!("{job} ID"));
    assert_eq!([&fit["candidates"], &fit["rows_used"]], [&json!(["a"]), &json!(5)]);
    folder.fails(&format!("{job} y"), 2, "cannot be excluded");
    folder.fails(&format!("{job} b"), 2, "\"b\"");
    folder.fails("predict rows.csv rows.csv", 2, "this is not a model");
}
