//! The papers' studies and the named workloads, repeated on this machine.

mod catalogue;
mod database;
mod findings;
mod geomagnetic;
mod gmdh;
mod lava;
mod maps;
mod networks;
pub mod page;
mod pollution;
mod power;
pub mod record;
mod routes;
mod speed;
mod study;
mod table;
mod timing;

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use anyhow::Result;
use ferrowarp::io::OutputFile;
use ferrowarp::unstable::Cell;
use ferrowarp::{Device, Error};

pub use self::catalogue::EXPERIMENTS;
use self::findings::Claim;
pub use self::findings::Measured;
use self::record::Shown;
use self::timing::{Job, Timing};
use crate::report::Report;

pub struct Experiment {
    pub name: &'static str,
    pub question: &'static str,
    /// The part of a paper that it repeats, and that paper's hardware.
    pub paper: Option<&'static str>,
    /// The files that it takes from a folder of real data. With `None` it takes no data.
    pub data: Option<&'static [&'static str]>,
    pub needs_gpu: bool,
    /// Adds its rows to the report's JSON, and a note for each thing that it has to leave out.
    pub run: fn(&Settings, &mut Report) -> Result<Results>,
    pub claims: &'static [Claim],
}

impl Experiment {
    pub fn named(name: &str) -> Result<&'static Self, Error> {
        EXPERIMENTS.iter().find(|it| it.name == name).ok_or_else(|| {
            Error::Invalid(format!(
                "no experiment is called {name:?}; see `ferrowarp experiment list`"
            ))
        })
    }

    pub fn finds_its_data(&self, folder: &Path) -> bool {
        self.data.is_some_and(|files| files.iter().all(|file| find(folder, file).is_some()))
    }
}

/// What the user asked of an experiment.
pub struct Settings<'a> {
    pub quick: bool,
    pub budget: Duration,
    pub data: Option<&'a Path>,
    pub database: Option<&'a str>,
    pub only: &'a [String],
    pub gpu: Option<Device>,
    /// Why each timing that did not fit was refused.
    pub misfits: Mutex<Vec<String>>,
}

impl Settings<'_> {
    /// Keeps the items that `--only` names, if it names any.
    fn select<T>(&self, mut items: Vec<T>, name: impl Fn(&T) -> &str) -> Result<Vec<T>> {
        let names: Vec<&str> = items.iter().map(&name).collect();
        if let Some(unknown) = self.only.iter().find(|name| !names.contains(&name.as_str())) {
            let cause = format!("--only names {unknown:?}, which is none of {}", names.join(", "));
            return Err(Error::Invalid(cause).into());
        }
        items.retain(|item| self.only.is_empty() || self.only.iter().any(|it| it == name(item)));
        Ok(items)
    }

    /// The GPU if there is one.
    fn best_device(&self) -> Device {
        self.gpu.clone().unwrap_or_else(Device::cpu)
    }

    /// A job that does not fit loses only this one timing.
    fn time(&self, job: &mut Job, device: &Device, transfers: bool) -> Result<Timing> {
        job.time(device, transfers, self.budget).or_else(|failure| {
            if !failure.downcast_ref().is_some_and(Error::is_out_of_memory) {
                return Err(failure);
            }
            let (mut misfits, start) =
                (self.misfits.lock().expect("the lock guards no panic"), job.name.clone() + " ");
            if !misfits.iter().any(|it| it.starts_with(&start)) {
                misfits.push(format!("{start}does not fit: {failure}"));
            }
            Ok(Timing::TOO_LARGE)
        })
    }

    /// The same for a table of plain numbers, where only a note can mark a time as scaled.
    fn seconds(&self, job: &mut Job, transfers: bool, report: &mut Report) -> Result<f64> {
        let timing = self.time(job, &self.best_device(), transfers)?;
        if timing.is_scaled() {
            let (time, row) = (timing.text(), &job.name);
            report.note(&format!("{time} for {row} is scaled up from a part, and not checked"));
        }
        Ok(timing.seconds)
    }

    /// The file of `--data`, or the one of this name in that folder.
    fn data_file(&self, name: &str) -> Result<Option<PathBuf>, Error> {
        let file = |data: &Path| {
            find(data, name).ok_or_else(|| {
                Error::Invalid(format!("{} is no file, and no folder with {name}", data.display()))
            })
        };
        self.data.map(file).transpose()
    }
}

/// The path itself if it is a file, or else the first file of this name under it, perhaps gzipped.
fn find(path: &Path, name: &str) -> Option<PathBuf> {
    if path.is_file() {
        return Some(path.into());
    }
    let mut files =
        walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter().flatten();
    let gzipped = format!("{name}.gz");
    files.find(|it| it.file_name() == name || it.file_name() == &*gzipped).map(|it| it.into_path())
}

pub type Draw = Box<dyn FnOnce(OutputFile) -> Result<()>>;

/// What an experiment gives besides the rows of its JSON.
#[derive(Default)]
pub struct Results {
    /// What its jobs ran on.
    pub input: String,
    pub tables: Vec<Shown>,
    /// Header first.
    pub csv: Vec<Vec<Cell>>,
    /// Each with what its file's name adds to the experiment's.
    pub figures: Vec<(String, Draw)>,
}

impl Results {
    fn new(input: impl Into<String>, table: Shown, csv: Vec<Vec<Cell>>) -> Self {
        Self { input: input.into(), tables: vec![table], csv, figures: Vec::new() }
    }

    /// The first figure takes the experiment's own name, so its `word` is empty.
    fn with_figure(
        mut self,
        word: &str,
        draw: impl FnOnce(OutputFile) -> Result<()> + 'static,
    ) -> Self {
        let ending = if word.is_empty() { ".png".into() } else { format!("_{word}.png") };
        self.figures.push((ending, Box::new(draw)));
        self
    }
}
