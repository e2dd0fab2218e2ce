//! Section 5.3 of Spridon's thesis: a city's air in January and in May, on weekdays and at weekends.

use std::f64::consts::{PI, TAU};
use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use ferrowarp::io::{OutputFile, TableFormat};
use ferrowarp::maps::{
    Aggregate, Columns, Geometry, Idw, IdwOptions, MapSummary, Period, Readings, Record,
};
use ferrowarp::unstable::Cell;
use ferrowarp::unstable::workloads::uniform;
use ferrowarp::{Bounds, Error, Grid};
use serde_json::Value;

use super::record::Shown;
use super::{Results, Settings};
use crate::plots::{self, Panel, Preview, Values};
use crate::report::{Report, duration, rounded};
use crate::stations::StationMeans;

pub const READINGS: &str = "pollution_readings.csv";
/// Each pollutant, with a typical level in µg/m³ for the stand-in.
pub const POLLUTANTS: [(&str, f64); 4] =
    [("CO", 400.0), ("SO2", 7.0), ("NO2", 35.0), ("PM10", 28.0)];
/// The JSON keys of the periods that are compared, in pairs.
const COMPARED: [&str; 4] = ["january", "may", "weekdays", "weekend"];
const HEADINGS: [&str; 9] =
    ["pollutant", "year", "January", "May", "change", "weekdays", "weekend", "change", "time"];
const STAND_IN: &str = "half a year of made-up hourly readings in µg/m³ at four stations, since the \
                        thesis's are not published";

/// One pollutant's mean map of one of the periods that are compared.
struct MeanMap {
    period: Period,
    preview: Preview,
    summary: MapSummary,
}

/// What is found of one pollutant.
struct Pollutant {
    name: &'static str,
    /// Its name, with its unit if that is known.
    quantity: String,
    readings: Readings,
    months: Vec<Period>,
    /// Each station in each of those.
    records: Vec<Record>,
    /// In the order of [`COMPARED`].
    maps: Vec<MeanMap>,
    seconds: f64,
}

pub fn run(settings: &Settings, report: &mut Report) -> Result<Results> {
    let file = settings.data_file(READINGS)?;
    let input =
        file.as_ref().map_or(STAND_IN.into(), |it| format!("readings from {}", it.display()));
    let size @ [width, height] = if settings.quick { [300, 200] } else { [1200, 800] };
    let chosen = settings.select(POLLUTANTS.into(), |it| it.0)?;
    let study = |(name, level)| Pollutant::study(name, level, file.as_deref(), settings, size);
    let all = chosen.into_iter().map(study);
    let all: Vec<Pollutant> = all.collect::<Result<_>>()?;

    let mut table = vec![HEADINGS.map(String::from).to_vec()];
    table.extend(all.iter().map(Pollutant::text));
    let table = Shown::new(format!("The mean of each map of {width}×{height}"), table);
    report.add_list("rows", all.iter().map(Pollutant::part).collect());

    let header = [vec!["pollutant".into()], all[0].stations().header()].concat();
    let trends: Vec<_> =
        all.iter().map(|it| it.stations().trend(&it.months, &it.quantity)).collect();
    let csv = [header].into_iter().chain(all.iter().flat_map(Pollutant::rows)).collect();
    let draw = move |file| plots::trends(file, "Each station's monthly mean", &trends);
    let results = Results::new(input, table, csv).with_figure("", draw);
    Ok(all
        .into_iter()
        .fold(results, |results, it| results.with_figure(it.name, move |file| it.draw_maps(file))))
}

impl Pollutant {
    fn study(
        name: &'static str,
        level: f64,
        file: Option<&Path>,
        settings: &Settings,
        [width, height]: [usize; 2],
    ) -> Result<Self> {
        let (readings, quantity) = match file {
            Some(file) => (read(file, name)?, name.into()),
            None => (stand_in(level)?, format!("{name} (µg/m³)")),
        };
        let (months, week) =
            (readings.periods(Aggregate::Month), readings.periods(Aggregate::Workweek));
        let (Some([january, may]), [weekdays, weekend]) = (january_and_may(&months), &week[..])
        else {
            let cause = format!(
                "{name} needs readings in January and May of one year, on weekdays and at weekends"
            );
            return Err(Error::Invalid(cause).into());
        };
        let Bounds { west, south, east, north } = readings.stations().bounds();
        let [across, down] = [east - west, north - south].map(|extent| extent / 10.0);
        let grid =
            Grid::new(width, height, [west - across, south - down, east + across, north + down])?;

        let (device, start) = (settings.best_device(), Instant::now());
        let mean_map = |period: &Period| -> Result<MeanMap> {
            let map = Idw::for_period(&device, period, IdwOptions::default())?.map(&grid)?;
            let preview = Preview::of(&grid, COMPARED.len(), &map.values);
            Ok(MeanMap { period: period.clone(), preview, summary: map.summary })
        };
        let maps =
            [january, may, weekdays, weekend].into_iter().map(mean_map).collect::<Result<_>>()?;
        let seconds = start.elapsed().as_secs_f64();
        let records = readings.records(Aggregate::Month, None)?;
        Ok(Self { name, quantity, readings, months, records, maps, seconds })
    }

    fn stations(&self) -> StationMeans<'_> {
        StationMeans::new(&self.readings, &self.records, 0.0)
    }

    fn year(&self) -> &str {
        self.maps[0].period.label().trim_end_matches("-01")
    }

    fn means(&self) -> Vec<f64> {
        self.maps.iter().map(|map| map.summary.mean.unwrap_or(f64::NAN)).collect()
    }

    fn text(&self) -> Vec<String> {
        let mut row = vec![self.name.into(), self.year().into()];
        for &[first, second] in self.means().as_chunks().0 {
            let change = format!("{:+.1}%", 100.0 * (second / first - 1.0));
            row.extend([rounded(first, 4), rounded(second, 4), change]);
        }
        row.push(duration(self.seconds));
        row
    }

    fn part(&self) -> Report {
        let mut part = Report::default();
        part.set("name", self.name);
        part.set("year", self.year());
        part.set("map_means", COMPARED.into_iter().zip(self.means()).collect::<Value>());
        part.set("seconds", self.seconds);
        part.add_list("months", self.stations().parts(&self.months));
        part
    }

    /// Those of the stations, and one in the same columns for each map.
    fn rows(&self) -> Vec<Vec<Cell>> {
        let (mut rows, width) = (self.stations().rows(), self.stations().header().len());
        for (map, mean) in self.maps.iter().zip(self.means()) {
            let names = [map.period.label(), "mean of the map"].map(Cell::from);
            let mut row = [&names[..], &[f64::NAN, f64::NAN, mean].map(Cell::Number)].concat();
            row.resize(width, "".into());
            rows.push(row);
        }
        rows.iter_mut().for_each(|row| row.insert(0, self.name.into()));
        rows
    }

    fn draw_maps(&self, file: OutputFile) -> Result<()> {
        let panel = |index: usize| {
            let MeanMap { period, preview, summary } = &self.maps[index];
            Panel::of_period(period, &self.quantity, Values::Cells(preview, *summary))
        };
        let title = format!("Mean {} by IDW, with the stations as dots", self.name);
        plots::maps(file, &title, &[0, 1, 2, 3].map(panel))
    }
}

/// Those of the latest year that has both.
fn january_and_may(months: &[Period]) -> Option<[&Period; 2]> {
    let mut januaries = months.iter().rev().filter(|month| month.label().ends_with("-01"));
    januaries
        .find_map(|january| Some([january, months.iter().find(|it| it.steps_after(january) == 4)?]))
}

fn read(file: &Path, pollutant: &str) -> ferrowarp::Result<Readings> {
    Readings::read(file, &Columns::default().value(pollutant), "time", TableFormat::default())
}

/// Hourly readings from January to June 2020, which follow the season, the week and the day. One in
/// thirty is missing.
fn stand_in(level: f64) -> ferrowarp::Result<Readings> {
    const STATIONS: [[f64; 2]; 4] =
        [[25.57, 45.64], [25.63, 45.63], [25.59, 45.69], [25.65, 45.67]];
    const MONTH_LENGTHS: [u32; 6] = [31, 29, 31, 30, 31, 30];
    /// The first day is a Wednesday.
    const WEEKEND: [u32; 2] = [3, 4];
    let dates = (1..)
        .zip(MONTH_LENGTHS)
        .flat_map(|(month, days)| (1..=days).map(move |day| format!("2020-{month:02}-{day:02}")));
    let (stream, mut places, mut stamps, mut values) =
        (level as u32, Vec::new(), Vec::new(), Vec::new());
    for (day, date) in (0..).zip(dates) {
        let season = 1.0 + 0.35 * (PI * f64::from(day) / 182.0).cos();
        let traffic = if WEEKEND.contains(&(day % 7)) { 0.85 } else { 1.0 };
        for hour in 0..24 {
            let rush = 1.0 - 0.25 * (TAU * f64::from(hour) / 12.0).cos();
            for (station, place) in (0..).zip(STATIONS) {
                let (site, noise) = (
                    0.6 + 0.8 * uniform(stream, station),
                    uniform(stream + 1, values.len() as u32),
                );
                places.push(place);
                stamps.push(format!("{date} {hour}:00").parse()?);
                values.push(if noise < 1.0 / 30.0 {
                    f64::NAN
                } else {
                    level * site * season * traffic * rush * (0.5 + noise)
                });
            }
        }
    }
    Readings::new(Geometry::LonLat, &places, &stamps, &values)
}
