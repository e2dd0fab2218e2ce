//! The papers' studies and the named workloads, repeated on this machine.

mod database;
mod geomagnetic;
mod gmdh;
mod lava;
mod maps;
mod networks;
mod pollution;
mod power;
mod routes;
mod speed;
mod study;
mod table;
mod timing;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use ferrowarp::io::OutputFile;
use ferrowarp::unstable::Cell;
use ferrowarp::{Device, Error};

use crate::globals::GpuOrReason;
use crate::report::Report;

pub struct Experiment {
    pub name: &'static str,
    pub question: &'static str,
    pub run: fn(&Settings, &mut Report) -> Result<Findings>,
}

pub const EXPERIMENTS: &[Experiment] = &[
    Experiment {
        name: "generate",
        question: "From what size does a GPU pay, for making a random network?",
        run: |settings, report| networks::generate(settings)?.run(settings, report),
    },
    Experiment {
        name: "min-loss-dijkstra",
        question: "How fast is a minimum-loss search of a dense network, by two rules for its frontier?",
        run: |settings, report| networks::min_loss_dijkstra(settings)?.run(settings, report),
    },
    Experiment {
        name: "min-loss-bellman-ford",
        question: "How does Bellman-Ford's time grow with a network's size and density?",
        run: |settings, report| networks::min_loss_bellman_ford(settings)?.run(settings, report),
    },
    Experiment {
        name: "generalized-flow",
        question: "How long does the greatest flow through a dense network with losses take?",
        run: |settings, report| networks::generalized_flow(settings)?.run(settings, report),
    },
    Experiment {
        name: "route-lattice",
        question: "What does a GPU gain on a long, thin network, such as a city's roads?",
        run: |settings, report| networks::route_lattice(settings)?.run(settings, report),
    },
    Experiment {
        name: "route-all-pairs",
        question: "For all pairs, at what size and density do min-plus products beat a search from each node?",
        run: |settings, report| routes::all_pairs(settings)?.run(settings, report),
    },
    Experiment {
        name: "route-database",
        question: "For a network in MySQL, how fast are a client, loadable functions and a stored procedure?",
        run: database::run,
    },
    Experiment {
        name: "pollution-idw",
        question: "From what size does a GPU pay, for a pollution map of four stations?",
        run: |settings, report| maps::pollution_idw(settings)?.run(settings, report),
    },
    Experiment {
        name: "pollution-study",
        question: "How does a city's air differ from January to May, and on weekends?",
        run: pollution::run,
    },
    Experiment {
        name: "geomagnetic",
        question: "How much closer than IDW is kriging on a magnetic survey, and how much slower?",
        run: geomagnetic::run,
    },
    Experiment {
        name: "lava-scaling",
        question: "How does a lava flow's time grow with its grid, and with the lava on it?",
        run: |settings, report| lava::scaling(settings)?.run(settings, report),
    },
    Experiment {
        name: "lava-memory",
        question: "What does a lava flow gain from a GPU's shared memory?",
        run: lava::memory,
    },
    Experiment {
        name: "lava-precision",
        question: "Is f32 enough for a lava flow?",
        run: lava::precision,
    },
    Experiment {
        name: "ybus",
        question: "From what size does a GPU pay, for a power grid's admittance matrix?",
        run: |settings, report| power::Matrix::Ybus.study(settings)?.run(settings, report),
    },
    Experiment {
        name: "jacobian",
        question: "From what size does a GPU pay, for the Jacobian of a power flow?",
        run: |settings, report| power::Matrix::Jacobian.study(settings)?.run(settings, report),
    },
    Experiment {
        name: "block-size",
        question: "How many threads should a GPU's block have, for a power flow?",
        run: power::block_size,
    },
    Experiment {
        name: "gmdh-balance",
        question: "How evenly does the paper's scheme share out a regression's subsets, and how long do they take?",
        run: gmdh::balance,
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
    pub database: Option<&'a str>,
    pub only: &'a [String],
    pub gpu: GpuOrReason,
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

    fn refuse_data(&self) -> Result<(), Error> {
        let refusal =
            || Error::Invalid("this study generates its input, and takes no --data".into());
        self.data.map_or(Ok(()), |_| Err(refusal()))
    }

    /// The GPU if there is one.
    fn best_device(&self) -> Device {
        self.gpu.clone().unwrap_or_else(|_| Device::cpu())
    }
}

/// The path itself if it is a file, or else the first file of this name under it.
fn find(path: &Path, name: &str) -> Option<PathBuf> {
    if path.is_file() {
        return Some(path.into());
    }
    let mut files =
        walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter().flatten();
    files.find(|it| it.file_name() == name).map(|it| it.into_path())
}

pub type Draw = Box<dyn FnOnce(OutputFile) -> Result<()>>;

/// What an experiment gives besides its report, for saving.
pub struct Findings {
    /// A table, header first.
    pub rows: Vec<Vec<Cell>>,
    pub draw: Draw,
    /// More figures, each with a word for its file's name.
    pub extras: Vec<(&'static str, Draw)>,
}
