//! The variogram models, as covariances in shares of the sill.

use core::f64::consts::LOG2_E;

use crate::elementary::exp2_of_parts;
use crate::maps::geometry::{Metric, Position};
use crate::simt::for_each;
use crate::simt::math::{Real, quick_root};

/// How correlation falls with `u`, the distance in ranges.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Curve {
    /// `1 − 1.5u + 0.5u³`, and 0 from 1 on.
    Spherical,
    /// `exp(−u)`.
    Exponential,
    /// `exp(−u²)`.
    Gaussian,
    /// `(1 + u) exp(−u)`.
    Matern32,
    /// `(1 + u + u²/3) exp(−u)`.
    Matern52,
}

impl Curve {
    /// The correlation at each `u²`, which is a normal number or infinite.
    #[inline(always)]
    pub fn at<const N: usize>(self, mut all: [f64; N]) -> [f64; N] {
        /// From here the correlation is nothing, and yet its products are not subnormal and slow.
        const FADED: f64 = 100.0;
        let farthest = match self {
            Self::Spherical => 1.0,
            Self::Gaussian => FADED,
            _ => FADED * FADED,
        };
        for_each!(squared in all => squared.lesser(farthest));
        if self != Self::Gaussian {
            for_each!(squared in all => quick_root(squared));
        }
        if self == Self::Spherical {
            for_each!(u in all => (1.0 - u) * (1.0 - u) * u.fma(0.5, 1.0));
            return all;
        }
        let mut decays = all;
        for_each!(u in decays => exp2_of_parts((u * -LOG2_E).split_modest_integer()));
        if matches!(self, Self::Matern32 | Self::Matern52) {
            let curvature = if self == Self::Matern52 { 1.0 / 3.0 } else { 0.0 };
            for (decay, &u) in decays.iter_mut().zip(&all) {
                *decay *= u.fma(curvature, 1.0).fma(u, 1.0);
            }
        }
        decays
    }
}

/// The covariance between two distinct places.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Covariance {
    /// Its shape.
    pub curve: Curve,
    /// How distance is measured.
    pub metric: Metric,
    /// The share of the sill that is not nugget.
    pub share: f64,
    /// On the plane, the matrix that turns an offset into ranges along and across the long axis.
    pub to_ranges: [[f64; 2]; 2],
    /// On the sphere, one over the squared range.
    pub per_squared_range: f64,
}

impl Covariance {
    /// The correlation of each `pair(lane)`: its covariance but for [`share`](Self::share).
    ///
    /// Each step runs over all lanes before the next, so a choice of model costs one branch for all.
    #[inline(always)]
    pub fn correlations<const N: usize>(&self, pair: impl Fn(usize) -> [Position; 2]) -> [f64; N] {
        /// Keeps a squared distance from 0, whose quick root is not a number.
        const TINY: f64 = 1e-300;
        let mut squared = [0.0; N];
        if self.metric == Metric::Plane {
            let [along, across] = self.to_ranges;
            for (lane, squared) in squared.iter_mut().enumerate() {
                let [a, b] = pair(lane);
                let (x, y) = (a[0] - b[0], a[1] - b[1]);
                let (u, v) = (x.fma(along[0], y * along[1]), x.fma(across[0], y * across[1]));
                *squared = u.fma(u, v.fma(v, TINY));
            }
        } else {
            for (lane, gap) in squared.iter_mut().enumerate() {
                let [a, b] = pair(lane);
                let (x, y, z) = (a[0] - b[0], a[1] - b[1], a[2] - b[2]);
                *gap = x.fma(x, y.fma(y, z * z));
            }
            squared = self.metric.squared_distances(squared);
            for_each!(arc in squared => arc.fma(self.per_squared_range, TINY));
        }
        self.curve.at(squared)
    }

    /// The covariance of each `pair(lane)`.
    #[inline(always)]
    pub fn of<const N: usize>(&self, pair: impl Fn(usize) -> [Position; 2]) -> [f64; N] {
        let mut all = self.correlations(pair);
        for_each!(correlation in all => correlation * self.share);
        all
    }
}
