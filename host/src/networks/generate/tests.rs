//! The generator's promises, and its distributions. The seeds are fixed, and a count may lie
//! 4.5 standard deviations from its expectation.

use std::collections::HashMap;

use super::*;
use crate::networks::random;
use crate::testing::on_every_device;

fn arcs_of(network: &Network) -> Vec<(u32, u32)> {
    network.tails().iter().copied().zip(network.heads().iter().copied()).collect()
}

fn on_cpu(recipe: Recipe) -> Network {
    Generator::new(&Device::cpu()).generate(&recipe).unwrap()
}

#[track_caller]
fn assert_binomial(count: usize, trials: usize, chance: f64) {
    let (mean, deviation) =
        (trials as f64 * chance, (trials as f64 * chance * (1.0 - chance)).sqrt());
    assert!(
        (count as f64 - mean).abs() <= 4.5 * deviation,
        "{count} is far from {mean} ± {deviation}"
    );
}

/// Checks that there are so many kinds, each as common as any other.
#[track_caller]
fn assert_uniform<T: std::hash::Hash + Eq>(draws: impl Iterator<Item = T>, kinds: usize) {
    let mut counts = HashMap::new();
    draws.for_each(|draw| *counts.entry(draw).or_insert(0) += 1);
    assert_eq!(counts.len(), kinds);
    let trials = counts.values().sum();
    counts.into_values().for_each(|count| assert_binomial(count, trials, 1.0 / kinds as f64));
}

fn a_seed_gives_one_network_with_no_loop_or_repeat(device: &Device) {
    let mut generator = Generator::new(device);
    for (nodes, paths, cycles, probability) in [
        (2, 1, 1, 0.0),
        (3, 0, 0, 0.0),
        (5, 300, 200, 0.0),
        (301, 7, 5, 0.3),
        (1203, 2, 1, 0.002),
        (67, 1, 0, 1.0),
    ] {
        let recipe = Recipe::new(nodes)
            .paths(paths)
            .cycles(cycles)
            .probability(probability)
            .seed(9)
            .costs(-5, 1 << 39)
            .gains(0.5, 1.5);
        let (got, one_thread) = (
            generator.generate(&recipe).unwrap(),
            rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap(),
        );
        let (want, arcs) = (one_thread.install(|| on_cpu(recipe)), arcs_of(&got));
        assert_eq!(arcs, arcs_of(&want));
        assert_eq!(Role::VALUES.map(|it| got.values(it)), Role::VALUES.map(|it| want.values(it)));
        assert_eq!(generator.generate_in_place(&recipe).unwrap(), arcs.len());
        assert!(
            arcs.is_sorted_by(|a, b| a < b)
                && arcs.iter().all(|&(tail, head)| tail != head && (head as usize) < nodes)
        );
        assert!(probability < 1.0 || arcs.len() == nodes * (nodes - 1));

        let path = (paths > 0).then(|| random::path_by_shuffle(nodes, 9).unwrap());
        let cycle = (cycles > 0).then(|| random::cycle_by_shuffle(nodes, 9).unwrap());
        let mut steps = path.iter().chain(&cycle).flat_map(|walk| walk.windows(2));
        assert!(steps.all(|step| arcs.binary_search(&(step[0], step[1])).is_ok()));
    }
}

on_every_device!(a_seed_gives_one_network_with_no_loop_or_repeat);

/// People cite a seed, so what it gives must never change.
#[test]
fn a_seed_keeps_its_meaning() {
    let network =
        on_cpu(Recipe::new(200).paths(3).cycles(2).probability(0.3).gains(0.5, 1.0).seed(1));
    let ends = arcs_of(&network).into_iter().map(|(tail, head)| u64::from(200 * tail + head));
    let values =
        Role::VALUES.into_iter().flat_map(|it| network.values(it).unwrap()).map(|it| it.to_bits());
    let digest =
        ends.chain(values).fold(0_u64, |digest, it| digest.rotate_left(7).wrapping_mul(31) ^ it);
    assert_eq!((network.arc_count(), digest), (12_146, 5_845_847_248_165_513_071));
}

#[test]
fn chance_arcs_are_binomial() {
    for (nodes, probability) in [(700, 0.5), (700, 0.999), (3000, 0.01), (200_000, 1e-7)] {
        let network = on_cpu(Recipe::new(nodes).paths(0).probability(probability));
        assert_binomial(network.arc_count(), nodes * (nodes - 1), probability);
    }
    let counts: Vec<usize> = (0..8000)
        .map(|seed| on_cpu(Recipe::new(3).paths(0).probability(0.3).seed(seed)).arc_count())
        .collect();
    for (arcs, ways) in [1.0, 6.0, 15.0, 20.0, 15.0, 6.0, 1.0].into_iter().enumerate() {
        let chance = ways * 0.3_f64.powi(arcs as i32) * 0.7_f64.powi(6 - arcs as i32);
        assert_binomial(
            counts.iter().filter(|&&count| count == arcs).count(),
            counts.len(),
            chance,
        );
    }
}

#[test]
fn an_inner_arc_is_absent_as_often_as_the_union_implies() {
    let (n, p, trials) = (7.0, 0.1, 6000);
    let chance = (1.0 - p)
        * (1.0_f64 - 1.0 / (2.0 * (n - 1.0))).powi(3)
        * (1.0_f64 - (n + 2.0) / (2.0 * n * (n - 1.0))).powi(2);
    let networks: Vec<_> = (0..trials)
        .map(|seed| arcs_of(&on_cpu(Recipe::new(7).paths(3).cycles(2).probability(p).seed(seed))))
        .collect();
    for arc in [(1, 2), (2, 1), (5, 3)] {
        assert_binomial(
            networks.iter().filter(|arcs| !arcs.contains(&arc)).count(),
            networks.len(),
            chance,
        );
    }
}

#[test]
fn values_are_uniform_over_their_ranges_and_independent() {
    let network =
        on_cpu(Recipe::new(200).probability(1.0).costs(-2, 2).capacities(7, 9).gains(0.5, 1.5));
    let [costs, capacities, gains] = Role::VALUES.map(|role| network.values(role).unwrap());
    assert!(
        costs.iter().all(|it| (-2.0..=2.0).contains(it))
            && gains.iter().all(|it| (0.5..=1.5).contains(it))
    );
    let kind = |arc: usize| {
        (
            costs[arc].to_bits(),
            capacities[arc].to_bits(),
            gains[arc] < 1.0,
            costs[arc + 1].to_bits(),
        )
    };
    assert_uniform((0..network.arc_count() - 1).map(kind), 5 * 3 * 2 * 5);
}

#[test]
fn every_order_of_a_shuffle_is_equally_likely() {
    assert_uniform((0..12_000).map(|seed| random::shuffle(4, seed).unwrap()), 24);
    // The thesis's swaps would leave 14 of 100 in place, not 1.
    for count in [100, 1000] {
        let in_place = |seed| {
            (0..)
                .zip(random::shuffle(count, seed).unwrap())
                .filter(|(place, item)| place == item)
                .count()
        };
        assert_binomial((0..1000).map(in_place).sum(), 1000 * count, 1.0 / count as f64);
    }
    let mut order = random::shuffle(777, 1).unwrap();
    order.sort_unstable();
    assert!(order.into_iter().eq(0..777) && random::shuffle(0, 1).unwrap().is_empty());
}

#[test]
fn both_forms_of_path_and_of_cycle_are_uniform() {
    let is_elementary =
        |nodes: &[u32]| (1..nodes.len()).all(|at| !nodes[..at].contains(&nodes[at]));
    for form in [random::path_by_steps, random::path_by_shuffle] {
        let paths: Vec<_> = (0..8000).map(|seed| form(9, seed).unwrap()).collect();
        assert!(
            paths.iter().all(|path| path[0] == 0 && path.last() == Some(&8) && is_elementary(path))
        );
        assert_uniform(paths.iter().map(Vec::len), 8);
        assert_uniform(paths.iter().map(|path| path[1]).filter(|&node| node != 8), 7);
        assert_eq!(form(2, 0).unwrap(), [0, 1]);
    }
    for form in [random::cycle_by_steps, random::cycle_by_shuffle] {
        let cycles: Vec<_> = (0..8000).map(|seed| form(9, seed).unwrap()).collect();
        assert!(cycles.iter().all(|cycle| cycle.len() > 2
            && cycle.first() == cycle.last()
            && is_elementary(&cycle[1..])));
        assert_uniform(cycles.iter().map(Vec::len), 8);
        assert_uniform(cycles.iter().map(|cycle| (cycle[0], cycle[1])), 9 * 8);
        assert!(form(1, 0).is_err());
    }
}

#[test]
fn a_bad_recipe_is_refused() {
    let base = Recipe::new(10);
    for (recipe, words) in [
        (Recipe::new(1), "2 nodes or more"),
        (Recipe::new(usize::MAX), "over the limit"),
        (Recipe::new(100_000).probability(0.5), "the limit is 4e9"),
        (base.paths(usize::MAX).cycles(usize::MAX), "the limit is 4e9"),
        (base.probability(1.1), "from 0 to 1"),
        (base.probability(f64::NAN), "from 0 to 1"),
        (base.costs(5, 4), "costs cannot run"),
        (base.costs(i64::MIN, 0), "costs cannot run"),
        (base.capacities(-1, 4), "capacities cannot run"),
        (base.gains(0.0, 1.0), "gains cannot run"),
    ] {
        let message = Generator::new(&Device::cpu()).generate(&recipe).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
}
