//! The workloads of route planning, and the route paper's study of all pairs.

use ferrowarp::networks::{MatrixAlgorithm, Router};
use ferrowarp::unstable::RouteVariants;
use ferrowarp::unstable::workloads::{self, APSP_8192, APSP_8192_TOTAL, ROUTES, RouteWorkload};
use rayon::prelude::*;

use super::Settings;
use super::study::{Case, Study};
use super::timing::{Job, Run, Setup};

/// Each line of the figure: its algorithm, the per cent of all pairs that are arcs, and its name. A
/// min-plus product takes no notice of the density.
const METHODS: [(MatrixAlgorithm, u32, &str); 4] = [
    (MatrixAlgorithm::Search, 1, "search at 1%"),
    (MatrixAlgorithm::Search, 24, "search at 24%"),
    (MatrixAlgorithm::FloydWarshall, 1, "Floyd-Warshall"),
    (MatrixAlgorithm::Squaring, 1, "squaring"),
];
/// A network with more would not fit a laptop's memory.
const MOST_ARCS: u32 = 20_000_000;

pub fn workloads() -> Vec<Job> {
    let all_pairs = all_pairs_job(APSP_8192.into(), 8192, 24, MatrixAlgorithm::Auto);
    [Job { checksum: Some(APSP_8192_TOTAL), ..all_pairs }]
        .into_iter()
        .chain(ROUTES.map(queries_job))
        .collect()
}

pub fn all_pairs(settings: &Settings) -> Study {
    let sizes: &[u32] = if settings.quick { &[256, 512] } else { &[2_048, 4_096, 8_192, 24_576] };
    let mut cases = Vec::new();
    for (algorithm, percent, method) in METHODS {
        for &nodes in sizes.iter().filter(|nodes| nodes.pow(2) / 100 * percent <= MOST_ARCS) {
            let job = all_pairs_job(
                format!("{algorithm}-{nodes}-at-{percent}"),
                nodes,
                percent,
                algorithm,
            );
            let paper = (algorithm == MatrixAlgorithm::Squaring).then_some(30.0);
            cases.push(Case::new(job, method, nodes.into()).with_paper_speedup(paper));
        }
    }
    Study {
        title: "All pairs: min-plus products against a search from each node",
        input: "costs from 1 to 1,000. A row's name has its nodes, and the per cent of pairs that are arcs".into(),
        size_unit: "nodes",
        measures: &[],
        cases,
    }
}

/// The checksum is the sum of the finite costs.
fn all_pairs_job(name: String, nodes: u32, percent: u32, algorithm: MatrixAlgorithm) -> Job {
    let prepare = move |Setup { device, transfers, listener }: Setup| -> ferrowarp::Result<Run> {
        let mut router = Router::new(device, &workloads::dense_costs(nodes, percent)?)?;
        router.on_progress(listener);
        let all: Vec<u32> = (0..nodes).collect();
        Ok(Box::new(move || {
            if !transfers {
                return router.total_of_all_pairs(algorithm);
            }
            let mut total = 0.0;
            router.for_each_band(&all, &all, algorithm, |band| -> ferrowarp::Result<()> {
                total += total_of(band);
                Ok(())
            })?;
            Ok(total)
        }))
    };
    Job { name, checksum: None, prepare: Box::new(prepare) }
}

/// The same for some queries. Their grouping and their transfers are always a part of the time.
fn queries_job(workload: RouteWorkload) -> Job {
    let prepare = move |Setup { device, listener, .. }: Setup| -> ferrowarp::Result<Run> {
        let mut router = Router::new(device, &workloads::lattice(workload.side)?)?;
        router.on_progress(listener);
        let queries = (workload.queries)(workload.side.pow(2));
        Ok(Box::new(move || Ok(total_of(&router.costs(&queries)?))))
    };
    Job {
        name: workload.name.into(),
        checksum: Some(workload.checksum),
        prepare: Box::new(prepare),
    }
}

/// The costs are whole, so their order does not matter.
fn total_of(costs: &[f64]) -> f64 {
    costs.par_iter().filter(|cost| cost.is_finite()).sum()
}
