//! The result of a run.

use rayon::prelude::*;

use super::footprint::Tally;
use super::patch::{CellState, Patch};
use super::run::{Run, Standing};
use super::snapshot::Frame;
use super::{Footprint, Overlap, Terrain, outline};
use crate::{Bounds, Result};

/// Lava on a terrain at one time. It takes memory only where lava has been.
#[derive(Clone, Debug)]
pub struct Flow {
    pub(super) terrain: Terrain,
    /// In the order of their tiles, so that sums do not depend on the back end.
    pub(super) patches: Vec<Patch>,
    standing: Standing,
    pub(super) emitted: f64,
    unscheduled: f64,
    pub(super) frame: Frame,
}

/// A flow in sum. Volumes are in m³, and `emitted` is the sum of the other three.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Totals {
    /// What the vents have given, with any lava that was there at the start.
    pub emitted: f64,
    /// What is still molten.
    pub molten: f64,
    /// What has turned to rock.
    pub solid: f64,
    /// What has reached the terrain's edge, or that of a hole in its data.
    pub lost: f64,
    /// The m² that are covered: where the thickness is above the threshold.
    pub area: f64,
    /// The greatest thickness, molten and solid together.
    pub max_thickness: f64,
}

/// The lava on one cell.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Spot {
    /// Molten and solid together.
    pub thickness: f64,
    /// The molten part.
    pub molten: f64,
    /// That of the molten part, if there is any.
    pub temperature: Option<f64>,
    /// The seconds until the thickness first passed the threshold, if it has.
    pub arrival: Option<f64>,
}

impl Flow {
    pub(super) fn new(
        terrain: &Terrain,
        run: &Run,
        standing: Standing,
        mut patches: Vec<Patch>,
    ) -> Self {
        patches.sort_unstable_by_key(|patch| patch.tile);
        Self {
            terrain: terrain.clone(),
            patches,
            standing,
            emitted: run.emitted(standing.steps),
            unscheduled: run.unscheduled,
            frame: Frame::new(&run.eruption, terrain),
        }
    }

    /// The steps that have been run.
    pub fn steps(&self) -> u32 {
        self.standing.steps
    }

    /// The seconds that they stand for.
    pub fn time(&self) -> f64 {
        f64::from(self.steps()) * self.frame.time_step
    }

    /// False for a flow that is shown on the way, and for a run that `max_steps` cut short.
    pub fn is_finished(&self) -> bool {
        self.standing.is_finished
    }

    /// For a run that was resumed: the m³ that its snapshot had, less those that its own schedules
    /// would have given by then. It is 0 unless they revise the past, which has no effect.
    #[doc(hidden)]
    pub fn unscheduled(&self) -> f64 {
        self.unscheduled
    }

    /// Its volumes, its area and its greatest thickness.
    pub fn totals(&self) -> Totals {
        let merge = |a: Totals, b: Totals| Totals {
            molten: a.molten + b.molten,
            solid: a.solid + b.solid,
            lost: a.lost + b.lost,
            area: a.area + b.area,
            max_thickness: a.max_thickness.max(b.max_thickness),
            ..a
        };
        let area = self.terrain.cell_area();
        let of_cell = |cell: &CellState| Totals {
            emitted: 0.0,
            molten: cell.molten * area,
            solid: cell.solid() * area,
            lost: cell.lost() * area,
            area: if cell.thickness() > self.frame.threshold { area } else { 0.0 },
            max_thickness: cell.thickness(),
        };
        let of_patch =
            |patch: &Patch| patch.cells.iter().map(of_cell).fold(Totals::default(), merge);
        let parts: Vec<Totals> = self.patches.par_iter().map(of_patch).collect();
        parts.into_iter().fold(Totals { emitted: self.emitted, ..Totals::default() }, merge)
    }

    /// The lava at a place, unless that is off the grid.
    pub fn at(&self, place: [f64; 2]) -> Option<Spot> {
        let (tile, index) = self.terrain.layout().locate(self.terrain.grid().cell_at(place)?);
        let patch = self.patches.binary_search_by_key(&tile, |patch| patch.tile);
        Some(self.spot(patch.map_or(&CellState::DRY, |it| &self.patches[it].cells[index])))
    }

    /// Whether lava of this thickness counts as covering its cell.
    pub fn covers(&self, thickness: f64) -> bool {
        thickness > self.frame.threshold
    }

    /// The thickness at a place, if that is covered.
    #[doc(hidden)]
    pub fn cover_at(&self, place: [f64; 2]) -> Option<f64> {
        self.at(place).map(|spot| spot.thickness).filter(|&thickness| self.covers(thickness))
    }

    /// Something about each cell, row by row. It is NaN for `None`, and where the terrain has no data.
    pub fn layer(&self, value: impl Fn(Spot) -> Option<f64>) -> Vec<f64> {
        let value = |cell: &CellState| value(self.spot(cell)).unwrap_or(f64::NAN);
        let mut values = self.terrain.filled_with(value(&CellState::DRY));
        for (index, cell) in self.patches.iter().flat_map(|patch| patch.reached(&self.terrain)) {
            values[index] = value(cell);
        }
        values
    }

    /// The least rectangle round the cells that are covered, if any are.
    pub fn extent(&self) -> Option<Bounds> {
        let cells = self.patches.iter().flat_map(|patch| patch.reached(&self.terrain));
        self.terrain.extent(cells.filter(|(_, cell)| self.covers(cell.thickness())).map(|it| it.0))
    }

    /// The covered cells as polygons. Each has an outer ring, anticlockwise, and then its holes.
    pub fn outline(&self) -> Vec<Vec<Vec<[f64; 2]>>> {
        let (grid, side) = (self.terrain.grid(), self.terrain.cell_size());
        let mut is_covered = vec![false; grid.cells() as usize];
        for (index, cell) in self.patches.iter().flat_map(|patch| patch.reached(&self.terrain)) {
            is_covered[index] = self.covers(cell.thickness());
        }
        let Bounds { west, north, .. } = grid.bounds();
        let place =
            |&[column, row]: &[isize; 2]| [west + column as f64 * side, north - row as f64 * side];
        let polygon = |rings: &Vec<outline::Ring>| {
            rings.iter().map(|it| it.iter().map(place).collect()).collect()
        };
        outline::polygons(is_covered, grid.width()).iter().map(polygon).collect()
    }

    /// How well it matches a mapped flow on the same terrain.
    pub fn overlap(&self, footprint: &Footprint) -> Result<Overlap> {
        footprint.check_grid(&self.terrain)?;
        let mut tally = Tally::default();
        self.patches.iter().for_each(|patch| tally.add(footprint, patch, self.frame.threshold));
        Ok(tally.overlap(footprint))
    }

    fn spot(&self, cell: &CellState) -> Spot {
        Spot {
            thickness: cell.thickness(),
            molten: cell.molten,
            temperature: (cell.molten > 0.0).then_some(self.frame.solidus + cell.warmth),
            arrival: cell.arrival().map(|steps| f64::from(steps) * self.frame.time_step),
        }
    }
}
