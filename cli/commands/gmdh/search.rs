//! `ferrowarp gmdh`.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
use csv::StringRecord;
use ferrowarp::Error;
use ferrowarp::gmdh::{
    Columns, Criterion, Dataset, Holdout, NoModel, Search, SearchOptions, Split,
};

use super::summary;
use crate::commands::input::{OpenDevice, TextFlags, open_and_read, parse_share};
use crate::interruptions::GentleStop;
use crate::outputs::{self, Files};
use crate::report::{Report, Unsolved, count};
use crate::{cluster, plots, progress};

/// The time between two saves of a checkpoint.
const SAVE_EVERY: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, ValueEnum)]
enum CriterionFlag {
    /// The squared error on the test rows
    Regularity,
    /// That, plus the same with the test rows and the others swapped
    SymmetricRegularity,
    /// How far the fit on the test rows differs from that on the others
    Bias,
    /// The squared error of each row, as predicted from all the others
    Press,
    /// Akaike's information criterion
    Aic,
    /// The Bayesian information criterion, which favours fewer terms
    Bic,
}

#[derive(Args)]
pub struct Flags {
    /// A table with a row for each observation: CSV, TSV or .xlsx, or - for standard input
    data: PathBuf,
    /// The column to predict
    #[arg(long, value_name = "COLUMN")]
    target: String,
    /// The columns to predict it from [default: all others that hold numbers]
    #[arg(long, value_name = "A,B,...", value_parser = names)]
    features: Vec<StringRecord>,
    /// Columns to leave out of that default
    #[arg(long, value_name = "A,B,...", value_parser = names, conflicts_with = "features")]
    exclude: Vec<StringRecord>,
    /// Columns of categories. Each level but the first becomes a term of 0 and 1; A=LEVEL picks the first
    #[arg(long, value_name = "A,B,...", value_parser = names)]
    categorical: Vec<StringRecord>,
    /// Keep this share of the rows, at the end, from the search, and give the best model's error there
    #[arg(long, value_name = "SHARE", value_parser = parse_share, allow_negative_numbers = true)]
    holdout: Option<f64>,
    /// Pick those rows at random, from this seed
    #[arg(long, value_name = "SEED", requires = "holdout")]
    seed: Option<u64>,
    #[command(flatten)]
    text: TextFlags,

    /// With 2, the features' squares and products are terms too
    #[arg(long, value_name = "1|2", default_value_t = 1, help_heading = "Models")]
    degree: u32,
    /// The most terms in a model [default: no limit]
    #[arg(long, value_name = "K", help_heading = "Models")]
    max_terms: Option<usize>,
    /// Terms that every model must have, such as age or age*dose
    #[arg(long, value_name = "A,B,...", value_parser = names, help_heading = "Models")]
    include: Vec<StringRecord>,
    /// How a model is judged; lower is better
    #[arg(
        long,
        value_enum,
        ignore_case = true,
        default_value = "regularity",
        help_heading = "Models"
    )]
    criterion: CriterionFlag,
    /// Test on rows E, 2E, 3E and so on [default: 3]
    #[arg(long, value_name = "E", conflicts_with = "test_fraction", help_heading = "Models")]
    test_every: Option<usize>,
    /// Test on this share of the rows, at the end
    #[arg(long, value_name = "SHARE", value_parser = parse_share, allow_negative_numbers = true, help_heading = "Models")]
    test_fraction: Option<f64>,

    /// Save the search here as it goes, and go on from here if the file exists
    #[arg(long, value_name = "FILE", help_heading = "Search")]
    checkpoint: Option<PathBuf>,
    /// Allow more than 2^50 subsets
    #[arg(long, help_heading = "Search")]
    force: bool,
    /// Visit even the subsets that a bound rules out, to measure the speed
    #[arg(long, help_heading = "Search")]
    no_pruning: bool,

    /// List this many of the best models
    #[arg(long, value_name = "N", default_value_t = 1, help_heading = "Output")]
    top: usize,
    /// Write the best model, for `predict`
    #[arg(short, long, value_name = "FILE.json", help_heading = "Output")]
    output: Option<PathBuf>,
    /// Draw the criterion against size, and predicted against observed
    #[arg(long, value_name = "FILE.png", help_heading = "Output")]
    plot: Option<PathBuf>,
}

/// A list is a row of CSV, so that a name with a comma can be quoted.
fn names(list: &str) -> Result<StringRecord> {
    let mut reader = csv::ReaderBuilder::new().has_headers(false).from_reader(list.as_bytes());
    Ok(reader.records().next().context("the list is empty")??)
}

impl Flags {
    fn options(&self) -> SearchOptions {
        let criterion = match self.criterion {
            CriterionFlag::Regularity => Criterion::Regularity,
            CriterionFlag::SymmetricRegularity => Criterion::SymmetricRegularity,
            CriterionFlag::Bias => Criterion::Bias,
            CriterionFlag::Press => Criterion::Press,
            CriterionFlag::Aic => Criterion::Aic,
            CriterionFlag::Bic => Criterion::Bic,
        };
        let options =
            (SearchOptions::default().criterion(criterion).degree(self.degree).top(self.top))
                .max_terms(self.max_terms.unwrap_or(usize::MAX))
                .pruning(!self.no_pruning)
                .force(self.force);
        let split = self.test_every.map(Split::Every).or(self.test_fraction.map(Split::Last));
        self.include
            .iter()
            .flatten()
            .fold(split.into_iter().fold(options, SearchOptions::split), SearchOptions::include)
    }

    fn holdout(&self) -> Option<Holdout> {
        let share = self.holdout?;
        Some(self.seed.map_or(Holdout::Last(share), |seed| Holdout::Random { share, seed }))
    }

    fn criterion_name(&self) -> String {
        self.criterion.to_possible_value().map(|it| it.get_name().into()).unwrap_or_default()
    }
}

pub fn run(flags: &Flags, open_device: impl OpenDevice) -> Result<Report> {
    let (start, mut files) = (Instant::now(), Files::reading([&flags.data])?);
    let (output, plot) =
        (files.optional(&flags.output, &["json"])?, files.optional(&flags.plot, &["png"])?);
    flags.checkpoint.as_deref().map(|path| files.output_of_any_name(path)).transpose()?;
    flags.checkpoint.as_deref().map(cluster::require_same_file).transpose()?;
    let (format, criterion) = (flags.text.format()?, flags.criterion_name());
    let columns =
        flags.features.iter().flatten().fold(Columns::target(&flags.target), Columns::feature);
    let columns = flags.categorical.iter().flatten().fold(columns, Columns::categorical);
    let columns = flags.exclude.iter().flatten().fold(columns, Columns::exclude);
    let (device, data) =
        open_and_read(open_device, false, || Dataset::read(&flags.data, &columns, format))?;
    let (data, held_out) = match flags.holdout() {
        Some(holdout) => data.hold_out(holdout).map(|(kept, held)| (kept, Some(held)))?,
        None => (data, None),
    };
    let mut search = Search::new(&device, &data, &flags.options())?;

    let mut report = Report::new();
    summary::describe_data(&mut report, &data, &search, &criterion);
    if let Some(rows) = &held_out {
        report.say(format!("Left out for the holdout: {}", count(rows.rows(), "row")));
    }
    let resumed =
        flags.checkpoint.as_deref().filter(|path| path.metadata().is_ok_and(|it| it.len() > 0));
    if let Some(path) = resumed {
        search.resume(path)?;
        report.say(format!("Going on from {}", path.display()));
    }
    let searching = Instant::now();
    let stop = search_until_stopped(&mut search, flags.checkpoint.as_deref(), &mut report)?;
    let seconds = searching.elapsed().as_secs_f64();

    match search.selection() {
        Ok(selection) => {
            selection.best().model.check()?;
            summary::describe_models(&mut report, &selection, &criterion);
            if let Some(rows) = &held_out {
                summary::describe_holdout(&mut report, rows, selection.best(), data.rows())?;
            }
            let timed = (flags.no_pruning && resumed.is_none()).then_some(seconds);
            summary::describe_effort(&mut report, &selection, search.subsets(), timed);
            if !selection.is_proven {
                report.set_unsolved(interrupted(stop.is_saved));
            } else {
                let model = &selection.best().model;
                output.map(|file| model.write(file)).transpose()?;
                if let Some(file) = plot {
                    plots::selection(
                        file,
                        &selection,
                        &criterion,
                        data.target().1,
                        &model.predict(&data.features())?,
                    )?;
                }
                report.say_wrote(flags.output.iter().chain(&flags.plot));
            }
        }
        Err(_) if !stop.has_ended => report.set_unsolved(interrupted(stop.is_saved)),
        Err(reason) => report.set_unsolved(unsolved(reason)),
    }
    Ok(report.signed(&search.device(), start))
}

struct Stop {
    has_ended: bool,
    is_saved: bool,
}

/// Runs to the end or to the first Ctrl-C, and saves the checkpoint on the way and at either.
fn search_until_stopped(
    search: &mut Search,
    checkpoint: Option<&Path>,
    report: &mut Report,
) -> Result<Stop> {
    let (_gentle, bar) = (GentleStop::begin(), progress::listener());
    search.on_progress(
        move |done| if GentleStop::is_asked() { ControlFlow::Break(()) } else { bar(done) },
    );
    let (checkpoint, mut time) = (checkpoint.filter(|_| search.subsets() > 0.0), Duration::ZERO);
    loop {
        let (has_ended, is_cancelled) = match search.run_for(time) {
            Err(Error::Cancelled) => (false, true),
            has_ended => (has_ended?, false),
        };
        let mut save = |path| -> Result<()> { Ok(search.save(outputs::start(path)?)?) };
        let saved = match checkpoint.map(&mut save) {
            // The first save comes at once, to find a disk that fails. Later, the work is worth more.
            Some(Err(error)) if time.is_zero() => return Err(error),
            saved => saved,
        };
        if has_ended || is_cancelled {
            // This clears the bar away.
            search.on_progress(|_| ControlFlow::Continue(()));
            if let Some(Err(error)) = &saved {
                report.note(&format!("the checkpoint is out of date: {error:#}"));
            }
            return Ok(Stop { has_ended, is_saved: matches!(saved, Some(Ok(()))) });
        }
        time = SAVE_EVERY;
    }
}

fn interrupted(is_saved: bool) -> Unsolved {
    let advice = match is_saved {
        true => {
            "stopped early, so the models are not proven the best; the same command goes on from the checkpoint"
        }
        false => {
            "stopped early, so the models are not proven the best; with --checkpoint, a search can go on later"
        }
    };
    Unsolved { status: Unsolved::INTERRUPTED, advice }
}

fn unsolved(reason: NoModel) -> Unsolved {
    let (status, advice) = match reason {
        NoModel::TooFewRows => (
            "too_few_rows",
            "too few rows: each set that is fitted on needs three, and a split needs a test row; --features can leave out a column with many gaps",
        ),
        NoModel::ConstantTarget => ("constant_target", "the target is the same in every row"),
        _ => (
            "no_model",
            "no model can be fitted: there is no term, or every subset is collinear, or under press rests on a single row",
        ),
    };
    Unsolved { status, advice }
}
