//! A tile and its wide border in a block's shared memory, and the arithmetic of a step on them.

use bytemuck::Zeroable;

use super::STEPS;
use crate::lava::cell::{self, Around, Cell, NO_LEVEL, Record};
use crate::lava::planes::Planes;
use crate::lava::tile::{BORDER, CELLS, HEIGHT, WIDTH};
use crate::simt::math::Real;
use crate::simt::shared::Shared;
use crate::simt::unroll;

/// The rings of a field that belong to other tiles.
pub const RINGS: u32 = STEPS * BORDER as u32;
pub const FIELD_WIDTH: u32 = WIDTH as u32 + 2 * RINGS;
pub const FIELD_HEIGHT: u32 = HEIGHT as u32 + 2 * RINGS;
/// From a place to the one below it.
pub const ROW: usize = FIELD_WIDTH as usize;
pub const PLACES: usize = ROW * FIELD_HEIGHT as usize;

/// Its functions need the conditions of [`Shared`] to hold.
pub type Field<R> = Planes<R, PLACES, false>;

/// What a cell's step carries across the barrier, after which its neighbours are overwritten.
#[derive(Clone, Copy, Zeroable)]
pub struct Sent<R> {
    kept: Cell<R>,
    /// Its own top, from each neighbour's ground.
    tops: Around<R>,
    warmths: Around<R>,
    pub had_lava: bool,
    pub is_rim: bool,
}

#[inline(always)]
pub fn place_of([row, column]: [u32; 2]) -> usize {
    (row * FIELD_WIDTH + column) as usize
}

/// The upper of the two cells that a thread has, in a step that so many more follow. Only the cells that
/// can still matter to the tile have threads.
#[inline(always)]
pub fn pair_of(thread: u32, steps_after: u32) -> Option<[u32; 2]> {
    /// The threads fill strips this wide, so that a warp's cells are compact, and often all dry.
    const STRIP: u32 = 4;
    let rings = steps_after * BORDER as u32 + 1;
    let (pairs, first) = (HEIGHT as u32 / 2 + rings, RINGS - rings);
    let (strip, pair) = (thread / STRIP / pairs, thread / STRIP % pairs);
    (strip * STRIP < WIDTH as u32 + 2 * rings)
        .then(|| [first + 2 * pair, first + strip * STRIP + thread % STRIP])
}

impl<R: Real> Field<R> {
    pub const LEVELS: Shared<R> = Self::WARMTH.then(PLACES);
    /// Those of the tile's own cells.
    pub const RECORDS: Shared<Record> = Self::LEVELS.then(CELLS);

    /// An array's items for the pair of cells from this place down, each with those around it.
    #[inline(always)]
    unsafe fn pair(array: Shared<R>, upper: usize) -> [(R, Around<R>); 2] {
        // SAFETY: the caller's condition.
        let (get, lower) = (|place| unsafe { array.get(place) }, upper + ROW);
        let (first, second) = (get(upper), get(lower));
        [
            (first, [get(upper - ROW), get(upper - 1), get(upper + 1), second]),
            (second, [first, get(lower - 1), get(lower + 1), get(lower + ROW)]),
        ]
    }

    /// Publishes the levels of a pair of cells. It gives nothing if no lava is on or beside them.
    #[inline(always)]
    pub unsafe fn send(upper: usize) -> Option<[Sent<R>; 2]> {
        // SAFETY: the cells are only read meanwhile, and each level has one writer.
        unsafe {
            let lavas = Self::pair(Self::THICKNESS, upper);
            if cell::sum(lavas[0].1) + cell::sum(lavas[1].1) <= R::of(0.0) {
                unroll!(k in [0, 1] { Self::LEVELS.set(upper + k * ROW, R::of(NO_LEVEL)) });
                return None;
            }
            let (grounds, warmths) =
                (Self::pair(Self::GROUND, upper), Self::pair(Self::WARMTH, upper));
            let (rule, mut sent) = (Self::RULE.get(0), [Sent::zeroed(); 2]);
            unroll!(k in [0, 1] {
                let ((ground, grounds), (thickness, lavas), (warmth, warmths)) = (grounds[k], lavas[k], warmths[k]);
                let cell = Cell { ground, thickness, warmth };
                let tops = cell.tops(grounds, lavas);
                let level = cell::common_level(thickness, rule.adherence(warmth), tops);
                Self::LEVELS.set(upper + k * ROW, level);
                let kept = Cell { thickness: rule.outflows_at(cell, level, tops).0, ..cell };
                let (had_lava, is_rim) = (thickness > R::of(0.0), cell::is_rim(grounds));
                sent[k] = Sent { kept, tops: cell.top_from_each(grounds), warmths, had_lava, is_rim };
            });
            Some(sent)
        }
    }

    /// A pair of cells after their inflows and their cooling.
    #[inline(always)]
    pub unsafe fn receive(upper: usize, sent: &[Sent<R>; 2]) -> [Cell<R>; 2] {
        // SAFETY: the levels are only read meanwhile.
        let (rule, levels) = unsafe { (Self::RULE.get(0), Self::pair(Self::LEVELS, upper)) };
        let (mut cells, mut growths) = ([Cell::zeroed(); 2], [R::of(0.0); 2]);
        unroll!(k in [0, 1] {
            let Sent { kept, tops, warmths, .. } = sent[k];
            let (cell, growth) = rule.mix(kept, rule.inflows(levels[k].1, tops), warmths);
            (cells[k], growths[k]) = (cell, if cell.thickness > R::of(0.0) { growth } else { R::of(0.0) });
        });
        match growths[0].greater(growths[1]) > R::of(cell::SLIGHT_GROWTH) {
            true => [rule.cool(cells[0], growths[0]), rule.cool(cells[1], growths[1])],
            false => {
                [rule.cool_slightly(cells[0], growths[0]), rule.cool_slightly(cells[1], growths[1])]
            }
        }
    }
}
