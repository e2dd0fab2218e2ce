//! The commands of the power field.

mod batch;
mod contingency;
mod flow;
mod matrices;
mod members;
mod risks;
mod solution;
mod tables;
mod unsolved;
mod violations;

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, Subcommand, ValueEnum};
use ferrowarp::Device;
use ferrowarp::power::{Case, Rating, Solver, SolverOptions, Start};

use super::input::{OpenDevice, TextFlags, open_and_read};
use crate::progress;
use crate::report::{Report, count};

#[derive(Subcommand)]
pub enum PowerCommand {
    /// Solve a grid's AC power flow, or thousands of variants of it
    #[command(after_help = "Examples, on the files that `ferrowarp demo` writes:\n  \
        ferrowarp powerflow ferrowarp-demo/valley.m -o solved --plot voltages.png\n  \
        ferrowarp powerflow ferrowarp-demo/valley.m --monte-carlo 1000 --gen-spread 0.5")]
    Powerflow(flow::Flags),
    /// Take out branches or generators of a grid in turn, and rank the outages by what they break
    #[command(after_help = "Example, on the files that `ferrowarp demo` writes:\n  \
        ferrowarp contingency ferrowarp-demo/valley.m --solve-islands -o outages")]
    Contingency(contingency::Flags),
    /// Assemble a grid's admittance matrix
    #[command(after_help = "Example, on the files that `ferrowarp demo` writes:\n  \
        ferrowarp ybus ferrowarp-demo/valley.m -o ybus.mtx --plot ybus.png")]
    Ybus(matrices::Flags),
    /// Assemble the Jacobian of a grid's power flow, at its starting voltages
    #[command(after_help = "Example, on the files that `ferrowarp demo` writes:\n  \
        ferrowarp jacobian ferrowarp-demo/valley.m -o jacobian.mtx --plot jacobian.png")]
    Jacobian {
        #[command(flatten)]
        flags: matrices::Flags,
        #[command(flatten)]
        start: StartFlag,
    },
}

impl PowerCommand {
    pub fn is_batch(&self) -> bool {
        match self {
            Self::Powerflow(flags) => flags.is_batch(),
            other => matches!(other, Self::Contingency(_)),
        }
    }

    pub fn run(&self, open_device: impl OpenDevice) -> Result<Report> {
        match self {
            Self::Powerflow(flags) => flow::run(flags, open_device),
            Self::Contingency(flags) => contingency::run(flags, open_device),
            Self::Ybus(flags) => matrices::ybus(flags, open_device),
            Self::Jacobian { flags, start } => {
                matrices::jacobian(flags, start.start(), open_device)
            }
        }
    }
}

#[derive(Args)]
struct CaseFlags {
    /// A MATPOWER case, PSS/E RAW 32 to 35, or an IEEE CDF file
    case: PathBuf,
    #[command(flatten)]
    text: TextFlags,
}

impl CaseFlags {
    /// Also starts a report with the case's size.
    fn open(&self, open_device: impl OpenDevice) -> Result<(Device, Case, Report)> {
        let format = self.text.format()?;
        let (device, case) = open_and_read(open_device, false, || Case::read(&self.case, format))?;
        let mut report = Report::new();
        for warning in case.warnings() {
            report.add_note(warning);
            // With standard error closed, the JSON still has it.
            let _ =
                writeln!(io::stderr(), "ferrowarp: warning: {}: {warning}", self.case.display());
        }
        report.say(format!(
            "{}, {} and {}",
            count(case.buses().len(), "bus"),
            count(case.generators().len(), "generator"),
            count(case.branches().len(), "branch")
        ));
        Ok((device, case, report))
    }

    /// What a figure's title calls the case.
    fn name(&self) -> String {
        self.case.file_prefix().unwrap_or_default().to_string_lossy().into()
    }
}

#[derive(Args)]
pub struct StartFlag {
    /// Start from 1 p.u. and the slack's angle, and not from the case's voltages
    #[arg(long)]
    flat_start: bool,
}

impl StartFlag {
    fn start(&self) -> Start {
        if self.flat_start { Start::Flat } else { Start::Case }
    }
}

#[derive(Args)]
struct SolverFlags {
    #[command(flatten)]
    start: StartFlag,
    /// Hold each generator to its reactive limits, and let its bus's voltage go
    #[arg(long)]
    enforce_q_limits: bool,
    /// Share the slack's part among the generators of PV and slack buses, in proportion to their MW
    #[arg(long)]
    distributed_slack: bool,
    /// Where the grid is split, solve its main part, and report the load and generation lost
    #[arg(long)]
    solve_islands: bool,
    /// The rating that loadings are measured against
    #[arg(long, value_enum, ignore_case = true, default_value = "a")]
    rating: RatingFlag,
    /// The largest mismatch that counts as solved, in per unit
    #[arg(long, value_name = "PU", default_value = "1e-8", allow_negative_numbers = true)]
    tolerance: f64,
    /// The steps that Newton's method has
    #[arg(long, value_name = "N", default_value_t = 10)]
    max_iterations: u32,
}

#[derive(Clone, Copy, ValueEnum)]
enum RatingFlag {
    A,
    B,
    C,
}

impl SolverFlags {
    /// The case as these flags have it solved.
    fn prepare(&self, case: Case, report: &mut Report) -> Case {
        let case = case.rated([Rating::A, Rating::B, Rating::C][self.rating as usize]);
        let in_service = case.branches_in_service().map(|it| &case.branches()[it]);
        let unrated =
            in_service.filter(|it| it.ratings[0] > 0.0 && case.rating_of(it) <= 0.0).count();
        if unrated > 0 {
            let branches = count(unrated, "branch");
            report.note(&format!(
                "{branches} with a rating A but not the chosen one cannot overload"
            ));
        }
        if !self.solve_islands {
            return case;
        }
        let main_part = case.clone().without_islands();
        unsolved::describe_islands(&case, &main_part, report);
        main_part
    }

    fn options(&self) -> SolverOptions {
        (SolverOptions::default().start(self.start.start()).enforce_q_limits(self.enforce_q_limits))
            .distribute_slack(self.distributed_slack)
            .solve_islands(self.solve_islands)
            .tolerance(self.tolerance)
            .max_iterations(self.max_iterations)
    }
}

fn solver(device: &Device, case: &Case) -> Result<Solver> {
    let mut solver = Solver::new(device, case)?;
    solver.on_progress(progress::listener());
    Ok(solver)
}

/// A branch as a person knows it: by its row from 1, and its ends.
fn branch_name(case: &Case, index: usize) -> String {
    let branch = &case.branches()[index];
    format!("{} ({} to {})", index + 1, branch.from, branch.to)
}
