//! A GeoTIFF, and where it lies.

use std::io::Cursor;

use tiff::TiffError;
use tiff::tags::Tag;

use super::{GeoKeys, band};
use crate::Grid;

pub type Decoder<'a> = tiff::decoder::Decoder<Cursor<&'a [u8]>>;
pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

pub fn is_tiff(bytes: &[u8]) -> bool {
    [b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"].iter().any(|magic| bytes.starts_with(*magic))
}

pub fn parse(bytes: Vec<u8>) -> std::result::Result<(Grid, Vec<f64>, GeoKeys), String> {
    decode(bytes).map_err(|cause| match cause.downcast_ref() {
        Some(TiffError::UnsupportedError(what)) => {
            format!("{what}; save it again with `gdal_translate -ot Float32 -co COMPRESS=DEFLATE`")
        }
        Some(damage) => format!("the TIFF is damaged or cut short: {damage}"),
        None => cause.to_string(),
    })
}

fn decode(mut bytes: Vec<u8>) -> Result<(Grid, Vec<f64>, GeoKeys)> {
    band::drop_colors(&mut bytes)?;
    let mut decoder = Decoder::new(Cursor::new(&bytes))?;
    let keys = GeoKeys {
        directory: decoder.find_tag_unsigned_vec(Tag::GeoKeyDirectoryTag)?.unwrap_or_default(),
        numbers: numbers(&mut decoder, Tag::GeoDoubleParamsTag)?,
        text: text(&mut decoder, Tag::GeoAsciiParamsTag)?.unwrap_or_default(),
    };
    let grid = grid(&mut decoder, keys.is_pixel_a_point())?;
    let values = band::read(decoder, &grid)?;
    Ok((grid, values, keys.with_pixel_as_area()))
}

fn numbers(decoder: &mut Decoder, tag: Tag) -> Result<Vec<f64>> {
    Ok(decoder.find_tag(tag)?.map(|it| it.into_f64_vec()).transpose()?.unwrap_or_default())
}

pub fn text(decoder: &mut Decoder, tag: Tag) -> Result<Option<String>> {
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
