//! A batch in the terms of the solver's model.

use std::collections::BTreeSet;

use ferrowarp_kernels::power::NONE;
use ferrowarp_kernels::power::edit::{Edit, Member};
use ferrowarp_kernels::power::member::Draws;
use ferrowarp_kernels::power::tables::Kind;
use rayon::prelude::*;

use super::batch::Members;
use super::islands::{Roles, roles_after};
use super::model::Model;
use super::scenario::Target;
use super::{Batch, Lost, Scenario, Solution};
use crate::error::require;
use crate::{Error, Result, limits};

#[derive(Default)]
pub struct Roster {
    pub draws: Draws,
    pub edits: Vec<Edit>,
    /// Empty for a Monte Carlo run, and `None` for an islanded member.
    listed: Vec<Option<(Member, Lost)>>,
}

impl Roster {
    pub fn new(
        batch: &Batch,
        model: &Model,
        base: &Solution,
        solves_islands: bool,
    ) -> Result<Self> {
        let (count, most) = (batch.len(), limits::BATCH_MEMBERS);
        require!(count <= most, "a batch of {count} members is over the limit of {most}");
        let scenarios = match &batch.0 {
            Members::Random(plan) => return Self::random(plan.draws, model),
            Members::Listed(scenarios) => scenarios,
        };
        for (index, scenario) in scenarios.iter().enumerate() {
            let in_scenario =
                |cause| Error::Invalid(format!("scenario {}: {cause}", batch.name(index)));
            check(scenario, model).map_err(in_scenario)?;
        }
        let variants = scenarios.par_iter().map(|scenario| {
            let variant = Variant::new(scenario, model, solves_islands)?;
            Some((variant.member(), variant.edits(), variant.lost(base)))
        });
        let mut roster = Self::default();
        for variant in variants.collect::<Vec<_>>() {
            roster.listed.push(variant.map(|(member, edits, lost)| {
                let first = roster.edits.len() as u32;
                roster.edits.extend(edits);
                (Member { edits: [first, roster.edits.len() as u32], ..member }, lost)
            }));
        }
        require!(roster.edits.len() < NONE as usize, "the batch changes too much; split it");
        Ok(roster)
    }

    fn random(draws: Draws, model: &Model) -> Result<Self> {
        for spread in [draws.load_spread, draws.generation_spread] {
            require!(
                spread >= 0.0 && spread.is_finite(),
                "a spread is {spread}, but must be a number from 0 up, such as 0.1 for 10%"
            );
        }
        let (buses, generators) = (model.case().buses(), model.case().generators());
        let (bus_rows, generator_rows) = (buses.len() as u64, generators.len() as u64);
        Ok(Self { draws: Draws { bus_rows, generator_rows, ..draws }, ..Self::default() })
    }

    /// A member, unless it is islanded.
    pub fn member(&self, number: usize) -> Option<Member> {
        let member =
            self.listed.get(number).map_or(Some(Member::UNCHANGED), |it| Some((*it)?.0))?;
        Some(Member { number: number as u64, ..member })
    }

    /// Of so many members, how many that are not islanded fail a test, and how many pass it.
    pub fn count_by(&self, count: usize, test: impl Fn(&Member) -> bool) -> [usize; 2] {
        let mut counts = [0; 2];
        counts[usize::from(test(&Member::UNCHANGED))] = count - self.listed.len();
        self.listed.iter().flatten().for_each(|it| counts[usize::from(test(&it.0))] += 1);
        counts
    }

    pub fn lost(&self, number: usize) -> Lost {
        self.listed.get(number).and_then(|it| Some((*it)?.1)).unwrap_or_default()
    }
}

fn check(scenario: &Scenario, model: &Model) -> Result<()> {
    let (case, scales) = (model.case(), [&scenario.load_scale, &scenario.gen_scale]);
    let mut numbers = scenario.powers.values().flatten().flatten().chain(scales);
    require!(numbers.all(|it| it.is_finite()), "a scale or a power is not a finite number");
    let stopped = scenario.generators_out.iter().map(|&it| Target::Generator(it));
    for target in scenario.powers.keys().copied().chain(stopped) {
        match target {
            Target::Load(bus) => {
                require!(case.bus_index(bus).is_some(), "the case has no bus {bus}");
            }
            Target::Generator(index) => {
                require!(index < model.units.len(), "the case has no generator at index {index}");
            }
        }
    }
    for &index in &scenario.branches_out {
        require!(index < model.links.len(), "the case has no branch at index {index}");
    }
    Ok(())
}

/// A checked scenario that leaves something to solve.
struct Variant<'a> {
    scenario: &'a Scenario,
    model: &'a Model,
    links: Vec<u32>,
    roles: Roles,
    /// The rows of the generators that it takes out or cuts off.
    stopped: BTreeSet<usize>,
}

impl<'a> Variant<'a> {
    fn new(scenario: &'a Scenario, model: &'a Model, solves_islands: bool) -> Option<Self> {
        let links = scenario.branches_out.iter().map(|&it| model.links[it]);
        let links: Vec<u32> = links.filter(|&it| it != NONE).collect();
        let mut stopped = scenario.generators_out.clone();
        stopped.retain(|&it| model.units[it] != NONE);
        let roles = roles_after(model, &links, &stopped, solves_islands)?;
        stopped.extend(dark_buses(&roles).flat_map(|bus| model.generators_at(bus)));
        Some(Self { scenario, model, links, roles, stopped })
    }

    fn member(&self) -> Member {
        Member {
            load_scale: self.scenario.load_scale,
            generation_scale: self.scenario.gen_scale,
            outages: self.links.len() as u32,
            rewirings: (self.links.len() + self.roles.len()) as u32,
            ..Member::UNCHANGED
        }
    }

    fn edits(&self) -> Vec<Edit> {
        let Self { model, stopped, .. } = self;
        let (case, places) = (model.case(), &model.pattern.places);
        let role = |(&bus, &kind): (&usize, &Kind)| {
            let last = model.generators_at(bus).filter(|it| !stopped.contains(it)).last();
            let magnitude = match (kind, last) {
                (Kind::DARK, _) => 0.0,
                (Kind::PV | Kind::SLACK, Some(last)) => case.generators()[last].vg,
                _ => f64::NAN,
            };
            Edit::role(places[bus], kind, magnitude)
        };
        let power = |(target, power): (&Target, &[Option<f64>; 2])| {
            let power = power.map(|it| it.unwrap_or(f64::NAN));
            let edit = match *target {
                Target::Load(bus) => Edit::load(places[case.row_of(bus) as usize], power),
                Target::Generator(row) if stopped.contains(&row) => return None,
                Target::Generator(row) => Edit::output(model.units[row], power),
            };
            (edit.target != NONE).then_some(edit)
        };
        (self.links.iter().copied().map(Edit::outage))
            .chain(self.roles.iter().map(role))
            .chain(stopped.iter().map(|&row| Edit::stop(model.units[row])))
            .chain(self.scenario.powers.iter().filter_map(power))
            .collect()
    }

    fn lost(&self, base: &Solution) -> Lost {
        let Scenario { load_scale, gen_scale, powers, .. } = self.scenario;
        let set = |target| powers.get(&target).and_then(|it| it[0]);
        let mut lost = Lost::default();
        for bus in dark_buses(&self.roles).map(|row| &self.model.case().buses()[row]) {
            lost.buses += 1;
            lost.load += set(Target::Load(bus.number)).unwrap_or(bus.pd * load_scale);
        }
        for &row in &self.stopped {
            let made = base.generators.get(row).map_or(0.0, |it| it.p);
            lost.generation += set(Target::Generator(row)).unwrap_or(made * gen_scale);
        }
        lost
    }
}

fn dark_buses(roles: &Roles) -> impl Iterator<Item = usize> {
    roles.iter().filter(|it| *it.1 == Kind::DARK).map(|it| *it.0)
}
