//! Why a raster cannot be a terrain, and how to mend it.

use rayon::prelude::*;

use crate::io::Raster;
use crate::limits::{LAVA_MAGNITUDE, TERRAIN_CELLS};

pub fn fault_of(heights: &Raster) -> Option<String> {
    /// No survey is this fine, and no map in degrees is coarser.
    const LEAST_CELL: f64 = 0.01;
    let (grid, [dx, dy]) = (heights.grid(), heights.grid().cell_size());
    if let Some(unit) = heights.foreign_unit().or((dx < LEAST_CELL).then_some("degrees")) {
        let command = (unit == "degrees").then(|| warp_to_utm(heights)).flatten();
        let advice = command.map_or(", to UTM for instance".into(), |it| format!(" with\n  {it}"));
        return Some(format!(
            "a terrain must be in metres, but this one, with cells of {dx}, is in {unit}; convert it{advice}"
        ));
    }
    if (dx - dy).abs() > 1e-6 * dx {
        return Some(format!(
            "its cells are {dx} by {dy}, not square; resample it with `gdalwarp -tr`"
        ));
    }
    if grid.cells() > TERRAIN_CELLS || dx > LAVA_MAGNITUDE {
        return Some(format!(
            "a terrain may have {TERRAIN_CELLS} cells, of up to {LAVA_MAGNITUDE} m"
        ));
    }
    let wild =
        heights.values().par_iter().position_first(|height| height.abs() > LAVA_MAGNITUDE)?;
    let (row, column, height) =
        (wild / grid.width() + 1, wild % grid.width() + 1, heights.values()[wild]);
    Some(format!(
        "the height in row {row}, column {column} is {height:e}; if that means no data, declare it \
         as the no-data value"
    ))
}

/// The command that puts a file in degrees into the UTM zone of its middle, at about its own resolution.
fn warp_to_utm(heights: &Raster) -> Option<String> {
    const METRES_A_DEGREE: f64 = 111_320.0;
    let (bounds, file) = (heights.grid().bounds(), heights.file()?.to_str()?);
    let (lon, lat) = (bounds.west.midpoint(bounds.east), bounds.south.midpoint(bounds.north));
    if lon.abs() > 360.0 || lat.abs() > 84.0 {
        return None;
    }
    let zone = ((lon + 180.0).rem_euclid(360.0) / 6.0) as u32 + 1;
    let code = zone + if lat < 0.0 { 32_700 } else { 32_600 };
    let cell: f64 =
        format!("{:.1e}", heights.grid().cell_size()[1] * METRES_A_DEGREE).parse().ok()?;
    let quoted = |text: &str| format!("'{}'", text.replace('\'', r"'\''"));
    let unzip = if file.ends_with(".gz") { "/vsigzip/" } else { "" };
    let source = match heights.projection_file() {
        _ if !heights.names_its_system() => " -s_srs EPSG:4326".into(),
        // GDAL finds no `.prj` beside a gzip.
        Some(text) if !unzip.is_empty() => {
            format!(" -s_srs {}", quoted(String::from_utf8_lossy(text).trim()))
        }
        _ => String::new(),
    };
    // Without a no-data value, the corners that the turned grid leaves empty would be at sea level.
    Some(format!(
        "gdalwarp{source} -t_srs EPSG:{code} -tr {cell} {cell} -r bilinear -ot Float32 -dstnodata -9999 \
         {} terrain-utm.tif",
        quoted(&format!("{unzip}{file}"))
    ))
}
