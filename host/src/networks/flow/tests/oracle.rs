//! A check of a solver's public answer by linear programming's duality, which shares no code with it.

use crate::networks::{Flow, Network, NoFlow, Role};

const TOLERANCE: f64 = 1e-8;

/// A tail, a head, a gain and a capacity.
pub type Row = (u32, u32, f64, f64);

pub fn network_of(nodes: usize, rows: &[Row]) -> Network {
    let (tails, heads, gains, capacities): (Vec<_>, Vec<_>, Vec<_>, Vec<_>) =
        rows.iter().copied().collect();
    let network = Network::new(nodes, &tails, &heads).unwrap();
    network.with_gains(&gains).unwrap().with_capacities(&capacities).unwrap()
}

fn rows_of(network: &Network) -> Vec<(usize, usize, f64, f64)> {
    let [gains, capacities] = [Role::Gain, Role::Capacity].map(|it| network.values(it).unwrap());
    let row = |arc: usize| {
        (network.tails()[arc] as usize, network.heads()[arc] as usize, gains[arc], capacities[arc])
    };
    (0..network.arc_count()).map(row).collect()
}

#[track_caller]
pub fn assert_near(got: f64, want: f64) {
    assert!((got - want).abs() <= TOLERANCE * want.abs(), "{got} is not {want}");
}

/// Panics unless the answer is right.
pub fn check(network: &Network, [source, sink]: [u32; 2], answer: &Result<Flow, NoFlow>) {
    let ends = [source as usize, sink as usize];
    match answer {
        Ok(flow) => {
            check_is_feasible(network, ends, flow);
            check_delivers_most(network, ends, flow);
            check_sends_least(network, ends[0], flow);
        }
        Err(NoFlow::Unbounded(walk)) => check_is_endless(network, ends, walk),
    }
}

fn check_is_feasible(network: &Network, [source, sink]: [usize; 2], flow: &Flow) {
    let mut sums = vec![[0.0; 2]; network.node_count()];
    (sums[source][0], sums[sink][1]) = (flow.sent(), flow.delivered());
    for ((tail, head, gain, capacity), &x) in rows_of(network).into_iter().zip(flow.flows()) {
        assert!(0.0 <= x && x <= capacity);
        sums[head][0] += gain * x;
        sums[tail][1] += x;
    }
    assert!(flow.sent() >= 0.0);
    sums.into_iter().for_each(|[arrives, leaves]| assert_near(arrives, leaves));
}

/// For any prices with 0 at the source and 1 at the sink, the dual's value bounds every flow's.
fn check_delivers_most(network: &Network, [source, sink]: [usize; 2], flow: &Flow) {
    let prices = flow.prices();
    assert_eq!((prices[source], prices[sink]), (0.0, 1.0));
    let (mut bound, mut listed) = (0.0, flow.bottlenecks().iter().peekable());
    for (arc, (tail, head, gain, capacity)) in (0..).zip(rows_of(network)) {
        let rise = gain * prices[head] - prices[tail];
        match listed.next_if(|it| it.arc == arc) {
            Some(bottleneck) => {
                assert!(rise > 0.0 && capacity > 0.0 && flow.flows()[arc as usize] == capacity);
                assert_near(bottleneck.worth, rise);
                bound += capacity * rise;
            }
            None => assert!(
                capacity == 0.0 || rise <= 1e-10 * prices[tail],
                "arc {arc} is a bottleneck"
            ),
        }
    }
    assert!(listed.next().is_none());
    assert_near(flow.delivered(), bound);
}

/// Less could be sent only if a cycle that gains led to the source, among the nodes with no price.
fn check_sends_least(network: &Network, source: usize, flow: &Flow) {
    let mut residual = Vec::new();
    for ((tail, head, gain, capacity), &x) in rows_of(network).into_iter().zip(flow.flows()) {
        residual.extend((x < capacity).then_some((tail, head, gain)));
        residual.extend((x > 0.0).then_some((head, tail, 1.0 / gain)));
    }
    residual.retain(|&(tail, _, _)| flow.prices()[tail] == 0.0);
    assert!(flow.sent() == 0.0 || best_gains(network.node_count(), &residual, source).is_some());
}

/// The greatest product of gains from each node to a target, unless a cycle on the way gains.
pub fn best_gains(nodes: usize, arcs: &[(usize, usize, f64)], target: usize) -> Option<Vec<f64>> {
    let mut best = vec![0.0; nodes];
    best[target] = 1.0;
    for _ in 0..=nodes {
        let before = best.clone();
        for &(tail, head, gain) in arcs {
            if gain * best[head] > best[tail] * (1.0 + 1e-9) {
                best[tail] = gain * best[head];
            }
        }
        if best == before {
            return Some(best);
        }
    }
    None
}

fn check_is_endless(network: &Network, [source, sink]: [usize; 2], walk: &[u32]) {
    let rows = rows_of(network);
    let start = rows[walk[0] as usize].0;
    let (mut node, mut amount, mut is_fed) = (start, 1.0, start == source);
    for (tail, head, gain, capacity) in walk.iter().map(|&arc| rows[arc as usize]) {
        assert_eq!((tail, capacity), (node, f64::INFINITY));
        (node, amount) = (head, amount * gain);
        is_fed |= node == start && amount > 1.0 + 1e-12;
    }
    assert!(is_fed && node == sink);
}
