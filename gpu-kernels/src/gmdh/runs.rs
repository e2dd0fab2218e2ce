//! How tasks lie on the card, and how hits come back.

use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use bytemuck::{Pod, Zeroable};

use super::prefix;
use super::ranks::Binomials;
use super::recurrence::{Entry, entries};
use crate::simt::thread;

/// The `sizes` of the table of binomials that the kernels read.
pub const BINOMIAL_SIZES: usize = prefix::MOST_TERMS + 1;

/// Some blocks that work on one task.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Run {
    /// Where the task's numbers start: its slack, a limit for each size from 0 to `terms`, and a
    /// whole matrix for each item of an entry.
    pub numbers: u64,
    /// The runs' blocks are numbered on from each other.
    pub first_block: u32,
    /// How many share this run.
    pub blocks: u32,
    /// The task's number.
    pub task: u32,
    /// Its undecided terms.
    pub terms: u32,
    /// The hits that it may report. Past that it is given up, since the host will split it.
    pub slots: u32,
    /// The length of this run's prefixes, if it has any.
    pub prefix: u32,
}

/// A subset that may be within its limit. Terms go by their index in the task, from 1.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Hit {
    /// The task's number.
    pub task: u32,
    /// Bit t − 1 is term t.
    pub bits: u32,
    /// More terms, and zeros.
    pub listed: [u16; prefix::MOST_TERMS + 2],
}

/// One block's part of a run.
#[derive(Clone, Copy)]
pub struct Part {
    /// The run.
    pub run: Run,
    /// Which of its blocks this is.
    pub worker: u32,
    numbers: *const f64,
    binomials: *const u64,
    /// The hits of all tasks, and then those of each.
    counts: *mut u32,
    hits: *mut Hit,
}

impl Part {
    /// This block's.
    ///
    /// # Safety
    /// Those of the screening kernels, for as long as the part is in use.
    #[inline(always)]
    pub unsafe fn find(
        (runs, run_count): (*const Run, u32),
        first_block: u32,
        (numbers, binomials): (*const f64, *const u64),
        (counts, hits): (*mut u32, *mut Hit),
    ) -> Self {
        let block = first_block + thread::block_idx() as u32;
        let (mut found, mut past) = (0, run_count as usize);
        // SAFETY: every index is below `run_count`, and the run lies within `numbers`.
        unsafe {
            while found + 1 < past {
                let middle = (found + past) / 2;
                match (*runs.add(middle)).first_block <= block {
                    true => found = middle,
                    false => past = middle,
                }
            }
            let run = *runs.add(found);
            let numbers = numbers.add(run.numbers as usize);
            Self { run, worker: block - run.first_block, numbers, binomials, counts, hits }
        }
    }

    /// See [`Pivot::with_slack`](super::recurrence::Pivot::with_slack).
    #[inline(always)]
    pub fn slack(&self) -> f64 {
        // SAFETY: the task's numbers start with it.
        unsafe { *self.numbers }
    }

    /// The limit for subsets of a size.
    ///
    /// # Safety
    /// The task has that many terms.
    #[inline(always)]
    pub unsafe fn limit(&self, size: usize) -> f64 {
        // SAFETY: the caller's condition.
        unsafe { *self.numbers.add(1 + size) }
    }

    /// An entry of the task's matrix.
    ///
    /// # Safety
    /// The matrix has that place, and entries of this width.
    #[inline(always)]
    pub unsafe fn entry<const N: usize>(&self, place: usize) -> Entry<f64, N> {
        let (terms, mut entry) = (self.run.terms as usize, [0.0; N]);
        for (item, number) in entry.iter_mut().enumerate() {
            // SAFETY: the caller's condition.
            *number = unsafe { *self.numbers.add(terms + 2 + item * entries(terms) + place) };
        }
        entry
    }

    /// They reach the task's terms.
    #[inline(always)]
    pub fn binomials(&self) -> Binomials<'_> {
        let len = (self.run.terms as usize + 1) * BINOMIAL_SIZES;
        // SAFETY: the table is that long, and nothing writes it.
        let table = unsafe { core::slice::from_raw_parts(self.binomials, len) };
        Binomials { table, sizes: BINOMIAL_SIZES }
    }

    /// Whether the task has had more hits than slots. Threads may see that change at different times.
    #[inline(always)]
    pub fn is_given_up(&self) -> bool {
        self.count(1 + self.run.task).load(Relaxed) > self.run.slots
    }

    /// Reports a hit, and says whether the task had a slot for it.
    #[inline(always)]
    pub fn report(&self, hit: Hit) -> bool {
        let task = self.run.task;
        let has_slot = self.count(1 + task).fetch_add(1, Relaxed) < self.run.slots;
        if has_slot {
            let slot = self.count(0).fetch_add(1, Relaxed) as usize;
            // SAFETY: no task takes more than its slots, and no other thread has this one.
            unsafe { *self.hits.add(slot) = Hit { task, ..hit } };
        }
        has_slot
    }

    #[inline(always)]
    fn count(&self, index: u32) -> &AtomicU32 {
        // SAFETY: there is such a count, and it is only used atomically.
        unsafe { AtomicU32::from_ptr(self.counts.add(index as usize)) }
    }
}
