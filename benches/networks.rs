//! The networks field's kernels, run by the real solvers. On a GPU they are timed by its own clock.

mod harness;

use criterion::Throughput;
use ferrowarp::networks::{
    FlowSolver, Generator, MatrixAlgorithm, PathAlgorithm, PathFinder, PathOptions, Role, Router,
};
use ferrowarp::unstable::workloads::{self, FLOW_2000_DELIVERED, PATHS, ROUTES};
use ferrowarp::unstable::{GeneratorVariants, PathVariants, RouteVariants};
use ferrowarp::{Device, Result};

use harness::{Group, measure};

fn main() -> Result<()> {
    harness::run(&[
        ("agrfn", generate),
        ("dijkstra-frontier", |group, device| {
            paths(group, device, PathAlgorithm::Dijkstra, "search_frontiers")
        }),
        ("bellman-ford", |group, device| {
            paths(group, device, PathAlgorithm::BellmanFord, "pull_round")
        }),
        ("routes", routes),
        ("all_pairs", all_pairs),
        ("flow", flow),
    ])
}

/// The rate is that of arcs made.
fn generate(group: &mut Group, device: &Device) -> Result<()> {
    let (recipe, mut generator) = (workloads::recipe_24m(), Generator::new(device));
    let arcs = generator.generate_in_place(&recipe)?;
    assert_eq!(arcs, Generator::new(&Device::cpu()).generate_in_place(&recipe)?);
    group.throughput(Throughput::Elements(arcs as u64));
    let all = [
        "clear_counts",
        "sum_counts",
        "scan_counts",
        "count_",
        "place_steps",
        "write_arcs",
        "draw_column",
    ];
    measure(group, "24m", &mut generator, &all, |it| it.generate_in_place(&recipe).map(drop))
}

/// The rate is the network's arcs over the time, however often each is tried.
fn paths(group: &mut Group, device: &Device, algorithm: PathAlgorithm, kernel: &str) -> Result<()> {
    for workload in PATHS {
        let name = workload.name.trim_start_matches("sssp-");
        // On a CPU, ten runs of these would take minutes.
        if algorithm == PathAlgorithm::BellmanFord
            && device.gpu_name().is_none()
            && name != "dense10k"
        {
            continue;
        }
        let network = (workload.network)()?;
        let mut finder =
            PathFinder::new(device, &network, PathOptions::default().algorithm(algorithm))?;
        assert_eq!(finder.total_distance(0)?, workload.checksum, "{name} is wrong");
        group.throughput(Throughput::Elements(network.arc_count() as u64));
        measure(group, name, &mut finder, &[kernel], |it| it.total_distance(0).map(drop))?;
    }
    Ok(())
}

/// The rate is that of queries. The CPU gets the first 2,000, since ten runs of all would take minutes.
fn routes(group: &mut Group, device: &Device) -> Result<()> {
    let city = ROUTES[0];
    let mut router = Router::new(device, &workloads::lattice(city.side)?)?;
    let mut queries = (city.queries)(city.side.pow(2));
    assert_eq!(router.costs(&queries)?.iter().sum::<f64>(), city.checksum);
    if router.device().gpu_name().is_none() {
        queries.truncate(2000);
    }
    group.throughput(Throughput::Elements(queries.len() as u64));
    measure(group, "costs", &mut router, &["search_sources"], |it| it.costs(&queries).map(drop))?;
    measure(group, "arcs", &mut router, &["search_sources"], |it| {
        it.for_each_route(&queries, |_, _, _| Ok(()))
    })
}

/// The rate is that of Floyd-Warshall's steps, each an addition and a minimum.
fn all_pairs(group: &mut Group, device: &Device) -> Result<()> {
    let nodes = if device.gpu_name().is_some() { 8192 } else { 2048 };
    let whole = workloads::dense_costs(nodes, 24)?;
    let halves: Vec<f64> =
        whole.values(Role::Cost).unwrap_or_default().iter().map(|it| it / 2.0).collect();
    group.throughput(Throughput::Elements(u64::from(nodes).pow(3)));
    for (name, network) in [("u32", whole.clone()), ("f64", whole.with_costs(&halves)?)] {
        let mut router = Router::new(device, &network)?;
        let job = |it: &mut Router| it.total_of_all_pairs(MatrixAlgorithm::FloydWarshall);
        assert_eq!(job(&mut router)?, router.total_of_all_pairs(MatrixAlgorithm::Search)?);
        measure(group, name, &mut router, &["close_tile", "multiply_tiles"], |it| {
            job(it).map(drop)
        })?;
    }
    Ok(())
}

/// The rate is the network's arcs over the time: on a GPU that of the searches, and else of the whole.
fn flow(group: &mut Group, device: &Device) -> Result<()> {
    let mut solver = FlowSolver::new(device, workloads::flow_2000()?)?;
    let flow = solver.solve(0, 1999)?.expect("every arc has a limit");
    assert!((flow.delivered() - FLOW_2000_DELIVERED).abs() < 1e-6, "the flow is wrong");
    group.throughput(Throughput::Elements(solver.network().arc_count() as u64));
    measure(group, "2000", &mut solver, &["raise_prices"], |it| it.solve(0, 1999).map(drop))
}
