//! The screen of a task's small subsets, however many terms it has.
//!
//! A run is one size of subset. Its blocks split the prefixes evenly, a thread unranks one, and then
//! tries each term below the prefix's first. Neighbouring ranks share that first term, so the
//! threads of a warp loop in step.

use super::prefix::{self, Column, Prefix};
use super::ranks::{Binomials, Unranked, share};
use super::recurrence::{place, transposed};
use super::runs::{Hit, Part};
use crate::simt::{thread, unroll};

/// Threads in a block, and so the most prefixes in its share.
pub const THREADS: usize = 128;

struct Shape<const N: usize>;

impl<const N: usize> Shape<N> {
    const THREADS: usize = THREADS;
    const SHARED_BYTES: usize = 0;
}

/// How many prefixes of a length leave a term below them.
#[inline(always)]
pub fn prefixes(binomials: Binomials, terms: usize, len: usize) -> u64 {
    binomials.choose(terms - 1, len)
}

/// The terms of one of those, rising.
#[inline(always)]
pub fn prefix_at(
    binomials: Binomials<'_>,
    terms: usize,
    len: usize,
    rank: u64,
) -> impl Iterator<Item = usize> {
    Unranked::new(binomials, terms - 1, len, rank).map(|item| item + 2)
}

#[inline(always)]
unsafe fn screen<const N: usize>(part: Part) {
    let (terms, len) = (part.run.terms as usize, part.run.prefix as usize);
    let ranks = share(prefixes(part.binomials(), terms, len), part.run.blocks, part.worker);
    let rank = ranks.start + thread::thread_idx() as u64;
    if rank >= ranks.end || part.is_given_up() {
        return;
    }
    let (mut unranked, mut hit) = (prefix_at(part.binomials(), terms, len, rank), Hit::default());
    // SAFETY: all the terms are the task's, and it has more than `len`.
    unsafe {
        let mut prefix = Prefix::<f64, N>::new(part.entry(0), part.slack());
        unroll!(depth in [0, 1, 2, 3] {
            if depth < prefix::most_terms(N) && let Some(term) = unranked.next() {
                hit.listed[depth] = term as u16;
                prefix.set(depth, column::<N, false>(&part, &hit, depth, term));
            }
        });
        let (first, limit) =
            (if len > 0 { hit.listed[0].into() } else { terms + 1 }, part.limit(len + 1));
        for term in 1..first {
            if prefix.value_with(len, column::<N, true>(&part, &hit, len, term)) <= limit {
                hit.listed[prefix::MOST_TERMS] = term as u16;
                if !part.report(hit) {
                    return;
                }
            }
        }
    }
}

/// # Safety
/// `term` is the task's, and lies below or above all of the first `len` in `prefix`, as stated.
#[inline(always)]
unsafe fn column<const N: usize, const IS_BELOW: bool>(
    part: &Part,
    prefix: &Hit,
    len: usize,
    term: usize,
) -> Column<f64, N> {
    // SAFETY: the caller's condition.
    unsafe {
        let (own, with_target) = (part.entry(place(term, term)), part.entry(place(term, 0)));
        let mut with_prefix = [own; _];
        unroll!(depth in [0, 1, 2, 3] {
            if depth < prefix::most_terms(N) && depth < len {
                let other = prefix.listed[depth].into();
                with_prefix[depth] = match IS_BELOW {
                    true => part.entry(place(other, term)),
                    false => transposed(part.entry(place(term, other))),
                };
            }
        });
        Column { with_prefix, own, with_target }
    }
}

super::screening_kernels!(screen, Shape:
    screen_few_residual = 1, screen_few_regularity = 2, screen_few_symmetric = 4, screen_few_bias = 6);
