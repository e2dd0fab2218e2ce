//! Every subset of the last few terms, unrolled into straight code on registers.
//!
//! Half of the subsets update only the target, a quarter one term besides, and so on. So the mean
//! cost is about 17 multiply-adds for regularity and 9 for a residual, whatever the model's size.

use super::recurrence::{Entry, Lanes, Pivot, entries, place, value};
use crate::simt::unroll;

/// Hears of each subset.
pub trait Visitor<L> {
    /// Bit t − 1 of `subset` is term t. It is a constant wherever this is inlined.
    fn visit(&mut self, subset: u32, value: L);
}

/// The matrix of the terms before `TERM`, once that one is taken by `pivot`. It has `ENTRIES`.
///
/// Every index is a constant, so only the entries in use take registers. The compiler's time grows
/// steeply with the code that it has to throw away, hence the exact size and the `const` test.
#[inline(always)]
pub fn take<L: Lanes, const N: usize, const TERM: usize, const ENTRIES: usize>(
    matrix: &[Entry<L, N>],
    pivot: Pivot<L, N>,
    slack: L,
) -> [Entry<L, N>; ENTRIES] {
    const { assert!(TERM <= 8 && ENTRIES == entries(TERM - 1)) };
    let row = place(TERM, 0);
    let mut child = *matrix.first_chunk().expect("the matrix has the term");
    child[0] = pivot.reduce_target(matrix[0], matrix[row], slack);
    unroll!(i in [1, 2, 3, 4, 5, 6, 7] {
        unroll!(j in [0, 1, 2, 3, 4, 5, 6, 7] {
            if const { i < TERM && j <= i } {
                let at = place(i, j);
                child[at] = pivot.reduce(matrix[at], matrix[row + i], matrix[row + j]);
            }
        });
    });
    child
}

#[inline(always)]
fn walk_0<L: Lanes, const N: usize>(
    matrix: &[Entry<L, N>],
    taken: u32,
    _slack: L,
    visitor: &mut impl Visitor<L>,
) {
    visitor.visit(taken, value(matrix[0]));
}

/// A const parameter cannot count down, so each level of the recursion is a function of its own.
macro_rules! levels {
    ($($name:ident($term:literal, $below:ident)),*) => {$(
        /// Visits `taken` with every subset of this many first terms, the empty one too.
        #[inline(always)]
        pub fn $name<L: Lanes, const N: usize>(
            matrix: &[Entry<L, N>],
            taken: u32,
            slack: L,
            visitor: &mut impl Visitor<L>,
        ) {
            $below(matrix, taken, slack, visitor);
            let pivot = Pivot::new(matrix[place($term, $term)]);
            let child = take::<L, N, $term, { entries($term - 1) }>(matrix, pivot, slack);
            $below(&child, taken | 1 << ($term - 1), slack, visitor);
        }
    )*};
}

levels!(
    walk_1(1, walk_0),
    walk_2(2, walk_1),
    walk_3(3, walk_2),
    walk_4(4, walk_3),
    walk_5(5, walk_4),
    walk_6(6, walk_5)
);
