//! The solved system of all samples, in the form that targets need. Either back end can make one.

use bytemuck::Zeroable;
use ferrowarp_kernels::maps::kriging::drift::{Trend, lagrange_term};
use ferrowarp_kernels::maps::kriging::sums::Source;
use ferrowarp_kernels::maps::kriging::system::Solved;

use super::Singularity;
use super::model::Model;

/// Above this condition number, few digits are left.
const MOST_CONDITION: f64 = 1e13;

pub struct Solution {
    pub trend: Trend,
    /// One for each sample, in the tree's order.
    pub sources: Vec<Source>,
    pub singularity: Option<Singularity>,
    solved: Vec<Solved>,
}

impl Solution {
    pub fn new(model: &Model, solved: Vec<Solved>) -> Self {
        let dot =
            |a: usize, b: usize| solved.iter().map(|it| it.whitened[a] * it.whitened[b]).sum();
        let is_singular = f64::is_nan(dot(1, 1)) || least_condition(&solved) > MOST_CONDITION;
        // NaN spreads from the trend to every result.
        let product = |a, b| if is_singular { f64::NAN } else { dot(a, b) };
        let trend = Trend::new(model.rule.drift.is_linear, product);
        let sources = solved.iter().zip(&model.sites.samples).map(|(solved, sample)| {
            let weights =
                weights(&trend, solved).map(|weight| weight * model.rule.covariance.share);
            Source { position: sample.position, weights, ..Source::zeroed() }
        });
        let singularity = match is_singular {
            true => Some(Singularity::Covariance),
            false => (!trend.is_determined()).then_some(Singularity::Drift),
        };
        Self { trend, sources: sources.collect(), singularity, solved }
    }

    /// Each sample's estimate from the others, in the tree's order, given the diagonal of `C⁻¹`. Its
    /// variance is 1 over its item on the diagonal of the bordered inverse, and its error and its
    /// multipliers are that times its weights (Dubrule 1983).
    pub fn left_out(&self, model: &Model, inverse_diagonal: &[f64]) -> Vec<LeftOut> {
        /// With less of that item left, the others alone would not fix the drift.
        const LEAST_SHARE: f64 = 1e-10;
        let estimate = |sample: usize| {
            let ([weight, drift @ ..], [_, terms @ ..]) =
                (weights(&self.trend, &self.solved[sample]), model.terms[sample]);
            let rest = match inverse_diagonal[sample] - self.trend.effect(drift)[1] {
                rest if rest > LEAST_SHARE * inverse_diagonal[sample] => rest,
                _ => f64::NAN,
            };
            LeftOut {
                prediction: (model.sites.samples[sample].value - weight / rest)
                    * model.sites.value_unit,
                variance: model.sill / rest,
                lagrange: lagrange_term(drift, self.trend.normalize(terms)) * model.sill / rest,
            }
        };
        (0..self.solved.len()).map(estimate).collect()
    }
}

/// A sample's estimate from the others, in the unit of the values that are kriged.
#[derive(Clone, Copy)]
pub struct LeftOut {
    pub prediction: f64,
    pub variance: f64,
    /// It need be known only for lognormal kriging.
    pub lagrange: f64,
}

/// A lower bound on the condition number of `C`, which under a smooth model is far above what the
/// pivots show. The ones bound its greatest eigenvalue, and the values that of its inverse.
fn least_condition(solved: &[Solved]) -> f64 {
    let square = |item: fn(&Solved) -> f64| solved.iter().map(|it| item(it).powi(2)).sum::<f64>();
    let greatest = solved.len() as f64 / square(|it| it.whitened[1]);
    greatest * square(|it| it.weights[0]) / square(|it| it.whitened[0]).max(f64::MIN_POSITIVE)
}

/// What a sample adds for each unit of covariance: to the prediction, and to the normalised `Fᵀc`.
fn weights(trend: &Trend, solved: &Solved) -> [f64; 4] {
    let [value, drift @ ..] = solved.weights;
    let [a, b, c] = trend.normalize(drift);
    [value - trend.effect([a, b, c])[0], a, b, c]
}
