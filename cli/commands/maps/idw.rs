//! `ferrowarp idw`.

use std::time::Instant;

use anyhow::Result;
use clap::Args;
use ferrowarp::maps::{Idw, IdwOptions, Samples};
use ferrowarp::{Error, Precision};

use super::flags::{NeighborhoodFlags, SampleFlags};
use super::job::{Job, Outputs};
use super::target_flags::{Target, TargetFlags, require_target};
use super::time_flags::TimeFlags;
use super::{OpenDevice, open_and_read, report_on, series};
use crate::commands::input::PrecisionFlag;
use crate::outputs::Files;
use crate::progress;
use crate::report::{Report, number};

#[derive(Args)]
#[command(group = require_target(&["station_means", "station_plot"]))]
pub struct Flags {
    #[command(flatten)]
    pub input: SampleFlags,
    #[command(flatten)]
    pub target: TargetFlags,
    /// A sample at distance d weighs 1/d^POWER
    #[arg(long, default_value_t = 2.0, allow_negative_numbers = true, help_heading = "Weights")]
    power: f64,
    /// f32 is quicker over all samples, right to 1e-4, and halves a GeoTIFF
    #[arg(long, value_enum, ignore_case = true, default_value = "f64", help_heading = "Weights")]
    precision: PrecisionFlag,
    #[command(flatten)]
    neighborhood: NeighborhoodFlags,
    #[command(flatten)]
    pub time: TimeFlags,
}

impl Flags {
    pub fn precision(&self) -> Precision {
        self.precision.into()
    }

    pub fn options(&self) -> IdwOptions {
        let options = IdwOptions::default().power(self.power).precision(self.precision());
        options.neighbors(self.neighborhood.neighbors).radius(self.neighborhood.radius)
    }

    pub fn method(&self, samples: &Samples) -> String {
        format!("IDW, power {}{}", number(self.power), self.neighborhood.text(samples))
    }

    /// Refuses values that a raster of `f32` cannot hold.
    pub fn check_range(&self, target: &Target, samples: &Samples) -> ferrowarp::Result<()> {
        let is_raster = self.target.output.is_some() && matches!(target, Target::Grid(..));
        if !is_raster || self.precision() == Precision::F64 {
            return Ok(());
        }
        let largest = samples.values().iter().fold(0.0, |largest, value| value.abs().max(largest));
        if largest == 0.0 || (largest as f32).is_normal() {
            return Ok(());
        }
        Err(Error::Invalid(format!(
            "values of about {largest:.0e} do not fit f32; use --precision f64"
        )))
    }
}

pub fn run(flags: &Flags, open_device: impl OpenDevice) -> Result<Report> {
    let (start, Flags { input, target, .. }) = (Instant::now(), flags);
    let mut files = Files::reading(target.files().chain(input.files()))?;
    if let Some((column, aggregate)) = flags.time.series() {
        return series::run(flags, column, aggregate, files, open_device);
    }
    let outputs = Outputs::start(&mut files, target)?;
    // A grid interpolates its far samples, so only cross-validation is sure to take all pairs.
    let is_heavy = input.is_large() && target.cross_validate && flags.neighborhood.takes_all();
    let (device, samples) = &open_and_read(open_device, is_heavy, || input.read(false))?;
    let place = target.resolve(input, samples, 1)?.expect("only a series goes without a target");
    flags.check_range(&place, samples)?;

    let mut idw = Idw::new(device, samples, flags.options())?;
    idw.on_progress(progress::listener());
    let mut report = report_on(samples);
    let job = Job {
        estimator: &mut idw,
        samples,
        method: flags.method(samples),
        lack: "no sample is in reach",
        variances_of: None,
        precision: flags.precision(),
        flags: target,
        outputs,
        report: &mut report,
    };
    job.run(&place)?;
    Ok(report.signed(&idw.device(), start))
}
