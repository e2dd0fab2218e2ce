//! Taking one solver's estimates at a target to the report and the files.

use anyhow::Result;
use ferrowarp::io::OutputFile;
use ferrowarp::maps::{Estimates, Idw, Kriging, MapSummary, Samples, Validation};
use ferrowarp::unstable::Points;
use ferrowarp::{Grid, Precision};

use super::canvas::Canvas;
use super::layer::{self, Exceedance, Layer};
use super::target_flags::{Target, TargetFlags};
use crate::outputs::Files;
use crate::plots::{self, Panel, Values};
use crate::report::{Report, count, number, rounded};

/// Something for the predictions, and the same for any variances.
pub struct Layers<T> {
    pub predictions: T,
    pub variances: Option<T>,
}

impl<T> From<Estimates<T>> for Layers<T> {
    fn from(estimates: Estimates<T>) -> Self {
        Self { predictions: estimates.predictions, variances: estimates.variances }
    }
}

type Answer<T> = ferrowarp::Result<Layers<T>>;

/// What IDW and kriging both do.
pub trait Estimator {
    fn at(&mut self, places: &[[f64; 2]]) -> Answer<Vec<f64>>;

    /// Hands a grid's rows to the layers, unless none wants them.
    fn fill(&mut self, grid: &Grid, layers: &mut Layers<Layer>) -> Answer<MapSummary>;

    fn cross_validate(&mut self) -> ferrowarp::Result<Validation>;
}

impl Estimator for Idw {
    fn at(&mut self, places: &[[f64; 2]]) -> Answer<Vec<f64>> {
        Ok(Layers { predictions: self.at(places)?, variances: None })
    }

    fn fill(&mut self, grid: &Grid, layers: &mut Layers<Layer>) -> Answer<MapSummary> {
        let predictions = match layers.predictions.wants_rows() {
            true => self.map_in_bands(grid, |rows| layers.predictions.add(rows))?,
            false => self.summarize(grid)?,
        };
        Ok(Layers { predictions, variances: None })
    }

    fn cross_validate(&mut self) -> ferrowarp::Result<Validation> {
        self.cross_validate()
    }
}

impl Estimator for Kriging {
    fn at(&mut self, places: &[[f64; 2]]) -> Answer<Vec<f64>> {
        Ok(self.at(places)?.into())
    }

    fn fill(&mut self, grid: &Grid, layers: &mut Layers<Layer>) -> Answer<MapSummary> {
        if !layers.variances.iter().chain([&layers.predictions]).any(Layer::wants_rows) {
            return Ok(self.summarize(grid)?.into());
        }
        self.map_in_bands(grid, |rows| {
            layers.predictions.add(rows.predictions)?;
            layers
                .variances
                .iter_mut()
                .zip(rows.variances)
                .try_for_each(|(layer, rows)| layer.add(rows))
        })
        .map(Layers::from)
    }

    fn cross_validate(&mut self) -> ferrowarp::Result<Validation> {
        self.cross_validate()
    }
}

/// The files that a job writes.
pub struct Outputs {
    pub predictions: Option<OutputFile>,
    pub variances: Option<OutputFile>,
    pub plot: Option<OutputFile>,
}

impl Outputs {
    /// All but the variances.
    pub fn start(files: &mut Files, target: &TargetFlags) -> Result<Self> {
        let predictions = files.optional(&target.output, target.output_extensions())?;
        Ok(Self { predictions, variances: None, plot: files.optional(&target.plot, &["png"])? })
    }
}

pub struct Job<'a> {
    pub estimator: &'a mut dyn Estimator,
    pub samples: &'a Samples,
    /// The estimator and its settings, for a title.
    pub method: String,
    /// Why a target may have no estimate.
    pub lack: &'static str,
    /// What the variances are of, if there are any.
    pub variances_of: Option<String>,
    pub precision: Precision,
    pub flags: &'a TargetFlags,
    pub outputs: Outputs,
    pub report: &'a mut Report,
}

impl Job<'_> {
    pub fn run(mut self, target: &Target) -> Result<()> {
        let Outputs { predictions, variances, plot } = &self.outputs;
        let files = [predictions, variances, plot].into_iter().flatten();
        let paths: Vec<_> = files.map(|file| file.path().to_owned()).collect();
        match target {
            Target::Points(points) => self.points(points)?,
            Target::Grid(canvas) => self.grid(canvas)?,
            Target::Samples => self.cross_validate()?,
        }
        self.report.say_wrote(paths);
        Ok(())
    }

    fn points(&mut self, points: &Points) -> Result<()> {
        let places = points.places();
        let Layers { predictions, variances } = self.estimator.at(places)?;
        let mut columns = vec![("prediction", &predictions[..])];
        columns.extend(variances.as_deref().map(|values| ("variance", values)));

        let header = self.samples.names().into_iter().chain(variances.as_ref().map(|_| "variance"));
        self.report
            .say_first_rows(header.map(String::from).collect(), point_rows(places, &columns));
        self.say_empty(predictions.iter().filter(|value| value.is_nan()).count() as u64, "point");
        if let Some(limit) = self.flags.exceed {
            Exceedance::of(&predictions, limit).describe("point", self.report);
        }
        if let Some(file) = self.outputs.predictions.take() {
            points.write_csv(file, &columns)?;
        }
        self.plot(columns.iter().map(|(_, values)| Values::Points(places, values)))?;
        self.report.set("predictions", predictions);
        if let Some(values) = variances {
            self.report.set("variances", values);
        }
        Ok(())
    }

    fn grid(&mut self, canvas: &Canvas) -> Result<()> {
        let has_variances = self.variances_of.is_some();
        let panels = self.outputs.plot.as_ref().map(|_| 1 + usize::from(has_variances));
        let layer = |file: Option<OutputFile>| -> Result<Layer> {
            let raster = file.map(|file| canvas.writer(file, self.precision));
            Ok(Layer::new(canvas, raster.transpose()?, panels, self.flags.print_grid))
        };
        let mut layers = Layers {
            predictions: layer(self.outputs.predictions.take())?,
            variances: has_variances.then(|| layer(self.outputs.variances.take())).transpose()?,
        };
        let unclipped = self.estimator.fill(&canvas.grid, &mut layers)?;
        let summary = layers.predictions.summary(unclipped.predictions);
        let exceedance = layers.predictions.exceedance(summary);

        layer::describe_grid(&canvas.grid, self.report);
        self.report.set("empty", summary.empty);
        let mut previews = Vec::new();
        let mut finish = |layer: Layer, summary: MapSummary, lead, keys| -> Result<()> {
            let [min, max, mean] = [summary.min, summary.max, summary.mean].map(number);
            self.report.say(format!("{lead} {min}, greatest {max}, mean {mean}"));
            previews.extend(layer.finish(summary, keys, self.report)?.zip(Some(summary)));
            Ok(())
        };
        finish(layers.predictions, summary, "Least", layer::PREDICTIONS)?;
        if let Some((layer, unclipped)) = layers.variances.zip(unclipped.variances) {
            let summary = layer.summary(unclipped);
            finish(layer, summary, "Variance: least", layer::VARIANCES)?;
        }
        exceedance.iter().for_each(|it| it.describe("cell", self.report));
        if canvas.mask.is_none() {
            self.say_empty(summary.empty, "cell");
        } else if unclipped.predictions.empty > 0 {
            let cells = count(summary.empty, "cell");
            self.report.say(format!("No estimate for {cells}: outside the mask, or {}", self.lack));
        }
        if summary.min.is_none() && unclipped.predictions.min.is_some() {
            self.report.note("the mask leaves no cell with an estimate");
        }
        self.plot(previews.iter().map(|(preview, summary)| Values::Cells(preview, *summary)))
    }

    fn cross_validate(&mut self) -> Result<()> {
        let (errors, report) = (self.estimator.cross_validate()?, &mut self.report);
        report.set("validated", errors.validated);
        report.set("mean_residual", errors.mean_residual);
        report.set("rmse", errors.rmse);
        report.set("mae", errors.mae);
        report.set("median_abs_error", errors.median_abs_error);
        report.say(format!("{} predicted from the others", count(errors.validated, "sample")));
        let [rmse, mae, median] = [errors.rmse, errors.mae, errors.median_abs_error].map(number);
        report.say(format!(
            "The RMSE is {rmse}. The absolute error has a mean of {mae}, and a median of {median}"
        ));
        report.say(format!("Observed less predicted: {} on average", number(errors.mean_residual)));
        if let Some([mean, rms]) = errors.z_moments() {
            report.set("z_mean", mean);
            report.set("z_rms", rms);
            let [mean, rms] = [mean, rms].map(number);
            report.say(format!(
                "Z-scores: mean {mean}, root mean square {rms}; a true model gives about 0 and 1"
            ));
        }
        self.say_empty((errors.predictions.len() - errors.validated) as u64, "sample");

        if let Some(file) = self.outputs.predictions.take() {
            errors.write_csv(file, self.samples)?;
        }
        if let Some(file) = self.outputs.plot.take() {
            let title = format!("Each sample from the others: {}", self.method);
            let (name, observed) = (self.samples.names()[2], self.samples.values());
            plots::predicted_against_observed(file, &title, name, observed, &errors.predictions)?;
        }
        Ok(())
    }

    fn say_empty(&mut self, empty: u64, noun: &str) {
        if empty > 0 {
            self.report.say(format!("No estimate for {}: {}", count(empty, noun), self.lack));
        }
    }

    /// Draws the predictions, and beside them the variances if there are any.
    fn plot<'a>(&mut self, layers: impl Iterator<Item = Values<'a>>) -> Result<()> {
        let Some(file) = self.outputs.plot.take() else { return Ok(()) };
        let name = self.samples.names()[2];
        let variance = format!("variance of {}", self.variances_of.as_deref().unwrap_or(name));
        let labels = [("Prediction", name.into()), ("Variance", variance)];
        let panel = |(values, (caption, quantity)): (_, (&str, _))| Panel {
            caption: caption.into(),
            quantity,
            samples: self.samples,
            values,
        };
        let dots = count(self.samples.values().len(), "sample");
        let title = format!("{name} by {}, from {dots} (dots)", self.method);
        plots::maps(file, &title, &layers.zip(labels).map(panel).collect::<Vec<_>>())
    }
}

/// Each place with its item of each column, as a summary shows them.
pub fn point_rows(
    places: &[[f64; 2]],
    columns: &[(&str, &[f64])],
) -> impl ExactSizeIterator<Item = Vec<String>> {
    places.iter().enumerate().map(|(row, place)| {
        let results = columns.iter().map(|(_, values)| number(values[row]));
        place.iter().map(|&it| rounded(it, 12)).chain(results).collect()
    })
}
