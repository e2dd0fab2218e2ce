//! The kernel that advances every run of a pool by some steps, with a grid barrier after each.
//!
//! In a step, each block looks through its share of the pages. It stages those that are awake in
//! shared memory one after another. All the processes
//! are fused, so flows never reach global memory: a molten cell costs three reads and two writes.
//! Threads gather, and never scatter, so no result depends on their order.
//!
//! A page wakes itself while its cells change, and a neighbour while lava lies on their common edge.

use bytemuck::{Pod, Zeroable};

use super::cell::{self, Cell, Record, Rule};
use super::pool::{Header, PAGE_NUMBERS, Pool, Shape};
use super::stage::{Load, ROWS, Seat, Stage, THREADS, for_rows};
use super::tile::{self, BORDER, CELLS, HEIGHT, Inlet, LINKS, OWN_LINK, SIDE_LINKS, WIDTH};
use crate::simt::math::Real;
use crate::simt::shared::Shared;
use crate::simt::warp::WARP_SIZE;
use crate::simt::{block, kernel, thread, unroll};

/// The place of the barrier's counter, on a cache line apart from the count of pages.
pub const BARRIER_COUNTER: usize = 32;

/// One launch's steps.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Stretch {
    /// The number of its first step.
    pub first: u32,
    /// That of the step after its last.
    pub end: u32,
    /// The depths that each step has.
    pub feeds: u32,
}

/// A page that is awake.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Job {
    page: u32,
    run: u32,
    tile: u32,
    inlets: [u32; 2],
}

/// Where a job finds the tile at one of its links.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Link {
    /// The start of its page, which may be page 0.
    lava: u32,
    /// The same, or else that of the terrain's tile.
    ground: u32,
}

impl Link {
    #[inline(always)]
    fn has_page(self) -> bool {
        self.lava == self.ground
    }
}

/// What a block found in one round of looking through its pages.
struct Listing {
    jobs: usize,
    has_new_page: bool,
    has_more: bool,
}

/// One step of the whole pool. Every thread of a block makes the same calls, unless one says otherwise.
#[derive(Clone, Copy)]
struct Step<R> {
    pool: Pool<R>,
    number: u32,
    inlets: *const Inlet,
    depths: *const R,
    page_count: *mut u32,
}

impl<R: Real> Step<R> {
    const JOBS: Shared<Job> = Stage::<R>::SOUTHWARD.then(THREADS);
    const LINKS: Shared<Link> = Self::JOBS.then(THREADS * LINKS);
    const SCRATCH: Shared<u32> = Self::LINKS.then(THREADS / WARP_SIZE);

    #[inline(always)]
    unsafe fn run(&self) {
        // SAFETY: the kernel's condition. Barriers lie between these phases.
        unsafe {
            for round in 0.. {
                let Listing { jobs, has_new_page, has_more } = self.list_jobs(round);
                if has_new_page {
                    self.lay_new_pages(jobs);
                }
                for slot in 0..jobs as u32 {
                    let thin_rows = self.stage(slot as usize);
                    if slot + 1 < jobs as u32 {
                        self.prefetch(slot as usize + 1);
                    }
                    self.store(slot, Stage::advance(Seat::mine()), thin_rows);
                }
                if !has_more {
                    break;
                }
            }
        }
    }

    /// Each thread looks at one page, so that the block waits only once for many headers and links.
    #[inline(always)]
    unsafe fn list_jobs(&self, round: usize) -> Listing {
        let (pool, seat) = (&self.pool, Seat::mine().0 as usize);
        let page = (round * THREADS + seat) * thread::grid_dim() + thread::block_idx();
        let last_page = pool.shape.capacity as usize - 1;
        // SAFETY: the header is in bounds. One that is being claimed reads as asleep, whichever of
        // its fields have been written. Each job has a slot of its own.
        unsafe {
            let (header, count) = (*pool.headers.add(page.min(last_page)), *self.page_count);
            let is_awake = (page <= last_page) & header.is_awake(self.number);
            let is_new = is_awake & (header.laid_by > self.number);
            let has_more = (seat == THREADS - 1) & (page < count as usize);
            // One sum counts all three, in a byte each.
            let tally = u32::from_le_bytes([is_awake.into(), is_new.into(), has_more.into(), 0]);
            let (running, total) = block::running_sum::<THREADS>(tally, Self::SCRATCH);
            if is_awake {
                let (slot, Header { run, tile, inlets, .. }) =
                    (usize::from(running as u8) - 1, header);
                Self::JOBS.set(slot, Job { page: page as u32, run, tile, inlets });
                let (mut pages, tile_at) =
                    ([0; LINKS], |link| pool.shape.layout.linked(tile, link));
                unroll!(link in [0, 1, 2, 3, 4, 5, 6, 7, 8] {
                    pages[link] = pool.page_of(run, tile_at(link), self.number);
                });
                unroll!(link in [0, 1, 2, 3, 4, 5, 6, 7, 8] {
                    Self::LINKS.set(slot * LINKS + link, self.link(tile_at(link), pages[link]));
                });
            }
            thread::sync_threads();
            let [jobs, new_pages, more, _] = total.to_le_bytes();
            Listing { jobs: jobs.into(), has_new_page: new_pages > 0, has_more: more > 0 }
        }
    }

    #[inline(always)]
    fn link(&self, tile: u32, page: u32) -> Link {
        let lava = self.pool.page_start(self.number, page);
        Link { lava, ground: if page == 0 { Pool::<R>::terrain_start(tile) } else { lava } }
    }

    /// Other blocks go on reading the terrain for these pages until the next step.
    #[inline(always)]
    unsafe fn lay_new_pages(&self, jobs: usize) {
        // SAFETY: the slots have jobs, and a barrier lies between the reads of a link and its write.
        unsafe {
            for slot in 0..jobs {
                if !Self::LINKS.get(slot * LINKS + OWN_LINK).has_page() {
                    let job = Self::JOBS.get(slot);
                    self.pool.lay(job.page, job.run, job.tile);
                    thread::sync_threads();
                    if thread::thread_idx() == 0 {
                        Self::LINKS.set(slot * LINKS + OWN_LINK, self.link(job.tile, job.page));
                    }
                }
            }
            thread::sync_threads();
        }
    }

    /// Fills the stage for a job, and lets the vents pour. It returns a bit for each of this thread's
    /// cells that had no more lava than the threshold.
    #[inline(always)]
    unsafe fn stage(&self, slot: usize) -> u32 {
        let (pool, seat) = (&self.pool, Seat::mine());
        // SAFETY: the slot's links are laid pages or page 0, as they were after the step before. The
        // first barrier ends the last job's use of the stage.
        unsafe {
            let read = |cell| {
                let (link, cell) = tile::source_of(cell);
                let link = Self::LINKS.get(slot * LINKS + link);
                let ([ground, ..], [_, thickness, warmth]) =
                    (pool.addresses(link.ground, cell), pool.addresses(link.lava, cell));
                Cell { ground: *ground, thickness: *thickness, warmth: *warmth }
            };
            // All these reads are under way before the first is waited for.
            let (job, mut load) = (Self::JOBS.get(slot), Load::<R>::zeroed());
            let index = job.inlets[0] + seat.0;
            let inlet = if index < job.inlets[1] {
                *self.inlets.add(index as usize)
            } else {
                Inlet::zeroed()
            };
            for_rows!(k { load.own[k] = read(seat.cell(k)) });
            // Nothing flows from the outer ring, so its warmth is not worth a read.
            load.outer = Cell { warmth: R::of(0.0), ..read(seat.outer_cell()) };
            let number = seat.0.min(Stage::<R>::RULE_LENGTH - 1);
            load.rule_number = *pool.rules.add(job.run as usize).cast::<R>().add(number as usize);

            thread::sync_threads();
            let depth = *self.depths.add(inlet.feed as usize);
            Stage::fill(seat, &load);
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
        let per_line = 128 / size_of::<R>() as u32;
        for first in
            (Seat::mine().0 * per_line..PAGE_NUMBERS as u32).step_by(THREADS * per_line as usize)
        {
            // SAFETY: the slot has a job.
            let start = unsafe { Self::LINKS.get(slot * LINKS + OWN_LINK).lava };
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
                Stage::pour(place as usize, depth);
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
    unsafe fn store(&self, slot: u32, mut cells: [Cell<R>; ROWS], thin_rows: u32) {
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
            let page = Self::JOBS.get(slot as usize).page;
            if is_any_unsettled {
                let second = pool.records.add(page as usize * CELLS + index as usize);
                let mut records = [Record::BLANK; ROWS];
                for_rows!(k { if unsettled[k] { records[k] = *second.offset(offset(k)) } });
                for_rows!(k {
                    if unsettled[k] {
                        let (is_rim, threshold) = (Stage::<R>::is_rim(seat.cell(k)), pool.shape.threshold);
                        cells[k] = cell::settle(cells[k], &mut records[k], is_rim, threshold, self.number);
                        *second.offset(offset(k)) = records[k];
                    }
                });
            }
            let start = pool.page_start(self.number + 1, page);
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
            if is_molten | is_any_unsettled {
                pool.wake(page, self.number);
            }
            if is_molten {
                (*pool.headers.add(page as usize)).molten_until = self.number + 1;
                let [north, west, east, south] = SIDE_LINKS;
                let is_molten_on =
                    |k: usize, edge: usize| (row(k) == edge as u32) & (cells[k].thickness > zero);
                if is_molten_on(1, 0) | is_molten_on(ROWS - 2, HEIGHT - 1) {
                    self.wake_link(slot as usize, if row(1) == 0 { north } else { south });
                }
                if column == 0 || column == WIDTH as u32 - 1 {
                    self.wake_link(slot as usize, if column == 0 { west } else { east });
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn wake_link(&self, slot: usize, link: usize) {
        let (pool, step) = (&self.pool, self.number);
        // SAFETY: lava lies only on cells that have all their neighbours, so that tile has data.
        unsafe {
            let found = Self::LINKS.get(slot * LINKS + link);
            if found.has_page() {
                pool.wake((found.lava - pool.page_start(step, 0)) / PAGE_NUMBERS as u32, step);
            } else {
                let Job { run, tile, .. } = Self::JOBS.get(slot);
                pool.claim(run, pool.shape.layout.linked(tile, link), step, self.page_count);
            }
        }
    }
}

macro_rules! advance_pages {
    ($name:ident, $real:ty) => {
        kernel!(
            /// Runs a stretch of steps.
            ///
            /// # Safety
            /// All blocks run at once. The arrays are those of a pool whose first pages have been
            /// opened, and which has done the steps before. `inlets` has those that the headers
            /// name, and `depths` a row of feeds for each step. `counters` holds the count of pages,
            /// and then a grid barrier's counter.
            #[launch(module = "lava", threads = THREADS, shared_bytes = Step::<$real>::SCRATCH.end())]
            pub unsafe fn $name(
                shape: Shape,
                rules: *const Rule<$real>,
                tables: *mut u64,
                headers: *mut Header,
                cells: *mut $real,
                records: *mut Record,
                stretch: Stretch,
                inlets: *const Inlet,
                depths: *const $real,
                counters: *mut u32,
            ) {
                let pool = Pool { shape, rules, tables, headers, cells, records };
                for number in stretch.first..stretch.end {
                    let depths = depths.wrapping_add(((number - stretch.first) * stretch.feeds) as usize);
                    // SAFETY: the kernel's condition.
                    unsafe {
                        Step { pool, number, inlets, depths, page_count: counters }.run();
                        thread::sync_grid(counters.add(BARRIER_COUNTER));
                    }
                }
            }
        );
    };
}
advance_pages!(advance_pages_f32, f32);
advance_pages!(advance_pages_f64, f64);
