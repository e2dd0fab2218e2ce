//! Finds the path that loses least and the greatest flow in a file of arcs with gains and capacities,
//! and then paths in a large random network.
//!
//!     cargo run --release -p ferrowarp --example networks -- data/canals.csv Reservoir Orchard

use ferrowarp::Device;
use ferrowarp::io::TableFormat;
use ferrowarp::networks::{
    FlowSolver, Network, NoPath, Objective, PathFinder, PathOptions, ReadOptions, Recipe,
};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [file, from, to] = &arguments[..] else {
        return Err("give a network, and two of its nodes".into());
    };
    let (device, options) = (Device::auto(), PathOptions::default().objective(Objective::Loss));

    let network = Network::read(file, &ReadOptions::default().for_flow(), TableFormat::default())?;
    let (source, sink) = (network.node(from)?, network.node(to)?);
    let labels = |nodes: &[u32]| {
        nodes.iter().filter_map(|&it| network.label(it)).collect::<Vec<_>>().join(", ")
    };
    let mut finder = PathFinder::new(&device, &network, options)?;
    match finder.path(source, sink)? {
        Ok(path) => {
            println!("{:.4} arrives, by {}", (-path.cost()).exp(), labels(path.nodes()))
        }
        Err(NoPath::NegativeCycle(cycle)) => {
            println!("each turn of {} gains", labels(cycle.nodes()))
        }
        Err(reason) => println!("{reason}"),
    }

    // The second `?` takes a sound question with no answer for a failure too.
    let flow = FlowSolver::new(&device, network.clone())?.solve(source, sink)??;
    println!("at most {:.4} arrives, of {:.4} sent", flow.delivered(), flow.sent());
    for bottleneck in flow.bottlenecks() {
        let ends = [network.tails(), network.heads()].map(|it| it[bottleneck.arc as usize]);
        println!("a unit of capacity at {} is worth {:.4}", labels(&ends), bottleneck.worth);
    }

    // This network is made on the device that searches it, and is never copied.
    let recipe = Recipe::new(3000).probability(0.1).gains(0.5, 1.0).seed(7);
    let mut finder = PathFinder::generated(&device, &recipe, options)?;
    let worst = finder.tree(0)??.distances().iter().copied().fold(0.0, f64::max);
    println!("every random node gets {:.4} or more, says {}", (-worst).exp(), finder.device());
    Ok(())
}
