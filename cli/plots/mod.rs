//! Figures, as PNG files. Each has a title and, where it needs them, labelled axes and a legend.

mod axis;
mod charts;
mod gmdh;
mod map;
mod matrix;
mod network;
mod painting;
mod picture;
mod power;
mod preview;
mod relief;
mod roads;
mod sheet;
mod trends;
mod variogram;

use anyhow::Result;
use plotters::coord::Shift;
use plotters::prelude::*;

use self::axis::Axis;
pub use self::charts::{
    Series, errors_against_size, lines_from_zero, predicted_against_observed, time_bars,
    times_against_size, times_by_method,
};
pub use self::gmdh::selection;
pub use self::map::{Panel, Values, maps};
pub use self::matrix::Heat;
pub use self::network::{MOST_NODES, network};
use self::picture::Picture;
pub use self::power::{Profile, members, pattern, voltage_profile};
pub use self::preview::Preview;
pub use self::relief::{Overlay, Scene};
pub use self::roads::{MOST_ROUTES, catchment, loads, routes};
pub use self::sheet::MOST_PANELS;
use self::sheet::{Sheet, figure};
pub use self::trends::{Trend, trends};
pub use self::variogram::variograms;

type Area<'a> = DrawingArea<BitMapBackend<'a>, Shift>;
type Chart<'a, 'b> = ChartContext<'a, BitMapBackend<'b>, Cartesian2d<Axis, Axis>>;

const FONT: (&str, u32) = ("sans-serif", 17);
const INK: RGBColor = RGBColor(35, 35, 35);

/// The pixels round a chart's plotting area.
const LEFT: u32 = 115;
const RIGHT: u32 = 40;
const TOP: u32 = 55;
const BOTTOM: u32 = 65;

/// Ten colours, and then the same ten paler.
fn color(index: usize) -> RGBColor {
    let colorous::Color { r, g, b } = colorous::CATEGORY10[index % 10];
    let shade = |channel: u8| if index % 20 < 10 { channel } else { channel.midpoint(u8::MAX) };
    RGBColor(shade(r), shade(g), shade(b))
}

/// The colour at this share of the way from the least value to the greatest.
fn ramp(share: f64) -> RGBColor {
    let colorous::Color { r, g, b } = colorous::VIRIDIS.eval_continuous(share);
    RGBColor(r, g, b)
}

/// Axes with their labels, and a light rule at each tick.
fn chart<'a, 'b>(
    area: &'a Area<'b>,
    (x, x_label): (Axis, &str),
    (y, y_label): (Axis, &str),
) -> Result<Chart<'a, 'b>> {
    let (width, height) = area.dim_in_pixel();
    let mut chart = ChartBuilder::on(area)
        .margin_top(TOP)
        .margin_right(RIGHT)
        .margin_left(10)
        .margin_bottom(10)
        .x_label_area_size(BOTTOM - 10)
        .y_label_area_size(LEFT - 10)
        .build_cartesian_2d(x, y)?;
    chart
        .configure_mesh()
        .x_labels((width / 110) as usize)
        .y_labels((height / 70) as usize)
        .max_light_lines(0)
        .bold_line_style(RGBColor(228, 228, 228))
        .label_style(FONT.into_font().color(&INK))
        .x_desc(x_label)
        .y_desc(y_label)
        .draw()?;
    Ok(chart)
}

fn legend<'a, 'b: 'a>(chart: &mut Chart<'a, 'b>, corner: SeriesLabelPosition) -> Result<()> {
    let mut legend = chart.configure_series_labels();
    legend.position(corner).label_font(FONT.into_font().color(&INK));
    Ok(legend.background_style(WHITE.mix(0.85)).border_style(INK.mix(0.3)).draw()?)
}

/// The same for lines, in an area of its own beside a chart.
fn side_legend(area: &Area, entries: &[(&str, ShapeStyle)]) -> Result<()> {
    const NAME_CHARACTERS: usize = 26;
    for (y, (name, style)) in (TOP as i32..).step_by(21).zip(entries) {
        area.draw(&PathElement::new([(0, y + 5), (20, y + 5)], style.stroke_width(3)))?;
        let name: String = name.chars().take(NAME_CHARACTERS).collect();
        area.draw_text(&name, &FONT.into_font().color(&INK), (28, y))?;
    }
    Ok(())
}
