//! `demo`, `devices`, the manuals, and the examples in `--help`.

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

    for command in commands(&folder).iter().filter(|it| *it != "demo") {
        let help = folder.stdout_of(BINARY, &format!("{command} --help"));
        let example = help.lines().last().unwrap().trim().strip_prefix("ferrowarp ").unwrap();
        assert!(example.starts_with(command) && !folder.stdout_of(BINARY, example).is_empty());
    }
}

/// Those that the program's own help lists.
fn commands(folder: &Folder) -> Vec<String> {
    let help = folder.stdout_of(BINARY, "--help");
    let lines = help.lines().skip_while(|it| *it != "Commands:").skip(1);
    let names = lines.map_while(|it| it.split_whitespace().next()).take_while(|it| *it != "help");
    let names = Vec::from_iter(names.map(String::from));
    assert!(names.len() > 20, "{names:?}");
    names
}

#[test]
fn each_command_has_a_man_page_and_completions() {
    let folder = Folder::new();
    folder.json("man -o man1");
    let script = folder.stdout_of(BINARY, "completions fish");
    for command in commands(&folder) {
        let page = folder.read(&format!("man1/ferrowarp-{command}.1"));
        assert!(page.contains(r"\-\-device") && page.contains(&format!("ferrowarp {command}")));
        assert!(script.contains(&format!("-a \"{command}\"")), "{command}");
    }
}

#[test]
fn with_no_gpu_auto_says_why_and_gpu_is_exit_1() {
    let folder = Folder::new();
    let devices = folder.json("devices --threads 3");
    assert_eq!((&devices["cpu_threads"], &devices["gpus"]), (&json!(3), &json!([])));
    let problem = devices["gpu_problem"].as_str().unwrap();
    assert!(folder.json("idw square.csv --size 2x2")["device_note"].is_string());
    for command in [
        "idw square.csv --size 2x2",
        "demo",
        "devices",
        "experiment speed",
        "experiment all -o all",
    ] {
        folder.fails(&format!("{command} --device gpu"), 1, problem);
    }
}
