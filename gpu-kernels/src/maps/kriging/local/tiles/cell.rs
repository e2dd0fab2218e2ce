//! One cell's estimate, from the Schur complement that its tile shares.

use super::stack::{FIRST_CELL, FIRST_TERM, Stack, item, start_of};
use crate::maps::kriging::drift::Trend;
use crate::maps::kriging::{Rule, pivot_scale};
use crate::simt::math::Real;
use crate::simt::unroll;

/// The most neighbours that a cell may have in the fringe: as many as a thread's registers can factor.
pub const MOST_OWN: usize = 8;
/// Those, the terms and the cell itself.
const MOST_ROWS: usize = MOST_OWN + 5;

/// Repeats a block for each item on or below the diagonal of a matrix with this many rows.
macro_rules! for_lower {
    (($i:ident, $j:ident) within $rows:expr => $body:block) => {
        unroll!($j in [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12] {
            unroll!($i in [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12] {
                if const { $j <= $i } && $i < $rows $body
            });
        });
    };
}

/// The prediction less the mean, and the variance, at a cell with these drift terms. `own` has the
/// rising rows of its neighbours in the fringe, and then that of the first term. It takes so many
/// `steps`, which are no fewer than those neighbours. `TERMS` is 4 for a linear drift, and else 2.
///
/// # Safety
/// The stack's core has been eliminated.
#[inline(always)]
pub unsafe fn estimate<const TERMS: usize>(
    rule: &Rule,
    stack: Stack,
    cell: u32,
    (own, steps): ([u32; MOST_OWN], u32),
    terms: [f64; 3],
) -> [f64; 2] {
    let last = MOST_OWN + TERMS;
    let row = |it: usize| match it.checked_sub(MOST_OWN) {
        None => own[it],
        Some(term) if term < TERMS => FIRST_TERM + term as u32,
        Some(_) => FIRST_CELL + cell,
    };
    // The complement has minus the core's share of each product of the last rows.
    let mut matrix = [[0.0; MOST_ROWS]; MOST_ROWS];
    // SAFETY: the caller's condition, and each item is on or below the diagonal.
    unsafe {
        let (mut unexplained, mut start) = (0.0, start_of(stack.core));
        for column in stack.core..stack.fringe {
            let whitened = item(row(last), start);
            (unexplained, start) = ((-whitened).fma(whitened, unexplained), start_of(column + 1));
        }
        for_lower!((i, j) within last + 1 => {
            matrix[i][j] = if j < last { item(row(i), start_of(row(j))) } else { unexplained };
        });
    }

    // A step eliminates the first row, and moves the other neighbours up. So one short loop does for all.
    let count = own.iter().filter(|&&it| it < FIRST_TERM).count() as u32;
    for step in 0..steps {
        let scale = if step < count { pivot_scale(matrix[0][0]) } else { 0.0 };
        let mut column = [0.0; MOST_ROWS];
        column.iter_mut().zip(&matrix).for_each(|(item, row)| *item = row[0] * scale);
        for_lower!((i, j) within last + 1 => {
            if const { j > 0 } {
                let up = |it: usize| if it < MOST_OWN { it.saturating_sub(1) } else { it };
                matrix[up(i)][up(j)] = (-column[i]).fma(column[j], matrix[i][j]);
            }
        });
    }
    let product =
        |a: usize, b: usize| if a < TERMS { -matrix[MOST_OWN + a][MOST_OWN + b] } else { 0.0 };
    let with_cell = |b: usize| if b < TERMS { -matrix[last][MOST_OWN + b] } else { 0.0 };
    let crossed = [with_cell(0), with_cell(1), with_cell(2), with_cell(3)];
    Trend::new(TERMS > 2, product).estimate(rule, terms, crossed, -matrix[last][last])
}
