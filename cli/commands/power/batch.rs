//! What `contingency`, `--scenarios` and `--monte-carlo` share.

use std::path::PathBuf;

use anyhow::Result;
use ferrowarp::io::OutputFile;
use ferrowarp::power::{
    BatchSolution, Case, Lost, Outcome, Solution, Solver, SolverOptions, Summary, Voltage,
};
use ferrowarp::unstable::{Cell, CsvWriter};
use serde_json::json;

use super::members::{Entries, Kind, Members, status};
use super::solution::{self, summary_keys};
use super::tables::say_top;
use super::unsolved::describe_failure;
use super::{branch_name, risks, tables, violations};
use crate::outputs::Files;
use crate::plots;
use crate::report::{Report, count, number, rounded};

pub struct Paths<'a> {
    pub output: &'a Option<PathBuf>,
    pub violations: &'a Option<PathBuf>,
    pub voltages: &'a Option<PathBuf>,
    pub plot: &'a Option<PathBuf>,
}

pub struct Job<'a> {
    /// The case's, for a figure.
    pub name: String,
    pub case: &'a Case,
    pub members: Members,
}

impl Job<'_> {
    pub fn run(
        self,
        solver: &mut Solver,
        options: SolverOptions,
        paths: Paths,
        files: &mut Files,
        report: &mut Report,
    ) -> Result<()> {
        let (kind, batch) = (self.members.kind, &self.members.batch);
        let mut outputs = self.start_tables(&paths, files)?;
        let in_folder = outputs.get(1).is_some() && kind != Kind::Random;
        let listing =
            if in_folder { outputs.pop() } else { files.optional(paths.violations, &["csv"])? };
        let (voltages, plot) =
            (files.optional(paths.voltages, &["csv"])?, files.optional(paths.plot, &["png"])?);
        let base = match solver.solve(options)? {
            Ok(base) => base,
            Err(failure) => {
                describe_failure(&failure, report);
                return Ok(());
            }
        };
        let options = options.list_violations(listing.is_some());
        let solved = match voltages {
            Some(file) => self.solve_into(file, solver, &base, options)?,
            None => solver.solve_batch(&base, batch, options)?,
        };

        let ranking = solved.ranking();
        self.describe(&base, &solved, &ranking, report);
        let risks = (kind == Kind::Random).then(|| risks::describe(self.case, &solved, report));
        if let Some(file) = listing {
            violations::describe(self.case, batch, &solved.violations, report);
            tables::write(file, violations::rows(self.case, batch, &solved.violations), report)?;
        }
        plot.map(|file| self.draw(file, &base.summary, &solved)).transpose()?;
        let mut ranks = vec![0; solved.members.len()];
        (1..).zip(ranking).for_each(|(rank, member)| ranks[member] = rank);
        let entries = Entries {
            case: self.case.clone(),
            members: self.members,
            outcomes: solved.members,
            ranks,
        };
        let mut outputs = outputs.into_iter();
        outputs.next().map(|file| tables::write(file, entries.rows(), report)).transpose()?;
        for (file, rows) in outputs.zip(risks.into_iter().flatten()) {
            tables::write(file, rows, report)?;
        }
        report.say_wrote(paths.voltages.iter().chain(paths.plot));
        report.add_objects(kind.words()[1], entries.outcomes.len(), move |it| {
            entries.entry(it).into()
        });
        Ok(())
    }

    /// The table of the members. A folder also has a Monte Carlo run's risks, or else the violations,
    /// unless those have a file of their own.
    fn start_tables(&self, paths: &Paths, files: &mut Files) -> Result<Vec<OutputFile>> {
        let own = self.members.kind.words()[1];
        match (paths.output, self.members.kind) {
            (None, _) => Ok(Vec::new()),
            (Some(file), _) if file.extension().is_some() && !file.is_dir() => {
                Ok(vec![files.output(file, &["csv"])?])
            }
            (Some(folder), Kind::Random) => {
                tables::start(folder, &[own, "buses", "branches"], files)
            }
            (Some(folder), _) if paths.violations.is_some() => tables::start(folder, &[own], files),
            (Some(folder), _) => tables::start(folder, &[own, "violations"], files),
        }
    }

    /// Solves the batch, and writes a row of voltages for each member as it comes.
    fn solve_into(
        &self,
        file: OutputFile,
        solver: &mut Solver,
        base: &Solution,
        options: SolverOptions,
    ) -> Result<BatchSolution> {
        let (mut table, buses) = (CsvWriter::new(file), self.case.buses());
        let names =
            |part| buses.iter().map(move |bus| Cell::Text(format!("{part}_{}", bus.number)));
        table.row(["name".into()].into_iter().chain(names("vm")).chain(names("va")))?;
        let write = |member, voltages: Option<&[Option<Voltage>]>| {
            let part = |part: fn(Voltage) -> f64| {
                let at = move |bus: usize| voltages.and_then(|it| it[bus]).map_or(f64::NAN, part);
                (0..buses.len()).map(at).map(Cell::Number)
            };
            let label = [Cell::Text(self.members.batch.name(member))].into_iter();
            table.row(label.chain(part(|it| it.vm)).chain(part(|it| it.va)))
        };
        let solved = solver.solve_batch_with_voltages(base, &self.members.batch, options, write)?;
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
        let [noun, plural] = self.members.kind.words();
        report.say(format!(
            "{}: {ok} solved, {islanded} islanded, {failed} not converged. {breaking} of the solved \
             break a voltage limit or a rating",
            count(solved.members.len(), noun)
        ));

        if base.summary.max_loading.is_none() {
            report.note("no branch has a rating, so none can overload");
        }
        if islanded > 0 {
            report.say("--solve-islands solves the main part of a grid that is split");
        }

        let name = |member: usize| self.name_of(member);
        let (unsolved, worst) = ranking.split_at(failed);
        say_top(report, "Not converged", [noun], unsolved.iter().map(|&it| vec![name(it)]));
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
            noun,
            "severity",
            "voltage violations",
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
        self.describe_splits(solved, report);
    }

    fn describe_splits(&self, solved: &BatchSolution, report: &mut Report) {
        let lost = |(member, it): (usize, &Outcome)| Some((member, it.summary()?.lost));
        let mut splits: Vec<_> = solved.members.iter().enumerate().filter_map(lost).collect();
        splits.retain(|(_, lost)| lost.buses > 0);
        splits.sort_by(|a, b| b.1.load.total_cmp(&a.1.load));
        let noun = self.members.kind.words()[0];
        let title =
            format!("The most load lost, among {} that split the grid", count(splits.len(), noun));
        let row = |(member, it): (usize, Lost)| {
            vec![self.name_of(member), it.buses.to_string(), number(it.load), number(it.generation)]
        };
        say_top(
            report,
            &title,
            [noun, "buses", "load (MW)", "generation (MW)"],
            splits.into_iter().map(row),
        );
    }

    /// What the summary calls a member.
    fn name_of(&self, member: usize) -> String {
        let name = self.members.batch.name(member);
        match self.members.only_outage(member) {
            [Some(it), _] if name == format!("branch {}", it + 1) => {
                format!("branch {}", branch_name(self.case, it))
            }
            _ => name,
        }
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
            format!("{}: {} solved", self.name, count(points.len(), self.members.kind.words()[0]));
        plots::members(file, &title, label, point(base).0, &points)
    }
}
