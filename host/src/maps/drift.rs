//! The form of a field's mean.

use ferrowarp_kernels::maps::kriging::{Terms, drift};
use nalgebra::{Matrix3, Vector3};

use super::sites::Sites;
use super::{Geometry, Samples};
use crate::Bounds;

/// What the mean of a field is taken to be. Its coefficients are unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Drift {
    /// The same everywhere: ordinary kriging.
    #[default]
    Constant,
    /// A plane in the two coordinates: universal kriging.
    Linear,
}

/// The samples' values and drift terms, centred and scaled.
pub(super) struct Design {
    pub drift: drift::Drift,
    /// The mean of the scaled values.
    pub mean: f64,
    /// In the tree's order.
    pub terms: Vec<Terms>,
}

impl Design {
    pub fn new(kind: Drift, samples: &Samples, sites: &Sites) -> Self {
        let places = samples.places();
        let mut drift = drift::Drift {
            is_linear: kind == Drift::Linear,
            wraps: samples.geometry() == Geometry::LonLat,
            anchor: places[0],
            center: [0.0; 2],
            scale: [1.0; 2],
        };
        let offsets = places.iter().map(|&place| drift.at(place)).map(|[_, x, y]| [x, y]);
        let [low, high] = Bounds::around(offsets).corners();
        for axis in 0..2 {
            drift.center[axis] = low[axis].midpoint(high[axis]);
            drift.scale[axis] = 1.0 / (high[axis] - low[axis]).max(f64::MIN_POSITIVE);
        }
        let mean = sites.samples.iter().map(|it| it.value).sum::<f64>() / places.len() as f64;
        let terms = sites.samples.iter().zip(&sites.ranks).map(|(sample, &rank)| {
            let [one, x, y] = drift.at(places[rank as usize]);
            [sample.value - mean, one, x, y]
        });
        Self { drift, mean, terms: terms.collect() }
    }

    /// What is left of each scaled value once the ordinary least-squares drift is taken off.
    pub fn residuals(&self) -> Vec<f64> {
        /// Below this, a residual or a singular value is what rounding makes of 0.
        const NOISE: f64 = 1e-13;
        let rows = || self.terms.iter().map(|&[value, one, x, y]| (Vector3::new(one, x, y), value));
        let normal: Matrix3<f64> = rows().map(|(row, _)| row * row.transpose()).sum();
        let moments: Vector3<f64> = rows().map(|(row, value)| row * value).sum();
        // Samples on a line leave the plane open, but not the residuals.
        let plane = (normal.try_svd(true, true, f64::EPSILON, 1000))
            .and_then(|parts| parts.solve(&moments, NOISE * normal.trace()).ok())
            .expect("a small matrix of modest numbers has singular values");
        let mut residuals: Vec<f64> = rows().map(|(row, value)| value - row.dot(&plane)).collect();
        if residuals.iter().all(|residual| residual.abs() < NOISE) {
            residuals.fill(0.0);
        }
        residuals
    }
}
