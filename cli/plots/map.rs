//! Values in space, with the samples that they came from and a colour bar.

use anyhow::Result;
use ferrowarp::Bounds;
use ferrowarp::io::OutputFile;
use ferrowarp::maps::{Geometry, MapSummary, Period, Samples};
use plotters::prelude::*;

use super::painting::{color_bar, color_bar_width, paint, true_shape};
use super::sheet::long_side;
use super::{Area, Axis, Chart, INK, Preview, Sheet, chart, ramp};
use crate::report::count;

pub const NO_VALUE: RGBColor = RGBColor(215, 215, 215);

/// One of the maps in a figure.
pub struct Panel<'a> {
    pub caption: String,
    /// What the colours stand for.
    pub quantity: String,
    pub samples: &'a Samples,
    pub values: Values<'a>,
}

#[derive(Clone, Copy)]
pub enum Values<'a> {
    Cells(&'a Preview, MapSummary),
    Points(&'a [[f64; 2]], &'a [f64]),
}

impl<'a> Panel<'a> {
    pub fn of_period(period: &'a Period, quantity: &str, values: Values<'a>) -> Self {
        let caption = format!("{}: {}", period.label(), count(period.stamp_count(), "time stamp"));
        Self { caption, quantity: quantity.into(), samples: period.stations(), values }
    }

    /// The least and the greatest value, and NaN if a target has none.
    fn extremes(&self) -> Vec<f64> {
        match self.values {
            Values::Cells(_, it) => {
                [it.min, it.max, (it.empty > 0).then_some(f64::NAN)].into_iter().flatten().collect()
            }
            Values::Points(_, values) => values.to_vec(),
        }
    }
}

/// Maps of the same ground, side by side. If all show one quantity, they share one colour scale.
pub fn maps(file: OutputFile, title: &str, panels: &[Panel]) -> Result<()> {
    let is_shared = panels.iter().all(|panel| panel.quantity == panels[0].quantity);
    let extremes: Vec<f64> = panels.iter().flat_map(Panel::extremes).collect();
    let shared = is_shared.then(|| Axis::spanning(extremes.iter().copied()));
    let [x, y] = ground(panels);
    let frame = |panel: &Panel<'_>| {
        let colors = shared.unwrap_or_else(|| Axis::spanning(panel.extremes()));
        Frame { geometry: panel.samples.geometry(), x, y, colors }
    };
    let frames: Vec<Frame> = panels.iter().map(frame).collect();
    let grey = if extremes.iter().any(|it| it.is_nan()) { "; grey has no estimate" } else { "" };
    let sheet = Sheet {
        title: &format!("{title}{grey}"),
        captions: panels.iter().map(|panel| panel.caption.as_str()).collect(),
        plot: frames[0].size(long_side(panels.len()).into()),
        side: frames.iter().map(|frame| color_bar_width(frame.colors)).max().unwrap_or(0),
        shares_side: is_shared,
    };
    let picture = sheet.draw(|index, main, side| {
        frames[index].draw(&panels[index], main)?;
        side.map_or(Ok(()), |side| {
            color_bar(side, frames[index].colors, &panels[index].quantity, ramp)
        })
    });
    picture?.save(file)
}

/// Axes that take in a grid, or else all the points and samples.
fn ground(panels: &[Panel]) -> [Axis; 2] {
    let Panel { samples, values, .. } = panels[0];
    match values {
        Values::Cells(cells, _) => {
            let Bounds { west, south, east, north } = cells.grid.bounds();
            [Axis::spanning([west, east]), Axis::spanning([south, north])]
        }
        Values::Points(places, _) => {
            let Bounds { west, east, .. } = samples.bounds();
            let middle = west.midpoint(east);
            let turned = || places.iter().map(|&it| turned_towards(middle, it, samples.geometry()));
            let all = || turned().chain(panels.iter().flat_map(|it| it.samples.places()).copied());
            [0, 1].map(|axis| Axis::spanning(all().map(|place| place[axis])).padded())
        }
    }
}

/// The scales of one map.
struct Frame {
    geometry: Geometry,
    x: Axis,
    y: Axis,
    colors: Axis,
}

impl Frame {
    fn draw(&self, panel: &Panel, area: &Area) -> Result<()> {
        let unit = if self.geometry == Geometry::LonLat { " (degrees)" } else { "" };
        let [x_label, y_label, _] = panel.samples.names().map(|name| format!("{name}{unit}"));
        let mut chart = chart(area, (self.x, &x_label), (self.y, &y_label))?;
        if let Values::Cells(cells, _) = panel.values {
            paint(chart.plotting_area().strip_coord_spec(), |across, down| {
                self.color(cells.at(across, down))
            })?;
        }
        self.mark_samples(panel.samples, &mut chart)?;
        if let Values::Points(places, values) = panel.values {
            let radius = if places.len() < 2000 { 7 } else { 3 };
            let disc = |(&place, &value)| {
                Circle::new(self.locate(place), radius, self.color(value).filled())
            };
            chart.draw_series(places.iter().zip(values).map(disc))?;
        }
        Ok(())
    }

    /// The size in pixels at which the ground has its true shape.
    fn size(&self, long_side: f64) -> (u32, u32) {
        let ring = match self.geometry {
            Geometry::LonLat => self.y.low.midpoint(self.y.high).to_radians().cos().abs(),
            _ => 1.0,
        };
        true_shape(ring * (self.x.high - self.x.low) / (self.y.high - self.y.low), long_side)
    }

    fn locate(&self, place: [f64; 2]) -> (f64, f64) {
        turned_towards(self.x.low.midpoint(self.x.high), place, self.geometry).into()
    }

    fn color(&self, value: f64) -> RGBColor {
        if value.is_nan() { NO_VALUE } else { ramp(self.colors.share(value)) }
    }

    /// The more samples there are, the fainter each is, so that they never hide the map.
    fn mark_samples(&self, samples: &Samples, chart: &mut Chart) -> Result<()> {
        let is_inside = |axis: &Axis, value| (axis.low..=axis.high).contains(&value);
        let places = samples.places().iter().map(|&place| self.locate(place));
        let inside: Vec<_> =
            places.filter(|&(x, y)| is_inside(&self.x, x) && is_inside(&self.y, y)).collect();
        let (width, height) = chart.plotting_area().dim_in_pixel();
        if inside.len() <= (width * height / 300) as usize {
            chart.draw_series(inside.iter().map(|&at| Circle::new(at, 3, INK.filled())))?;
            chart.draw_series(inside.iter().map(|&at| Circle::new(at, 1, WHITE.filled())))?;
        } else {
            let ink = BLACK.mix((15_000.0 / inside.len() as f64).clamp(0.01, 1.0));
            chart.draw_series(inside.iter().map(|&at| Pixel::new(at, ink)))?;
        }
        Ok(())
    }
}

/// The same place, with its longitude, if it has one, within 180° of `middle`.
fn turned_towards(middle: f64, [x, y]: [f64; 2], geometry: Geometry) -> [f64; 2] {
    match geometry {
        Geometry::LonLat if (x - middle).abs() > 180.0 => {
            [x - 360.0 * ((x - middle) / 360.0).round(), y]
        }
        _ => [x, y],
    }
}
