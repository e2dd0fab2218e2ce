//! Sums over all samples at every cell of a grid, with the far ones interpolated.
//!
//! Over a box of cells, what a far sample adds is smooth, so its values at 16×16 Chebyshev points
//! stand for it everywhere in the box. Boxes nest as in a quadtree. A box interpolates its parent's
//! sums at its own points, and adds the samples that were near to the parent but are far from itself.
//! The last level's points are 16×16 cells, and they add all that is left. This is the downward pass of
//! the black-box multipole method (Fong and Darve 2009), with no upward one.
//!
//! Cost: at each level a sample meets the points of about 21 boxes, wherever it lies. So the work grows
//! with the cells plus the samples, and not with their product. Boxes are counted from the grid's corner,
//! so no value depends on how the grid is cut into bands.

pub mod block;
mod zone;

use bytemuck::{Pod, Zeroable};

pub use self::zone::{Ring, Zone};
use super::geometry::{Line, Position, Surface};
use super::targets::Band;
use crate::space::tree::Tree;

/// Points along a side of a box.
pub const SIDE: usize = 16;
/// Points in a box, row by row.
pub const POINTS: usize = SIDE * SIDE;

/// Each coordinate of the positions of `N` points.
pub type Lanes<const N: usize> = [[f64; N]; 3];

/// What samples add to the `SUMS` sums at a point, and what a cell makes of those.
pub trait Influence<const SUMS: usize> {
    /// The samples.
    fn tree(&self) -> Tree<'_>;

    /// Adds one or two samples, by their indices, to the sums at some points.
    fn add<const N: usize>(
        &self,
        sums: &mut [[f64; N]; SUMS],
        points: &Lanes<N>,
        first: usize,
        second: Option<usize>,
    );

    /// The scaled value of the cell at `place`.
    fn finish(&self, place: [f64; 2], sums: [f64; SUMS]) -> f64;
}

/// Where a box's points lie along either axis, and how they follow from its parent's.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Basis {
    /// Each point's distance from the box's start, as a share of its side.
    pub shares: [f64; SIDE],
    /// For each half of the parent, the weight of each of its points at each of these.
    pub weights: [[[f64; SIDE]; SIDE]; 2],
}

/// Some whole rows of boxes of one size.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Level {
    /// Cells along a side of a box.
    pub side: u32,
    /// Boxes in a row.
    pub across: u32,
    /// The first row, counted over the whole grid.
    pub first_row: u32,
    /// How many rows there are.
    pub rows: u32,
    /// The warps that share each box's samples on a GPU: a power of two, and one block's at the last level.
    pub warps: u32,
    /// A sample is near a box within this many of its half sides from its centre. It is 3 or more.
    pub separation: f64,
}

impl Level {
    /// Whether its points are the cells themselves.
    #[inline(always)]
    pub fn is_last(&self) -> bool {
        self.side == SIDE as u32
    }

    /// How many boxes there are.
    #[inline(always)]
    pub fn boxes(&self) -> usize {
        self.across as usize * self.rows as usize
    }

    /// The blocks that each box has on a GPU. Each leaves a part of the box's sums.
    #[inline(always)]
    pub fn parts(&self) -> usize {
        (self.warps as usize).div_ceil(block::WARPS)
    }

    /// The column and the row of the box with this number.
    #[inline(always)]
    pub fn box_at(&self, number: usize) -> [u32; 2] {
        [number as u32 % self.across, self.first_row + number as u32 / self.across]
    }

    /// The number of the box that is parent to this one of the next level.
    #[inline(always)]
    pub fn parent_of(&self, [column, row]: [u32; 2]) -> usize {
        (row / 2 - self.first_row) as usize * self.across as usize + column as usize / 2
    }
}

/// The step from one level to the next.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Pass {
    /// What the places lie on.
    pub surface: Surface,
    /// The cells that are wanted.
    pub band: Band,
    /// The boxes to fill.
    pub level: Level,
    /// Their parents, if [`has_parents`](Self::has_parents).
    pub above: Level,
    /// False at the top.
    pub has_parents: bool,
    /// Joins every box's radius, so that the rounding of its points is nothing beside a far distance.
    pub margin: f64,
    /// The straight distances between which an influence is not smooth. Both are infinite for none.
    pub kink: [f64; 2],
    /// The grid's north-west corner, measured from [`origin`](Self::origin).
    pub corner: [f64; 2],
    /// What the points' positions are measured from.
    pub origin: Position,
}

impl Pass {
    /// How far from the corner in x (axis 0) or y (axis 1) it is to this share of a box of `level`.
    #[inline(always)]
    pub fn offset(&self, level: &Level, [column, row]: [u32; 2], axis: usize, share: f64) -> f64 {
        let (boxes, step) = if axis == 0 { (column, self.band.dx) } else { (row, -self.band.dy) };
        (f64::from(boxes) + share) * f64::from(level.side) * step
    }

    /// The column or the row of points there, in one of the boxes to fill.
    #[inline(always)]
    pub fn line(&self, at: [u32; 2], axis: usize, share: f64) -> Line {
        let corner = if axis == 0 { self.corner[0] } else { self.corner[1] };
        self.surface.line(corner + self.offset(&self.level, at, axis, share))
    }

    /// Those of a last box's points that lie in the band, each with its column and its row there.
    #[inline(always)]
    pub fn cells(
        &self,
        at: [u32; 2],
        points: impl Iterator<Item = usize>,
    ) -> impl Iterator<Item = (usize, [usize; 2])> {
        let Band { width, first_row, rows, .. } = self.band;
        points.filter_map(move |point| {
            let column = at[0] as usize * SIDE + point % SIDE;
            let row = (at[1] as usize * SIDE + point / SIDE).checked_sub(first_row as usize)?;
            (column < width as usize && row < rows as usize).then_some((point, [column, row]))
        })
    }
}
