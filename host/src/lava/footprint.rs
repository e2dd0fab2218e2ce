//! A mapped flow, and how well a simulated one matches it.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Terrain;
use super::patch::Patch;
use crate::error::require;
use crate::io::Raster;
use crate::{Bounds, Grid, Result};

/// The cells of a terrain that a real flow covered.
#[derive(Clone, Debug)]
pub struct Footprint {
    terrain: Terrain,
    is_observed: Vec<bool>,
    observed: usize,
}

/// A simulated flow against a mapped one. Areas are in m².
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Overlap {
    /// What the mapped flow covers.
    pub observed: f64,
    /// What both cover.
    pub intersection: f64,
    /// What either covers.
    pub union: f64,
    /// The intersection over the union, or 0 if that is empty.
    pub jaccard: f64,
}

impl Overlap {
    /// The square root of the Jaccard index, which is the score of the SCIARA papers.
    pub fn fitness(&self) -> f64 {
        self.jaccard.sqrt()
    }
}

impl Footprint {
    /// The cells in which a raster on the terrain's grid is above 0, and the terrain has data.
    pub fn new(mapped: &Raster, terrain: &Terrain) -> Result<Self> {
        if let Some(fault) = mismatch(mapped.grid(), terrain.grid()) {
            return Err(
                mapped.error(format!("{fault}; resample it on the terrain's grid with gdalwarp"))
            );
        }
        let cells = mapped.values().iter().zip(terrain.raster().values());
        let is_observed: Vec<bool> =
            cells.map(|(&value, height)| value > 0.0 && !height.is_nan()).collect();
        let observed = is_observed.iter().filter(|&&it| it).count();
        Ok(Self { terrain: terrain.clone(), is_observed, observed })
    }

    /// The same from an ESRI ASCII grid or a GeoTIFF.
    pub fn read(path: impl AsRef<Path>, terrain: &Terrain) -> Result<Self> {
        Self::new(&Raster::read(path)?, terrain)
    }

    /// Whether a place was covered.
    pub fn contains(&self, place: [f64; 2]) -> bool {
        let grid = self.terrain.grid();
        grid.cell_at(place)
            .is_some_and(|[column, row]| self.is_observed[row * grid.width() + column])
    }

    /// The least rectangle round its cells, if it has any.
    pub fn extent(&self) -> Option<Bounds> {
        self.terrain.extent((0..self.is_observed.len()).filter(|&it| self.is_observed[it]))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.observed == 0
    }

    pub(super) fn check_grid(&self, terrain: &Terrain) -> Result<()> {
        require!(self.terrain.grid() == terrain.grid(), "the footprint is of another terrain");
        Ok(())
    }
}

fn mismatch(own: &Grid, wanted: &Grid) -> Option<String> {
    let shape = |grid: &Grid| format!("{} rows of {} cells", grid.height(), grid.width());
    if shape(own) != shape(wanted) {
        return Some(format!("it has {}, but the terrain has {}", shape(own), shape(wanted)));
    }
    let placing = |grid: &Grid| {
        let (bounds, [dx, dy]) = (grid.bounds(), grid.cell_size());
        [bounds.west, bounds.south, dx, dy]
    };
    let (own, wanted) = (placing(own), placing(wanted));
    let text =
        |[west, south, dx, dy]: [f64; 4]| format!("cells of {dx} by {dy} from ({west}, {south})");
    (own.iter().zip(wanted).any(|(a, b)| (a - b).abs() > wanted[2] / 100.0))
        .then(|| format!("it has {}, but the terrain has {}", text(own), text(wanted)))
}

/// Counts of one run's covered cells, which do not depend on the order of its patches.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Tally {
    covered: usize,
    also_observed: usize,
}

impl Tally {
    pub fn add(&mut self, footprint: &Footprint, patch: &Patch, threshold: f64) {
        for (index, _) in
            patch.reached(&footprint.terrain).filter(|(_, it)| it.thickness() > threshold)
        {
            self.covered += 1;
            self.also_observed += usize::from(footprint.is_observed[index]);
        }
    }

    pub fn overlap(self, footprint: &Footprint) -> Overlap {
        let union = self.covered + footprint.observed - self.also_observed;
        let area = |cells: usize| cells as f64 * footprint.terrain.cell_area();
        Overlap {
            observed: area(footprint.observed),
            intersection: area(self.also_observed),
            union: area(union),
            jaccard: self.also_observed as f64 / union.max(1) as f64,
        }
    }
}
