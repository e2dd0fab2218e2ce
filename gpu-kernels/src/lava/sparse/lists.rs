//! From a page's masks to the lists of the cells that a step needs.

use crate::lava::jobs::{JOB_LINKS, JOBS, Job};
use crate::lava::pool::PAGE_NUMBERS;
use crate::lava::stage::{Seat, Stage};
use crate::lava::step::Step;
use crate::lava::tile::{
    self, BORDER, CELLS, HEIGHT, LINKS, OWN_COLUMNS, STAGE_CELLS, STAGE_HEIGHT, STAGE_WIDTH, WIDTH,
};
use crate::simt::math::Real;
use crate::simt::shared::Shared;
use crate::simt::warp::{self, WARP_SIZE};

/// A block's lists, each of which one warp makes: the senders of the tile and the cells beside them, and
/// the same for its border. Each pair fills one run of shared memory from both ends.
///
/// Its methods need the conditions of [`Shared`] to hold.
#[derive(Clone, Copy)]
pub struct Lists<R> {
    pub own_senders: u32,
    pub own_others: u32,
    pub border_senders: u32,
    border_others: u32,
    real: core::marker::PhantomData<R>,
}

impl<R: Real> Lists<R> {
    const LENGTHS: Shared<u32> = Stage::<R, false>::WARMTH.then(4);
    /// The row of each cell in the upper half, and its column in the lower.
    pub const CELLS: Shared<u32> = Self::LENGTHS.then(STAGE_CELLS);

    #[inline(always)]
    pub unsafe fn read() -> Self {
        // SAFETY: the caller's condition.
        let [own_senders, own_others, border_senders, border_others] =
            unsafe { Self::LENGTHS.cast::<[u32; 4]>().get(0) };
        Self { own_senders, own_others, border_senders, border_others, real: Default::default() }
    }

    #[inline(always)]
    unsafe fn cell(index: u32) -> [u32; 2] {
        // SAFETY: the caller's condition.
        let both = unsafe { Self::CELLS.get(index as usize) };
        [both >> 16, both & 0xffff]
    }

    #[inline(always)]
    pub fn senders(self) -> u32 {
        self.own_senders + self.border_senders
    }

    #[inline(always)]
    pub unsafe fn sender(self, item: u32) -> [u32; 2] {
        let in_border = (CELLS as u32).wrapping_add(item.wrapping_sub(self.own_senders));
        // SAFETY: the caller's condition.
        unsafe { Self::cell(if item < self.own_senders { item } else { in_border }) }
    }

    #[inline(always)]
    pub fn receivers(self) -> u32 {
        self.own_senders + self.own_others
    }

    /// The senders come first.
    #[inline(always)]
    pub unsafe fn receiver(self, item: u32) -> [u32; 2] {
        let of_other = CELLS as u32 - self.receivers() + item;
        // SAFETY: the caller's condition.
        unsafe { Self::cell(if item < self.own_senders { item } else { of_other }) }
    }

    #[inline(always)]
    pub fn len(self) -> u32 {
        self.receivers() + self.border_senders + self.border_others
    }

    /// Any of the cells.
    #[inline(always)]
    pub unsafe fn get(self, item: u32) -> [u32; 2] {
        let skipped = match item {
            _ if item < self.own_senders => 0,
            _ if item < self.receivers() + self.border_senders => CELLS as u32 - self.receivers(),
            _ => STAGE_CELLS as u32 - self.len(),
        };
        // SAFETY: the caller's condition.
        unsafe { Self::cell(item + skipped) }
    }

    /// The whole block makes this call. Each lane has the senders of the row of its own number.
    #[inline(always)]
    pub unsafe fn write(senders: u32) {
        let (list, row) = (Seat::mine().0 / WARP_SIZE as u32, Seat::mine().0 % WARP_SIZE as u32);
        let (is_of_others, is_of_border) = (list % 2 == 1, list >= 2);
        // SAFETY: the whole warp shuffles, and the running sum gives each row places of its own.
        unsafe {
            let near = warp::shuffle(senders, (row as usize).wrapping_sub(1))
                | warp::shuffle_down(senders, 1);
            let kind = if is_of_others {
                (near | senders << 1 | senders >> 1) & !senders
            } else {
                senders
            };
            let mut columns = kind & if is_of_border { !own_in(row) } else { own_in(row) };
            // The outer two columns have no bits.
            let ends = if is_of_others & is_of_border { senders } else { 0 };
            let (west, east) = (ends & 1, ends >> (WARP_SIZE - 1));
            let count = columns.count_ones() + west + east;
            let through = warp::running_sum(count);
            let total = warp::shuffle(through, WARP_SIZE - 1);
            let (start, end) = if is_of_border { (CELLS, STAGE_CELLS) } else { (0, CELLS) };
            let mut index =
                through - count + if is_of_others { end as u32 - total } else { start as u32 };
            let mut push = |column: u32| {
                Self::CELLS.set(index as usize, row << 16 | column);
                index += 1;
            };
            if west != 0 {
                push(0);
            }
            while columns != 0 {
                let last = columns.ilog2();
                push(1 + last);
                columns ^= 1 << last;
            }
            if east != 0 {
                push(STAGE_WIDTH as u32 - 1);
            }
            if row == 0 {
                Self::LENGTHS.set(list as usize, total);
            }
        }
    }
}

/// The tile's own cells in a row of the stage.
#[inline(always)]
fn own_in(row: u32) -> u32 {
    if row.wrapping_sub(BORDER as u32) < HEIGHT as u32 { OWN_COLUMNS } else { 0 }
}

impl<R: Real> Step<R, false> {
    /// The masks of the copy of a page that has this start.
    #[inline(always)]
    pub(super) fn masks_at(&self, start: u32) -> *mut u32 {
        let copy = (start - self.pool.page_start(0, 0)) / PAGE_NUMBERS as u32;
        self.masks.wrapping_add(copy as usize).cast()
    }

    /// The words of the three pages that this lane's row of a job's stage crosses.
    #[inline(always)]
    pub(super) unsafe fn fetch_masks(&self, slot: usize) -> [u32; 3] {
        let row = (Seat::mine().0 % WARP_SIZE as u32).min(STAGE_HEIGHT as u32 - 1);
        let (west, cell) = tile::source_of([row, 0]);
        // SAFETY: the slot has a job, and no thread writes these copies in this step.
        let word = |link| unsafe {
            *self.masks_at(JOB_LINKS.get(slot * LINKS + link).lava).add(cell / WIDTH)
        };
        [word(west), word(west + 1), word(west + 2)]
    }

    /// Starts the page's next mask as its present one, and wakes the page if that has a bit. It returns
    /// the senders in this lane's row, with the vents.
    #[inline(always)]
    pub(super) unsafe fn open_row(&self, slot: usize, [west, middle, east]: [u32; 3]) -> u32 {
        let row = Seat::mine().0 % WARP_SIZE as u32;
        let mut senders = (west >> WIDTH) & 1 | middle | (east << WIDTH) & (2 << WIDTH);
        // SAFETY: the slot has a job, and only this block uses the next mask.
        unsafe {
            let Job { page, inlets: [first, end], .. } = JOBS.get(slot);
            for inlet in first..end {
                let place = (*self.inlets.add(inlet as usize)).place;
                let column = (place % STAGE_WIDTH as u32).wrapping_sub(1);
                senders |=
                    if place / STAGE_WIDTH as u32 == row { 1_u32.unbounded_shl(column) } else { 0 };
            }
            if Seat::mine().0 == row && own_in(row) != 0 {
                let next = self.masks_at(self.pool.page_start(self.next, page));
                *next.add(row as usize - BORDER) = senders & OWN_COLUMNS;
                if middle != 0 {
                    self.pool.wake(page, self.next);
                }
            }
        }
        if (1..STAGE_HEIGHT as u32 - 1).contains(&row) { senders } else { 0 }
    }
}
