//! One member of a batch, from its loads to its outcome.

use core::cell::Cell;
use core::sync::atomic::{AtomicU32, Ordering};

use bytemuck::{Pod, Zeroable};

use super::NONE;
use super::admittance::slice;
use super::complex::{Block, Complex, Polar};
use super::newton::{Method, Stop, System};
use super::outcome::{Outcome, Status};
use super::reactive::Verdict;
use super::tables::{Layout, Tables, Word, range};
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

/// How a member differs from the case.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Member {
    /// Multiplies every load.
    pub load_scale: f64,
    /// Multiplies every generator's active power.
    pub generation_scale: f64,
    /// The range of its edits, which come after the scales.
    pub edits: [u32; 2],
    /// The link that is out, or `NONE`.
    pub outage: u32,
    /// Its place in the whole batch.
    pub number: u32,
}

impl Member {
    /// The case itself.
    pub const UNCHANGED: Self =
        Self { load_scale: 1.0, generation_scale: 1.0, edits: [0; 2], outage: NONE, number: 0 };
}

/// New powers for a bus's load or for a generator. A member has one at most for each.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Edit {
    /// In MW and MVAr. NaN keeps that part.
    pub power: [f64; 2],
    /// A bus, or the count of buses plus a generator.
    pub target: u64,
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
    /// Solves a member, and leaves its state in the workspace. `pivot` is the last resort for a step.
    #[inline(always)]
    pub fn solve<T: Team>(
        &self,
        team: T,
        own: Workspace<'a>,
        member: &Member,
        pivot: impl Fn(&System<'a, T>) -> Status,
    ) -> Outcome {
        let (Self { tables, rules, .. }, outage) = (*self, member.outage);
        let outage_ends =
            if outage == NONE { [NONE; 2] } else { tables.links[outage as usize].ends };
        let system = System { team, tables, own, outage, outage_ends };
        let mut method = match (rules.is_thrifty, outage) {
            (false, _) => Method::Newton,
            (true, NONE) => Method::Shared,
            (true, _) => Method::Thrifty,
        };
        // One loop serves the rounds of limits and the second try, so the GPU's code has one copy.
        let (mut is_first, mut iterations) = (true, 0);
        let status = loop {
            if is_first {
                self.reset(&system, member);
            }
            let mut status =
                system.converge(method, rules.stop, self.shared, &pivot, &mut iterations);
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
            Status::SOLVED => system.summarize(self.tallies),
            _ => Outcome::EMPTY,
        };
        Outcome { status, iterations, ..outcome }
    }

    /// Gives the workspace the member's powers, and the voltages to start from.
    #[inline(always)]
    fn reset<T: Team>(&self, system: &System<T>, member: &Member) {
        let (System { team, tables, own, .. }, number) = (system, u64::from(member.number));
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
        }
        team.sync();
        for index in team.share(range(member.edits)) {
            let Edit { power: [active, reactive], target } = self.edits[index];
            let place = match (target as usize).checked_sub(loads.len()) {
                Some(unit) => &own.outputs[unit],
                None => &loads[target as usize],
            };
            let or = |new: f64, old: f64| if new.is_nan() { old } else { new };
            place.set(Complex::new(or(active, place.get().re), or(reactive, place.get().im)));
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
    /// and link, and then a 0. `workspaces` has one for each block. `shared` is another, whose
    /// factors are written if the job is thrifty. `voltages` is null, or has room for every member's.
    /// No two overlap.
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
    ) {
        // SAFETY: the caller's lengths. All threads see the same member and the same merged values, so
        // they take the same branches. Between two syncs, what a thread writes no other uses.
        unsafe {
            let (team, tables) = (WholeBlock::new(), layout.tables(words));
            let (buses, size) = (tables.nodes.len(), Workspace::words(&tables));
            let tallies = slice(counters.cast::<AtomicU32>(), buses + tables.links.len());
            let taken = AtomicU32::from_ptr(counters.add(tallies.len()));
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
                    job.solve(team, own, &*members.add(index), |_| Status::NEEDS_PIVOTING);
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
