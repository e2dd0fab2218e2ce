//! One member of a batch, from its loads to its outcome.

use core::sync::atomic::{AtomicU32, Ordering};

use super::NONE;
use super::complex::{Block, Complex, Polar};
use super::edit::{Edit, Member};
use super::newton::{Method, Stop, System};
use super::outcome::{Breach, Outcome, Solved, Status};
use super::reactive::Verdict;
use super::sharing::Round;
use super::tables::{Kind, Node, Tables, range, trusted, trusted_place};
use super::team::Team;
use super::workspace::{Slots, Workspace};
use crate::random::{fraction_at, mix};

/// What is the same for all members of a job.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Rules {
    /// When a run stops.
    pub stop: Stop,
    /// The MW in 1 p.u.
    pub base_mva: f64,
    /// How loads and generation vary.
    pub draws: Draws,
    /// Whether generators are held to their reactive limits.
    pub enforces_limits: bool,
    /// Whether those at slack buses are exempt.
    pub spares_slacks: bool,
    /// Whether the generators share the slack's part.
    pub distributes_slack: bool,
    /// Whether the start is the case's solution.
    pub starts_solved: bool,
    /// Whether a member tries to do with fewer factorisations, before Newton's method.
    pub is_thrifty: bool,
}

impl Rules {
    /// Whether a member starts in a [convoy](super::convoy): its buses keep their kinds, its
    /// generators their schedules, and it loses one link at most.
    #[inline(always)]
    pub fn suit_a_convoy(&self, member: &Member) -> bool {
        let is_plain = member.outages <= 1 && member.rewirings == member.outages;
        is_plain && !self.enforces_limits && !self.distributes_slack
    }
}

/// The random factors of a Monte Carlo run.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Draws {
    /// Picks them.
    pub seed: u64,
    /// How far a load's is from 1 at most.
    pub load_spread: f64,
    /// The same for a generator.
    pub generation_spread: f64,
    /// The rows of the case's bus table.
    pub bus_rows: u64,
    /// The rows of its generator table.
    pub generator_rows: u64,
}

impl Draws {
    #[inline(always)]
    fn load(&self, member: u64, row: u64) -> f64 {
        1.0 + self.load_spread * (2.0 * fraction_at(self.seed, member * self.bus_rows + row) - 1.0)
    }

    #[inline(always)]
    fn generation(&self, member: u64, row: u64) -> f64 {
        let fraction = fraction_at(mix(self.seed), member * self.generator_rows + row);
        1.0 + self.generation_spread * (2.0 * fraction - 1.0)
    }
}

/// What the members of a job read and write together.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    /// The grid.
    pub tables: Tables<'a>,
    /// The rules.
    pub rules: Rules,
    /// The voltages that each member starts from.
    pub start: &'a [Polar],
    /// The factors of the Jacobian there. Only a thrifty job reads them.
    pub shared: &'a [Block],
    /// The members' edits.
    pub edits: &'a [Edit],
    /// For each bus and then each link, how many members break its limit.
    pub tallies: &'a [AtomicU32],
}

impl<'a> Job<'a> {
    /// Solves a member, and leaves its state in the workspace. `pivot` is the last resort for a step,
    /// and `see` hears of each limit that is broken.
    #[inline(always)]
    pub fn solve<T: Team>(
        &self,
        team: T,
        own: Workspace<'a>,
        member: &Member,
        pivot: impl Fn(&System<'a, T>) -> Status,
        see: impl Fn(Breach),
    ) -> Outcome {
        let Self { tables, rules, .. } = *self;
        let outages = &self.edits[range([member.edits[0], member.edits[0] + member.outages])];
        let outage_ends =
            outages.first().map_or([NONE; 2], |it| tables.links[it.target as usize].ends);
        let system = System { team, tables, own, outages, outage_ends };
        // A convoy has already tried to be thrifty.
        let is_thrifty = rules.is_thrifty && !rules.suit_a_convoy(member);
        let mut method = match (is_thrifty, member.rewirings) {
            (false, _) => Method::Newton,
            (true, 0) => Method::Shared,
            (true, _) => Method::Thrifty,
        };
        // One loop serves all kinds of round and the second try, so the GPU's code has one copy.
        let (mut is_first, mut round, mut iterations) = (true, Round::NONE, 0);
        let status = loop {
            if is_first && round.number == 0 {
                self.reset(&system, member);
            }
            // A share may be under the tolerance at every bus, and still has to reach the slack.
            let stop = (rules.stop, round.number.min(1));
            let mut status =
                system.converge(&mut method, stop, self.shared, &pivot, &mut iterations);
            if status == Status::SOLVED && rules.distributes_slack {
                let [shortfall, weight] = system.shortfall(|kind| kind == Kind::SLACK);
                if round.number == Round::MOST {
                    status = Status::NOT_CONVERGED;
                } else if shortfall.abs() >= rules.stop.tolerance && weight > 0.0 {
                    round = round.next(shortfall);
                    system.share(round.shared / weight, rules.base_mva);
                    continue;
                }
            }
            round = Round::NONE;
            if status == Status::SOLVED {
                system.dispatch(rules.base_mva);
                let verdict = match rules.enforces_limits {
                    true => system.hold_limits(rules.base_mva, is_first, rules.spares_slacks),
                    false => Verdict::Within,
                };
                match verdict {
                    Verdict::Within => break status,
                    Verdict::NoSlack => status = Status::NOT_CONVERGED,
                    Verdict::SolveAgain => {}
                }
            }
            (method, is_first) = match (status, method) {
                (Status::SOLVED, Method::Newton) => (Method::Newton, false),
                (Status::SOLVED, _) => (Method::Thrifty, false),
                (_, Method::Newton) => break status,
                _ => (Method::Newton, true),
            };
        };
        let outcome = match status {
            Status::SOLVED => {
                let tally = |breach| see(self.tally(breach));
                system.summarize(team.narrowed(), &tables, member.number as u32, tally)
            }
            _ => Outcome::EMPTY,
        };
        Outcome { status, iterations, ..outcome }
    }

    /// Leaves in the workspace the factors of the case's Jacobian at the start.
    #[inline(always)]
    pub fn factor_start(&self, team: impl Team, own: Workspace) {
        let system =
            System { team, tables: self.tables, own, outages: &[], outage_ends: [NONE; 2] };
        self.reset(&system, &Member::UNCHANGED);
        system.find_mismatches();
        system.factor();
    }

    /// Counts a breach, and passes it on.
    #[inline(always)]
    pub(super) fn tally(&self, breach: Breach) -> Breach {
        self.tallies[breach.limit as usize].fetch_add(1, Ordering::Relaxed);
        breach
    }

    /// Works out what a member's generators make, and what each bus injects.
    #[inline(always)]
    pub(super) fn schedule<S: Slots<Complex>>(
        &self,
        team: impl Team,
        member: &Member,
        injections: S,
        outputs: S,
    ) {
        let (Tables { nodes, units, .. }, draws) = (self.tables, &self.rules.draws);
        let loads = injections;
        team.for_each::<4, _>(
            nodes.len(),
            |bus| trusted(nodes, bus),
            #[inline(always)]
            |bus, Node { load, row, .. }| {
                loads.set(
                    bus,
                    load.scaled(member.load_scale * draws.load(member.number, row.into())),
                );
            },
        );
        for index in team.share(0..units.len()) {
            let unit = &units[index];
            let scale = member.generation_scale * draws.generation(member.number, unit.row);
            outputs.set(index, Complex::new(unit.active * scale, unit.reactive));
        }
        team.sync();
        for index in team.share(range(member.edits)) {
            self.edits[index].set_power(loads, outputs);
        }
        team.sync();
        let per_unit = 1.0 / self.rules.base_mva;
        team.for_each::<4, _>(
            nodes.len(),
            |bus| (loads.at(bus), trusted_place(nodes, bus).units),
            #[inline(always)]
            |bus, (load, units)| {
                let net =
                    range(units).fold(Complex::ZERO - load, |net, unit| net + outputs.at(unit));
                injections.set(bus, net.scaled(per_unit));
            },
        );
    }

    /// Gives the workspace the member's powers, and the voltages to start from.
    #[inline(always)]
    fn reset<T: Team>(&self, system: &System<T>, member: &Member) {
        let System { team, tables, own, .. } = system;
        for bus in system.buses() {
            own.kinds[bus].set(tables.nodes[bus].kind);
            own.set_voltage(bus, self.start[bus]);
        }
        team.share(0..tables.units.len()).for_each(|unit| own.running[unit].set(1));
        self.schedule(*team, member, own.injections, own.outputs);
        for index in team.share(range(member.edits)) {
            self.edits[index].set_role(own);
        }
        team.sync();
        // The slack alone may not be able to carry a lost plant even for one round. The losses at the
        // start are near enough to share that out beforehand.
        if self.rules.distributes_slack && self.rules.starts_solved {
            system.find_mismatches();
            let [shortfall, weight] = system.shortfall(|kind| kind != Kind::DARK);
            if weight > 0.0 {
                system.share(shortfall / weight, self.rules.base_mva);
            }
        }
    }
}
