//! Charts of errors and of times.

use anyhow::Result;
use ferrowarp::io::OutputFile;
use plotters::prelude::*;

use super::{Area, Axis, FONT, INK, Sheet, chart, color, figure, legend, side_legend};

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

/// A chart's caption, and its lines.
type Lines<'a> = (&'a str, Vec<Series>);

fn points(charts: &[Lines]) -> impl Iterator<Item = (f64, f64)> {
    charts.iter().flat_map(|it| &it.1).flat_map(|series| series.points.iter().copied())
}

pub fn times_against_size(
    file: OutputFile,
    title: &str,
    size_unit: &str,
    all: Vec<Series>,
) -> Result<()> {
    times_by_method(file, title, size_unit, &[("", all)])
}

/// The charts have the same axes, and lines of the same names.
pub fn times_by_method(
    file: OutputFile,
    title: &str,
    size_unit: &str,
    charts: &[Lines],
) -> Result<()> {
    let x = Axis::logarithmic(points(charts).map(|it| it.0));
    let y = Axis::logarithmic(points(charts).map(|it| it.1));
    lines(file, title, (x, size_unit), (y, "seconds"), charts)
}

pub fn errors_against_size(
    file: OutputFile,
    title: &str,
    [size_unit, label]: [&str; 2],
    all: Vec<Series>,
) -> Result<()> {
    let charts = [("", all)];
    let x = Axis::logarithmic(points(&charts).map(|it| it.0));
    let y = Axis::spanning(points(&charts).flat_map(|(_, error)| [0.0, 1.1 * error]));
    lines(file, title, (x, size_unit), (y, label), &charts)
}

/// On linear axes.
pub fn lines_from_zero(
    file: OutputFile,
    title: &str,
    [x_label, y_label]: [&str; 2],
    all: Vec<Series>,
) -> Result<()> {
    let charts = [("", all)];
    let x = Axis::spanning(points(&charts).flat_map(|it| [0.0, it.0])).padded();
    let y = Axis::spanning(points(&charts).flat_map(|it| [0.0, 1.1 * it.1]));
    lines(file, title, (x, x_label), (y, y_label), &charts)
}

fn lines(
    file: OutputFile,
    title: &str,
    x: (Axis, &str),
    y: (Axis, &str),
    charts: &[Lines],
) -> Result<()> {
    let known =
        |series: &Series| Vec::from_iter(series.points.iter().copied().filter(|it| !it.1.is_nan()));
    let style = |line: usize| color(line).filled().stroke_width(2);
    let is_drawn = |line: usize| charts.iter().any(|it| !known(&it.1[line]).is_empty());
    let names = charts[0].1.iter().enumerate().filter(|(line, _)| is_drawn(*line));
    let entries: Vec<_> = names.map(|(line, it)| (it.name.as_str(), style(line))).collect();
    let plot = match charts.len() {
        1 => (680, 420),
        3 => (300, 420),
        _ => (440, 380),
    };
    let captions = charts.iter().map(|it| it.0).collect();
    let sheet = Sheet { title, captions, plot, side: 230, shares_side: true };
    let picture = sheet.draw(|index, main, side| {
        let mut chart = chart(main, x, y)?;
        for (line, series) in charts[index].1.iter().enumerate() {
            chart.draw_series(LineSeries::new(known(series), style(line)).point_size(4))?;
        }
        side.map_or(Ok(()), |side| side_legend(side, &entries))
    });
    picture?.save(file)
}

/// A labelled bar for each time, from the top down.
pub fn time_bars(file: OutputFile, title: &str, bars: &[(String, f64)]) -> Result<()> {
    let x = Axis::logarithmic(bars.iter().map(|(_, seconds)| *seconds));
    let y = Axis::spanning([-(bars.len() as f64), 0.0]).without_ticks();
    figure(file, title, (800, 50 * bars.len().max(1) as u32), |area| {
        let mut chart = chart(area, (x, "seconds"), (y, "workload"))?;
        for (index, (label, seconds)) in bars.iter().enumerate() {
            let top = -(index as f64);
            chart.draw_series([Rectangle::new(
                [(x.low, top - 0.52), (*seconds, top - 0.92)],
                color(0).filled(),
            )])?;
            let text = Text::new(label.clone(), (6, 0), FONT.into_font().color(&INK));
            chart.draw_series([EmptyElement::at((x.low, top - 0.12)) + text])?;
        }
        Ok(())
    })
}
