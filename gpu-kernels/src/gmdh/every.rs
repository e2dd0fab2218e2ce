//! The screen of all of a task's subsets.
//!
//! Every subtree of one depth costs the same, so the terms are simply dealt out from the last down:
//!
//! 1. The bits of a block's number decide all but about 17.
//! 2. The block goes through 8 or 16 *rounds*, whose bits decide three or four more.
//! 3. In shared memory it doubles one matrix five times, into 32 *nodes*.
//! 4. The threads of a node decide a term or two by their own bits, and each walks a leaf.
//!
//! Cost: about 24 `f64` instructions a subset for regularity, 20 of them in the leaf. A block reads
//! 6 kB for 131,072 subsets, so the `f64` units and the registers set the limit.

use super::leaf::{self, Visitor};
use super::recurrence::{Entry, Pivot, entries, place};
use super::runs::{Hit, Part};
use crate::simt::shared::Shared;
use crate::simt::{thread, unroll};

/// The most terms in a task.
pub const MOST_TERMS: usize = 28;
const DOUBLINGS: usize = 5;
const NODES: usize = 1 << DOUBLINGS;

/// The terms that a block decides for itself, with entries of this width. A task has no fewer.
pub const fn block_terms(width: usize) -> usize {
    leaf_terms(width) + thread_terms(width) + DOUBLINGS + round_terms(width)
}

/// As many as fit a block's shared memory.
const fn round_terms(width: usize) -> usize {
    if width > 4 { 3 } else { 4 }
}

/// As many as fit a thread's registers.
const fn leaf_terms(width: usize) -> usize {
    match width {
        1 | 2 => 6,
        4 => 4,
        _ => 3,
    }
}

const fn thread_terms(width: usize) -> usize {
    if width > 2 { 1 } else { 2 }
}

struct Shape<const N: usize>;

impl<const N: usize> Shape<N> {
    const THREADS: usize = NODES << thread_terms(N);
    const ROUNDS: u32 = 1 << round_terms(N);
    const LEAF: usize = leaf_terms(N);
    const NODE: usize = Self::LEAF + thread_terms(N);
    const ROUND: usize = Self::NODE + DOUBLINGS;
    const BLOCK: usize = block_terms(N);

    /// The matrices of the block, of its rounds and of their nodes. At first it holds the whole task.
    const MATRICES: Shared<Entry<f64, N>> = Shared::first(Self::start_of(NODES));
    /// The i and j of each place in a matrix, in the upper and the lower half.
    const INDICES: Shared<u32> = Self::MATRICES.then(entries(MOST_TERMS));
    /// Where each node's matrix starts. That of node 0 is the round's own.
    const STARTS: Shared<u32> = Self::INDICES.then(NODES);
    const LIMITS: Shared<f64> = Self::STARTS.then(MOST_TERMS + 1);
    const IS_GIVEN_UP: Shared<u32> = Self::LIMITS.then(1);
    const SHARED_BYTES: usize = {
        assert!(entries(MOST_TERMS) <= Self::start_of(NODES));
        Self::IS_GIVEN_UP.end()
    };

    /// A round is an earlier one with the term of its lowest bit taken. It is needed until that bit
    /// is cleared, so one place for each bit is enough. Round 0 is the block's own matrix.
    const fn start_of_round(round: u32) -> usize {
        match round {
            0 => 0,
            _ => entries(Self::BLOCK) + round.trailing_zeros() as usize * entries(Self::BLOCK - 1),
        }
    }

    /// Node n + 2ᵈ is node n with the term of doubling d taken. Node n stays as it is, with that term
    /// left out. Odd sizes spread the nodes over the banks.
    const fn start_of(node: usize) -> usize {
        let (mut start, mut doubling) = (Self::start_of_round(Self::ROUNDS), 0);
        while doubling < DOUBLINGS {
            let (made, before) = (1 << doubling, node.saturating_sub(1 << doubling));
            let size = entries(Self::ROUND - 1 - doubling) | 1;
            start += size * if before < made { before } else { made };
            doubling += 1;
        }
        start
    }

    /// Fills the tables, and loads the task.
    #[inline(always)]
    unsafe fn load(part: &Part) {
        let (me, terms) = (thread::thread_idx(), part.run.terms as usize);
        // SAFETY: each item has one writer, and the task has at most `MOST_TERMS` terms.
        unsafe {
            if me <= terms {
                Self::LIMITS.set(me, part.limit(me));
                (0..=me).for_each(|j| Self::INDICES.set(place(me, j), (me << 16 | j) as u32));
            }
            if me < NODES {
                Self::STARTS.set(me, Self::start_of(me) as u32);
            }
            if me == 0 {
                Self::IS_GIVEN_UP.set(0, part.is_given_up().into());
            }
            (me..entries(terms))
                .step_by(Self::THREADS)
                .for_each(|at| Self::MATRICES.set(at, part.entry(at)));
            thread::sync_threads();
        }
    }

    /// Each team makes a matrix from another, or from itself, by taking its last term. A thread reads
    /// for so many entries before it waits for any.
    ///
    /// # Safety
    /// The whole block is here. No other team writes either matrix, and no thread still reads the new one.
    #[inline(always)]
    unsafe fn take(team: u32, (from, to): (u32, u32), term: usize, in_flight: usize, slack: f64) {
        let (mut first, count) = (thread::fresh_thread_idx() % team, entries(term - 1) as u32);
        let (old, new) = (Self::MATRICES.from(from), Self::MATRICES.from(to));
        let row = old.from(count);
        // SAFETY: each entry has one writer, and the term's own row is only read.
        unsafe {
            let pivot = Pivot::new(row.get(term));
            // A count of steps that is the same for all threads lets the compiler unroll the doublings.
            for _ in 0..count.div_ceil(team * in_flight as u32) {
                let (at, mut found) = (|step: usize| first + step as u32 * team, [[0.0; N]; 5]);
                unroll!(step in [0, 1, 2, 3, 4] {
                    if step < in_flight {
                        // A place past the end reads the term's row, since a branch would wait.
                        let at = at(step).min(count) as usize;
                        let indices = Self::INDICES.get(at);
                        let (i, j) = (row.get((indices >> 16) as usize), row.get(indices as u16 as usize));
                        found[step] = pivot.reduce(old.get(at), i, j);
                    }
                });
                found[0] = pivot.with_slack(found[0], if first == 0 { slack } else { 0.0 });
                unroll!(step in [0, 1, 2, 3, 4] {
                    if step < in_flight && at(step) < count {
                        new.set(at(step) as usize, found[step]);
                    }
                });
                first += team * in_flight as u32;
            }
            thread::sync_threads();
        }
    }

    /// Where a node starts, given where its round does.
    #[inline(always)]
    unsafe fn start_in(round_start: u32, node: u32) -> u32 {
        // SAFETY: the caller has the table written.
        let start = unsafe { Self::STARTS.get(node as usize) };
        if node == 0 { round_start } else { start }
    }

    /// Makes all the nodes of a round from its own matrix.
    #[inline(always)]
    unsafe fn double(round_start: u32, slack: f64) {
        unroll!(doubling in [0, 1, 2, 3, 4] {
            let (term, team) = (Self::ROUND - doubling, Self::THREADS >> doubling);
            let node = if doubling == 0 { 0 } else { thread::fresh_thread_idx() / team as u32 };
            let to = Self::start_of(1 << doubling) as u32 + node * (entries(term - 1) as u32 | 1);
            let in_flight = entries(term - 1).div_ceil(team).min(10 / N).clamp(1, 5);
            // SAFETY: the whole block is here, and a team reads an old node and writes a new one.
            unsafe {
                let from = if doubling == 0 { round_start } else { Self::start_in(round_start, node) };
                Self::take(team as u32, (from, to), term, in_flight, slack);
            }
        });
    }

    /// Walks this thread's leaf.
    #[inline(always)]
    unsafe fn finish(part: &Part, round: u32, slack: f64) {
        let me = thread::fresh_thread_idx();
        let (node, own) = (me >> thread_terms(N), me % (1 << thread_terms(N)));
        let of_round = part.worker << Self::BLOCK | round << Self::ROUND;
        let taken = of_round | node.reverse_bits() >> (32 - Self::ROUND) | own << Self::LEAF;
        let mut matrix = [[0.0; N]; entries(8)];
        let mut within = Within { limits: [0.0; _], subsets: 0 };
        // SAFETY: the nodes and the limits are written, and only read until the next barrier.
        unsafe {
            let own = Self::MATRICES.from(Self::start_in(Self::start_of_round(round) as u32, node));
            unroll!(i in [8, 7, 6, 5, 4, 3, 2, 1, 0] {
                unroll!(j in [8, 7, 6, 5, 4, 3, 2, 1, 0] {
                    if i <= Self::NODE && j <= i {
                        matrix[place(i, j)] = own.get(place(i, j));
                    }
                });
            });
            unroll!(size in [0, 1, 2, 3, 4, 5, 6] {
                if size <= Self::LEAF {
                    within.limits[size] = Self::LIMITS.get(taken.count_ones() as usize + size);
                }
            });
        }
        match Self::LEAF {
            6 => {
                let matrix = decide::<N, 8, { entries(7) }>(&matrix, taken, slack);
                let matrix = decide::<N, 7, { entries(6) }>(&matrix, taken, slack);
                leaf::walk_6(&matrix, 0, slack, &mut within);
            }
            4 => {
                let matrix = decide::<N, 5, { entries(4) }>(&matrix, taken, slack);
                leaf::walk_4(&matrix, 0, slack, &mut within);
            }
            _ => {
                let matrix = decide::<N, 4, { entries(3) }>(&matrix, taken, slack);
                leaf::walk_3(&matrix, 0, slack, &mut within);
            }
        }
        while within.subsets != 0 && !part.is_given_up() {
            part.report(Hit { bits: taken | within.subsets.trailing_zeros(), ..Hit::default() });
            within.subsets &= within.subsets - 1;
        }
    }
}

/// Takes the last term or leaves it out, with no branch.
#[inline(always)]
fn decide<const N: usize, const TERM: usize, const ENTRIES: usize>(
    matrix: &[Entry<f64, N>],
    taken: u32,
    slack: f64,
) -> [Entry<f64, N>; ENTRIES] {
    let mut pivot = Pivot::new(matrix[place(TERM, TERM)]);
    if taken >> (TERM - 1) & 1 == 0 {
        pivot.inverses = [0.0; 2];
    }
    leaf::take::<f64, N, TERM, ENTRIES>(matrix, pivot, slack)
}

/// Marks the subsets of a leaf that are within their limits.
struct Within {
    limits: [f64; 7],
    subsets: u64,
}

impl Visitor<f64> for Within {
    #[inline(always)]
    fn visit(&mut self, subset: u32, value: f64) {
        if value <= self.limits[subset.count_ones() as usize] {
            self.subsets |= 1 << subset;
        }
    }
}

#[inline(always)]
unsafe fn screen<const N: usize>(part: Part) {
    let (all, slack) = (Shape::<N>::THREADS as u32, part.slack());
    // SAFETY: the whole block takes one path. A round's place is never that of the round before,
    // whose leaves may still be walked.
    unsafe {
        Shape::<N>::load(&part);
        if Shape::<N>::IS_GIVEN_UP.get(0) != 0 {
            return;
        }
        let mut bits = part.worker;
        while bits != 0 {
            Shape::<N>::take(all, (0, 0), Shape::<N>::BLOCK + 1 + bits.ilog2() as usize, 1, slack);
            bits ^= 1 << bits.ilog2();
        }
        let start_of = |round: u32| Shape::<N>::start_of_round(round) as u32;
        for next in 1..=Shape::<N>::ROUNDS {
            Shape::<N>::double(start_of(next - 1), slack);
            Shape::<N>::finish(&part, next - 1, slack);
            if next < Shape::<N>::ROUNDS {
                let term = Shape::<N>::ROUND + 1 + next.trailing_zeros() as usize;
                Shape::<N>::take(
                    all,
                    (start_of(next & (next - 1)), start_of(next)),
                    term,
                    1,
                    slack,
                );
            }
        }
    }
}

super::screening_kernels!(screen, Shape:
    screen_every_residual = 1, screen_every_regularity = 2, screen_every_symmetric = 4, screen_every_bias = 6);
