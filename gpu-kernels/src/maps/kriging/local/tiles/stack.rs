//! The matrix that some cells of a tile share, and the factoring of its core.
//!
//! Its rows are the *core* of samples that all those cells use, the *fringe* that some use, the
//! [`Terms`], and the tile's cells. Its columns are all but the cells. Once the core is eliminated,
//! the rest is the Schur complement, from which each cell picks its own few rows and columns.
//!
//! The terms and the cells have fixed rows, and the samples end just above them. Items that no cell
//! needs are worked out too, from whatever lies there, wherever that saves a branch.

use super::{CELLS, MOST_NEIGHBORS};
use crate::maps::geometry::Position;
use crate::maps::kriging::{Rule, Terms, pivot_scale};
use crate::simt::math::Real;
use crate::simt::shared::Shared;
use crate::simt::warp::{self, WARP_SIZE, lane_id};
use crate::simt::{thread, unroll};

/// Each lane takes two at most.
const ROWS: u32 = 2 * WARP_SIZE as u32;
pub const FIRST_TERM: u32 = MOST_NEIGHBORS as u32;
pub const FIRST_CELL: u32 = ROWS - CELLS as u32;
/// The columns that are worked out together. The terms are one such.
const PANEL: u32 = FIRST_CELL - FIRST_TERM;
const _: () = assert!(PANEL == 4);

/// Column by column. Those of a panel have the rows from its first column on.
const ITEMS: Shared<f64> = Shared::first((start_of(FIRST_CELL) + FIRST_CELL) as usize);
/// For each row, axis by axis.
const POSITIONS: Shared<f64> = ITEMS.then(3 * ROWS as usize);
pub const SHARED_BYTES: usize = POSITIONS.end();

/// Where a column's row 0 would be.
#[inline(always)]
pub const fn start_of(column: u32) -> u32 {
    let left = column / PANEL * PANEL;
    left * (ROWS + PANEL / 2 - left / 2) + (column - left) * (ROWS - left) - left
}

/// An item on or below the diagonal, given the [start of](start_of) its column.
///
/// # Safety
/// A barrier follows its last change.
#[inline(always)]
pub unsafe fn item(row: u32, start: u32) -> f64 {
    // SAFETY: the caller's condition.
    unsafe { ITEMS.get((start + row) as usize) }
}

/// The covariances of a stack with so many samples.
#[inline(always)]
const fn pair_count(samples: u32) -> u32 {
    samples * (samples + 2 * CELLS as u32 - 1) / 2
}

/// The place, the column and the row of each covariance, in 16, 8 and 8 bits. The last columns come
/// first, so any stack's are a prefix. Adjacent lanes take adjacent ones, which lie in different banks.
static PAIRS: [u32; pair_count(FIRST_TERM) as usize] = {
    let (mut pairs, mut next, mut column) = ([0; _], 0, FIRST_TERM);
    while column > 0 {
        let mut row = column;
        column -= 1;
        while row < ROWS {
            row = if row == FIRST_TERM { FIRST_CELL } else { row };
            pairs[next] = (start_of(column) + row) << 16 | column << 8 | row;
            (next, row) = (next + 1, row + 1);
        }
    }
    pairs
};

/// Gives every item a value. A block of one warp does this first.
///
/// # Safety
/// Every lane makes this same call.
#[inline(always)]
pub unsafe fn clear() {
    // SAFETY: each item has one writer.
    unsafe {
        (lane_id()..ITEMS.end() / 8).step_by(WARP_SIZE).for_each(|place| ITEMS.set(place, 0.0));
        thread::sync_threads();
    }
}

/// Every lane of a block of one warp calls each method, in order.
#[derive(Clone, Copy)]
pub struct Stack {
    /// The first row of the core.
    pub core: u32,
    /// That of the fringe.
    pub fringe: u32,
}

impl Stack {
    #[inline(always)]
    unsafe fn set_position(row: u32, position: Position) {
        // SAFETY: the row has one writer.
        unroll!(axis in [0, 1, 2] { unsafe { POSITIONS.set(axis * ROWS as usize + row as usize, position[axis]) } });
    }

    /// Only the lane that has a sample makes this call.
    #[inline(always)]
    pub unsafe fn enter_sample(self, row: u32, position: Position, terms: Terms) {
        let column = ITEMS.from(start_of(row));
        // SAFETY: these items are this sample's alone.
        unsafe {
            Self::set_position(row, position);
            column.set(row as usize, 1.0);
            unroll!(term in [0, 1, 2, 3] { column.set(FIRST_TERM as usize + term, terms[term]) });
        }
    }

    /// Takes the position of this lane's cell, and fills in the rest.
    #[inline(always)]
    pub unsafe fn fill(self, rule: &Rule, at: Position) {
        const STEP: usize = 4;
        let (lane, count) = (lane_id() as u32, pair_count(FIRST_TERM - self.core));
        // SAFETY: each item has one writer, and a barrier follows the positions.
        unsafe {
            if lane < CELLS as u32 {
                Self::set_position(FIRST_CELL + lane, at);
            }
            // The terms' own panel, and the columns of the first that come before the core.
            let left = self.core / PANEL * PANEL;
            let clear = |first: u32, columns: u32| {
                let (zeros, mut place) = (ITEMS.from(start_of(first) + first), lane);
                while place < columns * (ROWS - first) {
                    zeros.set(place as usize, 0.0);
                    place += WARP_SIZE as u32;
                }
            };
            clear(FIRST_TERM, PANEL);
            clear(left, self.core - left);
            thread::sync_threads();

            let position = |row: u32| {
                let coordinate = |axis: u32| POSITIONS.from(axis * ROWS).get(row as u8 as usize);
                [coordinate(0), coordinate(1), coordinate(2)]
            };
            let mut first = lane;
            while first < count {
                let number = |it: usize| first + (it * WARP_SIZE) as u32;
                let pair = |it| *PAIRS.get_unchecked(number(it).min(count - 1) as usize);
                let pairs = [pair(0), pair(1), pair(2), pair(3)];
                let found: [f64; STEP] =
                    rule.covariance.of(|it| [position(pairs[it] >> 8), position(pairs[it])]);
                unroll!(it in [0, 1, 2, 3] {
                    if number(it) < count {
                        ITEMS.set((pairs[it] >> 16) as usize, found[it]);
                    }
                });
                first = number(STEP);
            }
            thread::sync_threads();
        }
    }

    /// Replaces the core's columns by those of L, and the others by the Schur complement.
    #[inline(always)]
    pub unsafe fn eliminate_core(self) {
        let mut left = self.core / PANEL * PANEL;
        while left < FIRST_CELL {
            // SAFETY: the whole warp takes one branch, and a barrier follows each panel.
            unsafe {
                match left < WARP_SIZE as u32 {
                    true => self.finish_panel::<2>(left),
                    false => self.finish_panel::<1>(left),
                }
                thread::sync_threads();
            }
            left += PANEL;
        }
    }

    /// A lane takes so many rows, a warp apart, from the panel's diagonal down.
    #[inline(always)]
    unsafe fn finish_panel<const OWN: usize>(self, left: u32) {
        let row = |it: usize| left + (lane_id() + it * WARP_SIZE) as u32;
        let exists = |it: usize| it + 1 < OWN || row(it) < ROWS;
        let place =
            |it, column: usize| (start_of(left) + column as u32 * (ROWS - left) + row(it)) as usize;
        let mut items = [[0.0; PANEL as usize]; OWN];
        // SAFETY: the earlier panels are finished, and each item of this one has one lane.
        unsafe {
            for (it, items) in items.iter_mut().enumerate() {
                if exists(it) {
                    unroll!(column in [0, 1, 2, 3] { items[column] = ITEMS.get(place(it, column)) });
                }
            }
            // How far each of this lane's rows lies below the panel's first.
            let below = |it: usize| if exists(it) { (row(it) - left) as usize } else { 0 };
            let mut take_in = |column: Shared<f64>| {
                let [a, b, c, d] = column.cast::<[f64; PANEL as usize]>().get(0);
                for (it, items) in items.iter_mut().enumerate() {
                    let factor = -column.get(below(it));
                    unroll!(column in [0, 1, 2, 3] { items[column] = factor.fma([a, b, c, d][column], items[column]) });
                }
            };
            let (mut top, end) = (self.core / PANEL * PANEL, left.min(self.fringe));
            let mut column = ITEMS.from(start_of(top) + left);
            while top + PANEL <= end {
                unroll!(earlier in [0, 1, 2, 3] { take_in(column.from(earlier as u32 * (ROWS - top))) });
                (top, column) = (top + PANEL, column.from(PANEL * (ROWS - top - 1)));
            }
            for _ in top..end {
                take_in(column);
                column = column.from(ROWS - top);
            }
            unroll!(column in [0, 1, 2, 3] {
                if (self.core..self.fringe).contains(&(left + column as u32)) {
                    let scale = pivot_scale(warp::shuffle(items[0][column], column));
                    items.iter_mut().for_each(|items| items[column] *= scale);
                    for later in column + 1..PANEL as usize {
                        let above = warp::shuffle(items[0][column], later);
                        for items in &mut items {
                            items[later] = (-items[column]).fma(above, items[later]);
                        }
                    }
                }
            });
            for (it, items) in items.iter().enumerate() {
                if exists(it) {
                    unroll!(column in [0, 1, 2, 3] { ITEMS.set(place(it, column), items[column]) });
                }
            }
        }
    }
}
