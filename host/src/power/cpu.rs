//! Power flow on the CPU: each thread solves whole members, or convoys of them in SIMD lanes.

use std::cell::{Cell, RefCell};
use std::sync::atomic::AtomicU32;

use fearless_simd::{Level, dispatch};
use ferrowarp_kernels::power::complex::{Block, Complex, Polar};
use ferrowarp_kernels::power::convoy::pack::Seat;
use ferrowarp_kernels::power::convoy::{Arrays, Convoy};
use ferrowarp_kernels::power::edit::Member;
use ferrowarp_kernels::power::member::Job;
use ferrowarp_kernels::power::outcome::{Breach, Outcome, Status};
use ferrowarp_kernels::power::tables::Word;
use ferrowarp_kernels::power::team::Alone;
use ferrowarp_kernels::power::workspace::Workspace;
use rayon::prelude::*;

use super::model::{Model, Task};
use super::part::{Part, Wanted};
use super::pivoting;
use super::programs::{self, TeamSize};
use crate::Result;
use crate::progress::Meter;

/// The members of a convoy.
const LANES: usize = 8;

fn job<'a>(model: &'a Model, task: Task<'a>, tallies: &'a [AtomicU32]) -> Job<'a> {
    let Task { rules, start, edits, shared } = task;
    Job { tables: model.tables(), rules, start, shared, edits, tallies }
}

fn tallies(model: &Model) -> Vec<AtomicU32> {
    (0..model.tally_count()).map(|_| AtomicU32::new(0)).collect()
}

fn cells(words: &mut [Word]) -> &[Cell<Word>] {
    Cell::from_mut(words).as_slice_of_cells()
}

fn workspace(model: &Model) -> Vec<Word> {
    vec![Word::ZERO; Workspace::words(&model.tables())]
}

/// Solves the case itself, and returns the workspace too.
pub fn solve_case(model: &Model, task: Task) -> (Outcome, Vec<Word>) {
    let (tallies, mut words) = (tallies(model), workspace(model));
    let job = job(model, task, &tallies);
    let own = Workspace::new(&job.tables, cells(&mut words));
    (solve(&job, own, &Member::UNCHANGED, &|_| ()), words)
}

/// The factors of the case's Jacobian at a task's start.
pub fn factor_start(model: &Model, task: Task) -> Vec<Block> {
    let (job, mut words) = (job(model, task, &[]), workspace(model));
    let own = Workspace::new(&job.tables, cells(&mut words));
    dispatch!(Level::new(), _ => job.factor_start(Alone, own));
    own.factors.iter().map(Cell::get).collect()
}

fn solve(job: &Job, own: Workspace, member: &Member, see: &dyn Fn(Breach)) -> Outcome {
    dispatch!(Level::new(), _ => job.solve(Alone, own, member, pivoting::step, see))
}

/// Solves each member by itself.
pub fn solve_each(
    model: &Model,
    task: Task,
    members: &[Member],
    wanted: Wanted,
    meter: &Meter,
) -> Result<Part> {
    let words = Workspace::words(&model.tables());
    in_groups((model, task, wanted), members, (1, words), |job, words, group| {
        let own = Workspace::new(&job.tables, words);
        group.outcomes[0] = solve(job, own, &group.members[0], group.see);
        group.voltages.iter_mut().zip(own.polar).for_each(|(copy, voltage)| *copy = voltage.get());
        meter.advance(1)
    })
}

/// What all of a task's convoys read.
pub struct Convoys {
    start: Vec<Complex>,
    admittances: Vec<Word>,
    factors: Vec<Word>,
}

impl Convoys {
    pub fn new(model: &Model, task: Task) -> Self {
        let (tables, team) = (&model.tables(), TeamSize::ALONE);
        Self {
            start: task.start_by_parts(),
            admittances: programs::of_admittances(tables, team),
            factors: programs::of_factors(tables, task.shared, team),
        }
    }
}

/// The members all suit a convoy.
pub fn solve_convoys(
    model: &Model,
    (task, Convoys { start, admittances, factors }): (Task, &Convoys),
    members: &[Member],
    wanted: Wanted,
    meter: &Meter,
) -> Result<Part> {
    let words = Arrays::<LANES>::words(&model.tables());
    in_groups((model, task, wanted), members, (LANES, words), |&job, words, group| {
        let own = Arrays::<LANES>::new(&job.tables, words, Seat::ONLY);
        let convoy =
            Convoy { team: Alone, job, start, admittances, factors, own, steps: own.steps };
        let end = |lane: usize, outcome| group.outcomes[lane] = outcome;
        dispatch!(Level::new(), _ => convoy.solve(group.members, 0, group.see, end));
        for (lane, voltages) in group.voltages.chunks_mut(start.len()).enumerate() {
            (0..).zip(voltages).for_each(|(bus, voltage)| *voltage = convoy.voltage(lane, bus));
        }
        meter.advance(group.outcomes.iter().filter(|it| it.status == Status::SOLVED).count())
    })
}

/// Members that one thread solves together, and where their results go.
struct Group<'a> {
    members: &'a [Member],
    outcomes: &'a mut [Outcome],
    /// Empty if none are wanted.
    voltages: &'a mut [Polar],
    see: &'a dyn Fn(Breach),
}

/// Gives `solve` so many members at a time, and so many words to work in.
fn in_groups(
    (model, task, wanted): (&Model, Task, Wanted),
    members: &[Member],
    (size, words): (usize, usize),
    solve: impl Fn(&Job, &[Cell<Word>], Group) -> Result<()> + Sync,
) -> Result<Part> {
    let (tallies, mut part) = (tallies(model), Part::unsettled(members.len(), wanted, 0));
    let (job, mut voltages) = (job(model, task, &tallies), &mut part.voltages[..]);
    let groups =
        members.chunks(size).zip(part.outcomes.chunks_mut(size)).map(|(members, outcomes)| {
            (members, outcomes, voltages.split_off_mut(..members.len() * wanted.voltages))
        });
    let each = |words: &mut Vec<Word>, (members, outcomes, voltages): (_, _, Option<_>)| {
        let (breaches, voltages) = (RefCell::new(Vec::new()), voltages.unwrap_or_default());
        let see = &|breach| breaches.borrow_mut().extend((wanted.breaches > 0).then_some(breach));
        solve(&job, cells(words), Group { members, outcomes, voltages, see })?;
        Ok(breaches.take())
    };
    // A bridge hands out the groups in order, and makes one workspace for each thread.
    let lists = groups.par_bridge().map_init(|| vec![Word::ZERO; words], each);
    part.breaches = lists.collect::<Result<Vec<_>>>()?.concat();
    Ok(Part { tallies: tallies.into_iter().map(AtomicU32::into_inner).collect(), ..part })
}
