//! The solver of the power field.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicU32, Ordering};

use ferrowarp_kernels::power::complex::Polar;
use ferrowarp_kernels::power::member::{Draws, Job, Member, Rules, solve_members};
use ferrowarp_kernels::power::newton::Stop;
use ferrowarp_kernels::power::outcome::{self, Status};
use ferrowarp_kernels::power::workspace::Workspace;

use super::gpu::{OnGpu, Room};
use super::model::{Model, Task};
use super::{Batch, BatchSolution, Case, NoSolution, Outcome, Solution, Start, Voltage, cpu};
use crate::device::{Backend, Span, Work, require_host_bytes};
use crate::error::require;
use crate::progress::{Listener, Meter};
use crate::unstable::{BlockSize, Timed};
use crate::{Device, DeviceUsed, Precision, Result, limits};

/// The slots of all members in one launch, which keeps it short enough for a desktop's watchdog.
const PIECE_SLOTS: usize = if cfg!(test) { 1 << 11 } else { 1 << 30 };
/// The voltages that the host and the card hold at once: 128 MiB.
const PIECE_VOLTAGES: usize = 8 << 20;
/// What a member costs for each slot of its factors.
const CORE_SECONDS_A_SLOT: f64 = 35e-9;
const GPU_INSTRUCTIONS_A_SLOT: f64 = 5000.0;

/// How a case or a batch is solved.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    start: Start,
    enforces_q_limits: bool,
    stop: Stop,
}

impl Default for Options {
    fn default() -> Self {
        let stop = Stop { tolerance: 1e-8, max_iterations: 10 };
        Self { start: Start::Case, enforces_q_limits: false, stop }
    }
}

impl Options {
    /// Where the case itself starts. A batch starts from its solution.
    pub fn start(self, start: Start) -> Self {
        Self { start, ..self }
    }

    /// Whether a generator outside its reactive limits is held there, and its bus made PQ.
    pub fn enforce_q_limits(self, enforces_q_limits: bool) -> Self {
        Self { enforces_q_limits, ..self }
    }

    /// The largest mismatch has to get below this, in per unit. The default is 1e-8.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { stop: Stop { tolerance, ..self.stop }, ..self }
    }

    /// The steps that each run of Newton's method has. The default is 10.
    pub fn max_iterations(self, max_iterations: u32) -> Self {
        Self { stop: Stop { max_iterations, ..self.stop }, ..self }
    }

    fn rules(self, model: &Model) -> Result<Rules> {
        let (Stop { tolerance, max_iterations }, most) = (self.stop, limits::NEWTON_STEPS);
        require!(
            tolerance > 0.0 && tolerance.is_finite(),
            "the tolerance is {tolerance}, but must be a number above 0"
        );
        require!(
            max_iterations <= most,
            "{max_iterations} iterations are over the limit of {most}"
        );
        Ok(Rules {
            stop: self.stop,
            base_mva: model.case().base_mva(),
            draws: Draws::default(),
            enforces_limits: self.enforces_q_limits,
            spares_slacks: model.topology.slacks().count() > 1,
            is_thrifty: false,
        })
    }
}

/// Hears a member's place in its batch, and its voltage at each bus if it is solved.
type Take<'a> = &'a mut dyn FnMut(usize, Option<&[Option<Voltage>]>) -> Result<()>;

/// Solves one case, and variants of it.
///
/// A result has the same bits on every run on one back end, whatever else is in its batch.
pub struct Solver {
    model: Model,
    backend: Backend<OnGpu>,
    listener: Option<Listener>,
    threads: u32,
}

impl Solver {
    /// Works out the order of elimination and the pattern of the factors, once for all jobs.
    pub fn new(device: &Device, case: &Case) -> Result<Self> {
        let (model, backend) = (Model::new(case)?, Backend::new(device));
        Ok(Self { model, backend, listener: None, threads: solve_members.threads })
    }

    /// Sets a callback that hears what share of a batch is done, and may cancel it.
    pub fn on_progress(
        &mut self,
        listener: impl Fn(f64) -> ControlFlow<()> + Send + Sync + 'static,
    ) {
        self.listener = Some(Box::new(listener));
    }

    /// Where the latest job ran.
    pub fn device(&self) -> DeviceUsed {
        self.backend.used()
    }

    /// Solves the case by Newton's method.
    pub fn solve(&mut self, options: Options) -> Result<Result<Solution, NoSolution>> {
        let (model, rules) = (&self.model, options.rules(&self.model)?);
        self.backend.choose(Work::NONE, |gpu| OnGpu::new(gpu, model), |_, _| Ok(()))?;
        if let Err(islanded) = model.topology.check_connected() {
            return Ok(Err(islanded));
        }
        let start = model.pattern.arrange(&model.topology.start(options.start));
        let task = Task { rules, start: &start, edits: &[] };
        let on_gpu = self.backend.on_gpu().map(|(gpu, it)| it.solve_case(gpu, model, task));
        let (outcome, mut words) = (on_gpu.transpose()?)
            .filter(|(outcome, _)| outcome.status != Status::NEEDS_PIVOTING)
            .unwrap_or_else(|| cpu::solve_case(model, task));
        Ok(Solution::from_workspace(model, &outcome, &mut words))
    }

    /// Solves each member of a batch, from the voltages of the case's own solution.
    pub fn solve_batch(
        &mut self,
        base: &Solution,
        batch: &Batch,
        options: Options,
    ) -> Result<BatchSolution> {
        self.run(base, batch, options, None)
    }

    /// The same, and shows `take` each member's index and voltages, in order. A member that is not
    /// solved has none, and nor has an isolated bus. An error from `take` ends the batch.
    pub fn solve_batch_with_voltages(
        &mut self,
        base: &Solution,
        batch: &Batch,
        options: Options,
        mut take: impl FnMut(usize, Option<&[Option<Voltage>]>) -> Result<()>,
    ) -> Result<BatchSolution> {
        self.run(base, batch, options, Some(&mut take))
    }

    fn run(
        &mut self,
        base: &Solution,
        batch: &Batch,
        options: Options,
        mut take: Option<Take>,
    ) -> Result<BatchSolution> {
        let Self { model, backend, listener, threads } = self;
        let (start, laid_out) = (base.as_start(model)?, batch.lay_out(model)?);
        require_host_bytes("the batch", (batch.len() * size_of::<Outcome>()) as f64)?;
        let rules = Rules { draws: laid_out.draws, is_thrifty: true, ..options.rules(model)? };
        let task = Task { rules, start: &start, edits: &laid_out.edits };

        let (buses, slots) = (start.len(), model.tables().slot_rows.len());
        let voltages_each = if take.is_some() { buses } else { 0 };
        let piece = (PIECE_SLOTS / slots).min(PIECE_VOLTAGES / voltages_each.max(32));
        let piece = piece.min(batch.len()).max(1);
        let (voltages, edits) = (piece * voltages_each, task.edits.len());
        let room = Room { members: piece, voltages, edits, threads: *threads };
        let work = Work {
            core_seconds: (batch.len() * slots) as f64 * CORE_SECONDS_A_SLOT,
            gpu_instructions: (batch.len() * slots) as f64 * GPU_INSTRUCTIONS_A_SLOT,
            precision: Precision::F32,
        };
        backend.choose(work, |gpu| OnGpu::new(gpu, model), |gpu, it| it.reserve(gpu, room))?;

        // One step that cannot succeed leaves the factors of the start in the workspace.
        let stop = Stop { tolerance: 0.0, max_iterations: 1 };
        let first_step = Task { rules: Rules { stop, is_thrifty: false, ..rules }, ..task };
        let base_words = match backend.on_gpu() {
            Some((gpu, it)) => it.start_case(gpu, model, first_step).map(|()| None)?,
            None => Some(cpu::solve_case(model, first_step).1),
        };
        let shared = base_words.as_ref().map(|it| Workspace::factors_in(&model.tables(), it));
        let tallies = cpu::tallies(model);
        let job = cpu::job(model, task, shared.unwrap_or_default(), &tallies);

        let meter = Meter::new(listener.as_ref(), batch.len() as u64);
        let (mut outcomes, mut voltages) = (Vec::new(), bytemuck::zeroed_vec(room.voltages));
        for first in (0..batch.len()).step_by(piece) {
            let numbers = first..batch.len().min(first + piece);
            let members: Vec<Member> =
                numbers.clone().filter_map(|it| laid_out.member(it)).collect();
            let voltages = &mut voltages[..members.len() * voltages_each];
            let solved = match backend.on_gpu() {
                Some((gpu, it)) if !members.is_empty() => {
                    let (mut solved, counts) =
                        it.solve_all(gpu, model, (task, room), &members, voltages)?;
                    add_to(&tallies, counts);
                    solve_rest_on_cpu(&job, &members, &mut solved, lists(voltages, members.len()))?;
                    meter.advance(members.len()).map(|()| solved)?
                }
                _ => cpu::solve_all(&job, &members, lists(voltages, members.len()), &meter)?,
            };
            meter.advance(numbers.len() - members.len())?;

            outcomes.resize(numbers.end, Outcome::Islanded);
            for (member, outcome) in members.iter().zip(&solved) {
                outcomes[member.number as usize] = Outcome::new(model, outcome);
            }
            if let Some(take) = &mut take {
                let mut lists = voltages.chunks(buses);
                for number in numbers {
                    let list = (outcomes[number] != Outcome::Islanded).then(|| lists.next());
                    let list = outcomes[number].summary().and(list.flatten());
                    take(number, list.map(|it| Voltage::by_row(model, it)).as_deref())?;
                }
            }
        }
        Ok(BatchSolution::new(model, outcomes, &tallies))
    }
}

/// The voltages of each member. All the lists are empty if none are wanted.
fn lists(mut voltages: &mut [Polar], count: usize) -> Vec<&mut [Polar]> {
    let each = voltages.len() / count.max(1);
    (0..count).filter_map(|_| voltages.split_off_mut(..each)).collect()
}

fn add_to(tallies: &[AtomicU32], counts: Vec<u32>) {
    for (tally, count) in tallies.iter().zip(counts) {
        tally.fetch_add(count, Ordering::Relaxed);
    }
}

/// Solves the members that a GPU's fixed pivots did not suit.
fn solve_rest_on_cpu(
    job: &Job,
    members: &[Member],
    outcomes: &mut [outcome::Outcome],
    voltages: Vec<&mut [Polar]>,
) -> Result<()> {
    let is_left = |outcome: &outcome::Outcome| outcome.status == Status::NEEDS_PIVOTING;
    let left = members.iter().zip(voltages).zip(&*outcomes).filter(|(_, outcome)| is_left(outcome));
    let (members, voltages): (Vec<Member>, _) =
        left.map(|((member, list), _)| (member, list)).unzip();
    let job = Job { rules: Rules { is_thrifty: false, ..job.rules }, ..*job };
    let solved = cpu::solve_all(&job, &members, voltages, &Meter::new(None, 0))?;
    outcomes.iter_mut().filter(|it| is_left(it)).zip(solved).for_each(|(old, new)| *old = new);
    Ok(())
}

impl BlockSize for Solver {
    fn set_block_size(&mut self, threads: u32) {
        assert!(threads.is_multiple_of(32) && (32..=256).contains(&threads));
        self.threads = threads;
    }
}

impl Timed for Solver {
    fn take_spans(&mut self) -> Result<Vec<Span>> {
        self.backend.take_spans()
    }
}
