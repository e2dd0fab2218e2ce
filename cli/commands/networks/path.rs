//! `ferrowarp path`.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use clap::{Args, ValueEnum};
use ferrowarp::Error;
use ferrowarp::io::OutputFile;
use ferrowarp::networks::{
    Network, NoPath, Objective, Path, PathAlgorithm, PathFinder, PathOptions, PathTree,
    ReadOptions, Snapper,
};

use super::flags::NetworkFlags;
use super::nodes_file::NodesFile;
use super::pairs::NEGATIVE_CYCLE;
use super::table_or_map::{EXTENSIONS, TableOrMap};
use super::{DIGITS, abridged, delivery_rate, label, labels, places, report_on};
use crate::commands::input::{OpenDevice, open_and_read};
use crate::outputs::{Files, abandon};
use crate::report::{Report, Unsolved, count, rounded};
use crate::{plots, progress};

const UNREACHABLE: Unsolved = Unsolved {
    status: "unreachable",
    advice: "no walk leads from --from to --to; if the arcs go both ways, give --undirected",
};
const UNCONNECTED: Unsolved =
    Unsolved { advice: "--from and --to lie in separate parts of the network", ..UNREACHABLE };

#[derive(Args)]
pub struct Flags {
    /// The label of the node to start from
    #[arg(
        long,
        value_name = "LABEL",
        allow_hyphen_values = true,
        required_unless_present = "from_point"
    )]
    from: Option<String>,
    /// The label of the node to reach [default: all nodes]
    #[arg(long, value_name = "LABEL", allow_hyphen_values = true, group = "target")]
    to: Option<String>,
    /// Start from the node nearest to a place, which is X,Y if the network is not in degrees
    #[arg(long, value_name = "LON,LAT", allow_hyphen_values = true, value_parser = places::parse, conflicts_with = "from")]
    from_point: Option<[f64; 2]>,
    /// Reach the node nearest to a place
    #[arg(long, value_name = "LON,LAT", allow_hyphen_values = true, value_parser = places::parse, group = "target")]
    to_point: Option<[f64; 2]>,
    /// Give the catchment: the nodes that can be reached for this cost or less
    #[arg(long, value_name = "COST", allow_negative_numbers = true, value_parser = parse_max_cost, group = "target")]
    max_cost: Option<f64>,
    /// What to minimise
    #[arg(long, value_enum, ignore_case = true, default_value = "cost")]
    objective: ObjectiveFlag,
    /// How to search; each gives the optimum
    #[arg(long, value_enum, ignore_case = true, default_value = "auto")]
    algorithm: AlgorithmFlag,
    #[command(flatten)]
    input: NetworkFlags,
    /// Write the path, or without --to each node's cost and predecessor (.csv, .geojson)
    #[arg(short, long, value_name = "FILE", help_heading = "Output")]
    output: Option<PathBuf>,
    /// Draw the path or the catchment on the network, whose nodes need coordinates
    #[arg(long, value_name = "FILE.png", help_heading = "Output", requires = "target")]
    plot: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum ObjectiveFlag {
    /// The sum of the costs
    Cost,
    /// The sum of -ln(gain), so that the most arrives
    Loss,
}

#[derive(Clone, Copy, ValueEnum)]
enum AlgorithmFlag {
    /// bellman-ford if a cost is negative or a gain above 1, else dijkstra
    Auto,
    /// A parallel search by frontiers
    Dijkstra,
    /// Takes negative costs and gains above 1, and finds negative cycles
    BellmanFord,
    /// dijkstra, guided by the nodes' coordinates
    Astar,
}

fn parse_max_cost(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|it| (0.0..f64::INFINITY).contains(it))
        .ok_or("give a number, 0 or more")
}

impl Flags {
    fn options(&self) -> PathOptions {
        let objective = match self.objective {
            ObjectiveFlag::Cost => Objective::Cost,
            ObjectiveFlag::Loss => Objective::Loss,
        };
        PathOptions::default().objective(objective).algorithm(match self.algorithm {
            AlgorithmFlag::Auto => PathAlgorithm::Auto,
            AlgorithmFlag::Dijkstra => PathAlgorithm::Dijkstra,
            AlgorithmFlag::BellmanFord => PathAlgorithm::BellmanFord,
            AlgorithmFlag::Astar => PathAlgorithm::AStar,
        })
    }

    fn node(&self, network: &Network, end: &str, label: &str) -> Result<u32, Error> {
        let node = self.input.node(network, &format!("--{end}"), label);
        node.map_err(|cause| match places::parse(label) {
            Ok(_) => Error::Invalid(format!("{cause}; for a place, give --{end}-point")),
            Err(_) => cause,
        })
    }

    /// The source and any target. The report says where places have snapped to.
    fn ends(&self, network: &Network, report: &mut Report) -> Result<[Option<u32>; 2], Error> {
        let (mut ends, mut snapper) = ([None; 2], None);
        let given = [("from", &self.from, self.from_point), ("to", &self.to, self.to_point)];
        for (end, (key, label, place)) in ends.iter_mut().zip(given) {
            *end = label.as_ref().map(|label| self.node(network, key, label)).transpose()?;
            let Some(place) = place else { continue };
            let of_flag = |cause| Error::Invalid(format!("--{key}-point: {cause}"));
            let own = snapper.take().map_or_else(|| Snapper::new(network), Ok).map_err(of_flag)?;
            let snap = own.snap(place).map_err(of_flag)?;
            places::report_one(report, network, key, snap, own.node_count());
            (*end, snapper) = (Some(snap.node), Some(own));
        }
        Ok(ends)
    }
}

pub fn run(flags: &Flags, open_device: impl OpenDevice) -> Result<Report> {
    let (start, input, options) = (Instant::now(), &flags.input, flags.options());
    let mut files = Files::reading(input.files())?;
    let (output, plot) =
        (files.optional(&flags.output, &EXTENSIONS)?, files.optional(&flags.plot, &["png"])?);
    let (device, network) = &open_and_read(open_device, false, || {
        input.read(ReadOptions::default().for_paths(options))
    })?;
    let mut report = report_on(network);
    input.say_unit(&mut report);
    let [source, target] = flags.ends(network, &mut report)?;
    let source = source.expect("one flag or the other is required");
    let is_loss = flags.objective == ObjectiveFlag::Loss;
    output.iter().try_for_each(|file| TableOrMap::check(file, network))?;
    plot.iter().try_for_each(|file| places::check_plot(file, network))?;

    let mut finder = PathFinder::new(device, network, options)?;
    finder.on_progress(progress::listener());
    let unreachable = if input.undirected { UNCONNECTED } else { UNREACHABLE };
    let mut answer = Answer { network, is_loss, unreachable, output, plot, report };
    answer.report.set("algorithm", finder.algorithm().to_string());
    if finder.algorithm() == PathAlgorithm::AStar && network.places().is_none() {
        answer.report.note("the nodes have no coordinates to guide astar, so it is dijkstra");
    }
    match target {
        Some(target) => answer.take(finder.path(source, target)?, Answer::path)?,
        None => answer.take(finder.tree(source)?, |it, tree| it.tree(tree, flags.max_cost))?,
    }
    Ok(answer.report.signed(&finder.device(), start))
}

/// Where an outcome goes.
struct Answer<'a> {
    network: &'a Network,
    is_loss: bool,
    unreachable: Unsolved,
    output: Option<OutputFile>,
    plot: Option<OutputFile>,
    report: Report,
}

impl<'a> Answer<'a> {
    fn take<T>(
        &mut self,
        search: Result<T, NoPath>,
        found: impl FnOnce(&mut Self, &T) -> Result<()>,
    ) -> Result<()> {
        let unsolved = match search {
            Ok(it) => return found(self, &it),
            Err(NoPath::Unreachable) => {
                abandon([self.output.take(), self.plot.take()], &mut self.report);
                self.unreachable
            }
            Err(NoPath::NegativeCycle(cycle)) => {
                self.walk(&cycle, "A negative cycle", ["cycle", "cycle_cost", "cycle_gain"])?;
                NEGATIVE_CYCLE
            }
            Err(other) => return Err(other.into()),
        };
        self.report.set_unsolved(unsolved);
        let keys = ["path", "cost"].into_iter().chain(self.is_loss.then_some("delivery_rate"));
        keys.for_each(|key| self.report.set(key, ()));
        Ok(())
    }

    fn path(&mut self, path: &Path) -> Result<()> {
        self.walk(path, "The best path", ["path", "cost", "delivery_rate"])
    }

    /// The keys are those of its labels, its cost and its gain.
    fn walk(&mut self, walk: &Path, title: &str, keys: [&str; 3]) -> Result<()> {
        let labels = labels(self.network, walk.nodes());
        let (arcs, weight) = (count(labels.len() - 1, "arc"), self.weight_text(walk.cost()));
        self.report.say(format!("{title} has {arcs}, and {weight}:\n{}", abridged(&labels)));
        let name = format!("{} to {}", labels[0], labels[labels.len() - 1]);
        self.report.set(keys[0], labels);
        self.report.set(keys[1], walk.cost());
        if self.is_loss {
            self.report.set_product(keys[2], delivery_rate(walk.cost()));
        }
        if let Some(file) = self.plot.take() {
            let routes = [(name, walk.nodes().to_vec())];
            self.report.say_wrote([file.path()]);
            plots::routes(file, &format!("{title} has {weight}"), self.network, &routes)?;
        }
        self.write(|file| file.write_walk(walk))
    }

    fn tree(&mut self, tree: &PathTree, max_cost: Option<f64>) -> Result<()> {
        let reached =
            || (0..).zip(tree.distances()).filter(|it| *it.1 <= max_cost.unwrap_or(f64::MAX));
        let further = |a: (u32, &'_ f64), b: (u32, &'_ f64)| a.1.total_cmp(b.1).then(b.0.cmp(&a.0));
        let (farthest, &distance) =
            reached().max_by(|&a, &b| further(a, b)).expect("the source is reached");
        let (nodes, farthest) = (reached().count(), label(self.network, farthest));
        let weight = self.weight_text(distance);
        let within =
            max_cost.map(|it| format!(" within {}", rounded(it, DIGITS))).unwrap_or_default();
        self.report.say(format!(
            "{} can be reached{within}. The path to the farthest, {farthest}, has {weight}",
            count(nodes, "node")
        ));
        self.report.set("reached", nodes);
        self.report.set("farthest", farthest);
        self.report.set("farthest_cost", distance);
        if let Some(max_cost) = max_cost {
            self.catchment(tree, reached().map(|it| it.0).collect(), max_cost)?;
        }
        self.write(|file| file.write_tree(tree, max_cost.unwrap_or(f64::INFINITY)))
    }

    fn catchment(&mut self, tree: &PathTree, mut nodes: Vec<u32>, max_cost: f64) -> Result<()> {
        let cost = |node: &u32| tree.distances()[*node as usize];
        nodes.sort_by(|a, b| cost(a).total_cmp(&cost(b)));
        self.report.set("catchment", labels(self.network, &nodes));
        self.report.add_numbers("catchment_costs", nodes.iter().map(cost).collect());
        let Some(file) = self.plot.take() else { return Ok(()) };
        let last_arc = |node: &u32| Some((cost(node), [tree.predecessor(*node)?, *node]));
        let roads: Vec<_> = nodes.iter().filter_map(last_arc).collect();
        let unit = if self.is_loss { "loss" } else { "cost" };
        let title = format!(
            "{} within a {unit} of {}",
            count(nodes.len(), "node"),
            rounded(max_cost, DIGITS)
        );
        self.report.say_wrote([file.path()]);
        plots::catchment(file, &title, self.network, unit, &roads)
    }

    fn weight_text(&self, weight: f64) -> String {
        match self.is_loss {
            true => format!(
                "a loss of {}, so each unit sent becomes {}",
                rounded(weight, 6),
                rounded(delivery_rate(weight), 9)
            ),
            false => format!("a cost of {}", rounded(weight, DIGITS)),
        }
    }

    fn write(&mut self, write: impl FnOnce(NodesFile<'a>) -> Result<()>) -> Result<()> {
        let Some(file) = self.output.take() else { return Ok(()) };
        let output = TableOrMap::new(file, self.network, &mut self.report);
        write(NodesFile::new(output, self.network, self.is_loss))
    }
}
