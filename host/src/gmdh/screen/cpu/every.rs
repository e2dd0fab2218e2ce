//! Every subset of a task, on one core. The SIMD lanes stand for the ways to decide the last terms,
//! and walk the rest of the tree in step.

use fearless_simd::Simd;
use ferrowarp_kernels::gmdh::leaf::{self, Visitor};
use ferrowarp_kernels::gmdh::recurrence::{Entry, Pivot, entries, place};
use ferrowarp_kernels::gmdh::runs::Hit;

use super::lanes::Vector;
use crate::gmdh::screen::{Screened, Task};

/// Marks the lanes in which each subset of a leaf is within its limit.
struct Within<'a, S: Simd> {
    limits: &'a [Vector<S>],
    lanes: [u8; 32],
    any: u8,
}

impl<S: Simd> Visitor<Vector<S>> for Within<'_, S> {
    #[inline(always)]
    fn visit(&mut self, subset: u32, value: Vector<S>) {
        let lanes = value.within(self.limits[subset.count_ones() as usize]);
        (self.lanes[subset as usize], self.any) = (lanes, self.any | lanes);
    }
}

#[inline(always)]
pub fn screen<S: Simd, const N: usize>(simd: S, task: &Task, slots: usize, found: &mut Screened) {
    let leaf_terms = if N > 2 { 4 } else { 5 };
    let terms = task.terms - Vector::<S>::LEN.ilog2() as usize;
    let slack = Vector::splat(simd, task.slack());
    let mut limits = Vec::with_capacity(terms + 1);
    for size in 0..=terms {
        limits.push(Vector::from_fn(simd, |lane| task.limits()[size + lane.count_ones() as usize]));
    }

    // The task's matrix, and then room for the one that follows the taking of each term.
    let zero = [Vector::splat(simd, 0.0); N];
    let start_of =
        |term: usize| entries(task.terms) + term * (term + 1) * (term + 2) / 6 - entries(term - 1);
    let mut stack = vec![zero; start_of(terms + 1)];
    for (at, entry) in stack[..entries(task.terms)].iter_mut().enumerate() {
        *entry = Vector::entry(
            #[inline(always)]
            |item| Vector::splat(simd, task.matrix(item)[at]),
        );
    }
    for term in (terms + 1..=task.terms).rev() {
        let (matrix, row) = stack.split_at_mut(place(term, 0));
        let mut pivot = Pivot::new(row[term]);
        pivot.inverses[0] = pivot.inverses[0].only_with_bit(term - terms - 1);
        pivot.inverses[1] = pivot.inverses[1].only_with_bit(term - terms - 1);
        take(None, &row[..term], pivot, slack, matrix);
    }

    // Counting up sets one bit and clears those below: one term is taken, and the rest left out.
    let matrix_of =
        |taken: u32| if taken == 0 { 0 } else { start_of(taken.trailing_zeros() as usize + 1) };
    for taken in (0..1_u32 << terms).step_by(1 << leaf_terms) {
        if taken > 0 {
            let (term, parent) =
                (taken.trailing_zeros() as usize + 1, matrix_of(taken & (taken - 1)));
            let [parent, child] = stack
                .get_disjoint_mut([
                    parent..parent + entries(term),
                    start_of(term)..start_of(term + 1),
                ])
                .expect("each term has room of its own");
            let row = &parent[place(term, 0)..];
            take(Some(parent), &row[..term], Pivot::new(row[term]), slack, child);
        }
        let matrix = &stack[matrix_of(taken)..][..entries(leaf_terms)];
        let limits = &limits[taken.count_ones() as usize..][..=leaf_terms];
        let mut within = Within { limits, lanes: [0; _], any: 0 };
        if const { N > 2 } {
            leaf::walk_4(matrix, 0, slack, &mut within);
        } else {
            leaf::walk_5(matrix, 0, slack, &mut within);
        }
        if within.any != 0 && !add_leaf(taken, terms, &within.lanes, slots, found) {
            return;
        }
    }
}

/// A lane's number has the bits of the terms after `terms`. Says whether there were slots for all.
#[cold]
fn add_leaf(taken: u32, terms: usize, marks: &[u8], slots: usize, found: &mut Screened) -> bool {
    (0..).zip(marks).all(|(subset, lanes)| {
        let mut marked = (0..8).filter(|lane| lanes >> lane & 1 == 1);
        marked.all(|lane| {
            found.add(Hit { bits: lane << terms | taken | subset, ..Hit::default() }, slots)
        })
    })
}

/// Reduces a matrix by a pivot's row. With no parent, it works in place.
#[inline(always)]
fn take<S: Simd, const N: usize>(
    parent: Option<&[Entry<Vector<S>, N>]>,
    row: &[Entry<Vector<S>, N>],
    pivot: Pivot<Vector<S>, N>,
    slack: Vector<S>,
    child: &mut [Entry<Vector<S>, N>],
) {
    let mut at = 0;
    for (i, &pi) in row.iter().enumerate() {
        let (new, row) = (&mut child[at..][..=i], &row[..=i]);
        let old = parent.map(|it| &it[at..][..=i]);
        for j in 0..row.len() {
            new[j] = pivot.reduce(old.map_or(new[j], |it| it[j]), pi, row[j]);
        }
        at += i + 1;
    }
    child[0] = pivot.with_slack(child[0], slack);
}
