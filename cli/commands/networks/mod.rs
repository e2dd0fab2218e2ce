//! The commands of the networks field.

mod answers;
mod arcs_file;
mod flags;
mod flow;
mod generate;
mod loads;
mod matrix;
mod matrix_file;
mod matrix_sink;
mod nodes_file;
mod pairs;
mod path;
mod places;
mod route;
mod route_tables;
mod routes_file;
mod table_or_map;

use anyhow::Result;
use clap::Subcommand;
use ferrowarp::networks::Network;

use super::input::OpenDevice;
use crate::report::{Report, count};

/// Costs may be large whole numbers, which people expect in full.
const DIGITS: usize = 12;

#[derive(Subcommand)]
pub enum NetworkCommand {
    /// Make a random network of paths, cycles and chance arcs
    #[command(after_help = "Example:\n  \
        ferrowarp generate --nodes 1000 --paths 10 --cycles 5 --probability 0.01 --seed 7 -o random.csv")]
    Generate(generate::Flags),
    /// Find the cheapest path through a network, or the one that loses least
    #[command(after_help = "Example, on the file that `ferrowarp demo` writes:\n  \
        ferrowarp path ferrowarp-demo/canals.csv --from Reservoir --to Orchard --objective loss")]
    Path(path::Flags),
    /// Find the cheapest route for each of many queries
    #[command(after_help = "Example, on the files that `ferrowarp demo` writes:\n  \
        ferrowarp route ferrowarp-demo/town.graphml.gz --queries ferrowarp-demo/trips.csv -o routes.geojson")]
    Route(route::Flags),
    /// Find the cost from each of some nodes to each of some others, or between all pairs
    #[command(after_help = "Example, on the files that `ferrowarp demo` writes:\n  \
        ferrowarp matrix ferrowarp-demo/town.graphml.gz --sources ferrowarp-demo/depots.csv -o costs.csv")]
    Matrix(matrix::Flags),
    /// Find the most that can reach one node from another, along arcs that lose or gain
    #[command(after_help = "Example, on the file that `ferrowarp demo` writes:\n  \
        ferrowarp flow ferrowarp-demo/canals.csv --from Reservoir --to Orchard -o flows.csv")]
    Flow(flow::Flags),
}

impl NetworkCommand {
    pub fn run(&self, open_device: impl OpenDevice) -> Result<Report> {
        match self {
            Self::Generate(flags) => generate::run(flags, open_device),
            Self::Path(flags) => path::run(flags, open_device),
            Self::Route(flags) => route::run(flags, open_device),
            Self::Matrix(flags) => matrix::run(flags, open_device),
            Self::Flow(flags) => flow::run(flags, open_device),
        }
    }
}

/// A report that starts with the network's size.
fn report_on(network: &Network) -> Report {
    let (nodes, arcs, mut report) = (network.node_count(), network.arc_count(), Report::new());
    report.set("nodes", nodes);
    report.set("arcs", arcs);
    report.say(format!("{} and {}", count(nodes, "node"), count(arcs, "arc")));
    if let Some([closed, repriced]) = network.changed_arcs() {
        report.set("arcs_closed", closed);
        report.set("arcs_repriced", repriced);
        report.say(format!(
            "The changes have closed {}, and repriced {repriced}",
            count(closed, "arc")
        ));
        if closed + repriced == 0 {
            report.note("--changes has no row that closes an arc, or has a cost or a factor");
        }
    }
    report
}

/// The label of a node that the network has.
fn label(network: &Network, node: u32) -> String {
    network.label(node).unwrap_or_default().into()
}

fn labels(network: &Network, nodes: &[u32]) -> Vec<String> {
    nodes.iter().map(|&node| label(network, node)).collect()
}

/// What arrives for each unit that is sent along a walk with this loss.
fn delivery_rate(loss: f64) -> f64 {
    (-loss).exp()
}

/// A walk's labels, without the middle of a long one.
fn abridged(labels: &[String]) -> String {
    const SHOWN: usize = 8;
    const ARROW: &str = " -> ";
    match labels.len().checked_sub(2 * SHOWN) {
        Some(hidden @ 2..) => {
            let (first, last) = (labels[..SHOWN].join(ARROW), labels[SHOWN + hidden..].join(ARROW));
            format!("{first}{ARROW}({hidden} more; --json gives all){ARROW}{last}")
        }
        _ => labels.join(ARROW),
    }
}
