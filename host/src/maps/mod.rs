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
//! In every list of results, NaN stands for a place that has no sample in reach.

mod columns;
mod geometry;
pub(crate) mod idw;
mod piece;
mod points;
mod results;
mod samples;
mod sites;
mod tree;

pub use columns::Columns;
pub use geometry::Geometry;
pub use idw::{Idw, IdwOptions};
pub use points::Points;
pub use results::{Map, MapSummary, Validation};
pub use samples::Samples;
