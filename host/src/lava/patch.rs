//! A tile of a result, as either back end gives it.

use ferrowarp_kernels::lava::cell::{Cell, Record};
use ferrowarp_kernels::lava::tile::{CELLS, WIDTH};
use ferrowarp_kernels::simt::math::Real;

use super::Terrain;

#[derive(Clone, Debug, PartialEq)]
pub struct Patch {
    pub tile: u32,
    pub cells: Vec<CellState>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CellState {
    /// The height of the rock if lava has raised it, and else 0.
    pub ground: f64,
    pub molten: f64,
    pub warmth: f64,
    pub record: Record,
}

impl CellState {
    pub const DRY: Self = Self { ground: 0.0, molten: 0.0, warmth: 0.0, record: Record::BLANK };

    pub fn solid(&self) -> f64 {
        self.record.solid.greater(0.0)
    }

    pub fn lost(&self) -> f64 {
        (-self.record.solid).greater(0.0)
    }

    pub fn thickness(&self) -> f64 {
        self.molten + self.solid()
    }

    /// Lava may have covered it, and drained away again.
    pub fn is_reached(&self) -> bool {
        self.thickness() > 0.0 || self.arrival().is_some()
    }

    /// The steps that had ended when lava first covered it.
    pub fn arrival(&self) -> Option<u32> {
        self.record.arrival.try_into().ok()
    }
}

impl Patch {
    pub fn new<R: Real>(
        tile: u32,
        cell: impl Fn(usize) -> Cell<R>,
        records: &[Record; CELLS],
    ) -> Self {
        let cell = |index: usize| {
            let (Cell { ground, thickness, warmth }, record) = (cell(index), records[index]);
            let ground = if record.solid > 0.0 { ground.widen() } else { 0.0 };
            CellState { ground, molten: thickness.widen(), warmth: warmth.widen(), record }
        };
        Self { tile, cells: (0..CELLS).map(cell).collect() }
    }

    /// The cells that lava has reached, each with its place in the grid, counting row by row.
    pub fn reached(&self, terrain: &Terrain) -> impl Iterator<Item = (usize, &CellState)> {
        let (place, cells) = (place_in_grid(terrain, self.tile), self.cells.iter().enumerate());
        cells.filter(|(_, cell)| cell.is_reached()).map(move |(index, cell)| (place(index), cell))
    }
}

/// From a cell's place in a tile to its place in the grid, counting row by row.
pub fn place_in_grid(terrain: &Terrain, tile: u32) -> impl Fn(usize) -> usize + use<> {
    let [column, row] = terrain.layout().corner(tile).expect("lava stays on the grid");
    let width = terrain.grid().width();
    move |index| (row + index / WIDTH) * width + column + index % WIDTH
}
