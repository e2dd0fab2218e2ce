//! What both back ends are given: the prepared samples, and the rule that weighs them.

use ferrowarp_kernels::maps::kriging::{Rule, Terms};

use super::KrigingOptions;
use crate::maps::drift::Design;
use crate::maps::sites::Sites;
use crate::maps::{Samples, VariogramModel};
use crate::{Bounds, Error, limits};

/// About how many `f64` instructions one covariance takes.
pub const COVARIANCE: f64 = 40.0;

/// Samples, model and options, checked and prepared.
pub struct Model {
    pub sites: Sites,
    /// In the tree's order.
    pub terms: Vec<Terms>,
    /// The most samples that count at a target, unless all share one system.
    pub neighbors: Option<usize>,
    /// It holds between the samples.
    pub rule: Rule,
    /// Those of the predictions and, if they are wanted, of the variances.
    pub units: Vec<f64>,
    pub sill: f64,
    /// The least and the greatest range in any direction, in the kernels' unit of distance.
    pub ranges: [f64; 2],
    pub may_use_tensor_cores: bool,
    pub samples_per_target: f64,
}

impl Model {
    pub fn new(samples: &Samples, variogram: VariogramModel, options: KrigingOptions) -> Self {
        let (sites, neighborhood) = (Sites::new(samples), options.neighborhood);
        let Design { drift, mean, terms } = Design::new(options.drift, samples, &sites);
        let covariance = variogram.covariance(&sites, sites.metric(None));
        let rule = Rule {
            surface: sites.surface,
            covariance,
            drift,
            mean,
            lagrange: if options.is_lognormal { variogram.sill() / sites.value_unit } else { 0.0 },
            reach: neighborhood.reach(&sites),
        };
        // One more than the limit shows that a radius holds too many.
        let most = terms.len().min(limits::KRIGING_NEIGHBORS + 1);
        let neighbors = neighborhood.neighbors.map_or(most, |neighbors| neighbors.min(most));
        Self {
            neighbors: (!options.is_global(terms.len())).then_some(neighbors),
            units: [sites.value_unit]
                .into_iter()
                .chain((options.variances || options.is_lognormal).then(|| variogram.sill()))
                .collect(),
            sill: variogram.sill(),
            ranges: [variogram.anisotropy.map_or(1.0, |it| it.ratio()), 1.0]
                .map(|it| it * variogram.range / sites.distance_unit()),
            may_use_tensor_cores: true,
            samples_per_target: neighborhood.typical_size(&sites),
            sites,
            terms,
            rule,
        }
    }

    pub fn has_variances(&self) -> bool {
        self.units.len() > 1
    }

    /// The quickest rule that holds for targets in these bounds, and at the samples themselves.
    pub fn rule_within(&self, targets: Bounds) -> Rule {
        let mut rule = self.rule;
        rule.covariance.metric = self.sites.metric(Some(targets));
        rule
    }

    /// The most targets in a piece: enough to fill a GPU, and few enough to end soon. It depends on the
    /// input alone, so the order of sums does too.
    pub fn piece_len(&self) -> usize {
        ((4e12 / self.target_instructions()) as usize).clamp(1 << 12, 1 << 24)
    }

    /// What factoring the one system costs, if there is one.
    pub fn factor_instructions(&self) -> f64 {
        if self.neighbors.is_none() { system_instructions(self.samples_per_target) } else { 0.0 }
    }

    pub fn target_instructions(&self) -> f64 {
        /// What finding a neighbour and gathering it is worth.
        const SEARCH: f64 = 1500.0;
        let size = self.samples_per_target;
        match self.neighbors {
            Some(_) => system_instructions(size) + size * SEARCH,
            None if self.has_variances() => size * (COVARIANCE + size / 2.0),
            None => size * COVARIANCE,
        }
    }
}

fn system_instructions(size: f64) -> f64 {
    size * size * (COVARIANCE / 2.0 + size / 6.0)
}

/// Refuses a neighbourhood that has grown past the limit.
pub fn check_size(neighbors: usize) -> Result<(), Error> {
    let most = limits::KRIGING_NEIGHBORS;
    crate::error::require!(
        neighbors <= most,
        "more than {most} samples lie within the radius of a target; give a smaller one, or --neighbors"
    );
    Ok(())
}
