//! Areas that are coloured pixel by pixel, and the bar that explains their colours.

use anyhow::Result;
use plotters::prelude::*;

use super::{Area, Axis, BOTTOM, FONT, INK, TOP};

/// A very long and thin map is stretched to this many pixels.
const SHORT_SIDE: f64 = 240.0;
const BAR_WIDTH: u32 = 25;
const BAR_TICKS: usize = 8;

/// The pixels of a map whose width is `aspect` times its height.
pub fn true_shape(aspect: f64, long_side: f64) -> (u32, u32) {
    let side = |share: f64| (long_side * share).clamp(SHORT_SIDE, long_side) as u32;
    (side(aspect), side(aspect.recip()))
}

/// Colours each pixel by the shares of the way across and down at which its centre lies.
pub fn paint(area: Area, color: impl Fn(f64, f64) -> RGBColor) -> Result<()> {
    let (width, height) = area.dim_in_pixel();
    let share = |pixel: u32, pixels: u32| (f64::from(pixel) + 0.5) / f64::from(pixels);
    for (x, y) in (0..height).flat_map(|y| (0..width).map(move |x| (x, y))) {
        area.draw_pixel((x as i32, y as i32), &color(share(x, width), share(y, height)))?;
    }
    Ok(())
}

pub fn color_bar_width(values: Axis) -> u32 {
    BAR_WIDTH + 10 + label_width(values)
}

/// Room for the longest number, and for the name beside it.
fn label_width(values: Axis) -> u32 {
    45 + 10 * values.longest_label(BAR_TICKS) as u32
}

pub fn color_bar(
    area: &Area,
    values: Axis,
    name: &str,
    ramp: impl Fn(f64) -> RGBColor,
) -> Result<()> {
    let mut bar = ChartBuilder::on(area)
        .margin_top(TOP)
        .margin_bottom(BOTTOM)
        .margin_right(10)
        .right_y_label_area_size(label_width(values))
        .build_cartesian_2d(Axis::spanning([]).without_ticks(), values)?;
    let mut axes = bar.configure_mesh();
    axes.disable_mesh()
        .y_labels(BAR_TICKS)
        .set_all_tick_mark_size(4)
        .label_style(FONT.into_font().color(&INK))
        .y_desc(name)
        .draw()?;
    paint(bar.plotting_area().strip_coord_spec(), |_, down| ramp(1.0 - down))
}
