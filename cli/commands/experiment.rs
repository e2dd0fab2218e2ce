//! `ferrowarp experiment`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use ferrowarp::Error;
use serde_json::{Value, json};

use crate::experiments::{EXPERIMENTS, Settings};
use crate::globals::Globals;
use crate::outputs::{self, Files};
use crate::report::Report;

/// Of the JSON that an experiment saves.
const FORMAT_VERSION: u32 = 1;

#[derive(Args)]
pub struct Flags {
    /// The experiment, or `list` to see them all
    name: String,
    /// Take seconds: fewer sizes, and a budget of half a second
    #[arg(long)]
    quick: bool,
    /// Write NAME.csv, NAME.json, NAME.png and any further figures into this folder
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// The time for each timing; a longer job is scaled up from a part [default: 20]
    #[arg(long, value_name = "SECONDS", value_parser = parse_budget, allow_negative_numbers = true)]
    budget: Option<Duration>,
    /// Real input, in place of the made-up stand-in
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

pub fn run(flags: &Flags, globals: &Globals) -> Result<Report> {
    let name = &flags.name;
    if name == "list" {
        return Ok(list());
    }
    let experiment = EXPERIMENTS.iter().find(|it| it.name == name).ok_or_else(|| {
        Error::Invalid(format!("no experiment is called {name:?}; see `ferrowarp experiment list`"))
    })?;
    let settings = Settings {
        quick: flags.quick,
        budget: flags.budget.unwrap_or(Duration::from_millis(if flags.quick {
            500
        } else {
            20_000
        })),
        data: flags.data.as_deref(),
        database: flags.database.as_deref(),
        only: &flags.only,
        gpu: globals.gpu_if_any()?,
    };
    let mut files = Files::reading(&flags.data)?;
    let start_outputs = |folder: &PathBuf| -> ferrowarp::Result<_> {
        outputs::make_folder(folder)?;
        let mut start = |kind| files.output(&folder.join(format!("{name}.{kind}")), &[kind]);
        Ok((start("csv")?, start("json")?, start("png")?))
    };
    let outputs = flags.output.as_ref().map(start_outputs).transpose()?;

    let mut report = Report::new();
    let (threads, gpu_name) =
        (rayon::current_num_threads(), settings.gpu.as_ref().ok().and_then(|_| globals.gpu_name()));
    report.set_device(gpu_name.as_deref());
    report.set("format_version", FORMAT_VERSION);
    report.set("experiment", name.as_str());
    report.set("cpu_threads", threads);
    report.say(format!("{name}: {}", experiment.question));
    report.say(match &settings.gpu {
        Ok(_) => format!("CPU threads: {threads}. GPU: {}", gpu_name.unwrap_or_default()),
        Err(reason) => format!("CPU threads: {threads}. No GPU: {reason}"),
    });
    let findings = (experiment.run)(&settings, &mut report)?;

    if let (Some((csv, json, png)), Some(folder)) = (outputs, &flags.output) {
        outputs::write_csv(csv, findings.rows)?;
        json.commit_bytes((serde_json::to_string_pretty(&report)? + "\n").as_bytes())?;
        (findings.draw)(png)?;
        let mut names = ["csv", "json", "png"].map(|kind| format!("{name}.{kind}")).to_vec();
        for (word, draw) in findings.extras {
            let name = format!("{name}_{word}.png");
            draw(files.output(&folder.join(&name), &["png"])?)?;
            names.push(name);
        }
        report.say(format!("Wrote {} in {}", names.join(", "), folder.display()));
    }
    Ok(report)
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
