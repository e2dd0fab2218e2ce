//! Runs that go on from a snapshot.

use super::{Case, bits, oracle};
use crate::io::OutputFile;
use crate::lava::*;
use crate::testing::on_every_device;
use crate::{Device, Error, Precision};

on_every_device!(a_resumed_run_has_the_bits_of_an_unbroken_one, a_revised_run_matches_the_oracle);

fn through_a_file(flow: &Flow, change: impl Fn(&mut Vec<u8>)) -> Result<Snapshot, Error> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("state.bin");
    flow.snapshot().write(OutputFile::create(&path).unwrap()).unwrap();
    let mut bytes = std::fs::read(&path).unwrap();
    change(&mut bytes);
    std::fs::write(&path, bytes).unwrap();
    Snapshot::read(&path)
}

fn a_resumed_run_has_the_bits_of_an_unbroken_one(device: &Device) {
    for (model, seed, precision, pause) in [
        (Model::Basic, 2, Precision::F64, 21),
        (Model::Basic, 3, Precision::F32, 14),
        (Model::Fv2, 7, Precision::F64, 0),
        (Model::Fv2, 12, Precision::F32, 25),
    ] {
        let mut case = Case::of(model, seed);
        let physics = case.eruption.parameters().with(Parameter::Cooling, 3e-12);
        case.eruption = case.eruption.with_parameters(physics);
        let [early, later, last] =
            [pause, 30, 40].map(|steps| case.run(&Device::cpu(), precision, steps));
        assert!(pause == 0 || (early.totals().solid > 0.0 && early.totals().molten > 0.0));

        let snapshot = through_a_file(&early, |_| {}).unwrap();
        let (mut simulator, mut seen) =
            (Simulator::new(device, &case.terrain, precision), Vec::new());
        let take = |flow: &Flow| {
            seen.push(bits(flow));
            Ok::<_, Error>(())
        };
        let resumed = case.eruption.clone().resume(snapshot);
        let end = simulator.run_watching(&resumed.clone().steps(40), 30, take).unwrap();
        assert!(seen == [bits(&later)] && bits(&end) == bits(&last) && end.unscheduled() == 0.0);
        assert!(bits(&simulator.run(&resumed.clone().steps(pause)).unwrap()) == bits(&early));
        if device.is_cpu() {
            let whole = simulator.run(&case.eruption).unwrap();
            assert!(bits(&simulator.run(&resumed).unwrap()) == bits(&whole));
            assert!(
                bits(&simulator.run(&resumed.resume(whole.snapshot())).unwrap()) == bits(&whole)
            );
        }
    }
}

fn a_revised_run_matches_the_oracle(device: &Device) {
    for mut case in Case::of_both_models(4) {
        (0..12).for_each(|_| case.oracle.step(&case.physics, &case.vents));
        let (snapshot, grid) =
            (case.run(device, Precision::F64, 12).snapshot(), *case.terrain.grid());

        // One vent is left, with a schedule that also revises the past, and a wall is built across it.
        let (cell, rate) = (case.vents[0].cell, 0.05 * case.terrain.cell_area());
        let place = grid.center(cell % grid.width(), cell / grid.width());
        let wall = Barrier::new("", vec![place, grid.center(30, 19)], 2.0);
        let walled = case.terrain.with_barriers(&[wall]).unwrap();
        let heights = walled.raster().values().iter().zip(case.terrain.raster().values());
        case.oracle.raise(heights.map(|(new, old)| new - old));
        let vents = [oracle::Vent { cell, start: 0.0, interval: 1e4, rates: vec![rate] }];
        (0..15).for_each(|_| case.oracle.step(&case.physics, &vents));

        let revised = Eruption { vents: Vec::new(), ..case.eruption.clone() };
        let revised =
            revised.vent("", place, Schedule::steady(rate, 1e4).unwrap()).resume(snapshot);
        let flow = Simulator::new(device, &walled, Precision::F64).run(&revised.steps(27)).unwrap();
        case.assert_matches(&flow);
        let Totals { emitted, molten, solid, lost, .. } = flow.totals();
        assert!(
            flow.unscheduled() != 0.0 && (molten + solid + lost - emitted).abs() < 1e-10 * emitted
        );
    }
}

#[test]
fn a_snapshot_that_does_not_fit_is_refused() {
    let case = Case::new(3);
    let flow = case.run(&Device::cpu(), Precision::F64, 5);
    let damages: [fn(&mut Vec<u8>); 3] =
        [|it| it[200] ^= 1, |it| it.truncate(300), |it| it.clear()];
    assert!(damages.into_iter().all(|it| through_a_file(&flow, it).unwrap_err().is_bad_input()));

    let (resumed, mut holed) =
        (case.eruption.clone().resume(flow.snapshot()), case.terrain.raster().clone());
    holed.values_mut()[200..230].fill(f64::NAN);
    let (holed, other) = (Terrain::new(holed).unwrap(), Terrain::plane(90, 90, 10.0, 0.0).unwrap());
    let slower = resumed.parameters().with(Parameter::TimeStep, 5.0);
    let ventless = Eruption { vents: Vec::new(), ..resumed.clone() };
    for (terrain, eruption, words) in [
        (&case.terrain, resumed.clone().with_parameters(slower), "cannot change to 5"),
        (&case.terrain, resumed.steps(4), "at step 5, past"),
        (&holed, ventless.clone(), "gaps differ"),
        (&other, ventless, "a grid of"),
    ] {
        let error =
            Simulator::new(&Device::cpu(), terrain, Precision::F64).run(&eruption).unwrap_err();
        assert!(error.to_string().contains(words), "{error}");
    }
}
