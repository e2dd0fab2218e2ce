//! Subsets of few terms among many: a prefix that is worked once, and then each last term.

use super::recurrence::{Entry, Lanes, Pivot, value};
use crate::simt::unroll;

/// The most terms in any prefix.
pub const MOST_TERMS: usize = 4;

/// The most terms in a prefix with entries of this width, so that it fits a thread's registers.
pub const fn most_terms(width: usize) -> usize {
    if width > 2 { MOST_TERMS - 1 } else { MOST_TERMS }
}

/// A term's entries, as the task's matrix has them.
#[derive(Clone, Copy)]
pub struct Column<L, const N: usize> {
    /// (p, this) for each term p of the prefix.
    pub with_prefix: [Entry<L, N>; MOST_TERMS],
    /// (this, this).
    pub own: Entry<L, N>,
    /// (this, target).
    pub with_target: Entry<L, N>,
}

/// A term of a prefix. Each of its entries is reduced by the terms before both of its columns.
#[derive(Clone, Copy)]
struct Taken<L, const N: usize> {
    column: Column<L, N>,
    pivot: Pivot<L, N>,
    /// The target's own entry once this term is in.
    target: Entry<L, N>,
}

/// Some terms, taken in order.
pub struct Prefix<L, const N: usize> {
    taken: [Taken<L, N>; MOST_TERMS],
    target: Entry<L, N>,
    slack: L,
}

impl<L: Lanes, const N: usize> Prefix<L, N> {
    /// No terms yet. `target` is the target's own entry.
    #[inline(always)]
    pub fn new(target: Entry<L, N>, slack: L) -> Self {
        let column = Column { with_prefix: [target; _], own: target, with_target: target };
        Self { taken: [Taken { column, pivot: Pivot::new(target), target }; _], target, slack }
    }

    /// Makes a term follow the first `len`, in place of any others.
    #[inline(always)]
    pub fn set(&mut self, len: usize, column: Column<L, N>) {
        self.taken[len] = self.take(len, column);
    }

    /// The criterion of the first `len` terms and one more.
    #[inline(always)]
    pub fn value_with(&self, len: usize, column: Column<L, N>) -> L {
        value(self.take(len, column).target)
    }

    #[inline(always)]
    fn take(&self, len: usize, mut new: Column<L, N>) -> Taken<L, N> {
        let mut target = self.target;
        unroll!(depth in [0, 1, 2, 3] {
            // Read on every path, or the choice of a target becomes an index into local memory.
            let after = self.taken[depth].target;
            if const { depth < most_terms(N) } && depth < len {
                let Taken { column, pivot, .. } = &self.taken[depth];
                let link = new.with_prefix[depth];
                unroll!(later in [1, 2, 3] {
                    if const { depth < later && later < most_terms(N) } && later < len {
                        let between = self.taken[later].column.with_prefix[depth];
                        new.with_prefix[later] = pivot.reduce(new.with_prefix[later], between, link);
                    }
                });
                new.own = pivot.reduce(new.own, link, link);
                new.with_target = pivot.reduce(new.with_target, link, column.with_target);
                target = after;
            }
        });
        let pivot = Pivot::new(new.own);
        Taken {
            column: new,
            pivot,
            target: pivot.reduce_target(target, new.with_target, self.slack),
        }
    }
}
