//! `ferrowarp contingency`.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use clap::Args;
use ferrowarp::Error;
use ferrowarp::power::{Batch, Case};

use super::batch::{self, Members};
use super::{CaseFlags, SolverFlags, solver};
use crate::commands::input::OpenDevice;
use crate::outputs::Files;
use crate::report::Report;

#[derive(Args)]
pub struct Flags {
    #[command(flatten)]
    input: CaseFlags,
    /// Take out only these rows of the branch table, such as 1-100,250
    #[arg(long, value_name = "ROWS", value_delimiter = ',', value_parser = parse_rows)]
    branches: Vec<RangeInclusive<usize>>,
    #[command(flatten)]
    solver: SolverFlags,
    /// Write a row for each outage, to NAME.csv or into a folder
    #[arg(short, long, value_name = "PATH", help_heading = "Output")]
    output: Option<PathBuf>,
    /// Write the bus voltages after each outage
    #[arg(long, value_name = "NAME.csv", help_heading = "Output")]
    voltages: Option<PathBuf>,
    /// Draw each outage's lowest voltage and highest loading
    #[arg(long, value_name = "NAME.png", help_heading = "Output")]
    plot: Option<PathBuf>,
}

fn parse_rows(text: &str) -> Result<RangeInclusive<usize>, &'static str> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    match (first.trim().parse(), last.trim().parse()) {
        (Ok(first @ 1..), Ok(last)) if first <= last => Ok(first..=last),
        _ => Err("give a row from 1 up, or a rising range such as 1-100"),
    }
}

pub fn run(flags: &Flags, open_device: impl OpenDevice) -> Result<Report> {
    let start = Instant::now();
    let (device, case, mut report) = flags.input.open(open_device)?;
    let branches = flags.chosen_branches(&case)?;
    if branches.is_empty() {
        report.note("none of the branches is in service");
    }
    let members = Members::Outages(Batch::outages(branches.iter().copied()), branches);
    let (mut solver, mut files) = (solver(&device, &case)?, Files::reading([&flags.input.case])?);
    let paths =
        batch::Paths { output: &flags.output, voltages: &flags.voltages, plot: &flags.plot };
    let job = batch::Job { name: flags.input.name(), case: &case, members };
    job.run(&mut solver, flags.solver.options(), paths, &mut files, &mut report)?;
    Ok(report.signed(&solver.device(), start))
}

impl Flags {
    fn chosen_branches(&self, case: &Case) -> Result<Vec<usize>, Error> {
        let (ranges, count) = (&self.branches, case.branches().len());
        if let Some(past) = ranges.iter().map(RangeInclusive::end).find(|&&last| last > count) {
            let file = self.input.case.display();
            return Err(Error::Invalid(format!(
                "--branches names row {past}, but {file} has {count}"
            )));
        }
        let is_chosen = |index: &usize| ranges.iter().any(|range| range.contains(&(index + 1)));
        Ok(case.branches_in_service().filter(|it| ranges.is_empty() || is_chosen(it)).collect())
    }
}
