//! The commands. Each turns its flags into a [`Report`].

mod demo;
mod devices;
mod experiment;
mod maps;

use anyhow::Result;
use clap::Subcommand;

use self::maps::MapCommand;
use crate::globals::Globals;
use crate::report::Report;

#[derive(Subcommand)]
pub enum Command {
    /// Run every solver on built-in data, and draw the results
    #[command(after_help = "Example:\n  ferrowarp demo -o first-maps")]
    Demo(demo::Flags),
    /// List the CPU and each GPU, or say why no GPU can be used
    #[command(after_help = "Example:\n  ferrowarp devices --json")]
    Devices,
    #[command(flatten)]
    Map(Box<MapCommand>),
    /// Repeat a paper's study on this machine, or time the named workloads
    #[command(after_help = "Example:\n  ferrowarp experiment pollution-idw --quick -o results")]
    Experiment(experiment::Flags),
}

impl Command {
    pub fn run(&self, globals: &Globals) -> Result<Report> {
        match self {
            Self::Demo(flags) => demo::run(flags, globals),
            Self::Devices => devices::run(globals),
            Self::Map(command) => command.run(|| globals.device()),
            Self::Experiment(flags) => experiment::run(flags, globals),
        }
    }
}
