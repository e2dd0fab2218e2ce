//! Maps a table of samples to a GeoTIFF, and says how far the map can be trusted.
//!
//! `cargo run --release -p ferrowarp --features cuda --example maps -- data/soil_zinc.csv zinc_ppm zinc.tif`

use ferrowarp::io::{Crs, OutputFile, RasterWriter, TableFormat};
use ferrowarp::maps::{Columns, Geometry, Idw, IdwOptions, Samples};
use ferrowarp::{Device, Grid, Precision};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let [input, column, output] = &args[..] else {
        return Err("give a table of samples, the column to map, and a .tif to write".into());
    };

    let samples = Samples::read(input, &Columns::default().value(column), TableFormat::default())?;
    let mut idw = Idw::new(&Device::auto(), &samples, IdwOptions::default().neighbors(12))?;

    let grid = Grid::new(1000, 750, samples.bounds())?;
    let crs = if samples.geometry() == Geometry::LonLat { Crs::LonLat } else { Crs::Unknown };
    let mut raster = RasterWriter::new(OutputFile::create(output)?, &grid, crs, Precision::F64)?;
    idw.map_in_bands(&grid, |rows| raster.write_rows(rows))?;
    raster.finish()?;
    println!("Wrote {output}, computed on {}", idw.device());

    if let Some(error) = idw.cross_validate()?.median_abs_error {
        println!("Half of the samples can be predicted from the others to within {error:.1}");
    }
    Ok(())
}
