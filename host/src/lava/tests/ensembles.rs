//! Hazard maps and calibration.

use super::*;
use crate::cluster::testing::assert_same_on_ranks;
use crate::unstable::workloads::volcano;

on_every_device!(
    ranks_change_nothing,
    a_hazard_map_sums_the_single_runs,
    one_site_and_class_give_the_flows_own_footprint,
    a_seed_gives_one_fit_which_a_run_reproduces,
);

type Weighted<T> = Vec<(T, f64)>;

fn hazard_case() -> (Case, Eruption, Weighted<[f64; 2]>, Weighted<Schedule>) {
    let case = Case::new(4);
    let sites = case.eruption.vent_places().into_iter().zip([3.0, 0.0, 1.0, 0.5]).collect();
    let class = |depth: f64, duration| {
        Schedule::of_volume(depth * case.terrain.cell_area(), duration).unwrap()
    };
    let classes = vec![(class(15.0, 100.0), 0.7), (class(90.0, 500.0), 0.1)];
    let base = Eruption { vents: Vec::new(), ..case.eruption.clone() }.steps(20);
    (case, base, sites, classes)
}

fn hazard_of(sites: &[([f64; 2], f64)], classes: &[(Schedule, f64)]) -> Hazard {
    let hazard =
        sites.iter().fold(Hazard::default(), |all, &(place, weight)| all.site(place, weight));
    classes.iter().fold(hazard, |all, (schedule, weight)| all.class(schedule.clone(), *weight))
}

fn map_bits(map: &HazardMap) -> Vec<u64> {
    [map.probability.values(), map.arrival.values(), map.thickness.values()]
        .into_iter()
        .flatten()
        .map(|it| it.to_bits())
        .collect()
}

#[track_caller]
fn assert_same(got: &[f64], want: &[f64], tolerance: f64) {
    let agree = |(a, b): (&f64, &f64)| (a - b).abs() <= tolerance || (a.is_nan() && b.is_nan());
    assert!(got.len() == want.len() && got.iter().zip(want).all(agree));
}

fn a_hazard_map_sums_the_single_runs(device: &Device) {
    let (case, base, sites, classes) = hazard_case();
    let map = Simulator::new(device, &case.terrain, Precision::F64)
        .hazard(&base, &hazard_of(&sites, &classes))
        .unwrap();

    let (mut probability, mut thickness) =
        (case.terrain.filled_with(0.0), case.terrain.filled_with(0.0));
    let (mut arrival, mut single) = (
        case.terrain.filled_with(f64::NAN),
        Simulator::new(&Device::cpu(), &case.terrain, Precision::F64),
    );
    for &(place, site_weight) in sites.iter().filter(|it| it.1 > 0.0) {
        for (schedule, class_weight) in &classes {
            let flow = single.run(&base.clone().vent("", place, schedule.clone())).unwrap();
            let layers =
                flow.layer(|it| Some(it.thickness)).into_iter().zip(flow.layer(|it| it.arrival));
            for (at, (thick, time)) in layers.enumerate() {
                probability[at] +=
                    if thick > THRESHOLD { site_weight * class_weight / (4.5 * 0.8) } else { 0.0 };
                (thickness[at], arrival[at]) = (thickness[at].max(thick), arrival[at].min(time));
            }
        }
    }
    assert!(probability.iter().filter(|&&it| it > 0.0 && it < 0.99).count() > 30);
    assert_same(map.probability.values(), &probability, 1e-15);
    assert_same(map.thickness.values(), &thickness, 0.0);
    assert_same(map.arrival.values(), &arrival, 0.0);
    assert_eq!((map.runs, map.unfinished_runs), (6, 0));
}

fn one_site_and_class_give_the_flows_own_footprint(device: &Device) {
    let (case, base, sites, classes) = hazard_case();
    let (base, mut simulator) = (
        Eruption { steps: None, ..base }.max_steps(19),
        Simulator::new(device, &case.terrain, Precision::F32),
    );
    let map = simulator.hazard(&base, &hazard_of(&sites[3..], &classes[1..])).unwrap();
    let flow = simulator.run(&base.vent("", sites[3].0, classes[1].0.clone())).unwrap();
    assert_same(
        map.probability.values(),
        &flow.layer(|it| Some(f64::from(flow.covers(it.thickness)))),
        0.0,
    );
    assert!(map.probability.values().contains(&1.0) && map.unfinished_runs == 1);
}

#[test]
fn a_map_does_not_depend_on_its_batches() {
    let (case, base, sites, classes) = hazard_case();
    let hazard = hazard_of(&sites, &classes);
    let on = |device: Device| {
        Simulator::new(&device, &case.terrain, Precision::F64).hazard(&base, &hazard)
    };
    let want = map_bits(&on(Device::cpu()).unwrap());
    // These have room for a few runs, and for one. The first batches overflow as they go.
    for pages in [24, 9] {
        assert!(map_bits(&on(Device::emulated(2, pages * 47_000)).unwrap()) == want);
    }
    assert!(
        matches!(on(Device::emulated(2, 230_000)), Err(Error::Gpu { cause, .. }) if cause.contains("too little memory"))
    );
}

#[test]
fn a_lattice_keeps_the_interior_and_takes_a_rasters_weights() {
    let terrain = Terrain::plane(6, 4, 10.0, 0.1).unwrap();
    let lattice = Hazard::default().lattice(&terrain, 10.0, terrain.grid().bounds()).unwrap();
    assert_eq!(lattice.site_places().len(), 8);
    let too_wide = Hazard::default().lattice(&terrain, 500.0, [10.0, 10.0, 30.0, 20.0]).unwrap();
    assert_eq!(too_wide.site_places(), [[20.0, 15.0]]);
    let coarse = |values: [f64; 2]| {
        Raster::new(Grid::new(2, 1, [0.0, 20.0, 40.0, 40.0]).unwrap(), values.into()).unwrap()
    };
    assert_eq!(
        lattice.clone().weighted_by(&coarse([f64::NAN, 0.2])).unwrap().site_places(),
        [[25.0, 25.0], [35.0, 25.0]]
    );
    for values in [[0.0, 0.0], [-1.0, 1.0]] {
        assert!(lattice.clone().weighted_by(&coarse(values)).unwrap_err().is_bad_input());
    }
}

/// A flow with unknown parameters, and a start that is far from them.
fn mapped_flow(side: usize, steps: u32) -> (Terrain, Eruption, Footprint) {
    let middle = 5.0 * side as f64;
    let terrain = volcano(side, side, [middle, 2.0 * middle + 300.0]).unwrap();
    let start = Eruption::default()
        .vent("", [middle, 1.8 * middle], Schedule::steady(9.0, 4500.0).unwrap())
        .steps(steps);
    let truth = Parameters::default()
        .with(Parameter::VentAdherence, 0.35)
        .with(Parameter::Cooling, 3e-14)
        .with(Parameter::Relaxation, 0.55);
    let flow = Simulator::new(&Device::cpu(), &terrain, Precision::F64)
        .run(&start.clone().with_parameters(truth))
        .unwrap();
    let mapped =
        Raster::new(*terrain.grid(), flow.layer(|it| flow.covers(it.thickness).then_some(1.0)))
            .unwrap();
    let footprint = Footprint::new(&mapped, &terrain).unwrap();
    (
        terrain,
        start.with_parameters(
            Parameters::default()
                .with(Parameter::VentAdherence, 6.0)
                .with(Parameter::Cooling, 2e-13),
        ),
        footprint,
    )
}

fn ranks_change_nothing(device: &Device) {
    let (case, base, sites, classes) = hazard_case();
    let (base, hazard) = (base.steps(6), hazard_of(&sites, &classes));
    assert_same_on_ranks(device, |device| {
        Simulator::new(device, &case.terrain, Precision::F64).hazard(&base, &hazard)
    });
    let (terrain, start, footprint) = mapped_flow(28, 6);
    let search = CalibrationOptions::default().population(5).generations(2);
    assert_same_on_ranks(device, |device| {
        Simulator::new(device, &terrain, Precision::F64).calibrate(&start, &footprint, &search)
    });
}

fn a_seed_gives_one_fit_which_a_run_reproduces(device: &Device) {
    let (terrain, start, footprint) = mapped_flow(28, 15);
    let fit = |device: &Device, seed| {
        let search = CalibrationOptions::default().population(5).generations(3).seed(seed);
        Simulator::new(device, &terrain, Precision::F64)
            .calibrate(&start, &footprint, &search)
            .unwrap()
    };
    let (found, want) = (fit(device, 8), fit(&Device::cpu(), 8));
    assert_eq!(
        (found.parameters, &found.history, found.runs),
        (want.parameters, &want.history, want.runs)
    );
    assert_ne!(found.parameters, fit(&Device::cpu(), 9).parameters);
    let mut simulator = Simulator::new(&Device::cpu(), &terrain, Precision::F64);
    let mut overlap_of =
        |eruption: &Eruption| simulator.run(eruption).unwrap().overlap(&footprint).ok();
    assert_eq!(found.start, overlap_of(&start));
    assert_eq!(found.overlap, overlap_of(&start.with_parameters(found.parameters)));
}

#[test]
fn a_made_up_flow_is_recovered() {
    let (terrain, start, footprint) = mapped_flow(56, 170);
    let search = CalibrationOptions::default().population(16).generations(14);
    let found = Simulator::new(&Device::cpu(), &terrain, Precision::F64)
        .calibrate(&start, &footprint, &search)
        .unwrap();
    assert!(
        found.start.unwrap().jaccard < 0.35 && found.overlap.unwrap().jaccard >= 0.9,
        "{found:?}"
    );
    assert!(found.history.is_sorted());
}

#[test]
fn sets_that_are_unsound_or_unfinished_are_never_chosen() {
    let (terrain, start, footprint) = mapped_flow(28, 15);
    let mut simulator = Simulator::new(&Device::cpu(), &terrain, Precision::F64);
    let search = CalibrationOptions::default().population(10).generations(2).vary(
        Parameter::SolidTemperature,
        1200.0,
        1500.0,
    );
    let found = simulator.calibrate(&start, &footprint, &search).unwrap();
    assert!(found.runs < 20 && found.parameters.check().is_ok());

    let search = search.vary(Parameter::SolidTemperature, 1143.0, 1143.0).vary(
        Parameter::SolidAdherence,
        0.01,
        8.0,
    );
    let found = simulator.calibrate(&start, &footprint, &search).unwrap();
    assert!(found.parameters.get(Parameter::SolidAdherence) >= 6.0);

    let disordered = search.clone().vary(Parameter::SolidTemperature, 1400.0, 1500.0);
    assert!(simulator.calibrate(&start, &footprint, &disordered).unwrap_err().is_bad_input());

    let endless = Eruption { steps: None, ..start }.max_steps(5);
    let found = simulator.calibrate(&endless, &footprint, &search).unwrap();
    assert!(found.overlap.is_none() && found.unfinished_runs == found.runs);
}
