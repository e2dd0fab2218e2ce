//! NaN, infinities, zeros, negatives and extremes, in flags and in files.

use super::*;

const ODD: [&str; 7] = ["nan", "inf", "-inf", "0", "-1", "1e300", "1e-300"];

/// A job is refused, or has no solution, or gives a number at `result`, or says why it gives none.
#[track_caller]
fn check(folder: &Folder, job: &str, result: &str) {
    let output = folder.command(BINARY, &format!("{job} --json")).output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    match output.status.code() {
        Some(0) => {
            let json: Value = serde_json::from_slice(&output.stdout).unwrap();
            let is_explained = json["notes"].is_array() || json["empty"].as_u64() > Some(0);
            let found = numbers(json.pointer(result).unwrap_or_else(|| panic!("{job}: {json}")));
            assert!(is_explained || found.iter().all(|it| it.is_finite()), "{job}: {json}");
        }
        Some(2 | 3) => assert!(!message.trim().is_empty(), "{job}"),
        _ => panic!("{job}: {message}"),
    }
}

const SCENARIO: &str = "steps = 3\nthreshold = 0.01\n[plane]\nrows = 9\ncols = 9\ncell = 10\nslope = 0.1\n\
    [params]\ndt = 30\ncooling = 1e-14\n[initial]\nthickness = 0.5\ntemperature = 1300\n\
    [[vent]]\nx = 45\ny = 45\nrate = 5\nduration = 100\nstart = 0\n";

#[test]
fn no_flag_gives_a_panic_or_a_silent_nan() {
    let folder = Folder::new().with_data(&["valley.m", "bricks.csv", "canals.csv"]);
    folder.write("s.toml", SCENARIO);
    folder.write("t.csv", "x,y,t,v\n0,0,2020-01-01,1\n9,9,2020-01-02,2\n");
    for (job, result, flags) in [
        ("path canals.csv --from Reservoir", "/reached", "max-cost=@ threads=@ gpu=@"),
        ("generate", "/arcs", "nodes=@"),
        (
            "generate --nodes 9",
            "/arcs",
            "paths=@ cycles=@ probability=@ seed=@ costs=@,5 capacities=1,@ gains=@,1",
        ),
        ("idw square.csv", "/mean", "size=@x2 cell-size=@"),
        (
            "idw square.csv --size 2x2",
            "/mean",
            "nodata=@ bounds=@,0,9,9 exceed=@ power=@ neighbors=@ radius=@",
        ),
        ("idw t.csv --size 2x2 --time t --aggregate all", "/periods/0/mean", "min-coverage=@"),
        (
            "variogram square.csv",
            "/cutoff",
            "lags=@ cutoff=@ anisotropy=@,0.5 anisotropy=9,@ directions=@",
        ),
        ("variogram square.csv --directions 0", "/cutoff", "tolerance=@"),
        ("krige square.csv --size 2x2 --range 20", "/mean", "psill=@"),
        ("krige square.csv --size 2x2 --range 20 --transform log", "/mean", "psill=@"),
        ("krige square.csv --size 2x2 --psill 1", "/variance_mean", "range=@"),
        (
            "krige square.csv --size 2x2 --psill 1 --range 20",
            "/mean",
            "nugget=@ neighbors=@ radius=@",
        ),
        ("lava s.toml -o flow", "/area_m2", "steps=@ snapshot-every=@"),
        (
            "calibrate s.toml --compare flow/thickness.tif",
            "/overlap/jaccard",
            "population=@ generations=@",
        ),
        ("powerflow valley.m", "/losses_mw", "tolerance=@ max-iterations=@ monte-carlo=@"),
        ("powerflow valley.m --monte-carlo 2", "/counts/ok", "spread=@ gen-spread=@ seed=@"),
        ("contingency valley.m", "/counts/ok", "branches=@ generators=1-@"),
        (
            "gmdh bricks.csv --target strength_mpa",
            "/best/criterion",
            "holdout=@ degree=@ max-terms=@ test-every=@ test-fraction=@ top=@",
        ),
    ] {
        for (flag, odd) in flags.split(' ').flat_map(|flag| ODD.map(|odd| (flag, odd))) {
            check(&folder, &format!("{job} --{}", flag.replace('@', odd)), result);
        }
    }
}

#[test]
fn no_value_in_a_file_gives_a_panic_or_a_silent_nan() {
    let folder = Folder::new().with_data(&["valley.m"]);
    folder.write("q.csv", "from,to,demand\na,c,1e100\n");
    let samples = [
        "x,y,v\n",
        "x,y,v\n1,2,3\n",
        "x,y,v\n0,0,@\n1,0,2\n0,1,3\n2,2,@\n",
        "x,y,v\n0,0,1e100\n@,0,2\n0,@,3\n@,@,7\n",
    ];
    let arcs = ["from,to,cost,gain\n", "from,to,cost,gain\na,b,@,@\nb,c,@,@\n"];
    let edit = |it: &str| format!("{}mpc.{it} = @;", folder.read("valley.m"));
    let grids = [
        "baseMVA",
        "bus(3,3)",
        "bus(3,8)",
        "bus(3,12)",
        "gen(2,6)",
        "branch(5,4)",
        "branch(5,6)",
        "branch(5,9)",
    ]
    .map(edit);
    let each_line = SCENARIO.lines().filter_map(|line| {
        Some(SCENARIO.replace(line, &format!("{}= @", line.split_once('=')?.0)))
    });
    let scenarios = Vec::from_iter(each_line);
    let (grids, scenarios) =
        (grids.each_ref().map(|it| &**it), Vec::from_iter(scenarios.iter().map(|it| &**it)));
    for (job, result, texts) in [
        ("idw in.csv --size 2x2", "/mean", &samples[..]),
        ("krige in.csv --cross-validate --psill 1 --range 2 --nugget 1", "/z_rms", &samples[2..3]),
        ("gmdh in.csv --target v --criterion aic", "/best/coefficients", &samples),
        ("path in.csv --from a --to c --objective loss", "/delivery_rate", &arcs),
        ("route in.csv --queries q.csv", "/total_cost", &arcs),
        ("powerflow in.csv", "/severity", &grids),
        ("jacobian in.csv", "/value", &grids),
        ("lava in.csv", "/molten_m3", &scenarios),
    ] {
        for (text, odd) in texts.iter().flat_map(|text| ODD.map(|odd| (text, odd))) {
            folder.write("in.csv", text.replace('@', odd));
            check(&folder, job, result);
        }
    }
}
