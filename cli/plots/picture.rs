//! A titled picture in memory, and its way into a PNG file.

use std::sync::Once;

use anyhow::Result;
use ferrowarp::io::OutputFile;
use plotters::prelude::*;
use rayon::prelude::*;

use super::{Area, FONT, INK};

const TITLE_FONT: (&str, u32) = ("sans-serif", 23);

pub struct Picture {
    size: (u32, u32),
    pixels: Vec<u8>,
}

impl Picture {
    /// A picture of this size, with no chart laid out.
    pub fn draw(
        title: &str,
        (width, height): (u32, u32),
        draw: impl FnOnce(&Area) -> Result<()>,
    ) -> Result<Self> {
        static FONT_REGISTERED: Once = Once::new();
        FONT_REGISTERED.call_once(|| {
            let font =
                plotters::style::register_font(FONT.0, FontStyle::Normal, dejavu::sans::regular());
            assert!(font.is_ok(), "the embedded font is sound");
        });

        let mut pixels = vec![u8::MAX; width as usize * height as usize * 3];
        {
            let canvas =
                BitMapBackend::with_buffer(&mut pixels, (width, height)).into_drawing_area();
            // A long title shrinks to fit.
            let (length, _) = canvas.estimate_text_size(title, &TITLE_FONT.into())?;
            let size = (TITLE_FONT.1 * (width - 30) / length.max(1)).clamp(10, TITLE_FONT.1);
            canvas.draw_text(title, &(TITLE_FONT.0, size).into_font().color(&INK), (15, 15))?;
            draw(&canvas)?;
        }
        Ok(Self { size: (width, height), pixels })
    }

    pub fn save(&self, file: OutputFile) -> Result<()> {
        let mut bytes = Vec::new();
        self.encoder(&mut bytes).write_header()?.write_image_data(&self.pixels)?;
        Ok(file.commit_bytes(&bytes)?)
    }

    fn encoder<'a>(&self, bytes: &'a mut Vec<u8>) -> png::Encoder<'static, &'a mut Vec<u8>> {
        let mut encoder = png::Encoder::new(bytes, self.size.0, self.size.1);
        encoder.set_color(png::ColorType::Rgb);
        encoder
    }
}

/// Saves one or more frames of one size as an animated PNG that loops. A program that cannot play it
/// shows the last frame.
pub fn animate<T: Sync>(
    file: OutputFile,
    frames: &[T],
    draw: impl Fn(&T) -> Result<Picture> + Sync,
) -> Result<()> {
    const FRAMES_A_SECOND: u16 = 8;
    let (mut bytes, last) = (Vec::new(), draw(&frames[frames.len() - 1])?);
    let mut encoder = last.encoder(&mut bytes);
    encoder.set_compression(png::Compression::Fast);
    encoder.set_animated(frames.len() as u32, 0)?;
    encoder.set_sep_def_img(true)?;
    encoder.set_frame_delay(1, FRAMES_A_SECOND)?;
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&last.pixels)?;
    for some in frames[..frames.len() - 1].chunks(rayon::current_num_threads()) {
        let pictures: Vec<Picture> = some.par_iter().map(&draw).collect::<Result<_>>()?;
        pictures.iter().try_for_each(|picture| writer.write_image_data(&picture.pixels))?;
    }
    writer.set_frame_delay(2, 1)?;
    writer.write_image_data(&last.pixels)?;
    writer.finish()?;
    Ok(file.commit_bytes(&bytes)?)
}
