//! A titled picture of one or more charts, in rows.

use std::sync::Once;

use anyhow::Result;
use ferrowarp::io::OutputFile;
use plotters::prelude::*;

use super::{Area, BOTTOM, FONT, INK, LEFT, RIGHT, TOP};

/// The most charts in a picture: the days of a month fit.
pub const MOST_PANELS: usize = 36;
const TITLE_FONT: (&str, u32) = ("sans-serif", 23);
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

impl Sheet<'_> {
    /// `draw` gets each chart's index, its area, and that of its legend if it has one.
    pub fn draw(
        &self,
        file: OutputFile,
        mut draw: impl FnMut(usize, &Area, Option<&Area>) -> Result<()>,
    ) -> Result<()> {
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
        picture(file, self.title, size, |canvas| {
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
    let sheet = Sheet { title, captions: vec![""], plot, side: 0, shares_side: true };
    sheet.draw(file, |_, area, _| draw(area))
}

/// A titled picture of this size, with no chart laid out.
pub fn picture(
    file: OutputFile,
    title: &str,
    (width, height): (u32, u32),
    draw: impl FnOnce(&Area) -> Result<()>,
) -> Result<()> {
    static FONT_REGISTERED: Once = Once::new();
    FONT_REGISTERED.call_once(|| {
        let font =
            plotters::style::register_font(FONT.0, FontStyle::Normal, dejavu::sans::regular());
        assert!(font.is_ok(), "the embedded font is sound");
    });

    let mut pixels = vec![u8::MAX; width as usize * height as usize * 3];
    {
        let canvas = BitMapBackend::with_buffer(&mut pixels, (width, height)).into_drawing_area();
        // A long title shrinks to fit.
        let (length, _) = canvas.estimate_text_size(title, &TITLE_FONT.into())?;
        let size = (TITLE_FONT.1 * (width - 30) / length.max(1)).clamp(10, TITLE_FONT.1);
        canvas.draw_text(title, &(TITLE_FONT.0, size).into_font().color(&INK), (15, 15))?;
        draw(&canvas)?;
    }

    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, width, height);
    encoder.set_color(png::ColorType::Rgb);
    encoder.write_header()?.write_image_data(&pixels)?;
    Ok(file.commit_bytes(&bytes)?)
}
