//! Each sample from the others.

use ferrowarp_kernels::maps::kriging::Rule;

use super::lognormal::back_transform;
use super::solution::LeftOut;
use super::{Kriging, PREPARED};
use crate::maps::piece::Piece;
use crate::maps::{Validation, job};
use crate::progress::Meter;
use crate::{Error, Result};

impl Kriging {
    /// Estimates each sample from the others, under the one model. Over all samples, that costs no
    /// more than factoring their system again.
    pub fn cross_validate(&mut self) -> Result<Validation> {
        let estimates = match self.model.neighbors {
            Some(_) => self.left_out_of_neighborhoods()?,
            None => self.left_out_of_all()?,
        };
        let sites = &self.model.sites;
        let (estimates, kriged) = (sites.in_input_order(&estimates), sites.input_values());
        let restored = |it: &LeftOut| back_transform(it.prediction + it.lagrange, it.variance);
        let mut validation = match &self.lognormal_values {
            Some(observed) => Validation::new(estimates.iter().map(restored).collect(), observed),
            None => Validation::new(estimates.iter().map(|it| it.prediction).collect(), &kriged),
        };
        if self.layers > 1 {
            let z_score =
                |(it, value): (&LeftOut, f64)| (value - it.prediction) / it.variance.sqrt();
            validation.z_scores = Some(estimates.iter().zip(kriged).map(z_score).collect());
            validation.variances = Some(estimates.iter().map(|it| it.variance).collect());
        }
        Ok(validation)
    }

    fn left_out_of_all(&mut self) -> Result<Vec<LeftOut>> {
        let done = self.prepare(self.model.factor_instructions(), None, None)?;
        let meter = Meter::new(self.listener.as_ref(), 1).spanning(done, 1.0);
        match (self.backend.on_gpu(), &self.on_cpu) {
            (Some((gpu, solver)), _) => solver.left_out(gpu, &self.model, meter),
            (None, system) => system.as_ref().expect(PREPARED).left_out(&self.model, meter),
        }
    }

    /// The kernels add the Lagrange term to the prediction, so it takes a run without it to tell the two apart.
    fn left_out_of_neighborhoods(&mut self) -> Result<Vec<LeftOut>> {
        let (job, rule, layers) =
            (Piece::of_samples(self.model.terms.len()), self.model.rule, self.model.units.len());
        let mut run = |lagrange: f64| {
            job::collect(job.len, layers, |sink| {
                self.run_under(Rule { lagrange, ..rule }, job, Some(sink))
            })
        };
        // Every rank has a part in both runs, though only the leader gets their results.
        let (plain, shifted) = match run(0.0) {
            Err(error) if !matches!(error, Error::Dismissed) => return Err(error),
            plain => (plain, (rule.lagrange != 0.0).then(|| run(rule.lagrange)).transpose()?),
        };
        let plain = plain?;
        let estimate = |sample: usize| LeftOut {
            prediction: plain[0].values[sample],
            variance: plain.get(1).map_or(f64::NAN, |it| it.values[sample]),
            lagrange: shifted
                .as_ref()
                .map_or(0.0, |it| it[0].values[sample] - plain[0].values[sample]),
        };
        Ok((0..job.len).map(estimate).collect())
    }
}
