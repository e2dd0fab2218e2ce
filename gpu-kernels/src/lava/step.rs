//! One step of every run of a pool, a whole tile at a time.
//!
//! Each block looks through its share of the pages, and stages those that are awake in shared memory
//! one after another. All the processes are fused, so flows never reach global memory: a molten cell
//! costs three reads and two writes.
//! Threads gather, and never scatter, so no result depends on their order.
//!
//! A page wakes itself while its cells change, and a neighbour while lava lies on their common edge.

use bytemuck::Zeroable;

use super::cell::{self, Cell, Record, Rule};
use super::jobs::{JOB_LINKS, JOBS, Job};
use super::pool::{PAGE_NUMBERS, Pool};
use super::sparse::Masks;
use super::stage::{Load, ROWS, Seat, Stage, THREADS, for_rows};
use super::tile::{
    self, BORDER, CELLS, CORNER_LINKS, HEIGHT, Inlet, LINKS, OWN_LINK, SIDE_LINKS, WIDTH,
};
use crate::simt::math::Real;
use crate::simt::thread;

/// One step of the whole pool. Every thread of a block makes the same calls, unless one says otherwise.
#[derive(Clone, Copy)]
pub(super) struct Step<R, const FV2: bool> {
    pub pool: Pool<R>,
    pub number: u32,
    /// The number after it, or after the [leap](super::leap) that it starts.
    pub next: u32,
    pub inlets: *const Inlet,
    /// Its row of them, which those of later steps follow.
    pub depths: *const R,
    pub feeds: u32,
    /// For each copy of each page, if the pool [has them](super::sparse).
    pub masks: *mut Masks,
    pub page_count: *mut u32,
}

impl<R: Real, const FV2: bool> Step<R, FV2> {
    #[inline(always)]
    pub(super) unsafe fn run(&self) {
        // SAFETY: the kernel's condition. Barriers lie between these phases.
        unsafe {
            self.for_each_round(
                #[inline(always)]
                |jobs| {
                    for slot in 0..jobs {
                        let thin_rows = self.stage(slot as usize);
                        if slot + 1 < jobs {
                            self.prefetch(slot as usize + 1);
                        }
                        let (cells, is_stirred) = Stage::<R, FV2>::advance(Seat::mine());
                        self.store(slot, cells, thin_rows, is_stirred);
                    }
                },
            );
        }
    }

    /// A cell of a job's stage, from global memory.
    #[inline(always)]
    pub(super) unsafe fn read(&self, slot: usize, cell: [u32; 2]) -> Cell<R> {
        // SAFETY: the caller's condition.
        unsafe { self.read_source(slot, tile::source_of(cell)) }
    }

    /// A cell of the tile at one of a job's links.
    #[inline(always)]
    pub(super) unsafe fn read_source(&self, slot: usize, (link, cell): (usize, usize)) -> Cell<R> {
        // SAFETY: the slot's links are laid pages or page 0, as they were after the step before.
        unsafe {
            let link = JOB_LINKS.get(slot * LINKS + link);
            let ([ground, ..], [_, thickness, warmth]) =
                (self.pool.addresses(link.ground, cell), self.pool.addresses(link.lava, cell));
            Cell { ground: *ground, thickness: *thickness, warmth: *warmth }
        }
    }

    /// The number of a run's rule that a thread copies. Those past its end read the last.
    #[inline(always)]
    pub(super) unsafe fn rule_number(&self, run: u32, thread: u32) -> R {
        let index = thread.min(Rule::<R>::LENGTH - 1) as usize;
        // SAFETY: the pool has that run.
        unsafe { *self.pool.rules.add(run as usize).cast::<R>().add(index) }
    }

    /// Fills the stage for a job, and lets the vents pour. It returns a bit for each of this thread's
    /// cells that had no more lava than the threshold.
    #[inline(always)]
    unsafe fn stage(&self, slot: usize) -> u32 {
        let (pool, seat) = (&self.pool, Seat::mine());
        // SAFETY: the slot has a job, and the first barrier ends the last job's use of the stage.
        unsafe {
            let read = |cell| self.read(slot, cell);
            // All these reads are under way before the first is waited for.
            let (job, mut load) = (JOBS.get(slot), Load::<R>::zeroed());
            let index = job.inlets[0] + seat.0;
            let inlet = if index < job.inlets[1] {
                *self.inlets.add(index as usize)
            } else {
                Inlet::zeroed()
            };
            for_rows!(k { load.own[k] = read(seat.cell(k)) });
            // Nothing flows from the outer ring, so its warmth is not worth a read.
            load.outer = Cell { warmth: R::of(0.0), ..read(seat.outer_cell()) };
            load.rule_number = self.rule_number(job.run, seat.0);

            thread::sync_threads();
            let depth = *self.depths.add(inlet.feed as usize);
            Stage::<R, FV2>::fill(seat, &load);
            thread::sync_threads();
            if job.inlets[0] < job.inlets[1] {
                self.pour(job, seat, inlet.place, depth);
                thread::sync_threads();
            }
            let (threshold, mut thin_rows) = (R::of(pool.shape.threshold), 0);
            for_rows!(k { thin_rows |= u32::from(load.own[k].thickness <= threshold) << k });
            thin_rows
        }
    }

    /// Starts a job's own page on its way from memory, a cache line to a thread.
    #[inline(always)]
    unsafe fn prefetch(&self, slot: usize) {
        const LINE_BYTES: usize = 128;
        const { assert!(PAGE_NUMBERS * size_of::<R>() <= THREADS * LINE_BYTES) };
        let first = Seat::mine().0 * (LINE_BYTES / size_of::<R>()) as u32;
        if first < PAGE_NUMBERS as u32 {
            // SAFETY: the slot has a job.
            let start = unsafe { JOB_LINKS.get(slot * LINKS + OWN_LINK).lava };
            thread::prefetch(self.pool.addresses(start, first as usize)[0]);
        }
    }

    /// Pours at this thread's inlets, given the first.
    #[inline(always)]
    unsafe fn pour(&self, job: Job, seat: Seat, mut place: u32, mut depth: R) {
        let ([first, end], threads) = (job.inlets, THREADS as u32);
        let mut index = first + seat.0;
        while index < end {
            // SAFETY: the job's inlets are in bounds, and each has a place of its own.
            unsafe {
                Stage::<R, FV2>::pour(place as usize, depth);
                index += threads;
                if index < end {
                    let inlet = *self.inlets.add(index as usize);
                    (place, depth) = (inlet.place, *self.depths.add(inlet.feed as usize));
                }
            }
        }
    }

    /// Settles and writes those of this thread's cells that are the tile's own, and wakes the pages
    /// that will have work.
    #[inline(always)]
    unsafe fn store(
        &self,
        slot: u32,
        mut cells: [Cell<R>; ROWS],
        thin_rows: u32,
        is_stirred: bool,
    ) {
        let (pool, seat, zero) = (&self.pool, Seat::mine(), R::of(0.0));
        let [first_row, column] = seat.cell(0).map(|it| it.wrapping_sub(BORDER as u32));
        if column >= WIDTH as u32 {
            return;
        }
        let row = |k: usize| first_row.wrapping_add(k as u32);
        let (is_own, was_thin) = (|k| row(k) < HEIGHT as u32, |k: usize| thin_rows >> k & 1 != 0);
        // The second row is always the tile's own, so the others are found from it.
        let (index, offset) =
            (row(1) * WIDTH as u32 + column, |k: usize| (k as isize - 1) * WIDTH as isize);
        let (mut unsettled, mut is_any_unsettled) = ([false; ROWS], false);
        for_rows!(k {
            unsettled[k] = is_own(k) & cell::must_settle(cells[k], was_thin(k));
            is_any_unsettled |= unsettled[k];
        });
        // SAFETY: nothing writes the stage meanwhile, and these cells of the page are this thread's alone.
        unsafe {
            let page = JOBS.get(slot as usize).page;
            if is_any_unsettled {
                let second = pool.records.add(page as usize * CELLS + index as usize);
                let mut records = [Record::BLANK; ROWS];
                for_rows!(k { if unsettled[k] { records[k] = *second.offset(offset(k)) } });
                for_rows!(k {
                    if unsettled[k] {
                        let (is_rim, threshold) = (Stage::<R, FV2>::is_rim(seat.cell(k)), pool.shape.threshold);
                        cells[k] = cell::settle(cells[k], &mut records[k], is_rim, threshold, self.number);
                        *second.offset(offset(k)) = records[k];
                    }
                });
            }
            let start = pool.page_start(self.next, page);
            let ([ground, thickness, warmth], mut is_molten) =
                (pool.addresses(start, index as usize), false);
            for_rows!(k {
                if is_own(k) {
                    *thickness.offset(offset(k)) = cells[k].thickness;
                    *warmth.offset(offset(k)) = cells[k].warmth;
                }
                // Ground that rose in the last step is under a thin cell now, so both copies get it.
                if is_own(k) & (is_any_unsettled | was_thin(k)) {
                    *ground.offset(offset(k)) = cells[k].ground;
                }
                is_molten |= is_own(k) & (cells[k].thickness > zero);
            });
            if is_stirred {
                pool.wake(page, self.next);
            }
            if is_molten {
                (*pool.headers.add(page as usize)).molten_until = self.number + 1;
                let [north, west, east, south] = SIDE_LINKS;
                let is_molten_on =
                    |k: usize, edge: usize| (row(k) == edge as u32) & (cells[k].thickness > zero);
                let is_molten_on_end = is_molten_on(1, 0) | is_molten_on(ROWS - 2, HEIGHT - 1);
                if is_molten_on_end {
                    self.wake_link(slot as usize, if row(1) == 0 { north } else { south });
                }
                if column == 0 || column == WIDTH as u32 - 1 {
                    self.wake_link(slot as usize, if column == 0 { west } else { east });
                    if FV2 && is_molten_on_end {
                        let [north_west, north_east, south_west, south_east] = CORNER_LINKS;
                        let (west, east) = if row(1) == 0 {
                            (north_west, north_east)
                        } else {
                            (south_west, south_east)
                        };
                        self.wake_link(slot as usize, if column == 0 { west } else { east });
                    }
                }
            }
        }
    }
}
