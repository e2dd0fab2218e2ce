//! `ferrowarp idw --time`: a mean map for each period of some stations' readings.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use clap::{Args, ValueEnum};
use ferrowarp::io::{Crs, OutputFile, RasterWriter};
use ferrowarp::maps::{Aggregate, Estimates, Idw, Period, Points, Readings, Samples};
use ferrowarp::{Device, DeviceUsed, Error, Grid};

use super::flags::Target;
use super::idw::Flags;
use super::job::{Estimator, point_rows};
use super::layer::{self, Layer};
use super::{OpenDevice, open_and_read, report_on};
use crate::outputs::{self, Files};
use crate::plots::{self, MOST_PANELS, Panel, Values};
use crate::report::{Report, count, number};
use crate::stations::StationMeans;
use crate::{cluster, progress};

#[derive(Clone, Copy, ValueEnum)]
enum AggregateFlag {
    /// Each hour of each day, as 2016-03-15T01
    Hour,
    /// Each day, as 2016-03-15
    Day,
    /// Each month, as 2016-03
    Month,
    /// Monday to Sunday
    Weekday,
    /// Two periods: weekdays and weekend
    Workweek,
}

#[derive(Args)]
#[command(next_help_heading = "Time")]
pub struct TimeFlags {
    /// The column of time stamps, each of which makes one map
    #[arg(long, value_name = "COL", requires = "aggregate", conflicts_with = "cross_validate")]
    time: Option<String>,
    /// The periods over which those maps are averaged; `-o map.tif` writes map_LABEL.tif
    #[arg(
        long,
        value_enum,
        ignore_case = true,
        value_name = "PERIOD",
        requires = "time",
        conflicts_with = "cross_validate"
    )]
    aggregate: Option<AggregateFlag>,
    /// Only the periods with these labels, such as 2016-01,2016-05
    #[arg(
        long,
        value_name = "LABEL,...",
        value_delimiter = ',',
        requires = "time",
        conflicts_with = "cross_validate"
    )]
    periods: Vec<String>,
    /// The column of the stations' names [default: `station`, `site` or `name`]
    #[arg(long, value_name = "COL", requires = "time", conflicts_with = "cross_validate")]
    station: Option<String>,
    /// Write each station's mean in each period, and the mean over the stations
    #[arg(long, value_name = "FILE.csv", requires = "time", conflicts_with = "cross_validate")]
    station_means: Option<PathBuf>,
    /// Draw those means
    #[arg(long, value_name = "NAME.png", requires = "time", conflicts_with = "cross_validate")]
    station_plot: Option<PathBuf>,
}

impl TimeFlags {
    /// The column of stamps and how they are gathered, if the table is a series.
    pub fn series(&self) -> Option<(&str, Aggregate)> {
        self.time.as_deref().zip(self.aggregate.map(|flag| match flag {
            AggregateFlag::Hour => Aggregate::Hour,
            AggregateFlag::Day => Aggregate::Day,
            AggregateFlag::Month => Aggregate::Month,
            AggregateFlag::Weekday => Aggregate::Weekday,
            AggregateFlag::Workweek => Aggregate::Workweek,
        }))
    }

    /// Keeps the periods that `--periods` names, if it names any.
    fn select(&self, mut periods: Vec<Period>) -> ferrowarp::Result<Vec<Period>> {
        let names =
            |label: &String, period: &Period| label.trim().eq_ignore_ascii_case(period.label());
        if let Some(unknown) =
            self.periods.iter().find(|label| !periods.iter().any(|it| names(label, it)))
        {
            let (first, last) = (periods[0].label(), periods[periods.len() - 1].label());
            return Err(Error::Invalid(format!(
                "--periods names {unknown:?}, which is no period with readings; under this --aggregate they run from {first} to {last}"
            )));
        }
        periods.retain(|it| {
            self.periods.is_empty() || self.periods.iter().any(|label| names(label, it))
        });
        Ok(periods)
    }
}

pub fn run(
    flags: &Flags,
    column: &str,
    aggregate: Aggregate,
    mut files: Files,
    open_device: impl OpenDevice,
) -> Result<Report> {
    let (start, Flags { input, target, time, .. }) = (Instant::now(), flags);
    let plot = files.optional(&target.plot, &["png"])?;
    let table = files.optional(&time.station_means, &["csv"])?;
    let chart = files.optional(&time.station_plot, &["png"])?;
    let columns = time.station.as_ref().map_or(input.columns(), |it| input.columns().station(it));
    let read = || Readings::read(&input.samples, &columns, column, input.format()?);
    let (device, readings) = &open_and_read(open_device, false, read)?;
    let (stations, periods) = (readings.stations(), &time.select(readings.periods(aggregate))?);
    if plot.is_some() && periods.len() > MOST_PANELS {
        let cause = format!(
            "--plot shows at most {MOST_PANELS} periods, not {}; pick some with --periods",
            periods.len()
        );
        return Err(Error::Invalid(cause).into());
    }

    let means = StationMeans::new(readings, periods);
    let (report, parts) = (report_on(stations, "station"), means.parts());
    // This also checks the options before any file is written.
    let (used, listener) =
        (Idw::new(device, stations, flags.options())?.device(), Arc::new(progress::listener()));
    let mut series =
        PeriodsJob { flags, device, stations, periods, plot, listener, report, parts, used };
    match target.resolve(input, stations, periods.len())? {
        Some(Target::Points(points)) => {
            series.points(&points, files.optional(&target.output, &["csv"])?)?
        }
        Some(place @ Target::Grid(grid, crs)) => {
            periods.iter().try_for_each(|period| flags.check_range(&place, period.stations()))?;
            series.grids(&grid, crs, &mut files)?;
        }
        _ => series.say_periods(&[], |_| Vec::new()),
    }

    let PeriodsJob { mut report, parts, used, .. } = series;
    report.add_list("periods", parts);
    if let Some(file) = table {
        outputs::write_csv(file, [means.header()].into_iter().chain(means.rows()))?;
    }
    if let Some(file) = chart {
        let name = stations.names()[2];
        plots::trends(file, &format!("Mean {name} at each station"), &[means.trend(name)])?;
    }
    report.say_wrote([&target.plot, &time.station_means, &time.station_plot].into_iter().flatten());
    Ok(report.signed(&used, start))
}

/// The periods, and what has been found of them.
struct PeriodsJob<'a> {
    flags: &'a Flags,
    device: &'a Device,
    stations: &'a Samples,
    periods: &'a [Period],
    plot: Option<OutputFile>,
    listener: Arc<dyn Fn(f64) -> ControlFlow<()> + Send + Sync>,
    report: Report,
    /// One for each period.
    parts: Vec<Report>,
    /// Where the latest period ran.
    used: DeviceUsed,
}

impl PeriodsJob<'_> {
    /// A rank other than the leader gets no result, but has its part in every period.
    fn help<T>(&mut self, mut job: impl FnMut(&mut Idw) -> ferrowarp::Result<T>) -> Result<()> {
        if cluster::is_leader() {
            return Ok(());
        }
        for index in 0..self.periods.len() {
            match self.solve(index, &mut job) {
                Ok(_) | Err(Error::Dismissed) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Err(Error::Dismissed.into())
    }

    /// Gives `job` the solver of one period.
    fn solve<T>(
        &mut self,
        index: usize,
        job: impl FnOnce(&mut Idw) -> ferrowarp::Result<T>,
    ) -> ferrowarp::Result<T> {
        let mut idw = Idw::for_period(self.device, &self.periods[index], self.flags.options())?;
        let (listener, periods) = (Arc::clone(&self.listener), self.periods.len());
        idw.on_progress(move |done| listener((index as f64 + done) / periods as f64));
        let answer = job(&mut idw)?;
        self.used = idw.device();
        Ok(answer)
    }

    fn points(&mut self, points: &Points, output: Option<OutputFile>) -> Result<()> {
        /// The periods that fit across a summary.
        const SHOWN: usize = 7;
        let (places, periods) = (points.places(), self.periods);
        self.help(|idw| idw.at(places))?;
        let all = (0..periods.len()).map(|index| self.solve(index, |idw| idw.at(places)));
        let all: Vec<Vec<f64>> = all.collect::<Result<_, _>>()?;
        let columns: Vec<_> =
            periods.iter().map(Period::label).zip(all.iter().map(Vec::as_slice)).collect();

        self.say_periods(&[], |_| Vec::new());
        if periods.len() <= SHOWN {
            let header =
                self.stations.names().into_iter().take(2).chain(periods.iter().map(Period::label));
            self.report
                .say_first_rows(header.map(String::from).collect(), point_rows(places, &columns));
        } else if output.is_none() {
            self.report.say("-o and --json give each period's predictions");
        }
        if all.iter().flatten().any(|value| value.is_nan()) {
            self.report.say("Some points have no estimate in some periods: no station is in reach");
        }
        if let Some(file) = output {
            points.write_csv(file, &columns)?;
            self.report.say_wrote(&self.flags.target.output);
        }
        self.draw(all.iter().map(|values| Values::Points(places, values)))?;
        self.parts.iter_mut().zip(all).for_each(|(part, values)| part.set("predictions", values));
        Ok(())
    }

    fn grids(&mut self, grid: &Grid, crs: Crs, files: &mut Files) -> Result<()> {
        let (flags, periods) = (self.flags, self.periods);
        let labeled = |path| periods.iter().map(move |period| with_label(path, period.label()));
        let paths: Vec<PathBuf> =
            flags.target.output.as_deref().into_iter().flat_map(labeled).collect();
        // All are checked now, but there may be too many to hold open.
        paths
            .iter()
            .try_for_each(|path| files.output(path, flags.target.output_extensions()).map(drop))?;

        self.help(|idw| idw.summarize(grid))?;
        let (mut summaries, mut previews) = (Vec::new(), Vec::new());
        for index in 0..periods.len() {
            let start = |path: &PathBuf| {
                RasterWriter::new(outputs::start(path)?, grid, crs, flags.precision())
            };
            let (raster, panels) =
                (paths.get(index).map(start), self.plot.as_ref().map(|_| periods.len()));
            let predictions =
                Layer::new(grid, raster.transpose()?, panels, flags.target.print_grid);
            let mut layers = Estimates { predictions, variances: None };
            let summary = self.solve(index, |idw| idw.fill(grid, &mut layers))?.predictions;
            let part = &mut self.parts[index];
            part.set("empty", summary.empty);
            if flags.target.print_grid {
                part.say(periods[index].label());
            }
            previews.extend(layers.predictions.finish(summary, layer::PREDICTIONS, part)?);
            summaries.push(summary);
        }

        layer::describe_grid(grid, &mut self.report);
        self.say_periods(&["least", "greatest", "mean", "empty cells"], |index| {
            let it = summaries[index];
            [it.min, it.max, it.mean]
                .map(number)
                .into_iter()
                .chain([it.empty.to_string()])
                .collect()
        });
        match &paths[..] {
            [first, _, .., last] => {
                self.report.say(format!(
                    "Wrote {} maps, from {} to {}",
                    paths.len(),
                    first.display(),
                    last.display()
                ));
            }
            few => self.report.say_wrote(few),
        }
        self.draw(
            previews
                .iter()
                .zip(&summaries)
                .map(|(preview, summary)| Values::Cells(preview, *summary)),
        )
    }

    /// A row for each period, with some more columns.
    fn say_periods(&mut self, headings: &[&str], cells: impl Fn(usize) -> Vec<String>) {
        let header = ["period", "time stamps", "stations", "their mean"].iter().chain(headings);
        let row = |(index, period): (usize, &Period)| {
            let [maps, stations] =
                [period.maps(), period.station_numbers().len()].map(|it| it.to_string());
            [
                vec![period.label().into(), maps, stations, number(period.mean_of_stations())],
                cells(index),
            ]
            .concat()
        };
        self.report.say_first_rows(
            header.map(|it| it.to_string()).collect(),
            self.periods.iter().enumerate().map(row),
        );
    }

    fn draw<'b>(&mut self, all: impl Iterator<Item = Values<'b>>) -> Result<()> {
        let Some(file) = self.plot.take() else { return Ok(()) };
        let (name, method) = (self.stations.names()[2], self.flags.method(self.stations));
        let panels =
            all.zip(self.periods).map(|(values, period)| Panel::of_period(period, name, values));
        let dots = count(self.stations.values().len(), "station");
        plots::maps(
            file,
            &format!("Mean {name} by {method}, from {dots} (dots)"),
            &panels.collect::<Vec<_>>(),
        )
    }
}

/// `map.tif` becomes `map_LABEL.tif`.
fn with_label(path: &Path, label: &str) -> PathBuf {
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(format!("_{label}."));
    name.push(path.extension().unwrap_or_default());
    path.with_file_name(name)
}
