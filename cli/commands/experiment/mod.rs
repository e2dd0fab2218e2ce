//! `ferrowarp experiment`.

mod all;
mod one;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use serde_json::{Value, json};

use crate::experiments::record::Asked;
use crate::experiments::{EXPERIMENTS, Experiment};
use crate::globals::Globals;
use crate::report::Report;

#[derive(Args)]
pub struct Flags {
    /// An experiment; `list` to name them; or `all` to run them and write DIR/report.html
    name: String,
    /// Take seconds: fewer sizes, and a budget of half a second
    #[arg(long)]
    quick: bool,
    /// Write NAME.csv, NAME.json and the figures into this folder. `all` goes on from what is there
    #[arg(short, long, value_name = "DIR", required_if_eq("name", "all"))]
    output: Option<PathBuf>,
    /// The time for each timing; a longer job is scaled up from a part [default: 20]
    #[arg(long, value_name = "SECONDS", value_parser = parse_budget, allow_negative_numbers = true)]
    budget: Option<Duration>,
    /// Real input in place of the made-up stand-ins: a file, or a folder to search
    #[arg(long, value_name = "PATH")]
    data: Option<PathBuf>,
    /// For route-database: a MySQL database in which it may make tables
    #[arg(long, value_name = "URL")]
    database: Option<String>,
    /// Run only these rows of the table, such as idw-city4,idw-geo1300
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    only: Vec<String>,
}

fn parse_budget(text: &str) -> Result<Duration, &'static str> {
    let budget = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    budget.filter(|budget| !budget.is_zero()).ok_or("give a number of seconds above 0")
}

impl Flags {
    fn budget(&self) -> Duration {
        self.budget.unwrap_or(Duration::from_millis(if self.quick { 500 } else { 20_000 }))
    }

    /// Under `all`, an experiment keeps its stand-in unless the folder has its files.
    fn data_for(&self, experiment: &Experiment) -> Option<&Path> {
        self.data.as_deref().filter(|data| self.name != "all" || experiment.finds_its_data(data))
    }

    fn asked_of(&self, experiment: &Experiment) -> Asked {
        Asked {
            quick: self.quick,
            budget_s: self.budget().as_secs_f64(),
            data: self.data_for(experiment).map(|it| it.display().to_string()),
            database: self.database.is_some() && experiment.name == "route-database",
            only: self.only.clone(),
        }
    }
}

pub fn run(flags: &Flags, globals: &Globals) -> Result<Report> {
    match (flags.name.as_str(), &flags.output) {
        ("list", _) => Ok(list()),
        ("all", Some(folder)) => all::run(folder, flags, globals),
        (name, _) => one::run(Experiment::named(name)?, flags, globals),
    }
}

fn list() -> Report {
    let mut report = Report::new();
    let entries = EXPERIMENTS.iter().map(|it| json!({ "name": it.name, "question": it.question }));
    report.set("experiments", entries.collect::<Value>());
    for experiment in EXPERIMENTS {
        report.say(format!("{:23}{}", experiment.name, experiment.question));
    }
    report
}
