//! The workloads of the maps field.

use super::uniform;
use crate::maps::{Geometry, Kriging, KrigingOptions, Samples, Shape, VariogramModel};
use crate::{Device, Grid, Result};

/// A map of made-up samples.
#[derive(Clone, Copy, Debug)]
pub struct MapWorkload {
    /// What the command line and the docs call it.
    pub name: &'static str,
    /// How many samples there are.
    pub sample_count: u32,
    /// The grid's width and height.
    pub size: [usize; 2],
    /// The mean of the map, for power 2 over all samples, to about 1e-10.
    pub checksum: f64,
    geometry: Geometry,
    bounds: [f64; 4],
}

/// A few stations on a fine grid: the cost is in writing the cells.
pub const CITY4: MapWorkload = MapWorkload {
    name: "idw-city4",
    sample_count: 4,
    size: [4800, 3200],
    checksum: 103.661188128,
    geometry: Geometry::LonLat,
    bounds: [20.0, 43.0, 30.0, 49.0],
};

/// A national survey.
pub const GEO1300: MapWorkload = MapWorkload {
    name: "idw-geo1300",
    sample_count: 1300,
    size: [1600, 1600],
    checksum: 100.586674888,
    ..CITY4
};

/// A dense planar survey.
pub const BIG100K: MapWorkload = MapWorkload {
    name: "idw-big100k",
    sample_count: 100_000,
    size: [2048, 2048],
    checksum: 100.441209969,
    geometry: Geometry::Planar,
    bounds: [0.0, 0.0, 1e5, 1e5],
};

/// The workloads of inverse distance weighting.
pub const IDW: [MapWorkload; 3] = [CITY4, GEO1300, BIG100K];

impl MapWorkload {
    /// A smooth field with some noise, at uniformly random places.
    pub fn samples(&self) -> Result<Samples> {
        let [west, south, east, north] = self.bounds;
        let (places, values): (Vec<_>, Vec<_>) = (0..self.sample_count)
            .map(|index| {
                let (a, b) = (uniform(1, index), uniform(2, index));
                let value = 100.0 + 20.0 * (6.0 * a).sin() * (5.0 * b).cos() + uniform(3, index);
                ([west + (east - west) * a, south + (north - south) * b], value)
            })
            .unzip();
        Samples::new(self.geometry, &places, &values)
    }

    /// The grid to fill.
    pub fn grid(&self) -> Result<Grid> {
        Grid::new(self.size[0], self.size[1], self.bounds)
    }
}

/// Ordinary kriging of a [`MapWorkload`]'s samples, under an exponential model.
#[derive(Clone, Copy, Debug)]
pub struct KrigingWorkload {
    /// What the command line and the docs call it.
    pub name: &'static str,
    /// The samples and the grid.
    pub map: MapWorkload,
    /// The mean of the predictions, plus that of the variances if there are any, to about 1e-10.
    pub checksum: f64,
    range: f64,
    neighbors: Option<usize>,
    variances: bool,
}

/// The national survey's predictions, from one system.
pub const KRIGE_GEO1300: KrigingWorkload = KrigingWorkload {
    name: "krige-geo1300",
    map: GEO1300,
    checksum: 100.467365130,
    range: 200.0,
    neighbors: None,
    variances: false,
};

/// The same with variances.
pub const KRIGE_GEO1300_VARIANCE: KrigingWorkload = KrigingWorkload {
    name: "krige-geo1300-variance",
    checksum: KRIGE_GEO1300.checksum + 7.144410488,
    variances: true,
    ..KRIGE_GEO1300
};

/// The dense survey, with a system for each cell.
pub const KRIGE_BIG100K_32: KrigingWorkload = KrigingWorkload {
    name: "krige-big100k-32",
    map: BIG100K,
    checksum: 100.474094215 + 4.926968975,
    range: 5000.0,
    neighbors: Some(32),
    variances: true,
};

/// The workloads of kriging.
pub const KRIGING: [KrigingWorkload; 3] = [KRIGE_GEO1300, KRIGE_GEO1300_VARIANCE, KRIGE_BIG100K_32];

impl KrigingWorkload {
    /// A solver that has yet to factor anything.
    pub fn solver(&self, device: &Device) -> Result<Kriging> {
        let model = VariogramModel::new(Shape::Exponential, 1.0, 100.0, self.range);
        let options = KrigingOptions::default().neighbors(self.neighbors).variances(self.variances);
        Kriging::new(device, &self.map.samples()?, model, options)
    }
}
