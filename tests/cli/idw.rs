//! `ferrowarp idw`: its answers, its files and its refusals.

use std::io::Write;

use flate2::write::GzEncoder;
use serde_json::json;
use tiff::decoder::{Decoder, DecodingResult};

use super::*;

/// The square's 2x2 map, by hand. From a cell's centre the squared distances to the corners are in
/// the ratio 1 : 5 : 5 : 9, so the weights are 45, 9, 9 and 5, out of 68.
const QUARTERS: [f64; 4] = [208.0 / 68.0, 320.0 / 68.0, 120.0 / 68.0, 168.0 / 68.0];

#[test]
fn a_grid_runs_from_the_north_west() {
    let map = Folder::new().json("idw square.csv --size 2x2 --print-grid");
    assert_close(&numbers(&map["grid"]), &QUARTERS, 1e-14);
    assert_close(
        &numbers(&json!([map["min"], map["max"], map["mean"]])),
        &[QUARTERS[2], QUARTERS[1], 3.0],
        1e-14,
    );
    assert_eq!(map["bounds"], json!([0.0, 0.0, 10.0, 10.0]));
    assert_eq!(
        (&map["status"], &map["device"], &map["empty"]),
        (&json!("ok"), &json!("cpu"), &json!(0))
    );
}

#[test]
fn each_raster_format_holds_the_grid() {
    let folder = Folder::new();
    let grid = "idw square.csv --cell-size 5 --bounds -5,0,20,10 --radius 4";
    let want = [3.0, 3.0, 6.0, 6.0, f64::NAN, 1.0, 1.0, 2.0, 2.0, f64::NAN];
    for name in ["map.TIF", "map.asc", "map.png"] {
        assert_eq!(folder.json(&format!("{grid} -o {name}"))["empty"], 2);
    }
    let mut tiff = Decoder::new(fs::File::open(folder.path("map.TIF")).unwrap()).unwrap();
    let Ok(DecodingResult::F64(values)) = tiff.read_image() else { panic!("not f64") };
    assert_close(&values, &want, 0.0);
    assert_eq!(
        folder.read("map.asc"),
        "ncols 5\nnrows 2\nxllcorner -5.0\nyllcorner 0.0\ncellsize 5.0\nNODATA_value -9999\n\
         3.0 3.0 6.0 6.0 -9999\n1.0 1.0 2.0 2.0 -9999\n"
    );
    let (width, height, samples) = folder.picture("map.png");
    let pixels: Vec<&[u8]> = samples.chunks(4).collect();
    assert_eq!((width, height), (5, 2));
    // The two ends of viridis, and nothing.
    assert_eq!([pixels[5], pixels[2], pixels[4]], [[68, 1, 84, 255], [253, 231, 37, 255], [0; 4]]);
}

#[test]
fn square_cells_stop_at_the_south_pole() {
    let folder = Folder::new();
    folder.write("globe.csv", "lon,lat,v\n0,0,1\n90,45,2\n");
    let map = folder.json("idw globe.csv --bounds -180,-90,180,90 --cell-size 11");
    assert_eq!(map["bounds"], json!([-180.0, -86.0, 183.0, 90.0]));
}

#[test]
fn points_keep_their_columns_and_text_stays_text() {
    let folder = Folder::new();
    folder.write("wells.csv", "name;Easting;Northing;flow\n=1+1;0;10;0,5\n007;99;99,5;\n");
    let found = folder.json("idw square.csv --at wells.csv --radius 20 -o once.csv");
    assert_eq!(found["predictions"], json!([3.0, null]));
    let once = "name,Easting,Northing,flow,prediction\n'=1+1,0,10,0.5,3.0\n007,99,99.5,,\n";
    assert_eq!(folder.read("once.csv"), once);

    folder.json("idw square.csv --at once.csv --neighbors 1 -o twice.csv");
    let twice = "name,Easting,Northing,flow,prediction,prediction_2\n'=1+1,0,10,0.5,3.0,3.0\n007,99,99.5,,,6.0\n";
    assert_eq!(folder.read("twice.csv"), twice);
}

#[test]
fn cross_validation_predicts_each_sample_from_the_others() {
    // Two sides at weight 2, and the diagonal at weight 1, give 3.2, 3.4, 3.2 and 2.2.
    let folder = Folder::new();
    let errors = folder.json("idw square.csv --cross-validate -o errors.csv");
    let got = numbers(&json!([errors["validated"], errors["mae"], errors["median_abs_error"]]));
    assert_close(&got, &[4.0, 1.9, 1.8], 1e-14);
    let table = folder.read("errors.csv");
    assert!(table.starts_with("x,y,observed,prediction,residual\n"));
    let last: Vec<f64> =
        table.lines().last().unwrap().split(',').map(|it| it.parse().unwrap()).collect();
    assert_close(&last, &[10.0, 10.0, 6.0, 2.2, 3.8], 1e-14);
}

#[test]
fn a_map_takes_its_grid_from_a_raster_and_is_clipped_and_judged() {
    let folder = Folder::new();
    let whole = folder.json(
        "idw square.csv --size 4x2 --bounds 0,0,8,10 --crs EPSG:32635 -o base.tif --print-grid",
    );
    folder.write(
        "half.geojson",
        r#"{"type": "Polygon", "coordinates": [[[0, 0], [8, 0], [8, 10], [0, 0]]]}"#,
    );
    let mut want = numbers(&whole["grid"]);
    [0, 1, 2, 4].into_iter().for_each(|cell| want[cell] = f64::NAN);
    let kept = || want.iter().filter(|it| !it.is_nan());
    for grid in ["--like base.tif", "--size 4x2"] {
        let map = folder
            .json(&format!("idw square.csv {grid} --mask half.geojson --exceed 2.6 --print-grid"));
        assert_close(&numbers(&map["grid"]), &want, 0.0);
        assert_close(
            &numbers(&json!([map["empty"], map["mean"]])),
            &[4.0, kept().sum::<f64>() / 4.0],
            1e-14,
        );
        assert_eq!(map["exceeding"], kept().filter(|&&it| it > 2.6).count());
    }
    folder.json("idw square.csv --like base.tif -o again.tif");
    assert!(
        fs::read(folder.path("again.tif")).unwrap() == fs::read(folder.path("base.tif")).unwrap()
    );

    folder.write(
        "far.geojson",
        r#"{"type": "Polygon", "coordinates": [[[900, 0], [908, 0], [908, 9]]]}"#,
    );
    folder.write("line.geojson", r#"{"type": "LineString", "coordinates": [[0, 0], [8, 0]]}"#);
    for (mask, words) in [
        ("far.geojson", "far from the samples"),
        ("line.geojson", "no Polygon"),
        ("square.csv", "not GeoJSON"),
    ] {
        folder.refuses(&format!("idw square.csv --size 2x2 --mask {mask} -o m.tif"), words);
    }
    folder.refuses("idw square.csv --like base.tif -o base.tif", "also an input");
}

#[test]
fn files_as_people_save_them_give_the_clean_result() {
    let folder = Folder::new();
    let gzip = |text: &str| {
        let mut packer = GzEncoder::new(Vec::new(), flate2::Compression::fast());
        packer.write_all(text.as_bytes()).unwrap();
        packer.finish().unwrap()
    };
    let utf16: Vec<u8> =
        format!("\u{feff}{SQUARE}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let spreadsheet = "\u{feff}Depths\r\n X ;Y;Depth\r\n0;0;0,5\r\n10;0;2\r\n;;\r\n0;10;3\r\n10;10;6\r\n\
        0;0;1,5\r\n5;5;-999\r\n5;;1\r\n";
    for (bytes, flags) in [
        (utf16, ""),
        ([gzip(&SQUARE[..20]), gzip(&SQUARE[20..])].concat(), ""),
        (spreadsheet.into(), "--nodata -999"),
        ([b"x,y,\xb5g", &SQUARE.as_bytes()[9..]].concat(), "--encoding latin1 --value µg"),
        (SQUARE.replace(',', "\t").replace("\t6", "\t6,0").into(), "--decimal-comma"),
    ] {
        folder.write("saved.csv", bytes);
        let map = folder.json(&format!("idw saved.csv --size 2x2 --print-grid {flags}"));
        assert_close(&numbers(&map["grid"]), &QUARTERS, 1e-14);
    }
}

#[test]
fn figures_are_drawn_for_every_target_and_for_odd_data() {
    let folder = Folder::new();
    folder.write("flat.csv", "lon,lat,v\n179,0,5\n-179,1,5\n");
    folder.write("huge.csv", "x,y,v\n-1e300,0,-1e300\n1e300,1e-300,1e300\n");
    for input in ["square.csv", "flat.csv", "huge.csv"] {
        for target in
            ["--size 30x20", "--size 3x3 --radius 0", "--cross-validate", &format!("--at {input}")]
        {
            folder.json(&format!("idw {input} {target} --plot figure.png"));
            folder.assert_drawn_in_color("figure.png");
        }
    }
}

#[test]
fn bad_input_is_exit_2_with_its_cause_and_writes_nothing() {
    let folder = Folder::new();
    folder.write("text.csv", "x,y,v\n0,0,1\n\n1,1,<0.5\n");
    folder.write("swapped.csv", "lat,lon,v\n40,116,1\n116,40,2\n");
    folder.write("globe.csv", "lat,lon,v\n40,116,1\n41,117,2\n");
    folder.write("wide.csv", "x,y,lead,zinc\n0,0,1,NA\n");
    folder.write("gap.csv", "x,y\n1,2\n3,\n");
    folder.write("huge.csv", "x,y,v\n0,0,1e200\n1,1,1\n");
    folder.write("tiny.csv", "x,y,v\n0,0,1e-50\n1,1,0\n");
    folder.write("cut.csv.gz", [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 3, 1]);
    for (arguments, words) in [
        ("none.csv --size 2x2", "none.csv"),
        ("cut.csv.gz --size 2x2", "cut.csv.gz: cannot unpack"),
        ("text.csv --size 2x2 -o m.tif", "text.csv, line 4: \"<0.5\""),
        ("swapped.csv --size 2x2", "swapped.csv, line 3: the latitude 116.0"),
        ("wide.csv --size 2x2", "--value"),
        ("wide.csv --size 2x2 --value tin", "\"tin\""),
        ("wide.csv --size 2x2 --value zinc", "no usable sample"),
        ("wide.csv --size 2x2 --value lead", "--bounds"),
        ("square.csv --at gap.csv -o p.csv", "gap.csv, line 3: a coordinate is missing"),
        ("square.csv --at globe.csv", "the samples are planar"),
        ("square.csv", "--cross-validate"),
        ("square.csv --size 2x2 --cross-validate", "cannot be used with"),
        ("square.csv --size 1000000x1000000", "too large"),
        ("square.csv --size 9000x9000 --print-grid", "--print-grid"),
        ("square.csv --size 2x2 --power -1", "power"),
        ("square.csv --size 2x2 --encoding klingon", "klingon"),
        ("square.csv --size 2x2 -o m.jpg", ".tif"),
        ("square.csv --size 2x2 -o none/m.tif", "there is no folder"),
        ("square.csv --size 2x2 -o m.png --plot ./m.png", "another output"),
        ("square.csv --cross-validate -o ./square.csv", "also an input"),
        ("square.csv --size 2x2 -o m.asc --crs EPSG:32633", "cannot hold"),
        ("square.csv --size 2x2 -o m.tif --crs EPSG:4326", "--lon"),
        ("globe.csv --size 2x2 -o m.tif --crs EPSG:32633", "lon/lat"),
        ("huge.csv --size 2x2 -o m.tif --precision f32", "do not fit f32"),
        ("tiny.csv --size 2x2 -o m.asc --precision f32", "do not fit f32"),
        ("globe.csv --cell-size 1000", "in degrees"),
        ("square.csv --cell-size 1e-300", "too small"),
    ] {
        folder.refuses(&format!("idw {arguments}"), words);
    }
}

#[test]
fn a_grid_or_a_mask_from_elsewhere_is_refused() {
    let folder = Folder::new();
    folder.json("idw square.csv --size 2x2 --crs EPSG:32634 -o west.tif");
    folder.refuses(
        "idw square.csv --like west.tif --crs EPSG:32635 -o new.tif",
        "the grid is in EPSG:32634",
    );

    folder.write("globe.csv", "lon,lat,v\n179,0,1\n179.5,1,2\n");
    let mask_at = |x: i32| {
        let ring = [[x, 0], [x + 1, 0], [x, 1], [x, 0]];
        folder.write("m.geojson", format!(r#"{{"type":"Polygon","coordinates":[{ring:?}]}}"#));
        "idw globe.csv --size 4x4 --mask m.geojson"
    };
    folder.refuses(mask_at(100), "far from the samples");
    assert!(folder.json(mask_at(-180))["mean"].is_f64());
}

#[test]
fn a_mark_for_no_data_is_pointed_out_though_a_mean_hides_it() {
    let folder = Folder::new();
    folder.write("gap.csv", "x,y,day,v\n0,0,2020-01-01,5\n0,0,2020-01-02,-999\n1,1,2020-01-01,7\n");
    for flags in ["", "--time day --aggregate all"] {
        let job = format!("idw gap.csv --value v --size 2x2 {flags}");
        assert!(folder.json(&job)["notes"][0].as_str().unwrap().ends_with("give --nodata -999"));
        assert!(folder.json(&format!("{job} --nodata -999"))["notes"].is_null());
    }
}
