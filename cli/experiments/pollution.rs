//! Section 5.3 of Spridon's thesis: a city's air in January and in May, on weekdays and at weekends.

use std::f64::consts::{PI, TAU};
use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use ferrowarp::io::TableFormat;
use ferrowarp::maps::{
    Aggregate, Columns, Geometry, Idw, IdwOptions, MapSummary, Period, Readings,
};
use ferrowarp::unstable::Cell;
use ferrowarp::unstable::workloads::uniform;
use ferrowarp::{Bounds, Device, Error, Grid};
use serde_json::json;

use super::{Draw, Findings, Settings};
use crate::plots::{self, Panel, Preview, Values};
use crate::report::{Report, duration, rounded};
use crate::stations::StationMeans;

/// Each pollutant, with a typical level in µg/m³ for the stand-in.
const POLLUTANTS: [(&str, f64); 4] = [("CO", 400.0), ("SO2", 7.0), ("NO2", 35.0), ("PM10", 28.0)];
/// The periods that are compared, in pairs.
const COMPARED: [&str; 4] = ["January", "May", "weekdays", "weekend"];
const PAPER: &str = "Spridon's thesis, section 5.3. It finds all four pollutants lower in May 2020, \
                     under lockdown, than in January, and gives maps but no figures";

/// One pollutant's mean map of one of the periods that are compared.
struct MeanMap {
    period: Period,
    preview: Preview,
    summary: MapSummary,
}

pub fn run(settings: &Settings, report: &mut Report) -> Result<Findings> {
    let input = settings.data.map_or(
        "half a year of made-up hourly readings at four stations, since the thesis's are not published".into(),
        |file| format!("readings from {}", file.display()),
    );
    let (device, size) =
        (settings.best_device(), if settings.quick { [300, 200] } else { [1200, 800] });
    report.say(format!(
        "Input: {input}\nPaper: {PAPER}\n\nThe mean of each {}x{} map:",
        size[0], size[1]
    ));
    report.set("input", input);
    report.set("paper", PAPER);
    let mut table = vec![
        ["pollutant", "January", "May", "change", "weekdays", "weekend", "change", "time"]
            .map(String::from)
            .to_vec(),
    ];
    let (mut rows, mut parts, mut trends, mut extras) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());

    for (name, level) in settings.select(POLLUTANTS.into(), |it| it.0)? {
        let readings = settings.data.map_or_else(|| stand_in(level), |file| read(file, name))?;
        let (months, start) = (readings.periods(Aggregate::Month), Instant::now());
        let maps = mean_maps(&device, &readings, &months, size)?;
        let seconds = start.elapsed().as_secs_f64();

        let means: Vec<f64> = maps.iter().map(|map| map.summary.mean.unwrap_or(f64::NAN)).collect();
        let compare = |it: &[f64]| {
            [
                rounded(it[0], 4),
                rounded(it[1], 4),
                format!("{:+.1}%", 100.0 * (it[1] / it[0] - 1.0)),
            ]
        };
        table.push(
            [name.into()]
                .into_iter()
                .chain(means.chunks(2).flat_map(compare))
                .chain([duration(seconds)])
                .collect(),
        );

        let stations = StationMeans::new(&readings, &months);
        let mut part = Report::default();
        part.set("name", name);
        part.set("map_means", json!({ "january": means[0], "may": means[1], "weekdays": means[2], "weekend": means[3] }));
        part.set("seconds", seconds);
        part.add_list("months", stations.parts());
        parts.push(part);

        // The table has one header, and a row for each map among those of the stations.
        let mut own = stations.table();
        let header = own.remove(0);
        rows.extend(rows.is_empty().then(|| [vec!["pollutant".into()], header].concat()));
        own.extend(maps.iter().zip(&means).map(|(map, &mean)| {
            let numbers = [f64::NAN, f64::NAN, mean, f64::NAN].map(Cell::Number);
            [map.period.label(), "mean of the map"]
                .map(Cell::from)
                .into_iter()
                .chain(numbers)
                .collect()
        }));
        rows.extend(own.into_iter().map(|row| [vec![name.into()], row].concat()));
        trends.push(stations.trend(name));
        extras.push((name, draw_maps(name, maps)));
    }
    report.say_table(&table);
    report.add_list("rows", parts);
    let draw = Box::new(move |file| plots::trends(file, "Each station's monthly mean", &trends));
    Ok(Findings { rows, draw, extras })
}

/// In the order of [`COMPARED`].
fn mean_maps(
    device: &Device,
    readings: &Readings,
    months: &[Period],
    [width, height]: [usize; 2],
) -> Result<Vec<MeanMap>> {
    let Bounds { west, south, east, north } = readings.stations().bounds();
    let [across, down] = [east - west, north - south].map(|extent| extent / 10.0);
    let grid =
        Grid::new(width, height, [west - across, south - down, east + across, north + down])?;
    let week = readings.periods(Aggregate::Workweek);
    let mean_map = |(name, ending): (&str, &str)| -> Result<MeanMap> {
        let period = months.iter().chain(&week).find(|period| period.label().ends_with(ending));
        let lack = || {
            Error::Invalid(format!("{} has no readings for {name}", readings.stations().names()[2]))
        };
        let period = period.ok_or_else(lack)?.clone();
        let map = Idw::for_period(device, &period, IdwOptions::default())?.map(&grid)?;
        Ok(MeanMap {
            period,
            preview: Preview::of(&grid, COMPARED.len(), &map.values),
            summary: map.summary,
        })
    };
    COMPARED.into_iter().zip(["-01", "-05", "weekdays", "weekend"]).map(mean_map).collect()
}

fn draw_maps(name: &'static str, maps: Vec<MeanMap>) -> Draw {
    Box::new(move |file| {
        let panels = maps
            .iter()
            .map(|it| Panel::of_period(&it.period, name, Values::Cells(&it.preview, it.summary)));
        plots::maps(
            file,
            &format!("Mean {name} by IDW, with the stations as dots"),
            &panels.collect::<Vec<_>>(),
        )
    })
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
