//! The frames of a flow's animation, kept small enough for any grid and any length of run.

use anyhow::Result;
use ferrowarp::io::{OutputFile, Raster};
use ferrowarp::lava::{Flow, Terrain};
use ferrowarp::{Bounds, Grid};

use super::elapsed;
use super::flow::THICKNESS;
use crate::plots::Scene;

/// When there are this many, every other one is dropped.
const MOST_FRAMES: usize = 120;
/// No figure has more pixels along a side.
const MOST_CELLS_A_SIDE: f64 = 800.0;

#[derive(Default)]
pub struct Film {
    frames: Vec<Frame>,
    snapshots: usize,
    /// One snapshot in two to the power of this is a frame.
    halvings: u32,
}

struct Frame {
    seconds: f64,
    /// The part of the terrain that has lava, with the thickness of each covered cell.
    lava: Option<Raster>,
}

impl Frame {
    fn of(flow: &Flow, terrain: &Terrain) -> Result<Self> {
        let sample = |extent: Bounds| -> Result<_> {
            let side =
                terrain.cell_size().max(extent.width().max(extent.height()) / MOST_CELLS_A_SIDE);
            let grid = Grid::with_cell_size(side, extent)?;
            let centers = (0..grid.height())
                .flat_map(|row| (0..grid.width()).map(move |it| grid.center(it, row)));
            Ok(Raster::new(
                grid,
                centers.map(|it| flow.cover_at(it).unwrap_or(f64::NAN)).collect(),
            )?)
        };
        Ok(Self { seconds: flow.time(), lava: flow.extent().map(sample).transpose()? })
    }

    fn at(&self, place: [f64; 2]) -> Option<f64> {
        self.lava.as_ref()?.at(place)
    }
}

impl Film {
    pub fn add(&mut self, flow: &Flow, terrain: &Terrain) -> Result<()> {
        self.snapshots += 1;
        if self.snapshots.is_multiple_of(1 << self.halvings) {
            self.frames.push(Frame::of(flow, terrain)?);
        }
        if self.frames.len() == MOST_FRAMES {
            self.frames = self.frames.drain(..).skip(1).step_by(2).collect();
            self.halvings += 1;
        }
        Ok(())
    }

    pub fn snapshots(&self) -> usize {
        self.snapshots
    }

    /// Ends with the last state, and draws all the frames on one scale.
    pub fn save(
        mut self,
        file: OutputFile,
        name: &str,
        scene: &Scene,
        (last, terrain): (&Flow, &Terrain),
    ) -> Result<()> {
        self.frames.push(Frame::of(last, terrain)?);
        let values = self.frames.iter().flat_map(|frame| &frame.lava).flat_map(Raster::values);
        let greatest = values.copied().fold(0.0, f64::max);
        let title = |frame: &Frame| format!("{name}: lava after {}", elapsed(frame.seconds));
        scene.animate(file, &self.frames, (THICKNESS, greatest), title, Frame::at)
    }
}
