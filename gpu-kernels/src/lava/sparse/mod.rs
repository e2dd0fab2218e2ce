//! A step of the basic model that spends memory traffic and arithmetic only on the cells near lava.
//!
//! A real flow is a web of narrow channels, which wets about a fifth of its tiles' cells. So each copy
//! of a page has a *mask* of the cells that its step stirred: those that had lava, or got some. A block
//! reads only those cells and their neighbours, and lists them, so that whole warps have work:
//!
//! 1. The *senders* are in the masks. Each works out its level.
//! 2. The *receivers* are the tile's own senders, and its cells beside any. Each works out its flows
//!    from the levels, with the same operations as the senders would.
//!
//! A cell that has just dried is still in the mask, so its last change reaches the other copy too. A page
//! sleeps only once both its masks are empty.

mod lists;

use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use bytemuck::Zeroable;

use self::lists::Lists;
use super::cell::{self, Cell, NO_LEVEL, Rule};
use super::jobs::{JOBS, Job};
use super::stage::{Seat, Stage, THREADS, place_of};
use super::step::Step;
use super::tile::{BORDER, CELLS, HEIGHT, Inlet, SIDE_LINKS, STAGE_CELLS, WIDTH};
use crate::simt::math::{Real, set_bits};
use crate::simt::shared::Shared;
use crate::simt::thread;

/// A word for each row of a tile. Bit 1 is its first column.
pub type Masks = [u32; HEIGHT];

/// What a block needs.
pub const fn shared_bytes<R: Real>() -> usize {
    Step::<R, false>::LEVELS.end()
}

impl<R: Real> Step<R, false> {
    const LEVELS: Shared<R> = Lists::<R>::CELLS.then(STAGE_CELLS);

    /// Cells that a job does not read keep what an earlier one left. That only ever multiplies a flow
    /// of 0, so any number will do.
    #[inline(always)]
    pub(super) unsafe fn prepare_sparse() {
        // SAFETY: each cell has one thread, and a barrier comes before the first job.
        let clear = |place| unsafe { Stage::<R, false>::set(place, Cell::zeroed()) };
        (thread::thread_idx()..STAGE_CELLS).step_by(THREADS).for_each(clear);
    }

    #[inline(always)]
    pub(super) unsafe fn run_sparse(&self) {
        // SAFETY: the kernel's condition. Barriers lie between these phases.
        unsafe {
            self.for_each_round(
                #[inline(always)]
                |jobs| {
                    let mut masks = if jobs > 0 { self.fetch_masks(0) } else { [0; 3] };
                    for slot in 0..jobs as usize {
                        let senders = self.open_row(slot, masks);
                        if slot + 1 < jobs as usize {
                            masks = self.fetch_masks(slot + 1);
                        }
                        thread::sync_threads();
                        Lists::<R>::write(senders);
                        thread::sync_threads();
                        let lists = Lists::read();
                        self.stage_listed(slot, lists);
                        Self::send(lists);
                        thread::sync_threads();
                        self.receive(slot, lists);
                    }
                },
            );
        }
    }

    /// Puts the listed cells on the stage, and lets the vents pour.
    #[inline(always)]
    unsafe fn stage_listed(&self, slot: usize, lists: Lists<R>) {
        type S<R> = Stage<R, false>;
        let (seat, threads) = (Seat::mine().0, THREADS as u32);
        // SAFETY: each item has one writer, and each inlet a place of its own.
        unsafe {
            let Job { run, inlets: [first, end], .. } = JOBS.get(slot);
            let number = self.rule_number(run, seat);
            let mut item = seat;
            // Most pages have two for each thread, which are read together.
            while item < lists.len() {
                let has_second = item + threads < lists.len();
                let at =
                    [lists.get(item), lists.get(if has_second { item + threads } else { item })];
                let cells = [self.read(slot, at[0]), self.read(slot, at[1])];
                S::set(place_of(at[0]), cells[0]);
                S::set(place_of(at[1]), cells[1]);
                item += 2 * threads;
            }
            if seat < Rule::<R>::LENGTH {
                S::<R>::RULE_NUMBERS.set(seat as usize, number);
            }
            for turn in 0..STAGE_CELLS.div_ceil(4 * THREADS) {
                let quad = turn * THREADS + seat as usize;
                if quad < STAGE_CELLS / 4 {
                    Self::LEVELS.cast::<[R; 4]>().set(quad, [R::of(NO_LEVEL); 4]);
                }
            }
            thread::sync_threads();
            if first < end {
                for index in (first + seat..end).step_by(THREADS) {
                    let Inlet { place, feed } = *self.inlets.add(index as usize);
                    S::pour(place as usize, *self.depths.add(feed as usize));
                }
                thread::sync_threads();
            }
        }
    }

    #[inline(always)]
    unsafe fn send(lists: Lists<R>) {
        let mut item = Seat::mine().0;
        // SAFETY: the stage and the lists are filled, and each level has one writer.
        unsafe {
            while item < lists.senders() {
                let (place, rule) = (place_of(lists.sender(item)), Stage::<R, false>::RULE.get(0));
                let (cell, grounds, lavas) = Self::with_neighbors(place);
                let level = cell::common_level(
                    cell.thickness,
                    rule.adherence(cell.warmth),
                    cell.tops(grounds, lavas),
                );
                Self::LEVELS.set(place, level);
                item += THREADS as u32;
            }
        }
    }

    /// A cell, and its neighbours' ground and thickness.
    #[inline(always)]
    unsafe fn with_neighbors(place: usize) -> (Cell<R>, cell::Around<R>, cell::Around<R>) {
        type S<R> = Stage<R, false>;
        // SAFETY: the caller's condition.
        unsafe { (S::get(place), S::around(S::GROUND, place), S::around(S::THICKNESS, place)) }
    }

    /// A receiver after its flows and its cooling, and whether it had lava or got some.
    #[inline(always)]
    unsafe fn flowed(rule: &Rule<R>, place: usize) -> (Cell<R>, bool) {
        type S<R> = Stage<R, false>;
        // SAFETY: the stage and the levels are only read meanwhile.
        unsafe {
            let ((cell, grounds, lavas), levels) = (Self::with_neighbors(place), Self::LEVELS);
            let (thickness, _) =
                rule.outflows_at(cell, levels.get(place), cell.tops(grounds, lavas));
            let inflows = rule.inflows(S::around(levels, place), cell.top_from_each(grounds));
            let (mixed, growth) =
                rule.mix(Cell { thickness, ..cell }, inflows, S::around(S::WARMTH, place));
            let zero = R::of(0.0);
            let growth = if mixed.thickness > zero { growth } else { zero };
            (rule.cool(mixed, growth), (cell.thickness > zero) | (mixed.thickness > zero))
        }
    }

    #[inline(always)]
    unsafe fn receive(&self, slot: usize, lists: Lists<R>) {
        let (pool, mut item, zero) = (&self.pool, Seat::mine().0, R::of(0.0));
        let (mut is_any_stirred, mut molten_sides) = (false, None);
        // SAFETY: each of the page's cells has one thread, and its next mask is changed only atomically.
        unsafe {
            let Job { page, inlets, .. } = JOBS.get(slot);
            let (start, has_inlets) = (pool.page_start(self.next, page), inlets[0] < inlets[1]);
            while item < lists.receivers() {
                let (is_sender, on_stage) = (item < lists.own_senders, lists.receiver(item));
                let place = place_of(on_stage);
                let before = Stage::<R, false>::THICKNESS.get(place);
                // What a vent's cell had is lost. To settle a thick cell changes nothing.
                let was_thin = has_inlets | (before <= R::of(pool.shape.threshold));
                let [row, column] = [on_stage[0] - BORDER as u32, on_stage[1] - BORDER as u32];
                let index = (row * WIDTH as u32 + column) as usize;
                let record = pool.records.add(page as usize * CELLS + index);
                // A thin sender will most likely settle.
                if is_sender & was_thin {
                    thread::prefetch(record);
                }
                let (mut cell, is_stirred) = Self::flowed(&Stage::<R, false>::RULE.get(0), place);
                let must_settle = cell::must_settle(cell, was_thin);
                if must_settle {
                    let is_rim = before <= zero && self.is_rim(slot, on_stage);
                    cell =
                        cell::settle(cell, &mut *record, is_rim, pool.shape.threshold, self.number);
                }
                let [ground, thickness, warmth] = pool.addresses(start, index);
                if is_sender | is_stirred {
                    (*thickness, *warmth) = (cell.thickness, cell.warmth);
                    if must_settle | was_thin {
                        *ground = cell.ground;
                    }
                }
                if is_stirred != is_sender {
                    AtomicU32::from_ptr(self.masks_at(start).add(row as usize))
                        .fetch_xor(2 << column, Relaxed);
                }
                is_any_stirred |= is_stirred;
                if cell.thickness > zero {
                    let (last_row, last_column) = (HEIGHT as u32 - 1, WIDTH as u32 - 1);
                    let sides = [row == 0, column == 0, column == last_column, row == last_row];
                    let bits = sides.iter().rev().fold(0, |bits, &it| 2 * bits + u32::from(it));
                    molten_sides = Some(molten_sides.unwrap_or(0) | bits);
                }
                item += THREADS as u32;
            }
            if is_any_stirred {
                pool.wake(page, self.next);
            }
            if let Some(sides) = molten_sides {
                (*pool.headers.add(page as usize)).molten_until = self.number + 1;
                for side in set_bits(sides) {
                    self.wake_link(slot, SIDE_LINKS[0] + 2 * side as usize);
                }
            }
        }
    }

    /// It asks global memory, since the stage may lack some of a receiver's neighbours.
    #[inline(always)]
    unsafe fn is_rim(&self, slot: usize, [row, column]: [u32; 2]) -> bool {
        // SAFETY: the slot has a job, and the cell is the tile's own.
        let ground = |at| unsafe { self.read(slot, at).ground };
        cell::is_rim([
            ground([row - 1, column]),
            ground([row, column - 1]),
            ground([row, column + 1]),
            ground([row + 1, column]),
        ])
    }
}
