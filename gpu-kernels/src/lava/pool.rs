//! The tiles that lava has reached, in any number of runs over one terrain.
//!
//! Each such tile has a *page* of the pool, which a table for each run finds. Page 0 stands for all
//! other tiles: it has no lava, and its ground is the terrain's. A step reads one copy of each page
//! and writes the other.

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU32, AtomicU64};

use bytemuck::{Pod, Zeroable};

use super::cell::{self, Cell, Record, Rule};
use super::tile::{self, BORDER, CELLS, Layout, WIDTH};
use crate::simt::math::Real;
use crate::simt::shared::Shared;
use crate::simt::warp::WARP_SIZE;
use crate::simt::{block, kernel, thread};

/// The numbers in a copy of a page: all its cells' ground, then their thickness, then their warmth.
pub const PAGE_NUMBERS: usize = 3 * CELLS;

/// What a page holds, and when it has work.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Header {
    /// Its run.
    pub run: u32,
    /// Its tile.
    pub tile: u32,
    /// The first of its inlets, and the end of them.
    pub inlets: [u32; 2],
    /// Vents keep it awake before this step.
    pub fed_until: u32,
    /// Its cells can be read from the start of this step on.
    pub laid_by: u32,
    /// The last count of steps after which it had molten lava.
    pub molten_until: u32,
    /// Step `n` has work for it if item `n % 2` is `n + 1`.
    pub alarms: [u32; 2],
}

impl Header {
    /// Whether a step has work for this page.
    #[inline(always)]
    pub fn is_awake(&self, step: u32) -> bool {
        let [even, odd] = self.alarms;
        (step < self.fed_until) | (if step.is_multiple_of(2) { even } else { odd } == step + 1)
    }
}

/// An item of a run's table. It has [`Header::laid_by`] too, to save a read.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Entry {
    page: u32,
    laid_by: u32,
}

/// What is fixed for all the runs of a pool.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// The terrain's tiles.
    pub layout: Layout,
    /// The pages that there is room for.
    pub capacity: u32,
    /// The thickness above which a cell is covered.
    pub threshold: f64,
    /// Whether a cell has eight neighbours.
    pub is_fv2: bool,
}

/// A kernel's view of the pool.
///
/// Its methods need these to hold. `cells` has the terrain's tiles, then a copy of each page of the
/// capacity for even steps, and then one for odd steps; its length fits 32 bits. `tables` has an item
/// for each tile of each run, and `rules` one for each run. `headers` has one for each page, and
/// `records` [`CELLS`]. Unused headers and entries are 0.
#[derive(Clone, Copy)]
pub(super) struct Pool<R> {
    pub shape: Shape,
    pub rules: *const Rule<R>,
    pub tables: *mut u64,
    pub headers: *mut Header,
    pub cells: *mut R,
    pub records: *mut Record,
}

impl<R: Real> Pool<R> {
    /// Where a page starts in `cells`, as it is before a step.
    #[inline(always)]
    pub fn page_start(&self, step: u32, page: u32) -> u32 {
        let copy = step % 2 * self.shape.capacity + page;
        Self::terrain_start(self.shape.layout.tiles() as u32) + copy * PAGE_NUMBERS as u32
    }

    /// Where a tile of the terrain starts in `cells`.
    #[inline(always)]
    pub fn terrain_start(tile: u32) -> u32 {
        tile * CELLS as u32
    }

    /// The ground, thickness and warmth of a cell of the page that has this start.
    #[inline(always)]
    pub fn addresses(&self, start: u32, cell: usize) -> [*mut R; 3] {
        let ground = self.cells.wrapping_add((start + cell as u32) as usize);
        [ground, ground.wrapping_add(CELLS), ground.wrapping_add(2 * CELLS)]
    }

    #[inline(always)]
    unsafe fn entry(&self, run: u32, tile: u32) -> &AtomicU64 {
        let index = run as usize * self.shape.layout.tiles() + tile as usize;
        // SAFETY: the run has that tile, and all other use of the item is atomic or after a barrier.
        unsafe { AtomicU64::from_ptr(self.tables.add(index)) }
    }

    /// The page to read for a tile in this step.
    #[inline(always)]
    pub unsafe fn page_of(&self, run: u32, tile: u32, step: u32) -> u32 {
        // SAFETY: the run has that tile.
        let entry: Entry = bytemuck::must_cast(unsafe { self.entry(run, tile).load(Relaxed) });
        if entry.laid_by <= step { entry.page } else { 0 }
    }

    /// Gives a page work in the step after the coming grid barrier.
    #[inline(always)]
    pub unsafe fn wake(&self, page: u32, next: u32) {
        // SAFETY: the page exists. This step reads only the other alarm, and all write the same value.
        unsafe {
            let alarms = (&raw mut (*self.headers.add(page as usize)).alarms).cast::<u32>();
            *alarms.add(next as usize % 2) = next + 1;
        }
    }

    /// Wakes a tile that had no page to read in this step. The first to ask finds it one, which the
    /// next step lays. If the pool is full, `count` passes its capacity and the runs are void.
    #[inline(always)]
    pub unsafe fn claim(&self, run: u32, tile: u32, next: u32, count: *mut u32) {
        let bits = |page, laid_by| bytemuck::must_cast(Entry { page, laid_by });
        // SAFETY: the run has that tile, and a new page has no other writer until it is entered.
        unsafe {
            let entry = self.entry(run, tile);
            let page = match entry.compare_exchange(0, bits(0, u32::MAX), Relaxed, Relaxed) {
                Err(taken) => bytemuck::must_cast::<u64, Entry>(taken).page,
                Ok(_) => match AtomicU32::from_ptr(count).fetch_add(1, Relaxed) {
                    page if page >= self.shape.capacity => 0,
                    page => {
                        let header = self.headers.add(page as usize);
                        ((*header).run, (*header).tile, (*header).laid_by) = (run, tile, next + 1);
                        entry.store(bits(page, next + 1), Relaxed);
                        page
                    }
                },
            };
            if page != 0 {
                self.wake(page, next);
            }
        }
    }

    /// Gives both copies of a page their first state. The whole block takes part.
    #[inline(always)]
    pub unsafe fn lay(&self, page: u32, run: u32, tile: u32) {
        for index in (thread::fresh_thread_idx() as usize..CELLS).step_by(thread::block_dim()) {
            let (row, column) = (BORDER + index / WIDTH, BORDER + index % WIDTH);
            // SAFETY: the tile is not of the ring, and no other block uses the page yet.
            unsafe {
                let ground = |row, column| {
                    let (link, cell) = tile::source_of([row as u32, column as u32]);
                    *self.addresses(Self::terrain_start(self.shape.layout.linked(tile, link)), cell)
                        [0]
                };
                let (north, south) = (ground(row - 1, column), ground(row + 1, column));
                let corners = || {
                    let (west, east) = (column - 1, column + 1);
                    [
                        ground(row - 1, west),
                        ground(row - 1, east),
                        ground(row + 1, west),
                        ground(row + 1, east),
                    ]
                };
                let is_rim =
                    cell::is_rim([north, ground(row, column - 1), ground(row, column + 1), south])
                        || (self.shape.is_fv2 && cell::is_rim(corners()));
                let rule = &*self.rules.add(run as usize);
                let (cell, record) = rule.start(ground(row, column), is_rim, self.shape.threshold);
                self.set(page, index, cell, record);
            }
        }
    }

    #[inline(always)]
    unsafe fn set(&self, page: u32, index: usize, cell: Cell<R>, record: Record) {
        // SAFETY: the page has that cell, and it is this thread's alone.
        unsafe {
            for step in 0..2 {
                let [ground, thickness, warmth] =
                    self.addresses(self.page_start(step, page), index);
                (*ground, *thickness, *warmth) = (cell.ground, cell.thickness, cell.warmth);
            }
            *self.records.add(page as usize * CELLS + index) = record;
        }
    }

    /// Lays and enters the page of this block's number.
    #[inline(always)]
    unsafe fn open_page(&self) {
        let page = thread::block_idx() as u32;
        // SAFETY: the page exists, and is this block's alone.
        unsafe {
            if page == 0 {
                for index in (thread::thread_idx()..CELLS).step_by(thread::block_dim()) {
                    self.set(page, index, Cell::zeroed(), Record::BLANK);
                }
                return;
            }
            let Header { run, tile, .. } = *self.headers.add(page as usize);
            self.lay(page, run, tile);
            if thread::thread_idx() == 0 {
                self.entry(run, tile)
                    .store(bytemuck::must_cast(Entry { page, laid_by: 0 }), Relaxed);
            }
        }
    }
}

macro_rules! open_pages {
    ($name:ident, $real:ty) => {
        kernel!(
            /// Lays the pages that runs start with, a block to each.
            ///
            /// # Safety
            /// The arrays are those of a pool, in which those pages have their headers.
            #[launch(module = "lava", threads = 128, shared_bytes = 0)]
            pub unsafe fn $name(
                shape: Shape,
                rules: *const Rule<$real>,
                tables: *mut u64,
                headers: *mut Header,
                cells: *mut $real,
                records: *mut Record,
            ) {
                // SAFETY: the kernel's condition.
                unsafe { Pool { shape, rules, tables, headers, cells, records }.open_page() }
            }
        );
    };
}
open_pages!(open_pages_f32, f32);
open_pages!(open_pages_f64, f64);

const SUM_THREADS: usize = 128;
const SUM_SCRATCH: Shared<f64> = Shared::first(SUM_THREADS / WARP_SIZE);

macro_rules! sum_pages {
    ($name:ident, $real:ty) => {
        kernel!(
            /// Adds up the molten and solid thickness of a page in each block.
            ///
            /// # Safety
            /// `pages` and `records` have a laid page for each block, and `sums` an item.
            #[launch(module = "lava", threads = SUM_THREADS, shared_bytes = SUM_SCRATCH.end())]
            pub unsafe fn $name(pages: *const $real, records: *const Record, sums: *mut f64) {
                let (page, mut sum) = (thread::block_idx(), 0.0);
                // SAFETY: the kernel's condition, and every thread reaches the reduction.
                unsafe {
                    for cell in (thread::thread_idx()..CELLS).step_by(SUM_THREADS) {
                        let molten = *pages.add(page * PAGE_NUMBERS + CELLS + cell);
                        sum +=
                            molten.widen() + (*records.add(page * CELLS + cell)).solid.greater(0.0);
                    }
                    if let Some(sum) = block::reduce(sum, SUM_SCRATCH, |a, b| a + b) {
                        *sums.add(page) = sum;
                    }
                }
            }
        );
    };
}
sum_pages!(sum_pages_f32, f32);
sum_pages!(sum_pages_f64, f64);
