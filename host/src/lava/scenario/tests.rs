use super::*;

const PLANE: &str = "[plane]\nrows = 9\ncols = 9\ncell = 10\nslope = 0.1\n";
const VENT: &str = "[[vent]]\nname = 'main'\nx = 45\ny = 45\nrate = 1\nduration = 60\n";

fn read(bytes: impl AsRef<[u8]>) -> Result<Scenario> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("flow.toml"), bytes).unwrap();
    Scenario::read(folder.path().join("flow.toml"), TableFormat::default())
}

#[test]
fn a_scenario_reads_the_same_however_it_is_saved() {
    let plain = format!("# Étna\nsteps = 4\n{PLANE}{VENT}");
    let want = format!("{:?}", read(&plain).unwrap().eruption());
    let wide: Vec<u8> =
        format!("\u{feff}{plain}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin: Vec<u8> = plain.chars().map(|it| it as u8).collect();
    let others = [
        format!("\u{feff}{}", plain.replace('\n', "\r\n")),
        plain.replace("rate = 1", "volume = 6e1"),
    ];
    for bytes in others.map(String::into_bytes).into_iter().chain([wide, latin]) {
        assert_eq!(format!("{:?}", read(bytes).unwrap().eruption()), want);
    }
}

#[test]
fn a_fault_is_named_with_its_line() {
    // The plane has lines 1 to 5.
    let after = |text: &str| format!("{PLANE}{text}");
    let hazard = |text: &str| after(&format!("[hazard]\n{text}\n{VENT}"));
    for (text, words) in [
        (format!("format_version = 2\nlater = 1\n{PLANE}"), "line 1: format_version is 2"),
        (format!("step = 3\n{PLANE}"), "line 1: unknown field `step`"),
        (format!("\nthreshold = -1\n{PLANE}"), "line 2: threshold must be"),
        (format!("steps = -1\n{PLANE}"), "in \"steps = -1\""),
        (format!("dem = 'a.asc'\n{PLANE}"), "give either dem"),
        (r#"dem = "C:\Users\dem.tif""#.into(), "in 'single quotes'"),
        (r#"dem = "data\terrain.tif""#.into(), "in 'single quotes'"),
        (PLANE.replace("cell = 10", "cell = 0"), "line 1: a plane needs a cell above 0"),
        (
            after("[params]\ndt = 30\nrelaxation = 2"),
            "line 8: relaxation must be above 0, and at most 1",
        ),
        (after("[params]\ndt = nan"), "line 7: dt must be"),
        (after("[params]\ncolling = 0"), "line 7: \"colling\" is not a parameter"),
        (after("[params]\nt_sol = 1400"), "line 6: the temperatures must be"),
        (
            after(&VENT.replace("duration", "interval")),
            "line 6: vent \"main\": give rate and duration",
        ),
        (
            after(&VENT.replace("x = 45", "x = 95")),
            "line 6: vent \"main\" at (95, 45) lies outside",
        ),
        (after(&format!("{VENT}start = -5")), "line 6: vent \"main\": a start must be"),
        (
            after("[[probe]]\nname = 'p'\nx = 1\ny = 0"),
            "line 6: probe \"p\" at (1, 0) lies outside",
        ),
        (
            after(&"[[probe]]\nname = 'p'\nx = 1\ny = 1\n".repeat(2)),
            "line 10: probe \"p\" has the name",
        ),
        (
            after("[calibrate]\ndt = [9, 1]"),
            "line 7: the range of dt must have its lower end first",
        ),
        (after("[calibrate]\ndt = [1, 2, 3]"), "line 7: the range of dt must be [lowest"),
        (format!("model = 'fv3'\n{PLANE}"), "line 1: unknown variant `fv3`"),
        (after("[params]\nhc_sol = 9"), "line 7: hc_sol is not a parameter of model = \"basic\""),
        (format!("model = 'fv2'\n{PLANE}[calibrate]\na_sol = [1, 2]"), "line 8: a_sol is not"),
        (format!("model = 'fv2'\n{PLANE}[params]\ndelta = 1\ncooling = 0"), "line 7: give either"),
        (after("[[barrier]]\npoints = [[1, 1]]\nheight = 2"), "line 6: barrier 1 needs two points"),
        (after("[[barrier]]\npoints = [[1, 1], [5, 5, 5]]\nheight = 2"), "line 6: each point"),
        (after("[[barrier]]\npoints = [[1, 1], [5, 95]]\nheight = 2"), "(5, 95) lies outside"),
        (after(""), "a hazard map needs sites"),
        (after(&format!("{VENT}{}", VENT.replace("60", "90"))), "needs a [[hazard.class]]"),
        (hazard("spacing = 10\nvents = 'a.csv'"), "line 6: give either vents or spacing"),
        (hazard("spacing = 10\nbounds = [200, 0, 300, 90]"), "line 6: no site of the lattice"),
        (hazard("spacing = 1e-9"), "line 6: the lattice has over"),
        (
            hazard("[[hazard.class]]\nvolume = 5\nduration = 0"),
            "line 7: class 1: a volume needs a duration",
        ),
    ] {
        let error = read(&text).and_then(|scenario| scenario.hazard()).unwrap_err();
        assert!(
            matches!(error, Error::Input { .. }) && error.to_string().contains(words),
            "{error}"
        );
    }
}
