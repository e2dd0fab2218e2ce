//! Many variants of one case.

use ferrowarp_kernels::power::member::Draws;

use super::Scenario;

/// Members whose loads and generation are scaled at random, each by a factor of its own.
#[derive(Clone, Copy, Debug)]
pub struct MonteCarlo {
    count: usize,
    pub(super) draws: Draws,
}

impl MonteCarlo {
    /// So many members, with a spread of 0.1 for loads and none for generation, and the seed 1.
    pub fn new(count: usize) -> Self {
        Self { count, draws: Draws { seed: 1, load_spread: 0.1, ..Draws::default() } }
    }

    /// Each bus's load is scaled by a factor within this much of 1.
    pub fn load_spread(self, load_spread: f64) -> Self {
        Self { draws: Draws { load_spread, ..self.draws }, ..self }
    }

    /// The same for each generator's active power.
    pub fn gen_spread(self, generation_spread: f64) -> Self {
        Self { draws: Draws { generation_spread, ..self.draws }, ..self }
    }

    /// Picks the factors. A member's do not depend on how many members there are.
    pub fn seed(self, seed: u64) -> Self {
        Self { draws: Draws { seed, ..self.draws }, ..self }
    }
}

/// The variants of a case that are solved together. One that fails affects no other.
#[derive(Clone, Debug)]
pub struct Batch(pub(super) Members);

#[derive(Clone, Debug)]
pub(super) enum Members {
    Listed(Vec<Scenario>),
    Random(MonteCarlo),
}

impl Batch {
    /// A member for each scenario.
    pub fn scenarios(scenarios: Vec<Scenario>) -> Self {
        Self(Members::Listed(scenarios))
    }

    /// A member for the loss of each of these branches.
    pub fn branch_outages(branches: impl IntoIterator<Item = usize>) -> Self {
        Self::scenarios(
            branches.into_iter().map(|it| Scenario::default().branch_outage(it)).collect(),
        )
    }

    /// Random members.
    pub fn monte_carlo(plan: MonteCarlo) -> Self {
        Self(Members::Random(plan))
    }

    /// The count of its members.
    pub fn len(&self) -> usize {
        match &self.0 {
            Members::Listed(scenarios) => scenarios.len(),
            Members::Random(plan) => plan.count,
        }
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// What a member changes, unless it is random.
    pub fn scenario(&self, member: usize) -> Option<&Scenario> {
        if let Members::Listed(scenarios) = &self.0 { scenarios.get(member) } else { None }
    }

    /// A member's name, or else its place from 1.
    pub fn name(&self, member: usize) -> String {
        let own = self.scenario(member).and_then(|it| it.name.clone());
        own.unwrap_or_else(|| (member as u128 + 1).to_string())
    }
}
