//! What `contingency`, `--scenarios` and `--monte-carlo` share.

use std::path::PathBuf;

use anyhow::Result;
use ferrowarp::io::OutputFile;
use ferrowarp::power::{
    Batch, BatchSolution, Case, Options, Outcome, Solution, Solver, Summary, Voltage,
};
use ferrowarp::unstable::{Cell, CsvWriter};
use serde_json::{Map, Value, json};

use super::solution::{self, say_top, summary_keys};
use super::{branch_name, risks, tables};
use crate::outputs::Files;
use crate::plots;
use crate::report::{Report, count, number, rounded};

pub enum Members {
    /// With the index of each member's branch.
    Outages(Batch, Vec<usize>),
    Scenarios(Batch),
    Random(Batch),
}

pub struct Paths<'a> {
    pub output: &'a Option<PathBuf>,
    pub voltages: &'a Option<PathBuf>,
    pub plot: &'a Option<PathBuf>,
}

pub struct Job<'a> {
    /// The case's, for a figure.
    pub name: String,
    pub case: &'a Case,
    pub members: Members,
}

impl Members {
    fn batch(&self) -> &Batch {
        let (Self::Outages(batch, _) | Self::Scenarios(batch) | Self::Random(batch)) = self;
        batch
    }

    /// What one is called, what the list of them is, and the key that tells them apart.
    fn words(&self) -> [&'static str; 3] {
        match self {
            Self::Outages(..) => ["outage", "outages", "branch"],
            _ => ["scenario", "scenarios", "name"],
        }
    }

    fn label(&self, member: usize) -> Value {
        match self {
            Self::Outages(_, branches) => (branches[member] + 1).into(),
            _ => self.batch().name(member).into(),
        }
    }
}

/// The solved batch, as an object for each member.
struct Entries {
    case: Case,
    members: Members,
    outcomes: Vec<Outcome>,
    /// 0 for an islanded member.
    ranks: Vec<u32>,
}

impl Entries {
    fn entry(&self, member: usize) -> Map<String, Value> {
        let (outcome, rank) = (&self.outcomes[member], self.ranks[member]);
        let mut entry =
            Map::from_iter([(self.members.words()[2].into(), self.members.label(member))]);
        if let Members::Outages(_, branches) = &self.members {
            let branch = &self.case.branches()[branches[member]];
            entry.extend([
                ("from_bus".into(), branch.from.into()),
                ("to_bus".into(), branch.to.into()),
            ]);
        }
        entry.insert("status".into(), status(outcome).into());
        entry.insert("rank".into(), (rank > 0).then_some(rank).into());
        entry.extend(summary_keys(outcome.summary()));
        entry
    }

    fn rows(&self) -> impl Iterator<Item = Vec<Cell>> {
        let ends = if matches!(self.members, Members::Outages(..)) {
            &["from_bus", "to_bus"][..]
        } else {
            &[]
        };
        let (own, summary) =
            ([&[self.members.words()[2]], ends, &["status", "rank"]].concat(), summary_keys(None));
        let header =
            own.into_iter().chain(summary.keys().map(String::as_str)).map(Cell::from).collect();
        let row = |member| self.entry(member).into_values().map(cell).collect();
        [header].into_iter().chain((0..self.outcomes.len()).map(row))
    }
}

fn cell(value: Value) -> Cell {
    match value {
        Value::String(text) => Cell::Text(text),
        Value::Null => Cell::Number(f64::NAN),
        number => Cell::Text(number.to_string()),
    }
}

fn status(outcome: &Outcome) -> &'static str {
    match outcome {
        Outcome::Solved(_) => "ok",
        Outcome::Islanded => "islanded",
        _ => "not_converged",
    }
}

impl Job<'_> {
    pub fn run(
        self,
        solver: &mut Solver,
        options: Options,
        paths: Paths,
        files: &mut Files,
        report: &mut Report,
    ) -> Result<()> {
        let mut outputs = self.start_tables(paths.output, files)?.into_iter();
        let (voltages, plot) =
            (files.optional(paths.voltages, &["csv"])?, files.optional(paths.plot, &["png"])?);
        let base = match solver.solve(options)? {
            Ok(base) => base,
            Err(failure) => {
                solution::describe_failure(&failure, report);
                return Ok(());
            }
        };
        let solved = match voltages {
            Some(file) => self.solve_into(file, solver, &base, options)?,
            None => solver.solve_batch(&base, self.members.batch(), options)?,
        };

        let ranking = solved.ranking();
        self.describe(&base, &solved, &ranking, report);
        let risks = matches!(self.members, Members::Random(_))
            .then(|| risks::describe(self.case, &solved, report));
        plot.map(|file| self.draw(file, &base.summary, &solved)).transpose()?;
        let mut ranks = vec![0; solved.members.len()];
        (1..).zip(ranking).for_each(|(rank, member)| ranks[member] = rank);
        let entries = Entries {
            case: self.case.clone(),
            members: self.members,
            outcomes: solved.members,
            ranks,
        };
        outputs.next().map(|file| tables::write(file, entries.rows(), report)).transpose()?;
        for (file, rows) in outputs.zip(risks.into_iter().flatten()) {
            tables::write(file, rows, report)?;
        }
        report.say_wrote(paths.voltages.iter().chain(paths.plot));
        report.add_objects(entries.members.words()[1], entries.outcomes.len(), move |it| {
            entries.entry(it).into()
        });
        Ok(())
    }

    /// The table of the members, and in a folder those of a Monte Carlo run's risks.
    fn start_tables(&self, output: &Option<PathBuf>, files: &mut Files) -> Result<Vec<OutputFile>> {
        match (output, &self.members) {
            (None, _) => Ok(Vec::new()),
            (Some(file), _) if file.extension().is_some() && !file.is_dir() => {
                Ok(vec![files.output(file, &["csv"])?])
            }
            (Some(folder), Members::Random(_)) => {
                tables::start(folder, &["scenarios", "buses", "branches"], files)
            }
            (Some(folder), members) => tables::start(folder, &[members.words()[1]], files),
        }
    }

    /// Solves the batch, and writes a row of voltages for each member as it comes.
    fn solve_into(
        &self,
        file: OutputFile,
        solver: &mut Solver,
        base: &Solution,
        options: Options,
    ) -> Result<BatchSolution> {
        let (mut table, buses) = (CsvWriter::new(file), self.case.buses());
        let names =
            |part| buses.iter().map(move |bus| Cell::Text(format!("{part}_{}", bus.number)));
        table.row(
            [self.members.words()[2].into()].into_iter().chain(names("vm")).chain(names("va")),
        )?;
        let write = |member, voltages: Option<&[Option<Voltage>]>| {
            let part = |part: fn(Voltage) -> f64| {
                let at = move |bus: usize| voltages.and_then(|it| it[bus]).map_or(f64::NAN, part);
                (0..buses.len()).map(at).map(Cell::Number)
            };
            let label = [cell(self.members.label(member))].into_iter();
            table.row(label.chain(part(|it| it.vm)).chain(part(|it| it.va)))
        };
        let solved =
            solver.solve_batch_with_voltages(base, self.members.batch(), options, write)?;
        table.finish()?;
        Ok(solved)
    }

    fn describe(
        &self,
        base: &Solution,
        solved: &BatchSolution,
        ranking: &[usize],
        report: &mut Report,
    ) {
        let [ok, islanded, failed] = ["ok", "islanded", "not_converged"]
            .map(|word| solved.members.iter().filter(|it| status(it) == word).count());
        report.set("base", summary_keys(Some(&base.summary)));
        report.set("counts", json!({ "ok": ok, "islanded": islanded, "not_converged": failed }));
        report.say(format!(
            "Limits that the case itself breaks: {}",
            solution::broken_limits(self.case, base)
        ));
        let summaries = solved.members.iter().filter_map(Outcome::summary);
        let breaking = summaries.filter(|it| it.severity > 0.0).count();
        let [noun, plural, key] = self.members.words();
        report.say(format!(
            "{}: {ok} solved, {islanded} islanded, {failed} not converged. {breaking} of the solved \
             break a voltage limit or a rating",
            count(solved.members.len(), noun)
        ));

        let name = |member: usize| match &self.members {
            Members::Outages(_, branches) => branch_name(self.case, branches[member]),
            other => other.batch().name(member).escape_debug().to_string(),
        };
        let (unsolved, worst) = ranking.split_at(failed);
        say_top(report, "Not converged", [key], unsolved.iter().map(|&it| vec![name(it)]));
        let row = |&member: &usize| {
            let it = solved.members[member].summary()?;
            let loading = it.max_loading.zip(it.max_loading_branch);
            Some(vec![
                name(member),
                rounded(it.severity, 4),
                it.voltage_violations.to_string(),
                it.overloads.to_string(),
                format!("{:.4} at {}", it.min_vm, it.min_vm_bus),
                loading.map_or("-".into(), |(loading, branch)| {
                    format!("{loading:.1}% on {}", branch + 1)
                }),
                number(it.losses),
            ])
        };
        let header = [
            key,
            "severity",
            "bad voltages",
            "overloads",
            "lowest voltage",
            "highest loading",
            "losses (MW)",
        ];
        say_top(
            report,
            &format!("The worst {plural} that are solved"),
            header,
            worst.iter().filter_map(row),
        );
    }

    fn draw(&self, file: OutputFile, base: &Summary, solved: &BatchSolution) -> Result<()> {
        let label = if base.max_loading.is_some() { "highest loading (%)" } else { "losses (MW)" };
        let point = |it: &Summary| {
            let height = base.max_loading.map_or(Some(it.losses), |_| it.max_loading);
            ((it.min_vm, height.unwrap_or(0.0)), it.severity > 0.0)
        };
        let points: Vec<_> =
            solved.members.iter().filter_map(Outcome::summary).map(point).collect();
        let title =
            format!("{}: {} solved", self.name, count(points.len(), self.members.words()[0]));
        plots::members(file, &title, label, point(base).0, &points)
    }
}
