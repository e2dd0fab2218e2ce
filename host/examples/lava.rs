//! Runs a scenario, and maps the hazard from vents that might open round its own.
//!
//!     cargo run --release -p ferrowarp --example lava -- data/volcano.toml probability.asc

use ferrowarp::io::{OutputFile, TableFormat};
use ferrowarp::lava::{Hazard, Scenario, Schedule, Simulator};
use ferrowarp::{Device, Precision};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [scenario, output] = &arguments[..] else {
        return Err("give a scenario, and a raster to write".into());
    };
    let (scenario, output) =
        (Scenario::read(scenario, TableFormat::default())?, OutputFile::create(output)?);
    let (terrain, eruption) = (scenario.terrain(), scenario.eruption());
    let mut simulator = Simulator::new(&Device::auto(), terrain, Precision::F64);

    let flow = simulator.run(eruption)?;
    println!("{} m² are covered after {} s", flow.totals().area, flow.time());

    let [x, y] = *eruption.vent_places().first().ok_or("the scenario has no vent")?;
    let hazard = Hazard::default()
        .lattice(terrain, 100.0, [x - 150.0, y - 150.0, x + 150.0, y + 150.0])?
        .class(Schedule::of_volume(2e4, 3600.0)?, 0.8)
        .class(Schedule::of_volume(1e5, 7200.0)?, 0.2);
    let map = simulator.hazard(eruption, &hazard)?;
    terrain.raster().write_alike(output, map.probability.values(), Precision::F32)?;
    println!("{} runs, on {}", map.runs, simulator.device());
    Ok(())
}
