mod ensembles;
mod oracle;
mod resuming;
mod sparse;

use std::ops::ControlFlow;

use self::oracle::{Oracle, Physics, THRESHOLD};
use super::plain::PlainLava;
use super::*;
use crate::io::Raster;
use crate::testing::{Random, on_every_device};
use crate::unstable::LavaVariants;
use crate::{Device, Error, Grid, Precision};

on_every_device!(
    random_eruptions_match_the_oracle,
    a_run_stops_at_the_oracles_step,
    volume_is_conserved,
    both_precisions_have_the_bits_of_one_core,
    snapshots_are_the_shorter_runs,
    a_stage_takes_a_vent_on_every_cell,
    a_tile_that_drains_dry_stays_dry,
    lava_crosses_a_corner_between_tiles,
    lava_at_a_cell_a_step_finds_the_next_tile_awake,
);

/// An eruption on rough ground with holes, for the library and for the oracle.
struct Case {
    terrain: Terrain,
    eruption: Eruption,
    physics: Physics,
    vents: Vec<oracle::Vent>,
    oracle: Oracle,
}

/// It has a few tiles each way, and fits none.
fn rough_terrain(random: &mut Random) -> Terrain {
    let (width, height) = (33 + random.below(40) as usize, 21 + random.below(25) as usize);
    let (cell, [east, south]) =
        (random.pick(&[2.5, 10.0]), [(); 2].map(|()| random.between(-1.2, 1.2)));
    let height_at = |at: usize| match random.below(70) {
        0 => f64::NAN,
        _ => east * (at % width) as f64 + south * (at / width) as f64 + random.between(-0.7, 0.7),
    };
    let grid =
        Grid::with_cell_size(cell, [-50.0, 0.0, width as f64 * cell - 50.0, height as f64 * cell])
            .unwrap();
    Terrain::new(Raster::new(grid, (0..width * height).map(height_at).collect()).unwrap()).unwrap()
}

impl Case {
    fn new(seed: u64) -> Self {
        Self::of(Model::Basic, seed)
    }

    fn of_both_models(seed: u64) -> [Self; 2] {
        [Model::Basic, Model::Fv2].map(|model| Self::of(model, seed))
    }

    fn of(model: Model, seed: u64) -> Self {
        let random = &mut Random::new(seed);
        let terrain = rough_terrain(random);
        let physics = Physics {
            dt: random.between(10.0, 70.0),
            temperatures: [1150.0, random.between(1170.0, 1330.0), 1350.0],
            adherences: [
                random.between(2.0, 9.0),
                random.between(0.3, 2.0),
                random.between(0.1, 0.5),
            ],
            cooling: random.pick(&[3e-15, 1e-13, 6e-13]),
            relaxations: [random.between(0.3, 0.9), 0.95],
        };
        let ([t_sol, t_int, t_vent], [a_sol, a_int, a_vent]) =
            (physics.temperatures, physics.adherences);
        let (cooling, [r_sol, r_vent]) = (physics.cooling, physics.relaxations);
        let values = match model {
            Model::Basic => {
                vec![physics.dt, t_vent, t_int, t_sol, a_vent, a_int, a_sol, cooling, r_sol]
            }
            Model::Fv2 => vec![physics.dt, t_vent, t_sol, cooling, r_vent, r_sol, a_vent, a_sol],
        };
        let plain = Parameters::of(model).with(Parameter::Cooling, cooling);
        let parameters =
            plain.in_use().zip(values).fold(plain, |set, (key, value)| set.with(key, value));
        let layer = (
            if seed % 4 == 3 { random.between(0.01, 2.0) } else { 0.0 },
            random.between(1200.0, 1400.0),
        );
        let mut eruption = Eruption::default()
            .with_parameters(parameters)
            .threshold(THRESHOLD)
            .initial_lava(layer.0, Some(layer.1));

        let (grid, mut vents) = (*terrain.grid(), Vec::new());
        let oracle = Oracle::new(
            terrain.raster().values(),
            grid.width(),
            terrain.cell_size(),
            layer,
            model == Model::Fv2,
        );
        while vents.len() < 4 {
            // Many lie where four tiles meet, and some share a cell.
            let (column, row) = match random.below(3) {
                0 => (random.below(grid.width()) as usize, random.below(grid.height()) as usize),
                _ => (28 + random.below(4) as usize, 16 + random.below(4) as usize),
            };
            let (cell, start, interval) = (
                row * grid.width() + column,
                random.between(0.0, 200.0),
                random.between(20.0, 400.0),
            );
            let rates: Vec<f64> =
                (0..3).map(|_| random.pick(&[0.0, 0.02, 0.1, 0.3]) * terrain.cell_area()).collect();
            if oracle.is_interior(cell) {
                let schedule =
                    Schedule::stepped(&rates, interval).unwrap().starting_at(start).unwrap();
                eruption = eruption.vent("", grid.center(column, row), schedule);
                vents.push(oracle::Vent { cell, start, interval, rates });
            }
        }
        Self { terrain, eruption, physics, vents, oracle }
    }

    fn run(&self, device: &Device, precision: Precision, steps: u32) -> Flow {
        Simulator::new(device, &self.terrain, precision)
            .run(&self.eruption.clone().steps(steps))
            .unwrap()
    }

    #[track_caller]
    fn assert_matches(&self, flow: &Flow) {
        let (grid, oracle) = (self.terrain.grid(), &self.oracle);
        for at in 0..grid.cells() as usize {
            let spot = flow.at(grid.center(at % grid.width(), at / grid.width())).unwrap();
            let close = |got: f64, want: f64, tolerance: f64| {
                assert!((got - want).abs() < tolerance, "cell {at}: {spot:?} lacks {want}")
            };
            close(spot.thickness, oracle.molten[at] + oracle.solid[at], 1e-9);
            close(spot.molten, oracle.molten[at], 1e-9);
            assert_eq!(spot.arrival, oracle.arrival[at], "cell {at}");
            if spot.molten > 1e-3 {
                close(spot.temperature.unwrap(), oracle.temperature[at], 1e-6);
            }
        }
        assert!((flow.totals().lost - oracle.lost).abs() < 1e-7);
    }
}

/// All that a flow holds. Which dry tiles have patches depends on the back end.
fn bits(flow: &Flow) -> (Vec<patch::Patch>, Totals, u32) {
    let is_reached =
        |patch: &&patch::Patch| patch.cells.iter().any(|cell| *cell != patch::CellState::DRY);
    (flow.patches.iter().filter(is_reached).cloned().collect(), flow.totals(), flow.steps())
}

fn random_eruptions_match_the_oracle(device: &Device) {
    let mut seen = Totals::default();
    let cases = (0..).zip([0, 1, 37, 24, 45, 50, 33, 2]);
    for (mut case, steps) in
        cases.flat_map(|(seed, steps)| Case::of_both_models(seed).map(|it| (it, steps)))
    {
        (0..steps).for_each(|_| case.oracle.step(&case.physics, &case.vents));
        let flow = case.run(device, Precision::F64, steps);
        case.assert_matches(&flow);
        let Totals { molten, solid, lost, .. } = flow.totals();
        seen = Totals {
            molten: seen.molten + molten,
            solid: seen.solid + solid,
            lost: seen.lost + lost,
            ..seen
        };
    }
    assert!(seen.molten > 1e3 && seen.solid > 1e2 && seen.lost > 1e2, "{seen:?}");
}

fn a_run_stops_at_the_oracles_step(device: &Device) {
    // The lava outlasts the schedules, or is solid in their pauses and before their end.
    for (seed, cooling) in [(20, 4e-12), (21, 1e-9)] {
        let mut case = Case::new(seed);
        case.physics.cooling = cooling;
        let eruption = case
            .eruption
            .clone()
            .with_parameters(case.eruption.parameters().with(Parameter::Cooling, cooling));
        let end =
            case.vents.iter().map(|vent| vent.start + 3.0 * vent.interval).fold(0.0, f64::max);
        while f64::from(case.oracle.steps) * case.physics.dt < end
            || case.oracle.molten.iter().any(|&it| it > 0.0)
        {
            case.oracle.step(&case.physics, &case.vents);
        }
        let (steps, mut simulator) =
            (case.oracle.steps, Simulator::new(device, &case.terrain, Precision::F64));
        for (eruption, want) in [
            (eruption.clone(), (steps, true)),
            (eruption.clone().max_steps(steps), (steps, true)),
            (eruption.clone().steps(1_000_000_000), (1_000_000_000, true)),
        ] {
            let flow = simulator.run(&eruption).unwrap();
            assert_eq!((flow.steps(), flow.is_finished()), want);
            case.assert_matches(&flow);
        }
        let cut_short = simulator.run(&eruption.max_steps(steps - 1)).unwrap();
        assert_eq!((cut_short.steps(), cut_short.is_finished()), (steps - 1, false));
    }
}

fn volume_is_conserved(device: &Device) {
    let (seeds, steps) = if device.is_cpu() { (100..160, 400) } else { (100..104, 40) };
    for case in seeds.map(|seed| Case::of([Model::Basic, Model::Fv2][seed as usize % 2], seed)) {
        for (precision, tolerance) in [(Precision::F64, 1e-10), (Precision::F32, 1e-4)] {
            let Totals { emitted, molten, solid, lost, .. } =
                case.run(device, precision, steps).totals();
            assert!(
                emitted > 0.0 && (molten + solid + lost - emitted).abs() <= tolerance * emitted
            );
        }
    }
}

fn both_precisions_have_the_bits_of_one_core(device: &Device) {
    let one_core = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    for case in [Case::new(2), Case::new(3), Case::of(Model::Fv2, 3), Case::of(Model::Fv2, 12)] {
        for precision in [Precision::F64, Precision::F32] {
            let want = one_core.install(|| case.run(&Device::cpu(), precision, 51));
            assert!(bits(&case.run(device, precision, 51)) == bits(&want));
        }
    }
}

fn snapshots_are_the_shorter_runs(device: &Device) {
    let (case, mut seen) = (Case::new(4), Vec::new());
    let mut simulator = Simulator::new(device, &case.terrain, Precision::F64);
    let take = |flow: &Flow| {
        seen.push(bits(flow));
        Ok::<_, Error>(())
    };
    let last = simulator.run_watching(&case.eruption.clone().steps(28), 7, take).unwrap();
    seen.push(bits(&last));
    assert!(
        seen == [7, 14, 21, 28].map(|steps| bits(&case.run(&Device::cpu(), Precision::F64, steps)))
    );

    let volume = simulator.volume(&case.eruption.clone().steps(21)).unwrap();
    assert!((volume / (seen[2].1.molten + seen[2].1.solid) - 1.0).abs() < 1e-13);

    let failure = simulator.run_watching(&case.eruption, 1, |_| Err(Error::Invalid("full".into())));
    assert_eq!(failure.unwrap_err().to_string(), "full");
}

fn a_stage_takes_a_vent_on_every_cell(device: &Device) {
    let mut case = Case::new(6);
    let rate = 0.02 * case.terrain.cell_area();
    case.eruption = case.eruption.vent_grid(1, Schedule::steady(rate, 100.0).unwrap());
    let cells = (0..case.oracle.molten.len()).filter(|&cell| case.oracle.is_interior(cell));
    case.vents.extend(cells.map(|cell| oracle::Vent {
        cell,
        start: 0.0,
        interval: 100.0,
        rates: vec![rate],
    }));
    (0..6).for_each(|_| case.oracle.step(&case.physics, &case.vents));
    case.assert_matches(&case.run(device, Precision::F64, 6));
}

fn a_tile_that_drains_dry_stays_dry(device: &Device) {
    // All the lava leaves the last row of a tile for the rim, so nothing in that tile settles.
    let (terrain, keys) = (
        Terrain::plane(5, 19, 8.0, 1.0).unwrap(),
        [Parameter::VentAdherence, Parameter::SolidAdherence],
    );
    let slippery = keys.into_iter().fold(Parameters::default(), |set, key| set.with(key, 1e-20));
    let eruption = Eruption::default().with_parameters(slippery).vent(
        "",
        [20.0, 20.0],
        Schedule::steady(16.0, 1.0).unwrap(),
    );
    for steps in 2..6 {
        let flow = Simulator::new(device, &terrain, Precision::F64)
            .run(&eruption.clone().steps(steps))
            .unwrap();
        assert_eq!((flow.totals().molten, flow.totals().lost), (0.0, 16.0));
    }
}

fn lava_crosses_a_corner_between_tiles(device: &Device) {
    // Each diagonal valley runs through the one corner that four tiles share.
    for [east, south] in [[-1, -1], [1, -1], [-1, 1], [1, 1]] {
        let height = |at: i32| {
            let (across, down) = (east * (2 * (at % 60) - 59), south * (2 * (at / 60) - 35));
            if across == down { f64::from(-across) } else { 100.0 }
        };
        let grid = Grid::with_cell_size(1.0, [-30.0, -18.0, 30.0, 18.0]).unwrap();
        let terrain =
            Terrain::new(Raster::new(grid, (0..60 * 36).map(height).collect()).unwrap()).unwrap();
        let place = |along: f64| [along * f64::from(east), -along * f64::from(south)];
        let physics = Parameters::of(Model::Fv2).with(Parameter::Cooling, 0.0);
        let eruption = Eruption::default().with_parameters(physics).steps(14);
        let eruption = eruption.vent("", place(-4.5), Schedule::steady(0.02, 1e4).unwrap());
        let flow = Simulator::new(device, &terrain, Precision::F64).run(&eruption).unwrap();
        let Totals { emitted, molten, .. } = flow.totals();
        assert!(flow.cover_at(place(2.5)).is_some() && (molten - emitted).abs() < 1e-10);
    }
}

fn lava_at_a_cell_a_step_finds_the_next_tile_awake(device: &Device) {
    // With no adherence, a front moves as fast as any can. Four tiles meet at (0, 0).
    let physics = [
        (Parameter::VentAdherence, 1e-20),
        (Parameter::SolidAdherence, 1e-20),
        (Parameter::Relaxation, 0.5),
        (Parameter::TimeStep, 1.0),
    ];
    let physics = physics.into_iter().fold(Parameters::default(), |set, it| set.with(it.0, it.1));
    let grid = Grid::with_cell_size(1.0, [-30.0, -18.0, 30.0, 18.0]).unwrap();
    let ways = [[-1.0, -1.0], [1.0, -1.0], [-1.0, 1.0], [1.0, 1.0]];
    // A narrow valley leads to the corner alone, and an open slope across the tiles' sides.
    for (valley, away) in [(1.0, [3.5, 2.5]), (99.0, [2.5, 5.5])] {
        for (delay, [east, north]) in (0..).zip(ways) {
            let height = |at: usize| {
                let [x, y] = grid.center(at % 60, at / 60);
                if (east * x - north * y).abs() <= valley { -east * x - north * y } else { 100.0 }
            };
            let heights = Raster::new(grid, (0..60 * 36).map(height).collect()).unwrap();
            let terrain = Terrain::new(heights).unwrap();
            let schedule = Schedule::steady(1.0, 9.0).unwrap().starting_at(delay.into()).unwrap();
            let eruption = Eruption::default().with_parameters(physics).steps(15);
            let eruption = eruption.vent("", [-east * away[0], -north * away[1]], schedule);
            let [got, want] = [device, &Device::cpu()]
                .map(|it| Simulator::new(it, &terrain, Precision::F64).run(&eruption).unwrap());
            assert!(bits(&got) == bits(&want), "{east} {north} {valley}");
            assert!(want.at([0.5 * east, 0.5 * north]).is_some_and(|it| it.thickness > 0.0));
        }
    }
}

#[test]
fn fv2_follows_a_slope_where_four_neighbours_follow_the_grid() {
    // The degrees by which the flow's middle lies off the fall line of a plane.
    let veer = |model, degrees: f64| {
        let (sin, cos) = degrees.to_radians().sin_cos();
        let grid = Grid::with_cell_size(10.0, [-205.0, -205.0, 805.0, 805.0]).unwrap();
        let centers = || (0..101 * 101).map(|it| grid.center(it % 101, it / 101));
        let heights = centers().map(|[x, y]| -0.1 * (x * cos + y * sin)).collect();
        let terrain = Terrain::new(Raster::new(grid, heights).unwrap()).unwrap();
        let eruption = Eruption::default().with_parameters(Parameters::of(model)).steps(600);
        let eruption = eruption.vent("", [0.0, 0.0], Schedule::steady(1.0, 3e5).unwrap());
        let flow = Simulator::new(&Device::cpu(), &terrain, Precision::F64).run(&eruption).unwrap();
        let covered = centers().filter(|&it| flow.cover_at(it).is_some());
        let [x, y] = covered.fold([0.0; 2], |sum, it| [sum[0] + it[0], sum[1] + it[1]]);
        (y.atan2(x).to_degrees() - degrees).abs()
    };
    // A flow that kept to the nearest axis or diagonal would be 15° off.
    for degrees in [15.0, 30.0] {
        let [eight, four] = [Model::Fv2, Model::default()].map(|model| veer(model, degrees));
        assert!(eight < 7.5 && four > 7.5, "{eight}° and {four}° off {degrees}°");
    }
}

fn plain_kernels_agree(device: &Device) {
    let case = Case::new(7);
    let eruption = Eruption { vents: Vec::new(), ..case.eruption }
        .vent_grid(5, Schedule::steady(3.0, 500.0).unwrap())
        .steps(21);
    let want = Simulator::new(&Device::cpu(), &case.terrain, Precision::F64)
        .run(&eruption)
        .unwrap()
        .totals();
    let mut plain = PlainLava::new(device, &case.terrain, &eruption).unwrap();
    for _ in 0..2 {
        assert!(
            want.lost > 100.0
                && (plain.volume().unwrap() / (want.molten + want.solid) - 1.0).abs() < 1e-13
        );
    }
}

#[test]
fn plain_kernels_agree_in_the_emulator() {
    plain_kernels_agree(&Device::emulated(3, usize::MAX));
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_plain_kernels_agree() {
    plain_kernels_agree(&Device::gpu(0).unwrap());
}

#[test]
fn a_block_takes_more_pages_than_it_has_threads() {
    let terrain = Terrain::plane(600, 370, 10.0, 0.05).unwrap();
    let eruption = Eruption::default().initial_lava(3.0, None).steps(2);
    let [cpu, gpu] = [Device::cpu(), Device::emulated(5, usize::MAX)]
        .map(|device| Simulator::new(&device, &terrain, Precision::F32).run(&eruption).unwrap());
    assert!(gpu.patches.len() > 3 * 128 && bits(&gpu) == bits(&cpu));
}

#[test]
#[ignore = "needs a GPU"]
fn a_long_run_has_the_same_bits_on_a_card() {
    let (terrain, eruption) = crate::unstable::workloads::flank_eruption().unwrap();
    let eruption = eruption.steps(5000);
    for precision in [Precision::F64, Precision::F32] {
        let [cpu, gpu] = [Device::cpu(), Device::gpu(0).unwrap()]
            .map(|device| Simulator::new(&device, &terrain, precision).run(&eruption).unwrap());
        assert!(cpu.totals().area > 2e5 && bits(&gpu) == bits(&cpu));
    }
}

#[test]
fn progress_rises_to_the_whole_and_can_cancel() {
    let (case, (sender, heard)) = (Case::new(1), std::sync::mpsc::channel());
    let mut simulator =
        Simulator::new(&Device::emulated(1, usize::MAX), &case.terrain, Precision::F64);
    simulator.on_progress(move |done| {
        sender.send(done).map_or(ControlFlow::Break(()), ControlFlow::Continue)
    });
    let eruption = case.eruption.steps(40);
    simulator.run(&eruption).unwrap();
    assert_eq!(
        heard
            .try_iter()
            .collect::<Vec<_>>()
            .iter()
            .map(|it| (it * 40.0).round())
            .collect::<Vec<_>>(),
        [16.0, 32.0, 40.0]
    );
    drop(heard);
    assert!(matches!(simulator.run(&eruption), Err(Error::Cancelled)));
}

#[test]
fn wild_but_lawful_numbers_lose_no_lava() {
    let terrain = rough_terrain(&mut Random::new(9));
    let extremes = [
        (Parameter::Cooling, 0.0),
        (Parameter::Cooling, 1.0),
        (Parameter::VentAdherence, 1e-300),
        (Parameter::SolidAdherence, 1e-300),
        (Parameter::VentTemperature, 1e7),
        (Parameter::SolidTemperature, 1e-9),
        (Parameter::Relaxation, 1e-300),
        (Parameter::TimeStep, 1e7),
        (Parameter::TimeStep, 1e-9),
    ];
    for (parameter, value) in extremes {
        for (precision, tolerance) in [(Precision::F64, 1e-10), (Precision::F32, 1e-4)] {
            let eruption =
                Eruption::default().with_parameters(Parameters::default().with(parameter, value));
            let eruption = eruption.vent_grid(9, Schedule::steady(50.0, 900.0).unwrap()).steps(60);
            let flow = Simulator::new(&Device::cpu(), &terrain, precision).run(&eruption).unwrap();
            let Totals { emitted, molten, solid, lost, .. } = flow.totals();
            assert!(
                (molten + solid + lost - emitted).abs() <= tolerance * emitted,
                "{parameter} = {value}"
            );
        }
    }
}

#[test]
fn a_bad_eruption_is_an_error() {
    let mut simulator =
        Simulator::new(&Device::cpu(), &Terrain::plane(9, 9, 1.0, 0.0).unwrap(), Precision::F64);
    let (base, schedule) = (Eruption::default, || Schedule::steady(1.0, 1.0).unwrap());
    for (eruption, words) in [
        (base().vent("", [0.5, 4.0], schedule()), "vent 1 at (0.5, 4) is on or beside"),
        (base().vent("far", [f64::NAN, 4.0], schedule()), "vent \"far\" at (NaN, 4) lies outside"),
        (base().vent_grid(0, schedule()), "`every` above 0"),
        (base().threshold(f64::NAN), "threshold must be"),
        (base().initial_lava(1.0, Some(-3.0)), "initial temperature"),
        (base().steps(u32::MAX), "at most 1000000000"),
        (
            base()
                .with_parameters(Parameters::default().with(Parameter::MiddleTemperature, 1360.0)),
            "t_int < t_vent",
        ),
    ] {
        let error = simulator.run(&eruption).unwrap_err();
        assert!(error.is_bad_input() && error.to_string().contains(words), "{error}");
    }
}
