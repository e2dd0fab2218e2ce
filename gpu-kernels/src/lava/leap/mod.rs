//! Several steps of the basic model between two grid barriers, for flows too small to fill a card.
//!
//! Such a step spends most of its time at the barrier and on the chain of reads after it. So a block takes a
//! *field* into shared memory: a tile and two rings of cells for each step of a *leap*. Each step spoils
//! two more rings, and the tile's own cells stay true. The blocks next door repeat that work.
//!
//! Lava moves one cell in a step, so molten cells and vents wake every tile that is within a leap of them.

mod field;

use self::field::{FIELD_HEIGHT, FIELD_WIDTH, Field, PLACES, RINGS, ROW, place_of};
use super::advance::Stretch;
use super::cell::{self, NO_LEVEL, Rule};
use super::jobs::JOBS;
use super::step::Step;
use super::tile::{self, BORDER, CELLS, HEIGHT, Inlet, LINKS, OWN_LINK, STAGE_WIDTH, WIDTH};
use crate::simt::math::{Real, set_bits};
use crate::simt::warp::WARP_SIZE;
use crate::simt::{thread, unroll};

/// The steps of a leap. It is odd, so that the copies of a page take turns as they do with single steps.
const STEPS: u32 = 3;

/// A block has a thread for every two cells within the outer ring.
pub const THREADS: u32 =
    ((FIELD_WIDTH - 2) * (FIELD_HEIGHT - 2) / 2).next_multiple_of(WARP_SIZE as u32);

/// What a block needs.
pub const fn shared_bytes<R: Real>() -> usize {
    Field::<R>::RECORDS.end()
}
const _: () = assert!(shared_bytes::<f64>() <= 64 << 10, "every card has this much");

/// The steps to take at once from this one on. A stretch begins and ends with a single step, since the
/// kernel before or after it may be one that wakes fewer tiles, and copies less of the ground.
#[inline(always)]
pub fn length(stretch: Stretch, step: u32) -> u32 {
    if step == stretch.first || step + STEPS >= stretch.end { 1 } else { STEPS }
}

/// The links to the tiles that lava on one of a tile's cells can reach in a leap, a bit for each.
#[inline(always)]
fn links_within_reach([row, column]: [u32; 2]) -> u32 {
    let (down, across) =
        ([row + 1, 0, HEIGHT as u32 - row], [column + 1, 0, WIDTH as u32 - column]);
    let mut links = 0;
    unroll!(link in [0, 1, 2, 3, 4, 5, 6, 7, 8] {
        links |= u32::from(down[link / 3] + across[link % 3] <= STEPS) << link;
    });
    links
}

impl<R: Real> Step<R, false> {
    #[inline(always)]
    pub(super) unsafe fn run_leap(&self) {
        // SAFETY: the kernel's condition. Barriers lie between these phases.
        unsafe {
            self.for_each_round(
                #[inline(always)]
                |jobs| {
                    for slot in 0..jobs as usize {
                        let (inlets, mut links) = (self.inlets_of_link(slot), 0);
                        self.fill_field(slot);
                        for step in self.number..self.next {
                            thread::sync_threads();
                            links |= self.pour_inlets(inlets, step);
                            thread::sync_threads();
                            links |= u32::from(self.step_field(slot, step)) << OWN_LINK;
                        }
                        thread::sync_threads();
                        links |= self.store_field(slot);
                        self.wake_links(slot, links);
                    }
                },
            );
        }
    }

    /// Its barrier ends the last job's use of the field.
    #[inline(always)]
    unsafe fn fill_field(&self, slot: usize) {
        const { assert!(PLACES <= 3 * THREADS as usize && CELLS <= THREADS as usize) };
        let seat = thread::fresh_thread_idx();
        let place = |turn: usize| (seat + turn as u32 * THREADS) as usize;
        // SAFETY: the slot has a job, and each item has one writer.
        unsafe {
            // With no branch between them, all these reads are under way before the first is waited for.
            let read = |turn| {
                let place = place(turn).min(PLACES - 1) as u32;
                let at = [place / FIELD_WIDTH, place % FIELD_WIDTH];
                self.read_source(slot, tile::source_with_border(RINGS, at))
            };
            let (job, cells) = (JOBS.get(slot), [read(0), read(1), read(2)]);
            let record =
                *self.pool.records.add(job.page as usize * CELLS + place(0).min(CELLS - 1));
            let number = self.rule_number(job.run, seat);

            thread::sync_threads();
            unroll!(turn in [0, 1, 2] {
                if place(turn) < PLACES {
                    Field::set(place(turn), cells[turn]);
                    Field::LEVELS.set(place(turn), R::of(NO_LEVEL));
                }
            });
            if place(0) < CELLS {
                Field::<R>::RECORDS.set(place(0), record);
            }
            if seat < Rule::<R>::LENGTH {
                Field::<R>::RULE_NUMBERS.set(place(0), number);
            }
        }
    }

    /// The first and the end of the inlets at the link of this warp's number, if there is one.
    #[inline(always)]
    unsafe fn inlets_of_link(&self, slot: usize) -> [u32; 2] {
        let link = thread::fresh_thread_idx() as usize / WARP_SIZE;
        // SAFETY: the slot has a job, and no step changes a page's inlets.
        let of =
            |link| unsafe { (*self.pool.headers.add(self.page_at(slot, link) as usize)).inlets };
        if link < LINKS { of(link) } else { [0; 2] }
    }

    /// Pours at those of a warp's inlets that are on the field, and are their own tile's. It returns the
    /// other tiles that the job's own vents can reach.
    #[inline(always)]
    unsafe fn pour_inlets(&self, [first, end]: [u32; 2], step: u32) -> u32 {
        let seat = thread::fresh_thread_idx();
        let (link, mut index) = (seat / WARP_SIZE as u32, first + seat % WARP_SIZE as u32);
        let mut links = 0;
        while index < end {
            // SAFETY: the inlet is in bounds, and no other one has its cell in its own tile.
            unsafe {
                let Inlet { place, feed } = *self.inlets.add(index as usize);
                let depth = *self.depths.add(((step - self.number) * self.feeds + feed) as usize);
                let row = (place / STAGE_WIDTH as u32).wrapping_sub(BORDER as u32);
                let column = (place % STAGE_WIDTH as u32).wrapping_sub(BORDER as u32);
                if row < HEIGHT as u32 && column < WIDTH as u32 {
                    let at = [
                        (RINGS + row + link / 3 * HEIGHT as u32).wrapping_sub(HEIGHT as u32),
                        (RINGS + column + link % 3 * WIDTH as u32).wrapping_sub(WIDTH as u32),
                    ];
                    if at[0] < FIELD_HEIGHT && at[1] < FIELD_WIDTH {
                        let place = place_of(at);
                        Field::set(place, Field::<R>::RULE.get(0).pour(Field::get(place), depth));
                    }
                    links |=
                        if link == OWN_LINK as u32 { links_within_reach([row, column]) } else { 0 };
                }
            }
            index += WARP_SIZE as u32;
        }
        links & !(1 << OWN_LINK)
    }

    /// Steps this thread's two cells, and says whether one of the tile's own had lava or got some. The whole
    /// block makes this call.
    #[inline(always)]
    unsafe fn step_field(&self, slot: usize, step: u32) -> bool {
        let (pool, zero, mut is_stirred) = (&self.pool, R::of(0.0), false);
        let pair = field::pair_of(thread::fresh_thread_idx(), self.next - 1 - step);
        // SAFETY: each cell has one thread, and the barrier lies between its neighbours' reads and its write.
        unsafe {
            let sent = match pair {
                Some(upper) => Field::<R>::send(place_of(upper)),
                None => None,
            };
            thread::sync_threads();
            let (Some(upper), Some(sent)) = (pair, sent) else { return false };
            let mut cells = Field::receive(place_of(upper), &sent);
            unroll!(k in [0, 1] {
                let [row, column] = [(upper[0] + k as u32).wrapping_sub(RINGS), upper[1].wrapping_sub(RINGS)];
                let (is_own, is_molten) = ((row < HEIGHT as u32) & (column < WIDTH as u32), cells[k].thickness > zero);
                is_stirred |= is_own & (is_molten | sent[k].had_lava);
                // With the record at hand, it is cheaper to settle any lava than to ask if that is needed.
                if is_molten {
                    let index = if is_own { (row * WIDTH as u32 + column) as usize } else { 0 };
                    let mut record = if is_own { Field::<R>::RECORDS.get(index) } else { cell::Record::BLANK };
                    cells[k] = cell::settle(cells[k], &mut record, sent[k].is_rim, pool.shape.threshold, step);
                    if is_own {
                        Field::<R>::RECORDS.set(index, record);
                    }
                }
                if is_own & (cells[k].thickness > zero) {
                    (*pool.headers.add(JOBS.get(slot).page as usize)).molten_until = step + 1;
                }
                Field::set(place_of(upper) + k * ROW, cells[k]);
            });
        }
        is_stirred
    }

    /// Writes one of the tile's cells to its page, and returns the tiles that its lava can reach.
    #[inline(always)]
    unsafe fn store_field(&self, slot: usize) -> u32 {
        let (pool, index) = (&self.pool, thread::fresh_thread_idx());
        if index >= CELLS as u32 {
            return 0;
        }
        let [row, column] = [index / WIDTH as u32, index % WIDTH as u32];
        // SAFETY: nothing writes the field meanwhile, and this cell of the page is this thread's alone.
        unsafe {
            let (page, index) = (JOBS.get(slot).page, index as usize);
            let cell = Field::<R>::get(place_of([RINGS + row, RINGS + column]));
            let [ground, thickness, warmth] =
                pool.addresses(pool.page_start(self.next, page), index);
            (*ground, *thickness, *warmth) = (cell.ground, cell.thickness, cell.warmth);
            *pool.records.add(page as usize * CELLS + index) = Field::<R>::RECORDS.get(index);
            if cell.thickness > R::of(0.0) { links_within_reach([row, column]) } else { 0 }
        }
    }

    #[inline(always)]
    unsafe fn wake_links(&self, slot: usize, links: u32) {
        let layout = self.pool.shape.layout;
        for link in set_bits(links).map(|it| it as usize) {
            // SAFETY: the slot has a job, and the tiles of the ring are left out.
            unsafe {
                let has_page = self.page_at(slot, link) != 0;
                if has_page || layout.corner(layout.linked(JOBS.get(slot).tile, link)).is_some() {
                    self.wake_link(slot, link);
                }
            }
        }
    }
}
