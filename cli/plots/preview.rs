//! A grid cut down to a figure's resolution as its rows go by, so that any size can be drawn.

use ferrowarp::Grid;

use super::sheet::long_side;

pub struct Preview {
    pub(super) grid: Grid,
    /// One cell in this many is kept, across and down.
    steps: [usize; 2],
    rows: Vec<Vec<f64>>,
    rows_seen: usize,
}

impl Preview {
    /// For one of this many maps in a figure.
    pub fn new(grid: &Grid, panels: usize) -> Self {
        let pixels = long_side(panels) as usize;
        let steps = [grid.width(), grid.height()].map(|cells| (cells / pixels).max(1));
        Self { grid: *grid, steps, rows: Vec::new(), rows_seen: 0 }
    }

    /// The same, from all the cells at once.
    pub fn of(grid: &Grid, panels: usize, values: &[f64]) -> Self {
        let mut preview = Self::new(grid, panels);
        preview.add(values);
        preview
    }

    /// Takes the next whole rows.
    pub fn add(&mut self, values: &[f64]) {
        for row in values.chunks(self.grid.width()) {
            if self.rows_seen.is_multiple_of(self.steps[1]) {
                self.rows.push(row.iter().copied().step_by(self.steps[0]).collect());
            }
            self.rows_seen += 1;
        }
    }

    /// The value at these shares of the way from the west edge and from the north edge, each below 1.
    pub(super) fn at(&self, across: f64, down: f64) -> f64 {
        let (column, row) = (across * self.grid.width() as f64, down * self.grid.height() as f64);
        self.rows[row as usize / self.steps[1]][column as usize / self.steps[0]]
    }
}

#[test]
fn a_large_grid_keeps_its_corners_in_place() {
    let mut preview = Preview::new(&Grid::new(2500, 1100, [0.0, 0.0, 1.0, 1.0]).unwrap(), 1);
    let cells: Vec<f64> = (0..2500 * 1100).map(f64::from).collect();
    cells.chunks(2500 * 7).for_each(|band| preview.add(band));
    assert_eq!(preview.at(0.0, 0.0), 0.0);
    assert_eq!(preview.at(0.9999, 0.9999), 1099.0 * 2500.0 + 2499.0);
}
