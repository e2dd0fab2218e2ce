//! The errors of predicting each sample from the others.

use super::Samples;
use crate::Result;
use crate::error::require;
use crate::io::OutputFile;
use crate::io::csv_writer::{Cell, CsvWriter};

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
    #[doc(hidden)]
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
    #[doc(hidden)]
    pub fn z_moments(&self) -> Option<[f64; 2]> {
        let scores = self.z_scores.as_ref()?.iter().filter(|it| !it.is_nan());
        let count = scores.clone().count() as f64;
        Some([
            scores.clone().sum::<f64>() / count,
            scores.copied().fold(0.0, f64::hypot) / count.sqrt(),
        ])
    }

    /// Writes each sample as CSV, with its prediction, its residual, and any variance and z-score.
    #[doc(hidden)]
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
