mod oracle;

use std::ops::ControlFlow;

use ferrowarp_kernels::networks::Price;
use ferrowarp_kernels::networks::best_gain::NO_ARC;

use self::oracle::{Row, assert_near, best_gains, check, network_of};
use super::method::Claim;
use super::*;
use crate::testing::{Random, on_every_device};

const NO_LIMIT: f64 = f64::INFINITY;

on_every_device!(
    small_networks_have_proofs,
    dense_networks_have_proofs,
    known_flows_are_found,
    long_chains_pass_the_range_of_an_f64,
    a_solver_answers_many_questions_the_same_each_time,
);

/// Draws a gain and a capacity.
type Kind = fn(&mut Random) -> (f64, f64);

const PLAIN: Kind = |it| (1.0, it.pick(&[0.0, 0.1, 0.2, 0.3, 1.0, 2.0, 3.0, 1e12, NO_LIMIT]));
const LOSSY: Kind = |it| (it.between(0.5, 1.0), it.between(0.0, 100.0));
const MIXED: Kind = |it| (it.between(0.5, 1.5), it.between(0.0, 100.0));
/// Ties everywhere, and cycles whose gain is 1 but for rounding.
const DEGENERATE: Kind = |it| {
    let gain = it.pick(&[1.0, 1.0, 0.5, 2.0, 0.8, 1.25, 0.1, 10.0, 3.0, 1.0 / 3.0]);
    (gain, it.pick(&[0.0, 0.1, 0.2, 0.3, 1.0, 1.0, 2.0, NO_LIMIT]))
};
const EXTREME: Kind = |it| {
    let capacity = 10_f64.powf(it.between(-3.0, 12.0));
    (10_f64.powf(it.between(-6.0, 6.0)), it.pick(&[capacity, capacity, 1.0, NO_LIMIT]))
};
const KINDS: [Kind; 5] = [PLAIN, LOSSY, MIXED, DEGENERATE, EXTREME];

/// It has loops, and parallel and opposite arcs.
fn random_rows(random: &mut Random, kind: Kind, nodes: usize, arcs: usize) -> Vec<Row> {
    let row = |_| {
        let (gain, capacity) = kind(random);
        (random.below(nodes), random.below(nodes), gain, capacity)
    };
    (0..arcs).map(row).collect()
}

fn small_network(seed: u64, kind: Kind) -> Network {
    let mut random = Random::new(seed);
    let nodes = 2 + random.below(14) as usize;
    let arcs = random.below(5 * nodes) as usize;
    network_of(nodes, &random_rows(&mut random, kind, nodes, arcs))
}

/// The checked answer from node 0 to node 1.
fn solve(device: &Device, network: &Network) -> Result<Flow, NoFlow> {
    let answer = FlowSolver::new(device, network.clone()).unwrap().solve(0, 1).unwrap();
    check(network, [0, 1], &answer);
    answer
}

fn totals(answer: &Result<Flow, NoFlow>) -> Option<[f64; 2]> {
    let Ok(flow) = answer else { return None };
    Some([flow.delivered(), flow.sent()])
}

#[track_caller]
fn assert_totals(answer: &Result<Flow, NoFlow>, want: Option<[f64; 2]>) {
    assert_eq!(totals(answer).is_some(), want.is_some());
    for (got, want) in totals(answer).into_iter().flatten().zip(want.into_iter().flatten()) {
        assert_near(got, want);
    }
}

fn small_networks_have_proofs(device: &Device) {
    let seeds = if device.is_cpu() { 10_000 } else { 100 };
    let (mut unbounded, mut by_cycles_alone, mut by_source) = (0, 0, 0);
    for (seed, kind) in (0..seeds).zip(KINDS.into_iter().cycle()) {
        match totals(&solve(device, &small_network(seed, kind))) {
            None => unbounded += 1,
            Some([delivered, 0.0]) => by_cycles_alone += u64::from(delivered > 0.0),
            Some(_) => by_source += 1,
        }
    }
    assert!([unbounded, by_cycles_alone, by_source].iter().all(|&count| count > seeds / 25));
}

fn dense_networks_have_proofs(device: &Device) {
    for (seed, kind) in (0..if device.is_cpu() { 100 } else { 5 }).zip(KINDS.into_iter().cycle()) {
        let mut random = Random::new(seed);
        let nodes = 41 + random.below(30) as usize;
        let mut rows = random_rows(&mut random, kind, nodes, 25 * nodes);
        // Node 2 is a hub, and node 3 has more to pass on than a few arcs can take.
        for (tail, arcs) in [(2, 500), (3, 100)] {
            let more = random_rows(&mut random, kind, nodes, arcs);
            rows.extend(more.into_iter().map(|row| (tail, row.1, row.2, row.3)));
        }
        rows.iter_mut().for_each(|row| row.3 = row.3.min(1e6));
        rows.push((0, 3, 1.0, NO_LIMIT));
        assert!(totals(&solve(device, &network_of(nodes, &rows))).unwrap()[0] > 0.0);
    }
}

fn known_flows_are_found(device: &Device) {
    let known = |rows: &[Row], want| assert_totals(&solve(device, &network_of(5, rows)), want);
    known(&[], Some([0.0, 0.0]));
    known(&[(1, 0, 0.5, 3.0), (0, 2, 0.5, NO_LIMIT)], Some([0.0, 0.0]));
    known(&[(0, 2, 1.0, 1.7e308), (2, 1, 0.5, NO_LIMIT)], Some([8.5e307, 1.7e308]));
    // The better of two parallel arcs is filled first, and the opposite one stays empty.
    let parallel = [(0, 2, 0.5, 9.0), (0, 2, 0.75, 4.0), (2, 0, 0.9, 9.0), (2, 1, 1.0, 5.0)];
    known(&parallel, Some([5.0, 8.0]));
    // A cycle that the source cannot reach makes 2, which spares the source 4.
    let far_cycle = [(0, 2, 0.5, 20.0), (2, 1, 1.0, 6.0), (3, 3, 1.5, 4.0), (3, 2, 1.0, 9.0)];
    known(&far_cycle, Some([6.0, 8.0]));
    // Cycles through the sink and through the source count.
    known(&[(1, 2, 3.0, 1.0), (2, 1, 1.0, 9.0)], Some([2.0, 0.0]));
    known(&[(0, 2, 2.0, 1.0), (2, 0, 1.0, 9.0), (0, 1, 1.0, 5.0)], Some([5.0, 4.0]));
    known(&[(0, 2, 1e-6, NO_LIMIT), (2, 1, 1e-6, NO_LIMIT)], None);
    known(&[(0, 2, 1.0, NO_LIMIT), (2, 1, 1.0, NO_LIMIT)], None);

    // A cycle makes 2⁴⁰ and 2⁻¹⁵ more, which spares the source that much.
    let huge = 2_f64.powi(40);
    let beside_huge = [
        (2, 2, 2.0, huge),
        (2, 2, 2.0, 2_f64.powi(-15)),
        (2, 1, 1.0, huge + 1.0),
        (0, 2, 1.0, 9.0),
    ];
    known(&beside_huge, Some([huge + 1.0, 1.0 - 2_f64.powi(-15)]));

    // The sink takes all that the cycle makes, so the source has to give the last 2⁻¹⁵.
    let tiny = 2_f64.powi(-15);
    let rows = [(2, 2, 2.0, huge), (2, 1, 2.0, huge), (2, 1, 1.0, tiny), (0, 2, 1.0, 9.0)];
    for order in [[0, 1, 2, 3], [0, 1, 3, 2]] {
        known(&order.map(|it| rows[it]), Some([2.0 * huge, tiny]));
    }

    let with_cycle = |gain: f64, exit: f64| {
        [(0, 2, 1.0, 7.0), (2, 3, gain, NO_LIMIT), (3, 2, 1.0 / 49.0, NO_LIMIT), (2, 1, 1.0, exit)]
    };
    known(&with_cycle(49.000_001, NO_LIMIT), None);
    known(&with_cycle(49.000_001, 9.0), Some([9.0, 0.0]));
    // Rounding is no gain.
    known(&with_cycle(49_f64.next_up().next_up(), NO_LIMIT), Some([7.0, 7.0]));
}

fn long_chains_pass_the_range_of_an_f64(device: &Device) {
    // Only the first arc has a limit.
    let chain = |gains: &[f64]| {
        let nodes: Vec<u32> = [0].into_iter().chain(2..=gains.len() as u32).chain([1]).collect();
        let limit = |tail| if tail == 0 { 3.0 } else { NO_LIMIT };
        let row = |(ends, &gain): (&[u32], _)| (ends[0], ends[1], gain, limit(ends[0]));
        let rows: Vec<Row> = nodes.windows(2).zip(gains).map(row).collect();
        FlowSolver::new(device, network_of(nodes.len(), &rows)).unwrap().solve(0, 1)
    };
    let (down, up) = ([1e-6; 60], [1e6; 60]);
    assert_totals(&chain(&down).unwrap(), Some([0.0, 3.0]));
    assert_totals(&chain(&[down, up].concat()).unwrap(), Some([3.0, 3.0]));
    assert!(matches!(chain(&[up, down].concat()), Err(Error::Unproved(_))));
}

fn a_solver_answers_many_questions_the_same_each_time(device: &Device) {
    let network = network_of(30, &random_rows(&mut Random::new(1), MIXED, 30, 700));
    let mut solver = FlowSolver::new(device, network.clone()).unwrap();
    let [first, other, again] = [[0, 1], [7, 3], [0, 1]].map(|ends| {
        let answer = solver.solve(ends[0], ends[1]).unwrap();
        check(&network, ends, &answer);
        answer
    });
    assert!(first == again && first != other);
    assert_totals(&first, totals(&solve(&Device::cpu(), &network)));
}

/// A later attempt would hide the faults of an earlier one.
#[test]
fn each_method_is_right_by_itself() {
    let whole: Kind = |it| (1.0, it.below(5).into());
    let [pseudoflow, simplex, wide, widest] = ATTEMPTS;
    for (attempt, kinds) in [
        (pseudoflow, &[whole, PLAIN][..]),
        (simplex, &[whole, LOSSY, MIXED]),
        (wide, &[PLAIN, DEGENERATE, MIXED]),
        (widest, &[EXTREME]),
    ] {
        for (seed, &kind) in (0..300).zip(kinds.iter().cycle()) {
            let network = small_network(seed, kind);
            if let Some(want) = totals(&solve(&Device::cpu(), &network)) {
                let mut solver = FlowSolver::new(&Device::cpu(), network.clone()).unwrap();
                let answer = solver.solve_by(&[attempt], 0, 1).unwrap();
                check(&network, [0, 1], &answer);
                assert_totals(&answer, Some(want));
            }
        }
    }
}

/// These take several spells, in both orders.
#[test]
fn the_methods_agree_on_plain_meshes() {
    for (seed, side) in [(0, 23), (1, 60), (2, 41)] {
        let (mut random, mut rows) = (Random::new(seed), Vec::new());
        let node = |row: u32, column: u32| 2 + row * side + column;
        for (a, b) in (0..side).flat_map(|a| (1..side).map(move |b| (a, b))) {
            for (x, y) in [(node(a, b - 1), node(a, b)), (node(b - 1, a), node(b, a))] {
                rows.extend([(x, y), (y, x)].map(|it| (it.0, it.1, 1.0, random.between(0.0, 9.0))));
            }
        }
        for row in 0..side {
            rows.extend([(0, node(row, 0), 1.0, NO_LIMIT), (node(row, side - 1), 1, 1.0, 7.0)]);
        }
        let network = network_of(2 + (side * side) as usize, &rows);
        let mut solver = FlowSolver::new(&Device::cpu(), network.clone()).unwrap();
        let [first, second] = [0, 1].map(|it| solver.solve_by(&[ATTEMPTS[it]], 0, 1).unwrap());
        check(&network, [0, 1], &first);
        assert_totals(&first, totals(&second));
    }
}

#[test]
fn a_placeholder_leaves_a_plain_flow_its_digits_and_is_still_a_limit() {
    let network = network_of(3, &[(0, 2, 1.0, f64::MAX), (2, 1, 1.0, 0.3)]);
    let mut solver = FlowSolver::new(&Device::cpu(), network).unwrap();
    assert_eq!(totals(&solver.solve_by(&[Attempt::Pseudoflow], 0, 1).unwrap()), Some([0.3; 2]));
    assert_eq!(totals(&solver.solve(0, 2).unwrap()), Some([f64::MAX; 2]));
}

#[test]
fn a_plain_flow_never_runs_in_a_circle() {
    for seed in 0..300 {
        let network = small_network(seed, PLAIN);
        let Ok(flow) = solve(&Device::cpu(), &network) else { continue };
        let used = (0..network.arc_count()).filter(|&arc| flow.flows()[arc] > 0.0);
        let doubling =
            |arc: usize| (network.tails()[arc] as usize, network.heads()[arc] as usize, 2.0);
        let (arcs, nodes) = (used.map(doubling).collect::<Vec<_>>(), network.node_count());
        assert!((0..nodes).all(|node| best_gains(nodes, &arcs, node).is_some()), "{seed}");
    }
}

#[test]
fn the_threads_change_no_bit() {
    let network = network_of(90, &random_rows(&mut Random::new(2), MIXED, 90, 4000));
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| solve(&Device::cpu(), &network))
    });
    assert_eq!(one, three);
}

fn picks_are_the_paths_of_best_gain(device: &Device) {
    let (nodes, mut random) = (77, Random::new(3));
    let mut rows = random_rows(&mut random, LOSSY, nodes, 21 * nodes);
    rows.sort_by_key(|row| row.0);
    let mut solver = FlowSolver::new(device, network_of(nodes, &rows)).unwrap();
    let problem = Problem::new(&solver.network, 0, 1);
    let (reserve, no_flow) =
        (Reserve::new(solver.catalog.as_ref().unwrap()), Simplex::new(problem, 1.0));
    let (gpu, card) = solver.backend.on_gpu().unwrap();
    let picks = card.search(gpu, &reserve, &no_flow, &mut Pulse::new(None, problem)).unwrap();

    let arcs: Vec<_> = rows.iter().map(|row| (row.0 as usize, row.1 as usize, row.2)).collect();
    assert_eq!(picks.iter().filter(|&&pick| pick == NO_ARC).count(), 1);
    let picked: Vec<_> =
        picks.iter().filter_map(|&pick| arcs.get(pick as usize).copied()).collect();
    assert_eq!(best_gains(nodes, &picked, 1).unwrap(), best_gains(nodes, &arcs, 1).unwrap());
}

mod picks_are_the_paths_of_best_gain {
    use crate::Device;

    #[test]
    fn emulator() {
        super::picks_are_the_paths_of_best_gain(&Device::emulated(5, usize::MAX));
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn gpu() {
        super::picks_are_the_paths_of_best_gain(&Device::gpu(0).unwrap());
    }
}

#[test]
fn a_wrong_answer_has_no_proof() {
    // Both ways to node 2 have room, and the second is the better.
    let network = network_of(3, &[(0, 2, 0.25, 99.0), (0, 2, 0.5, 99.0), (2, 1, 0.75, 4.0)]);
    let problem = Problem::new(&network, 0, 1);
    let flaw = |flows: [f64; 3], [delivered, sent]: [f64; 2], prices: [Price; 3]| {
        proof::prove(
            problem,
            Claim { flows: flows.into(), delivered, sent, has_spare_digits: false },
            &prices,
        )
        .err()
    };
    let prices = [Price::SOURCE, Price::SINK, Price::SOURCE.times(2.0)];
    assert_eq!(flaw([0.0, 8.0, 4.0], [3.0, 8.0], prices), None);
    for (flows, totals, words) in [
        ([0.0, 16.0, 8.0], [6.0, 16.0], "breaks a capacity"),
        ([-4.0, 10.0, 4.0], [3.0, 6.0], "breaks a capacity"),
        ([0.0, 7.0, 4.0], [3.0, 7.0], "is not conserved"),
        ([0.0, 8.0, 4.0], [3.000_001, 8.0], "is not conserved"),
        ([0.0, 8.0, 4.0], [3.0, 7.0], "is not conserved"),
        ([0.0, f64::NAN, 4.0], [3.0, 8.0], "has amounts beyond 1e308"),
        ([0.0, 4.0, 2.0], [1.5, 4.0], "is not the best at its prices"),
        ([16.0, 0.0, 4.0], [3.0, 16.0], "is not the best at its prices"),
    ] {
        assert_eq!(flaw(flows, totals, prices), Some(words));
    }
    // At these prices no arc would raise one.
    let flaw_of_nothing = |prices| flaw([0.0; 3], [0.0; 2], prices).unwrap();
    assert_eq!(flaw_of_nothing([Price::IDLE; 3]), "has the wrong price at the sink");
    assert_eq!(flaw_of_nothing([Price::SINK; 3]), "is not the best at its prices");

    // Node 2 is out of balance by little against the flow round its loop, but not against the answer.
    let network = network_of(3, &[(0, 2, 1.0, 1.0), (2, 2, 1.0, 1e9), (2, 1, 1.0, 9.0)]);
    let claim =
        Claim { flows: vec![1.0, 1e9, 1.5], delivered: 1.5, sent: 1.0, has_spare_digits: true };
    let prices = [Price::SOURCE, Price::SINK, Price::SINK];
    let verdict = proof::prove(Problem::new(&network, 0, 1), claim, &prices);
    assert_eq!(verdict.err(), Some("does not meet the bound of its prices"));
}

#[test]
fn a_wrong_walk_has_no_proof() {
    let rows =
        [(2, 1, 1.0, NO_LIMIT), (2, 2, 1.5, NO_LIMIT), (2, 2, 1.0, NO_LIMIT), (0, 2, 1.0, 5.0)];
    let network = network_of(3, &rows);
    let holds = |walk: &[u32]| proof::prove_unbounded(Problem::new(&network, 0, 1), walk).is_ok();
    assert!(holds(&[1, 0]));
    assert!([&[][..], &[0], &[1], &[2, 0], &[3, 0], &[1, 0, 0]].iter().all(|walk| !holds(walk)));
}

#[test]
fn bad_questions_are_refused_and_long_ones_can_be_cancelled() {
    let solver = |network| FlowSolver::new(&Device::cpu(), network);
    let refusal = |network| solver(network).err().unwrap().to_string();
    assert!(refusal(Network::new(2, &[0], &[1]).unwrap()).contains("no capacity"));
    assert!(refusal(network_of(2, &[(0, 1, 1e-310, 1.0)])).contains("the gain of arc 0"));
    for gain in [1.0, 0.5] {
        let mut solver = solver(network_of(2, &[(0, 1, gain, 1.0)])).unwrap();
        assert!(solver.solve(0, 2).unwrap_err().is_bad_input());
        assert!(solver.solve(1, 1).unwrap_err().is_bad_input());
        solver.on_progress(|_| ControlFlow::Break(()));
        assert!(matches!(solver.solve(0, 1), Err(Error::Cancelled)));
    }
}
