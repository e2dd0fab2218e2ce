//! The router against Floyd-Warshall as the textbooks have it, which shares no code with it.

use std::sync::{Arc as Shared, Mutex};

use super::MatrixAlgorithm::{Auto, FloydWarshall, Search, Squaring};
use super::*;
use crate::Error;
use crate::cluster::testing::assert_same_on_ranks;
use crate::networks::testing::{Arc, COSTS, network, plain_distances, plain_matrix, shapes};
use crate::testing::{Random, on_every_device};
use crate::unstable::RouteVariants;

/// A few sources, with many targets for one of them, and one query from a node to itself.
fn queries(random: &mut Random, nodes: usize, sources: usize) -> Vec<[u32; 2]> {
    let sources: Vec<u32> = (0..sources).map(|_| random.below(nodes)).collect();
    let mut query =
        |it| [if it % 2 == 0 { sources[0] } else { random.pick(&sources) }, random.below(nodes)];
    (0..25).map(&mut query).chain([[sources[0]; 2]]).collect()
}

/// The cost of a route, which has to lead from the source to the target.
fn walked_cost(arcs: &[Arc], route: &[u32], [source, target]: [u32; 2]) -> f64 {
    let (mut node, mut cost) = (source, 0.0);
    for &arc in route {
        let (tail, head, own) = arcs[arc as usize];
        assert_eq!(tail, node);
        (node, cost) = (head, cost + own);
    }
    assert_eq!(node, target);
    cost
}

fn queries_get_the_plain_costs_and_one_route(device: &Device) {
    let random = &mut Random::new(1);
    for (nodes, ends) in shapes(random) {
        for cost in COSTS {
            let arcs: Vec<Arc> =
                ends.iter().map(|&(tail, head)| (tail, head, cost(random))).collect();
            let (network, mut queries) = (network(nodes, &arcs), queries(random, nodes, 2));
            queries.push([0, random.below(nodes)]);
            let plain = |&[from, to]: &[u32; 2]| plain_distances(nodes, &arcs, from)[to as usize];
            let want: Vec<f64> = queries.iter().map(plain).collect();
            let routes = Router::new(device, &network).unwrap().routes(&queries).unwrap();
            assert_eq!(routes.costs(), want);
            assert_eq!(
                routes,
                Router::new(&Device::cpu(), &network).unwrap().routes(&queries).unwrap()
            );
            for (index, &query) in queries.iter().enumerate() {
                let walked = routes.arcs(index).map(|route| walked_cost(&arcs, route, query));
                assert_eq!(walked.unwrap_or(f64::INFINITY), want[index]);
            }
        }
    }
}

fn ranks_change_nothing(device: &Device) {
    let random = &mut Random::new(9);
    let arc = |_| (random.below(40), random.below(40), random.between(0.0, 9.0));
    let network = network(40, &(0..130).map(arc).collect::<Vec<_>>());
    let (forward, all) = (queries(random, 40, 9), Vec::from_iter(0..40));
    let backward: Vec<_> = all.iter().map(|&source| [source, source % 3]).collect();
    let router = |device: &Device| Router::new(device, &network);
    for queries in [forward, backward] {
        assert_same_on_ranks(device, |device| router(device)?.routes(&queries));
    }
    for (targets, algorithm) in [(&all[..20], Search), (&all[..4], Search), (&all, FloydWarshall)] {
        assert_same_on_ranks(device, |device| router(device)?.matrix(&all, targets, algorithm));
    }
}

fn a_search_that_stops_early_leaves_nothing_to_the_next(device: &Device) {
    let (random, side) = (&mut Random::new(2), 45);
    let ends =
        (0..side * side).flat_map(|it| [1, side].map(|step| (it, (it + step) % (side * side))));
    let arcs: Vec<Arc> =
        ends.flat_map(|(a, b)| [(a, b), (b, a)]).map(|(a, b)| (a, b, COSTS[0](random))).collect();
    let nodes = (side * side) as usize;
    let near =
        |from: u32| [from, (from + random.below(3) + side * random.below(9)) % (side * side)];
    let queries: Vec<_> = (0..nodes as u32).step_by(199).map(near).collect();
    let plain = |&[from, to]: &[u32; 2]| plain_distances(nodes, &arcs, from)[to as usize];
    let (mut router, want) =
        (Router::new(device, &network(nodes, &arcs)).unwrap(), queries.iter().map(plain));
    let want: Vec<f64> = want.collect();
    assert_eq!(router.costs(&queries).unwrap(), want);
    let mut walked = vec![f64::NAN; queries.len()];
    let walk = |query: usize, _, route: &[u32]| -> Result<()> {
        walked[query] = walked_cost(&arcs, route, queries[query]);
        Ok(())
    };
    router.for_each_route(&queries, walk).unwrap();
    assert_eq!(walked, want);
}

/// Costs are whole, so the direction does not change their sums.
fn many_sources_with_few_targets_get_the_same_answers(device: &Device) {
    let (random, nodes) = (&mut Random::new(6), 60);
    let heights: Vec<f64> = (0..nodes).map(|_| COSTS[0](random)).collect();
    let mut arc = |_| {
        let (tail, head) = (random.below(nodes), random.below(nodes));
        (tail, head, COSTS[0](random) + heights[head as usize] - heights[tail as usize])
    };
    let mut arcs: Vec<Arc> = (0..150).map(&mut arc).collect();
    let (all, targets) = (Vec::from_iter(0..nodes as u32), [7, 41]);
    let queries: Vec<_> = all.iter().flat_map(|&from| targets.map(|to| [from, to])).collect();
    let mut router = Router::new(device, &network(nodes, &arcs)).unwrap();
    for closed in 0..2 {
        let plain = plain_matrix(nodes, &arcs);
        let want: Vec<f64> =
            queries.iter().map(|&[from, to]| plain[from as usize][to as usize]).collect();
        assert_eq!(router.matrix(&all, &targets, Search).unwrap(), want);
        assert!(!std::ptr::eq(router.engines.latest(), &router.engines.forward));
        let routes = router.routes(&queries).unwrap();
        for (index, &query) in queries.iter().enumerate() {
            let walked = routes.arcs(index).map(|route| walked_cost(&arcs, route, query));
            assert_eq!([routes.costs()[index], walked.unwrap_or(f64::INFINITY)], [want[index]; 2]);
        }
        let arc = (closed..).find_map(|query| routes.arcs(query)?.last().copied()).unwrap();
        arcs[arc as usize].2 = f64::INFINITY;
        router.set_costs(&[(arc, f64::INFINITY)]).unwrap();
    }
}

fn a_tie_goes_to_the_route_with_fewer_arcs(device: &Device) {
    let arcs = [
        (0, 1, 0.0),
        (1, 0, -0.0),
        (1, 2, 2.0),
        (2, 3, 3.0),
        (1, 3, 6.0),
        (1, 3, 5.0),
        (1, 3, 5.0),
    ];
    let routes =
        Router::new(device, &network(4, &arcs)).unwrap().routes(&[[0, 3], [1, 1]]).unwrap();
    assert_eq!(
        [routes.arcs(0), routes.arcs(1), routes.arcs(2)],
        [Some(&[0, 5][..]), Some(&[]), None]
    );
}

fn every_algorithm_gives_the_plain_matrix(device: &Device) {
    let random = &mut Random::new(3);
    for (nodes, arcs, cost) in
        [(1, 2, 0), (128, 300, 1), (131, 2000, 2), (263, 600, 0), (150, 400, 3)]
    {
        let mut arc = |_| (random.below(nodes), random.below(nodes), COSTS[cost](random));
        let arcs: Vec<Arc> = (0..arcs).map(&mut arc).collect();
        let (network, want) = (network(nodes, &arcs), plain_matrix(nodes, &arcs));
        let sources: Vec<u32> = (0..9).map(|_| random.below(nodes)).collect();
        let targets: Vec<u32> = (0..nodes as u32).rev().chain([0]).collect();
        let [mut here, mut on_cpu] =
            [device, &Device::cpu()].map(|it| Router::new(it, &network).unwrap());
        for algorithm in [Search, FloydWarshall, Squaring] {
            let costs = here.matrix(&sources, &targets, algorithm).unwrap();
            assert_eq!(costs, on_cpu.matrix(&sources, &targets, algorithm).unwrap());
            let pairs = sources.iter().flat_map(|&from| targets.iter().map(move |&to| (from, to)));
            for ((from, to), cost) in pairs.zip(costs) {
                let want = want[from as usize][to as usize];
                assert!(
                    cost == want || (cost / want - 1.0).abs() < 1e-14,
                    "{algorithm}: {cost} for {want}"
                );
            }
        }
        let total: f64 = want.iter().flatten().filter(|it| it.is_finite()).sum();
        assert!((here.total_of_all_pairs(FloydWarshall).unwrap() - total).abs() <= 1e-12 * total);
    }
}

fn squaring_reaches_the_end_of_a_chain(device: &Device) {
    let arcs: Vec<Arc> = (0..127).map(|it| (it, it + 1, 1.0)).collect();
    let costs = Router::new(device, &network(128, &arcs)).unwrap().matrix(&[0], &[127], Squaring);
    assert_eq!(costs.unwrap(), [127.0]);
}

/// Costs are whole, or tenths so that many cycles sum to 0 but for rounding.
fn only_a_negative_cycle_on_the_way_counts(device: &Device) {
    let (random, mut outcomes) = (&mut Random::new(4), [0; 3]);
    for round in 0..24 {
        let (nodes, unit) = (2 + random.below(11) as usize, [1.0, 10.0][round % 2]);
        let heights: Vec<f64> = (0..nodes).map(|_| random.below(90).into()).collect();
        let mut arc = |_| {
            let (tail, head) = (random.below(nodes), random.below(nodes));
            let extra = random.pick(&[-1.0, 0.0, 0.0, 0.0, 0.0, 3.0]);
            (tail, head, heights[head as usize] - heights[tail as usize] + extra)
        };
        let whole: Vec<Arc> = (0..nodes * 3 / 2).map(&mut arc).collect();
        let arcs: Vec<Arc> = whole.iter().map(|&(a, b, cost)| (a, b, cost / unit)).collect();
        let (want, all) = (plain_matrix(nodes, &whole).concat(), Vec::from_iter(0..nodes as u32));
        let is_close = |cost: f64, want: f64| cost == want || (unit * cost - want).abs() < 1e-12;

        let mut router = Router::new(device, &network(nodes, &arcs)).unwrap();
        let costs = router.matrix(&all, &all, [Search, FloydWarshall][round / 2 % 2]).unwrap();
        assert!(costs.iter().zip(&want).all(|(&cost, &want)| is_close(cost, want)), "{arcs:?}");
        let queries = queries(random, nodes, 2);
        let check = |query: usize, cost: f64, route: &[u32]| {
            let want = want[nodes * queries[query][0] as usize + queries[query][1] as usize];
            assert!(is_close(cost, want));
            assert!(if want.is_finite() {
                walked_cost(&whole, route, queries[query]) == want
            } else {
                route.is_empty()
            });
            outcomes[usize::from(want.is_finite()) + 2 * usize::from(want == f64::INFINITY)] += 1;
            Ok::<_, crate::Error>(())
        };
        router.for_each_route(&queries, check).unwrap();
    }
    assert!(outcomes.iter().all(|&it| it > 20), "{outcomes:?}");
}

/// The changes take the weights from whole to real and back, close arcs, and make some negative.
fn changed_costs_give_what_a_new_router_would(device: &Device) {
    let (random, nodes) = (&mut Random::new(5), 40);
    let mut arc = |_| (random.below(nodes), random.below(nodes), COSTS[0](random));
    let mut arcs: Vec<Arc> = (0..150).map(&mut arc).collect();
    let mut router = Router::new(device, &network(nodes, &arcs)).unwrap();
    let changed: Vec<u32> = (0..12).map(|_| random.below(arcs.len())).collect();
    for cost in [3.0, 3.0, f64::INFINITY, 0.5, f64::INFINITY, 7.0, 4e9, -1.0, -900.0, 2.0] {
        changed.iter().for_each(|&arc| arcs[arc as usize].2 = cost);
        router.set_costs(&changed.iter().map(|&arc| (arc, cost)).collect::<Vec<_>>()).unwrap();
        assert!(router.set_costs(&[(changed[0], 1.0), (150, 1.0)]).is_err());
        assert!(
            [f64::NAN, f64::NEG_INFINITY].iter().all(|&it| router.set_costs(&[(0, it)]).is_err())
        );
        let (want, all) =
            (plain_matrix(nodes, &arcs)[..3].concat(), Vec::from_iter(0..nodes as u32));
        for algorithm in [Search, FloydWarshall] {
            assert_eq!(router.matrix(&all[..3], &all, algorithm).unwrap(), want, "{cost}");
        }
    }
}

fn whole_costs_are_exact_on_both_sides_of_31_bits(device: &Device) {
    for total in [-2.0, -1.0, 0.0, 1.0].map(|it| 2f64.powi(31) + it) {
        let network = network(4, &[(0, 1, 1e9), (1, 2, total - 1e9)]);
        for algorithm in [Search, FloydWarshall] {
            let costs = Router::new(device, &network).unwrap().matrix(&[0], &[2, 3], algorithm);
            assert_eq!(costs.unwrap(), [total, f64::INFINITY]);
        }
    }
}

fn nothing_asked_is_nothing_answered_and_a_stranger_is_refused(device: &Device) {
    for nodes in [0, 2] {
        let mut router = Router::new(device, &network(nodes, &[])).unwrap();
        router.set_costs(&[]).unwrap();
        assert!(router.routes(&[]).unwrap().costs().is_empty());
        assert!(router.matrix(&[], &[], FloydWarshall).unwrap().is_empty());
        assert!(router.costs(&[[0, 2]]).unwrap_err().is_bad_input());
        assert!(router.matrix(&[2], &[], Auto).unwrap_err().is_bad_input());
    }
}

fn progress_ends_at_1_and_a_cancelled_router_goes_on(device: &Device) {
    let arcs: Vec<Arc> = (0..9).map(|it| (it, it + 1, 1.0)).collect();
    let (mut router, all) =
        (Router::new(device, &network(10, &arcs)).unwrap(), Vec::from_iter(0..10));
    for algorithm in [Search, FloydWarshall] {
        router.on_progress(|_| ControlFlow::Break(()));
        assert!(matches!(router.matrix(&all, &all, algorithm), Err(Error::Cancelled)));
        let furthest = Shared::new(Mutex::new(0.0_f64));
        let seen = Shared::clone(&furthest);
        router.on_progress(move |done| {
            let mut furthest = seen.lock().unwrap();
            *furthest = furthest.max(done);
            ControlFlow::Continue(())
        });
        assert_eq!(router.matrix(&all, &all, algorithm).unwrap()[9], 9.0);
        assert_eq!(*furthest.lock().unwrap(), 1.0);
    }
}

on_every_device!(
    ranks_change_nothing,
    queries_get_the_plain_costs_and_one_route,
    a_search_that_stops_early_leaves_nothing_to_the_next,
    many_sources_with_few_targets_get_the_same_answers,
    a_tie_goes_to_the_route_with_fewer_arcs,
    every_algorithm_gives_the_plain_matrix,
    squaring_reaches_the_end_of_a_chain,
    only_a_negative_cycle_on_the_way_counts,
    changed_costs_give_what_a_new_router_would,
    whole_costs_are_exact_on_both_sides_of_31_bits,
    nothing_asked_is_nothing_answered_and_a_stranger_is_refused,
    progress_ends_at_1_and_a_cancelled_router_goes_on,
);

#[test]
fn auto_takes_floyd_warshall_for_many_sources_in_a_dense_network() {
    let router = |step: usize| {
        let arcs = (0..1500 * 1500).step_by(step).map(|it| (it / 1500, it % 1500, 1.0));
        Router::new(&Device::cpu(), &network(1500, &arcs.collect::<Vec<_>>())).unwrap()
    };
    let (dense, sparse) = (router(7), router(499));
    assert_eq!([1500, 10].map(|it| dense.algorithm_for(it, 1500)), [FloydWarshall, Search]);
    assert_eq!([sparse.algorithm_for(1500, 1500), dense.algorithm_for(1500, 10)], [Search; 2]);
}

#[test]
fn threads_that_share_a_router_get_the_routes_of_a_batch() {
    let random = &mut Random::new(4);
    for least in [0.0, -0.2, -2.0] {
        let arc = |_| (random.below(30), random.below(30), random.between(least, 9.0));
        let network = network(30, &(0..70).map(arc).collect::<Vec<_>>());
        let queries: Vec<[u32; 2]> = (0..900).map(|it| [it / 30, it % 30]).collect();
        let want = Router::new(&Device::cpu(), &network).unwrap().routes(&queries).unwrap();
        let router = shared::SharedRouter::new(&network).unwrap();
        queries.par_iter().enumerate().for_each(|(index, &query)| {
            let mut arcs = Vec::new();
            assert_eq!(router.cost(query, Some(&mut arcs)).unwrap(), want.costs()[index]);
            assert_eq!(arcs, want.arcs(index).unwrap_or_default());
        });
    }
}

#[test]
fn a_small_card_searches_with_fewer_blocks() {
    let arcs: Vec<Arc> = (0..999).map(|it| (it / 10, it + 1, 1.0)).collect();
    let mut router = Router::new(&Device::emulated(1, 17_000), &network(1000, &arcs)).unwrap();
    assert_eq!(
        router.costs(&[[0, 999], [1, 11], [2, 21], [3, 0]]).unwrap(),
        [3.0, 1.0, 1.0, f64::INFINITY]
    );
}

/// Larger than the emulator could take, with parts of every size, and trips both short and long.
#[test]
fn negative_costs_give_the_plain_matrix_in_many_networks() {
    let random = &mut Random::new(7);
    for _ in 0..300 {
        let nodes = 1 + random.below(70) as usize;
        let heights: Vec<f64> = (0..nodes).map(|_| random.below(500).into()).collect();
        let (count, least) = (random.below(3 * nodes), random.pick(&[0.0, -3.0, -30.0]));
        let mut arc = |_| {
            let (tail, head) = (random.below(nodes), random.below(nodes));
            (
                tail,
                head,
                least + f64::from(random.below(60)) + heights[head as usize]
                    - heights[tail as usize],
            )
        };
        let (arcs, all): (Vec<Arc>, _) =
            ((0..count).map(&mut arc).collect(), Vec::from_iter(0..nodes as u32));
        let costs =
            Router::new(&Device::cpu(), &network(nodes, &arcs)).unwrap().matrix(&all, &all, Search);
        assert_eq!(costs.unwrap(), plain_matrix(nodes, &arcs).concat(), "{arcs:?}");
    }
}

#[test]
fn a_short_trip_leaves_no_marks_for_the_next() {
    let arcs: Vec<Arc> = (0..90_000)
        .flat_map(|it| [(it, it + 1, 2.0), (it + 1, it, 3.0), (it, it + 7, 99.0)])
        .collect();
    let queries: Vec<_> =
        (100..400).map(|it| [it, if it % 2 == 0 { it + 5 } else { it - 5 }]).collect();
    let routes =
        Router::new(&Device::cpu(), &network(90_007, &arcs)).unwrap().routes(&queries).unwrap();
    assert_eq!(routes.costs(), [10.0, 15.0].repeat(150));
    assert!(
        (0..300)
            .all(|it| walked_cost(&arcs, routes.arcs(it).unwrap(), queries[it])
                == routes.costs()[it])
    );
}
