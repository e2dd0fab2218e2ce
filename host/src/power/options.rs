//! How a case or a batch is solved.

use ferrowarp_kernels::power::member::{Draws, Rules};
use ferrowarp_kernels::power::newton::Stop;

use super::Start;
use super::model::Model;
use crate::error::require;
use crate::{Result, limits};

/// How a case or a batch is solved.
#[derive(Clone, Copy, Debug)]
pub struct SolverOptions {
    pub(super) start: Start,
    pub(super) solves_islands: bool,
    pub(super) lists_violations: bool,
    enforces_q_limits: bool,
    distributes_slack: bool,
    stop: Stop,
}

impl Default for SolverOptions {
    fn default() -> Self {
        let stop = Stop { tolerance: 1e-8, max_iterations: 10 };
        Self {
            start: Start::Case,
            solves_islands: false,
            lists_violations: false,
            enforces_q_limits: false,
            distributes_slack: false,
            stop,
        }
    }
}

impl SolverOptions {
    /// Where the case itself starts. A batch starts from its solution.
    pub fn start(self, start: Start) -> Self {
        Self { start, ..self }
    }

    /// Whether a generator outside its reactive limits is held there, and its bus made PQ.
    pub fn enforce_q_limits(self, enforces_q_limits: bool) -> Self {
        Self { enforces_q_limits, ..self }
    }

    /// Whether the generators of PV and slack buses share what the slack would make beyond its own
    /// `pg`, in proportion to theirs in the case. It needs a case with one slack bus.
    pub fn distribute_slack(self, distributes_slack: bool) -> Self {
        Self { distributes_slack, ..self }
    }

    /// Whether a member of a batch that splits the grid is solved for its main part. For a case that is
    /// split itself, see [`Case::without_islands`](super::Case::without_islands).
    pub fn solve_islands(self, solves_islands: bool) -> Self {
        Self { solves_islands, ..self }
    }

    /// Whether a batch fills [`BatchSolution::violations`](super::BatchSolution::violations).
    pub fn list_violations(self, lists_violations: bool) -> Self {
        Self { lists_violations, ..self }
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
        let slacks = model.topology.slacks().count();
        if self.distributes_slack {
            require!(
                slacks <= 1,
                "a distributed slack needs one slack bus, and the case has {slacks}"
            );
            require!(
                model.tables().units.iter().any(|it| it.participation > 0.0),
                "a distributed slack goes by the MW of the generators at PV and slack buses, and none \
                 has any"
            );
        }
        Ok(Rules {
            stop: self.stop,
            base_mva: model.case().base_mva(),
            draws: Draws::default(),
            enforces_limits: self.enforces_q_limits,
            spares_slacks: slacks > 1,
            distributes_slack: self.distributes_slack,
            starts_solved: false,
            is_thrifty: false,
        })
    }
}
