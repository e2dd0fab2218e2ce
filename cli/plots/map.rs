//! Values in space, with the samples that they came from and a colour bar.

use anyhow::Result;
use ferrowarp::Bounds;
use ferrowarp::io::OutputFile;
use ferrowarp::maps::{Geometry, MapSummary, Samples};
use plotters::prelude::*;

use super::{Area, Axis, BOTTOM, Chart, FONT, INK, Preview, TOP, chart, figure};
use crate::report::count;

const LONG_SIDE: f64 = 800.0;
/// A very long and thin map is stretched to this.
const SHORT_SIDE: f64 = 240.0;
const BAR_WIDTH: u32 = 25;
const BAR_TICKS: usize = 10;
const NO_VALUE: RGBColor = RGBColor(215, 215, 215);

/// What all maps share.
struct Frame<'a> {
    samples: &'a Samples,
    x: Axis,
    y: Axis,
    colors: Axis,
    /// Whether some target has no value.
    has_gaps: bool,
}

/// A grid's cells.
pub fn grid_map(
    file: OutputFile,
    method: &str,
    samples: &Samples,
    cells: &Preview,
    summary: &MapSummary,
) -> Result<()> {
    let Bounds { west, south, east, north } = cells.grid.bounds();
    let (x, y) = (Axis::spanning([west, east]), Axis::spanning([south, north]));
    let colors = Axis::spanning(summary.min.into_iter().chain(summary.max));
    let frame = Frame { samples, x, y, colors, has_gaps: summary.empty > 0 };
    frame.draw(file, method, |chart| {
        paint(chart.plotting_area().strip_coord_spec(), |across, down| {
            frame.color(cells.at(across, down))
        })?;
        frame.mark_samples(chart)
    })
}

/// Values at scattered places.
pub fn point_map(
    file: OutputFile,
    method: &str,
    samples: &Samples,
    places: &[[f64; 2]],
    values: &[f64],
) -> Result<()> {
    let bounds = samples.bounds();
    let middle = bounds.west.midpoint(bounds.east);
    let places: Vec<_> =
        places.iter().map(|&place| turned_towards(middle, place, samples)).collect();
    let all = || places.iter().chain(samples.places());
    let [x, y] = [0, 1].map(|axis| Axis::spanning(all().map(|place| place[axis])).padded());
    let frame = Frame {
        samples,
        x,
        y,
        colors: Axis::spanning(values.iter().copied()),
        has_gaps: values.iter().any(|it| it.is_nan()),
    };
    frame.draw(file, method, |chart| {
        frame.mark_samples(chart)?;
        let radius = if places.len() < 2000 { 7 } else { 3 };
        let disc = |(&[x, y], &value): (&[f64; 2], _)| {
            Circle::new((x, y), radius, frame.color(value).filled())
        };
        chart.draw_series(places.iter().zip(values).map(disc))?;
        Ok(())
    })
}

impl Frame<'_> {
    fn draw(
        &self,
        file: OutputFile,
        method: &str,
        fill: impl FnOnce(&mut Chart) -> Result<()>,
    ) -> Result<()> {
        let [x_name, y_name, value_name] = self.samples.names();
        let unit = if self.samples.geometry() == Geometry::LonLat { " (degrees)" } else { "" };
        let dots = count(self.samples.values().len(), "sample");
        let grey = if self.has_gaps { "; grey has none in reach" } else { "" };
        let title = format!("{value_name} by {method}, from {dots} (dots){grey}");
        figure(file, &title, self.size(), BAR_WIDTH + 10 + self.bar_label_width(), |main, side| {
            let (x_label, y_label) = (format!("{x_name}{unit}"), format!("{y_name}{unit}"));
            fill(&mut chart(main, (self.x, &x_label), (self.y, &y_label))?)?;
            self.color_bar(side, value_name)
        })
    }

    /// The size in pixels at which the ground has its true shape.
    fn size(&self) -> (u32, u32) {
        let ring = match self.samples.geometry() {
            Geometry::Planar => 1.0,
            Geometry::LonLat => self.y.low.midpoint(self.y.high).to_radians().cos().abs(),
        };
        let aspect = ring * (self.x.high - self.x.low) / (self.y.high - self.y.low);
        let side = |share: f64| (LONG_SIDE * share).clamp(SHORT_SIDE, LONG_SIDE) as u32;
        (side(aspect), side(aspect.recip()))
    }

    fn color(&self, value: f64) -> RGBColor {
        if value.is_nan() { NO_VALUE } else { ramp(self.colors.share(value)) }
    }

    /// The more samples there are, the fainter each is, so that they never hide the map.
    fn mark_samples(&self, chart: &mut Chart) -> Result<()> {
        let middle = self.x.low.midpoint(self.x.high);
        let places =
            self.samples.places().iter().map(|&it| turned_towards(middle, it, self.samples));
        let is_inside = |axis: &Axis, value| (axis.low..=axis.high).contains(&value);
        let inside = places.filter(|&[x, y]| is_inside(&self.x, x) && is_inside(&self.y, y));
        let inside: Vec<(f64, f64)> = inside.map(Into::into).collect();
        if inside.len() <= 2000 {
            chart.draw_series(inside.iter().map(|&at| Circle::new(at, 3, INK.filled())))?;
            chart.draw_series(inside.iter().map(|&at| Circle::new(at, 1, WHITE.filled())))?;
        } else {
            let ink = BLACK.mix((15_000.0 / inside.len() as f64).clamp(0.01, 1.0));
            chart.draw_series(inside.iter().map(|&at| Pixel::new(at, ink)))?;
        }
        Ok(())
    }

    /// Room for the longest number, and for the name beside it.
    fn bar_label_width(&self) -> u32 {
        45 + 10 * self.colors.longest_label(BAR_TICKS) as u32
    }

    fn color_bar(&self, area: &Area, name: &str) -> Result<()> {
        let mut bar = ChartBuilder::on(area)
            .margin_top(TOP)
            .margin_bottom(BOTTOM)
            .margin_right(10)
            .right_y_label_area_size(self.bar_label_width())
            .build_cartesian_2d(Axis::spanning([]).without_ticks(), self.colors)?;
        let mut axes = bar.configure_mesh();
        axes.disable_mesh()
            .y_labels(BAR_TICKS)
            .set_all_tick_mark_size(4)
            .label_style(FONT.into_font().color(&INK))
            .y_desc(name)
            .draw()?;
        paint(bar.plotting_area().strip_coord_spec(), |_, down| ramp(1.0 - down))
    }
}

fn ramp(share: f64) -> RGBColor {
    let colorous::Color { r, g, b } = colorous::VIRIDIS.eval_continuous(share);
    RGBColor(r, g, b)
}

/// Colours each pixel by the shares of the way across and down at which its centre lies.
fn paint(area: Area, color: impl Fn(f64, f64) -> RGBColor) -> Result<()> {
    let (width, height) = area.dim_in_pixel();
    let share = |pixel: u32, pixels: u32| (f64::from(pixel) + 0.5) / f64::from(pixels);
    for (x, y) in (0..height).flat_map(|y| (0..width).map(move |x| (x, y))) {
        area.draw_pixel((x as i32, y as i32), &color(share(x, width), share(y, height)))?;
    }
    Ok(())
}

/// The same place, with its longitude, if it has one, within 180° of `middle`.
fn turned_towards(middle: f64, [x, y]: [f64; 2], samples: &Samples) -> [f64; 2] {
    match samples.geometry() {
        Geometry::LonLat if (x - middle).abs() > 180.0 => {
            [x - 360.0 * ((x - middle) / 360.0).round(), y]
        }
        _ => [x, y],
    }
}
