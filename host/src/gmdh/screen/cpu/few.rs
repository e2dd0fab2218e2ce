//! Subsets of few terms, on one core. The SIMD lanes stand for neighbouring last terms of a prefix.

use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch};
use ferrowarp_kernels::gmdh::few;
use ferrowarp_kernels::gmdh::prefix::{self, Column, Prefix};
use ferrowarp_kernels::gmdh::ranks::Binomials;
use ferrowarp_kernels::gmdh::recurrence::{Entry, place};
use ferrowarp_kernels::gmdh::runs::Hit;

use super::lanes::Vector;
use crate::gmdh::screen::{Screened, Task, with_width};

/// Some prefixes of one length.
pub struct Share<'a> {
    pub task: &'a Task,
    pub binomials: Binomials<'a>,
    pub len: usize,
    pub ranks: Range<u64>,
}

impl Share<'_> {
    pub fn screen(&self, slots: usize, found: &mut Screened) {
        if !self.ranks.is_empty() && !found.overflowed {
            with_width!(self.task.width, N => {
                dispatch!(Level::new(), simd => self.screen_inline::<_, N>(simd, slots, found))
            });
        }
    }

    #[inline(always)]
    fn screen_inline<S: Simd, const N: usize>(&self, simd: S, slots: usize, found: &mut Screened) {
        let (task, len, terms) = (self.task, self.len.min(prefix::most_terms(N)), self.task.terms);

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
            let sweep = Sweep {
                simd,
                task,
                prefix: &prefix,
                chosen,
                diagonal: &diagonal,
                with_target: &with_target,
            };
            // A constant length leaves no branch in the loop.
            let had_slots = match len {
                0 => sweep.run(0, slots, found),
                1 => sweep.run(1, slots, found),
                2 => sweep.run(2, slots, found),
                4 if const { prefix::most_terms(N) == 4 } => sweep.run(4, slots, found),
                _ => sweep.run(3, slots, found),
            };
            if !had_slots {
                return;
            }
            changed = advance(&mut chosen[..len], terms);
        }
    }
}

/// One prefix, with each term below it.
struct Sweep<'a, S: Simd, const N: usize> {
    simd: S,
    task: &'a Task,
    prefix: &'a Prefix<Vector<S>, N>,
    chosen: [usize; prefix::MOST_TERMS],
    diagonal: &'a [Vec<f64>; N],
    with_target: &'a [Vec<f64>; N],
}

impl<S: Simd, const N: usize> Sweep<'_, S, N> {
    /// Says whether there were slots for all its hits.
    #[inline(always)]
    fn run(&self, len: usize, slots: usize, found: &mut Screened) -> bool {
        let &Self { simd, task, chosen, .. } = self;
        let (limit, end) = (Vector::splat(simd, task.limits()[len + 1]), chosen[0]);
        let mut first = 1;
        while first < end {
            let (own, with_target) =
                (load(simd, self.diagonal, first), load(simd, self.with_target, first));
            let mut column = Column { with_prefix: [own; _], own, with_target };
            for (entry, &term) in column.with_prefix[..len].iter_mut().zip(&chosen) {
                *entry = Vector::entry(
                    #[inline(always)]
                    |item| Vector::load(simd, &task.matrix(item)[place(term, first)..]),
                );
            }
            let marks = self.prefix.value_with(len, column).within(limit);
            if marks != 0 && !add_lasts(&chosen[..len], first..end, marks, slots, found) {
                return false;
            }
            first += Vector::<S>::LEN;
        }
        true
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
fn add_lasts(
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
