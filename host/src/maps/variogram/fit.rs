//! Fitting a model to variograms by weighted least squares.
//!
//! For one range, the best nugget and partial sill have a closed form. So the range is scanned, and
//! every dip in the misfit is refined. Unlike an iteration from a guess, that finds the global minimum.

use super::model::stretch;
use super::{Anisotropy, Shape, Variogram, VariogramModel};

/// The least and the greatest range, in cutoffs.
const RANGES: [f64; 2] = [1e-3, 10.0];
/// Steps of under 1% in the range.
const SCAN_STEPS: usize = 1000;
/// The relative width to which a dip is narrowed.
const PRECISION: f64 = 1e-9;

/// Why no model fits some variograms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum NoFit {
    /// Fewer than three bins have pairs.
    #[error("a fit needs three bins with pairs")]
    TooFewLags,
    /// The two values of every pair are equal.
    #[error("the values do not vary")]
    NoVariation,
}

/// A bin, with its distance in cutoffs and its γ as a share of the greatest.
struct Point {
    distance: f64,
    gamma: f64,
    weight: f64,
}

#[derive(Clone, Copy)]
struct Trial {
    nugget: f64,
    psill: f64,
    log_range: f64,
    misfit: f64,
}

impl VariogramModel {
    /// The model that fits these variograms best, with each bin weighted by its pairs over its squared
    /// distance. The range is from a thousandth of the cutoff to ten times it. An anisotropy is held
    /// fixed, and needs variograms [along](super::Variography::variogram_along) some directions.
    pub fn fit(
        variograms: &[Variogram],
        shape: Shape,
        anisotropy: Option<Anisotropy>,
    ) -> Result<Self, NoFit> {
        let lags =
            || variograms.iter().flat_map(|it| it.lags.iter().map(|lag| (lag, it.direction)));
        let cutoff = variograms.iter().map(|it| it.cutoff).fold(0.0, f64::max);
        let greatest = lags().map(|(lag, _)| lag.gamma).fold(0.0, f64::max);
        let nearest = lags().map(|(lag, _)| lag.distance).fold(f64::INFINITY, f64::min);
        if lags().count() < 3 {
            return Err(NoFit::TooFewLags);
        }
        if greatest == 0.0 {
            return Err(NoFit::NoVariation);
        }
        let points = lags().map(|(lag, direction)| Point {
            distance: lag.distance / cutoff * stretch(anisotropy, direction),
            gamma: lag.gamma / greatest,
            weight: lag.pairs as f64 * (nearest / lag.distance).powi(2),
        });
        let points: Vec<Point> = points.collect();
        let Trial { nugget, psill, log_range, .. } = search(|it| best_sills(&points, shape, it));
        let (nugget, psill, range) =
            (nugget * greatest, psill * greatest, log_range.exp() * cutoff);
        Ok(Self { shape, nugget, psill, range, anisotropy })
    }
}

/// The earlier of two trials wins unless the later is better by more than rounding.
fn better(a: Trial, b: Trial) -> Trial {
    if b.misfit < a.misfit * (1.0 - 1e-12) { b } else { a }
}

fn search(try_range: impl Fn(f64) -> Trial) -> Trial {
    let [low, high] = RANGES.map(f64::ln);
    let log_range = |step: usize| low + (high - low) * step as f64 / SCAN_STEPS as f64;
    let scan: Vec<Trial> = (0..=SCAN_STEPS).map(log_range).map(&try_range).collect();
    let mut best = scan[0];
    for (step, &here) in scan.iter().enumerate() {
        let (left, right) = (scan[step.saturating_sub(1)], scan[(step + 1).min(SCAN_STEPS)]);
        if here.misfit <= left.misfit.min(right.misfit)
            && here.misfit < left.misfit.max(right.misfit)
        {
            best = better(best, golden_section(&try_range, left.log_range, right.log_range));
        }
    }
    best
}

fn golden_section(try_range: impl Fn(f64) -> Trial, mut low: f64, mut high: f64) -> Trial {
    while high - low > PRECISION {
        let step = (high - low) / std::f64::consts::GOLDEN_RATIO;
        match try_range(high - step).misfit < try_range(low + step).misfit {
            true => high = low + step,
            false => low = high - step,
        }
    }
    try_range(low.midpoint(high))
}

/// Non-negative least squares: the best of a nugget alone, a partial sill alone, and both.
fn best_sills(points: &[Point], shape: Shape, log_range: f64) -> Trial {
    let range = log_range.exp();
    let rises: Vec<f64> = points.iter().map(|point| shape.rise(point.distance / range)).collect();
    let sum = |term: &dyn Fn(f64, f64) -> f64| -> f64 {
        points.iter().zip(&rises).map(|(point, &rise)| point.weight * term(rise, point.gamma)).sum()
    };
    let total = sum(&|_, _| 1.0);
    let (mean_rise, mean_gamma) = (sum(&|rise, _| rise) / total, sum(&|_, gamma| gamma) / total);
    let slope_about = |x: f64, y: f64| {
        sum(&|rise, gamma| (rise - x) * (gamma - y)) / sum(&|rise, _| (rise - x).powi(2))
    };
    let trial = |nugget: f64, psill: f64| {
        let misfit = sum(&|rise, gamma| (gamma - nugget - psill * rise).powi(2));
        Trial { nugget, psill, log_range, misfit }
    };
    let slope = slope_about(mean_rise, mean_gamma);
    let others = [trial(0.0, slope_about(0.0, 0.0)), trial(mean_gamma - slope * mean_rise, slope)];
    let allowed = others.into_iter().filter(|it| it.nugget >= 0.0 && it.psill >= 0.0);
    allowed.fold(trial(mean_gamma, 0.0), better)
}
