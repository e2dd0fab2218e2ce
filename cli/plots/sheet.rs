//! A titled picture of one or more charts, in rows.

use anyhow::Result;
use ferrowarp::io::OutputFile;
use plotters::prelude::*;

use super::{Area, BOTTOM, FONT, INK, LEFT, Picture, RIGHT, TOP};

/// The most charts in a picture: the days of a month fit.
pub const MOST_PANELS: usize = 36;
/// The pixels above the first row of several charts, whose own top margins hold their captions.
const HEADER: u32 = 30;

/// The most pixels along a side of each plotting area, among this many.
pub fn long_side(panels: usize) -> u32 {
    match panels {
        1 => 800,
        2..=4 => 560,
        5..=9 => 420,
        _ => 300,
    }
}

pub struct Sheet<'a> {
    pub title: &'a str,
    /// One for each chart. A chart that is alone has only the title.
    pub captions: Vec<&'a str>,
    /// The pixels of each plotting area.
    pub plot: (u32, u32),
    /// The pixels for a legend, to the right of a chart.
    pub side: u32,
    /// Whether only the last chart of each row has a legend.
    pub shares_side: bool,
}

impl<'a> Sheet<'a> {
    /// For one chart, with `side` pixels for its legend.
    pub fn single(title: &'a str, plot: (u32, u32), side: u32) -> Self {
        Self { title, captions: vec![""], plot, side, shares_side: true }
    }

    /// `draw` gets each chart's index, its area, and that of its legend if it has one.
    pub fn draw(
        &self,
        mut draw: impl FnMut(usize, &Area, Option<&Area>) -> Result<()>,
    ) -> Result<Picture> {
        let panels = self.captions.len() as u32;
        let columns = if panels <= 3 { panels } else { (panels - 1).isqrt() + 1 };
        let (width, height) = (LEFT + self.plot.0 + RIGHT, TOP + self.plot.1 + BOTTOM);
        let (stride, header) = (
            width + if self.shares_side { 0 } else { self.side + 25 },
            if panels > 1 { HEADER } else { 0 },
        );
        let size = (
            (columns - 1) * stride + width + self.side,
            header + panels.div_ceil(columns) * height,
        );
        Picture::draw(self.title, size, |canvas| {
            for (index, caption) in (0..).zip(&self.captions) {
                let (left, top) = (index % columns * stride, header + index / columns * height);
                let main = canvas.clone().shrink((left, top), (width, height));
                if panels > 1 {
                    main.draw_text(
                        caption,
                        &FONT.into_font().color(&INK),
                        (LEFT as i32, TOP as i32 - 24),
                    )?;
                }
                let has_side =
                    !self.shares_side || (index + 1) % columns == 0 || index + 1 == panels;
                let side = has_side
                    .then(|| canvas.clone().shrink((left + width, top), (self.side, height)));
                draw(index as usize, &main, side.as_ref())?;
            }
            Ok(())
        })
    }
}

/// A picture of one chart, whose plotting area has this size.
pub fn figure(
    file: OutputFile,
    title: &str,
    plot: (u32, u32),
    draw: impl Fn(&Area) -> Result<()>,
) -> Result<()> {
    Sheet::single(title, plot, 0).draw(|_, area, _| draw(area))?.save(file)
}
