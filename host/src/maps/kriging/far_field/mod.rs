//! When the far samples of a grid may be interpolated.
//!
//! The samples' weights and the items of `C⁻¹` have both signs, and under a smooth model they can be
//! huge. They magnify what interpolation gets wrong, so the larger they are, the farther a sample has to be.

pub mod lists;
mod survey;

use std::f64::consts::FRAC_PI_2;

use ferrowarp_kernels::maps::geometry::Surface;
use ferrowarp_kernels::maps::kriging::covariance::Curve;
use ferrowarp_kernels::maps::targets::Band;

use self::survey::Survey;
use super::model::{COVARIANCE, Model};
use super::solution::Solution;
use crate::limits;
use crate::maps::piece::Piece;
use crate::maps::pyramid::cost::LevelCost;
use crate::maps::pyramid::{self, Pyramid, Roughness};

/// What a prediction may be off by, as a share of the span of the values, and a variance, of the sill.
const TOLERANCE: f64 = 1e-9;
/// The direct product of the variances gets through so many instructions for each of a pyramid's.
const DIRECT_ADVANTAGE: f64 = 2.5;
/// What the levels may hold, besides three times the inverse.
const LEVEL_BYTES: f64 = (256 << 20) as f64;

/// How much larger than a correlation's error that of an estimate can be.
#[derive(Clone, Copy, Default)]
pub struct Magnification {
    /// If all samples' errors go the same way.
    worst: f64,
    /// If they are random.
    random: f64,
}

impl Magnification {
    /// `inverse_diagonal` is that of `C⁻¹`, or empty if there are to be no variances.
    pub fn of(model: &Model, solution: &Solution, inverse_diagonal: &[f64]) -> Self {
        let values = || model.sites.samples.iter().map(|sample| sample.value);
        let span = values().fold(f64::MIN, f64::max) - values().fold(f64::MAX, f64::min);
        let weights = solution.sources.iter().map(|source| source.weights[0].abs() / span);
        let sizes = weights.chain(inverse_diagonal.iter().copied());
        Self { worst: sizes.clone().sum(), random: sizes.map(|it| it * it).sum::<f64>().sqrt() }
    }
}

/// The plan for a grid that is worth one.
pub fn plan(model: &Model, magnification: Magnification, job: &Piece) -> Option<Pyramid> {
    let grid = job.band().filter(|_| model.neighbors.is_none())?;
    let (surface, roughness) = (model.rule.surface, roughness(model, magnification, &grid)?);
    let (direct, count) = (job.len as f64 * model.target_instructions(), model.terms.len());
    if !model.has_variances() {
        let cost = |pass: &_| LevelCost::of_sums(pass, count, COVARIANCE, 1);
        let pyramid = Pyramid::new(surface, grid, roughness, count, cost);
        return (pyramid.cost.instructions < direct).then(|| pyramid.measured_from_corner());
    }
    if count > limits::NESTED_VARIANCE_SAMPLES {
        return None;
    }
    let (mut survey, items) = (Survey::new(&model.sites.samples), (count as f64).powi(2));
    let mut pyramid = Pyramid::new(surface, grid, roughness, count, |pass| survey.next(pass));
    let inverting = items * count as f64 / 3.0;
    let pays = pyramid.cost.instructions * DIRECT_ADVANTAGE + inverting < direct;
    let fits = pyramid.cost.bytes <= LEVEL_BYTES + 3.0 * items * size_of::<f64>() as f64;
    pyramid.cost.instructions += inverting;
    (pays && fits).then(|| pyramid.measured_from_corner())
}

/// How far a sample has to be, unless no distance would do.
fn roughness(model: &Model, magnification: Magnification, grid: &Band) -> Option<Roughness> {
    let (surface, curve, [least_range, most_range]) =
        (model.rule.surface, model.rule.covariance.curve, model.ranges);
    // The worst error in a correlation, for any range, at two half sides from a box's edge. It falls
    // with the 13th power of that distance or faster: see benches/far_field.py.
    let error = if curve == Curve::Gaussian { 3e-10 } else { 2e-11 };
    let beyond_edge = 2.0 * libm::pow(magnification.worst * error / TOLERANCE, 1.0 / 13.0).max(1.0);
    let straight = |distance: f64| match surface {
        Surface::Plane { .. } => distance,
        Surface::Sphere => libm::sin(distance.min(FRAC_PI_2)),
    };

    // No distance cures rounding. The NaN of a singular system, or of values that do not vary, fails too.
    let extent = [grid.dx * f64::from(grid.width), grid.dy * f64::from(grid.rows)];
    let rounding = pyramid::rounding(surface, extent) / least_range + 10.0 * f64::EPSILON;
    (magnification.random * rounding <= TOLERANCE).then(|| Roughness {
        separation: (1.0 + beyond_edge) * most_range / least_range,
        kink: (curve == Curve::Spherical).then(|| model.ranges.map(straight)),
    })
}
