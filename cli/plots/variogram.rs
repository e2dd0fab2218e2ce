//! Variograms: the bins as dots, and the model as a curve.

use anyhow::Result;
use ferrowarp::io::OutputFile;
use ferrowarp::maps::{Geometry, Lag, Samples, Variogram, VariogramModel};
use plotters::prelude::*;

use super::{Axis, FONT, INK, chart, color, figure, legend};
use crate::report::{number, rounded};

const CURVE_STEPS: u32 = 60;
/// With more bins, their numbers of pairs would run into each other.
const MOST_NUMBERED: usize = 20;

/// One variogram, or one for each direction.
pub fn variograms(
    file: OutputFile,
    title: &str,
    samples: &Samples,
    all: &[Variogram],
    model: Option<VariogramModel>,
) -> Result<()> {
    let cutoff = all[0].cutoff;
    let curve = |model: VariogramModel, direction| {
        // The curve starts just past 0, at the nugget.
        let distances = (0..=CURVE_STEPS)
            .map(move |step| cutoff * (f64::from(step) / f64::from(CURVE_STEPS)).max(1e-9));
        distances.map(move |distance| (distance, model.gamma(distance, direction)))
    };
    let gammas = all.iter().flat_map(|it| &it.lags).map(|lag| lag.gamma);
    let y = Axis::spanning(
        gammas.chain(model.map(|it| it.gamma(cutoff, None))).flat_map(|it| [0.0, 1.1 * it]),
    );
    let x_label = if samples.geometry() == Geometry::LonLat { "distance (km)" } else { "distance" };
    let y_label = format!("gamma: half the mean squared difference in {}", samples.names()[2]);

    figure(file, title, (860, 560), |area| {
        let mut chart = chart(area, (Axis::spanning([0.0, cutoff]), x_label), (y, &y_label))?;
        let is_numbered = all.len() == 1 && all[0].lags.len() <= MOST_NUMBERED;
        for (index, Variogram { direction, lags, .. }) in all.iter().enumerate() {
            let (style, at) = (color(index).filled(), |lag: &Lag| (lag.distance, lag.gamma));
            let name = direction.map_or("a bin".into(), |it| format!("along {}°", number(it)));
            let name = if is_numbered { name + ", with its number of pairs" } else { name };
            (chart.draw_series(lags.iter().map(|lag| Circle::new(at(lag), 5, style)))?.label(name))
                .legend(move |(x, y)| Circle::new((x + 10, y), 5, style));
            if is_numbered {
                let text = |lag: &Lag| {
                    Text::new(
                        rounded(lag.pairs as f64, if lag.pairs < 1_000_000 { 6 } else { 3 }),
                        (-14, -22),
                        (FONT.0, 13).into_font().color(&INK),
                    )
                };
                chart.draw_series(lags.iter().map(|lag| EmptyElement::at(at(lag)) + text(lag)))?;
            }
            if let Some(model) = model.filter(|it| it.anisotropy.is_some()) {
                chart.draw_series(LineSeries::new(
                    curve(model, *direction),
                    style.stroke_width(2),
                ))?;
            }
        }
        if let Some(model) = model {
            let (style, is_single) = (INK.stroke_width(2), model.anisotropy.is_none());
            let points = curve(model, None).filter(|_| is_single);
            let name = if is_single { "the model" } else { "the model, along each" };
            (chart.draw_series(LineSeries::new(points, style))?.label(name))
                .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
        }
        legend(&mut chart, SeriesLabelPosition::LowerRight)
    })
}
