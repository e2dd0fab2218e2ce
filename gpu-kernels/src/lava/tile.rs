//! The grid in tiles, each stored in one piece, row by row.
//!
//! A cell's new state depends on cells two away. So a tile is stepped on a *stage*: its own cells
//! and a border of two. Outflows are worked out for all but the outer ring, which is a warp wide.

use crate::simt::warp::WARP_SIZE;

/// The cells across a tile.
pub const WIDTH: usize = WARP_SIZE - 2;
/// The cells down a tile. A taller one wastes less on its border, and more on dry ground.
pub const HEIGHT: usize = 18;
/// The cells in a tile.
pub const CELLS: usize = WIDTH * HEIGHT;

/// The rings of a stage that belong to other tiles.
pub const BORDER: usize = 2;
/// The cells across a stage.
pub const STAGE_WIDTH: usize = WIDTH + 2 * BORDER;
/// The cells down a stage.
pub const STAGE_HEIGHT: usize = HEIGHT + 2 * BORDER;
/// The cells on a stage.
pub const STAGE_CELLS: usize = STAGE_WIDTH * STAGE_HEIGHT;

/// A mask of a row has a bit for each cell but those of the outer ring. These are the tile's own.
pub const OWN_COLUMNS: u32 = ((1 << WIDTH) - 1) << 1;

/// A stage draws on three rows of three tiles, its *links*.
pub const LINKS: usize = 9;
/// The link to the tile itself.
pub const OWN_LINK: usize = 4;
/// Those to its neighbours in the north, west, east and south.
pub const SIDE_LINKS: [usize; 4] = [1, 3, 5, 7];
/// Those at its corners, from the north-west to the south-east.
pub const CORNER_LINKS: [usize; 4] = [0, 2, 6, 8];

/// The tiles of a grid, row by row. A ring of tiles with no data lies round them.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    across: u32,
    down: u32,
}

impl Layout {
    /// For a grid of this size.
    pub fn new(width: usize, height: usize) -> Self {
        Self { across: width.div_ceil(WIDTH) as u32 + 2, down: height.div_ceil(HEIGHT) as u32 + 2 }
    }

    /// The number of tiles, with the ring.
    #[inline(always)]
    pub fn tiles(self) -> usize {
        (self.across * self.down) as usize
    }

    /// The tile that holds a cell, and the cell's place in it.
    pub fn locate(self, [column, row]: [usize; 2]) -> (u32, usize) {
        let tile = (row / HEIGHT + 1) as u32 * self.across + (column / WIDTH + 1) as u32;
        (tile, row % HEIGHT * WIDTH + column % WIDTH)
    }

    /// The column and row of a tile's first cell, unless the tile is of the ring.
    #[inline(always)]
    pub fn corner(self, tile: u32) -> Option<[usize; 2]> {
        let (column, row) = (tile % self.across, tile / self.across);
        ((1..self.across - 1).contains(&column) && (1..self.down - 1).contains(&row))
            .then(|| [(column as usize - 1) * WIDTH, (row as usize - 1) * HEIGHT])
    }

    /// The tile at one of the links of a tile that is not of the ring.
    #[inline(always)]
    pub fn linked(self, tile: u32, link: usize) -> u32 {
        let link = link as u32;
        tile + link / 3 * self.across + link % 3 - self.across - 1
    }
}

/// The link to the tile that holds a cell of the stage, and the cell's place in that tile.
#[inline(always)]
pub fn source_of(cell: [u32; 2]) -> (usize, usize) {
    source_with_border(BORDER as u32, cell)
}

/// The same with a border of any width up to a tile's height.
#[inline(always)]
pub fn source_with_border(border: u32, [row, column]: [u32; 2]) -> (usize, usize) {
    let split = |at: u32, side: u32| {
        let tiles_on = u32::from(at >= border) + u32::from(at >= border + side);
        (tiles_on, at + side - border - tiles_on * side)
    };
    let ((down, row), (across, column)) = (split(row, HEIGHT as u32), split(column, WIDTH as u32));
    ((3 * down + across) as usize, (row * WIDTH as u32 + column) as usize)
}

/// Where vents feed a stage. A vent near a tile's edge is an inlet of the next tile too.
#[repr(C)]
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Inlet {
    /// The cell, on the stage.
    pub place: u32,
    /// Which of the run's depths it gets in each step.
    pub feed: u32,
}
