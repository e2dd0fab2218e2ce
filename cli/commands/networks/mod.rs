//! The commands of the networks field.

mod flags;
mod generate;
mod nodes_file;
mod path;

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
}

impl NetworkCommand {
    pub fn run(&self, open_device: impl OpenDevice) -> Result<Report> {
        match self {
            Self::Generate(flags) => generate::run(flags, open_device),
            Self::Path(flags) => path::run(flags, open_device),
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
