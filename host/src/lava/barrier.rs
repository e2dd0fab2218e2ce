//! Walls that are built on a terrain.

use std::collections::HashMap;

use super::Terrain;
use super::eruption::title;
use crate::error::require;
use crate::limits::LAVA_MAGNITUDE;
use crate::{Bounds, Grid, Result};

/// Ground that is raised along a line.
#[derive(Clone, Debug)]
pub struct Barrier {
    name: String,
    points: Vec<[f64; 2]>,
    height: f64,
    width: f64,
}

impl Barrier {
    /// It raises each cell that the line touches by `height`, so that no lava slips between two of them.
    /// Its name is for messages, and may be empty.
    pub fn new(name: &str, points: Vec<[f64; 2]>, height: f64) -> Self {
        Self { name: name.into(), points, height, width: 0.0 }
    }

    /// Also raises the cells whose centres are within half of this from the line.
    pub fn width(self, width: f64) -> Self {
        Self { width, ..self }
    }

    /// `index` is its place in a list.
    pub(super) fn check(&self, terrain: &Terrain, index: usize) -> Result<()> {
        let title = title("barrier", &self.name, index);
        require!(self.points.len() >= 2, "{title} needs two points or more");
        require!(
            self.height > 0.0
                && self.height <= LAVA_MAGNITUDE
                && (0.0..=LAVA_MAGNITUDE).contains(&self.width),
            "{title} needs a height above 0 and a width from 0, both up to 1e7 m"
        );
        self.points
            .iter()
            .try_for_each(|&it| terrain.cell_of(&format!("a point of {title}"), it).map(drop))
    }

    /// The cells that one stretch raises, counting row by row.
    fn cells(&self, grid: &Grid, ends: [[f64; 2]; 2]) -> impl Iterator<Item = usize> {
        let (side, whole, near) = (grid.cell_size()[0], grid.bounds(), Bounds::around(ends));
        let span = |low: f64, high: f64, count: usize| {
            let reach = self.width / 2.0 + side;
            ((low - reach) / side) as usize..count.min(((high + reach) / side) as usize + 1)
        };
        let columns = span(near.west - whole.west, near.east - whole.west, grid.width());
        let rows = span(whole.north - near.north, whole.north - near.south, grid.height());
        let cells = rows.flat_map(move |row| columns.clone().map(move |column| (column, row)));
        (cells.filter(move |&(column, row)| self.raises(grid.center(column, row), side, ends)))
            .map(|(column, row)| row * grid.width() + column)
    }

    fn raises(&self, center: [f64; 2], side: f64, [from, to]: [[f64; 2]; 2]) -> bool {
        let [[dx, dy], [x, y]] = [to, center].map(|it| [it[0] - from[0], it[1] - from[1]]);
        // A line through a corner has to take the cells on both sides of it, however that rounds.
        let side = side * (1.0 + 1e-6);
        // A square meets a segment unless an axis or the segment's normal parts them.
        let overlaps = |at: f64, length: f64| (2.0 * at - length).abs() <= length.abs() + side;
        let straddles = 2.0 * (x * dy - y * dx).abs() <= side * (dx.abs() + dy.abs());
        let along =
            ((x * dx + y * dy) / (dx * dx + dy * dy).max(f64::MIN_POSITIVE)).clamp(0.0, 1.0);
        (overlaps(x, dx) && overlaps(y, dy) && straddles)
            || 2.0 * libm::hypot(x - along * dx, y - along * dy) <= self.width
    }
}

impl Terrain {
    /// The same ground with barriers on it. Where they meet, the highest counts.
    pub fn with_barriers(&self, barriers: &[Barrier]) -> Result<Self> {
        if barriers.is_empty() {
            return Ok(self.clone());
        }
        let mut rises = HashMap::<usize, f64>::new();
        for (index, barrier) in barriers.iter().enumerate() {
            barrier.check(self, index)?;
            for cell in
                barrier.points.array_windows().flat_map(|&it| barrier.cells(self.grid(), it))
            {
                let rise = rises.entry(cell).or_default();
                *rise = rise.max(barrier.height);
            }
        }
        let mut heights = self.raster().clone();
        rises.into_iter().for_each(|(cell, rise)| heights.values_mut()[cell] += rise);
        Self::new(heights)
    }
}

#[test]
fn a_barrier_raises_the_cells_that_its_line_touches_or_its_width_reaches() {
    let (flat, random) =
        (Terrain::plane(31, 23, 2.0, 0.0).unwrap(), &mut crate::testing::Random::new(1));
    for width in [0.0, 0.0, 0.0, 1.0, 7.0] {
        let points: Vec<_> =
            (0..3).map(|_| [random.between(0.0, 62.0), random.between(0.1, 46.0)]).collect();
        let wall = Barrier::new("", points.clone(), 3.0).width(width);
        let terrain =
            flat.with_barriers(&[wall, Barrier::new("", points[..2].into(), 1.0)]).unwrap();
        let at = |line: &[[f64; 2]], share: f64| {
            [0, 1].map(|it| line[0][it] + share * (line[1][it] - line[0][it]))
        };
        let samples: Vec<_> = points
            .windows(2)
            .flat_map(|line| (0..=4000).map(move |it| at(line, f64::from(it) / 4000.0)))
            .collect();
        for (cell, &height) in terrain.raster().values().iter().enumerate() {
            let [x, y] = flat.grid().center(cell % 31, cell / 31);
            let gap = |[a, b]: &[f64; 2]| {
                ((a - x).abs().max((b - y).abs()) - 1.0).min((a - x).hypot(b - y) - width / 2.0)
            };
            let gap = samples.iter().map(gap).fold(f64::INFINITY, f64::min);
            assert!(
                height == if gap <= 0.0 { 3.0 } else { 0.0 } || (gap > 0.0 && gap < 0.01),
                "{cell}"
            );
        }
    }
}

#[test]
fn a_line_through_corners_leaves_no_diagonal_gap() {
    for side in [0.7, 9.87, 24.6] {
        let (west, south) = (500_000.3, 4_170_000.1);
        let grid =
            Grid::new(20, 20, [west, south, west + 20.0 * side, south + 20.0 * side]).unwrap();
        let flat = Terrain::new(crate::io::Raster::new(grid, vec![0.0; 400]).unwrap()).unwrap();
        let wall = Barrier::new("", vec![grid.center(1, 1), grid.center(18, 18)], 1.0);
        let raised = flat.with_barriers(&[wall]).unwrap();
        assert_eq!(raised.raster().values().iter().sum::<f64>(), 18.0 + 2.0 * 17.0, "{side}");
    }
}
