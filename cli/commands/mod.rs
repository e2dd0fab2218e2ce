//! The commands. Each turns its flags into a [`Report`].

mod demo;
mod devices;
mod experiment;
mod gmdh;
mod input;
mod lava;
mod manuals;
mod maps;
mod networks;
mod power;
mod sql;

use anyhow::{Result, bail};
use clap::Subcommand;
use ferrowarp::{Device, Error};

use self::gmdh::GmdhCommand;
use self::input::OpenDevice;
use self::lava::LavaCommand;
use self::maps::MapCommand;
use self::networks::NetworkCommand;
use self::power::PowerCommand;
use crate::globals::Globals;
use crate::report::Report;
use crate::{cluster, outputs};

#[derive(Subcommand)]
pub enum Command {
    /// Run every solver on built-in data, and draw the results
    #[command(after_help = "Example:\n  ferrowarp demo -o first-maps")]
    Demo(demo::Flags),
    /// List the CPU and each GPU, or say why no GPU can be used
    #[command(after_help = "Example:\n  ferrowarp devices --json")]
    Devices,
    #[command(flatten)]
    Solver(Solver),
    /// Print the SQL that installs routing inside MySQL or MariaDB
    #[command(after_help = "Example, whose output goes to the server's own client:\n  \
        ferrowarp sql --table roads --columns from=source,to=target,cost=minutes")]
    Sql(sql::Flags),
    /// Repeat the papers' studies on this machine, or time the named workloads
    #[command(after_help = "Examples:\n  ferrowarp experiment all --quick -o report\n  \
        ferrowarp experiment pollution-idw --quick -o results")]
    Experiment(experiment::Flags),
    /// Print the script with which a shell completes commands and flags
    #[command(
        after_help = "Example, whose output goes to ~/.local/share/bash-completion/completions/ferrowarp:\n  \
        ferrowarp completions bash"
    )]
    Completions(manuals::CompletionsFlags),
    /// Write the man pages
    #[command(after_help = "Example:\n  ferrowarp man -o man/man1")]
    Man(manuals::ManFlags),
}

impl Command {
    /// Whether the ranks of a cluster share it.
    pub fn is_spread(&self) -> bool {
        use {LavaCommand as Lava, NetworkCommand as Network};
        let Self::Solver(solver) = self else { return false };
        match solver {
            Solver::Network(it) => matches!(**it, Network::Route(_) | Network::Matrix(_)),
            Solver::Map(it) => matches!(**it, MapCommand::Idw(_) | MapCommand::Krige(_)),
            Solver::Lava(it) => matches!(**it, Lava::Hazard(_) | Lava::Calibrate(_)),
            Solver::Power(it) => it.is_batch(),
            Solver::Gmdh(it) => matches!(**it, GmdhCommand::Gmdh(_)),
        }
    }

    pub fn run(&self, globals: &Globals) -> Result<Report> {
        match self {
            Self::Demo(flags) => demo::run(flags, globals),
            Self::Devices => devices::run(globals),
            Self::Solver(command) => command.run_on_any(globals),
            Self::Sql(flags) => Ok(sql::run(flags)),
            Self::Experiment(flags) => experiment::run(flags, globals),
            Self::Completions(flags) => manuals::completions(flags),
            Self::Man(flags) => manuals::man(flags),
        }
    }
}

/// The commands of the fields.
#[derive(Subcommand)]
pub enum Solver {
    #[command(flatten)]
    Network(Box<NetworkCommand>),
    #[command(flatten)]
    Map(Box<MapCommand>),
    #[command(flatten)]
    Lava(Box<LavaCommand>),
    #[command(flatten)]
    Power(Box<PowerCommand>),
    #[command(flatten)]
    Gmdh(Box<GmdhCommand>),
}

impl Solver {
    /// A card may fail or fill up once the work has begun. Under `auto`, the CPU then starts again.
    fn run_on_any(&self, globals: &Globals) -> Result<Report> {
        let failure = match self.run(|| globals.device()) {
            Err(failure) if matches!(failure.downcast_ref(), Some(Error::Gpu { .. })) => failure,
            outcome => return outcome,
        };
        if !globals.is_auto() {
            return Err(failure);
        }
        if cluster::seat().cluster.size() > 1 || !outputs::can_start_again() {
            bail!("{failure:#}; run it again with --device cpu");
        }
        let mut report = self.run(|| Ok(Device::cpu()))?;
        report.set("device_note", failure.to_string());
        report.say(format!("The CPU started again, since {failure}"));
        Ok(report)
    }

    fn run(&self, open_device: impl OpenDevice) -> Result<Report> {
        match self {
            Self::Network(command) => command.run(open_device),
            Self::Map(command) => command.run(open_device),
            Self::Lava(command) => command.run(open_device),
            Self::Power(command) => command.run(open_device),
            Self::Gmdh(command) => command.run(open_device),
        }
    }
}
