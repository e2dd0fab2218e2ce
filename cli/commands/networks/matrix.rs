//! `ferrowarp matrix`.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use clap::{Args, ValueEnum};
use ferrowarp::networks::{MatrixAlgorithm, Network, ReadOptions, Router};
use ferrowarp::unstable::Stops;

use super::flags::NetworkFlags;
use super::matrix_file::EXTENSIONS;
use super::matrix_sink::{Halt, Side, Sink};
use super::pairs::report_cycle;
use super::{labels, places, report_on};
use crate::commands::input::{OpenDevice, open_and_read};
use crate::outputs::Files;
use crate::report::{Report, count};
use crate::{cluster, progress};

/// With `-o`, a larger matrix is not kept for the JSON.
const MOST_COSTS_BESIDE_FILE: usize = 1_000_000;

#[derive(Args)]
pub struct Flags {
    /// The rows: a label on each line, or a table of places with the columns lon and lat [default: all nodes]
    #[arg(long, value_name = "FILE")]
    sources: Option<PathBuf>,
    /// The columns, likewise [default: all nodes]
    #[arg(long, value_name = "FILE")]
    targets: Option<PathBuf>,
    /// How to work out the costs
    #[arg(long, value_enum, ignore_case = true, default_value = "auto")]
    algorithm: AlgorithmFlag,
    #[command(flatten)]
    input: NetworkFlags,
    /// Write the matrix as it is made, so that it need not fit in memory (.csv, .npy)
    #[arg(short, long, value_name = "FILE", help_heading = "Output")]
    output: Option<PathBuf>,
    /// Draw the matrix in colours
    #[arg(long, value_name = "FILE.png", help_heading = "Output")]
    plot: Option<PathBuf>,
    #[arg(from_global)]
    json: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum AlgorithmFlag {
    /// floyd-warshall if the network is dense and there are many sources, else search
    Auto,
    /// A search from each source, in memory that is linear in the network
    #[value(alias = "dijkstra")]
    Search,
    /// All pairs at once, by min-plus products of tiles
    FloydWarshall,
    /// The same by squaring the matrix until it stays the same, which is slower
    Squaring,
}

impl Flags {
    fn read(&self) -> Result<([Option<Stops>; 2], Network)> {
        let network = self.input.read(ReadOptions::default().for_routes())?;
        let read = |file: &PathBuf| Stops::read(file, &network, self.input.text.format()?);
        let [sources, targets] =
            [&self.sources, &self.targets].map(|it| it.as_ref().map(read).transpose());
        Ok(([sources?, targets?], network))
    }

    fn algorithm(&self, router: &Router, [rows, width]: [usize; 2]) -> MatrixAlgorithm {
        match self.algorithm {
            AlgorithmFlag::Auto => router.algorithm_for(rows, width),
            AlgorithmFlag::Search => MatrixAlgorithm::Search,
            AlgorithmFlag::FloydWarshall => MatrixAlgorithm::FloydWarshall,
            AlgorithmFlag::Squaring => MatrixAlgorithm::Squaring,
        }
    }
}

/// The rows or the columns, for the noun `source` or `target`. The report gets their labels.
fn side(noun: &str, stops: Option<&Stops>, network: &Network, report: &mut Report) -> Side {
    let nodes: Vec<u32> =
        stops.map_or_else(|| (0..network.node_count() as u32).collect(), |it| it.nodes().into());
    let labels = labels(network, &nodes);
    report.set(&format!("{noun}s"), labels.clone());
    if let Some(stops) = stops {
        places::report_many(report, network, stops, noun, format!("{noun}_snap_distances"));
    }
    let mut names = labels;
    for (name, given) in names.iter_mut().zip(stops.and_then(Stops::names).unwrap_or_default()) {
        if !given.is_empty() {
            name.clone_from(given);
        }
    }
    Side { nodes, names }
}

pub fn run(flags: &Flags, open_device: impl OpenDevice) -> Result<Report> {
    let start = Instant::now();
    let mut files =
        Files::reading(flags.input.files().chain(&flags.sources).chain(&flags.targets))?;
    let output = files.optional(&flags.output, &EXTENSIONS)?;
    let plot = files.optional(&flags.plot, &["png"])?;
    let (device, (stops, network)) = &open_and_read(open_device, false, || flags.read())?;
    let (mut router, mut report) = (Router::new(device, network)?, report_on(network));
    flags.input.say_unit(&mut report);
    router.on_progress(progress::listener());
    let sources = side("source", stops[0].as_ref(), network, &mut report);
    let targets = side("target", stops[1].as_ref(), network, &mut report);
    let (rows, width) = (sources.nodes.len(), targets.nodes.len());
    let algorithm = flags.algorithm(&router, [rows, width]);
    report.set("algorithm", algorithm.to_string());
    report.say(format!(
        "{} by {}, with {algorithm}",
        count(rows, "source"),
        count(width, "target")
    ));

    if algorithm != MatrixAlgorithm::Search && cluster::seat().cluster.size() > 1 {
        report.say("Only --algorithm search has pieces for other ranks, so rank 0 worked alone");
    }

    let is_kept = flags.json
        && cluster::is_leader()
        && (output.is_none() || rows * width <= MOST_COSTS_BESIDE_FILE);
    let mut sink = Sink::new([&sources, &targets], is_kept, output, plot)?;
    match router.for_each_band(&sources.nodes, &targets.nodes, algorithm, |band| sink.take(band)) {
        Ok(()) => sink.finish(&mut report)?,
        Err(Halt::Failed(error)) => return Err(error.into()),
        Err(Halt::NegativeCycle(pair)) => {
            report_cycle(&mut report, network, pair)?;
            sink.abandon(&mut report);
        }
    }
    Ok(report.signed(&router.device(), start))
}
