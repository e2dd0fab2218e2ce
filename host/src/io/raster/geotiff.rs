//! GeoTIFF, uncompressed and in strips.
//!
//! Without compression the place of every strip is known beforehand. So the directory goes first,
//! and the values follow as they come.

use std::io::{self, Cursor, Write};

use tiff::TiffResult;
use tiff::encoder::{TiffEncoder, TiffKind, TiffKindBig, TiffKindStandard};
use tiff::tags::{CompressionMethod, PhotometricInterpretation, SampleFormat, Tag};

use super::GeoKeys;
use crate::{Grid, Precision};

const STRIP_BYTES: u64 = 256 << 10;

/// Where the values lie in the file.
struct Strips {
    value_bits: u16,
    rows_each: u64,
    sizes: Vec<u64>,
    /// The offset of the first, which leaves room for the directory.
    start: u64,
}

impl Strips {
    fn of(grid: &Grid, precision: Precision, keys: &GeoKeys) -> Self {
        let value_bits = if precision == Precision::F32 { 32 } else { 64 };
        let (row_bytes, rows) =
            (grid.width() as u64 * u64::from(value_bits / 8), grid.height() as u64);
        let rows_each = (STRIP_BYTES / row_bytes).clamp(1, rows);
        let first_rows = (0..rows).step_by(rows_each as usize);
        let sizes: Vec<u64> = first_rows.map(|row| rows_each.min(rows - row) * row_bytes).collect();
        Self {
            value_bits,
            rows_each,
            start: (1024 + keys.bytes().next_multiple_of(8) + 16 * sizes.len()) as u64,
            sizes,
        }
    }

    fn offsets(&self) -> impl Iterator<Item = u64> {
        (0..self.sizes.len() as u64).map(|strip| self.start + strip * self.sizes[0])
    }

    fn need_big_tiff(&self) -> bool {
        self.start + self.sizes.iter().sum::<u64>() > u64::from(u32::MAX)
    }
}

pub fn write_header(
    out: &mut impl Write,
    grid: &Grid,
    keys: &GeoKeys,
    precision: Precision,
) -> io::Result<()> {
    let strips = Strips::of(grid, precision, keys);
    let header = match strips.need_big_tiff() {
        true => header::<TiffKindBig>(grid, keys, &strips),
        false => header::<TiffKindStandard>(grid, keys, &strips),
    };
    let mut header = header.map_err(io::Error::other)?;
    assert!(header.len() as u64 <= strips.start, "the directory fits before the strips");
    header.resize(strips.start as usize, 0);
    out.write_all(&header)
}

/// The values go in this machine's byte order, which the header declares.
pub fn write_values(out: &mut impl Write, values: &[f64], precision: Precision) -> io::Result<()> {
    match precision {
        Precision::F64 => out.write_all(bytemuck::cast_slice(values)),
        Precision::F32 => values.chunks(1 << 16).try_for_each(|chunk| {
            let singles: Vec<f32> = chunk.iter().map(|&value| value as f32).collect();
            out.write_all(bytemuck::cast_slice(&singles))
        }),
    }
}

fn header<K: TiffKind>(grid: &Grid, keys: &GeoKeys, strips: &Strips) -> TiffResult<Vec<u8>> {
    let offsets: TiffResult<Vec<_>> = strips.offsets().map(K::convert_offset).collect();
    let sizes: TiffResult<Vec<_>> = strips.sizes.iter().copied().map(K::convert_offset).collect();
    let (bounds, [dx, dy]) = (grid.bounds(), grid.cell_size());

    let mut bytes = Cursor::new(Vec::new());
    let mut encoder = TiffEncoder::<_, K>::new_generic(&mut bytes)?;
    let mut tags = encoder.image_directory()?;
    tags.write_tag(Tag::ImageWidth, grid.width() as u32)?;
    tags.write_tag(Tag::ImageLength, grid.height() as u32)?;
    tags.write_tag(Tag::SamplesPerPixel, 1_u16)?;
    tags.write_tag(Tag::BitsPerSample, strips.value_bits)?;
    tags.write_tag(Tag::SampleFormat, SampleFormat::IEEEFP.to_u16())?;
    tags.write_tag(Tag::Compression, CompressionMethod::None.to_u16())?;
    tags.write_tag(
        Tag::PhotometricInterpretation,
        PhotometricInterpretation::BlackIsZero.to_u16(),
    )?;
    tags.write_tag(Tag::RowsPerStrip, strips.rows_each as u32)?;
    tags.write_tag(Tag::StripOffsets, K::convert_slice(&offsets?))?;
    tags.write_tag(Tag::StripByteCounts, K::convert_slice(&sizes?))?;
    tags.write_tag(Tag::ModelPixelScaleTag, &[dx, dy, 0.0][..])?;
    tags.write_tag(Tag::ModelTiepointTag, &[0.0, 0.0, 0.0, bounds.west, bounds.north, 0.0][..])?;
    tags.write_tag(Tag::GdalNodata, "nan")?;
    if !keys.directory.is_empty() {
        tags.write_tag(Tag::GeoKeyDirectoryTag, &keys.directory[..])?;
    }
    if !keys.numbers.is_empty() {
        tags.write_tag(Tag::GeoDoubleParamsTag, &keys.numbers[..])?;
    }
    if !keys.text.is_empty() {
        // The tag takes only ASCII, and the keys point into it by the byte.
        let ascii = keys.text.bytes().map(|it| if it.is_ascii() { char::from(it) } else { '?' });
        tags.write_tag(Tag::GeoAsciiParamsTag, &*ascii.collect::<String>())?;
    }
    tags.finish()?;
    Ok(bytes.into_inner())
}

#[test]
fn past_four_gigabytes_the_offsets_are_wide() {
    let grid = Grid::new(30_000, 20_000, [0.0, 0.0, 3.0, 2.0]).unwrap();
    let mut bytes = Vec::new();
    write_header(&mut bytes, &grid, &GeoKeys::default(), Precision::F64).unwrap();
    let mut decoder = tiff::decoder::Decoder::new(Cursor::new(&bytes)).unwrap();
    let offsets = decoder.get_tag_u64_vec(Tag::StripOffsets).unwrap();
    assert_eq!(offsets[0], bytes.len() as u64);
    assert_eq!(offsets[19_999] - offsets[0], 19_999 * 30_000 * 8);
}
