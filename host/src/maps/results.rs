//! What the map solvers answer with.

use ferrowarp_kernels::summary::Summary;

/// Predictions, with their kriging variances if those were asked for.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Estimates<T> {
    /// The estimated values.
    pub predictions: T,
    /// The expected squares of their errors.
    pub variances: Option<T>,
}

impl<T> Estimates<T> {
    /// From one layer or two.
    pub(super) fn of(layers: impl IntoIterator<Item = T>) -> Self {
        let mut layers = layers.into_iter();
        Self {
            predictions: layers.next().expect("there are predictions"),
            variances: layers.next(),
        }
    }
}

/// The values of a grid's cells.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Map {
    /// Row by row from the north-west corner. NaN is a cell with no value.
    pub values: Vec<f64>,
    /// Their statistics.
    pub summary: MapSummary,
}

/// Statistics of the cells that have a value, each counted alike. They are `None` if no cell has.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct MapSummary {
    /// How many cells have no value.
    pub empty: u64,
    /// The least value.
    pub min: Option<f64>,
    /// The greatest value.
    pub max: Option<f64>,
    /// The mean value.
    pub mean: Option<f64>,
}

impl MapSummary {
    /// From the summary of values that were divided by `unit`.
    pub(super) fn new(scaled: Summary, unit: f64, cells: u64) -> Self {
        let known = |value: f64| (scaled.count > 0).then_some(value * unit);
        let mean = (scaled.sum / scaled.count as f64).max(scaled.min).min(scaled.max);
        Self {
            empty: cells - scaled.count,
            min: known(scaled.min),
            max: known(scaled.max),
            mean: known(mean),
        }
    }
}

/// The [`MapSummary`] of values that come in pieces. It does not depend on where those are cut.
#[derive(Clone, Copy, Debug)]
pub struct Tally {
    scaled: Summary,
    cells: u64,
}

impl Default for Tally {
    fn default() -> Self {
        Self { scaled: Summary::EMPTY, cells: 0 }
    }
}

impl Tally {
    /// A power of two, under which no grid's sum overflows.
    const UNIT: f64 = (1_u64 << 40) as f64;

    /// Takes in the next cells.
    pub fn add(&mut self, values: &[f64]) {
        self.scaled = values.iter().fold(self.scaled, |sum, it| sum.with(it / Self::UNIT));
        self.cells += values.len() as u64;
    }

    /// Of all the cells so far.
    pub fn summary(&self) -> MapSummary {
        MapSummary::new(self.scaled, Self::UNIT, self.cells)
    }
}
