//! The kernel that advances every run of a pool by some steps, with a grid barrier after each.
//!
//! In a step, each block looks through its share of the pages, and stages those that are awake in
//! shared memory, one after another. All the processes are fused, so flows never reach global
//! memory: a molten cell costs three reads and two writes. Threads gather, and never scatter, so no
//! result depends on their order.
//!
//! A page wakes itself while its cells change, and a neighbour while lava lies on their common edge.

use bytemuck::{Pod, Zeroable};

use super::cell::{self, Around, Cell, Record, Rule};
use super::pool::{Header, Pool, Shape};
use super::tile::{
    self, BORDER, CELLS, HEIGHT, Inlet, LINKS, OWN_LINK, SIDE_LINKS, STAGE_CELLS, STAGE_HEIGHT,
    STAGE_WIDTH, WIDTH,
};
use crate::simt::math::Real;
use crate::simt::shared::Shared;
use crate::simt::warp::WARP_SIZE;
use crate::simt::{block, kernel, thread, unroll, warp};

/// A thread has this many cells of one column, so their flows north and south stay in registers.
const ROWS: usize = 4;
const WARPS: usize = (HEIGHT + 2) / ROWS;
const THREADS: usize = WARPS * WARP_SIZE;

/// One launch's steps, and its share-out of the pages.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Stretch {
    /// The number of its first step.
    pub first: u32,
    /// That of the step after its last.
    pub end: u32,
    /// The depths that each step has.
    pub feeds: u32,
    /// Blocks take turns at two to the power of this many pages.
    pub turn_levels: u32,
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

/// A block's shared memory.
struct Stage<R>(R);

impl<R: Real> Stage<R> {
    const RULE: Shared<Rule<R>> = Shared::first(1);
    /// The same memory, for a thread to copy each number.
    const RULE_PARTS: Shared<R> = Shared::first(size_of::<Rule<R>>() / size_of::<R>());
    const GROUND: Shared<R> = Self::RULE.then(STAGE_CELLS);
    const THICKNESS: Shared<R> = Self::GROUND.then(STAGE_CELLS);
    const WARMTH: Shared<R> = Self::THICKNESS.then(STAGE_CELLS);
    /// The flows out of each thread's first row and its last.
    const NORTHWARD: Shared<R> = Self::WARMTH.then(THREADS);
    const SOUTHWARD: Shared<R> = Self::NORTHWARD.then(THREADS);
    const JOBS: Shared<Job> = Self::SOUTHWARD.then(THREADS);
    /// For each job, the page at each of its links.
    const LINKS: Shared<u32> = Self::JOBS.then(THREADS * LINKS);
    const SCRATCH: Shared<u32> = Self::LINKS.then(WARPS);

    #[inline(always)]
    unsafe fn get(place: usize) -> Cell<R> {
        // SAFETY: the caller keeps the conditions of `Shared`, here and below.
        unsafe {
            let (ground, thickness) = (Self::GROUND.get(place), Self::THICKNESS.get(place));
            Cell { ground, thickness, warmth: Self::WARMTH.get(place) }
        }
    }

    #[inline(always)]
    unsafe fn set(place: usize, cell: Cell<R>) {
        // SAFETY: as above.
        unsafe {
            Self::GROUND.set(place, cell.ground);
            Self::THICKNESS.set(place, cell.thickness);
            Self::WARMTH.set(place, cell.warmth);
        }
    }

    #[inline(always)]
    unsafe fn around(array: Shared<R>, place: usize) -> Around<R> {
        let [north, west, east, south] = tile::around(place);
        // SAFETY: as above.
        unsafe { [array.get(north), array.get(west), array.get(east), array.get(south)] }
    }
}

/// The row and column, on the stage, of one of this thread's cells.
#[inline(always)]
fn own_cell(index: usize) -> (usize, usize) {
    (1 + thread::thread_idx() / WARP_SIZE * ROWS + index, 1 + warp::lane_id())
}

#[inline(always)]
fn place_of((row, column): (usize, usize)) -> usize {
    row * STAGE_WIDTH + column
}

/// The cell of the stage's outer ring that this thread loads, if any.
#[inline(always)]
fn outer_cell() -> Option<(usize, usize)> {
    let index = thread::thread_idx();
    let (far_side, along) = (index % 2, index / 2);
    match along.checked_sub(STAGE_WIDTH) {
        None => Some((far_side * (STAGE_HEIGHT - 1), along)),
        Some(row) => (row < STAGE_HEIGHT - 2).then_some((1 + row, far_side * (STAGE_WIDTH - 1))),
    }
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
    #[inline(always)]
    unsafe fn run(&self, turn_levels: u32) {
        // SAFETY: the kernel's condition. A barrier follows the last use of each round's jobs.
        unsafe {
            for round in 0.. {
                let (jobs, has_more) = self.list_jobs(round, turn_levels);
                for slot in 0..jobs {
                    self.advance_page(slot);
                }
                if !has_more {
                    break;
                }
                thread::sync_threads();
            }
        }
    }

    /// Each thread looks at one page, so that the block waits only once for many headers and links.
    /// It returns the count of jobs, and whether the block has further pages.
    #[inline(always)]
    unsafe fn list_jobs(&self, round: usize, turn_levels: u32) -> (usize, bool) {
        const HAS_MORE: u32 = 1 << 16;
        let (pool, nth) = (&self.pool, round * THREADS + thread::thread_idx());
        let turn = (nth >> turn_levels) * thread::grid_dim() + thread::block_idx();
        let page = (turn << turn_levels) + nth % (1 << turn_levels);
        let last_page = pool.shape.capacity as usize - 1;
        // SAFETY: the header is in bounds. One that is being claimed reads as asleep, whichever of
        // its fields have been written. Each job has a slot of its own.
        unsafe {
            let (header, count) = (*pool.headers.add(page.min(last_page)), *self.page_count);
            let is_awake = (page <= last_page) & header.is_awake(self.number);
            let has_more = thread::thread_idx() == THREADS - 1 && page < count as usize;
            let tally = u32::from(is_awake) + u32::from(has_more) * HAS_MORE;
            let (running, total) = block::running_sum::<THREADS>(tally, Stage::<R>::SCRATCH);
            if is_awake {
                let (slot, Header { run, tile, inlets, .. }) =
                    ((running % HAS_MORE) as usize - 1, header);
                Stage::<R>::JOBS.set(slot, Job { page: page as u32, run, tile, inlets });
                let mut pages = [0; LINKS];
                unroll!(link in [0, 1, 2, 3, 4, 5, 6, 7, 8] {
                    pages[link] = pool.page_of(run, pool.shape.layout.linked(tile, link), self.number);
                });
                unroll!(link in [0, 1, 2, 3, 4, 5, 6, 7, 8] {
                    Stage::<R>::LINKS.set(slot * LINKS + link, pages[link]);
                });
            }
            thread::sync_threads();
            ((total % HAS_MORE) as usize, total >= HAS_MORE)
        }
    }

    #[inline(always)]
    unsafe fn advance_page(&self, slot: usize) {
        // SAFETY: the slot has a job. Each of these phases ends with a barrier, or begins with one.
        unsafe {
            let job = Stage::<R>::JOBS.get(slot);
            if Stage::<R>::LINKS.get(slot * LINKS + OWN_LINK) == 0 {
                self.pool.lay(job.page, job.run, job.tile);
                thread::sync_threads();
                if thread::thread_idx() == 0 {
                    Stage::<R>::LINKS.set(slot * LINKS + OWN_LINK, job.page);
                }
                thread::sync_threads();
            }
            let were_thin = self.stage(job, slot);
            let (kept, inflows) = exchange_flows::<R>();
            self.update(job, slot, were_thin, kept, inflows);
        }
    }

    /// Fills the stage, and lets the vents pour. It tells which of this thread's cells were thin.
    #[inline(always)]
    unsafe fn stage(&self, job: Job, slot: usize) -> [bool; ROWS] {
        let (pool, index) = (&self.pool, thread::thread_idx());
        let has_rule_part = index < size_of::<Rule<R>>() / size_of::<R>();
        let [first_inlet, inlets_end] = job.inlets.map(|it| it as usize);
        // SAFETY: all reads are of the step before. The first barrier ends the last page's use of
        // the stage, and no two threads write one place of it.
        unsafe {
            // All these loads are under way before the first is waited for.
            let mut own = [Cell::zeroed(); ROWS];
            unroll!(k in [0, 1, 2, 3] { own[k] = self.load(job, slot, own_cell(k)) });
            // Nothing flows from the outer ring, so its warmth is not worth a read.
            let outer = outer_cell()
                .map(|at| (place_of(at), Cell { warmth: R::of(0.0), ..self.load(job, slot, at) }));
            let rule_part =
                has_rule_part.then(|| *pool.rules.add(job.run as usize).cast::<R>().add(index));
            let pour_at = |inlet: usize| {
                let Inlet { place, feed } =
                    (inlet < inlets_end).then(|| *self.inlets.add(inlet))?;
                Some((place as usize, *self.depths.add(feed as usize)))
            };
            let (mut inlet, mut pour) = (first_inlet + index, pour_at(first_inlet + index));

            thread::sync_threads();
            unroll!(k in [0, 1, 2, 3] { Stage::set(place_of(own_cell(k)), own[k]) });
            if let Some((place, cell)) = outer {
                Stage::set(place, cell);
            }
            if let Some(part) = rule_part {
                Stage::<R>::RULE_PARTS.set(index, part);
            }
            thread::sync_threads();

            if first_inlet < inlets_end {
                while let Some((place, depth)) = pour {
                    Stage::set(place, Stage::<R>::RULE.get(0).pour(Stage::get(place), depth));
                    inlet += THREADS;
                    pour = pour_at(inlet);
                }
                thread::sync_threads();
            }
            let is_thin = |k: usize| own[k].thickness <= R::of(pool.shape.threshold);
            [is_thin(0), is_thin(1), is_thin(2), is_thin(3)]
        }
    }

    /// A cell of the stage, from global memory. Threads call this alone.
    #[inline(always)]
    unsafe fn load(&self, job: Job, slot: usize, (row, column): (usize, usize)) -> Cell<R> {
        let (pool, (link, cell)) = (&self.pool, tile::source_of(row, column));
        // SAFETY: the slot's links are laid pages, or page 0.
        unsafe {
            let page = Stage::<R>::LINKS.get(slot * LINKS + link);
            let [ground, thickness, warmth] = pool.addresses(self.number, page, cell);
            let bare = pool.bare_ground(pool.shape.layout.linked(job.tile, link), cell);
            let ground = if page == 0 { bare } else { ground };
            Cell { ground: *ground, thickness: *thickness, warmth: *warmth }
        }
    }

    /// Writes the new state of this thread's cells, and wakes the pages that will have work.
    #[inline(always)]
    unsafe fn update(
        &self,
        job: Job,
        slot: usize,
        were_thin: [bool; ROWS],
        kept: [R; ROWS],
        inflows: [Around<R>; ROWS],
    ) {
        let (column, zero) = (own_cell(0).1, R::of(0.0));
        if !(BORDER..BORDER + WIDTH).contains(&column) {
            return;
        }
        let (mut is_stirred, mut is_molten, mut edge_link) = (false, false, None);
        // SAFETY: nothing writes the stage meanwhile, and the page's cells are this thread's alone.
        unsafe {
            let rule = Stage::<R>::RULE.get(0);
            unroll!(k in [0, 1, 2, 3] {
                let (row, place) = (own_cell(k).0, place_of(own_cell(k)));
                if (BORDER..BORDER + HEIGHT).contains(&row) {
                    let before = Stage::<R>::get(place);
                    let [north, west, east, south] = inflows[k];
                    let mut after = before;
                    if before.thickness + ((north + south) + (west + east)) > zero {
                        let warmths = Stage::around(Stage::WARMTH, place);
                        let (mixed, growth) = rule.mix(Cell { thickness: kept[k], ..before }, inflows[k], warmths);
                        after = rule.cool(mixed, growth);
                        is_stirred = true;
                    }
                    if self.store(job.page, (row, column), after, were_thin[k]) {
                        is_molten = true;
                        if row == BORDER || row == BORDER + HEIGHT - 1 {
                            edge_link = Some(SIDE_LINKS[if row == BORDER { 0 } else { 3 }]);
                        }
                    }
                }
            });
            if is_stirred {
                self.pool.wake(job.page, self.number);
            }
            if is_molten {
                (*self.pool.headers.add(job.page as usize)).molten_until = self.number + 1;
                if column == BORDER || column == BORDER + WIDTH - 1 {
                    self.wake_link(job, slot, SIDE_LINKS[if column == BORDER { 1 } else { 2 }]);
                }
            }
            if let Some(link) = edge_link {
                self.wake_link(job, slot, link);
            }
        }
    }

    /// Settles a cell and writes it. It tells whether lava is left on it. Threads call this alone.
    #[inline(always)]
    unsafe fn store(
        &self,
        page: u32,
        at: (usize, usize),
        mut cell: Cell<R>,
        was_thin: bool,
    ) -> bool {
        let (pool, index) = (&self.pool, (at.0 - BORDER) * WIDTH + at.1 - BORDER);
        let [ground, thickness, warmth] = pool.addresses(self.number + 1, page, index);
        let must_settle = cell::must_settle(cell, was_thin);
        // SAFETY: as in `update`.
        unsafe {
            if must_settle {
                let record = &mut *pool.records.add(page as usize * CELLS + index);
                let is_rim = cell::is_rim(Stage::<R>::around(Stage::GROUND, place_of(at)));
                cell = cell::settle(cell, record, is_rim, pool.shape.threshold, self.number);
            }
            // Ground that rose in the last step is under a thin cell now, so both copies get it.
            if must_settle | was_thin {
                *ground = cell.ground;
            }
            (*thickness, *warmth) = (cell.thickness, cell.warmth);
        }
        cell.thickness > R::of(0.0)
    }

    /// Threads call this alone.
    #[inline(always)]
    unsafe fn wake_link(&self, job: Job, slot: usize, link: usize) {
        let (pool, tile) = (&self.pool, self.pool.shape.layout.linked(job.tile, link));
        // SAFETY: lava lies only on cells that have all their neighbours, so that tile has data.
        unsafe {
            match Stage::<R>::LINKS.get(slot * LINKS + link) {
                0 => pool.claim(job.run, tile, self.number, self.page_count),
                page => pool.wake(page, self.number),
            }
        }
    }
}

/// What each of this thread's cells keeps, and what flows into it. Only the tile's own cells get
/// true inflows.
///
/// # Safety
/// The whole block makes this call, with the stage filled.
#[inline(always)]
unsafe fn exchange_flows<R: Real>() -> ([R; ROWS], [Around<R>; ROWS]) {
    let (index, lane) = (thread::thread_idx(), warp::lane_id());
    let (mut kept, mut outflows) = ([R::of(0.0); ROWS], [[R::of(0.0); 4]; ROWS]);
    // SAFETY: each thread writes its own items, which others read only after the barrier.
    unsafe {
        let rule = Stage::<R>::RULE.get(0);
        unroll!(k in [0, 1, 2, 3] {
            let place = place_of(own_cell(k));
            let cell = Stage::<R>::get(place);
            if cell.thickness > R::of(0.0) {
                let grounds = Stage::around(Stage::GROUND, place);
                let lavas = Stage::around(Stage::THICKNESS, place);
                (kept[k], outflows[k]) = rule.outflows(cell, rule.adherence(cell.warmth), grounds, lavas);
            }
        });
        Stage::<R>::NORTHWARD.set(index, outflows[0][0]);
        Stage::<R>::SOUTHWARD.set(index, outflows[ROWS - 1][3]);
        thread::sync_threads();

        let from_above = Stage::<R>::SOUTHWARD.get((index + THREADS - WARP_SIZE) % THREADS);
        let from_below = Stage::<R>::NORTHWARD.get((index + WARP_SIZE) % THREADS);
        let mut inflows = outflows;
        unroll!(k in [0, 1, 2, 3] {
            inflows[k] = [
                k.checked_sub(1).map_or(from_above, |above| outflows[above][3]),
                warp::shuffle(outflows[k][2], lane.wrapping_sub(1)),
                warp::shuffle_down(outflows[k][1], 1),
                outflows.get(k + 1).map_or(from_below, |below| below[0]),
            ];
        });
        (kept, inflows)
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
            #[launch(module = "lava", threads = THREADS, shared_bytes = Stage::<$real>::SCRATCH.end())]
            pub unsafe fn $name(
                shape: Shape,
                terrain: *const $real,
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
                let pool = Pool { shape, terrain, rules, tables, headers, cells, records };
                for number in stretch.first..stretch.end {
                    let depths = depths.wrapping_add(((number - stretch.first) * stretch.feeds) as usize);
                    // SAFETY: the kernel's condition.
                    unsafe {
                        Step { pool, number, inlets, depths, page_count: counters }.run(stretch.turn_levels);
                        thread::sync_grid(counters.add(BARRIER_COUNTER));
                    }
                }
            }
        );
    };
}
advance_pages!(advance_pages_f32, f32);
advance_pages!(advance_pages_f64, f64);

/// The place of the barrier's counter, on a cache line apart from the count of pages.
pub const BARRIER_COUNTER: usize = 32;
