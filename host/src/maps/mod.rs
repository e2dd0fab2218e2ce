//! Maps from scattered measurements, on a plane or on the globe.
//!
//! ```
//! use ferrowarp::maps::{Geometry, Idw, IdwOptions, Samples};
//! use ferrowarp::{Device, Grid};
//!
//! let wells = [[0.0, 0.0], [10.0, 0.0], [0.0, 10.0], [10.0, 10.0]];
//! let samples = Samples::new(Geometry::Planar, &wells, &[1.0, 2.0, 3.0, 6.0])?;
//! let mut idw = Idw::new(&Device::auto(), &samples, IdwOptions::default())?;
//!
//! let values = idw.at(&[[10.0, 0.0], [5.0, 5.0]])?;
//! assert_eq!(values[0], 2.0); // on a sample
//! assert!((values[1] - 3.0).abs() < 1e-12); // equally far from all four
//!
//! let map = idw.map(&Grid::new(200, 100, samples.bounds())?)?;
//! assert_eq!(map.values.len(), 200 * 100);
//! # Ok::<(), ferrowarp::Error>(())
//! ```
//!
//! Kriging weighs the samples by how alike they have proved to be, and says how sure it is:
//!
//! ```
//! use ferrowarp::Device;
//! use ferrowarp::maps::{Geometry, Kriging, KrigingOptions, Samples, Shape};
//! use ferrowarp::maps::{VariogramModel, VariogramOptions, Variography};
//!
//! let places: Vec<[f64; 2]> = (0..400).map(|i| [i % 20, i / 20].map(f64::from)).collect();
//! let heights: Vec<f64> = places.iter().map(|[x, y]| (x / 3.0).sin() + (y / 4.0).cos()).collect();
//! let (device, samples) = (Device::auto(), Samples::new(Geometry::Planar, &places, &heights)?);
//!
//! let variogram = Variography::new(&device, &samples, VariogramOptions::default())?.variogram()?;
//! let model = VariogramModel::fit(&[variogram], Shape::Spherical, None)?;
//! let mut kriging = Kriging::new(&device, &samples, model, KrigingOptions::default())?;
//!
//! let estimates = kriging.at(&[[3.0, 0.0], [4.5, 6.5]])?;
//! assert!((estimates.predictions[1] - (1.5_f64.sin() + 1.625_f64.cos())).abs() < 0.02);
//! assert_eq!(estimates.variances.unwrap()[0], 0.0); // on a sample
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! In every list of results, NaN stands for a place that has none: no sample is in reach, or its
//! kriging system is singular.

mod columns;
mod drift;
mod geometry;
mod idw;
mod job;
mod kriging;
mod layer;
mod mask;
mod neighborhood;
mod piece;
pub(crate) mod points;
mod pyramid;
pub(crate) mod results;
mod sample_columns;
mod samples;
mod series;
mod sites;
mod stations;
#[cfg(test)]
mod testing;
mod validation;
mod variogram;

pub use columns::Columns;
pub use drift::Drift;
pub use geometry::Geometry;
pub use idw::{Idw, IdwOptions};
pub use kriging::{Kriging, KrigingOptions, Singularity};
pub use mask::Mask;
pub use results::{Estimates, Map, MapSummary};
pub use samples::Samples;
pub use series::{Aggregate, DateForm, Limit, Period, Readings, Record, Stamp};
pub use stations::Stations;
pub use validation::Validation;
pub use variogram::{Anisotropy, Lag, NoFit, Shape, Variogram, VariogramModel};
pub use variogram::{VariogramOptions, Variography};
