//! The networks field's workloads, and the studies of the thesis and of the route paper.
//!
//! The papers give their times only in plots. Their texts state the speed-ups that are quoted here.

use ferrowarp::Device;
use ferrowarp::networks::{
    FlowSolver, Generator, Network, Objective, PathAlgorithm, PathFinder, PathOptions, Recipe,
};
use ferrowarp::unstable::workloads::{self, FLOW_2000, FLOW_2000_DELIVERED, GENERATE_24M};
use ferrowarp::unstable::{GeneratorVariants, PathVariants};

use super::Settings;
use super::study::{Case, Study};
use super::timing::{Job, Run, Setup};

/// The share of all pairs that are arcs in the thesis's largest networks: 326 million among 40,000
/// nodes for Dijkstra, and 24 million among 10,000 for Bellman-Ford.
const DIJKSTRA_DENSITY: f64 = 0.204;
const BELLMAN_FORD_DENSITY: f64 = 0.24;
/// The thesis gives none for its flows. This is that of the workload `flow-2000`.
const FLOW_DENSITY: f64 = 0.05;
/// The most nodes of a dense network under `--quick`.
const QUICK_NODES: usize = 2_000;

const LOSSY_INPUT: &str = "generated networks, with gains from 0.5 to 1; from node 0 to all others";

pub fn workloads() -> Vec<Job> {
    let search = |workload: workloads::PathWorkload| {
        let finder = move |device: &Device| {
            PathFinder::new(device, &(workload.network)()?, PathOptions::default())
        };
        Job { checksum: Some(workload.checksum), ..search_job(workload.name.into(), finder) }
    };
    let flow = flow_job(FLOW_2000.into(), workloads::flow_2000);
    [generate_job(GENERATE_24M.into(), workloads::recipe_24m())]
        .into_iter()
        .chain(workloads::PATHS.map(search))
        .chain([Job { checksum: Some(FLOW_2000_DELIVERED), ..flow }])
        .collect()
}

pub fn generate(settings: &Settings) -> Study {
    let case = |nodes: usize| {
        let walks = (nodes / 100).max(2);
        let recipe = Recipe::new(nodes).paths(walks).cycles(walks).probability(0.24).seed(1);
        Case::new(generate_job(nodes.to_string(), recipe), "AGRFN", nodes as f64)
            .with_paper_speedup((nodes == 10_000).then_some(19.0))
    };
    Study {
        title: "Generating a random network: time against size",
        input: "probability 0.24, and a path and a cycle for each 100 nodes (2 of each at least)"
            .into(),
        size_unit: "nodes",
        measures: &[],
        cases: sizes(settings, &[10, 50, 100, 500, 1_000, 5_000, 10_000]).map(case).collect(),
    }
}

pub fn min_loss_dijkstra(settings: &Settings) -> Study {
    let mut cases = Vec::new();
    for (word, method, by_thesis) in
        [("adaptive", "our rule", false), ("thesis", "thesis's rule", true)]
    {
        for nodes in sizes(settings, &[1_000, 2_000, 5_000, 10_000, 20_000, 40_000]) {
            let finder = move |device: &Device| {
                let mut finder =
                    lossy_finder(device, nodes, DIJKSTRA_DENSITY, PathAlgorithm::Dijkstra)?;
                if by_thesis {
                    finder.follow_thesis()?;
                }
                Ok(finder)
            };
            let paper = (by_thesis && nodes == 40_000).then_some(390.0);
            let job = search_job(format!("{word}-{nodes}"), finder);
            cases.push(Case::new(job, method, nodes as f64).with_paper_speedup(paper));
        }
    }
    Study {
        title: "Minimum-loss paths by Dijkstra's search, in dense networks",
        input: format!("{LOSSY_INPUT}. Each pair is an arc with probability {DIJKSTRA_DENSITY}"),
        size_unit: "nodes",
        measures: &[],
        cases,
    }
}

pub fn min_loss_bellman_ford(settings: &Settings) -> Study {
    let case = |method, nodes: usize, density: f64| {
        let finder =
            move |device: &Device| lossy_finder(device, nodes, density, PathAlgorithm::BellmanFord);
        let paper = (nodes == 10_000 && density == BELLMAN_FORD_DENSITY).then_some(5.8);
        let arcs = (density * (nodes * (nodes - 1)) as f64).round();
        Case::new(search_job(format!("{nodes}-at-{density}"), finder), method, arcs)
            .with_paper_speedup(paper)
    };
    let by_size = sizes(settings, &[1_000, 2_000, 5_000, 10_000])
        .map(|nodes| case("by size", nodes, BELLMAN_FORD_DENSITY));
    let nodes = if settings.quick { 1_000 } else { 5_000 };
    let by_density = [0.01, 0.03, 0.1, 0.3, 0.9].map(|density| case("by density", nodes, density));
    Study {
        title: "Minimum-loss paths by Bellman-Ford, by size and by density",
        input: format!("{LOSSY_INPUT}. A row's name has its nodes and the probability of an arc"),
        size_unit: "arcs",
        measures: &[],
        cases: by_size.chain(by_density).collect(),
    }
}

pub fn generalized_flow(settings: &Settings) -> Study {
    let case = |nodes: usize| {
        let recipe = Recipe::new(nodes).paths(1).probability(FLOW_DENSITY).seed(1);
        let recipe = recipe.gains(0.8, 1.0).capacities(1, 100);
        let network = move || Generator::new(&Device::cpu()).generate(&recipe);
        Case::new(flow_job(nodes.to_string(), network), "flow", nodes as f64)
    };
    Study {
        title: "Generalized maximum flow in dense networks: time against size",
        input: format!(
            "generated networks, with gains from 0.8 to 1 and capacities from 1 to 100; from the \
             first node to the last. Each pair is an arc with probability {FLOW_DENSITY}"
        ),
        size_unit: "nodes",
        measures: &[],
        cases: sizes(settings, &[2_000, 5_000, 10_000, 15_000, 20_000, 25_000]).map(case).collect(),
    }
}

pub fn route_lattice(settings: &Settings) -> Study {
    let sides: &[u32] = if settings.quick { &[32, 100, 200] } else { &[32, 100, 316, 1000] };
    let mut cases = Vec::new();
    for (algorithm, method) in
        [(PathAlgorithm::Dijkstra, "Dijkstra"), (PathAlgorithm::BellmanFord, "Bellman-Ford")]
    {
        for &side in sides {
            let options = PathOptions::default().algorithm(algorithm);
            let finder =
                move |device: &Device| PathFinder::new(device, &workloads::lattice(side)?, options);
            let paper = (algorithm == PathAlgorithm::BellmanFord && side == 1000).then_some(2.0);
            let job = search_job(format!("{algorithm}-{side}"), finder);
            cases.push(Case::new(job, method, (side * side).into()).with_paper_speedup(paper));
        }
    }
    Study {
        title: "Routes across a lattice: time against size",
        input: "square lattices with costs from 1 to 1,000, named by their sides; from a corner to all nodes".into(),
        size_unit: "nodes",
        measures: &[],
        cases,
    }
}

fn sizes(settings: &Settings, all: &'static [usize]) -> impl Iterator<Item = usize> {
    all.iter().copied().filter(|&nodes| !settings.quick || nodes <= QUICK_NODES)
}

fn lossy_finder(
    device: &Device,
    nodes: usize,
    density: f64,
    algorithm: PathAlgorithm,
) -> ferrowarp::Result<PathFinder> {
    let recipe = Recipe::new(nodes).paths(1).probability(density).gains(0.5, 1.0).seed(1);
    PathFinder::generated(
        device,
        &recipe,
        PathOptions::default().objective(Objective::Loss).algorithm(algorithm),
    )
}

/// The checksum is the count of arcs.
fn generate_job(name: String, recipe: Recipe) -> Job {
    let prepare = move |Setup { device, transfers, .. }: Setup| -> ferrowarp::Result<Run> {
        let mut generator = Generator::new(device);
        Ok(Box::new(move || match transfers {
            true => Ok(generator.generate(&recipe)?.arc_count() as f64),
            false => Ok(generator.generate_in_place(&recipe)? as f64),
        }))
    };
    Job { name, checksum: None, prepare: Box::new(prepare) }
}

/// The checksum is the sum of the finite distances from node 0. A search cannot tell how much is
/// left of it, so it always runs to its end.
fn search_job(
    name: String,
    finder: impl Fn(&Device) -> ferrowarp::Result<PathFinder> + Send + Sync + 'static,
) -> Job {
    let prepare = move |Setup { device, transfers, .. }: Setup| -> ferrowarp::Result<Run> {
        let mut finder = finder(device)?;
        // The first search makes a generated network on the CPU, which is no part of its time.
        let _ = finder.path(0, 0)?;
        Ok(Box::new(move || {
            if !transfers {
                return finder.total_distance(0);
            }
            let Ok(tree) = finder.tree(0)? else { return Ok(f64::NAN) };
            Ok(tree.distances().iter().filter(|distance| distance.is_finite()).sum())
        }))
    };
    Job { name, checksum: None, prepare: Box::new(prepare) }
}

/// The checksum is what the last node gets from the first. Like a search, it always runs to its end.
/// Its transfers are a part of its method, so it has them in either column.
fn flow_job(
    name: String,
    network: impl Fn() -> ferrowarp::Result<Network> + Send + Sync + 'static,
) -> Job {
    let prepare = move |Setup { device, .. }: Setup| -> ferrowarp::Result<Run> {
        let mut solver = FlowSolver::new(device, network()?)?;
        let sink = solver.network().node_count() as u32 - 1;
        Ok(Box::new(move || Ok(solver.solve(0, sink)?.map_or(f64::NAN, |it| it.delivered()))))
    };
    Job { name, checksum: None, prepare: Box::new(prepare) }
}
