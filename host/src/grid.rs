//! Where the cells of a raster lie.

use crate::error::require;
use crate::{Result, limits};

/// A rectangle, by its outer edges.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    /// The least x or longitude.
    pub west: f64,
    /// The least y or latitude.
    pub south: f64,
    /// The greatest x or longitude. It is above 180 for a grid across the antimeridian.
    pub east: f64,
    /// The greatest y or latitude.
    pub north: f64,
}

impl Bounds {
    /// The least rectangle round some places. With none, its edges are infinite and crossed.
    pub fn around(places: impl IntoIterator<Item = [f64; 2]>) -> Self {
        let inf = f64::INFINITY;
        places.into_iter().fold(Self::from([inf, inf, -inf, -inf]), |so_far, [x, y]| Self {
            west: so_far.west.min(x),
            south: so_far.south.min(y),
            east: so_far.east.max(x),
            north: so_far.north.max(y),
        })
    }

    /// The south-west and north-east corners.
    pub fn corners(&self) -> [[f64; 2]; 2] {
        [[self.west, self.south], [self.east, self.north]]
    }

    /// From west to east.
    pub fn width(&self) -> f64 {
        self.east - self.west
    }

    /// From south to north.
    pub fn height(&self) -> f64 {
        self.north - self.south
    }

    fn check(&self) -> Result<()> {
        let edges = <[f64; 4]>::from(*self);
        require!(
            edges.iter().all(|edge| edge.abs() <= limits::MAGNITUDE),
            "the bounds {edges:?} are not all numbers within ±{:e}",
            limits::MAGNITUDE
        );
        require!(
            self.west < self.east && self.south < self.north,
            "the bounds {edges:?} enclose no area; give --bounds xmin,ymin,xmax,ymax with each \
             minimum below its maximum"
        );
        Ok(())
    }
}

/// From `[xmin, ymin, xmax, ymax]`.
impl From<[f64; 4]> for Bounds {
    fn from([west, south, east, north]: [f64; 4]) -> Self {
        Self { west, south, east, north }
    }
}

/// To `[xmin, ymin, xmax, ymax]`.
impl From<Bounds> for [f64; 4] {
    fn from(bounds: Bounds) -> Self {
        [bounds.west, bounds.south, bounds.east, bounds.north]
    }
}

/// A raster's cells, laid out as GDAL does: row 0 is north, and a value stands for its cell's centre.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Grid {
    width: usize,
    height: usize,
    bounds: Bounds,
    cell_size: [f64; 2],
}

impl Grid {
    /// `width` by `height` cells that fill `bounds`.
    pub fn new(width: usize, height: usize, bounds: impl Into<Bounds>) -> Result<Self> {
        let bounds = bounds.into();
        bounds.check()?;
        require!(width > 0 && height > 0, "a grid of {width}x{height} has no cells");
        require!(
            width.max(height) <= limits::GRID_SIDE
                && width as u64 * height as u64 <= limits::GRID_CELLS,
            "a grid of {width}x{height} is too large: the limits are {} cells a side and {:e} in all",
            limits::GRID_SIDE,
            limits::GRID_CELLS
        );
        let cell_size = [bounds.width() / width as f64, bounds.height() / height as f64];
        Ok(Self { width, height, bounds, cell_size })
    }

    /// Square cells of the given side, in the coordinates' own unit. They start at the north-west
    /// corner of `bounds`, which grow to the east and the south to hold whole cells.
    pub fn with_cell_size(side: f64, bounds: impl Into<Bounds>) -> Result<Self> {
        let mut bounds = bounds.into();
        bounds.check()?;
        require!(side > 0.0 && side.is_finite(), "the cell size must be above 0, not {side:?}");
        require!(
            bounds.width().max(bounds.height()) / side <= limits::GRID_SIDE as f64,
            "cells of {side:?} are too small: a grid may have {} along a side",
            limits::GRID_SIDE
        );
        // An edge that overshoots by rounding alone must not add a cell, or move.
        const SLACK: f64 = 1e-6;
        let cover = |from: f64, to: &mut f64, direction: f64| {
            let exact = (*to - from).abs() / side;
            let cells = (exact - SLACK).ceil().max(1.0);
            if (cells - exact).abs() > SLACK {
                *to = from + direction * cells * side;
            }
            cells as usize
        };
        let width = cover(bounds.west, &mut bounds.east, 1.0);
        let height = cover(bounds.north, &mut bounds.south, -1.0);
        Ok(Self { cell_size: [side; 2], ..Self::new(width, height, bounds)? })
    }

    /// Cells of a size that a file states, which dividing the bounds would round.
    pub(crate) fn of_cells(
        [width, height]: [usize; 2],
        cell_size: [f64; 2],
        bounds: [f64; 4],
    ) -> Result<Self> {
        let is_sound = bounds.iter().all(|edge| edge.abs() <= limits::MAGNITUDE)
            && bounds[0] < bounds[2]
            && bounds[1] < bounds[3];
        require!(is_sound, "its corner and cell size give the impossible edges {bounds:?}");
        Ok(Self { cell_size, ..Self::new(width, height, bounds)? })
    }

    /// Cells in a row.
    pub fn width(&self) -> usize {
        self.width
    }

    /// Rows.
    pub fn height(&self) -> usize {
        self.height
    }

    /// Cells in all.
    pub fn cells(&self) -> u64 {
        self.width as u64 * self.height as u64
    }

    /// The outer edges.
    pub fn bounds(&self) -> Bounds {
        self.bounds
    }

    /// A cell's width and height.
    pub fn cell_size(&self) -> [f64; 2] {
        self.cell_size
    }

    /// The centre of a cell.
    pub fn center(&self, column: usize, row: usize) -> [f64; 2] {
        let [dx, dy] = self.cell_size;
        [self.bounds.west + (column as f64 + 0.5) * dx, self.bounds.north - (row as f64 + 0.5) * dy]
    }

    /// The column and row of the cell that holds a place. A cell has its west and north edges.
    pub fn cell_at(&self, [x, y]: [f64; 2]) -> Option<[usize; 2]> {
        let [dx, dy] = self.cell_size;
        let (across, down) = ((x - self.bounds.west) / dx, (self.bounds.north - y) / dy);
        ((0.0..self.width as f64).contains(&across) && (0.0..self.height as f64).contains(&down))
            .then_some([across as usize, down as usize])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_grow_the_bounds_east_and_south() {
        let grid = Grid::with_cell_size(4.0, [0.0, 0.0, 10.0, 5.0]).unwrap();
        assert_eq!((grid.width(), grid.height()), (3, 2));
        assert_eq!(grid.bounds(), [0.0, -3.0, 12.0, 5.0].into());
        assert_eq!(grid.center(2, 1), [10.0, -1.0]);
    }

    #[test]
    fn rounding_adds_no_cell() {
        let bounds = [-42.6, -22.5, -42.0, -22.0];
        let grid = Grid::with_cell_size(0.01, bounds).unwrap();
        assert_eq!((grid.width(), grid.height(), grid.bounds()), (60, 50, bounds.into()));
    }

    #[test]
    fn impossible_grids_are_refused() {
        let unit = [0.0, 0.0, 1.0, 1.0];
        for grid in [
            Grid::new(0, 5, unit),
            Grid::new(1_000_000, 1_000_000, unit),
            Grid::new(usize::MAX, usize::MAX, unit),
            Grid::new(5, 5, [0.0, 0.0, 0.0, 1.0]),
            Grid::new(5, 5, [0.0, f64::NAN, 1.0, 1.0]),
            Grid::with_cell_size(1e-300, unit),
            Grid::with_cell_size(f64::NAN, unit),
            Grid::with_cell_size(-1.0, unit),
        ] {
            assert!(grid.unwrap_err().is_bad_input());
        }
    }
}
