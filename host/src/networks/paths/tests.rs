//! Every search against textbook ones, which share no code with them.

use std::ops::ControlFlow;

use super::*;
use crate::Error;
use crate::networks::testing::{Arc, COSTS, network, plain_distances, plain_matrix, shapes};
use crate::networks::{Generator, Role};
use crate::testing::{Random, on_every_device};

fn finder(device: &Device, network: &Network, algorithm: PathAlgorithm) -> PathFinder {
    PathFinder::new(device, network, PathOptions::default().algorithm(algorithm)).unwrap()
}

#[track_caller]
fn found<T>(search: Result<Result<T, NoPath>>) -> T {
    search.unwrap().unwrap()
}

/// The cost of a walk, by the lightest arc at each step.
fn plain_cost(arcs: &[Arc], nodes: &[u32]) -> f64 {
    let step = |ends: &[u32]| {
        arcs.iter().filter(|it| [it.0, it.1] == ends).map(|it| it.2).fold(f64::INFINITY, f64::min)
    };
    nodes.windows(2).map(step).sum()
}

fn dijkstra_gives_the_plain_distances_and_one_tree(device: &Device) {
    let random = &mut Random::new(1);
    for (nodes, ends) in shapes(random) {
        for cost in COSTS {
            let arcs: Vec<Arc> =
                ends.iter().map(|&(tail, head)| (tail, head, cost(random))).collect();
            let (network, want) = (network(nodes, &arcs), plain_distances(nodes, &arcs, 0));
            let mut dijkstra = finder(device, &network, PathAlgorithm::Auto);
            let tree = found(dijkstra.tree(0));
            assert_eq!(tree.distances(), want);
            assert_eq!(
                tree,
                found(finder(&Device::cpu(), &network, PathAlgorithm::Dijkstra).tree(0))
            );
            for target in (0..3).map(|_| random.below(nodes)) {
                let path = tree.path_to(target);
                assert_eq!(path.is_some(), want[target as usize].is_finite());
                if let Some(path) = &path {
                    assert_eq!(
                        (path.nodes()[0], plain_cost(&arcs, path.nodes())),
                        (0, want[target as usize])
                    );
                }
                assert_eq!(dijkstra.path(0, target).unwrap(), path.ok_or(NoPath::Unreachable));
            }
        }
    }
}

fn the_thesis_s_rule_gives_the_same_tree(device: &Device) {
    let random = &mut Random::new(2);
    for ((nodes, ends), cost) in shapes(random).into_iter().take(5).zip(COSTS) {
        let arcs: Vec<Arc> = ends.iter().map(|&(tail, head)| (tail, head, cost(random))).collect();
        let (source, mut dijkstra) =
            (random.below(nodes), finder(device, &network(nodes, &arcs), PathAlgorithm::Dijkstra));
        let (tree, total) =
            (found(dijkstra.tree(source)), dijkstra.total_distance(source).unwrap());
        assert!((total - tree.total_distance()).abs() <= 1e-12 * total);
        dijkstra.follow_thesis().unwrap();
        assert_eq!(found(dijkstra.tree(source)), tree);
    }
}

fn a_star_gives_dijkstra_s_path_in_any_unit(device: &Device) {
    let random = &mut Random::new(3);
    let (nodes, ends) = shapes(random).swap_remove(3);
    let places: Vec<[f64; 2]> = (0..nodes).map(|it| [(it % 19) as f64, (it / 19) as f64]).collect();
    for (unit, spread) in [(1.0, 1.0), (1e-7, 1.5), (1e9, 4.0)] {
        let arcs: Vec<Arc> =
            ends.iter().map(|&(a, b)| (a, b, unit * random.between(1.0, spread))).collect();
        let bare = network(nodes, &arcs);
        let mut dijkstra = finder(&Device::cpu(), &bare, PathAlgorithm::Dijkstra);
        for network in [
            bare.clone().with_places(&places),
            bare.clone().with_lon_lat(&places),
            Ok(bare.clone()),
        ] {
            let mut guided = finder(device, &network.unwrap(), PathAlgorithm::AStar);
            let (source, target) = (random.below(nodes), random.below(nodes));
            assert_eq!(
                guided.path(source, target).unwrap(),
                dijkstra.path(source, target).unwrap()
            );
            if spread == 1.5 {
                assert_eq!(guided.tree(source).unwrap(), dijkstra.tree(source).unwrap());
            }
        }
    }
}

/// Costs are tenths, so that many cycles sum to 0 but for rounding.
fn bellman_ford_minds_only_real_cycles_on_the_way(device: &Device) {
    let (random, mut outcomes) = (&mut Random::new(4), [0; 3]);
    for _ in 0..60 {
        let nodes = 2 + random.below(11) as usize;
        let heights: Vec<f64> = (0..nodes).map(|_| random.below(90).into()).collect();
        let arc = |_| {
            let (tail, head) = (random.below(nodes), random.below(nodes));
            (
                tail,
                head,
                heights[head as usize] - heights[tail as usize]
                    + random.pick(&[-1.0, 0.0, 0.0, 0.0, 0.0, 3.0]),
            )
        };
        let tenths: Vec<Arc> = (0..nodes * 3 / 2).map(arc).collect();
        let network =
            network(nodes, &tenths.iter().map(|&(a, b, c)| (a, b, c / 10.0)).collect::<Vec<_>>());
        let want = plain_matrix(nodes, &tenths);
        let [mut here, mut on_cpu] =
            [device, &Device::cpu()].map(|it| finder(it, &network, PathAlgorithm::BellmanFord));
        for (source, target) in (0..3).map(|_| (random.below(nodes), random.below(nodes))) {
            let (got, least) =
                (here.path(source, target).unwrap(), |a: u32, b: u32| want[a as usize][b as usize]);
            assert_eq!(got, on_cpu.path(source, target).unwrap());
            match got {
                Ok(path) => {
                    assert_eq!(plain_cost(&tenths, path.nodes()), least(source, target));
                    assert!((10.0 * path.cost() - least(source, target)).abs() < 1e-13);
                    outcomes[0] += 1;
                }
                Err(NoPath::Unreachable) => {
                    assert_eq!(least(source, target), f64::INFINITY);
                    outcomes[1] += 1;
                }
                Err(NoPath::NegativeCycle(cycle)) => {
                    let (first, cost) = (cycle.nodes()[0], plain_cost(&tenths, cycle.nodes()));
                    assert!(
                        cost < 0.0
                            && (10.0 * cycle.cost() - cost).abs() < 1e-13
                            && cycle.nodes().last() == Some(&first)
                    );
                    assert!(
                        least(source, first) < f64::INFINITY
                            && least(first, target) < f64::INFINITY
                    );
                    outcomes[2] += 1;
                }
            }
        }
        let has_cycle = want[0].contains(&f64::NEG_INFINITY);
        assert_eq!(matches!(here.tree(0).unwrap(), Err(NoPath::NegativeCycle(_))), has_cycle);
    }
    assert!(outcomes.iter().all(|&count| count >= 15), "{outcomes:?}");
}

fn bellman_ford_takes_networks_of_every_shape(device: &Device) {
    let random = &mut Random::new(5);
    for (nodes, ends) in shapes(random) {
        let heights: Vec<f64> = (0..nodes).map(|_| random.below(50).into()).collect();
        let arc = |&(a, b): &(u32, u32)| {
            (a, b, heights[b as usize] - heights[a as usize] + f64::from(random.below(4)))
        };
        let arcs: Vec<Arc> = ends.iter().map(arc).collect();
        let [here, on_cpu] = [device, &Device::cpu()].map(|it| {
            found(finder(it, &network(nodes, &arcs), PathAlgorithm::BellmanFord).tree(0))
        });
        assert_eq!(here.distances(), plain_distances(nodes, &arcs, 0));
        assert_eq!(here, on_cpu);
    }
}

fn a_cycle_is_judged_by_its_own_costs_however_far_it_lies(device: &Device) {
    let search = |back| {
        let arcs = [(0, 1, 1e15), (1, 2, 0.1), (2, 3, 0.7), (3, 1, back), (3, 4, -1e15)];
        finder(device, &network(5, &arcs), PathAlgorithm::Auto).path(0, 4)
    };
    assert!((found(search(-0.8)).cost() - 0.8).abs() < 1e-12);
    assert!(
        matches!(search(-0.8 - 1e-9).unwrap(), Err(NoPath::NegativeCycle(it)) if it.nodes() == [1, 2, 3, 1])
    );
}

fn rounding_is_no_cycle_at_any_distance(device: &Device) {
    let random = &mut Random::new(7);
    let scattered = (0..40).map(|_| {
        let [first, second] = [(); 2].map(|()| f64::from(1 + random.below(99)));
        let far = 10f64.powf(random.between(18.0, 34.0));
        [far, far * random.between(0.1, 1.0), first / 10.0, second / 10.0, -(first + second) / 10.0]
    });
    let known = [[688092.1, 103153.8, 5e-16, 7e-16, -1.2e-15], [9e22, 0.0, 5.1, 1.6, -6.7]];
    for [a, b, c, d, e] in known.into_iter().chain(scattered) {
        let network = network(5, &[(0, 1, a), (1, 2, b), (2, 3, c), (3, 4, d), (4, 2, e)]);
        let path = found(finder(device, &network, PathAlgorithm::Auto).path(0, 2));
        assert_eq!((path.nodes(), path.cost()), (&[0, 1, 2][..], a + b));
    }
}

fn rounding_in_a_dead_end_leaves_the_path_exact(device: &Device) {
    let ways = [(0, 1, 1e12), (1, 2, -1e12), (0, 2, 1.0)];
    let dead_end = [(0, 3, 0.3), (3, 4, -0.1), (4, 5, -0.2), (5, 3, 0.3)];
    let network = network(6, &[&ways[..], &dead_end].concat());
    assert_eq!(found(finder(device, &network, PathAlgorithm::Auto).path(0, 2)).cost(), 0.0);
}

fn exact_cross_rates_leave_no_gain_and_a_misquote_does(device: &Device) {
    let random = &mut Random::new(6);
    let prices: Vec<f64> = (0..23).map(|_| random.between(0.01, 200.0)).collect();
    let mut rates: Vec<Arc> = (0..23 * 23)
        .map(|it| (it / 23, it % 23, prices[it as usize % 23] / prices[it as usize / 23]))
        .collect();
    let search = |rates: &[Arc]| {
        PathFinder::new(
            device,
            &network(23, rates),
            PathOptions::default().objective(Objective::Loss),
        )?
        .path(3, 9)
    };
    assert!(((-found(search(&rates)).cost()).exp() / rates[3 * 23 + 9].2 - 1.0).abs() < 1e-13);
    rates[5 * 23 + 7].2 *= 1.0 + 1e-9;
    let Err(NoPath::NegativeCycle(cycle)) = search(&rates).unwrap() else {
        panic!("the misquote went unseen")
    };
    assert!(
        cycle.nodes().windows(2).any(|step| step == [5, 7]) && (cycle.cost() + 1e-9).abs() < 1e-13
    );
}

fn a_network_made_in_place_is_the_generator_s(device: &Device) {
    let base = Recipe::new(97).paths(2).cycles(1).probability(0.07).seed(5);
    for (recipe, objective) in [
        (base, Objective::Cost),
        (base.costs(0, 1), Objective::Cost),
        (base.costs(1, 1 << 39), Objective::Cost),
        (base.costs(-20, 1000), Objective::Cost),
        (base.costs(-500, 1000), Objective::Cost),
        (base.gains(0.5, 1.0), Objective::Loss),
        (base.gains(0.1, 1.01), Objective::Loss),
    ] {
        let (options, cpu) = (PathOptions::default().objective(objective), Device::cpu());
        let network = Generator::new(&cpu).generate(&recipe).unwrap();
        let want = PathFinder::new(&cpu, &network, options).unwrap().tree(0).unwrap();
        assert_eq!(PathFinder::generated(device, &recipe, options).unwrap().tree(0).unwrap(), want);
    }
}

fn a_search_can_be_cancelled_and_asked_again(device: &Device) {
    let chain = network(40, &(0..39).map(|it| (it, it + 1, 1.0)).collect::<Vec<_>>());
    for algorithm in [PathAlgorithm::Dijkstra, PathAlgorithm::BellmanFord] {
        let mut finder = finder(device, &chain, algorithm);
        finder.on_progress(|_| ControlFlow::Break(()));
        assert!(matches!(finder.tree(0), Err(Error::Cancelled)));
        finder.on_progress(|done| {
            if (0.0..=1.0).contains(&done) { ControlFlow::Continue(()) } else { panic!("{done}") }
        });
        assert_eq!(found(finder.path(2, 39)).cost(), 37.0);
    }
}

on_every_device!(
    dijkstra_gives_the_plain_distances_and_one_tree,
    the_thesis_s_rule_gives_the_same_tree,
    a_star_gives_dijkstra_s_path_in_any_unit,
    bellman_ford_minds_only_real_cycles_on_the_way,
    bellman_ford_takes_networks_of_every_shape,
    a_cycle_is_judged_by_its_own_costs_however_far_it_lies,
    rounding_is_no_cycle_at_any_distance,
    rounding_in_a_dead_end_leaves_the_path_exact,
    exact_cross_rates_leave_no_gain_and_a_misquote_does,
    a_network_made_in_place_is_the_generator_s,
    a_search_can_be_cancelled_and_asked_again,
);

#[test]
fn a_star_goes_straight_to_a_target_in_plain_sight() {
    let (nodes, ends) = shapes(&mut Random::new(3)).swap_remove(3);
    let places: Vec<[f64; 2]> = (0..nodes).map(|it| [(it % 19) as f64, (it / 19) as f64]).collect();
    for unit in [1e-7, 1.0, 1e9] {
        let arcs: Vec<Arc> = ends.iter().map(|&(a, b)| (a, b, unit)).collect();
        let network = network(nodes, &arcs).with_places(&places).unwrap();
        let mut guided = finder(&Device::cpu(), &network, PathAlgorithm::AStar);
        let tree = guided.search(0, Some(18)).unwrap().unwrap();
        // The first row, and the neighbours below it.
        assert_eq!(tree.distances().iter().filter(|it| it.is_finite()).count(), 2 * 19);
    }
}

#[test]
fn many_threads_give_the_tree_of_one() {
    let recipe = Recipe::new(150_000).paths(0).probability(3e-5).costs(0, 9).seed(2);
    for algorithm in [PathAlgorithm::Dijkstra, PathAlgorithm::BellmanFord] {
        let [one, many] = [1, 7].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            let options = PathOptions::default().algorithm(algorithm);
            pool.install(|| {
                found(PathFinder::generated(&Device::cpu(), &recipe, options).unwrap().tree(1))
            })
        });
        assert!(
            one == many && one.distances().iter().filter(|it| it.is_finite()).count() > 140_000
        );
    }
}

#[test]
fn a_cycle_at_a_source_that_leads_nowhere_does_not_count() {
    let network = network(2, &[(0, 0, -1.0), (1, 0, 1.0)]);
    assert_eq!(
        finder(&Device::cpu(), &network, PathAlgorithm::Auto).path(0, 1).unwrap(),
        Err(NoPath::Unreachable)
    );
}

#[test]
fn what_cannot_be_searched_is_refused() {
    let (cpu, network) = (Device::cpu(), network(3, &[(0, 1, 2.0), (1, 2, -1.0)]));
    let refusal = |options| PathFinder::new(&cpu, &network, options).err().unwrap().to_string();
    assert!(
        refusal(PathOptions::default().algorithm(PathAlgorithm::AStar))
            .contains(r#"from "1" to "2", -1, is negative"#)
    );
    assert!(refusal(PathOptions::default().objective(Objective::Loss)).contains("no gain"));
    assert!(finder(&cpu, &network, PathAlgorithm::Auto).path(0, 3).unwrap_err().is_bad_input());
    let dijkstra = PathOptions::default().algorithm(PathAlgorithm::Dijkstra);
    assert!(PathFinder::generated(&cpu, &Recipe::new(5).costs(-1, 1), dijkstra).is_err());

    assert!(Network::new(2, &[0], &[2]).is_err() && Network::new(2, &[0], &[]).is_err());
    assert!(
        network.clone().with_costs(&[1.0, f64::NAN]).is_err()
            && network.clone().with_costs(&[1.0]).is_err()
    );
    assert!(network.clone().with_capacities(&[1.0, -1.0]).is_err());
    let limited = network.clone().with_capacities(&[0.0, f64::INFINITY]).unwrap();
    assert_eq!(limited.values(Role::Capacity).unwrap(), [0.0, f64::INFINITY]);
    assert!(
        network.clone().with_lon_lat(&[[0.0, 91.0]; 3]).is_err()
            && network.values(Role::Gain).is_none()
    );
}
