//! The keys of a scenario file, as TOML has them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use toml::Spanned;

use crate::lava::{Model, Schedule};
use crate::{Error, Result};

/// Read first and alone, since a later format may have keys that this one refuses.
#[derive(Deserialize)]
pub struct Version {
    pub format_version: Option<Spanned<u32>>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Keys {
    #[serde(rename = "format_version")]
    _version: Option<u32>,
    pub dem: Option<PathBuf>,
    #[serde(default, with = "crate::lava::parameters::StoredModel")]
    pub model: Model,
    pub steps: Option<Spanned<u32>>,
    pub max_steps: Option<Spanned<u32>>,
    pub threshold: Option<Spanned<f64>>,
    pub plane: Option<Spanned<Plane>>,
    pub params: Option<Spanned<BTreeMap<String, Spanned<f64>>>>,
    pub initial: Option<Spanned<Initial>>,
    #[serde(default)]
    pub vent: Vec<Spanned<Vent>>,
    pub vent_grid: Option<Spanned<VentGrid>>,
    #[serde(default)]
    pub probe: Vec<Spanned<Probe>>,
    #[serde(default)]
    pub barrier: Vec<Spanned<Barrier>>,
    pub hazard: Option<Spanned<Hazard>>,
    #[serde(default)]
    pub calibrate: BTreeMap<String, Spanned<Vec<f64>>>,
}

impl Keys {
    pub fn file_names(&self) -> impl Iterator<Item = &PathBuf> {
        let hazard = self.hazard.iter().map(Spanned::get_ref);
        hazard.flat_map(|it| [&it.vents, &it.probability, &it.classes]).chain([&self.dem]).flatten()
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Plane {
    pub rows: usize,
    pub cols: usize,
    pub cell: f64,
    pub slope: f64,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Initial {
    pub thickness: f64,
    pub temperature: Option<f64>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Probe {
    pub name: String,
    pub x: f64,
    pub y: f64,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Barrier {
    #[serde(default)]
    pub name: String,
    /// An array of a fixed length would drop a third number unseen.
    pub points: Vec<Vec<f64>>,
    pub height: f64,
    #[serde(default)]
    pub width: f64,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hazard {
    pub vents: Option<PathBuf>,
    pub spacing: Option<f64>,
    pub bounds: Option<Vec<f64>>,
    pub probability: Option<PathBuf>,
    pub classes: Option<PathBuf>,
    #[serde(default)]
    pub class: Vec<Spanned<Class>>,
}

/// Declares a table that has a schedule's keys too. Serde's `flatten` would let unknown keys pass.
macro_rules! with_schedule {
    ($name:ident { $($key:ident: $type:ty),* }) => {
        #[derive(Clone, Debug, Deserialize)]
        #[serde(deny_unknown_fields)]
        pub struct $name {
            $(pub $key: $type,)*
            rate: Option<f64>,
            volume: Option<f64>,
            duration: Option<f64>,
            rates: Option<Vec<f64>>,
            interval: Option<f64>,
            start: Option<f64>,
        }

        impl $name {
            pub fn schedule(&self) -> Result<Schedule> {
                let schedule = match (self.rate, self.volume, self.duration, &self.rates, self.interval) {
                    (Some(rate), None, Some(duration), None, None) => Schedule::steady(rate, duration),
                    (None, Some(volume), Some(duration), None, None) => Schedule::of_volume(volume, duration),
                    (None, None, None, Some(rates), Some(interval)) => Schedule::stepped(rates, interval),
                    _ => Err(Error::Invalid(SCHEDULE_KEYS.into())),
                };
                schedule?.starting_at(self.start.unwrap_or(0.0))
            }
        }
    };
}

const SCHEDULE_KEYS: &str = "give rate and duration, or volume and duration, or rates and interval";

with_schedule!(Vent { name: Option<String>, x: f64, y: f64 });
with_schedule!(VentGrid { every: usize });
with_schedule!(Class { name: Option<String>, weight: Option<f64> });
