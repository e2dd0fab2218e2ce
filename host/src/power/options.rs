//! How a case or a batch is solved.

use ferrowarp_kernels::power::member::{Draws, Rules};
use ferrowarp_kernels::power::newton::Stop;

use super::Start;
use super::model::Model;
use crate::error::require;
use crate::{Result, limits};

/// How a case or a batch is solved.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub(super) start: Start,
    enforces_q_limits: bool,
    stop: Stop,
}

impl Default for Options {
    fn default() -> Self {
        let stop = Stop { tolerance: 1e-8, max_iterations: 10 };
        Self { start: Start::Case, enforces_q_limits: false, stop }
    }
}

impl Options {
    /// Where the case itself starts. A batch starts from its solution.
    pub fn start(self, start: Start) -> Self {
        Self { start, ..self }
    }

    /// Whether a generator outside its reactive limits is held there, and its bus made PQ.
    pub fn enforce_q_limits(self, enforces_q_limits: bool) -> Self {
        Self { enforces_q_limits, ..self }
    }

    /// The largest mismatch has to get below this, in per unit. The default is 1e-8.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { stop: Stop { tolerance, ..self.stop }, ..self }
    }

    /// The steps that each run of Newton's method has. The default is 10.
    pub fn max_iterations(self, max_iterations: u32) -> Self {
        Self { stop: Stop { max_iterations, ..self.stop }, ..self }
    }

    pub(super) fn rules(self, model: &Model) -> Result<Rules> {
        let (Stop { tolerance, max_iterations }, most) = (self.stop, limits::NEWTON_STEPS);
        require!(
            tolerance > 0.0 && tolerance.is_finite(),
            "the tolerance is {tolerance}, but must be a number above 0"
        );
        require!(
            max_iterations <= most,
            "{max_iterations} iterations are over the limit of {most}"
        );
        Ok(Rules {
            stop: self.stop,
            base_mva: model.case().base_mva(),
            draws: Draws::default(),
            enforces_limits: self.enforces_q_limits,
            spares_slacks: model.topology.slacks().count() > 1,
            is_thrifty: false,
        })
    }
}
