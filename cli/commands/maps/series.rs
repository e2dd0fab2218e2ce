//! `ferrowarp idw --time`: a mean map for each period of some stations' readings.

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use ferrowarp::io::OutputFile;
use ferrowarp::maps::{Aggregate, Idw, Period, Readings, Samples};
use ferrowarp::unstable::Points;
use ferrowarp::{Device, DeviceUsed, Error};

use super::canvas::Canvas;
use super::idw::Flags;
use super::job::{Estimator, Layers, point_rows};
use super::layer::{self, Exceedance, Layer};
use super::target_flags::Target;
use super::{OpenDevice, open_and_read, report_on_each};
use crate::outputs::{self, Files};
use crate::plots::{self, MOST_PANELS, Panel, Values};
use crate::report::{Report, Unsolved, count, number};
use crate::stations::StationMeans;
use crate::{cluster, progress};

const NO_COVERAGE: Unsolved = Unsolved {
    status: "no_coverage",
    advice: "no station has --min-coverage in any period, and nothing is written; for a part of a month or a \
             year give --aggregate all, and else look for a stray date",
};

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
    let read = || {
        let columns = time.with_dates(input.columns()?);
        let readings = Readings::read(&input.samples, &columns, column, input.format()?);
        readings.map(|it| if time.stamped_at_end { it.stamped_at_end() } else { it })
    };
    let (device, readings) = &open_and_read(open_device, false, read)?;
    let mut records = readings.records(aggregate, target.exceed.map(|it| time.limit(it)))?;
    records.retain(|it| time.wants(&it.period));
    let means = StationMeans::new(readings, &records, time.min_coverage.unwrap_or(0.0));
    let (stations, mut report) =
        (readings.stations(), report_on_each(readings.stations(), "station"));
    means.describe(&mut report);
    let periods = match time.min_coverage.map(|it| readings.with_coverage(aggregate, it)) {
        None => readings.periods(aggregate),
        Some(Some(covered)) => covered.periods(aggregate),
        Some(None) => {
            report.set_unsolved(NO_COVERAGE);
            return Ok(report.signed(&Idw::new(device, stations, flags.options())?.device(), start));
        }
    };
    let periods = &time.select(periods)?;
    if plot.is_some() && periods.len() > MOST_PANELS {
        let cause = format!(
            "--plot shows at most {MOST_PANELS} periods, not {}; pick some with --periods",
            periods.len()
        );
        return Err(Error::Invalid(cause).into());
    }

    let parts = means.parts(periods);
    // This also checks the options before any file is written.
    let (used, listener) =
        (Idw::new(device, stations, flags.options())?.device(), Arc::new(progress::listener()));
    let mut series =
        PeriodsJob { flags, device, stations, periods, plot, listener, report, parts, used };
    match target.resolve(input, stations, periods.len())? {
        Some(Target::Points(points)) => {
            series.points(&points, files.optional(&target.output, &["csv"])?)?
        }
        Some(ref place @ Target::Grid(ref canvas)) => {
            periods.iter().try_for_each(|period| flags.check_range(place, period.stations()))?;
            series.grids(canvas, &mut files)?;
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
        plots::trends(
            file,
            &format!("Mean {name} at each station"),
            &[means.trend(periods, name)],
        )?;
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
        for (part, values) in self.parts.iter_mut().zip(all) {
            self.flags
                .target
                .exceed
                .iter()
                .for_each(|&limit| Exceedance::of(&values, limit).set(part));
            part.set("predictions", values);
        }
        Ok(())
    }

    fn grids(&mut self, canvas: &Canvas, files: &mut Files) -> Result<()> {
        let (flags, periods, grid) = (self.flags, self.periods, &canvas.grid);
        let labeled = |path| periods.iter().map(move |period| with_label(path, period.label()));
        let paths: Vec<PathBuf> =
            flags.target.output.as_deref().into_iter().flat_map(labeled).collect();
        // All are checked now, but there may be too many to hold open.
        paths
            .iter()
            .try_for_each(|path| files.output(path, flags.target.output_extensions()).map(drop))?;

        self.help(|idw| idw.summarize(grid))?;
        let (mut summaries, mut exceedances, mut previews) = (Vec::new(), Vec::new(), Vec::new());
        for index in 0..periods.len() {
            let start = |path: &PathBuf| canvas.writer(outputs::start(path)?, flags.precision());
            let (raster, panels) =
                (paths.get(index).map(start), self.plot.as_ref().map(|_| periods.len()));
            let predictions =
                Layer::new(canvas, raster.transpose()?, panels, flags.target.print_grid);
            let mut layers = Layers { predictions, variances: None };
            let summary = self.solve(index, |idw| idw.fill(grid, &mut layers))?.predictions;
            let (summary, part) = (layers.predictions.summary(summary), &mut self.parts[index]);
            exceedances.extend(layers.predictions.exceedance(summary).inspect(|it| it.set(part)));
            part.set("empty", summary.empty);
            if flags.target.print_grid {
                part.say(periods[index].label());
            }
            previews.extend(layers.predictions.finish(summary, layer::PREDICTIONS, part)?);
            summaries.push(summary);
        }

        layer::describe_grid(grid, &mut self.report);
        let headings = ["least", "greatest", "mean", "empty cells", "above the limit"];
        self.say_periods(&headings[..4 + usize::from(canvas.limit.is_some())], |index| {
            let it = summaries[index];
            [it.min, it.max, it.mean]
                .map(number)
                .into_iter()
                .chain([it.empty.to_string()])
                .chain(exceedances.get(index).map(|it| it.percent()))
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
                [period.stamp_count(), period.station_numbers().len()].map(|it| it.to_string());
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
        let used: HashSet<_> = self.periods.iter().flat_map(Period::station_numbers).collect();
        let dots = count(used.len(), "station");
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
