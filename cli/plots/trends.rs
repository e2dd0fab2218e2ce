//! Stations' means, from one period to the next.

use anyhow::Result;
use ferrowarp::io::OutputFile;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::{Area, Axis, FONT, INK, Series, Sheet, chart, color, side_legend};

/// More stations than this are all grey, and go unnamed.
const MOST_NAMED: usize = 20;
const UNNAMED: RGBColor = RGBColor(190, 190, 190);

/// The x of each point is the time of its period, from 0 on. A y of NaN breaks a line.
pub struct Trend {
    pub quantity: String,
    /// One for each point of the mean.
    pub labels: Vec<String>,
    pub lines: Vec<Series>,
    pub mean: Series,
}

/// A chart for each trend.
pub fn trends(file: OutputFile, title: &str, all: &[Trend]) -> Result<()> {
    let captions = all.iter().map(|trend| trend.quantity.as_str()).collect();
    let plot = if all.len() == 1 { (860, 520) } else { (620, 440) };
    let picture =
        Sheet { title, captions, plot, side: 260, shares_side: false }.draw(|index, main, side| {
            all[index].draw(main)?;
            side.map_or(Ok(()), |side| all[index].draw_legend(side))
        });
    picture?.save(file)
}

impl Trend {
    /// Each line with its style, and the mean last.
    fn styled(&self) -> impl Iterator<Item = (&Series, ShapeStyle)> {
        let ink = |index| if self.lines.len() <= MOST_NAMED { color(index) } else { UNNAMED };
        let lines =
            self.lines.iter().enumerate().map(move |(index, line)| (line, ink(index).filled()));
        lines.chain([(&self.mean, INK.filled().stroke_width(3))])
    }

    fn draw(&self, area: &Area) -> Result<()> {
        let span = self.mean.points.last().map_or(0.0, |point| point.0);
        let margin = (span / 16.0).max(0.5);
        let x = Axis::spanning([-margin, span + margin]).without_ticks();
        let y = Axis::spanning(self.lines.iter().flat_map(|it| &it.points).map(|it| it.1)).padded();
        let mut chart = chart(area, (x, "period"), (y, &format!("mean {}", self.quantity)))?;
        let dot = if self.labels.len() <= 62 { 3 } else { 0 };
        for (line, style) in self.styled() {
            for run in line.points.split(|point| point.1.is_nan()) {
                let dot = if run.len() == 1 { 3 } else { dot };
                chart.draw_series(LineSeries::new(run.iter().copied(), style).point_size(dot))?;
            }
        }

        let longest = self.labels.iter().map(String::len).max().unwrap_or(0);
        let (label_width, mut free_from) = (9 * longest as i32 + 8, 0);
        let font = FONT.into_font().color(&INK).pos(Pos::new(HPos::Center, VPos::Top));
        let (left, top) = area.get_base_pixel();
        for (&(time, _), label) in self.mean.points.iter().zip(&self.labels) {
            let (x, y) = chart.backend_coord(&(time, y.low));
            if x < free_from {
                continue;
            }
            free_from = x + label_width;
            area.draw(&PathElement::new([(x - left, y - top), (x - left, y - top + 5)], INK))?;
            area.draw_text(label, &font, (x - left, y - top + 9))?;
        }
        Ok(())
    }

    fn draw_legend(&self, area: &Area) -> Result<()> {
        let mut entries: Vec<_> =
            self.styled().map(|(line, style)| (line.name.as_str(), style)).collect();
        if self.lines.len() > MOST_NAMED {
            entries.splice(..self.lines.len(), [("a station", UNNAMED.filled())]);
        }
        side_legend(area, &entries)
    }
}
