//! Kriges a table of samples to a GeoTIFF, and says whether that predicts better than IDW.
//!
//!     cargo run --release -p ferrowarp --example maps -- data/soil_zinc.csv zinc_ppm zinc.tif

use ferrowarp::io::{Crs, OutputFile, RasterWriter, TableFormat};
use ferrowarp::maps::{Columns, Geometry, Idw, IdwOptions, Kriging, KrigingOptions, Samples};
use ferrowarp::maps::{Shape, VariogramModel, VariogramOptions, Variography};
use ferrowarp::{Device, Grid, Precision};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let [input, column, output] = &args[..] else {
        return Err("give a table of samples, the column to map, and a .tif to write".into());
    };
    let samples = Samples::read(input, &Columns::default().value(column), TableFormat::default())?;
    let device = Device::auto();

    let variogram =
        Variography::new(&device, &samples, VariogramOptions::default())?.variogram()?;
    let model = VariogramModel::fit(&[variogram], Shape::Spherical, None)?;
    let options = KrigingOptions::default().neighbors(16).variances(false);
    let mut kriging = Kriging::new(&device, &samples, model, options)?;

    let grid = Grid::new(400, 300, samples.bounds())?;
    let crs = if samples.geometry() == Geometry::LonLat { Crs::LonLat } else { Crs::Unknown };
    let mut raster = RasterWriter::new(OutputFile::create(output)?, &grid, crs, Precision::F64)?;
    kriging.map_in_bands(&grid, |rows| raster.write_rows(rows.predictions))?;
    raster.finish()?;
    println!("Wrote {output}, computed on {}", kriging.device());

    let mut idw = Idw::new(&device, &samples, IdwOptions::default().neighbors(16))?;
    for (method, errors) in [("Kriging", kriging.cross_validate()?), ("IDW", idw.cross_validate()?)]
    {
        if let Some(error) = errors.median_abs_error {
            println!("{method} predicts half of the samples from the others to within {error:.1}");
        }
    }
    Ok(())
}
