//! What a regression's search found.

use anyhow::Result;
use ferrowarp::gmdh::{Fit, Selection};
use ferrowarp::io::OutputFile;
use plotters::prelude::*;

use super::charts::draw_predicted_against_observed;
use super::{Area, Axis, Sheet, chart, color, legend};

/// The criterion against size, beside the best model's predictions against the observed values.
pub fn selection(
    file: OutputFile,
    selection: &Selection,
    criterion: &str,
    observed: &[f64],
    predicted: &[f64],
) -> Result<()> {
    let target = &selection.best().model.target;
    let captions = vec!["The best of each size", "The best model, on the rows of its fit"];
    let title = &format!("Regressions for {target}");
    let sheet = Sheet { title, captions, plot: (560, 560), side: 0, shares_side: true };
    let picture = sheet.draw(|index, area, _| match index {
        0 => draw_sizes(area, selection, criterion),
        _ => draw_predicted_against_observed(area, target, observed, predicted),
    });
    picture?.save(file)
}

fn draw_sizes(area: &Area, selection: &Selection, criterion: &str) -> Result<()> {
    let point = |fit: &Fit| (fit.model.terms.len() as f64, fit.criterion);
    let points: Vec<_> = selection.by_size.iter().map(point).collect();
    // With fewer sizes than this, the ticks would fall between them.
    let x = Axis::spanning(points.iter().map(|it| it.0).chain([0.0, 5.0])).padded();
    let values = || points.iter().map(|it| it.1);
    let linear = Axis::spanning(values());
    let is_steep = linear.low > 0.0 && linear.high > 50.0 * linear.low;
    let y = if is_steep { Axis::logarithmic(values()) } else { linear.padded() };

    let mut chart = chart(area, (x, "terms"), (y, criterion))?;
    let (line, ring) = (color(0).filled().stroke_width(2), color(3).stroke_width(3));
    (chart.draw_series(LineSeries::new(points.iter().copied(), line).point_size(4))?)
        .label("the best of its size")
        .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], line));
    (chart.draw_series([Circle::new(point(selection.best()), 9, ring)])?.label("the best of all"))
        .legend(move |(x, y)| Circle::new((x + 10, y), 6, ring));
    legend(&mut chart, SeriesLabelPosition::UpperMiddle)
}
