//! The screen of all of a task's subsets.
//!
//! Every subtree of one depth costs the same, so the terms are simply dealt out from the last down:
//!
//! 1. The bits of a block's number decide all but about 16.
//! 2. The block goes through 8 or 16 *rounds*, whose bits decide three or four more.
//! 3. In shared memory it doubles one matrix five times, into 32 *nodes*.
//! 4. The threads of a node decide a term or two by their own bits, and each walks a leaf.
//!
//! Cost: about 27 `f64` instructions a subset for regularity, 18 of them in the leaf. A block reads
//! 6 kB for 65,536 subsets, so the `f64` units and shared memory set the limit.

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
        1 | 2 => 5,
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
            let copy = |at| Self::MATRICES.set(at, part.entry(at));
            Self::for_each_place(Self::THREADS, entries(terms), copy);
            thread::sync_threads();
        }
    }

    /// Shares some places among each team of so many threads.
    #[inline(always)]
    fn for_each_place(team: usize, count: usize, visit: impl Fn(usize)) {
        let first = thread::fresh_thread_idx() % team as u32;
        // A count of steps that is the same for all threads lets the compiler unroll the doublings.
        for step in 0..count.div_ceil(team) as u32 {
            let at = first + step * team as u32;
            if at < count as u32 {
                visit(at as usize);
            }
        }
    }

    /// Each team makes a matrix from another, or from itself, by taking its last term.
    ///
    /// # Safety
    /// The whole block is here. No other team writes either matrix, and no thread still reads the new one.
    #[inline(always)]
    unsafe fn take(team: usize, (from, to): (usize, usize), term: usize, slack: f64) {
        // SAFETY: each entry has one writer, and the term's own row is only read.
        unsafe {
            let in_row = |index: usize| Self::MATRICES.get(from + place(term, index));
            let pivot = Pivot::new(in_row(term));
            Self::for_each_place(team, entries(term - 1), |at| {
                let (indices, old) =
                    (Self::INDICES.get(at) as usize, Self::MATRICES.get(from + at));
                let new = pivot.reduce(old, in_row(indices >> 16), in_row(indices & 0xffff));
                let new = if at == 0 { pivot.with_slack(new, slack) } else { new };
                Self::MATRICES.set(to + at, new);
            });
            thread::sync_threads();
        }
    }

    /// Where a node of a round starts.
    #[inline(always)]
    unsafe fn start_in(round: u32, node: u32) -> usize {
        // SAFETY: the caller has the table written.
        let start = unsafe { Self::STARTS.get(node as usize) };
        if node == 0 { Self::start_of_round(round) } else { start as usize }
    }

    /// Makes all the nodes of a round from its own matrix.
    #[inline(always)]
    unsafe fn double(round: u32, slack: f64) {
        unroll!(doubling in [0, 1, 2, 3, 4] {
            let (term, team) = (Self::ROUND - doubling, Self::THREADS >> doubling);
            let node = thread::fresh_thread_idx() / team as u32;
            let to = Self::start_of(1 << doubling) + node as usize * (entries(term - 1) | 1);
            // SAFETY: the whole block is here, and a team reads an old node and writes a new one.
            unsafe { Self::take(team, (Self::start_in(round, node), to), term, slack) };
        });
    }

    /// Walks this thread's leaf.
    #[inline(always)]
    unsafe fn finish(part: &Part, round: u32, slack: f64) {
        let me = thread::fresh_thread_idx();
        let (node, own) = (me >> thread_terms(N), me % (1 << thread_terms(N)));
        let of_round = part.worker << Self::BLOCK | round << Self::ROUND;
        let taken = of_round | node.reverse_bits() >> (32 - Self::ROUND) | own << Self::LEAF;
        let mut matrix = [[0.0; N]; entries(7)];
        let mut within = Within { limits: [0.0; _], subsets: 0 };
        // SAFETY: the nodes and the limits are written, and only read until the next barrier.
        unsafe {
            let start = Self::start_in(round, node);
            unroll!(i in [7, 6, 5, 4, 3, 2, 1, 0] {
                unroll!(j in [7, 6, 5, 4, 3, 2, 1, 0] {
                    if i <= Self::NODE && j <= i {
                        matrix[place(i, j)] = Self::MATRICES.get(start + place(i, j));
                    }
                });
            });
            unroll!(size in [0, 1, 2, 3, 4, 5] {
                if size <= Self::LEAF {
                    within.limits[size] = Self::LIMITS.get(taken.count_ones() as usize + size);
                }
            });
        }
        match Self::LEAF {
            5 => {
                let matrix = decide::<N, 7, { entries(6) }>(&matrix, taken, slack);
                let matrix = decide::<N, 6, { entries(5) }>(&matrix, taken, slack);
                leaf::walk_5(&matrix, 0, slack, &mut within);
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
    limits: [f64; 6],
    subsets: u32,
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
    let (all, slack) = (Shape::<N>::THREADS, part.slack());
    // SAFETY: the whole block takes one path. A round's place is never that of the round before,
    // whose leaves may still be walked.
    unsafe {
        Shape::<N>::load(&part);
        if Shape::<N>::IS_GIVEN_UP.get(0) != 0 {
            return;
        }
        let mut bits = part.worker;
        while bits != 0 {
            Shape::<N>::take(all, (0, 0), Shape::<N>::BLOCK + 1 + bits.ilog2() as usize, slack);
            bits ^= 1 << bits.ilog2();
        }
        for round in 0..Shape::<N>::ROUNDS {
            if round > 0 {
                let [from, to] = [round & (round - 1), round].map(Shape::<N>::start_of_round);
                let term = Shape::<N>::ROUND + 1 + round.trailing_zeros() as usize;
                Shape::<N>::take(all, (from, to), term, slack);
            }
            Shape::<N>::double(round, slack);
            Shape::<N>::finish(&part, round, slack);
        }
    }
}

super::screening_kernels!(screen, Shape:
    screen_every_residual = 1, screen_every_regularity = 2, screen_every_symmetric = 4, screen_every_bias = 6);
