//! What the map solvers answer with.

use ferrowarp_kernels::summary::Summary;

use super::Samples;
use crate::Result;
use crate::error::require;
use crate::io::OutputFile;
use crate::io::csv_writer::{Cell, CsvWriter};

/// Predictions, with their kriging variances if those were asked for.
#[derive(Clone, Copy, Debug, PartialEq)]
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

/// How well each sample is predicted from the others. The errors are `None` if none could be.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Validation {
    /// The prediction at each sample. NaN is a sample that the others cannot predict.
    pub predictions: Vec<f64>,
    /// For kriging with variances: that of each prediction.
    pub variances: Option<Vec<f64>>,
    /// And each residual over the root of that. For lognormal kriging, both are of the logarithms.
    pub z_scores: Option<Vec<f64>>,
    /// How many samples have a prediction.
    pub validated: usize,
    /// The mean of what is observed less what is predicted.
    pub mean_residual: Option<f64>,
    /// The root of the mean squared error.
    pub rmse: Option<f64>,
    /// The mean absolute error.
    pub mae: Option<f64>,
    /// The median absolute error.
    pub median_abs_error: Option<f64>,
}

impl Validation {
    /// The errors of some predictions, each of which goes with an observed value.
    pub fn new(predictions: Vec<f64>, observed: &[f64]) -> Self {
        let errors = predictions.iter().zip(observed).map(|(guess, truth)| (guess - truth).abs());
        let mut errors: Vec<f64> = errors.filter(|error| !error.is_nan()).collect();
        errors.sort_unstable_by(f64::total_cmp);
        let count = errors.len();
        // Errors are measured against the largest, so that their squares neither overflow nor vanish.
        let unit = errors.last().map(|largest| largest.max(f64::MIN_POSITIVE));
        let mean_power = |unit: f64, power| {
            errors.iter().map(|error| (error / unit).powi(power)).sum::<f64>() / count as f64
        };
        let residuals = observed.iter().zip(&predictions).map(|(truth, guess)| truth - guess);
        let residuals = residuals.filter(|it| !it.is_nan());
        Self {
            variances: None,
            z_scores: None,
            validated: count,
            mean_residual: unit.map(|_| residuals.map(|it| it / count as f64).sum()),
            rmse: unit.map(|unit| unit * mean_power(unit, 2).sqrt()),
            mae: unit.map(|unit| unit * mean_power(unit, 1)),
            median_abs_error: unit.map(|_| errors[(count - 1) / 2].midpoint(errors[count / 2])),
            predictions,
        }
    }

    /// The mean of any z-scores, and the root of their mean square. A true model gives about 0 and 1.
    pub fn z_moments(&self) -> Option<[f64; 2]> {
        let scores = self.z_scores.as_ref()?.iter().filter(|it| !it.is_nan());
        let count = scores.clone().count() as f64;
        Some([
            scores.clone().sum::<f64>() / count,
            scores.copied().fold(0.0, f64::hypot) / count.sqrt(),
        ])
    }

    /// Writes each sample as CSV, with its prediction, its residual, and any variance and z-score.
    pub fn write_csv(&self, file: OutputFile, samples: &Samples) -> Result<()> {
        require!(
            samples.values().len() == self.predictions.len(),
            "these are not the samples that were validated"
        );
        let mut csv = CsvWriter::new(file);
        let [x, y, _] = samples.names();
        let extras = [("variance", &self.variances), ("z_score", &self.z_scores)];
        let extras = || extras.iter().filter_map(|(name, values)| Some((*name, values.as_ref()?)));
        let names =
            [x, y, "observed", "prediction", "residual"].into_iter().chain(extras().map(|it| it.0));
        csv.row(names.map(Cell::from))?;
        for (sample, (&[x, y], &observed)) in
            samples.places().iter().zip(samples.values()).enumerate()
        {
            let own =
                [x, y, observed, self.predictions[sample], observed - self.predictions[sample]];
            csv.row(own.into_iter().chain(extras().map(|it| it.1[sample])).map(Cell::Number))?;
        }
        csv.finish()
    }
}

#[test]
fn errors_leave_out_samples_with_no_prediction() {
    for unit in [1.0, 2f64.powi(990), 2f64.powi(-990)] {
        let predictions = [2.0, f64::NAN, -1.0, 6.0, 8.0].map(|it| it * unit).to_vec();
        let errors = Validation::new(predictions, &[unit; 5]);
        assert_eq!(errors.validated, 4);
        assert_eq!(errors.median_abs_error, Some(3.5 * unit));
        assert!((errors.mae.unwrap() / unit - 3.75).abs() < 1e-14);
        assert!((errors.rmse.unwrap() / unit - 19.75_f64.sqrt()).abs() < 1e-14);
    }
    assert_eq!(Validation::new(vec![f64::NAN], &[1.0]).rmse, None);
}
