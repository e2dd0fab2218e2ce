//! `ferrowarp krige`.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use clap::Args;
use ferrowarp::maps::{Drift, Kriging, KrigingOptions, Samples, Singularity, VariogramModel};
use ferrowarp::{Device, DeviceUsed, Precision};

use super::flags::{NeighborhoodFlags, SampleFlags};
use super::job::{Job, Outputs};
use super::model::{self, ShapeFlag, VariogramFlags};
use super::target_flags::{NOT_GRIDS, TargetFlags, require_target};
use super::{OpenDevice, open_and_read, report_on};
use crate::outputs::Files;
use crate::progress;
use crate::report::{Report, Unsolved};

#[derive(Args)]
#[command(group = require_target(&[]))]
pub struct Flags {
    #[command(flatten)]
    input: SampleFlags,
    #[command(flatten)]
    target: TargetFlags,
    /// Write the grid of variances, as .tif, .asc or .png
    #[arg(long, value_name = "FILE", group = "rasters", conflicts_with_all = NOT_GRIDS, help_heading = "Output")]
    variance_output: Option<PathBuf>,
    /// Leave out the variances, which over all samples cost far more than the predictions
    #[arg(long, conflicts_with = "variance_output", help_heading = "Output")]
    no_variance: bool,
    #[command(flatten)]
    model: ModelFlags,
    #[command(flatten)]
    variogram: VariogramFlags,
    #[command(flatten)]
    neighborhood: NeighborhoodFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Model")]
struct ModelFlags {
    /// The shape of the variogram
    #[arg(
        long = "model",
        value_enum,
        ignore_case = true,
        value_name = "M",
        default_value = "spherical"
    )]
    shape: ShapeFlag,
    /// Its rise above the nugget [default: fitted, with the range and the nugget]
    #[arg(long, value_name = "C", requires = "range", conflicts_with_all = ["lags", "cutoff"], allow_negative_numbers = true)]
    psill: Option<f64>,
    /// Its range as gstat gives it, in the coordinates' unit (km for lon/lat)
    #[arg(long, value_name = "A", requires = "psill", allow_negative_numbers = true)]
    range: Option<f64>,
    /// Its jump at distance 0, beside --psill and --range [default: 0]
    #[arg(long, value_name = "N", requires_all = ["psill", "range"], allow_negative_numbers = true)]
    nugget: Option<f64>,
}

impl Flags {
    fn options(&self) -> KrigingOptions {
        let options = KrigingOptions::default()
            .drift(self.variogram.drift())
            .variances(!self.no_variance)
            .lognormal(self.variogram.is_log());
        options.neighbors(self.neighborhood.neighbors).radius(self.neighborhood.radius)
    }

    fn method(&self, samples: &Samples) -> String {
        let kind = if self.variogram.drift() == Drift::Constant { "ordinary" } else { "universal" };
        format!(
            "{kind}{} kriging, {} model{}",
            if self.variogram.is_log() { " lognormal" } else { "" },
            self.model.shape.name(),
            self.neighborhood.text(samples)
        )
    }

    /// Why a target may have no estimate.
    fn lack(&self) -> &'static str {
        match self.variogram.drift() {
            Drift::Constant if self.variogram.is_log() => {
                "no sample is in reach, the system needs a nugget, or the model is not one of logarithms"
            }
            Drift::Constant => {
                "no sample is in reach, or the system is singular and needs a nugget"
            }
            _ => "the samples in reach are under three or on a line, or the system needs a nugget",
        }
    }

    fn given_model(&self) -> Option<VariogramModel> {
        let ModelFlags { shape, psill, range, nugget } = self.model;
        let model = VariogramModel::new(shape.shape(), nugget.unwrap_or(0.0), psill?, range?);
        Some(model.with_anisotropy(self.variogram.anisotropy))
    }

    /// Also tells where the work ran.
    fn fit(
        &self,
        device: &Device,
        samples: &Samples,
        report: &mut Report,
    ) -> Result<(Option<VariogramModel>, DeviceUsed)> {
        let (mut variography, anisotropy) =
            (self.variogram.variography(device, samples, report)?, self.variogram.anisotropy);
        let variograms = match anisotropy {
            Some(_) => model::along(&mut variography, &self.variogram.directions(), None)?,
            None => vec![variography.variogram()?],
        };
        Ok((self.model.shape.fit(&variograms, anisotropy, samples, report), variography.device()))
    }
}

pub fn run(flags: &Flags, open_device: impl OpenDevice) -> Result<Report> {
    let (start, Flags { input, target, .. }) = (Instant::now(), flags);
    let mut files = Files::reading(target.files().chain(input.files()))?;
    let mut outputs = Outputs::start(&mut files, target)?;
    outputs.variances = files.optional(&flags.variance_output, target.output_extensions())?;
    // A fit takes all pairs, as does one system of all samples.
    let is_heavy =
        input.is_large() && (flags.model.psill.is_none() || flags.neighborhood.takes_all());
    let (device, samples) =
        &open_and_read(open_device, is_heavy, || input.read(flags.variogram.is_log()))?;
    let place = target.resolve(input, samples, 1)?.expect("a target is required");
    flags.options().check(device, samples)?;

    let mut report = report_on(samples);
    let kriged = flags.variogram.transformed(samples, &mut report)?;
    let model = if let Some(model) = flags.given_model() {
        flags.model.shape.describe(model, samples, &mut report);
        model
    } else {
        match flags.fit(device, &kriged, &mut report)? {
            (Some(model), _) => model,
            (None, used) => return Ok(report.signed(&used, start)),
        }
    };
    let mut kriging = Kriging::new(device, samples, model, flags.options())?;
    if flags.neighborhood.takes_all() {
        // The factorisation gets a progress bar of its own.
        kriging.on_progress(progress::listener());
        if let Some(singularity) = kriging.singularity()? {
            report.set_unsolved(Unsolved { status: "singular", advice: advice_on(singularity) });
            return Ok(report.signed(&kriging.device(), start));
        }
    }

    kriging.on_progress(progress::listener());
    let job = Job {
        estimator: &mut kriging,
        samples,
        method: flags.method(samples),
        lack: flags.lack(),
        variances_of: (!flags.no_variance).then(|| kriged.names()[2].into()),
        precision: Precision::F64,
        flags: target,
        outputs,
        report: &mut report,
    };
    job.run(&place)?;
    Ok(report.signed(&kriging.device(), start))
}

fn advice_on(singularity: Singularity) -> &'static str {
    match singularity {
        Singularity::Drift => {
            "the system is singular: the samples lie on a line, which fixes no plane; leave out --drift"
        }
        _ => {
            "the system is singular: under this model some samples are too alike to tell apart; add \
             a nugget with --psill, --range and --nugget, or choose a less smooth --model"
        }
    }
}
