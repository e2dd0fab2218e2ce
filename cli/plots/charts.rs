//! Charts of errors and of times.

use anyhow::Result;
use ferrowarp::io::OutputFile;
use plotters::prelude::*;

use super::{Area, Axis, FONT, INK, chart, color, figure, legend};

/// A scatter plot round the line on which a prediction is right. NaN predictions are left out.
pub fn predicted_against_observed(
    file: OutputFile,
    title: &str,
    name: &str,
    observed: &[f64],
    predicted: &[f64],
) -> Result<()> {
    figure(file, title, (640, 640), |area| {
        draw_predicted_against_observed(area, name, observed, predicted)
    })
}

pub(super) fn draw_predicted_against_observed(
    area: &Area,
    name: &str,
    observed: &[f64],
    predicted: &[f64],
) -> Result<()> {
    let axis = Axis::spanning(observed.iter().chain(predicted).copied()).padded();
    let (x_label, y_label) = (format!("observed {name}"), format!("predicted {name}"));
    let mut chart = chart(area, (axis, &x_label), (axis, &y_label))?;
    let pairs = observed.iter().zip(predicted).filter(|(_, predicted)| !predicted.is_nan());
    let dot = |at| Circle::new(at, 3, color(0).mix(0.6).filled());
    (chart.draw_series(pairs.map(|(&x, &y)| dot((x, y))))?.label("a sample"))
        .legend(|(x, y)| Circle::new((x + 10, y), 3, color(0).filled()));
    let exact = LineSeries::new([(axis.low, axis.low), (axis.high, axis.high)], INK);
    (chart.draw_series(exact)?.label("no error"))
        .legend(|(x, y)| PathElement::new([(x, y), (x + 20, y)], INK));
    legend(&mut chart, SeriesLabelPosition::UpperLeft)
}

/// A named line. A point whose y is NaN is left out.
pub struct Series {
    pub name: String,
    pub points: Vec<(f64, f64)>,
}

fn points(all: &[Series]) -> impl Iterator<Item = (f64, f64)> {
    all.iter().flat_map(|series| series.points.iter().copied())
}

pub fn times_against_size(
    file: OutputFile,
    title: &str,
    size_unit: &str,
    all: &[Series],
) -> Result<()> {
    let y = Axis::logarithmic(points(all).map(|it| it.1));
    against_size(file, title, size_unit, (y, "seconds"), all)
}

pub fn errors_against_size(
    file: OutputFile,
    title: &str,
    [size_unit, label]: [&str; 2],
    all: &[Series],
) -> Result<()> {
    let y = Axis::spanning(points(all).flat_map(|(_, error)| [0.0, 1.3 * error]));
    against_size(file, title, size_unit, (y, label), all)
}

fn against_size(
    file: OutputFile,
    title: &str,
    size_unit: &str,
    y: (Axis, &str),
    all: &[Series],
) -> Result<()> {
    lines(file, title, (Axis::logarithmic(points(all).map(|it| it.0)), size_unit), y, all)
}

/// On linear axes.
pub fn lines_from_zero(
    file: OutputFile,
    title: &str,
    [x_label, y_label]: [&str; 2],
    all: &[Series],
) -> Result<()> {
    let x = Axis::spanning(points(all).flat_map(|it| [0.0, it.0])).padded();
    let y = Axis::spanning(points(all).flat_map(|it| [0.0, 1.1 * it.1]));
    lines(file, title, (x, x_label), (y, y_label), all)
}

fn lines(
    file: OutputFile,
    title: &str,
    x: (Axis, &str),
    y: (Axis, &str),
    all: &[Series],
) -> Result<()> {
    figure(file, title, (800, 560), |area| {
        let mut chart = chart(area, x, y)?;
        let drawn = all.iter().filter(|series| series.points.iter().any(|(_, y)| !y.is_nan()));
        for (index, Series { name, points }) in drawn.enumerate() {
            let known = points.iter().copied().filter(|(_, y)| !y.is_nan());
            let style = color(index).filled().stroke_width(2);
            (chart.draw_series(LineSeries::new(known, style).point_size(4))?.label(name))
                .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
        }
        legend(&mut chart, SeriesLabelPosition::UpperLeft)
    })
}

/// A labelled bar for each time, from the top down.
pub fn time_bars(file: OutputFile, title: &str, bars: &[(String, f64)]) -> Result<()> {
    let x = Axis::logarithmic(bars.iter().map(|(_, seconds)| *seconds));
    let y = Axis::spanning([-(bars.len() as f64), 0.0]).without_ticks();
    figure(file, title, (800, 60 * bars.len().max(1) as u32), |area| {
        let mut chart = chart(area, (x, "seconds"), (y, "workload"))?;
        for (index, (label, seconds)) in bars.iter().enumerate() {
            let top = -(index as f64);
            chart.draw_series([Rectangle::new(
                [(x.low, top - 0.5), (*seconds, top - 0.9)],
                color(0).filled(),
            )])?;
            let text = Text::new(label.clone(), (6, 0), FONT.into_font().color(&INK));
            chart.draw_series([EmptyElement::at((x.low, top - 0.15)) + text])?;
        }
        Ok(())
    })
}
