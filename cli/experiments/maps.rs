//! The maps field's workloads, and its study of time against size.

use std::path::Path;

use anyhow::Result;
use ferrowarp::io::TableFormat;
use ferrowarp::maps::{Columns, Idw, IdwOptions, Kriging, Samples};
use ferrowarp::unstable::KrigingVariants;
use ferrowarp::unstable::workloads::{self, CITY4};
use ferrowarp::{Bounds, Device, Grid};

use super::Settings;
use super::study::{Case, Study};
use super::timing::{Job, Run, Setup};

pub const STATIONS: &str = "pollution_stations.csv";

/// The image sizes of the thesis's Table 5.1, with its seconds on the CPU and on the GPU.
const TABLE_5_1: [([usize; 2], [f64; 2]); 6] = [
    ([150, 100], [0.017, 0.031]),
    ([300, 200], [0.065, 0.071]),
    ([600, 400], [0.268, 0.101]),
    ([1200, 800], [1.090, 0.167]),
    ([2400, 1600], [4.415, 0.322]),
    ([4800, 3200], [17.913, 0.942]),
];

/// A study's real samples, the box round them, and words that call them by this noun.
pub fn read_input(file: &Path, noun: &str) -> Result<(Samples, Bounds, String)> {
    let samples = Samples::read(file, &Columns::default(), TableFormat::default())?;
    let (bounds, count) = (samples.bounds(), samples.values().len());
    Ok((samples, bounds, format!("{count} {noun} from {}", file.display())))
}

pub fn pollution_idw(settings: &Settings) -> Result<Study> {
    let (samples, bounds, input) = match settings.data_file(STATIONS)? {
        Some(file) => read_input(&file, "stations")?,
        None => {
            let input = "four made-up stations, since the thesis's readings are not published";
            (CITY4.samples()?, CITY4.grid()?.bounds(), input.into())
        }
    };
    let case = |&(size @ [width, height], paper): &([usize; 2], [f64; 2])| -> Result<Case> {
        let (samples, grid) = (samples.clone(), Grid::new(width, height, bounds)?);
        let job = Job {
            name: format!("{width}x{height}"),
            checksum: (settings.data.is_none() && size == CITY4.size).then_some(CITY4.checksum),
            prepare: Box::new(move |setup| mean_of_map(setup, &samples, grid)),
        };
        Ok(Case::new(job, "IDW", grid.cells() as f64).with_paper_seconds(Some(paper)))
    };
    let sizes = if settings.quick { &TABLE_5_1[..4] } else { &TABLE_5_1 };
    Ok(Study {
        title: "An IDW pollution map: time against size",
        input,
        size_unit: "cells",
        measures: &[],
        cases: sizes.iter().map(case).collect::<Result<_>>()?,
    })
}

pub fn workloads() -> Vec<Job> {
    let job = |workload: workloads::MapWorkload| Job {
        name: workload.name.into(),
        checksum: Some(workload.checksum),
        prepare: Box::new(move |setup| mean_of_map(setup, &workload.samples()?, workload.grid()?)),
    };
    let kriging_job = |workload: workloads::KrigingWorkload| Job {
        name: workload.name.into(),
        checksum: Some(workload.checksum),
        prepare: Box::new(move |setup| {
            means_of_kriging(setup, |device| workload.solver(device), workload.map.grid()?)
        }),
    };
    workloads::IDW.map(job).into_iter().chain(workloads::KRIGING.map(kriging_job)).collect()
}

pub fn mean_of_map(setup: Setup, samples: &Samples, grid: Grid) -> ferrowarp::Result<Run> {
    let Setup { device, transfers, listener } = setup;
    let mut idw = Idw::new(device, samples, IdwOptions::default())?;
    idw.on_progress(listener);
    Ok(Box::new(move || {
        let summary =
            if transfers { idw.map_in_bands(&grid, |_| discard())? } else { idw.summarize(&grid)? };
        Ok(summary.mean.unwrap_or(f64::NAN))
    }))
}

/// Every run factors the system again. The checksum adds the mean variance, if there is one.
pub fn means_of_kriging(
    setup: Setup,
    solver: impl FnOnce(&Device) -> ferrowarp::Result<Kriging>,
    grid: Grid,
) -> ferrowarp::Result<Run> {
    let Setup { device, transfers, listener } = setup;
    let mut kriging = solver(device)?;
    kriging.on_progress(listener);
    Ok(Box::new(move || {
        kriging.forget_factors();
        let maps = if transfers {
            kriging.map_in_bands(&grid, |_| discard())?
        } else {
            kriging.summarize(&grid)?
        };
        Ok(maps
            .variances
            .iter()
            .chain([&maps.predictions])
            .map(|it| it.mean.unwrap_or(f64::NAN))
            .sum())
    }))
}

/// The rows have come to the host, which is all that a timing wants.
fn discard() -> ferrowarp::Result<()> {
    Ok(())
}
