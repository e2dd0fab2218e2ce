//! Outages of generators and of several elements, and those that split the grid.

use super::assert_near;
use super::batches::assert_matches;
use super::oracle::Grid;
use crate::Device;
use crate::power::*;
use crate::testing::{Random, on_every_device};

on_every_device!(any_outages_match_edited_cases, a_lost_slack_passes_to_the_main_part);

/// The rows of the buses that a bus is joined to.
fn part_of(grid: &Grid, row: usize) -> Vec<usize> {
    let (case, mut part) = (grid.case(), vec![row]);
    let ends = |it: usize| {
        [grid.branches[it].from, grid.branches[it].to].map(|it| case.bus_index(it).unwrap())
    };
    let links: Vec<_> = case.branches_in_service().map(ends).collect();
    while let Some(link) = links.iter().find(|[a, b]| part.contains(a) != part.contains(b)) {
        part.extend(link.iter().find(|it| !part.contains(it)));
    }
    part.sort();
    part
}

/// Edits a grid with one slack as a person would, to the rules of the manual.
fn keep_a_slack(grid: &mut Grid, keeps_only_main_part: bool) {
    for bus in grid.buses.iter_mut().filter(|it| it.kind != BusKind::Isolated) {
        if !grid.generators.iter().any(|it| it.is_on && it.bus == bus.number) {
            bus.kind = BusKind::Pq;
        }
    }
    let promote = |grid: &mut Grid| {
        if grid.buses.iter().all(|it| it.kind != BusKind::Slack) {
            grid.buses
                .iter_mut()
                .filter(|it| it.kind == BusKind::Pv)
                .take(1)
                .for_each(|it| it.kind = BusKind::Slack);
        }
    };
    promote(grid);
    let rows = 0..grid.buses.len();
    let holding =
        rows.clone().filter(|&it| [BusKind::Slack, BusKind::Pv].contains(&grid.buses[it].kind));
    let parts = holding.map(|it| (part_of(grid, it), grid.buses[it].kind == BusKind::Slack));
    let main = parts.max_by_key(|(part, has_slack)| (part.len(), *has_slack, usize::MAX - part[0]));
    if let Some((main, _)) = main.filter(|_| keeps_only_main_part) {
        rows.filter(|it| !main.contains(it)).for_each(|it| grid.buses[it].kind = BusKind::Isolated);
        promote(grid);
    }
}

fn any_outages_match_edited_cases(device: &Device) {
    let mut splits = 0;
    for count in if device.is_cpu() { 12..48 } else { 20..24 } {
        let (grid, mut random) = (
            Grid::random(300 + count as u64, count, 1).with_wide_limits(),
            Random::new(count as u64),
        );
        let (solves_islands, shares) = (count % 4 != 1, count % 4 == 2);
        let options = (SolverOptions::default().solve_islands(solves_islands))
            .distribute_slack(shares)
            .enforce_q_limits(count % 4 == 3);
        let draw = |member: usize| {
            let (mut scenario, mut edited) = (Scenario::default(), grid.clone());
            for branch in (0..member % 4).map(|_| random.below(grid.branches.len()) as usize) {
                (scenario, edited.branches[branch].is_on) = (scenario.branch_outage(branch), false);
            }
            for unit in (0..member % 3).map(|_| random.below(grid.generators.len()) as usize) {
                (scenario, edited.generators[unit].is_on) =
                    (scenario.generator_outage(unit), false);
            }
            keep_a_slack(&mut edited, solves_islands);
            (scenario, edited)
        };
        let (scenarios, edited): (Vec<_>, Vec<_>) = (0..12).map(draw).unzip();
        let solved = assert_matches(device, &grid, &Batch::scenarios(scenarios), &edited, options);

        let base = super::solve(device, &grid.case(), options).unwrap();
        for (outcome, edited) in solved.members.iter().zip(&edited) {
            let Some(Summary { lost, .. }) = outcome.summary() else { continue };
            let load = |grid: &Grid| -> f64 {
                grid.buses.iter().filter(|it| it.kind != BusKind::Isolated).map(|it| it.pd).sum()
            };
            let made = |grid: &Grid| -> f64 {
                grid.case().generators_in_service().map(|it| base.generators[it].p).sum()
            };
            assert_near(lost.load.into(), (load(&grid) - load(edited)).into(), 1e-9);
            assert_near(lost.generation.into(), (made(&grid) - made(edited)).into(), 1e-6);
            splits += usize::from(lost.buses > 0);
        }
    }
    assert!(splits > 5);
}

fn a_lost_slack_passes_to_the_main_part(device: &Device) {
    let load = |number, kind| Bus::new(number, kind).with_load(10.0, 2.0);
    let grid = Grid {
        buses: vec![load(1, BusKind::Slack), load(2, BusKind::Pq), load(3, BusKind::Pv)],
        generators: vec![
            Generator::new(1, 0.0, 1.0),
            Generator::new(3, 4.0, 1.02),
            Generator::new(3, 1.0, 1.01),
        ],
        branches: vec![Branch::new(1, 2, 0.0, 0.1), Branch::new(2, 3, 0.0, 0.1)],
    };
    let (mut solver, options) =
        (Solver::new(device, &grid.case()).unwrap(), SolverOptions::default());
    let (base, plain) = (solver.solve(options).unwrap().unwrap(), Scenario::default);
    let everything = plain().generator_outage(0).generator_outage(1).generator_outage(2);
    let batch = Batch::scenarios(vec![
        plain().branch_outage(0),
        plain().generator_outage(0).generator_outage(2),
        everything,
    ]);
    let members = solver.solve_batch(&base, &batch, options.solve_islands(true)).unwrap().members;
    for (member, (buses, load, generation, max_vm)) in
        members.iter().zip([(1, 10.0, 25.0, 1.01), (0, 0.0, 26.0, 1.02)])
    {
        let Summary { lost, max_vm: got_vm, .. } = *member.summary().unwrap();
        assert_eq!((lost.buses, lost.load, got_vm), (buses, load, max_vm));
        assert_near(lost.generation.into(), generation.into(), 1e-6);
    }
    assert_eq!(members[2], Outcome::Islanded);
}
