//! Networks for tests, and textbook searches that share no code with ours.

use super::Network;
use crate::testing::Random;

pub type Arc = (u32, u32, f64);

pub fn network(nodes: usize, arcs: &[Arc]) -> Network {
    let (tails, (heads, values)): (Vec<_>, (Vec<_>, Vec<_>)) =
        arcs.iter().map(|&(a, b, c)| (a, (b, c))).unzip();
    let network = Network::new(nodes, &tails, &heads).unwrap().with_costs(&values).unwrap();
    network.clone().with_gains(&values).unwrap_or(network)
}

/// Tries every arc until none helps.
pub fn plain_distances(nodes: usize, arcs: &[Arc], source: u32) -> Vec<f64> {
    let mut distances = vec![f64::INFINITY; nodes];
    distances[source as usize] = 0.0;
    loop {
        let before = distances.clone();
        for &(tail, head, cost) in arcs {
            distances[head as usize] =
                distances[head as usize].min(distances[tail as usize] + cost);
        }
        if distances == before {
            return distances;
        }
    }
}

/// Sparse, dense, a lattice, a chain, and a hub with more arcs than a block takes in a step.
pub fn shapes(random: &mut Random) -> Vec<(usize, Vec<(u32, u32)>)> {
    let mut scattered = |nodes, arcs| {
        (nodes, (0..arcs).map(|_| (random.below(nodes), random.below(nodes))).collect())
    };
    let both_ways = |(a, b)| [(a, b), (b, a)];
    let lattice = (0..19 * 17)
        .flat_map(|it| [(it, it + 19), (it, it + 1)])
        .filter(|&(a, b)| b < 19 * 17 && (b != a + 1 || b % 19 != 0));
    let hub = (1..2500).map(|it| (0, it)).chain((1..2500).map(|it| (it, (it * 7 + 3) % 2500)));
    vec![
        (1, Vec::new()),
        scattered(301, 700),
        scattered(67, 3001),
        (19 * 17, lattice.flat_map(both_ways).collect()),
        (131, (0..130).map(|it| (it, it + 1)).collect()),
        (2500, hub.collect()),
    ]
}

/// Whole, with many ties and zeros, real, past 32 bits, and so unlike that sums absorb some.
pub const COSTS: [fn(&mut Random) -> f64; 5] = [
    |random| f64::from(1 + random.below(1000)),
    |random| random.pick(&[0.0, 0.0, 1.0, 2.0]),
    |random| random.between(0.0, 1.0),
    |random| f64::from(random.below(1 << 31)) * 3.0,
    |random| 10f64.powf(random.between(-30.0, 30.0)),
];

/// Floyd-Warshall on whole numbers, which add exactly. A pair with a negative cycle on a walk is -∞.
pub fn plain_matrix(nodes: usize, arcs: &[Arc]) -> Vec<Vec<f64>> {
    let mut least = vec![vec![f64::INFINITY; nodes]; nodes];
    (0..nodes).for_each(|node| least[node][node] = 0.0);
    for &(tail, head, cost) in arcs {
        least[tail as usize][head as usize] = least[tail as usize][head as usize].min(cost);
    }
    for via in 0..nodes {
        let (old, turns) =
            (least.clone(), if least[via][via] < 0.0 { f64::NEG_INFINITY } else { 0.0 });
        for (from, to) in (0..nodes * nodes).map(|pair| (pair / nodes, pair % nodes)) {
            least[from][to] = old[from][to].min(old[from][via] + turns + old[via][to]);
        }
    }
    least
}
