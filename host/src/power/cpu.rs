//! Power flow on the CPU: each thread solves whole members.

use std::cell::{Cell, RefCell};
use std::sync::atomic::AtomicU32;

use fearless_simd::{Level, dispatch};
use ferrowarp_kernels::power::complex::{Block, Polar};
use ferrowarp_kernels::power::edit::Member;
use ferrowarp_kernels::power::member::Job;
use ferrowarp_kernels::power::outcome::{Breach, Outcome};
use ferrowarp_kernels::power::tables::Word;
use ferrowarp_kernels::power::team::Alone;
use ferrowarp_kernels::power::workspace::Workspace;
use rayon::prelude::*;

use super::model::{Model, Task};
use super::pivoting;
use crate::Result;
use crate::progress::Meter;

pub fn job<'a>(
    model: &'a Model,
    Task { rules, start, edits }: Task<'a>,
    shared: &'a [Block],
    tallies: &'a [AtomicU32],
) -> Job<'a> {
    Job { tables: model.tables(), rules, start, shared, edits, tallies }
}

pub fn tallies(model: &Model) -> Vec<AtomicU32> {
    (0..model.tally_count()).map(|_| AtomicU32::new(0)).collect()
}

fn workspace(job: &Job) -> Vec<Word> {
    bytemuck::zeroed_vec(Workspace::words(&job.tables))
}

/// Solves the case itself, and returns the workspace too.
pub fn solve_case(model: &Model, task: Task) -> (Outcome, Vec<Word>) {
    let tallies = tallies(model);
    let job = job(model, task, &[], &tallies);
    let mut words = workspace(&job);
    (solve(&job, &Member::UNCHANGED, &mut words, &mut []).0, words)
}

/// Solves a member, and copies its voltages if there is room for them.
fn solve(
    job: &Job,
    member: &Member,
    words: &mut [Word],
    voltages: &mut [Polar],
) -> (Outcome, Vec<Breach>) {
    let own = Workspace::new(&job.tables, Cell::from_mut(words).as_slice_of_cells());
    let breaches = RefCell::new(Vec::new());
    let see = |breach| breaches.borrow_mut().push(breach);
    let outcome = dispatch!(Level::new(), _ => job.solve(Alone, own, member, pivoting::step, see));
    voltages.iter_mut().zip(own.polar).for_each(|(copy, voltage)| *copy = voltage.get());
    (outcome, breaches.into_inner())
}

/// `voltages` has a list for each member. The limits that they break join `breaches`, if it is given.
pub fn solve_all(
    job: &Job,
    members: &[Member],
    voltages: Vec<&mut [Polar]>,
    breaches: Option<&mut Vec<Breach>>,
    meter: &Meter,
) -> Result<Vec<Outcome>> {
    let each = |words: &mut Vec<Word>, (member, voltages)| {
        let (outcome, own) = solve(job, member, words, voltages);
        meter.advance(1).map(|()| (outcome, if breaches.is_some() { own } else { Vec::new() }))
    };
    let solved = members.par_iter().zip(voltages).map_init(|| workspace(job), each);
    let (outcomes, lists): (_, Vec<_>) = solved.collect::<Result<_>>()?;
    if let Some(breaches) = breaches {
        breaches.extend(lists.into_iter().flatten());
    }
    Ok(outcomes)
}
