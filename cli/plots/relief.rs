//! Values over a terrain in shaded relief, with the vents, a mapped outline and a scale bar.

use anyhow::Result;
use ferrowarp::Bounds;
use ferrowarp::io::OutputFile;
use ferrowarp::lava::{Footprint, Terrain};
use plotters::prelude::*;

use super::painting::{color_bar, color_bar_width, paint, true_shape};
use super::picture::animate;
use super::sheet::long_side;
use super::{Axis, Chart, FONT, INK, Picture, Sheet, chart, legend};

const OUTLINE: RGBColor = RGBColor(0, 110, 255);
const VENT: RGBColor = RGBColor(0, 235, 200);

/// What all the panels or frames of a figure share.
pub struct Scene<'a> {
    terrain: &'a Terrain,
    footprint: Option<&'a Footprint>,
    vents: Vec<[f64; 2]>,
    window: Bounds,
}

/// What one panel shows on the relief.
pub struct Overlay<'a> {
    pub caption: &'a str,
    pub quantity: &'a str,
    /// The value at the top of the colour bar, which starts at 0.
    pub greatest: f64,
    /// Whether low values get the colours that stand out.
    pub is_reversed: bool,
    /// `None` leaves the relief bare.
    pub value: &'a dyn Fn([f64; 2]) -> Option<f64>,
}

impl Overlay<'_> {
    fn values(&self) -> Axis {
        Axis::spanning([0.0, if self.greatest > 0.0 { self.greatest } else { 1.0 }])
    }

    /// The ends of the ramp are too near black and white to show on grey.
    fn ramp(&self, share: f64) -> RGBColor {
        let share = if self.is_reversed { 1.0 - share } else { share };
        let colorous::Color { r, g, b } =
            colorous::INFERNO.eval_continuous(0.25 + 0.7 * share.clamp(0.0, 1.0));
        RGBColor(r, g, b)
    }
}

impl<'a> Scene<'a> {
    /// A view of the lava's extent, the vents and the footprint.
    pub fn new(
        terrain: &'a Terrain,
        lava: Option<Bounds>,
        vents: Vec<[f64; 2]>,
        footprint: Option<&'a Footprint>,
    ) -> Self {
        let extents = lava.into_iter().chain(footprint.and_then(Footprint::extent));
        let shown =
            Bounds::around(extents.flat_map(|it| it.corners()).chain(vents.iter().copied()));
        let whole = terrain.grid().bounds();
        let window =
            if shown.width() >= 0.0 { widened(shown, whole, terrain.cell_size()) } else { whole };
        Self { terrain, footprint, vents, window }
    }

    pub fn save(&self, file: OutputFile, title: &str, overlays: &[Overlay]) -> Result<()> {
        self.draw(title, overlays)?.save(file)
    }

    /// `show` gives the title of a frame, and its value at a place.
    pub fn animate<T: Sync>(
        &self,
        file: OutputFile,
        frames: &[T],
        (quantity, greatest): (&str, f64),
        title: impl Fn(&T) -> String + Sync,
        value: impl Fn(&T, [f64; 2]) -> Option<f64> + Sync,
    ) -> Result<()> {
        animate(file, frames, |frame| {
            let value = &|place| value(frame, place);
            self.draw(
                &title(frame),
                &[Overlay { caption: "", quantity, greatest, is_reversed: false, value }],
            )
        })
    }

    fn draw(&self, title: &str, overlays: &[Overlay]) -> Result<Picture> {
        let Bounds { west, south, east, north } = self.window;
        let sheet = Sheet {
            title,
            captions: overlays.iter().map(|overlay| overlay.caption).collect(),
            plot: true_shape(
                self.window.width() / self.window.height(),
                long_side(overlays.len()).into(),
            ),
            side: overlays.iter().map(|it| color_bar_width(it.values())).max().unwrap_or(0),
            shares_side: false,
        };
        sheet.draw(|index, main, side| {
            let (x, y) = (Axis::spanning([west, east]), Axis::spanning([south, north]));
            let (overlay, mut chart) = (&overlays[index], chart(main, (x, "x (m)"), (y, "y (m)"))?);
            let (values, pixel) = (overlay.values(), self.window.width() / f64::from(sheet.plot.0));
            paint(chart.plotting_area().strip_coord_spec(), |across, down| {
                let place =
                    [west + across * self.window.width(), north - down * self.window.height()];
                match (overlay.value)(place) {
                    _ if self.is_on_outline(place, pixel) => OUTLINE,
                    Some(value) => overlay.ramp(values.share(value)),
                    None => self.shade(place, pixel),
                }
            })?;
            self.mark(&mut chart)?;
            self.scale_bar(&mut chart)?;
            side.map_or(Ok(()), |side| {
                color_bar(side, values, overlay.quantity, |it| overlay.ramp(it))
            })
        })
    }

    fn is_on_outline(&self, [x, y]: [f64; 2], pixel: f64) -> bool {
        self.footprint.is_some_and(|footprint| {
            let at =
                |across: f64, up: f64| footprint.contains([x + across * pixel, y + up * pixel]);
            at(-0.8, 0.0) != at(0.8, 0.0) || at(0.0, -0.8) != at(0.0, 0.8)
        })
    }

    /// The ground's brightness under a sun in the north-west, 45° up. No data is white.
    fn shade(&self, [x, y]: [f64; 2], pixel: f64) -> RGBColor {
        let Some(own) = self.height([x, y]) else { return WHITE };
        let step = pixel.max(self.terrain.cell_size()) / 2.0;
        let at =
            |across: f64, up: f64| self.height([x + across * step, y + up * step]).unwrap_or(own);
        let [east, north] = [at(1.0, 0.0) - at(-1.0, 0.0), at(0.0, 1.0) - at(0.0, -1.0)]
            .map(|rise| rise / (2.0 * step));
        let light =
            (0.5 * (east - north) + 0.5_f64.sqrt()) / (1.0 + east * east + north * north).sqrt();
        let grey = (50.0 + 200.0 * light.max(0.0)) as u8;
        RGBColor(grey, grey, grey)
    }

    /// The height between the centres of the four cells round a place, so that a close view is smooth.
    fn height(&self, [x, y]: [f64; 2]) -> Option<f64> {
        let (raster, side) = (self.terrain.raster(), self.terrain.cell_size());
        let ([column, row], own) = (raster.grid().cell_at([x, y])?, raster.at([x, y])?);
        let [center_x, center_y] = raster.grid().center(column, row);
        let (dx, dy) = (side.copysign(x - center_x), side.copysign(y - center_y));
        let (across, up) = ((x - center_x) / dx, (y - center_y) / dy);
        let at = |dx: f64, dy: f64| raster.at([center_x + dx, center_y + dy]).unwrap_or(own);
        let along = |dy: f64| at(0.0, dy) * (1.0 - across) + at(dx, dy) * across;
        Some(along(0.0) * (1.0 - up) + along(dy) * up)
    }

    /// Marks the vents, and names the marks. Many vents are dots, so that they never hide the map.
    fn mark<'b, 'c: 'b>(&self, chart: &mut Chart<'b, 'c>) -> Result<()> {
        let places = self.vents.iter().map(|&[x, y]| (x, y));
        let triangle = |at| {
            EmptyElement::at(at)
                + TriangleMarker::new((0, 0), 9, INK.filled())
                + TriangleMarker::new((0, 0), 6, VENT.filled())
        };
        match self.vents.len() {
            0 => {}
            1..=30 => {
                let key = |(x, y)| {
                    EmptyElement::at((x + 10, y))
                        + TriangleMarker::new((0, 0), 9, INK.filled())
                        + TriangleMarker::new((0, 0), 6, VENT.filled())
                };
                chart.draw_series(places.map(triangle))?.label("vent").legend(key);
            }
            count => {
                let radius = if count < 500 { 2 } else { 0 };
                let dots = places.map(|at| Circle::new(at, radius, VENT.filled()));
                chart
                    .draw_series(dots)?
                    .label("vent")
                    .legend(|(x, y)| Circle::new((x + 10, y), 3, VENT.filled()));
            }
        }
        if self.footprint.is_some() {
            let key = |(x, y)| PathElement::new([(x, y), (x + 20, y)], OUTLINE.stroke_width(2));
            chart.draw_series(std::iter::empty::<Pixel<_>>())?.label("mapped flow").legend(key);
        }
        match self.vents.is_empty() && self.footprint.is_none() {
            true => Ok(()),
            false => legend(chart, SeriesLabelPosition::UpperRight),
        }
    }

    /// A round length, up to a quarter of the width, in the south-west corner. On a thin terrain that
    /// has been stretched, it holds only from west to east.
    fn scale_bar(&self, chart: &mut Chart) -> Result<()> {
        let (area, most) = (chart.plotting_area().strip_coord_spec(), self.window.width() / 4.0);
        let decade = 10_f64.powf(most.log10().floor());
        let length =
            [5.0, 2.0].map(|it| it * decade).into_iter().find(|&it| it <= most).unwrap_or(decade);
        let label = if length >= 1000.0 {
            format!("{} km", length / 1000.0)
        } else {
            format!("{length} m")
        };
        let (width, height) = area.dim_in_pixel();
        let (end, bottom) =
            (16 + (f64::from(width) * length / self.window.width()) as i32, height as i32);
        area.draw(&Rectangle::new(
            [(8, bottom - 48), (end.max(70) + 8, bottom - 8)],
            WHITE.mix(0.85).filled(),
        ))?;
        area.draw(&Rectangle::new([(16, bottom - 20), (end, bottom - 15)], INK.filled()))?;
        Ok(area.draw_text(&label, &FONT.into_font().color(&INK), (16, bottom - 42))?)
    }
}

/// With a margin, neither long nor thin, and moved or cut to lie within `whole`.
fn widened(shown: Bounds, whole: Bounds, cell: f64) -> Bounds {
    let long = shown.width().max(shown.height());
    let fit = |low: f64, high: f64, least: f64, most: f64| {
        let length = ((high - low).max(0.7 * long) + 0.25 * long + 10.0 * cell).min(most - least);
        let start = (low.midpoint(high) - length / 2.0).min(most - length).max(least);
        (start, start + length)
    };
    let (west, east) = fit(shown.west, shown.east, whole.west, whole.east);
    let (south, north) = fit(shown.south, shown.north, whole.south, whole.north);
    Bounds { west, south, east, north }
}
