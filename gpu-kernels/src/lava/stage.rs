//! A tile and its border in a block's shared memory, and the block's arithmetic on them.

use bytemuck::Zeroable;

use super::cell::{self, Cell, Rule};
use super::fv2::Ring;
use super::planes::Planes;
use super::tile::{HEIGHT, STAGE_CELLS, STAGE_HEIGHT, STAGE_WIDTH};
use crate::simt::math::Real;
use crate::simt::shared::Shared;
use crate::simt::warp::WARP_SIZE;
use crate::simt::{thread, unroll, warp};

/// A thread has this many cells of one column, so their flows north and south stay in registers.
pub const ROWS: usize = 5;
pub const THREADS: usize = (HEIGHT + 2) / ROWS * WARP_SIZE;

/// Repeats a block for each of a thread's cells.
macro_rules! for_rows {
    ($index:ident $body:block) => {
        $crate::simt::unroll!($index in [0, 1, 2, 3, 4] $body)
    };
}
pub(super) use for_rows;

/// A thread's place in its block, which gives it its cells.
#[derive(Clone, Copy)]
pub struct Seat(pub u32);

impl Seat {
    /// The remainder changes nothing, but tells the compiler which rows are the tile's own.
    #[inline(always)]
    pub fn mine() -> Self {
        Self(thread::fresh_thread_idx() % THREADS as u32)
    }

    /// The row and column of one of its cells.
    #[inline(always)]
    pub fn cell(self, k: usize) -> [u32; 2] {
        let (warp, lane) = (self.0 / WARP_SIZE as u32, self.0 % WARP_SIZE as u32);
        [1 + warp * ROWS as u32 + k as u32, 1 + lane]
    }

    /// Whether it loads a cell of the outer ring too.
    #[inline(always)]
    pub fn has_outer_cell(self) -> bool {
        self.0 < 2 * (STAGE_WIDTH + STAGE_HEIGHT - 2) as u32
    }

    /// The row and column of that cell, or else of some cell that another thread has.
    #[inline(always)]
    pub fn outer_cell(self) -> [u32; 2] {
        let (last_row, last_column) = (STAGE_HEIGHT as u32 - 1, STAGE_WIDTH as u32 - 1);
        let (far_side, along) = (self.0 % 2, self.0 / 2);
        match along <= last_column {
            true => [far_side * last_row, along],
            false => [(along - last_column).min(last_row), far_side * last_column],
        }
    }
}

/// What a thread carries from global memory to the stage.
#[derive(Zeroable)]
pub struct Load<R> {
    pub own: [Cell<R>; ROWS],
    pub outer: Cell<R>,
    /// One of the numbers of the run's rule.
    pub rule_number: R,
}

/// Its functions need the conditions of [`Shared`] to hold.
pub type Stage<R, const FV2: bool> = Planes<R, STAGE_CELLS, FV2>;

#[inline(always)]
pub fn place_of([row, column]: [u32; 2]) -> usize {
    (row * STAGE_WIDTH as u32 + column) as usize
}

impl<R: Real, const FV2: bool> Stage<R, FV2> {
    /// The flows out of each thread's first row and its last: straight, and for fv2 to the west and east.
    const NORTHWARD: Shared<R> = Self::WARMTH.then(if FV2 { 3 * THREADS } else { THREADS });
    pub const SOUTHWARD: Shared<R> = Self::NORTHWARD.then(if FV2 { 3 * THREADS } else { THREADS });

    #[inline(always)]
    pub unsafe fn around(array: Shared<R>, place: usize) -> cell::Around<R> {
        let (north, south) = (place - STAGE_WIDTH, place + STAGE_WIDTH);
        // SAFETY: the caller's condition.
        unsafe { [array.get(north), array.get(place - 1), array.get(place + 1), array.get(south)] }
    }

    #[inline(always)]
    unsafe fn ring(array: Shared<R>, place: usize) -> Ring<R> {
        let (north, south) = (place - STAGE_WIDTH, place + STAGE_WIDTH);
        // SAFETY: the caller's condition.
        unsafe {
            let corners = [
                array.get(north - 1),
                array.get(north + 1),
                array.get(south - 1),
                array.get(south + 1),
            ];
            [Self::around(array, place), corners]
        }
    }

    #[inline(always)]
    pub unsafe fn fill(seat: Seat, load: &Load<R>) {
        // SAFETY: no two threads have one cell.
        unsafe {
            for_rows!(k { Self::set(place_of(seat.cell(k)), load.own[k]) });
            if seat.has_outer_cell() {
                Self::set(place_of(seat.outer_cell()), load.outer);
            }
            if seat.0 < Rule::<R>::LENGTH {
                Self::RULE_NUMBERS.set(seat.0 as usize, load.rule_number);
            }
        }
    }

    #[inline(always)]
    pub unsafe fn pour(place: usize, depth: R) {
        // SAFETY: the caller's condition.
        unsafe {
            let (rule, cell) = (Self::RULE.get(0), Self::get(place));
            Self::set(place, if FV2 { rule.fv2_pour(cell, depth) } else { rule.pour(cell, depth) });
        }
    }

    #[inline(always)]
    pub unsafe fn is_rim(cell: [u32; 2]) -> bool {
        // SAFETY: the caller's condition.
        unsafe {
            cell::is_rim(Self::around(Self::GROUND, place_of(cell)))
                | (FV2 && cell::is_rim(Self::ring(Self::GROUND, place_of(cell))[1]))
        }
    }

    /// What a cell keeps, and its outflows. The basic model has none to the corners.
    #[inline(always)]
    unsafe fn send(rule: &Rule<R>, place: usize, thickness: R) -> (R, Ring<R>) {
        // SAFETY: the caller's condition.
        unsafe {
            let cell = Cell { thickness, ..Self::get(place) };
            let adherence = rule.adherence(cell.warmth);
            if FV2 {
                let (grounds, lavas) =
                    (Self::ring(Self::GROUND, place), Self::ring(Self::THICKNESS, place));
                return rule.fv2_outflows(cell, adherence, grounds, lavas);
            }
            let (grounds, lavas) =
                (Self::around(Self::GROUND, place), Self::around(Self::THICKNESS, place));
            let (kept, flows) = rule.outflows(cell, adherence, grounds, lavas);
            (kept, [flows, [R::of(0.0); 4]])
        }
    }

    /// The inflows of a thread's cells, given their outflows. The whole block makes this call.
    #[inline(always)]
    unsafe fn exchange(seat: Seat, outflows: &[Ring<R>; ROWS]) -> [Ring<R>; ROWS] {
        let (index, [first, .., last], mut inflows) = (seat.0 as usize, outflows, *outflows);
        let (above, below) =
            ((index + THREADS - WARP_SIZE) % THREADS, (index + WARP_SIZE) % THREADS);
        // SAFETY: each thread writes its own items, which others read only after the barrier.
        unsafe {
            Self::NORTHWARD.set(index, first[0][0]);
            Self::SOUTHWARD.set(index, last[0][3]);
            if FV2 {
                unroll!(side in [0, 1] {
                    Self::NORTHWARD.set((1 + side) * THREADS + index, first[1][side]);
                    Self::SOUTHWARD.set((1 + side) * THREADS + index, last[1][2 + side]);
                });
            }
            thread::sync_threads();

            let from_west = |flow: R| warp::shuffle(flow, index.wrapping_sub(1));
            let from_east = |flow: R| warp::shuffle_down(flow, 1);
            for_rows!(k {
                let down = |way: usize, ring: usize, side: usize| match k.checked_sub(1) {
                    Some(row) => outflows[row][ring][side],
                    None => Self::SOUTHWARD.get(way * THREADS + above),
                };
                let up = |way: usize, ring: usize, side: usize| match outflows.get(k + 1) {
                    Some(row) => row[ring][side],
                    None => Self::NORTHWARD.get(way * THREADS + below),
                };
                let (west, east) = (from_west(outflows[k][0][2]), from_east(outflows[k][0][1]));
                inflows[k][0] = [down(0, 0, 3), west, east, up(0, 0, 0)];
                if FV2 {
                    inflows[k][1] = [
                        from_west(down(2, 1, 3)),
                        from_east(down(1, 1, 2)),
                        from_west(up(2, 1, 1)),
                        from_east(up(1, 1, 0)),
                    ];
                }
            });
        }
        inflows
    }

    /// This thread's cells after their flows and their cooling, and whether any had lava or got some.
    /// Only the tile's own are true. The whole block makes this call.
    ///
    /// A branch takes in all of a thread's cells, so that their long chains of arithmetic overlap.
    #[inline(always)]
    pub unsafe fn advance(seat: Seat) -> ([Cell<R>; ROWS], bool) {
        let (place, zero) = (|k| place_of(seat.cell(k)), R::of(0.0));
        let (mut cells, mut outflows) = ([Cell::<R>::zeroed(); ROWS], [[[zero; 4]; 2]; ROWS]);
        // SAFETY: nothing writes the cells meanwhile, and all threads reach the exchange.
        unsafe {
            let mut is_wet = false;
            for_rows!(k {
                cells[k].thickness = Self::THICKNESS.get(place(k));
                is_wet |= cells[k].thickness > zero;
            });
            if is_wet {
                let rule = Self::RULE.get(0);
                for_rows!(k {
                    (cells[k].thickness, outflows[k]) = Self::send(&rule, place(k), cells[k].thickness);
                });
            }
            let (inflows, mut is_reached) = (Self::exchange(seat, &outflows), false);
            for_rows!(k {
                is_reached |= cells[k].thickness + cell::sum(inflows[k][0]) > zero;
                is_reached |= FV2 && cell::sum(inflows[k][1]) > zero;
            });
            if is_wet | is_reached {
                let (rule, mut growths, mut has_film) = (Self::RULE.get(0), [zero; ROWS], false);
                for_rows!(k {
                    cells[k].warmth = Self::WARMTH.get(place(k));
                    (cells[k], growths[k]) = match FV2 {
                        true => rule.fv2_mix(cells[k], inflows[k], Self::ring(Self::WARMTH, place(k))),
                        false => rule.mix(cells[k], inflows[k][0], Self::around(Self::WARMTH, place(k))),
                    };
                    has_film |= growths[k] > R::of(cell::SLIGHT_GROWTH);
                });
                if has_film {
                    for_rows!(k { cells[k] = rule.cool(cells[k], growths[k]) });
                } else {
                    for_rows!(k { cells[k] = rule.cool_slightly(cells[k], growths[k]) });
                }
            }
            // To read these again is cheaper than to keep them in registers.
            for_rows!(k { cells[k].ground = Self::GROUND.get(place(k)) });
            (cells, is_wet | is_reached)
        }
    }
}
