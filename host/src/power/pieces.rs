//! Solving a batch, a piece at a time, on either back end.

use std::cell::LazyCell;
use std::ops::Range;

use ferrowarp_kernels::power::edit::Member;
use ferrowarp_kernels::power::member::Rules;
use ferrowarp_kernels::power::outcome::Status;

use super::gpu::OnGpu;
use super::model::{Model, Task};
use super::part::{Part, Wanted};
use super::roster::Roster;
use super::{
    Batch, BatchSolution, Outcome, Solution, Solver, SolverOptions, Violation, Voltage, cpu,
};
use crate::device::{Work, require_host_bytes};
use crate::progress::Meter;
use crate::{Precision, Result};

/// The slots of all members in one launch, which bounds its time.
const PIECE_SLOTS: usize = if cfg!(test) { 1 << 11 } else { 1 << 30 };
/// The voltages that the host and the card hold at once: 128 MiB.
const PIECE_VOLTAGES: usize = 8 << 20;
const PIECE_MEMBERS: usize = 1 << 18;
/// Room for the limits that a member breaks beyond the case's own. With too little, a piece runs twice.
const NEW_BREACHES: usize = if cfg!(test) { 1 } else { 32 };
/// What a member costs for each slot of its factors: alone, and in a convoy.
const CORE_SECONDS_A_SLOT: [f64; 2] = [50e-9, 12e-9];
const GPU_INSTRUCTIONS_A_SLOT: [f64; 2] = [8000.0, 1500.0];

/// Hears a member's place in its batch, and its voltage at each bus if it is solved.
pub type Take<'a> = &'a mut dyn FnMut(usize, Option<&[Option<Voltage>]>) -> Result<()>;

pub fn solve(
    Solver { model, backend, listener, threads }: &mut Solver,
    base: &Solution,
    batch: &Batch,
    options: SolverOptions,
    mut take: Option<Take>,
) -> Result<BatchSolution> {
    let (start, count) = (base.as_start(model)?, batch.len());
    let case = Task { rules: options.rules(model)?, start: &start, edits: &[], shared: &[] };
    let (roster, shared) = rayon::join(
        || Roster::new(batch, model, base, options.solves_islands),
        || cpu::factor_start(model, case),
    );
    let roster = roster?;
    require_host_bytes("the batch", (count * size_of::<Outcome>()) as f64)?;
    let rules = Rules { draws: roster.draws, is_thrifty: true, starts_solved: true, ..case.rules };
    let task = Task { rules, start: &start, edits: &roster.edits, shared: &shared };

    let old_breaches = (base.summary.voltage_violations + base.summary.overloads) as usize;
    let wanted = Wanted {
        voltages: take.as_ref().map_or(0, |_| start.len()),
        breaches: usize::from(options.lists_violations) * (old_breaches + NEW_BREACHES),
    };
    let slots = model.tables().slot_rows.len();
    let piece = (PIECE_SLOTS / slots).min(PIECE_VOLTAGES / wanted.voltages.max(1));
    // A card counts the limits that a piece breaks in 32 bits.
    let piece = piece.min(u32::MAX as usize / (model.tally_count() + NEW_BREACHES));
    let cluster = backend.cluster();
    let piece = cluster.piece_len(count, piece.clamp(1, PIECE_MEMBERS));
    let counts = roster.count_by(count, |member| rules.suit_a_convoy(member));
    let has_convoys = counts[1] > 0;
    backend.choose(
        work(counts, slots),
        |gpu| OnGpu::new(gpu, model),
        |gpu, it| {
            it.threads = *threads;
            it.reserve(gpu, model, piece, wanted)?;
            it.start(gpu, task)?;
            if has_convoys { it.start_convoys(gpu, model, task) } else { Ok(()) }
        },
    )?;
    let on_cpu = LazyCell::new(|| cpu::Convoys::new(model, task));

    let meter = Meter::new(listener.as_ref(), cluster.share_of(count));
    let numbers_of = |index: usize| index * piece..count.min((index + 1) * piece);
    let work = |index| {
        let members = hardest_first(model, base, &roster, numbers_of(index));
        meter.advance(numbers_of(index).len() - members.len())?;
        let mut part = Part::unsettled(members.len(), wanted, model.tally_count());
        let (suits, is_unsettled) =
            (|it: &_, _| rules.suit_a_convoy(it), |_: &_, it| it == Status::UNSETTLED);
        part.pass_on(&members, suits, |some| match backend.on_gpu() {
            Some((gpu, it)) => it.solve_convoys(gpu, model, task, some, wanted),
            None => cpu::solve_convoys(model, (task, &on_cpu), some, wanted, &meter),
        })?;
        part.pass_on(&members, is_unsettled, |some| match backend.on_gpu() {
            Some((gpu, it)) => it.solve_each(gpu, model, task, some, wanted),
            None => cpu::solve_each(model, task, some, wanted, &meter),
        })?;
        if backend.on_gpu().is_some() {
            meter.advance(members.len())?;
            let (task, silent) =
                (Task { rules: Rules { is_thrifty: false, ..rules }, ..task }, Meter::new(None, 0));
            let needs_pivoting = |_: &_, it| it == Status::NEEDS_PIVOTING;
            part.pass_on(&members, needs_pivoting, |some| {
                cpu::solve_each(model, task, some, wanted, &silent)
            })?;
        }
        Ok((members.iter().map(|it| it.number as usize).collect(), part))
    };

    let (mut outcomes, mut totals) = (Vec::with_capacity(count), vec![0; model.tally_count()]);
    let mut violations = Vec::new();
    cluster.gather(count.div_ceil(piece), work, |index, (solved, part): (Vec<usize>, Part)| {
        let numbers = numbers_of(index);
        outcomes.resize(numbers.end, Outcome::Islanded);
        for (&number, outcome) in solved.iter().zip(&part.outcomes) {
            outcomes[number] = Outcome::new(model, outcome, roster.lost(number));
        }
        violations.extend(part.breaches.iter().map(|it| Violation::new(model, base, it)));
        totals.iter_mut().zip(part.tallies).for_each(|(total, tally)| *total += tally);
        let Some(take) = &mut take else { return Ok(()) };
        let mut by_number = vec![None; numbers.len()];
        for (&number, list) in solved.iter().zip(part.voltages.chunks(wanted.voltages)) {
            by_number[number - numbers.start] = outcomes[number].summary().map(|_| list);
        }
        numbers.zip(by_number).try_for_each(|(number, list)| {
            take(number, list.map(|it| Voltage::by_row(model, it)).as_deref())
        })
    })?;
    cluster.dismiss_helpers()?;
    Ok(BatchSolution::new(model, outcomes, &totals, violations))
}

/// That of so many members alone, and so many in convoys.
fn work(counts: [usize; 2], slots: usize) -> Work {
    let cost =
        |each: [f64; 2]| (counts[0] as f64 * each[0] + counts[1] as f64 * each[1]) * slots as f64;
    Work {
        core_seconds: cost(CORE_SECONDS_A_SLOT),
        gpu_instructions: cost(GPU_INSTRUCTIONS_A_SLOT),
        // Latency bounds the kernels, and not the card's rate in `f64`.
        precision: Precision::F32,
    }
}

/// The members that are not islanded. The loss of a heavy flow takes the most steps. If it came last
/// the whole card would wait for it, and in a convoy of easy members they would.
fn hardest_first(
    model: &Model,
    base: &Solution,
    roster: &Roster,
    numbers: Range<usize>,
) -> Vec<Member> {
    let lost = |member: &Member| {
        let outages = &roster.edits[member.edits[0] as usize..][..member.outages as usize];
        let flow = |link: u32| base.branches.get(model.topology.branches[link as usize]);
        let flows = outages.iter().filter_map(|it| flow(it.target));
        flows.map(|it| it.from.p.abs() + it.from.q.abs()).sum::<f64>()
    };
    let mut members: Vec<_> =
        numbers.filter_map(|it| roster.member(it)).map(|it| (lost(&it), it)).collect();
    members.sort_by(|a, b| b.0.total_cmp(&a.0));
    members.into_iter().map(|(_, member)| member).collect()
}
