//! Solving a batch, a piece at a time, on either back end.

use std::ops::Range;
use std::sync::atomic::Ordering;

use ferrowarp_kernels::power::complex::Polar;
use ferrowarp_kernels::power::edit::Member;
use ferrowarp_kernels::power::member::{Job, Rules};
use ferrowarp_kernels::power::newton::Stop;
use ferrowarp_kernels::power::outcome::{self, Breach, Status};
use ferrowarp_kernels::power::workspace::Workspace;
use serde::{Deserialize, Serialize};

use super::gpu::{OnGpu, Room};
use super::layout::Layout;
use super::model::{Model, Task};
use super::{Batch, BatchSolution, Options, Outcome, Solution, Solver, Violation, Voltage, cpu};
use crate::cluster::plain;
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
/// What a member costs for each slot of its factors.
const CORE_SECONDS_A_SLOT: f64 = 50e-9;
const GPU_INSTRUCTIONS_A_SLOT: f64 = 8000.0;

/// Hears a member's place in its batch, and its voltage at each bus if it is solved.
pub type Take<'a> = &'a mut dyn FnMut(usize, Option<&[Option<Voltage>]>) -> Result<()>;

pub fn solve(
    Solver { model, backend, listener, threads }: &mut Solver,
    base: &Solution,
    batch: &Batch,
    options: Options,
    mut take: Option<Take>,
) -> Result<BatchSolution> {
    let (start, count) = (base.as_start(model)?, batch.len());
    let layout = Layout::new(batch, model, base, options.solves_islands)?;
    require_host_bytes("the batch", (count * size_of::<Outcome>()) as f64)?;
    let rules = Rules {
        draws: layout.draws,
        is_thrifty: true,
        starts_solved: true,
        ..options.rules(model)?
    };
    let task = Task { rules, start: &start, edits: &layout.edits };

    let (slots, voltages_each) =
        (model.tables().slot_rows.len(), take.as_ref().map_or(0, |_| start.len()));
    let piece = (PIECE_SLOTS / slots).min(PIECE_VOLTAGES / voltages_each.max(1));
    // A card counts the limits that a piece breaks in 32 bits.
    let piece = piece.min(u32::MAX as usize / (model.tally_count() + NEW_BREACHES));
    let cluster = backend.cluster();
    let piece = cluster.piece_len(count, piece.clamp(1, PIECE_MEMBERS));
    let (voltages, edits) = (piece * voltages_each, task.edits.len());
    let old_breaches = (base.summary.voltage_violations + base.summary.overloads) as usize;
    let breaches = usize::from(options.lists_violations) * piece * (old_breaches + NEW_BREACHES);
    let room = Room { members: piece, voltages, edits, breaches, threads: *threads };
    let work = Work {
        core_seconds: (count * slots) as f64 * CORE_SECONDS_A_SLOT,
        gpu_instructions: (count * slots) as f64 * GPU_INSTRUCTIONS_A_SLOT,
        // Latency bounds the kernel, and not the card's rate in `f64`.
        precision: Precision::F32,
    };
    backend.choose(work, |gpu| OnGpu::new(gpu, model), |gpu, it| it.reserve(gpu, room))?;

    // One step that cannot succeed leaves the factors of the start in the workspace.
    let stop = Stop { tolerance: 0.0, max_iterations: 1 };
    let first_step = Task {
        rules: Rules { stop, is_thrifty: false, distributes_slack: false, ..rules },
        ..task
    };
    let base_words = match backend.on_gpu() {
        Some((gpu, it)) => it.start_case(gpu, model, first_step).map(|()| None)?,
        None => Some(cpu::solve_case(model, first_step).1),
    };
    let shared = base_words.as_ref().map(|it| Workspace::factors_in(&model.tables(), it));
    let tallies = cpu::tallies(model);
    let job = cpu::job(model, task, shared.unwrap_or_default(), &tallies);

    let meter = Meter::new(listener.as_ref(), cluster.share_of(count));
    let numbers_of = |index: usize| index * piece..count.min((index + 1) * piece);
    let work = |index| {
        let members = hardest_first(model, base, &layout, numbers_of(index));
        let mut voltages = bytemuck::zeroed_vec(members.len() * voltages_each);
        let mut breaches = Vec::new();
        let outcomes = match backend.on_gpu().filter(|_| !members.is_empty()) {
            Some((gpu, it)) => {
                let (solved, counts) = it.solve_all(
                    gpu,
                    model,
                    (task, room),
                    &members,
                    (&mut voltages, &mut breaches),
                )?;
                for (tally, count) in tallies.iter().zip(counts) {
                    tally.fetch_add(count, Ordering::Relaxed);
                }
                meter.advance(members.len())?;
                let breaches = options.lists_violations.then_some(&mut breaches);
                finish_on_cpu(&job, &members, solved, &mut voltages, breaches)?
            }
            None => {
                let breaches = options.lists_violations.then_some(&mut breaches);
                cpu::solve_all(
                    &job,
                    &members,
                    lists(&mut voltages, members.len()),
                    breaches,
                    &meter,
                )?
            }
        };
        meter.advance(numbers_of(index).len() - members.len())?;
        let tallies = tallies.iter().map(|it| it.swap(0, Ordering::Relaxed)).collect();
        Ok(Solved {
            numbers: members.iter().map(|it| it.number as usize).collect(),
            outcomes,
            voltages,
            breaches,
            tallies,
        })
    };

    let (mut outcomes, mut totals) = (Vec::with_capacity(count), vec![0; tallies.len()]);
    let mut violations = Vec::new();
    cluster.gather(count.div_ceil(piece), work, |index, solved: Solved| -> Result<()> {
        let numbers = numbers_of(index);
        outcomes.resize(numbers.end, Outcome::Islanded);
        for (&number, outcome) in solved.numbers.iter().zip(&solved.outcomes) {
            outcomes[number] = Outcome::new(model, outcome, layout.lost(number));
        }
        violations.extend(solved.breaches.iter().map(|it| Violation::new(model, base, it)));
        totals.iter_mut().zip(solved.tallies).for_each(|(total, tally)| *total += tally);
        let Some(take) = &mut take else { return Ok(()) };
        let mut by_number = vec![None; numbers.len()];
        for (&number, list) in solved.numbers.iter().zip(solved.voltages.chunks(voltages_each)) {
            by_number[number - numbers.start] = outcomes[number].summary().map(|_| list);
        }
        numbers.zip(by_number).try_for_each(|(number, list)| {
            take(number, list.map(|it| Voltage::by_row(model, it)).as_deref())
        })
    })?;
    cluster.dismiss_helpers()?;
    Ok(BatchSolution::new(model, outcomes, &totals, violations))
}

/// The members of a piece that are not islanded, in the order in which they were solved.
#[derive(Serialize, Deserialize)]
struct Solved {
    numbers: Vec<usize>,
    #[serde(with = "plain")]
    outcomes: Vec<outcome::Outcome>,
    #[serde(with = "plain")]
    voltages: Vec<Polar>,
    #[serde(with = "plain")]
    breaches: Vec<Breach>,
    /// Of the limits that they break.
    tallies: Vec<u32>,
}

/// The members that are not islanded. The loss of a heavy flow takes the most steps, and if it came
/// last, the whole card would wait for it.
fn hardest_first(
    model: &Model,
    base: &Solution,
    layout: &Layout,
    numbers: Range<usize>,
) -> Vec<Member> {
    let lost = |member: &Member| {
        let outages = &layout.edits[member.edits[0] as usize..][..member.outages as usize];
        let flow = |link: u32| base.branches.get(model.topology.branches[link as usize]);
        let flows = outages.iter().filter_map(|it| flow(it.target));
        flows.map(|it| it.from.p.abs() + it.from.q.abs()).sum::<f64>()
    };
    let mut members: Vec<_> =
        numbers.filter_map(|it| layout.member(it)).map(|it| (lost(&it), it)).collect();
    members.sort_by(|a, b| b.0.total_cmp(&a.0));
    members.into_iter().map(|(_, member)| member).collect()
}

/// The voltages of each member. All the lists are empty if none are wanted.
fn lists(mut voltages: &mut [Polar], count: usize) -> Vec<&mut [Polar]> {
    let each = voltages.len() / count.max(1);
    (0..count).filter_map(|_| voltages.split_off_mut(..each)).collect()
}

/// Solves the members that a GPU's fixed pivots did not suit.
fn finish_on_cpu(
    job: &Job,
    members: &[Member],
    mut outcomes: Vec<outcome::Outcome>,
    voltages: &mut [Polar],
    breaches: Option<&mut Vec<Breach>>,
) -> Result<Vec<outcome::Outcome>> {
    let is_left = |outcome: &outcome::Outcome| outcome.status == Status::NEEDS_PIVOTING;
    let all = members.iter().copied().zip(lists(voltages, members.len())).zip(&outcomes);
    let (members, voltages): (Vec<_>, _) = all.filter(|it| is_left(it.1)).map(|it| it.0).unzip();
    let job = Job { rules: Rules { is_thrifty: false, ..job.rules }, ..*job };
    let solved = cpu::solve_all(&job, &members, voltages, breaches, &Meter::new(None, 0))?;
    outcomes.iter_mut().filter(|it| is_left(it)).zip(solved).for_each(|(old, new)| *old = new);
    Ok(outcomes)
}
