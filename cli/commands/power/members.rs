//! The members of a batch, as objects of the JSON and rows of a table.

use ferrowarp::power::{Batch, Case, Outcome};
use ferrowarp::unstable::Cell;
use serde_json::{Map, Value};

use super::solution::summary_keys;
use super::tables::cell;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Outages,
    Scenarios,
    Random,
}

impl Kind {
    /// What one member is called, and what the list of them is.
    pub fn words(self) -> [&'static str; 2] {
        if self == Self::Outages { ["outage", "outages"] } else { ["scenario", "scenarios"] }
    }
}

pub struct Members {
    pub kind: Kind,
    pub batch: Batch,
}

impl Members {
    /// The branch and the generator that a member takes out, if that is all that it does.
    pub fn only_outage(&self, member: usize) -> [Option<usize>; 2] {
        let outage = self.batch.scenario(member).filter(|_| self.kind == Kind::Outages);
        let single = outage.filter(|it| it.branches_out().len() + it.generators_out().len() == 1);
        single.map_or([None; 2], |it| [it.branches_out().next(), it.generators_out().next()])
    }
}

pub fn status(outcome: &Outcome) -> &'static str {
    match outcome {
        Outcome::Solved(_) => "ok",
        Outcome::Islanded => "islanded",
        _ => "not_converged",
    }
}

/// A solved batch.
pub struct Entries {
    pub case: Case,
    pub members: Members,
    pub outcomes: Vec<Outcome>,
    /// 0 for an islanded member.
    pub ranks: Vec<u32>,
}

impl Entries {
    pub fn entry(&self, member: usize) -> Map<String, Value> {
        self.keys(member, &self.outcomes[member], self.ranks[member])
    }

    fn keys(&self, member: usize, outcome: &Outcome, rank: u32) -> Map<String, Value> {
        let mut entry = Map::new();
        let mut set = |key: &str, value: Value| entry.insert(key.into(), value);
        set("name", self.members.batch.name(member).into());
        if self.members.kind == Kind::Outages {
            let [branch, generator] = self.members.only_outage(member);
            set("branch", branch.map(|it| it + 1).into());
            set("from_bus", branch.map(|it| self.case.branches()[it].from).into());
            set("to_bus", branch.map(|it| self.case.branches()[it].to).into());
            set("generator", generator.map(|it| it + 1).into());
        }
        set("status", status(outcome).into());
        set("rank", (rank > 0).then_some(rank).into());
        for (key, value) in summary_keys(outcome.summary()) {
            set(&key, value);
        }
        if self.members.kind != Kind::Random {
            let lost = outcome.summary().map(|it| it.lost);
            set("lost_buses", lost.map(|it| it.buses).into());
            set("lost_load_mw", lost.map(|it| it.load).into());
            set("lost_generation_mw", lost.map(|it| it.generation).into());
        }
        entry
    }

    pub fn rows(&self) -> impl Iterator<Item = Vec<Cell>> {
        let header = self.keys(0, &Outcome::Islanded, 0).into_iter().map(|it| Cell::Text(it.0));
        let row = |member| self.entry(member).into_values().map(cell).collect();
        [header.collect()].into_iter().chain((0..self.outcomes.len()).map(row))
    }
}
