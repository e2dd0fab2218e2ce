//! Runs of targets, into which a job is cut.

use ferrowarp_kernels::maps::idw::grid::TILE;
use ferrowarp_kernels::maps::targets::{Band, Target, Targets};

use super::sites::Sites;
use crate::Grid;
use crate::cluster::Cluster;

/// All the targets of a job, or a run of them.
#[derive(Clone, Copy)]
pub struct Piece<'a> {
    pub targets: Targets,
    /// The coordinates, if the targets are points.
    pub points: &'a [[f64; 2]],
    pub len: usize,
}

impl<'a> Piece<'a> {
    pub fn of_points(points: &'a [[f64; 2]]) -> Self {
        Self { targets: Targets::Points, points, len: points.len() }
    }

    /// Each of `count` samples, to be estimated from the others.
    pub fn of_samples(count: usize) -> Self {
        Self { targets: Targets::LeftOut(0), points: &[], len: count }
    }

    pub fn of_grid(grid: &Grid) -> Self {
        let (bounds, [dx, dy]) = (grid.bounds(), grid.cell_size());
        let (width, rows) = (grid.width() as u32, grid.height() as u32);
        let band =
            Band { west: bounds.west, north: bounds.north, dx, dy, width, first_row: 0, rows };
        Self { targets: Targets::Cells(band), points: &[], len: grid.width() * grid.height() }
    }

    /// Its cells, if it is a grid or a band of one.
    pub fn band(&self) -> Option<Band> {
        if let Targets::Cells(band) = self.targets { Some(band) } else { None }
    }

    /// The target with this number.
    #[inline(always)]
    pub fn target(&self, index: usize, sites: &Sites) -> Target {
        self.targets.get(index, sites.surface, &sites.samples, |it| self.points[it])
    }

    /// `N` targets from number `first` on, for SIMD lanes. Those past the end repeat the last.
    #[inline(always)]
    pub fn lanes<const N: usize>(&self, first: usize, sites: &Sites) -> [Target; N] {
        let mut targets = [Target::default(); N];
        for (index, target) in (first..).zip(&mut targets) {
            *target = self.target(index.min(self.len - 1), sites);
        }
        targets
    }

    /// The targets that a cut may not part.
    pub fn row_len(&self) -> usize {
        self.band().map_or(1, |band| band.width as usize)
    }

    /// Runs of at most `most` targets, in order, with none longer than the first. A grid is cut
    /// between rows, and between tiles where that is possible.
    pub fn split(self, most: usize) -> impl Iterator<Item = Self> {
        let (rows, is_grid) = (self.rows_within(most), self.band().is_some());
        self.runs_of(if is_grid && rows > TILE { rows - rows % TILE } else { rows })
    }

    /// The same with no regard to tiles, and with as many runs for each rank.
    pub fn split_among(
        self,
        cluster: &Cluster,
        most: usize,
    ) -> impl Iterator<Item = Self> + use<'a> {
        self.runs_of(cluster.piece_len(self.len / self.row_len(), self.rows_within(most)))
    }

    fn rows_within(&self, targets: usize) -> usize {
        (targets / self.row_len()).max(1)
    }

    pub fn runs_of(self, rows: usize) -> impl Iterator<Item = Self> {
        let step = rows * self.row_len();
        (0..self.len).step_by(step).map(move |start| self.part(start, step.min(self.len - start)))
    }

    fn part(self, start: usize, len: usize) -> Self {
        let targets = match self.targets {
            Targets::Points => return Self::of_points(&self.points[start..][..len]),
            Targets::LeftOut(first) => Targets::LeftOut(first + start as u32),
            Targets::Cells(band) => {
                let rows = |cells: usize| (cells / band.width as usize) as u32;
                Targets::Cells(Band {
                    first_row: band.first_row + rows(start),
                    rows: rows(len),
                    ..band
                })
            }
        };
        Self { targets, len, ..self }
    }
}
