//! Section 5.5 of Spridon's thesis: IDW against kriging, on a magnetic survey.

use anyhow::Result;
use ferrowarp::io::OutputFile;
use ferrowarp::maps::{Geometry, Idw, IdwOptions, Kriging, KrigingOptions, Samples};
use ferrowarp::maps::{Shape, Validation, VariogramModel, VariogramOptions, Variography};
use ferrowarp::unstable::workloads::uniform;
use ferrowarp::{Bounds, Device, Error, Grid};

use super::maps::{mean_of_map, means_of_kriging, read_input};
use super::study::{Case, Study};
use super::timing::{Job, Prepare};
use super::{Results, Settings};
use crate::plots::{self, Panel, Preview, Series, Values};
use crate::report::Report;

pub const SURVEY: &str = "geomagnetic_survey.csv";
const REGION: [f64; 4] = [21.0, 41.0, 29.0, 49.0];
const SAMPLES: u32 = 1300;
/// The cells along each side of the thesis's grids.
const SIDES: [usize; 4] = [400, 800, 1200, 1600];
/// Errors are those of maps that each leave out one of this many parts of the samples.
const FOLDS: usize = 10;

#[derive(Clone, Copy)]
enum Method {
    Idw,
    Kriging(VariogramModel),
}

impl Method {
    fn name(self) -> &'static str {
        match self {
            Self::Idw => "IDW",
            Self::Kriging(_) => "kriging",
        }
    }

    /// The thesis gives its times only as plots, and its speed-ups for the largest grid.
    fn paper_speedup(self, side: usize) -> Option<f64> {
        match (self, side) {
            (Self::Idw, 1600) => Some(104.0),
            (Self::Kriging(_), 1600) => Some(10.0),
            _ => None,
        }
    }

    fn prepare(self, samples: Samples, grid: Grid) -> Prepare {
        Box::new(move |setup| match self {
            Self::Idw => mean_of_map(setup, &samples, grid),
            Self::Kriging(model) => {
                means_of_kriging(setup, |device| kriging(device, &samples, model), grid)
            }
        })
    }

    fn at(
        self,
        device: &Device,
        samples: &Samples,
        places: &[[f64; 2]],
    ) -> ferrowarp::Result<Vec<f64>> {
        match self {
            Self::Idw => Idw::new(device, samples, IdwOptions::default())?.at(places),
            Self::Kriging(model) => Ok(kriging(device, samples, model)?.at(places)?.predictions),
        }
    }

    /// How far each sample is from the cell that it lies in, on each grid, in a map made without it.
    fn errors(self, device: &Device, samples: &Samples, grids: &[Grid]) -> Result<Vec<Validation>> {
        let (places, values) = (samples.places(), samples.values());
        let mut predictions = vec![vec![f64::NAN; places.len()]; grids.len()];
        for fold in 0..FOLDS.min(places.len()) {
            // A sample whose value is NaN is skipped.
            let kept = |(index, &value)| if index % FOLDS == fold { f64::NAN } else { value };
            let kept: Vec<f64> = values.iter().enumerate().map(kept).collect();
            let left_out = (fold..places.len()).step_by(FOLDS);
            let wanted = || {
                left_out.clone().flat_map(|sample| (0..grids.len()).map(move |grid| (grid, sample)))
            };
            let centers: Vec<_> = wanted()
                .map(|(grid, sample)| center_of_cell(&grids[grid], places[sample]))
                .collect();
            let found =
                self.at(device, &Samples::new(samples.geometry(), places, &kept)?, &centers)?;
            wanted()
                .zip(found)
                .for_each(|((grid, sample), value)| predictions[grid][sample] = value);
        }
        Ok(predictions.into_iter().map(|it| Validation::new(it, values)).collect())
    }
}

fn kriging(
    device: &Device,
    samples: &Samples,
    model: VariogramModel,
) -> ferrowarp::Result<Kriging> {
    Kriging::new(device, samples, model, KrigingOptions::default().variances(false))
}

fn center_of_cell(grid: &Grid, [x, y]: [f64; 2]) -> [f64; 2] {
    let (Bounds { west, north, .. }, [dx, dy]) = (grid.bounds(), grid.cell_size());
    let (column, row) = (((x - west) / dx) as usize, ((north - y) / dy) as usize);
    grid.center(column.min(grid.width() - 1), row.min(grid.height() - 1))
}

pub fn run(settings: &Settings, report: &mut Report) -> Result<Results> {
    let (samples, bounds, input) = match settings.data_file(SURVEY)? {
        Some(file) => read_input(&file, "samples")?,
        None => {
            let input = "1300 made-up readings in µT, since the thesis's are not published";
            (stand_in()?, REGION.into(), input.into())
        }
    };
    let device = settings.best_device();
    let variogram =
        Variography::new(&device, &samples, VariogramOptions::default())?.variogram()?;
    let model = VariogramModel::fit(&[variogram], Shape::Spherical, None).map_err(|cause| {
        Error::Invalid(format!("no variogram model fits these samples: {cause}"))
    })?;
    let methods = [Method::Idw, Method::Kriging(model)];
    let sides = if settings.quick { &SIDES[..2] } else { &SIDES };
    let grids: Vec<Grid> =
        sides.iter().map(|&side| Grid::new(side, side, bounds)).collect::<Result<_, _>>()?;

    let (mut cases, mut lines) = (Vec::new(), Vec::new());
    for method in methods {
        let mut points = Vec::new();
        for (grid, errors) in grids.iter().zip(method.errors(&device, &samples, &grids)?) {
            let (name, size) =
                (format!("{}-{}", method.name().to_lowercase(), grid.width()), grid.cells() as f64);
            let measures = [errors.median_abs_error, errors.mae].map(|it| it.unwrap_or(f64::NAN));
            points.push((size, measures[0]));
            let job = Job { name, checksum: None, prepare: method.prepare(samples.clone(), *grid) };
            let case = Case { measures: measures.into(), ..Case::new(job, method.name(), size) };
            cases.push(case.with_paper_speedup(method.paper_speedup(grid.width())));
        }
        lines.push(Series { name: method.name().into(), points });
    }
    let study = Study {
        title: "A geomagnetic map by IDW and by kriging: time against size",
        input,
        size_unit: "cells",
        measures: &[("median_abs_error", "median error"), ("mae", "mean error")],
        cases,
    };
    let results = study.run(settings, report)?;
    let title = "The error of a map at samples that it was made without";
    let quantity =
        if settings.data.is_some() { samples.names()[2].into() } else { "field (µT)".to_owned() };
    let label = format!("median error in {quantity}");
    let draw_errors = move |file| plots::errors_against_size(file, title, ["cells", &label], lines);
    let draw_both = move |file| draw_maps(file, &quantity, &device, &samples, model, &grids[0]);
    Ok(results.with_figure("errors", draw_errors).with_figure("maps", draw_both))
}

fn draw_maps(
    file: OutputFile,
    quantity: &str,
    device: &Device,
    samples: &Samples,
    model: VariogramModel,
    grid: &Grid,
) -> Result<()> {
    let by_idw = Idw::new(device, samples, IdwOptions::default())?.map(grid)?;
    let maps =
        [("IDW", by_idw), ("Kriging", kriging(device, samples, model)?.map(grid)?.predictions)];
    let previews = maps.each_ref().map(|(_, map)| Preview::of(grid, maps.len(), &map.values));
    let panels = maps.iter().zip(&previews).map(|((caption, map), preview)| Panel {
        caption: caption.to_string(),
        quantity: quantity.into(),
        samples,
        values: Values::Cells(preview, map.summary),
    });
    plots::maps(
        file,
        "The survey by both methods, with its samples as dots",
        &panels.collect::<Vec<_>>(),
    )
}

/// A main field that rises to the north-east, two scales of anomalies, and a sensor's noise.
fn stand_in() -> ferrowarp::Result<Samples> {
    let [west, south, east, north] = REGION;
    let sample = |index| {
        let (a, b, noise) = (uniform(4, index), uniform(5, index), uniform(6, index));
        let anomalies = 6.0 * (9.0 * a + 3.0 * b).sin() * (8.0 * b).cos()
            + 3.0 * (31.0 * a).cos() * (27.0 * b - 5.0 * a).sin();
        let field = 47.0 + a + 2.5 * b + anomalies + 3.0 * (noise - 0.5);
        ([west + (east - west) * a, south + (north - south) * b], field)
    };
    let (places, values): (Vec<_>, Vec<_>) = (0..SAMPLES).map(sample).unzip();
    Samples::new(Geometry::LonLat, &places, &values)
}
