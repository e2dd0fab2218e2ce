//! What the runs of a hazard map add up to. It is the same in whatever order and groups they are added.

use std::collections::HashMap;

use ferrowarp_kernels::lava::tile::CELLS;
use serde::{Deserialize, Serialize};

use super::HazardMap;
use crate::lava::engine::Sink;
use crate::lava::patch::{Patch, place_in_grid};
use crate::lava::run::Standing;
use crate::lava::{Eruption, Terrain};

/// Weights are added as whole parts of this.
const WHOLE: f64 = (1_u64 << 62) as f64;

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Spot {
    /// The weight of the runs that end with it covered.
    covered: u64,
    arrival: f64,
    thickness: f64,
}

impl Spot {
    const DRY: Self = Self { covered: 0, arrival: f64::NAN, thickness: 0.0 };

    fn add(&mut self, other: Self) {
        self.covered += other.covered;
        self.arrival = self.arrival.min(other.arrival);
        self.thickness = self.thickness.max(other.thickness);
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Sums {
    /// Only those that lava has reached, so that a rank has little to send.
    tiles: HashMap<u32, Vec<Spot>>,
    weight: u64,
    runs: usize,
    unfinished_runs: usize,
    has_molten_lava: bool,
    has_lost_lava: bool,
}

impl Sums {
    fn tile(&mut self, tile: u32) -> &mut [Spot] {
        self.tiles.entry(tile).or_insert_with(|| vec![Spot::DRY; CELLS])
    }

    pub fn add(&mut self, more: Self) {
        for (tile, spots) in more.tiles {
            self.tile(tile).iter_mut().zip(spots).for_each(|(own, other)| own.add(other));
        }
        self.weight += more.weight;
        self.runs += more.runs;
        self.unfinished_runs += more.unfinished_runs;
        self.has_molten_lava |= more.has_molten_lava;
        self.has_lost_lava |= more.has_lost_lava;
    }

    pub fn into_map(self, terrain: &Terrain) -> HazardMap {
        let Self { tiles, weight, runs, unfinished_runs, has_molten_lava, has_lost_lava } = self;
        let [mut probability, mut arrival, mut thickness] =
            [0.0, f64::NAN, 0.0].map(|value| terrain.filled_with(value));
        for (tile, spots) in tiles {
            let place = place_in_grid(terrain, tile);
            let is_reached = |spot: &Spot| spot.thickness > 0.0 || !spot.arrival.is_nan();
            for (index, spot) in spots.iter().enumerate().filter(|it| is_reached(it.1)) {
                let cell = place(index);
                probability[cell] = spot.covered as f64 / weight as f64;
                (arrival[cell], thickness[cell]) = (spot.arrival, spot.thickness);
            }
        }
        let [probability, arrival, thickness] =
            [probability, arrival, thickness].map(|it| terrain.raster().with_values(it));
        HazardMap {
            probability,
            arrival,
            thickness,
            runs,
            unfinished_runs,
            has_molten_lava,
            has_lost_lava,
        }
    }
}

/// Some runs, which are added up as they end.
pub struct Runs<'a> {
    base: &'a Eruption,
    weights: Vec<u64>,
    pub sums: Sums,
}

impl<'a> Runs<'a> {
    /// Each has a share of the whole map's weight.
    pub fn new(base: &'a Eruption, shares: impl Iterator<Item = f64>) -> Self {
        let weights = shares.map(|share| ((share * WHOLE).round() as u64).max(1)).collect();
        Self { base, weights, sums: Sums::default() }
    }
}

impl Sink for Runs<'_> {
    fn take(&mut self, run: usize, patch: &Patch) {
        self.sums.has_molten_lava |= patch.cells.iter().any(|cell| cell.molten > 0.0);
        self.sums.has_lost_lava |= patch.cells.iter().any(|cell| cell.lost() > 0.0);
        let cells = self.sums.tile(patch.tile).iter_mut().zip(&patch.cells);
        for (spot, cell) in cells.filter(|(_, cell)| cell.is_reached()) {
            spot.add(Spot {
                covered: if cell.thickness() > self.base.threshold { self.weights[run] } else { 0 },
                arrival: cell.arrival().map_or(f64::NAN, |steps| self.base.time_at(steps)),
                thickness: cell.thickness(),
            });
        }
    }

    fn end(&mut self, run: usize, standing: Standing) {
        self.sums.weight += self.weights[run];
        self.sums.runs += 1;
        self.sums.unfinished_runs += usize::from(!standing.is_finished);
    }
}
