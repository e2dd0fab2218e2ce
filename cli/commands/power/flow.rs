//! `ferrowarp powerflow`.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use clap::Args;
use ferrowarp::Error;
use ferrowarp::io::OutputFile;
use ferrowarp::power::{Batch, Case, MonteCarlo, Scenario, Solution};

use super::members::{Kind, Members};
use super::unsolved::describe_failure;
use super::{CaseFlags, SolverFlags, batch, solution, solver, tables};
use crate::commands::input::{OpenDevice, parse_ratio};
use crate::outputs::{Files, has_extension};
use crate::plots::{self, Profile};
use crate::report::Report;

#[derive(Args)]
pub struct Flags {
    #[command(flatten)]
    input: CaseFlags,
    #[command(flatten)]
    solver: SolverFlags,
    /// Solve a variant for each row: name, load_scale, gen_scale, pd_BUS, qd_BUS, pg_ROW, outage
    #[arg(long, value_name = "TABLE", group = "batch", help_heading = "Batches")]
    scenarios: Option<PathBuf>,
    /// Solve so many variants with random loads
    #[arg(long, value_name = "N", group = "batch", help_heading = "Batches")]
    monte_carlo: Option<std::num::NonZero<usize>>,
    #[command(flatten)]
    draws: DrawFlags,
    /// Write the solved case to FILE.m, or its tables into a folder. For a batch, write a row for each
    /// member, to FILE.csv or into a folder
    #[arg(short, long, value_name = "PATH", help_heading = "Output")]
    output: Option<PathBuf>,
    /// Write a row for each limit that each member breaks
    #[arg(long, value_name = "FILE.csv", requires = "batch", help_heading = "Output")]
    violations: Option<PathBuf>,
    /// Write each member's bus voltages
    #[arg(long, value_name = "FILE.csv", requires = "batch", help_heading = "Output")]
    voltages: Option<PathBuf>,
    /// Draw the voltage profile, or each member's lowest voltage and highest loading
    #[arg(long, value_name = "FILE.png", help_heading = "Output")]
    plot: Option<PathBuf>,
}

#[derive(Args)]
#[group(requires = "monte_carlo", conflicts_with = "scenarios")]
#[command(next_help_heading = "Batches")]
struct DrawFlags {
    /// Scale each bus's load by a factor within this much of 1
    #[arg(long, value_name = "SHARE", value_parser = parse_ratio, default_value_t = 0.1, allow_negative_numbers = true)]
    spread: f64,
    /// The same for each generator's active power
    #[arg(long, value_name = "SHARE", value_parser = parse_ratio, default_value_t = 0.0, allow_negative_numbers = true)]
    gen_spread: f64,
    /// Picks the random factors
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

pub fn run(flags: &Flags, open_device: impl OpenDevice) -> Result<Report> {
    let start = Instant::now();
    let (device, case, mut report) = flags.input.open(open_device)?;
    let case = flags.solver.prepare(case, &mut report);
    let mut files = Files::reading([&flags.input.case].into_iter().chain(&flags.scenarios))?;
    let mut solver = solver(&device, &case)?;
    if let Some(members) = flags.members(&case)? {
        let Flags { output, violations, voltages, plot, .. } = flags;
        let paths = batch::Paths { output, violations, voltages, plot };
        let job = batch::Job { name: flags.input.name(), case: &case, members };
        job.run(&mut solver, flags.solver.options(), paths, &mut files, &mut report)?;
        return Ok(report.signed(&solver.device(), start));
    }

    let names = ["buses", "generators", "branches"];
    let (solved_case, outputs) = match &flags.output {
        None => (None, Vec::new()),
        Some(path) if path.extension().is_none() || path.is_dir() => {
            (None, tables::start(path, &names, &mut files)?)
        }
        Some(path) if has_extension(path, &["m"]) => {
            (Some(files.output(path, &["m"])?), Vec::new())
        }
        Some(path) => {
            let cause = "one case has three tables, so name a folder, or a .m file";
            return Err(Error::Invalid(format!("cannot write {}: {cause}", path.display())).into());
        }
    };
    let plot = files.optional(&flags.plot, &["png"])?;
    match solver.solve(flags.solver.options())? {
        Err(failure) => describe_failure(&failure, &mut report),
        Ok(solved) => {
            solution::add_lists(&case, &solved, &mut report);
            solution::describe(&case, &solved, &mut report);
            let rows =
                [tables::buses, tables::generators, tables::branches].map(|it| it(&case, &solved));
            for (file, rows) in outputs.into_iter().zip(rows) {
                tables::write(file, rows, &mut report)?;
            }
            if let Some(file) = solved_case {
                report.say_wrote([file.path()]);
                solved.write_matpower(file, &case)?;
            }
            plot.map(|file| draw(file, &flags.input.name(), &case, &solved)).transpose()?;
            report.say_wrote(&flags.plot);
        }
    }
    Ok(report.signed(&solver.device(), start))
}

impl Flags {
    pub fn is_batch(&self) -> bool {
        self.scenarios.is_some() || self.monte_carlo.is_some()
    }

    fn members(&self, case: &Case) -> Result<Option<Members>> {
        if let Some(table) = &self.scenarios {
            let scenarios = Scenario::read(table, case, self.input.text.format()?)?;
            return Ok(Some(Members { kind: Kind::Scenarios, batch: Batch::scenarios(scenarios) }));
        }
        let DrawFlags { spread, gen_spread, seed } = self.draws;
        let plan =
            |count| MonteCarlo::new(count).load_spread(spread).gen_spread(gen_spread).seed(seed);
        Ok(self.monte_carlo.map(|count| Members {
            kind: Kind::Random,
            batch: Batch::monte_carlo(plan(count.get())),
        }))
    }
}

fn draw(file: OutputFile, name: &str, case: &Case, solution: &Solution) -> Result<()> {
    let profile = case.buses().iter().zip(&solution.buses).map(|(bus, state)| {
        let state = state.as_ref()?;
        Some(Profile {
            vm: state.voltage.vm,
            limits: [bus.vmin, bus.vmax],
            breaks_limit: state.breaks_limit,
        })
    });
    plots::voltage_profile(file, &format!("{name}: bus voltages"), &profile.collect::<Vec<_>>())
}
