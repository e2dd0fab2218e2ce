//! A raster as a PNG, with a pixel for each cell.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, Write};

use ferrowarp_kernels::summary::Summary;

use crate::Grid;

/// Values waiting on the disk, since no colour is known until the least and the greatest are.
pub struct Spool {
    file: File,
    summary: Summary,
}

impl Spool {
    pub fn new(file: File) -> Self {
        Self { file, summary: Summary::EMPTY }
    }

    pub fn add(&mut self, values: &[f64]) -> io::Result<()> {
        self.summary = values.iter().copied().fold(self.summary, Summary::with);
        self.file.write_all(bytemuck::cast_slice(values))
    }

    pub fn paint(mut self, out: &mut impl Write, grid: &Grid) -> io::Result<()> {
        let palette: [[u8; 4]; 256] = std::array::from_fn(|level| {
            let color = colorous::VIRIDIS.eval_rational(level, 256);
            [color.r, color.g, color.b, u8::MAX]
        });
        let Summary { min, max, .. } = self.summary;
        // In a flat map the level is 0/0, which converts to 0.
        let pixel = |&value: &f64| match value.is_nan() {
            true => [0; 4],
            false => palette[usize::from(((value - min) / (max - min) * 256.0) as u8)],
        };

        let mut encoder = png::Encoder::new(out, grid.width() as u32, grid.height() as u32);
        encoder.set_color(png::ColorType::Rgba);
        encoder.set_compression(png::Compression::Fast);
        let mut image = encoder.write_header()?;
        let mut pixels = image.stream_writer()?;
        self.file.rewind()?;
        let (mut values, mut row) = (BufReader::new(self.file), vec![0.0; grid.width()]);
        for _ in 0..grid.height() {
            values.read_exact(bytemuck::cast_slice_mut(&mut row))?;
            pixels.write_all(row.iter().map(pixel).collect::<Vec<_>>().as_flattened())?;
        }
        pixels.finish()?;
        Ok(image.finish()?)
    }
}
