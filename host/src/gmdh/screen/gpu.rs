//! Screening on a GPU: many tasks go up at once, and only their hits come back.

use ferrowarp_kernels::gmdh::ranks::Binomials;
use ferrowarp_kernels::gmdh::runs::{Hit, Run};
use ferrowarp_kernels::gmdh::{every, few};

use super::{Screened, Shape, Task};
use crate::device::{Buffer, Gpu};
use crate::{Error, Result};

/// Subsets in one launch, times the width of their entries. That is 2 ms on an H100, and a tenth
/// of a second or so on a desktop card, whose watchdog allows two seconds.
const LAUNCH: usize = 1 << 30;
/// A subset of few terms costs about as much as this many of a whole tree.
const FEW_COST: usize = 4;
/// Launches between two reports of progress, each of which waits for the card.
const LAUNCHES_A_REPORT: usize = 8;

#[derive(Default)]
pub struct OnGpu {
    binomials: Buffer<u64>,
    numbers: Buffer<f64>,
    runs: Buffer<Run>,
    counts: Buffer<u32>,
    hits: Buffer<Hit>,
}

/// The runs of one kernel.
#[derive(Default)]
struct Batch {
    runs: Vec<Run>,
    blocks: usize,
    /// The cost of the dearest block, in the units of [`LAUNCH`].
    block_cost: usize,
}

impl Batch {
    fn add(&mut self, run: Run, blocks: usize, block_cost: usize) {
        self.runs.push(Run { first_block: self.blocks as u32, blocks: blocks as u32, ..run });
        (self.blocks, self.block_cost) = (self.blocks + blocks, self.block_cost.max(block_cost));
    }
}

/// Whether the kernels take a task of this many terms.
pub fn takes(shape: Shape, terms: usize, width: usize) -> bool {
    shape != Shape::Every || (every::block_terms(width)..=every::MOST_TERMS).contains(&terms)
}

impl OnGpu {
    /// `numbers` is the room that the tasks of a call may need.
    pub fn new(gpu: &mut Gpu, binomials: Binomials, numbers: usize) -> Result<Self> {
        gpu.load(&every::screen_every_residual)?;
        let (binomials, numbers) = (gpu.buffer_of(binomials.table)?, gpu.buffer(numbers)?);
        Ok(Self { binomials, numbers, ..Self::default() })
    }

    /// Each task comes with its slots, and all have one width. `done` hears what share has just ended.
    pub fn screen(
        &mut self,
        gpu: &mut Gpu,
        tasks: &[(&Task, usize)],
        binomials: Binomials,
        done: impl Fn(f64) -> Result<()>,
    ) -> Result<Vec<Screened>> {
        let (width, mut numbers) = (tasks[0].0.width, Vec::new());
        let (mut whole, mut small) = (Batch::default(), Batch::default());
        for (number, &(task, slots)) in (0..).zip(tasks) {
            let (terms, slots, start) = (task.terms, slots as u32, numbers.len() as u64);
            let run = Run {
                numbers: start,
                task: number,
                terms: terms as u32,
                slots,
                ..bytemuck::Zeroable::zeroed()
            };
            numbers.extend_from_slice(&task.numbers);
            match task.shape {
                Shape::Every => {
                    let own = every::block_terms(width);
                    whole.add(run, 1 << (terms - own), width << own);
                }
                Shape::Few(most_terms) => task.prefix_lengths(most_terms).for_each(|len| {
                    let blocks =
                        (few::prefixes(binomials, terms, len) as usize).div_ceil(few::THREADS);
                    let cost = few::THREADS * terms * width * FEW_COST;
                    small.add(Run { prefix: len as u32, ..run }, blocks, cost);
                }),
            }
        }
        // Room to spare saves the next calls from growing the buffers, which is slow.
        gpu.reserve(&mut self.numbers, numbers.len())?;
        gpu.reserve(
            &mut self.hits,
            tasks.iter().map(|it| it.1).sum::<usize>().next_power_of_two(),
        )?;
        gpu.upload(&numbers, &mut self.numbers)?;
        gpu.upload(&vec![0; (tasks.len() + 1).next_power_of_two()], &mut self.counts)?;

        let total =
            [&whole, &small].map(|it| it.blocks * it.block_cost).iter().sum::<usize>() as f64;
        let report = |cost: usize| done(cost as f64 / total);
        let kernels = match width {
            1 => [&every::screen_every_residual, &few::screen_few_residual],
            2 => [&every::screen_every_regularity, &few::screen_few_regularity],
            4 => [&every::screen_every_symmetric, &few::screen_few_symmetric],
            _ => [&every::screen_every_bias, &few::screen_few_bias],
        };
        for (batch, kernel) in [whole, small].iter().zip(kernels).filter(|it| it.0.blocks > 0) {
            if u32::try_from(batch.blocks).is_err() {
                return Err(Error::gpu("this search has too many terms for a GPU"));
            }
            gpu.reserve(&mut self.runs, batch.runs.len().next_power_of_two())?;
            gpu.upload(&batch.runs, &mut self.runs)?;
            let step = (LAUNCH / batch.block_cost).max(gpu.multiprocessors());
            for (launch, first) in (1..).zip((0..batch.blocks).step_by(step)) {
                let args = (
                    self.runs.as_ptr(),
                    batch.runs.len() as u32,
                    first as u32,
                    self.numbers.as_ptr(),
                    self.binomials.as_ptr(),
                    self.counts.as_mut_ptr(),
                    self.hits.as_mut_ptr(),
                );
                // SAFETY: the runs and the buffers were made above from the tasks, which `takes` passed.
                unsafe { gpu.launch(kernel, step.min(batch.blocks - first), args)? };
                if usize::is_multiple_of(launch, LAUNCHES_A_REPORT) {
                    gpu.item(&self.counts, 0)?;
                    report(LAUNCHES_A_REPORT * step * batch.block_cost)?;
                }
            }
        }
        self.collect(gpu, tasks)
    }

    fn collect(&self, gpu: &mut Gpu, tasks: &[(&Task, usize)]) -> Result<Vec<Screened>> {
        let counts = gpu.items(&self.counts, tasks.len() + 1)?;
        let start = |(&count, &(_, slots)): (&u32, &(&Task, usize))| Screened {
            hits: Vec::new(),
            overflowed: count as usize > slots,
        };
        let mut screened: Vec<Screened> = counts[1..].iter().zip(tasks).map(start).collect();
        for hit in gpu.items(&self.hits, counts[0] as usize)? {
            screened[hit.task as usize].hits.push(hit);
        }
        Ok(screened)
    }
}
