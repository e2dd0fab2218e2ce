//! `ferrowarp matrix`.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use clap::{Args, ValueEnum};
use ferrowarp::networks::{MatrixAlgorithm, Network, PathOptions, ReadOptions, Router, Stops};

use super::flags::NetworkFlags;
use super::matrix_file::{EXTENSIONS, MatrixFile};
use super::pairs::{Tally, cost_text, report_cycle};
use super::table_or_map::abandon;
use super::{labels, places, report_on};
use crate::commands::input::{OpenDevice, open_and_read};
use crate::outputs::Files;
use crate::plots::Heat;
use crate::progress;
use crate::report::{Report, count};

/// With `-o`, a larger matrix is not kept for the JSON.
const MOST_COSTS_BESIDE_FILE: usize = 1_000_000;
/// The rows and the columns that the summary shows.
const SHOWN: [usize; 2] = [12, 8];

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
    #[arg(long, value_name = "NAME.png", help_heading = "Output")]
    plot: Option<PathBuf>,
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

/// The rows or the columns.
struct Side {
    nodes: Vec<u32>,
    /// What the user calls them, which is their labels unless they are named places.
    names: Vec<String>,
}

impl Side {
    /// The words are a noun for one, and the keys of the labels and of the snap distances.
    fn new(
        stops: Option<&Stops>,
        network: &Network,
        report: &mut Report,
        words: [&'static str; 3],
    ) -> Self {
        let nodes: Vec<u32> = stops
            .map_or_else(|| (0..network.node_count() as u32).collect(), |it| it.nodes().into());
        let labels = labels(network, &nodes);
        report.set(words[1], labels.clone());
        if let Some(distances) = stops.and_then(Stops::snap_distances) {
            places::report_many(report, network, [words[0], words[2]], distances);
        }
        Self { nodes, names: stops.and_then(Stops::names).map_or(labels, Vec::from) }
    }
}

/// Takes the matrix, some rows at a time.
struct Sink<'a> {
    sides: &'a [Side; 2],
    rows_done: usize,
    tally: Tally,
    /// The summary's table, header first.
    corner: Vec<Vec<String>>,
    file: Option<MatrixFile>,
    heat: Option<Heat>,
}

/// Why a matrix is not finished.
enum Halt {
    /// At this source and target.
    NegativeCycle([u32; 2]),
    Failed(ferrowarp::Error),
}

impl From<ferrowarp::Error> for Halt {
    fn from(error: ferrowarp::Error) -> Self {
        Self::Failed(error)
    }
}

impl Sink<'_> {
    fn take(&mut self, band: &[f64]) -> Result<(), Halt> {
        let [sources, targets] = self.sides;
        let (width, first) = (targets.nodes.len().max(1), self.rows_done);
        let pair =
            |index: usize| [sources.nodes[first + index / width], targets.nodes[index % width]];
        self.tally.add(band).map_err(|index| Halt::NegativeCycle(pair(index)))?;
        self.rows_done += band.len() / width;
        let names = &sources.names[first..self.rows_done];
        for (name, costs) in
            names.iter().zip(band.chunks(width)).take(SHOWN[0].saturating_sub(first))
        {
            let costs = costs.iter().take(SHOWN[1]).map(|&cost| cost_text(cost));
            self.corner.push([name.clone()].into_iter().chain(costs).collect());
        }
        self.heat.iter_mut().for_each(|heat| heat.add(first, band));
        Ok(self.file.iter_mut().try_for_each(|file| file.write(names, band))?)
    }
}

pub fn run(flags: &Flags, open_device: impl OpenDevice) -> Result<Report> {
    let (start, input) = (Instant::now(), &flags.input);
    let mut files = Files::reading(input.files().chain(&flags.sources).chain(&flags.targets));
    let (output, plot) =
        (files.optional(&flags.output, &EXTENSIONS)?, files.optional(&flags.plot, &["png"])?);
    let (device, (stops, network)) = &open_and_read(open_device, false, || {
        let network = input.read(ReadOptions::default().for_paths(PathOptions::default()))?;
        let read = |file: &PathBuf| Stops::read(file, input.text.format()?, &network);
        let [sources, targets] =
            [&flags.sources, &flags.targets].map(|it| it.as_ref().map(read).transpose());
        Ok(([sources?, targets?], network))
    })?;
    let (mut router, mut report) = (Router::new(device, network)?, report_on(network));
    router.on_progress(progress::listener());
    let sides = &[
        Side::new(
            stops[0].as_ref(),
            network,
            &mut report,
            ["source", "sources", "source_snap_distances"],
        ),
        Side::new(
            stops[1].as_ref(),
            network,
            &mut report,
            ["target", "targets", "target_snap_distances"],
        ),
    ];
    let [sources, targets] = sides.each_ref().map(|side| &side.nodes[..]);
    let (rows, width) = (sources.len(), targets.len());
    let algorithm = match flags.algorithm {
        AlgorithmFlag::Auto => router.algorithm_for(rows),
        AlgorithmFlag::Search => MatrixAlgorithm::Search,
        AlgorithmFlag::FloydWarshall => MatrixAlgorithm::FloydWarshall,
        AlgorithmFlag::Squaring => MatrixAlgorithm::Squaring,
    };
    report.set("algorithm", algorithm.to_string());
    report.say(format!(
        "{} by {}, with {algorithm}",
        count(rows, "source"),
        count(width, "target")
    ));

    let is_kept = output.is_none() || rows * width <= MOST_COSTS_BESIDE_FILE;
    let header = [String::new()].into_iter().chain(sides[1].names.iter().take(SHOWN[1]).cloned());
    let file = output.map(|file| MatrixFile::new(file, rows, &sides[1].names)).transpose()?;
    let heat = plot.as_ref().map(|_| Heat::new(rows, width));
    let mut sink = Sink {
        sides,
        rows_done: 0,
        tally: Tally::EMPTY,
        corner: vec![header.collect()],
        file,
        heat,
    };
    let kept = is_kept.then(|| router.matrix(sources, targets, algorithm)).transpose()?;
    let outcome = match &kept {
        Some(costs) => sink.take(costs),
        None => router.for_each_band(sources, targets, algorithm, |band| sink.take(band)),
    };
    match outcome {
        Err(Halt::Failed(error)) => return Err(error.into()),
        Err(Halt::NegativeCycle(pair)) => {
            report_cycle(&mut report, network, pair)?;
            abandon([sink.file.map(|it| it.file), plot], &mut report);
            return Ok(report.signed(&router.device(), start));
        }
        Ok(()) => {}
    }

    report.say_table(&sink.corner);
    if rows > SHOWN[0] || width > SHOWN[1] {
        report.say("... and more; -o gives all");
    }
    sink.tally.report(&mut report);
    if let Some(costs) = kept {
        report.add_objects("costs", rows, move |row| costs[row * width..][..width].into());
    }
    if let Some(MatrixFile { file, .. }) = sink.file {
        report.say_wrote([file.path()]);
        file.commit()?;
    }
    if let Some((file, heat)) = plot.zip(sink.heat) {
        report.say_wrote([file.path()]);
        heat.draw(file)?;
    }
    Ok(report.signed(&router.device(), start))
}
