//! Each member of a batch against a case that is edited and solved by itself.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use super::oracle::{self, Grid, Phasor, phasor};
use super::{assert_near, solve};
use crate::cluster::testing::assert_same_on_ranks;
use crate::power::*;
use crate::testing::on_every_device;
use crate::unstable::BlockSize;
use crate::unstable::workloads::lattice_grid;
use crate::{Device, Error};

on_every_device!(
    ranks_change_nothing,
    a_shared_slack_has_the_same_bits_in_larger_blocks,
    outages_match_edited_cases,
    scenarios_match_edited_cases,
    random_members_follow_splitmix
);

/// Returns the batch's solution.
pub fn assert_matches(
    device: &Device,
    grid: &Grid,
    batch: &Batch,
    edited: &[Grid],
    options: SolverOptions,
) -> BatchSolution {
    let mut solver = Solver::new(device, &grid.case()).unwrap();
    solver.set_block_size(if grid.buses.len().is_multiple_of(2) { 64 } else { 128 });
    let (base, mut all_voltages) = (solver.solve(options).unwrap().unwrap(), Vec::new());
    let keep = |member, voltages: Option<&[Option<Voltage>]>| {
        assert_eq!(member, all_voltages.len());
        all_voltages.push(voltages.map(<[_]>::to_vec));
        Ok::<_, crate::Error>(())
    };
    let listing = options.list_violations(true);
    let solved = solver.solve_batch_with_voltages(&base, batch, listing, keep).unwrap();
    assert_eq!((solved.members.len(), all_voltages.len()), (edited.len(), edited.len()));

    let (mut violations, mut overloads) = (vec![0; grid.buses.len()], vec![0; grid.branches.len()]);
    for (member, (voltages, case)) in
        all_voltages.into_iter().zip(edited.iter().map(Grid::case)).enumerate()
    {
        let outcome = &solved.members[member];
        assert_eq!(*outcome == Outcome::Islanded, !oracle::is_connected(&case));
        let alone = solve(&Device::cpu(), &case, options).ok();
        assert_eq!([outcome.summary().is_some(), voltages.is_some()], [alone.is_some(); 2]);
        let (Some(got), Some(voltages), Some(want)) = (outcome.summary(), voltages, alone) else {
            continue;
        };
        // A new slack has the angle that it had in the solution that the member starts from.
        let slack = want.buses.iter().position(|it| it.is_some_and(|it| it.kind == BusKind::Slack));
        let slack = slack.unwrap();
        let turn = phasor(voltages[slack].unwrap()) / phasor(want.buses[slack].unwrap().voltage);
        let keeps_slack = (case.buses().iter().zip(&grid.buses))
            .all(|(a, b)| (a.kind == BusKind::Slack) == (b.kind == BusKind::Slack));
        for (got, want) in voltages.iter().zip(&want.buses) {
            let [got, want] =
                [*got, want.map(|it| it.voltage)].map(|it| it.map_or(0.0.into(), phasor));
            assert_near(got, if keeps_slack { want } else { want * turn }, 1e-7);
        }
        let listed = solved.violations.iter().filter(|it| it.member == member);
        let (old, new) = (broken(&case, &base), broken(&case, &want));
        assert_eq!(listed.clone().count(), new.len());
        for got in listed {
            assert_near(got.value.into(), new[&got.limit].into(), 1e-4);
            assert_eq!(old.get(&got.limit), (!got.is_new).then_some(&got.base_value));
        }
        let figures =
            |it: &Summary| Phasor::new(it.losses, it.severity + it.max_loading.unwrap_or(0.0));
        assert_near(figures(got), figures(&want.summary), 1e-3);
        (violations.iter_mut().zip(&want.buses))
            .for_each(|(sum, it)| *sum += u32::from(it.is_some_and(|it| it.breaks_limit)));
        (overloads.iter_mut().zip(&want.branches))
            .for_each(|(sum, it)| *sum += u32::from(it.loading > Some(100.0)));
    }
    assert_eq!((&solved.voltage_violations, &solved.overloads), (&violations, &overloads));
    solved
}

fn broken(case: &Case, solution: &Solution) -> BTreeMap<Limit, f64> {
    let mut broken = BTreeMap::new();
    for (index, (bus, state)) in case.buses().iter().zip(&solution.buses).enumerate() {
        match state.map(|it| it.voltage.vm) {
            Some(vm) if vm < bus.vmin - 1e-6 => broken.insert(Limit::LowVoltage(index), vm),
            Some(vm) if vm > bus.vmax + 1e-6 => broken.insert(Limit::HighVoltage(index), vm),
            _ => None,
        };
    }
    let loadings = solution.branches.iter().map(|it| it.loading.unwrap_or(0.0)).enumerate();
    broken.extend(loadings.filter(|it| it.1 > 100.0).map(|it| (Limit::Overload(it.0), it.1)));
    broken
}

fn outages_match_edited_cases(device: &Device) {
    for count in if device.is_cpu() { 1..50 } else { 21..23 } {
        let grid = Grid::random(100 + count as u64, count, 1 + count % 2);
        let without = |branch: usize| {
            let mut edited = grid.clone();
            edited.branches[branch].is_on = false;
            edited
        };
        let (all, options) =
            (0..grid.branches.len(), SolverOptions::default().enforce_q_limits(count % 2 == 1));
        let edited: Vec<_> = all.clone().map(without).collect();
        let solved = assert_matches(device, &grid, &Batch::branch_outages(all), &edited, options);
        let severity = |member: usize| {
            solved.members[member].summary().map_or(f64::INFINITY, |it| it.severity)
        };
        assert!(solved.ranking().into_iter().rev().map(severity).is_sorted());
    }
}

fn ranks_change_nothing(device: &Device) {
    let (grid, options) = (
        Grid::random(121, 9, 1),
        SolverOptions::default().solve_islands(true).list_violations(true),
    );
    let random = Batch::monte_carlo(MonteCarlo::new(5).load_spread(0.9));
    for batch in [Batch::branch_outages(0..grid.branches.len()), random] {
        assert_same_on_ranks(device, |device| {
            let (mut solver, mut all) = (Solver::new(device, &grid.case())?, Vec::new());
            let base = solver.solve(options)?.unwrap();
            let solved =
                solver.solve_batch_with_voltages(&base, &batch, options, |member, it| {
                    all.push((member, it.map(<[_]>::to_vec)));
                    Ok::<_, crate::Error>(())
                })?;
            Ok((solved, all))
        });
    }
}

/// The size of a block follows the count of members in a piece.
fn a_shared_slack_has_the_same_bits_in_larger_blocks(device: &Device) {
    let (case, options) =
        (lattice_grid(300).unwrap(), SolverOptions::default().distribute_slack(true));
    let mut solver = Solver::new(device, &case).unwrap();
    let base = solver.solve(options).unwrap().unwrap();
    let [narrow, wide] = [128, 256].map(|threads| {
        solver.set_block_size(threads);
        solver.solve_batch(&base, &Batch::monte_carlo(MonteCarlo::new(3)), options).unwrap()
    });
    assert!(narrow.members.iter().all(|it| it.summary().is_some()));
    assert_eq!(narrow, wide);
}

fn scenarios_match_edited_cases(device: &Device) {
    let grid = Grid::random(5, 14, 1);
    let scaled = |loads: f64, generation: f64| {
        let mut edited = grid.clone();
        edited.buses.iter_mut().for_each(|it| *it = it.with_load(it.pd * loads, it.qd * loads));
        edited.generators.iter_mut().for_each(|it| it.pg *= generation);
        edited
    };
    let (mut set, [first, second]) = (scaled(1.5, 0.5), [0, 1].map(|it| grid.buses[it].number));
    let unit = grid.generators.iter().rposition(|it| it.is_on && it.bus != 2000).unwrap();
    (set.buses[0].pd, set.buses[1].qd, set.generators[unit].pg) = (17.0, -4.0, 11.0);
    let plain = Scenario::default;
    let edits =
        plain().load_scale(1.5).gen_scale(0.5).pd(first, 17.0).qd(second, -4.0).pg(unit, 11.0);
    // The third takes new factors on its way, the fourth has no solution, and the last changes nothing.
    let (heavy, collapse) = (plain().load_scale(6.0), plain().load_scale(500.0));
    let scenarios = vec![plain(), edits, heavy, collapse, plain().pd(2000, 1.0).branch_outage(0)];
    let edited = [grid.clone(), set, scaled(6.0, 1.0), scaled(500.0, 1.0), grid.clone()];
    let solved = assert_matches(
        device,
        &grid,
        &Batch::scenarios(scenarios.clone()),
        &edited,
        SolverOptions::default(),
    );
    assert_eq!((solved.members[3], solved.ranking()[0]), (Outcome::NotConverged, 3));

    // A member has the same bits in other company.
    let (scenarios, edited): (Vec<_>, Vec<_>) =
        scenarios.into_iter().zip(edited).skip(1).rev().unzip();
    let again = assert_matches(
        device,
        &grid,
        &Batch::scenarios(scenarios),
        &edited,
        SolverOptions::default(),
    );
    assert!(again.members.iter().rev().eq(&solved.members[1..]));
}

fn random_members_follow_splitmix(device: &Device) {
    const COUNT: usize = 45;
    let splitmix = |mut state: u64| {
        std::iter::repeat_with(move || {
            state = state.wrapping_add(0x9E37_79B9_7F4A_7C15);
            let z = (state ^ state >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
            let z = (z ^ z >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
            z ^ z >> 31
        })
    };
    let factor =
        |bits: u64, spread: f64| 1.0 + spread * ((bits >> 11) as f64 / 2_f64.powi(52) - 1.0);
    let (grid, mut of_loads) = (Grid::random(8, 16, 1), splitmix(7));
    let mut of_generators = splitmix(splitmix(7).next().unwrap());
    let draw = || {
        let mut edited = grid.clone();
        for (bus, bits) in edited.buses.iter_mut().zip(&mut of_loads) {
            *bus = bus.with_load(bus.pd * factor(bits, 0.4), bus.qd * factor(bits, 0.4));
        }
        (edited.generators.iter_mut().zip(&mut of_generators))
            .for_each(|(it, bits)| it.pg *= factor(bits, 0.9));
        edited
    };
    let edited: Vec<_> = std::iter::repeat_with(draw).take(COUNT).collect();
    let batch = Batch::monte_carlo(MonteCarlo::new(COUNT).load_spread(0.4).gen_spread(0.9).seed(7));
    let solved = assert_matches(device, &grid, &batch, &edited, SolverOptions::default());
    assert!(solved.overloads.iter().any(|it| (1..COUNT as u32).contains(it)));
}

#[test]
fn a_small_card_takes_fewer_members_at_once_and_a_batch_can_be_cancelled() {
    let (case, options) = (Grid::random(3, 20, 1).case(), SolverOptions::default());
    let batch = Batch::monte_carlo(MonteCarlo::new(20));
    let [roomy, small] = [usize::MAX, 30_000].map(|bytes| {
        let mut solver = Solver::new(&Device::emulated(1, bytes), &case).unwrap();
        let base = solver.solve(options).unwrap().unwrap();
        let solved = solver.solve_batch(&base, &batch, options).unwrap();
        solver.on_progress(|_| ControlFlow::Break(()));
        assert!(matches!(solver.solve_batch(&base, &batch, options), Err(Error::Cancelled)));
        solved
    });
    assert_eq!(roomy, small);
}
