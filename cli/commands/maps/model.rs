//! What `variogram` and `krige` share: the flags for bins and models, and a model's report.

use std::borrow::Cow;

use clap::{ArgGroup, Args, ValueEnum};
use ferrowarp::maps::{Anisotropy, Drift, Geometry, Samples, Shape, Variogram, VariogramModel};
use ferrowarp::maps::{VariogramOptions, Variography};
use ferrowarp::{Bounds, Device, Result};
use serde_json::json;

use super::flags::distance;
use crate::commands::input::numbers;
use crate::progress;
use crate::report::{Report, Unsolved, number};

#[derive(Clone, Copy, ValueEnum)]
pub enum ShapeFlag {
    Spherical,
    Exponential,
    Gaussian,
    Matern32,
    Matern52,
}

impl ShapeFlag {
    pub fn shape(self) -> Shape {
        match self {
            Self::Spherical => Shape::Spherical,
            Self::Exponential => Shape::Exponential,
            Self::Gaussian => Shape::Gaussian,
            Self::Matern32 => Shape::Matern32,
            Self::Matern52 => Shape::Matern52,
        }
    }

    pub fn name(self) -> String {
        self.to_possible_value().expect("no shape is hidden").get_name().into()
    }

    pub fn words(self, model: VariogramModel, samples: &Samples) -> String {
        let (nugget, psill, range) =
            (number(model.nugget), number(model.psill), distance(model.range, samples));
        let ellipse = model.anisotropy.map_or(String::new(), |it| {
            format!(" along {}° and {} of that across", number(it.angle()), number(it.ratio()))
        });
        format!("{}, nugget {nugget}, partial sill {psill}, range {range}{ellipse}", self.name())
    }

    /// Adds a model of this shape to a report.
    pub fn describe(self, model: VariogramModel, samples: &Samples, report: &mut Report) {
        let VariogramModel { nugget, psill, range, .. } = model;
        let mut entry =
            json!({ "type": self.name(), "nugget": nugget, "psill": psill, "range": range });
        if let Some(ellipse) = model.anisotropy {
            entry["anisotropy"] = json!({ "angle": ellipse.angle(), "ratio": ellipse.ratio() });
        }
        report.set("model", entry);
        report.say(format!("Model: {}", self.words(model, samples)));
    }

    /// Fits a model of this shape and reports it. If none fits, the report is marked as unsolved.
    pub fn fit(
        self,
        variograms: &[Variogram],
        anisotropy: Option<Anisotropy>,
        samples: &Samples,
        report: &mut Report,
    ) -> Option<VariogramModel> {
        let Ok(model) = VariogramModel::fit(variograms, self.shape(), anisotropy) else {
            report.set("model", ());
            report.set_unsolved(NO_FIT);
            return None;
        };
        self.describe(model, samples, report);
        if model.psill == 0.0 {
            report.note("the model is a pure nugget, so its map is flat; try a shorter --cutoff");
        } else if model.range > 9.99 * variograms[0].cutoff {
            report.note("the range is at its limit of ten cutoffs, since no sill is in sight; try another --model, a longer --cutoff or --drift linear");
        }
        Some(model)
    }
}

const NO_FIT: Unsolved = Unsolved {
    status: "no_fit",
    advice: "no model fits: that takes three bins with pairs in them, and values that differ; try a \
             larger --cutoff, or give krige --psill and --range",
};

#[derive(Clone, Copy, ValueEnum)]
enum DriftFlag {
    Constant,
    Linear,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum TransformFlag {
    None,
    Log,
}

#[derive(Args)]
#[command(next_help_heading = "Variogram", group = ArgGroup::new("directed").multiple(true))]
pub struct VariogramFlags {
    /// How many bins of distance
    #[arg(long, value_name = "N", default_value_t = 15)]
    lags: usize,
    /// The far edge of the last bin, in the coordinates' unit (km for lon/lat) [default: a third of the samples' diagonal]
    #[arg(long, value_name = "D", allow_negative_numbers = true)]
    cutoff: Option<f64>,
    /// The form of the mean: the same everywhere, or a plane
    #[arg(long, value_enum, ignore_case = true, default_value = "constant")]
    drift: DriftFlag,
    /// With log, the model and the variances are of the values' logarithms. Predictions come back without bias
    #[arg(long, value_enum, ignore_case = true, default_value = "none")]
    transform: TransformFlag,
    /// The range is longest ANGLE degrees clockwise from north, and RATIO of that across
    #[arg(long, value_name = "ANGLE,RATIO", group = "directed", value_parser = parse_anisotropy, allow_hyphen_values = true)]
    pub anisotropy: Option<Anisotropy>,
}

impl VariogramFlags {
    pub fn is_log(&self) -> bool {
        self.transform == TransformFlag::Log
    }

    /// The values that a model is of.
    pub fn transformed<'a>(
        &self,
        samples: &'a Samples,
        report: &mut Report,
    ) -> Result<Cow<'a, Samples>> {
        report.set("transform", if self.is_log() { "log" } else { "none" });
        if !self.is_log() {
            return Ok(Cow::Borrowed(samples));
        }
        report.say(format!("The model and all variances are of ln {}", samples.names()[2]));
        samples.logarithms().map(Cow::Owned)
    }

    pub fn drift(&self) -> Drift {
        match self.drift {
            DriftFlag::Constant => Drift::Constant,
            DriftFlag::Linear => Drift::Linear,
        }
    }

    pub fn variography(
        &self,
        device: &Device,
        samples: &Samples,
        report: &mut Report,
    ) -> Result<Variography> {
        let Bounds { west, east, .. } = samples.bounds();
        let is_wrapped = samples.geometry() == Geometry::LonLat && east - west > 180.0;
        if is_wrapped && self.cutoff.is_none() {
            report.note("the longitudes span over 180°, so the default cutoff may be far too short; give --cutoff");
        }
        let options = VariogramOptions::default().lags(self.lags).cutoff(self.cutoff);
        let mut variography = Variography::new(device, samples, options.drift(self.drift()))?;
        variography.on_progress(progress::listener());
        Ok(variography)
    }

    /// The directions that an anisotropy is fitted along: its two axes, and the two between them.
    pub fn directions(&self) -> Vec<f64> {
        let turns = |it: Anisotropy| {
            [0.0, 45.0, 90.0, 135.0].map(|turn| (it.angle() + turn).rem_euclid(180.0))
        };
        self.anisotropy.into_iter().flat_map(turns).collect()
    }
}

/// A variogram along each direction. By default, evenly spread directions cover all the pairs.
pub fn along(
    variography: &mut Variography,
    directions: &[f64],
    tolerance: Option<f64>,
) -> Result<Vec<Variogram>> {
    let tolerance = tolerance.unwrap_or(90.0 / directions.len() as f64);
    directions.iter().map(|&direction| variography.variogram_along(direction, tolerance)).collect()
}

fn parse_anisotropy(text: &str) -> Result<Anisotropy, String> {
    let [angle, ratio] = numbers(text, &[',']).ok_or("give two numbers, such as 30,0.5")?;
    Anisotropy::new(angle, ratio).map_err(|cause| cause.to_string())
}
