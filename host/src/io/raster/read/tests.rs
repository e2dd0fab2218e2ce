use std::io::{Cursor, Write};

use tiff::encoder::TiffEncoder;
use tiff::encoder::colortype::Gray8;
use tiff::tags::Tag;

use super::*;

const HEADER: &str =
    "ncols 3\nnrows 2\nxllcorner -10\nyllcorner 5\ncellsize 2.5\nNODATA_value -9999\n";
const VALUES: &str = "1.5 -2 0.1\n-9999 1e3 7\n";

fn read(bytes: impl AsRef<[u8]>) -> Result<Raster> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("dem"), bytes).unwrap();
    Raster::read(folder.path().join("dem"))
}

#[track_caller]
fn assert_is_the_sample(raster: &Raster) {
    assert_eq!(raster.grid(), &Grid::new(3, 2, [-10.0, 5.0, -2.5, 10.0]).unwrap());
    assert_eq!(format!("{:?}", raster.values()), "[1.5, -2.0, 0.1, NaN, 1000.0, 7.0]");
}

fn as_geotiff() -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let (sample, path) =
        (read(format!("{HEADER}{VALUES}")).unwrap(), folder.path().join("dem.tif"));
    sample
        .write_alike(OutputFile::create(&path).unwrap(), sample.values(), Precision::F64)
        .unwrap();
    std::fs::read(path).unwrap()
}

#[test]
fn every_way_of_saving_gives_the_same_raster() {
    let plain = format!("{HEADER}{VALUES}");
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    packed.write_all(plain.as_bytes()).unwrap();
    let texts = [
        plain.replace('\n', "\r\n").to_uppercase(),
        format!("\u{feff}\n{}", plain.replace('\n', "\r")),
        plain.replace('.', ",").replace(['\n', ' '], "\t"),
        plain.replace("-9999", "nan"),
        plain.replacen("-9999", "-3.4028235e+38", 1).replace("-9999", "-3.40282e+38"),
        format!(
            "dy 2.5 NODATA_value -9999 yllcenter 6.25 xllcenter -8.75 dx 2.5 nrows 2.0 ncols 3 {VALUES}"
        ),
    ];
    let wide = format!("\u{feff}{plain}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in texts.map(String::into_bytes).into_iter().chain([
        wide,
        packed.finish().unwrap(),
        as_geotiff(),
    ]) {
        assert_is_the_sample(&read(bytes).unwrap());
    }
}

#[test]
fn a_fault_is_named_with_its_line() {
    let plain = format!("{HEADER}{VALUES}");
    for (text, words) in [
        (plain.replace("1e3", "1o3"), "line 8: \"1o3\" is not a finite number"),
        (plain.replace("1e3", "inf"), "line 8: \"inf\" is not a finite"),
        (plain.replace(" 7", ""), "line 8: the file ends after 5 values, but 2 rows of 3 make 6"),
        (format!("{plain}\n4\n"), "line 10: there are too many values"),
        (plain.replace("cellsize", "celsize"), "line 5: \"celsize\" is neither"),
        (plain.replace("nrows 2", "nrows"), "line 2: nrows needs a number"),
        (plain.replace("nrows", "ncols"), "line 2: ncols is given twice"),
        (plain.replace("nrows 2", "nrows 2.5"), "nrows must be a whole number"),
        (plain.replace("2.5", "0"), "cell size must be above 0"),
        (plain.replace("-10", "nan"), "impossible edges"),
        (plain.replace("yllcorner 5", ""), "lacks yllcorner"),
        (
            plain.replace("ncols 3", "ncols 900000").replace("nrows 2", "nrows 90000"),
            "ends after 6 values",
        ),
        (VALUES.into(), "neither a GeoTIFF nor"),
        (String::new(), "neither a GeoTIFF nor"),
    ] {
        let error = read(text).unwrap_err();
        assert!(
            matches!(error, Error::Input { .. }) && error.to_string().contains(words),
            "{error}"
        );
    }
}

#[test]
fn a_damaged_geotiff_is_an_error_or_a_raster_and_never_a_panic() {
    let whole = as_geotiff();
    for length in (0..whole.len()).step_by(7) {
        assert!(geotiff::parse(whole[..length].into()).is_err());
    }
    for (at, byte) in (4..330).flat_map(|at| [(at, 0), (at, 3), (at, 0xff)]) {
        let mut damaged = whole.clone();
        damaged[at] = byte;
        if let Ok((grid, values, _)) = geotiff::parse(damaged) {
            assert_eq!(grid.cells(), values.len() as u64);
        }
    }
}

#[test]
fn a_tile_far_wider_than_its_image_takes_no_memory() {
    const TILE_WIDTH_AS_A_SHORT: [u8; 4] = [0x42, 1, 3, 0];
    const LONG: u8 = 4;
    let mut tiled = include_bytes!("../../../../../fuzz/seeds/geotiff/tiled.tif").to_vec();
    assert_eq!(read(&tiled).unwrap().values()[..3], [1.0, 2.5, 3.0]);
    let entry = tiled.windows(4).position(|it| it == TILE_WIDTH_AS_A_SHORT).unwrap();
    tiled[entry + 2] = LONG;
    tiled[entry + 12..][..4].copy_from_slice(&(1_u32 << 31).to_le_bytes());
    assert!(read(tiled).unwrap_err().to_string().contains("its tiles are 2147483648 cells wide"));
}

#[test]
fn a_damaged_second_image_takes_no_memory() {
    const WIDTH_AS_FOUR_BILLION_SHORTS: [u8; 12] = [0, 1, 3, 0, 255, 255, 255, 255, 0, 0, 0, 0];
    let mut file = Cursor::new(Vec::new());
    let mut encoder = TiffEncoder::new(&mut file).unwrap();
    let mut image = encoder.new_image::<Gray8>(2, 1).unwrap();
    image.encoder().write_tag(Tag::ModelPixelScaleTag, &[1.0; 3][..]).unwrap();
    image.encoder().write_tag(Tag::ModelTiepointTag, &[0.0; 6][..]).unwrap();
    image.write_data(&[7, 8]).unwrap();
    encoder.write_image::<Gray8>(3, 1, &[0; 3]).unwrap();
    let mut bytes = file.into_inner();
    let width_of_three = [0, 1, 4, 0, 1, 0, 0, 0, 3, 0, 0, 0];
    let entry = bytes.windows(12).rposition(|it| it == width_of_three).unwrap();
    bytes[entry..][..12].copy_from_slice(&WIDTH_AS_FOUR_BILLION_SHORTS);
    assert_eq!(read(bytes).unwrap().values(), [7.0, 8.0]);
}
