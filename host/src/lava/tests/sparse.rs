//! Batches, which a GPU steps by lists of cells, against the CPU's runs.

use std::collections::BTreeMap;

use super::Case;
use crate::lava::engine::{self, Sink};
use crate::lava::patch::{CellState, Patch};
use crate::lava::run::{Run, Standing};
use crate::lava::{Eruption, Parameter};
use crate::progress::Meter;
use crate::testing::on_every_device;
use crate::{Device, Precision};

on_every_device!(a_batch_has_the_bits_of_single_runs);

#[derive(Debug, Default, PartialEq)]
struct Ends {
    cells: BTreeMap<(usize, u32, usize), CellState>,
    steps: BTreeMap<usize, u32>,
}

impl Sink for Ends {
    fn take(&mut self, run: usize, patch: &Patch) {
        let reached = patch.cells.iter().enumerate().filter(|it| *it.1 != CellState::DRY);
        self.cells.extend(reached.map(|(index, &cell)| ((run, patch.tile, index), cell)));
    }

    fn end(&mut self, run: usize, standing: Standing) {
        self.steps.insert(run, standing.steps);
    }
}

fn a_batch_has_the_bits_of_single_runs(device: &Device) {
    let (mut has_lost, mut has_stopped) = (false, false);
    for (seed, precision, pause) in
        [(2, Precision::F64, 0), (5, Precision::F32, 0), (12, Precision::F64, 15)]
    {
        let case = Case::new(seed);
        let snapshot = (pause > 0).then(|| case.run(&Device::cpu(), precision, pause).snapshot());
        let source = |run: usize| {
            let physics =
                case.eruption.parameters().with(Parameter::Cooling, [1e-14, 3e-12, 1e-10][run]);
            let eruption = Eruption { snapshot: snapshot.clone(), ..case.eruption.clone() };
            Run::new(&eruption.with_parameters(physics).max_steps(55), &case.terrain)
        };
        let [got, want] = [device, &Device::cpu()].map(|device| {
            let (mut engine, mut ends) =
                (engine::new(device, &case.terrain, precision), Ends::default());
            engine.choose(&[source(0).unwrap()], 3, 1).unwrap();
            engine.run_many(3, &source, &mut ends, Meter::new(None, 1)).unwrap();
            ends
        });
        assert!(got == want, "seed {seed}");
        has_lost |= want.cells.values().any(|it| it.lost() > 0.0);
        has_stopped |= want.steps.values().any(|&it| it < 55);
    }
    assert!(has_lost && has_stopped);
}
