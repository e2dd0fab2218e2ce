//! Finds the path that loses least and the greatest flow in a file of arcs with gains and capacities,
//! and then paths in a large random network.
//!
//!     cargo run --release -p ferrowarp --example networks -- data/canals.csv Reservoir Orchard

use ferrowarp::Device;
use ferrowarp::networks::{
    FlowSolver, MaxFlow, Network, Objective, PathFinder, PathOptions, ReadOptions, Recipe, Search,
};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [file, from, to] = &arguments[..] else {
        return Err("give a network, and two of its nodes".into());
    };
    let (device, options) = (Device::auto(), PathOptions::default().objective(Objective::Loss));

    let network = Network::read(file, &ReadOptions::default().for_flow())?;
    let (source, sink) = (network.node(from)?, network.node(to)?);
    let labels = |nodes: &[u32]| {
        nodes.iter().filter_map(|&it| network.label(it)).collect::<Vec<_>>().join(", ")
    };
    let mut finder = PathFinder::new(&device, &network, options)?;
    match finder.path(source, sink)? {
        Search::Found(path) => {
            println!("{:.4} arrives, by {}", (-path.cost()).exp(), labels(path.nodes()))
        }
        Search::Unreachable => println!("nothing arrives"),
        Search::NegativeCycle(cycle) => println!("each turn of {} gains", labels(cycle.nodes())),
    }

    match FlowSolver::new(&device, network.clone())?.solve(source, sink)? {
        MaxFlow::Found(flow) => {
            println!("at most {:.4} arrives, of {:.4} sent", flow.delivered(), flow.sent());
            for bottleneck in flow.bottlenecks() {
                let ends = [network.tails(), network.heads()].map(|it| it[bottleneck.arc as usize]);
                println!(
                    "a unit of capacity at {} is worth {:.4}",
                    labels(&ends),
                    bottleneck.worth
                );
            }
        }
        MaxFlow::Unbounded(walk) => println!("{} arcs can deliver any amount", walk.len()),
    }

    // This network is made on the device that searches it, and is never copied.
    let recipe = Recipe::new(3000).paths(1).probability(0.1).gains(0.5, 1.0).seed(7);
    let mut finder = PathFinder::generated(&device, &recipe, options)?;
    if let Search::Found(tree) = finder.tree(0)? {
        let worst = tree.distances().iter().copied().fold(0.0, f64::max);
        println!("every random node gets {:.4} or more, says {}", (-worst).exp(), finder.device());
    }
    Ok(())
}
