//! Figures, as PNG files. Every one has a title, labelled axes and, where it needs one, a legend.

mod axis;
mod charts;
mod map;
mod preview;

use std::sync::Once;

use anyhow::Result;
use ferrowarp::io::OutputFile;
use plotters::coord::Shift;
use plotters::prelude::*;

use self::axis::Axis;
pub use self::charts::{Series, predicted_against_observed, time_bars, times_against_size};
pub use self::map::{grid_map, point_map};
pub use self::preview::Preview;

type Area<'a> = DrawingArea<BitMapBackend<'a>, Shift>;
type Chart<'a, 'b> = ChartContext<'a, BitMapBackend<'b>, Cartesian2d<Axis, Axis>>;

const FONT: (&str, u32) = ("sans-serif", 17);
const TITLE_FONT: (&str, u32) = ("sans-serif", 23);
const INK: RGBColor = RGBColor(35, 35, 35);

/// The pixels round a chart's plotting area.
const LEFT: u32 = 115;
const RIGHT: u32 = 40;
const TOP: u32 = 55;
const BOTTOM: u32 = 65;

/// Draws a figure whose plotting area has the given size, with `extra` more pixels to its right.
/// `draw` gets the part for the chart, and the extra part.
fn figure(
    file: OutputFile,
    title: &str,
    (plot_width, plot_height): (u32, u32),
    extra: u32,
    draw: impl FnOnce(&Area, &Area) -> Result<()>,
) -> Result<()> {
    static FONT_REGISTERED: Once = Once::new();
    FONT_REGISTERED.call_once(|| {
        let font =
            plotters::style::register_font(FONT.0, FontStyle::Normal, dejavu::sans::regular());
        assert!(font.is_ok(), "the embedded font is sound");
    });

    let (width, height) = (LEFT + plot_width + RIGHT + extra, TOP + plot_height + BOTTOM);
    let mut pixels = vec![u8::MAX; width as usize * height as usize * 3];
    {
        let canvas = BitMapBackend::with_buffer(&mut pixels, (width, height)).into_drawing_area();
        // A long title shrinks to fit.
        let (length, _) = canvas.estimate_text_size(title, &TITLE_FONT.into())?;
        let size = (TITLE_FONT.1 * (width - 30) / length.max(1)).clamp(10, TITLE_FONT.1);
        canvas.draw_text(title, &(TITLE_FONT.0, size).into_font().color(&INK), (15, 15))?;
        let (main, side) = canvas.split_horizontally(width - extra);
        draw(&main, &side)?;
    }

    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, width, height);
    encoder.set_color(png::ColorType::Rgb);
    encoder.write_header()?.write_image_data(&pixels)?;
    Ok(file.commit_bytes(&bytes)?)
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

fn legend<'a, 'b: 'a>(chart: &mut Chart<'a, 'b>) -> Result<()> {
    let mut legend = chart.configure_series_labels();
    legend.position(SeriesLabelPosition::UpperLeft).label_font(FONT.into_font().color(&INK));
    Ok(legend.background_style(WHITE.mix(0.85)).border_style(INK.mix(0.3)).draw()?)
}
