//! One member of a batch, from its loads to its outcome.

use core::cell::Cell;
use core::sync::atomic::{AtomicU32, Ordering};

use super::NONE;
use super::admittance::slice;
use super::complex::{Block, Complex, Polar};
use super::edit::{Edit, Member};
use super::newton::{Method, Stop, System};
use super::outcome::{Breach, Outcome, Status};
use super::reactive::Verdict;
use super::sharing::Round;
use super::tables::{Kind, Layout, Tables, Word, range};
use super::team::{Team, WholeBlock};
use super::workspace::Workspace;
use crate::random::{fraction_at, mix};
use crate::simt::{kernel, thread};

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
        let mut method = match (rules.is_thrifty, member.rewirings) {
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
        let tally = |breach: Breach| {
            self.tallies[breach.limit as usize].fetch_add(1, Ordering::Relaxed);
            see(breach);
        };
        let outcome = match status {
            Status::SOLVED => system.summarize(member.number as u32, tally),
            _ => Outcome::EMPTY,
        };
        Outcome { status, iterations, ..outcome }
    }

    /// Gives the workspace the member's powers, and the voltages to start from.
    #[inline(always)]
    fn reset<T: Team>(&self, system: &System<T>, member: &Member) {
        let (System { team, tables, own, .. }, number) = (system, member.number);
        let (draws, loads) = (&self.rules.draws, own.injections);
        for bus in system.buses() {
            let node = &tables.nodes[bus];
            own.kinds[bus].set(node.kind);
            own.set_voltage(bus, self.start[bus]);
            loads[bus]
                .set(node.load.scaled(member.load_scale * draws.load(number, node.row.into())));
        }
        for index in team.share(0..tables.units.len()) {
            let unit = &tables.units[index];
            let scale = member.generation_scale * draws.generation(number, unit.row);
            own.outputs[index].set(Complex::new(unit.active * scale, unit.reactive));
            own.running[index].set(1);
        }
        team.sync();
        for index in team.share(range(member.edits)) {
            self.edits[index].apply(own);
        }
        team.sync();
        let per_unit = 1.0 / self.rules.base_mva;
        for bus in system.buses() {
            let mut net = Complex::ZERO - loads[bus].get();
            for unit in range(tables.nodes[bus].units) {
                net = net + own.outputs[unit].get();
            }
            own.injections[bus].set(net.scaled(per_unit));
        }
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

const THREADS: usize = 128;

kernel!(
    /// Each block takes one member after another, and solves it in a workspace of its own. A block
    /// may have any whole number of warps up to 8.
    ///
    /// Cost: a barrier and a chain of about five loads for each level of each sweep. So latency sets
    /// the limit, and the more members that share a multiprocessor, the better.
    ///
    /// # Safety
    /// `words` and `layout` were packed together. `start` has an item for each bus, `edits` holds
    /// `edit_count`, and `members` and `outcomes` hold `count`. `counters` has a tally for each bus
    /// and link, and then two 0s. `workspaces` has one for each block. `shared` is another, whose
    /// factors are written if the job is thrifty. `voltages` is null, or has room for every member's.
    /// `breaches` has room for `breach_room`; the last counter counts them, even past that. No two
    /// overlap.
    #[launch(module = "power", threads = THREADS, shared_bytes = WholeBlock::SHARED_BYTES)]
    pub unsafe fn solve_members(
        words: *const Word,
        layout: Layout,
        rules: Rules,
        start: *const Polar,
        shared: *const Word,
        edits: *const Edit,
        edit_count: usize,
        members: *const Member,
        count: u32,
        counters: *mut u32,
        workspaces: *mut Word,
        outcomes: *mut Outcome,
        voltages: *mut Polar,
        breaches: *mut Breach,
        breach_room: u32,
    ) {
        // SAFETY: the caller's lengths. All threads see the same member and the same merged values, so
        // they take the same branches. Between two syncs, what a thread writes no other uses.
        unsafe {
            let (team, tables) = (WholeBlock::new(), layout.tables(words));
            let (buses, size) = (tables.nodes.len(), Workspace::words(&tables));
            let tallies = slice(counters.cast::<AtomicU32>(), buses + tables.links.len());
            let taken = AtomicU32::from_ptr(counters.add(tallies.len()));
            let see = |breach| {
                if breach_room > 0 {
                    let listed = AtomicU32::from_ptr(counters.add(tallies.len() + 1));
                    let place = listed.fetch_add(1, Ordering::Relaxed);
                    if place < breach_room {
                        *breaches.add(place as usize) = breach;
                    }
                }
            };
            let shared =
                slice(shared.cast(), if rules.is_thrifty { tables.slot_rows.len() } else { 0 });
            let (start, edits) = (slice(start, buses), slice(edits, edit_count));
            let job = Job { tables, rules, start, shared, edits, tallies };
            let memory = workspaces.add(thread::block_idx() * size).cast::<Cell<Word>>();
            let own = Workspace::new(&tables, slice(memory, size));
            loop {
                let is_leader = thread::thread_idx() == 0;
                let ticket = if is_leader { taken.fetch_add(1, Ordering::Relaxed) } else { 0 };
                let index = team.merge(ticket, u32::max) as usize;
                if index >= count as usize {
                    return;
                }
                let outcome =
                    job.solve(team, own, &*members.add(index), |_| Status::NEEDS_PIVOTING, see);
                if is_leader {
                    *outcomes.add(index) = outcome;
                }
                if !voltages.is_null() {
                    for bus in team.share(0..buses) {
                        *voltages.add(index * buses + bus) = own.polar[bus].get();
                    }
                }
            }
        }
    }
);
