//! The papers' studies and the named workloads, repeated on this machine.

mod maps;
mod speed;
mod study;
mod timing;

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use ferrowarp::Error;
use ferrowarp::io::OutputFile;
use ferrowarp::unstable::Cell;

use self::timing::Job;
use crate::globals::GpuOrReason;
use crate::report::Report;

pub struct Experiment {
    pub name: &'static str,
    pub question: &'static str,
    pub run: fn(&Settings, &mut Report) -> Result<Findings>,
}

pub const EXPERIMENTS: &[Experiment] = &[
    Experiment {
        name: "pollution-idw",
        question: "From what size does a GPU pay, for a pollution map of four stations?",
        run: |settings, report| maps::pollution_idw(settings)?.run(settings, report),
    },
    Experiment {
        name: "speed",
        question: "How long do the named workloads take?",
        run: speed::run,
    },
];

/// What the user asked of an experiment.
pub struct Settings<'a> {
    pub quick: bool,
    pub budget: Duration,
    pub data: Option<&'a Path>,
    pub only: &'a [String],
    pub gpu: GpuOrReason,
}

impl Settings<'_> {
    /// Keeps the items whose jobs `--only` names, if it names any.
    fn select<T>(&self, mut items: Vec<T>, job: impl Fn(&T) -> &Job) -> Result<Vec<T>> {
        let names: Vec<&str> = items.iter().map(|item| job(item).name.as_str()).collect();
        if let Some(unknown) = self.only.iter().find(|name| !names.contains(&name.as_str())) {
            let cause = format!("--only names {unknown:?}, which is none of {}", names.join(", "));
            return Err(Error::Invalid(cause).into());
        }
        items.retain(|item| self.only.is_empty() || self.only.contains(&job(item).name));
        Ok(items)
    }
}

/// What an experiment gives besides its report, for saving.
pub struct Findings {
    /// A table, header first.
    pub rows: Vec<Vec<Cell>>,
    pub draw: Box<dyn FnOnce(OutputFile) -> Result<()>>,
}
