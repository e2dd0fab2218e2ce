//! GDAL opens our rasters, and finds the same values in the same places.

use serde_json::json;

use super::*;

const UTM: &str =
    "x,y,v\n545000,5056000,1.5\n545400,5056020,-20\n545100,5056300,7\n545390,5056280,3e3\n";
const FIJI: &str = "lon,lat,v\n178,-19,1.5\n183,-18.5,-20\n179,-16,7\n182,-16.5,3e3\n";

fn info(folder: &Folder, file: &str) -> Value {
    serde_json::from_str(&folder.stdout_of("gdalinfo", &format!("-json {file}"))).unwrap()
}

/// Writes a 7x5 raster, and compares GDAL's reading of it with the printed grid.
fn assert_read_alike(samples: &str, flags: &str, file: &str, tolerance: f64) -> Value {
    let folder = Folder::new();
    folder.write("samples.csv", samples);
    let map = folder.json(&format!("idw samples.csv --size 7x5 --print-grid {flags} -o {file}"));
    assert!(map["empty"].as_u64().is_some_and(|empty| (1..35).contains(&empty)));

    let [west, south, east, north] = numbers(&map["bounds"])[..] else { panic!("no bounds") };
    let transform = [west, (east - west) / 7.0, 0.0, north, 0.0, (south - north) / 5.0];
    let info = info(&folder, file);
    assert_close(&numbers(&info["geoTransform"]), &transform, 1e-9);
    assert_eq!(info["size"], json!([7, 5]));

    // Cells that GDAL takes for empty come out as NaN, whatever the file marks them with.
    let convert = "-q --config AAIGRID_DATATYPE Float64 -of ENVI -ot Float64 -dstnodata nan";
    folder.stdout_of(
        "gdalwarp",
        &format!("{convert} -ts 7 5 -te {west} {south} {east} {north} {file} raw"),
    );
    let raw = fs::read(folder.path("raw")).unwrap();
    let values: Vec<f64> =
        raw.as_chunks().0.iter().map(|&bytes| f64::from_ne_bytes(bytes)).collect();
    assert_close(&values, &numbers(&map["grid"]), tolerance);
    assert!(!info["bands"][0]["noDataValue"].is_null());
    info
}

#[test]
#[ignore = "needs GDAL"]
fn a_projected_geotiff_lands_in_its_zone() {
    let info = assert_read_alike(UTM, "--radius 150 --crs epsg:32633", "map.tif", 0.0);
    assert_eq!(
        (&info["stac"]["proj:epsg"], &info["bands"][0]["type"]),
        (&json!(32633), &json!("Float64"))
    );
    // 45 km east of the zone's meridian at 15°, and 5,056 km north of the equator.
    assert_close(&numbers(&info["wgs84Extent"]["coordinates"][0][0]), &[15.578, 45.659], 0.002);
}

#[test]
#[ignore = "needs GDAL"]
fn a_lon_lat_geotiff_is_wgs84() {
    let info = assert_read_alike(FIJI, "--radius 150 --precision f32", "map.tif", 2e-4);
    assert_eq!(
        (&info["stac"]["proj:epsg"], &info["bands"][0]["type"]),
        (&json!(4326), &json!("Float32"))
    );
}

#[test]
#[ignore = "needs GDAL"]
fn a_planar_geotiff_claims_no_system_unless_told() {
    assert!(assert_read_alike(UTM, "--radius 150", "map.tif", 0.0)["coordinateSystem"].is_null());
}

#[test]
#[ignore = "needs GDAL"]
fn ascii_grids_have_square_or_oblong_cells() {
    assert_read_alike(UTM, "--radius 150", "map.asc", 0.0);
    assert_read_alike(FIJI, "--radius 150 --bounds 177,-20,184,-15", "map.asc", 0.0);
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs GDAL, and 1.2 GB of disk"]
fn a_grid_twice_the_size_of_memory_is_written_in_bands() {
    let folder = Folder::new();
    let job = "idw square.csv --size 12500x12500 --threads 2 --device cpu -o map.tif";
    let output = folder.run_after("ulimit -v 600000", job);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    folder.write("centers.csv", "x,y\n0.0004,9.9996\n3.0004,5.0004\n9.9996,0.0004\n");
    let want = numbers(&folder.json("idw square.csv --at centers.csv")["predictions"]);
    let read =
        |place| folder.stdout_of("gdallocationinfo", &format!("-valonly -geoloc map.tif {place}"));
    let got = ["0.0004 9.9996", "3.0004 5.0004", "9.9996 0.0004"]
        .map(|it| read(it).trim().parse().unwrap());
    assert_close(&got, &want, 1e-12);
}

#[test]
#[ignore = "needs GDAL's programs"]
fn gdal_terrains_of_every_kind_give_one_flow_and_keep_their_system() {
    // This system has no EPSG code, so its keys use the tags of numbers and of text.
    const SYSTEM: &str = "+proj=tmerc +lon_0=14.25 +k=0.9997 +x_0=500000 +ellps=intl +units=m";
    let folder = super::lava::volcano();
    folder.write("system.txt", SYSTEM);
    let scenario = folder.read("flow.toml");
    let run = |dem: &str| {
        folder.write("other.toml", scenario.replace("hill.asc", dem));
        let flow = folder.json("lava other.toml -o out");
        ["area_m2", "molten_m3", "lost_m3", "probes"].map(|key| flow[key].clone())
    };
    let want = run("hill.asc");
    for (name, flags) in [
        ("a.tif", "-ot Float64 -co COMPRESS=DEFLATE -co PREDICTOR=3"),
        (
            "b.tif",
            "-ot Float32 -co COMPRESS=LZW -co PREDICTOR=3 -co TILED=YES -co BLOCKXSIZE=16 -co BLOCKYSIZE=16",
        ),
        (
            "c.tif",
            "-ot Int16 -co COMPRESS=PACKBITS -co BIGTIFF=YES -co ENDIANNESS=BIG -co PHOTOMETRIC=MINISWHITE -mo AREA_OR_POINT=Point",
        ),
        ("d.tif", "-ot Int32 -co COMPRESS=LZW -co PREDICTOR=2 -b 1 -b mask"),
        ("e.tif", "-ot Float32 -co INTERLEAVE=BAND -co TILED=YES -b 1 -b mask -b mask"),
        ("f.tif", "-ot Float32 -of COG"),
        ("g.tif", "-ot Int16 -scale 0 100 -40 360 -a_scale 0.25 -a_offset 10"),
        ("g.asc", "-of AAIGrid"),
    ] {
        folder
            .stdout_of("gdal_translate", &format!("-q -a_srs system.txt {flags} hill.asc {name}"));
        assert_eq!(run(name), want, "{flags}");
        let [given, written] =
            [name.into(), format!("out/thickness{}", &name[1..])].map(|it| info(&folder, &it));
        assert_eq!(given["geoTransform"], written["geoTransform"], "{flags}");
        assert!(
            given["coordinateSystem"].is_object()
                && given["coordinateSystem"] == written["coordinateSystem"],
            "{flags}"
        );
    }
    for (flags, words) in [
        ("-a_srs EPSG:4326", "degrees"),
        ("-a_srs EPSG:2227", "feet"),
        ("-a_srs EPSG:26910+6360", "feet"),
        ("-a_nodata none -b 1 -b mask -co ALPHA=YES", "alpha band"),
        ("-a_nodata none -mask mask --config GDAL_TIFF_INTERNAL_MASK YES", "or a mask"),
        ("-co COMPRESS=ZSTD", "gdal_translate"),
        ("-outsize 20 10", "not square"),
        ("-co PROFILE=BASELINE", "does not say where it lies"),
    ] {
        folder.stdout_of("gdal_translate", &format!("-q {flags} hill.asc bad.tif"));
        folder.write("other.toml", scenario.replace("hill.asc", "bad.tif"));
        folder.refuses("lava other.toml", words);
    }
}

#[test]
#[ignore = "needs GDAL's programs"]
fn gdal_footprints_may_be_sparse_or_have_a_color_table() {
    let folder = super::lava::volcano();
    folder.json("lava flow.toml --steps 5 -o out");
    let overlap =
        |name: &str| folder.json(&format!("lava flow.toml --compare {name}"))["overlap"].clone();
    let sparse = "-ot Byte -co SPARSE_OK=TRUE -co TILED=YES -co BLOCKXSIZE=16 -co BLOCKYSIZE=16";
    for flags in [
        "-a_nodata 0",
        "-a_nodata none -co COMPRESS=DEFLATE",
        "-a_nodata 0 -co PHOTOMETRIC=PALETTE",
    ] {
        folder.stdout_of(
            "gdal_translate",
            &format!("-q {sparse} {flags} out/arrival.asc mapped.tif"),
        );
        assert_eq!(overlap("mapped.tif"), overlap("out/arrival.asc"), "{flags}");
    }
}

#[test]
#[ignore = "needs GDAL"]
fn the_advice_mends_a_terrain_in_degrees_and_the_outline_is_valid_there() {
    let folder = crate::lava::volcano();
    let placed = folder
        .read("hill.asc")
        .replace("1000\nyllcorner 2000\ncellsize 10", "15\nyllcorner -37\ncellsize 0.0001");
    folder.write("it's.asc", placed);
    let scenario = "\n[[vent]]\nx = 500130\ny = 5905290\nrate = 5\nduration = 900";
    folder.write("flow.toml", format!("dem = \"it's.asc\"{scenario}"));
    let refusal = folder.command(BINARY, "lava flow.toml").output().unwrap().stderr;
    let advice = String::from_utf8(refusal).unwrap().lines().last().unwrap().to_owned();
    assert!(folder.command("sh", "-c").arg(&advice).output().unwrap().status.success(), "{advice}");

    folder.write("flow.toml", format!("dem = 'terrain-utm.tif'{scenario}"));
    let flow = folder.json("lava flow.toml --steps 40 -o out");
    let query = "select st_isvalid(geometry) as valid, st_area(geometry) as area from outline";
    let read = folder
        .command("ogrinfo", "-q out/outline.geojson -dialect sqlite -sql")
        .arg(query)
        .output()
        .unwrap();
    let read = String::from_utf8(read.stdout).unwrap();
    let area = numbers(&flow["area_m2"])[0];
    assert!(area > 1e3 && read.contains("valid (Integer) = 1"), "{read}");
    assert_close(&[read.split_whitespace().last().unwrap().parse().unwrap()], &[area], 1e-3);
    assert!(folder.stdout_of("ogrinfo", "-so -al out/outline.geojson").contains("UTM zone 33S"));
}

#[test]
#[ignore = "needs GDAL"]
fn the_advice_for_a_terrain_in_degrees_mends_it() {
    let (folder, heights) = (Folder::new(), "9 8 7 6 5 4 3 2\n".repeat(8));
    folder.write(
        "it's.asc",
        format!("ncols 8\nnrows 8\nxllcorner 15\nyllcorner 37.7\ncellsize 0.0001\n{heights}"),
    );
    folder.stdout_of("gzip", "--keep it's.asc");
    let mend = |dem: &str| {
        folder.write(
            "a.toml",
            format!("dem = \"{dem}\"\n[[vent]]\nx = 500035\ny = 4172575\nrate = 1\nduration = 60"),
        );
        folder.command(BINARY, "lava a.toml --steps 2").output().unwrap()
    };
    for has_prj in [false, true] {
        if has_prj {
            folder.write(
                "it's.prj",
                folder.stdout_of("gdalsrsinfo", "--single-line -o wkt_esri EPSG:4326"),
            );
        }
        for dem in ["it's.asc", "it's.asc.gz"] {
            let message = String::from_utf8(mend(dem).stderr).unwrap();
            let command =
                &message[message.find("gdalwarp").unwrap()..message.rfind(".tif").unwrap() + 4];
            assert!(
                folder.command("sh", "-c").arg(command).output().unwrap().status.success(),
                "{command}"
            );
            assert!(mend("terrain-utm.tif").status.success());
            fs::remove_file(folder.path("terrain-utm.tif")).unwrap();
        }
    }
}
