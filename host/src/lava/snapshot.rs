//! A flow's state with every bit, so that a run can go on from it.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ferrowarp_kernels::lava::cell::{Cell, Record, ground_of};
use ferrowarp_kernels::lava::tile::{CELLS, LINKS, WIDTH};
use flate2::Compression;
use flate2::write::GzEncoder;
use serde::{Deserialize, Serialize};

use super::patch::{CellState, place_in_grid};
use super::{Eruption, Flow, Model, Parameter, Terrain};
use crate::io::{OutputFile, text};
use crate::limits::LAVA_STEPS;
use crate::{Error, Result};

const MARK: &[u8] = b"ferrowarp lava state\n";
const FORMAT_VERSION: u32 = 1;

/// The lava at one time, for [`Eruption::resume`]. It is cheap to clone.
#[derive(Clone, Debug)]
pub struct Snapshot {
    state: Arc<State>,
    file: Option<PathBuf>,
}

#[derive(Debug, Serialize, Deserialize)]
struct State {
    frame: Frame,
    steps: u32,
    emitted: f64,
    /// Those that lava has reached. They know nothing of tiles, whose size may change.
    cells: Vec<Saved>,
}

/// What gives a state its meaning, and so cannot be revised.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Frame {
    size: [usize; 2],
    bounds: [f64; 4],
    model: Model,
    pub time_step: f64,
    pub solidus: f64,
    pub threshold: f64,
}

#[derive(Debug, Serialize, Deserialize)]
struct Saved {
    /// Its column and row.
    place: [usize; 2],
    molten: f64,
    warmth: f64,
    /// Below 0 for what a rim cell has lost.
    solid: f64,
    arrival: Option<u32>,
    /// Under solid lava: the terrain's height, and the ground's. That is not their sum to the last bit.
    heights: Option<[f64; 2]>,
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
    /// Reads what [`write`](Self::write) wrote.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let (file, bytes) = (path.as_ref(), text::read_bytes(path.as_ref())?);
        let refuse = |cause: &str| Error::in_file(file, cause);
        let body =
            bytes.strip_prefix(MARK).ok_or_else(|| refuse("this is no state of a lava flow"))?;
        let state = match postcard::take_from_bytes(body) {
            Ok((FORMAT_VERSION, rest)) => postcard::from_bytes::<State>(rest).ok(),
            Ok((other, _)) => {
                return Err(refuse(&format!(
                    "its format version is {other}, and this ferrowarp reads only {FORMAT_VERSION}; a later one may read it"
                )));
            }
            Err(_) => None,
        };
        let state = state.filter(State::is_sound).ok_or_else(|| refuse("this state is damaged"))?;
        Ok(Self { state: Arc::new(state), file: Some(file.into()) })
    }

    /// Writes it in a format of ferrowarp's own.
    pub fn write(&self, mut file: OutputFile) -> Result<()> {
        self.encode(&mut file).map_err(|cause| file.error(cause))?;
        file.commit()
    }

    /// Gzip is here for its checksum. Such numbers hardly shrink.
    fn encode(&self, file: &mut OutputFile) -> io::Result<()> {
        let mut out = GzEncoder::new(file, Compression::none());
        out.write_all(MARK)?;
        out.write_all(
            &postcard::to_allocvec(&(FORMAT_VERSION, &*self.state)).map_err(io::Error::other)?,
        )?;
        out.finish().map(drop)
    }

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
            // The engines rely on this: lava lies only on cells that have all their neighbours.
            if !terrain.has_data(it.place)
                || (it.molten + it.solid > 0.0 && !terrain.is_interior(it.place, frame.model))
            {
                let [x, y] = terrain.grid().center(it.place[0], it.place[1]);
                return Err(refuse(format!(
                    "the snapshot has lava at ({x}, {y}), where this terrain lacks data"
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

impl State {
    fn is_sound(&self) -> bool {
        let is_sound = |it: &Saved| {
            let [height, ground] = it.heights.unwrap_or_default();
            [it.molten, it.warmth, it.solid, height, ground].iter().all(|it| it.is_finite())
                && it.molten >= 0.0
        };
        self.steps <= LAVA_STEPS && self.emitted.is_finite() && self.cells.iter().all(is_sound)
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
