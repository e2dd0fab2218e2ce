//! The `ferrowarp` command. It maps flags to the library's solvers, and their results to text, JSON,
//! files and an exit code.

mod cluster;
mod commands;
mod database;
mod ending;
mod experiments;
mod globals;
mod interruptions;
mod outputs;
mod plots;
mod progress;
mod report;
mod stations;

use std::io::{Write, stderr};
use std::process::ExitCode;

use anyhow::Context;
use clap::Parser;

use crate::cluster::Seat;

/// Scientific solvers that run on an NVIDIA GPU or on the CPU
#[derive(Parser)]
#[command(name = "ferrowarp", version, after_help = "Example:\n  ferrowarp demo")]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
    #[command(flatten)]
    globals: globals::Globals,
}

fn main() -> ExitCode {
    cluster::run(run).announce()
}

fn run(seat: &Seat) -> anyhow::Result<()> {
    let is_leader = seat.cluster.is_leader();
    let Cli { command, globals } = match Cli::try_parse_from(database::arguments()) {
        Ok(cli) if is_leader || cli.command.is_spread() => cli,
        Err(usage) if is_leader => return Err(usage.into()),
        _ => return Ok(()),
    };
    if command.is_spread() {
        seat.take();
    }
    globals.start_threads()?;
    interruptions::catch_signals()?;
    let report = command.run(&globals)?;
    if seat.cluster.size() > 1 && !command.is_spread() && !globals.json {
        // Not in the summary, which for `sql` is a script.
        let _ =
            writeln!(stderr(), "This job has no pieces for other ranks, so rank 0 did it alone");
    }
    let printed = if is_leader { report.print(globals.json) } else { Ok(()) };
    report.check_solved()?;
    printed.context("cannot write to standard output")
}
