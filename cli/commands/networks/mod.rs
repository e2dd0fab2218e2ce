//! The commands of the networks field.

mod arcs_file;
mod flags;
mod flow;
mod generate;
mod nodes_file;
mod path;
mod table_or_map;

use anyhow::Result;
use clap::Subcommand;
use ferrowarp::networks::Network;

use super::input::OpenDevice;
use crate::report::{Report, count};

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
    /// Find the most that can reach one node from another, along arcs that lose or gain
    ///
    /// The arcs need capacities, so the network is a table, GraphML or a DIMACS .max file.
    #[command(after_help = "Example, on the file that `ferrowarp demo` writes:\n  \
        ferrowarp flow ferrowarp-demo/canals.csv --from Reservoir --to Orchard -o flows.csv")]
    Flow(flow::Flags),
}

impl NetworkCommand {
    pub fn run(&self, open_device: impl OpenDevice) -> Result<Report> {
        match self {
            Self::Generate(flags) => generate::run(flags, open_device),
            Self::Path(flags) => path::run(flags, open_device),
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
    report
}

/// The label of a node that the network has.
fn label(network: &Network, node: u32) -> String {
    network.label(node).unwrap_or_default().into()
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
            format!("{first}{ARROW}({hidden} more; -o or --json gives all){ARROW}{last}")
        }
        _ => labels.join(ARROW),
    }
}
