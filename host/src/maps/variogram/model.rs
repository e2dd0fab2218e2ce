//! Variogram models.

use ferrowarp_kernels::elementary::sin_cos_degrees;
use ferrowarp_kernels::maps::geometry::Metric;
use ferrowarp_kernels::maps::kriging::covariance::{Covariance, Curve};

use crate::Result;
use crate::error::require;
use crate::maps::sites::Sites;

/// How a variogram rises from its nugget to its sill, as `f(u)` for a distance of `u` ranges.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Shape {
    /// `1.5u − 0.5u³`, and 1 from 1 on.
    #[default]
    Spherical,
    /// `1 − exp(−u)`.
    Exponential,
    /// `1 − exp(−u²)`. Without a nugget, it often makes a system singular.
    Gaussian,
    /// `1 − (1 + u) exp(−u)`: Matérn's, with smoothness 3/2.
    Matern32,
    /// `1 − (1 + u + u²/3) exp(−u)`: Matérn's, with smoothness 5/2.
    Matern52,
}

impl Shape {
    fn curve(self) -> Curve {
        match self {
            Self::Spherical => Curve::Spherical,
            Self::Exponential => Curve::Exponential,
            Self::Gaussian => Curve::Gaussian,
            Self::Matern32 => Curve::Matern32,
            Self::Matern52 => Curve::Matern52,
        }
    }

    pub(super) fn rise(self, ranges: f64) -> f64 {
        1.0 - self.curve().at([ranges * ranges])[0]
    }
}

/// Geometric anisotropy, as gstat gives it: the range is an ellipse.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Anisotropy {
    angle: f64,
    ratio: f64,
}

impl Anisotropy {
    const NONE: Self = Self { angle: 0.0, ratio: 1.0 };

    /// The longest range lies `angle` degrees clockwise from north, and the shortest is `ratio` of it.
    pub fn new(angle: f64, ratio: f64) -> Result<Self> {
        require!(angle.abs() <= 360.0, "the anisotropy's angle must be within ±360, not {angle:?}");
        require!(
            (1e-6..=1.0).contains(&ratio),
            "the anisotropy's ratio is the short range over the long one: from 1e-6 to 1, not {ratio:?}"
        );
        Ok(Self { angle, ratio })
    }

    /// The direction of the longest range, in degrees clockwise from north.
    pub fn angle(&self) -> f64 {
        self.angle
    }

    /// The shortest range over the longest.
    pub fn ratio(&self) -> f64 {
        self.ratio
    }
}

/// How much a distance counts for in a direction. No direction means that of the longest range.
pub(super) fn stretch(anisotropy: Option<Anisotropy>, direction: Option<f64>) -> f64 {
    anisotropy.zip(direction).map_or(1.0, |(Anisotropy { angle, ratio }, direction)| {
        let (across, along) =
            sin_cos_degrees(direction.rem_euclid(180.0) - angle.rem_euclid(180.0));
        along.hypot(across / ratio)
    })
}

/// `γ(h) = nugget + psill · f(h / range)` for `h > 0`, where `f` is the shape.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct VariogramModel {
    /// The curve.
    pub shape: Shape,
    /// The jump at distance 0.
    pub nugget: f64,
    /// The partial sill: the rise above the nugget.
    pub psill: f64,
    /// In the coordinates' unit, or in km for lon/lat. With anisotropy it is the longest.
    pub range: f64,
    /// How the range changes with direction, if it does. Only planar samples can have any.
    pub anisotropy: Option<Anisotropy>,
}

impl VariogramModel {
    /// A model that is the same in all directions.
    pub fn new(shape: Shape, nugget: f64, psill: f64, range: f64) -> Self {
        Self { shape, nugget, psill, range, anisotropy: None }
    }

    /// The same model, with its range along the longest axis of this ellipse.
    pub fn with_anisotropy(self, anisotropy: impl Into<Option<Anisotropy>>) -> Self {
        Self { anisotropy: anisotropy.into(), ..self }
    }

    /// γ at a distance, in a direction in degrees clockwise from north, or else that of the longest range.
    pub fn gamma(&self, distance: f64, direction: Option<f64>) -> f64 {
        let ranges = distance / self.range * stretch(self.anisotropy, direction);
        if distance == 0.0 { 0.0 } else { self.nugget + self.psill * self.shape.rise(ranges) }
    }

    pub(in crate::maps) fn sill(&self) -> f64 {
        self.nugget + self.psill
    }

    pub(in crate::maps) fn check(&self) -> Result<()> {
        let Self { nugget, psill, range, .. } = *self;
        require!(nugget >= 0.0, "the nugget must be 0 or more, not {nugget:?}");
        require!(psill >= 0.0, "the partial sill must be 0 or more, not {psill:?}");
        require!(
            self.sill() > 0.0 && self.sill().is_finite(),
            "the nugget and the partial sill must add up to a finite number above 0"
        );
        require!(range > 0.0 && range.is_finite(), "the range must be above 0, not {range:?}");
        Ok(())
    }

    /// The model in the kernels' terms.
    pub(in crate::maps) fn covariance(&self, sites: &Sites, metric: Metric) -> Covariance {
        /// With a shorter range nothing would be correlated either, and products would overflow.
        const MOST_RANGES: f64 = 1e140;
        let per_range = (sites.distance_unit() / self.range).min(MOST_RANGES);
        let Anisotropy { angle, ratio } = self.anisotropy.unwrap_or(Anisotropy::NONE);
        let (east, north) = sin_cos_degrees(angle);
        Covariance {
            curve: self.shape.curve(),
            metric,
            share: self.psill / self.sill(),
            to_ranges: [
                [east, north].map(|it| it * per_range),
                [north, -east].map(|it| it * per_range / ratio),
            ],
            per_squared_range: per_range * per_range,
        }
    }
}
