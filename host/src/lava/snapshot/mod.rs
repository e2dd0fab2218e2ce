//! A flow's state with every bit, so that a run can go on from it.

mod file;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use ferrowarp_kernels::lava::cell::{Cell, Record, ground_of};
use ferrowarp_kernels::lava::tile::{CELLS, LINKS, WIDTH};

pub use self::file::Frame;
use self::file::{Saved, State};
use super::patch::{CellState, place_in_grid};
use super::{Eruption, Flow, Parameter, Terrain};
use crate::{Error, Result};

/// The lava at one time, for [`Eruption::resume`]. It is cheap to clone.
#[derive(Clone, Debug)]
pub struct Snapshot {
    state: Arc<State>,
    file: Option<PathBuf>,
}

/// The cells of a tile before a run's first step.
pub type FirstCells = Vec<(Cell<f64>, Record)>;

impl Frame {
    pub fn new(eruption: &Eruption, terrain: &Terrain) -> Self {
        Self {
            size: [terrain.grid().width(), terrain.grid().height()],
            bounds: terrain.grid().bounds().into(),
            model: eruption.parameters.model(),
            time_step: eruption.time_at(1),
            solidus: eruption.parameters.get(Parameter::SolidTemperature),
            threshold: eruption.threshold,
        }
    }

    fn difference(&self, other: &Self) -> Option<String> {
        // A file that gives centres in place of corners moves the bounds by a rounding.
        let slack = (self.bounds[2] - self.bounds[0]) / self.size[0] as f64 / 100.0;
        let is_near = self.bounds.iter().zip(other.bounds).all(|(a, b)| (a - b).abs() <= slack);
        let other = &Self { bounds: if is_near { self.bounds } else { other.bounds }, ..*other };
        let values = |it: &Self| {
            [
                ("a grid of", format!("{:?} cells within {:?}", it.size, it.bounds)),
                ("model =", it.model.name().into()),
                ("dt =", it.time_step.to_string()),
                ("t_sol =", it.solidus.to_string()),
                ("threshold =", it.threshold.to_string()),
            ]
        };
        let ((name, own), (_, new)) =
            values(self).into_iter().zip(values(other)).find(|(a, b)| a != b)?;
        Some(format!("the snapshot has {name} {own}, which cannot change to {new}"))
    }
}

impl Flow {
    /// All that a run needs to go on from here.
    pub fn snapshot(&self) -> Snapshot {
        let (mut cells, heights) = (Vec::new(), self.terrain.raster().values());
        for patch in &self.patches {
            let (place, width) = (place_in_grid(&self.terrain, patch.tile), self.frame.size[0]);
            for (index, it) in patch.cells.iter().enumerate().filter(|it| *it.1 != CellState::DRY) {
                cells.push(Saved {
                    place: [place(index) % width, place(index) / width],
                    molten: it.molten,
                    warmth: it.warmth,
                    solid: it.record.solid,
                    arrival: it.arrival(),
                    heights: (it.solid() > 0.0).then(|| [heights[place(index)], it.ground]),
                });
            }
        }
        let state = State { frame: self.frame, steps: self.steps(), emitted: self.emitted, cells };
        Snapshot { state: Arc::new(state), file: None }
    }
}

impl Snapshot {
    /// The steps that had been run.
    pub fn steps(&self) -> u32 {
        self.state.steps
    }

    pub(super) fn emitted(&self) -> f64 {
        self.state.emitted
    }

    pub(super) fn is_molten(&self) -> bool {
        self.state.cells.iter().any(|it| it.molten > 0.0)
    }

    /// The tiles that have lava, and those that it may reach in a step.
    pub(super) fn tiles(
        &self,
        eruption: &Eruption,
        terrain: &Terrain,
    ) -> Result<BTreeMap<u32, FirstCells>> {
        let refuse = |cause| match &self.file {
            Some(file) => Error::in_file(file, cause),
            None => Error::Invalid(cause),
        };
        let (State { frame, steps, cells, .. }, layout) = (&*self.state, terrain.layout());
        if let Some(difference) = frame.difference(&Frame::new(eruption, terrain)) {
            return Err(refuse(difference));
        }
        if *steps > eruption.step_limit() {
            let cause = "steps and max_steps count from the eruption's start";
            return Err(refuse(format!(
                "the snapshot is at step {steps}, past the run's end; {cause}"
            )));
        }
        let (mut tiles, mut molten_tiles) = (BTreeMap::new(), Vec::new());
        for it in cells {
            // The engines rely on these: lava lies only on cells that have all their neighbours, and
            // is lost only on the others.
            let is_inside = || terrain.is_interior(it.place, frame.model);
            let fault = match it.molten + it.solid {
                _ if !terrain.has_data(it.place) => Some("lava"),
                amount if amount > 0.0 && !is_inside() => Some("lava"),
                _ if it.solid < 0.0 && is_inside() => Some("a loss"),
                _ => None,
            };
            if let Some(what) = fault {
                let [x, y] = terrain.grid().center(it.place[0], it.place[1]);
                return Err(refuse(format!(
                    "the snapshot has {what} at ({x}, {y}), where this terrain's gaps differ from its own"
                )));
            }
            let (tile, index) = layout.locate(it.place);
            let (cell, record) =
                &mut tiles.entry(tile).or_insert_with(|| bare_tile(terrain, tile))[index];
            let ground = match it.heights {
                Some([height, ground]) if height == cell.ground => ground,
                _ => cell.ground + it.solid.max(0.0),
            };
            *cell = Cell { ground, thickness: it.molten, warmth: it.warmth };
            *record =
                Record { solid: it.solid, arrival: it.arrival.map_or(record.arrival, u64::from) };
            molten_tiles
                .extend((it.molten > 0.0 && molten_tiles.last() != Some(&tile)).then_some(tile));
        }
        let near = molten_tiles
            .into_iter()
            .flat_map(|tile| (0..LINKS).map(move |it| layout.linked(tile, it)));
        for tile in near.filter(|&it| layout.corner(it).is_some()) {
            tiles.entry(tile).or_insert_with(|| bare_tile(terrain, tile));
        }
        Ok(tiles)
    }
}

fn bare_tile(terrain: &Terrain, tile: u32) -> FirstCells {
    let [column, row] = terrain.layout().corner(tile).expect("the tile is on the grid");
    let place = place_in_grid(terrain, tile);
    let cell = |index: usize| {
        let has_data = terrain.has_data([column + index % WIDTH, row + index / WIDTH]);
        let height = if has_data { terrain.raster().values()[place(index)] } else { f64::NAN };
        (Cell { ground: ground_of(height), thickness: 0.0, warmth: 0.0 }, Record::BLANK)
    };
    (0..CELLS).map(cell).collect()
}
