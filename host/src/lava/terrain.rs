//! The ground that lava flows over.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use ferrowarp_kernels::lava::cell::{NO_GROUND, ground_of};
use ferrowarp_kernels::lava::tile::{CELLS, Layout, WIDTH};
use ferrowarp_kernels::simt::math::Real;
use rayon::prelude::*;

use super::Model;
use super::terrain_faults::fault_of;
use crate::device::require_host_bytes;
use crate::error::require;
use crate::io::Raster;
use crate::{Bounds, Error, Grid, Result};

/// Heights on square cells, all in metres. It is cheap to clone.
#[derive(Clone, Debug)]
pub struct Terrain {
    heights: Arc<Raster>,
    /// For each model, counted when it is first needed.
    interior_cells: Arc<[OnceLock<usize>; 2]>,
}

impl Terrain {
    /// Checks that a raster can be a terrain.
    pub fn new(heights: Raster) -> Result<Self> {
        match fault_of(&heights) {
            Some(fault) => Err(heights.error(fault)),
            None => Ok(Self { heights: Arc::new(heights), interior_cells: Arc::default() }),
        }
    }

    /// Reads an ESRI ASCII grid or a GeoTIFF.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Self::new(Raster::read(path)?)
    }

    /// A plane that falls to the south by `slope` metres in each, with its south-west corner at (0, 0).
    pub fn plane(columns: usize, rows: usize, cell: f64, slope: f64) -> Result<Self> {
        require!(rows > 0 && columns > 0, "a plane needs rows and cols above 0");
        require!(
            cell > 0.0 && slope.is_finite(),
            "a plane needs a cell above 0, and a finite slope"
        );
        let bounds = [0.0, 0.0, columns as f64 * cell, rows as f64 * cell];
        let grid = Grid::of_cells([columns, rows], [cell; 2], bounds)?;
        require_host_bytes("such a plane", 16.0 * grid.cells() as f64)?;
        let height = |cell_index: usize| slope * cell * (rows - 1 - cell_index / columns) as f64;
        Self::new(Raster::new(grid, (0..rows * columns).into_par_iter().map(height).collect())?)
    }

    /// The heights, with the format and the coordinate system of their file.
    pub fn raster(&self) -> &Raster {
        &self.heights
    }

    /// Where its cells lie.
    pub fn grid(&self) -> &Grid {
        self.heights.grid()
    }

    /// The side of a cell.
    pub fn cell_size(&self) -> f64 {
        self.grid().cell_size()[0]
    }

    pub(super) fn cell_area(&self) -> f64 {
        self.cell_size() * self.cell_size()
    }

    pub(super) fn layout(&self) -> Layout {
        Layout::new(self.grid().width(), self.grid().height())
    }

    pub(super) fn has_data(&self, [column, row]: [usize; 2]) -> bool {
        let (width, height) = (self.grid().width(), self.grid().height());
        column < width && row < height && !self.heights.values()[row * width + column].is_nan()
    }

    /// Whether a cell and all its neighbours have data.
    pub(super) fn is_interior(&self, [column, row]: [usize; 2], model: Model) -> bool {
        let (west, north, east, south) =
            (column.wrapping_sub(1), row.wrapping_sub(1), column + 1, row + 1);
        let have_data = |cells: &[[usize; 2]]| cells.iter().all(|&cell| self.has_data(cell));
        have_data(&[[column, row], [column, north], [west, row], [east, row], [column, south]])
            && (model == Model::Basic
                || have_data(&[[west, north], [east, north], [west, south], [east, south]]))
    }

    pub(super) fn interior_cells(&self, model: Model) -> usize {
        let in_row =
            |row| (0..self.grid().width()).filter(|&it| self.is_interior([it, row], model)).count();
        // Not in parallel: a waiting thread could take up another run, which would ask again.
        *self.interior_cells[model as usize]
            .get_or_init(|| (0..self.grid().height()).map(in_row).sum())
    }

    /// The cell that holds a place. `what` names the thing that is there.
    pub(super) fn cell_of(&self, what: &str, [x, y]: [f64; 2]) -> Result<[usize; 2]> {
        self.grid().cell_at([x, y]).ok_or_else(|| {
            let [west, south, east, north] = self.grid().bounds().into();
            Error::Invalid(format!(
                "{what} at ({x}, {y}) lies outside the terrain, which has x from {west} to {east} and \
                 y from {south} to {north}; give places in the terrain's own coordinates"
            ))
        })
    }

    /// The same for a vent, which needs an interior cell.
    pub(super) fn vent_cell(
        &self,
        what: &str,
        [x, y]: [f64; 2],
        model: Model,
    ) -> Result<[usize; 2]> {
        let cell = self.cell_of(what, [x, y])?;
        require!(
            self.is_interior(cell, model),
            "{what} at ({x}, {y}) is on or beside the terrain's edge, or a cell with no data; a \
             vent needs data all round it"
        );
        Ok(cell)
    }

    /// This value on each cell that has data, and NaN on the others.
    pub(super) fn filled_with(&self, value: f64) -> Vec<f64> {
        self.heights
            .values()
            .iter()
            .map(|height| if height.is_nan() { f64::NAN } else { value })
            .collect()
    }

    /// The least rectangle round some cells, which are counted row by row.
    pub(super) fn extent(&self, cells: impl Iterator<Item = usize>) -> Option<Bounds> {
        let (grid, half) = (self.grid(), self.cell_size() / 2.0);
        let centers = cells.map(|cell| grid.center(cell % grid.width(), cell / grid.width()));
        let [west, south, east, north] = Bounds::around(centers).into();
        (west <= east).then(|| [west - half, south - half, east + half, north + half].into())
    }

    /// The heights tile by tile, with no ground beyond the grid.
    pub(super) fn tiled<R: Real + Send>(&self) -> Vec<[R; CELLS]> {
        let (layout, width) = (self.layout(), self.grid().width());
        let tile = |tile: u32| {
            let mut cells = [R::of(NO_GROUND); CELLS];
            if let Some([column, row]) = layout.corner(tile) {
                let rows = self.heights.values()[row * width..].chunks(width);
                for (to, from) in cells.chunks_mut(WIDTH).zip(rows) {
                    to.iter_mut()
                        .zip(&from[column..])
                        .for_each(|(to, &from)| *to = ground_of(from));
                }
            }
            cells
        };
        (0..layout.tiles() as u32).into_par_iter().map(tile).collect()
    }
}
