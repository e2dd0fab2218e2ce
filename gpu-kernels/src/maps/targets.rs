//! The places at which one launch estimates values.

use super::geometry::{Sample, Surface};
pub use crate::space::Target;

/// Some whole rows of a grid. Row 0 is north, and a cell stands for its centre.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Band {
    /// The grid's western edge.
    pub west: f64,
    /// The grid's northern edge.
    pub north: f64,
    /// A cell's width.
    pub dx: f64,
    /// A cell's height.
    pub dy: f64,
    /// Cells in a row.
    pub width: u32,
    /// The grid's row that is this band's row 0.
    pub first_row: u32,
    /// Rows in the band.
    pub rows: u32,
}

impl Band {
    /// The x of a column's centres. Columns past the edge, where a tile overhangs, repeat the last.
    #[inline(always)]
    pub fn x(&self, column: usize) -> f64 {
        self.west + (f64::from((column as u32).min(self.width - 1)) + 0.5) * self.dx
    }

    /// The y of a row's centres. Rows past the edge repeat the last.
    #[inline(always)]
    pub fn y(&self, row: usize) -> f64 {
        self.north - (f64::from(self.first_row + (row as u32).min(self.rows - 1)) + 0.5) * self.dy
    }
}

/// A numbered list of targets, fewer than 2³².
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub enum Targets {
    /// The cells of a band, row by row.
    Cells(Band),
    /// Points, whose coordinates come apart.
    Points,
    /// The samples from this index on, each to be estimated from the others.
    LeftOut(u32),
}

impl Target {
    /// The target at some coordinates, for which all samples count.
    #[inline(always)]
    pub fn at(surface: Surface, place: [f64; 2]) -> Self {
        Self { position: surface.position(place), place, left_out: u32::MAX }
    }
}

impl Targets {
    /// The target with this number. `point` is asked only by [`Targets::Points`].
    #[inline(always)]
    pub fn get(
        &self,
        index: usize,
        surface: Surface,
        samples: &[Sample],
        point: impl FnOnce(usize) -> [f64; 2],
    ) -> Target {
        match *self {
            Self::Cells(band) => {
                let (column, row) = (index as u32 % band.width, index as u32 / band.width);
                Target::at(surface, [band.x(column as usize), band.y(row as usize)])
            }
            Self::Points => Target::at(surface, point(index)),
            Self::LeftOut(first) => {
                let left_out = first + index as u32;
                let position = samples[left_out as usize].position;
                Target { position, place: [f64::NAN; 2], left_out }
            }
        }
    }
}
