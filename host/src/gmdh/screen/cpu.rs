//! Screening on the CPU.
//!
//! For every subset, the SIMD lanes stand for the ways to decide the last terms, and walk the rest
//! of the tree in step. For few terms, they stand for neighbouring last terms of one prefix.
//! `dispatch!` compiles both once for each instruction set, so all that they call is inlined.

use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch};
use ferrowarp_kernels::gmdh::leaf::{self, Leaf, Visitor};
use ferrowarp_kernels::gmdh::prefix::{self, Column, Prefix};
use ferrowarp_kernels::gmdh::ranks::{Binomials, share};
use ferrowarp_kernels::gmdh::recurrence::{Entry, Pivot, entries, place};
use ferrowarp_kernels::gmdh::{few, runs::Hit};
use rayon::prelude::*;

use super::lanes::Vector;
use super::{Screened, Shape, Task, with_width};
use crate::Result;

/// The subsets in one worker's share of a large task: a few milliseconds.
const SHARE: u64 = 1 << 21;

/// On this thread. It stops once it has more hits than slots.
pub fn screen(task: &Task, binomials: Binomials, slots: usize) -> Screened {
    let mut found = Screened::default();
    match task.shape {
        Shape::Every => with_width!(task.width, N => {
            dispatch!(Level::new(), simd => screen_every::<_, N>(simd, task, slots, &mut found))
        }),
        Shape::Few(most_terms) => {
            for len in task.prefix_lengths(most_terms) {
                let ranks = 0..few::prefixes(binomials, task.terms, len);
                Share { task, binomials, len, ranks }.screen(slots, &mut found);
            }
        }
    }
    found
}

/// On all threads, which split each size evenly. `done` hears the share of the task that each ends.
pub fn screen_large(
    task: &Task,
    binomials: Binomials,
    slots: usize,
    done: impl Fn(f64) -> Result<()> + Sync,
) -> Result<Screened> {
    let Shape::Few(most_terms) = task.shape else { return Ok(screen(task, binomials, slots)) };
    let mut shares = Vec::new();
    for len in task.prefix_lengths(most_terms) {
        let prefixes = few::prefixes(binomials, task.terms, len);
        let workers = (prefixes * task.terms as u64 / (len as u64 + 1)).div_ceil(SHARE) as u32;
        let ranks = (0..workers).map(|worker| share(prefixes, workers, worker));
        shares.extend(ranks.map(|ranks| Share { task, binomials, len, ranks }));
    }
    let screen_share = |share: &Share| {
        let mut found = Screened::default();
        share.screen(slots, &mut found);
        done(1.0 / shares.len() as f64).map(|()| found)
    };
    let parts: Vec<Screened> = shares.par_iter().map(screen_share).collect::<Result<_>>()?;
    let overflowed = parts.iter().any(|it| it.overflowed);
    Ok(Screened { hits: parts.into_iter().flat_map(|it| it.hits).collect(), overflowed })
}

/// Marks the lanes in which each subset of a leaf is within its limit.
struct Within<'a, S: Simd> {
    limits: &'a [Vector<S>],
    lanes: [u8; 16],
}

impl<S: Simd> Visitor<Vector<S>> for Within<'_, S> {
    #[inline(always)]
    fn visit(&mut self, subset: u32, value: Vector<S>) {
        self.lanes[subset as usize] = value.within(self.limits[subset.count_ones() as usize]);
    }
}

#[inline(always)]
fn screen_every<S: Simd, const N: usize>(simd: S, task: &Task, slots: usize, found: &mut Screened) {
    let leaf_terms = if N > 2 { 3 } else { 4 };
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
        let (mut matrix, size): (Leaf<_, N>, _) = ([zero; _], entries(leaf_terms));
        matrix[..size].copy_from_slice(&stack[matrix_of(taken)..][..size]);
        let limits = &limits[taken.count_ones() as usize..][..=leaf_terms];
        let mut within = Within { limits, lanes: [0; _] };
        leaf::walk(&matrix, leaf_terms, slack, &mut within);
        let mut marks = u128::from_le_bytes(within.lanes);
        while marks != 0 {
            let (subset, lane) = (marks.trailing_zeros() / 8, marks.trailing_zeros() % 8);
            if !found.add(Hit { bits: lane << terms | taken | subset, ..Hit::default() }, slots) {
                return;
            }
            marks &= marks - 1;
        }
    }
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
    for (i, &pi) in row.iter().enumerate() {
        let span = place(i, 0)..place(i + 1, 0);
        let old = parent.map(|it| &it[span.clone()]);
        for (j, (entry, &pj)) in child[span].iter_mut().zip(row).enumerate() {
            *entry = pivot.reduce(old.map_or(*entry, |it| it[j]), pi, pj);
        }
    }
    child[0] = pivot.with_slack(child[0], slack);
}

/// Some prefixes of one length.
struct Share<'a> {
    task: &'a Task,
    binomials: Binomials<'a>,
    len: usize,
    ranks: Range<u64>,
}

impl Share<'_> {
    fn screen(&self, slots: usize, found: &mut Screened) {
        if !self.ranks.is_empty() && !found.overflowed {
            with_width!(self.task.width, N => {
                dispatch!(Level::new(), simd => self.screen_inline::<_, N>(simd, slots, found))
            });
        }
    }

    #[inline(always)]
    fn screen_inline<S: Simd, const N: usize>(&self, simd: S, slots: usize, found: &mut Screened) {
        let (task, len, terms) = (self.task, self.len.min(prefix::most_terms(N)), self.task.terms);
        let limit = Vector::splat(simd, task.limits()[len + 1]);
        // The diagonal and the target's column, each laid out to be loaded.
        let edge = |other: fn(usize) -> usize| -> [Vec<f64>; N] {
            let padded = || (0..=terms + Vector::<S>::LEN).map(|it| it.min(terms));
            std::array::from_fn(|item| {
                padded().map(|it| task.matrix(item)[place(it, other(it))]).collect()
            })
        };
        let (diagonal, with_target) = (edge(|term| term), edge(|_| 0));

        let mut prefix =
            Prefix::new(splat::<S, N>(simd, task, 0, 0), Vector::splat(simd, task.slack()));
        let (mut chosen, mut changed) = ([terms + 1; prefix::MOST_TERMS], 0);
        for (slot, term) in
            chosen.iter_mut().zip(few::prefix_at(self.binomials, terms, len, self.ranks.start))
        {
            *slot = term;
        }
        for _ in self.ranks.clone() {
            for depth in changed..len {
                let (own, term) = (splat(simd, task, chosen[depth], chosen[depth]), chosen[depth]);
                let mut column =
                    Column { with_prefix: [own; _], own, with_target: splat(simd, task, term, 0) };
                for (entry, &other) in column.with_prefix.iter_mut().zip(&chosen[..depth]) {
                    *entry = splat(simd, task, other, term);
                }
                prefix.set(depth, column);
            }
            for first in (1..chosen[0]).step_by(Vector::<S>::LEN) {
                let own = load(simd, &diagonal, first);
                let mut column = Column {
                    with_prefix: [own; _],
                    own,
                    with_target: load(simd, &with_target, first),
                };
                for (depth, entry) in column.with_prefix.iter_mut().enumerate() {
                    if depth < len {
                        *entry = Vector::entry(
                            #[inline(always)]
                            |item| {
                                Vector::load(
                                    simd,
                                    &task.matrix(item)[place(chosen[depth], first)..],
                                )
                            },
                        );
                    }
                }
                let lanes = prefix.value_with(len, column).within(limit);
                if lanes != 0 && !add_hits(&chosen[..len], first..chosen[0], lanes, slots, found) {
                    return;
                }
            }
            changed = advance(&mut chosen[..len], terms);
        }
    }
}

#[inline(always)]
fn splat<S: Simd, const N: usize>(simd: S, task: &Task, i: usize, j: usize) -> Entry<Vector<S>, N> {
    let entry = task.entry::<N>(i, j);
    Vector::entry(
        #[inline(always)]
        |item| Vector::splat(simd, entry[item]),
    )
}

#[inline(always)]
fn load<S: Simd, const N: usize>(simd: S, items: &[Vec<f64>; N], at: usize) -> Entry<Vector<S>, N> {
    Vector::entry(
        #[inline(always)]
        |item| Vector::load(simd, &items[item][at..]),
    )
}

/// `lanes` has a bit for each of the first of `lasts`. Says whether there were slots for all.
#[cold]
fn add_hits(
    prefix: &[usize],
    lasts: Range<usize>,
    lanes: u8,
    slots: usize,
    found: &mut Screened,
) -> bool {
    let mut hit = Hit::default();
    hit.listed.iter_mut().zip(prefix).for_each(|(slot, &term)| *slot = term as u16);
    lasts.zip(0..8).filter(|(_, lane)| lanes >> lane & 1 == 1).all(|(last, _)| {
        hit.listed[prefix::MOST_TERMS] = last as u16;
        found.add(hit, slots)
    })
}

/// Steps to the next subset in lexicographic order, and returns the first place that changed.
#[inline(always)]
fn advance(chosen: &mut [usize], terms: usize) -> usize {
    let len = chosen.len();
    let Some(changed) = (0..len).rfind(|&at| chosen[at] + len - at <= terms) else { return len };
    let first = chosen[changed] + 1;
    chosen[changed..].iter_mut().zip(first..).for_each(|(slot, term)| *slot = term);
    changed
}
