//! `ferrowarp demo`: the real commands, on data that the binary carries.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, Parser};
use ferrowarp::Device;

use super::Solver;
use crate::globals::Globals;
use crate::outputs::{self, Files};
use crate::report::Report;

#[derive(Args)]
pub struct Flags {
    /// The folder for the inputs and the pictures
    #[arg(short, long, value_name = "DIR", default_value = "ferrowarp-demo")]
    output: PathBuf,
}

const INPUTS: [(&str, &[u8]); 13] = [
    ("canals.csv", include_bytes!("../../data/canals.csv")),
    ("town.graphml.gz", include_bytes!("../../data/town.graphml.gz")),
    ("trips.csv", include_bytes!("../../data/trips.csv")),
    ("depots.csv", include_bytes!("../../data/depots.csv")),
    ("air_no2.csv", include_bytes!("../../data/air_no2.csv")),
    ("soil_zinc.csv", include_bytes!("../../data/soil_zinc.csv")),
    ("gardens.csv", include_bytes!("../../data/gardens.csv")),
    ("volcano.toml", include_bytes!("../../data/volcano.toml")),
    ("volcano.asc.gz", include_bytes!("../../data/volcano.asc.gz")),
    ("volcano_flow.asc.gz", include_bytes!("../../data/volcano_flow.asc.gz")),
    ("valley.m", include_bytes!("../../data/valley.m")),
    ("bricks.csv", include_bytes!("../../data/bricks.csv")),
    ("new_bricks.csv", include_bytes!("../../data/new_bricks.csv")),
];

/// A key for the JSON, what the step shows, and its arguments. `@` stands for the folder.
const STEPS: [(&str, &str, &str); 20] = [
    (
        "generate",
        "A small random network",
        "generate --nodes 14 --paths 2 --cycles 1 --probability 0.05 --seed 3 -o @random.csv --plot @random.png",
    ),
    (
        "path_cost",
        "The shortest way for water from a reservoir to an orchard (made-up data)",
        "path @canals.csv --from Reservoir --to Orchard",
    ),
    (
        "path_loss",
        "The way on which the least seeps away",
        "path @canals.csv --from Reservoir --to Orchard --objective loss",
    ),
    (
        "flow",
        "The most that all the canals can bring to the orchard, and which of them hold it back",
        "flow @canals.csv --from Reservoir --to Orchard -o @flows.csv",
    ),
    (
        "route",
        "The routes of a morning's trips through a town, and the roads that they crowd (made-up data)",
        "route @town.graphml.gz --queries @trips.csv -o @routes.csv --plot @traffic.png",
    ),
    (
        "matrix",
        "The metres between its depots",
        "matrix @town.graphml.gz --sources @depots.csv --targets @depots.csv",
    ),
    (
        "idw_map",
        "A map of zinc in the soil round a smelter (made-up data)",
        "idw @soil_zinc.csv --value zinc_ppm --power 3 --cell-size 5 --crs EPSG:32635 -o @zinc.tif --plot @zinc.png",
    ),
    (
        "idw_points",
        "The zinc to expect in six gardens",
        "idw @soil_zinc.csv --value zinc_ppm --power 3 --at @gardens.csv",
    ),
    (
        "idw_validation",
        "How far to trust it: each sample, predicted from the others",
        "idw @soil_zinc.csv --value zinc_ppm --power 3 --cross-validate --plot @validation.png",
    ),
    (
        "variogram",
        "How zinc differs with distance",
        "variogram @soil_zinc.csv --value zinc_ppm --model gaussian --plot @variogram.png",
    ),
    (
        "krige_map",
        "The same map by kriging, with how sure it is",
        "krige @soil_zinc.csv --value zinc_ppm --model gaussian --cell-size 10 --plot @kriging.png",
    ),
    (
        "idw_periods",
        "Nitrogen dioxide over a town, in January and in May (made-up data)",
        "idw @air_no2.csv --time date --aggregate month --periods 2020-01,2020-05 --size 400x300 --plot @no2.png",
    ),
    (
        "lava",
        "Where lava goes on a first guess, against where it went (made-up data)",
        "lava @volcano.toml --compare @volcano_flow.asc.gz --plot @lava.png",
    ),
    (
        "calibrate",
        "The parameters that fit that flow",
        "calibrate @volcano.toml --compare @volcano_flow.asc.gz --population 8 --generations 6 -o @fitted.toml --plot @fitted.png",
    ),
    (
        "hazard",
        "With those, where the next eruption may reach",
        "hazard @fitted.toml --plot @hazard.png",
    ),
    (
        "powerflow",
        "The voltages and flows of a regional power grid (made-up data)",
        "powerflow @valley.m --plot @voltages.png",
    ),
    ("contingency", "What the loss of each branch would break", "contingency @valley.m"),
    (
        "monte_carlo",
        "The risks when loads and generation vary",
        "powerflow @valley.m --monte-carlo 1000 --spread 0.3 --gen-spread 0.8 --plot @risks.png",
    ),
    (
        "gmdh",
        "The best of 100,000 equations for the strength of a brick (made-up data)",
        "gmdh @bricks.csv --target strength_mpa --degree 2 --max-terms 5 --criterion bic -o @strength.json --plot @strength.png",
    ),
    ("predict", "What it expects of four new batches", "predict @strength.json @new_bricks.csv"),
];

#[derive(Parser)]
struct Step {
    #[command(subcommand)]
    command: Solver,
    /// A command may ask after the program's own flag.
    #[arg(long, global = true)]
    json: bool,
}

pub fn run(Flags { output: folder }: &Flags, globals: &Globals) -> Result<Report> {
    let mut report = Report::new();
    let device = match globals.gpu_if_any()? {
        Ok(gpu) => {
            report.set_device(gpu.gpu_name().as_deref());
            gpu
        }
        Err(reason) => {
            report.say(format!("No GPU will be used: {reason}\n"));
            Device::cpu()
        }
    };
    outputs::make_folder(folder)?;
    for (name, bytes) in INPUTS {
        Files::reading([])?
            .output(&folder.join(name), &["csv", "toml", "gz", "m"])?
            .commit_bytes(bytes)?;
    }
    for (key, title, arguments) in STEPS {
        // The dot keeps a folder whose name starts with a dash from reading as a flag.
        let is_flag_like = folder.as_os_str().as_encoded_bytes().starts_with(b"-");
        let folder = if is_flag_like { PathBuf::from(".").join(folder) } else { folder.clone() };
        let expand =
            |word: &str| word.strip_prefix('@').map_or(word.into(), |name| folder.join(name));
        let words: Vec<PathBuf> =
            ["ferrowarp"].into_iter().chain(arguments.split(' ')).map(expand).collect();
        let shown: Vec<_> = words.iter().map(|word| word.to_string_lossy()).collect();
        report.say(format!("{title}\n$ {}", shown.join(" ")));
        let Step { command, .. } = Step::try_parse_from(&words)?;
        report.include(key, command.run(|| Ok(device.clone()))?)?;
        report.say("");
    }
    report.say(format!("The pictures are in {}", folder.display()));
    Ok(report)
}
