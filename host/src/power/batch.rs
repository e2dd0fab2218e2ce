//! Many variants of one case.

use ferrowarp_kernels::power::NONE;
use ferrowarp_kernels::power::member::{Draws, Edit, Member};

use super::Scenario;
use super::model::Model;
use super::scenario::Target;
use crate::error::require;
use crate::{Error, Result, limits};

/// Members whose loads and generation are scaled at random, each by a factor of its own.
#[derive(Clone, Copy, Debug)]
pub struct MonteCarlo {
    count: usize,
    draws: Draws,
}

impl MonteCarlo {
    /// So many members, with a spread of 0.1 for loads and none for generation, and the seed 1.
    pub fn new(count: usize) -> Self {
        Self { count, draws: Draws { seed: 1, load_spread: 0.1, ..Draws::default() } }
    }

    /// Each bus's load is scaled by a factor within this much of 1.
    pub fn spread(self, load_spread: f64) -> Self {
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
pub struct Batch(Members);

#[derive(Clone, Debug)]
enum Members {
    Listed(Vec<Scenario>),
    Random(MonteCarlo),
}

impl Batch {
    /// A member for each scenario.
    pub fn scenarios(scenarios: Vec<Scenario>) -> Self {
        Self(Members::Listed(scenarios))
    }

    /// A member for the loss of each of these branches.
    pub fn outages(branches: impl IntoIterator<Item = usize>) -> Self {
        Self::scenarios(branches.into_iter().map(|it| Scenario::default().outage(it)).collect())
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

    /// A member's name, or else its place from 1.
    pub fn name(&self, member: usize) -> String {
        let own = match &self.0 {
            Members::Listed(scenarios) => scenarios.get(member).and_then(|it| it.name.clone()),
            Members::Random(_) => None,
        };
        own.unwrap_or_else(|| (member as u128 + 1).to_string())
    }

    pub(super) fn lay_out(&self, model: &Model) -> Result<LaidOut> {
        let (count, most) = (self.len(), limits::BATCH_MEMBERS);
        require!(count <= most, "a batch of {count} members is over the limit of {most}");
        let mut laid_out = LaidOut::default();
        match &self.0 {
            Members::Random(MonteCarlo { draws, .. }) => {
                for spread in [draws.load_spread, draws.generation_spread] {
                    require!(
                        spread >= 0.0 && spread.is_finite(),
                        "a spread is {spread}, but must be a number from 0 up, such as 0.1 for 10%"
                    );
                }
                let (buses, generators) = (model.case().buses(), model.case().generators());
                let (bus_rows, generator_rows) = (buses.len() as u64, generators.len() as u64);
                laid_out.draws = Draws { bus_rows, generator_rows, ..*draws };
            }
            Members::Listed(scenarios) => {
                for (index, scenario) in scenarios.iter().enumerate() {
                    let in_scenario = |cause| format!("scenario {}: {cause}", self.name(index));
                    laid_out.add(scenario, model).map_err(|it| Error::Invalid(in_scenario(it)))?;
                }
            }
        }
        Ok(laid_out)
    }
}

/// A batch in the model's terms.
#[derive(Default)]
pub struct LaidOut {
    pub draws: Draws,
    pub edits: Vec<Edit>,
    /// Empty for a Monte Carlo run.
    listed: Vec<Option<Member>>,
}

impl LaidOut {
    /// A member, unless it is islanded.
    pub fn member(&self, number: usize) -> Option<Member> {
        let member = self.listed.get(number).map_or(Some(Member::UNCHANGED), |it| *it)?;
        Some(Member { number: number as u32, ..member })
    }

    fn add(&mut self, scenario: &Scenario, model: &Model) -> Result<()> {
        let Scenario { load_scale, gen_scale: generation_scale, .. } = *scenario;
        let mut numbers = scenario.powers.values().flatten().flatten().chain([&load_scale]);
        require!(
            generation_scale.is_finite() && numbers.all(|it| it.is_finite()),
            "a scale or a power is not a finite number"
        );
        let lacks = |what: String| Error::Invalid(format!("the case has no {what}"));
        let first = self.edits.len() as u32;
        for (target, power) in &scenario.powers {
            let (place, offset) = match *target {
                Target::Load(bus) => {
                    let row =
                        model.case().bus_index(bus).ok_or_else(|| lacks(format!("bus {bus}")));
                    (model.pattern.places[row?], 0)
                }
                Target::Generator(index) => {
                    let unit = model.units.get(index);
                    let unit = unit.ok_or_else(|| lacks(format!("generator at index {index}")))?;
                    (*unit, model.pattern.rows.len() as u64)
                }
            };
            if place != NONE {
                let power = power.map(|it| it.unwrap_or(f64::NAN));
                self.edits.push(Edit { power, target: offset + u64::from(place) });
            }
        }
        let link_of = |index: usize| {
            model.links.get(index).copied().ok_or_else(|| lacks(format!("branch at index {index}")))
        };
        let outage = scenario.outage.map_or(Ok(NONE), link_of)?;
        let edits = [first, self.edits.len() as u32];
        let member = Member { load_scale, generation_scale, edits, outage, number: 0 };
        self.listed.push((outage == NONE || !model.is_bridge(outage)).then_some(member));
        Ok(())
    }
}
