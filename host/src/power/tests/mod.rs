mod batches;
mod convoys;
mod oracle;
mod outages;

use self::oracle::{Grid, Phasor, phasor};
use super::*;
use crate::Device;
use crate::testing::on_every_device;
use crate::unstable::BlockSize;

on_every_device!(
    the_matrices_are_the_derivatives_of_the_flows,
    solved_grids_balance,
    reactive_limits_hold,
    the_slack_moves_at_its_limit,
    a_distributed_slack_goes_by_each_generators_power,
    a_bus_shares_its_reactive_power,
    a_zero_pivot_gets_the_last_resort,
    failures_say_where,
);

/// The sizes of the random grids. The larger ones fit no warp and no block.
fn sizes(device: &Device) -> Vec<usize> {
    if device.is_cpu() { (1..60).chain([301]).collect() } else { vec![1, 2, 9, 37, 263] }
}

#[track_caller]
fn assert_near(got: Phasor, want: Phasor, tolerance: f64) {
    assert!((got - want).norm_sqr().sqrt() <= tolerance, "{got} is not {want}");
}

fn mva(Power { p, q }: Power) -> Phasor {
    Phasor::new(p, q)
}

fn solve(device: &Device, case: &Case, options: SolverOptions) -> Result<Solution, NoSolution> {
    Solver::new(device, case).unwrap().solve(options).unwrap()
}

fn the_matrices_are_the_derivatives_of_the_flows(device: &Device) {
    const STEP: f64 = 1e-6;
    for count in sizes(device).into_iter().filter(|&it| it < 40) {
        let mut grid = Grid::random(count as u64, count, 1);
        grid.buses.iter_mut().for_each(|bus| bus.vm = 0.9 + bus.pd / 40.0);
        let case = grid.case();
        let mut assembler = Assembler::new(device, &case).unwrap();
        assembler.set_block_size(if count == 9 { 32 } else { 128 });
        let (ybus, jacobian) =
            (assembler.ybus().unwrap(), assembler.jacobian(Start::Case).unwrap().unwrap());
        let row_of = |number: u32| case.bus_index(number).unwrap();

        let mut start: Vec<_> =
            case.buses().iter().map(|it| Voltage { vm: it.vm, va: it.va }).collect();
        for unit in case.generators().iter().filter(|it| it.is_on) {
            if case.buses()[row_of(unit.bus)].kind != BusKind::Pq {
                start[row_of(unit.bus)].vm = unit.vg;
            }
        }
        let sent = |at: &[Voltage]| {
            oracle::sent(&case, &at.iter().copied().map(phasor).collect::<Vec<_>>())
        };
        let (voltage, powers) =
            (|place: u32| phasor(start[row_of(ybus.buses[place as usize])]), sent(&start));
        assert!(ybus.buses.len() == count && ybus.entries.is_sorted_by_key(|it| (it.0, it.1)));
        for row in ybus.entries.chunk_by(|a, b| a.0 == b.0) {
            let current: Phasor =
                row.iter().map(|&(_, column, [g, b])| Phasor::new(g, b) * voltage(column)).sum();
            let want = powers[row_of(ybus.buses[row[0].0 as usize])];
            assert_near(voltage(row[0].0) * current.conj() * 50.0, want, 1e-9);
        }

        let unknowns = jacobian.angle_buses.iter().map(|&it| (row_of(it), true));
        let unknowns: Vec<_> = unknowns
            .chain(jacobian.magnitude_buses.iter().map(|&it| (row_of(it), false)))
            .collect();
        assert!(
            jacobian.angle_buses.len() == count - 1
                && jacobian.entries.is_sorted_by_key(|it| (it.0, it.1))
        );
        for (column, &(bus, is_angle)) in (0..).zip(&unknowns) {
            let [above, below] = [STEP, -STEP].map(|step| {
                let mut moved = start.clone();
                if is_angle {
                    moved[bus].va += step.to_degrees()
                } else {
                    moved[bus].vm += step
                }
                sent(&moved)
            });
            for (row, &(other, is_active)) in (0..).zip(&unknowns) {
                let slope = (above[other] - below[other]) / (2.0 * STEP * 50.0);
                let got = jacobian
                    .entries
                    .iter()
                    .find(|it| (it.0, it.1) == (row, column))
                    .map_or(0.0, |it| it.2);
                assert_near(got.into(), if is_active { slope.re } else { slope.im }.into(), 1e-6);
            }
        }
    }
}

/// Checks a solution against the circuit's laws and the generators' orders.
fn assert_sound(case: &Case, solution: &Solution) {
    let voltages: Vec<_> =
        solution.buses.iter().map(|it| it.map_or(0.0.into(), |it| phasor(it.voltage))).collect();
    let (flows, sent) = (oracle::flows(case, &voltages), oracle::sent(case, &voltages));
    for (got, want) in solution.branches.iter().zip(&flows) {
        assert_near(mva(got.from), want[0], 1e-9);
        assert_near(mva(got.to), want[1], 1e-9);
    }
    for ((bus, state), sent) in case.buses().iter().zip(&solution.buses).zip(sent) {
        assert_eq!(state.is_none(), bus.kind == BusKind::Isolated);
        let Some(state) = state else { continue };
        let own = case.generators().iter().zip(&solution.generators);
        let own: Vec<_> = own.filter(|(unit, _)| unit.bus == bus.number && unit.is_on).collect();
        let made: Phasor = own.iter().map(|(_, made)| mva(**made)).sum();
        assert_near(made - Phasor::new(bus.pd, bus.qd), sent, 1e-6);
        assert!(state.voltage.va > -180.0 && state.voltage.va <= 180.0);
        assert!(state.kind == BusKind::Pq || state.voltage.vm == own[own.len() - 1].0.vg);
        let is_free = state.kind == BusKind::Slack || state.is_switched;
        assert!(own.iter().skip(is_free.into()).all(|(unit, made)| unit.pg == made.p));
        if bus.kind == BusKind::Slack {
            assert_near(state.voltage.va.into(), bus.va.into(), 1e-12);
        }
    }

    let summary = solution.summary;
    let states = || {
        case.buses().iter().zip(&solution.buses).filter_map(|(bus, it)| Some((bus, it.as_ref()?)))
    };
    let (lowest, state) =
        states().min_by(|a, b| a.1.voltage.vm.total_cmp(&b.1.voltage.vm)).unwrap();
    assert_eq!((summary.min_vm_bus, summary.min_vm), (lowest.number, state.voltage.vm));
    assert_near(
        summary.losses.into(),
        flows.iter().map(|[from, to]| from.re + to.re).sum::<f64>().into(),
        1e-9,
    );
    let loading = |(it, [from, to]): (&Branch, &[Phasor; 2])| {
        if it.ratings[0] > 0.0 {
            100.0 * from.norm_sqr().max(to.norm_sqr()).sqrt() / it.ratings[0]
        } else {
            0.0
        }
    };
    let loadings: Vec<f64> = case.branches().iter().zip(&flows).map(loading).collect();
    let highest = loadings.iter().copied().fold(0.0, f64::max);
    assert_near(summary.max_loading.unwrap_or(0.0).into(), highest.into(), 1e-8);
    assert_near(
        summary.max_loading_branch.map_or(0.0, |it| loadings[it]).into(),
        highest.into(),
        1e-8,
    );
    assert_eq!(summary.overloads as usize, loadings.iter().filter(|&&it| it > 100.0).count());
    let excesses =
        states().map(|(bus, it)| 100.0 * (bus.vmin - it.voltage.vm).max(it.voltage.vm - bus.vmax));
    let excesses = excesses.filter(|&it| it > 1e-4).collect::<Vec<_>>();
    assert_eq!(summary.voltage_violations as usize, excesses.len());
    let severity =
        excesses.iter().sum::<f64>() + loadings.iter().map(|it| (it - 100.0).max(0.0)).sum::<f64>();
    assert_near(summary.severity.into(), severity.into(), 1e-7);
}

fn solved_grids_balance(device: &Device) {
    for count in sizes(device) {
        let case = Grid::random(count as u64, count, 1 + count / 30).case();
        let start = if count % 2 == 0 { Start::Case } else { Start::Flat };
        let solution = solve(device, &case, SolverOptions::default().start(start)).unwrap();
        assert_sound(&case, &solution);
        // A wrong Jacobian or wrong factors would still get there, but not at Newton's pace.
        assert!(solution.iterations <= 4, "{count} buses took {}", solution.iterations);
    }
}

fn reactive_limits_hold(device: &Device) {
    let mut switched = 0;
    for count in sizes(device).into_iter().filter(|it| (9..60).contains(it)) {
        let mut grid = Grid::random(count as u64, count, 2);
        grid.generators
            .iter_mut()
            .for_each(|it| (it.qmin, it.qmax) = (it.qmin / 5.0, it.qmax / 5.0));
        let case = grid.case();
        let solution =
            solve(device, &case, SolverOptions::default().enforce_q_limits(true)).unwrap();
        assert_sound(&case, &solution);
        for (unit, made) in case.generators().iter().zip(&solution.generators) {
            let is_exempt = case.buses()[case.bus_index(unit.bus).unwrap()].kind == BusKind::Slack;
            assert!(is_exempt || (unit.qmin - 5e-6..=unit.qmax + 5e-6).contains(&made.q));
        }
        switched += solution.buses.iter().flatten().filter(|it| it.is_switched).count();
    }
    assert!(switched > 2);
}

fn a_distributed_slack_goes_by_each_generators_power(device: &Device) {
    for count in sizes(device).into_iter().filter(|&it| it > 5) {
        let mut grid = Grid::random(count as u64, count, 1).with_wide_limits();
        let options = SolverOptions::default().distribute_slack(true).enforce_q_limits(count == 37);
        let solution = solve(device, &grid.case(), options).unwrap();
        let case = grid.case();
        let takes_part = |&it: &usize| {
            case.buses()[case.bus_index(case.generators()[it].bus).unwrap()].kind != BusKind::Pq
        };
        let sharing: Vec<usize> = case.generators_in_service().filter(takes_part).collect();
        let factor = solution.generators[sharing[0]].p / grid.generators[sharing[0]].pg;
        assert!((factor - 1.0).abs() > 1e-3);
        for index in sharing {
            let (unit, made) = (&mut grid.generators[index], solution.generators[index].p);
            assert_near(made.into(), (factor * unit.pg).into(), 1e-6 * (1.0 + unit.pg));
            unit.pg = made;
        }
        assert_sound(&grid.case(), &solution);
    }
}

/// A slack and a PV bus that feed a load between them.
fn three_buses() -> Grid {
    let load = Bus::new(2, BusKind::Pq).with_load(40.0, 30.0);
    Grid {
        buses: vec![
            Bus { va: 30.0, ..Bus::new(1, BusKind::Slack) },
            load,
            Bus::new(3, BusKind::Pv),
        ],
        generators: vec![Generator::new(1, 0.0, 1.0), Generator::new(3, 10.0, 1.0)],
        branches: vec![Branch::new(1, 2, 0.01, 0.1), Branch::new(2, 3, 0.01, 0.1)],
    }
}

fn the_slack_moves_at_its_limit(device: &Device) {
    let (mut grid, options) = (three_buses(), SolverOptions::default().enforce_q_limits(true));
    let free = solve(device, &grid.case(), options).unwrap();
    grid.generators[0].qmax = 5.0;
    let held = solve(device, &grid.case(), options).unwrap();
    assert_sound(&grid.case(), &held);
    assert_eq!(held.generators[0], Power { p: free.generators[0].p, q: 5.0 });
    let kinds: Vec<_> = held.buses.iter().flatten().map(|it| it.kind).collect();
    assert_eq!(kinds, [BusKind::Pq, BusKind::Pq, BusKind::Slack]);

    grid.generators[1].qmax = 5.0;
    let failure = solve(device, &grid.case(), options).unwrap_err();
    assert!(
        matches!(failure, NoSolution::NotConverged { mismatches, .. } if mismatches.is_empty())
    );
}

fn a_bus_shares_its_reactive_power(device: &Device) {
    let total =
        solve(device, &three_buses().case(), SolverOptions::default()).unwrap().generators[1].q;
    let stand_in = total + 30.0;
    let unlimited = (total + 10.0 + stand_in) / (30.0 + 2.0 * stand_in);
    for (limits, first) in [
        ([[-10.0, 20.0], [0.0, 10.0]], -10.0 + 0.75 * (total + 10.0)),
        ([[4.0, 4.0], [2.0, 2.0]], 4.0 + (total - 6.0) / 2.0),
        ([[-10.0, 20.0], [f64::NEG_INFINITY, f64::INFINITY]], -10.0 + 30.0 * unlimited),
    ] {
        let mut grid = three_buses();
        let unit = |[qmin, qmax]: [f64; 2]| Generator { qmin, qmax, ..Generator::new(3, 5.0, 1.0) };
        grid.generators.splice(1.., limits.map(unit));
        let made = solve(device, &grid.case(), SolverOptions::default()).unwrap().generators;
        assert_near(Phasor::new(made[1].q, made[2].q), Phasor::new(first, total - first), 1e-9);
    }
}

/// A ring whose reactances cancel at every bus, so that no order has a usable first pivot.
fn resonant_ring() -> Grid {
    let bus = |number| Bus::new(number, if number == 1 { BusKind::Slack } else { BusKind::Pq });
    let mut grid = Grid {
        buses: (1..=3).map(bus).collect(),
        generators: vec![Generator::new(1, 0.0, 1.0)],
        branches: [(1, 2, 0.1), (2, 3, -0.1), (3, 1, 0.1)]
            .map(|(from, to, x)| Branch::new(from, to, 0.0, x))
            .into(),
    };
    grid.buses[1].pd = 10.0;
    grid
}

fn a_zero_pivot_gets_the_last_resort(device: &Device) {
    let mut grid = resonant_ring();
    let solution = solve(device, &grid.case(), SolverOptions::default()).unwrap();
    assert_sound(&grid.case(), &solution);

    // With no load the start is the solution, so the member of a batch meets that pivot too.
    grid.buses[1].pd = 0.0;
    let mut solver = Solver::new(device, &grid.case()).unwrap();
    let base = solver.solve(SolverOptions::default()).unwrap().unwrap();
    let batch = Batch::scenarios(vec![Scenario::default(), Scenario::default().pd(2, 10.0)]);
    let members = solver.solve_batch(&base, &batch, SolverOptions::default()).unwrap().members;
    assert_eq!(members[0], Outcome::Solved(base.summary));
    assert_near(members[1].summary().unwrap().min_vm.into(), solution.summary.min_vm.into(), 1e-9);
}

fn failures_say_where(device: &Device) {
    let mut grid = three_buses();
    grid.buses[1].pd = 4000.0;
    let failure = solve(device, &grid.case(), SolverOptions::default()).unwrap_err();
    assert!(
        matches!(failure, NoSolution::NotConverged { iterations: 10, mismatches } if mismatches[0].0 == 2)
    );
    for (pd, vm) in [(1e50, 1.0), (1.0, 0.0)] {
        (grid.buses[1].pd, grid.buses[1].vm) = (pd, vm);
        let failure = solve(device, &grid.case(), SolverOptions::default()).unwrap_err();
        assert!(matches!(failure, NoSolution::NotConverged { .. }));
    }
    grid.branches[0].is_on = false;
    assert_eq!(
        solve(device, &grid.case(), SolverOptions::default()),
        Err(NoSolution::Islanded { buses: vec![2, 3] })
    );
}

#[test]
fn bad_arguments_are_refused() {
    let mut solver = Solver::new(&Device::cpu(), &three_buses().case()).unwrap();
    let (options, plain) = (SolverOptions::default(), Scenario::default);
    for bad in [options.tolerance(0.0), options.tolerance(f64::NAN), options.max_iterations(1001)] {
        assert!(solver.solve(bad).unwrap_err().is_bad_input());
    }
    let base = solver.solve(options).unwrap().unwrap();
    let scenarios =
        [plain().branch_outage(2), plain().pd(4, 1.0), plain().pg(2, 1.0), plain().qd(2, f64::NAN)];
    let plans = [MonteCarlo::new(usize::MAX), MonteCarlo::new(1).load_spread(-0.1)];
    for batch in scenarios
        .map(|it| Batch::scenarios(vec![it]))
        .into_iter()
        .chain(plans.map(Batch::monte_carlo))
    {
        assert!(solver.solve_batch(&base, &batch, options).unwrap_err().is_bad_input());
    }
    let other = solve(&Device::cpu(), &Grid::random(1, 5, 1).case(), options).unwrap();
    assert!(
        solver
            .solve_batch(&other, &Batch::branch_outages([0]), options)
            .unwrap_err()
            .is_bad_input()
    );
}
