//! `ferrowarp generate`.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use clap::Args;
use ferrowarp::Error;
use ferrowarp::networks::{Generator, Network, NetworkWriter, Recipe};

use super::report_on;
use crate::commands::input::{OpenDevice, numbers, parse_ratio};
use crate::outputs::Files;
use crate::report::{Report, count};
use crate::{plots, progress};

#[derive(Args)]
pub struct Flags {
    /// How many nodes. They are numbered from 0, the source, to N-1, the sink
    #[arg(long, value_name = "N")]
    nodes: usize,
    /// Random paths from the source to the sink
    #[arg(long, value_name = "P", default_value_t = 1)]
    paths: usize,
    /// Random cycles
    #[arg(long, value_name = "C", default_value_t = 0)]
    cycles: usize,
    /// The chance of each other arc, from 0 to 1
    #[arg(long, value_name = "SHARE", value_parser = parse_ratio, default_value_t = 0.0, allow_negative_numbers = true)]
    probability: f64,
    /// One seed gives the same network on every device
    #[arg(long, value_name = "SEED", default_value_t = 1)]
    seed: u64,
    /// The least and the greatest cost, as whole numbers
    #[arg(long, value_name = "LOW,HIGH", default_value = "1,1000", value_parser = parse_whole_range, allow_hyphen_values = true)]
    costs: [i64; 2],
    /// The same for capacities
    #[arg(long, value_name = "LOW,HIGH", default_value = "1,1000", value_parser = parse_whole_range, allow_hyphen_values = true)]
    capacities: [i64; 2],
    /// Add a column of gains from this range, such as 0.8,1
    #[arg(long, value_name = "LOW,HIGH", value_parser = parse_real_range, allow_hyphen_values = true)]
    gains: Option<[f64; 2]>,
    /// Write a table (.csv, .tsv), or DIMACS with the costs (.gr) or the capacities (.max); .gz may follow
    #[arg(short, long, value_name = "FILE", help_heading = "Output")]
    output: Option<PathBuf>,
    /// Draw a small network
    #[arg(long, value_name = "FILE.png", help_heading = "Output")]
    plot: Option<PathBuf>,
}

fn parse_whole_range(text: &str) -> Result<[i64; 2], &'static str> {
    numbers(text, &[',']).ok_or("give two whole numbers, such as 1,1000")
}

fn parse_real_range(text: &str) -> Result<[f64; 2], &'static str> {
    numbers(text, &[',']).ok_or("give two numbers, such as 0.8,1")
}

impl Flags {
    fn recipe(&self) -> Recipe {
        let recipe = Recipe::new(self.nodes)
            .paths(self.paths)
            .cycles(self.cycles)
            .probability(self.probability)
            .seed(self.seed)
            .costs(self.costs[0], self.costs[1])
            .capacities(self.capacities[0], self.capacities[1]);
        self.gains.map_or(recipe, |[low, high]| recipe.gains(low, high))
    }

    fn title(&self) -> String {
        let (paths, cycles) = (count(self.paths, "path"), count(self.cycles, "cycle"));
        format!(
            "A random network: {paths}, {cycles}, probability {}, seed {}",
            self.probability, self.seed
        )
    }
}

pub fn run(flags: &Flags, open_device: impl OpenDevice) -> Result<Report> {
    let (start, mut files) = (Instant::now(), Files::reading([])?);
    let output = files.optional(&flags.output, &["csv", "tsv", "txt", "gr", "max", "gz"])?;
    let (writer, plot) =
        (output.map(NetworkWriter::new).transpose()?, files.optional(&flags.plot, &["png"])?);
    let only_value = writer.as_ref().and_then(NetworkWriter::only_value);
    if flags.gains.is_some() && only_value.is_some() {
        return Err(Error::Invalid("DIMACS has no room for --gains; write a .csv".into()).into());
    }
    if plot.is_some() && flags.nodes > plots::MOST_NODES {
        let cause = format!("--plot draws up to {} nodes, not {}", plots::MOST_NODES, flags.nodes);
        return Err(Error::Invalid(cause).into());
    }

    let mut generator = Generator::new(&open_device()?);
    generator.on_progress(progress::listener());
    let network = generator.generate(&flags.recipe())?;
    let used = generator.device();
    drop(generator);

    let mut report = report_on(&network);
    report.set("seed", flags.seed);
    if let Some(writer) = writer {
        writer.write(&network)?;
        match (only_value, count_lone_nodes(&network)) {
            (Some(role), _) => report
                .say(format!("DIMACS numbers the nodes from 1, and holds each arc's {role} alone")),
            (None, 0) => {}
            (None, lone) => {
                report.note(&format!("the table leaves out {} with no arc", count(lone, "node")))
            }
        }
    }
    if let Some(file) = plot {
        plots::network(file, &flags.title(), &network)?;
    }
    report.say_wrote(flags.output.iter().chain(&flags.plot));
    Ok(report.signed(&used, start))
}

fn count_lone_nodes(network: &Network) -> usize {
    let mut is_lone = vec![true; network.node_count()];
    network.tails().iter().chain(network.heads()).for_each(|&node| is_lone[node as usize] = false);
    is_lone.into_iter().filter(|&it| it).count()
}
