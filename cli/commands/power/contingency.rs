//! `ferrowarp contingency`.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use clap::Args;
use ferrowarp::Error;
use ferrowarp::power::{Batch, Case, Scenario};

use super::members::{Kind, Members};
use super::{CaseFlags, SolverFlags, batch, solver};
use crate::commands::input::OpenDevice;
use crate::outputs::Files;
use crate::report::Report;

#[derive(Args)]
pub struct Flags {
    #[command(flatten)]
    input: CaseFlags,
    #[command(flatten)]
    solver: SolverFlags,
    #[command(flatten)]
    choice: OutageFlags,
    /// Write a row for each outage, to FILE.csv or into a folder
    #[arg(short, long, value_name = "PATH", help_heading = "Output")]
    output: Option<PathBuf>,
    /// Write a row for each limit that each outage breaks. A folder of -o has this too
    #[arg(long, value_name = "FILE.csv", help_heading = "Output")]
    violations: Option<PathBuf>,
    /// Write the bus voltages after each outage
    #[arg(long, value_name = "FILE.csv", help_heading = "Output")]
    voltages: Option<PathBuf>,
    /// Draw each outage's lowest voltage and highest loading, or with no ratings its losses
    #[arg(long, value_name = "FILE.png", help_heading = "Output")]
    plot: Option<PathBuf>,
}

#[derive(Args)]
#[command(next_help_heading = "Outages (with none of these, every branch)")]
struct OutageFlags {
    /// Take out each of these rows of the branch table, such as 1-100,250, or all
    #[arg(long, value_name = "ROWS", value_delimiter = ',', value_parser = parse_rows)]
    branches: Vec<Rows>,
    /// The same for the generator table
    #[arg(long, value_name = "ROWS", value_delimiter = ',', value_parser = parse_rows)]
    generators: Vec<Rows>,
    /// Outages of several elements, from a table: name, branch, generator, from_bus, to_bus
    #[arg(long, value_name = "TABLE")]
    outages: Option<PathBuf>,
}

/// Rows from 1, or all of them.
type Rows = Option<RangeInclusive<usize>>;

fn parse_rows(text: &str) -> Result<Rows, &'static str> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    match (first.trim().parse(), last.trim().parse()) {
        (Ok(first @ 1..), Ok(last)) if first <= last => Ok(Some(first..=last)),
        _ if text.eq_ignore_ascii_case("all") => Ok(None),
        _ => Err("give a row from 1 up, a rising range such as 1-100, or all"),
    }
}

pub fn run(flags: &Flags, open_device: impl OpenDevice) -> Result<Report> {
    let start = Instant::now();
    let (device, case, mut report) = flags.input.open(open_device)?;
    let case = flags.solver.prepare(case, &mut report);
    let batch = Batch::scenarios(flags.outages(&case)?);
    if batch.is_empty() {
        report.note("none of those elements is in service");
    }
    let mut solver = solver(&device, &case)?;
    let mut files = Files::reading([&flags.input.case].into_iter().chain(&flags.choice.outages))?;
    let Flags { output, violations, voltages, plot, .. } = flags;
    let paths = batch::Paths { output, violations, voltages, plot };
    let members = Members { kind: Kind::Outages, batch };
    let job = batch::Job { name: flags.input.name(), case: &case, members };
    job.run(&mut solver, flags.solver.options(), paths, &mut files, &mut report)?;
    Ok(report.signed(&solver.device(), start))
}

impl Flags {
    /// Branches, then generators, and then the table.
    fn outages(&self, case: &Case) -> Result<Vec<Scenario>> {
        let OutageFlags { branches, generators, outages: table } = &self.choice;
        let names_none = branches.is_empty() && generators.is_empty() && table.is_none();
        let branches = if names_none { &[None][..] } else { branches };
        self.check_rows("--branches", branches, case.branches().len())?;
        self.check_rows("--generators", generators, case.generators().len())?;
        let has = |rows: &[Rows], index: usize| {
            rows.iter().any(|it| it.as_ref().is_none_or(|it| it.contains(&(index + 1))))
        };
        let named =
            |noun: &str, index: usize| Scenario::default().name(format!("{noun} {}", index + 1));
        let of_branches = (case.branches_in_service().filter(|&it| has(branches, it)))
            .map(|it| named("branch", it).branch_outage(it));
        let of_generators = (case.generators_in_service().filter(|&it| has(generators, it)))
            .map(|it| named("generator", it).generator_outage(it));
        let listed = match table {
            Some(file) => Scenario::read_outages(file, case, self.input.text.format()?)?,
            None => Vec::new(),
        };
        Ok(of_branches.chain(of_generators).chain(listed).collect())
    }

    fn check_rows(&self, flag: &str, rows: &[Rows], count: usize) -> Result<(), Error> {
        let past = rows.iter().flatten().map(RangeInclusive::end).find(|&&last| last > count);
        let file = self.input.case.display();
        past.map_or(Ok(()), |row| {
            Err(Error::Invalid(format!("{flag} names row {row}, but {file} has {count}")))
        })
    }
}
