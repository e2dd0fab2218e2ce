//! The screen of all of a task's subsets.
//!
//! Every subtree of one depth costs the same, so the terms are simply dealt out from the last down:
//!
//! 1. The bits of a block's number decide all but about 16.
//! 2. The block goes through 16 *rounds*, whose bits decide four more.
//! 3. In shared memory it doubles one matrix five times, into 32 *nodes*.
//! 4. The threads of a node decide a term or two by their own bits, and each walks a leaf.
//!
//! Cost: about 27 `f64` instructions a subset for regularity, 18 of them in the leaf. A block reads
//! 6 kB for 65,536 subsets, so the `f64` units and shared memory set the limit.

use super::leaf::{self, Leaf, Visitor};
use super::recurrence::{Entry, Pivot, entries, place};
use super::runs::{Hit, Part};
use crate::simt::shared::Shared;
use crate::simt::{thread, unroll};

/// The most terms in a task.
pub const MOST_TERMS: usize = 28;
const ROUND_TERMS: usize = 4;
const DOUBLINGS: usize = 5;
const NODES: usize = 1 << DOUBLINGS;

/// The terms that a block decides for itself, with entries of this width. A task has no fewer.
pub const fn block_terms(width: usize) -> usize {
    leaf_terms(width) + thread_terms(width) + DOUBLINGS + ROUND_TERMS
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
    const LEAF: usize = leaf_terms(N);
    const NODE: usize = Self::LEAF + thread_terms(N);
    const ROUND: usize = Self::NODE + DOUBLINGS;
    const BLOCK: usize = block_terms(N);

    /// The nodes' matrices. At first it holds the whole task.
    const MATRICES: Shared<Entry<f64, N>> = Shared::first(Self::start_of(NODES));
    /// The matrix of the block's own terms, from which each round starts.
    const KEPT: Shared<Entry<f64, N>> = Self::MATRICES.then(entries(Self::BLOCK));
    /// The i and j of each place in a matrix, in the upper and the lower half.
    const INDICES: Shared<u32> = Self::KEPT.then(entries(MOST_TERMS));
    /// Where each node's matrix starts.
    const STARTS: Shared<u32> = Self::INDICES.then(NODES);
    const LIMITS: Shared<f64> = Self::STARTS.then(MOST_TERMS + 1);
    const IS_GIVEN_UP: Shared<u32> = Self::LIMITS.then(1);
    const SHARED_BYTES: usize = {
        assert!(entries(MOST_TERMS) <= Self::start_of(NODES));
        Self::IS_GIVEN_UP.end()
    };

    /// Node n + 2ᵈ is node n with the term of doubling d taken. Node n stays as it is, with that term
    /// left out. Odd sizes spread the nodes over the banks.
    const fn start_of(node: usize) -> usize {
        let (mut start, mut doubling) = (if node > 0 { entries(Self::ROUND) | 1 } else { 0 }, 0);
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
            Self::for_each_place(entries(terms), |at| Self::MATRICES.set(at, part.entry(at)));
            thread::sync_threads();
        }
    }

    #[inline(always)]
    fn for_each_place(count: usize, visit: impl Fn(usize)) {
        let mut at = thread::fresh_thread_idx();
        while at < count as u32 {
            visit(at as usize);
            at += Self::THREADS as u32;
        }
    }

    /// One entry of the matrix at `start`, once its last term is taken.
    #[inline(always)]
    unsafe fn reduced(start: usize, term: usize, at: usize, slack: f64) -> Entry<f64, N> {
        // SAFETY: the caller has the matrix written, and only itself writing this entry.
        unsafe {
            let (indices, row) = (Self::INDICES.get(at) as usize, start + place(term, 0));
            let in_row = |index: usize| Self::MATRICES.get(row + index);
            let (pivot, entry) = (Pivot::new(in_row(term)), Self::MATRICES.get(start + at));
            let entry = pivot.reduce(entry, in_row(indices >> 16), in_row(indices & 0xffff));
            if at == 0 { pivot.with_slack(entry, slack) } else { entry }
        }
    }

    /// Takes some terms of the first matrix, in place. Bit t − 1 is term t.
    #[inline(always)]
    unsafe fn take_all(mut terms: u32, slack: f64) {
        while terms != 0 {
            let term = terms.ilog2() as usize + 1;
            // SAFETY: the whole block is here, and the term's own row is only read.
            unsafe {
                Self::for_each_place(entries(term - 1), |at| {
                    Self::MATRICES.set(at, Self::reduced(0, term, at, slack));
                });
                thread::sync_threads();
            }
            terms ^= 1 << (term - 1);
        }
    }

    /// Makes all the nodes from the first.
    #[inline(always)]
    unsafe fn double(slack: f64) {
        unroll!(doubling in [0, 1, 2, 3, 4] {
            let (term, first) = (Self::ROUND - doubling, Self::start_of(1 << doubling));
            let size = entries(term - 1) as u32;
            // SAFETY: the whole block is here, and it reads old nodes and writes new ones.
            unsafe {
                Self::for_each_place((size as usize) << doubling, |index| {
                    let (node, at) = ((index as u32 / size) as usize, (index as u32 % size) as usize);
                    let entry = Self::reduced(Self::STARTS.get(node) as usize, term, at, slack);
                    Self::MATRICES.set(first + node * (size as usize | 1) + at, entry);
                });
                thread::sync_threads();
            }
        });
    }

    /// Walks this thread's leaf. `taken` has the bits of the block and the round.
    #[inline(always)]
    unsafe fn finish(part: &Part, taken: u32, slack: f64) {
        let me = thread::fresh_thread_idx();
        let (node, own) = (me >> thread_terms(N), me % (1 << thread_terms(N)));
        let taken = taken | node.reverse_bits() >> (32 - Self::ROUND) | own << Self::LEAF;
        let mut matrix: Leaf<f64, N> = [[0.0; N]; _];
        let mut within = Within { limits: [0.0; _], subsets: 0 };
        // SAFETY: the nodes and the limits are written, and only read until the next barrier.
        unsafe {
            let start = Self::STARTS.get(node as usize) as usize;
            unroll!(i in [7, 6, 5, 4, 3, 2, 1, 0] {
                unroll!(j in [7, 6, 5, 4, 3, 2, 1, 0] {
                    if i <= Self::NODE && j <= i {
                        matrix[place(i, j)] = Self::MATRICES.get(start + place(i, j));
                    }
                });
            });
            match N {
                1 | 2 => {
                    decide::<N, 7>(&mut matrix, taken, slack);
                    decide::<N, 6>(&mut matrix, taken, slack);
                }
                4 => decide::<N, 5>(&mut matrix, taken, slack),
                _ => decide::<N, 4>(&mut matrix, taken, slack),
            }
            unroll!(size in [0, 1, 2, 3, 4, 5] {
                if size <= Self::LEAF {
                    within.limits[size] = Self::LIMITS.get(taken.count_ones() as usize + size);
                }
            });
        }
        leaf::walk(&matrix, Self::LEAF, slack, &mut within);
        while within.subsets != 0 && !part.is_given_up() {
            part.report(Hit { bits: taken | within.subsets.trailing_zeros(), ..Hit::default() });
            within.subsets &= within.subsets - 1;
        }
    }
}

/// Takes the last term or leaves it out, with no branch.
#[inline(always)]
fn decide<const N: usize, const TERM: usize>(matrix: &mut Leaf<f64, N>, taken: u32, slack: f64) {
    let mut pivot = Pivot::new(matrix[place(TERM, TERM)]);
    if taken >> (TERM - 1) & 1 == 0 {
        pivot.inverses = [0.0; 2];
    }
    *matrix = leaf::take::<f64, N, TERM>(matrix, pivot, slack);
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
    let (matrices, kept, slack) = (Shape::<N>::MATRICES, Shape::<N>::KEPT, part.slack());
    let of_block = part.worker << Shape::<N>::BLOCK;
    // SAFETY: the whole block takes one path, and a barrier ends each stage.
    unsafe {
        Shape::<N>::load(&part);
        if Shape::<N>::IS_GIVEN_UP.get(0) != 0 {
            return;
        }
        Shape::<N>::take_all(of_block, slack);
        let block_entries = entries(Shape::<N>::BLOCK);
        Shape::<N>::for_each_place(block_entries, |at| kept.set(at, matrices.get(at)));
        for round in 0..1 << ROUND_TERMS {
            thread::sync_threads();
            Shape::<N>::for_each_place(block_entries, |at| matrices.set(at, kept.get(at)));
            thread::sync_threads();
            let of_round = round << Shape::<N>::ROUND;
            Shape::<N>::take_all(of_round, slack);
            Shape::<N>::double(slack);
            Shape::<N>::finish(&part, of_block | of_round, slack);
        }
    }
}

super::screening_kernels!(screen, Shape:
    screen_every_residual = 1, screen_every_regularity = 2, screen_every_symmetric = 4, screen_every_bias = 6);
