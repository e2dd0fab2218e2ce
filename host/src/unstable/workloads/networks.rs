//! The workloads of the networks field.

use rayon::prelude::*;

use super::hash;
use crate::Result;
use crate::networks::{Network, Recipe, Role};

/// A search from node 0 to all nodes.
#[derive(Clone, Copy, Debug)]
pub struct PathWorkload {
    /// What the command line and the docs call it.
    pub name: &'static str,
    /// Builds its network.
    pub network: fn() -> Result<Network>,
    /// The sum of the finite distances.
    pub checksum: f64,
}

/// Long and thin, like roads; large and shallow; and dense.
pub const PATHS: [PathWorkload; 3] = [
    PathWorkload {
        name: "sssp-lattice1000",
        network: || lattice(1000),
        checksum: 249_938_647_406.0,
    },
    PathWorkload { name: "sssp-uniform22", network: uniform22, checksum: 1_151_505_704.0 },
    PathWorkload { name: "sssp-dense10k", network: || dense_costs(10_000, 24), checksum: 77_650.0 },
];

/// The name of the workload that makes [`recipe_24m`].
pub const GENERATE_24M: &str = "generate-24m";

/// About 24 million arcs.
pub fn recipe_24m() -> Recipe {
    Recipe::new(10_000).paths(100).cycles(100).probability(0.24).seed(1)
}

/// The name of the workload that sends a flow from the first node of [`flow_2000`] to its last.
pub const FLOW_2000: &str = "flow-2000";

/// What that flow delivers.
pub const FLOW_2000_DELIVERED: f64 = 4027.043996;

/// A dense network that loses up to a fifth on each arc.
pub fn flow_2000() -> Result<Network> {
    let network = dense(2000, 5, |low| low)?;
    let drawn = network.values(Role::Cost).unwrap_or_default().iter().map(|&it| it as u32);
    let values = |low: u32| (f64::from(800 + low % 200) / 1000.0, f64::from(1 + low / 200 % 100));
    let (gains, capacities): (Vec<f64>, Vec<f64>) = drawn.map(values).unzip();
    network.with_gains(&gains)?.with_capacities(&capacities)
}

/// The name of the workload that finds all pairs in [`dense_costs`] of 8,192 nodes, at 24 per cent.
pub const APSP_8192: &str = "apsp-8192";

/// The sum of those costs.
pub const APSP_8192_TOTAL: f64 = 580_709_130.0;

/// Some queries on a [`lattice`].
#[derive(Clone, Copy, Debug)]
pub struct RouteWorkload {
    /// What the command line and the docs call it.
    pub name: &'static str,
    /// That of the lattice.
    pub side: u32,
    /// Makes the queries, given the count of nodes.
    pub queries: fn(u32) -> Vec<[u32; 2]>,
    /// The sum of their costs.
    pub checksum: f64,
}

/// Pairs of numbers below `nodes`.
pub fn random_queries(count: u32, nodes: u32) -> Vec<[u32; 2]> {
    (0..count).map(|it| halves(0, it)).map(|(a, b)| [a % nodes, b % nodes]).collect()
}

/// A million queries in a city, and 10,000 from distinct sources in a far larger one.
pub const ROUTES: [RouteWorkload; 2] = [
    RouteWorkload {
        name: "route-city20k",
        side: 142,
        queries: |nodes| random_queries(1_000_000, nodes),
        checksum: 25_244_551_747.0,
    },
    RouteWorkload {
        name: "route-lattice1000",
        side: 1000,
        queries: |nodes| {
            (0..10_000).map(|it| [it * 997 % nodes, halves(0, it).1 % nodes]).collect()
        },
        checksum: 1_700_288_278.0,
    },
];

/// A square of nodes, row by row, each with arcs to its four neighbours that cost 1 to 1,000.
pub fn lattice(side: u32) -> Result<Network> {
    from_rule(side * side, |node| {
        let (row, column) = (node / side, node % side);
        let neighbors = [
            (row > 0).then(|| node - side),
            (column > 0).then(|| node - 1),
            (column + 1 < side).then_some(node + 1),
            (row + 1 < side).then_some(node + side),
        ];
        neighbors
            .into_iter()
            .flatten()
            .map(move |head| (head, 1 + (hash(node, head) % 1000) as u32))
    })
}

fn uniform22() -> Result<Network> {
    const NODES: u32 = 1 << 22;
    from_rule(NODES, |node| {
        (0..16).map(move |arc| halves(node, arc)).map(|(high, low)| (high % NODES, 1 + low % 255))
    })
}

/// So many of each 100 pairs are arcs, which cost 1 to 1,000.
pub fn dense_costs(nodes: u32, percent: u32) -> Result<Network> {
    dense(nodes, percent, |low| 1 + low % 1000)
}

/// So many of each 100 pairs are arcs. `cost` has the low half of an arc's hash.
fn dense(nodes: u32, percent: u32, cost: fn(u32) -> u32) -> Result<Network> {
    from_rule(nodes, |node| {
        (0..nodes).filter_map(move |head| {
            let (high, low) = halves(node, head);
            (head != node && high % 100 < percent).then(|| (head, cost(low)))
        })
    })
}

fn halves(a: u32, b: u32) -> (u32, u32) {
    ((hash(a, b) >> 32) as u32, hash(a, b) as u32)
}

/// `arcs_from` gives the head and the cost of each of a node's arcs.
fn from_rule<I: Iterator<Item = (u32, u32)>>(
    nodes: u32,
    arcs_from: impl Fn(u32) -> I + Sync,
) -> Result<Network> {
    let own = |tail| arcs_from(tail).map(move |(head, cost)| (tail, (head, f64::from(cost))));
    let (tails, (heads, costs)): (Vec<_>, (Vec<_>, Vec<_>)) =
        (0..nodes).into_par_iter().flat_map_iter(own).unzip();
    Network::new(nodes as usize, &tails, &heads)?.with_costs(&costs)
}
