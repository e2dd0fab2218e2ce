//! The values of a GeoTIFF's first band, as GDAL means them.

use std::io::Cursor;

use tiff::decoder::{ChunkType, DecodingResult, Limits};
use tiff::tags::Tag;

use super::geotiff::{Decoder, Result, text};
use super::{check_size, is_no_data};
use crate::{Grid, limits};

const GDAL_METADATA: Tag = Tag::Unknown(42_112);
const UNKNOWN_SAMPLES: &str = "its values are not 8, 16 or 32-bit integers, f32 or f64; save it \
    again with `gdal_translate -ot Float32`";

/// Marks the image as plain grey. The decoder would refuse one with a colour table, and invert one in
/// which 0 is white, though neither changes what its values mean.
pub fn drop_colors(bytes: &mut [u8]) -> Result<()> {
    const GREY: u16 = 1;
    let Some(directory) = Decoder::new(Cursor::new(bytes))?.ifd_pointer() else { return Ok(()) };
    let in_order = if bytes.starts_with(b"II") { u16::to_le_bytes } else { u16::to_be_bytes };
    let (count_bytes, entry_bytes, value_at) =
        if bytes[2..4].contains(&b'+') { (8, 20, 12) } else { (2, 12, 8) };
    // The decoder has found this tag in the directory, as a short or a long.
    let mut entries = bytes[directory.0 as usize + count_bytes..].chunks_exact_mut(entry_bytes);
    if let Some(entry) =
        entries.find(|it| it[..2] == in_order(Tag::PhotometricInterpretation.to_u16()))
    {
        let value = &mut entry[value_at..value_at + 2];
        if [0, 3].map(in_order).iter().any(|it| it == value) {
            value.copy_from_slice(&in_order(GREY));
        }
    }
    Ok(())
}

pub fn read(mut decoder: Decoder, grid: &Grid) -> Result<Vec<f64>> {
    let mark = text(&mut decoder, Tag::GdalNodata)?;
    let mark = mark.map(|it| {
        it.trim().parse().map_err(|_| format!("its no-data value {it:?} is not a number"))
    });
    let (mark, metadata) =
        (mark.transpose()?, text(&mut decoder, GDAL_METADATA)?.unwrap_or_default());
    let bits: Vec<u16> = decoder.find_tag_unsigned_vec(Tag::BitsPerSample)?.unwrap_or_default();
    if !matches!(bits.first(), Some(8 | 16 | 32 | 64)) {
        return Err(UNKNOWN_SAMPLES.into());
    }
    let packed_bytes = decoder.image_buffer_layout()?.len / grid.cells() as usize;
    let (across, down) = decoder.chunk_dimensions();
    if across as usize > limits::GRID_SIDE {
        return Err(format!("the TIFF is damaged: its tiles are {across} cells wide").into());
    }
    // One strip or tile is held beside the values: as it is stored, and widened.
    let chunk_cells = f64::from(across) * f64::from(down.min(grid.height() as u32));
    check_size(grid, chunk_cells * (2 * packed_bytes + size_of::<f64>()) as f64)?;

    let mut decoder = decoder.with_limits(Limits::unlimited());
    let mut values = read_chunks(&mut decoder, grid, mark)?;
    if mark.is_none() && has_mask(decoder)? {
        return Err(
            "it marks its gaps with an alpha band or a mask; give it a no-data value with \
                    `gdalwarp -dstnodata -9999`"
                .into(),
        );
    }
    let [scale, offset] = ["scale", "offset"].map(|role| number_for(&metadata, role));
    if scale.is_some() || offset.is_some() {
        values.iter_mut().for_each(|it| *it = *it * scale.unwrap_or(1.0) + offset.unwrap_or(0.0));
    }
    Ok(values)
}

/// Goes through the strips or tiles one by one, since a sparse file leaves out those that are empty.
fn read_chunks(decoder: &mut Decoder, grid: &Grid, mark: Option<f64>) -> Result<Vec<f64>> {
    let sizes = decoder.get_tag_u64_vec(match decoder.get_chunk_type() {
        ChunkType::Strip => Tag::StripByteCounts,
        ChunkType::Tile => Tag::TileByteCounts,
    })?;
    let (width, (across, down)) = (grid.width(), decoder.chunk_dimensions());
    let rows = (0..grid.height()).step_by(down.max(1) as usize);
    let corners = rows
        .flat_map(|row| (0..width).step_by(across.max(1) as usize).map(move |it| row * width + it));
    let mut values = vec![if mark.is_some() { f64::NAN } else { 0.0 }; grid.cells() as usize];
    for (index, corner) in
        (0..).zip(corners).filter(|(index, _)| sizes.get(*index as usize) != Some(&0))
    {
        let (samples, (across, down)) =
            (decoder.read_chunk(index)?, decoder.chunk_data_dimensions(index));
        let chunk = first_band(samples, across as usize * down as usize, mark.unwrap_or(f64::NAN));
        for (row, from) in chunk.ok_or(UNKNOWN_SAMPLES)?.chunks(across as usize).enumerate() {
            values[corner + row * width..][..from.len()].copy_from_slice(from);
        }
    }
    Ok(values)
}

/// `samples` has one band, or all the bands of each cell together.
fn first_band(samples: DecodingResult, cells: usize, mark: f64) -> Option<Vec<f64>> {
    fn widen<T: Copy + Into<f64>>(samples: &[T], cells: usize, mark: f64) -> Option<Vec<f64>> {
        let bands = samples.len().checked_div(cells).filter(|&bands| bands > 0)?;
        let values = samples.iter().step_by(bands).take(cells).map(|&sample| sample.into());
        Some(values.map(|value| if is_no_data(value, mark) { f64::NAN } else { value }).collect())
    }
    match samples {
        DecodingResult::U8(it) => widen(&it, cells, mark),
        DecodingResult::I8(it) => widen(&it, cells, mark),
        DecodingResult::U16(it) => widen(&it, cells, mark),
        DecodingResult::I16(it) => widen(&it, cells, mark),
        DecodingResult::U32(it) => widen(&it, cells, mark),
        DecodingResult::I32(it) => widen(&it, cells, mark),
        DecodingResult::F32(it) => widen(&it, cells, f64::from(mark as f32)),
        DecodingResult::F64(it) => widen(&it, cells, mark),
        _ => None,
    }
}

fn has_mask(decoder: Decoder) -> Result<bool> {
    const IS_A_MASK: u32 = 4;
    // Nothing has checked the sizes that the next image's tags claim.
    let mut decoder = decoder.with_limits(Limits::default());
    let extras: Vec<u16> = decoder.find_tag_unsigned_vec(Tag::ExtraSamples)?.unwrap_or_default();
    let has_alpha = extras.iter().any(|&kind| kind != 0);
    // GDAL puts a mask straight after its image.
    let next_kind = match decoder.more_images() && decoder.next_image().is_ok() {
        true => decoder.find_tag_unsigned::<u32>(Tag::NewSubfileType)?,
        false => None,
    };
    Ok(has_alpha || next_kind.is_some_and(|kind| kind & IS_A_MASK != 0))
}

/// The first band's number in an item of GDAL's metadata.
fn number_for(metadata: &str, role: &str) -> Option<f64> {
    let (_, rest) = metadata.split_once(&format!("sample=\"0\" role=\"{role}\">"))?;
    rest.split('<').next()?.trim().parse().ok()
}
