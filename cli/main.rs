//! The `ferrowarp` command. It maps flags to the library's solvers, and their results to text, JSON,
//! files and an exit code.

mod commands;
mod experiments;
mod globals;
mod outputs;
mod plots;
mod progress;
mod report;
mod stations;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;

use crate::report::Unsolved;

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
    let Err(error) = run(Cli::parse()) else { return ExitCode::SUCCESS };
    if error.downcast_ref().is_some_and(|it: &io::Error| it.kind() == io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    // With standard error gone too, the exit code is all that is left to tell.
    let _ = writeln!(io::stderr(), "ferrowarp: {error:#}");
    ExitCode::from(match error.downcast_ref::<ferrowarp::Error>() {
        Some(error) if error.is_bad_input() => 2,
        _ if error
            .downcast_ref()
            .is_some_and(|it: &Unsolved| it.status != Unsolved::INTERRUPTED) =>
        {
            3
        }
        _ => 1,
    })
}

fn run(Cli { command, globals }: Cli) -> anyhow::Result<()> {
    globals.start_threads()?;
    outputs::catch_interrupts()?;
    let report = command.run(&globals)?;
    let printed = report.print(globals.json);
    report.check_solved()?;
    Ok(printed?)
}
