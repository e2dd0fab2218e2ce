//! The first band of a GeoTIFF, and where it lies.

use std::io::Cursor;

use tiff::TiffError;
use tiff::decoder::{DecodingResult, Limits};
use tiff::tags::Tag;

use super::{GeoKeys, check_size, is_no_data};
use crate::Grid;

type Decoder<'a> = tiff::decoder::Decoder<Cursor<&'a [u8]>>;
type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

pub fn is_tiff(bytes: &[u8]) -> bool {
    [b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"].iter().any(|magic| bytes.starts_with(*magic))
}

pub fn parse(bytes: &[u8]) -> std::result::Result<(Grid, Vec<f64>, GeoKeys), String> {
    decode(bytes).map_err(|cause| match cause.downcast_ref() {
        Some(TiffError::UnsupportedError(what)) => {
            format!("{what}; save it again with `gdal_translate -ot Float32 -co COMPRESS=DEFLATE`")
        }
        Some(damage) => format!("the TIFF is damaged or cut short: {damage}"),
        None => cause.to_string(),
    })
}

fn decode(bytes: &[u8]) -> Result<(Grid, Vec<f64>, GeoKeys)> {
    let mut decoder = Decoder::new(Cursor::new(bytes))?;
    let keys = GeoKeys {
        directory: decoder.find_tag_unsigned_vec(Tag::GeoKeyDirectoryTag)?.unwrap_or_default(),
        numbers: numbers(&mut decoder, Tag::GeoDoubleParamsTag)?,
        text: text(&mut decoder, Tag::GeoAsciiParamsTag)?.unwrap_or_default(),
    };
    let grid = grid(&mut decoder, keys.is_pixel_a_point())?;
    let mark = match text(&mut decoder, Tag::GdalNodata)? {
        Some(mark) => (mark.trim().parse())
            .map_err(|_| format!("its no-data value {mark:?} is not a number"))?,
        None => f64::NAN,
    };

    let packed_bytes = decoder.image_buffer_layout()?.len / grid.cells() as usize;
    check_size(&grid, packed_bytes + size_of::<f64>())?;
    let samples = decoder.with_limits(Limits::unlimited()).read_image()?;
    let values = first_band(samples, grid.cells() as usize, mark)?;
    Ok((grid, values, keys.with_pixel_as_area()))
}

fn numbers(decoder: &mut Decoder, tag: Tag) -> Result<Vec<f64>> {
    Ok(decoder.find_tag(tag)?.map(|it| it.into_f64_vec()).transpose()?.unwrap_or_default())
}

fn text(decoder: &mut Decoder, tag: Tag) -> Result<Option<String>> {
    Ok(decoder.find_tag(tag)?.map(|it| it.into_string()).transpose()?)
}

fn grid(decoder: &mut Decoder, is_pixel_a_point: bool) -> Result<Grid> {
    let scale = numbers(decoder, Tag::ModelPixelScaleTag)?;
    let tie = numbers(decoder, Tag::ModelTiepointTag)?;
    let matrix = numbers(decoder, Tag::ModelTransformationTag)?;
    let ([dx, dy], [x, y]) = match (&scale[..], &tie[..], &matrix[..]) {
        (&[dx, dy, ..], &[column, row, _, x, y, ..], _) => {
            ([dx, dy], [x - column * dx, y + row * dy])
        }
        (_, _, &[dx, 0.0, _, x, 0.0, up, _, y, ..]) => ([dx, -up], [x, y]),
        (_, _, [_, ..]) => return Err("its grid is rotated; put north up with gdalwarp".into()),
        _ => {
            return Err(
                "the TIFF does not say where it lies; make it a GeoTIFF with gdal_translate".into(),
            );
        }
    };
    if !(dx > 0.0 && dy > 0.0) {
        return Err("its rows do not run from the north-west; put north up with gdalwarp".into());
    }
    let [west, north] = if is_pixel_a_point { [x - dx / 2.0, y + dy / 2.0] } else { [x, y] };
    let (width, height) = decoder.dimensions()?;
    let bounds = [west, north - f64::from(height) * dy, west + f64::from(width) * dx, north];
    Ok(Grid::of_cells([width as usize, height as usize], [dx, dy], bounds)?)
}

/// `samples` has one band, or all the bands of each cell together.
fn first_band(samples: DecodingResult, cells: usize, mark: f64) -> Result<Vec<f64>> {
    fn widen<T: Copy + Into<f64>>(samples: &[T], cells: usize, mark: f64) -> Option<Vec<f64>> {
        let bands = Some(samples.len() / cells).filter(|&bands| bands > 0)?;
        let values = samples.iter().step_by(bands).map(|&sample| sample.into());
        Some(values.map(|value| if is_no_data(value, mark) { f64::NAN } else { value }).collect())
    }
    let values = match samples {
        DecodingResult::U8(it) => widen(&it, cells, mark),
        DecodingResult::I8(it) => widen(&it, cells, mark),
        DecodingResult::U16(it) => widen(&it, cells, mark),
        DecodingResult::I16(it) => widen(&it, cells, mark),
        DecodingResult::U32(it) => widen(&it, cells, mark),
        DecodingResult::I32(it) => widen(&it, cells, mark),
        DecodingResult::F32(it) => widen(&it, cells, f64::from(mark as f32)),
        DecodingResult::F64(it) => widen(&it, cells, mark),
        _ => None,
    };
    Ok(values.ok_or(UNKNOWN_SAMPLES)?)
}

const UNKNOWN_SAMPLES: &str = "its values are not 8, 16 or 32-bit integers, f32 or f64; save it \
    again with `gdal_translate -ot Float32`";
